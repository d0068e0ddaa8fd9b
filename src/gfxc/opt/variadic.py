"""Variable arguments, as LLVM passes them: in a buffer of the caller's, whose flat address is one last argument.

Each starts at a multiple of four bytes, and a va_list is a flat pointer to the next.
"""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import FLAT, I8, I32, I64, PRIVATE, Type, align_up, array_type, function_type, pointer_type
from gfxc.ir.values import NO_ATTRIBUTES, Argument, Call, Function, Module, Value, const_int
from gfxc.opt.builder import Expander
from gfxc.opt.edit import remove, replace

VARIADIC: Final = ("va_start", "va_copy", "va_end")
_SLOT: Final = 4


def expand_variadic(function: Function, module: Module) -> None:
    expander = _Variadic(function, module)
    expander.run(function)
    function.body[0].instructions[:0] = expander.allocas


class _Variadic(Expander):
    def __init__(self, function: Function, module: Module) -> None:
        super().__init__()
        self.function = function
        self.module = module
        self.is_variadic = function.value_type.vararg
        self.pointer = pointer_type(FLAT)
        self.allocas: list[Value] = []

    def expand(self, value: Value) -> None:
        if value.op == ir.VA_ARG:
            cursor = self.load(self.pointer, value.args[0], _SLOT)
            self.store(self.offset(cursor, const_int(I64, align_up(value.type.size, _SLOT))), value.args[0], _SLOT)
            replace(value, self.load(value.type, cursor, _SLOT))
        elif isinstance(value, Call):
            if value.intrinsic == "va_start":
                self.store(self._incoming(value), value.args[0], _SLOT)
            elif value.intrinsic == "va_copy":
                self.store(self.load(self.pointer, value.args[1], _SLOT), value.args[0], _SLOT)
            if value.intrinsic in VARIADIC:
                remove(value)
            elif value.item_type is not None and not value.intrinsic:
                self._pass(value, len(value.item_type.fields) - 1)

    def _incoming(self, user: Value) -> Value:
        function = self.function
        if not self.is_variadic or function.is_kernel:
            raise self.module.error(user.position, "this function is given no variable arguments")
        if function.value_type.vararg:
            function.value_type = function_type(function.result_type, function.value_type.fields[1:] + [self.pointer])
            function.arguments.append(Argument(self.pointer, len(function.arguments)))
        return function.arguments[-1]

    def _pass(self, call: Call, fixed: int) -> None:
        attributes = call.parameter_attributes or [NO_ATTRIBUTES] * (len(call.args) - 1)
        if call.flags & ir.MUSTTAIL and self.is_variadic:
            buffer = self._incoming(call)
        else:
            call.flags &= ~(ir.TAIL | ir.MUSTTAIL)
            values: list[Value] = []
            for index in range(fixed, len(call.args) - 1):
                copied: Type | None = attributes[index].type if attributes[index].has("byval") else None
                align = int(attributes[index].get("align") or "1")
                values.append(call.args[index] if copied is None else self.load(copied, call.args[index], align))
            buffer = self._buffer(values)
        call.args = call.args[:fixed] + [buffer, call.args[-1]]
        call.parameter_attributes = attributes[:fixed] + [NO_ATTRIBUTES]
        call.item_type = None

    def _buffer(self, values: list[Value]) -> Value:
        alloca = Value(ir.ALLOCA, pointer_type(PRIVATE), [const_int(I32, 1)])
        alloca.position = self.position
        alloca.align = _SLOT
        self.allocas.append(alloca)
        size = 0
        for value in values:
            self.store(value, self.offset(alloca, const_int(I32, size)), _SLOT)
            size += align_up(value.type.size, _SLOT)
        alloca.item_type = array_type(I8, max(size, 1))
        return self.emit(ir.ADDRSPACECAST, self.pointer, [alloca])

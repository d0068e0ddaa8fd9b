"""The values of constants, and the places and first contents of global variables."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.types import align_up
from gfxc.ir.values import Function, Global, GlobalVariable, Value
from gfxc.verify.context import FIRST_OBJECT, INSTRUCTIONS, Context, TooLong, Unknown
from gfxc.verify.planes import BITS, Planes, exact, full, join, settle, shape_of, storage, to_bytes, unknown
from gfxc.verify.pointers import UNDEFINED_ADDRESS, object_pointer

_FIRST_GLOBAL_OBJECT = 0x4000_0000_0000
_LARGEST_VALUE = 1 << 22  # bytes


class Constants:
    """`addresses` says where the code has its functions and variables, as far as that is known."""

    def __init__(self, context: Context, addresses: Mapping[Global, int]) -> None:
        self.context = context
        self.addresses = addresses
        self.functions: dict[int, Function] = {}  # by address
        self.variables: dict[GlobalVariable, int] = {}  # the defined ones in global memory that the run has named
        self._known: dict[Value, Planes] = {}
        self._free = {32: FIRST_OBJECT, 64: _FIRST_GLOBAL_OBJECT}
        self._uninitialized: list[GlobalVariable] = []

    def value(self, constant: Value) -> Planes:
        """For one work-item."""
        if constant not in self._known:
            self._evaluate(constant)
            while self._uninitialized:
                self._initialize(self._uninitialized.pop())
        return self._known[constant]

    def _evaluate(self, root: Value) -> Planes:
        pending = [root]
        while pending:
            constant = pending[-1]
            parts = constant.args
            if isinstance(constant, GlobalVariable) and constant.op == ir.ALIAS and constant.initializer is not None:
                parts = [constant.initializer]
                if pending.count(constant) > 1:
                    raise Unknown(f"the alias @{constant.name} names itself")
            missing = [part for part in parts if part not in self._known]
            if missing:
                pending += missing
            elif pending.pop() not in self._known:
                self._known[constant] = self._from_parts(constant, [self._known[part] for part in parts])
        return self._known[root]

    def _from_parts(self, constant: Value, parts: list[Planes]) -> Planes:
        op, type = constant.op, constant.type
        count, width = shape_of(type)
        if op in (ir.CONST_INT, ir.CONST_FLOAT):
            return np.full((1, 1, 1), constant.imm, storage(width))
        if count > _LARGEST_VALUE:
            raise TooLong(f"a constant of {count} bytes is too large")
        if op in (ir.CONST_ZERO, ir.METADATA_VALUE):
            return np.zeros((1, 1, count), storage(width))
        if op == ir.CONST_BYTES:
            return exact(np.frombuffer(constant.name.encode("latin-1"), np.uint8)[None], 8)
        if op in (ir.UNDEF, ir.POISON):
            planes = unknown(type, 1, op == ir.POISON)
            if type.scalar.kind == types.POINTER:
                planes[BITS] = UNDEFINED_ADDRESS << width - 16
            return planes
        if op == ir.CONST_AGGREGATE:
            return join(parts) if type.kind == types.VECTOR else _aggregate(constant, parts)
        if op == ir.ALIAS:
            return parts[0]
        if isinstance(constant, Global):
            return self._place(constant)
        return INSTRUCTIONS[op](self.context, constant, *parts)

    def _place(self, symbol: Global) -> Planes:
        width, size = symbol.type.bits, symbol.value_type.size
        is_defined = isinstance(symbol, GlobalVariable) and symbol.initializer is not None
        if symbol.type.space == types.LOCAL:
            if not self.context.entry.is_kernel:
                raise Unknown("it uses an LDS variable, which has a place only in a kernel")
            if size == 0:
                return exact(np.array([[align_up(self.context.dynamic_lds, symbol.align or 1)]]), width)
        elif width != 64:
            raise Unknown(f"variables in address space {symbol.type.space} are not interpreted")
        elif isinstance(symbol, GlobalVariable) and (not is_defined or symbol.linkage == "available_externally"):
            if symbol not in self.addresses:
                raise Unknown(f"the variable @{symbol.name} is not defined")
            return exact(np.array([[self.addresses[symbol]]]), width)
        address = self.addresses.get(symbol) or align_up(self._free[width], max(symbol.align, 256))
        if symbol not in self.addresses:
            self._free[width] = address + size + 1
        if isinstance(symbol, Function):
            self.functions[address] = symbol
        elif isinstance(symbol, GlobalVariable) and width == 64:
            self.variables[symbol] = address
            self._uninitialized.append(symbol)
        return object_pointer(address, size, width, symbol in self.addresses)

    def _initialize(self, variable: GlobalVariable) -> None:
        assert variable.initializer is not None
        data = to_bytes(self._evaluate(variable.initializer), variable.value_type)
        if data.shape[2]:
            memory = self.context.memory
            memory.give(memory.locate(np.array([self.variables[variable]]), data.shape[2]), data)


def _aggregate(constant: Value, parts: list[Planes]) -> Planes:
    type = constant.type
    data = full(unknown(type, 1, poison=False))
    for index, (part, member) in enumerate(zip(parts, constant.args, strict=True)):
        offset = type.offsets[index] if type.kind == types.STRUCT else index * type.element.size
        data[:, :, offset : offset + member.type.store_size] = full(to_bytes(part, member.type))
    return settle(data)

"""One quick look at a function, to learn which passes have anything to do."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import FLAT
from gfxc.ir.values import Call, Function, GlobalVariable, Value
from gfxc.opt.composites import COMPOSITES
from gfxc.opt.constant_loads import loaded_constant
from gfxc.opt.hints import HINTS, QUERIES
from gfxc.opt.masked import MASKED
from gfxc.opt.routines import may_need_routine
from gfxc.opt.transfers import TRANSFERS
from gfxc.opt.variadic import VARIADIC

HAS_EXPRESSION: Final = 1 << 0  # a constant expression or an alias as an operand
HAS_HINT: Final = 1 << 1
HAS_QUERY: Final = 1 << 2
HAS_TRANSFER: Final = 1 << 3
HAS_MASKED: Final = 1 << 4
HAS_ATOMIC: Final = 1 << 5
HAS_ALLOCA: Final = 1 << 6
HAS_FLAT_ALLOCA: Final = 1 << 7
HAS_FLAT_ACCESS: Final = 1 << 8
HAS_ROUTINE: Final = 1 << 9
HAS_COMPOSITE: Final = 1 << 10
HAS_VARIADIC: Final = 1 << 11
HAS_KNOWN_LOAD: Final = 1 << 12

_INTRINSICS: Final = {
    name: finding
    for names, finding in (
        (HINTS, HAS_HINT),
        (COMPOSITES, HAS_COMPOSITE | HAS_ROUTINE),
        (VARIADIC, HAS_VARIADIC),
        (QUERIES, HAS_QUERY),
        (TRANSFERS, HAS_TRANSFER | HAS_FLAT_ACCESS),
        (MASKED, HAS_MASKED | HAS_FLAT_ACCESS),
        (("amdgcn.is.shared", "amdgcn.is.private"), HAS_FLAT_ACCESS),
    )
    for name in names
}


class Survey:
    def __init__(self, function: Function) -> None:
        self.found = 0
        self.functions: list[Function] = []  # the defined ones that it calls or names, once per mention
        function.number()
        for block in function.body:
            for value in block.instructions:
                if ir.ALLOCA <= value.op <= ir.VA_ARG:
                    self._note_instruction(value)
                if (value.op == ir.CALL or ir.UDIV <= value.op <= ir.FREM) and may_need_routine(value):
                    self.found |= HAS_ROUTINE
                for arg in value.args:
                    if arg.block is None and arg.op >= ir.CONST_AGGREGATE:
                        self._note_constant(arg)

    def has(self, findings: int) -> bool:
        return self.found & findings != 0

    def _note_instruction(self, value: Value) -> None:
        op = value.op
        if op == ir.ALLOCA:
            self.found |= HAS_ALLOCA | (HAS_FLAT_ALLOCA | HAS_FLAT_ACCESS if value.type.space == FLAT else 0)
        elif isinstance(value, Call):
            self.found |= _INTRINSICS.get(value.intrinsic, 0) | (0 if value.item_type is None else HAS_VARIADIC)
        elif op == ir.VA_ARG:
            self.found |= HAS_VARIADIC
        elif op != ir.FENCE:
            if value.args[1 if op == ir.STORE else 0].type.space == FLAT:
                self.found |= HAS_FLAT_ACCESS
            if value.ordering != ir.NOT_ATOMIC:
                self.found |= HAS_ATOMIC
            if op == ir.LOAD and value.args[0].block is None and loaded_constant(value) is not None:
                self.found |= HAS_KNOWN_LOAD

    def _note_constant(self, constant: Value) -> None:
        op = constant.op
        if op > ir.ARGUMENT or op == ir.ALIAS:
            self.found |= HAS_EXPRESSION
            self._note_names_in(constant)
        elif op == ir.CONST_AGGREGATE:
            for element in constant.args:
                if element.op >= ir.CONST_AGGREGATE:
                    self._note_constant(element)
        elif isinstance(constant, Function) and constant.body:
            self.functions.append(constant)

    def _note_names_in(self, expression: Value) -> None:
        seen = {expression}
        work = [expression]
        while work:
            constant = work.pop()
            if isinstance(constant, Function) and constant.body:
                self.functions.append(constant)
            parts = constant.args
            if isinstance(constant, GlobalVariable) and constant.op == ir.ALIAS and constant.initializer is not None:
                parts = [constant.initializer]
            work.extend([part for part in parts if part not in seen])
            seen.update(parts)

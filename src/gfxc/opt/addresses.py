"""Pointers as a base and an offset."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir.types import POINTER, STRUCT
from gfxc.ir.values import Value
from gfxc.opt.fold import signed


class Address:
    """`base` plus `offset` plus the sum of each index times its stride."""

    def __init__(self, base: Value, offset: int, terms: list[tuple[Value, int]]) -> None:
        self.base = base
        self.offset = offset
        self.terms = terms  # shared between addresses; never changed

    def after(self, step: Value) -> Address:
        """The result of a step whose pointer operand is this address."""
        type = step.item_type
        if type is None:
            return self
        offset = self.offset
        terms = self.terms
        for place in range(1, len(step.args)):
            index = step.args[place]
            if place > 1:
                if type.kind == STRUCT:
                    offset += type.offsets[index.imm]
                    type = type.fields[index.imm]
                    continue
                type = type.element
            if index.op == ir.CONST_INT:
                offset += signed(index.imm, index.type.bits) * type.size
            else:
                terms = terms + [(index, type.size)]
        return Address(self.base, offset, terms)


def is_step(value: Value) -> bool:
    """Whether the value is a pointer into the same object as its first operand."""
    return (value.op == ir.GEP or value.op == ir.ADDRSPACECAST or value.op == ir.BITCAST) and value.type.kind == POINTER


def pointer_index(access: Value) -> int:
    """Which operand of a load, store or atomic is the address."""
    return 1 if access.op == ir.STORE else 0

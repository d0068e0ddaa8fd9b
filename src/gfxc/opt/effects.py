"""What an instruction may do besides giving its result."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir.values import Value


def has_side_effects(value: Value) -> bool:
    op = value.op
    if op == ir.LOAD:
        return value.flags & ir.VOLATILE != 0 or value.ordering > ir.UNORDERED
    return op > ir.LOAD

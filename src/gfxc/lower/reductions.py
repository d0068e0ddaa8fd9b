"""llvm.vector.reduce: a tree of operations, or a chain where the order of float operations matters."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.values import Call
from gfxc.lower import float_intrinsics, floats, layout
from gfxc.lower.context import Context
from gfxc.lower.integer_intrinsics import extreme_of
from gfxc.lower.scalars import integer_operation
from gfxc.machine.ssa import Temp

_OPCODES: Final = {"add": ir.ADD, "mul": ir.MUL, "and": ir.AND, "or": ir.OR, "xor": ir.XOR}


def reduce_vector(cx: Context, call: Call) -> list[Temp]:
    name = call.intrinsic.rpartition(".")[2]
    type = call.type
    vector = call.args[-2]
    items = [layout.as_member(cx.b, item, type) for item in layout.elements(cx.b, cx.get(vector), vector.type)]
    if name == "fadd" or name == "fmul":
        items.insert(0, cx.get(call.args[0]))
        if not cx.flags(call) & ir.REASSOC:
            total = items[0]
            for item in items[1:]:
                total = _combine(cx, call, name, total, item)
            return total
    while len(items) > 1:
        pairs = [_combine(cx, call, name, items[odd - 1], items[odd]) for odd in range(1, len(items), 2)]
        items = pairs + items[2 * len(pairs) :]
    return items[0]


def _combine(cx: Context, call: Call, name: str, x: list[Temp], y: list[Temp]) -> list[Temp]:
    type = call.type
    if name in _OPCODES:
        return integer_operation(cx, _OPCODES[name], x, y, type.bits)
    if name == "fminimum" or name == "fmaximum":
        return float_intrinsics.extreme_of(cx, name[1:], type, x, y, cx.flags(call))
    return floats.operation(cx, name[1:], type, [x, y]) if type.is_float else extreme_of(cx.b, name, x, y, type.bits)

"""The generic intrinsics on floats, one element at a time."""

from __future__ import annotations

from gfxc.ir.values import Call
from gfxc.lower import floats
from gfxc.lower.context import Context
from gfxc.machine.ssa import Temp


def sign(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    if call.intrinsic == "fabs":
        return floats.absolute(cx.b, args[0], call.type.scalar)
    return floats.copy_sign(cx.b, args[0], args[1], call.type.scalar)


def arithmetic(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    if call.intrinsic == "fmuladd":
        return floats.multiply_add(cx, call.type.scalar, args)
    return floats.operation(cx, call.intrinsic[:3], call.type.scalar, args)

"""The amdgcn intrinsics on parts of integers."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir.values import Call
from gfxc.lower import wide
from gfxc.lower.context import Context
from gfxc.lower.dwords import binary, field, with_constant
from gfxc.lower.masks import compare, select
from gfxc.machine.ssa import AND, ASHR, CONSTANT, LSHR, OR, SHL, SUB, Temp, any_vector


def extract_field(cx: Context, call: Call) -> list[Temp]:
    """ubfe and sbfe. The offset and the width count modulo the size."""
    b = cx.b
    bits = call.type.bits
    if call.type.count > 1 or (bits != 32 and bits != 64):
        raise cx.refusal(f"llvm.{call.intrinsic} takes i32 or i64, not {call.type}")
    signed = call.intrinsic == "amdgcn.sbfe"
    x, offset, width = cx.get(call.args[0]), cx.dword(call.args[1]), cx.dword(call.args[2])
    is_known = offset.file == CONSTANT and width.file == CONSTANT
    if bits == 32 and not is_known and any_vector([x[0], offset, width]):
        return b.instruction("v_bfe_i32" if signed else "v_bfe_u32", [x[0], offset, width])
    offset, width = with_constant(b, AND, offset, bits - 1), with_constant(b, AND, width, bits - 1)
    if width is b.zero:
        return [b.zero] * len(x)
    if bits == 32:
        if is_known:
            return [field(b, x[0], offset.value, width.value, signed)]
        both = binary(b, OR, offset, with_constant(b, SHL, width, 16))
        return b.instruction("s_bfe_i32" if signed else "s_bfe_u32", [x[0], both])
    right = ASHR if signed else LSHR
    spare = with_constant(b, AND, binary(b, SUB, b.zero, width), bits - 1)
    result = wide.shift(b, right, wide.shift(b, SHL, wide.shift(b, right, x, offset), spare), spare)
    return select(b, compare(b, ir.EQ, width, b.zero), [b.zero, b.zero], result)


def multiply_24(cx: Context, call: Call) -> list[Temp]:
    """mul.i24 and mul.u24."""
    b = cx.b
    if call.type.count > 1 or call.type.bits > 64:
        raise cx.refusal(f"llvm.{call.intrinsic} gives at most an i64, not {call.type}")
    kind = "i32_i24" if call.intrinsic.endswith("i24") else "u32_u24"
    args = [cx.dword(call.args[0]), cx.dword(call.args[1])]
    low = b.value("v_mul_" + kind, args)
    return [low] if call.type.bits <= 32 else [low, b.value("v_mul_hi_" + kind, args.copy())]

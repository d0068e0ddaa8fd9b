"""The generic intrinsics on integers, one element at a time. An i1 operand comes as a dword."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.values import Call
from gfxc.lower import counting, wide
from gfxc.lower.builder import Builder
from gfxc.lower.bytes import bytes_of, gather_all
from gfxc.lower.context import Context
from gfxc.lower.divide import divide
from gfxc.lower.dwords import align, binary, limit, with_constant
from gfxc.lower.masks import mask_logic, mask_to_bit, select, select_dword
from gfxc.machine.inst import CLAMP
from gfxc.machine.ssa import (
    AND,
    ASHR,
    LSHR,
    MASK_XOR,
    OR,
    SHL,
    SMAX,
    SMIN,
    SUB,
    UMAX,
    UMIN,
    VGPR,
    XOR,
    Temp,
    any_vector,
)

_EXTREMES: Final = {"smin": (SMIN, ir.SLT), "smax": (SMAX, ir.SGT), "umin": (UMIN, ir.ULT), "umax": (UMAX, ir.UGT)}
_CLAMPED: Final = {"uadd.sat": "v_add_u", "usub.sat": "v_sub_u", "sadd.sat": "v_add_i", "ssub.sat": "v_sub_i"}


def _width(call: Call) -> int:
    return call.args[0].type.scalar.bits


def extreme_of(b: Builder, name: str, x: list[Temp], y: list[Temp], bits: int) -> list[Temp]:
    kind, predicate = _EXTREMES[name]
    signed = kind <= SMAX
    if len(x) > 1:
        return select(b, wide.compare_integers(b, predicate, x, y, bits), x, y)
    if bits == 16 and b.target.has("alu16") and any_vector(x + y) and min(x[0].signs, y[0].signs) <= 16:
        return b.instruction(f"v_{name[1:]}_{'i' if signed else 'u'}16", x + y)
    return [binary(b, kind, wide.extended(b, x, bits, signed)[0], wide.extended(b, y, bits, signed)[0])]


def extreme(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    return extreme_of(cx.b, call.intrinsic, args[0], args[1], _width(call))


def absolute(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    b = cx.b
    x = wide.extended(b, args[0], _width(call), True)
    if len(x) > 1:
        return wide.with_sign(b, x, with_constant(b, ASHR, x[-1], 31))
    return [binary(b, SMAX, x[0], binary(b, SUB, b.zero, x[0])) if x[0].file == VGPR else b.value("s_abs_i32", x)]


def three_way(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    b = cx.b
    signed = call.intrinsic == "scmp"
    above = wide.compare_integers(b, ir.SGT if signed else ir.UGT, args[0], args[1], _width(call))
    below = wide.compare_integers(b, ir.SLT if signed else ir.ULT, args[0], args[1], _width(call))
    order = select_dword(b, below, b.ones, mask_to_bit(b, above))
    return wide.resize(b, [order], 32, (call.type.scalar.bits + 31) >> 5, True)


def count_bits(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    b = cx.b
    bits = _width(call)
    x = args[0]
    if call.intrinsic == "ctpop":
        return [counting.count_ones(b, wide.extended(b, x, bits, False))] + [b.zero] * (len(x) - 1)
    if call.intrinsic == "ctlz":
        count = counting.leading_zeros(b, wide.shift_by(b, SHL, x, -bits & 31))
    else:
        count = counting.trailing_zeros(b, x)
    if not call.args[1].imm:
        count = limit(with_constant(b, UMIN, count, bits), bits.bit_length())
    return [count] + [b.zero] * (len(x) - 1)


def reverse(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    if call.intrinsic == "bswap":
        return gather_all(cx.b, bytes_of(args[0], 0, _width(call) >> 3)[::-1])
    return wide.shift_by(cx.b, LSHR, counting.reverse_bits(cx.b, args[0]), -_width(call) & 31)


def funnel(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    b = cx.b
    bits = _width(call)
    high, low = args[0], args[1]
    size = len(high)
    goes_left = call.intrinsic == "fshl"
    if bits == 32:
        return [
            wide.funnel_left(b, high[0], low[0], args[2][0]) if goes_left else align(b, high[0], low[0], args[2][0])
        ]
    amount = wide.extended(b, args[2], bits, False)[: size if bits & (bits - 1) else 1]
    count = divide(b, amount[-1:], [b.constant(bits)], False, True)[0]
    for dword in amount[-2::-1]:
        count = divide(b, [dword, count], b.constants(bits, 2), False, True)[0]
    known = wide.constant_value([count])
    if known >= 0 and bits & 31 == 0:
        return wide.shift_by(b, LSHR, low + high, bits - known if goes_left else known)[:size]
    low = wide.extended(b, low, bits, False)
    others = binary(b, SUB, b.constant(bits - 1), count)
    if goes_left:
        return wide.bitwise(
            b, OR, wide.shift(b, SHL, high, count), wide.shift(b, LSHR, wide.shift_by(b, LSHR, low, 1), others)
        )
    return wide.bitwise(
        b, OR, wide.shift(b, SHL, wide.shift_by(b, SHL, high, 1), others), wide.shift(b, LSHR, low, count)
    )


def _checked(b: Builder, name: str, x: list[Temp], y: list[Temp], bits: int) -> tuple[list[Temp], list[Temp]]:
    """The wrapped result of "uadd", "smul" and the like, and the mask of overflow."""
    size = len(x)
    signed = name[0] == "s"
    if name.endswith("mul"):
        double = (2 * bits + 31) >> 5
        product = wide.multiply(b, wide.resize(b, x, bits, double, signed), wide.resize(b, y, bits, double, signed))
        fitted = wide.resize(b, product[:size], bits, double, signed)
        return product[:size], wide.compare_integers(b, ir.NE, fitted, product, 32 * double)
    subtracts = name.endswith("sub")
    if not signed and bits & 31 == 0 and any_vector(x + y):
        chain = wide.carry_chain(b, x, y, subtracts)
        return chain[:size], chain[size:]
    result = wide.subtract(b, x, y) if subtracts else wide.add(b, x, y)
    if not signed:
        return result, wide.compare_integers(b, ir.ULT, x if subtracts else result, y, bits)
    should_shrink = wide.compare_integers(b, ir.SGT if subtracts else ir.SLT, y, [b.zero] * size, bits)
    return result, mask_logic(b, MASK_XOR, should_shrink, wide.compare_integers(b, ir.SLT, result, x, bits))


def with_overflow(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    result, overflow = _checked(cx.b, call.intrinsic[:4], args[0], args[1], _width(call))
    return result + [mask_to_bit(cx.b, overflow)]


def saturating(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    b = cx.b
    name = call.intrinsic
    bits = _width(call)
    x, y = args[0], args[1]
    size = len(x)
    signed = name[0] == "s"
    if (bits == 32 or bits == 16) and name in _CLAMPED and any_vector(x + y) and b.has(_CLAMPED[name] + str(bits)):
        return b.instruction(_CLAMPED[name] + str(bits), x + y, 0, CLAMP)
    if name == "usub.sat" and size == 1:
        return wide.subtract(b, extreme_of(b, "umax", x, y, bits), y)
    if name.endswith("shl.sat"):
        count = wide.extended(b, y, bits, False)[0]
        result = wide.shift(b, SHL, x, count)
        back = wide.shift(b, ASHR if signed else LSHR, wide.extended(b, result, bits, signed), count)
        overflow = wide.compare_integers(b, ir.NE, back, x, bits)
    else:
        result, overflow = _checked(b, name[:4], x, y, bits)
    if not signed:
        return select(b, overflow, [b.zero if name == "usub.sat" else b.ones] * size, result)
    sign = with_constant(b, ASHR, wide.extended(b, x, bits, True)[-1], 31)
    return select(b, overflow, wide.bitwise(b, XOR, b.constants((1 << bits - 1) - 1, size), [sign] * size), result)


def pointer_mask(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    return wide.bitwise(cx.b, AND, args[0], (args[1] + [cx.b.ones] * len(args[0]))[: len(args[0])])

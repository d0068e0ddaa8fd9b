"""Conversions between floats, and between floats and integers. Each rounds once, to nearest even."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir.floats import convert, infinity
from gfxc.ir.types import BF16, F16, F32, F64, Type
from gfxc.lower import wide
from gfxc.lower.builder import Builder
from gfxc.lower.counting import leading_zeros
from gfxc.lower.dwords import binary, constant_operand, field, limit, with_constant
from gfxc.lower.masks import compare_node, select_dword
from gfxc.machine.ssa import (
    ADD,
    AND,
    ASHR,
    COMPARE_F32,
    COMPARE_F64,
    FIELD_U,
    LSHR,
    OR,
    SHL,
    SIGN,
    SUB,
    UMIN,
    XOR,
    Temp,
    fits_unsigned,
)


def convert_float(b: Builder, x: list[Temp], source: Type, result: Type) -> list[Temp]:
    if source is result:
        return x
    known = wide.constant_value(x) & (1 << source.bits) - 1  # all ones, a NaN, if it is not a constant
    if known & (1 << source.bits - 1) - 1 <= infinity(source):
        return b.constants(convert(known, source, result), (result.bits + 31) >> 5)
    if source is F16:
        single = b.value("v_cvt_f32_f16", x)
    elif source is BF16:
        single = with_constant(b, SHL, x[0], 16)
    elif source is F64:
        single = b.value("v_cvt_f32_f64", x) if result is F32 else _round_to_odd(b, x)
    else:
        single = x[0]
    if result is F32:
        return [single]
    if result is BF16:
        return [_to_bfloat(b, single)]
    if result is F16:
        return half_result(b, b.instruction("v_cvt_f16_f32", [single]))
    return b.instruction("v_cvt_f64_f32", [single])


def half_result(b: Builder, result: list[Temp]) -> list[Temp]:
    """Note that an instruction's 16-bit result has zeros above it, where that is so."""
    if b.target.has("alu16_zeroes_high") or not b.target.has("alu16"):
        limit(result[0], 16)
    return result


def _round_to_odd(b: Builder, x: list[Temp]) -> Temp:
    """A float whose last bit tells that bits were lost, so that rounding it again rounds the double rightly."""
    nearest = b.value("v_cvt_f32_f64", x)
    back = b.instruction("v_cvt_f64_f32", [nearest])
    sizes = [back[0], with_constant(b, AND, back[1], SIGN - 1), x[0], with_constant(b, AND, x[1], SIGN - 1)]
    truncated = select_dword(b, compare_node(b, ir.F_OGT, COMPARE_F64, sizes), binary(b, SUB, nearest, b.one), nearest)
    return select_dword(b, compare_node(b, ir.F_ONE, COMPARE_F64, back + x), binary(b, OR, truncated, b.one), nearest)


def _to_bfloat(b: Builder, x: Temp) -> Temp:
    if b.has("v_cvt_pk_bf16_f32"):
        return b.value("v_cvt_pk_bf16_f32", [x, x])
    rounded = with_constant(b, ADD, binary(b, ADD, x, field(b, x, 16, 1, False)), 0x7FFF)
    is_nan = compare_node(b, ir.F_UNO, COMPARE_F32, [x, x])
    return with_constant(b, LSHR, select_dword(b, is_nan, with_constant(b, OR, x, 0x400000), rounded), 16)


def integer_to_float(b: Builder, x: list[Temp], bits: int, signed: bool, type: Type) -> list[Temp]:
    if type is F16 and bits == 16 and b.target.has("alu16"):
        return b.instruction("v_cvt_f16_i16" if signed else "v_cvt_f16_u16", x)
    x = wide.extended(b, x, bits, signed)
    signed = signed and not x[-1].zeros & SIGN
    while len(x) > 1 and (wide.is_sign_extended(b, x[-2:]) if signed else x[-1] is b.zero):
        x = x[:-1]
    # An integer that a float rounds is past the range of half, but bfloat needs all its bits.
    working = F64 if type is F64 or (type is BF16 and bits > 24) else F32
    if len(x) == 1:
        return convert_float(b, _dword_to_float(b, x[0], signed, working), working, type)
    if len(x) == 2 and type is F64:
        high = b.instruction("v_ldexp_f64", _dword_to_float(b, x[1], signed, F64) + [b.constant(32)])
        return b.instruction("v_add_f64", high + _dword_to_float(b, x[0], False, F64))
    sign = with_constant(b, ASHR, x[-1], 31) if signed else b.zero
    result = _long_to_float(b, wide.with_sign(b, x, sign), 2 if type is F64 else 1, working)
    return convert_float(
        b, result[:-1] + [binary(b, XOR, result[-1], with_constant(b, AND, sign, SIGN))], working, type
    )


def _dword_to_float(b: Builder, x: Temp, signed: bool, type: Type) -> list[Temp]:
    if type is F32 and fits_unsigned(x, 8):
        node = x.node
        if node.kind == FIELD_U and node.imm & ~24 == 8 << 16:
            return b.instruction(f"v_cvt_f32_ubyte{node.imm >> 3 & 3}", [node.args[0]])
        if constant_operand(x, AND) == 0xFF or constant_operand(x, LSHR) == 24:
            return b.instruction("v_cvt_f32_ubyte0" if node.kind == AND else "v_cvt_f32_ubyte3", [node.args[0]])
    return b.instruction(("v_cvt_f32_" if type is F32 else "v_cvt_f64_") + ("i32" if signed else "u32"), [x])


def _long_to_float(b: Builder, x: list[Temp], kept: int, type: Type) -> list[Temp]:
    """Convert the top `kept` dwords from the first set bit, with one more bit for all below, and scale."""
    dropped = len(x) - kept
    count = with_constant(b, UMIN, leading_zeros(b, x[kept:]), 32 * dropped)
    x = wide.shift(b, SHL, x, count)
    lost = b.zero
    for part in x[:dropped]:
        lost = binary(b, OR, lost, part)
    top = [binary(b, OR, x[dropped], binary(b, UMIN, lost, b.one))] + x[dropped + 1 :]
    scale = binary(b, SUB, b.constant(32 * dropped), count)
    unscaled = integer_to_float(b, top, 32 * kept, False, type)
    return b.instruction("v_ldexp_f32" if type is F32 else "v_ldexp_f64", unscaled + [scale])


def float_to_integer(b: Builder, x: list[Temp], type: Type, bits: int, signed: bool) -> list[Temp]:
    """Towards zero. Up to 32 bits the result is the hardware's, which saturates a dword."""
    size = (bits + 31) >> 5
    if type is F16 and bits <= 16 and b.target.has("alu16"):
        return b.instruction("v_cvt_i16_f16" if signed else "v_cvt_u16_f16", x)
    working = F64 if type is F64 else F32
    name = "_f64" if type is F64 else "_f32"
    x = convert_float(b, x, type, working)
    if size == 1 or type is F16:
        return wide.resize(b, b.instruction(("v_cvt_i32" if signed else "v_cvt_u32") + name, x), 32, size, signed)
    rest = x[:-1] + [with_constant(b, AND, x[-1], SIGN - 1)] if signed else x
    result = [b.zero] * size
    for index in range(size - 1, 0, -1):
        result[index] = b.value("v_cvt_u32" + name, b.instruction("v_ldexp" + name, rest + [b.constant(-32 * index)]))
        part = b.instruction(
            "v_ldexp" + name, _dword_to_float(b, result[index], False, working) + [b.constant(32 * index)]
        )
        rest = b.instruction("v_add" + name, rest + part[:-1] + [with_constant(b, XOR, part[-1], SIGN)])
    result[0] = b.value("v_cvt_u32" + name, rest)
    return wide.with_sign(b, result, with_constant(b, ASHR, x[-1], 31)) if signed else result

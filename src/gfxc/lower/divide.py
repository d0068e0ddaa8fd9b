"""Integer division, for which the hardware has only a float reciprocal. Past 64 bits the divisor is a constant."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.lower import wide
from gfxc.lower.builder import Builder
from gfxc.lower.dwords import binary, limit, with_constant
from gfxc.lower.masks import compare, mask_to_bit, select, select_dword
from gfxc.machine.ssa import (
    ADD,
    AND,
    ASHR,
    LSHR,
    MUL,
    MUL_HIGH_S,
    MUL_HIGH_U,
    SIGN,
    SUB,
    UMIN,
    XOR,
    Temp,
    any_vector,
    fits_unsigned,
)

# Floats. The reciprocal is scaled by a little less than a power of two, so that it is never too large.
_BELOW_2_32: Final = 0x4F7FFFFE
_BELOW_2_64: Final = 0x5F7FFFFC
_HALF: Final = 0x3F000000
_TWO_32: Final = 0x4F800000
_TWO_MINUS_32: Final = 0x2F800000

_FLOAT_DIVIDEND_BITS: Final = 21


def divide(b: Builder, x: list[Temp], y: list[Temp], signed: bool, remainder: bool) -> list[Temp]:
    """The operands must be extended."""
    if not signed or x[-1].zeros & y[-1].zeros & SIGN:
        return _unsigned(b, x, y, remainder)
    size = len(x)
    divisor = wide.constant_value(y)
    if 1 < divisor < 1 << 32 * size - 1 and (size == 1 or divisor & (divisor - 1) == 0):
        quotient = _signed_by_constant(b, x, divisor)
        return wide.subtract(b, x, wide.multiply(b, quotient, y)) if remainder else quotient
    x_sign = with_constant(b, ASHR, x[-1], 31)
    y_sign = with_constant(b, ASHR, y[-1], 31)
    if size == 2 and wide.is_sign_extended(b, x) and wide.is_sign_extended(b, y):
        dividend = wide.with_sign(b, x[:1], x_sign) + [b.zero]
        magnitude = _unsigned(b, dividend, wide.with_sign(b, y[:1], y_sign) + [b.zero], remainder)
    else:
        dividend = wide.with_sign(b, x, x_sign)
        if size == 1:
            limit(dividend[0], 33 - x[0].signs)
        magnitude = _unsigned(b, dividend, wide.with_sign(b, y, y_sign), remainder)
    return wide.with_sign(b, magnitude, x_sign if remainder else binary(b, XOR, x_sign, y_sign))


def _signed_by_constant(b: Builder, x: list[Temp], divisor: int) -> list[Temp]:
    shift = (divisor - 1).bit_length()
    if divisor & (divisor - 1) == 0:
        signs = [with_constant(b, ASHR, x[-1], 31)] * len(x)
        bias = wide.bitwise(b, AND, signs, b.constants(divisor - 1, len(x)))
        return wide.shift_by(b, ASHR, wide.add(b, x, bias), shift)
    factor, shift = _magic(divisor, 31, 32)
    high = with_constant(b, MUL_HIGH_S, x[0], factor)
    if factor & SIGN:
        high = binary(b, ADD, high, x[0])
    return [binary(b, ADD, with_constant(b, ASHR, high, shift), with_constant(b, LSHR, x[0], 31))]


def _magic(divisor: int, dividend_bits: int, width: int) -> tuple[int, int]:
    """The least factor and shift for which (x * factor) >> (width + shift) is x // divisor."""
    shift = 0
    while True:
        power = 1 << width + shift
        factor = power // divisor + 1
        if (factor * divisor - power) << dividend_bits <= power:
            return factor, shift
        shift += 1


def multiply_high(b: Builder, x: list[Temp], y: list[Temp]) -> list[Temp]:
    if len(x) == 1:
        return [binary(b, MUL_HIGH_U, x[0], y[0])]
    if len(x) > 2:
        padding = [b.zero] * len(x)
        return wide.multiply(b, x + padding, y + padding)[len(x) :]
    first = wide.multiply_add(b, x[0], y[1], [binary(b, MUL_HIGH_U, x[0], y[0]), b.zero], False)
    second = wide.multiply_add(b, x[1], y[0], [first[0], b.zero], False)
    return wide.multiply_add(b, x[1], y[1], wide.add(b, [first[1], b.zero], [second[1], b.zero]), False)


def _unsigned_by_constant(b: Builder, x: list[Temp], divisor: int) -> list[Temp]:
    size = len(x)
    bits = wide.significant_bits(b, x)
    if divisor.bit_length() > bits:
        return [b.zero] * size
    factor, shift = _magic(divisor, bits, 32 * size)
    if factor >> 32 * size and divisor & 1 == 0:
        return _unsigned_by_constant(b, wide.shift_by(b, LSHR, x, 1), divisor >> 1)
    high = multiply_high(b, x, b.constants(factor, size))
    if factor >> 32 * size == 0:
        return wide.shift_by(b, LSHR, high, shift)
    # The factor has one bit more than a register: add x for it, halving first so that the sum fits.
    half = wide.shift_by(b, LSHR, wide.subtract(b, x, high), 1)
    return wide.shift_by(b, LSHR, wide.add(b, half, high), shift - 1)


def _unsigned(b: Builder, x: list[Temp], y: list[Temp], remainder: bool) -> list[Temp]:
    size = len(x)
    if size == 2 and x[1] is b.zero and y[1] is b.zero:
        return _unsigned(b, x[:1], y[:1], remainder) + [b.zero]
    divisor = wide.constant_value(y)
    if size == 2 and x[1] is b.zero and divisor < 0:
        is_narrow = compare(b, ir.EQ, y[1], b.zero)
        narrow = _unsigned(b, x[:1], y[:1], remainder)[0]
        return [select_dword(b, is_narrow, narrow, x[0] if remainder else b.zero), b.zero]
    if divisor >= 0 and divisor & (divisor - 1) == 0:
        if remainder:
            return wide.bitwise(b, AND, x, b.constants(divisor - 1, size))
        return wide.shift_by(b, LSHR, x, max(divisor.bit_length() - 1, 0))
    if divisor > 0:
        quotient = _unsigned_by_constant(b, x, divisor)
        return wide.subtract(b, x, wide.multiply(b, quotient, y)) if remainder else quotient
    if size == 1 and fits_unsigned(x[0], _FLOAT_DIVIDEND_BITS) and any_vector(x + y):
        quotient = [_small_quotient(b, x[0], y[0])]
        return wide.subtract(b, x, wide.multiply(b, quotient, y)) if remainder else quotient
    # The estimate is at most two too small.
    quotient = multiply_high(b, x, [_reciprocal(b, y[0])] if size == 1 else _wide_reciprocal(b, y))
    rest = wide.subtract(b, x, wide.multiply(b, quotient, y))
    for _ in range(2):
        less = wide.subtract(b, rest, y)
        if size == 1:
            too_large = compare(b, ir.UGE, rest[0], y[0])
            quotient = [select_dword(b, too_large, binary(b, ADD, quotient[0], b.one), quotient[0])]
            rest = [binary(b, UMIN, rest[0], less[0])]
        else:
            too_large = wide.compare_integers(b, ir.UGE, rest, y, 64)
            quotient = wide.add(b, quotient, [mask_to_bit(b, too_large), b.zero])
            rest = select(b, too_large, less, rest)
    return rest if remainder else quotient


def _small_quotient(b: Builder, x: Temp, y: Temp) -> Temp:
    """(x + 1/2) / y is further from any whole number than the estimate is from it."""
    top = b.value("v_add_f32", [b.constant(_HALF), b.value("v_cvt_f32_u32", [x])])
    inverse = b.value("v_rcp_iflag_f32", [b.value("v_cvt_f32_u32", [y])])
    return limit(b.value("v_cvt_u32_f32", [b.value("v_mul_f32", [top, inverse])]), _FLOAT_DIVIDEND_BITS)


def _reciprocal(b: Builder, y: Temp) -> Temp:
    """Just under 2**32 / y: a float's estimate and one step of Newton's method."""
    inverse = b.value("v_rcp_iflag_f32", [b.value("v_cvt_f32_u32", [y])])
    guess = b.value("v_cvt_u32_f32", [b.value("v_mul_f32", [b.constant(_BELOW_2_32), inverse])])
    if not any_vector([y]):
        guess = b.scalar(guess)
    error = binary(b, MUL, binary(b, SUB, b.zero, y), guess)
    return binary(b, ADD, guess, binary(b, MUL_HIGH_U, guess, error))


def _wide_reciprocal(b: Builder, y: list[Temp]) -> list[Temp]:
    """Just under 2**64 / y: a float's estimate and two steps of Newton's method."""
    low, high = b.value("v_cvt_f32_u32", [y[0]]), b.value("v_cvt_f32_u32", [y[1]])
    inverse = b.value("v_rcp_f32", [b.value("v_fma_f32", [high, b.constant(_TWO_32), low])])
    scaled = b.value("v_mul_f32", [b.constant(_BELOW_2_64), inverse])
    high = b.value("v_trunc_f32", [b.value("v_mul_f32", [b.constant(_TWO_MINUS_32), scaled])])
    low = b.value("v_fma_f32", [high, b.constant(_TWO_32 | SIGN), scaled])
    guess = [b.value("v_cvt_u32_f32", [low]), b.value("v_cvt_u32_f32", [high])]
    if not any_vector(y):
        guess = b.scalars(guess)
    negated = wide.negate(b, y)
    for _ in range(2):
        guess = wide.add(b, guess, multiply_high(b, guess, wide.multiply(b, negated, guess)))
    return guess

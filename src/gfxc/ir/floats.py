"""Conversions between the bit patterns of the floating-point types."""

import struct
from typing import Final

from gfxc.ir.types import BFLOAT, DOUBLE, F64, FLOAT, FP128, HALF, Type

_FRACTION_BITS: Final = {HALF: 10, BFLOAT: 7, FLOAT: 23, DOUBLE: 52, FP128: 112}


def fraction_bits(type: Type) -> int:
    return _FRACTION_BITS[type.kind]


def infinity(type: Type) -> int:
    return (1 << (type.bits - 1)) - (1 << fraction_bits(type))


def _bias(type: Type) -> int:
    return (1 << (type.bits - fraction_bits(type) - 2)) - 1


def round_ratio(numerator: int, denominator: int, type: Type) -> int:
    """The pattern nearest to a ratio that is not negative, with ties to even."""
    if numerator == 0:
        return 0
    fraction = fraction_bits(type)
    exponent = numerator.bit_length() - denominator.bit_length()
    if numerator << max(-exponent, 0) < denominator << max(exponent, 0):
        exponent -= 1
    exponent = max(exponent, 1 - _bias(type))
    numerator <<= max(fraction - exponent, 0)
    denominator <<= max(exponent - fraction, 0)
    significand = numerator // denominator
    if 2 * (numerator - significand * denominator) + (significand & 1) > denominator:
        significand += 1
    return min(((exponent + _bias(type) - 1) << fraction) + significand, infinity(type))


def convert(pattern: int, source: Type, result: Type) -> int:
    """Round to another type. A NaN keeps the top of its payload, and stays signalling."""
    if source is result:
        return pattern
    sign = pattern >> (source.bits - 1)
    magnitude = pattern - (sign << (source.bits - 1))
    fraction = fraction_bits(source)
    significand = magnitude & ((1 << fraction) - 1)
    if magnitude >= infinity(source):
        payload = (significand << fraction_bits(result)) >> fraction
        magnitude = infinity(result) | (max(payload, 1) if significand else 0)
    else:
        biased = magnitude >> fraction
        if biased:
            significand |= 1 << fraction
        exponent = max(biased, 1) - _bias(source) - fraction
        magnitude = round_ratio(significand << max(exponent, 0), 1 << max(-exponent, 0), result)
    return sign << (result.bits - 1) | magnitude


def to_float(pattern: int, type: Type) -> float:
    number: float = struct.unpack("<d", convert(pattern, type, F64).to_bytes(8, "little"))[0]
    return number

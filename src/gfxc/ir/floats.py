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


def round_decimal(number: int, power: int, type: Type) -> int:
    """The pattern nearest to a number times a power of ten."""
    scale: int = 10 ** abs(power)
    return round_ratio(number, scale, type) if power < 0 else round_ratio(number * scale, 1, type)


def round_binary(number: int, power: int, type: Type) -> int:
    return round_ratio(number << max(power, 0), 1 << max(-power, 0), type)


def split(magnitude: int, type: Type) -> tuple[int, int]:
    """A finite pattern without a sign, as an integer and a power of two."""
    fraction = fraction_bits(type)
    biased = max(magnitude >> fraction, 1)
    return magnitude - ((biased - 1) << fraction), biased - _bias(type) - fraction


def convert(pattern: int, source: Type, result: Type) -> int:
    """Round to another type. A NaN keeps the top of its payload, and stays signalling."""
    if source is result:
        return pattern
    sign = pattern >> (source.bits - 1)
    magnitude = pattern - (sign << (source.bits - 1))
    payload = magnitude - infinity(source)
    if payload < 0:
        number, power = split(magnitude, source)
        magnitude = round_binary(number, power, result)
    else:
        kept = (payload << fraction_bits(result)) >> fraction_bits(source)
        magnitude = infinity(result) | (max(kept, 1) if payload else 0)
    return sign << (result.bits - 1) | magnitude


def to_float(pattern: int, type: Type) -> float:
    number: float = struct.unpack("<d", convert(pattern, type, F64).to_bytes(8, "little"))[0]
    return number

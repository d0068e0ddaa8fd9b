"""Inline constants: the values that an operand number can stand for.

A pair of 16-bit values is the 32 bits that the hardware reads: 1.0 is 0x3c00 with zeros above it, and -1 is all ones.
To have a constant in both halves, clear its bit of op_sel_hi. The constant of a pair of f32 or of a longer run of
registers is that of one dword.
"""

from __future__ import annotations

from typing import Final

from gfxc.target.op import B16, B64, BF16, F16, F64, MASK, PK_BF16, PK_F16
from gfxc.target.processors import Target
from gfxc.target.registers import INLINE_HALF, INLINE_INV_2PI, INLINE_ZERO, NONE

_MINUS_ONE: Final = INLINE_ZERO + 65
_MINUS_SIXTEEN: Final = INLINE_ZERO + 80

# 0.5, -0.5, 1, -1, 2, -2, 4, -4 and 1 / 2 pi
_HALVES: Final = [0x3800, 0xB800, 0x3C00, 0xBC00, 0x4000, 0xC000, 0x4400, 0xC400, 0x3118]
_BFLOATS: Final = [0x3F00, 0xBF00, 0x3F80, 0xBF80, 0x4000, 0xC000, 0x4080, 0xC080, 0x3E22]
_FLOATS: Final = [bits << 16 for bits in _BFLOATS[:8]] + [0x3E22F983]
_DOUBLES: Final = [bits << 48 for bits in (0x3FE0, 0xBFE0, 0x3FF0, 0xBFF0, 0x4000, 0xC000, 0x4010, 0xC010)] + [
    0x3FC45F306DC9C882
]


def _float_patterns(slot_type: int) -> list[int]:
    if slot_type == F16 or slot_type == PK_F16:
        return _HALVES
    if slot_type == BF16 or slot_type == PK_BF16:
        return _BFLOATS
    return _DOUBLES if constant_width(slot_type) == 64 else _FLOATS


def constant_width(slot_type: int) -> int:
    """How many bits a constant of that type has."""
    if slot_type <= BF16:
        return 16
    return 64 if slot_type == B64 or slot_type == F64 or slot_type == MASK else 32


def _all_ones(slot_type: int) -> int:
    width = constant_width(slot_type)
    return 0xFFFF if width == 16 else 0xFFFFFFFF if width == 32 else 0xFFFFFFFFFFFFFFFF


def is_inline(operand: int) -> bool:
    return INLINE_ZERO <= operand <= _MINUS_SIXTEEN or INLINE_HALF <= operand <= INLINE_INV_2PI


def inline_constant(bits: int, slot_type: int, target: Target) -> int:
    """The operand that stands for an unsigned bit pattern, or NONE."""
    if bits <= 64:
        return INLINE_ZERO + bits
    below_minus_one = _all_ones(slot_type) - bits
    if 0 <= below_minus_one < 16:
        return _MINUS_ONE + below_minus_one
    if slot_type == B16:
        return NONE  # generations disagree on what a float constant means to a 16-bit integer operation
    operand = INLINE_HALF
    for pattern in _float_patterns(slot_type):
        if pattern == bits:
            return operand if operand != INLINE_INV_2PI or target.has("inv_2pi") else NONE
        operand += 1
    return NONE


def constant_bits(operand: int, slot_type: int) -> int:
    """The unsigned bit pattern that an inline constant stands for."""
    if operand < _MINUS_ONE:
        return operand - INLINE_ZERO
    if operand <= _MINUS_SIXTEEN:
        return _all_ones(slot_type) - (operand - _MINUS_ONE)
    return _float_patterns(slot_type)[operand - INLINE_HALF] & _all_ones(slot_type)


def literal_bits(literal: int, slot_type: int) -> int:
    """The bit pattern that a literal stands for: the high half of a double, and else the low bits."""
    return literal << 32 if slot_type == F64 else literal & _all_ones(slot_type)

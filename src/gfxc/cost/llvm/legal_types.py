"""Type legalisation: the register type that LLVM holds a value in, and how many of them it takes."""

from __future__ import annotations

from typing import Final

from gfxc.cost.llvm.context import Context
from gfxc.ir.types import (
    BF16,
    F32,
    FP128,
    I1,
    I16,
    I32,
    I64,
    INT,
    POINTER,
    VECTOR,
    Type,
    int_type,
    vector_type,
    with_element,
)

# The lengths of the vectors that have a register class, by the bits of an element.
_REGISTER_LENGTHS: Final = {16: (2, 4, 8, 16, 32), 32: (*range(2, 13), 16, 32), 64: (2, 3, 4, 8, 16)}
_WIDEST_ACCESS: Final = 256


def is_power_of_two(number: int) -> bool:
    return number & (number - 1) == 0


def divide_up(number: int, divisor: int) -> int:
    return -(-number // divisor)


def _next_power_of_two(number: int) -> int:
    return 1 << (number - 1).bit_length()


def _without_pointers(type: Type) -> Type:
    return with_element(type, int_type(type.scalar.bits)) if type.scalar.kind == POINTER else type


def _is_legal(context: Context, type: Type) -> bool:
    bits = type.scalar.bits
    if bits == 16 and not context.has_16_bit:
        return False
    if type.kind == VECTOR:
        return type.count in _REGISTER_LENGTHS.get(bits, ())
    return type is I1 or bits in _REGISTER_LENGTHS


def _step(context: Context, type: Type) -> tuple[Type, int]:
    """The next form of an illegal type, and the number of values of that form."""
    if type.kind == FP128:
        return int_type(type.bits), 1
    if type.is_float:
        return F32, 1
    if type.kind == INT:
        if type.bits > 64 and is_power_of_two(type.bits):
            return int_type(type.bits // 2), 2
        return int_type(_next_power_of_two(type.bits + 1)), 1
    element = type.element
    if type.count == 1:
        return element, 1
    if not is_power_of_two(type.count):
        return vector_type(element, _next_power_of_two(type.count)), 1
    if element.kind == INT and element.bits not in (1, 8, 16):
        for wider in (I16, I32, I64):
            if wider.bits > element.bits and _is_legal(context, vector_type(wider, type.count)):
                return vector_type(wider, type.count), 1
    return vector_type(element, type.count // 2), 2


def legalise(context: Context, type: Type) -> tuple[int, Type]:
    """The number of parts, and their type."""
    if type.kind == POINTER and not is_power_of_two(type.bits):
        return 1, type  # a buffer pointer has a type of its own, with no operations
    type = _without_pointers(type)
    parts = 1
    while not _is_legal(context, type):
        type, pieces = _step(context, type)
        parts *= pieces
    return parts, type


def legalise_with_penalty(context: Context, type: Type) -> tuple[int, Type]:
    """As the amdgcn rules see it: a value wider than any access counts one more part for each access."""
    parts, legal = legalise(context, type)
    return parts + (divide_up(type.bits, _WIDEST_ACCESS) if type.bits > _WIDEST_ACCESS else 0), legal


def is_split(context: Context, type: Type) -> bool:
    """Whether the first step in legalising a vector halves it."""
    type = _without_pointers(type)
    return not _is_legal(context, type) and _step(context, type)[1] == 2


def is_named(type: Type) -> bool:
    """Whether LLVM has a machine value type for it. It knows no extending load or truncating store for others."""
    bits = type.scalar.bits
    if bits not in (1, 8, 16, 32, 64) or (type.scalar is BF16 and type.count in (5, 6, 7)):
        return False
    return is_power_of_two(type.count) or type.count <= (3 if bits == 64 else 12 if bits == 32 else 7)

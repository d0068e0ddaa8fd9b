"""The interpreter's values: what each work-item holds, and how far other values would be right too.

A value is an array of planes by work-items by elements, of uint64, or of Python integers past 64 bits. An exact
value has one plane, its bits; any other has six. All six are bit patterns of the element's own width, so selects,
shuffles, bit casts and memory move them without knowing what they mean. An aggregate is held as its bytes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from gfxc.ir import types
from gfxc.ir.types import Type

Array: TypeAlias = Any  # numpy's annotations cannot follow arithmetic on arrays whose type is chosen at run time
Planes: TypeAlias = Any

BITS = 0  # one right value
LOOSE = 1  # the bits in which another right value may differ from it
POISON = 2  # set throughout an element that is poison
LOW = 3  # of a tagged float, the least right value; of a tagged pointer, where its object starts
HIGH = 4  # the greatest right value; where the object ends
TAG = 5  # in each byte, the element's kind and the byte's index, so that a torn value loses its tag
PLANES = 6

MAY_BE_NAN = 8  # in a float's tag


def tag_of(kind: int, bits: int) -> int:
    return int.from_bytes(bytes(kind << 4 | index for index in range(bits // 8)), "little")


def ones(width: int) -> int:
    return (1 << width) - 1


def storage(width: int) -> Any:
    return np.uint64 if width <= 64 else object


def shape_of(type: Type) -> tuple[int, int]:
    """The number of elements in a value, and their width."""
    return (type.size, 8) if type.is_aggregate else (type.count, type.scalar.bits)


def wrap(numbers: Array, width: int) -> Array:
    """Integers of any kind, modulo 2 to the width."""
    if width > 64:
        return numbers.astype(object) & ones(width)
    if numbers.dtype == object:
        return (numbers & ones(width)).astype(np.uint64)
    return numbers.astype(np.uint64, copy=False) & ones(width)


def signed(bits: Array, width: int) -> Array:
    if width > 64:
        return (bits ^ 1 << width - 1) - (1 << width - 1)
    return (bits << 64 - width).view(np.int64) >> 64 - width


def whole(bits: Array, width: int, is_signed: bool) -> Array:
    """The numbers, in a type in which a sum or a product of two cannot overflow."""
    numbers = signed(bits, width) if is_signed else bits
    small = numbers.max() < 1 << 31 and (not is_signed or numbers.min() > -1 << 31)
    return numbers.astype(np.int64 if small else object)


def fill(condition: Array, width: int) -> Array:
    """All ones where the condition holds."""
    return np.asarray(condition).astype(storage(width)) * np.array(ones(width), storage(width))


def smear(bits: Array, width: int) -> Array:
    """The highest set bit and all below it."""
    for step in range((width - 1).bit_length()):
        bits = bits | bits >> (1 << step)
    return bits


def exact(numbers: Array, width: int) -> Planes:
    return wrap(np.asarray(numbers), width)[None]


def make(bits: Array, width: int, loose: Array = 0, poison: Array = False) -> Planes:
    if not (np.any(loose) or np.any(poison)):
        return bits[None]
    planes = np.zeros((PLANES, *bits.shape), bits.dtype)
    planes[BITS] = bits
    planes[POISON] = fill(poison, width)
    planes[LOOSE] = planes[POISON] | loose
    return planes


def derived(bits: Array, width: int, operands: Sequence[Planes], poison: Array = False) -> Planes:
    """The result of an operation on elements, every bit of which depends on every bit of the operands."""
    if poison is False and all(len(operand) == 1 for operand in operands):
        return bits[None]
    return make(bits, width, fill(is_loose(*operands), width), poison | is_poison(*operands))


def _any_set(plane: int, operands: Sequence[Planes]) -> Array:
    found: Array = np.False_
    for operand in operands:
        if len(operand) > 1:
            found = found | (operand[plane] != 0)
    return found


def is_loose(*operands: Planes) -> Array:
    return _any_set(LOOSE, operands)


def is_poison(*operands: Planes) -> Array:
    return _any_set(POISON, operands)


def loose_bits(planes: Planes) -> Array:
    return planes[LOOSE] if len(planes) > 1 else np.zeros_like(planes[BITS])


def full(planes: Planes) -> Planes:
    """With all six planes."""
    if len(planes) > 1:
        return planes
    padded = np.zeros((PLANES, *planes.shape[1:]), planes.dtype)
    padded[BITS] = planes[BITS]
    return padded


def alike(*operands: Planes) -> Sequence[Planes]:
    """With equally many planes."""
    return operands if all(len(operand) == 1 for operand in operands) else [full(operand) for operand in operands]


def settle(planes: Planes) -> Planes:
    """With one plane, if that is enough."""
    return planes if len(planes) == 1 or planes[LOOSE].any() or planes[TAG].any() else planes[:1]


def choose(condition: Array, if_true: Planes, if_false: Planes) -> Planes:
    return settle(np.where(condition, *alike(if_true, if_false)))


def join(parts: Sequence[Planes]) -> Planes:
    """The parts' elements in a row."""
    return np.concatenate(alike(*parts), axis=2)


def spoil(planes: Planes, width: int, where: Array, poison: bool = True) -> Planes:
    """Make some elements poison, or undefined."""
    if not np.any(where):
        return planes
    return choose(where, make(planes[BITS], width, ones(width), poison), planes)


def unknown(type: Type, items: int, poison: bool) -> Planes:
    count, width = shape_of(type)
    return make(np.zeros((items, count), storage(width)), width, ones(width), poison)


def regroup(planes: Planes, width: int, new_width: int) -> Planes:
    """The same row of bits in elements of another width, the last padded with zeros."""
    if width == new_width:
        return planes
    outer = planes.shape[:-1]
    if width in (8, 16, 32, 64) and new_width in (8, 16, 32, 64) and planes.shape[-1] * width % new_width == 0:
        return planes.astype(f"<u{width // 8}", order="C").view(f"<u{new_width // 8}").astype(np.uint64)
    unit = 8 if width % 8 == 0 and new_width % 8 == 0 else 1
    digits = (planes[..., None] >> np.arange(0, width, unit).astype(planes.dtype) & ones(unit)).reshape(*outer, -1)
    per_element = new_width // unit
    padded = np.zeros((*outer, types.align_up(digits.shape[-1], per_element)), storage(new_width))
    padded[..., : digits.shape[-1]] = digits
    shifts = np.arange(0, new_width, unit).astype(padded.dtype)
    return (padded.reshape(*outer, -1, per_element) << shifts).sum(axis=-1)


def reinterpret(planes: Planes, width: int, type: Type) -> Planes:
    """The leading bits as a value of this type. One poison bit spoils its element."""
    if type.is_aggregate:
        return planes
    result = regroup(planes, width, type.scalar.bits)[:, :, : type.count]
    return settle(spoil(result, type.scalar.bits, is_poison(result)))


def to_bytes(planes: Planes, type: Type) -> Planes:
    """As a store writes it: padding, and the bits that fill the last byte, are unspecified."""
    data = planes if type.is_aggregate else regroup(planes, type.scalar.bits, 8)
    padding = _padding(type)[: type.store_size]
    if padding.any():
        data = full(data).copy()
        data[LOOSE] |= padding
    return data


@lru_cache(256)
def _padding(type: Type) -> Array:
    """For each byte, the bits that hold no part of the value."""
    if type.kind == types.ARRAY:
        return np.tile(_padding(type.element), type.count)
    mask = np.full(type.size, 0xFF, np.uint8)
    if type.kind == types.STRUCT:
        for offset, field in zip(type.offsets, type.fields, strict=True):
            mask[offset : offset + field.size] = _padding(field)
    else:
        mask[: type.bits // 8] = 0
        mask[type.bits // 8 : type.store_size] ^= ones(type.bits % 8)
    return mask


def from_bytes(data: Planes, type: Type) -> Planes:
    """As a load reads it: where the last byte has other bits set, no store of this type wrote it."""
    value = reinterpret(data, 8, type)
    if type.bits % 8:
        value = spoil(value, type.scalar.bits, data[BITS, :, -1:] >> type.bits % 8 != 0, poison=False)
    return value


def leaves(type: Type) -> Iterator[tuple[int, Type]]:
    """The scalars and vectors in a type, in order, with their offsets."""
    pending = [(0, type)]
    while pending:
        offset, part = pending.pop()
        if part.kind == types.STRUCT:
            pending += [(offset + at, field) for at, field in zip(part.offsets[::-1], part.fields[::-1], strict=True)]
        elif part.kind == types.ARRAY:
            pending += [(offset + index * part.element.size, part.element) for index in reversed(range(part.count))]
        else:
            yield offset, part


def split(planes: Planes, type: Type) -> list[Planes]:
    """The values of a type's leaves."""
    if not type.is_aggregate:
        return [planes]
    return [from_bytes(planes[:, :, at : at + leaf.store_size], leaf) for at, leaf in leaves(type)]


def assemble(type: Type, items: int, parts: Sequence[Planes]) -> Planes:
    """A value from those of its leaves. Padding is undefined."""
    if not type.is_aggregate:
        return parts[0]
    data = full(unknown(type, items, poison=False))
    for (offset, leaf), part in zip(leaves(type), parts, strict=True):
        data[:, :, offset : offset + leaf.store_size] = full(to_bytes(part, leaf))
    return settle(data)

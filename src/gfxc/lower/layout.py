"""How IR values lie in dwords.

A lone i1 is a lane mask. Vectors of 8-bit and 16-bit elements are packed as in memory. Every other element of a
vector, and every member of an aggregate, starts a dword of its own; there an i1 is the lowest bit of one.
"""

from __future__ import annotations

from gfxc.ir import types
from gfxc.ir.types import I1, Type
from gfxc.lower import wide
from gfxc.lower.builder import Builder
from gfxc.lower.bytes import ANY, bytes_of, gather, gather_all, low_half
from gfxc.lower.masks import bit_to_mask, mask_to_bit
from gfxc.machine.ssa import CONSTANT, LSHR, NO_TEMPS, OR, SHL, VGPR, Temp, same_temps


def is_packed(type: Type) -> bool:
    return type.kind == types.VECTOR and (type.fields[0].bits == 16 or type.fields[0].bits == 8)


def dwords(type: Type) -> int:
    """Of a member or an element."""
    kind = type.kind
    if kind < types.VECTOR or is_packed(type):
        return (type.bits + 31) >> 5
    if kind == types.STRUCT:
        return sum([dwords(field) for field in type.fields])
    return type.count * dwords(type.fields[0]) if kind <= types.ARRAY else 0


def as_member(b: Builder, value: list[Temp], type: Type) -> list[Temp]:
    return [mask_to_bit(b, value)] if type is I1 else value


def from_member(b: Builder, member: list[Temp], type: Type) -> list[Temp]:
    return bit_to_mask(b, member[0]) if type is I1 else member


def member_start(type: Type, index: int) -> int:
    if type.kind == types.STRUCT:
        return sum([dwords(field) for field in type.fields[:index]])
    return index * dwords(type.fields[0])


def element(b: Builder, vector: list[Temp], type: Type, index: int) -> list[Temp]:
    item = type.fields[0]
    if item.bits == 16 or item.bits == 8:
        size = item.store_size
        return [gather(b, bytes_of(vector, index * size, size) + [ANY] * (4 - size))]
    size = (item.bits + 31) >> 5
    return from_member(b, vector[index * size : (index + 1) * size], item)


def elements(b: Builder, vector: list[Temp], type: Type) -> list[list[Temp]]:
    return [element(b, vector, type, index) for index in range(type.count)]


def from_elements(b: Builder, items: list[list[Temp]], item: Type) -> list[Temp]:
    if item.bits == 16 or item.bits == 8:
        wanted: list[int] = []
        for each in items:
            wanted.extend(low_half(each[0]) if item.bits == 16 else bytes_of(each, 0, 1))
        return gather_all(b, wanted)
    vector: list[Temp] = []
    for each in items:
        vector.extend(as_member(b, each, item))
    return vector


def _is_dense(type: Type) -> bool:
    return type.kind != types.VECTOR or is_packed(type) or type.fields[0].bits & 31 == 0


def to_bits(b: Builder, value: list[Temp], type: Type) -> list[Temp]:
    """A scalar or a vector as the integer that a bitcast gives."""
    if _is_dense(type):
        return as_member(b, value, type)
    known = _origin(b, value, type)
    if known:
        return known
    item = type.fields[0]
    size = dwords(item)
    result = [b.zero] * (((type.bits + 31) >> 5) + 1)
    for index in range(type.count):
        part = wide.resize(b, value[index * size : (index + 1) * size], item.bits, size + 1, False)
        first = index * item.bits >> 5
        part = wide.shift_by(b, SHL, part, index * item.bits & 31)[: len(result) - first]
        result[first : first + len(part)] = wide.bitwise(b, OR, result[first : first + len(part)], part)
    return result[:-1]


def from_bits(b: Builder, bits: list[Temp], type: Type) -> list[Temp]:
    if _is_dense(type):
        return from_member(b, bits, type)
    item = type.fields[0]
    size = dwords(item)
    vector: list[Temp] = []
    for index in range(type.count):
        start = index * item.bits
        part = bits[start >> 5 : (start + item.bits + 31) >> 5]
        vector.extend(wide.shift_by(b, LSHR, part, start & 31)[:size])
    b.spread[vector[-1].id] = (type, vector, bits)
    return vector


def _origin(b: Builder, vector: list[Temp], type: Type) -> list[Temp]:
    known = b.spread.get(vector[-1].id)
    if known is None or known[0] is not type or not same_temps(known[1], vector):
        return NO_TEMPS
    for temp in known[2]:
        if temp.file <= VGPR and b.block.index > temp.node.block.scope_end:
            return NO_TEMPS
    return known[2]


def has_free_bits(b: Builder, vector: list[Temp], type: Type) -> bool:
    """Whether a vector's elements lie apart, but `to_bits` has no work to do for it."""
    if _is_dense(type):
        return False
    return len(_origin(b, vector, type)) > 0 or all([temp.file == CONSTANT for temp in vector])

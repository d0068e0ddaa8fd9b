"""Loads, stores, allocas and the intrinsics that move memory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.types import I8, Type, align_up, array_type
from gfxc.ir.values import Call, Value
from gfxc.lower.survey import is_static_alloca
from gfxc.verify.context import FIRST_OBJECT, Context, TooLong, Undefined, Unknown, defines, name_of
from gfxc.verify.memory import LOCAL_KEYS, MAX_PAGES, PAGE, PRIVATE_KEYS
from gfxc.verify.planes import BITS, HIGH, LOW, Array, Planes, from_bytes, full, settle, to_bytes
from gfxc.verify.pointers import (
    APERTURES,
    UNDEFINED_ADDRESS,
    followed,
    high_address_bits,
    is_tagged,
    moved,
    object_pointer,
    rebased,
)
from gfxc.verify.races import READ, WRITE, Access

_GLOBAL_SPACES = (types.GLOBAL, types.CONSTANT)


def _keys(context: Context, addresses: Array, space: int) -> Array:
    addresses = addresses.astype(np.int64)
    if space == types.LOCAL:
        return LOCAL_KEYS | context.items // context.geometry.group_size << 32 | addresses & 0xFFFFFFFF
    if space == types.PRIVATE:
        return PRIVATE_KEYS | context.items << 32 | addresses & 0xFFFFFFFF
    if space == types.CONSTANT_32BIT:
        addresses = addresses | high_address_bits(context) << 32
    elif space not in _GLOBAL_SPACES and space != types.FLAT:
        raise Unknown(f"address space {space} is not interpreted")
    keys = np.where((addresses >> 56 != 0) | (addresses == 0) & (space == types.FLAT), -PAGE, addresses)
    if space == types.FLAT:
        for inner, aperture in APERTURES.items():
            keys = np.where(addresses >> 32 == aperture, _keys(context, addresses, inner), keys)
    return keys


class Place:
    """Where each running work-item's pointer leads."""

    def __init__(self, context: Context, pointer: Planes, space: int, size: int, align: int) -> None:
        self.context = context
        width = types.pointer_type(space).bits
        if size * len(context.items) > MAX_PAGES * PAGE // 4:
            raise TooLong(f"an access of {size} bytes is too large")
        addresses = context.decide(followed(pointer, width), "an address")[:, 0]
        self.keys = _keys(context, addresses, space)
        self.in_object = is_tagged(pointer[:, :, 0], width)
        valid = False if self.in_object.all() else context.memory.in_windows(self.keys, size)
        if self.in_object.any():
            bounded = (addresses >= pointer[LOW, :, 0]) & (addresses + size <= pointer[HIGH, :, 0])
            valid = np.where(self.in_object, bounded, valid)
        if not np.all(valid):
            undefined = np.all(addresses >> width - 16 == UNDEFINED_ADDRESS)
            raise Undefined("an access through an undefined pointer" if undefined else "an access out of bounds")
        if align > 1 and (self.keys & align - 1).any():
            raise Undefined("a misaligned access")
        self.positions = context.memory.locate(self.keys, size)
        self.is_shared = space != types.PRIVATE and context.geometry.items > 1

    def note(self, kind: int, data: Planes = None) -> None:
        if self.is_shared:
            written = None if data is None else data[BITS].astype(np.uint8)
            self.context.accesses.append(
                Access(kind, self.positions, self.context.items, self.context.barriers, written)
            )

    def supply(self, type: Type) -> None:
        """Make up inputs for the bytes that arguments reach and that have no contents yet."""
        memory = self.context.memory
        fresh = (memory.state[self.positions] == 0) & ~np.reshape(self.in_object, (-1, 1))
        if fresh.any():
            rows = fresh.any(axis=1)
            data = to_bytes(memory.inputs.value(type, len(self.keys)), type)[:1]
            memory.give(self.positions[fresh], data[:, fresh])
            memory.generated.append((type, self.keys[rows], self.context.items[rows]))


def load(context: Context, pointer: Planes, space: int, type: Type, align: int = 1) -> Planes:
    if not type.store_size:
        return np.zeros((1, len(context.items), 0), np.uint64)
    place = Place(context, pointer, space, type.store_size, align)
    place.supply(type)
    place.note(READ)
    return from_bytes(context.memory.read(place.positions), type)


def store(context: Context, pointer: Planes, space: int, data: Planes, align: int = 1) -> Array:
    """Returns where the bytes went."""
    if not data.shape[2]:
        return data[BITS]
    place = Place(context, pointer, space, data.shape[2], align)
    place.note(WRITE, data)
    context.memory.write(place.positions, data)
    return place.positions


@defines(ir.LOAD)
def _load(context: Context, value: Value, pointer: Planes) -> Planes:
    return load(context, pointer, value.args[0].type.space, value.type, value.align)


@defines(ir.STORE)
def _store(context: Context, value: Value, stored: Planes, pointer: Planes) -> None:
    positions = store(context, pointer, value.args[1].type.space, to_bytes(stored, value.args[0].type), value.align)
    if positions.size:
        context.stores.append((value, positions[:, :1].copy(), context.items))


def allocate(context: Context, size: int, align: int) -> Planes:
    """A new private object for each running work-item."""
    address = align_up(context.stack_top, max(align, 16))
    context.stack_top = address + size + 1
    context.stack_peak = max(context.stack_peak, context.stack_top)
    if context.stack_top > 2 * FIRST_OBJECT or size * len(context.items) > MAX_PAGES * PAGE // 4:
        raise TooLong("the stack is too large")
    if size:
        context.memory.forget(_keys(context, np.array(address), types.PRIVATE), size)
    return np.repeat(object_pointer(address, size, 32), len(context.items), axis=1)


@defines(ir.ALLOCA)
def _alloca(context: Context, value: Value, count: Planes) -> Planes:
    assert value.item_type is not None
    counts = context.decide(count, "the size of an alloca")
    context.has_dynamic_stack |= not is_static_alloca(value)
    pointer = allocate(context, value.item_type.size * int(counts.max()), value.align)
    pointer[HIGH] = pointer[LOW] + counts * value.item_type.size
    return pointer if value.type.space == types.PRIVATE else rebased(pointer, 32, 64, APERTURES[types.PRIVATE])


@contextmanager
def only(context: Context, rows: Array) -> Iterator[None]:
    """Narrow the running work-items."""
    items = context.items
    context.items = items[rows]
    try:
        yield
    finally:
        context.items = items


def _stated_align(value: Value, index: int) -> int:
    assert isinstance(value, Call)
    return int(value.parameter_attributes and value.parameter_attributes[index].get("align") or 1)


@defines("memcpy", "memcpy.inline", "memmove", "memset", "memset.inline")
def _transfer(context: Context, value: Value, to: Planes, source: Planes, length: Planes, volatile: Planes) -> None:
    lengths, spaces = context.decide(length, "a length")[:, 0], [argument.type.space for argument in value.args]
    for size in np.unique(lengths[lengths > 0]).tolist():
        if size > 1 << 20:
            raise TooLong(f"a transfer of {size} bytes is too long")
        rows = lengths == size
        with only(context, rows):
            if name_of(value).startswith("memset"):
                data = np.repeat(source[:, rows], size, axis=2)
            else:
                place = Place(context, source[:, rows], spaces[1], size, _stated_align(value, 1))
                place.supply(array_type(I8, size))
                place.note(READ)
                data = context.memory.read(place.positions)
                distance = abs(place.keys - _keys(context, to[BITS, rows, 0], spaces[0]))
                if name_of(value) != "memmove" and ((distance > 0) & (distance < size)).any():
                    raise Undefined("memcpy's operands overlap")
            store(context, to[:, rows], spaces[0], data, _stated_align(value, 0))


def _enabled(
    context: Context, pointers: Planes, type: Type, mask: Planes, vector: Type
) -> Iterator[tuple[int, Array, Planes]]:
    """For each element that some work-item enables: its index, those work-items and their pointers."""
    if vector.element.bits % 8:
        raise Unknown("masked accesses to elements that are not whole bytes are not interpreted")
    for index, rows in enumerate(context.decide(mask, "a mask").T != 0):
        if rows.any():
            pointer = pointers[:, rows, index % type.count, None]
            if type.kind == types.POINTER:
                pointer = moved(pointer, type.bits, index * vector.element.store_size)
            yield index, rows, pointer


@defines("masked.load", "masked.gather")
def _masked_load(context: Context, value: Value, pointers: Planes, mask: Planes, otherwise: Planes) -> Planes:
    type, result = value.args[0].type, full(otherwise).copy()
    for index, rows, pointer in _enabled(context, pointers, type, mask, value.type):
        with only(context, rows):
            align = _stated_align(value, 0) if index == 0 or type.kind == types.VECTOR else 1
            result[:, rows, index] = full(load(context, pointer, type.scalar.space, value.type.element, align))[:, :, 0]
    return settle(result)


@defines("masked.store", "masked.scatter")
def _masked_store(context: Context, value: Value, stored: Planes, pointers: Planes, mask: Planes) -> None:
    vector, type = value.args[0].type, value.args[1].type
    for index, rows, pointer in _enabled(context, pointers, type, mask, vector):
        with only(context, rows):
            align = _stated_align(value, 1) if index == 0 or type.kind == types.VECTOR else 1
            store(context, pointer, type.scalar.space, to_bytes(stored[:, rows, index, None], vector.element), align)


@defines("lifetime.start", "lifetime.end")
def _lifetime(context: Context, value: Value, pointer: Planes) -> None:
    type = value.args[0].type
    if is_tagged(pointer, type.bits).all() and (size := int((pointer[HIGH] - pointer[LOW]).min())):
        context.memory.forget(_keys(context, pointer[LOW, :, 0], type.space), size)

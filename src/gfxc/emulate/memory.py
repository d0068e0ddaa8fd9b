"""Global, local and private memory: where addresses lead, and gathering and scattering there."""

from __future__ import annotations

from bisect import bisect_right
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gfxc.emulate.faults import Fault, LaneFault
from gfxc.errors import Error

Array = NDArray[Any]

JUNK_BYTE = 0xC5  # what memory holds before it is written
SCALAR_BLOCK = 64  # a scalar load may run past a buffer's end, up to a multiple of this
_MANY = 1024  # accesses for which it pays to look for a faster way

# The address space. Each window is named by its upper 32 bits.
CODE_BASE = 0x7000_0000_0000
SHARED_APERTURE = 0x1_0000
PRIVATE_APERTURE = 0x2_0000
SCRATCH_BASE = 0x20_0000_0000
_FIRST_BUFFER = 0x7100_0000_0000
_BUFFER_SPACING = 1 << 36


class Segment:
    """A run of bytes."""

    def __init__(self, data: Array, name: str, address: int = 0, writable: bool = True) -> None:
        self.data = data
        self.name = name
        self.address = address
        self.end = address + len(data)
        self.writable = writable
        self._windows: dict[np.dtype[Any], Array] = {}

    def windows(self, dtype: np.dtype[Any]) -> Array:
        """The values that start at each byte, so that one index reads or writes any size at any alignment."""
        if dtype not in self._windows:
            count = max(len(self.data) - dtype.itemsize + 1, 0)
            self._windows[dtype] = np.ndarray((count,), dtype, self.data, strides=(1,))
        return self._windows[dtype]

    def _aligned(self, offsets: Array, dtype: np.dtype[Any]) -> tuple[Array, Array] | None:
        """Whole elements and indices into them, which numpy serves four times as fast as windows."""
        size = dtype.itemsize
        if len(offsets) < _MANY or size & size - 1 or np.bitwise_or.reduce(offsets) & size - 1:
            return None
        return self.data[: len(self.data) & -size].view(dtype), offsets >> size.bit_length() - 1

    def read(self, offsets: Array, dtype: np.dtype[Any]) -> Array:
        aligned = self._aligned(offsets, dtype)
        values: Array = aligned[0].take(aligned[1]) if aligned else self.windows(dtype)[offsets]
        return values

    def write(self, offsets: Array, values: Array) -> None:
        elements, indices = self._aligned(offsets, values.dtype) or (self.windows(values.dtype), offsets)
        elements[indices] = values


class Place(NamedTuple):
    """Where some of an instruction's accesses go."""

    segment: Segment
    offsets: Array
    which: Array | slice  # of the accesses


ALL = slice(None)


def gather(places: list[Place], count: int, dtype: np.dtype[Any]) -> Array:
    """The values at these places. Accesses that have none give zero."""
    if len(places) == 1 and places[0].which is ALL:
        return places[0].segment.read(places[0].offsets, dtype)
    values = np.zeros(count, dtype)
    for segment, offsets, which in places:
        values[which] = segment.read(offsets, dtype)
    return values


def scatter(places: list[Place], values: Array) -> None:
    for segment, offsets, which in places:
        segment.write(offsets, values[which])


class GlobalMemory:
    def __init__(self) -> None:
        self.segments: list[Segment] = []  # by address
        self._starts: list[int] = []

    def map(self, array: Array, name: str, address: int | None = None) -> int:
        if not array.flags.c_contiguous or array.dtype.hasobject:
            raise Error(f"{name} must be a C-contiguous array of numbers")
        data = array.reshape(-1).view(np.uint8)
        if address is None:
            # The middle of a buffer lies on a 4 GiB boundary, so that code which drops a carry faults.
            top = max([_FIRST_BUFFER] + [segment.end for segment in self.segments])
            address = (top // _BUFFER_SPACING + 2) * _BUFFER_SPACING - len(data) // 512 * 256
        segment = Segment(data, name, address, array.flags.writeable)
        index = bisect_right(self._starts, address)
        for other in self.segments[max(index - 1, 0) : index + 1]:
            if other.address < segment.end and address < other.end:
                raise Error(f"{name} at {address:#x} would overlap {other.name}")
        self.segments.insert(index, segment)
        self._starts.insert(index, address)
        return address

    def unmap(self, address: int) -> None:
        index = self._starts.index(address)
        del self.segments[index], self._starts[index]

    def segment_at(self, address: int) -> Segment | None:
        index = bisect_right(self._starts, address) - 1
        return self.segments[index] if index >= 0 and address < self.segments[index].end else None

    def view(self, address: int, size: int) -> Array:
        segment = self.segment_at(address)
        if segment is None or address + size > segment.end:
            raise Fault(self._outside(address, size, "access"))
        return segment.data[address - segment.address : address - segment.address + size]

    def locate(self, addresses: Array, size: int, writes: bool) -> list[Place]:
        if not len(addresses):
            return []
        segment = self.segment_at(int(addresses.min()))
        if segment and int(addresses.max()) + size <= segment.end and (segment.writable or not writes):
            return [Place(segment, addresses - segment.address, ALL)]
        places = []
        owners = np.searchsorted(self._starts, addresses, side="right") - 1
        for owner in np.flatnonzero(np.bincount(owners + 1)) - 1:
            which = np.flatnonzero(owners == owner)
            segment = self.segments[owner]
            outside = which if owner < 0 else which[addresses[which] > segment.end - size]
            if len(outside):
                message = self._outside(int(addresses[outside[0]]), size, "write" if writes else "read")
                raise LaneFault(message, int(outside[0]))
            if writes and not segment.writable:
                raise LaneFault(f"write to {segment.name}, which is read-only", int(which[0]))
            places.append(Place(segment, addresses[which] - segment.address, which))
        return places

    def load_scalar(self, address: int, size: int, position: int = 0) -> Array:
        """Compilers widen scalar loads, which is harmless as long as they stay in a block that holds wanted data."""
        segment = self.segment_at(address)
        if segment is None or address + size > segment.end + -segment.end % SCALAR_BLOCK:
            raise LaneFault(self._outside(address, size, "read"), position)
        data = segment.data[address - segment.address : address - segment.address + size]
        return data if len(data) == size else np.append(data, np.full(size - len(data), JUNK_BYTE, np.uint8))

    def _outside(self, address: int, size: int, access: str) -> str:
        text = f"{access} of {size} bytes at {address % 2**64:#x} is outside every buffer"
        nearest = min(self.segments, key=lambda segment: max(segment.address - address, address - segment.end))
        if abs(address - nearest.address) < _BUFFER_SPACING // 2:
            text += f": it is byte {address - nearest.address} of {nearest.name}, which has {len(nearest.data)}"
        return text


class LocalMemory:
    """Memories of one size, each addressed from zero: the LDS of each workgroup, or the scratch of each lane."""

    def __init__(self, name: str, count: int, size: int) -> None:
        self.size = size
        self.rows = np.full((count, size), JUNK_BYTE, np.uint8)
        self.segment = Segment(self.rows.reshape(-1), name)

    def locate(self, starts: Array, addresses: Array, size: int) -> list[Place]:
        """`starts` has the offset of each access's own memory."""
        if not len(addresses):
            return []
        if self.size < size or addresses.view(np.uint64).max() > self.size - size:
            position = int(np.flatnonzero((addresses < 0) | (addresses > self.size - size))[0])
            place = f"{self.segment.name} address {addresses[position]}"
            raise LaneFault(f"access of {size} bytes at {place} is outside its {self.size} bytes", position)
        return [Place(self.segment, starts + addresses, ALL)]

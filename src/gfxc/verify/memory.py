"""The interpreter's memory: pages that come into being when they are first touched.

Every byte has a key: its address in global memory, and otherwise its address with its owner's number.
Bytes that a function reads through its arguments get their contents then, as values of the type that is read.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gfxc.ir.types import Type
from gfxc.verify.context import TooLong
from gfxc.verify.inputs import Inputs
from gfxc.verify.planes import BITS, LOOSE, PLANES, TAG, Array, Planes, full

PAGE_BITS = 8
PAGE = 1 << PAGE_BITS
MAX_PAGES = 1 << 18

LOCAL_KEYS = 1 << 60  # plus the workgroup's number times 2 to the 32
PRIVATE_KEYS = 2 << 60  # plus the work-item's

# The state of a byte.
SET = 1
WRITTEN = 2  # by the function
INEXACT = 4  # it needs all its planes


class Window(NamedTuple):
    """Keys, less the owner's number, that untagged pointers may reach."""

    start: int
    end: int
    name: str
    base: int  # where the pointer called `name` points


class Memory:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.generated: list[tuple[Type, Array, Array]] = []  # what was read as input: type, keys and work-items
        self.windows: list[Window] = []
        self._bounds: Array = np.zeros(0, np.int64)
        self.pages: Array = np.array([np.iinfo(np.int64).max])  # their numbers, sorted, and one that ends searches
        self.slots: Array = np.zeros(1, np.int64)  # where each starts in the arrays below
        self.planes: Array = np.zeros((PLANES, 0), np.uint8)
        self.initial: Array = np.zeros(0, np.uint8)
        self.state: Array = np.zeros(0, np.uint8)

    def open(self, window: Window) -> None:
        self.windows = sorted([*self.windows, window])
        self._bounds = np.array([bound for each in self.windows for bound in each[:2]])

    def in_windows(self, keys: Array, size: int) -> Array:
        keys = without_owner(keys)
        index = np.searchsorted(self._bounds, keys, side="right")
        return (index & 1 == 1) & (index == np.searchsorted(self._bounds, keys + size))

    def locate(self, keys: Array, size: int) -> Array:
        """The positions in the arrays of `size` bytes from each key."""
        steps = np.arange(size)
        if (keys & PAGE - 1).max() + size <= PAGE:
            return self._positions(keys)[:, None] + steps
        return self._positions(keys[:, None] + steps)

    def _positions(self, keys: Array) -> Array:
        pages = keys >> PAGE_BITS
        index = np.searchsorted(self.pages, pages)
        missing = self.pages[index] != pages
        if missing.any():
            self._add_pages(np.unique(pages[missing]))
            index = np.searchsorted(self.pages, pages)
        return self.slots[index] + (keys & PAGE - 1)

    def _add_pages(self, pages: Array) -> None:
        used = len(self.pages) - 1
        if used + len(pages) > MAX_PAGES:
            raise TooLong(f"the function touches more than {MAX_PAGES * PAGE} bytes")
        start, end = used * PAGE, (used + len(pages)) * PAGE
        if end > len(self.state):
            self.planes, self.initial, self.state = (
                _grown(a, 2 * end) for a in (self.planes, self.initial, self.state)
            )
        self.initial[start:end] = self.planes[BITS, start:end] = self.inputs.junk(end - start)
        numbers = np.concatenate((self.pages, pages))
        order = np.argsort(numbers, kind="stable")
        self.pages, self.slots = numbers[order], np.concatenate((self.slots, np.arange(start, end, PAGE)))[order]

    def read(self, positions: Array) -> Planes:
        """Bytes that nothing has set are undefined."""
        state = self.state[positions]
        if (state & (SET | INEXACT) == SET).all():
            return self.planes[:1, positions].astype(np.uint64)
        planes = full(self.contents(positions))
        planes[LOOSE][state == 0] = 0xFF
        return planes.astype(np.uint64)

    def contents(self, positions: Array) -> Planes:
        inexact = self.state[positions] & INEXACT != 0
        if not inexact.any():
            return self.planes[:1, positions]
        planes = self.planes[:, positions]
        planes[LOOSE:] *= inexact
        return planes

    def write(self, positions: Array, data: Planes, state: int = SET | WRITTEN) -> None:
        self.planes[: len(data), positions] = data
        self.state[positions] = state if len(data) == 1 else np.where(data[LOOSE] | data[TAG], state | INEXACT, state)

    def give(self, positions: Array, data: Planes) -> None:
        """Set what the function finds when it starts."""
        self.write(positions, data, SET)
        self.initial[positions] = self.planes[BITS, positions]

    def forget(self, keys: Array, size: int) -> None:
        positions = self.locate(keys, size)  # this may replace the arrays
        self.state[positions] = 0

    def runs(self, start: int, end: int) -> list[tuple[int, Array]]:
        """The stretches of pages between two keys: the first key of each, and the positions of its bytes."""
        first, last = np.searchsorted(self.pages, (start >> PAGE_BITS, -(-end >> PAGE_BITS)))
        pages, slots = self.pages[first:last], self.slots[first:last]
        edges = [0, *(np.flatnonzero(np.diff(pages) != 1) + 1), len(pages)] if len(pages) else []
        found = []
        for low, high in zip(edges, edges[1:], strict=False):
            key, positions = int(pages[low]) << PAGE_BITS, (slots[low:high, None] + np.arange(PAGE)).reshape(-1)
            found.append((max(key, start), positions[max(start - key, 0) : end - key]))
        return found


def without_owner(keys: Array) -> Array:
    return np.where(keys >= LOCAL_KEYS, keys & (3 << 60 | 0xFFFFFFFF), keys)


def _grown(array: Array, size: int) -> Array:
    grown = np.zeros((*array.shape[:-1], size), np.uint8)
    grown[..., : array.shape[-1]] = array
    return grown

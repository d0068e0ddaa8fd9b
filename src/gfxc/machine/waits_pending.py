"""The memory operations that may be unfinished at a point in the code."""

from __future__ import annotations

from typing import Final

from gfxc.machine.footprint import Footprint
from gfxc.target.counters import ASYNC_DMA

UNORDERED: Final = 0
KEY_SHIFT: Final = 22  # a key's bits from here on tell registers apart
_MARKS_SHIFT: Final = 18
_MOST_MARKS: Final = 8  # stands for any more, so that a loop settles


class Pending:
    """One operation on one counter. Those of a queue finish in order, so it is done once the counter is `younger`."""

    def __init__(self, source: Footprint | None, counter: int, events: int, queue: int) -> None:
        self.source = source
        self.counter = counter
        self.events = events
        self.queue = queue
        self.younger = 0  # how many have joined its queue since, on the path with the fewest
        self.scalars = 0  # the registers that it has yet to write, or on the EXP counter to read
        self.vectors = 0
        self.key = events << 3 | counter  # the same for two of which the younger can stand for both

    def is_older_than(self, marks: int) -> bool:
        """Whether it may be an ASYNC load with more than that many marks after it."""
        return self.events & ASYNC_DMA != 0 and self.key >> _MARKS_SHIFT > min(marks, _MOST_MARKS - 1)

    def copy(self) -> Pending:
        twin = Pending(self.source, self.counter, self.events, self.queue)
        twin.younger = self.younger
        twin.scalars = self.scalars
        twin.vectors = self.vectors
        twin.key = self.key
        return twin


class PendingSet:
    def __init__(self) -> None:
        self.entries: list[Pending] = []
        # Unions over the entries
        self.events = 0
        self.scalars = 0
        self.vectors = 0
        # Mostly no two entries share a VGPR. That saves work on sets of VGPRs, which are slow once above a word.
        self.share_vectors = False

    def add(self, new: Pending) -> None:
        replaced = False
        entries = self.entries
        for index in range(len(entries)):
            entry = entries[index]
            if entry.key == new.key:
                entries[index] = new
                replaced = True
            elif entry.queue == new.queue and entry.counter == new.counter and new.queue != UNORDERED:
                entry.younger += 1
        if not replaced:
            self._include(new)

    def _include(self, entry: Pending) -> None:
        self.entries.append(entry)
        self.events |= entry.events
        self.scalars |= entry.scalars
        if entry.vectors:
            self.share_vectors = self.share_vectors or self.vectors & entry.vectors != 0
            self.vectors |= entry.vectors

    def retire(self, counts: list[int]) -> None:
        """Drops what is finished once the counters are down to these counts."""
        kept = []
        self.events = self.scalars = 0
        for entry in self.entries:
            if entry.younger < counts[entry.counter]:
                kept.append(entry)
                self.events |= entry.events
                self.scalars |= entry.scalars
            elif entry.vectors:
                self.vectors ^= entry.vectors
        self.entries = kept
        if self.share_vectors:
            self._clear()
            for entry in kept:
                self._include(entry)

    def _clear(self) -> None:
        self.entries = []
        self.events = self.scalars = self.vectors = 0
        self.share_vectors = False

    def mark(self) -> None:
        """Counts one more mark in the key of each ASYNC load."""
        older = self.entries
        self._clear()
        for entry in older:
            if entry.events & ASYNC_DMA and not entry.is_older_than(_MOST_MARKS):
                entry.key += 1 << _MARKS_SHIFT
        self._take_in(older)

    def merge(self, other: PendingSet) -> bool:
        """Takes in what is pending on another path, and says whether that was news."""
        return len(other.entries) > 0 and self._take_in(other.entries)

    def _take_in(self, entries: list[Pending]) -> bool:
        changed = False
        known = {entry.key: entry for entry in self.entries}
        for entry in entries:
            twin = known.get(entry.key)
            if twin is None:
                twin = known[entry.key] = entry.copy()
                self._include(twin)
                changed = True
            elif entry.younger < twin.younger:
                twin.younger = entry.younger
                twin.source = entry.source
                changed = True
        return changed

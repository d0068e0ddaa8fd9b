"""The memory operations that may be unfinished at a point in the code."""

from __future__ import annotations

from typing import Final

from gfxc.machine.footprint import Footprint
from gfxc.target.counters import COUNTERS

UNORDERED: Final = 0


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
        # Unions over the entries; the registers' may hold more.
        self.events = 0
        self.scalars = 0
        self.vectors = 0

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
            entries.append(new)
        self._include(new)

    def _include(self, entry: Pending) -> None:
        self.events |= entry.events
        self.scalars |= entry.scalars
        if entry.vectors:
            self.vectors |= entry.vectors

    def retire(self, counts: list[int]) -> None:
        """Drops what is finished once the counters are down to these counts."""
        assert len(counts) == COUNTERS
        entries = self.entries
        self.entries = []
        self.events = self.scalars = self.vectors = 0
        for entry in entries:
            if entry.younger < counts[entry.counter]:
                self.entries.append(entry)
                self._include(entry)

    def merge(self, other: PendingSet) -> bool:
        """Takes in what is pending on another path, and says whether that was news."""
        if not other.entries:
            return False
        changed = False
        known = {entry.key: entry for entry in self.entries}
        for entry in other.entries:
            twin = known.get(entry.key)
            if twin is None:
                self.entries.append(entry.copy())
                self._include(entry)
                changed = True
            elif entry.younger < twin.younger:
                twin.younger = entry.younger
                twin.source = entry.source
                changed = True
        return changed

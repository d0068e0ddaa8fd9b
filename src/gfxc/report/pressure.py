"""Why registers are high: what is live where in the scheduled code, and what that made the allocator spill."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from itertools import accumulate

from gfxc.machine.ssa import EDGE, PHI, SGPR, SGPR_SLOT, VGPR, VGPR_SLOT, Routine, Temp
from gfxc.report.model import NOWHERE, LiveValue, Place, Pressure, Spill
from gfxc.report.places import Places

_FILES = {VGPR: "VGPR", SGPR: "SGPR"}


class Demand:
    """Made before spilling. Its points are the entry of each block, and the moment after each node."""

    def __init__(self, routine: Routine, places: Places) -> None:
        self.points: list[Place] = []
        self.calls: list[int] = []
        self.lives: dict[Temp, list[range]] = {}
        for block in routine.blocks:
            first = len(self.points)
            starts = dict.fromkeys(block.live_in + block.phis, first)
            ends: dict[Temp, int] = {}
            self.points.append(NOWHERE)
            for point, node in enumerate(block.nodes, first + 1):
                self.points.append(places.at(node.position))
                ends.update(dict.fromkeys(node.args, point))
                starts.update(dict.fromkeys(node.defs, point))
                if node.clobbers:
                    self.calls.append(point)
            ends.update(dict.fromkeys(block.live_out, len(self.points)))
            for temp, start in starts.items():
                if temp.file in _FILES:
                    self.lives.setdefault(temp, []).append(range(start, ends.get(temp, start + 1)))
        self._fill_gaps()
        self.profiles = {file: self._profile(file) for file in _FILES}

    def _fill_gaps(self) -> None:
        """A point with no place of its own takes that of the next instruction."""
        for point in range(len(self.points) - 2, -1, -1):
            if self.points[point] is NOWHERE:
                self.points[point] = self.points[point + 1]

    def _profile(self, file: int) -> list[int]:
        changes = [0] * (len(self.points) + 1)
        for temp, spans in self.lives.items():
            for span in spans if temp.file == file else ():
                changes[span.start] += 1
                changes[span.stop] -= 1
        return list(accumulate(changes[:-1]))

    def pressure(self, file: int, limit: int, place_of: Callable[[Temp], Place]) -> Pressure:
        profile = self.profiles[file]
        peak = profile.index(max(profile))
        live = [temp for temp, spans in self.lives.items() if temp.file == file and any(peak in span for span in spans)]
        values = [LiveValue(*each) for each in Counter(map(place_of, live)).most_common()]
        ids = [place.id for place in self.points]
        return Pressure(_FILES[file], limit, profile[peak], self.points[peak], values, profile, ids)

    def cause_of_spill(self, temp: Temp, limit: int) -> str:
        spans = self.lives.get(temp)
        if not spans:
            return "it was made while spilling other values"
        call = next((point for span in spans for point in self.calls if span.start < point < span.stop), None)
        if call is not None:
            return f"live across {_named(self.points[call], 'a call')}"
        profile = self.profiles[temp.file]
        wanted, span = max(((max(profile[s.start : s.stop]), s) for s in spans), key=lambda each: each[0])
        where = _named(self.points[profile.index(wanted, span.start)], "a point")
        crowd = f"live at {where}, where {wanted} {_FILES[temp.file]}s are wanted"
        return (
            f"{crowd} and {limit} allowed" if wanted > limit else f"{crowd}; copies and tuples take the rest of {limit}"
        )


def _named(place: Place, otherwise: str) -> str:
    name = otherwise if place is NOWHERE else place.name or place.text.partition(",")[0]
    return f"{name} ({place.where})" if place.where else name


class Slots:
    """What a routine has in spill slots, once it is allocated."""

    def __init__(self, routine: Routine) -> None:
        self.values: dict[Temp, Temp] = {}  # by slot
        self.reloads: Counter[Temp] = Counter()
        self.reloads_in_loops: Counter[Temp] = Counter()
        for slot in routine.temps:
            if slot.file in (SGPR_SLOT, VGPR_SLOT):
                node = slot.node  # a phi that has moved into the slot, or the store to it
                self.values[slot] = node.defs[0] if node.kind == PHI else node.args[node.defs.index(slot)]
        for block in routine.blocks:
            read = [slot for node in block.nodes if node.kind != EDGE for slot in node.args if slot in self.values]
            self.reloads.update(read)
            self.reloads_in_loops.update(read if block.loop_depth else ())

    def spills(self, demand: Demand, limits: dict[int, int], place_of: Callable[[Temp], Place]) -> list[Spill]:
        """One for each value of the IR, the most costly first."""
        groups: dict[tuple[Place, int], list[Temp]] = {}
        for slot, value in self.values.items():
            groups.setdefault((place_of(value), value.file), []).append(slot)
        spills = []
        for (place, file), slots in groups.items():
            reloads = [sum(counts[slot] for slot in slots) for counts in (self.reloads, self.reloads_in_loops)]
            cause = demand.cause_of_spill(self.values[slots[0]], limits[file])
            spills.append(Spill(place, _FILES[file], len(slots), reloads[0], reloads[1], cause))
        return sorted(spills, key=lambda each: (each.file, each.reloads_in_loops, each.reloads), reverse=True)

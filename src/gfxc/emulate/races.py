"""Finding data races in LDS and global memory.

Each piece of memory has a stamp that says who last wrote it. A write is compared with the stamps at once. Reads are
only logged, and compared later, so that one comparison finds a write on either side of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gfxc.emulate.memory import Array, Place, Segment
from gfxc.emulate.site import Site
from gfxc.emulate.undefined import as_bytes
from gfxc.emulate.waves import Waves, work_item

# The first bit of each field of a stamp, above the instruction's number. Zero is nobody.
_LANE, _WAVE, _BARRIERS, _GROUP, _END = 14, 20, 25, 39, 64
LOGGED_LANES = 1 << 21  # more reads than this are compared, and forgotten


def _field(stamp: int, first: int, end: int) -> int:
    return stamp % (1 << end) >> first


class Access(NamedTuple):
    site: Site
    place: Place
    size: int
    stamps: Array  # by running wave; zero for one that is exempt
    lanes: Array | None  # None if all are active

    def lane_stamps(self) -> Array:
        """A column, without the instruction's number."""
        stamps = self.stamps[:, None] | np.arange(self.site.target.wave_size, dtype=np.uint64) << _LANE
        if not self.stamps.all():
            stamps[self.stamps == 0] = 0
        active: Array = stamps.reshape(-1) if self.lanes is None else stamps[self.lanes]
        return active[self.place.which, None]


class History:
    """Of one segment. A stamp covers as many bytes as the sizes and alignments of the writes so far allow."""

    def __init__(self, segment: Segment) -> None:
        self._size = len(segment.data)
        self._shift = 4
        self._stamps = Segment(np.zeros(0, np.uint8), "stamps")
        self.is_written = False  # since all waves last met at a barrier
        self.reads: list[Access] = []
        self.logged = 0

    def fit(self, offsets: Array, size: int) -> None:
        bits = int(np.bitwise_or.reduce(offsets)) | size | 1 << self._shift
        shift = (bits & -bits).bit_length() - 1
        if not len(self._stamps.data):
            self._stamps = Segment(np.zeros((self._size >> shift) + 1, np.uint64).view(np.uint8), "stamps")
        elif shift < self._shift:
            finer = self._stamps.data.view(np.uint64).repeat(1 << self._shift - shift)
            self._stamps = Segment(finer.view(np.uint8), "stamps")
        self._shift = shift

    def writers(self, offsets: Array, size: int) -> Array:
        """Accesses by the stamps that each covers."""
        row = np.dtype(f"V{8 * max(size >> self._shift, 1)}")
        return self._stamps.read(offsets >> self._shift << 3, row).view(np.uint64).reshape(len(offsets), -1)

    def stamp(self, offsets: Array, size: int, stamps: Array) -> None:
        count = size >> self._shift
        rows = stamps if count == 1 else stamps.repeat(count, axis=1)
        self._stamps.write(offsets >> self._shift << 3, rows.view(f"V{8 * count}")[:, 0])


def _unordered(mine: Array, theirs: Array) -> Array | None:
    """Where they are of different workgroups, or of different waves with no barrier between. None if nowhere."""
    if not theirs.max():
        return None
    difference = mine ^ theirs
    if difference.max() < 1 << _WAVE:
        return None
    found: Array = (difference >= 1 << _GROUP) | (difference >= 1 << _WAVE) & (difference < 1 << _BARRIERS)
    found &= theirs != 0
    found &= mine != 0
    return found if found.any() else None


def _changed(place: Place, values: Array, shape: tuple[int, ...]) -> Array:
    """For each stamp that the accesses cover, whether memory holds something else than they write."""
    differs = as_bytes(place.segment.read(place.offsets, values.dtype)) != as_bytes(values)
    changed: Array = differs.reshape(*shape, -1).any(axis=2)
    return changed


class Races:
    """For a whole launch. `begin` starts each batch."""

    def __init__(self, grid: Sequence[int]) -> None:
        self._grid = grid
        self._histories: dict[Segment, History] = {}
        self._numbers: dict[Site, int] = {}  # of the instructions that write, from 1

    def begin(self, waves: Waves) -> None:
        self._waves = waves
        groups = np.ravel_multi_index(tuple(waves.group_ids.T), self._grid, order="F").repeat(waves.group_waves)
        self._wave_stamps = (groups << _GROUP | np.arange(waves.total) % waves.group_waves << _WAVE).view(np.uint64)
        self._exempt_until = np.where(groups >> _END - _GROUP, 1 << _GROUP, 0)  # a count of barriers
        self._acquired = np.zeros(len(waves.group_ids), np.bool_)

    def acquire(self, is_global: bool) -> None:
        """The running waves read something that may order them after others, which only the program knows.

        They are exempt up to their next barrier. In global memory, their workgroups are exempt from here on.
        """
        waves = self._waves
        numbers = waves.numbers[waves.lanes.any(axis=1)]
        self._exempt_until[numbers] = np.maximum(self._exempt_until[numbers], waves.barriers[numbers] + 1)
        self._acquired[numbers // waves.group_waves] |= is_global

    def _accesses(self, site: Site, places: list[Place], size: int) -> list[tuple[History, Access]]:
        waves, found = self._waves, []
        for place in places:
            segment = place.segment
            if segment.writable and segment is not waves.private.segment and len(place.offsets):
                barriers = waves.barriers[waves.selection]
                checked = (barriers >= self._exempt_until[waves.selection]) & (barriers < 1 << _GROUP - _BARRIERS)
                if segment is not waves.lds.segment:
                    checked &= ~self._acquired[waves.numbers // waves.group_waves]
                stamps = (self._wave_stamps[waves.selection] | barriers.view(np.uint64) << _BARRIERS | 1) * checked
                history = self._histories.get(segment) or self._histories.setdefault(segment, History(segment))
                found.append((history, Access(site, place, size, stamps, None if waves.all_active else waves.lanes)))
        return found

    def read(self, site: Site, places: list[Place], size: int) -> None:
        for history, access in self._accesses(site, places, size):
            history.reads.append(access)
            history.logged += self._waves.lanes.size + 256
            if history.logged > LOGGED_LANES:
                self._compare_reads(history)

    def write(self, site: Site, places: list[Place], values: Array) -> None:
        """Called before the write. A place that several waves give one value is as if nobody had written it."""
        number, size = self._numbers.setdefault(site, len(self._numbers) + 1), values.itemsize
        for history, access in self._accesses(site, places, size):
            _, offsets, which = access.place
            mine = access._replace(stamps=(access.stamps != 0) * (access.stamps - 1 + number) * (number < 1 << _LANE))
            stamps = mine.lane_stamps()
            history.fit(offsets, size)
            shared = None
            if history.is_written:
                earlier = history.writers(offsets, size)
                shared = _unordered(stamps, earlier)
                if shared is not None:
                    changed = _changed(access.place, values[which], shared.shape)
                    self._refuse(access, stamps, earlier, shared & changed)
            history.is_written = True
            history.stamp(offsets, size, stamps)
            if not (offsets[1:] - offsets[:-1] >= size).all():
                together = self._among_lanes(history, access, stamps, values[which])
                shared = together if shared is None else shared if together is None else shared | together
            if shared is not None:
                rows = shared.any(axis=1)
                history.stamp(offsets[rows], size, np.zeros_like(stamps[rows]))

    def _among_lanes(self, history: History, access: Access, stamps: Array, values: Array) -> Array | None:
        """Compare the lanes of one write with each other."""
        offsets = access.place.offsets
        last = history.writers(offsets, access.size)
        lost = last != stamps
        if not lost.any():
            return None
        access.place.segment.write(offsets, values)
        changed = _changed(access.place, values, last.shape)
        self._refuse(access, stamps, last, changed & (stamps != 0) & (last != 0))
        return _unordered(stamps, last)

    def _compare_reads(self, history: History) -> None:
        reads, history.reads, history.logged = history.reads, [], 0
        for access in reads if history.is_written else ():
            writers = history.writers(access.place.offsets, access.size)
            stamps = access.lane_stamps()
            found = _unordered(stamps, writers)
            if found is not None:
                self._refuse(access, stamps, writers, found, "reads")

    def all_met(self) -> None:
        """Every wave has ended or is at a barrier, so what has happened in LDS races with nothing to come."""
        if history := self._histories.get(self._waves.lds.segment):
            self._compare_reads(history)
            history.is_written = False

    def end(self) -> None:
        for history in self._histories.values():
            self._compare_reads(history)
        self._histories.pop(self._waves.lds.segment, None)

    def _refuse(self, access: Access, mine: Array, theirs: Array, wrong: Array, verb: str = "writes") -> None:
        if not wrong.any():
            return
        row, column = np.argwhere(wrong)[0]
        (segment, offsets, _), other, lds = access.place, int(theirs[row, column]), self._waves.lds
        offset = int(offsets[row])
        place = f"LDS address {offset % lds.size}" if segment is lds.segment else f"byte {offset} of {segment.name}"
        writer = list(self._numbers)[_field(other, 0, _LANE) - 1]
        raise access.site.fault(
            f"data race on {place}: {self._name(int(mine[row, 0]))} {verb} it here,"
            f" and {self._name(other)} writes it by {writer}"
        )

    def _name(self, stamp: int) -> str:
        group = [int(each) for each in np.unravel_index(stamp >> _GROUP, self._grid, order="F")]
        item = _field(stamp, _WAVE, _BARRIERS) * self._waves.width + _field(stamp, _LANE, _WAVE)
        return work_item(item, self._waves.block, group)

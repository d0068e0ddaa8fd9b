"""Following values that come from registers, LDS or scratch that nothing has written.

Right programs copy such values and compute with them, so reading one is no fault. An instruction that reads one runs
twice instead, first on other junk. The bits in which the results differ are the result's *doubt*. This is exact for
masks, selects, halves and cross-lane operations, and needs no rule for any of them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from gfxc.emulate.faults import LaneFault
from gfxc.emulate.memory import JUNK_BYTE, Array, Place, Segment, gather, scatter
from gfxc.emulate.site import Site, register_name
from gfxc.emulate.waves import JUNK, Waves
from gfxc.target.registers import EXEC, EXEC_HI, REGISTER_END, SCC, VGPR0

# The other junk is zero and a huge number in turn, by lane or by dword.
_OTHER_JUNK = np.array([0, 0x7A7A7A7A], np.uint32)
_ID_VGPRS = 3  # the launch sets no others


class Origin(NamedTuple):
    """The first instruction to read an undefined value."""

    site: Site
    place: str

    def __str__(self) -> str:
        return f"uninitialised {self.place}, read by {self.site}"


def _as_int(bits: Array) -> int:
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")


class Registers:
    """Sets of lanes are integers with a bit for each lane of the batch, so that most instructions cost a few ANDs."""

    def __init__(self, waves: Waves) -> None:
        self._waves = waves
        self._lanes = waves.total * waves.width
        self.doubted = [0] * REGISTER_END  # the lanes in which each register has doubt
        self._doubts: dict[int, Array] = {SCC: np.ones((waves.total, 1), np.uint32)}  # stale in other lanes
        self._origins: dict[int, Origin] = {}
        self.selected = self.active = everything = (1 << self._lanes) - 1
        self._seen = waves.numbers[:0], waves.lanes[:0]
        first_lane = [*waves.sgprs[:, 0, 0].tolist(), *waves.vgprs[:_ID_VGPRS, 0, 0].tolist()]
        for register in range(REGISTER_END):
            if register >= len(first_lane) or first_lane[register] == JUNK[register, 0] or register == SCC:
                self.doubted[register] = everything

    def follow_lanes(self) -> None:
        """Bring `selected` and `active` up to date."""
        waves = self._waves
        if waves.lanes is not self._seen[1]:
            if waves.numbers is not self._seen[0]:
                self.selected = self._set_of(True)
            self.active = self.selected if waves.all_active else self._set_of(waves.lanes)
            self._seen = waves.numbers, waves.lanes

    def _set_of(self, lanes: Array | bool) -> int:
        every = np.zeros((self._waves.total, self._waves.width), np.bool_)
        every[self._waves.selection] = lanes
        return _as_int(every)

    def _running(self, lanes: int) -> Array:
        packed = np.frombuffer(lanes.to_bytes(self._lanes // 8, "little"), np.uint8).reshape(self._waves.total, -1)
        return np.unpackbits(packed[self._waves.selection], axis=1, bitorder="little")

    def _values(self, register: int) -> Array:
        waves = self._waves
        values: Array = waves.sgprs[register] if register < VGPR0 else waves.vgprs[register - VGPR0]
        return values

    def _doubt_store(self, register: int) -> Array:
        if register not in self._doubts:
            rows, width = self._values(register).shape
            self._doubts[register] = np.tile(JUNK[register, :width] ^ np.resize(_OTHER_JUNK, width), (rows, 1))
        return self._doubts[register]

    @contextmanager
    def other_junk(self, reads: Iterable[int], writes: Sequence[int] = ()) -> Iterator[None]:
        """Inside, the running waves' registers are as other junk would have left them. Writes are undone."""
        selection, saved = self._waves.selection, {}
        for register in {*reads, *writes}:
            values, lanes = self._values(register), self.doubted[register] & self.selected
            if lanes or register in writes:
                saved[register] = values[selection].copy()
            if lanes:
                doubt = self._doubt_store(register)[selection]
                values[selection] ^= (
                    doubt if lanes == self.selected else doubt * self._running(lanes)[:, : doubt.shape[1]]
                )
        try:
            yield
        finally:
            for register, before in saved.items():
                self._values(register)[selection] = before

    def run_twice(self, site: Site, other: Callable[[], None], real: Callable[[], None], origin: Origin) -> None:
        selection, writes = self._waves.selection, list(site.writes)
        with self.other_junk(site.reads, writes):
            other()
            results = [self._values(register)[selection].copy() for register in writes]
        real()
        for register, doubt in zip(writes, results, strict=True):
            doubt ^= self._values(register)[selection]
            self.doubted[register] &= ~self.selected
            if doubt.any():
                self._doubt_store(register)[selection] = doubt
                lanes = self._set_of(doubt != 0)
                self.doubted[register] |= lanes
                if lanes & self.active:
                    self._origins[register] = origin

    def origin(self, site: Site, register: int) -> Origin:
        return self._origins.get(register) or Origin(site, register_name(register))

    def refuse(self, site: Site, registers: Iterable[int], what: str) -> None:
        """Fault if one of the registers has doubt."""
        for register in registers:
            if lanes := self.doubted[register] & (self.active if site.is_vector else self.selected):
                wave, lane = divmod((lanes & -lanes).bit_length() - 1, self._waves.width)
                if register in (EXEC, EXEC_HI):
                    doubt = int(self._doubts[register][wave, 0]) << 32 * (register - EXEC)
                    lane = (doubt & -doubt).bit_length() - 1
                where = self._waves.work_item(wave, lane)
                raise site.fault(f"{what} depends on {self.origin(site, register)}, in {where}")


class Memories:
    """The doubt of each byte of LDS and scratch. Global memory has none: storing doubt there is the fault."""

    def __init__(self, waves: Waves) -> None:
        self._doubts: dict[Segment, Segment] = {}
        for segment in (waves.lds.segment, waves.private.segment):
            doubt = np.empty(-(-len(segment.data) // 8), np.uint64)
            doubt[:] = (_OTHER_JUNK.view(np.uint8) ^ JUNK_BYTE).view(np.uint64)
            self._doubts[segment] = Segment(doubt.view(np.uint8)[: len(segment.data)], segment.name)

    def _shadows(self, places: list[Place]) -> list[Place]:
        return [Place(self._doubts[segment], at, which) for segment, at, which in places if segment in self._doubts]

    def load(self, places: list[Place], count: int, dtype: np.dtype[Any]) -> Array | None:
        """Bytes, by access. None if there is no doubt."""
        shadows = self._shadows(places)
        if not shadows:
            return None
        doubt = as_bytes(gather(shadows, count, dtype))
        return doubt if doubt.max() else None

    def store(self, places: list[Place], values: Array, others: Array | None, origin: Origin | None) -> None:
        """`others` is what other junk would have stored, if that may differ."""
        shadows = self._shadows(places)
        if others is None:
            if shadows:
                scatter(shadows, np.zeros(len(values), values.dtype))
            return
        doubt = as_bytes(values) ^ as_bytes(others)
        scatter(shadows, doubt.view(values.dtype)[:, 0])
        for segment, _, which in places:
            if segment not in self._doubts and doubt[which].any():
                position = np.arange(len(values))[which][doubt[which].any(axis=1).argmax()]
                raise LaneFault(f"what is stored to {segment.name} depends on {origin}", int(position))


def as_bytes(values: Array) -> Array:
    return np.ascontiguousarray(values).view(np.uint8).reshape(len(values), values.itemsize)

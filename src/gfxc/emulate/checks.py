"""The checks that a launch may do without: undefined values, races, barrier mismatches and loads into LDS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gfxc.emulate import control
from gfxc.emulate.faults import LaneFault
from gfxc.emulate.memory import Array, Place
from gfxc.emulate.races import Races
from gfxc.emulate.site import Site, is_register
from gfxc.emulate.transfers import Transfers, affects_transfers
from gfxc.emulate.undefined import Memories, Origin, Registers, as_bytes
from gfxc.emulate.waves import Port, Step, Waves
from gfxc.machine.inst import GLC, SC1, SCOPE_SHIFT
from gfxc.target.op import BF16, BRANCH, BUFFER, CROSS_LANE, DS, LOADS, MATRIX, MIXED, SALU, SMEM, STORES, VALU
from gfxc.target.registers import EXEC, EXEC_HI, VGPR0

_COHERENT = GLC | SC1 | 3 << SCOPE_SHIFT  # an atomic load has one of these


class _LoadedDoubt(Exception):
    """A load has to start again, to be run twice. It has written no register yet."""


class Checks(Port):
    """Of one batch of waves. It sees their memory accesses as their port, and their instructions by `checked_step`."""

    site: Site  # the running instruction

    def __init__(self, waves: Waves, races: Races) -> None:
        super().__init__(waves)
        self.races = races
        races.begin(self.waves)
        self.registers = Registers(self.waves)
        self.memories = Memories(waves)
        self.transfers: Transfers | None = None
        self._origin: Origin | None = None  # set while an instruction runs twice
        self._on_other_junk = False
        self._other_stores: list[Array] = []
        self._last_barrier = np.zeros(waves.total, object)

    def load(self, places: list[Place], dtype: np.dtype[Any]) -> Array:
        is_first_try = self._origin is None
        if is_first_try or self._on_other_junk:
            if self.transfers:
                self.transfers.check(places, dtype.itemsize)
            self._note_read(places, dtype.itemsize)
            doubt = self.memories.load(places, self.waves.active_count, dtype)
            if doubt is not None and is_first_try:
                raise _LoadedDoubt(self._local_name(places))
            if doubt is not None:
                values: Array = (as_bytes(super().load(places, dtype)) ^ doubt).view(dtype)[:, 0]
                return values
        return super().load(places, dtype)

    def store(self, places: list[Place], values: Array) -> None:
        if self._on_other_junk:
            self._other_stores.append(values.copy())
            return
        self.memories.store(places, values, self._other_stores.pop(0) if self._other_stores else None, self._origin)
        self.races.write(self.site, places, values)
        if self.site.loads_to_lds:
            self.transfers = self.transfers or Transfers(self.waves)
            self.transfers.start(self.site, places)
        super().store(places, values)

    def before_atomic(self, places: list[Place], dtype: np.dtype[Any]) -> None:
        """It races only with plain writes, as a read does: compilers put a plain load before a compare-and-swap."""
        self._note_read(places, dtype.itemsize)
        count = self.waves.active_count
        doubt = self.memories.load(places, count, dtype)
        if doubt is not None:
            if "xchg" not in self.site.name and "_swap" not in self.site.name:
                raise LaneFault(f"it updates uninitialised {self._local_name(places)}", int(doubt.any(axis=1).argmax()))
            self.memories.store(places, np.zeros(count, dtype), None, None)

    def _local_name(self, places: list[Place]) -> str:
        return "LDS" if any(place.segment is self.waves.lds.segment for place in places) else "scratch"

    def _note_read(self, places: list[Place], size: int) -> None:
        inst = self.site.inst
        if inst.dst and (inst.op.flags & STORES or inst.bits & _COHERENT):
            self.races.acquire(inst.op.unit != DS)
        self.races.read(self.site, places, size)

    def run_twice(self, step: Step, origin: Origin) -> None:
        waves = self.waves

        def other() -> None:
            self._on_other_junk = True
            counts = waves.counts()
            step(waves)
            waves.restore_counts(counts)
            self._on_other_junk = False

        self._origin = origin
        self.registers.run_twice(self.site, other, lambda: step(waves), origin)
        self._origin = None
        self.registers.refuse(self.site, self.site.writes & {EXEC, EXEC_HI}, "which lanes run")

    def count_transfers(self, site: Site) -> None:
        if self.transfers:
            self.transfers.after(site)

    def note_barrier(self, site: Site) -> None:
        self._last_barrier[self.waves.selection] = site

    def all_met(self) -> None:
        self.races.all_met()

    def end(self, is_complete: bool) -> None:
        """A race is raised even after a fault, since it may be the cause."""
        waves = self.waves
        counts = waves.barriers.reshape(-1, waves.group_waves)
        if is_complete:
            for group in np.flatnonzero(counts.min(axis=1) != counts.max(axis=1))[:1]:
                most, least = (int(group * waves.group_waves + each(counts[group])) for each in (np.argmax, np.argmin))
                raise self._last_barrier[most].fault(
                    f"barrier mismatch: this is barrier {waves.barriers[most]} of {waves.work_item(most, 0)},"
                    f" but {waves.work_item(least, 0)} ends after {waves.barriers[least]}"
                )
        self.races.end()


def _checks(waves: Waves) -> Checks:
    assert isinstance(waves.port, Checks)
    return waves.port


def checked_step(site: Site, step: Step | None) -> Step | None:
    """The step with the checks around it."""
    inst, parts = site.inst, []
    if control.handles(site):
        exit = control.block_exit(site)
        if exit and inst.op.flags & BRANCH and not inst.dst:
            return _branch(site, exit) if site.reads else None
        if control.signals_barrier(site):
            parts.append(lambda waves: _checks(waves).note_barrier(site))
    if step or site.reads or site.writes:
        parts.append(_following_doubt(site, step or (lambda waves: None)))
    if affects_transfers(site):
        parts.append(lambda waves: _checks(waves).count_transfers(site))
    return _in_turn(parts) if len(parts) > 1 else parts[0] if parts else None


def _in_turn(parts: list[Step]) -> Step:
    def step(waves: Waves) -> None:
        for part in parts:
            part(waves)

    return step


def _branch(site: Site, exit: Callable[[Waves], int | Array]) -> Step:
    def step(waves: Waves) -> None:
        registers = _checks(waves).registers
        registers.follow_lanes()
        if any(registers.doubted[register] & registers.selected for register in site.reads):
            with registers.other_junk(site.reads):
                other = exit(waves)
            if np.any(other != exit(waves)):
                registers.refuse(site, site.reads, "the branch")

    return step


def _needed(site: Site) -> tuple[list[int], str]:
    """The registers that must be defined, and what they are to the instruction."""
    inst, op = site.inst, site.inst.op
    if control.handles(site):
        return list(site.reads) if site.name.startswith(("s_setpc", "s_swappc")) else [], "the jump"
    if not op.flags & (LOADS | STORES):
        return [], ""
    if op.flags & STORES and (op.flags & LOADS and not site.loads_to_lds or op.unit == SMEM):
        return list(site.reads), "the access"
    parts = range({DS: "addtid" not in site.name, BUFFER: 3}.get(op.unit, 2))
    sizes = {inst.src[i]: inst.src_dwords(i, 2) for i in parts if i < len(inst.src) and is_register(inst.src[i])}
    return [first + index for first, size in sizes.items() for index in range(size)], "the address"


def _following_doubt(site: Site, plain: Step) -> Step:
    inst, op = site.inst, site.inst.op
    needed, role = _needed(site)
    crosses = bool(inst.dpp or op.flags & CROSS_LANE or op.unit == MATRIX)
    is_narrow = op.unit == VALU and any(slot.type <= BF16 for slot in op.dsts) or "_d16" in op.name
    merges = crosses or is_narrow or inst.sdwa or op.flags & MIXED  # it may keep a part of its destination
    sources = [] if control.handles(site) else [*site.reads, *(site.writes - site.reads if merges else ())]
    # Each register, and whether it counts in the active lanes alone
    reads = [(register, register >= VGPR0 and not crosses) for register in sources]
    writes = [(register, register >= VGPR0) for register in site.writes]
    may_load_doubt = op.unit not in (SALU, VALU, SMEM) and op.flags & LOADS

    def step(waves: Waves) -> None:
        checks = _checks(waves)
        registers, checks.site = checks.registers, site
        registers.follow_lanes()
        doubted, active, selected = registers.doubted, registers.active, registers.selected
        if needed:
            registers.refuse(site, needed, role)
        for register, by_lane in reads:
            if doubted[register] and doubted[register] & (active if by_lane else selected):
                checks.run_twice(plain, registers.origin(site, register))
                return
        if not may_load_doubt:
            plain(waves)
        elif memory := _loaded_doubt(waves, plain):
            checks.run_twice(plain, Origin(site, memory))
            return
        for register, by_lane in writes:
            if lanes := doubted[register]:
                doubted[register] = lanes ^ lanes & (active if by_lane else selected)

    return step


def _loaded_doubt(waves: Waves, load: Step) -> str:
    """Does the load, unless it meets doubt: then this names the memory."""
    counts = waves.counts()
    try:
        load(waves)
    except _LoadedDoubt as doubt:
        waves.restore_counts(counts)
        return str(doubt)
    return ""

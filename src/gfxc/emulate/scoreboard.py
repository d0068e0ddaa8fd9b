"""Finding results that are used, or overwritten, before the wait that makes them safe.

The emulator finishes every access at once, so this is bookkeeping beside it. What is pending after a block depends
only on what was pending before, and on where its flat accesses went; each such transition is worked out once.
"""

from __future__ import annotations

from typing import NamedTuple

from gfxc.emulate.addressing import REACHED_GLOBAL, REACHED_LDS
from gfxc.emulate.blocks import Block
from gfxc.emulate.site import Site, register_name
from gfxc.emulate.waves import Waves
from gfxc.target import counters
from gfxc.target.counters import LDS_ACCESS, SCALAR_ACCESS, STORE_DATA
from gfxc.target.op import FLAT, LOADS, STORES
from gfxc.target.processors import Target

NOTHING_PENDING = 0
_VMEM = counters.VMEM_LOAD | counters.VMEM_STORE | counters.SCRATCH_STORE | counters.INVALIDATE
_OLDEST = 64  # no wait lets more than this stand


class Pending(NamedTuple):
    site: Site
    registers: frozenset[int]
    counter: int
    queue: int  # the events with which it finishes in order
    younger: int  # how many have joined that queue since


class Scoreboard:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._counted = [counters.counter_events(target, counter) for counter in range(counters.COUNTERS)]
        self._states: list[tuple[Pending, ...]] = [()]
        self._numbers: dict[tuple[Pending, ...], int] = {(): NOTHING_PENDING}
        self._transitions: dict[tuple[object, ...], int] = {}

    def after(self, block: Block, state: int, waves: Waves) -> int:
        key = (block, state, *waves.flat_spaces)
        if key not in self._transitions:
            pending = list(self._states[state])
            spaces = iter(waves.flat_spaces)
            for site in block.sites:
                for counter, count in site.waits:
                    pending = [entry for entry in pending if not _finished(entry, counter, count)]
                is_flat = site.inst.op.unit == FLAT and site.inst.op.flags & (LOADS | STORES)
                reached = next(spaces) if is_flat else REACHED_GLOBAL | REACHED_LDS
                self._check(site, pending, waves)
                if site.events:
                    pending = self._issue(site, pending, reached)
            found = tuple(dict.fromkeys(pending))
            if found not in self._numbers:
                self._numbers[found] = len(self._states)
                self._states.append(found)
            self._transitions[key] = self._numbers[found]
        return self._transitions[key]

    def check_return(self, state: int) -> None:
        for entry in self._states[state]:
            raise entry.site.fault("the function returns without waiting for this")

    def _check(self, site: Site, pending: list[Pending], waves: Waves) -> None:
        for entry in pending:
            if entry.queue != STORE_DATA and not site.reads.isdisjoint(entry.registers):
                registers, verb = site.reads, "used"
            elif not site.writes.isdisjoint(entry.registers) and not self._writes_in_order(site, entry):
                registers, verb = site.writes, "overwritten"
            else:
                continue
            name, wave = register_name(min(registers & entry.registers)), waves.work_item(int(waves.numbers[0]), 0)
            raise site.fault(f"{name} is {verb} before the wait for {entry.site}, in {wave}")

    def _writes_in_order(self, site: Site, earlier: Pending) -> bool:
        if earlier.queue == _VMEM:
            return bool(site.events & _VMEM) and not self.target.has("split_counters")
        return earlier.queue == site.events == LDS_ACCESS

    def _issue(self, site: Site, pending: list[Pending], reached: int) -> list[Pending]:
        for counter, counted in enumerate(self._counted):
            events = site.events & counted
            if not events:
                continue
            queue = _VMEM if events & _VMEM else events
            # A flat access counts on both sides. Before gfx10, the side that it does not reach finishes early.
            idle = not reached & (REACHED_LDS if queue == LDS_ACCESS else REACHED_GLOBAL)
            if not idle or self.target.generation >= 10:
                pending = [
                    entry._replace(younger=min(entry.younger + 1, _OLDEST))
                    if entry.counter == counter and entry.queue == queue != SCALAR_ACCESS
                    else entry
                    for entry in pending
                ]
            registers = _store_data(site) if queue == STORE_DATA else site.writes
            if registers and not idle:
                pending.append(Pending(site, registers, counter, queue, 0))
        return pending


def _finished(entry: Pending, counter: int, count: int) -> bool:
    """Were it unfinished, the younger ones in its queue would be too, and the counter above `count`."""
    return entry.counter == counter and entry.younger >= count


def _store_data(site: Site) -> frozenset[int]:
    inst = site.inst
    return frozenset(range(inst.src[-1], inst.src[-1] + inst.src_dwords(len(inst.src) - 1, 2)))

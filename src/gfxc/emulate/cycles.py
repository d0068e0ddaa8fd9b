"""The cycle model: the instructions that waves executed, replayed on one SIMD. docs/emulator.md describes it."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator
from dataclasses import dataclass, field
from heapq import heappop, heappush

from gfxc.emulate.blocks import Block
from gfxc.emulate.costs import LDS, NO_UNIT, SCALAR, SLOW_VECTOR, UNITS, VECTOR, Cost
from gfxc.emulate.waves import Trace
from gfxc.target import counters, timing
from gfxc.target.processors import Target
from gfxc.target.registers import REGISTER_END

SIMDS = 4  # a workgroup's waves are spread over this many
_BARRIER = -2

# A wave yields the time at which it wants a unit, or reaches a barrier; it is sent the time at which it may go on.
Replay = Generator[tuple[int, int], int, int]


@dataclass
class Share:
    """The waves of one workgroup that one SIMD holds. They start together and wait for each other at barriers."""

    waves: range
    running: int = 0
    waiting: list[int] = field(default_factory=list)


class Simd:
    def __init__(self, target: Target, traces: list[Trace], group_waves: int, occupancy: int) -> None:
        self.target = target
        size = -(-group_waves // SIMDS)
        self.pending = deque(
            Share(range(group + first, group + min(first + size, group_waves)))
            for group in range(0, len(traces), group_waves)
            for first in range(0, group_waves, size)
        )
        self.shares = [share for share in self.pending for _ in share.waves]
        self.replays = [self._replay(trace) for trace in traces]
        self.slots = max(occupancy, size)
        self.free = [0] * UNITS  # when each unit can next start
        self.queues: list[list[int]] = [[] for _ in range(UNITS)]  # the waves that wait for it
        # Time, wave and unit. A unit's own event, which hands it to a waiting wave, sorts after the waves'.
        self.events: list[tuple[int, int, int]] = []
        self.costs: dict[Block, list[Cost]] = {}

    def cycles(self) -> int:
        events, free, queues = self.events, self.free, self.queues
        nobody = len(self.replays)
        now = 0
        self._admit(now)
        while events:
            now, wave, unit = heappop(events)
            if wave == nobody:
                if free[unit] <= now:
                    self._resume(heappop(queues[unit]), now)  # the oldest first
                if queues[unit]:
                    heappush(events, (free[unit], nobody, unit))
            elif unit < 0:
                self._arrive(wave, now, unit == _BARRIER)
            elif free[unit] <= now:
                self._resume(wave, now)
            else:
                if not queues[unit]:
                    heappush(events, (free[unit], nobody, unit))
                heappush(queues[unit], wave)
        return max(now, *free)

    def _resume(self, wave: int, now: int) -> None:
        try:
            time, unit = self.replays[wave].send(now)
        except StopIteration as end:
            time, unit = end.value, NO_UNIT
        heappush(self.events, (time, wave, unit))

    def _admit(self, now: int) -> None:
        while self.pending and len(self.pending[0].waves) <= self.slots:
            share = self.pending.popleft()
            share.running = len(share.waves)
            self.slots -= share.running
            for wave in share.waves:
                next(self.replays[wave])
                self._resume(wave, now)

    def _arrive(self, wave: int, now: int, at_barrier: bool) -> None:
        """At a barrier, or at the end."""
        share = self.shares[wave]
        if at_barrier:
            share.waiting.append(wave)
        else:
            share.running -= 1
            self.slots += 1
            self._admit(now)
        while share.waiting and len(share.waiting) == share.running:
            waiting, share.waiting = share.waiting, []
            for other in waiting:
                self._resume(other, now)

    def _replay(self, trace: Trace) -> Replay:
        target, free = self.target, self.free
        now = yield 0, NO_UNIT
        ready = [0] * REGISTER_END
        unfinished: list[list[int]] = [[] for _ in range(counters.COUNTERS)]
        results = {VECTOR: deque([0] * 4, 4), SLOW_VECTOR: deque([0] * 3, 3), SCALAR: deque([0], 1)}  # latest first
        delays: list[tuple[int, int]] = []
        lds_pass = timing.lds_pass_clocks(target)
        following = trace[0][0].sites[0].address
        for block, sizes in trace:
            if block.sites[0].address != following:
                now += timing.TAKEN_BRANCH
            following = block.sites[-1].next_address
            remaining_sizes = iter(sizes)
            for cost in self.costs.get(block) or self.costs.setdefault(block, [Cost(site) for site in block.sites]):
                if cost.delays:
                    delays = cost.delays
                    continue
                if delays:
                    now = max([now, *(_delay_end(results, what) for skip, what in delays if not skip)])
                    delays = [(skip - 1, what) for skip, what in delays if skip and what]
                for register in cost.reads:
                    if ready[register] > now:
                        now = ready[register]
                unit = cost.unit
                if unit == NO_UNIT:
                    now = _after_waits(cost, now, unfinished, results) + cost.issue
                    continue

                start = now = yield now, VECTOR if unit == SLOW_VECTOR else unit
                for register in cost.stalling_reads:
                    if ready[register] > start:
                        start = ready[register]
                busy = cost.busy
                if cost.is_sized:
                    size = next(remaining_sizes)
                    busy = size * lds_pass if unit == LDS else timing.vector_memory_clocks(target, size)
                if unit == SLOW_VECTOR:  # it issues through the vector unit, and then runs beside it
                    start = max(start, free[unit])
                    free[VECTOR] = start + target.mask_dwords
                free[unit] = start + busy
                now = start + cost.issue
                for counter in cost.counters:
                    unfinished[counter].append(start + busy + cost.latency)
                if cost.writes:
                    done = start + cost.latency
                    for register in cost.writes:
                        ready[register] = done
                    if unit in results:
                        results[unit].appendleft(start if unit == SCALAR else done)
            if block.waits_at_barrier:
                now = yield now, _BARRIER
        return now


def _delay_end(results: dict[int, deque[int]], what: int) -> int:
    if what > counters.DELAY_SALU:
        return results[SCALAR][0] + what - counters.DELAY_SALU + 1
    if counters.DELAY_TRANS < what < counters.DELAY_FMA_ACCUMULATOR:
        return results[SLOW_VECTOR][what - counters.DELAY_TRANS - 1]
    return results[VECTOR][what - 1] if 0 < what <= counters.DELAY_TRANS else 0


def _after_waits(cost: Cost, now: int, unfinished: list[list[int]], results: dict[int, deque[int]]) -> int:
    for counter, count in cost.waits:
        times = unfinished[counter]
        if len(times) > count:
            now = max(now, *times[: len(times) - count])
            del times[: len(times) - count]
    return max(now, *results[VECTOR], *results[SLOW_VECTOR]) if cost.drains_vector else now

"""A list scheduler that keeps to the given order, unless a load can start or a stall can be filled."""

from __future__ import annotations

from typing import Final

from gfxc.machine.dependences import Stretch, Unit
from gfxc.machine.ssa import RELOAD, SGPR, VGPR, Node
from gfxc.target import op as isa
from gfxc.target.processors import Target

_WINDOW: Final = 400  # how far anything may rise
_CANDIDATES: Final = 16
_VGPRS_FOR_LOADS: Final = 30  # loads in flight are worth more than the last waves that fewer would allow

# Rough latencies, in issue slots. They only rank choices; the emulator has the cycle model.
_NEAR_LOAD: Final = 24
_FAR_LOAD: Final = 120


class Latencies:
    def __init__(self, target: Target) -> None:
        # GCN issues a wave's next instruction only when the last is done; RDNA does not wait.
        self.alu = 5 if target.has("wave32") else 1
        self.mask = 3 if target.has("forwarding_hazards") else self.alu

    def of(self, node: Node) -> int:
        op = node.op
        if op.flags & isa.LOADS or node.flags & RELOAD:
            return _NEAR_LOAD if op.unit == isa.SMEM or op.unit == isa.DS else _FAR_LOAD
        if op.flags & isa.TRANSCENDENTAL:
            return 2 * self.alu
        return self.mask if op.unit == isa.VALU and node.defs and node.defs[-1].file == SGPR else self.alu


class Room:
    """The registers in use after each node of the given order, as nodes are taken out of turn."""

    def __init__(self, vgprs: list[int], vgpr_budget: int, sgprs: list[int], sgpr_budget: int, vgpr_limit: int) -> None:
        self.profiles = [sgprs, vgprs]
        self.budgets = [sgpr_budget, vgpr_budget]
        self.for_loads = min(_VGPRS_FOR_LOADS, vgpr_limit)

    def obstacle(self, file: int, growth: int, front: int, position: int, at_least: int) -> int:
        """The last place before `position` that cannot take `growth` more registers, or -1."""
        if growth > 0:
            profile = self.profiles[file]
            most = max(self.budgets[file], at_least) - growth
            for index in range(position - 1, max(front - 2, -1), -1):
                if profile[index] > most:
                    return index
        return -1

    def take(self, file: int, growth: int, front: int, position: int) -> None:
        if growth:
            profile = self.profiles[file]
            for index in range(max(front - 1, 0), position):
                profile[index] = profile[index] + growth  # mypyc would box the sum of +=


class LatencyOrder:
    def __init__(self, stretch: Stretch, room: Room, latencies: Latencies) -> None:
        self.stretch = stretch
        self.room = room
        self.latencies = latencies
        self.in_shadow = False  # of a far load that has only just started, so that one more adds little to the wait
        self.urgent = _find_urgent(stretch.units)
        self.ready = [unit for unit in reversed(stretch.units) if not unit.waiting]  # the last first

    def run(self) -> None:
        stretch = self.stretch
        urgent = self.urgent
        short_stall = 2 * self.latencies.alu
        clock = 0
        shadow_end = 0
        while self.ready:
            head = self.ready[-1]
            self.in_shadow = clock < shadow_end
            while urgent and urgent[-1].done:
                urgent.pop()
            unit = self._early_load(head, clock) if urgent else None
            if unit is None and urgent and head.ready_at > clock + short_stall:
                unit = self._early_load(head, clock + short_stall)
            if unit is None:
                unit = head if head.ready_at <= clock else self._filler(head, clock)
            if unit is head:
                self.ready.pop()
            else:
                del self.ready[self._place_of(unit)]
                for file in range(2):
                    self.room.take(file, stretch.growth(unit, file), head.first, unit.first)
            clock = max(clock, unit.ready_at) + 1 + unit.last - unit.first
            latency = self.latencies.of(unit.node)
            if latency == _FAR_LOAD and (unit.free_of is None or unit.free_of.done):
                shadow_end = clock + _FAR_LOAD // 2
            stretch.emit(unit, clock + latency - 1)
            for successor in unit.successors:
                if not successor.waiting:
                    self.ready.insert(self._place_of(successor), successor)

    def _place_of(self, unit: Unit) -> int:
        low = 0
        high = len(self.ready)
        while low < high:
            middle = (low + high) >> 1
            if self.ready[middle].index > unit.index:
                low = middle + 1
            else:
                high = middle
        return low

    def _early_load(self, head: Unit, clock: int) -> Unit | None:
        urgent = self.urgent
        for index in range(len(urgent) - 1, max(len(urgent) - 1 - _CANDIDATES, -1), -1):
            unit = urgent[index]
            if unit.index > head.index + _WINDOW:
                break
            if not unit.done and not unit.waiting and unit.ready_at <= clock:
                # A later load must not take the registers that this one waits for.
                return unit if self._fits(unit, head) else None
        return None

    def _filler(self, head: Unit, clock: int) -> Unit:
        best = head
        ready = self.ready
        for index in range(len(ready) - 2, max(len(ready) - 2 - _CANDIDATES, -1), -1):
            unit = ready[index]
            if unit.index > head.index + _WINDOW:
                break
            if unit.ready_at < best.ready_at and self._fits(unit, head):
                best = unit
                if unit.ready_at <= clock:
                    break
        return best

    def _fits(self, unit: Unit, head: Unit) -> bool:
        if unit is head:
            return True
        if unit.blocked_until >= head.first:
            return False
        is_far_load = self.latencies.of(unit.node) == _FAR_LOAD
        fence = unit.free_of
        if is_far_load and fence is not None and fence.node.access is None and not fence.done and not self.in_shadow:
            return False  # the fence would wait for it
        for file in range(2):
            at_least = self.room.for_loads if is_far_load and file == VGPR else 0
            obstacle = self.room.obstacle(file, self.stretch.growth(unit, file), head.first, unit.first, at_least)
            if obstacle >= 0:
                unit.blocked_until = obstacle
                return False
        return True


def _find_urgent(units: list[Unit]) -> list[Unit]:
    """Loads and what their addresses need, the last first."""
    urgent: list[Unit] = []
    for unit in reversed(units):
        if unit.urgent or unit.node.op.flags & (isa.LOADS | isa.STORES) == isa.LOADS or unit.node.flags & RELOAD:
            urgent.append(unit)
            for predecessor in unit.predecessors:
                if predecessor.node.defs:
                    predecessor.urgent = True
    return urgent

"""Orders each block: first for few registers where that gains a wave, then for latency within the budget."""

from __future__ import annotations

from typing import Final

from gfxc.machine.dependences import Unit, build_units
from gfxc.machine.liveness import PressureMeter, highest
from gfxc.machine.ssa import BARRIER, RELOAD, SGPR, VGPR, Block, Node, Routine
from gfxc.target import op as isa

_ALU_WINDOW: Final = 24  # how far ahead independent work is sought
_LOAD_WINDOW: Final = 400  # how far a load may rise
_LOAD_CANDIDATES: Final = 16
_VGPRS_FOR_LOADS: Final = 30  # loads in flight are worth more than the last waves that fewer would allow

# Rough latencies, in issue slots. They only rank choices; the emulator has the cycle model.
_LATENCY: Final = {isa.SMEM: 24, isa.DS: 24, isa.BUFFER: 120, isa.FLAT: 120, isa.GLOBAL: 120, isa.SCRATCH: 120}


class Scheduler:
    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.vgprs = PressureMeter(routine, VGPR)
        self.sgprs = PressureMeter(routine, SGPR)
        self.remaining = [0] * len(routine.temps)  # uses that are not scheduled yet
        self.vector_profiles = [self.vgprs.profile(block, block.nodes) for block in routine.blocks]
        # GCN issues a wave's next instruction only when the last is done; RDNA does not wait.
        self.alu_latency = 4 if routine.target.has("wave32") else 1

    def reduce_pressure(self, goal: int) -> int:
        """Reorder the blocks that need more than `goal` VGPRs. Returns the routine's need."""
        peak = 0
        for block in self.routine.blocks:
            need = highest(self.vector_profiles[block.index])
            for eager in range(2):
                if need <= goal:
                    break
                nodes = self._reorder(block, None, eager)
                profile = self.vgprs.profile(block, nodes)
                if highest(profile) < need + eager:
                    need = highest(profile)
                    block.nodes = nodes
                    self.vector_profiles[block.index] = profile
            peak = max(peak, need)
        return peak

    def hide_latency(self, vgprs: int, sgprs: int) -> None:
        for block in self.routine.blocks:
            if len(block.nodes) > 4:
                room = Room(self.vector_profiles[block.index], vgprs, self.sgprs.profile(block, block.nodes), sgprs)
                block.nodes = self._reorder(block, room, 0)

    def _reorder(self, block: Block, room: Room | None, eager: int) -> list[Node]:
        nodes = block.nodes
        remaining = self.remaining
        for temp in block.live_out:
            remaining[temp.id] += 1
        for node in nodes:
            for temp in node.args:
                remaining[temp.id] += 1
        order: list[Node] = []
        start = 0
        for position, node in enumerate(nodes):
            if node.flags & BARRIER:
                if position > start:
                    stretch = Stretch(nodes, build_units(nodes, start, position), remaining, order)
                    if room is None:
                        stretch.order_for_pressure(eager)
                    else:
                        stretch.order_for_latency(room, self.alu_latency)
                for temp in node.args:
                    remaining[temp.id] -= 1
                order.append(node)
                start = position + 1
        for temp in block.live_out:
            remaining[temp.id] -= 1
        return order


class Room:
    """The registers in use after each node of the given order, as nodes are taken out of turn."""

    def __init__(self, vgprs: list[int], vgpr_budget: int, sgprs: list[int], sgpr_budget: int) -> None:
        self.profiles = [sgprs, vgprs]
        self.budgets = [sgpr_budget, vgpr_budget]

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
                profile[index] += growth


class Stretch:
    """The code between two barriers."""

    def __init__(self, nodes: list[Node], units: list[Unit], remaining: list[int], order: list[Node]) -> None:
        self.nodes = nodes
        self.units = units
        self.remaining = remaining
        self.order = order
        self.eager = 0

    def _growth(self, unit: Unit, file: int) -> int:
        """By how much the live registers would grow if the unit came next."""
        growth = 0
        remaining = self.remaining
        for position in range(unit.first, unit.last + 1):
            node = self.nodes[position]
            for temp in node.defs:
                if temp.file == file and remaining[temp.id]:
                    growth += 1
            for temp in node.args:
                if temp.file == file and remaining[temp.id] == 1:
                    growth -= 1
        return growth

    def _emit(self, unit: Unit, ready_at: int) -> None:
        unit.done = True
        for position in range(unit.first, unit.last + 1):
            node = self.nodes[position]
            self.order.append(node)
            for temp in node.args:
                self.remaining[temp.id] -= 1
        for successor in unit.successors:
            successor.waiting -= 1
            if successor.ready_at < ready_at:
                successor.ready_at = ready_at

    def order_for_pressure(self, eager: int) -> None:
        """Put off what only adds registers until it is needed, and take at once what adds fewer than `eager`."""
        self.eager = eager
        for unit in self.units:
            if not unit.done and not self._can_wait(unit):
                self._demand(unit)
        for unit in self.units:
            if not unit.done:
                self._demand(unit)

    def _can_wait(self, unit: Unit) -> bool:
        node = unit.node
        if not node.defs or node.op.flags & isa.STORES:
            return False
        freed = 0
        for temp in node.args:
            if temp.file == VGPR and self.remaining[temp.id] == 1:
                freed += 1
        for predecessor in unit.predecessors:
            if not predecessor.done:
                for temp in predecessor.node.defs:
                    if temp.file == VGPR and self.remaining[temp.id] == 1 and temp in node.args:
                        freed -= 1
        return node.defs[0].file == VGPR and freed < len(node.defs)

    def _demand(self, wanted: Unit) -> None:
        stack = [wanted]
        while stack:
            unit = stack[-1]
            if unit.done:
                stack.pop()
            elif unit.waiting:
                for predecessor in reversed(unit.predecessors):
                    if not predecessor.done:
                        stack.append(predecessor)
            else:
                stack.pop()
                self._emit(unit, 0)
                for successor in reversed(unit.successors):
                    if not successor.waiting and self._growth(successor, VGPR) < self.eager:
                        stack.append(successor)

    def order_for_latency(self, room: Room, alu_latency: int) -> None:
        """A list scheduler that keeps to the given order, unless a load can start or a stall can be filled."""
        units = self.units
        urgent = self._find_urgent()
        front = 0
        clock = 0
        while front < len(units):
            head = units[front]
            if head.done:
                front += 1
                continue
            while urgent and urgent[-1].done:
                urgent.pop()
            unit = self._early_load(urgent, head, room, clock) if urgent else None
            if unit is None and urgent and head.ready_at > clock + 2 * alu_latency:
                unit = self._early_load(urgent, head, room, clock + 2 * alu_latency)
            if unit is None:
                unit = head if head.ready_at <= clock else self._filler(head, room, clock)
            if unit is not head:
                for file in range(2):
                    room.take(file, self._growth(unit, file), head.first, unit.first)
            clock = max(clock, unit.ready_at) + 1 + unit.last - unit.first
            op = unit.node.op
            if unit.node.flags & RELOAD:
                latency = _LATENCY[isa.SCRATCH]
            elif op.flags & isa.LOADS:
                latency = _LATENCY.get(op.unit, 1)
            else:
                latency = 2 * alu_latency if op.flags & isa.TRANSCENDENTAL else alu_latency
            self._emit(unit, clock + latency - 1)

    def _find_urgent(self) -> list[Unit]:
        """Loads and what their addresses need, the last first."""
        urgent: list[Unit] = []
        for unit in reversed(self.units):
            if unit.urgent or unit.node.op.flags & (isa.LOADS | isa.STORES) == isa.LOADS or unit.node.flags & RELOAD:
                urgent.append(unit)
                for predecessor in unit.predecessors:
                    if predecessor.node.defs:
                        predecessor.urgent = True
        return urgent

    def _early_load(self, urgent: list[Unit], head: Unit, room: Room, clock: int) -> Unit | None:
        for index in range(len(urgent) - 1, max(len(urgent) - 1 - _LOAD_CANDIDATES, -1), -1):
            unit = urgent[index]
            if unit.index > head.index + _LOAD_WINDOW:
                break
            if not unit.done and not unit.waiting and unit.ready_at <= clock:
                # A later load must not take the registers that this one waits for.
                return unit if self._fits(unit, head, room) else None
        return None

    def _filler(self, head: Unit, room: Room, clock: int) -> Unit:
        best = head
        for index in range(head.index + 1, min(head.index + _ALU_WINDOW, len(self.units))):
            unit = self.units[index]
            if not unit.done and not unit.waiting and unit.ready_at < best.ready_at and self._fits(unit, head, room):
                best = unit
                if unit.ready_at <= clock:
                    break
        return best

    def _fits(self, unit: Unit, head: Unit, room: Room) -> bool:
        if unit is head:
            return True
        if unit.blocked_until >= head.first:
            return False
        op = unit.node.op
        is_far_load = op.flags & isa.LOADS != 0 and _LATENCY.get(op.unit, 0) > _LATENCY[isa.DS]
        for file in range(2):
            at_least = _VGPRS_FOR_LOADS if is_far_load and file == VGPR else 0
            obstacle = room.obstacle(file, self._growth(unit, file), head.first, unit.first, at_least)
            if obstacle >= 0:
                unit.blocked_until = obstacle
                return False
        return True

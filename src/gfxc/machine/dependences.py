"""The order that the nodes of a stretch of code must keep."""

from __future__ import annotations

from typing import Final

from gfxc.ir import types
from gfxc.machine.ssa import GLUED, ORDERED, VGPR_SLOT, Access, Node, same_temps
from gfxc.target import op as isa

_MEMORY_WINDOW: Final = 48  # accesses compared pairwise before one store stands in for them all


def may_alias(first: Node, first_access: Access, second: Node, second_access: Access) -> bool:
    if first_access.invariant or second_access.invariant:
        return False
    if first_access.space != second_access.space and types.FLAT not in (first_access.space, second_access.space):
        return False
    if first_access.root != second_access.root and first_access.root >= 0 and second_access.root >= 0:
        return False
    if not same_address(first, first_access, second, second_access):
        return True
    distance = second_access.offset - first_access.offset
    return -second_access.size < distance < first_access.size


def same_address(first: Node, first_access: Access, second: Node, second_access: Access) -> bool:
    """Whether two accesses differ in their constant offsets only."""
    count = first_access.address_dwords
    if first.op.unit != second.op.unit or count != second_access.address_dwords or not count:
        return False
    return same_temps(first.args[:count], second.args[:count])


class Unit:
    """Nodes that are glued together, or more often one node."""

    def __init__(self, node: Node, index: int) -> None:
        self.node = node  # the last one
        self.first = index  # where they stand in the stretch
        self.last = index
        self.index = 0  # among the units
        self.predecessors: list[Unit] = []
        self.free_of: Unit | None = None  # the last fence before an invariant load, which it need not follow
        self.done = False
        # The schedulers' own.
        self.successors: list[Unit] = []
        self.waiting = 0
        self.ready_at = 0
        self.urgent = False
        self.blocked_until = -1

    def follow(self, earlier: Unit) -> None:
        if earlier is not self and (not earlier.successors or earlier.successors[-1] is not self):
            earlier.successors.append(self)
            self.predecessors.append(earlier)
            self.waiting += 1


def build_units(nodes: list[Node], start: int, end: int) -> list[Unit]:
    """For nodes[start:end]. A node's `index` becomes its place in `nodes`, as those before `start` must have."""
    units: list[Unit] = []
    unit_at: list[Unit] = []
    memory = MemoryOrder()
    for position in range(start, end):
        node = nodes[position]
        node.index = position
        if position > start and nodes[position - 1].flags & GLUED:
            unit = units[-1]
            unit.node = node
            unit.last = position
        else:
            unit = Unit(node, position)
            unit.index = len(units)
            units.append(unit)
        unit_at.append(unit)
        for temp in node.args:
            if temp.file <= VGPR_SLOT:
                source = temp.node
                if source.block is node.block and start <= source.index < position and nodes[source.index] is source:
                    unit.follow(unit_at[source.index - start])
        if node.access is not None or node.flags & ORDERED:
            memory.add(unit)
    return units


class MemoryOrder:
    def __init__(self) -> None:
        self.fence: Unit | None = None
        self.loads: list[Unit] = []
        self.stores: list[Unit] = []

    def add(self, unit: Unit) -> None:
        node = unit.node
        access = node.access
        if access is not None and access.invariant and not node.flags & ORDERED:
            unit.free_of = self.fence
            return
        if self.fence is not None:
            unit.follow(self.fence)
        writes = node.op.flags & isa.STORES != 0
        if access is None or node.flags & ORDERED or (writes and len(self.loads) + len(self.stores) > _MEMORY_WINDOW):
            for earlier in self.loads + self.stores:
                unit.follow(earlier)
            self.fence = unit
            self.loads = []
            self.stores = []
            return
        for earlier in self.stores + self.loads if writes else self.stores:
            other = earlier.node.access
            if other is None or may_alias(earlier.node, other, node, access):
                unit.follow(earlier)
        (self.stores if writes else self.loads).append(unit)


class Stretch:
    """The code between two barriers."""

    def __init__(self, nodes: list[Node], units: list[Unit], order: list[Node]) -> None:
        self.nodes = nodes
        self.units = units
        self.order = order

    def growth(self, unit: Unit, file: int) -> int:
        """By how much the live registers would grow if the unit came next."""
        growth = 0
        for position in range(unit.first, unit.last + 1):
            node = self.nodes[position]
            for temp in node.defs:
                if temp.file == file and temp.remaining:
                    growth += 1
            for temp in node.args:
                if temp.file == file and temp.remaining == 1:
                    growth -= 1
        return growth

    def emit(self, unit: Unit, ready_at: int) -> None:
        unit.done = True
        unit.predecessors.clear()  # which leaves no cycle for the collector
        for position in range(unit.first, unit.last + 1):
            node = self.nodes[position]
            self.order.append(node)
            for temp in node.args:
                temp.remaining -= 1
        for successor in unit.successors:
            successor.waiting -= 1
            if successor.ready_at < ready_at:
                successor.ready_at = ready_at

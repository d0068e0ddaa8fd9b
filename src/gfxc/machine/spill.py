"""Brings one file's pressure under a limit, by evicting the value whose next use is furthest away.

A spilled value is stored once, where it is made. A value that is evicted while a later block needs it becomes
*homed*: it crosses every block border in its slot, and each block reloads it for itself. That keeps SSA
without new phis, and needs no code on edges.
"""

from __future__ import annotations

from typing import Final

from gfxc.machine.liveness import PressureMeter, compute_liveness, count_in_file
from gfxc.machine.ssa import COPY, EDGE, MOVE, NO_OP, SGPR_SLOT, VGPR, Block, Node, Routine, Temp
from gfxc.target import op as isa
from gfxc.target.registers import NONE, VCC, VGPR0

_DEAD: Final = 1 << 50
_LATER: Final = 1 << 40  # than the end of the block


def spill(routine: Routine, file: int, limit: int, slack: int) -> bool:
    """Leave `slack` of `limit` registers free, at calls too. Returns whether anything changed."""
    meter = PressureMeter(routine, file)
    tight = [block for block in routine.blocks if meter.peak(block, block.nodes) > limit - slack or _has_call(block)]
    if not tight:
        return False
    spiller = Spiller(routine, file, limit, slack)
    for depth in range(max([block.loop_depth for block in tight]), -1, -1):
        for block in tight:
            if block.loop_depth == depth:
                spiller.walk(block)
    if not spiller.evictions:
        return False
    spiller.rewrite()
    compute_liveness(routine)
    return True


def _has_call(block: Block) -> bool:
    for node in block.nodes:
        if node.clobbers:
            return True
    return False


class Spiller:
    def __init__(self, routine: Routine, file: int, limit: int, slack: int) -> None:
        self.routine = routine
        self.file = file
        self.limit = limit
        self.slack = slack
        count = len(routine.temps)
        self.homed = [False] * count
        self.next_use = [_DEAD] * count
        self.leaves = [False] * count  # the block being walked
        self.holder: list[Temp | None] = [None] * count  # the value itself or its reload, while in a register
        self.resident: list[Temp] = []
        self.slots: dict[int, Temp] = {}
        self.evictions = 0
        self.rewriting = False
        self.weight = [0] * count
        for block in routine.blocks:
            weight = 1 << 3 * min(block.loop_depth, 8)
            for node in block.nodes:
                for temp in node.args:
                    self.weight[temp.id] += weight

    def rewrite(self) -> None:
        self.rewriting = True
        for block in self.routine.blocks:
            self.walk(block)
        for block in self.routine.blocks:
            self._add_stores(block)

    def walk(self, block: Block) -> None:
        following = self._find_next_uses(block)
        for temp in block.live_in + block.phis:
            if temp.file == self.file and not self.homed[temp.id] and self.next_use[temp.id] != _DEAD:
                self._admit(temp, temp)
        while len(self.resident) > self.limit - self.slack and self._evict(-1, True):
            pass
        nodes: list[Node] = []
        for position, node in enumerate(block.nodes):
            if node.kind == EDGE:
                self._pass_edge(node, position, following)
            else:
                self._pass_node(node, position, following, nodes)
            nodes.append(node)
        for temp in self.resident:
            self.holder[temp.id] = None
        self.resident = []
        for temp in block.live_out:
            self.leaves[temp.id] = False
            self.next_use[temp.id] = _DEAD
        if self.rewriting:
            block.nodes = nodes

    def _find_next_uses(self, block: Block) -> list[int]:
        """Sets `next_use` for the block's entry. The result is a stack of what it becomes after each mention."""
        for temp in block.live_out:
            if temp.file == self.file and not self.homed[temp.id]:
                self.leaves[temp.id] = True
                self.next_use[temp.id] = 2 * _LATER - min(self.weight[temp.id], _LATER - 1)
        following: list[int] = []
        for position in range(len(block.nodes) - 1, -1, -1):
            args = block.nodes[position].args
            for index in range(len(args) - 1, -1, -1):
                if args[index].file == self.file:
                    following.append(self.next_use[args[index].id])
                    self.next_use[args[index].id] = position
        return following

    def _pass_node(self, node: Node, position: int, following: list[int], nodes: list[Node]) -> None:
        limit = self.limit - self.slack
        args = node.args
        for temp in args:
            if temp.file == self.file and self.holder[temp.id] is None and not _is_store(node):
                self._make_room(limit - 1, position)
                self._admit(temp, self._reload(temp, node.block, nodes) if self.rewriting else temp)
        if self.rewriting:
            node.args = [self._location(temp) for temp in args]
        results = count_in_file(node.defs, self.file)
        if node.op.flags & isa.EARLY_CLOBBER:
            self._make_room(limit - results, position)
        self._advance(args, following)
        if node.clobbers:
            self._make_room(max(self._preserved(node) - self.slack, 0), -1)
        self._make_room(limit - results, -1)
        for temp in node.defs:
            if temp.file == self.file and self.next_use[temp.id] != _DEAD:
                self._admit(temp, temp)

    def _pass_edge(self, edge: Node, position: int, following: list[int]) -> None:
        """An edge copies from and to slots as well as registers, so nothing is reloaded for it."""
        args = edge.args
        if self.rewriting:
            edge.args = [self._location(temp) for temp in args]
            edge.targets = [
                self._slot(phi) if phi.file == self.file and self.homed[phi.id] else phi for phi in edge.targets
            ]
        self._advance(args, following)
        if self.rewriting:
            return
        phis = [phi for phi in edge.targets if phi.file == self.file and not self.homed[phi.id]]
        self._make_room(self.limit - self.slack - len(phis), -1)
        while phis and len(phis) > self.limit - self.slack:
            self.homed[phis.pop().id] = True
            self.evictions += 1

    def _advance(self, args: list[Temp], following: list[int]) -> None:
        for temp in args:
            if temp.file == self.file:
                self.next_use[temp.id] = following.pop()
                if self.next_use[temp.id] == _DEAD and self.holder[temp.id] is not None:
                    self._release(self.resident.index(temp))

    def _preserved(self, call: Node) -> int:
        base = VGPR0 if self.file == VGPR else 0
        end = base + min(self.limit, VGPR0 if self.file == VGPR else VCC)
        return self.limit - len([register for register in call.clobbers if base <= register < end])

    def _admit(self, temp: Temp, holder: Temp) -> None:
        self.resident.append(temp)
        self.holder[temp.id] = holder

    def _release(self, index: int) -> None:
        self.holder[self.resident[index].id] = None
        self.resident[index] = self.resident[-1]
        self.resident.pop()

    def _make_room(self, count: int, position: int) -> None:
        while len(self.resident) > count and self._evict(position, False):
            pass

    def _evict(self, position: int, at_entry: bool) -> bool:
        """Spares what the node at `position` reads. Once rewriting has begun, no further value can be homed."""
        best = -1
        furthest = position
        for index, temp in enumerate(self.resident):
            distance = self.next_use[temp.id]
            if distance <= position or temp.value != NONE or (self.rewriting and self.leaves[temp.id]):
                continue
            if temp.node.kind == MOVE:
                distance += _LATER
            if distance > furthest:
                best = index
                furthest = distance
        if best < 0 or (at_entry and self.rewriting):
            return False
        victim = self.resident[best]
        self._release(best)
        self.evictions += 1
        if at_entry or self.leaves[victim.id]:
            self.homed[victim.id] = True
        return True

    def _location(self, temp: Temp) -> Temp:
        if temp.file != self.file:
            return temp
        holder = self.holder[temp.id]
        return self._stored(temp) if holder is None else holder

    def _stored(self, temp: Temp) -> Temp:
        """Where a value can be had again: its constant, the slot that it was reloaded from, or a slot of its own."""
        node = temp.node
        if node.kind == MOVE or (node.kind == COPY and node.args[0].file == self.file + SGPR_SLOT):
            return node.args[0]
        return self._slot(temp)

    def _slot(self, temp: Temp) -> Temp:
        slot = self.slots.get(temp.id)
        if slot is None:
            store = Node(COPY, NO_OP, [temp], 0, temp.node.block)
            slot = self.slots[temp.id] = self.routine.define(store, self.file + SGPR_SLOT, 1)[0]
        return slot

    def _reload(self, temp: Temp, block: Block, nodes: list[Node]) -> Temp:
        source = self._stored(temp)
        if temp.node.kind == MOVE:
            nodes.append(Node(MOVE, temp.node.op, [source], 0, block))
        else:
            nodes.append(Node(COPY, NO_OP, [source], 0, block))
        return self.routine.define(nodes[-1], self.file, 1)[0]

    def _add_stores(self, block: Block) -> None:
        nodes: list[Node] = []
        for index, phi in enumerate(block.phis):
            if phi.file == self.file and self.homed[phi.id]:
                block.phis[index] = self._slot(phi)
                block.phis[index].node = phi.node
            elif phi.id in self.slots:
                nodes.append(self.slots[phi.id].node)
        for node in block.nodes:
            nodes.append(node)
            for temp in node.defs:
                if temp.id in self.slots:
                    nodes.append(self.slots[temp.id].node)
        block.nodes = nodes


def _is_store(node: Node) -> bool:
    """One that an earlier round made: if its value is in a slot by now, it can copy from there."""
    return node.kind == COPY and len(node.defs) == 1 and node.defs[0].file >= SGPR_SLOT

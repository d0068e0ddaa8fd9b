"""Brings one file's pressure under a limit, by evicting the value whose next use is furthest away.

A spilled value is stored once, where it is made. A value that is evicted while a later block needs it becomes
*homed*: it crosses every block border in its slot, and each block reloads it for itself. That keeps SSA
without new phis, and needs no code on edges. Phis that pass values to each other are homed together, so that
they can share one slot.
"""

from __future__ import annotations

from typing import Final

from gfxc.machine.liveness import PressureMeter, compute_liveness, count_in_file, phi_inputs
from gfxc.machine.ssa import (
    COPY,
    EDGE,
    GLUED,
    MOVE,
    NO_OP,
    PHI,
    RELOAD,
    SGPR_SLOT,
    TUPLE,
    VGPR,
    Block,
    Node,
    Routine,
    Temp,
    clobbers_early,
)
from gfxc.target import op as isa
from gfxc.target.registers import NONE, VCC, VGPR0

_DEAD: Final = 1 << 50
_LATER: Final = 1 << 40  # than the end of the block
_WIDEST_STORE: Final = 4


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


class Snapshot:
    """What spilling changes, so that it can be tried again."""

    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.temp_count = len(routine.temps)
        self.blocks = [(block.phis.copy(), block.nodes.copy()) for block in routine.blocks]
        self.operands = [(node.args, node.targets) for block in routine.blocks for node in block.nodes]

    def restore(self) -> None:
        if len(self.routine.temps) == self.temp_count:
            return
        del self.routine.temps[self.temp_count :]
        place = 0
        for index, block in enumerate(self.routine.blocks):
            block.phis, block.nodes = self.blocks[index][0].copy(), self.blocks[index][1].copy()
            for node in block.nodes:
                node.args, node.targets = self.operands[place]
                place += 1
        compute_liveness(self.routine)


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
        self.places = [0] * count  # in `resident`
        self.slots: dict[int, Temp] = {}
        self.relatives: dict[int, list[Temp]] = {}  # a phi's inputs, and the phis that a value feeds
        self.block = routine.blocks[0]
        self.evictions = 0
        self.rewriting = False
        self.weight = [0] * count
        for block in routine.blocks:
            weight = 1 << 3 * min(block.loop_depth, 8)
            for node in block.nodes:
                for temp in node.args:
                    self.weight[temp.id] = self.weight[temp.id] + weight
                for index, phi in enumerate(node.targets):
                    if phi.file == file and node.args[index].file == file:
                        self.relatives.setdefault(phi.id, []).append(node.args[index])
                        self.relatives.setdefault(node.args[index].id, []).append(phi)

    def rewrite(self) -> None:
        self.rewriting = True
        for block in self.routine.blocks:
            self.walk(block)
        for block in self.routine.blocks:
            self._add_stores(block)

    def walk(self, block: Block) -> None:
        self.block = block
        following = self._find_next_uses(block)
        self._enter(block)
        nodes: list[Node] = []
        for position, node in enumerate(block.nodes):
            if node.kind == EDGE:
                self._pass_edge(node, following)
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

    def _enter(self, block: Block) -> None:
        arriving = block.live_in + block.phis
        arriving = [temp for temp in arriving if temp.file == self.file and self.next_use[temp.id] != _DEAD]
        arriving = [temp for temp in arriving if not self.homed[temp.id]]
        excess = 0 if self.rewriting else len(arriving) - (self.limit - self.slack)
        if excess > 0:
            # A value from before the loop needs no store in it.
            ranks = [
                (self._distance(temp) + (_LATER >> 1) * (temp.node.block.loop_depth < block.loop_depth), index)
                for index, temp in enumerate(arriving)
                if temp.value == NONE
            ]
            for _, index in sorted(ranks)[-excess:]:
                self._home(arriving[index])
                self.evictions += 1
        for temp in arriving:
            if not self.homed[temp.id]:
                self._admit(temp, temp)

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
            if temp.file == self.file and self.holder[temp.id] is None:
                self._make_room(limit - 1, position)
                self._admit(temp, self._reload(temp, nodes) if self.rewriting else temp)
        if self.rewriting:
            node.args = [self._location(temp) for temp in args]
        results = count_in_file(node.defs, self.file)
        if clobbers_early(node, self.routine.target) and not node.op.flags & isa.TIED:
            self._make_room(limit - results, position)
        self._advance(args, following)
        if node.clobbers:
            self._make_room(max(self._preserved(node) - self.slack, 0), -1)
        self._make_room(limit - results, -1)
        for temp in node.defs:
            if temp.file == self.file and self.next_use[temp.id] != _DEAD:
                self._admit(temp, temp)

    def _pass_edge(self, edge: Node, following: list[int]) -> None:
        """An edge copies from and to slots as well as registers, so nothing is reloaded for it."""
        args = edge.args
        if self.rewriting:
            edge.args = [self._edge_source(temp, edge.targets[index]) for index, temp in enumerate(args)]
            edge.targets = [
                self._slot(phi) if phi.file == self.file and self.homed[phi.id] else phi for phi in edge.targets
            ]
        self._advance(args, following)
        if self.rewriting:
            return
        phis = [
            edge.targets[index]
            for index in phi_inputs(edge, self.file)
            if not self.homed[edge.targets[index].id] and not self.leaves[args[index].id]
        ]
        self._make_room(self.limit - self.slack - len(phis), -1)
        while phis and len(phis) > self.limit - self.slack:
            self._home(phis.pop())
            self.evictions += 1

    def _edge_source(self, temp: Temp, phi: Temp) -> Temp:
        """A value that is stored anyway is likely to be in the phi's slot already."""
        if temp.file == self.file == phi.file and self.homed[phi.id] and temp.value == NONE:
            return self._stored(temp)
        return self._location(temp)

    def _advance(self, args: list[Temp], following: list[int]) -> None:
        for temp in args:
            if temp.file == self.file:
                self.next_use[temp.id] = following.pop()
                if self.next_use[temp.id] == _DEAD and self.holder[temp.id] is not None:
                    self._release(self.places[temp.id])

    def _preserved(self, call: Node) -> int:
        base = VGPR0 if self.file == VGPR else 0
        end = base + min(self.limit, VGPR0 if self.file == VGPR else VCC)
        return self.limit - len([register for register in call.clobbers if base <= register < end])

    def _admit(self, temp: Temp, holder: Temp) -> None:
        self.places[temp.id] = len(self.resident)
        self.resident.append(temp)
        self.holder[temp.id] = holder

    def _release(self, index: int) -> None:
        self.holder[self.resident[index].id] = None
        self.resident[index] = self.resident[-1]
        self.places[self.resident[index].id] = index
        self.resident.pop()

    def _make_room(self, count: int, position: int) -> None:
        while len(self.resident) > count and self._evict(position):
            pass

    def _only_feeds_phis(self, temp: Temp) -> bool:
        position = self.next_use[temp.id]
        return position < _LATER and self.block.nodes[position].kind == EDGE

    def _distance(self, temp: Temp) -> int:
        is_free = temp.node.kind == MOVE or (self.homed[temp.id] and self._only_feeds_phis(temp))
        return self.next_use[temp.id] + (2 * _LATER if is_free else 0)

    def _evict(self, position: int) -> bool:
        """Spares what the node at `position` reads. Once rewriting has begun, no further value can be homed."""
        best = -1
        furthest = position
        for index, temp in enumerate(self.resident):
            if self.next_use[temp.id] <= position or temp.value != NONE or (self.rewriting and self.leaves[temp.id]):
                continue
            distance = self._distance(temp)
            if distance > furthest:
                best = index
                furthest = distance
        if best < 0:
            return False
        victim = self.resident[best]
        self._release(best)
        self.evictions += 1
        if not self.rewriting and (self.leaves[victim.id] or self._only_feeds_phis(victim)):
            self._home(victim)
        return True

    def _home(self, value: Temp) -> None:
        """What a loop only starts from may be needed in a register elsewhere, so it does not follow its phi."""
        self.homed[value.id] = True
        pending = [value]
        while pending:
            temp = pending.pop()
            for relative in self.relatives.get(temp.id, []):
                is_phi = relative.node.kind == PHI
                enters_loop = relative.node.block.loop_depth > temp.node.block.loop_depth
                is_start = relative.node.block.loop_depth < temp.node.block.loop_depth and temp.node.kind == PHI
                is_start = is_start and relative.node.block.index < temp.node.block.index
                if not self.homed[relative.id] and relative.value == NONE and not (is_phi and enters_loop or is_start):
                    self.homed[relative.id] = True
                    pending.append(relative)

    def _location(self, temp: Temp) -> Temp:
        if temp.file != self.file:
            return temp
        holder = self.holder[temp.id]
        return self._stored(temp) if holder is None else holder

    def _stored(self, temp: Temp) -> Temp:
        """Where a value can be had again: its constant, or its slot."""
        return temp.node.args[0] if temp.node.kind == MOVE else self._slot(temp)

    def _slot(self, temp: Temp) -> Temp:
        """`_add_stores` gives it its node."""
        slot = self.slots.get(temp.id)
        if slot is None:
            slot = self.slots[temp.id] = self.routine.temp(self.file + SGPR_SLOT, temp.node)
        return slot

    def _reload(self, temp: Temp, nodes: list[Node]) -> Temp:
        source = self._stored(temp)
        if temp.node.kind == MOVE:
            _append(nodes, Node(MOVE, temp.node.op, [source], 0, self.block), 0)
            return self.routine.define(nodes[-1], self.file, 1)[0]
        if not nodes or not nodes[-1].flags & RELOAD or not self._continues(nodes[-1], temp):
            _append(nodes, Node(COPY, NO_OP, [], 0, self.block), RELOAD if self.file == VGPR else 0)
            nodes[-1].defs = []
        reload = nodes[-1]
        reload.args.append(source)
        reload.defs.append(self.routine.temp(self.file, reload))
        reload.index = temp.id
        return reload.defs[-1]

    def _continues(self, reload: Node, temp: Temp) -> bool:
        """Whether one access may fetch this value too."""
        return reload.index + 1 == temp.id and len(reload.args) < _WIDEST_STORE

    def _add_stores(self, block: Block) -> None:
        nodes: list[Node] = []
        for index, phi in enumerate(block.phis):
            if phi.file == self.file and self.homed[phi.id]:
                block.phis[index] = self._slot(phi)
            elif phi.id in self.slots:
                self._store([phi], block, nodes)
        for node in block.nodes:
            nodes.append(node)
            run: list[Temp] = []
            for index, temp in enumerate(node.defs):
                if run and (temp.id not in self.slots or index % _WIDEST_STORE == 0):
                    self._store(run, block, nodes)
                    run = []
                if temp.id in self.slots:
                    run.append(temp)
            if run:
                self._store(run, block, nodes)
        block.nodes = nodes

    def _store(self, temps: list[Temp], block: Block, nodes: list[Node]) -> None:
        store = Node(COPY, NO_OP, temps, 0, block)
        store.defs = [self.slots[temp.id] for temp in temps]
        for slot in store.defs:
            slot.node = store
        _append(nodes, store, TUPLE if self.file == VGPR else 0)


def _append(nodes: list[Node], node: Node, flags: int) -> None:
    node.flags = flags | (nodes[-1].flags & GLUED if nodes else 0)
    nodes.append(node)

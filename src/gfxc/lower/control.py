"""Branches and phis, by the plan that `divergence` made.

A deferred block is entered through a guard, which makes its waiting lanes the active ones, and goes on to the next
guard if there are none. Who waits where is a set of masks in SSA form along the wave's edges.
"""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir import values
from gfxc.ir.limits import MAX_BRANCH_DEPTH
from gfxc.ir.types import I1
from gfxc.lower import layout
from gfxc.lower.context import Context
from gfxc.lower.divergence import SCALAR
from gfxc.lower.masks import active_only, both, either, mask_not
from gfxc.machine.ssa import (
    BARRIER,
    EDGE,
    KEEP,
    MASK_TEST,
    NO_OP,
    NO_TEMPS,
    PHI,
    SGPR,
    TO_EXEC,
    VGPR,
    Block,
    Node,
    Temp,
    same_temps,
)
from gfxc.opt.edit import phis

# By the index of each block where lanes wait: their mask, then the values of that block's boolean phis.
Waiting = dict[int, list[list[Temp]]]


class ControlFlow:
    def __init__(self, cx: Context) -> None:
        self.cx = cx
        self.b = cx.b
        self.body = cx.function.body
        self.deferred = cx.divergence.deferred
        self.blocks: list[Block] = []  # by IR block
        self.doors: list[Block] = []  # its guard, or else itself
        self.vector_edges: list[Node] = []  # by machine block
        self.scalar_edges: list[Node] = []
        self.arrivals: list[list[Waiting]] = []  # one for each linear predecessor
        self.rejoins = [False] * len(self.body)  # all the lanes of its dominator get there
        self.saves_for = [-1] * len(self.body)
        self.saved: dict[int, list[Temp]] = {}
        self.carried: dict[int, Waiting] = {}  # by loop header
        self.phi_temps: dict[int, list[Temp]] = {}
        self.places: dict[int, dict[int, int]] = {}  # of each predecessor, among a block's
        self.waiting: Waiting = {}
        self._make_blocks()
        self._find_regions()

    def _new_block(self, source: values.Block) -> Block:
        routine = self.b.routine
        block = Block(len(routine.blocks))
        routine.blocks.append(block)
        if source.loop is not None:
            block.loop_depth = source.loop.depth
            block.preheader = self.blocks[source.loop.preheader.index]
        for edges in (self.vector_edges, self.scalar_edges):
            edge = Node(EDGE, NO_OP, [], 0, block)
            edge.targets = []
            edge.flags = BARRIER
            edges.append(edge)
        self.arrivals.append([])
        return block

    def _make_blocks(self) -> None:
        for source in self.body:
            # After a masked branch, the next block's guard is part of that branch.
            before = self.body[source.index - 1]
            follows = source.predecessors == [before] and (before.loop is None or before.loop.latch is not before)
            has_guard = self.deferred[source.index] and not (follows and self.cx.divergence.masked[source.index - 1])
            door = self._new_block(source)
            self.doors.append(door)
            self.blocks.append(self._new_block(source) if has_guard else door)
        for source in self.body:
            self.blocks[source.index].logical_predecessors = [self.blocks[each.index] for each in source.predecessors]

    def _find_regions(self) -> None:
        parents = [0] * len(self.body)
        leaps: list[values.Block] = []  # blocks with an edge past the one at hand
        for source in self.body:
            parent = source.dominator
            if parent is not None:
                while parent.loop is not None and parent.loop.latch.index < source.index:
                    parent = parent.loop.preheader
                parents[source.index] = parent.index
                while leaps and _furthest(leaps[-1]) <= source.index:
                    leaps.pop()
                if self.doors[source.index] is not self.blocks[source.index]:
                    if not leaps or leaps[-1].index < parent.index:
                        self.rejoins[source.index] = True
                        self.saves_for[parent.index] = source.index
            leaps.append(source)
        for index in range(len(self.body) - 1, 0, -1):
            above = self.blocks[parents[index]]
            above.scope_end = max(above.scope_end, self.blocks[index].scope_end)

    def begin(self, source: values.Block) -> None:
        """Lower a block's guard and phis, and leave the builder in it."""
        cx = self.cx
        index = source.index
        block = self.blocks[index]
        cx.block = source
        arrived = self._guard(source) if self.doors[index] is not block else []
        self.b.enter(block)
        self.waiting = self._merge(block)
        if source.loop is not None and source.loop.header is source:
            self._carry(source, block)
        booleans = 0
        for phi in phis(source):
            if self._is_accumulated(phi, source):
                booleans += 1
                cx.define(phi, arrived[booleans])
            else:
                cx.define(phi, self._phi(phi, source))

    def _is_accumulated(self, phi: values.Value, home: values.Block) -> bool:
        return phi.type is I1 and self.deferred[home.index]

    def _phi(self, phi: values.Value, home: values.Block) -> list[Temp]:
        temps = self.phi_temps.get(phi.id)
        if temps is None:
            is_scalar = phi.type is I1 or self.cx.divergence.levels[phi.id] == SCALAR
            count = self.b.mask_dwords if phi.type is I1 else layout.dwords(phi.type)
            temps = self.phi_temps[phi.id] = self._new_phis(self.blocks[home.index], SGPR if is_scalar else VGPR, count)
        return temps

    def _new_phis(self, block: Block, file: int, count: int) -> list[Temp]:
        made = [self.b.routine.define(Node(PHI, NO_OP, [], 0, block), file, 1)[0] for _ in range(count)]
        block.phis.extend(made)
        return made

    def _feed(self, source: Block, targets: list[Temp], inputs: list[Temp]) -> None:
        for index, phi in enumerate(targets):
            edge = (self.vector_edges if phi.file == VGPR else self.scalar_edges)[source.index]
            edge.args.append(inputs[index])
            edge.targets.append(phi)
            phi.node.args.append(inputs[index])

    def _merge(self, block: Block) -> Waiting:
        arrivals = self.arrivals[block.index]
        if len(arrivals) < 2:
            return arrivals[0] if arrivals else {}
        merged: Waiting = {}
        for arrival in arrivals:
            for index, masks in arrival.items():
                if index not in merged:
                    merged[index] = [self._merge_mask(block, index, place) for place in range(len(masks))]
        return merged

    def _merge_mask(self, block: Block, index: int, place: int) -> list[Temp]:
        inputs = [each[index][place] if index in each else self.b.no_lanes for each in self.arrivals[block.index]]
        if all([same_temps(inputs[0], other) for other in inputs]):
            return inputs[0]
        mask = self._new_phis(block, SGPR, self.b.mask_dwords)
        for position, source in enumerate(block.linear_predecessors):
            self._feed(source, mask, inputs[position])
        return mask

    def _nobody(self, index: int) -> list[list[Temp]]:
        return [self.b.no_lanes] + [self.b.no_lanes for phi in phis(self.body[index]) if phi.type is I1]

    def _carry(self, header: values.Block, block: Block) -> None:
        """Lanes that leave the loop add to their masks from one iteration to the next."""
        loop = header.loop
        assert loop is not None
        carried: Waiting = {}
        self.waiting = self.waiting.copy()
        for index in self.cx.divergence.waiting[header.index]:
            if any([header.index <= each.index <= loop.latch.index for each in self.body[index].predecessors]):
                before = self.waiting.get(index) or self._nobody(index)
                masks = before.copy()
                for place in range(1 if self.rejoins[index] else 0, len(masks)):
                    masks[place] = self._new_phis(block, SGPR, self.b.mask_dwords)
                    self._feed(block.linear_predecessors[0], masks[place], before[place])
                self.waiting[index] = carried[index] = masks
        self.carried[header.index] = carried

    def _guard(self, source: values.Block) -> list[list[Temp]]:
        index = source.index
        guard = self.doors[index]
        self.b.enter(guard)
        waiting = self._merge(guard).copy()
        arrived = waiting.pop(index)
        self._open_tail()
        if not self._only_ends(source):
            self._set_exec("s_mov", self.saved[index] if self.rejoins[index] else arrived[0])
        if waiting and not self.rejoins[index]:
            self._branch("s_cbranch_execz", self.doors[min(waiting)], waiting)
        self._jump(self.blocks[index], waiting)
        return arrived

    def _only_ends(self, source: values.Block) -> bool:
        return self.cx.function.is_kernel and source.instructions[0].op == ir.RET

    def _open_tail(self) -> None:
        block = self.b.block
        block.tail.append(self.vector_edges[block.index])
        self.b.nodes = block.tail

    def _mask_op(self, stem: str) -> str:
        return stem + ("_b32" if self.b.mask_dwords == 1 else "_b64")

    def _set_exec(self, stem: str, args: list[Temp]) -> None:
        self.b.pinned(self._mask_op(stem), args, 0, KEEP | BARRIER | TO_EXEC).defs = NO_TEMPS

    def _link(self, destination: Block, waiting: Waiting) -> None:
        destination.linear_predecessors.append(self.b.block)
        self.arrivals[destination.index].append(waiting)

    def _branch(self, name: str, destination: Block, waiting: Waiting) -> None:
        self.b.block.branch = name
        self.b.block.taken = destination
        self._link(destination, waiting)

    def _jump(self, destination: Block, waiting: Waiting) -> None:
        block = self.b.block
        block.next = destination
        block.tail.append(self.scalar_edges[block.index])
        self._link(destination, waiting)

    def end(self, source: values.Block) -> None:
        """Lower a block's branch."""
        terminator = source.terminator
        targets = terminator.blocks
        for target in targets:
            self._feed_phis(source, target)
        condition = self.cx.get(terminator.args[0]) if terminator.args else self.b.all_lanes
        if self.cx.divergence.masked[source.index]:
            self._masked_branch(source, condition)
            return
        self._save_exec(source)
        routes = [self._route(source, target) for target in targets]
        self._open_tail()
        if len(targets) == 2:
            self.b.place(MASK_TEST, NO_OP, condition.copy(), 0, KEEP | BARRIER)
            self._branch("s_cbranch_scc1", routes[0][0], routes[0][1])
        self._jump(routes[-1][0], routes[-1][1])

    def _feed_phis(self, source: values.Block, target: values.Block) -> None:
        for phi in phis(target):
            if not self._is_accumulated(phi, target):
                temps = self._phi(phi, target)
                inputs = self._input(phi, source, target)
                self._feed(self.b.block, temps, self.b.scalars(inputs) if temps and temps[0].file == SGPR else inputs)

    def _input(self, phi: values.Value, source: values.Block, target: values.Block) -> list[Temp]:
        places = self.places.get(target.index)
        if places is None:
            places = self.places[target.index] = {each.index: place for place, each in enumerate(target.predecessors)}
        return self.cx.get(phi.args[places[source.index]])

    def _wants_exec_saved(self, source: values.Block) -> bool:
        join = self.saves_for[source.index]
        return join >= 0 and not self._only_ends(self.body[join])

    def _save_exec(self, source: values.Block) -> None:
        if self._wants_exec_saved(source):
            self.saved[self.saves_for[source.index]] = active_only(self.b, self.b.all_lanes)

    def _route(self, source: values.Block, target: values.Block) -> tuple[Block, Waiting]:
        """Where the wave goes when all its active lanes take an edge."""
        waiting = self.waiting
        if target.index <= source.index:
            self._close_loop(target, waiting)
        elif self.deferred[target.index]:
            waiting = self._defer(waiting, source, target, self.b.all_lanes)
            return self.doors[min(waiting)], waiting
        return self.blocks[target.index], waiting

    def _defer(self, waiting: Waiting, source: values.Block, target: values.Block, lanes: list[Temp]) -> Waiting:
        b = self.b
        masks = (waiting.get(target.index) or self._nobody(target.index)).copy()
        if not self.rejoins[target.index]:
            masks[0] = either(b, masks[0], active_only(b, lanes))
        place = 0
        for phi in phis(target):
            if phi.type is I1:
                place += 1
                value = self._input(phi, source, target)
                masks[place] = either(b, masks[place], active_only(b, both(b, lanes, value)))
        waiting = waiting.copy()
        waiting[target.index] = masks
        if len(waiting) > MAX_BRANCH_DEPTH:
            raise self.cx.refusal(f"branches that differ between lanes nest at most {MAX_BRANCH_DEPTH} deep")
        return waiting

    def _close_loop(self, header: values.Block, waiting: Waiting) -> None:
        for index, masks in self.carried[header.index].items():
            for place in range(1 if self.rejoins[index] else 0, len(masks)):
                self._feed(self.b.block, masks[place], waiting[index][place])

    def _masked_branch(self, source: values.Block, condition: list[Temp]) -> None:
        b = self.b
        near, far = source.successors[0], source.successors[1]
        if near.index > far.index:
            near, far = far, near
            condition = mask_not(b, condition)
        waiting = self._defer(self.waiting, source, far, mask_not(b, condition))
        if self.doors[near.index] is not self.blocks[near.index]:
            waiting = self._defer(waiting, source, near, condition)
            self._save_exec(source)
            self._open_tail()
            self._jump(self.doors[min(waiting)], waiting)
            return
        self._open_tail()
        if self._wants_exec_saved(source):
            saving = b.pinned(self._mask_op("s_and_saveexec"), condition.copy(), 0, KEEP | BARRIER)
            self.saved[self.saves_for[source.index]] = saving.defs
        else:
            self._set_exec("s_and", b.routine.exec + condition)
        if near.index <= source.index:
            self._close_loop(near, waiting)
            self._branch("s_cbranch_execnz", self.blocks[near.index], waiting)
            self._jump(self.doors[min(waiting)], waiting)
        else:
            self._branch("s_cbranch_execz", self.doors[min(waiting)], waiting)
            self._jump(self.blocks[near.index], waiting)


def _furthest(block: values.Block) -> int:
    targets = block.successors
    return max(targets[0].index, targets[-1].index) if targets else 0

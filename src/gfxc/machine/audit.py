"""The machine verifier: what must hold of SSA code after every pass, and of the registers that it is given."""

from __future__ import annotations

from gfxc.machine.allocate import Assignment
from gfxc.machine.copies import CONSTANT0, LANE0, STACK0
from gfxc.machine.emit import Emitter
from gfxc.machine.inst import Inst
from gfxc.machine.print_ssa import node_text, temp_text
from gfxc.machine.ssa import (
    CALL_OP,
    CONSTANT,
    COPY,
    EDGE,
    GLUED,
    MOVE,
    NO_OP,
    PHYSICAL,
    START,
    TO_EXEC,
    UNDEFINED,
    VGPR_SLOT,
    Assembly,
    Block,
    Node,
    Routine,
    Temp,
    first_result_dwords,
)
from gfxc.target.registers import VGPR0


def audit_ssa(routine: Routine, is_selected: bool) -> str:
    """What is wrong, or nothing."""
    homes: dict[int, Block] = {}
    for block in routine.blocks:
        for phi in block.phis:
            homes[phi.id] = block
        for node in block.nodes:
            if is_selected and node.op is NO_OP and node.kind < START:
                return f"{node_text(node)} has no instruction"
            for temp in node.args:
                if temp.file <= VGPR_SLOT and temp.id not in homes:
                    return f"{node_text(node)} reads {temp_text(temp)} before it is made"
            for temp in node.defs:
                if temp.id in homes or temp.node is not node or node.block is not block:
                    return f"{node_text(node)} is not the one maker of {temp_text(temp)}"
                homes[temp.id] = block
        if block.nodes and block.nodes[-1].flags & GLUED:
            return f"{node_text(block.nodes[-1])} is glued to nothing"
    return ""


class Step:
    """Some places are read, and must hold these values. Then others are written, with values or with copies."""

    def __init__(self, node: Node | None) -> None:
        self.node = node
        self.reads: list[tuple[int, Temp]] = []
        self.writes: list[tuple[int, Temp | None]] = []
        self.copies: list[tuple[int, int]] = []


class Recorder(Emitter):
    """Notes the places that emission really uses, so that the audit shares no reasoning with the allocator."""

    def __init__(self, routine: Routine, assignment: Assignment) -> None:
        super().__init__(routine, assignment)
        self.steps: list[Step] = []

    def record(self, block: Block) -> list[Step]:
        self.steps = [Step(None)]
        self.steps[0].writes = [(self.phi_place(phi), phi) for phi in block.phis]
        self.run(block, [])
        leaving = Step(None)
        for node in block.nodes:
            if node.kind == EDGE:
                leaving.reads.extend([(self.phi_place(phi), node.args[at]) for at, phi in enumerate(node.targets)])
        return self.steps + [leaving]

    def flush(self) -> None:
        self.steps.append(Step(None))
        self.steps[-1].copies = [(place, self.sources[index]) for index, place in enumerate(self.destinations)]
        super().flush()

    def emit_node(self, node: Node) -> None:
        super().emit_node(node)
        if node.kind == EDGE or node.kind == MOVE:
            return
        step = Step(node)
        if node.kind == COPY:
            self.flush()
            step.writes = [
                (self.place(temp), temp) for at, temp in enumerate(node.defs) if node.args[at].file > CONSTANT
            ]
        elif node.op is NO_OP or node.op is CALL_OP or node.symbol is not None:
            step.reads = [(self.place(temp), temp) for temp in node.args[2 if node.op is CALL_OP else 0 :]]
            step.writes = [(place, None) for place in node.clobbers]
            step.writes.extend([(self.place(temp), temp) for temp in node.defs])
        elif node.op is self.copier.out[-1].op or not node.flags & TO_EXEC:
            self._operands(node, self.copier.out[-1], step)
        self.steps.append(step)

    def _operands(self, node: Node, inst: Inst, step: Step) -> None:
        first = 0
        for index, width in enumerate(node.source_widths()):
            step.reads.extend([(inst.src[index] + offset, node.args[first + offset]) for offset in range(width)])
            first += width
        step.reads = [read for read in step.reads if read[1].file <= VGPR_SLOT]
        step.reads.extend([(self.place(temp), temp) for temp in node.args[first:]])
        if isinstance(node, Assembly):
            step.writes = [(place, None) for place in node.clobbers]
            for index, output in enumerate(node.outputs):
                step.writes.extend([(inst.dst[index] + offset, temp) for offset, temp in enumerate(output)])
            return
        split = first_result_dwords(node, self.target.mask_dwords)
        for index, temp in enumerate(node.defs):
            step.writes.append((inst.dst[0] + index if index < split else inst.dst[1] + index - split, temp))


def audit_assignment(routine: Routine, assignment: Assignment) -> str:
    """Follows which value each register and slot holds, on all paths. Returns what is wrong, or nothing."""
    recorder = Recorder(routine, assignment)
    steps = [recorder.record(block) for block in routine.blocks]
    values = _values(routine)
    exits: list[dict[int, int] | None] = [None] * len(routine.blocks)
    changed = True
    while changed:
        changed = False
        for block in routine.blocks:
            holds = _agreed(block.linear_predecessors, exits, False)
            holds.update(_agreed(block.logical_predecessors, exits, True))
            for step in steps[block.index]:
                for place, temp in step.reads:
                    if temp.file != UNDEFINED and temp.file != PHYSICAL and holds.get(place) != values[temp.id]:
                        reader = f"a phi after block {block.index}" if step.node is None else node_text(step.node)
                        return f"{reader} does not find {temp_text(temp)} in place {place}"
                _apply(step, holds, values)
            changed = changed or holds != exits[block.index]
            exits[block.index] = holds
    return ""


def _values(routine: Routine) -> list[int]:
    """A number for each temp that its copies share."""
    values = [CONSTANT0 + temp.value if temp.file == CONSTANT else temp.id for temp in routine.temps]
    for block in routine.blocks:
        for node in block.nodes:
            if node.kind == COPY or node.kind == MOVE:
                for index, temp in enumerate(node.defs):
                    if node.args[index].file <= CONSTANT:
                        values[temp.id] = values[node.args[index].id]
    return values


def _agreed(predecessors: list[Block], exits: list[dict[int, int] | None], per_lane: bool) -> dict[int, int]:
    known = [holds for holds in [exits[block.index] for block in predecessors] if holds is not None]
    agreed: dict[int, int] = {}
    for place, value in known[0].items() if known else agreed.items():
        if (VGPR0 <= place < LANE0 or place >= STACK0) == per_lane and all(
            [each.get(place) == value for each in known]
        ):
            agreed[place] = value
    return agreed


def _apply(step: Step, holds: dict[int, int], values: list[int]) -> None:
    moved = [source if source >= CONSTANT0 else holds.get(source, -1) for _, source in step.copies]
    for index, value in enumerate(moved):
        holds[step.copies[index][0]] = value
    for place, temp in step.writes:
        holds[place] = -1 if temp is None else values[temp.id]

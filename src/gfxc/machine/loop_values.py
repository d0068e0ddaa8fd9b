"""What a loop takes over from the code before it: its starting values, and what was hoisted out of it."""

from __future__ import annotations

from typing import Final

from gfxc.machine.liveness import PressureMeter, compute_liveness
from gfxc.machine.ssa import (
    APART,
    BARRIER,
    CONSTANT,
    COPY,
    EDGE,
    GLUED,
    KEEP,
    MOVE,
    NO_OP,
    PHYSICAL,
    VGPR,
    Block,
    Node,
    Routine,
    Temp,
)
from gfxc.target import isa
from gfxc.target import op as ops

_NOT_REPEATABLE: Final = ops.CROSS_LANE | ops.TRANSCENDENTAL | ops.SIDE_EFFECTS | ops.TIED | ops.READS_M0
_MOST_ROUNDS: Final = 3


def vector_edge(block: Block) -> int:
    """The place of the edge that feeds VGPR phis, before which a block's own code ends; or -1."""
    for position, node in enumerate(block.nodes):
        if node.kind == EDGE:
            return position
    return -1


def share_starting_values(routine: Routine) -> None:
    """A loop that may be skipped starts from the constants that it leaves if it is. Set their registers once."""
    for header in routine.blocks:
        preheader = header.preheader
        if (
            preheader is None
            or len(header.logical_predecessors) != 2
            or header.logical_predecessors[0] is not preheader
        ):
            continue
        if len(preheader.logical_predecessors) == 1:
            _share(routine, preheader.logical_predecessors[0], preheader)


def _share(routine: Routine, guard: Block, preheader: Block) -> None:
    position = vector_edge(guard)
    skip, start = guard.nodes[position], preheader.nodes[vector_edge(preheader)]
    places: dict[int, int] = {}  # in `skip`, by the value that the loop leaves instead
    for index, phi in enumerate(skip.targets):
        if skip.args[index].file == CONSTANT:
            for temp in phi.node.args:
                places[_first_version(temp).id] = index
    moves: list[Node] = []
    for index, phi in enumerate(start.targets):
        constant = start.args[index]
        place = places.get(phi.node.args[-1].id, -1)
        if constant.file == CONSTANT and place >= 0 and skip.args[place] is constant:
            moves.append(Node(MOVE, isa.op("v_mov_b32"), [constant], 0, guard))
            start.args[index] = skip.args[place] = routine.define(moves[-1], VGPR, 1)[0]
    guard.nodes[position:position] = moves


def _first_version(temp: Temp) -> Temp:
    """Before the phis of one input that lead out of a loop."""
    return temp.node.args[0] if len(temp.node.args) == 1 and not temp.node.op.srcs else temp


def repeat_invariants(routine: Routine, limit: int) -> None:
    """Where a loop needs more than `limit` VGPRs, it computes again what that frees registers by."""
    for _ in range(_MOST_ROUNDS):
        meter = PressureMeter(routine, VGPR)
        victims: set[int] = set()
        for block in routine.blocks:
            if block.preheader is not None:
                excess = meter.peak(block, block.nodes) - limit
                if excess > 0:
                    _choose(block, excess, victims)
        if not victims:
            return
        for block in routine.blocks:
            _repeat(routine, block, victims)
        _drop_unused(routine, victims)
        compute_liveness(routine)


def _source(temp: Temp) -> Temp | None:
    """The one VGPR that a cheap instruction makes the value from, or the value itself if that needs none."""
    node = temp.node
    if len(node.defs) != 1 or node.op.unit != ops.VALU or node.op.flags & _NOT_REPEATABLE or node.dpp is not None:
        return None
    if node.flags & (KEEP | BARRIER | GLUED) or node.op.name.startswith("v_mbcnt"):
        return None
    source = temp
    for arg in node.args:
        if arg.file == PHYSICAL or (arg.file == VGPR and source is not temp and source is not arg):
            return None
        if arg.file == VGPR:
            source = arg
    return source


def _choose(block: Block, excess: int, victims: set[int]) -> None:
    live = {temp.id for temp in block.live_in}
    families: dict[int, list[Temp]] = {}
    for temp in block.live_in:
        if temp.id in victims:
            excess -= 1
        elif temp.file == VGPR and temp.node.block.loop_depth < block.loop_depth:
            source = _source(temp)
            if source is not None:
                families.setdefault(source.id, []).append(temp)
    for source_id, members in families.items():
        gain = len(members) - (source_id not in live)
        if excess > 0 and gain > 0 and source_id not in victims:
            if not any([member.id in families and member.id != source_id for member in members]):
                victims.update([member.id for member in members])
                excess -= gain


def _repeat(routine: Routine, block: Block, victims: set[int]) -> None:
    if not any([temp.id in victims for temp in block.live_in]):
        return
    again: dict[int, Temp] = {}
    nodes: list[Node] = []
    for node in block.nodes:
        if node.kind != EDGE:
            for index, temp in enumerate(node.args):
                if temp.id in victims and temp.node.block is not block:
                    if temp.id not in again:
                        twin = temp.node.twin(block)
                        twin.flags = nodes[-1].flags & GLUED if nodes else 0
                        again[temp.id] = routine.define(twin, VGPR, 1)[0]
                        nodes.append(twin)
                    node.args[index] = again[temp.id]
        nodes.append(node)
    block.nodes = nodes


def _drop_unused(routine: Routine, victims: set[int]) -> None:
    for block in routine.blocks:
        for node in block.nodes:
            for temp in node.args:
                victims.discard(temp.id)
    for block in routine.blocks:
        block.nodes = [node for node in block.nodes if not node.defs or node.defs[0].id not in victims]


def part_starting_values(routine: Routine) -> None:
    """Copies those that a wide load fetches. Left where they arrive, they would keep other wide loads out."""
    copies: dict[int, Node] = {}
    for block in routine.blocks:
        for edge in block.nodes:
            if edge.kind == EDGE and edge.args:
                edge.args = [_parted(routine, temp, copies) for temp in edge.args]
    for block in routine.blocks:
        nodes: list[Node] = []
        for node in block.nodes:
            nodes.append(node)
            nodes.extend([copies[temp.id] for temp in node.defs if temp.id in copies])
        block.nodes = nodes
    compute_liveness(routine)


def _parted(routine: Routine, temp: Temp, copies: dict[int, Node]) -> Temp:
    load = temp.node
    if temp.file != VGPR or len(load.defs) < 2 or load.access is None or load.block.loop_depth or load.flags & GLUED:
        return temp
    if temp.id not in copies:
        copy = copies[temp.id] = Node(COPY, NO_OP, [temp], 0, load.block)
        copy.flags = APART
        routine.define(copy, VGPR, 1)
    return copies[temp.id].defs[0]

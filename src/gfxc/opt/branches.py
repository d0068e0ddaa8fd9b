"""Tidying a control-flow graph that has no switches."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir.cfg import is_loop_header, sort_blocks
from gfxc.ir.values import NO_BLOCKS, NO_VALUES, Block, Function, Value, poison
from gfxc.opt.edit import is_instruction, make_jump, phis, rename_incoming, replace, resolve, same_value, sweep
from gfxc.opt.effects import has_side_effects


def tidy_branches(function: Function) -> None:
    """Fold decided branches and trivial phis, merge chains of blocks, and drop empty and unreachable ones.

    Afterwards the body is as `sort_blocks` leaves it.
    """
    sort_blocks(function)
    while True:
        if _fold_forwards(function):
            sort_blocks(function)
            continue
        if _merge_chains(function):
            sort_blocks(function)
        if not _skip_empty_blocks(function):
            return
        sort_blocks(function)


def prune_dead_ends(function: Function) -> None:
    """Never branch towards an `unreachable` that no side effect precedes."""
    sort_blocks(function)
    body = function.body
    doomed = [False] * len(body)
    for index in range(len(body) - 1, -1, -1):
        terminator = body[index].terminator
        alive = [successor for successor in terminator.blocks if not doomed[successor.index]]
        if len(alive) != len(terminator.blocks):
            if alive:
                make_jump(terminator, alive[0])
            else:
                terminator.op = ir.UNREACHABLE
                terminator.args = NO_VALUES
                terminator.blocks = NO_BLOCKS
        if terminator.op == ir.UNREACHABLE:
            doomed[index] = not any(has_side_effects(value) for value in body[index].instructions[:-1])


def fold_branch(terminator: Value) -> bool:
    """Make a conditional branch unconditional if it can go only one way."""
    if len(terminator.blocks) != 2:
        return False
    condition = resolve(terminator.args[0])
    if condition.op == ir.CONST_INT:
        make_jump(terminator, terminator.blocks[1 - condition.imm])
    elif condition.op < ir.ARGUMENT or terminator.blocks[0] is terminator.blocks[1]:
        make_jump(terminator, terminator.blocks[0])
    else:
        return False
    return True


def live_predecessors(block: Block, live: list[bool]) -> list[Block]:
    """In a walk over the sorted body: those that are not known to be dead or to have dropped their edge."""
    found: list[Block] = []
    for source in block.predecessors:
        successors = source.successors
        if found and found[-1] is source:
            continue
        if source.index >= block.index or (live[source.index] and (successors[0] is block or successors[-1] is block)):
            found.append(source)
    return found


def prune_phi(phi: Value, predecessors: list[Block]) -> None:
    """Drop the inputs of edges that no longer exist."""
    if len(phi.blocks) != len(predecessors):
        inputs = {source: phi.args[index] for index, source in enumerate(phi.blocks)}
        phi.args = [inputs[source] for source in predecessors]
        phi.blocks = predecessors.copy()


def only_input(phi: Value) -> Value | None:
    """The one value that a phi can take, if there is just one."""
    only: Value | None = None
    undefined: Value | None = None
    for arg in phi.args:
        value = resolve(arg)
        if value.op == ir.POISON or value.op == ir.UNDEF:
            if undefined is None or value.op == ir.UNDEF:
                undefined = value
        elif value is not phi:
            if only is not None and not same_value(only, value):
                return None
            only = value
    if only is None:
        return poison(phi.type) if undefined is None else undefined
    # An instruction that reaches the phi on just some edges need not dominate it.
    return None if undefined is not None and is_instruction(only) else only


def _fold_forwards(function: Function) -> bool:
    """Fold phis and branches in one walk. Say whether that needs another look."""
    body = function.body
    live = [False] * len(body)
    live[0] = True
    folded = False
    replaced = False
    decided = False
    for block in body:
        if not live[block.index]:
            if not is_loop_header(block):
                continue
            live[block.index] = True  # an irreducible cycle may still lead here
        elif block.instructions[0].op == ir.PHI:
            predecessors = live_predecessors(block, live) if folded else block.predecessors
            for phi in phis(block):
                prune_phi(phi, predecessors)
                only = only_input(phi)
                if only is not None:
                    replace(phi, only)
                    replaced = True
                    decided = decided or only.op < ir.ARGUMENT
        folded = fold_branch(block.terminator) or folded
        for successor in block.successors:
            live[successor.index] = True
    if replaced:
        sweep(function)
    return folded or decided


def _merge_chains(function: Function) -> bool:
    renamed: dict[Block, Block] = {}
    for block in function.body:
        while len(block.successors) == 1 and len(block.successors[0].predecessors) == 1 and block not in renamed:
            successor = block.successors[0]
            block.instructions.pop()
            block.instructions.extend(successor.instructions)
            renamed[successor] = block
    if renamed:
        for block in function.body:
            if block not in renamed:
                rename_incoming(block, renamed)
    return len(renamed) > 0


def _skip_empty_blocks(function: Function) -> bool:
    body = function.body
    renamed: dict[Block, Block] = {}
    changed = False
    for index in range(len(body) - 1, 0, -1):
        block = body[index]
        terminator = block.instructions[0]
        if len(terminator.blocks) != 1 or terminator.op != ir.BR or is_loop_header(block):
            continue
        target = terminator.blocks[0]
        if target.instructions[0].op == ir.PHI:
            # The phis must still tell the edges apart, and must not grow.
            source = block.predecessors[0]
            if len(block.predecessors) > 1 or target in source.successors:
                continue
            renamed[block] = source
        for source in block.predecessors:
            edge = source.terminator
            edge.blocks = [target if successor is block else successor for successor in edge.blocks]
            if edge.metadata is None:
                edge.metadata = terminator.metadata  # a latch's says how to unroll the loop
            fold_branch(edge)
        changed = True
    if renamed:
        for block in reversed(renamed):
            renamed[block] = renamed.get(renamed[block], renamed[block])
        for block in body:
            rename_incoming(block, renamed)
    return changed

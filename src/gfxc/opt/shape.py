"""The control-flow graph as instruction selection takes it.

After `shape_cfg`:
- Every block is reachable, and ends in a branch or in the function's one return, which is the last block.
  A conditional branch has two targets and a condition that is not a constant.
- The graph is reducible. Each loop has a preheader, which only jumps to the header, and one latch, which is
  in no inner loop.
- A phi has at least two inputs, in the order of its block's predecessors, which is that of the body.
- The body is in topological order but for back edges. A loop is contiguous from header to latch. With inner loops
  taken as single nodes, what a node dominates within its loop follows it directly.
- Blocks have their index, predecessors, dominator and loop, and values their ids.
"""

from __future__ import annotations

from gfxc.errors import Error
from gfxc.ir import opcodes as ir
from gfxc.ir.cfg import compute_dominators, compute_predecessors, find_loops, sort_blocks
from gfxc.ir.limits import MAX_LOOP_DEPTH
from gfxc.ir.types import I1, VOID, VOID_TYPE
from gfxc.ir.values import NO_VALUES, Block, Function, Loop, Value, const_int, poison
from gfxc.opt.branches import prune_dead_ends, tidy_branches
from gfxc.opt.edit import branch, join_edges, make_jump, new_phi, phis
from gfxc.opt.reducible import make_reducible
from gfxc.opt.switches import lower_switches


def shape_cfg(function: Function) -> None:
    lower_switches(function)
    for block in function.body:
        if block.terminator.op == ir.UNREACHABLE:
            prune_dead_ends(function)
            break
    returns = _merge_returns(function)
    loops = shape_loops(function)
    if returns and function.body[-1].terminator.op != ir.RET and _exit_endless_loops(function, loops):
        _merge_returns(function)
        shape_loops(function)
    function.number()


def shape_loops(function: Function) -> list[Loop]:
    """All of `shape_cfg` but for switches, returns and ids. Returns the loops, outer before inner."""
    tidy_branches(function)
    loops = find_loops(function)
    if loops is None:
        make_reducible(function)
        return shape_loops(function)
    count = len(function.body)
    for loop in loops:
        if loop.depth > MAX_LOOP_DEPTH:
            raise Error(f"loops nest at most {MAX_LOOP_DEPTH} deep")
        _add_preheader_and_latch(function, loop)
    if len(function.body) != count:
        sort_blocks(function)
    compute_dominators(function)
    _lay_out(function)
    for block in function.body:
        if block.instructions[0].op == ir.PHI:
            _order_phi_inputs(block)
    return loops


def _merge_returns(function: Function) -> bool:
    """Say whether the function has a return."""
    ends = [block for block in function.body if not block.successors]
    if not ends:
        return False
    if len(ends) == 1 and ends[0].terminator.op == ir.RET:
        return True
    last = Block("return")
    type = function.result_type
    if type.kind != VOID:
        results = [end.terminator.args[0] if end.terminator.op == ir.RET else poison(type) for end in ends]
        last.instructions.append(new_phi(type, results, ends))
    ret = Value(ir.RET, VOID_TYPE, last.instructions.copy())
    ret.position = ends[0].terminator.position
    last.instructions.append(ret)
    for end in ends:
        make_jump(end.terminator, last)
    function.body.append(last)
    return True


def _add_preheader_and_latch(function: Function, loop: Loop) -> None:
    header = loop.header
    outside = [source for source in header.predecessors if source.index < header.index]
    inside = header.predecessors[len(outside) :]
    if len(outside) > 1 or len(outside[0].successors) > 1:
        loop.preheader = join_edges(header, outside)
        loop.preheader.loop = loop.parent
        function.body.append(loop.preheader)
    if len(inside) > 1 or inside[0].loop is not loop:
        loop.latch = join_edges(header, inside)
        loop.latch.loop = loop
        loop.latch.terminator.metadata = inside[-1].terminator.metadata
        function.body.append(loop.latch)


def _lay_out(function: Function) -> None:
    """A preorder of the dominator tree in which a loop, as a whole, is the parent of the blocks that it exits to."""
    body = function.body
    # Lists of children in body order, linked through `sibling`. Those of a whole loop are kept at its header.
    first_child = [-1] * len(body)
    first_after_loop = [-1] * len(body)
    sibling = [-1] * len(body)
    for index in range(len(body) - 1, 0, -1):
        block = body[index]
        level = block.loop
        if level is not None and level.header is block:
            level = level.parent
        parent = block.dominator
        assert parent is not None
        children = first_child
        left = parent.loop
        while left is not None and left is not level:
            parent = left.header
            children = first_after_loop
            left = left.parent
        sibling[index] = children[parent.index]
        children[parent.index] = index
    order: list[Block] = []
    stack = [0]
    while stack:
        index = stack.pop()
        if index >= 0:
            order.append(body[index])
            stack.append(sibling[index])
            stack.append(first_after_loop[index])
            stack.append(first_child[index])
    function.body = order
    compute_predecessors(function)


def _order_phi_inputs(block: Block) -> None:
    predecessors = block.predecessors
    for phi in phis(block):
        if phi.blocks != predecessors:
            inputs = {source: phi.args[index] for index, source in enumerate(phi.blocks)}
            phi.args = [inputs[source] for source in predecessors]
            phi.blocks = predecessors.copy()


def _exit_endless_loops(function: Function, loops: list[Loop]) -> bool:
    """Give them an exit that is never taken, so that every block leads to the return. Say whether there is one."""
    body = function.body
    if all(block.successors for block in body):
        return False
    for loop in loops:
        end = loop.latch.index
        if loop.parent is None and all(
            successor.index <= end for block in body[loop.header.index : end + 1] for successor in block.successors
        ):
            never = Block("")
            never.instructions.append(Value(ir.UNREACHABLE, VOID_TYPE, NO_VALUES))
            body.append(never)
            always = Value(ir.FREEZE, I1, [const_int(I1, 1)])
            loop.latch.instructions[-1:] = [always, branch(always, loop.header, never)]
    return True

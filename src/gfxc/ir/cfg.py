"""Analyses of a function's control flow: predecessors, block order, dominators and natural loops."""

from __future__ import annotations

from gfxc.ir.values import Block, Function, Loop


def compute_predecessors(function: Function) -> None:
    """Set each block's index, and list its predecessors in body order, once per edge."""
    index = 0
    for block in function.body:
        block.index = index
        block.predecessors = []
        index += 1
    for block in function.body:
        for successor in block.successors:
            successor.predecessors.append(block)


class DepthFirst:
    """A depth-first walk from the entry. Blocks must have their indices."""

    def __init__(self, body: list[Block]) -> None:
        self.preorder = [body[0]]
        self.postorder: list[Block] = []
        self.number = [-1] * len(body)  # by block index: the place in preorder, or -1 if unreachable
        self.parent = [0]  # by place in preorder
        self.number[0] = 0
        visited = [0] * len(body)  # how many of a block's successors
        stack = [body[0]]
        while stack:
            block = stack[-1]
            successors = block.successors
            step = visited[block.index]
            if step == len(successors):
                self.postorder.append(stack.pop())
                continue
            visited[block.index] = step + 1
            # Taking the later of two blocks first lets the reverse postorder keep the order of the source.
            if len(successors) == 2 and successors[0].index < successors[1].index:
                step = 1 - step
            successor = successors[step]
            if self.number[successor.index] < 0:
                self.number[successor.index] = len(self.preorder)
                self.preorder.append(successor)
                self.parent.append(self.number[block.index])
                stack.append(successor)


def sort_blocks(function: Function) -> None:
    """Put the body in reverse postorder without its unreachable blocks, and compute predecessors.

    Phis keep their inputs from the blocks that were dropped, whose index becomes -1.
    """
    body = function.body
    for index in range(len(body)):
        body[index].index = index
    order = DepthFirst(body).postorder
    order.reverse()
    if len(order) != len(body):
        for block in body:
            block.index = -1
    function.body = order
    compute_predecessors(function)


class Dominators:
    """Answers questions about the dominator tree for as long as the blocks keep their indices."""

    def __init__(self, first: list[int], size: list[int]) -> None:
        self.first = first  # by block index: the place in a preorder of the tree, or -1 if unreachable
        self.size = size  # of the block's subtree

    def reachable(self, block: Block) -> bool:
        return self.first[block.index] >= 0

    def dominates(self, a: Block, b: Block) -> bool:
        """A block dominates itself and, as in LLVM, every unreachable block."""
        place = self.first[b.index]
        start = self.first[a.index]
        return place < 0 or start <= place < start + self.size[a.index]


def compute_dominators(function: Function) -> Dominators:
    """Set each block's index, predecessors and immediate dominator."""
    compute_predecessors(function)
    body = function.body
    walk = DepthFirst(body)
    order = walk.preorder
    immediate = _immediate_dominators(walk)
    for block in body:
        block.dominator = None
    first = [-1] * len(body)
    size = [0] * len(body)
    for place in range(len(order) - 1, 0, -1):
        block = order[place]
        dominator = order[immediate[place]]
        block.dominator = dominator
        size[block.index] += 1
        size[dominator.index] += size[block.index]
    size[0] += 1
    first[0] = 0
    free = [1] * len(order)  # by place in the walk: where the block's next child goes
    for place in range(1, len(order)):
        index = order[place].index
        start = free[immediate[place]]
        first[index] = start
        free[immediate[place]] = start + size[index]
        free[place] = start + 1
    return Dominators(first, size)


def _immediate_dominators(walk: DepthFirst) -> list[int]:
    """Lengauer and Tarjan's algorithm with path compression, on places in the walk's preorder."""
    count = len(walk.preorder)
    semi = list(range(count))
    best = semi.copy()
    ancestor = [-1] * count
    immediate = [0] * count
    bucket = [-1] * count  # linked through `following`
    following = [-1] * count
    path: list[int] = []
    for node in range(count - 1, 0, -1):
        lowest = node
        for predecessor in walk.preorder[node].predecessors:
            source = walk.number[predecessor.index]
            if source >= 0:
                lowest = min(lowest, semi[_evaluate(source, ancestor, best, semi, path)])
        semi[node] = lowest
        following[node] = bucket[lowest]
        bucket[lowest] = node
        parent = walk.parent[node]
        ancestor[node] = parent
        waiting = bucket[parent]
        bucket[parent] = -1
        while waiting >= 0:
            found = _evaluate(waiting, ancestor, best, semi, path)
            immediate[waiting] = found if semi[found] < semi[waiting] else parent
            waiting = following[waiting]
    for node in range(1, count):
        if immediate[node] != semi[node]:
            immediate[node] = immediate[immediate[node]]
    return immediate


def _evaluate(node: int, ancestor: list[int], best: list[int], semi: list[int], path: list[int]) -> int:
    """The node with the lowest semidominator on the linked path above `node`."""
    step = node
    while ancestor[step] >= 0 and ancestor[ancestor[step]] >= 0:
        path.append(step)
        step = ancestor[step]
    while path:
        step = path.pop()
        above = ancestor[step]
        if semi[best[above]] < semi[best[step]]:
            best[step] = best[above]
        ancestor[step] = ancestor[above]
    return best[node]


def find_loops(function: Function) -> list[Loop] | None:
    """Set each block's innermost loop; return the loops, outer before inner, or None if the graph is irreducible.

    The body must be as `sort_blocks` leaves it. Where a loop has several back edges or ways in,
    its latch and preheader are just one of them.
    """
    body = function.body
    for block in body:
        block.loop = None
    loops: list[Loop] = []
    leader = list(range(len(body)))  # union-find: the header of the outermost loop found so far
    for index in range(len(body) - 1, -1, -1):
        header = body[index]
        if not is_loop_header(header):
            continue
        loop = Loop(header, None)
        header.loop = loop
        loops.append(loop)
        work: list[Block] = []
        for predecessor in header.predecessors:
            if predecessor.index >= index:
                loop.latch = predecessor
                work.append(predecessor)
            else:
                loop.preheader = predecessor
        while work:
            member = body[_find_leader(leader, work.pop().index)]
            if member is header:
                continue
            if member.index < index:
                return None
            leader[member.index] = index
            inner = member.loop
            if inner is None:
                member.loop = loop
            else:
                inner.parent = loop
            work.extend(member.predecessors)
    loops.reverse()
    for loop in loops:
        loop.depth = 1 if loop.parent is None else loop.parent.depth + 1
    return loops


def is_loop_header(block: Block) -> bool:
    """Whether an edge leads back to the block, in a sorted body."""
    predecessors = block.predecessors
    return len(predecessors) > 0 and predecessors[-1].index >= block.index


def _find_leader(leader: list[int], index: int) -> int:
    while leader[index] != index:
        leader[index] = leader[leader[index]]
        index = leader[index]
    return index

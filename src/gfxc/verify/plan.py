"""What the interpreter works out about a function once, for all its runs."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir.cfg import find_loops, sort_blocks
from gfxc.ir.values import Block, Function, Value
from gfxc.verify.modes import FloatRules

Turn = tuple[int, ...]


class Plan:
    """Work-items wait at edges, and those with the earliest turn run next.

    A loop's blocks take their turns together, with its back edges last. So work-items that have parted meet again
    as early as they can, which is where barriers and cross-lane operations expect them.
    """

    def __init__(self, function: Function, entry: Function, fast_math: bool) -> None:
        sort_blocks(function)
        function.number()
        is_reducible = find_loops(function) is not None
        self.rules = FloatRules(function, entry, fast_math)
        self.turns: list[Turn] = []  # by block
        self.back_turns: list[Turn] = []
        self.used: set[Value] = set()
        self.escaping: set[Value] = set()  # used in another block or by a phi
        self.phis: dict[Block, list[Value]] = {}
        cycles = {} if is_reducible else _cycles(function)
        for block in function.body:
            loop = block.loop if is_reducible else None
            if cycles:
                prefix: Turn = (cycles[block],)
            elif loop is not None and loop.header is block:
                outer = self.turns[loop.parent.header.index][:-1] if loop.parent else ()
                prefix = (*outer, block.index)
            else:
                prefix = self.turns[loop.header.index][:-1] if loop else ()
            self.turns.append((*prefix, block.index))
            self.back_turns.append((*prefix, len(function.body), block.index))
            self.phis[block] = [value for value in block.instructions if value.op == ir.PHI]
            for value in block.instructions:
                self.used.update(value.args)
                self.escaping.update(each for each in value.args if each.block is not block or value.op == ir.PHI)

    def turn(self, source: Block, target: Block) -> Turn:
        return (self.back_turns if target.index <= source.index else self.turns)[target.index]


def _cycles(function: Function) -> dict[Block, int]:
    """For each block, the index of the first of those that it both reaches and is reached from."""
    firsts: dict[Block, int] = {}
    for first in function.body:
        pending = [first]
        while pending:
            block = pending.pop()
            if block not in firsts:
                firsts[block] = first.index
                pending += block.predecessors
    return firsts

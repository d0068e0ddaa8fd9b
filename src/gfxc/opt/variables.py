"""Mutable variables, as a step on the way to SSA form.

A pass puts reads and writes where it likes, copies code freely, and then has `Variables.to_ssa` place the phis.
"""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.cfg import compute_dominators, sort_blocks
from gfxc.ir.types import VOID_TYPE, Type
from gfxc.ir.values import NO_VALUES, Block, Function, Value
from gfxc.opt.edit import new_phi, remove, replace, sweep

READ: Final = -2  # an opcode; imm: the variable
WRITE: Final = -3  # an opcode; imm: the variable; args: the value


class Variables:
    def __init__(self) -> None:
        self.types: list[Type] = []

    def declare(self, type: Type) -> int:
        self.types.append(type)
        return len(self.types) - 1

    def read(self, variable: int) -> Value:
        return Value(READ, self.types[variable], NO_VALUES, variable)

    def write(self, variable: int, value: Value) -> Value:
        return Value(WRITE, VOID_TYPE, [value], variable)

    def to_ssa(self, function: Function) -> None:
        """Cytron's construction. Some of the phis may be dead or trivial."""
        sort_blocks(function)
        dominators = compute_dominators(function)
        placed = self._place_phis(function.body)
        order = function.body.copy()
        for block in function.body:
            order[dominators.first[block.index]] = block
        self._rename(order, placed)
        for block in function.body:
            block.instructions = placed[block.index] + block.instructions
        sweep(function)

    def _place_phis(self, body: list[Block]) -> list[list[Value]]:
        """By block index. Each phi has its variable in `imm`."""
        writers: list[list[Block]] = [[] for _ in self.types]
        crosses_blocks = [False] * len(self.types)
        for block in body:
            for value in block.instructions:
                if value.op == READ or value.op == WRITE:
                    blocks = writers[value.imm]
                    if not blocks or blocks[-1] is not block:
                        if value.op == READ:
                            crosses_blocks[value.imm] = True
                        else:
                            blocks.append(block)
        frontiers = _dominance_frontiers(body)
        placed: list[list[Value]] = [[] for _ in body]
        for variable, work in enumerate(writers):
            while work and crosses_blocks[variable]:
                for join in frontiers[work.pop().index]:
                    here = placed[join.index]
                    if not here or here[-1].imm != variable:
                        here.append(new_phi(self.types[variable], [], []))
                        here[-1].imm = variable
                        work.append(join)
        return placed

    def _rename(self, order: list[Block], placed: list[list[Value]]) -> None:
        """`order` is a preorder of the dominator tree."""
        current = [Value(ir.UNDEF, type, NO_VALUES) for type in self.types]
        undo: list[tuple[int, Value]] = []
        path: list[tuple[Block, int]] = []  # the dominators, each with the length of `undo` before it
        for block in order:
            while path and path[-1][0] is not block.dominator:
                length = path.pop()[1]
                while len(undo) > length:
                    variable, earlier = undo.pop()
                    current[variable] = earlier
            path.append((block, len(undo)))
            for phi in placed[block.index]:
                undo.append((phi.imm, current[phi.imm]))
                current[phi.imm] = phi
            for value in block.instructions:
                if value.op == READ:
                    replace(value, current[value.imm])
                elif value.op == WRITE:
                    undo.append((value.imm, current[value.imm]))
                    current[value.imm] = value.args[0]
                    remove(value)
            for successor in block.successors:
                for phi in placed[successor.index]:
                    phi.args.append(current[phi.imm])
                    phi.blocks.append(block)


def _dominance_frontiers(body: list[Block]) -> list[list[Block]]:
    frontiers: list[list[Block]] = [[] for _ in body]
    for join in body:
        for source in join.predecessors:
            runner: Block | None = source
            while runner is not None and runner is not join.dominator:
                frontier = frontiers[runner.index]
                if frontier and frontier[-1] is join:
                    break
                frontier.append(join)
                runner = runner.dominator
    return frontiers

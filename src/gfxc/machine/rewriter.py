"""The tools of selection's patterns, which run from a block's last node to its first and keep use counts right."""

from __future__ import annotations

from gfxc.machine.ssa import CONSTANT, GLUED, MACHINE, NOWHERE, VGPR, Node, Routine, Temp, operand_widths
from gfxc.target import isa
from gfxc.target.constants import inline_constant
from gfxc.target.op import B32, Op
from gfxc.target.registers import NONE


class Rewriter:
    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.target = routine.target
        self.mask_dwords = routine.target.mask_dwords
        self.mask_suffix = "_b32" if self.mask_dwords == 1 else "_b64"
        self.scalar_reads = 2 if self.target.has("two_constants") else 1
        self.block = NOWHERE
        self.earlier: list[Node] = []  # new nodes that go before the one at hand
        self.unselected: list[Node] = []  # the block's, up to the one at hand
        self.bound = [routine.undefined] * 4  # what the names of the rule being matched stand for
        self.bound_mask = 0

    def has(self, name: str) -> bool:
        return isa.has(self.target, isa.op(name))

    def only_use(self, temp: Temp, kind: int) -> bool:
        """Whether the value comes from a node of that kind which would be dead without this use."""
        return temp.node.kind == kind and temp.uses == 1 and temp.node.block is self.block

    def become(self, node: Node, name: str, args: list[Temp]) -> None:
        for temp in args:
            temp.uses += 1
        for temp in node.args:
            temp.uses -= 1
        node.args = args
        self.rename(node, name)

    def rename(self, node: Node, name: str) -> None:
        node.kind = MACHINE
        node.op = isa.op(name)
        node.imm = 0
        node.widths = operand_widths(node.op, self.mask_dwords)

    def replace_arg(self, node: Node, index: int, temp: Temp) -> None:
        node.args[index].uses -= 1
        node.args[index] = temp
        temp.uses += 1

    def prepend(self, name: str, args: list[Temp], file: int, count: int) -> Node:
        """A node that is glued to the next."""
        node = Node(MACHINE, isa.op(name), [], 0, self.block)
        self.become(node, name, args)
        self.routine.define(node, file, count)
        node.flags = GLUED
        self.earlier.append(node)
        return node

    def add_unselected(self, kind: int, op: Op, args: list[Temp], imm: int, file: int) -> Temp:
        node = Node(kind, op, args, imm, self.block)
        for temp in args:
            temp.uses += 1
        self.unselected.append(node)
        return self.routine.define(node, file, 1)[0]

    def fuse(self, node: Node, name: str, args: list[Temp]) -> bool:
        """Become a vector instruction, if the target has it and its operands need no moves to VGPRs."""
        reads = 0
        for index, temp in enumerate(args):
            if temp.file != VGPR and args.index(temp) == index:
                reads += temp.file != CONSTANT or inline_constant(temp.value, B32, self.target) == NONE
        if reads > self.scalar_reads or not self.has(name):
            return False
        self.become(node, name, args)
        return True

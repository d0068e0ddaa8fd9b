"""Adds nodes to a routine. Equal pure nodes are made once, and those that a loop does not change go before it."""

from __future__ import annotations

from gfxc.errors import Error
from gfxc.ir.limits import MAX_FUNCTION_NODES
from gfxc.ir.types import Type
from gfxc.machine.ssa import (
    COPY,
    KEEP,
    MACHINE,
    NO_OP,
    NOWHERE,
    ORDERED,
    SGPR,
    VGPR,
    Block,
    Node,
    Routine,
    Temp,
    operand_widths,
    same_temps,
)
from gfxc.target import isa
from gfxc.target.op import TAKES_SGPR, Op


class Builder:
    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.target = routine.target
        self.mask_dwords = routine.target.mask_dwords
        self.block = NOWHERE
        self.nodes = NOWHERE.nodes  # where new ones go
        self.position = 0  # of the instruction being lowered
        self.made = 0
        self.numbered: dict[int, Node] = {}
        # Vectors of odd elements, by their last dword's id: the type, the dwords, and the bits that they came from.
        self.spread: dict[int, tuple[Type, list[Temp], list[Temp]]] = {}
        self.undefined = routine.undefined
        self.zero = routine.constant(0)
        self.one = routine.constant(1)
        self.ones = routine.constant(-1)
        self.no_lanes = [self.zero] * self.mask_dwords
        self.all_lanes = [self.ones] * self.mask_dwords

    def enter(self, block: Block) -> None:
        self.block = block
        self.nodes = block.nodes

    def constant(self, bits: int) -> Temp:
        return self.routine.constant(bits)

    def constants(self, value: int, count: int) -> list[Temp]:
        """A number of any size, as `count` dwords."""
        return [self.routine.constant(value >> 32 * index) for index in range(count)]

    def has(self, name: str) -> bool:
        """Whether the target has an instruction."""
        return isa.has(self.target, isa.op(name))

    def place(self, kind: int, op: Op, args: list[Temp], imm: int = 0, flags: int = 0) -> Node:
        """A node that stays where it is put. The caller defines its results."""
        node = self._new_node(kind, op, args, imm, flags, self.block)
        self.nodes.append(node)
        return node

    def pure(self, kind: int, op: Op, args: list[Temp], imm: int = 0, bits: int = 0, flags: int = 0) -> Node:
        """A node that depends on its args alone. If it is new it has no results yet, and the caller defines them."""
        key = (kind + 64 * op.id + 8191 * imm) & 0xFFFFFFFFFF
        latest = -1
        for temp in args:
            key = (key * 1000003 + temp.id) & 0xFFFFFFFFFF
            if temp.node.block.index > latest:
                latest = temp.node.block.index
        node = self.numbered.get(key)
        block = self.block
        if node is not None and node.block.index <= block.index <= node.block.scope_end:
            if node.kind == kind and node.op is op and node.imm == imm and node.bits == bits:
                if same_temps(node.args, args):
                    node.flags &= flags
                    return node
        nodes = self.nodes
        while block.preheader is not None and latest <= block.preheader.index:
            block = block.preheader
            nodes = block.nodes
        node = self.numbered[key] = self._new_node(kind, op, args, imm, flags, block)
        node.bits = bits
        nodes.append(node)
        return node

    def count_made(self, nodes: int) -> None:
        self.made += nodes
        if self.made > MAX_FUNCTION_NODES:
            raise Error(f"the function needs more than {MAX_FUNCTION_NODES} machine instructions")

    def _new_node(self, kind: int, op: Op, args: list[Temp], imm: int, flags: int, block: Block) -> Node:
        self.count_made(1)
        node = Node(kind, op, args, imm, block)
        node.flags = flags
        node.position = self.position
        return node

    def generic(self, kind: int, args: list[Temp], file: int, count: int, imm: int = 0) -> list[Temp]:
        node = self.pure(kind, NO_OP, args, imm)
        return node.defs if node.defs else self.routine.define(node, file, count)

    def instruction(
        self, name: str, args: list[Temp], imm: int = 0, bits: int = 0, kind: int = MACHINE, flags: int = 0
    ) -> list[Temp]:
        """A pure instruction's results. `args` are the dwords of all its sources, constants and SGPRs as they come."""
        node = self.pure(kind, isa.op(name), args, imm, bits, flags)
        return node.defs if node.defs else self.define_results(node)

    def value(self, name: str, args: list[Temp]) -> Temp:
        """The same for a result of one dword."""
        return self.instruction(name, args)[0]

    def pinned(self, name: str, args: list[Temp], imm: int = 0, flags: int = 0) -> Node:
        """An instruction that is neither shared nor hoisted: it depends on the active lanes, or has modifiers."""
        node = self.place(MACHINE, isa.op(name), args, imm, flags)
        self.define_results(node)
        return node

    def effect(self, name: str, args: list[Temp], imm: int = 0) -> Node:
        """An instruction that keeps its place among memory accesses and other effects."""
        return self.pinned(name, args, imm, KEEP | ORDERED)

    def define_results(self, node: Node) -> list[Temp]:
        node.widths = operand_widths(node.op, self.mask_dwords)
        defs: list[Temp] = []
        for slot in node.op.dsts:
            file = SGPR if slot.takes & TAKES_SGPR else VGPR
            for _ in range(slot.dwords or self.mask_dwords):
                defs.append(self.routine.temp(file, node))
        node.defs = defs
        return defs

    def copy(self, temps: list[Temp], file: int) -> list[Temp]:
        """New values that no pattern sees through."""
        copies = self.routine.define(self.place(COPY, NO_OP, temps.copy()), file, len(temps))
        for index, temp in enumerate(temps):
            copies[index].zeros = temp.zeros
            copies[index].signs = temp.signs
        return copies

    def copy_to_registers(self, temps: list[Temp], file: int, first: int, flags: int) -> list[Temp]:
        """Values in the fixed registers from `first` on. With GLUED, the node that reads them must come next."""
        node = self.place(COPY, NO_OP, temps.copy(), 0, flags)
        node.defs = [self.routine.temp(file, node, first + index) for index in range(len(temps))]
        return node.defs

    def scalar(self, temp: Temp) -> Temp:
        """A value that all active lanes share, outside the VGPRs."""
        if temp.file != VGPR:
            return temp
        result = self.value("v_readfirstlane_b32", [temp])
        result.zeros = temp.zeros
        result.signs = temp.signs
        return result

    def scalars(self, temps: list[Temp]) -> list[Temp]:
        for temp in temps:
            if temp.file == VGPR:
                return [self.scalar(each) for each in temps]
        return temps

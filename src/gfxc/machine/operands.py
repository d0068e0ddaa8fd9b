"""Moves to registers the constants and scalars that an instruction cannot take where they are."""

from __future__ import annotations

from typing import Final

from gfxc.machine.inst import Sdwa
from gfxc.machine.ssa import (
    CONSTANT,
    COPY,
    EDGE,
    GLUED,
    MOVE,
    NO_OP,
    NOWHERE,
    PHYSICAL,
    SGPR,
    TUPLE,
    UNDEFINED,
    VGPR,
    Block,
    Node,
    Routine,
    Temp,
    same_temps,
)
from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target.constants import inline_constant
from gfxc.target.op import TAKES_INLINE, TAKES_LITERAL, TAKES_SGPR, TAKES_VGPR, Slot
from gfxc.target.processors import Target
from gfxc.target.registers import LITERAL, NONE

_MOST_HOISTED: Final = (24, 12)  # out of one nest of loops, by register file
_REUSE_DISTANCE: Final = 200  # nodes, outside loops


def slot_constant(args: list[Temp], first: int, width: int, slot: Slot, target: Target) -> int:
    """The inline constant for constant dwords, or LITERAL if `literal_bits` gives them, or NONE."""
    if slot.takes == TAKES_LITERAL:
        return LITERAL
    type = slot.type
    low = args[first].value
    if width == 1:
        inline = inline_constant(low & 0xFFFF if type <= ops.BF16 else low, type, target)
        return LITERAL if inline == NONE else inline
    high = args[first + 1].value
    if width > 2 or type == ops.PK_F32:
        for index in range(first + 1, first + width):
            if args[index].value != low:
                return NONE
        return inline_constant(low, ops.F32, target)
    inline = inline_constant(high << 32 | low, type, target)
    if inline == NONE and (low == 0 if type == ops.F64 else high == 0 and low >> 31 == 0):
        return LITERAL
    return inline


def literal_bits(args: list[Temp], first: int, type: int) -> int:
    value = args[first + 1 if type == ops.F64 else first].value
    return value & 0xFFFF if type <= ops.BF16 else value


def legalise_operands(routine: Routine) -> None:
    legaliser = Legaliser(routine)
    for block in routine.blocks:
        legaliser.run(block)
    for index, hoisted in legaliser.hoisted.items():
        nodes = routine.blocks[index].nodes
        end = len(nodes) - 1
        while nodes[end - 1].kind != EDGE:
            end -= 1
        nodes[end - 1 : end - 1] = hoisted


class Legaliser:
    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.target = routine.target
        self.scalar_reads = 2 if self.target.has("two_constants") else 1
        self.long_literals = self.target.has("vop3_literal")
        self.block = NOWHERE
        self.nodes: list[Node] = []
        self.clock = 0
        self.moved: dict[int, Temp] = {}  # by twice the source's id plus the file; node.index says when it was used
        self.tuples: dict[int, Node] = {}
        self.hoisted: dict[int, list[Node]] = {}
        self.hoisted_counts = [0, 0]

    def run(self, block: Block) -> None:
        self.block = block
        self.nodes = []
        if block.preheader is None:
            self.hoisted_counts = [0, 0]
        for node in block.nodes:
            self.clock += 1
            if node.op.srcs:
                if node.widths:
                    self._share_tuples(node)
                for temp in node.args:
                    if temp.file != VGPR:
                        self._legalise(node)
                        break
            self.nodes.append(node)
        block.nodes = self.nodes

    def _legalise(self, node: Node) -> None:
        is_vector = node.op.unit == ops.VALU or node.op.unit == ops.MATRIX
        if is_vector:
            self._prefer_short_form(node)
        op = node.op
        args = node.args
        reads = 99
        if is_vector:
            reads = 1 if op.flags & ops.ONE_CONSTANT else self.scalar_reads
            reads -= op.srcs[-1].type == ops.MASK or op.flags & ops.READS_M0 != 0
        literal = -1
        read: list[Temp] = []
        first = 0
        for index, width in enumerate(node.source_widths()):
            slot = op.srcs[index]
            start = first
            first += width
            file = self._common_file(args, start, first)
            if file == VGPR or (file == PHYSICAL and args[start] is self.routine.absent):
                continue
            if file == CONSTANT:
                if op.flags & ops.PACKED and (slot.type == ops.PK_F16 or slot.type == ops.PK_B16):
                    self._fold_splat(node, index, start, slot.type)
                operand = slot_constant(args, start, width, slot, self.target)
                if (
                    operand == LITERAL
                    and slot.takes & TAKES_LITERAL
                    and (not is_vector or self._takes_literal(node, index))
                ):
                    bits = literal_bits(args, start, slot.type)
                    if bits == literal or (literal < 0 and reads > 0):
                        reads -= literal < 0
                        literal = bits
                        continue
                elif operand != NONE and operand != LITERAL and slot.takes & TAKES_INLINE:
                    continue
                if slot.type == ops.PK_F32 and not (node.op_sel | node.op_sel_hi) >> index & 1:
                    args[start + 1] = self.routine.undefined  # both halves take the low one
            is_repeated = same_temps(read, args[start:first])
            if slot.takes & TAKES_SGPR and (
                not slot.takes & TAKES_VGPR or (file != NONE and (reads > 0 or is_repeated))
            ):
                if file != SGPR and file != PHYSICAL:
                    self._move_operand(args, start, first, SGPR)
                if slot.type != ops.MASK and not is_repeated:
                    reads -= 1
                    read = args[start:first]
            else:
                self._move_operand(args, start, first, VGPR)

    def _common_file(self, args: list[Temp], start: int, end: int) -> int:
        """NONE for VGPRs with something else, and UNDEFINED for any other mixture."""
        if args[start].file == UNDEFINED and args[end - 1].file == UNDEFINED:
            args[start] = self.routine.constant(0)
        file = min(args[start].file, args[end - 1].file)
        for index in range(start + 1, end):
            if args[index].file == UNDEFINED and file == CONSTANT:
                args[index] = self.routine.constant(0)
        if file == CONSTANT and args[start].file == UNDEFINED:
            args[start] = self.routine.constant(0)
        for index in range(start, end):
            temp = args[index]
            if temp.file != UNDEFINED and (
                temp.file != file or (file == PHYSICAL and temp.value != args[start].value + index - start)
            ):
                return NONE if VGPR in [each.file for each in args[start:end]] else UNDEFINED
        return file

    def _fold_splat(self, node: Node, index: int, place: int, type: int) -> None:
        value = node.args[place].value
        if value >> 16 == value & 0xFFFF and inline_constant(value & 0xFFFF, type, self.target) != NONE:
            node.args[place] = self.routine.constant(value & 0xFFFF)
            node.op_sel &= ~(1 << index)
            node.op_sel_hi &= ~(1 << index)

    def _takes_literal(self, node: Node, index: int) -> bool:
        op = node.op
        if node.sdwa is not None or node.dpp is not None or op.unit == ops.MATRIX:
            return False
        if self.long_literals or op.srcs[index].takes == TAKES_LITERAL:
            return True
        if index or node.neg | node.abs | node.op_sel | node.bits or op.dsts[-1].type == ops.MASK or len(op.srcs) > 2:
            return False
        return isa.has_short_form(self.target, op) and (len(op.srcs) == 1 or node.args[-1].file == VGPR)

    def _prefer_short_form(self, node: Node) -> None:
        """Its second source must be a VGPR."""
        args = node.args
        op = node.op
        if len(op.srcs) < 2 or node.dpp is not None:
            return
        width = node.source_widths()[0]
        is_fma = op.name == "v_fma_f32"
        if args[0].file == VGPR and args[width].file != VGPR and (is_fma or op.flags & ops.SHORT_FORM):
            swapped = isa.reversed_op(op)
            if swapped is not None and (is_fma or isa.has_short_form(self.target, swapped)):
                node.op = swapped
                args[: 2 * width] = args[width : 2 * width] + args[:width]
                node.neg, node.abs, node.op_sel = _swap_bits(node.neg), _swap_bits(node.abs), _swap_bits(node.op_sel)
                sdwa = node.sdwa
                if sdwa is not None:
                    node.sdwa = Sdwa(sdwa.src1, sdwa.src0, sdwa.dst, sdwa.unused, _swap_bits(sdwa.sext))
        if is_fma and not node.neg | node.abs | node.bits and args[1].file == VGPR:
            self._use_fma_literal(node)

    def _use_fma_literal(self, node: Node) -> None:
        args = node.args
        for place in (0, 2):
            if args[place].file == CONSTANT and args[2 - place].file == VGPR:
                name = "v_fmaak_f32" if place else "v_fmamk_f32"
                if inline_constant(args[place].value, ops.F32, self.target) == NONE and isa.has(
                    self.target, isa.op(name)
                ):
                    node.op = isa.op(name)
                    if not place:
                        args[0], args[1] = args[1], args[0]
                    return

    def _share_tuples(self, node: Node) -> None:
        """A value can be in only one tuple for free. So put together just once what is likely to be wanted again."""
        args = node.args
        end = 0
        for index, width in enumerate(node.widths):
            start = end
            end += width
            if width == 1 or index > 1 or _is_result(args, start, end):
                continue
            if width == 2 and (node.access is None or args[start].file != CONSTANT):
                continue
            is_descriptor = node.op.srcs[index].takes == TAKES_SGPR and node.op.unit != ops.PSEUDO
            if not (is_descriptor or node.op.unit == ops.MATRIX) or PHYSICAL in [temp.file for temp in args[start:end]]:
                continue
            latest = max([temp.node.block.index for temp in args[start:end]])
            home = self.block
            while home.preheader is not None and latest <= home.preheader.index:
                home = home.preheader
            if not is_descriptor and latest >= 0 and self.routine.blocks[latest].loop_depth <= home.loop_depth:
                home = self.routine.blocks[latest]  # so that all its users share it
            if is_descriptor or home is not self.block:
                args[start:end] = self._tuple(args[start:end], SGPR if is_descriptor else VGPR, home)

    def _tuple(self, temps: list[Temp], file: int, home: Block) -> list[Temp]:
        key = temps[0].id * 8191 + temps[-1].id
        node = self.tuples.get(key)
        if node is not None and self.block.index <= node.block.scope_end and same_temps(node.args, temps):
            if node.defs[0].file == file and (node.block is home or node.block.loop_depth <= home.loop_depth):
                return node.defs
        node = self.tuples[key] = Node(COPY, NO_OP, temps, 0, home)
        self._insert(node)
        node.flags |= TUPLE
        return self.routine.define(node, file, len(temps))

    def _insert(self, node: Node) -> None:
        if node.block is self.block:
            node.flags = self.nodes[-1].flags & GLUED if self.nodes else 0
            self.nodes.append(node)
        else:
            self.hoisted.setdefault(node.block.index, []).append(node)

    def _move_operand(self, args: list[Temp], start: int, end: int, file: int) -> None:
        for index in range(start, end):
            if args[index].file != file and args[index].file != UNDEFINED:
                args[index] = self._in_register(args[index], file)

    def _in_register(self, temp: Temp, file: int) -> Temp:
        key = 2 * temp.id + file
        stays = file == VGPR and self.routine.has_whole_wave_code
        known = None if stays else self.moved.get(key)
        block = self.block
        if known is not None:
            home = known.node.block
            is_near = self.clock - known.node.index < _REUSE_DISTANCE or home.loop_depth < block.loop_depth
            if (
                block.index <= home.scope_end
                and is_near
                and (home is block or home.loop_depth < block.loop_depth or file == SGPR)
            ):
                known.node.index = self.clock
                known.uses += 1
                return known
        assert temp.file != VGPR
        if temp.file == CONSTANT:
            node = Node(MOVE, isa.op("v_mov_b32" if file == VGPR else "s_mov_b32"), [temp], 0, block)
        else:
            node = Node(COPY, NO_OP, [temp], 0, block)
        node.index = self.clock
        if self.hoisted_counts[file] < _MOST_HOISTED[file] and temp.file != PHYSICAL and not stays:
            while node.block.preheader is not None and temp.node.block.index <= node.block.preheader.index:
                node.block = node.block.preheader
        self._insert(node)
        self.hoisted_counts[file] += node.block is not block
        made = self.routine.define(node, file, 1)[0]
        made.uses = 1
        if temp.file != PHYSICAL:
            self.moved[key] = made
        return made


def _is_result(args: list[Temp], start: int, end: int) -> bool:
    """Whether the dwords are neighbours by birth."""
    for index in range(start + 1, end):
        if args[index].node is not args[start].node or args[index].id != args[index - 1].id + 1:
            return False
    return True


def _swap_bits(bits: int) -> int:
    return bits & ~3 | bits >> 1 & 1 | (bits & 1) << 1

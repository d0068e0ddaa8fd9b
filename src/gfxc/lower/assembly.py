"""Inline assembly. A statement is one node until registers are known; then its text becomes instructions.

So waits and hazards are worked out across it as for any other code. The allocator knows only VGPRs and the SGPRs
that it may hand out, so an operand that must be elsewhere is *staged*: moved there and back around the text.
"""

from __future__ import annotations

from typing import Final

from gfxc.binary.assemble_inline import parse_blocks
from gfxc.binary.printer import register_text
from gfxc.errors import Error
from gfxc.ir.values import Call, InlineAsm
from gfxc.lower import layout
from gfxc.lower.constraints import Constraint, has_register, substitute
from gfxc.lower.context import Context
from gfxc.lower.survey import is_pure_assembly
from gfxc.machine.allocate import Assignment
from gfxc.machine.convention import FRAME_POINTER, SPARE_SGPRS, STACK_POINTER
from gfxc.machine.copies import CONSTANT0, LANE0, STACK0, Copier
from gfxc.machine.inst import CodeBlock, Inst, link_blocks
from gfxc.machine.ssa import ALL_ONES, BARRIER, KEEP, NO_TEMPS, ORDERED, SGPR, VGPR, Assembly, Temp
from gfxc.target import op as ops
from gfxc.target.op import Op, Slot
from gfxc.target.registers import AGPR0, EXEC, M0, NONE, REGISTER_END, SCC, VCC, VCC_HI, VGPR0

_OP_ID: Final = 4090
_KEPT_SGPRS: Final = (0, 1, 2, 3, STACK_POINTER, FRAME_POINTER, SPARE_SGPRS, SPARE_SGPRS + 1)
_TOP: Final = 8  # registers at the end of each file, where the allocator's spare ones may lie


class Statement:
    """`operands` are numbered as in the text: the outputs, then the inputs."""

    def __init__(self, call: Call, source: InlineAsm, operands: list[Constraint], node: Assembly) -> None:
        self.call = call
        self.template = source.text
        self.operands = operands
        self.node = node


class InlineAssembly:
    def __init__(self, cx: Context) -> None:
        self.cx = cx
        self.statements: list[Statement] = []

    def lower(self, call: Call, source: InlineAsm) -> list[Temp]:
        cx = self.cx
        b = cx.b
        constraints = [Constraint(each, cx.target) for each in source.constraints.split(",") if each]
        operands = [each for each in constraints if not each.is_clobber]
        outputs = [each for each in operands if each.is_output]
        op = Op(_OP_ID, "assembly", ops.PSEUDO, ops.SIDE_EFFECTS | ops.WRITES_SCC, [], [])
        node = Assembly(op, len(self.statements), b.block)
        node.clobbers = [register for each in constraints if each.is_clobber for register in each.registers]
        self.statements.append(Statement(call, source, operands, node))
        result_types = call.type.fields if len(outputs) > 1 else [call.type]
        sizes = [layout.dwords(type) for type in result_types[: len(outputs)] + [arg.type for arg in call.args[:-1]]]
        self._settle(operands, sizes, call, node.clobbers)

        for index, output in enumerate(outputs):
            self._add_output(node, output, sizes[index])
        values = [cx.member(arg) for arg in call.args[:-1]]
        for index, operand in enumerate(operands[len(outputs) :]):
            if not operand.text:
                self._add_input(node, operand, values[index])
        named = [register for each in operands for register in each.registers]
        staged = [register for each in operands if _is_staged(each) for register in each.registers]
        node.clobbers = sorted(set(node.clobbers + staged))
        b.routine.named_registers.update(named + node.clobbers)
        if node.clobbers or any([each.is_early for each in outputs]):
            op.flags |= ops.EARLY_CLOBBER
        if source.has_side_effects or named or node.clobbers:
            node.flags = KEEP | BARRIER
        elif not is_pure_assembly(call):
            node.flags = KEEP | ORDERED
        b.nodes.append(node)
        results = [temp for group in node.outputs for temp in self._freed(group)]
        return layout.from_member(b, results, call.type)

    def _settle(self, operands: list[Constraint], sizes: list[int], call: Call, clobbers: list[int]) -> None:
        """Decides which operands are text, and gives those that name a register or want AGPRs their whole tuples."""
        cx = self.cx
        first_input = len(operands) - len(call.args) + 1
        for index, operand in enumerate(operands):
            if index >= first_input:
                operand.try_immediate(call.args[index - first_input], cx.target)
            if operand.text:
                operand.registers = []
            elif operand.tied_to != NONE and operand.tied_to < first_input <= index:
                if sizes[index] != sizes[operand.tied_to]:
                    raise cx.refusal(f"operand {index} of the assembly is tied to an output of another size")
            elif operand.bank == NONE or "*" in operand.codes or operand.tied_to != NONE or not 0 < sizes[index] <= 32:
                raise cx.refusal(f"operand {index} of the assembly cannot meet the constraint '{operand.spelling}'")
            elif operand.registers:
                operand.registers = self._tuple(operand, sizes[index])
        taken = set(clobbers + [register for each in operands for register in each.registers])
        for index, operand in enumerate(operands):
            if operand.tied_to != NONE:
                operand.bank = operands[operand.tied_to].bank
                operand.registers = operands[operand.tied_to].registers
            elif operand.bank == AGPR0 and not operand.registers and not operand.text:
                operand.registers = self._free_agprs(taken, sizes[index])
                taken.update(operand.registers)
        for group in (operands[:first_input], operands[first_input:]):
            named = [register for each in group for register in each.registers]
            if len(set(named)) < len(named):
                raise cx.refusal("two operands of the assembly name one register")

    def _tuple(self, operand: Constraint, size: int) -> list[int]:
        """One register stands for the tuple that starts with it."""
        first = operand.registers[0]
        last = first + size - 1
        is_numbered = first < VCC or first >= VGPR0
        fits = is_numbered and last // VGPR0 == first // VGPR0 and (first >= VGPR0 or last < VCC)
        if len(operand.registers) != size and not (fits and len(operand.registers) == 1):
            if first != VCC and first != EXEC or size > 2:
                raise self.cx.refusal(f"the constraint '{operand.spelling}' does not name {size} registers")
        if not has_register(self.cx.target, last):
            raise self.cx.refusal(f"{self.cx.target.name} has no register {register_text(last, 1)}")
        return list(range(first, last + 1))

    def _free_agprs(self, taken: set[int], size: int) -> list[int]:
        for first in range(AGPR0, REGISTER_END - size + 1, 1 if size == 1 else 2):
            registers = list(range(first, first + size))
            if taken.isdisjoint(registers):
                return registers
        raise self.cx.refusal("the assembly needs more AGPRs than there are")

    def _add_output(self, node: Assembly, output: Constraint, size: int) -> None:
        routine = self.cx.b.routine
        file = _file(output)
        first = _fixed_register(output)
        group = [routine.temp(file, node, NONE if first == NONE else first + index) for index in range(size)]
        node.outputs.append(group)
        node.defs.extend(group)
        node.op.dsts.append(_slot(file, size))

    def _add_input(self, node: Assembly, operand: Constraint, temps: list[Temp]) -> None:
        b = self.cx.b
        file = _file(operand)
        if file == SGPR:
            temps = [b.pinned("v_readfirstlane_b32", [each]).defs[0] if each.file == VGPR else each for each in temps]
        first = _fixed_register(operand)
        if first != NONE:
            temps = b.copy_to_registers(temps, file, first, BARRIER)
        node.args.extend(temps)
        node.widths.append(len(temps))
        node.ties.append(NO_TEMPS if operand.tied_to == NONE or first != NONE else node.outputs[operand.tied_to])
        node.op.srcs.append(_slot(file, len(temps)))

    def _freed(self, outputs: list[Temp]) -> list[Temp]:
        if outputs[0].value == NONE:
            return outputs
        copies = self.cx.b.copy(outputs, outputs[0].file)
        copies[0].node.flags = BARRIER
        return copies

    def splice(self, blocks: list[CodeBlock], assignment: Assignment) -> list[CodeBlock]:
        """Replaces each statement's pseudo instruction."""
        copier = Copier(self.cx.b.routine, assignment)
        insts = [inst for block in blocks for inst in block.insts]
        keeps_m0 = self.cx.target.has("lds_needs_m0") and any([inst.op.unit == ops.DS for inst in insts])
        spliced: list[CodeBlock] = []
        for block in blocks:
            insts = block.insts
            copier.out = block.insts = []
            spliced.append(block)
            for inst in insts:
                if inst.op.id != _OP_ID:
                    copier.out.append(inst)
                    continue
                statement = self.statements[inst.imm]
                self.cx.instruction = statement.call
                changes_m0 = self._expand(statement, inst, copier, spliced)
                if keeps_m0 and changes_m0:
                    copier.move(M0, CONSTANT0 + ALL_ONES)
        self.cx.instruction = self.cx.function
        link_blocks(spliced)
        return spliced

    def _expand(self, statement: Statement, inst: Inst, copier: Copier, blocks: list[CodeBlock]) -> bool:
        """Returns whether M0 may have changed."""
        operands = statement.operands
        in_registers = [each for each in operands if not each.text]
        places = inst.dst + inst.src
        slots = inst.op.dsts + inst.op.srcs
        names = [each.text for each in operands]
        for index, operand in enumerate(in_registers):
            first = operand.registers[0] if operand.registers else places[index]
            names[operands.index(operand)] = register_text(first, slots[index].dwords)
        body = self._parse(statement, names)

        self._park(statement.node, copier, True)
        for index in range(len(inst.dst), len(places)):
            _stage(copier, in_registers[index], places[index])
        copier.out.extend(body[0].insts)
        for block in body[1:]:
            block.loop_depth = blocks[-1].loop_depth
            blocks.append(block)
            copier.out = block.insts
        for index in range(len(inst.dst)):
            _stage(copier, in_registers[index], places[index])
        self._park(statement.node, copier, False)
        return M0 in statement.node.clobbers or any([M0 in each.dst for block in body for each in block.insts])

    def _parse(self, statement: Statement, names: list[str]) -> list[CodeBlock]:
        try:
            return parse_blocks(substitute(statement.template, names, str(statement.node.imm)), self.cx.target)
        except Error as error:
            place = f"line {error.line} of " if error.line and "\n" in statement.template.strip() else ""
            raise self.cx.refusal(f"in {place}the inline assembly: {error.message}") from None

    def _park(self, node: Assembly, copier: Copier, saves: bool) -> None:
        """Keeps aside what the statement clobbers of the registers that belong to the whole function."""
        assignment = copier.assignment
        first_lane = LANE0 + assignment.sgpr_spills + len(assignment.saved_sgprs)
        sgprs = [each for each in assignment.parked_sgprs if each in node.clobbers]
        vgprs = [each for each in assignment.lane_vgprs if each in node.clobbers]
        if sgprs and vgprs:
            raise self.cx.refusal("the assembly clobbers both the registers that lead to the stack and every VGPR")
        for register in sgprs:
            lane = first_lane + assignment.parked_sgprs.index(register)
            copier.move(lane if saves else register, register if saves else lane)
        for _ in range(2 if vgprs else 0):  # the active lanes, then the others
            for register in vgprs:
                slot = STACK0 + assignment.parking + 4 * assignment.lane_vgprs.index(register)
                copier.move(slot if saves else register, register if saves else slot)
            copier.add("s_not_b32" if copier.target.wave_size == 32 else "s_not_b64", [EXEC], [EXEC])


def _file(operand: Constraint) -> int:
    return VGPR if operand.bank >= VGPR0 else SGPR


def _slot(file: int, dwords: int) -> Slot:
    return Slot(ops.TUPLE, dwords, ops.TAKES_VGPR if file == VGPR else ops.TAKES_SGPR)


def _is_staged(operand: Constraint) -> bool:
    for register in operand.registers:
        is_ours = register < 100 - _TOP or VCC <= register <= VCC_HI or VGPR0 <= register < AGPR0 - _TOP
        if register in _KEPT_SGPRS or not is_ours:
            return True
    return False


def _fixed_register(operand: Constraint) -> int:
    """Its number in its file."""
    return NONE if not operand.registers or _is_staged(operand) else operand.registers[0] % VGPR0


def _stage(copier: Copier, operand: Constraint, place: int) -> None:
    for offset, register in enumerate(operand.registers if _is_staged(operand) else operand.registers[:0]):
        if register == SCC and operand.is_output:
            copier.add("s_cselect_b32", [place], [CONSTANT0 + 1, CONSTANT0])
        elif register == SCC:
            copier.add("s_bitcmp1_b32", [], [place, CONSTANT0])
        elif operand.is_output:
            copier.move(place + offset, register)
        else:
            copier.move(register, place + offset)

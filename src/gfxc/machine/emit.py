"""From SSA with an assignment of registers to instructions on those registers."""

from __future__ import annotations

from typing import Final

from gfxc.machine.accumulators import sums_in_agprs, use_accumulators
from gfxc.machine.allocate import Assignment
from gfxc.machine.convention import RETURN_ADDRESS
from gfxc.machine.copies import CONSTANT0, LANE0, STACK0, Copier
from gfxc.machine.inactive_lanes import keep_inactive_lanes
from gfxc.machine.inst import CodeBlock, Inst, Symbol
from gfxc.machine.operands import literal_bits, slot_constant
from gfxc.machine.ssa import (
    CALL_OP,
    CONSTANT,
    COPY,
    EDGE,
    MOVE,
    SGPR_SLOT,
    START,
    TO_EXEC,
    UNDEFINED,
    VGPR,
    VGPR_SLOT,
    Assembly,
    Block,
    Node,
    Routine,
    Temp,
    first_result_dwords,
)
from gfxc.machine.twins import Twin, untwin
from gfxc.machine.webs import Web, operand_key
from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target.registers import AGPR0, EXEC, LITERAL, VGPR0

_IN_PLACE: Final = {"v_fma_f32": "v_fmac_f32", "v_mad_f32": "v_mac_f32", "v_fma_f64": "v_fmac_f64"}


def emit_routine(routine: Routine, assignment: Assignment) -> list[CodeBlock]:
    emitter = Emitter(routine, assignment)
    blocks = [CodeBlock(block.index) for block in routine.blocks]
    saved = 0
    for block in routine.blocks:
        code = blocks[block.index]
        code.loop_depth = block.loop_depth
        emitter.run(block, code.insts)
        for inst in emitter.twins:
            untwin(inst)
        if emitter.twins and sums_in_agprs(routine.target):
            code.insts[:] = use_accumulators(code.insts)
        emitter.twins = []
        if routine.has_whole_wave_code:
            saved = max(saved, keep_inactive_lanes(code.insts, emitter.copier, spill_area(routine, assignment)[1]))
        if block.taken is not None:
            emitter.copier.add(block.branch, [], []).target = blocks[block.taken.index]
        if block.next is not None:
            emitter.copier.add("s_branch", [], []).target = blocks[block.next.index]
    assignment.vgpr_spills += saved
    return blocks


def spill_area(routine: Routine, assignment: Assignment) -> tuple[int, int]:
    """Where the VGPR slots that are in scratch start and end."""
    start = (routine.frame_size + 3) & ~3
    return start, start + 4 * (assignment.vgpr_spills - assignment.agpr_slots)


class Emitter:
    def __init__(self, routine: Routine, assignment: Assignment) -> None:
        self.target = routine.target
        self.webs = assignment.webs
        self.agpr_slots = assignment.agpr_slots
        self.first_slot = spill_area(routine, assignment)[0]
        self.copier = Copier(routine, assignment)
        self.destinations: list[int] = []
        self.sources: list[int] = []
        self.twins: list[Inst] = []  # since the block began

    def _web_place(self, web: Web) -> int:
        number = web.placed()
        file = web.file
        if file <= VGPR:
            return number + VGPR0 * file
        if file == SGPR_SLOT:
            return LANE0 + number
        return AGPR0 + number if number < self.agpr_slots else STACK0 + self.first_slot + 4 * (number - self.agpr_slots)

    def place(self, temp: Temp) -> int:
        if temp.file <= VGPR_SLOT:
            return self._web_place(self.webs.of_temp[temp.id])
        return CONSTANT0 + temp.value if temp.file == CONSTANT else temp.value

    def phi_place(self, phi: Temp) -> int:
        """Where the edges leave a phi's value."""
        return self._web_place(self.webs.of_phi[phi.id])

    def _copy(self, destination: int, temp: Temp) -> None:
        if temp.file != UNDEFINED:
            self._copy_place(destination, self.place(temp))

    def _copy_place(self, destination: int, source: int) -> None:
        if destination != source:
            self.destinations.append(destination)
            self.sources.append(source)

    def flush(self) -> None:
        if self.destinations:
            self.copier.parallel(self.destinations, self.sources)
            self.destinations = []
            self.sources = []

    def run(self, block: Block, out: list[Inst]) -> None:
        self.copier.out = out
        for phi in block.phis:
            self._copy_place(self.place(phi), self.phi_place(phi))
        self.flush()
        for node in block.nodes:
            self.emit_node(node)
            self.flush()

    def emit_node(self, node: Node) -> None:
        kind = node.kind
        if kind == COPY or kind == MOVE:
            for index, temp in enumerate(node.defs):
                self._copy(self.place(temp), node.args[index])
        elif kind == EDGE:
            for index, phi in enumerate(node.targets):
                self._copy(self.phi_place(phi), node.args[index])
        elif node.symbol is not None:
            self._address(self.place(node.defs[0]), node.symbol)
        elif kind != START:
            self._instruction(node)

    def _address(self, register: int, symbol: Symbol) -> None:
        """The addends make up for the distance from the address that s_getpc gives to each literal."""
        add = self.copier.add
        add("s_getpc_b64", [register], [])
        distance = 4
        if self.target.has("ids_in_ttmp"):
            add("s_sext_i32_i16", [register + 1], [register + 1])  # there s_getpc zero-extends the 48 bits
            distance = 8
        add("s_add_u32", [register], [register, LITERAL]).symbol = Symbol(symbol.name, symbol.kind, distance)
        add("s_addc_u32", [register + 1], [register + 1, LITERAL]).symbol = Symbol(
            symbol.name, symbol.kind + 1, distance + 8
        )

    def _instruction(self, node: Node) -> None:
        op = node.op
        args = node.args
        inst = Inst(op, [], [], node.imm)
        first = 0
        for index, width in enumerate(node.source_widths()):
            temp = args[first]
            web = self.webs.of_operand.get(operand_key(node, first)) if node.widths or index else None
            if web is not None:
                operand = self._web_place(web)
                for offset in range(width):
                    self._copy(operand + offset, args[first + offset])
            elif temp.file == CONSTANT:
                operand = slot_constant(args, first, width, op.srcs[index], self.target)
                if operand == LITERAL:
                    inst.literal = literal_bits(args, first, op.srcs[index].type)
            else:
                operand = self.place(temp)
            inst.src.append(operand)
            first += width
        self.flush()
        if op is CALL_OP:
            inst.op = isa.op("s_swappc_b64")
            inst.dst.append(RETURN_ADDRESS)
        elif isinstance(node, Assembly):
            self._outputs(node, inst)
        elif node.defs:
            self._results(node, inst)
        elif node.flags & TO_EXEC:
            if self._compare_into_exec(node, inst):
                return
            inst.dst.append(EXEC)
        inst.position = node.position
        inst.bits = node.bits
        inst.neg = node.neg
        inst.abs = node.abs
        inst.op_sel = node.op_sel
        inst.op_sel_hi = node.op_sel_hi
        inst.neg_hi = node.neg_hi
        inst.sdwa = node.sdwa
        inst.dpp = node.dpp
        if isinstance(op, Twin):
            self.twins.append(inst)
        if len(inst.src) == 3 and inst.dst and inst.src[2] == inst.dst[0] and op.name in _IN_PLACE:
            in_place = isa.op(_IN_PLACE[op.name])
            if inst.src[1] >= VGPR0 and not node.neg | node.abs | node.bits and isa.has(self.target, in_place):
                inst.op = in_place
        self.copier.out.append(inst)

    def _compare_into_exec(self, node: Node, inst: Inst) -> bool:
        """A comparison that only narrows EXEC, directly before it does, can write there itself."""
        mask = node.args[-1]
        out = self.copier.out
        if not node.op.name.startswith("s_and_b") or not out or out[-1].op is not mask.node.op:
            return False
        if any([half.uses != 1 for half in mask.node.defs]):
            return False
        compare = out[-1]
        if not compare.op.flags & ops.COMPARE or compare.op.unit != ops.VALU or compare.dst != inst.src[1:]:
            return False
        if not self.target.has("cmpx_to_exec_only") or compare.sdwa is not None or compare.dpp is not None:
            return False
        compare.op = isa.op("v_cmpx" + compare.op.name[5:])
        compare.dst = [EXEC]
        return True

    def _outputs(self, node: Assembly, inst: Inst) -> None:
        for output in node.outputs:
            register = self.place(output[0])
            written = inst.src[node.ties.index(output)] if output in node.ties else register
            for offset in range(len(output)):
                self._copy_place(register + offset, written + offset)
            inst.dst.append(written)

    def _results(self, node: Node, inst: Inst) -> None:
        op = node.op
        split = first_result_dwords(node, self.target.mask_dwords)
        register = self.place(node.defs[0])
        if op.flags & ops.TIED or (op.unit == ops.BUFFER and len(inst.src) == 4):
            for offset in range(split):
                self._copy_place(register + offset, inst.src[-1] + offset)
            register = inst.src[-1]
        inst.dst.append(register)
        if split < len(node.defs):
            inst.dst.append(self.place(node.defs[split]))

"""What each allocated instruction is and touches, worked out once for the passes of `machine.finish`.

Sets of registers are the bits of an int. The scalar ones in most use come first, which keeps those ints small.
"""

from __future__ import annotations

from typing import Final

from gfxc.machine.inst import DWORD, GDS, TO_LDS, UNUSED_PRESERVE, CodeBlock, Inst
from gfxc.target import counters, hazards, isa
from gfxc.target import op as ops
from gfxc.target.processors import Target
from gfxc.target.registers import EXEC, EXECZ, FLAT_SCRATCH, INLINE_ZERO, M0, NULL, TTMP0, VCC, VCCZ, VGPR0
from gfxc.target.registers import SCC as SCC_OPERAND

VCC_BITS: Final = 3
EXEC_BITS: Final = 3 << 2
M0_BIT: Final = 1 << 4
SCC_BIT: Final = 1 << 5
SGPR_SHIFT: Final = 6  # even, so that pairs stay aligned
_FLAT_SCRATCH_SHIFT: Final = SGPR_SHIFT + M0

_VECTOR_BIT: Final = [1 << number for number in range(512)]
_IMPLICIT: Final = ops.READS_SCC | ops.WRITES_SCC | ops.READS_M0 | ops.WRITES_EXEC | ops.READS_VCC
_UNKNOWN: Final = -1
_op_kinds: Final = [[_UNKNOWN] * 4096, [_UNKNOWN] * 4096]  # without and with SGEMM, by Op.id


class Footprint:
    """EXEC is among the reads of memory instructions and branches, but not of VALU ones unless they name it."""

    def __init__(self, inst: Inst, kinds: int) -> None:
        self.inst = inst
        self.kinds = kinds  # of target.hazards
        self.scalar_reads = 0
        self.scalar_writes = 0
        self.vector_reads = 0
        self.vector_writes = 0

    def conflicts(self, other: Footprint) -> bool:
        """Whether their registers forbid the two to trade places."""
        if self.scalar_writes & (other.scalar_reads | other.scalar_writes) or self.scalar_reads & other.scalar_writes:
            return True
        return bool(
            self.vector_writes & other.vector_reads
            or self.vector_reads & other.vector_writes
            or self.vector_writes & other.vector_writes
        )


class Finding:
    """A fault in code that is only being checked. `first` is None where the cause lies in the function's caller."""

    def __init__(self, first: Inst | None, second: Inst, problem: str, cure: list[Inst]) -> None:
        self.first = first
        self.second = second
        self.problem = problem
        self.cure = cure  # to go before the second


def scalar_bits(operand: int, dwords: int) -> int:
    """The empty set for what is not a scalar register."""
    run = (1 << dwords) - 1
    if operand < VCC or TTMP0 <= operand < M0:
        return run << operand + SGPR_SHIFT if operand >= 0 else 0
    if operand < TTMP0:
        return run << operand - VCC
    if operand < INLINE_ZERO:
        return M0_BIT if operand == M0 else 0 if operand == NULL else run << operand - EXEC + 2
    if operand == FLAT_SCRATCH or operand == FLAT_SCRATCH + 1:
        return run << operand - FLAT_SCRATCH + _FLAT_SCRATCH_SHIFT
    return SCC_BIT if operand == SCC_OPERAND else VCC_BITS if operand == VCCZ else EXEC_BITS if operand == EXECZ else 0


def vector_bits(operand: int, dwords: int) -> int:
    if operand < VGPR0:
        return 0
    return _VECTOR_BIT[operand - VGPR0] if dwords == 1 else (1 << dwords) - 1 << operand - VGPR0


def source_bits(inst: Inst, index: int) -> int:
    """The vector registers of one source."""
    return vector_bits(inst.src[index], inst.src_dwords(index, 2))


class Code:
    """A function as lists of footprints, one for each block. With `findings`, passes report there what they would add.

    They then ask only for what the hardware is known to need, since other compilers know things that the code
    does not show.
    """

    def __init__(self, blocks: list[CodeBlock], target: Target, is_kernel: bool, is_ours: bool = False) -> None:
        self.blocks = blocks
        self.target = target
        self.is_kernel = is_kernel
        self.findings: list[Finding] | None = None
        self.expects_fences = False
        self.awaited: dict[Inst, list[Inst | None]] | None = None  # if asked for: what each wait is for
        self.kinds = 0  # of all its instructions
        self._has_sgemm = target.has("scope_bits")
        self._op_kinds = _op_kinds[int(self._has_sgemm)]
        # LLVM learnt of this only after version 22, so other compilers' code is not held to it.
        self._any_wide_store_lingers = is_ours and target.has("forwarding_hazards")
        self._mask_dwords = target.mask_dwords
        self._lds_reads = M0_BIT if target.has("lds_needs_m0") else 0
        self.lines = [[self.footprint(inst) for inst in block.insts] for block in blocks]

    def store(self) -> None:
        for block in self.blocks:
            block.insts = [line.inst for line in self.lines[block.index]]

    def vector_registers(self) -> int:
        """The set of all that the function names."""
        used = 0
        for lines in self.lines:
            for line in lines:
                used |= line.vector_reads | line.vector_writes
        return used

    def control(self, name: str, imm: int = 0) -> Footprint:
        """A new instruction without operands."""
        return self.footprint(Inst(isa.op(name), [], [], imm))

    def footprint(self, inst: Inst) -> Footprint:
        op = inst.op
        kinds = self._op_kinds[op.id]
        if kinds == _UNKNOWN:
            kinds = self._op_kinds[op.id] = hazards.op_kinds(op, self._has_sgemm)
        line = Footprint(inst, kinds)
        self._add_operands(line, inst)
        if op.flags & _IMPLICIT:
            self._add_implicit(line, op.flags)
        if kinds & hazards.VALU:
            self._describe_valu(line, inst)
        elif kinds & hazards.VECTOR_MEMORY:
            self._describe_memory(line, inst)
        elif kinds & (hazards.SALU | hazards.CONTROL):
            self._describe_scalar(line, inst)
        self.kinds |= line.kinds
        return line

    def _add_operands(self, line: Footprint, inst: Inst) -> None:
        for index in range(len(inst.src)):
            operand = inst.src[index]
            if operand >= VGPR0:
                bits = vector_bits(operand, inst.src_dwords(index, self._mask_dwords))
                line.vector_reads = line.vector_reads | bits if line.vector_reads else bits
            else:
                line.scalar_reads |= scalar_bits(operand, inst.src_dwords(index, self._mask_dwords))
                if (operand == VCCZ or operand == EXECZ) and line.kinds & hazards.VALU:
                    line.kinds |= hazards.READS_ZERO_FLAG
        for index in range(len(inst.dst)):
            operand = inst.dst[index]
            if operand >= VGPR0:
                bits = vector_bits(operand, inst.dst_dwords(index, self._mask_dwords))
                line.vector_writes = line.vector_writes | bits if line.vector_writes else bits
            else:
                line.scalar_writes |= scalar_bits(operand, inst.dst_dwords(index, self._mask_dwords))

    def _add_implicit(self, line: Footprint, flags: int) -> None:
        if flags & ops.READS_SCC:
            line.scalar_reads |= SCC_BIT
        if flags & ops.READS_M0:
            line.scalar_reads |= M0_BIT
        if flags & ops.READS_VCC:
            line.scalar_reads |= scalar_bits(VCC, self._mask_dwords)
        if flags & ops.WRITES_SCC:
            line.scalar_writes |= SCC_BIT
        if flags & ops.WRITES_EXEC:
            line.scalar_writes |= EXEC_BITS
            if line.kinds & hazards.SALU:
                line.scalar_reads |= EXEC_BITS

    def _describe_valu(self, line: Footprint, inst: Inst) -> None:
        if line.scalar_writes:
            line.kinds |= hazards.VALU_SETS_SGPR | (0 if line.kinds & hazards.READS_LANE else hazards.VALU_SETS_MASK)
            if line.scalar_writes & VCC_BITS:
                line.kinds |= hazards.VALU_SETS_VCC
            if line.scalar_writes & EXEC_BITS:
                line.kinds |= hazards.VALU_SETS_EXEC | hazards.STAYS
        sdwa = inst.sdwa
        if inst.dpp is not None:
            line.kinds |= hazards.DPP
            line.vector_reads |= line.vector_writes  # lanes that are masked off keep their value
        elif sdwa is not None:
            if sdwa.dst != DWORD:
                line.kinds |= hazards.PARTIAL_RESULT
                if sdwa.unused == UNUSED_PRESERVE:
                    line.vector_reads |= line.vector_writes
        elif inst.op.flags & ops.PACKED:
            if inst.op_sel_hi & 1:
                line.kinds |= hazards.PACKED_RESULT
        elif inst.op_sel & 12:
            if inst.op_sel & 8 or inst.op.flags & ops.TIED:  # conversions to fp8 choose a byte with two bits
                line.kinds |= hazards.PARTIAL_RESULT
        second = inst.dual
        if second is not None:
            self._add_operands(line, second)

    def _describe_memory(self, line: Footprint, inst: Inst) -> None:
        op = inst.op
        line.scalar_reads |= EXEC_BITS
        line.kinds |= hazards.OTHER_READS_EXEC
        if op.unit == ops.DS:
            line.scalar_reads |= self._lds_reads
            if inst.bits & GDS or op.flags & ops.ALWAYS_GDS:
                line.scalar_reads |= M0_BIT
                line.kinds |= hazards.SENDS_M0
        elif inst.bits & TO_LDS:
            line.scalar_reads |= M0_BIT
            line.kinds |= hazards.ADDRESSES_BY_M0
        elif op.flags & ops.STORES and op.srcs[-1].dwords > 2:
            if op.unit != ops.BUFFER or self._any_wide_store_lingers or not scalar_bits(inst.src[2], 1):
                line.kinds |= hazards.WIDE_STORE

    def _describe_scalar(self, line: Footprint, inst: Inst) -> None:
        if line.kinds & hazards.CONTROL:
            self._describe_control(line, inst)
        if line.scalar_writes & EXEC_BITS:
            line.kinds |= hazards.SALU_SETS_EXEC | hazards.STAYS
        if line.scalar_writes & M0_BIT:
            line.kinds |= hazards.SALU_SETS_M0
        if line.scalar_reads & EXEC_BITS:
            line.kinds |= hazards.OTHER_READS_EXEC
        if inst.symbol is not None:
            line.kinds |= hazards.STAYS
        if line.kinds & hazards.LEAVES and inst.op.flags & ops.ENDS_BLOCK and inst.target is not None:
            line.kinds ^= hazards.LEAVES | hazards.BRANCH  # another compiler's long branch

    def _describe_control(self, line: Footprint, inst: Inst) -> None:
        name = inst.op.name
        imm = inst.imm
        if line.kinds & hazards.BRANCH:
            if name.startswith("s_cbranch_exec"):
                line.scalar_reads |= EXEC_BITS
        elif name == "s_waitcnt":
            if imm == 0:
                line.kinds |= hazards.DRAINS_SOURCES
            if counters.unpack_waitcnt(self.target, imm)[2] == 0:
                line.kinds |= hazards.DRAINS_SMEM
        elif name == "s_waitcnt_depctr":
            line.kinds |= 0 if imm & counters.VA_VDST else hazards.DRAINS_VALU
            line.kinds |= 0 if imm & counters.SA_SDST else hazards.DRAINS_SALU
            line.kinds |= 0 if imm & counters.VM_VSRC else hazards.DRAINS_SOURCES
        elif imm == 0 and inst.src and inst.src[0] == NULL:
            if name == "s_waitcnt_vscnt":
                line.kinds |= hazards.DRAINS_STORES
            elif name == "s_waitcnt_lgkmcnt":
                line.kinds |= hazards.DRAINS_SMEM


class Worklist:
    """The blocks that a forward analysis has yet to visit, earliest first, so that a loop settles before its exit."""

    def __init__(self, count: int) -> None:
        self._due = [True] * count
        self._earliest = 0

    def add(self, index: int) -> None:
        self._due[index] = True
        self._earliest = min(self._earliest, index)

    def take(self) -> int:
        """The next block's index, or -1."""
        while self._earliest < len(self._due):
            index = self._earliest
            self._earliest += 1
            if self._due[index]:
                self._due[index] = False
                return index
        return -1

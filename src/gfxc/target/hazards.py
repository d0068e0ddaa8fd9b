"""Pairs of instructions that the hardware does not keep apart by itself, and what must stand between them."""

from __future__ import annotations

from typing import Final

from gfxc.target import op as ops
from gfxc.target.counters import SA_SDST, VA_VDST, VM_VSRC
from gfxc.target.op import Op
from gfxc.target.processors import Target

# Kinds of instruction, as bits of a set. These follow from the opcode.
VALU: Final = 1 << 0  # without MFMA and WMMA
SALU: Final = 1 << 1
SMEM: Final = 1 << 2
LDS: Final = 1 << 3
VMEM: Final = 1 << 4  # buffer, global and scratch
FLAT: Final = 1 << 5
CONTROL: Final = 1 << 6
BRANCH: Final = 1 << 7
LEAVES: Final = 1 << 8  # a call or a return
TRANS: Final = 1 << 9
NOT_TRANS: Final = 1 << 10
DOT: Final = 1 << 11
NOT_DOT: Final = 1 << 12
WORKING_VALU: Final = 1 << 13  # not v_nop, which is dropped before it reaches the ALU
CMPX: Final = 1 << 14
READS_LANE: Final = 1 << 15
SELECTS_LANE: Final = 1 << 16
PERMLANE: Final = 1 << 17
DIV_FMAS: Final = 1 << 18
FMA_F64: Final = 1 << 19
ACC_READ: Final = 1 << 20
ACC_WRITE: Final = 1 << 21
XDL: Final = 1 << 22  # an MFMA on the matrix cores
SGEMM: Final = 1 << 23  # an MFMA of f32, from gfx942
DGEMM_4: Final = 1 << 24  # an MFMA of f64, 4 by 4
DGEMM_16: Final = 1 << 25
TWO_PASS: Final = 1 << 26
WMMA: Final = 1 << 27
SETREG: Final = 1 << 28
GETREG: Final = 1 << 29
DENORM_MODE: Final = 1 << 30
FLOAT_ATOMIC: Final = 1 << 31
SCALAR_BUFFER: Final = 1 << 32
SENDS_M0: Final = 1 << 33  # messages and GDS
ADDRESSES_BY_M0: Final = 1 << 34
INDEXED: Final = 1 << 35  # reaches registers that its operands do not name
WIDE_SHIFT: Final = 1 << 36
GETPC: Final = 1 << 37
WAITCNT: Final = 1 << 38
BARRIER: Final = 1 << 39  # tells other waves that this one has arrived
# These depend on the operands too.
DPP: Final = 1 << 40
PARTIAL_RESULT: Final = 1 << 41
WIDE_STORE: Final = 1 << 42
VALU_SETS_SGPR: Final = 1 << 43
VALU_SETS_VCC: Final = 1 << 44
VALU_SETS_EXEC: Final = 1 << 45
SALU_SETS_EXEC: Final = 1 << 46
SALU_SETS_M0: Final = 1 << 47
OTHER_READS_EXEC: Final = 1 << 48  # anything but a VALU instruction
READS_ZERO_FLAG: Final = 1 << 49  # a VALU instruction with VCCZ or EXECZ as a source
DRAINS_VALU: Final = 1 << 50
DRAINS_SALU: Final = 1 << 51
DRAINS_SOURCES: Final = 1 << 52
DRAINS_SMEM: Final = 1 << 53
DRAINS_STORES: Final = 1 << 54
PACKED_RESULT: Final = 1 << 55  # from the high half of the first source, which LLVM takes for a partial result
STAYS: Final = 1 << 56  # nothing moves across it
VALU_SETS_MASK: Final = 1 << 57  # an SGPR, other than by reading a lane

DGEMM: Final = DGEMM_4 | DGEMM_16
MFMA: Final = XDL | SGEMM | DGEMM
VECTOR_ALU: Final = VALU | MFMA | WMMA
VECTOR_MEMORY: Final = LDS | VMEM | FLAT

_KINDS_OF_UNIT: Final = {
    ops.SALU: SALU, ops.SMEM: SMEM, ops.DS: LDS, ops.BUFFER: VMEM, ops.GLOBAL: VMEM, ops.SCRATCH: VMEM,
    ops.FLAT: FLAT, ops.CONTROL: CONTROL, ops.PSEUDO: CONTROL,
}  # fmt: skip
_KINDS_OF_PREFIX: Final = [
    ("v_readlane", READS_LANE | SELECTS_LANE), ("v_readfirstlane", READS_LANE), ("v_writelane", SELECTS_LANE),
    ("v_permlane", PERMLANE), ("v_div_fmas", DIV_FMAS), ("v_fma_f64", FMA_F64), ("v_fmac_f64", FMA_F64),
    ("v_accvgpr_read", ACC_READ), ("v_accvgpr_write", ACC_WRITE), ("v_movrel", INDEXED), ("v_swaprel", INDEXED),
    ("v_lshlrev_b64", WIDE_SHIFT), ("v_lshrrev_b64", WIDE_SHIFT), ("v_ashrrev_i64", WIDE_SHIFT),
    ("v_fma_mixhi", PARTIAL_RESULT), ("v_cvt_scalef32_pk_fp4", PARTIAL_RESULT),
    ("v_cvt_scalef32_sr_pk_fp4", PARTIAL_RESULT),
    ("s_setreg", SETREG), ("s_getreg", GETREG), ("s_denorm_mode", DENORM_MODE), ("s_buffer", SCALAR_BUFFER),
    ("s_sendmsg", SENDS_M0), ("s_ttracedata", SENDS_M0), ("s_movrel", INDEXED | ADDRESSES_BY_M0),
    ("s_set_gpr_idx", INDEXED), ("s_getpc", GETPC), ("s_setpc", LEAVES), ("s_swappc", LEAVES), ("s_call", LEAVES),
]  # fmt: skip
_COUNTING: Final = ("ds_append", "ds_consume")
_STAYING_FLAGS: Final = ops.SIDE_EFFECTS | ops.BRANCH | ops.ENDS_BLOCK | ops.CALL


def op_kinds(op: Op, has_sgemm: bool) -> int:
    name = op.name
    flags = op.flags
    if op.unit == ops.MATRIX:
        return _matrix_kinds(name, has_sgemm) | WORKING_VALU
    if op.unit == ops.VALU:
        kinds = VALU | (TRANS if flags & ops.TRANSCENDENTAL else NOT_TRANS)
        kinds |= (DOT if flags & ops.DOT else NOT_DOT) | (0 if name == "v_nop" else WORKING_VALU)
        kinds |= CMPX if flags & ops.WRITES_EXEC else 0
    else:
        kinds = _KINDS_OF_UNIT[op.unit]
    for prefix, more in _KINDS_OF_PREFIX:
        if name.startswith(prefix):
            kinds |= more
    if name.startswith("s_wait") and ("cnt" in name or name == "s_wait_idle") and name != "s_waitcnt_depctr":
        kinds |= WAITCNT
    if name == "s_barrier" or name.startswith("s_barrier_signal"):
        kinds |= BARRIER
    if kinds & (VMEM | FLAT) and "atomic" in name and ("_f" in name or "_bf16" in name):
        kinds |= FLOAT_ATOMIC
    if kinds & VECTOR_MEMORY:
        kinds |= DRAINS_VALU | (ADDRESSES_BY_M0 if flags & ops.READS_M0 and name not in _COUNTING else 0)
    return kinds | (BRANCH if flags & ops.BRANCH else 0) | (STAYS if flags & _STAYING_FLAGS else 0)


def _matrix_kinds(name: str, has_sgemm: bool) -> int:
    if "wmma" in name:
        return WMMA
    if name.endswith("f64"):
        return DGEMM_4 if "_4x4x" in name else DGEMM_16
    return (SGEMM if has_sgemm and name.endswith("_f32") else XDL) | (TWO_PASS if "_4x4x" in name else 0)


def matrix_passes(target: Target, op: Op, imm: int) -> int:
    """How many passes of four cycles an MFMA takes. `imm` is the instruction's."""
    name = op.name
    if name.endswith("f64"):
        return 4 if "_4x4x" in name else 16 if target.has("large_lds") else 8
    if "_4x4x" in name:
        return 2
    passes = 8 if "_16x16x" in name else 16
    if op.flags & ops.ANY_FORMAT:
        return passes if imm & 7 < 2 or imm >> 7 & 7 < 2 else passes // 2
    has_blocks = "_2b_" in name or "_4b_" in name
    return passes // 2 if target.has("scope_bits") and not has_blocks and not name.endswith("_f32") else passes


# How the first instruction of a pair bears on the second
ANY: Final = 0
READS_SCALAR: Final = 1  # the second reads a scalar result of the first
READS_VECTOR: Final = 2
WRITES_VECTOR: Final = 3  # the second overwrites a vector result
TOUCHES_VECTOR: Final = 4  # either of those
WRITES_SCALAR_SOURCE: Final = 5  # the second names a scalar source of the first as its destination
WRITES_DATA: Final = 6  # or its last source: a store's data, an MFMA's C
READS_SELECTOR: Final = 7
READS_FACTOR: Final = 8  # as A, B or the sparse index
READS_SAME_C: Final = 9
READS_PART_OF_C: Final = 10
BREAKS_CHAIN: Final = 11  # any use of a dot product but as the accumulator of its like
SAME_HWREG: Final = 12
READS_OLD_AND_NEW: Final = 13  # the second reads a result from each side of the instruction between

# Cures. Positive ones are the fields of s_waitcnt_depctr to wait for.
NO_OPS: Final = 0
SCALAR_MOVE: Final = -1
VECTOR_MOVE: Final = -2
VECTOR_NO_OP: Final = -3
STORE_WAIT: Final = -4

PASSES: Final = 100  # in a rule's distance: the first instruction's number of passes
LONGEST_REACH: Final = 20  # in wait states


class Rule:
    """The second instruction must be `distance` after the first: in wait states, or in instructions of the kinds that
    it `counts`. It holds only with an instruction of the kinds `via` between, if given. One instruction of the kinds
    `ended_by` ends it, as do two of `ended_by_two`. Other compilers do not keep a `cautious` rule.
    """

    def __init__(
        self, first: int, second: int, relation: int, distance: int, problem: str, cure: int = NO_OPS, counts: int = 0,
        via: int = 0, ended_by: int = 0, ended_by_two: int = 0, cautious: bool = False,
    ) -> None:  # fmt: skip
        self.first = first
        self.second = second
        self.relation = relation
        self.per_pass = distance > PASSES // 2
        self.distance = distance - PASSES if self.per_pass else distance
        self.reach = self.distance + 16 if self.per_pass else distance
        self.problem = problem
        self.cure = cure
        self.counts = counts
        self.via = via
        self.ended_by = ended_by
        self.ended_by_two = ended_by_two
        self.cautious = cautious


# What a processor is known by here, after the first of these features that it has.
_FAMILIES: Final = [
    ("split_counters", "12"), ("mad64_overlap_bug", "11"), ("delay_alu", "115"), ("branch_3f_bug", "101"),
    ("wave32", "103"), ("large_lds", "950"), ("scope_bits", "942"), ("unified_agprs", "90a"), ("agprs", "908"),
    ("global", "9"), ("dpp", "8"), ("flat", "7"),
]  # fmt: skip
_CDNA3: Final = "942 950"
_CDNA2: Final = "90a " + _CDNA3
_GFX9: Final = "9 908 " + _CDNA2
_GFX8: Final = "8 " + _GFX9
_GFX6: Final = "6 7 " + _GFX8

_SGPR_TO_MEMORY: Final = "a memory instruction reads an SGPR that a VALU instruction has just written"
_STORE_DATA: Final = "the data of a store wider than 64 bits is overwritten"
_HWREG: Final = "a hardware register is used just after it is set"
_M0: Final = "M0 is used just after it is written"
_EXEC: Final = "a VALU instruction has just written EXEC"
_FRESH: Final = "a VGPR is read just after it is written"
_RESULT: Final = "an MFMA's result is used before it is ready"
_LATE_WRITE: Final = "an MFMA has yet to write the register that is overwritten"
_LATE_READ: Final = "an MFMA has yet to read the register that is overwritten"
_AGPR: Final = "an accumulator move's result is used before it is ready"
_UNREAD: Final = "a memory instruction has yet to read the scalar register that is overwritten"
_PARTIAL: Final = "part of the register has just been written"
_BRANCH: Final = "only a branch parts an LDS access from a memory access"


def _table() -> list[tuple[str, Rule]]:
    memory = VMEM | FLAT
    user = VALU | VECTOR_MEMORY
    single = XDL | SGEMM
    return [
        (_GFX8, Rule(VALU_SETS_SGPR, memory, READS_SCALAR, 5, _SGPR_TO_MEMORY)),
        ("6 7", Rule(VALU_SETS_SGPR, memory, READS_SCALAR, 5, _SGPR_TO_MEMORY, cautious=True)),
        ("6", Rule(VALU_SETS_SGPR, SMEM, READS_SCALAR, 4, _SGPR_TO_MEMORY)),
        ("6", Rule(SALU, SCALAR_BUFFER, READS_SCALAR, 4, "a scalar load's descriptor has just been written")),
        (_GFX6, Rule(VALU_SETS_SGPR, SELECTS_LANE, READS_SELECTOR, 4, "the lane's number has just been written")),
        (_GFX6, Rule(VALU_SETS_VCC, DIV_FMAS, ANY, 4, "v_div_fmas reads VCC just after it is written")),
        (_GFX6, Rule(VALU_SETS_VCC | VALU_SETS_EXEC, READS_ZERO_FLAG, ANY, 5, "VCCZ or EXECZ is not yet up to date")),
        (_GFX8, Rule(VECTOR_ALU | VECTOR_MEMORY, DPP, READS_VECTOR, 2, _FRESH)),
        (_GFX8, Rule(VALU_SETS_EXEC, DPP, ANY, 5, _EXEC)),
        ("7 8 9 908 90a", Rule(WIDE_STORE, VECTOR_ALU, WRITES_DATA, 1, _STORE_DATA)),
        (_CDNA3, Rule(WIDE_STORE, VECTOR_ALU, WRITES_DATA, 2, _STORE_DATA)),
        (_GFX6, Rule(SETREG, GETREG, SAME_HWREG, 2, _HWREG)),
        ("6 7", Rule(SETREG, SETREG, SAME_HWREG, 1, _HWREG)),
        (_GFX8, Rule(SETREG, SETREG, SAME_HWREG, 2, _HWREG)),
        (_GFX8, Rule(SALU_SETS_M0, SENDS_M0, ANY, 1, _M0)),
        (_GFX9, Rule(SALU_SETS_M0, ADDRESSES_BY_M0, ANY, 1, _M0)),
        (_CDNA3, Rule(TRANS, NOT_TRANS | MFMA, READS_VECTOR, 1, "a transcendental result is read at once")),
        (_CDNA3, Rule(PARTIAL_RESULT, VECTOR_ALU, TOUCHES_VECTOR, 1, _PARTIAL)),
        (_CDNA3, Rule(PACKED_RESULT, VECTOR_ALU, TOUCHES_VECTOR, 1, _PARTIAL, cautious=True)),
        (_CDNA3, Rule(VALU_SETS_SGPR, VALU, READS_SCALAR, 2, "a VALU instruction has just written the SGPR")),
        (_CDNA3, Rule(VALU, READS_LANE, READS_VECTOR, 1, _FRESH)),
        (_CDNA3, Rule(VALU_SETS_EXEC, READS_LANE | SELECTS_LANE, ANY, 4, _EXEC)),
        ("950", Rule(CMPX, PERMLANE, ANY, 4, _EXEC)),
        ("950", Rule(VALU, PERMLANE, READS_VECTOR, 2, _FRESH)),
        (_CDNA2, Rule(DOT, user | MFMA, BREAKS_CHAIN, 3, "a dot product is used before it is ready")),
        # Matrix instructions on gfx908, whose results are always in AGPRs
        ("908", Rule(VALU_SETS_EXEC, XDL | ACC_WRITE, ANY, 4, _EXEC)),
        ("908", Rule(NOT_DOT | DOT, ACC_WRITE, READS_VECTOR, 2, _FRESH)),
        ("908", Rule(XDL, XDL, READS_PART_OF_C, 2, _RESULT)),
        ("908", Rule(XDL, XDL, READS_FACTOR, 4, _RESULT)),
        ("908", Rule(XDL, ACC_READ, READS_VECTOR, PASSES + 2, _RESULT)),
        ("908", Rule(XDL, ACC_WRITE, WRITES_VECTOR, PASSES - 1, _LATE_WRITE)),
        ("908", Rule(XDL, ACC_WRITE, WRITES_DATA, PASSES - 3, _LATE_READ)),
        ("908", Rule(VALU, XDL, READS_FACTOR, 2, _FRESH)),
        ("908", Rule(ACC_WRITE, XDL, READS_FACTOR, 3, _AGPR)),
        ("908", Rule(ACC_WRITE, XDL, READS_VECTOR, 1, _AGPR)),
        ("908", Rule(ACC_WRITE, ACC_WRITE, WRITES_VECTOR, 3, _AGPR)),
        ("908", Rule(ACC_WRITE, ACC_READ, READS_VECTOR, 3, _AGPR)),
        ("908", Rule(ACC_READ, VECTOR_MEMORY, READS_VECTOR, 2, _AGPR)),
        ("908", Rule(VALU, VECTOR_MEMORY, READS_VECTOR, 2, _FRESH, via=ACC_READ | ACC_WRITE)),
        # Matrix instructions from gfx90a
        (_CDNA2, Rule(VALU_SETS_EXEC, MFMA, ANY, 4, _EXEC)),
        (_CDNA2, Rule(NOT_DOT, MFMA, READS_VECTOR, 2, _FRESH)),
        (_CDNA2, Rule(DGEMM_4, DGEMM_4, READS_SAME_C, 4, _RESULT)),
        (_CDNA3, Rule(TWO_PASS, MFMA, READS_SAME_C, 2, _RESULT)),
        ("90a", Rule(XDL, XDL, READS_PART_OF_C, PASSES, _RESULT)),
        ("90a", Rule(XDL, DGEMM, READS_PART_OF_C, PASSES + 1, _RESULT)),
        ("942", Rule(XDL, MFMA, READS_PART_OF_C, PASSES + 1, _RESULT)),
        ("950", Rule(XDL, MFMA, READS_PART_OF_C, PASSES + 2, _RESULT)),
        (_CDNA3, Rule(SGEMM, SGEMM | DGEMM, READS_PART_OF_C, PASSES, _RESULT)),
        (_CDNA2, Rule(DGEMM_4, SGEMM | DGEMM, READS_PART_OF_C, 4, _RESULT)),
        (_CDNA2, Rule(DGEMM_16, SGEMM | DGEMM, READS_PART_OF_C, PASSES + 1, _RESULT)),
        ("90a 942", Rule(XDL, MFMA, READS_FACTOR, PASSES + 3, _RESULT)),
        ("90a 942", Rule(XDL, user, TOUCHES_VECTOR, PASSES + 3, _RESULT)),
        ("950", Rule(XDL, MFMA, READS_FACTOR, PASSES + 4, _RESULT)),
        ("950", Rule(XDL, user, TOUCHES_VECTOR, PASSES + 4, _RESULT)),
        (_CDNA2, Rule(SGEMM | DGEMM_4, MFMA, READS_FACTOR, PASSES + 2, _RESULT)),
        (_CDNA2, Rule(SGEMM | DGEMM_4, user, TOUCHES_VECTOR, PASSES + 2, _RESULT)),
        (_CDNA2, Rule(DGEMM_16, MFMA, READS_FACTOR, PASSES + 3, _RESULT)),
        (_CDNA2, Rule(DGEMM_16, VALU, READS_VECTOR, PASSES + 3, _RESULT)),
        (_CDNA2, Rule(DGEMM_16, user, WRITES_VECTOR, 11, _LATE_WRITE)),
        (_CDNA2, Rule(DGEMM_4, VECTOR_MEMORY, READS_VECTOR, 9, _RESULT)),
        (_CDNA2, Rule(DGEMM_16, VECTOR_MEMORY, READS_VECTOR, 18, _RESULT)),
        (_CDNA2, Rule(XDL, user, WRITES_DATA, PASSES - 1, _LATE_READ)),
        (_CDNA2, Rule(DGEMM, FMA_F64, ANY, 2, "an f64 MFMA still holds the multiplier")),
        ("90a", Rule(VALU, VECTOR_MEMORY, READS_VECTOR, 2, _FRESH, via=DGEMM)),
        ("908 " + _CDNA2, Rule(single | DGEMM_4, LEAVES | INDEXED, ANY, PASSES + 3, _RESULT, cautious=True)),
        (_CDNA2, Rule(DGEMM_16, LEAVES | INDEXED, ANY, 19, _RESULT, cautious=True)),
        # RDNA
        ("101", Rule(VECTOR_MEMORY, SALU | SMEM, WRITES_SCALAR_SOURCE, 1, _UNREAD, VM_VSRC, VECTOR_ALU,
                     ended_by=DRAINS_SOURCES)),
        ("101", Rule(VECTOR_MEMORY, SALU_SETS_EXEC, ANY, 1, _UNREAD, VM_VSRC, VECTOR_ALU, ended_by=DRAINS_SOURCES,
                     cautious=True)),
        ("101", Rule(SMEM, VALU_SETS_SGPR, WRITES_SCALAR_SOURCE, 1, _UNREAD, SCALAR_MOVE, SALU, ended_by=DRAINS_SMEM)),
        ("101", Rule(OTHER_READS_EXEC, VALU_SETS_EXEC, ANY, 1, "EXEC is overwritten before it has been read", SA_SDST,
                     VALU_SETS_MASK, ended_by=DRAINS_SALU)),
        ("101", Rule(LDS, memory, ANY, 1, _BRANCH, STORE_WAIT, VECTOR_MEMORY, BRANCH, DRAINS_STORES)),
        ("101", Rule(memory, LDS, ANY, 1, _BRANCH, STORE_WAIT, VECTOR_MEMORY, BRANCH, DRAINS_STORES)),
        ("101 103", Rule(FLOAT_ATOMIC, DENORM_MODE, ANY, 3, "a float atomic has yet to read the mode",
                         ended_by=VECTOR_ALU | WAITCNT)),
        ("11", Rule(TRANS, VECTOR_ALU, READS_VECTOR, 6, "a transcendental result is read before it is ready", VA_VDST,
                    VECTOR_ALU, ended_by=DRAINS_VALU, ended_by_two=TRANS)),
        ("11w64 115w64", Rule(VECTOR_ALU, VECTOR_ALU, READS_OLD_AND_NEW, 5,
                              "two sources were written under different EXEC masks", VA_VDST, VECTOR_ALU,
                              SALU_SETS_EXEC, DRAINS_VALU)),
        ("11 115 12", Rule(WMMA, WMMA, READS_FACTOR, 1, "a WMMA's result is the next one's factor", VECTOR_NO_OP,
                           VECTOR_ALU)),
        # Last, so that what the move reads is safe by then.
        ("101 11 115 12", Rule(CMPX, PERMLANE, ANY, 1, _EXEC, VECTOR_MOVE, WORKING_VALU)),
    ]  # fmt: skip


_rules: Final[dict[str, list[Rule]]] = {}


def family(target: Target) -> str:
    for feature, name in _FAMILIES:
        if target.has(feature):
            return name
    return "6"


def rules(target: Target) -> list[Rule]:
    name = family(target)
    sized = f"{name}w{target.wave_size}"
    if sized not in _rules:
        _rules[sized] = [rule for where, rule in _table() if name in where.split() or sized in where.split()]
    return _rules[sized]


def has_shift_bug(target: Target) -> bool:
    """Whether a 64-bit shift misreads an amount that is in the last VGPR of the wave's allocation."""
    return family(target) == "90a"


def longest_no_op(target: Target) -> int:
    """The most wait states that one s_nop gives."""
    return 8 if target.generation < 8 else 16

"""The rules on an instruction's operands and modifiers. Each check raises Error with the rule that is broken."""

from __future__ import annotations

from gfxc.binary.encoding_formats import Formats
from gfxc.binary.syntax import is_row_swap, op_sel_bits, op_sel_name, op_sel_of_number, reads_half
from gfxc.errors import Error
from gfxc.machine.inst import CLAMP, DLC, GDS, GLC, LONG, SC1, TO_LDS, Inst
from gfxc.target import isa
from gfxc.target.constants import is_inline
from gfxc.target.op import (
    ALWAYS_GDS,
    BF16,
    BUFFER,
    COMPARE,
    CROSS_LANE,
    DOT,
    EARLY_CLOBBER,
    FLAT,
    GLOBAL,
    HAS_CLAMP,
    HAS_NEG,
    HAS_OMOD,
    HAS_OP_SEL,
    LOADS,
    MASK,
    MATRIX,
    MIXED,
    ONE_CONSTANT,
    PACKED,
    PK_F32,
    READS_M0,
    READS_VCC,
    SCALED,
    SCRATCH,
    SIDE_EFFECTS,
    SMEM,
    STORES,
    TAKES_AGPR,
    TAKES_INLINE,
    TAKES_LITERAL,
    TAKES_SGPR,
    TAKES_VGPR,
    TIED,
    VALU,
    WRITES_EXEC,
    Op,
)
from gfxc.target.registers import (
    AGPR0,
    EXEC,
    FLAT_SCRATCH,
    INLINE_HALF,
    LITERAL,
    M0,
    NONE,
    NULL,
    REGISTER_END,
    SHARED_BASE,
    TTMP0,
    VCC,
    VGPR0,
    XNACK_MASK,
)


def check_operands(inst: Inst, formats: Formats) -> None:
    op = inst.op
    dsts = len(inst.dst)
    srcs = len(inst.src)
    if srcs != len(op.srcs):
        raise Error(f"takes {len(op.srcs)} sources, not {srcs}")
    if dsts != len(op.dsts) and (dsts != 0 or not (isa.is_atomic(op) or inst.bits & TO_LDS)):
        raise Error(f"takes {len(op.dsts)} destinations, not {dsts}")
    for index in range(dsts):
        slot = op.dsts[index]
        operand = inst.dst[index]
        if SHARED_BASE <= operand < VGPR0 or (op.unit == SMEM and (operand == M0 or operand & ~1 == EXEC)):
            raise Error("the destination cannot be written")
        _check_operand(op, operand, slot.takes, slot.dwords or formats.mask_dwords, formats)
    for index in range(srcs):
        operand = inst.src[index]
        if operand != NONE:
            _check_operand(op, operand, op.srcs[index].takes, inst.src_dwords(index, formats.mask_dwords), formats)
        elif op.srcs[index].takes and not _is_optional(op.unit, index):
            raise Error(f"source {index} is missing")
    if op.flags & TIED and (dsts == 0 or inst.src[srcs - 1] != inst.dst[0]):
        raise Error("the last source must be the destination's register")
    if srcs == 1 and op.flags & SIDE_EFFECTS:
        _check_control_source(inst, formats)
    if dsts == 2 and op.dsts[1].type != MASK and inst.dst[1] != inst.src[0]:
        raise Error("the second destination must be the first source's register")


def _check_control_source(inst: Inst, formats: Formats) -> None:
    operand = inst.src[0]
    if inst.op.name.startswith("s_waitcnt") and formats.generation >= 11 and operand != NULL:
        raise Error("the register must be null")
    if "_barrier_" in inst.op.name and operand != M0 and not (is_inline(operand) and operand < INLINE_HALF):
        raise Error("the barrier must be m0 or a small integer")
    if inst.op.flags & ALWAYS_GDS and formats.aligned_vgprs and operand & 1:
        raise Error("the register must be an even one")


def _is_optional(unit: int, index: int) -> bool:
    if index == 0:
        return unit == BUFFER or unit == SCRATCH
    return index == 1 and (unit == SMEM or unit == GLOBAL or unit == SCRATCH or unit == FLAT)


def _check_operand(op: Op, operand: int, takes: int, dwords: int, formats: Formats) -> None:
    if operand >= VGPR0:
        in_agprs = operand >= AGPR0
        if not takes & (TAKES_AGPR if in_agprs else TAKES_VGPR):
            raise Error("cannot take an AGPR there" if in_agprs else "cannot take a VGPR there")
        if operand + dwords > (REGISTER_END if in_agprs else AGPR0):
            raise Error("a register is out of range")
        if operand & 1 and dwords > 1 and formats.aligned_vgprs and op.name != "ds_read_b96_tr_b6":
            raise Error("a run of vector registers must start at an even one")
    elif operand < 0 or formats.scalar_codes[operand] < 0:
        raise Error("an operand does not exist on this processor")
    elif operand == LITERAL:
        if not takes & TAKES_LITERAL:
            raise Error("cannot take a literal there")
    elif is_inline(operand):
        if not takes & TAKES_INLINE:
            raise Error("cannot take an inline constant there")
    elif not takes & TAKES_SGPR:
        raise Error("cannot take a scalar register there")
    elif dwords > 1 and operand != NULL and operand < SHARED_BASE:
        if operand < VCC or TTMP0 <= operand < M0:
            if operand & (1 if dwords == 2 else 3):
                raise Error("a run of scalar registers is misaligned")
            last = operand + dwords - 1
            if last >= (VCC if operand < VCC else M0) or formats.scalar_codes[last] < 0:
                raise Error("a register is out of range")
        elif dwords != 2 or not (operand == VCC or operand == EXEC or operand == FLAT_SCRATCH or operand == XNACK_MASK):
            raise Error("a special register has the wrong size")


def check_vector(inst: Inst, abilities: int, formats: Formats) -> None:
    """The further rules of the vector ALU."""
    op = inst.op
    if inst.bits | inst.omod | inst.neg | inst.abs | inst.neg_hi | inst.op_sel:
        _check_modifiers(inst, abilities, formats)
    _check_constant_bus(inst, formats)
    if inst.imm and not op.immediate and (op.unit == VALU or op.flags & PACKED):
        raise Error("takes no immediate")
    if op.flags & READS_VCC and inst.src[3] != VCC:
        raise Error("the last source must be VCC")
    if op.flags & COMPARE and op.flags & WRITES_EXEC and formats.generation >= 10 and inst.dst[0] != EXEC:
        raise Error("the destination must be EXEC")
    if op.flags & EARLY_CLOBBER and op.unit == VALU:
        for index in range(len(inst.src) - (1 if op.flags & TIED else 0)):
            start = inst.src[index]
            if VGPR0 <= start < inst.dst[0] + op.dsts[0].dwords and inst.dst[0] < start + op.srcs[index].dwords:
                raise Error("the destination must not overlap a source")


def _check_modifiers(inst: Inst, abilities: int, formats: Formats) -> None:
    op = inst.op
    if inst.bits & ~(CLAMP | LONG):
        raise Error("takes no memory flags")
    if inst.bits & CLAMP and not abilities & HAS_CLAMP and inst.sdwa is None:
        raise Error("takes no clamp")
    if inst.omod and (not abilities & HAS_OMOD or inst.omod >> 2):
        raise Error("takes no such output modifier")
    if (inst.neg | inst.abs | inst.neg_hi) & ~(isa.negatable_sources(op) if abilities & HAS_NEG else 0):
        raise Error("takes no neg or abs on that source")
    is_packed = op.flags & (PACKED | MIXED) == PACKED
    if inst.abs and (is_packed or isa.has_carry_out(op)):
        raise Error("takes no abs")
    if inst.neg_hi and not is_packed:
        raise Error("takes no neg_hi")
    if inst.op_sel and inst.op_sel & ~selectable_halves(op, abilities, formats):
        raise Error("takes no such op_sel")
    if op.unit == MATRIX or op.flags & DOT:
        if (inst.neg | inst.neg_hi) & 3 and ("_fp8" in op.name or "_bf8" in op.name):
            raise Error("cannot negate 8-bit floats")
        if "_iu" in op.name and (inst.neg_hi or inst.neg & 4):
            raise Error("takes neg_lo only as the signedness of its first two sources")
        if op.flags & PACKED and op.flags & TIED and (inst.neg | inst.neg_hi) & 4:
            raise Error("cannot negate its indices")


def is_half_in_short_form(op: Op, index: int) -> bool:
    """Whether a source's register field gives its top bit to the choice of half, from gfx11."""
    return op.srcs[index].type <= BF16 or (op.dsts[0].type == PK_F32 and reads_half(op, index))


def half_operands(op: Op) -> int:
    """The bits of op_sel that belong to operands of 16 bits."""
    bits = 8 if op.dsts and op.dsts[0].type <= BF16 else 0
    for index in range(isa.encoded_sources(op)):
        if op.srcs[index].type <= BF16:
            bits |= 1 << index
    return bits


def selectable_halves(op: Op, abilities: int, formats: Formats) -> int:
    """The bits of op_sel that may be set."""
    name = op_sel_name(op, formats.generation)
    if op.flags & SCALED or is_row_swap(op):
        return 3
    if name == "index_key":  # which part of the register holds the indices
        return (3 if formats.mask_dwords == 2 else 1) >> (1 if "x64_" in op.name else 0)
    if name != "op_sel":
        return op_sel_of_number(op, name, 3)
    if abilities & HAS_OP_SEL:
        bits = 0
        for bit in op_sel_bits(op):
            bits |= 1 << bit
        if len(op.srcs) == 3 and op.srcs[2].type == MASK:
            return bits & ~4
        return bits & half_operands(op) if op.flags & (DOT | PACKED) == DOT else bits
    return half_operands(op) if formats.true16 and not op.flags & PACKED else 0


def _check_constant_bus(inst: Inst, formats: Formats) -> None:
    op = inst.op
    reads = 1 if op.flags & READS_M0 and M0 not in inst.src else 0
    for index in range(len(inst.src)):
        operand = inst.src[index]
        if operand >= VGPR0 or operand == NULL or is_inline(operand):
            continue
        if operand == M0 and index == 1 and op.name == "v_writelane_b32":
            continue
        reads += 1
        dwords = op.srcs[index].dwords or formats.mask_dwords
        is_implied_half = index == 3 and dwords == 1 and op.flags & READS_VCC != 0  # it counts apart from vcc_lo
        for earlier in range(0 if is_implied_half else index):
            if inst.src[earlier] == operand and (op.srcs[earlier].dwords or formats.mask_dwords) == dwords:
                reads -= 1
                break
    if reads > (1 if op.flags & ONE_CONSTANT else formats.scalar_reads):
        raise Error("reads too many scalar registers and literals (the constant bus limit)")


def check_memory_flags(inst: Inst, bits: int, formats: Formats) -> None:
    """The flags that an instruction cannot take although its format has them."""
    op = inst.op
    if bits & TO_LDS:
        most_dwords = 4 if formats.wide_loads_to_lds and op.unit == BUFFER else 1
        is_plain_load = op.flags & (LOADS | STORES | TIED) == LOADS and op.unit != FLAT
        is_plain_load = is_plain_load and "addtid" not in op.name and "_d16" not in op.name
        if inst.dst or not is_plain_load or not op.dsts or op.dsts[0].dwords > most_dwords or op.dsts[0].dwords == 2:
            raise Error("cannot load into LDS like this")
    if bits & GDS and not op.flags & ALWAYS_GDS:
        if formats.unified_agprs or op.name.endswith("permute_b32") or not op.flags & (LOADS | STORES | CROSS_LANE):
            raise Error("cannot use GDS")
    if not op.flags & (LOADS | STORES) and (op.unit == SMEM or op.unit == BUFFER):
        if op.unit == SMEM or not formats.scope_bits or bits & ~(GLC | SC1):
            raise Error("takes no such flag")
    if bits & SC1 and "_f" in op.name and isa.is_atomic(op) and not formats.scope_bits:
        raise Error("takes no scc")
    if bits & DLC and op.unit == BUFFER and formats.generation == 10 and isa.is_atomic(op):
        raise Error("takes no dlc")


def check_range(value: int, lowest: int, highest: int, what: str) -> None:
    if value < lowest or value > highest:
        raise Error(f"{what} {value} is outside {lowest} to {highest}")


def check_dual_sources(first: Inst, second: Inst, formats: Formats) -> None:
    if LITERAL in first.src and LITERAL in second.src:
        if first.literal != second.literal or first.symbol is not second.symbol:
            raise Error("the halves of a dual instruction must share one literal")
    # gfx12 moves the second half's value through the port of third sources.
    two_moves = formats.generation >= 12 and len(first.src) == 1 and len(second.src) == 1
    for index in range(0 if two_moves else min(len(first.src), len(second.src))):
        one = first.src[index]
        other = second.src[index]
        if one >= VGPR0 and other >= VGPR0 and (one ^ other) & (1 if index == 2 else 3) == 0:
            raise Error("the halves of a dual instruction must read different register banks")
    scalars = {NULL}
    for half in (first, second):
        for index, operand in enumerate(half.src):
            if operand < VGPR0 and not is_inline(operand):
                scalars.add(NONE if half.op.srcs[index].type == MASK else operand)  # an implied VCC counts by itself
    if len(scalars) - 1 > formats.scalar_reads:
        raise Error("reads too many scalar registers and literals (the constant bus limit)")

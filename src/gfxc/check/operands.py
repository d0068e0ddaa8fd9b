"""Operands that an instruction cannot take, or that meet one of a processor's errata."""

from __future__ import annotations

from gfxc.binary.encode import BAD_DISPLACEMENT, encode_inst
from gfxc.check.faults import Fault, shown
from gfxc.check.functions import Function
from gfxc.errors import Error
from gfxc.machine.footprint import source_bits, vector_bits
from gfxc.machine.inst import Inst
from gfxc.target import hazards
from gfxc.target import op as ops
from gfxc.target.registers import VGPR0


def operand_faults(function: Function) -> list[Fault]:
    faults = []
    for inst, offset in function.offsets.items():
        if found := _broken_rule(inst, function) or _erratum(inst, function):
            faults.append(Fault(offset, found[0], [("in", shown(function, inst)), ("cure", found[1])]))
    return faults


def _broken_rule(inst: Inst, function: Function) -> tuple[str, str] | None:
    """The problem and its cure."""
    try:
        encode_inst(inst, function.target)
    except Error as error:
        return f"illegal operands: {error.message}", "move an operand to a register that the instruction can take"
    if inst.op.unit == ops.MATRIX and inst.op.flags & ops.EARLY_CLOBBER and inst.op.flags & ops.PACKED:
        result = vector_bits(inst.dst[0], inst.dst_dwords(0, 2))
        if any(result & source_bits(inst, index) for index in range(len(inst.src) - 1)):
            return "a WMMA's result overlaps one of its factors", "give the result registers of its own"
    return None


def _erratum(inst: Inst, function: Function) -> tuple[str, str] | None:
    target = function.target
    op = inst.op
    if target.has("mad64_overlap_bug") and op.name in ("v_mad_u64_u32", "v_mad_i64_i32"):
        # The addend's high half is left out, since it is often a register whose value does not matter.
        if inst.dst[0] in inst.src or inst.dst[0] + 1 in inst.src:
            return "the result overlaps a source, which this processor then misreads", "give it registers of its own"
    if target.has("branch_3f_bug") and op.flags & ops.BRANCH and inst.imm == BAD_DISPLACEMENT:
        return "this processor mishandles a branch of 63 dwords", "put s_nop 0 after it"
    if target.has("flat_offset_bug") and op.unit == ops.FLAT and inst.imm:
        return "this processor ignores the offset of a flat access to global memory", "add the offset to the address"
    descriptor = function.descriptor
    if descriptor and hazards.has_shift_bug(target) and hazards.op_kinds(op, False) & hazards.WIDE_SHIFT:
        if inst.src[0] == VGPR0 + descriptor.vgprs - 1 and not descriptor.agprs:
            return "this processor misreads a shift amount in the last VGPR", "move it to a lower one"
    return None

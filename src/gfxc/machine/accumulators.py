"""gfx908 multiplies matrices into AGPRs only. Code is allocated as if for VGPRs, and the sums are moved here."""

from __future__ import annotations

from gfxc.machine.inst import Inst
from gfxc.target import isa
from gfxc.target.op import CALL, ENDS_BLOCK, MATRIX, PSEUDO, WRITES_EXEC
from gfxc.target.processors import Target
from gfxc.target.registers import AGPR0, EXEC, EXEC_HI, NONE


def sums_in_agprs(target: Target) -> bool:
    return target.has("agprs") and not target.has("unified_agprs")


def use_accumulators(insts: list[Inst]) -> list[Inst]:
    """Each matrix instruction must work in place. A sum stays in the AGPRs until something else needs it."""
    out: list[Inst] = []
    first = NONE  # of the VGPRs whose value is there
    count = 0
    for inst in insts:
        is_matrix = inst.op.unit == MATRIX
        goes_on = is_matrix and inst.dst[0] == first and inst.op.dsts[0].dwords == count
        if goes_on:
            inst.dst[0] = inst.src[2] = AGPR0
        if count and ((is_matrix and not goes_on) or _needs(inst, first, count)):
            _read_back(out, first, count)
            count = 0
        if is_matrix and count == 0:
            first = first if goes_on else inst.dst[0]
            count = inst.op.dsts[0].dwords
            out.extend([Inst(isa.op("v_accvgpr_write_b32"), [AGPR0 + at], [first + at]) for at in range(count)])
            inst.dst[0] = inst.src[2] = AGPR0
        out.append(inst)
    _read_back(out, first, count)
    return out


def _read_back(out: list[Inst], first: int, count: int) -> None:
    out.extend([Inst(isa.op("v_accvgpr_read_b32"), [first + at], [AGPR0 + at]) for at in range(count)])


def _needs(inst: Inst, first: int, count: int) -> bool:
    """Whether it touches those VGPRs, or may leave the block or change the active lanes."""
    op = inst.op
    if inst.target is not None or op.flags & (CALL | ENDS_BLOCK | WRITES_EXEC) or op.unit == PSEUDO:
        return True
    for index, register in enumerate(inst.dst):
        if EXEC <= register <= EXEC_HI or first - inst.dst_dwords(index, 2) < register < first + count:
            return True
    for index, register in enumerate(inst.src):
        if first - inst.src_dwords(index, 2) < register < first + count:
            return True
    return False

"""Keeps what inactive lanes have in the registers that whole-wave code writes, which the allocator takes as free.

Such code starts with s_or_saveexec. Where those lanes matter, it ends by turning just them on with s_not.
"""

from __future__ import annotations

from gfxc.errors import Error
from gfxc.machine.copies import STACK0, Copier
from gfxc.machine.inst import Inst
from gfxc.target.op import STORES
from gfxc.target.registers import AGPR0, EXEC, VGPR0


def keep_inactive_lanes(insts: list[Inst], copier: Copier, free_offset: int) -> int:
    """Saves them in the frame from `free_offset` on, and returns how many dwords that takes."""
    out: list[Inst] = []
    start = most = 0
    for inst in insts:
        out.append(inst)
        if inst.op.name.startswith("s_or_saveexec"):
            start = len(out)
        elif inst.op.name.startswith("s_not") and inst.dst[0] == EXEC:
            code = out[start:]
            del out[start:]
            registers = _written(code, copier.assignment.lane_vgprs)
            copier.out = out
            for index, register in enumerate(registers):
                copier.move(STACK0 + free_offset + 4 * index, register)
            out.extend(code)
            for index, register in enumerate(registers):
                copier.move(register, STACK0 + free_offset + 4 * index)
            most = max(most, len(registers))
    insts[:] = out
    copier.out = insts
    return most


def _written(code: list[Inst], lane_vgprs: list[int]) -> list[int]:
    registers: set[int] = set()
    for inst in code:
        if inst.op.flags & STORES or (inst.dst and inst.dst[0] >= AGPR0):
            raise Error("the operand of llvm.amdgcn.strict.wwm needs more registers than are free, and cannot spill")
        for index, first in enumerate(inst.dst):
            if first >= VGPR0 and first not in lane_vgprs:
                registers.update(range(first, first + inst.dst_dwords(index, 1)))
    return sorted(registers)

"""What a kernel sets up as it starts, and what a function saves and restores.

A frame holds, from its start: the arguments that came on the stack, the allocas, the spills, the saved registers.
"""

from __future__ import annotations

from typing import Final

from gfxc.ir.types import align_up
from gfxc.machine.allocate import Assignment
from gfxc.machine.convention import FRAME_POINTER, STACK_ALIGN, STACK_POINTER, is_preserved, stack_scale
from gfxc.machine.copies import CONSTANT0, LANE0, STACK0, Copier
from gfxc.machine.emit import spill_area
from gfxc.machine.inst import ABS32_LO, CodeBlock, Inst, Symbol
from gfxc.machine.register_use import RegisterUse
from gfxc.machine.ssa import ALL_ONES, Routine
from gfxc.target.op import CALL
from gfxc.target.registers import AGPR0, EXEC, FLAT_SCRATCH, INLINE_ZERO, LITERAL, M0, NONE, VCC, VGPR0

# The last dword of a scratch descriptor, by generation, for wave64. The index stride is one less for wave32.
_DESCRIPTOR_FORMATS: Final = {6: 0xE8F000, 7: 0xE8F000, 8: 0xE80000, 9: 0xE00000, 10: 0x31E16000}
_INDEX_STRIDE: Final = 1 << 21
_FLAT_SCRATCH_HWREG: Final = 20 | 31 << 11  # its low half; the high one is next
_MINUS_ONE: Final = INLINE_ZERO + 65


class KernelEntry:
    """The SGPRs in which a kernel gets what it sets up scratch from, where it must do that itself."""

    def __init__(self) -> None:
        self.wave_offset = NONE
        self.flat_scratch_init = NONE


def add_kernel_entry(
    blocks: list[CodeBlock], routine: Routine, assignment: Assignment, use: RegisterUse, entry: KernelEntry
) -> int:
    """Returns the frame's size."""
    copier = Copier(routine, assignment)
    size = spill_area(routine, assignment)[1]
    if routine.moves_stack:
        size = align_up(size, STACK_ALIGN)
        copier.move(STACK_POINTER, CONSTANT0 + size * stack_scale(routine.target))
    if entry.flat_scratch_init != NONE:
        _set_up_flat_scratch(copier, entry.flat_scratch_init, entry.wave_offset)
    if entry.wave_offset != NONE:
        _set_up_descriptor(copier, routine.scratch_resource[0].value, entry.wave_offset)
    _prepend(blocks, copier, use)
    return size


def _set_up_flat_scratch(copier: Copier, init: int, wave_offset: int) -> None:
    generation = copier.target.generation
    if generation < 9:
        copier.add("s_add_u32", [init], [init, wave_offset])
        copier.add("s_lshr_b32", [FLAT_SCRATCH + 1], [init, CONSTANT0 + 8])
        copier.move(FLAT_SCRATCH, init + 1)
        return
    base = FLAT_SCRATCH if generation == 9 else init
    copier.add("s_add_u32", [base], [init, wave_offset])
    copier.add("s_addc_u32", [base + 1], [init + 1, CONSTANT0])
    if generation > 9:
        for half in range(2):
            copier.add("s_setreg_b32", [], [base + half], _FLAT_SCRATCH_HWREG + half)


def _set_up_descriptor(copier: Copier, first: int, wave_offset: int) -> None:
    target = copier.target
    if not target.is_hsa:
        for half in range(2):
            copier.add("s_mov_b32", [first + half], [LITERAL]).symbol = Symbol(f"SCRATCH_RSRC_DWORD{half}", ABS32_LO, 0)
        copier.move(first + 2, CONSTANT0 + ALL_ONES)
        format = _DESCRIPTOR_FORMATS[target.generation] - (_INDEX_STRIDE if target.wave_size == 32 else 0)
        copier.move(first + 3, CONSTANT0 + format)
    copier.add("s_add_u32", [first], [first, wave_offset])
    copier.add("s_addc_u32", [first + 1], [first + 1, CONSTANT0])


def _prepend(blocks: list[CodeBlock], copier: Copier, use: RegisterUse) -> None:
    if use.uses_lds and copier.target.has("lds_needs_m0"):
        copier.move(M0, CONSTANT0 + ALL_ONES)
        unlimited = copier.out[-1]
        for block in blocks:
            for index in range(len(block.insts) - 1, -1, -1):
                if block.insts[index].op.flags & CALL:
                    block.insts.insert(index + 1, Inst(unlimited.op, [M0], [_MINUS_ONE]))
    use.add(copier.out)
    blocks[0].insts[:0] = copier.out


def add_function_frame(blocks: list[CodeBlock], routine: Routine, assignment: Assignment, use: RegisterUse) -> int:
    """Returns the frame's size."""
    lanes = assignment.lane_vgprs
    kept_agprs = use.agprs if routine.target.has("unified_agprs") else 0
    saved = [
        each
        for each in [*range(VGPR0, VGPR0 + use.vgprs), *range(AGPR0, AGPR0 + kept_agprs)]
        if use.written[each] and is_preserved(each) and each not in lanes
    ]
    start = spill_area(routine, assignment)[1]
    size = start + 4 * (len(lanes) + len(saved))
    copier = Copier(routine, assignment)
    copier.frame_base = STACK_POINTER
    _transfer_lane_vgprs(copier, start, True)
    for index, register in enumerate(saved):
        copier.move(STACK0 + start + 4 * (len(lanes) + index), register)
    for index, register in enumerate(assignment.saved_sgprs):
        copier.move(LANE0 + assignment.sgpr_spills + index, register)
    if routine.moves_stack:
        size = align_up(size, STACK_ALIGN)
        copier.move(FRAME_POINTER, STACK_POINTER)
        copier.add("s_add_i32", [STACK_POINTER], [STACK_POINTER, CONSTANT0 + size * stack_scale(routine.target)])
    _prepend(blocks, copier, use)

    copier.out = []
    if routine.moves_stack:
        copier.move(STACK_POINTER, FRAME_POINTER)
    for index, register in enumerate(assignment.saved_sgprs):
        copier.move(register, LANE0 + assignment.sgpr_spills + index)
    for index, register in enumerate(saved):
        copier.move(register, STACK0 + start + 4 * (len(lanes) + index))
    _transfer_lane_vgprs(copier, start, False)
    last = blocks[-1].insts
    if last and last[-1].op.name == "s_setpc_b64":
        use.add(copier.out)
        last[-1:-1] = copier.out
    return size


def _transfer_lane_vgprs(copier: Copier, start: int, saves: bool) -> None:
    """v_writelane ignores EXEC, so all their lanes must be kept for the caller."""
    lanes = copier.assignment.lane_vgprs
    if not lanes:
        return
    suffix = "_b32" if copier.target.wave_size == 32 else "_b64"
    copier.add("s_or_saveexec" + suffix, [VCC], [_MINUS_ONE])
    for index, register in enumerate(lanes):
        slot = STACK0 + start + 4 * index
        copier.move(slot if saves else register, register if saves else slot)
    copier.add("s_mov" + suffix, [EXEC], [VCC])

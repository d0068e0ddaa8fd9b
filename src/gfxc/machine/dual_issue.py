"""Pairs nearby VALU instructions into VOPD ones, which take one issue slot in wave32."""

from __future__ import annotations

from typing import Final

from gfxc.machine.footprint import Code, Footprint
from gfxc.machine.inst import CLAMP, LONG, Inst
from gfxc.target import hazards, isa
from gfxc.target.constants import is_inline
from gfxc.target.op import MASK, Op
from gfxc.target.processors import Target
from gfxc.target.registers import LITERAL, VCC, VGPR0

_WINDOW: Final = 12
_FIRST_OPCODES: Final = 16  # the higher ones can only be the second half

# What an instruction can be
_NO_HALF: Final = 0
_SECOND_HALF: Final = 1
_EITHER_HALF: Final = 2
_halves: Final = [-1] * 4096  # by Op.id


def pair_instructions(code: Code) -> None:
    target = code.target
    for number, lines in enumerate(code.lines):
        halves = [_half(line.inst) if line.kinds & hazards.VALU else _NO_HALF for line in lines]
        merged = [False] * len(lines)  # into another line
        for index in range(len(lines)):
            if halves[index]:
                _find_partner(lines, halves, merged, index, target)
        code.lines[number] = [lines[index] for index in range(len(lines)) if not merged[index]]


def _half(inst: Inst) -> int:
    half = _halves[inst.op.id]
    if half < 0:
        half = _halves[inst.op.id] = _half_of_op(inst.op)
    if not half or inst.neg | inst.abs | inst.omod | inst.op_sel or inst.bits & CLAMP or inst.symbol is not None:
        return _NO_HALF
    if inst.dpp is not None or inst.sdwa is not None or inst.dual is not None:
        return _NO_HALF
    if len(inst.src) > 1 and inst.src[1] < VGPR0 and not (inst.op.name == "v_fmamk_f32" or _swap_sources(inst)):
        return _NO_HALF
    return _NO_HALF if inst.op.srcs[-1].type == MASK and inst.src[2] != VCC else half


def _half_of_op(op: Op) -> int:
    if op.name not in isa.DUAL_HALVES:
        return _NO_HALF
    return _EITHER_HALF if isa.DUAL_HALVES[op.name][0] < _FIRST_OPCODES else _SECOND_HALF


def _swap_sources(inst: Inst) -> bool:
    """Exchanges the first two sources, if the result is still the same and can be half of a pair."""
    if len(inst.src) < 2 or inst.src[0] < VGPR0:
        return False
    swapped = isa.reversed_op(inst.op)
    if swapped is None or _half_of_op(swapped) != _half_of_op(inst.op):
        return False
    inst.op = swapped
    inst.src = [inst.src[1], inst.src[0], *inst.src[2:]]
    return True


def _find_partner(lines: list[Footprint], halves: list[int], merged: list[bool], index: int, target: Target) -> None:
    early = lines[index]
    passes_load = False
    for later in range(index + 1, min(len(lines), index + _WINDOW)):
        late = lines[later]
        if late.kinds & hazards.STAYS:
            return
        if late.kinds & (hazards.VECTOR_MEMORY | hazards.SMEM) and late.inst.dst:
            passes_load = True
        if halves[index] + halves[later] <= _EITHER_HALF or (early.inst.dst[0] ^ late.inst.dst[0]) & 1 == 0:
            continue
        # Only the second half may overwrite a source of the other.
        early_is_first = halves[index] == _EITHER_HALF
        if _reads(late.inst, early.inst.dst[0]) or (not early_is_first and _reads(early.inst, late.inst.dst[0])):
            continue
        if not _scalars_fit(early.inst, late.inst) or not _fit_banks(early.inst, late.inst, target):
            continue
        # Going up past a load could put a wait for an earlier load ahead of it.
        rises = not passes_load and _can_pass(late, lines, merged, index + 1, later)
        if rises or _can_pass(early, lines, merged, index + 1, later):
            lines[index if rises else later] = _join(early, late) if early_is_first else _join(late, early)
            merged[later if rises else index] = True
            halves[later] = _NO_HALF
            return


def _reads(inst: Inst, register: int) -> bool:
    for operand in inst.src:
        if operand == register:
            return True
    return False


def _can_pass(line: Footprint, lines: list[Footprint], merged: list[bool], start: int, end: int) -> bool:
    for index in range(start, end):
        if not merged[index] and line.conflicts(lines[index]):
            return False
    return True


def _scalars_fit(one: Inst, other: Inst) -> bool:
    """A pair has one literal at most, and two scalar values in all."""
    scalars: list[int] = []
    for operand in one.src + other.src:
        if operand < VGPR0 and not is_inline(operand) and operand not in scalars:
            scalars.append(operand)
    return len(scalars) <= 2 and (one.literal == other.literal or not (_reads(one, LITERAL) and _reads(other, LITERAL)))


def _fit_banks(one: Inst, other: Inst, target: Target) -> bool:
    """Whether the two can read their sources at once. May swap the sources of one to that end."""
    if _banks_differ(one, other, target):
        return True
    if len(other.src) > 1 and other.src[1] >= VGPR0 and _swap_sources(other):
        return _banks_differ(one, other, target)
    return len(one.src) > 1 and one.src[1] >= VGPR0 and _swap_sources(one) and _banks_differ(one, other, target)


def _banks_differ(one: Inst, other: Inst, target: Target) -> bool:
    if target.generation >= 12 and len(one.src) == 1 and len(other.src) == 1:
        return True
    banks = 1 if target.has("dual_interlock_bug") else 3  # a source may not wait for its writer if parities agree
    for index in range(min(len(one.src), len(other.src))):
        mine = one.src[index]
        theirs = other.src[index]
        if mine >= VGPR0 and theirs >= VGPR0 and (mine ^ theirs) & (1 if index == 2 else banks) == 0:
            return False
    return True


def _join(first: Footprint, second: Footprint) -> Footprint:
    first.inst.dual = second.inst
    first.inst.bits &= ~LONG
    second.inst.bits &= ~LONG
    first.scalar_reads |= second.scalar_reads
    first.vector_reads |= second.vector_reads
    first.vector_writes |= second.vector_writes
    return first

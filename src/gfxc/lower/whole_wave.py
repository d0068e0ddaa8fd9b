"""llvm.amdgcn.strict.wwm, whose operand is computed with every lane active.

What the operand is made from has been lowered already, for the active lanes. It is lowered again with all lanes on,
back to set.inactive, and dead code takes the first version.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from gfxc.ir import intrinsics
from gfxc.ir import opcodes as ir
from gfxc.ir.values import Call, Value
from gfxc.lower import layout
from gfxc.lower.context import Context
from gfxc.lower.masks import select
from gfxc.machine.ssa import BARRIER, KEEP, NO_TEMPS, SGPR, TO_EXEC, VGPR, Temp, any_vector

WHOLE_WAVE: Final = ("amdgcn.strict.wwm", "amdgcn.wwm")
_ABOUT_ACTIVE_LANES: Final = ("amdgcn.ballot", "amdgcn.icmp", "amdgcn.fcmp", "amdgcn.readfirstlane")


def active_value(cx: Context, call: Call) -> list[Temp]:
    """set.inactive, to all but whole-wave code."""
    return cx.member(call.args[0])


def _is_set_inactive(value: Value) -> bool:
    return isinstance(value, Call) and value.intrinsic == "amdgcn.set.inactive"


def _can_repeat(cx: Context, value: Value) -> bool:
    if not cx.is_in_reach(value) or not all([cx.is_in_reach(arg) for arg in value.args]):
        return False
    if not isinstance(value, Call):
        return value.id >= 0 and ir.ADD <= value.op < ir.GEP
    name = value.intrinsic
    known = intrinsics.find(name) if name and len(value.args) > 1 else None
    return known is not None and not known.touches_memory and name not in _ABOUT_ACTIVE_LANES


def _computation(cx: Context, result: Value) -> list[Value]:
    """In the order of the code."""
    found: dict[int, Value] = {}
    work = [result]
    while work:
        value = work.pop()
        if value.id not in found and _can_repeat(cx, value):
            found[value.id] = value
            work.extend(value.args[1:] if _is_set_inactive(value) else value.args)
    return [found[id] for id in sorted(found)]


def _others_have_values(cx: Context) -> bool:
    """Whether inactive lanes may hold anything that is still needed."""
    waiting = cx.divergence.waiting[cx.block.index]
    return not cx.function.is_kernel or any([cx.function.body[each].instructions[0].op != ir.RET for each in waiting])


def lower_whole_wave(cx: Context, call: Call, lower: Callable[[Value], list[Temp]]) -> list[Temp]:
    b = cx.b
    routine = b.routine
    routine.has_whole_wave_code = True
    steps = _computation(cx, call.args[0])
    inputs = {step.id: cx.member(step.args[0]) for step in steps if _is_set_inactive(step)}
    ordinary = [cx.values[step.id] for step in steps]
    numbered, preheader = b.numbered, b.block.preheader
    b.numbered, b.block.preheader = {}, None  # so nothing is shared with other code, or hoisted into it
    suffix = "_b32" if b.mask_dwords == 1 else "_b64"
    active = b.pinned("s_or_saveexec" + suffix, b.all_lanes.copy(), 0, KEEP | BARRIER).defs
    for step in steps:
        cx.instruction = step
        if step.id in inputs:
            cx.values[step.id] = layout.from_member(
                b, select(b, active, inputs[step.id], cx.member(step.args[1])), step.type
            )
        else:
            cx.values[step.id] = lower(step)
    result = cx.member(call.args[0])
    if _others_have_values(cx):
        cx.reserve_frame(4, 4)  # `machine.inactive_lanes` adds to the frame, so there must be one
        b.pinned("s_not" + suffix, active.copy(), 0, KEEP | BARRIER | TO_EXEC).defs = NO_TEMPS
    b.pinned("s_mov" + suffix, active.copy(), 0, KEEP | BARRIER | TO_EXEC).defs = NO_TEMPS
    b.numbered, b.block.preheader = numbered, preheader
    for index, step in enumerate(steps):
        cx.values[step.id] = ordinary[index]
    return layout.from_member(b, b.copy(result, VGPR if any_vector(result) else SGPR), call.type)

"""The passes that one function goes through, and what it then needs of the hardware."""

from __future__ import annotations

from typing import Final

from gfxc.binary import program as flags
from gfxc.binary.descriptor import input_sgpr
from gfxc.binary.program import CompiledFunction, Kernel, Usage
from gfxc.errors import Error
from gfxc.ir import types
from gfxc.ir.values import Module, Value
from gfxc.lower.calls import Callee, Linkage, tail_call
from gfxc.lower.context import Context
from gfxc.lower.data import symbol_name
from gfxc.lower.inputs import IMPLICIT_ARGUMENTS
from gfxc.lower.instructions import lower_body
from gfxc.lower.kernargs import describe_kernel
from gfxc.lower.lane_loops import add_lane_loops
from gfxc.lower.lds import LdsLayout
from gfxc.lower.preload import add_header
from gfxc.lower.survey import Survey
from gfxc.machine import frame
from gfxc.machine.allocate import Allocator, Budget
from gfxc.machine.audit import audit_assignment, audit_ssa
from gfxc.machine.convention import FRAME_POINTER, RETURN_ADDRESS, STACK_ALIGN, STACK_POINTER, stack_scale
from gfxc.machine.dead_code import remove_dead_code
from gfxc.machine.emit import emit_routine
from gfxc.machine.finish import find_faults, finish
from gfxc.machine.flat_offsets import add_flat_offsets
from gfxc.machine.in_place import move_halves_in_place
from gfxc.machine.merge import merge_accesses
from gfxc.machine.operands import legalise_operands
from gfxc.machine.register_use import RegisterUse
from gfxc.machine.select import select_instructions
from gfxc.machine.ssa import NO_NODE, PHYSICAL, SGPR, VGPR, Routine
from gfxc.machine.tidy import tidy_blocks
from gfxc.options import Options
from gfxc.target import occupancy
from gfxc.target.processors import Target
from gfxc.target.registers import FLAT_SCRATCH, NONE

_REPLACEABLE: Final = ("weak", "linkonce", "common", "extern_weak")
_AT_TOP: Final = ("stacksave", "stackaddress")
_Y_AND_Z: Final = ("amdgcn.workitem.id.y", "amdgcn.workitem.id.z")
_CALLER_DESCRIPTOR: Final = 36  # SGPRs that callees keep


def compile_function(
    module: Module, survey: Survey, lds: LdsLayout, callees: dict[Value, Callee], target: Target, options: Options
) -> CompiledFunction:
    function = survey.function
    routine = _new_routine(survey, target)
    cx = Context(module, survey, routine, options)
    if add_lane_loops(module, function, cx.divergence, target, options.opt_level > 0):
        survey = Survey(function)
        routine = _new_routine(survey, target)
        cx = Context(module, survey, routine, options)
    cx.lds_addresses = lds.addresses
    cx.lds_size = lds.size
    cx.gds_size = lds.gds_size
    cx.inputs.reads_y_or_z = survey.has_calls or not survey.intrinsics.isdisjoint(_Y_AND_Z)
    linkage = Linkage(cx, callees)
    try:
        lower_body(cx, linkage)
    except Error as error:
        raise module.placed(error, cx.instruction.position or function.position) from None
    cx.instruction = function

    remove_dead_code(routine)
    _after(cx, "lower")
    merge_accesses(routine)
    add_flat_offsets(routine)
    _after(cx, "merge")
    select_instructions(routine)
    legalise_operands(routine)
    _after(cx, "select")
    budget = _budget(cx)
    allocator = Allocator(routine, budget, options.opt_level)
    _after(cx, "schedule")
    kernel = Kernel() if function.is_kernel else None
    entry = frame.KernelEntry()
    while True:
        if not allocator.spill():
            raise cx.refusal("one instruction or call needs more registers than this function may use")
        if kernel is not None:
            _place_inputs(cx, kernel, entry, allocator.needs_scratch())
        if allocator.colour():
            break
    assignment = allocator.assignment
    assert assignment is not None
    move_halves_in_place(routine, assignment.webs)
    _after(cx, "allocate")
    options.observer.allocated(cx)
    if options.check:
        _report(cx, "allocate", audit_assignment(routine, assignment))
    blocks = tidy_blocks(emit_routine(routine, assignment), target)
    if linkage.assembly is not None:
        blocks = linkage.assembly.splice(blocks, assignment)
    options.observer.after("emit", (blocks, target), function.name)

    use = RegisterUse(blocks, target)
    for register in routine.named_registers:
        use.note_written(register, register + 1)
    usage = Usage()
    usage.vgpr_spills = assignment.vgpr_spills
    usage.sgpr_spills = assignment.sgpr_spills
    usage.sgpr_limit, usage.vgpr_limit = allocator.limits[SGPR], allocator.limits[VGPR]
    usage.least_waves = budget.least_waves
    usage.makes_calls = survey.has_calls
    usage.uses_flat_scratch = entry.flat_scratch_init != NONE or use.written[FLAT_SCRATCH]
    if kernel is None:
        frame_size = frame.add_function_frame(blocks, routine, assignment, use)
    else:
        frame_size = frame.add_kernel_entry(blocks, routine, assignment, use, entry)
    finish(blocks, target, function.is_kernel, options.opt_level)
    options.observer.after("finish", (blocks, target), function.name)
    if options.check:
        for finding in find_faults(blocks, target, function.is_kernel):
            _report(cx, "finish", finding.problem)
    _total_usage(usage, use, frame_size, linkage, kernel)

    if kernel is not None:
        if kernel.preloaded_kernargs:
            add_header(blocks, kernel, target)
        _describe(cx, kernel, lds)
    elif function.linkage not in _REPLACEABLE:
        callees[function] = _summary(cx, use, linkage, usage)
    routine.release()
    assignment.webs.release()
    return CompiledFunction(symbol_name(function), blocks, usage, kernel)


def _after(cx: Context, name: str) -> None:
    cx.options.observer.after(name, cx.b.routine, cx.function.name)
    if cx.options.check:
        _report(cx, name, audit_ssa(cx.b.routine, name != "lower" and name != "merge"))


def _report(cx: Context, name: str, fault: str) -> None:
    if fault:
        raise cx.refusal(f"this is a bug in gfxc: after the pass '{name}', {fault}")


def _new_routine(survey: Survey, target: Target) -> Routine:
    routine = Routine(target)
    routine.is_kernel = survey.function.is_kernel
    makes_calls = survey.call_count > (0 if tail_call(survey.function, target) is None else 1)
    routine.moves_stack = makes_calls or survey.has_dynamic_alloca or not survey.intrinsics.isdisjoint(_AT_TOP)
    if not routine.is_kernel:
        routine.frame_base = routine.temp(PHYSICAL, NO_NODE, FRAME_POINTER if routine.moves_stack else STACK_POINTER)
        routine.frame_base.zeros = 0xC0000000 | STACK_ALIGN * stack_scale(target) - 1
    return routine


def _budget(cx: Context) -> Budget:
    target = cx.target
    workgroup_size = cx.inputs.limits[3]
    stated = cx.function.attributes.integers("amdgpu-waves-per-eu")
    least = min(max([occupancy.min_waves(target, workgroup_size)] + stated[:1]), target.max_waves)
    most = occupancy.waves_for_lds(target, cx.lds_size if cx.function.is_kernel else 0, workgroup_size)
    if len(stated) == 2 and stated[1]:
        most = min(most, stated[1])
    return Budget(least, max(most, least))


def _place_inputs(cx: Context, kernel: Kernel, entry: frame.KernelEntry, needs_scratch: bool) -> None:
    target = cx.target
    extra = 0
    if needs_scratch:
        extra = flags.SCRATCH_WAVE_OFFSET
        if target.has("scratch_descriptor") and target.is_hsa:
            extra |= flags.PRIVATE_SEGMENT_BUFFER
        if target.has("scratch_descriptor") and target.has("flat") and (cx.uses_flat or cx.survey.has_calls):
            extra |= flags.FLAT_SCRATCH_INIT
    cx.inputs.place(kernel, extra)
    if needs_scratch and target.has("scratch_descriptor"):
        entry.wave_offset = input_sgpr(kernel, target, flags.SCRATCH_WAVE_OFFSET)
        if extra & flags.FLAT_SCRATCH_INIT:
            entry.flat_scratch_init = input_sgpr(kernel, target, flags.FLAT_SCRATCH_INIT)
        if not target.is_hsa:
            # Nobody passes a descriptor, so the kernel makes its own, above its inputs and those of its callees.
            first = _CALLER_DESCRIPTOR if cx.survey.has_calls else types.align_up(entry.wave_offset + 1, 4)
            fixed = {temp.value for temp in cx.b.routine.temps if temp.file == SGPR}  # by inline assembly too
            while not fixed.isdisjoint(range(first, first + 4)):
                first += 4
            for index, temp in enumerate(cx.b.routine.scratch_resource):
                temp.value = first + index


def _total_usage(usage: Usage, use: RegisterUse, frame_size: int, linkage: Linkage, kernel: Kernel | None) -> None:
    cx = linkage.cx
    target = cx.target
    usage.vgprs = use.vgprs
    usage.agprs = use.agprs
    usage.sgprs = use.sgprs
    usage.uses_vcc = use.uses_vcc
    usage.dynamic_stack = cx.survey.has_dynamic_alloca
    deepest = linkage.outgoing_size
    for callee in linkage.called:
        theirs = callee.usage or _unknown_usage(cx)
        usage.vgprs = max(usage.vgprs, theirs.vgprs)
        usage.agprs = max(usage.agprs, theirs.agprs)
        usage.sgprs = max(usage.sgprs, theirs.sgprs)
        usage.uses_vcc = usage.uses_vcc or theirs.uses_vcc
        usage.dynamic_stack = usage.dynamic_stack or theirs.dynamic_stack
        deepest = max(deepest, theirs.scratch)
    usage.scratch = frame_size + deepest
    if kernel is not None:
        usage.sgprs = max(usage.sgprs, input_sgpr(kernel, target, flags.SCRATCH_WAVE_OFFSET))
        usage.vgprs = max(usage.vgprs, 1 if target.has("packed_ids") else kernel.workitem_ids)


def _unknown_usage(cx: Context) -> Usage:
    """Functions keep within the registers that any workgroup leaves them, unless they state a smaller workgroup."""
    target = cx.target
    usage = Usage()
    usage.vgprs = min(occupancy.max_vgprs(target, _budget(cx).least_waves), 256)
    usage.sgprs = occupancy.max_sgprs(target, _budget(cx).least_waves)
    usage.uses_vcc = usage.dynamic_stack = True
    return usage


def _summary(cx: Context, use: RegisterUse, linkage: Linkage, usage: Usage) -> Callee:
    summary = Callee(cx.target)
    summary.inputs = cx.inputs.needed
    summary.usage = usage
    changed = {RETURN_ADDRESS, RETURN_ADDRESS + 1}
    for callee in linkage.called:
        changed.update(callee.clobbers)
    summary.clobbers = [each for each in summary.clobbers if each in changed or use.written[each]]
    return summary


def _describe(cx: Context, kernel: Kernel, lds: LdsLayout) -> None:
    kernel.lds = lds.size
    kernel.denormals_f32 = cx.mode.denormals_f32
    kernel.denormals_f16_f64 = cx.mode.denormals_f16_f64
    kernel.ieee_mode = cx.mode.ieee
    kernel.dx10_clamp = cx.mode.dx10_clamp
    uses_implicit = cx.inputs.needed & IMPLICIT_ARGUMENTS != 0
    describe_kernel(kernel, cx.function, cx.module, cx.inputs.kernargs, cx.target, uses_implicit, bool(lds.dynamic))

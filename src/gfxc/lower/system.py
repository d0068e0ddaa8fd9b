"""The intrinsics by which a work-item learns about its launch and meets the rest of its workgroup."""

from __future__ import annotations

from typing import Final

from gfxc.binary import program as flags
from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.values import Call
from gfxc.lower import layout, stack
from gfxc.lower.addresses import aperture, cast_space, implicit_arguments, operands
from gfxc.lower.availability import require, require_feature
from gfxc.lower.context import Context
from gfxc.lower.dwords import field, with_constant
from gfxc.lower.inputs import KERNEL_NUMBER
from gfxc.lower.masks import compare, mask_to_bit
from gfxc.lower.scalar_state import set_m0
from gfxc.machine import memory_model
from gfxc.machine.ssa import AND, BARRIER, CONSTANT, GLUED, KEEP, MACHINE, NO_TEMPS, OR, ORDERED, SGPR, Temp, as_signed
from gfxc.target.op import SMEM, WRITES_SCC
from gfxc.target.registers import TTMP0

SCALAR_INPUTS: Final = {
    "amdgcn.workgroup.id.x": flags.WORKGROUP_ID_X,
    "amdgcn.workgroup.id.y": flags.WORKGROUP_ID_Y,
    "amdgcn.workgroup.id.z": flags.WORKGROUP_ID_Z,
    "amdgcn.dispatch.ptr": flags.DISPATCH_PTR,
    "amdgcn.queue.ptr": flags.QUEUE_PTR,
    "amdgcn.dispatch.id": flags.DISPATCH_ID,
    "amdgcn.kernarg.segment.ptr": flags.KERNARG_PTR,
    "amdgcn.lds.kernel.id": KERNEL_NUMBER,
}
_WORKGROUP_BARRIER: Final = -1
_TRAP: Final = 2
_DEBUG_TRAP: Final = 3
_QUEUE_OFFSET: Final = 200  # in the implicit arguments
_INTERRUPT: Final = 1  # messages
_GET_DOORBELL: Final = 128
_ABORT_WAVE: Final = 0x400
_FATAL_HALT: Final = 5


def workitem_id(cx: Context, call: Call) -> list[Temp]:
    return [cx.inputs.workitem_id("xyz".index(call.intrinsic[-1]))]


def scalar_input(cx: Context, call: Call) -> list[Temp]:
    flag = SCALAR_INPUTS[call.intrinsic]
    if flag == flags.KERNARG_PTR and not cx.function.is_kernel:
        return [cx.b.zero, cx.b.zero]
    return cx.inputs.scalar(flag)


def barrier(cx: Context, call: Call) -> list[Temp]:
    b = cx.b
    if cx.function.is_kernel and cx.inputs.limits[3] <= cx.target.wave_size:
        b.place(MACHINE, memory_model.WAIT, [], 0, KEEP | ORDERED)  # one wave need only keep its order
    elif cx.target.has("split_barriers"):
        b.effect("s_barrier_signal", [b.constant(_WORKGROUP_BARRIER)])
        b.effect("s_barrier_wait", [], _WORKGROUP_BARRIER & 0xFFFF)
    else:
        b.effect("s_barrier", [])
    return NO_TEMPS


def order(cx: Context, call: Call) -> list[Temp]:
    """wave.barrier keeps memory accesses on their sides, and sched.barrier everything."""
    cx.b.place(MACHINE, memory_model.WAIT, [], 0, KEEP | (BARRIER if call.args[:-1] else ORDERED))
    return NO_TEMPS


def nothing(cx: Context, call: Call) -> list[Temp]:
    """For hints that the scheduler has no use for."""
    return NO_TEMPS


def prefetch(cx: Context, call: Call) -> list[Temp]:
    """A hint too, but only gfx12 has it."""
    require_feature(cx, "scope_field")
    return NO_TEMPS


def signal_barrier(cx: Context, call: Call) -> list[Temp]:
    """s.barrier.signal, its .isfirst, and s.get.barrier.state. A barrier's number is a small constant or in M0."""
    b = cx.b
    op = require(cx, call.intrinsic.removeprefix("amdgcn.").replace(".", "_"))
    number = cx.dword(call.args[0])
    if number.file != CONSTANT or not -16 <= as_signed(number.value) <= 64:
        number = set_m0(b, number)
    node = b.effect(op.name, [number])
    if not op.flags & WRITES_SCC:
        return node.defs
    node.flags |= GLUED
    return b.effect("s_cselect_b32", [b.one, b.zero]).defs


def wave_size(cx: Context, call: Call) -> list[Temp]:
    return [cx.b.constant(cx.target.wave_size)]


def wave_id(cx: Context, call: Call) -> list[Temp]:
    require_feature(cx, "ids_in_ttmp")
    return [field(cx.b, cx.b.routine.physical(TTMP0 + 8), 25, 5, False)]


def static_lds_size(cx: Context, call: Call) -> list[Temp]:
    return [cx.b.constant(cx.lds_size)]


def end_wave(cx: Context, call: Call) -> list[Temp]:
    cx.b.pinned("s_endpgm", [], 0, KEEP | BARRIER)
    return NO_TEMPS


def trap(cx: Context, call: Call) -> list[Temp]:
    """Without HSA there is no handler: a trap ends the wave, and a debug trap does nothing."""
    b = cx.b
    target = cx.target
    if call.intrinsic == "debugtrap":
        if target.is_hsa:
            b.pinned("s_trap", [], _DEBUG_TRAP, KEEP | BARRIER)
        return NO_TEMPS
    if not target.is_hsa:
        return end_wave(cx, call)
    queue: list[Temp] = []
    if not target.has("aperture_registers"):  # the handler cannot find the queue by itself
        address = operands(cx, SMEM, types.CONSTANT, implicit_arguments(cx), _QUEUE_OFFSET)
        pointer = b.instruction("s_load_dwordx2", address.args, address.offset, memory_model.INVARIANT)
        queue = b.copy_to_registers(pointer, SGPR, 0, BARRIER).copy()
    b.pinned("s_trap", queue, _TRAP, KEEP | BARRIER)
    if target.has("trap_nop_bug"):  # s_trap does nothing in a privileged wave, so do the handler's work
        doorbell = with_constant(b, AND, b.effect("s_sendmsg_rtn_b32", [], _GET_DOORBELL).defs[0], 0x3FF)
        set_m0(b, with_constant(b, OR, doorbell, _ABORT_WAVE))
        b.effect("s_sendmsg", [], _INTERRUPT)
        b.effect("s_sethalt", [], _FATAL_HALT)
    return NO_TEMPS


def cast_non_null(cx: Context, call: Call) -> list[Temp]:
    return cast_space(cx, cx.get(call.args[0]), call.args[0].type.space, call.type.space, False)


def undefined(cx: Context, call: Call) -> list[Temp]:
    return [cx.b.undefined] * layout.dwords(call.type)


def is_in_space(cx: Context, call: Call) -> list[Temp]:
    space = types.LOCAL if call.intrinsic == "amdgcn.is.shared" else types.PRIVATE
    return [mask_to_bit(cx.b, compare(cx.b, ir.EQ, cx.get(call.args[0])[1], aperture(cx, space)))]


def stack_pointer(cx: Context, call: Call) -> list[Temp]:
    if call.intrinsic == "stacksave":
        return [stack.top(cx)]
    stack.set_top(cx, cx.b.scalar(cx.dword(call.args[0])))
    return NO_TEMPS

"""The intrinsics by which a work-item learns about its launch and meets the rest of its workgroup."""

from __future__ import annotations

from typing import Final

from gfxc.binary import program as flags
from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.values import Call
from gfxc.lower import stack
from gfxc.lower.addresses import aperture
from gfxc.lower.context import Context
from gfxc.lower.masks import compare, mask_to_bit
from gfxc.machine import memory_model
from gfxc.machine.ssa import KEEP, MACHINE, NO_TEMPS, ORDERED, Temp

SCALAR_INPUTS: Final = {
    "amdgcn.workgroup.id.x": flags.WORKGROUP_ID_X,
    "amdgcn.workgroup.id.y": flags.WORKGROUP_ID_Y,
    "amdgcn.workgroup.id.z": flags.WORKGROUP_ID_Z,
    "amdgcn.dispatch.ptr": flags.DISPATCH_PTR,
    "amdgcn.queue.ptr": flags.QUEUE_PTR,
    "amdgcn.dispatch.id": flags.DISPATCH_ID,
    "amdgcn.kernarg.segment.ptr": flags.KERNARG_PTR,
}
_WORKGROUP_BARRIER: Final = -1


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


def is_in_space(cx: Context, call: Call) -> list[Temp]:
    space = types.LOCAL if call.intrinsic == "amdgcn.is.shared" else types.PRIVATE
    return [mask_to_bit(cx.b, compare(cx.b, ir.EQ, cx.get(call.args[0])[1], aperture(cx, space)))]


def stack_pointer(cx: Context, call: Call) -> list[Temp]:
    if call.intrinsic == "stacksave":
        return [stack.top(cx)]
    stack.set_top(cx, cx.b.scalar(cx.dword(call.args[0])))
    return NO_TEMPS

"""Allocas, which take a place in the frame or the top of the stack, and the intrinsics that ask about the stack."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.values import Call, Value
from gfxc.lower import layout, wide
from gfxc.lower.addresses import cast_space, frame_address, lane_address
from gfxc.lower.context import Context
from gfxc.lower.dwords import binary, limit, with_constant
from gfxc.lower.masks import active_only, compare, select_dword
from gfxc.lower.scalar_state import write_register
from gfxc.lower.survey import is_static_alloca
from gfxc.machine.convention import STACK_ALIGN, STACK_POINTER, stack_scale
from gfxc.machine.ssa import ADD, AND, BARRIER, MUL, OR, SGPR, VGPR, Temp

_MOST_FRAME_BITS: Final = 24


def top(cx: Context) -> Temp:
    """The first free private address."""
    pointer = cx.b.pinned("s_mov_b32", [cx.b.routine.physical(STACK_POINTER)], 0, BARRIER).defs[0]
    return limit(lane_address(cx.b, pointer), _MOST_FRAME_BITS)


def set_top(cx: Context, address: Temp) -> None:
    write_register(cx.b, STACK_POINTER, with_constant(cx.b, MUL, address, stack_scale(cx.target)), BARRIER)


def frame_query(cx: Context, call: Call) -> list[Temp]:
    """returnaddress and its kin. Kernels have no caller, and other frames than the current one cannot be found."""
    b = cx.b
    size = layout.dwords(call.type)
    name = call.intrinsic
    if name == "get.dynamic.area.offset" or (len(call.args) > 1 and call.args[0].imm):
        return [b.zero] * size
    if name == "returnaddress":
        return (cx.return_address + [b.zero] * size)[:size]
    address = [top(cx) if name == "stackaddress" else frame_address(cx)]
    space = call.type.space
    return address if space == types.PRIVATE else cast_space(cx, address, types.PRIVATE, space, False)


def _aligned(cx: Context, address: Temp, align: int) -> Temp:
    return with_constant(cx.b, AND, with_constant(cx.b, ADD, address, align - 1), -align)


def lower_alloca(cx: Context, alloca: Value) -> Temp:
    b = cx.b
    assert alloca.item_type is not None
    if is_static_alloca(alloca):
        size = alloca.item_type.size * alloca.args[0].imm
        if (b.routine.frame_size + size) >> _MOST_FRAME_BITS:
            raise cx.refusal(f"{size} bytes of private memory are more than a work-item can have")
        if alloca.align <= STACK_ALIGN or cx.function.is_kernel:
            return with_constant(b, ADD, frame_address(cx), cx.reserve_frame(size, alloca.align))
        start = cx.reserve_frame(size + alloca.align, STACK_ALIGN)
        return _aligned(cx, with_constant(b, ADD, frame_address(cx), start), alloca.align)
    count = wide.resize(b, cx.member(alloca.args[0]), alloca.args[0].type.bits, 1, False)[0]
    size_of_all = _largest(cx, with_constant(b, MUL, count, alloca.item_type.size))
    address = _aligned(cx, top(cx), alloca.align) if alloca.align > STACK_ALIGN else top(cx)
    set_top(cx, binary(b, ADD, address, _aligned(cx, size_of_all, STACK_ALIGN)))
    return address


def _largest(cx: Context, size: Temp) -> Temp:
    """Over the active lanes, which share one stack pointer. It is found bit by bit from the top."""
    b = cx.b
    if size.file != VGPR:
        return size
    largest = b.zero
    for bit in range(_MOST_FRAME_BITS - 1, -1, -1):
        guess = with_constant(b, OR, largest, 1 << bit)
        reached = active_only(b, compare(b, ir.UGE, size, guess))
        is_reached = wide.compare_integers(b, ir.NE, b.copy(reached, SGPR), b.no_lanes, 32 * b.mask_dwords)
        largest = select_dword(b, is_reached, guess, largest)
    return largest

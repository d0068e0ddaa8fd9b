"""Buffer accesses that convert between registers and a format in memory."""

from __future__ import annotations

from typing import Final

from gfxc.ir import types
from gfxc.ir.values import Call
from gfxc.lower import layout
from gfxc.lower.availability import first_available
from gfxc.lower.buffers import BufferPlace
from gfxc.lower.context import Context
from gfxc.lower.dwords import with_constant
from gfxc.lower.memory import emit_steps
from gfxc.machine import memory_model as model
from gfxc.machine.ssa import AND, KEEP, NO_TEMPS, OR, VGPR, Temp
from gfxc.target import isa
from gfxc.target.buffer_formats import FORMAT_SHIFT, SELECT_X, describe_format, format_field, format_mask

_WIDEST_ELEMENT: Final = 16  # bytes


def _with_format(cx: Context, resource: list[Temp], format: int) -> list[Temp]:
    """A typed access is a formatted one through a resource that names its format, with the components in order."""
    field = format_field(cx.target, format)
    widths = describe_format(cx.target, field)[0]
    if not widths:
        raise cx.refusal(f"{format} is not a buffer format on {cx.target.name}")
    selectors = sum([SELECT_X + index << 3 * index for index in range(len(widths))])
    rest = with_constant(cx.b, AND, resource[3], ~(format_mask(cx.target) | (1 << FORMAT_SHIFT) - 1))
    return resource[:3] + [with_constant(cx.b, OR, rest, field << FORMAT_SHIFT | selectors)]


def formatted_access(cx: Context, call: Call) -> list[Temp]:
    """buffer.load.format, buffer.store.format, tbuffer.load and tbuffer.store."""
    b = cx.b
    stores = call.type.kind == types.VOID
    type = call.args[0].type if stores else call.type
    bits = type.scalar.bits
    if type.is_aggregate or type.count > 4 or (bits != 16 and bits != 32):
        raise cx.refusal(f"llvm.{call.intrinsic} moves 1 to 4 elements of 16 or 32 bits, not {type}")
    name = f"buffer_{'store' if stores else 'load'}_format_{'d16_' if bits == 16 else ''}{'xyzw'[: type.count]}"
    op = first_available(cx, isa.ops_called(name), f"on {type}")
    is_spread = op.name != name
    if is_spread and cx.target.has("early_packed_d16"):
        raise cx.refusal(f"formatted access to several 16-bit elements is not supported on {cx.target.name}")
    place = BufferPlace(cx, call, int(stores))
    place.stays_whole = True
    if ".tbuffer." in call.intrinsic:
        place.resource = _with_format(cx, place.resource, call.args[-3].imm)
    after = place.begin(model.PLAIN_STORE if stores else model.PLAIN_LOAD)
    result = NO_TEMPS
    if stores:
        data = cx.member(call.args[0])
        if is_spread:
            data = [item[0] for item in layout.elements(b, data, type)]
        place.instruction(op, 0, _WIDEST_ELEMENT, [data]).flags |= KEEP
    else:
        result = b.routine.define(place.instruction(op, 0, _WIDEST_ELEMENT, []), VGPR, op.dsts[0].dwords)
        if is_spread:
            result = layout.from_elements(b, [[temp] for temp in result], type.element)
    emit_steps(cx, after)
    return result

"""The special accesses to LDS and GDS: transfers from memory, transposing reads, counters and wave synchronisation."""

from __future__ import annotations

from typing import Final

from gfxc.ir import types
from gfxc.ir.values import Call
from gfxc.lower import layout, wide
from gfxc.lower.addresses import Operands, buffer_operands, operands, split_constant
from gfxc.lower.availability import first_available, lacking, require
from gfxc.lower.buffers import BufferPlace, cache_bits
from gfxc.lower.context import Context, Pointer
from gfxc.lower.dwords import with_constant
from gfxc.lower.memory import Place
from gfxc.lower.scalar_state import first_lane, restore_m0, set_m0
from gfxc.machine import memory_model as model
from gfxc.machine.accesses import access_op
from gfxc.machine.inst import GDS, TO_LDS
from gfxc.machine.ssa import ADD, GLUED, KEEP, MACHINE, NO_TEMPS, ORDERED, SHL, VGPR, Node, Temp, as_signed
from gfxc.target import isa
from gfxc.target.op import BUFFER, DS, GLOBAL, Op
from gfxc.target.processors import Target

_TRANSPOSING: Final = {
    "amdgcn.ds.read.tr4.b64": "ds_read_b64_tr_b4", "amdgcn.ds.read.tr6.b96": "ds_read_b96_tr_b6",
    "amdgcn.ds.read.tr8.b64": "ds_read_b64_tr_b8", "amdgcn.ds.read.tr16.b64": "ds_read_b64_tr_b16",
    "amdgcn.global.load.tr.b64": "global_load_tr_b64", "amdgcn.global.load.tr.b128": "global_load_tr_b128",
}  # fmt: skip
TRANSPOSING: Final = " ".join(_TRANSPOSING)


def _can_transfer(target: Target, unit: int, size: int) -> bool:
    if target.generation > 10 or (unit == GLOBAL and not target.has("global")):
        return False
    return size in (1, 2, 4) or (size in (12, 16) and target.has("large_lds"))


def _transfer_size(cx: Context, call: Call, unit: int) -> int:
    size = call.args[2].imm
    if not _can_transfer(cx.target, unit, size):
        raise lacking(cx, lambda target: _can_transfer(target, unit, size), f"of {size} bytes")
    return size


def _start_transfer(cx: Context, call: Call, size: int, address: Operands) -> list[Temp]:
    """The offset field would count in both memories, so it stays 0."""
    b = cx.b
    op = access_op(address.unit, size, False)
    bits = address.bits | cache_bits(cx.target, call.args[-2].imm)
    if address.unit == GLOBAL and cx.target.has("scope_bits"):
        op = isa.op(op.name.replace("_load_", "_load_lds_"))
    else:
        bits |= TO_LDS
    set_m0(b, with_constant(b, ADD, first_lane(b, cx.get(call.args[1]))[0], call.args[-3].imm))
    node = b.place(MACHINE, op, address.args, 0, KEEP | ORDERED)
    node.widths = address.widths
    node.bits = bits | (model.ASYNC if ".async." in call.intrinsic else 0)
    restore_m0(b)
    return NO_TEMPS


def buffer_to_lds(cx: Context, call: Call) -> list[Temp]:
    size = _transfer_size(cx, call, BUFFER)
    return _start_transfer(cx, call, size, BufferPlace(cx, call, 0, 2).address(call.args[-3].imm))


def pointer_to_lds(cx: Context, call: Call) -> list[Temp]:
    source = call.args[0]
    space = source.type.space
    offset = as_signed(call.args[-3].imm)
    if space == types.BUFFER_POINTER:
        parts = cx.get(source)
        address = buffer_operands(cx, parts[1:], None, parts[0], offset, cx.b.zero, False)
        return _start_transfer(cx, call, _transfer_size(cx, call, BUFFER), address)
    if source.type.bits != 64:
        raise cx.refusal(f"llvm.{call.intrinsic} cannot read address space {space}")
    size = _transfer_size(cx, call, GLOBAL)
    pointer = cx.pointer(source)
    base = wide.add(cx.b, pointer.base, cx.b.constants(pointer.offset + offset, 2))
    address = operands(cx, GLOBAL, types.GLOBAL, Pointer(base, pointer.lane_offset, 0), 0)
    return _start_transfer(cx, call, size, address)


def async_mark(cx: Context, call: Call) -> list[Temp]:
    """asyncmark and wait.asyncmark."""
    if not _can_transfer(cx.target, BUFFER, 4):
        raise lacking(cx, lambda target: _can_transfer(target, BUFFER, 4))
    if len(call.args) > 1:
        cx.b.place(MACHINE, model.WAIT_MARK, [], call.args[0].imm, KEEP | ORDERED)
    else:
        cx.b.place(MACHINE, model.MARK, [], 0, KEEP | ORDERED)
    return NO_TEMPS


def transposing_load(cx: Context, call: Call) -> list[Temp]:
    op = first_available(cx, isa.ops_called(_TRANSPOSING[call.intrinsic]))
    dwords = op.dsts[0].dwords
    if call.type.bits != 32 * dwords or layout.dwords(call.type) != dwords:
        raise cx.refusal(f"in wave{cx.target.wave_size}, llvm.{call.intrinsic} gives {32 * dwords} bits")
    pointer = call.args[0]
    place = Place(cx, cx.pointer(pointer), pointer.type.space, 4).use_vector_unit()
    place.root = cx.survey.root(pointer)
    place.stays_whole = True
    return cx.b.routine.define(place.instruction(op, 0, 4 * dwords, []), VGPR, dwords)


def _through_m0(cx: Context, op: Op, m0: Temp, args: list[Temp], offset: int) -> Node:
    set_m0(cx.b, m0)
    node = cx.b.effect(op.name, args, offset)
    restore_m0(cx.b)
    return node


def count_lanes(cx: Context, call: Call) -> list[Temp]:
    """ds.append and ds.consume."""
    space = call.args[0].type.space
    if space != types.LOCAL and space != types.REGION:
        raise cx.refusal(f"llvm.{call.intrinsic} takes a pointer to LDS or GDS")
    if space == types.REGION:
        require(cx, "ds_ordered_count", "in GDS")
    address = operands(cx, DS, space, cx.pointer(call.args[0]), 0)
    op = isa.op("ds_append" if call.intrinsic.endswith("append") else "ds_consume")
    node = _through_m0(cx, op, address.args[0], [], address.offset)
    node.bits = GDS if space == types.REGION else 0
    return node.defs


def ordered_count(cx: Context, call: Call) -> list[Temp]:
    """The offset field says which counter, and what to do with it."""
    op = require(cx, "ds_ordered_count")
    generation = cx.target.generation
    index, releases, is_done = call.args[5].imm, call.args[6].imm, call.args[7].imm
    dwords = index >> 24 if generation >= 10 else 1
    if index & 0xFFFFC0 or index >> 24 != (dwords if generation >= 10 else 0) or not 1 <= dwords <= 4:
        raise cx.refusal("the index must be below 64, from gfx10 with a count of 1 to 4 dwords in its top byte")
    if is_done and not releases:
        raise cx.refusal("a wave that is done with an ordered count must release it")
    control = releases | is_done << 1 | call.intrinsic.endswith("swap") << 4 | dwords - 1 << 6
    return _through_m0(cx, op, cx.dword(call.args[0]), [cx.dword(call.args[1])], (index & 63) << 2 | control << 8).defs


def synchronise_waves(cx: Context, call: Call) -> list[Temp]:
    """ds.gws.*. The last argument is the resource's number. A wait must follow directly."""
    b = cx.b
    op = require(cx, call.intrinsic.removeprefix("amdgcn.").replace(".", "_"))
    base, offset = split_constant(b, cx.dword(call.args[-2]), 1)
    args = [cx.dword(call.args[0])] if op.srcs else []
    is_padded = len(args) == 1 and cx.target.has("aligned_vgprs")  # even one register must be an even one
    set_m0(b, with_constant(b, SHL, first_lane(b, [base])[0], 16))
    node = b.effect(op.name, args + [b.undefined] * is_padded, offset & 0xFFFF)
    node.widths = [2] if is_padded else node.widths
    node.flags |= GLUED
    b.effect("s_waitcnt", [])
    restore_m0(b)
    return NO_TEMPS

"""The intrinsics that move values between the lanes of a wave, or ask all lanes at once."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.values import Call, Value
from gfxc.lower import floats, layout, wide
from gfxc.lower.addresses import split_constant
from gfxc.lower.availability import lacking, require, require_feature
from gfxc.lower.builder import Builder
from gfxc.lower.context import Context
from gfxc.lower.dwords import limit, with_constant
from gfxc.lower.masks import active_only, mask_to_bit
from gfxc.lower.scalar_state import first_lane, restore_m0, set_m0
from gfxc.machine.inst import Dpp
from gfxc.machine.ssa import CONSTANT, MACHINE, SGPR, SHL, UNDEFINED, VGPR, Temp, bit_length
from gfxc.machine.twins import dpp_move, swap_twin
from gfxc.target.constants import inline_constant
from gfxc.target.dpp import is_valid_control
from gfxc.target.op import B32
from gfxc.target.processors import Target
from gfxc.target.registers import NONE

_FIRST_INTEGER_PREDICATE: Final = 32  # in LLVM's numbering


def _lane_number(cx: Context, value: Value) -> Temp:
    lane = cx.dword(value)
    if lane.file == CONSTANT or lane.file == UNDEFINED:
        return cx.b.constant(lane.value & cx.target.wave_size - 1)
    return first_lane(cx.b, [lane])[0]


def read_lane(cx: Context, call: Call) -> list[Temp]:
    """readlane and readfirstlane."""
    lane = [_lane_number(cx, call.args[1])] if call.intrinsic == "amdgcn.readlane" else []
    result: list[Temp] = []
    for temp in cx.member(call.args[0]):
        read = temp
        if temp.file == VGPR:
            read = cx.b.pinned("v_readlane_b32" if lane else "v_readfirstlane_b32", [temp] + lane).defs[0]
            if not lane:  # an inactive lane may hold anything
                read.zeros = temp.zeros
                read.signs = temp.signs
        result.append(read)
    return result


def write_lane(cx: Context, call: Call) -> list[Temp]:
    b = cx.b
    lane = _lane_number(cx, call.args[1])
    olds = cx.member(call.args[2])
    result: list[Temp] = []
    for index, value in enumerate(first_lane(b, cx.member(call.args[0]))):
        is_inline = value.file == CONSTANT and inline_constant(value.value, B32, cx.target) != NONE
        needs_m0 = lane.file != CONSTANT and not is_inline and not cx.target.has("two_constants")
        result.extend(b.pinned("v_writelane_b32", [value, set_m0(b, lane) if needs_m0 else lane, olds[index]]).defs)
        if needs_m0:
            restore_m0(b)
    return result


def _as_integer(cx: Context, call: Call, mask: list[Temp]) -> list[Temp]:
    b = cx.b
    return wide.resize(b, active_only(b, mask), cx.target.wave_size, layout.dwords(call.type), False)


def ballot(cx: Context, call: Call) -> list[Temp]:
    return _as_integer(cx, call, cx.get(call.args[0]))


def compare_lanes(cx: Context, call: Call) -> list[Temp]:
    """icmp and fcmp. Their result is undefined for a number that is no predicate."""
    b = cx.b
    type = call.args[0].type
    if type.count > 1:
        raise cx.refusal(f"llvm.{call.intrinsic} compares scalars, not {type}")
    x, y = cx.member(call.args[0]), cx.member(call.args[1])
    predicate = call.args[2].imm - (0 if type.is_float else _FIRST_INTEGER_PREDICATE)
    if not 0 <= predicate <= (ir.F_TRUE if type.is_float else ir.SLE):
        return [b.undefined] * layout.dwords(call.type)
    if type.is_float:
        return _as_integer(cx, call, floats.compare_floats(cx, predicate, x, y, type))
    return _as_integer(cx, call, wide.compare_integers(b, predicate, x, y, type.bits))


def inverse_ballot(cx: Context, call: Call) -> list[Temp]:
    b = cx.b
    bits = wide.resize(b, first_lane(b, cx.member(call.args[0])), call.args[0].type.bits, b.mask_dwords, False)
    return [mask_to_bit(b, b.copy(bits, SGPR))]


def count_below(cx: Context, call: Call) -> list[Temp]:
    """mbcnt.lo and mbcnt.hi."""
    mask, start = cx.dword(call.args[0]), cx.dword(call.args[1])
    is_low = call.intrinsic.endswith("lo")
    if not is_low and cx.target.wave_size == 32:
        return [start]
    count = cx.b.value("v_mbcnt_lo_u32_b32" if is_low else "v_mbcnt_hi_u32_b32", [mask, start])
    most = (start.zeros ^ 0xFFFFFFFF) + (32 if is_low and cx.target.wave_size == 64 else 31)
    return [limit(count, bit_length(most)) if most >> 32 == 0 else count]


def _move_by_dpp(b: Builder, dpp: Dpp, sources: list[Temp], olds: list[Temp]) -> list[Temp]:
    result: list[Temp] = []
    b.routine.moves_lanes = True
    writes_all = dpp.row_mask & dpp.bank_mask == 15
    for index, source in enumerate(sources):
        old = olds[index]
        keeps_old = old.file != UNDEFINED and not (writes_all and (dpp.bound_control or dpp.is_dpp8))
        node = b.place(MACHINE, dpp_move(keeps_old), [source, old] if keeps_old else [source])
        # Without an old value, any lane may as well be written.
        node.dpp = dpp if keeps_old or dpp.is_dpp8 else Dpp(dpp.control, 15, 15, True)
        result.extend(b.define_results(node))
    return result


def _checked_control(cx: Context, control: int, is_dpp8: bool) -> int:
    require_feature(cx, "dpp")
    if not is_valid_control(control, is_dpp8, 1, cx.target):
        raise lacking(
            cx,
            lambda target: target.has("dpp") and is_valid_control(control, is_dpp8, 1, target),
            f"with the control {control:#x}",
        )
    return control


def update_dpp(cx: Context, call: Call) -> list[Temp]:
    """update.dpp, and mov.dpp, whose source is its old value too."""
    args = call.args
    dpp = Dpp(_checked_control(cx, args[-5].imm, False), args[-4].imm & 15, args[-3].imm & 15, args[-2].imm != 0)
    return _move_by_dpp(cx.b, dpp, cx.member(args[-6]), cx.member(args[0]))


def move_dpp8(cx: Context, call: Call) -> list[Temp]:
    dpp = Dpp(_checked_control(cx, call.args[1].imm & 0xFFFFFF, True))
    dpp.is_dpp8 = True
    source = cx.member(call.args[0])
    return _move_by_dpp(cx.b, dpp, source, source)


def permute_rows(cx: Context, call: Call) -> list[Temp]:
    """permlane16 and permlanex16, with selectors in two scalars or, for .var, in each lane."""
    b = cx.b
    op = require(cx, f"v_{call.intrinsic.removeprefix('amdgcn.').replace('.', '_')}_b32")
    selectors = [cx.dword(arg) for arg in call.args[2:-3]]
    if len(selectors) == 2:
        selectors = first_lane(b, selectors)
    controls = call.args[-3].imm | call.args[-2].imm << 1  # fetch inactive, bound control
    olds = cx.member(call.args[0])
    result: list[Temp] = []
    for index, source in enumerate(cx.member(call.args[1])):
        old = source if controls or olds[index].file == UNDEFINED else olds[index]
        node = b.pinned(op.name, [source] + selectors + [old])
        node.op_sel = controls
        result.extend(node.defs)
    return result


def swap_halves(cx: Context, call: Call) -> list[Temp]:
    op = require(cx, "v_permlane64_b32")
    source = cx.member(call.args[0])
    return source if cx.target.wave_size == 32 else [cx.b.pinned(op.name, [temp]).defs[0] for temp in source]


def swap_rows(cx: Context, call: Call) -> list[Temp]:
    op = require(cx, "v_permlane16_swap_b32" if "16" in call.intrinsic else "v_permlane32_swap_b32")
    node = cx.b.place(MACHINE, swap_twin(op), [cx.dword(call.args[0]), cx.dword(call.args[1])])
    node.op_sel = call.args[2].imm | call.args[3].imm << 1
    return cx.b.define_results(node)


def swizzle(cx: Context, call: Call) -> list[Temp]:
    return cx.b.pinned("ds_swizzle_b32", [cx.dword(call.args[0])], call.args[1].imm & 0xFFFF).defs


def permute(cx: Context, call: Call) -> list[Temp]:
    """ds.permute, ds.bpermute and ds.bpermute.fi.b32."""
    name = call.intrinsic.removeprefix("amdgcn.").removesuffix(".b32").replace(".", "_")
    op = require(cx, name + "_b32")
    address, offset = split_constant(cx.b, cx.dword(call.args[0]), 2)
    return cx.b.pinned(op.name, [address, cx.dword(call.args[1])], offset & 0xFFFF).defs


def _permutes_whole_wave(target: Target) -> bool:
    """gfx10 and gfx11 permute each half of a wave64 by itself."""
    return target.has("dpp") and (target.wave_size == 32 or not 10 <= target.generation <= 11)


def shuffle(cx: Context, call: Call) -> list[Temp]:
    if not _permutes_whole_wave(cx.target):
        raise lacking(cx, lambda target: _permutes_whole_wave(Target(target.name, 64)), "in wave64")
    address = with_constant(cx.b, SHL, cx.dword(call.args[1]), 2)
    return [cx.b.pinned("ds_bpermute_b32", [address, temp]).defs[0] for temp in cx.member(call.args[0])]

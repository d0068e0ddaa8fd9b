"""Which function lowers each intrinsic, and how one that is written for an element serves a vector."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from gfxc.ir import types
from gfxc.ir.values import Call
from gfxc.lower import (
    bit_fields,
    buffers,
    data_share,
    float_intrinsics,
    float_native,
    float_parts,
    float_powers,
    floats,
    hardware_registers,
    lanes,
    layout,
    matrices,
    system,
    vectors,
)
from gfxc.lower import integer_intrinsics as integers
from gfxc.lower.buffer_formats import formatted_access
from gfxc.lower.context import Context
from gfxc.lower.float_environment import read_environment
from gfxc.lower.forms import lower_form
from gfxc.lower.reductions import reduce_vector
from gfxc.lower.stack import frame_query
from gfxc.lower.whole_wave import active_value
from gfxc.machine.inst import CLAMP
from gfxc.machine.ssa import Temp, any_vector

# Both take and give members, in which an i1 is a dword.
OnElements = Callable[[Context, Call, list[list[Temp]]], list[Temp]]
OnCall = Callable[[Context, Call], list[Temp]]

_ON_ELEMENTS: Final[dict[str, OnElements]] = {}
_ON_CALL: Final[dict[str, OnCall]] = {}

_PACKED_INTEGER: Final = {
    "smin": "v_pk_min_i16", "smax": "v_pk_max_i16", "umin": "v_pk_min_u16", "umax": "v_pk_max_u16",
    "sadd.sat": "v_pk_add_i16", "uadd.sat": "v_pk_add_u16", "ssub.sat": "v_pk_sub_i16", "usub.sat": "v_pk_sub_u16",
}  # fmt: skip


def _on_elements(names: str, function: OnElements) -> None:
    for name in names.split():
        _ON_ELEMENTS[name] = function


def _on_call(names: str, function: OnCall) -> None:
    for name in names.split():
        _ON_CALL[name] = function


_on_elements("smin smax umin umax", integers.extreme)
_on_elements("abs", integers.absolute)
_on_elements("scmp ucmp", integers.three_way)
_on_elements("ctpop ctlz cttz", integers.count_bits)
_on_elements("bswap bitreverse", integers.reverse)
_on_elements("fshl fshr", integers.funnel)
_on_elements("sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat", integers.saturating)
_on_elements("sadd.with.overflow ssub.with.overflow smul.with.overflow", integers.with_overflow)
_on_elements("uadd.with.overflow usub.with.overflow umul.with.overflow", integers.with_overflow)
_on_elements("ptrmask", integers.pointer_mask)

_on_elements("fabs copysign", float_intrinsics.sign)
_on_elements("fma fmuladd", float_intrinsics.multiply_add)
_on_elements("minnum maxnum minimum maximum minimumnum maximumnum", float_intrinsics.extreme)
_on_elements("canonicalize", float_intrinsics.canonicalize)
_on_elements("arithmetic.fence", float_intrinsics.fence)
_on_elements("fptrunc.round", float_intrinsics.truncate_directed)
_on_elements("sin cos", float_powers.estimate_sine)
_on_elements("exp exp2 exp10", float_powers.exponential)
_on_elements("log log2 log10", float_powers.logarithm)
_on_elements("sqrt", float_powers.square_root)
_on_elements("floor ceil trunc rint nearbyint roundeven round", float_parts.round_to_whole)
_on_elements("lround llround lrint llrint", float_parts.round_to_integer)
_on_elements("fptosi.sat fptoui.sat", float_parts.saturating_integer)
_on_elements("modf", float_parts.split_fraction)
_on_elements("ldexp", float_parts.scale)
_on_elements("frexp", float_parts.split_exponent)
_on_elements("is.fpclass amdgcn.class", float_parts.classify)
_on_elements(" ".join(float_native.SAME_TYPE), float_native.same_type)
_on_elements(" ".join(float_native.ONE_TYPE), float_native.one_type)
_on_elements("amdgcn.frexp.exp", float_native.exponent)
_on_elements("amdgcn.rsq.clamp", float_native.finite_inverse_root)
_on_elements("amdgcn.fdiv.fast amdgcn.div.scale amdgcn.div.fmas", float_native.division_step)

_on_call("amdgcn.workitem.id.x amdgcn.workitem.id.y amdgcn.workitem.id.z", system.workitem_id)
_on_call(" ".join(system.SCALAR_INPUTS), system.scalar_input)
_on_call("amdgcn.s.barrier", system.barrier)
_on_call("amdgcn.is.shared amdgcn.is.private", system.is_in_space)
_on_call("amdgcn.wave.barrier amdgcn.sched.barrier", system.order)
_on_call("amdgcn.sched.group.barrier amdgcn.iglp.opt amdgcn.unreachable", system.nothing)
_on_call("amdgcn.s.barrier.signal amdgcn.s.barrier.signal.isfirst amdgcn.s.get.barrier.state", system.signal_barrier)
_on_call("amdgcn.wavefrontsize", system.wave_size)
_on_call("amdgcn.wave.id", system.wave_id)
_on_call("amdgcn.groupstaticsize", system.static_lds_size)
_on_call("amdgcn.endpgm", system.end_wave)
_on_call("trap ubsantrap debugtrap", system.trap)
_on_call("amdgcn.addrspacecast.nonnull", system.cast_non_null)
_on_call("amdgcn.dead", system.undefined)
_on_call("read_register read_volatile_register", hardware_registers.read_named)
_on_call("write_register write_volatile_register", hardware_registers.write_named)
_on_call("readcyclecounter", hardware_registers.cycle_counter)
_on_call("readsteadycounter", hardware_registers.steady_counter)
_on_call("amdgcn.s.getpc", hardware_registers.program_counter)

_on_call("amdgcn.ubfe amdgcn.sbfe", bit_fields.extract_field)
_on_call("amdgcn.mul.i24 amdgcn.mul.u24", bit_fields.multiply_24)

_on_call("amdgcn.readlane amdgcn.readfirstlane", lanes.read_lane)
_on_call("amdgcn.writelane", lanes.write_lane)
_on_call("amdgcn.ballot", lanes.ballot)
_on_call("amdgcn.icmp amdgcn.fcmp", lanes.compare_lanes)
_on_call("amdgcn.inverse.ballot", lanes.inverse_ballot)
_on_call("amdgcn.mbcnt.lo amdgcn.mbcnt.hi", lanes.count_below)
_on_call("amdgcn.update.dpp amdgcn.mov.dpp", lanes.update_dpp)
_on_call("amdgcn.mov.dpp8", lanes.move_dpp8)
_on_call("amdgcn.permlane16 amdgcn.permlanex16 amdgcn.permlane16.var amdgcn.permlanex16.var", lanes.permute_rows)
_on_call("amdgcn.permlane64", lanes.swap_halves)
_on_call("amdgcn.permlane16.swap amdgcn.permlane32.swap", lanes.swap_rows)
_on_call("amdgcn.ds.swizzle", lanes.swizzle)
_on_call("amdgcn.ds.permute amdgcn.ds.bpermute amdgcn.ds.bpermute.fi.b32", lanes.permute)
_on_call("amdgcn.set.inactive", active_value)
_on_call("amdgcn.wave.shuffle", lanes.shuffle)

_on_call("amdgcn.mfma.scale.f32.16x16x128.f8f6f4 amdgcn.mfma.scale.f32.32x32x64.f8f6f4", matrices.scaled_product)

_on_call("amdgcn.s.prefetch.data amdgcn.s.prefetch.inst amdgcn.s.buffer.prefetch.data", system.prefetch)
_on_call("amdgcn.make.buffer.rsrc", buffers.make_resource)
_on_call("amdgcn.s.buffer.load", buffers.scalar_load)
_on_call("amdgcn.global.atomic.fmin.num amdgcn.global.atomic.fmax.num", buffers.global_atomic)
_on_call("amdgcn.flat.atomic.fmin.num amdgcn.flat.atomic.fmax.num", buffers.global_atomic)
_on_call("amdgcn.global.atomic.ordered.add.b64", buffers.global_atomic)
_on_call("amdgcn.global.load.lds amdgcn.global.load.async.lds", data_share.pointer_to_lds)
_on_call("amdgcn.load.to.lds amdgcn.load.async.to.lds", data_share.pointer_to_lds)
_on_call("amdgcn.asyncmark amdgcn.wait.asyncmark", data_share.async_mark)
_on_call(data_share.TRANSPOSING, data_share.transposing_load)
_on_call("amdgcn.ds.append amdgcn.ds.consume", data_share.count_lanes)
_on_call("amdgcn.ds.ordered.add amdgcn.ds.ordered.swap", data_share.ordered_count)
_on_call("amdgcn.ds.gws.init amdgcn.ds.gws.barrier amdgcn.ds.gws.sema.br", data_share.synchronise_waves)
_on_call("amdgcn.ds.gws.sema.p amdgcn.ds.gws.sema.v amdgcn.ds.gws.sema.release.all", data_share.synchronise_waves)

_on_call("stacksave stackrestore", system.stack_pointer)
_on_call("returnaddress frameaddress stackaddress get.dynamic.area.offset", frame_query)
_on_call("get.rounding get.fpenv get.fpmode", read_environment)


def lower_intrinsic(cx: Context, call: Call) -> list[Temp]:
    name = call.intrinsic
    if name in _ON_CALL:
        return layout.from_member(cx.b, _ON_CALL[name](cx, call), call.type)
    if name.startswith("vector.reduce."):
        return layout.from_member(cx.b, reduce_vector(cx, call), call.type)
    if name not in _ON_ELEMENTS:
        is_buffer = name.startswith(("amdgcn.raw.", "amdgcn.struct."))
        return layout.from_member(cx.b, _through_buffer(cx, call) if is_buffer else lower_form(cx, call), call.type)
    args = [cx.member(arg) for arg in call.args[:-1] if arg.type.kind != types.METADATA]
    if call.args[0].type.kind != types.VECTOR:
        return layout.from_member(cx.b, _ON_ELEMENTS[name](cx, call, args), call.type)
    whole = float_intrinsics.on_whole_vector(cx, call, args)
    if whole:
        return whole
    if name in _PACKED_INTEGER and call.type.element is types.I16 and cx.target.has("packed16"):
        if any_vector(args[0] + args[1]):
            return vectors.per_dword(cx.b, _PACKED_INTEGER[name], args, CLAMP if name.endswith("sat") else 0)
    return _each_element(cx, call, args)


def _through_buffer(cx: Context, call: Call) -> list[Temp]:
    name = call.intrinsic
    if name.endswith("lds"):
        return data_share.buffer_to_lds(cx, call)
    if name.endswith("format") or ".tbuffer." in name:
        return formatted_access(cx, call)
    if name.endswith("load"):
        return buffers.load(cx, call)
    return buffers.store(cx, call) if name.endswith("store") else buffers.atomic(cx, call)


def _each_element(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    """The result may be a struct of vectors, for which the function gives one struct of elements after another."""
    b = cx.b
    results: list[list[Temp]] = []
    for index in range(call.args[0].type.count):
        items: list[list[Temp]] = []
        for place, arg in enumerate(args):
            type = call.args[place].type
            is_vector = type.kind == types.VECTOR
            items.append(layout.as_member(b, layout.element(b, arg, type, index), type.element) if is_vector else arg)
        results.append(_ON_ELEMENTS[call.intrinsic](cx, call, items))
    whole: list[Temp] = []
    start = 0
    for field in call.type.fields if call.type.kind == types.STRUCT else [call.type]:
        end = start + layout.dwords(field.element)
        items = [layout.from_member(b, result[start:end], field.element) for result in results]
        whole.extend(floats.from_results(b, items, field.element))
        start = end
    return whole

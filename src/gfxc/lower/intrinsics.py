"""Which function lowers each intrinsic, and how one that is written for an element serves a vector."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from gfxc.ir import types
from gfxc.ir.values import Call
from gfxc.lower import float_intrinsics, float_native, float_parts, float_powers, layout, system, vectors
from gfxc.lower import integer_intrinsics as integers
from gfxc.lower.context import Context
from gfxc.lower.reductions import reduce_vector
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
_on_call("stacksave stackrestore", system.stack_pointer)


def lower_intrinsic(cx: Context, call: Call) -> list[Temp]:
    name = call.intrinsic
    if name in _ON_CALL:
        return layout.from_member(cx.b, _ON_CALL[name](cx, call), call.type)
    if name.startswith("vector.reduce."):
        return layout.from_member(cx.b, reduce_vector(cx, call), call.type)
    if name not in _ON_ELEMENTS:
        raise cx.refusal(f"the intrinsic llvm.{name} is not supported")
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
        whole.extend(layout.from_elements(b, items, field.element))
        start = end
    return whole

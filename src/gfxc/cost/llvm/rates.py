"""The intrinsics that LLVM prices by counting amdgcn instructions."""

from __future__ import annotations

from typing import Final

from gfxc.cost.llvm.context import FULL_RATE, Context
from gfxc.cost.llvm.legal_types import divide_up, legalise_with_penalty
from gfxc.ir import opcodes as ir
from gfxc.ir.types import F16, F32, F64, I16, I32, Type

_MATHS: Final = ("exp", "exp2", "exp10", "log", "log2", "log10", "sin", "cos", "sqrt")
_F64_STEPS: Final = {"exp2": 20, "exp": 21, "exp10": 23}
_DENORMAL_SCALING: Final = 5
_SATURATING: Final = ("uadd.sat", "usub.sat", "sadd.sat", "ssub.sat")
_MIN_MAX: Final = ("minimumnum", "maximumnum")
_PACKABLE: Final = ("fma", "fmuladd", "copysign", "canonicalize", "round", "abs", *_MIN_MAX, *_SATURATING)


def rated_cost(context: Context, name: str, result: Type, flags: int) -> int | None:
    """None leaves the intrinsic to the rules that all targets share."""
    if name not in _MATHS and name not in _PACKABLE:
        return None
    parts, legal = legalise_with_penalty(context, result)
    element, lanes = legal.scalar, legal.count
    if name in _MATHS:
        if element is F32:
            return parts * lanes * _f32_maths_rate(context, name, bool(flags & ir.AFN))
        if element is F64 and name in _F64_STEPS:
            return parts * lanes * _F64_STEPS[name] * context.rate_64
        return None
    if element in (F16, I16) and context.has_packed_16:
        lanes = divide_up(lanes, 2)
    elif element is F32 and context.has("packed-fp32-ops") and name not in _MIN_MAX:
        lanes = divide_up(lanes, 2)
    if name == "copysign":
        return lanes * FULL_RATE
    if name in _SATURATING and element is I16 and legal.count <= 4:
        lanes = 1
    return parts * lanes * _packable_rate(context, name, element)


def _f32_maths_rate(context: Context, name: str, approximate: bool) -> int:
    transcendental = context.quarter_rate
    scaling = 0 if context.flushes_f32 else _DENORMAL_SCALING
    fast_fma = context.has("fast-fmaf")
    if name in ("sin", "cos"):
        steps = 2 if context.has("trig-reduced-range") else 1
    elif name == "sqrt":
        steps = 0 if approximate else 16 if context.flushes_f32 else 17
    elif name in ("exp2", "log2"):
        steps = scaling
    elif approximate:
        steps = scaling + (3 if name == "exp10" else 1)
        transcendental *= 2 if name == "exp10" else 1
    elif name in ("exp", "exp10"):
        steps = 13 if fast_fma else 17
    else:
        steps = scaling + (8 if fast_fma else 11)
    return steps * FULL_RATE + transcendental


def _packable_rate(context: Context, name: str, element: Type) -> int:
    if name in ("fma", "fmuladd"):
        fast = context.has("fast-fmaf")
        if element in (F16, F64) or (element is F32 and fast):
            return context.float_rate(element)
        return context.half_rate if fast else context.quarter_rate
    if name in _MIN_MAX:
        return context.float_rate(element) * (3 if context.ieee_mode else 1)  # both operands are quieted first
    if name == "canonicalize":
        return context.float_rate(element)
    if element in (I16, I32):
        return 2 * FULL_RATE if name == "abs" else FULL_RATE
    return context.quarter_rate

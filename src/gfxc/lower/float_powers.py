"""Exponentials, logarithms, roots and sines, where the hardware's estimates need only a few more instructions.

v_exp, v_log and v_sqrt on floats are good to one ulp, but take and give no denormals.
"""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import BF16, F16, F32, F64
from gfxc.ir.values import Call
from gfxc.lower import floats, layout, vectors
from gfxc.lower.context import Context
from gfxc.lower.dwords import with_constant
from gfxc.lower.float_arithmetic import PLUS_INFINITY, ZERO, Arithmetic
from gfxc.machine.ssa import ADD, MOVE, Temp

# The base's binary logarithm, and its reciprocal.
LOG2_OF_BASE: Final = {"exp": 1.4426950408889634, "exp10": 3.321928094887362}
_LOG_OF_TWO: Final = {"log": 0.6931471805599453, "log10": 0.3010299956639812}

_TURNS_PER_RADIAN: Final = 0.15915494309189535
_SMALLEST_NORMAL: Final = 2.0**-126
_PAST_ANY_EXPONENT: Final = 192.0
_ONE_ULP: Final = 0x3F800000  # as floats.allowed_error gives it


def _leading(value: float, bits: int) -> float:
    """The first bits of a constant between 1/4 and 4. What is left is positive, so infinities keep their sign."""
    unit = 2.0 ** ((2 if value >= 2 else 1 if value >= 1 else 0 if value >= 0.5 else -1) - bits)
    return int(value / unit) * unit


def exponential(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    type = call.type.scalar
    is_fast = cx.flags(call) & ir.AFN != 0
    if call.intrinsic == "exp2":
        f = Arithmetic(cx, type)
        return f.narrow(_power_of_two(f, f.widen(args[0])))
    f = Arithmetic(cx, type, not is_fast)
    x = f.widen(args[0])
    factor = LOG2_OF_BASE[call.intrinsic]
    if type is F32 and not is_fast:
        return _power_of_base(f, x, factor)
    if not f.minds_denormals:
        return f.narrow(f.unary("exp", f.times(x, factor)))
    root = f.unary("exp", f.times(x, factor / 2))  # normal wherever its square is not zero
    return f.narrow(f.multiply(root, root))


def packed_exponential(cx: Context, call: Call, x: list[Temp]) -> list[Temp]:
    """The short form on a vector of halves."""
    b = cx.b
    f = Arithmetic(cx, F16)
    factor = f.number(LOG2_OF_BASE[call.intrinsic])
    if vectors.has_packed(cx, "mul", call.type):
        factors = [b.constant(factor[0].value * 0x10001)] * len(x)
        products = layout.elements(b, vectors.packed_floats(cx, "mul", call.type, [x, factors], 0), call.type)
    else:
        factor = b.instruction("v_mov_b32", factor, 0, 0, MOVE)  # SDWA reads a high half only beside a VGPR
        products = [f.multiply(each, factor) for each in layout.elements(b, x, call.type)]
    return floats.from_results(b, [f.unary("exp", each) for each in products], F16)


def _power_of_two(f: Arithmetic, x: list[Temp]) -> list[Temp]:
    if not f.minds_denormals:
        return f.unary("exp", x)
    is_small = f.is_below(x, -126.0)
    return f.scale_if(is_small, f.unary("exp", f.add(x, f.number_if(is_small, 64.0))), -64)


def _power_of_base(f: Arithmetic, x: list[Temp], factor: float) -> list[Temp]:
    """2^(x factor - n) 2^n. Since n is bounded, the first part overflows or vanishes by itself when it should."""
    bound = f.number(_PAST_ANY_EXPONENT)
    head = _leading(factor, 24)
    bounded = f.b.pinned("v_med3_f32", f.times(x, head) + bound + bound)
    bounded.neg = 2
    whole = f.unary("rndne", bounded.defs)
    if f.cx.target.has("fast_fma"):
        rest = f.fma(x, f.number(factor - head), f.fma(x, f.number(head), f.negate(whole)))
    else:
        head = _leading(1 / factor, 16)  # so its product with n is exact
        rest = f.times(f.mad(whole, f.number(head - 1 / factor), f.mad(whole, f.number(-head), x)), factor)
    return f.scale(f.unary("exp", rest), f.unary("cvt_i32", whole)[0])


def logarithm(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    f = Arithmetic(cx, call.type.scalar)
    x = f.widen(args[0])
    factor = _LOG_OF_TWO.get(call.intrinsic, 1.0)
    offset: list[Temp] = []
    if f.minds_denormals:
        is_small = f.is_below(x, _SMALLEST_NORMAL)
        x = f.scale_if(is_small, x, 32)
        offset = f.number_if(is_small, -32 * factor)
    power = f.unary("log", x)
    if call.intrinsic == "log2":
        return f.narrow(f.add(power, offset) if offset else power)
    if call.intrinsic == "log10" and f.outer is F32 and not cx.flags(call) & ir.AFN:
        head = _leading(factor, 24)  # a float is close to ln 2, but none is to this
        offset = _product_plus(f, power, factor - head, offset)
        factor = head
    return f.narrow(_product_plus(f, power, factor, offset))


def _product_plus(f: Arithmetic, x: list[Temp], factor: float, offset: list[Temp]) -> list[Temp]:
    return f.mad(x, f.number(factor), offset) if offset else f.times(x, factor)


def estimate_sine(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    """sin and cos where the flags allow an estimate. `opt.routines` has replaced the others."""
    f = Arithmetic(cx, call.type.scalar)
    turns = f.times(f.widen(args[0]), _TURNS_PER_RADIAN)
    return f.narrow(f.unary(call.intrinsic, f.unary("fract", turns) if cx.target.has("trig_needs_fract") else turns))


def square_root(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    type = call.type.scalar
    f = Arithmetic(cx, type)
    x = f.widen(args[0])
    is_fast = cx.flags(call) & ir.AFN != 0
    if type is F64:
        return _double_root(f, x, is_fast)
    # No root of a 16-bit value is within a float's ulp of a tie.
    is_estimate = type is F16 or type is BF16 or floats.allowed_error(call) >= _ONE_ULP
    if is_fast or (is_estimate and not f.minds_denormals):
        return f.narrow(f.unary("sqrt", x))
    is_small = f.is_below(x, 1.0)
    lift = 16 if is_estimate else 32  # the larger keeps the remainders from underflowing
    x = f.scale_if(is_small, x, 2 * lift)
    root = f.unary("sqrt", x)
    return f.narrow(f.scale_if(is_small, root if is_estimate else _nearest_root(f, x, root), -lift))


def inverse_root(cx: Context, x: list[Temp]) -> list[Temp]:
    """Of a float, within an ulp."""
    f = Arithmetic(cx, F32)
    if not f.minds_denormals:
        return f.unary("rsq", x)
    scale = f.select(f.is_below(x, 1.0), f.number(4096.0), f.number(1.0))  # products can be packed, and ldexp cannot
    return f.multiply(f.unary("rsq", f.multiply(f.multiply(x, scale), scale)), scale)


def _nearest_root(f: Arithmetic, x: list[Temp], root: list[Temp]) -> list[Temp]:
    """The estimate or a neighbour. For zeros, infinity and NaN both tests fail."""
    below, above = [with_constant(f.b, ADD, root[0], -1)], [with_constant(f.b, ADD, root[0], 1)]
    zero = f.number(0.0)
    lower = f.select(f.compare(ir.F_OLE, f.fma(f.negate(below), root, x), zero), below, root)
    return f.select(f.compare(ir.F_OGT, f.fma(f.negate(above), root, x), zero), above, lower)


def _double_root(f: Arithmetic, x: list[Temp], is_fast: bool) -> list[Temp]:
    """One of Goldschmidt's steps on the root and half its reciprocal, then Newton's on the root."""
    is_small = f.is_below(x, 2.0**-767)
    x = f.scale_if(is_small, x, 256)
    estimate = f.unary("rsq", x)
    root, half_inverse = f.multiply(x, estimate), f.times(estimate, 0.5)
    error = f.fma(f.negate(half_inverse), root, f.number(0.5))
    root = f.fma(root, error, root)
    if not is_fast:
        half_inverse = f.fma(half_inverse, error, half_inverse)
    for _ in range(1 if is_fast else 2):
        root = f.fma(f.fma(f.negate(root), root, x), half_inverse, root)
    return f.select(f.has_class(x, f.b.constant(ZERO | PLUS_INFINITY)), x, f.scale_if(is_small, root, -128))

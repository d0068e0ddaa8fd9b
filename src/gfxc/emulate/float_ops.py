"""What floating-point instructions compute, by their names less prefix and type. Modes are applied around them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from gfxc.emulate.floats import (
    exponent_field,
    flush,
    fma,
    fma_f64,
    is_signalling,
    quiet,
    signed,
    sum_to_odd,
    unsigned,
    wide,
)
from gfxc.emulate.memory import Array

Operation = Callable[..., Any]  # arrays in; an array out, or one for each destination

# What a minimum or maximum does with NaN
IGNORES_NAN, IGNORES_QUIET_NAN, PASSES_NAN = range(3)

# By size in bytes: the gap in exponents at which a division is scaled, and by what power of two.
_DIVISION_SCALING = {4: (96, 64), 8: (768, 128)}
_TWO_OVER_PI_BITS = 1201


def each(names: str, operation: Operation) -> dict[str, Operation]:
    return dict.fromkeys(names.split(), operation)


def _extreme(is_max: bool, nans: int, a: Array, b: Array) -> Array:
    zeros = unsigned(a) & unsigned(b) if is_max else unsigned(a) | unsigned(b)  # -0 is below +0
    result = np.where(a == b, zeros.view(a.dtype), np.where(a > b if is_max else a < b, a, b))
    a_nan, b_nan = np.isnan(a), np.isnan(b)
    if not (a_nan.any() or b_nan.any()):
        return result
    result = np.where(b_nan, a, result)
    if nans != IGNORES_NAN:
        passes = np.isnan if nans == PASSES_NAN else is_signalling
        result = np.where(passes(a), a, np.where(passes(b), b, result))
    return quiet(result)


@cache
def extremes(nans: int) -> dict[str, Operation]:
    low, high = partial(_extreme, False, nans), partial(_extreme, True, nans)

    def median(a: Array, b: Array, c: Array) -> Array:
        any_nan = np.isnan(a) | np.isnan(b) | np.isnan(c)
        most = high(high(a, b), c)  # compared as a number, so either zero stands for it
        middle = np.where(most == a, high(b, c), np.where(most == b, high(a, c), high(a, b)))
        return np.where(any_nan, low(low(a, b), c), middle)

    return {
        "min": low,
        "max": high,
        "min3": lambda a, b, c: low(low(a, b), c),
        "max3": lambda a, b, c: high(high(a, b), c),
        "minmax": lambda a, b, c: high(low(a, b), c),
        "maxmin": lambda a, b, c: low(high(a, b), c),
        "med3": median,
    }


def _mad(a: Array, b: Array, c: Array) -> Any:
    return flush(a * b) + c


def _mul_legacy(a: Array, b: Array) -> Array:
    return np.where((a == 0) | (b == 0), 0, a * b)


def _fract(a: Array) -> Any:
    one = np.ones((), a.dtype)
    return np.minimum(a - np.floor(a), np.nextafter(one, 0 * one))


def _frexp_exponent(dtype: Any, a: Array) -> Array:
    return np.where(np.isfinite(a), np.frexp(a)[1], 0).astype(dtype)


def _in_doubles(function: Operation) -> Operation:
    return lambda a: function(wide(a)).astype(a.dtype)


def _sine(turns: Array) -> Array:
    """Reduced exactly to a quarter turn, so that the zeros are zeros."""
    part = turns - np.rint(turns)
    part = np.where(np.abs(part) > 0.25, np.copysign(0.5, part) - part, part)
    return np.where(turns == 0, turns, np.sin(2 * np.pi * part))


def _finite(function: Operation, to_zero: bool) -> Operation:
    """The forms that give zero, or the largest number, in place of infinity."""

    def operation(a: Array) -> Any:
        result = function(a)
        return np.where(np.isinf(result), np.copysign(0 if to_zero else np.finfo(a.dtype).max, result), result)

    return operation


def _div_scale(value: Array, denominator: Array, numerator: Array) -> tuple[Array, Array]:
    """Where the manuals scale a huge denominator up, this scales it down: only so does a division come out right."""
    info = np.finfo(value.dtype)
    gap, power = _DIVISION_SCALING[value.itemsize]
    exponent = exponent_field(numerator) - exponent_field(denominator)
    overflows = exponent >= gap
    huge = np.abs(denominator) > 1 / info.tiny
    underflows = (exponent <= info.minexp) | (np.abs(wide(numerator) / denominator) < info.tiny)
    cases = [
        (overflows, power * (value == denominator)),
        (np.abs(denominator) < info.tiny, power),
        (huge & underflows, -power * (value == denominator)),
        (huge, -power),
        (underflows, power * (value == numerator)),
        (exponent_field(numerator) <= info.nmant + (value.itemsize == 8), power),
    ]
    scaled = np.ldexp(value, np.select([case for case, _ in cases], [scale for _, scale in cases]))
    has_zero = (numerator == 0) | (denominator == 0)
    return np.where(has_zero, np.nan, scaled), overflows | underflows | has_zero


def _div_fmas(a: Array, b: Array, quotient: Array, scaled: Array) -> Array:
    """Undoes v_div_scale, in the direction that the quotient's size shows, and rounds once."""
    power = _DIVISION_SCALING[a.itemsize][1]
    scale = np.where(np.abs(quotient) >= 2, power, -power) * scaled
    if a.itemsize == 8:
        return fma_f64(a, b, quotient, scale)
    result: Array = np.ldexp(sum_to_odd(wide(a) * b, wide(quotient)), scale).astype(a.dtype)
    return result


def _div_fixup(quotient: Array, denominator: Array, numerator: Array) -> Array:
    info = np.finfo(quotient.dtype)
    special = ~(np.isfinite(numerator) & np.isfinite(denominator)) | (numerator == 0) | (denominator == 0)
    size = np.abs(quotient)
    if quotient.itemsize > 2:
        underflows = exponent_field(numerator) - exponent_field(denominator) < info.minexp - info.nmant - 1
        size = np.where(underflows, 0, np.where(np.isnan(size), np.inf, size))
    negative = np.signbit(numerator) ^ np.signbit(denominator)
    return np.where(special, numerator / denominator, np.where(negative, -size, size))


@cache
def _two_over_pi() -> int:
    """Its leading bits, by Machin's formula."""
    one = 1 << _TWO_OVER_PI_BITS + 64

    def arctan_of_inverse(x: int) -> int:
        return sum((-1 if n & 2 else 1) * (one // (n * x**n)) for n in range(1, _TWO_OVER_PI_BITS // 2, 2))

    return (2 * one << _TWO_OVER_PI_BITS) // (16 * arctan_of_inverse(5) - 4 * arctan_of_inverse(239))


def _trig_preop(a: Array, segment: Array) -> Any:
    exponent = exponent_field(a)
    shift = (segment & 31).astype(np.int32) * 53 + np.maximum(exponent - 1077, 0)
    shifts, places = np.unique(shift, return_inverse=True)
    windows = np.array([(_two_over_pi() << n + 53 >> _TWO_OVER_PI_BITS) % 2**53 for n in shifts.tolist()], np.float64)
    return np.ldexp(windows[places].reshape(shift.shape), np.where(exponent >= 1968, 128, 0) - 53 - shift)


def _by_face(faces: Operation) -> Operation:
    """`faces` gives a cube map instruction's result on the faces +x, -x, +y, -y, +z and -z."""

    def operation(x: Array, y: Array, z: Array) -> Array:
        on_z = (np.abs(z) >= np.abs(x)) & (np.abs(z) >= np.abs(y))
        face = np.where(on_z, 4 + (z < 0), np.where(np.abs(y) >= np.abs(x), 2 + (y < 0), x < 0))
        result: Array = np.choose(face, faces(x, y, z)).astype(np.float32)
        return result

    return operation


def _mullit(a: Array, b: Array, c: Array) -> Array:
    lowest = np.finfo(np.float32).min
    return np.where((b > lowest) & (c > 0), _mul_legacy(a, b), lowest)


def _has_class(a: Array, classes: Array) -> Any:
    size = np.abs(a)
    rank = (size > 0).astype(np.uint8) + (size >= np.finfo(a.dtype).tiny) + np.isinf(a)
    bit = np.where(np.isnan(a), ~is_signalling(a), np.where(np.signbit(a), 5 - rank, 6 + rank))
    return classes >> bit & 1 != 0


def _negated(predicate: Operation) -> Operation:
    return lambda a, b: ~predicate(a, b)


_ORDERED: dict[str, Operation] = {
    "lt": np.less, "eq": np.equal, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal,
    "lg": lambda a, b: (a < b) | (a > b),
}  # fmt: skip

# For integers too.
PREDICATES: dict[str, Operation] = {
    **_ORDERED,
    **{"n" + name: _negated(predicate) for name, predicate in _ORDERED.items()},
    "ne": np.not_equal,
    "f": lambda a, b: np.zeros((1, 1), np.bool_),
    **each("t tru", lambda a, b: np.ones((1, 1), np.bool_)),
    "o": lambda a, b: (a == a) & (b == b),
    "u": lambda a, b: (a != a) | (b != b),
    "class": _has_class,
}

_log2, _exp2 = _in_doubles(np.log2), _in_doubles(np.exp2)
_rsq = _in_doubles(lambda a: 1 / np.sqrt(a))
_passing = extremes(PASSES_NAN)

FLOAT_OPS: dict[str, Operation] = {
    "add": np.add,
    "sub": np.subtract,
    "subrev": lambda a, b: b - a,
    "mul": np.multiply,
    **each("fma fmac fmaak fmamk fma_legacy_f16", fma),
    **each("mad mac madak madmk mad_legacy_f16", _mad),
    "mul_legacy": _mul_legacy,
    **each("mad_legacy mac_legacy", lambda a, b, c: flush(_mul_legacy(a, b)) + c),
    **each("fma_legacy fmac_legacy", lambda a, b, c: np.where((a == 0) | (b == 0), c, fma(a, b, c))),
    "mullit": _mullit,
    "min_legacy": lambda a, b: np.where(a < b, a, b),
    "max_legacy": lambda a, b: np.where(a >= b, a, b),
    **{name.replace("min", "minimum").replace("max", "maximum"): _passing[name] for name in _passing if name != "med3"},
    "trunc": lambda a: quiet(np.trunc(a)),
    "ceil": lambda a: quiet(np.ceil(a)),
    "floor": lambda a: quiet(np.floor(a)),
    "rndne": lambda a: quiet(np.rint(a)),
    "fract": _fract,
    "frexp_mant": lambda a: np.frexp(a)[0],
    "frexp_exp_i32": partial(_frexp_exponent, np.int32),
    "frexp_exp_i16": partial(_frexp_exponent, np.int16),
    "ldexp": lambda a, b: np.ldexp(a, signed(b).astype(np.int32)),
    **each("rcp rcp_iflag", np.reciprocal),
    "rcp_legacy": _finite(np.reciprocal, to_zero=True),
    "rcp_clamp": _finite(np.reciprocal, to_zero=False),
    "rsq": _rsq,
    "rsq_legacy": _finite(_rsq, to_zero=True),
    "rsq_clamp": _finite(_rsq, to_zero=False),
    "sqrt": np.sqrt,
    **each("exp exp_legacy", _exp2),
    **each("log log_legacy", _log2),
    "log_clamp": _finite(_log2, to_zero=False),
    "sin": _in_doubles(_sine),
    "cos": _in_doubles(lambda turns: _sine(0.25 - np.abs(turns - np.rint(turns)))),
    "div_scale": _div_scale,
    "div_fmas": _div_fmas,
    **each("div_fixup div_fixup_legacy", _div_fixup),
    "trig_preop": _trig_preop,
    "cubeid": _by_face(lambda x, y, z: range(6)),
    "cubesc": _by_face(lambda x, y, z: (-z, z, x, x, x, -x)),
    "cubetc": _by_face(lambda x, y, z: (-y, -y, z, -z, -y, -y)),
    "cubema": _by_face(lambda x, y, z: (2 * x, 2 * x, 2 * y, 2 * y, 2 * z, 2 * z)),
}

# Operations as two doubles, each exact, whose sum is the result. Directed rounding starts from these.
EXACT_TERMS: dict[str, Operation] = {
    "add": lambda a, b: (a, b),
    "sub": lambda a, b: (a, -b),
    "subrev": lambda a, b: (b, -a),
    "mul": lambda a, b: (a * b, np.copysign(0, a * b)),
    **each("fma fmac fmaak fmamk", lambda a, b, c: (a * b, c)),
    **each("cvt_f16 cvt_f32", lambda a: (a, np.copysign(0, a))),
}

"""IEEE arithmetic that numpy lacks: fused multiply-add, directed rounding, flushing, and the small formats."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from gfxc.emulate.memory import Array

# The MODE register's rounding modes
NEAREST, UPWARD, DOWNWARD, TOWARD_ZERO = range(4)

_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
_SIGNED = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}

_SMALL_FORMATS = {
    "fp8": "float8_e4m3fn", "bf8": "float8_e5m2", "fp8_fnuz": "float8_e4m3fnuz", "bf8_fnuz": "float8_e5m2fnuz",
    "fp6": "float6_e2m3fn", "bf6": "float6_e3m2fn", "fp4": "float4_e2m1fn", "bf16": "bfloat16",
}  # fmt: skip


def unsigned(value: Array) -> Array:
    return value.view(_UNSIGNED[value.itemsize])


def signed(value: Array) -> Array:
    return value.view(_SIGNED[value.itemsize])


def wide(value: Array) -> Array:
    return value.astype(np.float64)


def exponent_field(value: Array) -> Array:
    return (unsigned(np.abs(value)) >> np.finfo(value.dtype).nmant).astype(np.int32)


def flush(value: Array) -> Array:
    """Denormals become zeros of their sign."""
    small = np.abs(value) < np.finfo(value.dtype).tiny
    return np.where(small, value * 0, value) if small.any() else value


def _quiet_bit(value: Array) -> int:
    return 1 << int(np.finfo(value.dtype).nmant) - 1


def quiet(value: Array) -> Array:
    nan = np.isnan(value)
    return np.where(nan, (unsigned(value) | _quiet_bit(value)).view(value.dtype), value) if nan.any() else value


def is_signalling(value: Array) -> Array:
    signalling: Array = np.isnan(value) & (unsigned(value) & _quiet_bit(value) == 0)
    return signalling


def narrow(value: Array, dtype: Any, rounding: int) -> Array:
    nearest: Array = value.astype(dtype)
    if rounding == NEAREST:
        return nearest
    if rounding == TOWARD_ZERO:
        passed, goal = np.abs(nearest) > np.abs(value), 0.0
    else:
        passed, goal = (nearest < value, np.inf) if rounding == UPWARD else (nearest > value, -np.inf)
    return np.where(passed, np.nextafter(nearest, np.array(goal, dtype)), nearest)


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


def sum_to_odd(a: Array, b: Array) -> Array:
    """A sum of doubles whose last bit is set if it is inexact, so that rounding it again is as good as once."""
    total, error = _two_sum(a, b)
    moves = (np.abs(error) > 0) & (unsigned(total) & 1 == 0)
    return np.where(moves, np.nextafter(total, np.copysign(np.inf, error)), total)


def fma(a: Array, b: Array, c: Array) -> Array:
    if a.itemsize == 8:
        return fma_f64(a, b, c)
    shape = np.broadcast(a, b, c).shape
    a, b = (a, b) if a.size < b.size else (b, a)
    total = (b if b.shape == shape else np.broadcast_to(b, shape)).astype(np.float64, order="C")
    total *= wide(a)  # exact
    total += c
    result, is_normal = _rounded(total, a.dtype)
    # Rounding twice goes wrong only where the first is inexact and lands halfway between two results.
    low_bits = unsigned(total).astype(np.uint32)
    low_bits <<= 3  # those that a normal f32 drops
    is_normal_f32 = is_normal and a.itemsize == 4
    if is_normal_f32 and signed(low_bits).min() != -(1 << 31):
        return result
    suspects = low_bits == 1 << 31 if is_normal_f32 else low_bits << 1 == 0
    if np.count_nonzero(suspects) > total.size // 64:  # as with short factors, whose sums are mostly exact
        product, addend = wide(a) * wide(b), wide(c)
        suspects &= (total - product != addend) | (total - addend != product)
    if len(places := np.flatnonzero(suspects)):
        a, b, c = (wide(np.broadcast_to(value, shape).flat[places]) for value in (a, b, c))
        result.put(places, sum_to_odd(a * b, c))
    return result


def _rounded(value: Array, dtype: Any) -> tuple[Array, bool]:
    """Also says that nothing was rounded among the denormals."""
    try:
        with np.errstate(under="raise"):
            return value.astype(dtype), True
    except FloatingPointError:
        return value.astype(dtype), False


def _split(value: Array) -> tuple[Array, Array]:
    spread = value * (2.0**27 + 1)
    high = spread - (spread - value)
    return high, value - high


def fma_f64(a: Array, b: Array, c: Array, scale: Array | int = 0) -> Array:
    """(a * b + c) * 2 ** scale, by Boldo and Melquiond's method; in fractions where its steps would leave the range."""
    a, b, c, scale = np.broadcast_arrays(a, b, c, scale)
    product = a * b
    (a_high, a_low), (b_high, b_low) = _split(a), _split(b)
    product_error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    total, sum_error = _two_sum(c, product)
    rest = sum_to_odd(sum_error, product_error)
    result = np.where(rest == 0, total, total + rest)
    finite = np.isfinite(a) & np.isfinite(b)
    ordinary = finite & np.isfinite(c) & (a != 0) & (b != 0)
    result = np.where(ordinary, result, np.ldexp(np.where(finite & np.isinf(c), c, product + c), scale))
    hard = ordinary & (~np.isfinite(result) | (np.abs(product) < 2.0**-900) | (scale != 0))
    if hard.any():
        result[hard] = list(map(_exact_fma, *(values[hard].tolist() for values in (a, b, c, scale))))
    return result


def _exact_fma(a: float, b: float, c: float, scale: int) -> float:
    exact = (Fraction(a) * Fraction(b) + Fraction(c)) * Fraction(2) ** scale
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def to_integer(value: Array, dtype: Any) -> Array:
    """Toward zero and saturating; NaN gives zero."""
    limits = np.iinfo(dtype)
    exact = wide(value)
    return np.where(np.isnan(exact), 0, exact).clip(limits.min, limits.max).astype(dtype)


def from_bf16(bits: Array) -> Array:
    return (bits.astype(np.uint32) << 16).view(np.float32)


def to_bf16(value: Array) -> Array:
    return unsigned(value.astype(small_type("bf16")))


@cache
def small_type(format: str) -> np.dtype[Any]:
    import ml_dtypes  # slow to import, and few kernels need it

    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, _SMALL_FORMATS[format]))
    return dtype


def from_small(codes: Array, format: str) -> Array:
    return codes.astype(np.uint8).view(small_type(format)).astype(np.float32)


@cache
def _largest(format: str) -> float:
    values = from_small(np.arange(1 << int(format[2])), format)
    return float(values[np.isfinite(values)].max())


def to_small(value: Array, format: str, saturate: bool) -> Array:
    """Rounds to nearest. Formats without NaN always saturate, and infinity does so only in those."""
    dtype = small_type(format)
    if saturate:
        largest = _largest(format)
        value = np.where(np.isinf(value), value, value.clip(-largest, largest))
    return unsigned(value.astype(dtype)).astype(np.uint32)

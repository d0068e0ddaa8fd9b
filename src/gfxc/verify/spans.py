"""Floats with freedom: for each element one right value, and the span in which all right values lie."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from gfxc.ir import types
from gfxc.ir.types import Type
from gfxc.verify.context import Unknown
from gfxc.verify.planes import (
    BITS,
    HIGH,
    LOOSE,
    LOW,
    MAY_BE_NAN,
    PLANES,
    POISON,
    TAG,
    Array,
    Planes,
    fill,
    ones,
    smear,
    tag_of,
)

_LARGEST_KEY = ones(63)


class Format:
    """Numbers of every format are held as doubles."""

    def __init__(self, kind: int, bits: int, precision: int) -> None:
        self.kind = kind
        self.bits = bits
        self.precision = precision
        self.max_exponent = ones(bits - precision - 1)
        self.least_normal = 2.0 ** (1 - self.max_exponent)
        self.largest = (2 - 2.0 ** (1 - precision)) * 2.0**self.max_exponent
        self.sign = 1 << bits - 1
        self.quiet = 1 << precision - 2
        self.infinity = self.sign - (1 << precision - 1)
        self.tag = tag_of(kind, bits)

    def decode(self, bits: Array) -> Array:
        if self.kind == types.BFLOAT:
            return SINGLE.decode(bits << 16)
        return bits.astype(f"u{self.bits // 8}").view(f"f{self.bits // 8}").astype(np.float64)

    def encode(self, numbers: Array) -> Array:
        """Rounds to the nearest."""
        if self.kind == types.BFLOAT:
            return SINGLE.encode(self.round(numbers)) >> 16
        return numbers.astype(f"f{self.bits // 8}").view(f"u{self.bits // 8}").astype(np.uint64)

    def ulp(self, numbers: Array) -> Array:
        exponent = np.frexp(np.clip(abs(numbers), self.least_normal, self.largest))[1]
        return np.ldexp(1.0, exponent - self.precision)

    def round(self, numbers: Array, to_integer: Callable[[Array], Array] = np.rint) -> Array:
        ulp = self.ulp(numbers)
        return to_integer(numbers / ulp) * ulp


HALF = Format(types.HALF, 16, 11)
SINGLE = Format(types.FLOAT, 32, 24)
DOUBLE = Format(types.DOUBLE, 64, 53)
FORMATS = {format.kind: format for format in (HALF, Format(types.BFLOAT, 16, 8), SINGLE, DOUBLE)}


def format_of(type: Type) -> Format:
    if type.scalar.kind not in FORMATS:
        raise Unknown(f"arithmetic on {type.scalar} is not interpreted")
    return FORMATS[type.scalar.kind]


@dataclass(frozen=True)
class Span:
    """Negative zero lies below positive zero. Where only a NaN is right, `low` and `high` are NaN."""

    value: Array
    low: Array
    high: Array
    nan: Array  # where a NaN is right
    signalling: Array = np.False_  # where that NaN need not be quiet
    poison: Array = np.False_

    @property
    def is_single(self) -> bool:
        """Whether it is known, without looking, that each element has one right number or only NaNs."""
        return self.low is self.value and self.high is self.value

    def including(self, *candidates: Array, where: Array = np.True_) -> Span:
        """With more right values."""
        if not np.any(where):
            return self
        stack = np.stack(np.broadcast_arrays(self.low, self.high, *candidates))
        low, high = _hull(stack)
        nan = self.nan | where & np.isnan(stack[2:]).any(axis=0)
        return replace(self, low=np.where(where, low, self.low), high=np.where(where, high, self.high), nan=nan)

    def unbounded(self, where: Array) -> Span:
        return self.including(-np.inf, np.inf, np.nan, where=where)

    def widened(self, format: Format, ulps: Array, absolute: Array = 0.0) -> Span:
        """Allow an error. One in ulps does not change the sign."""
        bounds = []
        for bound, direction in ((self.low, -1.0), (self.high, 1.0)):
            moved = bound + direction * ulps * format.ulp(bound)
            moved = np.where(np.signbit(moved) != np.signbit(bound), np.copysign(0.0, bound), moved)
            moved = np.where(absolute > 0, moved + direction * absolute, moved)
            bounds.append(np.where(np.isfinite(bound), moved, bound))
        return replace(self, low=bounds[0], high=bounds[1])

    def flushable(self, format: Format, to_positive: bool = False) -> Span:
        """A denormal may count as zero."""
        tiny = (self.low < format.least_normal) & (self.high > -format.least_normal)
        tiny &= (self.low != 0) | (self.high != 0)
        zero = np.copysign(0.0, self.low)
        return self.including(zero, 0.0 if to_positive else zero, where=tiny)

    def either_zero(self) -> Span:
        return self.including(-0.0, 0.0, where=(self.low <= 0) & (self.high >= 0))

    def poisoned(self, where: Array) -> Span:
        return replace(self, poison=self.poison | where)

    def contains(self, numbers: Array) -> Array:
        inside = (_key(self.low) <= _key(numbers)) & (_key(numbers) <= _key(self.high)) & ~np.isnan(self.low)
        return np.where(np.isnan(numbers), self.nan, inside)

    @property
    def is_open(self) -> Array:
        """Where more than one number is right."""
        return (_key(self.low) != _key(self.high)) & ~np.isnan(self.low)

    @property
    def magnitude(self) -> Array:
        return np.maximum(abs(self.low), abs(self.high))


def single(numbers: Array) -> Span:
    return Span(numbers, numbers, numbers, np.isnan(numbers))


def _key(numbers: Array) -> Array:
    """Integers in the order of the numbers. It is its own inverse."""
    bits = np.asarray(numbers).view(np.int64)
    return bits ^ bits >> 63 & _LARGEST_KEY


def _hull(stack: Array) -> tuple[Array, Array]:
    keys, nan = _key(stack), np.isnan(stack)
    low = np.where(nan, _LARGEST_KEY, keys).min(axis=0)
    high = np.where(nan, -_LARGEST_KEY, keys).max(axis=0)
    return _key(low).view(np.float64), _key(high).view(np.float64)


def to_span(planes: Planes, format: Format) -> Span:
    bits = planes[BITS]
    value = format.decode(bits)
    nan = np.isnan(value)
    if len(planes) == 1:
        return Span(value, value, value, nan, nan & (bits & format.quiet == 0) if nan.any() else nan)
    loose = planes[LOOSE]
    tagged, unbounded = planes[TAG] | MAY_BE_NAN == format.tag | MAY_BE_NAN, loose != 0
    low = np.where(tagged, format.decode(planes[LOW]), np.where(unbounded, -np.inf, value))
    high = np.where(tagged, format.decode(planes[HIGH]), np.where(unbounded, np.inf, value))
    nan = np.where(tagged, planes[TAG] & MAY_BE_NAN != 0, nan | unbounded)
    return Span(value, low, high, nan, nan & ((~bits | loose) & format.quiet != 0), planes[POISON] != 0)


def to_planes(span: Span, format: Format) -> Planes:
    """Rounds to the format."""
    bits = format.encode(span.value)
    if span.is_single and not (span.nan.any() or span.poison.any()):
        return bits[None]
    planes = np.empty((PLANES, *bits.shape), np.uint64)
    planes[BITS] = np.where(np.isnan(span.value), bits | format.quiet, bits)
    planes[LOW], planes[HIGH] = format.encode(span.low), format.encode(span.high)
    planes[POISON] = fill(span.poison, format.bits)
    loose = smear(planes[LOW] ^ planes[HIGH], format.bits)
    if span.nan.any():
        payload = np.uint64(format.sign | format.quiet - 1) | fill(span.signalling, format.bits) & format.quiet
        loose = np.where(np.isnan(span.low), payload, loose | fill(span.nan, format.bits))
    planes[LOOSE] = loose | planes[POISON]
    if not planes[LOOSE].any():
        return planes[:1]
    planes[TAG] = format.tag | fill(span.nan, 8) & MAY_BE_NAN
    planes[LOW:] *= (loose != 0) & ~span.poison
    return planes


def _samples(span: Span) -> Array:
    """The points at which a function that is monotonic on each side of zero has its extremes."""
    if span.is_single:
        return span.value[None]
    samples = [span.low, span.high]
    crossing = np.signbit(span.low) & ~np.signbit(span.high) & ~np.isnan(span.low)
    if crossing.any():
        samples += [np.where(crossing, zero, span.low) for zero in (-0.0, 0.0)]
    if (span.nan & ~np.isnan(span.low)).any():
        samples.append(np.where(span.nan, np.nan, span.low))
    return np.stack(samples)


def evaluate(function: Callable[..., Array], operands: Sequence[Span], monotonic: bool = True) -> Span:
    """Apply a function of doubles. Unless it is monotonic in each operand, it needs exact operands."""
    result = single(function(*(operand.value for operand in operands)))
    signalling: Array = np.False_
    poison: Array = np.False_
    for operand in operands:
        signalling, poison = signalling | operand.signalling, poison | operand.poison
    result = replace(result, signalling=signalling, poison=poison)
    if all(operand.is_single for operand in operands):
        return result
    axes = range(len(operands))
    grid = [np.expand_dims(_samples(operands[axis]), tuple(other for other in axes if other != axis)) for axis in axes]
    corners = function(*np.broadcast_arrays(*grid)).reshape(-1, *result.value.shape)
    low, high = _hull(corners)
    result = replace(result, low=low, high=high, nan=np.isnan(corners).any(axis=0))
    if not monotonic:
        for operand in operands:
            result = result.unbounded(operand.is_open)
    return result


def round_to_odd(rounded: Array, error: Array) -> Array:
    """Makes a second rounding, to two or more bits fewer, give what one rounding would have."""
    even = (rounded.view(np.int64) & 1 == 0) & (error != 0) & np.isfinite(rounded)
    return np.where(even, np.nextafter(rounded, np.copysign(np.inf, error)), rounded)


def narrow_fma(a: Array, b: Array, c: Array) -> Array:
    """For the formats whose products a double holds exactly."""
    product = a * b
    total = product + c
    part = total - product
    return round_to_odd(total, (product - (total - part)) + (c - part))


def nearest_double(number: Fraction | int) -> float:
    try:
        return float(number)
    except OverflowError:
        return np.inf if number > 0 else -np.inf


def _fma(a: float, b: float, c: float) -> float:
    if abs(a) < np.inf and abs(b) < np.inf:
        if not abs(c) < np.inf:
            return c
        if total := Fraction(a) * Fraction(b) + Fraction(c):
            return nearest_double(total)
    return a * b + c


def double_fma(a: Array, b: Array, c: Array) -> Array:
    return np.asarray(np.frompyfunc(_fma, 3, 1)(a, b, c), np.float64)

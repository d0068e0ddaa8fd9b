"""Floating-point instructions and intrinsics, with the freedom that flags, modes and OpenCL's error limits give."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.values import Value
from gfxc.verify import spans
from gfxc.verify.context import INSTRUCTIONS, Context, defines, name_of
from gfxc.verify.integers import limits, outside
from gfxc.verify.planes import (
    BITS,
    Array,
    Planes,
    assemble,
    choose,
    derived,
    fill,
    full,
    is_loose,
    is_poison,
    loose_bits,
    make,
    signed,
    smear,
    spoil,
    wrap,
)
from gfxc.verify.spans import DOUBLE, SINGLE, Format, Span, evaluate, format_of, single, to_planes, to_span

Function = Callable[..., Array]


def flags_of(context: Context, value: Value) -> int:
    return value.flags | context.rules.flags


def _loosen(context: Context, value: Value, span: Span, format: Format) -> Span:
    """What the denormal mode and the flags allow for an operand or a result."""
    flags, modes = flags_of(context, value), context.rules.modes[format.kind]
    if modes:
        span = span.flushable(format, modes != {"preservesign"})
    if flags & ir.NSZ:
        span = span.either_zero()
    if flags & ir.NNAN:
        span = span.poisoned(span.nan)
    if flags & ir.NINF:
        span = span.poisoned(span.magnitude > format.largest)
    return span


def read(context: Context, value: Value, *operands: Planes) -> list[Span]:
    """An instruction's first operands, which have one type."""
    format = format_of(value.args[0].type)
    return [_loosen(context, value, to_span(operand, format), format) for operand in operands]


def result(context: Context, value: Value, span: Span, format: Format | None = None) -> Planes:
    format = format or format_of(value.type)
    return to_planes(_loosen(context, value, span, format), format)


def rounded(span: Span, format: Format) -> Span:
    return to_span(to_planes(span, format), format)


def _reassociated(span: Span, operands: Sequence[Span], format: Format, is_sum: bool) -> Span:
    """Another order rounds elsewhere, and with very large or small operands may overflow or underflow."""
    size = sum(operand.magnitude for operand in operands)
    span = span.widened(format, 2, 2 * format.ulp(size) if is_sum else 0.0)
    bound = 2.0 ** (format.max_exponent // 3)
    for operand in operands:
        extreme = ~(operand.magnitude < bound) | (operand.magnitude < 1 / bound) & (operand.magnitude != 0)
        span = span.unbounded(extreme)
    return span


def _stated_error(value: Value) -> float:
    node = value.attached("fpmath")
    item = node.items[0] if node is not None and node.items else None
    if item is None or item.value is None:
        return 0.0
    return float(format_of(item.value.type).decode(np.array(item.value.imm, np.uint64)))


_ARITHMETIC: dict[int, Function] = {ir.FADD: operator.add, ir.FSUB: operator.sub, ir.FMUL: operator.mul}


@defines(ir.FADD, ir.FSUB, ir.FMUL)
def _arithmetic(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    operands, format = read(context, value, a, b), format_of(value.type)
    span = evaluate(_ARITHMETIC[value.op], operands)
    if value in context.rules.contracted:
        if format is DOUBLE:
            span = span.widened(format, 1).including(
                np.copysign(format.largest, span.value), where=np.isinf(span.value)
            )
        else:
            low, high = (np.clip(bound, -format.largest, format.largest) for bound in (span.low, span.high))
            span = span.including(format.round(low, np.floor), format.round(high, np.ceil))
    if flags_of(context, value) & ir.REASSOC:
        span = _reassociated(span, operands, format, value.op != ir.FMUL)
    return result(context, value, span)


_CONSTRAINED = {
    "fadd": ir.FADD,
    "fsub": ir.FSUB,
    "fmul": ir.FMUL,
    "fdiv": ir.FDIV,
    "fpext": ir.FPEXT,
    "fptrunc": ir.FPTRUNC,
}


@defines(*(f"experimental.constrained.{name}" for name in (*_CONSTRAINED, "fma")))
def _constrained(context: Context, value: Value, *operands: Planes) -> Planes:
    """A stated rounding mode is only a promise about the present one, which is to nearest."""
    name, numbers = name_of(value).rpartition(".")[2], [each for each in value.args if each.type.scalar.is_float]
    if name == "fma":
        return result(context, value, fused(read(context, value, *operands[:3]), format_of(value.type)))
    plain = Value(_CONSTRAINED[name], value.type, numbers)
    plain.flags = value.flags
    return INSTRUCTIONS[plain.op](context, plain, *operands[: len(numbers)])


def reciprocal(span: Span, format: Format) -> Span:
    """As the hardware gives it."""
    return (
        evaluate(np.reciprocal, [span.flushable(format)]).widened(format, _HARDWARE_ULPS[format.bits]).flushable(format)
    )


_HARDWARE_ULPS = {16: 1, 32: 1, 64: 1 << 29}


@defines(ir.FDIV, "amdgcn.fdiv.fast")
def _divide(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    (x, y), format, flags = read(context, value, a, b), format_of(value.type), flags_of(context, value)
    if value.op != ir.FDIV:
        x, y, flags = x.flushable(format), y.flushable(format), flags | ir.AFN
    span = evaluate(operator.truediv, (x, y))
    if flags & (ir.ARCP | ir.AFN):
        inverse = evaluate(np.reciprocal, [y.flushable(format)]).widened(format, 1).flushable(format)
        product = evaluate(operator.mul, (x, rounded(inverse, format)))
        span = span.including(product.low, product.high).including(np.nan, where=product.nan).widened(format, 2.5)
        span = span.flushable(format)
        if flags & ir.AFN and format is DOUBLE:  # Newton's steps need a reciprocal and a quotient that are finite
            span = span.either_zero()  # and their last sum loses the sign
            span = span.unbounded(~(np.isfinite(y.magnitude * inverse.magnitude) & np.isfinite(product.magnitude)))
    elif error := _stated_error(value):
        span = span.widened(format, error)
    elif flags & ir.CONTRACT and name_of(value.args[1]) == "sqrt":
        span = span.widened(format, 2)
    if flags & ir.REASSOC:
        span = _reassociated(span, (x, y), format, is_sum=False)
    return result(context, value, span)


@defines(ir.FREM)
def _remainder(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    operands = read(context, value, a, b)
    span = evaluate(np.fmod, operands, monotonic=False)
    return result(context, value, span.unbounded(bool(flags_of(context, value) & ir.AFN)))


def fused(operands: Sequence[Span], format: Format) -> Span:
    return evaluate(spans.double_fma if format is DOUBLE else spans.narrow_fma, operands)


@defines("fma", "fmuladd", "amdgcn.fmad.ftz")
def _multiply_add(context: Context, value: Value, *arguments: Planes) -> Planes:
    operands, format, name = read(context, value, *arguments), format_of(value.type), name_of(value)
    flushes = name == "amdgcn.fmad.ftz"
    if flushes:
        operands = [operand.flushable(format) for operand in operands]
    span = fused(operands, format)
    if name != "fma" or flags_of(context, value) & ir.REASSOC:
        product = _loosen(context, value, rounded(evaluate(operator.mul, operands[:2]), format), format)
        apart = evaluate(operator.add, (product.flushable(format) if flushes else product, operands[2]))
        span = span.including(apart.low, apart.high).including(np.nan, where=apart.nan).poisoned(apart.poison)
        if flags_of(context, value) & ir.REASSOC:
            span = _reassociated(span, (product, operands[2]), format, is_sum=True)
    return result(context, value, span.flushable(format) if flushes else span)


@defines(ir.FNEG, "fabs", "copysign")
def _set_sign(context: Context, value: Value, a: Planes, b: Planes = None) -> Planes:
    """These change one bit, even of a NaN."""
    width = value.type.scalar.bits
    sign, operands = 1 << width - 1, [a] if b is None else [a, b]
    bits, loose = (a[BITS] ^ sign, loose_bits(a)) if value.op == ir.FNEG else (a[BITS], loose_bits(a) & sign - 1)
    if value.op != ir.FNEG:
        bits = bits & sign - 1
    if b is not None:
        bits, loose = bits | b[BITS] & sign, loose | loose_bits(b) & sign
    plain, flags = make(bits, width, loose, is_poison(*operands)), flags_of(context, value)
    if len(plain) == 1 and not flags & (ir.NNAN | ir.NINF | ir.NSZ):
        return plain
    format = format_of(value.type)
    x, *others = [to_span(operand, format) for operand in operands]
    if b is None:
        span = evaluate(np.negative if value.op == ir.FNEG else np.fabs, [x])
    else:
        span = evaluate(np.copysign, [x, others[0].including(-1.0, 1.0, where=loose_bits(b) & sign != 0)])
        if flags & ir.NSZ:
            span = span.including(-span.low, -span.high, where=others[0].contains(0.0) | others[0].contains(-0.0))
    for operand in (x, *others):
        span = span.poisoned(_loosen(context, value, operand, format).poison)
    planes = to_planes(span.either_zero() if flags & ir.NSZ else span, format)
    planes = choose(np.isnan(span.value) & ~is_loose(*operands) & ~span.poison, plain, planes).copy()
    planes[BITS] = bits
    return planes


def constrain(context: Context, value: Value, planes: Planes) -> Planes:
    """What the flags of a select, a phi or a call do to its result."""
    flags = flags_of(context, value)
    if not flags & (ir.NNAN | ir.NINF | ir.NSZ) or value.type.scalar.kind not in spans.FORMATS:
        return planes
    format = format_of(value.type)
    span = _loosen(context, value, to_span(planes, format), format)
    return choose(span.is_open | span.poison, to_planes(span, format), planes)


def _round_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(abs(x - whole) >= 0.5, whole + np.copysign(1.0, x), whole)


_EXACT: dict[str, Function] = {
    "floor": np.floor, "ceil": np.ceil, "trunc": np.trunc, "rint": np.rint, "nearbyint": np.rint,
    "roundeven": np.rint, "round": _round_away, "canonicalize": np.positive, "arithmetic.fence": np.positive,
}  # fmt: skip


@defines(ir.FPEXT, ir.FPTRUNC, *_EXACT)
def _exact(context: Context, value: Value, a: Planes) -> Planes:
    span = evaluate(_EXACT.get(name_of(value), np.positive), read(context, value, a))
    if name_of(value) == "canonicalize":
        span = replace(span, signalling=np.False_)
    elif value.op == ir.FPTRUNC and flags_of(context, value) & ir.AFN:
        span = span.widened(format_of(value.type), 1)  # it may round twice
    return result(context, value, span)


@defines("sqrt")
def _square_root(context: Context, value: Value, a: Planes) -> Planes:
    (x,), format, error = read(context, value, a), format_of(value.type), _stated_error(value)
    if flags_of(context, value) & ir.AFN:
        x, error = x.flushable(format), 3
    span = evaluate(np.sqrt, [x])
    return result(context, value, span.widened(format, error) if error else span)


def _exp10(x: Array) -> Array:
    return np.power(10.0, x)


# OpenCL's limits in ulps, for half and for the wider types.
_APPROXIMATE: dict[str, tuple[Function, float, float]] = {
    "exp": (np.exp, 2, 3), "exp2": (np.exp2, 2, 3), "exp10": (_exp10, 2, 3), "log": (np.log, 2, 3),
    "log2": (np.log2, 2, 3), "log10": (np.log10, 2, 3), "sin": (np.sin, 2, 4), "cos": (np.cos, 2, 4),
    "tan": (np.tan, 2, 5), "asin": (np.arcsin, 2, 4), "acos": (np.arccos, 2, 4), "atan": (np.arctan, 2, 5),
    "atan2": (np.arctan2, 2, 6), "sinh": (np.sinh, 2, 4), "cosh": (np.cosh, 2, 4), "tanh": (np.tanh, 2, 5),
    "pow": (np.power, 4, 16),
}  # fmt: skip
_NOT_MONOTONIC = ("tan", "atan2", "pow")


def _relaxed(name: str, span: Span, operands: Sequence[Span], format: Format) -> Span:
    """OpenCL's limits under -cl-fast-relaxed-math, which are for floats, scaled to the format."""
    size, epsilon = operands[0].magnitude, 2.0 ** -min(format.precision, SINGLE.precision)
    if name.startswith("exp"):
        return span.widened(format, np.minimum(size, 2 * format.max_exponent) * (5 if name == "exp10" else 2))
    if name.startswith("log"):
        return span.widened(format, 0, np.where((size >= 0.5) & (size <= 2), 8 * epsilon, 0.0))
    if name in ("sin", "cos"):
        return span.widened(format, 0, max(2.0**-11, 8 * epsilon)).unbounded(~(size <= np.pi))
    if name == "pow":
        return span.widened(format, 8192).unbounded(
            ~((operands[0].low > 0) & np.isfinite(size + operands[1].magnitude))
        )
    return span.widened(format, 4096, 2.0**-11)


@defines(*_APPROXIMATE)
def _approximate(context: Context, value: Value, *arguments: Planes) -> Planes:
    name, operands, format = name_of(value), read(context, value, *arguments), format_of(value.type)
    function, half_ulps, ulps = _APPROXIMATE[name]
    is_relaxed = flags_of(context, value) & ir.AFN
    if is_relaxed:
        operands = [operand.flushable(format) for operand in operands]
    span = evaluate(function, operands, name not in _NOT_MONOTONIC)
    if name in ("sin", "cos"):  # their slope is at most one
        width = operands[0].high - operands[0].low
        span = span.widened(format, 0, np.nan_to_num(width)).unbounded(width > 1)
    # For doubles, numpy's own result may be an ulp out.
    span = span.widened(format, half_ulps if format.bits == 16 else ulps + (format is DOUBLE))
    return result(context, value, _relaxed(name, span, operands, format).flushable(format) if is_relaxed else span)


def _integer_span(planes: Planes, width: int, bound: int) -> Span:
    numbers = np.clip(signed(planes[BITS], width).astype(np.float64), -bound, bound)
    return single(numbers).including(-float(bound), float(bound), where=is_loose(planes)).poisoned(is_poison(planes))


@defines("ldexp")
def _scale(context: Context, value: Value, a: Planes, exponent: Planes) -> Planes:
    power = _integer_span(exponent, value.args[1].type.scalar.bits, 4 * format_of(value.type).max_exponent)
    operands = (*read(context, value, a), power)
    return result(context, value, evaluate(lambda x, n: np.ldexp(x, n.astype(np.int32)), operands))


@defines("powi")
def _integer_power(context: Context, value: Value, a: Planes, exponent: Planes) -> Planes:
    """Any order of multiplications is right."""
    power, format = _integer_span(exponent, value.args[1].type.scalar.bits, 1 << 32), format_of(value.type)
    span = evaluate(np.power, (*read(context, value, a), power), monotonic=False)
    is_extreme = ~(span.magnitude > 4 * format.least_normal) | (span.magnitude > format.largest / 4)
    is_extreme |= power.magnitude == 1 << 32  # clipped, so its parity is lost
    return result(context, value, span.widened(format, 16 + 2 * power.magnitude).unbounded(is_extreme))


@defines("frexp", "amdgcn.frexp.mant", "amdgcn.frexp.exp")
def _decompose(context: Context, value: Value, a: Planes) -> Planes:
    (x,), name = read(context, value, a), name_of(value)
    fraction = result(context, value, evaluate(lambda x: np.frexp(x)[0], [x], False), format_of(value.args[0].type))
    if name == "amdgcn.frexp.mant":
        return fraction
    width = (value.type.fields[1] if name == "frexp" else value.type).scalar.bits
    is_open = x.is_open | x.nan & ~np.isnan(x.low) | ~np.isfinite(x.value) & (name == "frexp")
    exponent = make(wrap(np.frexp(x.value)[1], width), width, fill(is_open, width), x.poison)
    return assemble(value.type, len(context.items), [fraction, exponent]) if name == "frexp" else exponent


def _ordered_extreme(is_min: bool, ignores_nan: bool) -> Function:
    def function(x: Array, y: Array) -> Array:
        first = np.where(x == y, np.signbit(x), x < y) == is_min
        return np.where(
            np.isnan(x) | np.isnan(y), np.where(np.isnan(x), y, x) if ignores_nan else np.nan, np.where(first, x, y)
        )

    return function


def extreme(name: str, x: Span, y: Span) -> Span:
    """minnum, maximum, minimumnum and the like."""
    span = evaluate(_ordered_extreme(name.startswith("min"), name.endswith("num")), (x, y))
    if name in ("minnum", "maxnum"):
        span = span.including(np.nan, where=x.signalling | y.signalling)
        zeros = (x.contains(0.0) & y.contains(-0.0) | x.contains(-0.0) & y.contains(0.0)) & (span.low * span.high <= 0)
        span = span.including(-0.0, 0.0, where=zeros)
    return span


@defines("minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum")
def _extreme(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    return result(context, value, extreme(name_of(value), *read(context, value, a, b)))


def compare(predicate: int, x: Span, y: Span) -> Planes:
    def relations(equal: Array, greater: Array, less: Array, unordered: Array) -> Array:
        return equal * ir.F_OEQ + greater * ir.F_OGT + less * ir.F_OLT + unordered * ir.F_UNO

    actual = relations(x.value == y.value, x.value > y.value, x.value < y.value, np.isnan(x.value) | np.isnan(y.value))
    loose: Array = 0
    if not (x.is_single and y.is_single):
        possible = relations((x.low <= y.high) & (y.low <= x.high), x.high > y.low, x.low < y.high, x.nan | y.nan)
        loose = fill((possible & predicate != 0) & (possible & ~predicate != 0), 1)
    return make(fill(actual & predicate != 0, 1), 1, loose, x.poison | y.poison)


@defines(ir.FCMP)
def _fcmp(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    return compare(value.imm, *read(context, value, a, b))


def in_classes(planes: Planes, format: Format, classes: Array) -> Planes:
    """The bits of `classes` are those of llvm.is.fpclass."""
    bits = planes[BITS]
    size = bits & format.sign - 1
    rank = (size > 0).astype(np.uint64) + (size >= 2 * format.quiet) + (size == format.infinity)
    index = np.where(
        size > format.infinity, fill(bits & format.quiet != 0, 1), np.where(size < bits, 5 - rank, 6 + rank)
    )
    return derived(classes >> index & 1, 1, (planes,))


@defines("is.fpclass", "amdgcn.class")
def _classify(context: Context, value: Value, a: Planes, classes: Planes) -> Planes:
    found = in_classes(a, format_of(value.args[0].type), classes[BITS])
    return derived(found[BITS], 1, (found, classes))


@defines(ir.FPTOUI, ir.FPTOSI, "fptoui.sat", "fptosi.sat", "lrint", "llrint", "lround", "llround")
def _to_integer(context: Context, value: Value, a: Planes) -> Planes:
    name, width, format = name_of(value), value.type.scalar.bits, format_of(value.args[0].type)
    is_signed = value.op != ir.FPTOUI and name != "fptoui.sat"
    x, (least, most) = to_span(a, format), limits(width, is_signed)
    to_whole = np.rint if "rint" in name else _round_away if "round" in name else np.trunc
    numbers = np.stack([x.value] if x.is_single else [x.value, x.low, x.high])
    invalid = x.nan | np.isinf(numbers).any(axis=0)
    numbers = np.frompyfunc(int, 1, 1)(np.nan_to_num(to_whole(numbers)))
    invalid |= outside(numbers, width, is_signed).any(axis=0)
    bits = wrap(np.minimum(np.maximum(numbers, least), most), width)
    loose = smear(bits[0] ^ bits[-1] | bits[0] ^ bits[len(bits) // 2], width)
    if name.endswith(".sat"):
        return make(bits[0], width, loose | fill(x.nan & ~np.isnan(x.low), width), x.poison)
    return spoil(make(bits[0], width, loose, x.poison), width, invalid, poison=not name)


@defines(ir.UITOFP, ir.SITOFP)
def _from_integer(context: Context, value: Value, a: Planes) -> Planes:
    width, format, is_signed = value.args[0].type.scalar.bits, format_of(value.type), value.op == ir.SITOFP

    def converted(bits: Array) -> Array:
        numbers = signed(bits, width) if is_signed else bits
        if width <= DOUBLE.precision:
            return numbers.astype(np.float64)
        numbers = numbers.astype(object)
        nearest = np.asarray(np.frompyfunc(spans.nearest_double, 1, 1)(numbers), np.float64)
        side = (numbers > nearest.astype(object)).astype(np.float64) - (numbers < nearest.astype(object))
        return nearest if format is DOUBLE else spans.round_to_odd(nearest, side)

    span, loose = single(converted(a[BITS])), loose_bits(a)
    if len(a) > 1:
        sign = loose & (1 << width - 1 if is_signed else 0)
        known = a[BITS] & ~loose
        span = span.including(converted(known | sign), converted(known | loose ^ sign)).poisoned(is_poison(a))
    if value.flags & ir.NNEG:
        span = span.poisoned((a[BITS] | loose) >> width - 1 != 0)
    return to_planes(span, format)


def either(a: Planes, b: Planes, type: types.Type) -> Planes:
    """A value that may be `a` or `b`."""
    width = 8 if type.is_aggregate else type.scalar.bits
    plain = make(a[BITS], width, a[BITS] ^ b[BITS] | loose_bits(a) | loose_bits(b), is_poison(a, b))
    if type.scalar.kind not in spans.FORMATS:
        return choose((full(a) == full(b)).all(axis=0), a, plain)
    format = format_of(type)
    x, y = to_span(a, format), to_span(b, format)
    span = replace(x.including(y.low, y.high), nan=x.nan | y.nan, signalling=x.signalling | y.signalling)
    return to_planes(span.poisoned(y.poison), format)

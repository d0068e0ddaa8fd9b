"""The amdgcn intrinsics that compute on one work-item's values."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gfxc.emulate.float_ops import FLOAT_OPS
from gfxc.ir.values import Value
from gfxc.verify.context import Context, defines, immediate, name_of
from gfxc.verify.floats import extreme, fused, read, reciprocal, result
from gfxc.verify.integers import count_ones, saturate
from gfxc.verify.planes import (
    BITS,
    Array,
    Planes,
    assemble,
    derived,
    fill,
    is_loose,
    join,
    make,
    ones,
    regroup,
    signed,
    smear,
    spoil,
    wrap,
)
from gfxc.verify.spans import HALF, SINGLE, evaluate, format_of, single, to_planes, to_span


def _parts(bits: Array, width: int, is_signed: bool = False) -> Array:
    """A dword's fields, along the last axis."""
    parts = regroup(bits, 32, width)
    return signed(parts, width) if is_signed else parts.astype(np.int64)


def _product24(a: Array, b: Array, is_signed: bool) -> Array:
    return signed(a, 24) * signed(b, 24) if is_signed else (a & ones(24)) * (b & ones(24))


def _differences(a: Array, b: Array, width: int, masked: bool = False) -> Array:
    x, y = _parts(a, width), _parts(b, width)
    return (abs(x - y) * ((y != 0) | (not masked))).sum(axis=-1, keepdims=True).astype(np.uint64)


def _permute(high: Array, low: Array, selectors: Array) -> Array:
    source, chosen = high << 32 | low, regroup(selectors, 32, 8)
    signs = (source >> (chosen & 3) * 16 + 15 & 1) * 0xFF
    picked = np.where(chosen < 8, source >> chosen * 8 & 0xFF, np.where(chosen < 12, signs, 0))
    return regroup(np.where(chosen > 12, 0xFF, picked), 8, 32)


def _first_differing_bit(a: Array) -> Array:
    differing = count_ones(smear(wrap(signed(a, 32) ^ signed(a, 32) >> 31, 32), 32), 32)
    return np.where(differing == 0, ones(32), 32 - differing)


def _average(a: Array, b: Array, rounding: Array) -> Array:
    return regroup(wrap(_parts(a, 8) + _parts(b, 8) + (_parts(rounding, 8) & 1) >> 1, 8), 8, 32)


_INTEGER: dict[str, Callable[..., Array]] = {
    "mul.i24": lambda a, b: _product24(a, b, True),
    "mul.u24": lambda a, b: _product24(a, b, False),
    "mulhi.i24": lambda a, b: _product24(a, b, True) >> 32,
    "mulhi.u24": lambda a, b: _product24(a, b, False) >> 32,
    "alignbyte": lambda high, low, by: (high << 32 | low) >> (by & 3) * 8,
    "sad.u8": lambda a, b, c: _differences(a, b, 8) + c,
    "sad.hi.u8": lambda a, b, c: (_differences(a, b, 8) << 16) + c,
    "sad.u16": lambda a, b, c: _differences(a, b, 16) + c,
    "msad.u8": lambda a, b, c: _differences(a, b, 8, masked=True) + c,
    "cvt.pk.i16": lambda a, b: saturate(signed(np.hstack((a, b)), 32), 16, True),
    "cvt.pk.u16": lambda a, b: saturate(np.hstack((a, b)), 16, False),
    "perm": _permute,
    "sffbh": _first_differing_bit,
    "lerp": _average,
}


@defines(*(f"amdgcn.{name}" for name in _INTEGER))
def _integer(context: Context, value: Value, *operands: Planes) -> Planes:
    width = value.type.scalar.bits
    numbers = _INTEGER[name_of(value).removeprefix("amdgcn.")](*(operand[BITS] for operand in operands))
    return derived(wrap(numbers, width), width, operands)


@defines("amdgcn.ubfe", "amdgcn.sbfe")
def _bit_field(context: Context, value: Value, a: Planes, offset: Planes, size: Planes) -> Planes:
    width, is_signed = value.type.bits, name_of(value).endswith("sbfe")
    start, count = (operand[BITS].astype(object) % width for operand in (offset, size))
    field = (signed(a[BITS], width) if is_signed else a[BITS]).astype(object) >> start & (1 << count) - 1
    if is_signed:
        field = (field ^ (1 << count) >> 1) - ((1 << count) >> 1)
    # Scalar and vector instructions differ on longer fields.
    return spoil(derived(wrap(field, width), width, (a, offset, size)), width, size[BITS] >= width, poison=False)


@defines(*(f"amdgcn.{sign}dot{count}" for sign in "su" for count in (2, 4, 8)), "amdgcn.sudot4", "amdgcn.sudot8")
def _dot(context: Context, value: Value, *operands: Planes) -> Planes:
    name = name_of(value).removeprefix("amdgcn.")
    width, is_signed = 32 // int(name[-1]), name[0] == "s"
    if name.startswith("su"):
        signs, (a, b) = [bool(immediate(flag)) for flag in operands[0:4:2]], operands[1:4:2]
    else:
        signs, (a, b) = [is_signed] * 2, (regroup(each, 32 // each.shape[2], 32) for each in operands[:2])
    c, clamp = operands[-2:]
    total = (_parts(a[BITS], width, signs[0]) * _parts(b[BITS], width, signs[1])).sum(axis=-1, keepdims=True)
    total = total + _parts(c[BITS], 32, is_signed)
    return derived(saturate(total, 32, is_signed) if immediate(clamp) else wrap(total, 32), 32, (a, b, c))


@defines("amdgcn.fdot2")
def _float_dot(context: Context, value: Value, a: Planes, b: Planes, c: Planes, clamp: Planes) -> Planes:
    """Processors differ in where they round, and in whether they flush."""
    total = to_span(c, SINGLE).flushable(SINGLE)
    size = total.magnitude
    for index in (0, 1):
        factors = [to_span(each[:, :, index : index + 1], HALF).flushable(HALF) for each in (a, b)]
        total, size = fused((*factors, total), SINGLE), size + factors[0].magnitude * factors[1].magnitude
    total = total.widened(SINGLE, 0, 2 * SINGLE.ulp(size)).flushable(SINGLE)
    if immediate(clamp):
        total = total.including(0.0, 1.0)
    return result(context, value, total)


@defines("amdgcn.rcp")
def _reciprocal(context: Context, value: Value, a: Planes) -> Planes:
    return result(context, value, reciprocal(read(context, value, a)[0], format_of(value.type)))


_APPROXIMATE: dict[str, Callable[[Array], Array]] = {
    "amdgcn.rsq": lambda x: 1 / np.sqrt(x), "amdgcn.sqrt": np.sqrt, "amdgcn.exp2": np.exp2, "amdgcn.log": np.log2,
    **{f"amdgcn.{name}": FLOAT_OPS[name.replace(".", "_")] for name in ("rcp.legacy", "rsq.legacy")},
}  # fmt: skip


@defines(*_APPROXIMATE)
def _approximate(context: Context, value: Value, a: Planes) -> Planes:
    (x,), format = read(context, value, a), format_of(value.type)
    span = evaluate(_APPROXIMATE[name_of(value)], [x.flushable(format)])
    return result(context, value, span.widened(format, 1 if format.bits < 64 else 1 << 29).flushable(format))


@defines("amdgcn.sin", "amdgcn.cos")
def _trigonometry(context: Context, value: Value, a: Planes) -> Planes:
    """The angle is in turns. Older processors want it within 256 of them."""
    (x,), format = read(context, value, a), format_of(value.type)
    function = np.sin if name_of(value).endswith("sin") else np.cos
    span = evaluate(lambda turns: function(2 * np.pi * np.fmod(turns, 1)), [x], monotonic=False)
    return result(context, value, span.widened(format, 2, 2.0**-20).unbounded(x.magnitude > 256))


@defines("amdgcn.fract")
def _fraction(context: Context, value: Value, a: Planes) -> Planes:
    below_one = 1 - 2.0 ** -format_of(value.type).precision
    span = evaluate(lambda x: np.minimum(x - np.floor(x), below_one), read(context, value, a), monotonic=False)
    return result(context, value, span)


@defines("amdgcn.fmul.legacy")
def _legacy_multiply(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    span = evaluate(lambda x, y: np.where((x == 0) | (y == 0), 0.0, operator.mul(x, y)), read(context, value, a, b))
    return result(context, value, span)


@defines("amdgcn.div.scale", "amdgcn.div.fmas", "amdgcn.div.fixup", "amdgcn.trig.preop")
def _as_instruction(context: Context, value: Value, *operands: Planes) -> Planes:
    """Each is defined as one instruction, so what is left to check is that it gets the right operands."""
    name, type = name_of(value).removeprefix("amdgcn.").replace(".", "_"), value.args[0].type
    format = format_of(type)
    count = sum(argument.type is type for argument in value.args)
    spans = read(context, value, *operands[:count])
    numbers = [span.value.astype(f"f{format.bits // 8}") for span in spans]
    others = [operand[BITS].astype(np.int64) for operand in operands[count:]]
    is_open = is_loose(*operands) | np.any([span.is_open | span.poison for span in spans], axis=0)
    if name == "div_scale":
        found, flag = FLOAT_OPS[name](numbers[1 - immediate(operands[2])], numbers[1], numbers[0])
    else:
        found = FLOAT_OPS[name](*numbers, *others)
    span = replace(single(found.astype(np.float64)), signalling=np.True_).unbounded(is_open)
    number = result(context, value, span, format)
    if name != "div_scale":
        return number
    return assemble(value.type, len(context.items), [number, make(fill(flag, 1), 1, fill(is_open, 1))])


@defines("amdgcn.fmed3")
def _median(context: Context, value: Value, *operands: Planes) -> Planes:
    """With a NaN, what comes out depends on the processor and its mode."""
    x, y, z = read(context, value, *operands)
    span = extreme("maxnum", extreme("minnum", x, y), extreme("minnum", extreme("maxnum", x, y), z))
    return result(context, value, span.unbounded(x.nan | y.nan | z.nan))


@defines("amdgcn.cvt.pkrtz")
def _pack_towards_zero(context: Context, value: Value, *operands: Planes) -> Planes:
    def narrowed(x: Array) -> Array:
        return np.where(np.isfinite(x), np.clip(HALF.round(x, np.trunc), -HALF.largest, HALF.largest), x)

    return join([result(context, value, evaluate(narrowed, [x])) for x in read(context, value, *operands)])


@defines("amdgcn.cvt.pknorm.i16", "amdgcn.cvt.pknorm.u16")
def _pack_normalised(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    both, is_signed = join((a, b)), name_of(value).endswith("i16")
    scaled = np.clip(np.nan_to_num(SINGLE.decode(both[BITS])), -1 if is_signed else 0, 1) * ones(16 - is_signed)
    is_close = abs(scaled % 1 - 0.5) < 0.01
    return spoil(derived(wrap(np.rint(scaled).astype(np.int64), 16), 16, (both,)), 16, is_close, poison=False)


@defines("amdgcn.cubeid", "amdgcn.cubema", "amdgcn.cubesc", "amdgcn.cubetc")
def _cube_map(context: Context, value: Value, *operands: Planes) -> Planes:
    spans = read(context, value, *operands)
    x, y, z = (span.value for span in spans)
    axis = np.where((abs(z) >= abs(x)) & (abs(z) >= abs(y)), 2, np.where(abs(y) >= abs(x), 1, 0))
    major = np.choose(axis, (x, y, z))
    flip = np.where(major < 0, -1.0, 1.0)
    numbers = {
        "id": 2.0 * axis + (major < 0),
        "ma": 2 * major,
        "sc": np.choose(axis, (-flip * z, x, flip * x)),
        "tc": np.choose(axis, (-y, flip * z, -y)),
    }[name_of(value)[-2:]]
    is_open = np.isnan(x + y + z) | is_loose(*operands) | spans[0].is_open | spans[1].is_open | spans[2].is_open
    return to_planes(
        evaluate(lambda *_: numbers, [to_span(each[:1], SINGLE) for each in operands]).unbounded(is_open), SINGLE
    )

"""The matrix multiplications: MFMA and WMMA."""

from __future__ import annotations

import re

import ml_dtypes
import numpy as np

from gfxc.ir import types
from gfxc.ir.values import Value
from gfxc.verify.context import Context, Undefined, Unknown, defines, immediate, name_of
from gfxc.verify.lanes import Waves
from gfxc.verify.planes import BITS, Array, Planes, fill, is_loose, is_poison, make, regroup, signed, wrap
from gfxc.verify.spans import DOUBLE, FORMATS, HALF, SINGLE, format_of, single, to_planes, to_span

_NAME = re.compile(r"\.(\d+)x\d+x(\d+)\.?(\w+)(?:\.(fp8|bf8))?")
_FORMATS = {"f16": HALF, "bf16": FORMATS[types.BFLOAT], "f32": SINGLE, "xf32": SINGLE, "f64": DOUBLE}
_BYTE_FORMATS = {
    True: {"fp8": ml_dtypes.float8_e4m3fnuz, "bf8": ml_dtypes.float8_e5m2fnuz},
    False: {"fp8": ml_dtypes.float8_e4m3fn, "bf8": ml_dtypes.float8_e5m2},
}


def _factor(context: Context, planes: Planes, operand: Value, kind: str, is_signed: bool = True) -> Array:
    """Numbers and their possible errors, by work-item and element."""
    width = _FORMATS[kind].bits if kind in _FORMATS else 4 if kind == "iu4" else 8
    planes = regroup(planes, operand.type.scalar.bits, width)
    if kind in _FORMATS:
        span = to_span(planes, _FORMATS[kind]).flushable(_FORMATS[kind])
        error = span.high - span.low + (abs(span.value) * 2.0**-10 if kind == "xf32" else 0)
        return np.stack((span.value, np.where(span.nan | is_poison(planes), np.nan, error)))
    if kind in ("fp8", "bf8"):
        is_fnuz = context.target.has("agprs") and not context.target.has("large_lds")
        numbers = planes[BITS].astype(np.uint8).view(_BYTE_FORMATS[is_fnuz][kind])
    elif kind in ("i8", "iu8", "iu4"):
        numbers = signed(planes[BITS], width) if is_signed else planes[BITS]
    else:
        raise Unknown(f"matrices of {kind} are not interpreted")
    return np.stack(np.broadcast_arrays(numbers.astype(np.float64), np.where(is_loose(planes), np.nan, 0.0)))


def _by_wave(context: Context, numbers: Array) -> Array:
    waves = Waves(context)
    if (waves.rows < 0).any():
        raise Undefined("a matrix multiplication does not run in all lanes")
    return numbers[:, waves.rows]


def _accumulate(value: Value, a: Array, b: Array, c: Planes, places: tuple[Array, Array, Array]) -> Planes:
    """`a` and `b` are by wave, block, row or column, and k. `places` are each lane's blocks, rows and columns."""

    def product(x: Array, y: Array) -> Array:
        return np.einsum("wbik,wbjk->wbij", x, y)[(slice(None), *places)].reshape(c.shape[1:])

    total = product(a[0], b[0])
    error = product(a[1], abs(b[0]) + b[1]) + product(abs(a[0]), b[1])
    if value.type.scalar.kind == types.INT:
        bits = wrap(total.astype(np.int64) + signed(c[BITS], 32), 32)
        return make(bits, 32, fill((error != 0) | is_loose(c), 32), is_poison(c))
    format = format_of(value.type)
    start = to_span(c, format).flushable(format)
    size = product(abs(a[0]), abs(b[0])) + start.magnitude
    error = error + start.high - start.low + (a.shape[-1] + 1) * (format.ulp(size) + format.least_normal)
    span = single(total + start.value).widened(format, 0, error)
    return to_planes(span.unbounded(~(size + error < format.largest) | start.nan).poisoned(start.poison), format)


def _shape(value: Value) -> tuple[int, int, str, str]:
    """The size of the square result, k, and the kinds of the factors."""
    found = _NAME.search(value.args[-1].name)
    if found is None or "scale" in name_of(value):
        raise Unknown(f"llvm.{name_of(value)} is not interpreted")
    return int(found[1]), int(found[2]), found[3], found[4] or found[3]


# The lane from which each lane's B comes, by the BLGP field.
_LANE = np.arange(64)
_B_LANES = [_LANE, _LANE % 32, _LANE % 32 + 32, (_LANE + 16) % 64, *(_LANE % 16 + 16 * row for row in range(4))]


@defines("amdgcn.mfma.")
def _mfma(context: Context, value: Value, a: Planes, b: Planes, c: Planes, *controls: Planes) -> Planes:
    size, depth, kind_a, kind_b = _shape(value)
    shared, chosen, pattern = (immediate(control) for control in controls)
    x = _by_wave(context, _factor(context, a, value.args[0], kind_a))
    y = _by_wave(context, _factor(context, b, value.args[1], kind_b))
    blocks, count = 64 * x.shape[-1] // (size * depth), value.type.count
    if pattern >= 8 or (kind_a == "f64" and shared | chosen | pattern) or not chosen < 1 << shared <= blocks:
        raise Unknown("these broadcast controls of an MFMA are not interpreted")
    x, y = (
        each.reshape(2, -1, 64 // (blocks * size), blocks, size, each.shape[-1]).transpose(0, 1, 3, 4, 2, 5)
        for each in (x, y[:, :, _B_LANES[pattern]])
    )
    x, y = (each.reshape(2, -1, blocks, size, depth) for each in (x, y))
    x = x[:, :, np.arange(blocks) >> shared << shared | chosen]
    lane, element = _LANE[:, None], np.arange(count)
    if size == 4:
        places = (lane // 4 % 4, lane // 16, lane % 4) if kind_a == "f64" else (lane // 4, element, lane % 4)
    elif kind_a == "f64":
        places = (0 * lane, element * 4 + lane // 16, lane % 16)
    else:
        block, element = divmod(element, count // blocks)
        places = (block, element // 4 * (256 // size) + lane // size * 4 + element % 4, lane % size)
    return _accumulate(value, x, y, c, places)


@defines("amdgcn.wmma.f32.", "amdgcn.wmma.i32.")
def _wmma(context: Context, value: Value, *operands: Planes) -> Planes:
    size, depth, *kinds = _shape(value)
    has_signs = value.type.scalar.kind == types.INT
    if context.geometry.wave_size != 32 or (has_signs and immediate(operands[-1])):
        raise Unknown("WMMA in wave64, or with clamping, is not interpreted")
    factors = []
    for index, kind in zip((1, 3) if has_signs else (0, 1), kinds, strict=True):
        is_signed = has_signs and bool(immediate(operands[index - 1]))
        halves = _by_wave(context, _factor(context, operands[index], value.args[index], kind, is_signed))
        low, high = halves[:, :, None, :size], halves[:, :, None, size:]
        is_repeated = halves.shape[-1] == depth
        if is_repeated and not np.array_equal(low, high, equal_nan=True):
            raise Undefined("the halves of a wave give WMMA different operands")
        factors.append(low if is_repeated else np.concatenate((low, high), axis=-1))
    lane, element = _LANE[:32, None], np.arange(8)
    rows = 2 * element + lane // size if is_repeated else element + 8 * (lane // size)
    return _accumulate(value, factors[0], factors[1], operands[4 if has_signs else 2], (0 * lane, rows, lane % size))

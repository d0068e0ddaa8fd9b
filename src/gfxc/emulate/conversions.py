"""What conversions and dot products compute. A pair of values is an array with a first axis of two."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from gfxc.emulate.float_ops import Operation, each
from gfxc.emulate.floats import (
    TOWARD_ZERO,
    from_bf16,
    from_small,
    narrow,
    quiet,
    to_bf16,
    to_integer,
    wide,
)
from gfxc.emulate.integer_ops import fields, long
from gfxc.emulate.memory import Array
from gfxc.emulate.site import Site
from gfxc.machine.inst import Inst

_TYPES = {name: np.dtype(f"{name[0]}{int(name[1:]) // 8}") for name in "f16 f32 f64 i16 i32 u16 u32".split()}


def convert(to: str, value: Array) -> Array:
    if to == "bf16":
        return to_bf16(value)
    if value.dtype.kind != "f":
        return value.astype(_TYPES[to])
    return quiet(value.astype(_TYPES[to])) if to[0] == "f" else to_integer(value, _TYPES[to])


def _pair_of(convert: Operation) -> Operation:
    return lambda a, b: convert(np.stack(np.broadcast_arrays(a, b)))


def _normalised(dtype: Any, value: Array) -> Array:
    return to_integer(np.rint(wide(value).clip(-1, 1) * np.iinfo(dtype).max), dtype)


def insert(old: Array, value: Array, width: int, index: Array | int) -> Any:
    """`old` with one of its fields replaced."""
    mask = (1 << width) - 1
    return long(old) & ~(mask << width * index) | (long(value) & mask) << width * index


def _byte_to_float(index: int, value: Array) -> Array:
    return (value >> 8 * index & 255).astype(np.float32)


def _insert_byte(value: Array, index: Array, old: Array) -> Any:
    return insert(old, to_integer(np.rint(value), np.uint8), 8, long(index) & 3)


CONVERSIONS: dict[str, Operation] = {
    **{f"cvt_{to}_{source}": partial(convert, to) for to in _TYPES for source in _TYPES},
    **{f"cvt_f32_ubyte{index}": partial(_byte_to_float, index) for index in range(4)},
    "cvt_f32_bf16": from_bf16,
    "cvt_hi_f32_f16": partial(convert, "f32"),
    "cvt_rpi_i32_f32": lambda a: to_integer(np.floor(wide(a) + 0.5), np.int32),
    "cvt_flr_i32_f32": lambda a: to_integer(np.floor(a), np.int32),
    "cvt_off_f32_i4": lambda a: (a << 28 >> 28).astype(np.float32) / 16,
    "cvt_norm_i16_f16": partial(_normalised, np.int16),
    "cvt_norm_u16_f16": partial(_normalised, np.uint16),
    **each("cvt_pknorm_i16_f32 cvt_pknorm_i16_f16", _pair_of(partial(_normalised, np.int16))),
    **each("cvt_pknorm_u16_f32 cvt_pknorm_u16_f16", _pair_of(partial(_normalised, np.uint16))),
    **{f"cvt_pk_{to}_f32": _pair_of(partial(convert, to)) for to in ("i16", "u16", "f16", "bf16")},
    **each("cvt_pkrtz_f16_f32 cvt_pk_rtz_f16_f32", _pair_of(lambda a: quiet(narrow(a, np.float16, TOWARD_ZERO)))),
    "cvt_pk_u16_u32": _pair_of(partial(to_integer, dtype=np.uint16)),
    "cvt_pk_i16_i32": _pair_of(partial(to_integer, dtype=np.int16)),
    **each("cvt_pk_u8_f32 cvt_pkaccum_u8_f32", _insert_byte),
    "pack_b32_f16": _pair_of(lambda a: a),
}


def dot_product(site: Site, inst: Inst, name: str) -> Operation:
    """Float products are summed exactly and rounded once, which the hardware only comes close to."""
    stem, result, *kinds = name.split("_")
    count = int(stem[3])

    def elements(index: int, value: Array) -> Array:
        kind = kinds[index % len(kinds)]
        if count == 2:
            return long(value) if kind[0] in "iu" else wide(from_bf16(value) if kind == "bf16" else value)
        if kind in ("fp8", "bf8"):
            return wide(from_small(fields(value, 8, 4), kind))
        return fields(value, 32 // count, count, bool(inst.neg >> index & 1) if kind[:2] == "iu" else kind[0] == "i")

    def operation(a: Array, b: Array, c: Array) -> Any:
        total = (elements(0, a) * elements(1, b)).sum(axis=0) + (from_bf16(c) if result == "bf16" else c)
        return total if result[0] in "iu" else convert(result, total)

    return operation

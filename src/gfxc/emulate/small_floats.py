"""Conversions to and from floats of 4, 6 and 8 bits, with or without a scale, and stochastic rounding."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from gfxc.emulate.conversions import convert, insert
from gfxc.emulate.float_ops import Operation
from gfxc.emulate.floats import exponent_field, from_bf16, from_small, to_small, unsigned, wide
from gfxc.emulate.integer_ops import INTEGER_OPS, fields, packed, packed_run, run_fields
from gfxc.emulate.memory import Array
from gfxc.emulate.site import FP16_OVERFLOW, Site
from gfxc.machine.inst import Inst

_NAME = re.compile(r"cvt_(scalef32_)?(sr_)?(pk_|pk32_|2xpk16_)?(\w+)_(\w+)")
_MANTISSA_BITS = {"fp8": 3, "bf8": 2, "fp6": 3, "bf6": 2, "fp4": 1, "f16": 10, "bf16": 7}


def small_format(site: Site, name: str) -> str:
    """gfx942 has its own 8-bit formats, without infinity or -0."""
    is_fnuz = name in ("fp8", "bf8") and site.target.generation == 9 and not site.target.has("large_lds")
    return name + "_fnuz" if is_fnuz else name


def bit_width(kind: str) -> int:
    return int(kind.lstrip("bfipux"))


def _factor(scale: Array) -> Array:
    """Only a scale's exponent counts."""
    exponent = exponent_field(scale)
    return np.where(exponent == 255, np.nan, np.ldexp(1.0, exponent - 127))


def small_conversion(site: Site, inst: Inst, name: str) -> Operation | None:
    match = _NAME.fullmatch(name)
    if not match:
        return None
    scaled, stochastic, packing, to, source = match.groups()
    count = {None: 1, "pk_": 2}.get(packing, 32)
    if bit_width(source) <= 8:
        return _widening(site, inst, source, to, count, bool(scaled))
    return _narrowing(site, inst, source, to, count, bool(scaled), bool(stochastic))


def _widening(site: Site, inst: Inst, source: str, to: str, count: int, scaled: bool) -> Operation:
    width, format = bit_width(source), small_format(site, source)
    part = inst.op_sel & (1 if count * width == 16 else 3)
    if count == 1 and not scaled:
        part = (part & 1) << 1 | part >> 1

    def operation(bits: Array, *rest: Array) -> Any:
        codes = run_fields(bits, width) if count == 32 else fields(bits >> part * count * width, width, count)
        values = convert(to, from_small(codes, format) * (_factor(rest[0]) if scaled else 1))
        if count == 1:
            return values[0] if to == "f32" else insert(rest[1], unsigned(values[0]), 16, inst.op_sel >> 3)
        return values if count == 2 else packed_run(unsigned(values), bit_width(to))

    return operation


def _dithered(values: Array, noise: Array, kept_bits: int) -> Array:
    """Noise is added below the last bit that is kept, and the bits there are cut off. Each value has new noise."""
    dropped, dithered = 23 - kept_bits, []
    for value in values.astype(np.float32):
        bits = unsigned(value) + (noise >> 32 - dropped) >> dropped << dropped
        dithered.append(np.where(np.isfinite(value), bits.view(np.float32), value))
        noise = INTEGER_OPS["prng"](noise)
    return np.array(dithered)


def _narrowing(site: Site, inst: Inst, source: str, to: str, count: int, scaled: bool, stochastic: bool) -> Operation:
    width, saturates = bit_width(to), bool(site.mode & FP16_OVERFLOW)
    value_sources = len(inst.src) - scaled - stochastic - (count < 32)

    def elements(value: Array) -> Array:
        if count == 32:
            value = run_fields(value, bit_width(source)).astype(f"u{bit_width(source) // 8}")
        return wide(from_bf16(value) if source == "bf16" else value.view(f"f{value.itemsize}"))

    def operation(*sources: Array) -> Any:
        parts = np.broadcast_arrays(*map(elements, sources[:value_sources]))
        values = np.stack(parts, axis=-3).reshape(count, *parts[0].shape[-2:])  # two sources alternate
        if scaled:
            values = values / _factor(sources[value_sources + stochastic])
        if stochastic:
            values = _dithered(values, sources[value_sources], _MANTISSA_BITS[to])
        codes = unsigned(convert(to, values)) if width == 16 else to_small(values, small_format(site, to), saturates)
        if count == 32:
            return packed_run(codes, width)
        if count == 2 and not scaled:
            return packed(codes, width)  # its destination is a half
        size = count * width
        return insert(sources[-1], packed(codes, width), size, inst.op_sel >> (3 if size == 16 else 2))

    return operation

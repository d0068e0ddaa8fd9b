"""An ALU instruction's arithmetic, complete with denormal and rounding modes, output modifier and clamp."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

import numpy as np

from gfxc.emulate.conversions import CONVERSIONS, dot_product
from gfxc.emulate.float_ops import (
    EXACT_TERMS,
    FLOAT_OPS,
    IGNORES_NAN,
    IGNORES_QUIET_NAN,
    PREDICATES,
    Operation,
    extremes,
)
from gfxc.emulate.floats import DOWNWARD, NEAREST, flush, narrow, signed, sum_to_odd, wide
from gfxc.emulate.integer_ops import INTEGER_OPS, long, truth_table
from gfxc.emulate.memory import Array
from gfxc.emulate.site import DX10_CLAMP, FP16_OVERFLOW, IEEE, Site
from gfxc.emulate.small_floats import small_conversion
from gfxc.machine.inst import CLAMP, Inst
from gfxc.target.op import B16, DOT, F16, F32, F64, MIXED, PK_B16, PK_F16, PK_F32, TRANSCENDENTAL

_FLOAT_SIZES = {F16: 2, PK_F16: 2, F32: 4, PK_F32: 4, F64: 8}
_SATURATING = re.compile(r"(add|sub|subrev|mad|mad_legacy|m?sad|sad_hi|(mul|mad)_[iu]32)_[iu]\d+|dot.*")
_IGNORES_ROUNDING = re.compile(r"min|max|med|trunc|ceil|floor|rndne|frexp|pack|cube|cvt_(pk_?rtz|f64|f32_(f16|ubyte))")


def operation(site: Site, inst: Inst, name: str) -> Operation:
    """`name` is the mnemonic without its prefix. Sources come as `operands.source` reads them."""
    op = inst.op
    function = _plain(site, inst, name)
    result_size = _FLOAT_SIZES.get(op.dsts[0].type, 0) if op.dsts else 0
    if result_size and site.rounding(result_size == 4) != NEAREST and not _IGNORES_ROUNDING.match(name):
        function = function if op.flags & TRANSCENDENTAL else _directed(site, name, result_size)
    if inst.bits & CLAMP and not result_size:
        function = _saturating(site, inst, name, function)
    if is_signed(name):
        function = on_signed(function)
    function = _after(function, _result_steps(site, inst, name, result_size) if result_size else [])
    sizes = [4 if op.flags & MIXED else _FLOAT_SIZES.get(slot.type, 0) for slot in op.srcs]
    flushed = [bool(size) and _flushes(site, inst, name, size, output=False) for size in sizes]
    if not any(flushed):
        return function
    return lambda *values: function(*[flush(v) if flushes else v for v, flushes in zip(values, flushed, strict=False)])


def is_signed(name: str) -> bool:
    return name.rpartition("_")[2].startswith("i")


def on_signed(function: Operation) -> Operation:
    return lambda *values: function(*[signed(value) if value.dtype.kind == "u" else value for value in values])


def _plain(site: Site, inst: Inst, name: str) -> Operation:
    stem, _, suffix = name.rpartition("_")
    if stem.startswith("cmp"):
        return PREDICATES[stem.partition("_")[2]]
    if inst.op.flags & DOT:
        return dot_product(site, inst, name)
    if stem == "bitop3":
        return partial(truth_table, inst.imm)
    if stem.startswith(("cvt", "pack")):
        found = CONVERSIONS.get(name) or small_conversion(site, inst, name)
    elif suffix.startswith("f"):
        nans = IGNORES_QUIET_NAN if _in_ieee_mode(site) else IGNORES_NAN
        found = FLOAT_OPS.get(name) or FLOAT_OPS.get(stem) or extremes(nans).get(stem)
    else:
        found = INTEGER_OPS.get(name) or INTEGER_OPS.get(stem)
    if not found:
        raise site.unsupported()
    return found


def _in_ieee_mode(site: Site) -> bool:
    return bool(site.mode & IEEE) and site.target.generation < 12


def _flushes(site: Site, inst: Inst, name: str, size: int, output: bool) -> bool:
    if name.startswith(("mad", "mac")) or name.startswith("dot2") and size == 4:
        return True
    if inst.op.flags & TRANSCENDENTAL and size == 4 and not name.startswith(("sin", "cos")):
        return True
    if "_class_" in name or name.startswith("div_fmas") and not output:
        return False
    if name.startswith(("min", "max", "med")) and site.target.generation < 9:
        return False
    return not site.keeps_denormals(size == 4, output)


def _directed(site: Site, name: str, size: int) -> Operation:
    terms = EXACT_TERMS.get(name.rpartition("_")[0])
    if not terms or size == 8 or name.endswith("8"):
        raise site.unsupported("directed rounding for this instruction")
    rounding = site.rounding(size == 4)

    def function(*values: Array) -> Array:
        a, b = terms(*map(wide, values))
        total = -sum_to_odd(-a, -b) if rounding == DOWNWARD else sum_to_odd(a, b)  # x - x is -0 when rounding down
        return narrow(total, f"f{size}", rounding)

    return function


def _saturating(site: Site, inst: Inst, name: str, function: Operation) -> Operation:
    if "_co_" in name:

        def with_carry(*values: Array) -> tuple[Array, Array]:
            result, carry = function(*values)
            return np.where(carry, 0xFFFFFFFF if name.startswith("add") else 0, result), carry

        return with_carry
    if name.startswith(("cmp", "cvt", "frexp")):
        return function
    if not _SATURATING.fullmatch(name):
        raise site.unsupported("clamp on this instruction")
    size = 2 if inst.op.dsts[0].type in (B16, PK_B16) else 4
    limits = np.iinfo(f"{'i' if is_signed(name) else 'u'}{size}")
    return lambda *values: function(*map(long, values)).clip(limits.min, limits.max)


def _result_steps(site: Site, inst: Inst, name: str, size: int) -> list[Operation]:
    steps: list[Operation] = []
    if inst.op.flags & MIXED and size == 2:
        steps.append(lambda value: value.astype(np.float16))
    if size == 2 and site.mode & FP16_OVERFLOW:
        raise site.unsupported("the mode that clamps f16 overflow")
    flushes = _flushes(site, inst, name, size, output=True)
    if inst.omod and (site.target.generation >= 12 or flushes and not _in_ieee_mode(site)):
        factor = (1, 2, 4, 0.5)[inst.omod]
        steps.append(lambda value: flush(value * factor) + 0)  # adding makes -0 positive
    elif flushes:
        steps.append(flush)
    if inst.bits & CLAMP:
        if site.mode & DX10_CLAMP or site.target.generation >= 12:
            steps.append(lambda value: np.where(value > 0, np.minimum(value, 1), 0))
        else:
            steps.append(lambda value: np.where(value <= 0, 0, np.minimum(value, 1)))
    return steps


def _after(function: Operation, steps: list[Operation]) -> Operation:
    """Apply steps to the first result."""

    def combined(*values: Array) -> Any:
        results = function(*values)
        result = results[0] if isinstance(results, tuple) else results
        for step in steps:
            result = step(result)
        return (result, *results[1:]) if isinstance(results, tuple) else result

    return combined if steps else function

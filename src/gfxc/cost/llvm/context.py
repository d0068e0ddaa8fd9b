"""Everything but the instruction that a price depends on: features, the cost kind and the function's modes."""

from __future__ import annotations

from typing import Final

from gfxc.cost.kinds import CODE_SIZE
from gfxc.ir.types import DOUBLE, FLOAT, HALF, Type
from gfxc.ir.values import Function
from gfxc.target import isa
from gfxc.target.processors import Target

FULL_RATE: Final = 1

# LLVM's features that bear on cost, each with the feature of ours or the instruction that implies it.
_BY_FEATURE: Final = {
    "16-bit-insts": "alu16",
    "vop3p": "packed16",
    "fast-fmaf": "fast_fma",
    "half-rate-64-ops": "fast_f64",
    "full-rate-64-ops": "unified_agprs",
    "trig-reduced-range": "trig_needs_fract",
    "flat-segment-offset-bug": "flat_offset_bug",
    "enable-flat-scratch": "architected_scratch",
}
_BY_INSTRUCTION: Final = {
    "mad-mac-f32-insts": "v_mad_f32",
    "packed-fp32-ops": "v_pk_add_f32",
    "bf16-cvt-insts": "v_cvt_pk_bf16_f32",
    "cvt-pk-f16-f32-inst": "v_cvt_pk_f16_f32",
    "minimum3-maximum3-f32": "v_minimum3_f32",
    "minimum3-maximum3-pkf16": "v_pk_minimum3_f16",
    "ieee-minimum-maximum-insts": "v_minimum_f32",
    "cvt-pk-i16-f32": "v_cvt_pk_i16_f32",
    "ci-insts": "v_ceil_f64",
    "scalar-subword-loads": "s_load_u8",
}
_SHADERS: Final = ("vs", "ls", "hs", "es", "gs", "ps", "cs", "cs_chain", "cs_chain_preserve")


class Subtarget:
    """A processor as LLVM describes it. `settings` are LLVM's features, as in "+fast-fmaf,-vop3p"."""

    def __init__(self, target: Target, settings: str = "", generic: bool = False) -> None:
        self.generation = target.generation
        self.always_contracts = False
        self.denormals = "ieee"  # for functions without denormal_fpenv, in its syntax
        self.features: set[str] = set()
        if not generic:
            self.features.update(name for name, ours in _BY_FEATURE.items() if target.has(ours))
            self.features.update(name for name, op in _BY_INSTRUCTION.items() if isa.has(target, isa.op(op)))
            if target.generation < 12 and not target.has("unified_agprs"):
                self.features.add("gds")
        if (target.is_hsa and target.has("flat")) or not target.has("addr64"):
            self.features.add("flat-for-global")
        for setting in settings.split(","):
            if setting.startswith("-"):
                self.features.discard(setting[1:])
            elif setting:
                self.features.add(setting.lstrip("+"))


def _flush_modes(function: Function, default: str) -> tuple[bool, bool]:
    """For float, and for the other types. In text, LLVM 23 overlooks the older "denormal-fp-math" attributes."""
    modes: dict[str, bool] = {}
    for part in (function.attributes.get("denormal_fpenv") or default).replace(" ", "").split(","):
        type, _, mode = part.rpartition(":")
        modes[type] = set(mode.split("|")) == {"preservesign"}
    others = modes.get("", False)
    return modes.get("float", others), others


class Context:
    def __init__(self, subtarget: Subtarget, function: Function, kind: str) -> None:
        self.kind = kind
        self.generation = subtarget.generation
        self.features = subtarget.features
        self.always_contracts = subtarget.always_contracts
        self.has_16_bit = self.has("16-bit-insts")
        self.has_packed_16 = self.has("vop3p")
        self.half_rate = 2
        self.quarter_rate = 2 if kind == CODE_SIZE else 4  # slow instructions have 64-bit encodings
        self.rate_64 = self.half_rate if self.has("half-rate-64-ops") else self.quarter_rate
        if self.has("full-rate-64-ops"):
            self.rate_64 = FULL_RATE
        self.flushes_f32, self.flushes_f16 = _flush_modes(function, subtarget.denormals)
        self.for_size = function.attributes.has("optsize") or function.attributes.has("minsize")
        is_shader = function.convention.removeprefix("amdgpu_") in _SHADERS
        ieee = function.attributes.get("amdgpu-ieee")
        self.ieee_mode = self.generation >= 12 or (ieee == "true" if ieee else not is_shader)

    def has(self, feature: str) -> bool:
        return feature in self.features

    def float_rate(self, element: Type) -> int:
        return self.rate_64 if element.kind == DOUBLE else FULL_RATE

    def flushes(self, element: Type) -> bool:
        return self.flushes_f32 if element.kind == FLOAT else element.kind == HALF and self.flushes_f16

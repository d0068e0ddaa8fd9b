"""How a function treats denormals, from either spelling of its attributes, and whether it may fuse."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.values import Function, Module
from gfxc.options import Options

# The bits of the hardware's field
_KEEPS_INPUTS: Final = 1
_KEEPS_RESULTS: Final = 2


class FloatMode:
    def __init__(self, function: Function, options: Options) -> None:
        attributes = function.attributes
        general = attributes.get("denormal-fp-math")
        single = attributes.get("denormal-fp-math-f32")
        for part in attributes.get("denormal_fpenv").split(","):
            if ":" in part:
                single = part.partition(":")[2].replace("|", ",")
            elif part:
                general = part.replace("|", ",")
        single = "preserve-sign" if options.fast_math else single or general or options.default_denormals_f32
        self.denormals_f32 = _field(single)
        self.denormals_f16_f64 = _field(general or "ieee")
        self.flushes_f32 = self.denormals_f32 == 0
        self.is_dynamic = "dynamic" in single or "dynamic" in general  # the caller's mode is not known
        self.ieee = attributes.get("amdgpu-ieee") != "false"
        self.dx10_clamp = attributes.get("amdgpu-dx10-clamp") != "false"


def _field(mode: str) -> int:
    """The hardware flushes to a zero of the same sign, so no other mode can ask for flushing."""
    results, _, inputs = mode.replace("-", "").replace(" ", "").partition(",")
    keeps_results = _KEEPS_RESULTS if results != "preservesign" else 0
    return keeps_results | (_KEEPS_INPUTS if (inputs or results) != "preservesign" else 0)


def allow_contraction(module: Module) -> None:
    """Only on the user's instructions: the maths routines that come in later count on each rounding."""
    for function in module.functions:
        for block in function.body:
            for value in block.instructions:
                if value.op == ir.FADD or value.op == ir.FSUB or value.op == ir.FMUL:
                    value.flags |= ir.CONTRACT

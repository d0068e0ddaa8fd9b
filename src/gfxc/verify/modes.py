"""The freedom in floating point that a function's attributes, and the compile options, give."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.values import Function, Value

_IMPLIED_FLAGS = {
    "no-nans-fp-math": ir.NNAN,
    "no-infs-fp-math": ir.NINF,
    "no-signed-zeros-fp-math": ir.NSZ,
    "approx-func-fp-math": ir.AFN,
    "unsafe-fp-math": ir.NSZ | ir.ARCP | ir.CONTRACT | ir.AFN | ir.REASSOC,
}


def denormal_mode(function: Function, is_f32: bool, fast_math: bool) -> tuple[str, str]:
    """For results and for operands: ieee, preservesign, positivezero or dynamic."""
    if fast_math and is_f32:
        return "preservesign", "preservesign"
    stated = is_f32 and function.attributes.get("denormal-fp-math-f32") or function.attributes.get("denormal-fp-math")
    modes = (stated or "ieee").replace("-", "").split(",")
    return modes[0], modes[-1]


class FloatRules:
    """A callee runs in the denormal mode of the function that was entered, whatever it says itself."""

    def __init__(self, function: Function, entry: Function, fast_math: bool) -> None:
        self.flags = ir.FAST if fast_math else 0
        for key, flags in _IMPLIED_FLAGS.items():
            if function.attributes.get(key) == "true":
                self.flags |= flags
        self.modes: dict[int, set[str]] = {}  # by kind of type: those that flush
        for kind in range(types.HALF, types.FP128):
            pairs = (denormal_mode(each, kind in (types.FLOAT, types.BFLOAT), fast_math) for each in (function, entry))
            self.modes[kind] = {mode for pair in pairs for mode in pair} - {"ieee"}
        self.contracted = self._contracted(function)

    def _contracted(self, function: Function) -> set[Value]:
        """The products whose rounding may be left out."""
        products = set()
        for block in function.body:
            for value in block.instructions:
                if value.op in (ir.FADD, ir.FSUB) and (value.flags | self.flags) & ir.CONTRACT:
                    for operand in value.args:
                        for _ in range(3):
                            if operand.op in (ir.FNEG, ir.FPEXT, ir.FSUB):
                                operand = operand.args[-1]
                        if operand.op == ir.FMUL and (operand.flags | self.flags) & ir.CONTRACT:
                            products.add(operand)
        return products

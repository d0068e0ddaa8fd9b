"""The vector.reduce intrinsics."""

from __future__ import annotations

from typing import Final

from gfxc.cost.llvm.arithmetic import arithmetic_cost, compare_cost
from gfxc.cost.llvm.casts import cast_cost
from gfxc.cost.llvm.context import FULL_RATE, Context
from gfxc.cost.llvm.intrinsics import intrinsic_cost
from gfxc.cost.llvm.lanes import extract_all, extract_cost
from gfxc.cost.llvm.legal_types import legalise, legalise_with_penalty
from gfxc.cost.llvm.shuffles import extract_subvector_cost, unknown_permute_cost
from gfxc.ir import opcodes as ir
from gfxc.ir.types import I1, Type, int_type, vector_type

_INSTRUCTIONS: Final = {
    "add": ir.ADD, "mul": ir.MUL, "and": ir.AND, "or": ir.OR, "xor": ir.XOR, "fadd": ir.FADD, "fmul": ir.FMUL,
}  # fmt: skip
_INTRINSICS: Final = {"fmin": "minnum", "fmax": "maxnum", "fminimum": "minimum", "fmaximum": "maximum"}


def reduction_cost(context: Context, operation: str, vector: Type, flags: int) -> int:
    op = _INSTRUCTIONS.get(operation)
    element = vector.element
    if op is not None and element.is_float and not flags & ir.REASSOC:
        return extract_all(context, vector) + vector.count * arithmetic_cost(context, op, element)
    if context.has_packed_16 and element.bits == 16:
        return legalise_with_penalty(context, vector)[0] * (context.half_rate if op is None else FULL_RATE)
    if element is I1 and vector.count >= 2 and op in (ir.AND, ir.OR):
        bits = int_type(vector.count)
        return cast_cost(context, ir.BITCAST, bits, vector) + compare_cost(context, bits)

    def step(type: Type) -> int:
        if op is not None:
            return arithmetic_cost(context, op, type)
        return intrinsic_cost(context, _INTRINSICS.get(operation, operation), type, [type, type], flags)

    # A tree: halve the vector until it fits a register type, then shuffle within that.
    cost = 0
    register_length = legalise(context, vector)[1].count
    while vector.count > register_length:
        half = vector_type(element, vector.count // 2)
        cost += extract_subvector_cost(context, vector, half.count, half.count) + step(half)
        vector = half
    levels = vector.count.bit_length() - 1
    return cost + levels * (unknown_permute_cost(context, vector) + step(vector)) + extract_cost(context, vector, 0)

"""Moving elements in and out of vectors, which is what scalarising an operation adds to its cost."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from gfxc.cost.llvm.context import Context
from gfxc.cost.llvm.legal_types import is_power_of_two
from gfxc.ir import opcodes as ir
from gfxc.ir.types import VECTOR, Type
from gfxc.ir.values import Value

VARIABLE_INDEX_COST: Final = 2


def is_constant(value: Value) -> bool:
    return value.block is None and value.op != ir.ARGUMENT


def insert_cost(context: Context, vector: Type, index: int) -> int:
    bits = vector.element.bits
    return 0 if bits >= 32 or (bits == 16 and index == 0 and context.has_16_bit) else 1


def extract_cost(context: Context, vector: Type, index: int) -> int:
    if vector.element.bits == 8 and vector.count >= 4 and is_power_of_two(vector.count):
        return 0
    return insert_cost(context, vector, index)


def insert_all(context: Context, type: Type) -> int:
    """Building a vector from its elements; nothing for another type."""
    if type.kind != VECTOR:
        return 0
    return insert_cost(context, type, 0) + (type.count - 1) * insert_cost(context, type, 1)


def extract_all(context: Context, type: Type) -> int:
    if type.kind != VECTOR:
        return 0
    return extract_cost(context, type, 0) + (type.count - 1) * extract_cost(context, type, 1)


def extract_operands(context: Context, operands: Sequence[Value]) -> int:
    """Constants come apart for nothing, and a repeated operand comes apart once."""
    return sum(extract_all(context, operand.type) for operand in set(operands) if not is_constant(operand))

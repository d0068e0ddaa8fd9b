"""Arithmetic, comparisons and selects."""

from __future__ import annotations

from typing import Final

from gfxc.cost.kinds import LATENCY, THROUGHPUT
from gfxc.cost.llvm.actions import EXPAND, action
from gfxc.cost.llvm.context import FULL_RATE, Context
from gfxc.cost.llvm.lanes import extract_all, extract_operands, insert_all
from gfxc.cost.llvm.legal_types import divide_up, legalise, legalise_with_penalty
from gfxc.ir import opcodes as ir
from gfxc.ir.types import BF16, F16, F32, F64, I16, I64, VECTOR, Type
from gfxc.ir.values import Value

EXPENSIVE: Final = 4
_FLOAT_LATENCY: Final = 3
_DIVISIONS: Final = (ir.UDIV, ir.SDIV, ir.UREM, ir.SREM)
_ONE: Final = {F16: 0x3C00, BF16: 0x3F80, F32: 0x3F800000, F64: 0x3FF0000000000000}


def arithmetic_cost(context: Context, op: int, type: Type, instruction: Value | None = None) -> int:
    """`instruction` is missing where the operation is a step in the expansion of another."""
    parts, legal = legalise_with_penalty(context, type)
    element, lanes = legal.scalar, legal.count
    if op == ir.FNEG:
        return 0 if element.is_float else lanes
    if op in (ir.FDIV, ir.FREM):
        if element in (F16, F32, F64):
            return parts * lanes * _float_division_rate(context, element, instruction)
    elif op in (ir.FADD, ir.FSUB, ir.FMUL):
        if element is F16 or (element is F32 and context.has("packed-fp32-ops")):
            lanes = divide_up(lanes, 2)
        if element.is_float:
            return parts * lanes * context.float_rate(element)
    elif op not in _DIVISIONS:
        return parts * (divide_up(lanes, 2) if element is I16 else lanes) * _integer_rate(context, op, element)
    return _generic_cost(context, op, type, instruction)


def fuses_into(context: Context, multiply: Value, user: Value) -> bool:
    """Whether an fmul is free because its only user will become a multiply-add."""
    if user.op != ir.FADD and user.op != ir.FSUB:
        return False
    element = legalise(context, multiply.type)[1].scalar
    if context.flushes(element) and (element is F16 or context.has("mad-mac-f32-insts")):
        return True
    return context.always_contracts or bool(multiply.flags & user.flags & ir.CONTRACT)


def _integer_rate(context: Context, op: int, element: Type) -> int:
    if op == ir.MUL:
        return 4 * context.quarter_rate + 4 * FULL_RATE if element is I64 else context.quarter_rate
    if element is not I64:
        return FULL_RATE
    return context.rate_64 if op in (ir.SHL, ir.LSHR, ir.ASHR) else 2 * FULL_RATE


def _float_division_rate(context: Context, element: Type, instruction: Value | None) -> int:
    reciprocal = context.quarter_rate
    if element is F64:
        scale_flag_fix = 3 * FULL_RATE if context.generation == 6 else 0
        return 7 * context.rate_64 + reciprocal + 3 * context.half_rate + scale_flag_fix
    if instruction is not None and _is_one(instruction.args[0]) and (element is F16 or context.flushes_f32):
        return reciprocal
    if element is F16:
        return 4 * FULL_RATE + 2 * reciprocal
    if instruction is not None and instruction.flags & ir.AFN:
        return FULL_RATE + reciprocal
    mode_switches = 2 if context.flushes_f32 else 0
    return (10 + mode_switches) * FULL_RATE + reciprocal


def _is_one(value: Value) -> bool:
    lanes = value.args if value.op == ir.CONST_AGGREGATE else [value]
    return all(lane.op == ir.CONST_FLOAT and lane.imm == _ONE.get(lane.type) for lane in lanes)


def _generic_cost(context: Context, op: int, type: Type, instruction: Value | None) -> int:
    """Integer division, and arithmetic on the floats that have no rule of their own."""
    is_float = type.scalar.is_float
    if context.kind != THROUGHPUT:
        if op in _DIVISIONS or op in (ir.FDIV, ir.FREM):
            return EXPENSIVE
        return _FLOAT_LATENCY if context.kind == LATENCY else 1
    parts, legal = legalise(context, type)
    unit = 2 if is_float else 1
    if action(context, "float-arithmetic" if is_float else "divide", legal) != EXPAND:
        return parts * unit
    if op in (ir.UREM, ir.SREM) and action(context, "divrem", legal) != EXPAND:
        return sum(arithmetic_cost(context, step, type) for step in (ir.UDIV, ir.MUL, ir.SUB))
    if type.kind != VECTOR:
        return unit
    operands = extract_all(context, type) if instruction is None else extract_operands(context, instruction.args)
    return insert_all(context, type) + operands + type.count * arithmetic_cost(context, op, type.element, instruction)


def compare_cost(context: Context, type: Type) -> int:
    """Also a select whose condition has the shape of its operands."""
    return _lanewise_cost(context, "compare", type)


def select_cost(context: Context, type: Type, condition: Type) -> int:
    if type.is_aggregate:
        return 1
    return _lanewise_cost(context, "compare" if condition.kind == VECTOR else "select", type)


def _lanewise_cost(context: Context, operation: str, type: Type) -> int:
    parts, legal = legalise(context, type)
    if type.kind != VECTOR or (legal.kind == VECTOR and action(context, operation, legal) != EXPAND):
        return parts
    return insert_all(context, type) + type.count * legalise(context, type.element)[0]

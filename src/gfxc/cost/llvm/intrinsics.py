"""Intrinsics, from their types alone: an instruction, an expansion into other operations, or a call per element."""

from __future__ import annotations

from typing import Final

from gfxc.cost.kinds import CODE_SIZE
from gfxc.cost.llvm.actions import CUSTOM, LEGAL, action
from gfxc.cost.llvm.arithmetic import arithmetic_cost, compare_cost
from gfxc.cost.llvm.casts import cast_cost
from gfxc.cost.llvm.context import Context
from gfxc.cost.llvm.lanes import extract_all, insert_all
from gfxc.cost.llvm.legal_types import legalise
from gfxc.cost.llvm.rates import rated_cost
from gfxc.ir import opcodes as ir
from gfxc.ir.types import I1, I32, I64, STRUCT, VECTOR, Type, int_type, struct_type, with_element

_LIBRARY_CALL: Final = 10
# Those that LLVM knows an operation for. It takes any other to be one instruction for each element.
_KNOWN: Final = frozenset(
    """sqrt sin cos sincos sincospi modf tan asin acos atan atan2 sinh cosh tanh exp exp2 exp10 log log2 log10 ldexp
    pow minnum maxnum minimum maximum floor ceil trunc nearbyint rint roundeven lrint llrint lround llround
    smin smax umin umax smul.fix umul.fix ucmp scmp fptosi.sat fptoui.sat ctpop ctlz cttz bswap bitreverse clmul
    sadd.with.overflow ssub.with.overflow uadd.with.overflow usub.with.overflow smul.with.overflow
    umul.with.overflow experimental.constrained.fmuladd""".split()
)


def result_types(result: Type) -> list[Type]:
    return result.fields if result.kind == STRUCT else [result]


def intrinsic_cost(
    context: Context, name: str, result: Type, operands: list[Type], flags: int = 0, moves: int | None = None
) -> int:
    """`moves` is the cost of taking vector operands apart and building the result, where the call tells."""
    if (rated := rated_cost(context, name, result, flags)) is not None:
        return rated
    if name not in _KNOWN:
        lanes = max(type.count if type.kind == VECTOR else 1 for type in [result, *operands])
        return 1 if lanes == 1 else lanes + _moves(context, result, operands, moves)

    first = result_types(result)[0]
    parts, legal = legalise(context, first)
    how = action(context, name, legal)
    if how == LEGAL and parts == 1:
        return 1
    if how == LEGAL or how == CUSTOM:
        return 2 * parts
    if (expanded := _expansion_cost(context, name, first, operands)) is not None:
        return expanded
    if first.kind != VECTOR:
        return 1 if context.kind == CODE_SIZE else _LIBRARY_CALL
    scalar = struct_type([field.scalar for field in result.fields]) if result.kind == STRUCT else result.element
    each = intrinsic_cost(context, name, scalar, [operand.scalar for operand in operands], flags)
    return first.count * each + _moves(context, result, operands, moves)


def _moves(context: Context, result: Type, operands: list[Type], known: int | None) -> int:
    if known is not None:
        return known
    building = sum(insert_all(context, type) for type in result_types(result))
    return building + sum(extract_all(context, operand) for operand in operands)


def _expansion_cost(context: Context, name: str, type: Type, operands: list[Type]) -> int | None:
    def steps(on: Type, *ops: int) -> int:
        return sum(arithmetic_cost(context, op, on) for op in ops)

    compare = select = compare_cost(context, type)
    condition = with_element(type, I1)
    signed = name.startswith("s")
    if name in ("smin", "smax", "umin", "umax"):
        return compare + select
    if name.endswith(("add.with.overflow", "sub.with.overflow")):
        return steps(type, ir.ADD) + (2 * compare + steps(condition, ir.XOR) if signed else compare)
    if name.endswith(("mul.with.overflow", "mul.fix")):
        wide = with_element(type, int_type(2 * type.scalar.bits))
        casts = cast_cost(context, ir.SEXT if signed else ir.ZEXT, wide, type) + cast_cost(
            context, ir.TRUNC, type, wide
        )
        product = 2 * casts + steps(wide, ir.MUL)
        if name.endswith("fix"):
            return product + steps(type, ir.LSHR, ir.SHL, ir.OR)
        return product + steps(wide, ir.LSHR) + (steps(type, ir.ASHR) if signed else 0) + compare
    if name in ("fptosi.sat", "fptoui.sat"):
        source = operands[0]
        clamp = 2 * intrinsic_cost(context, "minnum", source, [source, source])
        nan_check = compare_cost(context, source) + select if name == "fptosi.sat" else 0
        return clamp + cast_cost(context, ir.FPTOSI, type, source) + nan_check
    if name in ("ucmp", "scmp"):
        both_ways = 2 * (compare_cost(context, operands[0]) + cast_cost(context, ir.ZEXT, type, condition))
        return both_ways + steps(type, ir.SUB)
    if name == "clmul":
        bits, logic, multiply = type.scalar.bits, steps(type, ir.AND), steps(type, ir.MUL)
        if type is I32 or (type is I64 and context.generation >= 12):
            return 16 * multiply + 27 * logic  # products of every fourth bit
        return bits * (logic + min(multiply + logic, compare + select))
    if name == "experimental.constrained.fmuladd":
        return 2 * intrinsic_cost(context, "experimental.constrained.fmul", type, operands)
    return None

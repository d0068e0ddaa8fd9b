"""Conversions between types."""

from __future__ import annotations

from typing import Final

from gfxc.cost.llvm.actions import EXPAND, LEGAL, action
from gfxc.cost.llvm.arithmetic import EXPENSIVE
from gfxc.cost.llvm.context import Context
from gfxc.cost.llvm.lanes import extract_all, insert_all
from gfxc.cost.llvm.legal_types import is_split, legalise
from gfxc.cost.llvm.memory import has_extending_load
from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.types import I16, I32, I64, INT, POINTER, VECTOR, Type, vector_type
from gfxc.ir.values import Value

_OPERATIONS: Final = {
    ir.TRUNC: "truncate", ir.ZEXT: "extend", ir.SEXT: "extend", ir.FPTRUNC: "fptrunc", ir.FPEXT: "fpext",
    ir.FPTOUI: "float-to-int", ir.FPTOSI: "float-to-int", ir.UITOFP: "int-to-float", ir.SITOFP: "int-to-float",
    ir.PTRTOINT: "bitcast", ir.INTTOPTR: "bitcast", ir.BITCAST: "bitcast", ir.ADDRSPACECAST: "addrspacecast",
}  # fmt: skip
_NATIVE_WIDTHS: Final = (32, 64)


def cast_cost(context: Context, op: int, result: Type, source: Type, instruction: Value | None = None) -> int:
    if _is_free(context, op, result, source, instruction):
        return 0
    source_parts, source_legal = legalise(context, source)
    parts, legal = legalise(context, result)
    how = action(context, _OPERATIONS[op], legal)
    if parts == source_parts and how == LEGAL:
        return parts
    if result.kind != VECTOR and source.kind != VECTOR:
        return EXPENSIVE if how == EXPAND else 1
    if result.kind != VECTOR or source.kind != VECTOR:
        return extract_all(context, source) + insert_all(context, result)

    if parts == source_parts and legal.bits == source_legal.bits:
        if op == ir.SEXT:
            return 2 * parts  # two shifts
        if op == ir.ZEXT or how != EXPAND:
            return parts
    if (is_split(context, source) or is_split(context, result)) and source.count % 2 == 0 and result.count % 2 == 0:
        halves = [vector_type(type.element, type.count // 2) for type in (result, source)]
        return 2 * cast_cost(context, op, halves[0], halves[1], instruction)
    each = cast_cost(context, op, result.element, source.element, instruction)
    return insert_all(context, result) + extract_all(context, result) + result.count * each


def _is_free(context: Context, op: int, result: Type, source: Type, instruction: Value | None) -> bool:
    if op == ir.INTTOPTR:
        return source.scalar.bits in _NATIVE_WIDTHS and source.scalar.bits <= result.scalar.bits
    if op == ir.PTRTOINT:
        return result.scalar.bits in _NATIVE_WIDTHS and result.scalar.bits >= source.scalar.bits
    if op == ir.ADDRSPACECAST:
        return source.scalar.space == types.FLAT or (_is_wide_space(source) and _is_wide_space(result))
    source_parts, source_legal = legalise(context, source)
    parts, legal = legalise(context, result)
    if op == ir.TRUNC and (result.bits in _NATIVE_WIDTHS or (legal.bits < source_legal.bits and legal.bits % 32 == 0)):
        return True
    if op == ir.TRUNC or op == ir.BITCAST:
        same_class = (source.kind in (INT, POINTER)) == (result.kind in (INT, POINTER))
        return parts == source_parts and legal.bits == source_legal.bits and same_class
    if op == ir.ZEXT and source_legal in (I16, I32) and legal in (I32, I64) and legal is not source_legal:
        return True
    if instruction is None or (op != ir.ZEXT and op != ir.SEXT):
        return False
    if op == ir.ZEXT:
        widths = source.scalar.bits, result.scalar.bits
        if widths == (32, 64) or (context.has_16_bit and widths[0] == 16 and widths[1] >= 32):
            return True
    extends_load = instruction.args[0].op == ir.LOAD and parts == source_parts
    return extends_load and has_extending_load(result, source, op == ir.SEXT)


def _is_wide_space(pointer: Type) -> bool:
    """Whether its addresses are flat addresses already."""
    space = pointer.scalar.space
    return space in (types.FLAT, types.GLOBAL, types.CONSTANT) or space > types.BUFFER_STRIDED

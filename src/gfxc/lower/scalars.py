"""The IR's arithmetic, comparisons and casts on one element."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import F32, I1, INT, Type
from gfxc.ir.values import Value
from gfxc.lower import conversions, floats, layout, wide
from gfxc.lower.addresses import cast_space
from gfxc.lower.builder import Builder
from gfxc.lower.context import Context
from gfxc.lower.divide import divide
from gfxc.lower.dots import add_dwords
from gfxc.lower.dwords import binary
from gfxc.lower.float_divide import divide_floats
from gfxc.lower.integer_intrinsics import extreme_of
from gfxc.lower.masks import mask_logic, select, select_dword, select_mask
from gfxc.lower.survey import origin
from gfxc.machine import ssa
from gfxc.machine.ssa import CONSTANT, VGPR, Temp
from gfxc.opt.edit import same_value

_BITWISE: Final = [ssa.AND, ssa.OR, ssa.XOR]
_SHIFTS: Final = [ssa.SHL, ssa.LSHR, ssa.ASHR]
_MASK_KINDS: Final = {
    ir.AND: ssa.MASK_AND, ir.MUL: ssa.MASK_AND, ir.OR: ssa.MASK_OR,
    ir.XOR: ssa.MASK_XOR, ir.ADD: ssa.MASK_XOR, ir.SUB: ssa.MASK_XOR,
}  # fmt: skip
FLOAT_STEMS: Final = {ir.FADD: "add", ir.FSUB: "sub", ir.FMUL: "mul"}


def lower_scalar(cx: Context, value: Value, args: list[list[Temp]]) -> list[Temp]:
    """An instruction from ADD to SELECT, but for a bitcast, on the elements `args`."""
    b = cx.b
    op = value.op
    type = value.type.scalar
    if op <= ir.XOR:
        if type is I1:
            return _boolean(b, op, args[0], args[1])
        if value.flags & ir.DISJOINT and args[1][0].file == CONSTANT and args[1][0].value & ~args[0][0].zeros:
            return [binary(b, ssa.ADD, args[0][0], args[1][0])] + wide.bitwise(b, ssa.OR, args[0][1:], args[1][1:])
        return integer_operation(cx, op, args[0], args[1], type.bits)
    if op <= ir.FMUL:
        return floats.operation(cx, FLOAT_STEMS[op], type, args, cx.flags(value))
    if op == ir.FDIV:
        return divide_floats(cx, value, args[0], args[1])
    if op == ir.FNEG:
        return floats.negate(b, args[0], type)
    if op == ir.SELECT:
        extreme = _extreme(value)
        if extreme:
            return extreme_of(b, extreme, args[1], args[2], type.bits)
        stem = _bound_by_constant(value, args[1][0], args[2][0]) if value.type is F32 else ""
        if stem:
            return floats.operation(cx, stem, type, args[1:])
        return select_mask(b, args[0], args[1], args[2]) if type is I1 else select(b, args[0], args[1], args[2])
    source = value.args[0].type.scalar
    if op == ir.FCMP:
        return floats.compare_floats(cx, value.imm, args[0], args[1], source)
    if op == ir.ICMP:
        x, y = layout.as_member(b, args[0], source), layout.as_member(b, args[1], source)
        return wide.compare_integers(b, value.imm, x, y, source.bits)
    return _cast(cx, value, args[0], source, type)


def _extreme(select: Value) -> str:
    """The intrinsic that a select stands for, if it chooses the lesser or the greater of two integers."""
    test, x, y = select.args
    if test.op != ir.ICMP or test.imm <= ir.NE or x.type.scalar.kind != INT or x.type.scalar is I1:
        return ""
    is_straight = same_value(test.args[0], x) and same_value(test.args[1], y)
    if not is_straight and not (same_value(test.args[0], y) and same_value(test.args[1], x)):
        return ""
    is_greater = test.imm == ir.UGT or test.imm == ir.UGE or test.imm == ir.SGT or test.imm == ir.SGE
    return ("s" if test.imm >= ir.SGT else "u") + ("max" if is_greater == is_straight else "min")


def _bound_by_constant(select: Value, chosen: Temp, otherwise: Temp) -> str:
    """The stem min or max, if the select is that of a constant and a sum or product, which is no signalling NaN."""
    test, x, bound = select.args
    if test.op != ir.FCMP or bound.op != ir.CONST_FLOAT or not ir.FADD <= x.op <= ir.FMUL:
        return ""
    if chosen.file != VGPR or otherwise.file != CONSTANT:
        return ""
    if not ssa.FADD <= chosen.node.kind <= ssa.FMUL:  # -0 - x only flips a bit
        return ""
    if bound.imm and not 0x00800000 <= bound.imm & 0x7FFFFFFF <= 0x7F800000:
        return ""
    for place in range(2):
        other = test.args[1 - place]
        if test.args[place] is x and other.op == ir.CONST_FLOAT and other.imm == bound.imm:
            if test.imm == (ir.F_OLT if place else ir.F_OGT):
                return "max"
            if test.imm == (ir.F_OGT if place else ir.F_OLT) and bound.imm:  # the least of zeros would be -0
                return "min"
    return ""


def _boolean(b: Builder, op: int, x: list[Temp], y: list[Temp]) -> list[Temp]:
    """The only divisor is 1, and the only shift 0."""
    if op in _MASK_KINDS:
        return mask_logic(b, _MASK_KINDS[op], x, y)
    return b.no_lanes if op == ir.UREM or op == ir.SREM else x


def integer_operation(cx: Context, op: int, x: list[Temp], y: list[Temp], bits: int) -> list[Temp]:
    b = cx.b
    if op == ir.ADD:
        return [add_dwords(b, x[0], y[0])] if len(x) == 1 else wide.add(b, x, y)
    if op >= ir.AND:
        return wide.bitwise(b, _BITWISE[op - ir.AND], x, y)
    if op == ir.SUB:
        return wide.subtract(b, x, y)
    if op == ir.MUL:
        if bits <= 24 and y[0].file != CONSTANT and (x[0].file == VGPR or y[0].file == VGPR):
            return b.instruction("v_mul_u32_u24", x + y)
        return wide.multiply(b, x, y)
    if op >= ir.SHL:
        count = y[0] if bits >= 5 else wide.extended(b, y, bits, False)[0]
        shifted = x if op == ir.SHL else wide.extended(b, x, bits, op == ir.ASHR)
        return wide.shift(b, _SHIFTS[op - ir.SHL], shifted, count)
    signed = op == ir.SDIV or op == ir.SREM
    return divide(b, wide.extended(b, x, bits, signed), wide.extended(b, y, bits, signed), signed, op >= ir.UREM)


def _cast(cx: Context, value: Value, x: list[Temp], source: Type, type: Type) -> list[Temp]:
    b = cx.b
    op = value.op
    if op == ir.ADDRSPACECAST:
        start = origin(value.args[0]).op
        return cast_space(cx, x, source.space, type.space, start != ir.ALLOCA and start != ir.GLOBAL_VARIABLE)
    if ir.FPTRUNC <= op <= ir.SITOFP:
        floats.working_type(cx, source if source.is_float else type)
        if op <= ir.FPEXT:
            floats.working_type(cx, type)
            return conversions.convert_float(b, x, source, type)
        if op <= ir.FPTOSI:
            return layout.from_member(b, conversions.float_to_integer(b, x, source, type.bits, op == ir.FPTOSI), type)
        return conversions.integer_to_float(b, layout.as_member(b, x, source), source.bits, op == ir.SITOFP, type)
    size = (type.bits + 31) >> 5
    if source is I1:
        bit = select_dword(b, x, b.ones if op == ir.SEXT else b.one, b.zero)
        return [bit] + [bit if op == ir.SEXT else b.zero] * (size - 1)
    return layout.from_member(b, wide.resize(b, x, source.bits, size, op == ir.SEXT), type)

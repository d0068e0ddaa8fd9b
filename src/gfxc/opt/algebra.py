"""Rules for scalar integer arithmetic and comparisons.

A rule gives a simpler value, made through the builder, or else None. It may put the instruction into canonical form.
"""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import I1, INT
from gfxc.ir.values import Value, const_int
from gfxc.opt.fold import INVERSE, SWAPPED, fold_binary, fold_compare, signed
from gfxc.opt.numbering import Numbering
from gfxc.opt.ranges import Range, decide

_COMMUTATIVE: Final = (ir.ADD, ir.MUL, ir.AND, ir.OR, ir.XOR)
_UNSIGNED: Final = {ir.SDIV: ir.UDIV, ir.SREM: ir.UREM, ir.ASHR: ir.LSHR}


def constant_operand(value: Value, op: int) -> int:
    """The second operand, if the value is such an instruction and that is a constant; else -1."""
    return value.args[1].imm if value.op == op and value.args[1].op == ir.CONST_INT else -1


def _is_negation(value: Value) -> bool:
    return value.op == ir.SUB and value.args[0].op == ir.CONST_INT and value.args[0].imm == 0


def simplify_binary(make: Numbering, value: Value) -> Value | None:
    op = value.op
    left, right = value.args
    if left.op == ir.CONST_INT:
        if right.op == ir.CONST_INT:
            folded = fold_binary(op, left.imm, right.imm, value.type.bits)
            return None if folded is None else const_int(value.type, folded)
        if op in _COMMUTATIVE:
            left, right = right, left
            value.args = [left, right]
    if op in _UNSIGNED and make.ranges.is_natural(left) and make.ranges.is_natural(right):
        return make.flagged(_UNSIGNED[op], left, right, value.flags)
    if right.op == ir.CONST_INT:
        return _with_constant(make, value, left, right.imm)
    if left is right and (op == ir.AND or op == ir.OR or op == ir.SUB or op == ir.XOR):
        return left if op == ir.AND or op == ir.OR else const_int(value.type, 0)
    if op == ir.ADD or op == ir.SUB:
        if _is_negation(right):
            return make.binary(ir.SUB if op == ir.ADD else ir.ADD, left, right.args[1])
        if op == ir.ADD and _is_negation(left):
            return make.binary(ir.SUB, right, left.args[1])
        if op == ir.SUB and left.op == ir.ADD and (left.args[0] is right or left.args[1] is right):
            return left.args[1 if left.args[0] is right else 0]
    if op in _COMMUTATIVE and 0 <= right.id < left.id:
        value.args = [right, left]
    return None


def _with_constant(make: Numbering, value: Value, left: Value, number: int) -> Value | None:
    op, type = value.op, value.type
    ones = (1 << type.bits) - 1
    if number == 0 and not ir.UDIV <= op <= ir.SREM:
        return value.args[1] if op == ir.MUL or op == ir.AND else left
    if op == ir.SUB:
        flags = value.flags & ir.NSW if number != 1 << (type.bits - 1) else 0
        return make.flagged(ir.ADD, left, const_int(type, -number), flags)
    if number and number & (number - 1) == 0 and ir.MUL <= op <= ir.SREM:
        power = number.bit_length() - 1
        if op == ir.MUL:
            return make.flagged(ir.SHL, left, const_int(type, power), value.flags if power < type.bits - 1 else 0)
        if op == ir.UDIV or (op == ir.SDIV and number == 1 and type is not I1):
            return make.with_constant(ir.LSHR, left, power)
        if op == ir.UREM:
            return make.with_constant(ir.AND, left, number - 1)
    if number == ones:
        if op == ir.MUL:
            return make.binary(ir.SUB, const_int(type, 0), left)
        if op == ir.AND or op == ir.OR:
            return left if op == ir.AND else value.args[1]
        if op == ir.XOR and left.op == ir.ICMP:
            return make.compare(INVERSE[left.imm], left.args[0], left.args[1])
        if op == ir.XOR and left.op == ir.FCMP:
            return make.emit(ir.FCMP, I1, left.args.copy(), left.imm ^ ir.F_TRUE)
    if op == ir.UREM or (op == ir.AND and number & (number + 1) == 0):
        bounds = make.ranges.of(left)
        if bounds.low >= 0 and bounds.high < number + (op == ir.AND):
            return left
    if ir.SHL <= op <= ir.ASHR:
        return _shift(make, value, left, number) if number < type.bits else None
    inner = constant_operand(left, op)
    if inner >= 0 and op in _COMMUTATIVE:
        exact = fold_binary(op, signed(inner, type.bits), signed(number, type.bits), type.bits) or 0
        flags = value.flags & left.flags & ir.NSW if Range(exact, exact).fits(type.bits) else 0
        return make.flagged(op, left.args[0], const_int(type, exact), flags)
    return None


def _shift(make: Numbering, value: Value, left: Value, amount: int) -> Value | None:
    op, bits = value.op, value.type.bits
    inner = constant_operand(left, op)
    if 0 <= inner < bits:
        if inner + amount < bits:
            return make.flagged(op, left.args[0], const_int(value.type, inner + amount), value.flags & left.flags)
        return make.with_constant(op, left.args[0], bits - 1) if op == ir.ASHR else const_int(value.type, 0)
    if op == ir.SHL and amount in (constant_operand(left, ir.LSHR), constant_operand(left, ir.ASHR)):
        return make.with_constant(ir.AND, left.args[0], -1 << amount)
    if op != ir.SHL and constant_operand(left, ir.SHL) == amount:
        if left.flags & (ir.NUW if op == ir.LSHR else ir.NSW):
            return left.args[0]
        if op == ir.LSHR:
            return make.with_constant(ir.AND, left.args[0], (1 << (bits - amount)) - 1)
    return None


def simplify_compare(make: Numbering, value: Value) -> Value | None:
    left, right = value.args
    if left.type.kind != INT:
        return None
    if left.op == ir.CONST_INT:
        if right.op == ir.CONST_INT:
            return const_int(I1, int(fold_compare(value.imm, left.imm, right.imm, left.type.bits)))
        left, right = right, left
        value.args = [left, right]
        value.imm = SWAPPED[value.imm]
    predicate = value.imm
    if left is right:
        return const_int(I1, int(fold_compare(predicate, 0, 0, 1)))
    decided = decide(predicate, make.ranges.of(left), make.ranges.of(right))
    if decided >= 0:
        return const_int(I1, decided)
    if left.type is I1 and predicate <= ir.NE:
        different = make.binary(ir.XOR, left, right)
        return different if predicate == ir.NE else make.with_constant(ir.XOR, different, 1)
    if left.op == ir.ZEXT or left.op == ir.SEXT:
        return _compare_extended(make, predicate, left, right)
    added = constant_operand(left, ir.ADD)
    if added >= 0 and right.op == ir.CONST_INT and left.args[0].op != ir.PHI:  # a counter's next value is at hand
        bits = left.type.bits
        moved = signed(right.imm, bits) - signed(added, bits)
        if predicate <= ir.NE or (predicate >= ir.SGT and left.flags & ir.NSW and Range(moved, moved).fits(bits)):
            return make.compare(predicate, left.args[0], const_int(left.type, moved))
    return None


def _compare_extended(make: Numbering, predicate: int, left: Value, right: Value) -> Value | None:
    source = left.args[0]
    type = source.type
    if type is not I1 and type.bits < 32:
        return None  # the machine would extend them again
    if left.op == ir.ZEXT and predicate >= ir.SGT:
        predicate -= ir.SGT - ir.UGT
    if right.op == left.op and right.args[0].type is type:
        return make.compare(predicate, source, right.args[0])
    if right.op != ir.CONST_INT:
        return None
    fits = right.imm >> type.bits == 0 if left.op == ir.ZEXT else make.ranges.of(right).fits(type.bits)
    return make.compare(predicate, source, const_int(type, right.imm)) if fits else None

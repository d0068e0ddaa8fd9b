"""Integer instructions and intrinsics."""

from __future__ import annotations

import operator
from collections.abc import Callable

import numpy as np

from gfxc.ir import opcodes as ir
from gfxc.ir.values import Value
from gfxc.verify.context import Context, Undefined, defines, immediate, name_of
from gfxc.verify.planes import (
    BITS,
    Array,
    Planes,
    assemble,
    derived,
    fill,
    is_loose,
    is_poison,
    loose_bits,
    make,
    ones,
    regroup,
    signed,
    smear,
    whole,
    wrap,
)
from gfxc.verify.pointers import comparable

Binary = Callable[[Array, Array], Array]

_ARITHMETIC: dict[int, Binary] = {ir.ADD: operator.add, ir.SUB: operator.sub, ir.MUL: operator.mul}
_NAMED: dict[str, Binary] = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_PREDICATES: dict[int, Binary] = {
    ir.EQ: operator.eq, ir.NE: operator.ne, ir.UGT: operator.gt, ir.UGE: operator.ge, ir.ULT: operator.lt,
    ir.ULE: operator.le, ir.SGT: operator.gt, ir.SGE: operator.ge, ir.SLT: operator.lt, ir.SLE: operator.le,
}  # fmt: skip


def limits(width: int, is_signed: bool) -> tuple[int, int]:
    return (-1 << width - 1, ones(width - 1)) if is_signed else (0, ones(width))


def outside(numbers: Array, width: int, is_signed: bool) -> Array:
    least, most = limits(width, is_signed)
    return (numbers < least) | (numbers > most)


def saturate(numbers: Array, width: int, is_signed: bool) -> Array:
    least, most = limits(width, is_signed)
    return wrap(np.minimum(np.maximum(numbers.astype(object), least), most), width)


def _unwrapped(function: Binary, a: Planes, b: Planes, width: int, is_signed: bool) -> Array:
    return function(whole(a[BITS], width, is_signed), whole(b[BITS], width, is_signed))


def _numbers(planes: Planes, width: int, is_signed: bool) -> Array:
    return signed(planes[BITS], width) if is_signed else planes[BITS]


def _each(function: Callable[[int], int], bits: Array, width: int) -> Array:
    return wrap(np.frompyfunc(function, 1, 1)(bits.astype(object)), width)


@defines(ir.ADD, ir.SUB, ir.MUL)
def _arithmetic(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    width, function = value.type.scalar.bits, _ARITHMETIC[value.op]
    bits = function(a[BITS], b[BITS]) & ones(width)
    if len(a) == len(b) == 1 and not value.flags:
        return bits[None]
    poison = is_poison(a, b)
    for flag in (ir.NSW, ir.NUW):
        if value.flags & flag:
            numbers = _unwrapped(function, a, b, width, flag == ir.NSW)
            poison = poison | outside(numbers, width, flag == ir.NSW) | is_loose(a, b)
    loose = loose_bits(a) | loose_bits(b)
    return make(bits, width, (loose | -loose) & ones(width), poison)  # carries only go up


@defines(ir.UDIV, ir.SDIV, ir.UREM, ir.SREM)
def _divide(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    width, is_signed = value.type.scalar.bits, value.op in (ir.SDIV, ir.SREM)
    if (context.decide(b, "a divisor") == 0).any():
        raise Undefined("division by zero")
    x, y = whole(a[BITS], width, is_signed), whole(b[BITS], width, is_signed)
    quotient = abs(x) // abs(y)
    quotient = np.where((x < 0) != (y < 0), -quotient, quotient)
    if outside(quotient, width, is_signed).any():
        raise Undefined("a signed division overflows")
    remainder = x - quotient * y
    inexact = bool(value.flags & ir.EXACT) and (remainder != 0) | is_loose(a)
    return derived(wrap(quotient if value.op in (ir.UDIV, ir.SDIV) else remainder, width), width, (a, b), inexact)


def _shifted(op: int, bits: Array, amount: Array, width: int) -> Array:
    if op == ir.SHL:
        return bits << amount & ones(width)
    if op == ir.LSHR:
        return bits >> amount
    numbers = signed(bits, width)
    return wrap(numbers >> amount.astype(numbers.dtype), width)


@defines(ir.SHL, ir.LSHR, ir.ASHR)
def _shift(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    width = value.type.scalar.bits
    amount = np.minimum(b[BITS], width - 1)
    bits = _shifted(value.op, a[BITS], amount, width)
    poison = (b[BITS] | loose_bits(b) if len(b) > 1 else b[BITS]) >= width
    for flag, back in ((ir.NUW, ir.LSHR), (ir.NSW, ir.ASHR), (ir.EXACT, ir.SHL)):
        if value.flags & flag:
            poison = poison | (_shifted(back, bits, amount, width) != a[BITS]) | is_loose(a, b)
    if len(a) == len(b) == 1:
        return make(bits, width, 0, poison)
    loose = _shifted(value.op, loose_bits(a), amount, width) | fill(is_loose(b), width)
    return make(bits, width, loose, poison | is_poison(a, b))


@defines(ir.AND, ir.OR, ir.XOR)
def _logic(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    x, y = a[BITS], b[BITS]
    bits = x & y if value.op == ir.AND else x | y if value.op == ir.OR else x ^ y
    if len(a) == len(b) == 1 and not value.flags:
        return bits[None]
    loose_x, loose_y = loose_bits(a), loose_bits(b)
    loose = loose_x | loose_y
    both_may_be_set = (x | loose_x) & (y | loose_y)
    if value.op == ir.AND:
        loose = loose & both_may_be_set
    elif value.op == ir.OR:
        loose = loose & (~x | loose_x) & (~y | loose_y)
    overlap = bool(value.flags & ir.DISJOINT) and both_may_be_set != 0
    return make(bits, value.type.scalar.bits, loose, overlap | is_poison(a, b))


@defines(ir.TRUNC, ir.ZEXT, ir.SEXT)
def resize(context: Context, value: Value, a: Planes) -> Planes:
    old, new = value.args[0].type.scalar.bits, value.type.scalar.bits
    resized = wrap(signed(a[:2], old) if value.op == ir.SEXT else a[:2], new)
    if len(a) == 1 and not value.flags:
        return resized
    poison = is_poison(a)
    if value.flags & ir.NNEG:
        poison = poison | ((a[BITS] | loose_bits(a)) >> old - 1 != 0)
    for flag in (ir.NSW, ir.NUW):
        if value.flags & flag:
            poison = poison | outside(_numbers(a, old, flag == ir.NSW), new, flag == ir.NSW) | is_loose(a)
    return make(resized[BITS], new, loose_bits(resized), poison)


def compare(predicate: int, a: Planes, b: Planes, width: int) -> Planes:
    is_signed = predicate >= ir.SGT
    holds = _PREDICATES[predicate](_numbers(a, width, is_signed), _numbers(b, width, is_signed))
    return derived(holds.astype(np.uint64), 1, (a, b))


@defines(ir.ICMP)
def _icmp(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    width = value.args[0].type.scalar.bits
    a, b = comparable(a, b, width, value.imm in (ir.EQ, ir.NE))
    result = compare(value.imm, a, b, width)
    if value.flags & ir.SAMESIGN:
        return derived(result[BITS], 1, (a, b), ((a[BITS] ^ b[BITS]) >> width - 1 != 0) | is_loose(a, b))
    return result


def extreme(name: str, a: Planes, b: Planes, width: int) -> Planes:
    """smin, smax, umin or umax."""
    x, y = (_numbers(operand, width, name[0] == "s") for operand in (a, b))
    return derived(np.where((x < y) == name.endswith("min"), a[BITS], b[BITS]), width, (a, b))


@defines("smin", "smax", "umin", "umax")
def _extreme(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    return extreme(name_of(value), a, b, value.type.scalar.bits)


@defines("scmp", "ucmp")
def _three_way(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    x, y = (_numbers(operand, value.args[0].type.scalar.bits, name_of(value) == "scmp") for operand in (a, b))
    width = value.type.scalar.bits
    return derived(wrap((x > y).astype(np.int64) - (x < y), width), width, (a, b))


@defines("abs")
def _absolute(context: Context, value: Value, a: Planes, least_is_poison: Planes) -> Planes:
    width = value.type.scalar.bits
    poison = bool(immediate(least_is_poison)) and (a[BITS] == 1 << width - 1) | is_loose(a)
    return derived(wrap(abs(signed(a[BITS], width)), width), width, (a,), poison)


@defines(*(f"{sign}{name}.with.overflow" for sign in "su" for name in _NAMED))
def _with_overflow(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    name, width = name_of(value), value.args[0].type.scalar.bits
    numbers = _unwrapped(_NAMED[name[1:4]], a, b, width, name[0] == "s")
    overflow = outside(numbers, width, name[0] == "s").astype(np.uint64)
    parts = [derived(wrap(numbers, width), width, (a, b)), derived(overflow, 1, (a, b))]
    return assemble(value.type, len(context.items), parts)


@defines("sadd.sat", "uadd.sat", "ssub.sat", "usub.sat")
def _saturating(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    name, width = name_of(value), value.type.scalar.bits
    numbers = _unwrapped(_NAMED[name[1:4]], a, b, width, name[0] == "s")
    return derived(saturate(numbers, width, name[0] == "s"), width, (a, b))


@defines("sshl.sat", "ushl.sat")
def _saturating_shift(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    width, is_signed = value.type.scalar.bits, name_of(value)[0] == "s"
    numbers = _numbers(a, width, is_signed).astype(object) << np.minimum(b[BITS], width - 1).astype(object)
    return derived(saturate(numbers, width, is_signed), width, (a, b), b[BITS] | loose_bits(b) >= width)


@defines("fshl", "fshr")
def _funnel_shift(context: Context, value: Value, high: Planes, low: Planes, by: Planes) -> Planes:
    width = value.type.scalar.bits
    right = by[BITS] % width
    if name_of(value) == "fshl":
        right = width - right
    return derived((high[BITS] << width - right | low[BITS] >> right) & ones(width), width, (high, low, by))


def count_ones(bits: Array, width: int) -> Array:
    return np.bitwise_count(bits).astype(np.uint64) if width <= 64 else _each(int.bit_count, bits, width)


@defines("ctpop")
def _population(context: Context, value: Value, a: Planes) -> Planes:
    width = value.type.scalar.bits
    return derived(count_ones(a[BITS], width), width, (a,))


@defines("ctlz", "cttz")
def _count_zeros(context: Context, value: Value, a: Planes, zero_is_poison: Planes) -> Planes:
    width, bits = value.type.scalar.bits, a[BITS]
    zeros = ~smear(bits, width) if name_of(value) == "ctlz" else ~bits & bits - 1
    poison = bool(immediate(zero_is_poison)) and bits & ~loose_bits(a) == 0
    return derived(count_ones(zeros & ones(width), width), width, (a,), poison)


@defines("bswap", "bitreverse")
def _reverse(context: Context, value: Value, a: Planes) -> Planes:
    width, unit = value.type.scalar.bits, 8 if name_of(value) == "bswap" else 1
    turned = regroup(regroup(a[:2, ..., None], width, unit)[..., ::-1], unit, width)[..., 0]
    return make(turned[BITS], width, loose_bits(turned), is_poison(a))

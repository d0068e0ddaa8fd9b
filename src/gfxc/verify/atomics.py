"""Atomic operations. Work-items that meet at an address take their turns in order."""

from __future__ import annotations

import operator
from collections.abc import Callable

import numpy as np

from gfxc.ir import opcodes as ir
from gfxc.ir.types import Type
from gfxc.ir.values import Value
from gfxc.verify import floats, integers
from gfxc.verify.accesses import Place
from gfxc.verify.context import Context, defines
from gfxc.verify.planes import BITS, Array, Planes, assemble, choose, derived, from_bytes, full, ones, settle, to_bytes
from gfxc.verify.races import COMMUTING, READ, UPDATE
from gfxc.verify.spans import evaluate, format_of, to_planes, to_span

_INTEGER: dict[int, Callable[[Array, Array], Array]] = {
    ir.RMW_ADD: operator.add,
    ir.RMW_SUB: operator.sub,
    ir.RMW_AND: operator.and_,
    ir.RMW_OR: operator.or_,
    ir.RMW_XOR: operator.xor,
    ir.RMW_NAND: lambda old, new: ~(old & new),
    ir.RMW_UINC_WRAP: lambda old, new: np.where(old >= new, 0, old + 1),
    ir.RMW_UDEC_WRAP: lambda old, new: np.where((old == 0) | (old > new), new, old - 1),
    ir.RMW_USUB_COND: lambda old, new: np.where(old >= new, old - new, old),
    ir.RMW_USUB_SAT: lambda old, new: np.where(old >= new, old - new, 0),
}
_INTEGER_EXTREMES = {ir.RMW_MAX: "smax", ir.RMW_MIN: "smin", ir.RMW_UMAX: "umax", ir.RMW_UMIN: "umin"}
_FLOAT_EXTREMES = {ir.RMW_FMAX: "maxnum", ir.RMW_FMIN: "minnum", ir.RMW_FMAXIMUM: "maximum", ir.RMW_FMINIMUM: "minimum"}
_COMMUTING = (ir.RMW_ADD, ir.RMW_SUB, ir.RMW_AND, ir.RMW_OR, ir.RMW_XOR, ir.RMW_USUB_SAT, *_INTEGER_EXTREMES)


def _updated(context: Context, operation: int, type: Type, old: Planes, new: Planes, may_flush: bool) -> Planes:
    width = type.scalar.bits
    if operation == ir.RMW_XCHG:
        return new
    if operation in _INTEGER:
        return derived(_INTEGER[operation](old[BITS], new[BITS]) & ones(width), width, (old, new))
    if operation in _INTEGER_EXTREMES:
        return integers.extreme(_INTEGER_EXTREMES[operation], old, new, width)
    format = format_of(type)
    may_flush = may_flush or bool(context.rules.modes[format.kind])
    x, y = (to_span(each, format).flushable(format) if may_flush else to_span(each, format) for each in (old, new))
    if operation in _FLOAT_EXTREMES:
        span = floats.extreme(_FLOAT_EXTREMES[operation], x, y)
    else:
        span = evaluate(operator.add if operation == ir.RMW_FADD else operator.sub, (x, y))
    return to_planes(span.flushable(format) if may_flush else span, format)


def _in_turn(place: Place, type: Type, update: Callable[[Planes, Array], Planes]) -> Planes:
    """Apply `update(old values, rows)`, and return all the old values."""
    memory, order = place.context.memory, np.argsort(place.keys, kind="stable")
    place.supply(type)
    turns = np.empty_like(order)
    turns[order] = np.arange(len(order)) - np.searchsorted(place.keys[order], place.keys[order])
    found = full(memory.read(place.positions))
    for turn in range(turns.max() + 1):
        rows = np.flatnonzero(turns == turn)
        data = memory.read(place.positions[rows])
        found[:, rows] = full(data)
        memory.write(place.positions[rows], to_bytes(update(from_bytes(data, type), rows), type))
    return from_bytes(settle(found), type)


def read_modify_write(
    context: Context, value: Value, operation: int, place: Place, new: Planes, may_flush: bool
) -> Planes:
    kind = COMMUTING << operation if operation in _COMMUTING else UPDATE
    place.note(kind | READ if value in context.used else kind)
    type = value.type
    return _in_turn(place, type, lambda old, rows: _updated(context, operation, type, old, new[:, rows], may_flush))


@defines(ir.ATOMICRMW)
def _atomicrmw(context: Context, value: Value, pointer: Planes, new: Planes) -> Planes:
    place = Place(context, pointer, value.args[0].type.space, value.type.store_size, value.align)
    is_unsafe = context.entry.attributes.get("amdgpu-unsafe-fp-atomics") == "true"
    may_flush = is_unsafe or value.attached("amdgpu.ignore.denormal.mode") is not None
    return read_modify_write(context, value, value.imm, place, new, may_flush)


@defines(ir.CMPXCHG)
def _compare_exchange(context: Context, value: Value, pointer: Planes, expected: Planes, new: Planes) -> Planes:
    type = value.args[1].type
    place = Place(context, pointer, value.args[0].type.space, type.store_size, value.align)
    place.note(UPDATE | READ if value in context.used else UPDATE)

    def update(old: Planes, rows: Array) -> Planes:
        matches = integers.compare(ir.EQ, old, expected[:, rows], type.bits)
        return choose(context.decide(matches, "a cmpxchg") != 0, new[:, rows], old)

    old = _in_turn(place, type, update)
    return assemble(value.type, len(context.items), [old, integers.compare(ir.EQ, old, expected, type.bits)])

"""Bounds of scalar integers, read as signed. They hold wherever the value is not poison."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import INT
from gfxc.ir.values import Block, Call, Function, Value
from gfxc.ir.workgroup import workgroup_limits
from gfxc.opt.edit import incoming, resolve
from gfxc.opt.fold import signed
from gfxc.opt.loops import trip_count, update_of

_WORKITEM_IDS: Final = ("amdgcn.workitem.id.x", "amdgcn.workitem.id.y", "amdgcn.workitem.id.z")


class Range:
    def __init__(self, low: int, high: int) -> None:
        self.low = low
        self.high = high

    def fits(self, bits: int) -> bool:
        half = 1 << (bits - 1)
        return self.low >= -half and self.high < half

    def hull(self, other: Range) -> Range:
        return Range(min(self.low, other.low), max(self.high, other.high))

    def plus(self, other: Range) -> Range:
        return Range(self.low + other.low, self.high + other.high)

    def times(self, factor: int) -> Range:
        if factor < 0:
            return Range(self.high * factor, self.low * factor)
        return Range(self.low * factor, self.high * factor)


def _any(bits: int) -> Range:
    if bits == 32:
        return _ANY_32
    return _ANY_64 if bits == 64 else Range(-(1 << (bits - 1)), (1 << (bits - 1)) - 1)


_ANY_32: Final = Range(-(1 << 31), (1 << 31) - 1)
_ANY_64: Final = Range(-(1 << 63), (1 << 63) - 1)


class Ranges:
    """Learns of each instruction in turn, from its operands."""

    def __init__(self, function: Function) -> None:
        self.known: dict[Value, Range] = {}
        self.workgroup = list(workgroup_limits(function))

    def of(self, value: Value) -> Range:
        if value.op == ir.CONST_INT:
            number = signed(value.imm, value.type.bits)
            return Range(number, number)
        known = self.known.get(value)
        return _any(value.type.bits) if known is None else known

    def is_natural(self, value: Value) -> bool:
        return value.type.kind == INT and self.of(value).low >= 0

    def learn(self, value: Value) -> Range:
        """Also marks arithmetic that cannot wrap."""
        bits = value.type.bits
        found = self._compute(value)
        if found is None:
            return _any(bits)
        wraps = value.op == ir.ADD or value.op == ir.SUB or value.op == ir.MUL or value.op == ir.SHL
        if not found.fits(bits):
            whole = _any(bits)
            if not (wraps and value.flags & ir.NSW) or found.low > whole.high or found.high < whole.low:
                return whole
            found = Range(max(found.low, whole.low), min(found.high, whole.high))
        elif wraps:
            value.flags |= ir.NSW
        if wraps and value.flags & ir.NSW and found.low >= 0:
            if self.is_natural(value.args[0]) and self.is_natural(value.args[1]):
                value.flags |= ir.NUW
        self.known[value] = found
        return found

    def learn_phi(self, phi: Value, block: Block) -> None:
        loop = block.loop
        if loop is None or loop.header is not block:
            found = self.of(phi.args[0])
            for arg in phi.args:
                found = found.hull(self.of(arg))
            self.known[phi] = found
            return
        update = update_of(phi, loop)
        if update is None or update.op != ir.ADD:
            return
        start, step = self.of(incoming(phi, loop.preheader)), self.of(resolve(update.args[1])).low
        trips = trip_count(loop)
        found = start.plus(Range(0, trips - 1).times(step))
        whole = _any(phi.type.bits)
        if trips and found.fits(phi.type.bits):
            self.known[phi] = found
        elif update.flags & ir.NSW:
            self.known[phi] = Range(start.low, whole.high) if step >= 0 else Range(whole.low, start.high)

    def _compute(self, value: Value) -> Range | None:
        """Before wrapping."""
        op = value.op
        if op <= ir.XOR:
            return _binary(op, self.of(value.args[0]), self.of(value.args[1]), value.type.bits)
        if op == ir.TRUNC or op == ir.SEXT:
            return self.of(value.args[0])
        if op == ir.ZEXT:
            source = self.of(value.args[0])
            return source if source.low >= 0 else Range(0, (1 << value.args[0].type.bits) - 1)
        if op == ir.SELECT:
            return self.of(value.args[1]).hull(self.of(value.args[2]))
        return (self._intrinsic(value) if isinstance(value, Call) else None) or _stated(value)

    def _intrinsic(self, call: Call) -> Range | None:
        name = call.intrinsic
        if name in _WORKITEM_IDS:
            return Range(0, self.workgroup[_WORKITEM_IDS.index(name)] - 1)
        if name == "ctpop" or name == "ctlz" or name == "cttz":
            return Range(0, call.type.bits)
        if name not in ("smin", "smax", "umin", "umax"):
            return None
        a, b = self.of(call.args[0]), self.of(call.args[1])
        if name == "smin":
            return Range(min(a.low, b.low), min(a.high, b.high))
        if name == "smax":
            return Range(max(a.low, b.low), max(a.high, b.high))
        return Range(0, b.high) if name == "umin" and b.low >= 0 else a.hull(b)


def _stated(value: Value) -> Range | None:
    """By !range metadata with one interval."""
    node = value.attached("range") if value.op == ir.LOAD or value.op == ir.CALL else None
    items = [] if node is None else node.items
    ends = [item.value.imm for item in items if item is not None and item.value is not None]
    return Range(ends[0], ends[1] - 1) if len(ends) == 2 and ends[0] < ends[1] else None


def _binary(op: int, a: Range, b: Range, bits: int) -> Range | None:
    if op == ir.ADD:
        return a.plus(b)
    if op == ir.SUB:
        return a.plus(b.times(-1))
    if op == ir.MUL:
        return a.times(b.low).hull(a.times(b.high))
    if op == ir.AND:
        if a.low >= 0 and b.low >= 0:
            return Range(0, min(a.high, b.high))
        return Range(0, a.high) if a.low >= 0 else Range(0, b.high) if b.low >= 0 else None
    if b.low < 0:
        return None
    if op == ir.OR or op == ir.XOR:
        return Range(0, min((1 << max(a.high, b.high).bit_length()) - 1, a.high + b.high)) if a.low >= 0 else None
    if a.low < 0 and (op == ir.LSHR or op == ir.UDIV or op == ir.UREM):
        a = Range(0, (1 << bits) - 1)
    if op >= ir.SHL:
        if b.high >= bits:
            return None
        if op == ir.SHL:
            return a.times(1 << b.low).hull(a.times(1 << b.high))
        return Range(min(a.low >> b.low, a.low >> b.high), max(a.high >> b.low, a.high >> b.high))
    if b.low == 0:
        return None
    if op == ir.UREM or op == ir.SREM:
        return Range(0 if a.low >= 0 else 1 - b.high, max(0, min(a.high, b.high - 1)))
    return Range(min(0, a.low // b.low), max(0, a.high // b.low))


def decide(predicate: int, a: Range, b: Range) -> int:
    """The result of comparing values in the two ranges, or -1 if it is open."""
    if predicate <= ir.NE:
        return int(predicate == ir.NE) if a.high < b.low or b.high < a.low else -1
    if predicate < ir.SGT:
        if a.low < 0 or b.low < 0:
            return -1
        predicate += ir.SGT - ir.UGT
    if predicate == ir.SGT or predicate == ir.SGE:
        a, b = b, a
    if predicate == ir.SGT or predicate == ir.SLT:
        return 1 if a.high < b.low else 0 if a.low >= b.high else -1
    return 1 if a.high <= b.low else 0 if a.low > b.high else -1

"""Indices as sums of scaled terms, each with a guess at how it varies."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.values import Block, Call, Function, Value
from gfxc.opt.fold import signed
from gfxc.opt.ranges import Range, Ranges

_DEEPEST: Final = 6
_PER_LANE: Final = ("amdgcn.workitem.id", "amdgcn.mbcnt")


class Variation:
    """Where values vary, by their operands alone. It guides the grouping of sums, so a mistake only costs speed."""

    def __init__(self, function: Function) -> None:
        self.ranks = [int(not function.is_kernel)] * len(function.arguments)

    def note(self, value: Value, block: Block) -> None:
        """Of each instruction in turn. This gives it a new id."""
        loop = block.loop
        here = 0 if loop is None else 2 * loop.depth
        depth = here if ir.PHI <= value.op <= ir.CMPXCHG else 0
        per_lane = int(value.op == ir.ATOMICRMW)
        if isinstance(value, Call):
            per_lane = int(not value.intrinsic or value.intrinsic.startswith(_PER_LANE))
        if value.op != ir.PHI:
            for arg in value.args:
                per_lane |= self.rank(arg) & 1
                depth = max(depth, self.rank(arg) & ~1)
        else:
            per_lane = self.rank(value.args[0]) & 1 if loop is not None and loop.header is block else 1
        value.id = len(self.ranks)
        self.ranks.append(min(depth, here) + per_lane)

    def rank(self, value: Value) -> int:
        """Odd if it differs between lanes, and higher the deeper the loop in which it changes."""
        return 0 if value.id < 0 else self.ranks[value.id]


class Term:
    def __init__(self, value: Value, extension: int, scale: int, rank: int, bounds: Range) -> None:
        self.value = value
        self.extension = extension  # ZEXT or SEXT: how the value is read
        self.scale = scale
        self.rank = rank
        self.bounds = bounds  # of the product


class Sum:
    """Exact modulo 2 to the power of `bits`."""

    def __init__(self, bits: int, ranges: Ranges, variation: Variation, by_rank: bool) -> None:
        self.bits = bits
        self.ranges = ranges
        self.variation = variation
        self.by_rank = by_rank  # take apart what varies in different ways, and not just to get at constants
        self.terms: list[Term] = []
        self.constant = 0

    def add(self, value: Value, extension: int, scale: int, depth: int = 0) -> None:
        bits = value.type.bits
        if value.op == ir.CONST_INT:
            self.constant += scale * (
                value.imm if extension == ir.ZEXT and bits < self.bits else signed(value.imm, bits)
            )
            return
        count, constant = len(self.terms), self.constant
        bounds = self.ranges.of(value)
        if depth < _DEEPEST and value.op > ir.ARGUMENT and self._take_apart(value, extension, scale, depth + 1):
            if self.constant != constant or self._are_better_apart(self.terms[count:], bits):
                return
            del self.terms[count:]
        if bounds.low >= 0:
            extension = ir.ZEXT
        elif extension == ir.ZEXT and bits < self.bits:
            bounds = Range(0, (1 << bits) - 1)
        self.terms.append(Term(value, extension, scale, self.variation.rank(value), bounds.times(scale)))

    def _are_better_apart(self, terms: list[Term], bits: int) -> bool:
        if len(terms) == 1:
            return terms[0].value.type.bits < bits
        return self.by_rank and any(term.rank != terms[0].rank for term in terms)

    def _take_apart(self, value: Value, extension: int, scale: int, depth: int) -> bool:
        op = value.op
        is_modular = value.type.bits >= self.bits
        if op == ir.ZEXT or (op == ir.SEXT and (is_modular or extension == ir.SEXT)):
            self.add(value.args[0], ir.SEXT if value.flags & ir.NNEG else op, scale, depth)
            return True
        if op == ir.OR and value.flags & ir.DISJOINT:
            op = ir.ADD
        elif op > ir.SHL or ir.UDIV <= op <= ir.SREM:
            return False
        elif not is_modular and not value.flags & (ir.NSW if extension == ir.SEXT else ir.NUW):
            if not value.flags & (ir.NSW | ir.NUW) or not self.ranges.is_natural(value):
                return False
            extension = ir.SEXT if extension == ir.ZEXT else ir.ZEXT
        left, right = value.args
        if op == ir.ADD or op == ir.SUB:
            self.add(left, extension, scale, depth)
            self.add(right, extension, scale if op == ir.ADD else -scale, depth)
            return True
        if right.op != ir.CONST_INT or right.imm >> (right.type.bits - 1) or (op == ir.SHL and right.imm > 30):
            return False
        self.add(left, extension, scale << right.imm if op == ir.SHL else scale * right.imm, depth)
        return True


def known_factor(value: Value, depth: int = 3) -> int:
    """A power of two that divides the value, or 0 if that is 0."""
    op = value.op
    if op == ir.CONST_INT:
        return value.imm & -value.imm
    if depth == 0 or op < ir.ADD:
        return 1
    if op == ir.ZEXT or op == ir.SEXT or op == ir.TRUNC:
        return known_factor(value.args[0], depth) if value.args[0].op < ir.TRUNC else 1
    if op == ir.SHL and value.args[1].op == ir.CONST_INT:
        return known_factor(value.args[0], depth - 1) << min(value.args[1].imm, 16)
    if op == ir.MUL or op == ir.AND:
        left, right = known_factor(value.args[0], depth - 1), known_factor(value.args[1], depth - 1)
        return left * right if op == ir.MUL else max(left, right)
    if op == ir.ADD or op == ir.SUB or op == ir.OR or op == ir.XOR:
        both = known_factor(value.args[0], depth - 1) | known_factor(value.args[1], depth - 1)
        return both & -both
    return 1

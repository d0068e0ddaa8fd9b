"""Regrouping each address as a base, uniform terms, a small offset per lane, and a constant.

That is how memory instructions take it. Addresses that differ by a constant then share all their arithmetic, and
the part that a loop does not change comes first, where it can be hoisted.
"""

from __future__ import annotations

from math import gcd
from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import CONSTANT_32BIT, FLAT, I8, I32, POINTER, Type, array_type, int_type
from gfxc.ir.values import Argument, Function, Value, const_int
from gfxc.opt.addresses import Address, pointer_index
from gfxc.opt.builder import common_align
from gfxc.opt.effects import remove_dead_code
from gfxc.opt.fold import signed
from gfxc.opt.numbering import Numbering
from gfxc.opt.shape import shape_cfg
from gfxc.opt.sums import Sum, Term, Variation, known_factor

_MOST_TERMS: Final = 6
_SMALL: Final = 1 << 31  # the bound of an offset that 32-bit arithmetic can make
_WIDEST_ALIGN: Final = 16


def regroup_addresses(function: Function, has_scalar_base: bool) -> None:
    """The function must be as `shape_cfg` leaves it, and stays so."""
    if _Regrouping(function, has_scalar_base).run():
        shape_cfg(function)
    remove_dead_code(function)


class _Regrouping(Numbering):
    def __init__(self, function: Function, has_scalar_base: bool) -> None:
        super().__init__(function)
        self.has_scalar_base = has_scalar_base
        self.variation = Variation(function)
        self.addresses: dict[Value, Address] = {}  # of the pointers that were made here
        self.alignments: dict[Value, int] = {}
        self.strides: dict[int, Type] = {1: I8}

    def add(self, value: Value) -> Value:
        # A flat base that strays from its object may be in another aperture.
        if value.op == ir.GEP and value.type.kind == POINTER and FLAT < value.type.space < CONSTANT_32BIT:
            return self._regroup(value)
        if value.op == ir.LOAD or value.op == ir.STORE:
            pointer = value.args[pointer_index(value)]
            value.align = max(value.align, self._align(pointer))
        return self._keep(value)

    def _keep(self, value: Value) -> Value:
        self.variation.note(value, self.block)
        return super().add(value)

    def _regroup(self, step: Value) -> Value:
        address = self._address(step.args[0]).after(step)
        bits = step.type.bits
        takes_offset = bits == 64 and self.has_scalar_base and self.variation.rank(address.base) & 1 == 0
        sum = self._sum(address, True)
        per_lane = [term for term in sum.terms if term.rank & 1]
        if bits == 32:
            pointer = self._chain(address.base, sum.terms)
        elif takes_offset and _are_small(per_lane) and (self.block.loop is not None or not _are_costly(sum.terms)):
            small = [term for term in sum.terms if term.rank & 1 or _are_small([term])]
            small = small if _are_small(small) else per_lane
            pointer = self._chain(address.base, [term for term in sum.terms if term not in small])
            pointer = self._small_step(pointer, small)
        else:
            sum = self._sum(address, False)
            pointer = self._chain(address.base, sum.terms)
        constant = signed(sum.constant & ((1 << bits) - 1), bits)
        return self._step(pointer, const_int(int_type(bits), constant), 1) if constant else pointer

    def _address(self, pointer: Value) -> Address:
        known = self.addresses.get(pointer)
        return Address(pointer, 0, []) if known is None or len(known.terms) >= _MOST_TERMS else known

    def _align(self, pointer: Value) -> int:
        return self.alignments.get(pointer) or _own_align(pointer)

    def _sum(self, address: Address, by_rank: bool) -> Sum:
        sum = Sum(address.base.type.bits, self.ranges, self.variation, by_rank)
        sum.constant = address.offset
        for index, stride in address.terms:
            sum.add(index, ir.SEXT, stride)
        sum.terms = sorted([term for term in sum.terms if term.scale], key=_order)
        return sum

    def _chain(self, pointer: Value, terms: list[Term]) -> Value:
        type = int_type(pointer.type.bits)
        for term in terms:
            index = self.resize(term.value, type, term.extension)
            if not 0 < term.scale < _SMALL:
                pointer = self._step(pointer, self.with_constant(ir.MUL, index, term.scale), 1)
            else:
                pointer = self._step(pointer, index, term.scale)
        return pointer

    def _small_step(self, pointer: Value, terms: list[Term]) -> Value:
        unit = 0
        for term in terms:
            unit = gcd(unit, term.scale)
        total: Value | None = None
        for term in terms:
            part = self._scaled(self.resize(term.value, I32, term.extension), term.scale // unit)
            total = part if total is None else self.binary(ir.ADD, total, part)
        return (
            pointer if total is None else self._step(pointer, self.resize(self._scaled(total, unit), int_type(64)), 1)
        )

    def _scaled(self, value: Value, scale: int) -> Value:
        if scale == 1:
            return value
        if scale & (scale - 1) == 0:
            return self.with_constant(ir.SHL, value, scale.bit_length() - 1)
        return self.with_constant(ir.MUL, value, scale)

    def _step(self, pointer: Value, index: Value, stride: int) -> Value:
        step = Value(ir.GEP, pointer.type, [pointer, index])
        step.item_type = self.strides.get(stride) or self.strides.setdefault(stride, array_type(I8, stride))
        step = self._keep(step)
        self.addresses[step] = self._address(pointer).after(step)
        self.alignments[step] = common_align(self._align(pointer), stride * known_factor(index))
        return step


def _order(term: Term) -> int:
    return term.rank << 32 | term.value.id + 1


def _are_costly(terms: list[Term]) -> bool:
    """Each uniform term that has to be widened takes four scalar instructions; the whole sum would take one."""
    widened = [term for term in terms if term.value.type.bits < 64 and not _are_small([term])]
    return len(widened) > 1 and any([term.rank & 1 for term in terms])


def _are_small(terms: list[Term]) -> bool:
    return all(term.bounds.low >= 0 for term in terms) and sum([term.bounds.high for term in terms]) < _SMALL


def _own_align(base: Value) -> int:
    if base.op == ir.ADDRSPACECAST and base.type.bits == base.args[0].type.bits:
        base = base.args[0]
    if isinstance(base, Argument):
        return min(int(base.attributes.get("align") or "1"), _WIDEST_ALIGN)
    return min(max(base.align, 1), _WIDEST_ALIGN) if base.op == ir.GLOBAL_VARIABLE or base.op == ir.ALLOCA else 1

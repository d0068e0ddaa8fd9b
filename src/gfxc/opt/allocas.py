"""Keeping allocas in values instead of memory.

One that is reached only at constant offsets is cut into cells wherever an access begins or ends, and each cell
becomes a variable. A small one with variable offsets becomes one vector.
"""

from __future__ import annotations

from math import gcd
from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import I32, POINTER, Type, int_type, vector_type
from gfxc.ir.values import Function, Value, const_int, poison
from gfxc.opt.addresses import Address, is_step, pointer_index
from gfxc.opt.builder import Expander, member_count, member_offset, member_type
from gfxc.opt.edit import remove, replace
from gfxc.opt.effects import remove_dead_code
from gfxc.opt.variables import Variables

_MOST_VECTOR_BYTES: Final = 64
_MOST_VECTOR_ELEMENTS: Final = 16
_LARGEST_ACCESS: Final = 1024
_MOST_TERMS: Final = 8


class _Slot:
    def __init__(self, size: int) -> None:
        self.size = size
        self.stays = False  # in memory
        self.accesses: list[tuple[int, Type]] = []  # offset and type, with aggregates taken apart
        self.indexed = False
        self.granule = 8  # divides every offset and every scalar's size
        self.cells: dict[int, int] = {}  # offset: variable. An indexed slot has one, at 0.

    def note(self, offset: int, type: Type) -> None:
        if type.is_aggregate:
            for index in range(member_count(type)):
                self.note(offset + member_offset(type, index), member_type(type, index))
        else:
            self.accesses.append((offset, type))
            self.granule = gcd(self.granule, gcd(offset, gcd(type.store_size, type.scalar.store_size)))


def promote_allocas(function: Function, with_vectors: bool) -> bool:
    """Say whether any was promoted. The body must be sorted and have no unreachable blocks."""
    function.number()
    slots: dict[Value, _Slot] = {}
    addresses: list[Address | None] = [None] * function.value_count
    for value in function.body[0].instructions:
        if value.op == ir.ALLOCA and value.args[0].op == ir.CONST_INT:
            assert value.item_type is not None
            slots[value] = _Slot(value.item_type.size * value.args[0].imm)
            addresses[value.id] = Address(value, 0, [])
    if not slots:
        return False
    _find_accesses(function, slots, addresses)
    variables = Variables()
    for slot in slots.values():
        if slot.indexed and not slot.stays:
            slot.stays = not (with_vectors and _plan_vector(slot, variables))
        elif not slot.stays:
            _plan_cells(slot, variables)
    if all(slot.stays for slot in slots.values()):
        return False
    _Promotion(slots, addresses, variables).run(function)
    variables.to_ssa(function)
    remove_dead_code(function)
    return True


def _find_accesses(function: Function, slots: dict[Value, _Slot], addresses: list[Address | None]) -> None:
    for block in function.body:
        for value in block.instructions:
            if is_step(value) and value.args[0].id >= 0:
                address = addresses[value.args[0].id]
                if address is not None and len(address.terms) <= _MOST_TERMS:
                    addresses[value.id] = address.after(value)
    for block in function.body:
        for value in block.instructions:
            for index in range(len(value.args)):
                id = value.args[index].id
                address = None if id < 0 else addresses[id]
                if address is not None and addresses[value.id] is None:
                    _note_use(slots[address.base], address, value, index)


def _note_use(slot: _Slot, address: Address, user: Value, index: int) -> None:
    if (user.op != ir.LOAD and user.op != ir.STORE) or index != pointer_index(user) or user.flags & ir.VOLATILE:
        slot.stays = True
        return
    type = user.type if user.op == ir.LOAD else user.args[0].type
    outside = not address.terms and not 0 <= address.offset <= slot.size - type.store_size
    if outside or type.store_size > _LARGEST_ACCESS:
        slot.stays = True
        return
    slot.note(address.offset, type)
    for _, stride in address.terms:
        slot.indexed = True
        slot.granule = gcd(slot.granule, max(gcd(stride, 8), min(user.align, address.base.align)))


def _plan_cells(slot: _Slot, variables: Variables) -> None:
    change: dict[int, int] = {}  # at an offset, in the number of accesses that cover it
    types: dict[tuple[int, int], Type] = {}
    for offset, type in slot.accesses:
        end = offset + type.store_size
        change[offset] = change.get(offset, 0) + 1
        change[end] = change.get(end, 0) - 1
        known = types.get((offset, end))
        if known is None or known.bits < type.bits or (type.kind == POINTER and known.bits == type.bits):
            types[offset, end] = type
    cuts = sorted(change)
    covering = 0
    for index in range(len(cuts) - 1):
        start, end = cuts[index], cuts[index + 1]
        covering += change[start]
        if covering:
            exact = types.get((start, end))
            if exact is None or (exact.bits % 8 and len(cuts) > 2):  # a wider access may use its spare bits
                exact = _units(end - start, gcd(end - start, 4))
            slot.cells[start] = variables.declare(exact)


def _plan_vector(slot: _Slot, variables: Variables) -> bool:
    count = slot.size // slot.granule
    if slot.size > _MOST_VECTOR_BYTES or not 0 < count <= _MOST_VECTOR_ELEMENTS:
        return False
    element = slot.accesses[0][1].scalar if slot.accesses else I32
    if element.bits != slot.granule * 8 or element.kind == POINTER:
        element = int_type(slot.granule * 8)
    slot.cells[0] = variables.declare(vector_type(element, count))
    return True


def _units(size: int, unit: int) -> Type:
    """`size` bytes as integers of `unit` bytes."""
    return int_type(unit * 8) if size == unit else vector_type(int_type(unit * 8), size // unit)


class _Promotion(Expander):
    def __init__(self, slots: dict[Value, _Slot], addresses: list[Address | None], variables: Variables) -> None:
        super().__init__()
        self.slots = slots
        self.addresses = addresses
        self.variables = variables

    def expand(self, value: Value) -> None:
        if value.op != ir.LOAD and value.op != ir.STORE:
            return
        id = value.args[pointer_index(value)].id
        address = None if id < 0 else self.addresses[id]
        if address is None or self.slots[address.base].stays:
            return
        if value.op == ir.LOAD:
            replace(value, self._load(address, address.offset, value.type))
        else:
            self._store(address, address.offset, value.args[0])
            remove(value)

    def _load(self, address: Address, offset: int, type: Type) -> Value:
        slot = self.slots[address.base]
        if type.is_aggregate:
            result = poison(type)
            for index in range(member_count(type)):
                member = self._load(address, offset + member_offset(type, index), member_type(type, index))
                result = self.with_member(result, member, index)
            return result
        if not slot.indexed:
            return self._join([self._read(cell) for cell in self._cells(slot, offset, type.store_size)], type)
        vector = self._read(slot.cells[0])
        places = self._places(address, offset, type.store_size, slot.granule)
        return self._join([self.emit(ir.EXTRACTELEMENT, vector.type.element, [vector, at]) for at in places], type)

    def _store(self, address: Address, offset: int, value: Value) -> None:
        slot = self.slots[address.base]
        type = value.type
        if type.is_aggregate:
            for index in range(member_count(type)):
                self._store(address, offset + member_offset(type, index), self.member(value, index))
        elif slot.indexed:
            vector = self._read(slot.cells[0])
            start = 0
            for place in self._places(address, offset, type.store_size, slot.granule):
                part = self._part(value, start, vector.type.element)
                vector = self.emit(ir.INSERTELEMENT, vector.type, [vector, part, place])
                start += slot.granule
            self.add(self.variables.write(slot.cells[0], vector))
        else:
            start = 0
            for cell in self._cells(slot, offset, type.store_size):
                part = self._part(value, start, self.variables.types[cell])
                self.add(self.variables.write(cell, part))
                start += part.type.store_size

    def _read(self, cell: int) -> Value:
        return self.add(self.variables.read(cell))

    def _cells(self, slot: _Slot, offset: int, size: int) -> list[int]:
        cells: list[int] = []
        end = offset + size
        while offset < end:
            cells.append(slot.cells[offset])
            offset += self.variables.types[cells[-1]].store_size
        return cells

    def _places(self, address: Address, offset: int, size: int, granule: int) -> list[Value]:
        """The indices of the vector's elements that an access covers."""
        unit = granule if all(stride % granule == 0 for _, stride in address.terms) else 1
        first: Value | None = None
        for index, stride in address.terms:
            term = self.resize(index, I32, ir.SEXT)
            if stride != unit:
                term = self.with_constant(ir.MUL, term, stride // unit)
            first = term if first is None else self.binary(ir.ADD, first, term)
        steps = range(offset // granule, (offset + size) // granule)
        if first is None:
            return [const_int(I32, step) for step in steps]
        if unit != granule:
            first = self.with_constant(ir.ASHR, first, granule.bit_length() - 1)
        return [self.with_constant(ir.ADD, first, step) if step else first for step in steps]

    def _join(self, parts: list[Value], type: Type) -> Value:
        """The value whose bytes are those of `parts`."""
        if len(parts) == 1:
            return self.reinterpret(parts[0], type)
        unit = 8
        for part in parts:
            unit = gcd(unit, part.type.store_size)
        result = poison(type if type.scalar.bits == unit * 8 else _units(type.store_size, unit))
        place = 0
        for part in parts:
            for start in range(0, part.type.store_size, unit):
                result = self.with_element(result, self._part(part, start, result.type.element), place)
                place += 1
        return self.reinterpret(result, type)

    def _part(self, value: Value, start: int, type: Type) -> Value:
        """The value of `type` at `start` in the bytes of `value`."""
        size = type.store_size
        whole = value.type.store_size
        if size == whole:
            return self.reinterpret(value, type)
        unit = gcd(gcd(start, size), gcd(whole, 8))
        if value.type.scalar.bits != unit * 8:
            value = self.reinterpret(value, _units(whole, unit))
        return self._join([self.element(value, place) for place in range(start // unit, (start + size) // unit)], type)

"""Loads, stores, atomics and fences."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.types import Type
from gfxc.ir.values import Value
from gfxc.lower import layout, wide
from gfxc.lower.addresses import Operands, operands, vector_unit
from gfxc.lower.bytes import bytes_of, gather_all
from gfxc.lower.context import Context, Pointer
from gfxc.lower.divergence import SCALAR
from gfxc.lower.dwords import limit
from gfxc.lower.masks import mask_to_bit
from gfxc.lower.scalar_state import restore_m0, set_m0
from gfxc.lower.survey import ANYTHING, segment_offset
from gfxc.machine import memory_model as model
from gfxc.machine.accesses import access_op, widest_access
from gfxc.machine.inst import GDS, IDXEN
from gfxc.machine.ssa import KEEP, MACHINE, ORDERED, SGPR, UNDEFINED, VGPR, Access, Node, Temp
from gfxc.opt.atomics import atomic_instruction, atomic_unit
from gfxc.opt.builder import common_align, member_count, member_offset, member_type
from gfxc.target import isa
from gfxc.target.op import BUFFER, CAN_DISCARD, DS, FLAT, SMEM, Op

_SYNCHRONISED: Final = {"global": model.GLOBAL_MEMORY, "local": model.LOCAL_MEMORY}


class Place:
    """Memory to read or write, with what is known about it."""

    def __init__(self, cx: Context, pointer: Pointer, space: int, align: int) -> None:
        self.cx = cx
        self.pointer = pointer
        self.space = types.memory_space(space)
        self.align = align
        self.unit = SMEM  # until `use_vector_unit`
        self.root = ANYTHING
        self.invariant = False
        self.start_in_dword = 0  # for the scalar unit, which reads whole dwords
        self.readable = 0  # how many bytes from the pointer on are known to exist
        self.stays_whole = False  # its accesses are neither narrowed nor joined
        self.bits = 0
        self.flags = 0

    def use_vector_unit(self) -> Place:
        self.unit = vector_unit(self.cx, self.space, self.pointer)
        return self

    def load(self, type: Type, offset: int = 0) -> list[Temp]:
        """The value as a member: an i1 is a dword."""
        b = self.cx.b
        if type.is_aggregate:
            members: list[Temp] = []
            for index in range(member_count(type)):
                members.extend(self.load(member_type(type, index), offset + member_offset(type, index)))
            return members
        size = type.store_size
        if size & 3 and type.kind == types.VECTOR and not self.flags and self.space < types.BUFFER_POINTER:
            if common_align(self.align, offset) >= 4 and size > 2:
                size += -size & 3  # the vector's own padding
        skipped = (offset + self.start_in_dword) & 3 if self.unit == SMEM else 0
        bits = self._load_bytes(offset - skipped, size + skipped + (-(size + skipped) & 3 if self.unit == SMEM else 0))
        if skipped:
            bits = gather_all(b, bytes_of(bits, skipped, size))
        return layout.from_bits(b, bits, type) if type.kind == types.VECTOR else bits

    def _load_bytes(self, offset: int, size: int) -> list[Temp]:
        b = self.cx.b
        dwords: list[Temp] = []
        odd_bytes: list[int] = []
        done = 0
        while done < size:
            count = self._widest(offset + done, size - done)
            node = self.instruction(access_op(self.unit, count, False), offset + done, count, [])
            loaded = b.routine.define(node, SGPR if self.unit == SMEM else VGPR, (count + 3) >> 2)
            if count < 4:
                limit(loaded[0], 8 * count)
            if odd_bytes or (count < 4 and done + count < size):
                odd_bytes.extend(bytes_of(loaded, 0, count))
            else:
                dwords.extend(loaded)
            done += count
        return dwords + gather_all(b, odd_bytes) if odd_bytes else dwords

    def store(self, value: list[Temp], type: Type, offset: int = 0) -> None:
        """Of a member."""
        b = self.cx.b
        if type.is_aggregate:
            start = 0
            for index in range(member_count(type)):
                member = member_type(type, index)
                end = start + layout.dwords(member)
                self.store(value[start:end], member, offset + member_offset(type, index))
                start = end
            return
        bits = layout.to_bits(b, value, type) if type.kind == types.VECTOR else value
        if type.bits & 7:
            bits = wide.extended(b, bits, type.bits, False)
        done = 0
        while done < type.store_size:
            count = self._widest(offset + done, type.store_size - done)
            if done & 3 or count < 4:
                data = gather_all(b, bytes_of(bits, done, count))
            else:
                data = bits[done >> 2 : (done + count) >> 2]
            if self.flags or data[0].file != UNDEFINED or data.count(b.undefined) < len(data):
                self.instruction(access_op(self.unit, count, True), offset + done, count, [data]).flags |= KEEP
            done += count

    def _widest(self, offset: int, most: int) -> int:
        return widest_access(self.cx.target, self.unit, self.space, most, common_align(self.align, offset))

    def address(self, offset: int) -> Operands:
        return operands(self.cx, self.unit, self.space, self.pointer, offset)

    def instruction(self, op: Op, offset: int, size: int, data: list[list[Temp]]) -> Node:
        address = self.address(offset)
        access = Access(self.space, self.root, size, common_align(self.align, offset))
        access.offset = address.offset
        access.address_dwords = len(address.args)
        # A buffer's range is checked by the dword, or with an index by the access.
        if self.stays_whole or (self.space >= types.BUFFER_POINTER and (size < 4 or address.bits & IDXEN)):
            access.address_dwords = 0
        access.invariant = self.invariant
        if self.readable:
            access.readable_end = address.offset - offset + self.readable
        if self.space == types.CONSTANT or self.space >= types.CONSTANT_32BIT:
            access.space = types.GLOBAL
        for operand in data:
            address.args.extend(operand)
            address.widths.append(len(operand))
        if self.space == types.REGION:
            stated = self.cx.function.attributes.integers("amdgpu-gds-size")
            set_m0(self.cx.b, self.cx.b.constant(self.cx.gds_size + sum(stated)))
            self.flags |= ORDERED
            self.bits |= GDS
        node = self.cx.b.place(MACHINE, op, address.args, address.offset, self.flags)
        if self.space == types.REGION:
            restore_m0(self.cx.b)
        node.widths = address.widths
        node.bits = address.bits | self.bits | (model.INVARIANT if self.invariant and self.unit == SMEM else 0)
        if self.unit == FLAT and self.space != types.FLAT:
            node.bits |= model.GLOBAL_ONLY
        node.access = access
        return node


def _place_of(cx: Context, access: Value, pointer: Value) -> Place:
    place = Place(cx, cx.pointer(pointer), pointer.type.space, access.align)
    place.root = cx.survey.root(pointer)
    return place


def _begin(cx: Context, place: Place, access: Value, kind: int, ordering: int) -> list[model.Step]:
    """Emit what the memory model wants before an access, and return what it wants after."""
    volatile = access.flags & ir.VOLATILE != 0
    nontemporal = access.attached("nontemporal") is not None
    last_use = access.attached("amdgpu.last.use") is not None
    if not (volatile or nontemporal or last_use) and ordering == ir.NOT_ATOMIC:
        return []
    moved = access if access.op == ir.LOAD else access.args[0 if access.op == ir.STORE else -1]
    if ordering != ir.NOT_ATOMIC and not moved.type.store_size <= min(access.align, 8):
        raise cx.refusal("an atomic access must be of at most 8 bytes, and aligned to its size")
    before, place.bits, after = model.plan_access(
        cx.target, kind, place.space, ordering, access.scope, volatile, nontemporal, last_use
    )
    if volatile or ordering != ir.NOT_ATOMIC:
        place.flags = KEEP | ORDERED
    emit_steps(cx, before)
    return after


def emit_steps(cx: Context, steps: list[model.Step]) -> None:
    for op, imm, bits in steps:
        cx.b.place(MACHINE, op, [], imm, KEEP | ORDERED).bits = bits


def lower_load(cx: Context, load: Value) -> list[Temp]:
    place = _place_of(cx, load, load.args[0])
    place.invariant = cx.survey.is_invariant(load)
    # A uniform i1 is SCALAR whichever unit loads it.
    if cx.divergence.levels[load.id] == SCALAR and (load.type is not types.I1 or cx.survey.suits_scalar_unit(load)):
        place.start_in_dword = max(segment_offset(load.args[0]), 0) & 3
        value = place.load(load.type)
    else:
        after = _begin(cx, place.use_vector_unit(), load, model.PLAIN_LOAD, load.ordering)
        value = place.load(load.type)
        emit_steps(cx, after)
    return layout.from_member(cx.b, value, load.type)


def lower_store(cx: Context, store: Value) -> None:
    value = cx.member(store.args[0])
    place = _place_of(cx, store, store.args[1]).use_vector_unit()
    after = _begin(cx, place, store, model.PLAIN_STORE, store.ordering)
    place.store(value, store.args[0].type)
    emit_steps(cx, after)


def lower_atomic(cx: Context, atomic: Value, is_used: bool) -> list[Temp]:
    """An atomicrmw or a cmpxchg that the processor has."""
    b = cx.b
    place = _place_of(cx, atomic, atomic.args[0]).use_vector_unit()
    place.unit = atomic_unit(cx.target, place.space)
    op = atomic_instruction(cx.target, atomic, place.unit, is_used)
    assert op is not None
    returns = len(op.dsts) > 0 and (
        is_used or place.unit == DS or not isa.encoding(cx.target, op).abilities & CAN_DISCARD
    )
    operand = cx.get(atomic.args[-1])
    data = [operand]
    ordering = atomic.ordering
    if atomic.op == ir.CMPXCHG:
        expected = cx.get(atomic.args[1])
        data = [expected, operand] if place.unit == DS else [operand + expected]
        ordering = model.merged_ordering(ordering, atomic.imm)
    after = _begin(cx, place, atomic, model.RETURNING_ATOMIC if returns else model.SILENT_ATOMIC, ordering)
    node = place.instruction(op, 0, 4 * len(operand), data)
    old = [b.undefined] * len(operand)
    if returns:
        # A buffer atomic returns its result in the registers of its data.
        old = b.routine.define(node, VGPR, len(data[0] if place.unit == BUFFER else operand))[: len(operand)]
    emit_steps(cx, after)
    if atomic.op != ir.CMPXCHG:
        return old
    return old + [mask_to_bit(b, wide.compare_integers(b, ir.EQ, old, cx.get(atomic.args[1]), 32 * len(old)))]


def lower_fence(cx: Context, fence: Value) -> None:
    memories = 0
    annotation = fence.attached("mmra")
    if annotation is not None:
        for tag in [annotation, *annotation.items]:
            words = [] if tag is None else [item.text for item in tag.items if item is not None]
            if len(words) == 2 and words[0] in ("amdgpu-synchronize-as", "amdgpu-as"):
                memories |= _SYNCHRONISED.get(words[1], model.ALL_MEMORIES)
    steps = model.plan_fence(cx.target, fence.ordering, fence.scope, memories or model.ALL_MEMORIES)
    # Even a fence that needs no instruction keeps accesses on their sides of it.
    emit_steps(cx, steps or [(model.WAIT, 0, 0)])

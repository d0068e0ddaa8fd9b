"""Buffer resources, and the loads, stores and atomics that go through them; and the other atomic intrinsics."""

from __future__ import annotations

from typing import Final

from gfxc.binary.encoding_formats import formats_of
from gfxc.ir import types
from gfxc.ir.intrinsics import suffix
from gfxc.ir.opcodes import NOT_ATOMIC, SYSTEM
from gfxc.ir.values import Call
from gfxc.lower import layout
from gfxc.lower.addresses import Operands, buffer_operands
from gfxc.lower.availability import lacking, require
from gfxc.lower.context import Context, Pointer
from gfxc.lower.divergence import DIVERGENT
from gfxc.lower.dwords import binary, with_constant
from gfxc.lower.memory import Place, emit_steps
from gfxc.machine import memory_model as model
from gfxc.machine.accesses import access_op
from gfxc.machine.inst import DLC, GLC, HINT_SHIFT, SC1, SCOPE_SHIFT, SLC
from gfxc.machine.ssa import ADD, AND, CONSTANT, KEEP, NO_TEMPS, OR, ORDERED, SHL, VGPR, Node, Temp
from gfxc.target import isa
from gfxc.target.atomics import native_atomic
from gfxc.target.op import BUFFER, CAN_DISCARD, FLAT, GLOBAL, SMEM, Op
from gfxc.target.processors import Target

_VOLATILE: Final = 1 << 31  # in the last argument of each access
_OPERATIONS: Final = {
    "swap": "xchg", "cmpswap": "cmpxchg", "smin": "min", "smax": "max", "inc": "uinc_wrap", "dec": "udec_wrap",
    "cond.sub.u32": "usub_cond", "sub.clamp.u32": "usub_sat",
}  # fmt: skip


def make_resource(cx: Context, call: Call) -> list[Temp]:
    b = cx.b
    base = cx.get(call.args[0])
    if len(base) != 2 or call.type.space < types.BUFFER_POINTER:
        raise cx.refusal("llvm.amdgcn.make.buffer.rsrc makes a pointer of address space 7, 8 or 9 from one of 64 bits")
    stride = with_constant(b, SHL, cx.dword(call.args[1]), 16)
    high = binary(b, OR, with_constant(b, AND, base[1], 0xFFFF), stride)
    return [b.zero] * (layout.dwords(call.type) - 4) + [base[0], high, cx.dword(call.args[2]), cx.dword(call.args[3])]


def cache_bits(target: Target, policy: int) -> int:
    """Inst.bits, from the argument that LLVM calls aux."""
    if target.has("scope_field"):
        return (policy & 7) << HINT_SHIFT | (policy >> 3 & 3) << SCOPE_SHIFT
    bits = (GLC if policy & 1 else 0) | (SLC if policy & 2 else 0)
    if policy & 4 and target.has("wave32"):
        bits |= DLC
    return bits | SC1 if policy & 16 and target.has("unified_agprs") else bits


class BufferPlace(Place):
    """What an intrinsic's arguments name: from `first` on, a resource, for "struct" an index, and two offsets."""

    def __init__(self, cx: Context, call: Call, first: int, skipped: int = 0) -> None:
        """`skipped` arguments stand between the resource and the rest."""
        place = first + 1 + skipped
        has_index = call.intrinsic.startswith("amdgcn.struct.")
        self.resource = cx.get(call.args[first])
        self.index = cx.dword(call.args[place]) if has_index else None
        self.scalar_offset = cx.dword(call.args[place + has_index + 1])
        super().__init__(cx, Pointer([cx.dword(call.args[place + has_index])], None, 0), types.BUFFER_RESOURCE, 4)
        policy = call.args[-2].imm
        self.unit = BUFFER
        self.folds = not call.intrinsic.endswith("lds")
        self.bits = cache_bits(cx.target, policy)
        self.stays_whole = policy & (64 if cx.target.has("scope_field") else 8) != 0  # it is swizzled
        self.is_volatile = policy & _VOLATILE != 0
        self.invariant = call.attached("invariant.load") is not None
        if self.is_volatile or ".atomic.buffer." in call.intrinsic:
            self.flags = KEEP | ORDERED

    def address(self, offset: int) -> Operands:
        start = self.pointer.base[0]
        return buffer_operands(self.cx, self.resource, self.index, start, offset, self.scalar_offset, self.folds)

    def begin(self, kind: int) -> list[model.Step]:
        """Emits what a volatile access needs before it, and returns what it needs after."""
        before, bits, after = model.plan_access(
            self.cx.target, kind, types.GLOBAL, NOT_ATOMIC, SYSTEM, self.is_volatile
        )
        self.bits |= bits
        emit_steps(self.cx, before)
        return after


def load(cx: Context, call: Call) -> list[Temp]:
    place = BufferPlace(cx, call, 0)
    after = place.begin(model.PLAIN_LOAD)
    value = place.load(call.type)
    emit_steps(cx, after)
    return value


def store(cx: Context, call: Call) -> list[Temp]:
    place = BufferPlace(cx, call, 1)
    after = place.begin(model.PLAIN_STORE)
    place.store(cx.member(call.args[0]), call.args[0].type)
    emit_steps(cx, after)
    return NO_TEMPS


def _native(cx: Context, call: Call, unit: int, operation: str, returns: bool) -> Op:
    type = suffix(call.type) if operation[0] == "f" else f"i{call.type.bits}"
    op = native_atomic(cx.target, unit, operation, type, returns)
    if op is None:
        form = f"on {call.type}" + (" with a result" if returns else "")
        raise lacking(cx, lambda target: native_atomic(target, unit, operation, type, returns) is not None, form)
    return op


def atomic(cx: Context, call: Call) -> list[Temp]:
    b = cx.b
    name = call.intrinsic.partition(".atomic.")[2]
    is_used = cx.survey.is_used[call.id]
    op = _native(cx, call, BUFFER, _OPERATIONS.get(name, name), is_used)
    operand = cx.get(call.args[0])
    data = operand + cx.get(call.args[1]) if name == "cmpswap" else operand
    place = BufferPlace(cx, call, 2 if name == "cmpswap" else 1)
    # The encoder says whether it returns, with the bit that is GLC elsewhere.
    place.bits &= ~(GLC | DLC | 1 << HINT_SHIFT | (0 if cx.target.has("scope_bits") else SC1))
    place.flags |= KEEP
    node = place.instruction(op, 0, 4 * len(operand), [data])
    if is_used or not isa.encoding(cx.target, op).abilities & CAN_DISCARD:
        return b.routine.define(node, VGPR, len(data))[: len(operand)]
    return [b.undefined] * len(operand)


class _ScalarBufferPlace(Place):
    def __init__(self, cx: Context, call: Call) -> None:
        super().__init__(cx, Pointer([cx.b.scalar(cx.dword(call.args[1]))], None, 0), types.GLOBAL, 4)
        self.resource = cx.b.scalars(cx.get(call.args[0]))
        self.invariant = self.stays_whole = True
        if cx.target.has("flat") and not cx.target.has("addr64"):  # the first scalar units have no cache bits
            self.bits = cache_bits(cx.target, call.args[2].imm) & ~(SLC | SC1 | 4 << HINT_SHIFT)

    def address(self, offset: int) -> Operands:
        b = self.cx.b
        start = with_constant(b, ADD, self.pointer.base[0], offset)
        highest = formats_of(b.target).offset_range(_scalar_load(4))[1]
        if start.file == CONSTANT and start.value & 3 == 0 and start.value <= highest:
            return Operands(SMEM, self.resource + [b.routine.absent], [4, 1], start.value)
        return Operands(SMEM, self.resource + [start], [4, 1], 0)

    def instruction(self, op: Op, offset: int, size: int, data: list[list[Temp]]) -> Node:
        return super().instruction(_scalar_load(size), offset, size, data)


def _scalar_load(size: int) -> Op:
    return isa.op("s_buffer" + access_op(SMEM, size, False).name[1:])


def scalar_load(cx: Context, call: Call) -> list[Temp]:
    """The vector unit stands in where lanes differ, and for less than a dword."""
    if cx.divergence.levels[call.id] != DIVERGENT and call.type.store_size & 3 == 0:
        return _ScalarBufferPlace(cx, call).load(call.type)
    place = BufferPlace(cx, call, 0)
    place.scalar_offset = cx.b.zero
    place.invariant = True
    return place.load(call.type)


def global_atomic(cx: Context, call: Call) -> list[Temp]:
    """Those that take a pointer and have no atomicrmw: ordered.add.b64, fmin.num and fmax.num."""
    pointer, operand = call.args[0], cx.get(call.args[1])
    space = pointer.type.space
    if pointer.type.bits != 64:
        raise cx.refusal(f"llvm.{call.intrinsic} cannot reach address space {space}")
    if call.intrinsic.endswith("b64"):
        op = require(cx, "global_atomic_ordered_add_b64")
    else:
        op = _native(cx, call, FLAT if space == types.FLAT else GLOBAL, call.intrinsic.split(".")[-2], True)
    place = Place(cx, cx.pointer(pointer), space, 4 * len(operand)).use_vector_unit()
    place.flags = KEEP | ORDERED
    return cx.b.routine.define(place.instruction(op, 0, 4 * len(operand), [operand]), VGPR, len(operand))

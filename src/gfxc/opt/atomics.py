"""Atomics that the processor cannot do in one instruction, as plain accesses or compare-and-swap loops."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.float_mode import FloatMode
from gfxc.ir.intrinsics import suffix
from gfxc.ir.spelling import RMW_NAMES
from gfxc.ir.types import (
    BUFFER_POINTER,
    F32,
    FLAT,
    GLOBAL,
    I1,
    I32,
    LOCAL,
    PRIVATE,
    REGION,
    Type,
    int_type,
    memory_space,
    pointer_type,
    struct_type,
)
from gfxc.ir.upgrade import IntrinsicCalls
from gfxc.ir.values import Block, Call, Function, Value, const_int, poison
from gfxc.opt.addresses import pointer_index
from gfxc.opt.builder import Expander
from gfxc.opt.clone import copy_instruction
from gfxc.opt.edit import new_phi, replace
from gfxc.opt.effects import count_uses
from gfxc.options import Options
from gfxc.target import op as ops
from gfxc.target.atomics import float_add_keeps_denormals, native_atomic, reaches_remote_memory
from gfxc.target.op import Op
from gfxc.target.processors import Target

_BINARY: Final = {
    ir.RMW_ADD: ir.ADD, ir.RMW_SUB: ir.SUB, ir.RMW_AND: ir.AND, ir.RMW_OR: ir.OR, ir.RMW_XOR: ir.XOR,
    ir.RMW_FADD: ir.FADD, ir.RMW_FSUB: ir.FSUB,
}  # fmt: skip
_INTRINSIC: Final = {
    ir.RMW_MAX: "smax", ir.RMW_MIN: "smin", ir.RMW_UMAX: "umax", ir.RMW_UMIN: "umin", ir.RMW_USUB_SAT: "usub.sat",
    ir.RMW_FMAX: "maxnum", ir.RMW_FMIN: "minnum", ir.RMW_FMAXIMUM: "maximum", ir.RMW_FMINIMUM: "minimum",
}  # fmt: skip
_FAILURE_ORDERING: Final = {ir.RELEASE: ir.MONOTONIC, ir.ACQ_REL: ir.ACQUIRE}

# Why an atomic cannot be one instruction
_NO_INSTRUCTION: Final = "the processor has no such instruction for this type and address space"
_NEEDS_RESULT: Final = "its result is used, and the processor's instruction returns none"
_FLUSHES: Final = "the processor's instruction flushes denormals, which this function keeps"
_MAY_BE_REMOTE: Final = "the memory may be fine-grained or remote, where the processor's instruction does not work"


def atomic_instruction(target: Target, atomic: Value, unit: int, returns: bool) -> Op | None:
    """`native_atomic` for an atomicrmw or cmpxchg. After `expand_atomics` there is one on `atomic_unit`."""
    type = atomic.args[1].type
    if atomic.op == ir.CMPXCHG or atomic.imm == ir.RMW_XCHG:
        return native_atomic(target, unit, "cmpxchg" if atomic.op == ir.CMPXCHG else "xchg", f"i{type.bits}", returns)
    return native_atomic(target, unit, RMW_NAMES[atomic.imm], suffix(type), returns)


def atomic_unit(target: Target, space: int) -> int:
    if space == LOCAL or space == REGION:
        return ops.DS
    if memory_space(space) >= BUFFER_POINTER or not target.has("flat"):
        return ops.BUFFER
    return ops.GLOBAL if space != FLAT and target.has("global") else ops.FLAT


def expand_atomics(function: Function, target: Target, intrinsics: IntrinsicCalls) -> None:
    _Atomics(function, target, intrinsics).run(function)


def _excludes_private(atomic: Value) -> bool:
    ranges = atomic.attached("noalias.addrspace")
    if ranges is None:
        return False
    bounds = [item.value.imm for item in ranges.items if item is not None and item.value is not None]
    return any(bounds[index] <= PRIVATE < bounds[index + 1] for index in range(0, len(bounds) - 1, 2))


def _has_private_memory(function: Function) -> bool:
    return not function.is_kernel or any(
        value.op == ir.ALLOCA for block in function.body for value in block.instructions
    )


class _Atomics(Expander):
    def __init__(self, function: Function, target: Target, intrinsics: IntrinsicCalls) -> None:
        super().__init__()
        self.target = target
        self.intrinsics = intrinsics
        self.uses = count_uses(function)
        self.has_private_memory = _has_private_memory(function)
        self.unsafe_floats = function.attributes.get("amdgpu-unsafe-fp-atomics") == "true"
        self.flushes = FloatMode(function, Options()).flushes_f32

    def expand(self, value: Value) -> None:
        if not ir.LOAD <= value.op <= ir.CMPXCHG or value.ordering == ir.NOT_ATOMIC:
            return
        space = value.args[pointer_index(value)].type.space
        if value.op <= ir.STORE:
            if space == PRIVATE:
                value.ordering = ir.NOT_ATOMIC
                value.scope = ir.SYSTEM
            return
        type = value.args[1].type
        if space == PRIVATE:
            replace(value, self._plain(value, value.args[0]))
        elif type.bits not in (8, 16, 32, 64) or value.align < type.store_size:
            message = f"no instruction is atomic on {type} with an alignment of {value.align}"
            raise self.intrinsics.module.error(value.position, message)
        elif space == FLAT and not self._is_native(value, FLAT) and self._is_native(value, GLOBAL):
            replace(value, self._by_space(value, [LOCAL, PRIVATE] if self._may_be_private(value) else [LOCAL], GLOBAL))
        elif space == FLAT and type.bits == 64 and self._may_be_private(value):
            replace(value, self._by_space(value, [PRIVATE], FLAT))  # scratch keeps the two halves apart
        elif not self._is_native(value, space):
            replace(value, self._shared(value))

    def _may_be_private(self, atomic: Value) -> bool:
        return self.has_private_memory and not _excludes_private(atomic)

    def _is_native(self, atomic: Value, space: int) -> bool:
        return not self._obstacle(atomic, space)

    def _obstacle(self, atomic: Value, space: int) -> str:
        unit = atomic_unit(self.target, space)
        if atomic_instruction(self.target, atomic, unit, self.uses[atomic.id] > 0) is None:
            return _NO_INSTRUCTION if atomic_instruction(self.target, atomic, unit, False) is None else _NEEDS_RESULT
        return "" if unit == ops.DS or atomic.op == ir.CMPXCHG else self._memory_obstacle(atomic)

    def _memory_obstacle(self, atomic: Value) -> str:
        """PCIe carries only exchange, integer add and compare-and-swap; the rest need a promise about the memory."""
        if atomic.imm == ir.RMW_XCHG or atomic.imm == ir.RMW_ADD:
            return ""
        is_float = atomic.type.scalar.is_float
        if is_float and self.unsafe_floats:
            return ""
        if atomic.imm == ir.RMW_FADD and atomic.type is F32 and not float_add_keeps_denormals(self.target):
            if not self.flushes and atomic.attached("amdgpu.ignore.denormal.mode") is None:
                return _FLUSHES
        if atomic.attached("amdgpu.no.fine.grained.memory") is not None:
            return ""
        is_local = atomic.attached("amdgpu.no.remote.memory") is not None
        if is_local and not is_float:
            return ""
        is_near = is_local or atomic.scope & ~ir.ONE_ADDRESS_SPACE != ir.SYSTEM
        return "" if is_near and reaches_remote_memory(self.target) else _MAY_BE_REMOTE

    def _by_space(self, atomic: Value, tested: list[int], otherwise: int) -> Value:
        """Branches on where a flat address points."""
        done = Block("")
        results = []
        ends = []
        for space in tested:
            elsewhere = Block("")
            test = "amdgcn.is.shared" if space == LOCAL else "amdgcn.is.private"
            self.begin_if(self._call(test, I1, [atomic.args[0]]), elsewhere)
            results.append(self._in_space(atomic, space))
            ends.append(self.jump_to(done))
            self.enter(elsewhere)
        results.append(self._in_space(atomic, otherwise))
        ends.append(self.jump_to(done))
        self.enter(done)
        return self.add(new_phi(atomic.type, results, ends)) if self.uses[atomic.id] else poison(atomic.type)

    def _in_space(self, atomic: Value, space: int) -> Value:
        twin = copy_instruction(atomic)
        twin.id = atomic.id
        if space != FLAT:
            twin.args[0] = self.emit(ir.ADDRSPACECAST, pointer_type(space), [atomic.args[0]])
        if space == PRIVATE:
            return self._plain(atomic, twin.args[0])
        return self.add(twin) if self._is_native(twin, space) else self._shared(twin)

    def _plain(self, atomic: Value, pointer: Value) -> Value:
        flags = atomic.flags & ir.VOLATILE
        old = self.load(atomic.args[1].type, pointer, atomic.align, flags)
        if atomic.op == ir.ATOMICRMW:
            self.store(self._operate(atomic.imm, old, atomic.args[1]), pointer, atomic.align, flags)
            return old
        equal = self.compare(ir.EQ, old, atomic.args[1])
        self.store(self.select(equal, atomic.args[2], old), pointer, atomic.align, flags)
        return self._outcome(atomic, old, equal)

    def _outcome(self, cmpxchg: Value, old: Value, equal: Value) -> Value:
        return self.with_member(self.with_member(poison(cmpxchg.type), old, 0), equal, 1)

    def _shared(self, atomic: Value) -> Value:
        field = _Field(self, atomic)
        space = field.pointer.type.space
        loops = self.intrinsics.module.looping_atomics
        if atomic.op == ir.CMPXCHG:
            loops[atomic.position] = self._obstacle(atomic, space)
            return self._compare_field(atomic, field)
        if field.is_partial and atomic.imm in (ir.RMW_AND, ir.RMW_OR, ir.RMW_XOR):
            whole = copy_instruction(atomic)
            whole.type, whole.align, whole.id = I32, 4, atomic.id
            whole.args = [field.pointer, poison(I32)]
            if self._is_native(whole, space):
                whole.args[1] = field.insert(const_int(I32, -1 if atomic.imm == ir.RMW_AND else 0), atomic.args[1])
                return field.extract(self.add(whole))
        loops[atomic.position] = self._obstacle(atomic, space)
        expected = self.begin_loop(self._first_guess(field))
        new = field.insert(expected, self._operate(atomic.imm, field.extract(expected), atomic.args[1]))
        found = self._swap(atomic, field, expected, new)
        self.end_loop(expected, found, self.compare(ir.EQ, found, expected))
        return field.extract(found)

    def _compare_field(self, atomic: Value, field: _Field) -> Value:
        """Try again only if a neighbour changed."""
        guess = self.begin_loop(self._first_guess(field))
        expected = field.insert(guess, atomic.args[1])
        found = self._swap(atomic, field, expected, field.insert(guess, atomic.args[2]))
        old = field.extract(found)
        equal = self.compare(ir.EQ, found, expected)
        self.end_loop(guess, found, self.binary(ir.OR, equal, self.compare(ir.NE, old, atomic.args[1])))
        return self._outcome(atomic, old, equal)

    def _first_guess(self, field: _Field) -> Value:
        return self.load(field.word, field.pointer, field.word.store_size)

    def _swap(self, atomic: Value, field: _Field, expected: Value, new: Value) -> Value:
        swap = self.emit(ir.CMPXCHG, struct_type([field.word, I1]), [field.pointer, expected, new])
        swap.imm = atomic.imm if atomic.op == ir.CMPXCHG else _FAILURE_ORDERING.get(atomic.ordering, atomic.ordering)
        swap.align = field.word.store_size
        swap.ordering = atomic.ordering
        swap.scope = atomic.scope
        swap.flags = atomic.flags & ir.VOLATILE
        return self.member(swap, 0)

    def _call(self, intrinsic: str, type: Type, args: list[Value]) -> Value:
        call = Call(type, args)
        call.position = self.position
        return self.intrinsics.place("llvm." + intrinsic, call, self.block.instructions)

    def _operate(self, operation: int, old: Value, operand: Value) -> Value:
        if operation == ir.RMW_XCHG:
            return operand
        if operation in _BINARY:
            return self.binary(_BINARY[operation], old, operand)
        if operation in _INTRINSIC:
            return self._call(_INTRINSIC[operation], old.type, [old, operand])
        if operation == ir.RMW_NAND:
            return self.with_constant(ir.XOR, self.binary(ir.AND, old, operand), -1)
        if operation == ir.RMW_UDEC_WRAP:
            less = self.with_constant(ir.ADD, old, -1)
            return self.select(self.compare(ir.UGE, less, operand), operand, less)
        reached = self.compare(ir.UGE, old, operand)
        if operation == ir.RMW_UINC_WRAP:
            return self.select(reached, const_int(old.type, 0), self.with_constant(ir.ADD, old, 1))
        return self.select(reached, self.binary(ir.SUB, old, operand), old)


class _Field:
    """Where an atomic's operand lies in the aligned word that compare-and-swap takes."""

    def __init__(self, builder: Expander, atomic: Value) -> None:
        self.builder = builder
        self.type = atomic.args[1].type
        self.word = int_type(max(self.type.bits, 32))
        self.is_partial = self.type.bits < 32
        self.pointer = atomic.args[0]
        self.shift = const_int(I32, 0)
        if self.is_partial and atomic.align < 4:
            place = builder.with_constant(ir.AND, builder.emit(ir.PTRTOINT, I32, [self.pointer]), 3)
            self.pointer = builder.offset(self.pointer, builder.binary(ir.SUB, const_int(I32, 0), place))
            self.pointer.flags = 0
            self.shift = builder.with_constant(ir.SHL, place, 3)

    def extract(self, word: Value) -> Value:
        if self.is_partial:
            word = self.builder.binary(ir.LSHR, word, self.shift)
        return self.builder.reinterpret(word, self.type)

    def insert(self, word: Value, value: Value) -> Value:
        builder = self.builder
        bits = builder.reinterpret(value, self.word)
        if not self.is_partial:
            return bits
        mask = builder.binary(ir.SHL, const_int(I32, (1 << self.type.bits) - 1), self.shift)
        others = builder.binary(ir.AND, word, builder.with_constant(ir.XOR, mask, -1))
        return builder.binary(ir.OR, others, builder.binary(ir.SHL, bits, self.shift))

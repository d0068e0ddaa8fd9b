"""Whether two memory accesses may touch the same bytes."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import CONSTANT, CONSTANT_32BIT, FLAT, LOCAL, PRIVATE, REGION, Type
from gfxc.ir.values import Argument, GlobalVariable, Value
from gfxc.opt.addresses import Address, is_step, pointer_index
from gfxc.opt.edit import resolve
from gfxc.opt.effects import is_plain

_LONGEST_CHAIN: Final = 12
_SEPARATE_SPACES: Final = (LOCAL, PRIVATE, REGION)


class Access:
    """The bytes that a plain load or store touches."""

    def __init__(self, instruction: Value) -> None:
        self.instruction = instruction
        self.type: Type = instruction.type if instruction.op == ir.LOAD else instruction.args[0].type
        pointer = resolve(instruction.args[pointer_index(instruction)])
        self.space = pointer.type.space
        steps: list[Value] = []
        while is_step(pointer) and len(steps) < _LONGEST_CHAIN:
            steps.append(pointer)
            pointer = resolve(pointer.args[0])
        self.address = Address(pointer, 0, [])
        for step in reversed(steps):
            self.address = self.address.after(step)

    @property
    def is_constant(self) -> bool:
        base = self.address.base
        if self.space == CONSTANT or self.space == CONSTANT_32BIT:
            return True
        return isinstance(base, GlobalVariable) and base.is_constant

    def same_start(self, other: Access) -> bool:
        """Whether only constant offsets set them apart."""
        return self.address.base is other.address.base and self.address.terms == other.address.terms

    def may_overlap(self, other: Access) -> bool:
        if self.space != other.space and self.space != FLAT and other.space != FLAT:
            if self.space in _SEPARATE_SPACES or other.space in _SEPARATE_SPACES:
                return False
        if self.same_start(other):
            distance = other.address.offset - self.address.offset
            return -other.type.store_size < distance < self.type.store_size or abs(distance) >> 31 != 0
        return not _are_distinct(self.address.base, other.address.base)


def access_of(instruction: Value) -> Access | None:
    is_access = instruction.op == ir.LOAD or instruction.op == ir.STORE
    return Access(instruction) if is_access and is_plain(instruction) else None


def _is_own_object(base: Value) -> bool:
    """Whether no argument or global can point into it."""
    return base.op == ir.ALLOCA or (isinstance(base, Argument) and base.attributes.has("noalias"))


def _is_sized_variable(base: Value) -> bool:
    """Those of size zero all name the start of dynamic LDS."""
    return isinstance(base, GlobalVariable) and base.op == ir.GLOBAL_VARIABLE and base.value_type.size > 0


def _are_distinct(a: Value, b: Value) -> bool:
    if a is b:
        return False
    if _is_own_object(a):
        return b.op == ir.ALLOCA or b.op == ir.ARGUMENT or _is_sized_variable(b)
    if _is_own_object(b):
        return a.op == ir.ARGUMENT or _is_sized_variable(a)
    return _is_sized_variable(a) and _is_sized_variable(b)

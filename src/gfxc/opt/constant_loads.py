"""What a load from a constant variable gives. The ROCm device libraries choose their code by such loads."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import ARRAY, INT, STRUCT, Type
from gfxc.ir.values import NO_VALUES, GlobalVariable, Value, const_int
from gfxc.opt.addresses import Address, is_step
from gfxc.opt.constants import may_be_overridden

_MOST_STEPS: Final = 4


def loaded_constant(load: Value) -> Value | None:
    """Only for a number that is read as it was written."""
    if load.flags & ir.VOLATILE or load.ordering != ir.NOT_ATOMIC:
        return None
    steps: list[Value] = []
    pointer = load.args[0]
    while is_step(pointer) and len(steps) < _MOST_STEPS:
        steps.append(pointer)
        pointer = pointer.args[0]
    if not isinstance(pointer, GlobalVariable) or pointer.op == ir.ALIAS or not pointer.is_constant:
        return None
    if pointer.initializer is None or pointer.externally_initialized or may_be_overridden(pointer):
        return None
    address = Address(pointer, 0, [])
    for step in reversed(steps):
        address = address.after(step)
    return None if address.terms else _number_at(pointer.initializer, address.offset, load.type)


def _number_at(constant: Value, offset: int, type: Type) -> Value | None:
    while 0 <= offset and offset + type.size <= constant.type.size:
        whole = constant.type
        if constant.op == ir.CONST_INT or constant.op == ir.CONST_FLOAT:
            return constant if whole is type else None
        if constant.op == ir.CONST_ZERO and (type.kind == INT or type.is_float):
            return Value(ir.CONST_INT if type.kind == INT else ir.CONST_FLOAT, type, NO_VALUES)
        if constant.op == ir.CONST_BYTES and type is whole.element:
            return const_int(type, ord(constant.name[offset]))
        if constant.op != ir.CONST_AGGREGATE or not type.size:
            break
        if whole.kind == ARRAY:
            index, offset = divmod(offset, whole.element.size)
        elif whole.kind == STRUCT:
            index = len([start for start in whole.offsets if start <= offset]) - 1
            offset -= whole.offsets[index]
        else:
            break
        constant = constant.args[index]
    return None

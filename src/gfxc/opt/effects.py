"""What an instruction may do besides giving its result, and removal of those that do nothing."""

from __future__ import annotations

from gfxc.ir import intrinsics
from gfxc.ir import opcodes as ir
from gfxc.ir.values import Call, Function, Value


def is_pure(value: Value) -> bool:
    """Whether the instruction is a function of its operands. A division may still need its guard."""
    if ir.ADD <= value.op <= ir.GEP:
        return True
    return isinstance(value, Call) and value.intrinsic != "" and intrinsics.is_pure(value.intrinsic)


def is_plain(access: Value) -> bool:
    """Whether a load or store is neither volatile nor atomic."""
    return access.flags & ir.VOLATILE == 0 and access.ordering == ir.NOT_ATOMIC


def has_side_effects(value: Value) -> bool:
    """Whether the instruction is needed even if its result is not."""
    if value.op <= ir.LOAD:
        return value.op == ir.LOAD and not is_plain(value)
    return not is_pure(value)


def may_change_memory(value: Value) -> bool:
    """Whether the instruction writes memory, or may let this thread see what another wrote."""
    if isinstance(value, Call):
        intrinsic = intrinsics.find(value.intrinsic) if value.intrinsic else None
        return intrinsic is None or intrinsic.writes_memory
    return value.op < ir.BR and has_side_effects(value)


def remove_dead_code(function: Function) -> None:
    function.number()
    needed = [False] * function.value_count
    work: list[Value] = []
    for block in function.body:
        for value in block.instructions:
            if has_side_effects(value):
                needed[value.id] = True
                work.append(value)
    while work:
        for arg in work.pop().args:
            if arg.op > ir.ARGUMENT and not needed[arg.id]:
                needed[arg.id] = True
                work.append(arg)
    for block in function.body:
        block.instructions = [value for value in block.instructions if needed[value.id]]


def count_uses(function: Function) -> list[int]:
    """By id, after numbering the function afresh."""
    function.number()
    uses = [0] * function.value_count
    for block in function.body:
        for value in block.instructions:
            for arg in value.args:
                if arg.op >= ir.ARGUMENT:
                    uses[arg.id] = uses[arg.id] + 1
    return uses

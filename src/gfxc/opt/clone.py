"""Copying instructions and blocks."""

from __future__ import annotations

from gfxc.ir.values import Block, Call, Value
from gfxc.opt.edit import detach


def copy_instruction(value: Value) -> Value:
    """A copy with the same operands, in a list of its own."""
    if isinstance(value, Call):
        call = Call(value.type, value.args.copy())
        call.intrinsic = value.intrinsic
        call.convention = value.convention
        call.attributes = value.attributes
        call.result_attributes = value.result_attributes
        call.parameter_attributes = value.parameter_attributes
        copy: Value = call
    else:
        copy = Value(value.op, value.type, value.args.copy(), value.imm)
    copy.flags = value.flags
    copy.position = value.position
    copy.blocks = value.blocks
    copy.indices = value.indices
    copy.item_type = value.item_type
    copy.align = value.align
    copy.ordering = value.ordering
    copy.scope = value.scope
    copy.metadata = value.metadata
    if value.attached("noalias") is not None:
        # An alias scope speaks of one call or one iteration, and says nothing between two copies of it.
        detach(copy, ["noalias"])
    return copy


def copy_blocks(blocks: list[Block], values: dict[Value, Value]) -> list[Block]:
    """Copies that refer to each other as the originals do. `values` gives other operands' replacements."""
    copies = {block: Block("") for block in blocks}
    for block in blocks:
        instructions = copies[block].instructions
        for value in block.instructions:
            copy = copy_instruction(value)
            values[value] = copy
            instructions.append(copy)
    for block in copies.values():
        for value in block.instructions:
            args = value.args
            for index in range(len(args)):
                args[index] = values.get(args[index], args[index])
            if value.blocks:
                value.blocks = [copies.get(target, target) for target in value.blocks]
    return list(copies.values())

"""Changing a function without use lists.

A pass marks a value with `replace` or `remove`, reads operands through `resolve`, and calls `sweep` once at its end.
"""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import VOID_TYPE, Type
from gfxc.ir.values import NO_VALUES, Block, Function, Value

REPLACED: Final = -1  # an opcode; args: the replacement, if there is one
_PROMISES: Final = ("fpmath", "range", "nonnull", "align", "nofpclass")


def replace(value: Value, replacement: Value) -> None:
    value.op = REPLACED
    value.args = [replacement]


def remove(value: Value) -> None:
    value.op = REPLACED
    value.args = NO_VALUES


def resolve(value: Value) -> Value:
    if value.op != REPLACED:
        return value
    final = value.args[0]
    while final.op == REPLACED:
        final = final.args[0]
    while value is not final:
        following = value.args[0]
        value.args[0] = final
        value = following
    return final


def resolve_operands(value: Value) -> None:
    args = value.args
    for index in range(len(args)):
        if args[index].op == REPLACED:
            args[index] = resolve(args[index])


def sweep(function: Function) -> None:
    """Drop the replaced and removed instructions, and point their users at the replacements."""
    for block in function.body:
        kept: list[Value] = []
        for value in block.instructions:
            if value.op != REPLACED:
                resolve_operands(value)
                kept.append(value)
        block.instructions = kept


def is_instruction(value: Value) -> bool:
    return value.op > ir.ARGUMENT


def same_value(a: Value, b: Value) -> bool:
    """Whether they are one value, or equal scalar constants."""
    return a is b or (a.op <= ir.CONST_ZERO and a.op == b.op and a.type is b.type and a.imm == b.imm)


def detach(value: Value, kinds: list[str]) -> None:
    """Drop metadata of these kinds. Copies of an instruction share the dictionary."""
    if value.metadata is not None:
        value.metadata = {kind: node for kind, node in value.metadata.items() if kind not in kinds}


def share_promises(kept: Value, dropped: Value) -> None:
    """For an instruction that takes over from its equal: keep only what both say about the result."""
    kept.flags &= dropped.flags
    if kept.metadata is not None and kept.metadata is not dropped.metadata:
        detach(kept, [kind for kind in _PROMISES if kept.attached(kind) is not dropped.attached(kind)])


def jump(target: Block) -> Value:
    value = Value(ir.BR, VOID_TYPE, NO_VALUES)
    value.blocks = [target]
    return value


def branch(condition: Value, if_true: Block, if_false: Block) -> Value:
    value = Value(ir.BR, VOID_TYPE, [condition])
    value.blocks = [if_true, if_false]
    return value


def make_jump(terminator: Value, target: Block) -> None:
    terminator.op = ir.BR
    terminator.args = NO_VALUES
    terminator.blocks = [target]


def new_phi(type: Type, values: list[Value], blocks: list[Block]) -> Value:
    value = Value(ir.PHI, type, values)
    value.blocks = blocks
    return value


def phis(block: Block) -> list[Value]:
    found: list[Value] = []
    for value in block.instructions:
        if value.op == ir.PHI:
            found.append(value)
        elif value.op != REPLACED:
            break
    return found


def incoming(phi: Value, predecessor: Block) -> Value:
    return resolve(phi.args[phi.blocks.index(predecessor)])


def retarget(block: Block, old: Block, new: Block) -> None:
    successors = block.successors
    for index in range(len(successors)):
        if successors[index] is old:
            successors[index] = new


def rename_incoming(block: Block, renamed: dict[Block, Block]) -> None:
    """Change the predecessors that the block's phis name."""
    for phi in phis(block):
        phi.blocks = [renamed.get(source, source) for source in phi.blocks]


def join_edges(target: Block, sources: list[Block]) -> Block:
    """A new block through which `sources` now reach `target`. The caller adds it to the body."""
    joint = Block("")
    moved = set(sources)
    for phi in phis(target):
        joined = new_phi(phi.type, [], [])
        values: list[Value] = []
        blocks: list[Block] = []
        differ = False
        for index, source in enumerate(phi.blocks):
            value = phi.args[index]
            if source in moved:
                joined.args.append(value)
                joined.blocks.append(source)
                differ = differ or not same_value(value, joined.args[0])
            else:
                values.append(value)
                blocks.append(source)
        if differ:
            joint.instructions.append(joined)
        values.append(joined if differ else joined.args[0])
        blocks.append(joint)
        phi.args = values
        phi.blocks = blocks
    joint.instructions.append(jump(target))
    for source in sources:
        retarget(source, target, joint)
    return joint

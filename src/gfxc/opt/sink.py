"""Moving pure instructions into the only branch that uses them."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.values import Block, Function, Value
from gfxc.opt.effects import is_pure

_LONGEST_CLIMB: Final = 32  # in the dominator tree


def sink(function: Function) -> None:
    """The function must be as `shape_cfg` leaves it, and stays so but for the order of its ids."""
    function.number()
    needed: list[Block | None] = [None] * function.value_count  # the block that dominates all uses
    arrivals: list[list[Value]] = [[] for _ in function.body]  # last first
    for block in function.body:
        for value in block.instructions:
            if value.op == ir.PHI:
                for index, arg in enumerate(value.args):
                    _note_use(needed, arg, value.blocks[index])
    for block in reversed(function.body):
        kept: list[Value] = []
        for value in reversed(block.instructions):
            user = needed[value.id]
            home = block if user is None or user is block or not is_pure(value) else _best_home(value, block, user)
            (kept if home is block else arrivals[home.index]).append(value)
            if value.op != ir.PHI:
                for arg in value.args:
                    _note_use(needed, arg, home)
        kept.reverse()
        block.instructions = kept
    for block in function.body:
        moved = arrivals[block.index]
        if moved:
            start = sum([value.op == ir.PHI for value in block.instructions])
            block.instructions[start:start] = moved[::-1]
            for value in moved:
                value.block = block


def _note_use(needed: list[Block | None], value: Value, user: Block) -> None:
    if value.block is None:
        return
    other = needed[value.id] or user
    for _ in range(_LONGEST_CLIMB):
        if other is user:
            needed[value.id] = user
            return
        if other.index > user.index:
            other, user = user, other
        user = user.dominator or user
    needed[value.id] = value.block


def _best_home(value: Value, block: Block, user: Block) -> Block:
    """The last arm of a branch on the way to the user. Far moves must not keep more values alive."""
    may_go_far = value.op == ir.GEP or sum([arg.op >= ir.ARGUMENT for arg in value.args]) <= 1
    for _ in range(_LONGEST_CLIMB):
        above = user.dominator
        if user is block or above is None:
            break
        is_arm = len(user.predecessors) == 1 and len(above.successors) == 2
        if is_arm and user.loop is block.loop and (may_go_far or above is block):
            return user
        user = above
    return block

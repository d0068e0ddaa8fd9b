"""Moving pure instructions and loads into the only branch that uses them."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.cfg import is_loop_header
from gfxc.ir.values import Block, Function, Value
from gfxc.opt.effects import is_plain, is_pure, may_change_memory
from gfxc.opt.loops import exit_of

_LONGEST_CLIMB: Final = 32  # in the dominator tree

_MOST_PUT_OFF: Final = 32  # into one block

# How far an instruction may go
_STAYS: Final = 0
_NEXT: Final = 1  # into an arm of its own block's branch
_FAR: Final = 2


def sink(function: Function, headers_only: bool) -> None:
    """The function must be as `shape_cfg` leaves it, and stays so but for the order of its ids."""
    function.number()
    needed: list[Block | None] = [None] * function.value_count  # the block that dominates all uses
    reach = [_STAYS] * function.value_count
    arrivals: list[list[Value]] = [[] for _ in function.body]  # last first
    for block in function.body:
        for value in block.instructions:
            if value.op == ir.PHI:
                for index, arg in enumerate(value.args):
                    _note_use(needed, arg, value.blocks[index])
    for block in reversed(function.body):
        kept: list[Value] = []
        if not headers_only or (is_loop_header(block) and _leaves_loop(block)):
            _find_reach(block, reach)
        waiters = set() if headers_only else _waiters(block)
        for value in reversed(block.instructions):
            user = needed[value.id]
            home = block if user is None or reach[value.id] == _STAYS else _best_home(block, user, reach[value.id])
            if home is block and user is not None and value in waiters and user.loop is block.loop:
                home = user if len(arrivals[user.index]) < _MOST_PUT_OFF else block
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


def _waiters(block: Block) -> set[Value]:
    """What would wait for a load under a condition. Put off until it is needed, it lets later loads start first."""
    waiters: set[Value] = set()
    if len(block.predecessors) < 2 or len(block.successors) < 2 or is_loop_header(block):
        return waiters
    loaded: set[Value] = set()
    for value in block.instructions:
        if value.op == ir.PHI:
            if any([arg.op == ir.LOAD for arg in value.args]):
                loaded.add(value)
        elif not loaded:
            break
        elif is_pure(value) and any([arg in loaded or arg in waiters for arg in value.args]):
            waiters.add(value)
    return waiters


def _leaves_loop(block: Block) -> bool:
    return block.loop is not None and exit_of(block.loop, block) is not None


def _find_reach(block: Block, reach: list[int]) -> None:
    """A move must not keep more values alive: an instruction with several operands goes only where they can follow."""
    last_write = -1
    loads: dict[Value, int] = {}
    for value in block.instructions:
        if may_change_memory(value):
            last_write = value.id
        elif value.op == ir.LOAD:
            loads[_base(value)] = loads.get(_base(value), 0) + 1
    for value in block.instructions:
        if value.op == ir.LOAD:
            # Neighbours may become one load here, where apart they would be waited for in turn.
            is_alone = is_plain(value) and loads.get(_base(value)) == 1
            reach[value.id] = _NEXT if is_alone and value.id > last_write else _STAYS
        elif is_pure(value):
            operands = [arg for arg in value.args if arg.op >= ir.ARGUMENT]
            if value.op == ir.GEP or len(operands) <= 1:
                reach[value.id] = _FAR
            elif all(arg.block is not block or arg.op == ir.PHI or reach[arg.id] != _STAYS for arg in operands):
                reach[value.id] = _NEXT


def _base(load: Value) -> Value:
    pointer = load.args[0]
    while pointer.op == ir.GEP and all([index.op == ir.CONST_INT for index in pointer.args[1:]]):
        pointer = pointer.args[0]
    return pointer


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


def _best_home(block: Block, user: Block, reach: int) -> Block:
    """The last arm of a branch on the way to the user."""
    for _ in range(_LONGEST_CLIMB):
        above = user.dominator
        if user is block or above is None:
            break
        is_arm = len(user.predecessors) == 1 and len(above.successors) == 2
        if is_arm and user.loop is block.loop and (reach == _FAR or above is block):
            return user
        user = above
    return block

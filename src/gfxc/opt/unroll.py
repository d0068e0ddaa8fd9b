"""Unrolling innermost loops whose trip count is known: wholly, or by a factor of that count."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import LOCAL, PRIVATE
from gfxc.ir.values import Block, Call, Function, Loop, Value
from gfxc.opt.addresses import pointer_index
from gfxc.opt.clone import copy_blocks
from gfxc.opt.edit import make_jump
from gfxc.opt.loops import (
    blocks_of,
    contains,
    escapes_to_variables,
    exit_of,
    has_option,
    loop_option,
    loops_of,
    phis_to_variables,
    trip_count,
)
from gfxc.opt.variables import Variables

# Sizes after unrolling, in IR instructions that cost something.
_WHOLE: Final = 400
_WHOLE_WITH_LDS: Final = 1000  # addresses become offsets, and accesses merge
_WHOLE_WITH_STACK: Final = 2700  # an array may become registers
_WHOLE_ON_REQUEST: Final = 16_000
_PARTIAL: Final = 150
_MOST_COPIES: Final = 16  # in a loop that stays one
_BRANCH: Final = 6  # what a choice that needs a branch counts as
_MOST_GROWTH: Final = 50_000  # of a function in one round
_FREE: Final = (ir.PHI, ir.GEP, ir.BITCAST, ir.TRUNC, ir.EXTRACTELEMENT, ir.INSERTELEMENT, ir.SHUFFLEVECTOR)


def unroll_loops(function: Function, partially: bool) -> bool:
    """Say whether any was unrolled; if so, run `shape_cfg`."""
    plans: list[tuple[Loop, int, bool]] = []
    growth = 0
    loops = loops_of(function)
    for index, loop in enumerate(loops):
        is_innermost = index + 1 == len(loops) or loops[index + 1].parent is not loop
        trips = trip_count(loop) if is_innermost else 0
        if trips:
            blocks = blocks_of(function, loop)
            copies = _copies(loop, blocks, trips, partially)
            added = (copies - 1) * sum([len(block.instructions) for block in blocks])
            if (copies > 1 or trips == 1) and growth + added <= _MOST_GROWTH:
                growth += added
                plans.append((loop, copies, copies == trips))
    if not plans:
        return False
    variables = Variables()
    regions = [0] * len(function.body)
    for loop, _, _ in plans:
        phis_to_variables(loop.header, variables)
        for block in blocks_of(function, loop):
            regions[block.index] = loop.header.index
            left = exit_of(loop, block)
            if left is not None:
                phis_to_variables(left, variables)
    escapes_to_variables(function, regions, variables)
    for loop, copies, whole in plans:
        _unroll(function, loop, copies, whole)
    variables.to_ssa(function)
    return True


def _copies(loop: Loop, blocks: list[Block], trips: int, partially: bool) -> int:
    if has_option(loop, "llvm.loop.unroll.disable"):
        return 1
    size = -3  # the counter, its test and the branch
    limit = _WHOLE
    for block in blocks:
        for value in block.instructions:
            if value.op == ir.ALLOCA or (isinstance(value, Call) and not value.intrinsic):
                limit = 0
            elif limit and (value.op == ir.LOAD or value.op == ir.STORE):
                limit = max(limit, _limit_for(value.args[pointer_index(value)], loop))
            size += _BRANCH if value.op == ir.PHI and block is not loop.header else value.op not in _FREE
    size = max(size, 1)
    asked = loop_option(loop, "llvm.loop.unroll.count")
    if asked > 0:
        return _largest_factor(trips, min(asked, _WHOLE_ON_REQUEST // size))
    if has_option(loop, "llvm.loop.unroll.full") or has_option(loop, "llvm.loop.unroll.enable"):
        limit = _WHOLE_ON_REQUEST
    if size * trips <= limit:
        return trips
    return _largest_factor(trips, min(_PARTIAL // size, _MOST_COPIES)) if partially and limit else 1


def _limit_for(pointer: Value, loop: Loop) -> int:
    if not contains(loop, pointer.block):
        return _WHOLE
    space = pointer.type.space
    return _WHOLE_WITH_STACK if space == PRIVATE else _WHOLE_WITH_LDS if space == LOCAL else _WHOLE


def _largest_factor(number: int, most: int) -> int:
    for factor in range(min(number, most), 1, -1):
        if number % factor == 0:
            return factor
    return 1


def _unroll(function: Function, loop: Loop, copies: int, whole: bool) -> None:
    blocks = blocks_of(function, loop)
    left = exit_of(loop, loop.latch)
    assert left is not None
    trips = [blocks] + [copy_blocks(blocks, {}) for _ in range(copies - 1)]
    for index in range(1, copies):
        make_jump(trips[index - 1][-1].terminator, trips[index][0])
        trips[index - 1][-1].terminator.metadata = None
        function.body.extend(trips[index])
    last = trips[-1][-1].terminator
    last.metadata = None
    if whole:
        make_jump(last, left)
    else:
        last.blocks = [target if target is left else loop.header for target in last.blocks]

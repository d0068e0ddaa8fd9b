"""Moving a loop's test from its top to its bottom, which saves a branch each trip and shows the trip count."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.values import Function, Loop
from gfxc.opt.clone import copy_blocks
from gfxc.opt.edit import retarget
from gfxc.opt.effects import has_side_effects
from gfxc.opt.loops import escapes_to_variables, exit_of, loops_of, phis_to_variables
from gfxc.opt.variables import Variables

_LONGEST_TEST: Final = 16


def rotate_loops(function: Function) -> bool:
    """Say whether any was rotated; if so, run `shape_cfg`."""
    loops = [loop for loop in loops_of(function) if _tests_at_top(loop)]
    if not loops:
        return False
    variables = Variables()
    regions = [0] * len(function.body)
    for loop in loops:
        regions[loop.header.index] = loop.header.index
        for block in (loop.header, *loop.header.successors):
            phis_to_variables(block, variables)
    escapes_to_variables(function, regions, variables)
    for loop in loops:
        guard = copy_blocks([loop.header], {})[0]
        retarget(loop.preheader, loop.header, guard)
        loop.header.terminator.metadata = loop.latch.terminator.metadata
        function.body.append(guard)
    variables.to_ssa(function)
    return True


def _tests_at_top(loop: Loop) -> bool:
    if exit_of(loop, loop.header) is None or len(loop.latch.successors) > 1:
        return False
    test = [value for value in loop.header.instructions[:-1] if value.op != ir.PHI]
    return len(test) <= _LONGEST_TEST and not any(has_side_effects(value) or value.op == ir.ALLOCA for value in test)

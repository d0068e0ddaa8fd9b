"""Removing loads whose value is at hand and stores that nothing reads, and moving loads out of loops.

The function must be as `shape_cfg` leaves it: then whatever can run between two accesses lies between them in the
body, or in a loop around the second.
"""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.cfg import compute_dominators
from gfxc.ir.types import Type
from gfxc.ir.values import Block, Function, Loop, Value
from gfxc.opt.aliasing import Access, access_of
from gfxc.opt.edit import remove, replace, resolve_operands, share_promises, sweep
from gfxc.opt.effects import has_side_effects, is_pure, may_change_memory
from gfxc.opt.loops import contains, loops_of

_LONGEST_SCAN: Final = 48  # of the writes that one access is compared with
_MOST_HOISTED_DWORDS: Final = 16  # each holds a register throughout the loop


class _Writes:
    """All of a function's, in the order of its body. None stands for a write to anywhere."""

    def __init__(self, function: Function) -> None:
        self.accesses: list[Access | None] = []
        self.before: list[int] = []  # by block index, and one more: how many precede the block
        for block in function.body:
            self.before.append(len(self.accesses))
            self.accesses.extend([access_of(value) for value in block.instructions if may_change_memory(value)])
        self.before.append(len(self.accesses))

    def spare(self, read: Access, start: int, end: int) -> bool:
        if read.is_constant:
            return True
        if end - start > _LONGEST_SCAN:
            return False
        for write in self.accesses[start:end]:
            if write is None or write.may_overlap(read):
                return False
        return True

    def end_of(self, loop: Loop) -> int:
        return self.before[loop.latch.index + 1]


def forward_memory(function: Function) -> bool:
    """Say whether a load was removed."""
    dominators = compute_dominators(function)
    writes = _Writes(function)
    latest: dict[tuple[Value, int, Type, tuple[tuple[Value, int], ...]], tuple[Value, int]] = {}
    changed = False
    for block in function.body:
        now = writes.before[block.index]
        for value in block.instructions:
            resolve_operands(value)
            now += may_change_memory(value)
            access = access_of(value)
            if access is None:
                continue
            key = (access.address.base, access.address.offset, access.type, tuple(access.address.terms))
            if value.op == ir.LOAD and key in latest:
                earlier, then = latest[key]
                assert earlier.block is not None
                loop = _outermost_loop_without(block, earlier.block)
                if dominators.dominates(earlier.block, block):
                    if writes.spare(access, then, now if loop is None else writes.end_of(loop)):
                        share_promises(earlier, value)
                        replace(value, earlier if earlier.op == ir.LOAD else earlier.args[0])
                        changed = True
                        continue
            latest[key] = (value, now)
    sweep(function)
    return changed


def _outermost_loop_without(block: Block, other: Block) -> Loop | None:
    found: Loop | None = None
    loop = block.loop
    while loop is not None and not contains(loop, other):
        found = loop
        loop = loop.parent
    return found


def remove_dead_stores(function: Function) -> None:
    """Those that a later store in the same block covers."""
    for block in function.body:
        later: list[Access] = []
        for value in reversed(block.instructions):
            access = access_of(value)
            if access is None:
                if has_side_effects(value):
                    later = []
            elif value.op == ir.LOAD:
                later = [store for store in later if not store.may_overlap(access)]
            elif any(_covers(store, access) for store in later):
                remove(value)
            else:
                later = later[-_LONGEST_SCAN:] + [access]
    sweep(function)


def _covers(outer: Access, inner: Access) -> bool:
    if outer.type.is_aggregate or not outer.same_start(inner):
        return False
    return 0 <= inner.address.offset - outer.address.offset <= outer.type.store_size - inner.type.store_size


def hoist_loads(function: Function) -> None:
    """Those in a header, which run at least once, with what their addresses need."""
    writes = _Writes(function)
    for loop in reversed(loops_of(function)):
        invariant: set[Value] = set()
        loads: list[Value] = []
        room = _MOST_HOISTED_DWORDS
        for value in loop.header.instructions:
            if has_side_effects(value) and value.op != ir.STORE:
                break
            if all(arg in invariant or not contains(loop, arg.block) for arg in value.args):
                if is_pure(value):
                    invariant.add(value)
                elif value.op == ir.LOAD and value.type.size <= 4 * room:
                    if writes.spare(Access(value), writes.before[loop.header.index], writes.end_of(loop)):
                        room -= (value.type.size + 3) // 4
                        invariant.add(value)
                        loads.append(value)
        if loads:
            _move_to_preheader(loop, loads)


def _move_to_preheader(loop: Loop, work: list[Value]) -> None:
    while work:
        value = work.pop()
        if value.block is loop.header:
            value.block = loop.preheader
            work.extend(value.args)
    instructions = loop.header.instructions
    loop.preheader.instructions[-1:-1] = [value for value in instructions if value.block is loop.preheader]
    loop.header.instructions = [value for value in instructions if value.block is loop.header]

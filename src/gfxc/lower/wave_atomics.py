"""One atomic for a whole wave, where all its lanes would apply the same operand to the same address."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import GLOBAL, I32, INT, LOCAL, int_type
from gfxc.ir.values import Block, Call, Value, const_int, poison
from gfxc.lower.divergence import DIVERGENT, Divergence
from gfxc.lower.wave_builder import WaveBuilder
from gfxc.opt.clone import copy_instruction
from gfxc.opt.edit import new_phi

_SUMS: Final = {ir.RMW_ADD: ir.ADD, ir.RMW_SUB: ir.SUB, ir.RMW_XOR: ir.XOR}
_IDEMPOTENT: Final = {
    ir.RMW_AND: "and", ir.RMW_OR: "or", ir.RMW_MAX: "smax", ir.RMW_MIN: "smin", ir.RMW_UMAX: "umax",
    ir.RMW_UMIN: "umin",
}  # fmt: skip
_MOST_GUARDS: Final = 4


def suits_whole_wave(atomic: Value, block: Block, divergence: Divergence) -> bool:
    pointer, operand = atomic.args
    if atomic.flags & ir.VOLATILE or (atomic.imm not in _SUMS and atomic.imm not in _IDEMPOTENT):
        return False
    if operand.type.kind != INT or (pointer.type.space != GLOBAL and pointer.type.space != LOCAL):
        return False
    if divergence.level_at(pointer, block) == DIVERGENT or divergence.level_at(operand, block) == DIVERGENT:
        return False
    return not _is_for_one_lane(block)


def _is_for_one_lane(block: Block) -> bool:
    """Whether the program seems to have chosen a lane itself."""
    for _ in range(_MOST_GUARDS):
        above = block.dominator
        if above is None:
            break
        if len(block.predecessors) == 1 and above.terminator.args and above.successors[0] is block:
            test = above.terminator.args[0]
            tests = test.args if test.op == ir.AND or test.op == ir.SELECT else [test]
            if any([each.op == ir.ICMP and each.imm == ir.EQ and _numbers_lanes(each.args[0]) for each in tests]):
                return True
        block = above
    return False


def _numbers_lanes(value: Value) -> bool:
    if value.op == ir.AND or value.op == ir.ZEXT:
        value = value.args[0]
    return isinstance(value, Call) and value.intrinsic.startswith(("amdgcn.workitem.id", "amdgcn.mbcnt"))


def for_whole_wave(b: WaveBuilder, atomic: Value, is_used: bool) -> Value:
    """Each lane gets the old value that it would have got if the lanes had gone in order."""
    operand = atomic.args[1]
    type = operand.type
    active = b.active_lanes()
    rank = b.call("amdgcn.mbcnt.lo", I32, [b.resize(active, I32), const_int(I32, 0)])
    if active.type is int_type(64):
        rank = b.call("amdgcn.mbcnt.hi", I32, [b.resize(b.with_constant(ir.LSHR, active, 32), I32), rank])
    is_first = b.compare(ir.EQ, rank, const_int(I32, 0))
    combined = copy_instruction(atomic)
    if atomic.imm in _SUMS:
        combined.args[1] = _repeated(b, atomic, b.call("ctpop", active.type, [active]))
    after = Block("")
    others = b.begin_if(is_first, after)
    b.add(combined)
    first = b.jump_to(after)
    b.enter(after)
    if not is_used:
        return poison(type)
    old = b.call("amdgcn.readfirstlane", type, [b.add(new_phi(type, [poison(type), combined], [others, first]))])
    if atomic.imm in _SUMS:
        return b.binary(_SUMS[atomic.imm], old, _repeated(b, atomic, rank))
    name = _IDEMPOTENT[atomic.imm]
    if name == "and" or name == "or":
        return b.select(is_first, old, b.binary(ir.AND if name == "and" else ir.OR, old, operand))
    return b.select(is_first, old, b.call(name, type, [old, operand]))


def _repeated(b: WaveBuilder, atomic: Value, times: Value) -> Value:
    if atomic.imm == ir.RMW_XOR:
        times = b.with_constant(ir.AND, times, 1)
    return b.binary(ir.MUL, atomic.args[1], b.resize(times, atomic.type))

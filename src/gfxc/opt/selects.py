"""Running short, harmless arms of a branch unconditionally, and choosing their results with selects."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import I1, Type
from gfxc.ir.values import Block, Call, Function, Value, const_int
from gfxc.opt.edit import make_jump, phis, same_value
from gfxc.opt.effects import is_pure

# Costs are in machine instructions.
_BRANCH_COST: Final = 4
_TOO_DEAR: Final = 1000
_MOST_JOINED_EDGES: Final = 16  # editing a phi takes time in its length
_CHEAP_INTRINSICS: Final = frozenset("abs smin smax umin umax fabs copysign fma fmuladd minnum maxnum".split())


def branches_to_selects(function: Function) -> bool:
    """Say whether anything changed. Needs predecessors, and leaves the emptied blocks unreachable."""
    changed = False
    body = function.body
    for index in range(len(body) - 1, -1, -1):
        block = body[index]
        terminator = block.terminator
        if terminator.op != ir.BR or len(terminator.blocks) != 2:
            continue
        if _join_conditions(block, 0) or _join_conditions(block, 1):
            changed = True
        if _flatten(block):
            changed = True
    return changed


def _dwords(type: Type) -> int:
    return _TOO_DEAR if type.is_aggregate else (type.bits + 31) >> 5


def _cost(value: Value) -> int:
    op = value.op
    if isinstance(value, Call):
        return _dwords(value.type) if value.intrinsic in _CHEAP_INTRINSICS else _TOO_DEAR
    if not is_pure(value) or ir.UDIV <= op <= ir.SREM or op == ir.FDIV or op == ir.FREM:
        return _TOO_DEAR
    if ir.EXTRACTELEMENT <= op <= ir.INSERTELEMENT:
        return 0 if value.args[-1].op == ir.CONST_INT else _TOO_DEAR
    if op == ir.BITCAST or op == ir.TRUNC or op == ir.FREEZE or op == ir.FNEG:
        return 0
    widest = max(_dwords(value.type), _dwords(value.args[0].type))
    return widest * 4 if widest > 1 and (op == ir.MUL or ir.FPTOUI <= op <= ir.SITOFP) else widest


def _arm_cost(arm: Block, head: Block, successors: int) -> int:
    """Of running a block that only `head` leads to, and that has so many successors."""
    terminator = arm.terminator
    if len(arm.predecessors) != 1 or arm is head or terminator.op != ir.BR or len(terminator.blocks) != successors:
        return _TOO_DEAR
    cost = 0
    for value in arm.instructions:
        if value is not terminator:
            cost += _cost(value)
            if cost > 2 * _BRANCH_COST:
                return _TOO_DEAR
    return cost


def _flatten(head: Block) -> bool:
    """A triangle or a diamond."""
    left, right = head.successors
    join = right if right in left.successors else left if left in right.successors else None
    if join is None:
        if len(left.successors) != 1 or left.successors != right.successors:
            return False
        join = left.successors[0]
    if left is right or join is head:
        return False
    arms = [arm for arm in (left, right) if arm is not join]
    budget = _BRANCH_COST * len(arms) + 2
    for arm in arms:
        budget -= _arm_cost(arm, head, 1)
    if_true, if_false = head if left is join else left, head if right is join else right
    if not _affordable(join, if_true, if_false, budget):
        return False
    terminator = head.instructions.pop()
    for arm in arms:
        _absorb(head, arm)
        if terminator.metadata is None:
            terminator.metadata = arm.terminator.metadata
    _merge_edges(head, terminator.args[0], join, if_true, if_false)
    make_jump(terminator, join)
    head.instructions.append(terminator)
    return True


def _join_conditions(head: Block, side: int) -> bool:
    """Two branches in a row with a target in common, as from `&&` and `||`."""
    second, common = head.successors[side], head.successors[1 - side]
    if common not in second.successors or second is common:
        return False
    budget = _BRANCH_COST - _arm_cost(second, head, 2)
    if_true, if_false = (second, head) if side == 0 else (head, second)
    if not _affordable(common, if_true, if_false, budget):
        return False
    last = second.terminator
    other = last.blocks[1] if last.blocks[0] is common else last.blocks[0]
    if other is common or len(other.predecessors) > _MOST_JOINED_EDGES or _is_latch(head) or _is_latch(second):
        return False
    first = head.instructions.pop()
    _absorb(head, second)
    condition = first.args[0]
    _merge_edges(head, condition, common, if_true, if_false)
    to_common = const_int(I1, int(last.blocks[0] is common))
    choices = [last.args[0], to_common] if side == 0 else [to_common, last.args[0]]
    first.args = [_select(head, condition, choices[0], choices[1])]
    first.blocks = last.blocks.copy()
    head.instructions.append(first)
    for phi in phis(other):
        phi.blocks = [head if source is second else source for source in phi.blocks]
    other.predecessors = [head if source is second else source for source in other.predecessors]
    return True


def _is_latch(block: Block) -> bool:
    return block.terminator.attached("llvm.loop") is not None


def _affordable(join: Block, if_true: Block, if_false: Block, budget: int) -> bool:
    if budget < 0 or len(join.predecessors) > _MOST_JOINED_EDGES:
        return False
    for phi in phis(join):
        if not same_value(phi.args[phi.blocks.index(if_true)], phi.args[phi.blocks.index(if_false)]):
            budget -= _dwords(phi.type)
    return budget >= 0


def _absorb(head: Block, arm: Block) -> None:
    head.instructions.extend(arm.instructions[:-1])
    arm.instructions = [arm.terminator]
    arm.predecessors = []


def _merge_edges(head: Block, condition: Value, join: Block, if_true: Block, if_false: Block) -> None:
    """Make the edges to `join` from the two blocks one edge from `head`."""
    for phi in phis(join):
        first, second = phi.blocks.index(if_true), phi.blocks.index(if_false)
        phi.args[first] = _select(head, condition, phi.args[first], phi.args[second])
        phi.blocks[first] = head
        phi.args.pop(second)
        phi.blocks.pop(second)
    join.predecessors = [source for source in join.predecessors if source is not if_true and source is not if_false]
    join.predecessors.append(head)


def _select(head: Block, condition: Value, if_true: Value, if_false: Value) -> Value:
    if same_value(if_true, if_false) or if_false.op == ir.POISON:
        return if_true
    if if_true.op == ir.POISON:
        return if_false
    value = Value(ir.SELECT, if_true.type, [condition, if_true, if_false])
    value.position = condition.position
    head.instructions.append(value)
    return value

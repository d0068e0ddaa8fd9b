"""Switches as balanced trees of comparisons."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.cfg import compute_predecessors
from gfxc.ir.types import I1
from gfxc.ir.values import Block, Function, Value, const_int
from gfxc.opt.edit import branch, jump, phis

_LONGEST_CHAIN: Final = 3


class _Range:
    def __init__(self, low: int, target: Block) -> None:
        self.low = low
        self.high = low
        self.target = target


def lower_switches(function: Function) -> None:
    origins: dict[Block, Block] = {}  # of each new block: the one that held its switch
    found = False
    for block in function.body:
        if block.terminator.op == ir.SWITCH:
            found = True
            switch = block.instructions.pop()
            ranges = _ranges(switch)
            _Tree(switch, block, origins).fill(block, ranges, 0, (1 << switch.args[0].type.bits) - 1)
    if not found:
        return
    function.body.extend(origins)
    compute_predecessors(function)
    for block in function.body:
        for phi in phis(block):
            inputs = {source: phi.args[index] for index, source in enumerate(phi.blocks)}
            phi.args = [inputs[origins.get(source, source)] for source in block.predecessors]
            phi.blocks = block.predecessors.copy()


def _ranges(switch: Value) -> list[_Range]:
    """The cases in unsigned order, with neighbours that share a target merged."""
    targets = {switch.args[index].imm: switch.blocks[index] for index in range(1, len(switch.args))}
    ranges: list[_Range] = []
    for key in sorted(targets):
        target = targets[key]
        if ranges and ranges[-1].target is target and ranges[-1].high == key - 1:
            ranges[-1].high = key
        elif target is not switch.blocks[0]:
            ranges.append(_Range(key, target))
    return ranges


class _Tree:
    def __init__(self, switch: Value, origin: Block, origins: dict[Block, Block]) -> None:
        self.selector = switch.args[0]
        self.default = switch.blocks[0]
        self.position = switch.position
        self.origin = origin
        self.origins = origins

    def fill(self, block: Block, ranges: list[_Range], low: int, high: int) -> None:
        """End `block` with the choice among `ranges`, for a selector known to lie from `low` to `high`."""
        if not ranges:
            block.instructions.append(jump(self.default))
            return
        first = ranges[0]
        if first.low == low and first.high == high:
            block.instructions.append(jump(first.target))
        elif len(ranges) > _LONGEST_CHAIN:
            half = len(ranges) // 2
            pivot = ranges[half].low
            below = self._emit(block, ir.ICMP, self.selector, pivot, ir.ULT)
            left = self._subtree(ranges[:half], low, pivot - 1)
            block.instructions.append(branch(below, left, self._subtree(ranges[half:], pivot, high)))
        else:
            inside = self._test(block, first, low, high)
            rest = self._subtree(ranges[1:], first.high + 1 if first.low == low else low, high)
            block.instructions.append(branch(inside, first.target, rest))

    def _subtree(self, ranges: list[_Range], low: int, high: int) -> Block:
        block = Block("")
        self.origins[block] = self.origin
        self.fill(block, ranges, low, high)
        return block

    def _test(self, block: Block, case: _Range, low: int, high: int) -> Value:
        if case.low == case.high:
            return self._emit(block, ir.ICMP, self.selector, case.low, ir.EQ)
        if case.low == low:
            return self._emit(block, ir.ICMP, self.selector, case.high + 1, ir.ULT)
        if case.high == high:
            return self._emit(block, ir.ICMP, self.selector, case.low - 1, ir.UGT)
        offset = self._emit(block, ir.ADD, self.selector, -case.low, 0)
        return self._emit(block, ir.ICMP, offset, case.high - case.low + 1, ir.ULT)

    def _emit(self, block: Block, op: int, left: Value, right: int, predicate: int) -> Value:
        value = Value(op, I1 if op == ir.ICMP else left.type, [left, const_int(left.type, right)], predicate)
        value.position = self.position
        block.instructions.append(value)
        return value

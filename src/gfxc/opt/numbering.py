"""A builder that reuses an equal, dominating instruction instead of adding another."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir.cfg import compute_dominators
from gfxc.ir.types import INT, Type
from gfxc.ir.values import Block, Function, Value, const_int
from gfxc.opt.builder import Builder
from gfxc.opt.edit import replace, resolve_operands, share_promises, sweep
from gfxc.opt.effects import is_pure
from gfxc.opt.ranges import Ranges


class Numbering(Builder):
    """`run` feeds it a function's own instructions. The function must be as `shape_cfg` leaves it."""

    def __init__(self, function: Function) -> None:
        super().__init__()
        self.function = function
        self.dominators = compute_dominators(function)
        self.ranges = Ranges(function)
        self.constants: dict[tuple[int, Type, int], Value] = {}
        self.table: dict[tuple[object, ...], Value] = {}

    def run(self) -> bool:
        """Say whether a branch was decided."""
        for block in self.function.body:
            self.block = block
            self.start_block()
            instructions = block.instructions
            rebuilt: list[Value] = []
            block.instructions = rebuilt
            for value in instructions:
                self.position = value.position
                resolve_operands(value)
                if value.op == ir.PHI and value.type.kind == INT:
                    block.instructions = instructions  # a loop of one block is analysed from its terminator
                    self.ranges.learn_phi(value, block)
                    block.instructions = rebuilt
                result = self.add(value)
                if result is not value:
                    replace(value, result)
        sweep(self.function)
        conditions = [block.terminator.args[0] for block in self.function.body if len(block.successors) == 2]
        return any(condition.op < ir.ARGUMENT for condition in conditions)

    def start_block(self) -> None:
        pass

    def is_available(self, block: Block | None) -> bool:
        return block is not None and self.dominators.dominates(block, self.block)

    def add(self, value: Value) -> Value:
        """Returns the instruction or its equal."""
        value.block = self.block
        if value.op != ir.PHI and value.type.kind == INT:
            bounds = self.ranges.learn(value)
            if bounds.low == bounds.high and is_pure(value):
                return const_int(value.type, bounds.low)
        if is_pure(value) or value.op == ir.PHI:
            key = self._key(value)
            earlier = self.table.get(key)
            if earlier is not None and self.is_available(earlier.block):
                self._merge(earlier, value)
                return earlier
            self.table[key] = value
        return super().add(value)

    def flagged(self, op: int, left: Value, right: Value, flags: int) -> Value:
        value = Value(op, left.type, [left, right])
        value.flags = flags
        return self.add(value)

    def _key(self, value: Value) -> tuple[object, ...]:
        key: list[object] = [value.op, value.type, value.imm, value.item_type]
        for arg in value.args:
            key.append(self.constants.setdefault((arg.op, arg.type, arg.imm), arg) if arg.op <= ir.CONST_ZERO else arg)
        if value.op == ir.PHI:
            key[2] = self.block
        elif value.indices:
            key.extend(value.indices)
        return tuple(key)

    def _merge(self, kept: Value, dropped: Value) -> None:
        share_promises(kept, dropped)
        if kept.type.kind == INT:
            self.ranges.known[kept] = self.ranges.of(kept).hull(self.ranges.of(dropped))

"""Shrinking a module for as long as it still shows a fault."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

import numpy as np

from gfxc.errors import Error
from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.cfg import sort_blocks
from gfxc.ir.printer import module_text
from gfxc.ir.source import read_module
from gfxc.ir.values import NO_VALUES, Block, Function, Module, Value, const_int
from gfxc.verify.spans import FORMATS

Replacements = dict[Value, Value | None]  # None deletes
Step = Callable[[Value], Value | None]  # gives what replaces an instruction, which is itself if the step does not apply

_EFFECTS = (ir.STORE, ir.ATOMICRMW, ir.CMPXCHG, ir.FENCE, ir.CALL)


def _without_effect(value: Value) -> Value | None:
    is_intrinsic = value.op == ir.CALL and value.args[-1].name.startswith("llvm.")
    if value.op not in _EFFECTS or is_intrinsic and value.type.kind != types.VOID:
        return value
    return None if value.type.kind == types.VOID else _constant(value.type, 0)


def _taking(choice: int) -> Step:
    def step(value: Value) -> Value:
        if len(value.blocks) < 2 or value.op == ir.PHI:
            return value
        jump = Value(ir.BR, value.type, NO_VALUES)
        jump.blocks = [value.blocks[choice]]
        return jump

    return step


def _constant(type: types.Type, number: int) -> Value:
    if type.kind in FORMATS:
        return Value(ir.CONST_FLOAT, type, NO_VALUES, int(FORMATS[type.kind].encode(np.array(float(number)))))
    return const_int(type, number) if type.kind in (types.INT, types.POINTER) else Value(ir.CONST_ZERO, type, NO_VALUES)


def _as_constant(number: int) -> Step:
    return lambda value: value if value.type.kind in (types.VOID, types.POINTER) else _constant(value.type, number)


def _as_operand(choice: int) -> Step:
    def step(value: Value) -> Value:
        operands = value.args[:-1] if value.op == ir.CALL else value.args
        fitting = [each for each in operands if types.same_type(each.type, value.type) and each.id < value.id]
        return fitting[choice] if fitting else value

    return step


_STEPS: list[Step] = [
    _without_effect, _taking(-1), _taking(0), _as_constant(0), _as_operand(0), _as_operand(-1), _as_constant(1),
]  # fmt: skip


def _instructions(function: Function) -> list[Value]:
    return [value for block in function.body for value in block.instructions]


def _replace(function: Function, replacements: Replacements) -> None:
    for block in function.body:
        last = replacements.get(block.terminator) or block.terminator
        block.instructions = [value for value in block.instructions[:-1] if value not in replacements] + [last]
        for value in block.instructions:
            value.args = [_final(each, replacements) for each in value.args]


def _final(value: Value, replacements: Replacements) -> Value:
    for _ in replacements:
        if (new := replacements.get(value)) is None:
            break
        value = new
    return value


def _tidy_graph(function: Function) -> None:
    """Drop what has become unreachable, and join the blocks that only follow each other."""
    sort_blocks(function)
    trivial: Replacements = {}
    for block in function.body:
        for phi in (value for value in block.instructions if value.op == ir.PHI):
            phi.args = [phi.args[phi.blocks.index(each)] for each in block.predecessors]
            phi.blocks = list(block.predecessors)
            if len(others := {each for each in phi.args if each is not phi}) == 1:
                trivial[phi] = others.pop()
    _replace(function, trivial)
    homes: dict[Block, Block] = {}
    for block in function.body:
        if len(block.predecessors) == 1:
            home = homes.get(block.predecessors[0], block.predecessors[0])
            if len(home.successors) == 1:
                home.instructions[-1:] = block.instructions
                homes[block] = home
    function.body = [block for block in function.body if block not in homes]
    for phi in (value for value in _instructions(function) if value.op == ir.PHI):
        phi.blocks = [homes.get(each, each) for each in phi.blocks]


def _drop_unused(module: Module, kept: str) -> None:
    """Keep what the named function needs, or with no name, what any kernel or exported function does."""
    pending: list[Value] = [each for each in module.functions if each.body and (not kept or each.name == kept)]
    live = set(pending)
    while pending:
        value = pending.pop()
        needed = [*value.args, *filter(None, [getattr(value, "initializer", None)])]
        if isinstance(value, Function):
            needed += [each for each in _instructions(value) if each.op >= ir.BR or _without_effect(each) is not each]
        pending += [each for each in needed if each not in live]
        live.update(needed)
    module.functions = [each for each in module.functions if each in live]
    module.variables = [each for each in module.variables if each in live]
    for function in module.functions:
        _replace(function, {value: None for value in _instructions(function) if value not in live})
        function.number()


class Reducer:
    def __init__(self, text: str, shows_fault: Callable[[str], bool], seconds: float) -> None:
        self.text = text
        self.shows_fault = shows_fault
        self.deadline = time.monotonic() + seconds
        self.kept = ""
        self.tried: set[str] = set()

    def module(self) -> Module:
        return read_module(self.text, "<reduced>", None)

    def accept(self, module: Module) -> bool:
        _drop_unused(module, self.kept)
        text = module_text(module)
        if text in self.tried:
            return False
        self.tried.add(text)
        try:
            read_module(text, "<reduced>", None)
        except Error:
            return False
        if not self.shows_fault(text):
            return False
        self.text = text
        return True

    def keep_one_function(self, names: Sequence[str]) -> None:
        for self.kept in names:
            if time.monotonic() > self.deadline or self.accept(self.module()):
                return
        self.kept = ""

    def sweep(self, step: Step) -> None:
        """Apply a step to ever smaller runs of the instructions that it fits, from the last."""
        size, end = len(self._fitting(self.module(), step)), 1 << 62
        while size and time.monotonic() < self.deadline:
            module = self.module()
            fitting = self._fitting(module, step)
            end = min(end, len(fitting))
            replacements = {value: step(value) for value in fitting[max(end - size, 0) : end]}
            for function in (each for each in module.functions if each.body):
                _replace(function, replacements)
                _tidy_graph(function)
            if replacements:
                self.accept(module)
            end -= size
            if end <= 0:
                size, end = (size + 1) // 2 * (size > 1), 1 << 62

    def _fitting(self, module: Module, step: Step) -> list[Value]:
        return [value for function in module.functions for value in _instructions(function) if step(value) is not value]


def reduce(text: str, shows_fault: Callable[[str], bool], suspects: Sequence[str] = (), seconds: float = 300) -> str:
    """A smaller module for which `shows_fault` holds: the best that was found in about `seconds`.

    `suspects` names the functions that may have the fault, if it is known.
    """
    reducer = Reducer(text, shows_fault, seconds)
    reducer.keep_one_function(suspects or [each.name for each in reducer.module().functions if each.body])
    before = ""
    while before != reducer.text and time.monotonic() < reducer.deadline:
        before = reducer.text
        for step in _STEPS:
            reducer.sweep(step)
    return reducer.text

"""Pricing IR from Python."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gfxc.cost.kinds import KINDS, THROUGHPUT
from gfxc.cost.llvm.context import Subtarget
from gfxc.cost.llvm.instructions import function_costs
from gfxc.errors import Error
from gfxc.ir.print_values import Slots
from gfxc.ir.printer import FunctionPrinter
from gfxc.ir.source import load_module
from gfxc.ir.values import Function

if TYPE_CHECKING:
    from gfxc.cost.measured import Measurer

MODELS = {"llvm": ("llvm",), "measured": ("measured",), "both": ("llvm", "measured")}


@dataclass
class InstructionCost:
    text: str
    costs: dict[str, int | None]  # by model; None where the measured model has no price
    note: str  # why the compiler refused it, if it did


@dataclass
class BlockCost:
    name: str
    totals: dict[str, int]  # by model
    instructions: list[InstructionCost]


@dataclass
class FunctionCost:
    name: str
    totals: dict[str, int]
    blocks: list[BlockCost]


@dataclass
class Costs:
    processor: str
    kind: str
    models: list[str]
    functions: list[FunctionCost]

    def __getitem__(self, name: str) -> FunctionCost:
        return {function.name: function for function in self.functions}[name]


def cost(
    source: str | bytes,
    *,
    mcpu: str | None = None,
    mtriple: str | None = None,
    mattr: str | None = None,
    code_object_version: int | None = None,
    kind: str = THROUGHPUT,
    model: str = "llvm",
    file: str | os.PathLike[str] = "<input>",
) -> Costs:
    """Price each instruction in the text of an LLVM IR module. Raises `gfxc.Error` if it cannot be read.

    `kind` is throughput, code-size, latency or size-latency. `model` is llvm, measured or both.
    """
    file = os.fspath(file)
    if not isinstance(source, (str, bytes)):
        raise TypeError(f"source must be the module's text, as str or bytes, not {type(source).__name__}")
    for name, choice, choices in (("cost kind", kind, KINDS), ("model", model, tuple(MODELS))):
        if choice not in choices:
            raise Error(f"unknown {name} {choice!r}: choose from {', '.join(choices)}")
    module, target = load_module(
        source, file, mcpu=mcpu, mtriple=mtriple, mattr=mattr, code_object_version=code_object_version
    )
    models = list(MODELS[model])
    subtarget = Subtarget(target, mattr or "") if "llvm" in models else None
    measurer = None
    if "measured" in models:
        from gfxc.cost.measured import Measurer  # loads the whole compiler

        measurer = Measurer(module, target, kind)
    slots = Slots()
    functions = [
        _price_function(function, FunctionPrinter(function, slots), kind, subtarget, measurer)
        for function in module.functions
        if function.body
    ]
    return Costs(target.name, kind, models, functions)


def _price_function(
    function: Function, printer: FunctionPrinter, kind: str, subtarget: Subtarget | None, measurer: Measurer | None
) -> FunctionCost:
    llvm_costs = iter(function_costs(function, subtarget, kind) if subtarget else [])
    blocks = []
    for block in function.body:
        rows = []
        for value in block.instructions:
            row = InstructionCost(printer.instruction(value), {}, "")
            if subtarget:
                row.costs["llvm"] = next(llvm_costs)
            if measurer:
                measurement = measurer.measure(function, value)
                row.costs["measured"], row.note = measurement.cost, measurement.note
            rows.append(row)
        blocks.append(BlockCost(printer.labels[block], _totals(row.costs for row in rows), rows))
    return FunctionCost(function.name, _totals(block.totals for block in blocks), blocks)


def _totals(parts: Iterable[Mapping[str, int | None]]) -> dict[str, int]:
    totals: dict[str, int] = {}
    for part in parts:
        for model, amount in part.items():
            totals[model] = totals.get(model, 0) + (amount or 0)
    return totals

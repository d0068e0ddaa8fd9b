"""Watches a compile, and keeps what a report needs of the IR and the machine IR before they are released."""

from __future__ import annotations

from gfxc.binary.program import Usage
from gfxc.ir import opcodes as ir
from gfxc.ir.values import Function as IrFunction
from gfxc.ir.values import Module
from gfxc.lower.context import Context
from gfxc.lower.data import symbol_name
from gfxc.machine.ssa import COPY, SGPR, VGPR, Routine, Temp
from gfxc.options import Observer
from gfxc.report.branches import divergent_branches
from gfxc.report.model import NOWHERE, Atomic, Function, Place
from gfxc.report.places import Places
from gfxc.report.pressure import Demand, Slots


class Recorder(Observer):
    module: Module
    places: Places
    _demand: Demand

    def __init__(self) -> None:
        self.records: dict[str, Record] = {}

    def after(self, name: str, result: object, symbol: str = "") -> None:
        if name == "read" and isinstance(result, Module):
            self.module, self.places = result, Places(result)
        elif name == "schedule" and isinstance(result, Routine):
            self._demand = Demand(result, self.places)

    def allocated(self, context: object) -> None:
        assert isinstance(context, Context)
        self.records[symbol_name(context.function)] = Record(context, self.places, self._demand)


class Record:
    """Of one function."""

    def __init__(self, cx: Context, places: Places, demand: Demand) -> None:
        self.name = cx.function.name
        self.places = places
        self.demand = demand
        self.slots = Slots(cx.b.routine)
        self.branches = divergent_branches(cx.function, cx.divergence, places)
        loops = cx.module.looping_atomics
        self.atomics = [Atomic(places.at(each), loops[each]) for each in looping_atomics(cx.module, cx.function)]
        self.temps = _temp_places(cx, places)

    def explain(self, function: Function, usage: Usage) -> None:
        limits = {VGPR: usage.vgpr_limit, SGPR: usage.sgpr_limit}
        place_of = self.temps.__getitem__
        function.pressure = [self.demand.pressure(file, limit, place_of) for file, limit in limits.items()]
        function.spills = self.slots.spills(self.demand, limits, place_of)
        function.divergent_branches = self.branches
        function.atomic_loops = self.atomics
        names = [self.name, *(line.place.function for line in function.assembly)]  # with what was inlined
        function.ir = [place for name in dict.fromkeys(names) for place in self.places.listings.get(name, [])]


def looping_atomics(module: Module, function: IrFunction) -> list[int]:
    """The positions of the atomics that became loops in a function, once it is optimised."""
    swaps = [value.position for block in function.body for value in block.instructions if value.op == ir.CMPXCHG]
    return [position for position in dict.fromkeys(swaps) if position in module.looping_atomics]


def _temp_places(cx: Context, places: Places) -> dict[Temp, Place]:
    """A temp belongs to the first value that it is part of, or else to the instruction that makes or first reads it."""
    owners: dict[Temp, Place] = {}
    for value in [*cx.function.arguments, *(each for block in cx.function.body for each in block.instructions)]:
        place = places.of(value)
        pointer = cx.pointers[value.id]
        for temp in (cx.values[value.id] if pointer is None else pointer.base) if place is not NOWHERE else ():
            owners.setdefault(temp, place)
    found = {temp: owners.get(temp) or places.at(temp.node.position) for temp in cx.b.routine.temps}
    for node in (each for block in cx.b.routine.blocks for each in block.nodes):
        for index, temp in enumerate(node.args):
            if found[temp] is NOWHERE and temp.file <= VGPR:
                found[temp] = found[node.targets[index]] if node.targets else places.at(node.position)
            if node.kind == COPY and found[node.defs[index]] is NOWHERE:
                found[node.defs[index]] = found[temp]
    return found

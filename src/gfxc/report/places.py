"""The input's instructions by position, which all later forms of the code carry, and the source behind them."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from pathlib import Path

from gfxc.ir import opcodes as ir
from gfxc.ir.print_values import Slots
from gfxc.ir.printer import FunctionPrinter
from gfxc.ir.types import type_text
from gfxc.ir.values import Function, Module, Value, source_place
from gfxc.report.model import NOWHERE, Place

_CONTEXT = 3  # lines of source around each that has code
_ANNOTATIONS = re.compile(r"( #\d+)?(, ![\w.]+ !\d+)*$")  # the printer numbers them afresh, and shows none of them


class Places:
    """Make it before any pass has changed the module."""

    def __init__(self, module: Module) -> None:
        self._inputs = module.parts or [(0, module)]
        self._line_starts = [[end.end() for end in re.finditer("\n", part.source)] for _, part in self._inputs]
        self._places: dict[int, Place] = {}
        self._arguments: dict[Value, Place] = {}
        self.listings: dict[str, list[Place]] = {}
        number_apart(module)
        slots = Slots()
        for function in module.functions:
            if function.body:
                self.listings[function.name] = self._list(function, FunctionPrinter(function, slots))

    def at(self, position: int) -> Place:
        return self._places.get(position, NOWHERE)

    def of(self, value: Value) -> Place:
        """A phi that a pass made has no position, so it goes by what it merges."""
        if value in self._arguments:
            return self._arguments[value]
        candidates = [value, *reversed(value.args)] if value.op == ir.PHI else [value]
        return next((self._places[each.position] for each in candidates if each.position in self._places), NOWHERE)

    def _list(self, function: Function, printer: FunctionPrinter) -> list[Place]:
        for argument in function.arguments:
            name = printer.names[argument]
            text = f"{type_text(argument.type)} {name}"
            self._arguments[argument] = Place(0, name, text, function.name, *self._line(function.position))
        listing = [Place(0, text=f"define @{function.name}")]
        for block in function.body:
            listing.append(Place(0, text=printer.labels[block] + ":"))
            for value in block.instructions:
                name, text = printer.names.get(value, ""), _ANNOTATIONS.sub("", printer.instruction(value))
                # Instructions of linked bitcode share their function's position, which then tells nothing.
                position = 0 if value.position == function.position else value.position
                place = Place(position, name, text, function.name, *self._line(position), *source_place(value)[:2])
                listing.append(place)
                if position:
                    self._places[position] = place
        return listing

    def _line(self, position: int) -> tuple[str, int]:
        index = bisect_right(self._inputs, position, key=lambda each: each[0]) - 1
        first, part = self._inputs[index]
        return part.file, bisect_right(self._line_starts[index], position - first) + 1 if part.source else 0


def number_apart(module: Module) -> None:
    """Bitcode gives an instruction a position of its own only with debug information."""
    for function in module.functions if module.places and not module.parts else ():
        for value in (each for block in function.body for each in block.instructions):
            if value.position == function.position:
                value.position = len(module.places)
                module.places.append(module.places[function.position])


def source_lines(places: Iterable[Place], folders: Sequence[str | os.PathLike[str]]) -> list[tuple[str, int, str]]:
    """The file, number and text of the lines that `places` come from, and of those around them."""
    wanted: dict[str, set[int]] = {}
    for place in places:
        if place.source_line:
            around = range(max(place.source_line - _CONTEXT, 1), place.source_line + _CONTEXT + 1)
            wanted.setdefault(place.source_file, set()).update(around)
    found = []
    for file, numbers in wanted.items():
        lines = _read(file, folders)
        found += [(file, number, lines[number - 1]) for number in sorted(numbers) if number <= len(lines)]
    return found


def _read(file: str, folders: Sequence[str | os.PathLike[str]]) -> list[str]:
    """The input chooses the name and the page may be passed on, so nothing outside the folders is read."""
    roots = [Path(folder).resolve() for folder in folders]
    for name in (file, os.path.basename(file)):
        for root in roots:
            try:
                path = (root / name).resolve()
                if any(map(path.is_relative_to, roots)) and path.is_file():
                    return path.read_text("utf-8-sig", "replace").removesuffix("\n").split("\n")
            except (OSError, ValueError, RuntimeError):  # unreadable, an impossible name, or a loop of links
                continue
    return []

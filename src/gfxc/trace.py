"""Times the passes of a compile, and shows the code after those that are asked for."""

from __future__ import annotations

import time
from collections.abc import Collection
from typing import TextIO

from gfxc.options import Observer

PASSES = ("read", "optimise", "lower", "merge", "select", "schedule", "allocate", "emit", "finish")


class Trace(Observer):
    """The first pass's time counts from when this is made."""

    def __init__(self, shown: Collection[str] = (), stream: TextIO | None = None) -> None:
        self.shown = shown
        self.stream = stream
        self.seconds: dict[str, float] = {}
        self.last = time.process_time()

    def after(self, name: str, result: object, symbol: str = "") -> None:
        self.seconds[name] = self.seconds.get(name, 0) + time.process_time() - self.last
        if name in self.shown:
            print(f"; after {name}" + (f": {symbol!r}" if symbol else ""), _text(result), sep="\n", file=self.stream)
        self.last = time.process_time()

    def times(self) -> str:
        total = sum(self.seconds.values())
        rows = [*self.seconds.items(), ("total", total)]
        return "\n".join(f"{name:10}{1000 * seconds:10.2f} ms{seconds / (total or 1):6.0%}" for name, seconds in rows)


def _text(result: object) -> str:
    from gfxc.binary.printer import function_lines
    from gfxc.ir.printer import module_text
    from gfxc.ir.values import Module
    from gfxc.machine.print_ssa import routine_text
    from gfxc.machine.ssa import Routine

    if isinstance(result, Module):
        return module_text(result)
    if isinstance(result, Routine):
        return routine_text(result)
    assert isinstance(result, tuple)
    return "\n".join(function_lines(result[0], result[1], ".LBB"))

"""Lets allocas that are never in use at the same time be one."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import I8, I32, array_type
from gfxc.ir.values import Block, Function, Value, const_int
from gfxc.opt.addresses import pointer_index
from gfxc.opt.edit import replace, sweep

_MOST_CANDIDATES: Final = 32


class _Span:
    """The blocks from an alloca's first access to its last, with the whole of any loop around those."""

    def __init__(self, alloca: Value, size: int) -> None:
        self.alloca = alloca
        self.size = size
        self.first = -1
        self.last = -1
        self.escapes = False

    def add(self, block: Block) -> None:
        loop = block.loop
        while loop is not None and loop.parent is not None:
            loop = loop.parent
        if self.first < 0:
            self.first = block.index if loop is None else loop.header.index
        self.last = block.index if loop is None else loop.latch.index


def share_allocas(function: Function) -> None:
    """The function must be as `shape_cfg` leaves it."""
    spans = [span for span in _find_spans(function) if span.first >= 0 and not span.escapes]
    keys = sorted([span.first << 24 | index for index, span in enumerate(spans)])
    homes: list[_Span] = []
    for key in keys:
        span = spans[key & 0xFFFFFF]
        home: _Span | None = None
        for other in homes[-_MOST_CANDIDATES:]:
            if other.last < span.first and (home is None or abs(other.size - span.size) < abs(home.size - span.size)):
                home = other
        if home is None:
            homes.append(span)
            continue
        home.last = span.last
        home.size = max(home.size, span.size)
        home.alloca.item_type = array_type(I8, home.size)
        home.alloca.args = [const_int(I32, 1)]
        home.alloca.align = max(home.alloca.align, span.alloca.align)
        replace(span.alloca, home.alloca)
    if len(homes) < len(spans):
        # What points into an alloca may stand before the one that has taken its place.
        entry = function.body[0]
        kept = [home.alloca for home in homes]
        moved = set(kept)
        entry.instructions = kept + [value for value in entry.instructions if value not in moved]
        sweep(function)


def _find_spans(function: Function) -> list[_Span]:
    pointers: dict[Value, _Span] = {}
    for value in function.body[0].instructions:
        if value.op == ir.ALLOCA and value.args[0].op == ir.CONST_INT and value.item_type is not None:
            pointers[value] = _Span(value, value.item_type.size * value.args[0].imm)
    spans = list(pointers.values())
    if len(spans) < 2:
        return []
    phis: list[Value] = []
    for block in function.body:
        for value in block.instructions:
            if value.op == ir.PHI:
                phis.append(value)
                continue
            for index, arg in enumerate(value.args):
                span = pointers.get(arg)
                if span is None:
                    continue
                if value.op == ir.GEP and index == 0:
                    pointers[value] = span
                elif (value.op == ir.LOAD or value.op == ir.STORE) and index == pointer_index(value):
                    span.add(block)
                else:
                    span.escapes = True
    for phi in phis:
        for arg in phi.args:
            if arg in pointers:
                pointers[arg].escapes = True
    return spans

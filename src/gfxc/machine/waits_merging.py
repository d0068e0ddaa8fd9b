"""Makes one wait of two that are close together. The little work between them hides no more than a wait costs."""

from __future__ import annotations

from typing import Final

from gfxc.machine.footprint import Code, Footprint
from gfxc.machine.waits_encoding import NO_WAIT, read_wait, wait_insts
from gfxc.target import hazards
from gfxc.target.counters import COUNTERS

_WIDEST_GAP: Final = 2  # ALU instructions between two waits
_MOST_DELAYED: Final = 4  # by one merged wait


def merge_waits(code: Code) -> None:
    for index, lines in enumerate(code.lines):
        kept: list[Footprint] = []
        position = 0
        while position < len(lines):
            if lines[position].kinds & hazards.WAITCNT:
                position = _merge_from(code, lines, position, kept)
            else:
                kept.append(lines[position])
                position += 1
        code.lines[index] = kept


def _merge_from(code: Code, lines: list[Footprint], start: int, kept: list[Footprint]) -> int:
    """Adds the wait at `start` with those that it takes in, and says where to go on."""
    counts = [NO_WAIT] * COUNTERS
    delayed: list[Footprint] = []
    end = start
    position = start
    while position < len(lines) and position - end <= _WIDEST_GAP and len(delayed) + position - end <= _MOST_DELAYED:
        line = lines[position]
        if line.kinds & hazards.WAITCNT:
            if not read_wait(code.target, line.inst, counts):
                break
            delayed.extend(lines[end:position])
            end = position + 1
        elif not line.kinds & (hazards.VALU | hazards.SALU) or line.kinds & hazards.STAYS:
            break
        position += 1
    if not delayed:
        kept.append(lines[start])
        return start + 1
    kept.extend([code.footprint(inst) for inst in wait_insts(code.target, counts)])
    kept.extend(delayed)
    return end

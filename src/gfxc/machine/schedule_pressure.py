"""Orders of a stretch of code that need few VGPRs. None is always the best."""

from __future__ import annotations

from typing import Final

from gfxc.machine.dependences import Stretch, Unit
from gfxc.machine.ssa import VGPR
from gfxc.target import op as isa

LAZY: Final = 0  # put off what only adds registers until it is needed, and take at once what frees some
EAGER: Final = 1  # also take at once what adds none, so that a value's uses come close together
BY_LEVEL: Final = 2  # advance all chains together, so that what they share is soon done with
ORDERS: Final = 3


def order_for_pressure(stretch: Stretch, order: int) -> None:
    most_growth = 0 if order == EAGER else -1
    if order == BY_LEVEL:
        for unit in _by_level(stretch.units):
            _demand(stretch, unit, most_growth)
    else:
        for unit in stretch.units:
            if not unit.done and not _can_wait(unit):
                _demand(stretch, unit, most_growth)
    for unit in stretch.units:
        _demand(stretch, unit, most_growth)


def _by_level(units: list[Unit]) -> list[Unit]:
    """What depends on loads, by its distance from them."""
    levels = [0] * len(units)
    keys: list[int] = []
    for unit in units:
        level = 0
        for predecessor in unit.predecessors:
            level = max(level, levels[predecessor.index])
        is_load = unit.node.op.flags & isa.LOADS != 0
        levels[unit.index] = level + 1 if level or is_load else 0
        if level and not is_load:
            keys.append(level << 26 | unit.index)
    return [units[key & 0x3FFFFFF] for key in sorted(keys)]


def _can_wait(unit: Unit) -> bool:
    node = unit.node
    if not node.defs or node.op.flags & isa.STORES:
        return False
    freed = 0
    for temp in node.args:
        if temp.file == VGPR and temp.remaining == 1:
            freed += 1
    for predecessor in unit.predecessors:
        if not predecessor.done:
            for temp in predecessor.node.defs:
                if temp.file == VGPR and temp.remaining == 1 and temp in node.args:
                    freed -= 1
    return node.defs[0].file == VGPR and freed < len(node.defs)


def _demand(stretch: Stretch, wanted: Unit, most_growth: int) -> None:
    if wanted.done:
        return
    stack = [wanted]
    while stack:
        unit = stack[-1]
        if unit.done:
            stack.pop()
        elif unit.waiting:
            for predecessor in reversed(unit.predecessors):
                if not predecessor.done:
                    stack.append(predecessor)
        else:
            stack.pop()
            stretch.emit(unit, 0)
            for successor in reversed(unit.successors):
                if not successor.waiting and stretch.growth(successor, VGPR) <= most_growth:
                    stack.append(successor)

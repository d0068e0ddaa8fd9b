"""What an instruction sees of the run, and the tables in which instructions' meanings are entered."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from gfxc.ir.values import Function, Value
from gfxc.target.processors import Target
from gfxc.verify.planes import BITS, Array, Planes, is_loose, is_poison

if TYPE_CHECKING:
    from gfxc.verify.memory import Memory
    from gfxc.verify.modes import FloatRules
    from gfxc.verify.races import Access

FIRST_OBJECT = 1 << 24  # in LDS and private memory, above all that arguments can reach


class Undefined(Exception):
    """With these inputs the IR has undefined behaviour."""


class TooLong(Undefined):
    """With these inputs the IR runs too long or takes too much memory."""


class Unknown(Exception):
    """The interpreter does not know what the IR means."""


@dataclass(frozen=True)
class Geometry:
    """Work-items are numbered through each workgroup in turn. A plain function runs as one wave."""

    grid: tuple[int, ...]
    block: tuple[int, ...]
    wave_size: int
    first_group: tuple[int, ...] = (0, 0, 0)

    @property
    def group_size(self) -> int:
        return prod(self.block)

    @property
    def items(self) -> int:
        return prod(self.grid) * self.group_size

    def local_id(self, items: Array, axis: int) -> Array:
        return items // prod(self.block[:axis]) % self.block[axis]

    def group_id(self, items: Array, axis: int) -> Array:
        return items // self.group_size // prod(self.grid[:axis]) % self.grid[axis] + self.first_group[axis]

    def lane(self, items: Array) -> Array:
        return items % self.group_size % self.wave_size

    def wave(self, items: Array) -> Array:
        group_waves = -(-self.group_size // self.wave_size)
        return items // self.group_size * group_waves + items % self.group_size // self.wave_size


class Context:
    rules: FloatRules  # of the running function
    used: set[Value]  # its instructions whose results are used

    def __init__(self, entry: Function, target: Target, geometry: Geometry, memory: Memory) -> None:
        self.entry = entry
        self.target = target
        self.geometry = geometry
        self.memory = memory
        self.items: Array = np.arange(geometry.items)  # the work-items that run this instruction
        self.segments: dict[str, Planes] = {}  # pointers to the dispatch packet and the like, by intrinsic
        self.dynamic_lds = 0  # its address
        self.stack_top = self.stack_peak = FIRST_OBJECT
        self.has_dynamic_stack = False  # no compiler could know how much the run takes
        self.barriers: Array = np.zeros(prod(geometry.grid), np.int64)  # how many each workgroup has passed
        self.accesses: list[Access] = []
        self.stores: list[tuple[Value, Array, Array]] = []  # each with its first positions and its work-items
        self.feeds_assembly = False
        self.doubt = ""  # why the run is only one of several that the IR allows

    def decide(self, planes: Planes, what: str) -> Array:
        """The bits of a value on which the course of the run depends."""
        if len(planes) > 1:
            if is_poison(planes).any():
                raise Undefined(f"{what} is poison")
            if is_loose(planes).any():
                self.doubt = self.doubt or f"{what} depends on a value that the IR leaves open"
        return planes[BITS]


# A meaning takes the context, the instruction and its operands' values, and returns its value or None.
Meaning = Callable[..., Planes]
INSTRUCTIONS: dict[int, Meaning] = {}
INTRINSICS: dict[str, Meaning] = {}  # a name that ends in a dot stands for all that start with it

_M = TypeVar("_M", bound=Meaning)


def defines(*keys: int | str) -> Callable[[_M], _M]:
    """Enter a function as the meaning of opcodes and of intrinsics."""

    def enter(meaning: _M) -> _M:
        for key in keys:
            if isinstance(key, int):
                INSTRUCTIONS[key] = meaning
            else:
                INTRINSICS[key] = meaning
        return meaning

    return enter


def name_of(value: Value) -> str:
    """The intrinsic that a call names, or nothing."""
    return getattr(value, "intrinsic", "")


def immediate(planes: Planes) -> int:
    return int(planes[BITS, 0, 0])

"""The state of a batch of waves, and the selection of them that is running."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from weakref import proxy

import numpy as np

from gfxc.emulate.descriptor import Descriptor
from gfxc.emulate.memory import SCRATCH_BASE, Array, GlobalMemory, LocalMemory, Place, gather, scatter
from gfxc.target.processors import Target
from gfxc.target.registers import AGPR0, EXEC, EXEC_HI, M0, NULL, REGISTER_END, SCC, VGPR0

if TYPE_CHECKING:
    from gfxc.emulate.blocks import Block

RETURN_ADDRESS = 0x5000_0000_0000  # a function called from outside returns here
END = 0  # where s_endpgm goes
TRACE_LIMIT = 1_000_000  # the cycle model sees no more instructions than this

Trace = list[tuple["Block", list[int]]]  # the blocks that a wave ran, with the size of each memory access in them


def _junk(registers: int, lanes: int) -> Array:
    """Differs by register and lane. As a float it is ordinary, and as an address it is unmapped."""
    numbers = np.arange(1, registers * lanes + 1, dtype=np.uint32).reshape(registers, 1, lanes)
    return numbers * np.uint32(0x9E3779B1) >> 9 | np.uint32(0xC5000000)


JUNK = np.concatenate((_junk(VGPR0, 1).repeat(64, axis=2), _junk(REGISTER_END - VGPR0, 64)))[:, 0]  # by register


def work_item(item: int, block: Sequence[int], group: Sequence[int]) -> str:
    z, rest = divmod(item, block[0] * block[1])
    y, x = divmod(rest, block[0])
    return f"work-item {x, y, z} of workgroup {tuple(group)}"


def to_lanes(mask: Array) -> Array:
    """A bool for each bit of each wave's mask."""
    return np.unpackbits(np.ascontiguousarray(mask).view(np.uint8), axis=1, bitorder="little").view(np.bool_)


def to_mask(lanes: Array) -> Array:
    return np.packbits(lanes, axis=1, bitorder="little").view(np.uint32 if lanes.shape[1] == 32 else np.uint64)


def join(low: Array, high: Array) -> Array:
    """Two arrays of dwords, of one shape, as uint64."""
    wide = low.astype(np.uint64, order="C")
    wide.view(np.uint32)[..., 1::2] = high
    return wide


def flat_scratch_value(target: Target, base: int | Array) -> int | Array:
    """What FLAT_SCRATCH holds for scratch at this address. Before gfx9 its low half, a size, is not looked at."""
    return base if target.generation >= 9 else base - SCRATCH_BASE >> 8 << 32


class Port:
    """The active lanes' way to memory. `checks.Checks` is one that watches."""

    def __init__(self, waves: Waves) -> None:
        self.waves: Waves = proxy(waves)  # so that a batch's memory is freed as soon as it ends

    def load(self, places: list[Place], dtype: np.dtype[Any]) -> Array:
        return gather(places, self.waves.active_count, dtype)

    def store(self, places: list[Place], values: Array) -> None:
        scatter(places, values)

    def before_atomic(self, places: list[Place], dtype: np.dtype[Any]) -> None:
        pass

    def all_met(self) -> None:
        """Every wave has ended or waits at a barrier."""

    def end(self, is_complete: bool) -> None:
        """The batch is over, or has been stopped by a fault."""


class Waves:
    """Every value is an array of waves by lanes. Scalars have one lane, and constants one wave, so they broadcast.

    Instructions act on the selected waves: `sgprs[number, selection]` and `vgprs[number, selection]`.
    """

    def __init__(self, memory: GlobalMemory, descriptor: Descriptor, group_ids: Array, block: Sequence[int], lds: int):
        self.memory = memory
        self.target = descriptor.target
        self.width = width = self.target.wave_size
        self.group_ids = group_ids  # workgroups by x, y and z
        self.block = block
        self.group_waves = -(-block[0] * block[1] * block[2] // width)
        self.total = total = len(group_ids) * self.group_waves

        self.sgprs = np.repeat(JUNK[:VGPR0, None, :1], total, axis=1)
        self.sgprs[[NULL, EXEC_HI, M0, SCC]] = 0
        self.vgprs = np.zeros((REGISTER_END - VGPR0, total, width), np.uint32)  # pages are made as they are touched
        junk = JUNK[VGPR0:, None, :width]
        for first, count in ((0, descriptor.vgprs), (AGPR0 - VGPR0, descriptor.agprs)):
            self.vgprs[first : first + count] = junk[first : first + count]
        self.mode = np.full(total, descriptor.mode)
        self.barriers = np.zeros(total, np.int64)  # how many each wave has signalled
        self.ended = np.zeros(total, np.bool_)
        self.executed = np.zeros(total, np.int64)

        self.lds = LocalMemory("LDS", len(group_ids), lds)
        self.private = LocalMemory("scratch", total * width, descriptor.scratch + -descriptor.scratch % 4)
        self.port = Port(self)
        self.scratch_accesses = 0
        self.flat_spaces: list[int] = []  # which memories each flat access of the running block reached

        self.traces: list[Trace] = []  # of the first few waves, for the cycle model
        self.traced_instructions = 0
        self.sizes: list[list[int]] = []  # of the running block's memory accesses, for each traced wave
        self.select(np.arange(total))

    def select(self, numbers: Array) -> None:
        """Make these waves, in ascending order, the running ones."""
        self.numbers = numbers
        self.count = len(numbers)
        self.shape = (self.count, self.width)
        first, last = int(numbers[0]), int(numbers[-1])
        self.contiguous = last - first + 1 == self.count
        self.selection: slice | Array = slice(first, last + 1) if self.contiguous else numbers
        is_tracing = first < len(self.traces) and self.traced_instructions < TRACE_LIMIT
        self.traced = int(np.searchsorted(numbers, len(self.traces))) if is_tracing else 0  # of the running waves
        self.read_exec()

    def trace(self, block: Block) -> None:
        """Note that the running waves have been through a block."""
        for index, number in enumerate(self.numbers[: self.traced].tolist()):
            self.traces[number].append((block, [sizes[index] for sizes in self.sizes]))
        self.traced_instructions += self.traced * block.counted
        if self.traced_instructions >= TRACE_LIMIT:
            self.traced = 0

    def counts(self) -> tuple[int, int, int]:
        """How far the records of memory accesses have got, so that an instruction can run again and count once."""
        return self.scratch_accesses, len(self.sizes), len(self.flat_spaces)

    def restore_counts(self, counts: tuple[int, int, int]) -> None:
        self.scratch_accesses = counts[0]
        del self.sizes[counts[1] :], self.flat_spaces[counts[2] :]

    def read_exec(self) -> None:
        """Called after whatever changes EXEC."""
        self.lanes = to_lanes(self.pair(EXEC) if self.width == 64 else self.sgprs[EXEC, self.selection])
        self.active_count = int(np.count_nonzero(self.lanes))
        self.all_active = self.active_count == self.lanes.size
        self._lds_starts: Array | None = None

    def lds_starts(self) -> Array:
        """For each active lane, where its workgroup's LDS lies among the batch's."""
        if self._lds_starts is None:
            self._lds_starts = self.active((self.numbers // self.group_waves * self.lds.size)[:, None])
        return self._lds_starts

    @contextmanager
    def only(self, lanes: Array) -> Iterator[None]:
        """Keep register writes to those of the active lanes."""
        saved = self.lanes, self.all_active
        self.lanes, self.all_active = self.lanes & lanes, self.all_active and bool(lanes.all())
        yield
        self.lanes, self.all_active = saved

    def pair(self, register: int) -> Array:
        return join(self.sgprs[register, self.selection], self.sgprs[register + 1, self.selection])

    def write_vgpr(self, number: int, value: Array) -> None:
        """Write the active lanes."""
        if self.all_active:
            self.vgprs[number, self.selection] = value
        elif self.contiguous:
            np.copyto(self.vgprs[number, self.selection], value, where=self.lanes)
        else:
            self.vgprs[number, self.selection] = np.where(self.lanes, value, self.vgprs[number, self.selection])

    def spread(self, value: Array) -> Array:
        """A value with an element of its own for every lane."""
        if value.shape == self.shape:
            return value
        full = np.empty(self.shape, value.dtype)
        full[...] = value
        return full

    def active(self, value: Array) -> Array:
        """The active lanes' elements in a row."""
        return self.spread(value).reshape(-1) if self.all_active else self.spread(value)[self.lanes]

    def set_scalars(self, register: int, values: Sequence[int | Array]) -> None:
        """Set consecutive registers of all waves, each to a number or to one for each wave."""
        for index, value in enumerate(values):
            self.sgprs[register + index, :, 0] = value & 0xFFFFFFFF
        self.read_exec()

    def set_pointer(self, register: int, value: int | Array) -> None:
        self.set_scalars(register, [value, value >> 32])

    def scratch_offset(self, numbers: Array) -> Array:
        """Where these waves' scratch would lie in global memory, counted from the first wave's."""
        return numbers * (self.private.size * self.width + 1024)

    def scratch_base(self) -> Array:
        return SCRATCH_BASE + self.scratch_offset(self.numbers)[:, None]

    def work_item(self, wave: int, lane: int) -> str:
        group, wave = divmod(wave, self.group_waves)
        return work_item(wave * self.width + lane, self.block, self.group_ids[group].tolist())


Step = Callable[[Waves], None]

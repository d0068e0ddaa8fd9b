"""Starting a kernel as the runtime and the hardware do: packet, hidden arguments and initial registers."""

from __future__ import annotations

import operator
import struct
from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from gfxc.emulate.descriptor import Descriptor, bits
from gfxc.emulate.faults import Fault
from gfxc.emulate.integer_ops import packed
from gfxc.emulate.loader import ARGUMENTS_LIMIT, scratch_resource
from gfxc.emulate.memory import PRIVATE_APERTURE, SCRATCH_BASE, SHARED_APERTURE, Array, GlobalMemory
from gfxc.emulate.waves import Waves, to_mask
from gfxc.errors import Error
from gfxc.target.occupancy import waves_for
from gfxc.target.registers import EXEC, TTMP0

MAX_BLOCK = 1024
MAX_WORK_ITEMS = 1 << 28
MAX_SCRATCH = 1 << 18  # bytes a lane
BATCH_LANES = 65536  # more would not be faster
BATCH_BYTES = 1 << 26  # of LDS and scratch
TRACED_WAVES = 32  # the cycle model sees the first workgroups that hold this many waves
_HIDDEN_SIZE = 256
# Once glibc has freed a block this large, it keeps smaller ones for reuse. Else each temporary array costs page faults.
_HEAP_BYTES = 31 << 20


def _dimensions(values: Sequence[int], name: str) -> tuple[int, ...]:
    try:
        sizes = tuple(operator.index(value) for value in values)
    except TypeError:
        sizes = ()
    if not 1 <= len(sizes) <= 3 or min(sizes) < 1:
        raise Error(f"{name} must be one to three positive integers")
    return sizes + (1,) * (3 - len(sizes))


class Dispatch:
    """A launch, whose packet, queue and arguments are mapped inside `with`."""

    def __init__(
        self, memory: GlobalMemory, kernel: Descriptor, grid: Sequence[int], block: Sequence[int], args: bytes, lds: int
    ) -> None:
        self.memory = memory
        self.descriptor = kernel
        self.grid = _dimensions(grid, "grid")
        self.block = _dimensions(block, "block")
        self.items = [groups * size for groups, size in zip(self.grid, self.block, strict=True)]
        self.rank = max((axis + 1 for axis in range(3) if self.items[axis] > 1), default=1)
        self.group_waves = -(-prod(self.block) // kernel.target.wave_size)
        self.dynamic_lds = lds
        self.lds = kernel.lds + lds
        self.explicit = args
        self._check_limits()
        self.occupancy = waves_for(kernel.target, kernel.vgprs, kernel.agprs, kernel.sgprs, self.lds, prod(self.block))

    def _check_limits(self) -> None:
        kernel = self.descriptor
        most = min(kernel.metadata.get(".max_flat_workgroup_size", MAX_BLOCK), MAX_BLOCK)
        required = tuple(kernel.metadata.get(".reqd_workgroup_size", self.block))
        if prod(self.block) > most:
            raise Error(f"a block of {prod(self.block)} work-items is more than the {most} that '{kernel.name}' allows")
        if required != self.block:
            raise Error(f"'{kernel.name}' requires a block of {required}, not {self.block}")
        if prod(self.items) > MAX_WORK_ITEMS:
            raise Error(f"the emulator runs at most {MAX_WORK_ITEMS} work-items in a launch")
        if self.dynamic_lds < 0 or self.lds > kernel.target.lds_size:
            raise Error(f"{self.lds} bytes of LDS do not fit the {kernel.target.lds_size} of {kernel.target.name}")
        if kernel.kernarg_size > ARGUMENTS_LIMIT:
            raise Error(f"the emulator gives a kernel at most {ARGUMENTS_LIMIT} bytes of arguments")
        if kernel.scratch > MAX_SCRATCH:
            raise Error(f"the emulator gives a work-item at most {MAX_SCRATCH} bytes of scratch")

    def __enter__(self) -> Dispatch:
        apertures = struct.pack("<64xII184x", SHARED_APERTURE, PRIVATE_APERTURE)
        self.queue = self._map(apertures, "the queue")
        self.arguments = self._arguments()
        self.kernarg = self._map(self.arguments, "the kernel's arguments")
        sizes = (self.rank, *self.block, *self.items, self.descriptor.scratch, self.lds)
        self.packet = self._map(struct.pack("<2x4H2x5I8xQ16x", *sizes, self.kernarg), "the dispatch packet")
        return self

    def __exit__(self, *_: object) -> None:
        for address in (self.queue, self.kernarg, self.packet):
            self.memory.unmap(address)

    def _map(self, content: bytes, name: str) -> int:
        return self.memory.map(np.frombuffer(content, np.uint8), name)

    def _arguments(self) -> bytes:
        kernel = self.descriptor
        if not kernel.target.is_hsa:
            return struct.pack("<9I", *self.grid, *self.items, *self.block) + self.explicit + bytes(_HIDDEN_SIZE)
        hidden = {"grid_dims": self.rank, "dynamic_lds_size": self.dynamic_lds, "queue_ptr": self.queue}
        hidden |= {"shared_base": SHARED_APERTURE, "private_base": PRIVATE_APERTURE}
        for axis, groups, size in zip("xyz", self.grid, self.block, strict=True):
            hidden |= {f"block_count_{axis}": groups, f"group_size_{axis}": size}
        size = max(kernel.kernarg_size, len(self.explicit), 4 * kernel.preload.stop) or _HIDDEN_SIZE
        content = bytearray(self.explicit.ljust(size + -size % 16, b"\0"))
        for argument in kernel.arguments:
            if argument[".value_kind"].startswith("hidden_"):
                value = hidden.get(argument[".value_kind"].removeprefix("hidden_"), 0)
                offset, size = argument[".offset"], argument[".size"]
                content[offset : offset + size] = value.to_bytes(max(size, 8), "little")[:size]
        return bytes(content)

    def batches(self, timed: bool) -> Iterator[Waves]:
        """The launch's waves, ready to run, in whole workgroups."""
        np.empty(_HEAP_BYTES, np.uint8)
        lanes = self.group_waves * self.descriptor.target.wave_size
        group_bytes = self.lds + lanes * self.descriptor.scratch + 1
        step = max(min(BATCH_LANES // lanes, BATCH_BYTES // group_bytes), 1)
        for first in range(0, prod(self.grid), step):
            numbers = np.arange(first, min(first + step, prod(self.grid)))
            group_ids = np.stack(np.unravel_index(numbers, self.grid, order="F"), axis=1)
            waves = Waves(self.memory, self.descriptor, group_ids, self.block, self.lds)
            if timed and first == 0:
                traced = TRACED_WAVES + -TRACED_WAVES % self.occupancy  # whole rounds, so that no slot idles
                traced = min(traced + -traced % self.group_waves, waves.total)
                waves.traces = [[] for _ in range(traced)]
            self._set_work_items(waves)
            waves.set_scalars(0, self._user_sgprs())
            self._set_system_sgprs(waves)
            yield waves

    def _set_work_items(self, waves: Waves) -> None:
        groups = len(waves.group_ids)
        items = np.arange(self.group_waves * waves.width).reshape(-1, waves.width)
        waves.set_pointer(EXEC, np.tile(to_mask(items < prod(self.block))[:, 0].astype(np.uint64), groups))
        x, y, _ = self.block
        ids = [items % x, items // x % y, items // (x * y)][: bits(self.descriptor.rsrc2, 11, 2) + 1]
        if waves.target.has("packed_ids"):
            ids = [packed(ids, 10)]
        waves.vgprs[: len(ids)] = np.tile(np.array(ids, np.uint32), (1, groups, 1))

    def _user_sgprs(self) -> list[int]:
        kernel = self.descriptor
        pointers = {"packet": self.packet, "queue": self.queue, "kernarg": self.kernarg, "dispatch_id": 0}
        pointers["flat_scratch"] = SCRATCH_BASE if kernel.target.generation >= 9 else kernel.scratch << 32
        values = {name: [pointer, pointer >> 32] for name, pointer in pointers.items()}
        values |= {"scratch_resource": scratch_resource(kernel.target, SCRATCH_BASE), "scratch_size": [kernel.scratch]}
        words = [word for name in kernel.user_sgprs for word in values[name]]
        words += [int.from_bytes(self.arguments[4 * index : 4 * index + 4], "little") for index in kernel.preload]
        if len(words) > bits(kernel.rsrc2, 1, 5):
            raise Fault(f"the descriptor of '{kernel.name}' enables {len(words)} user SGPRs, more than it counts")
        return words

    def _set_system_sgprs(self, waves: Waves) -> None:
        rsrc2 = self.descriptor.rsrc2
        numbers = np.arange(waves.total)
        in_group = numbers % self.group_waves
        ids = waves.group_ids[numbers // self.group_waves].T
        values: list[int | Array] = [ids[axis] for axis in range(3) if bits(rsrc2, 7 + axis, 1)]
        if waves.target.has("ids_in_ttmp"):
            y_and_z = ids[1] * bits(rsrc2, 8, 1) | ids[2] * bits(rsrc2, 9, 1) << 16
            waves.set_scalars(TTMP0 + 7, [y_and_z, in_group << 25, ids[0]])
        if bits(rsrc2, 10, 1):
            values.append((in_group == 0) << 31 | in_group << 20 | self.group_waves)
        if bits(rsrc2, 0, 1) and not waves.target.has("architected_scratch"):
            values.append(waves.scratch_offset(numbers))
        waves.set_scalars(bits(rsrc2, 1, 5), values)

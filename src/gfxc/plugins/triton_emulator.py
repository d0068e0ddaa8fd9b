"""A driver for Triton whose GPU is the emulator. Triton itself binds, specialises, caches and tunes as on hardware."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
from triton._utils import type_canonicalisation_dict
from triton.backends.compiler import GPUTarget
from triton.backends.driver import decompose_descriptor, expand_signature
from triton.language import str_to_ty
from triton.runtime import driver

from gfxc.emulate.api import Argument, pack_arguments
from gfxc.emulate.device import STEP_LIMIT, Device, Statistics
from gfxc.emulate.memory import Array
from gfxc.errors import Error
from gfxc.target.processors import Target

_SCALARS: dict[str, Any] = {
    **{f"{sign}{bits}": np.dtype(f"{sign}{bits // 8 or 1}").type for sign in "iu" for bits in (1, 8, 16, 32, 64)},
    **{"fp16": np.float16, "bf16": ml_dtypes.bfloat16, "fp32": np.float32, "f32": np.float32, "fp64": np.float64},
}
_MOST_THREADS = 1024
_swapping = threading.RLock()  # Triton has one active driver for the whole process


@dataclass(frozen=True)
class Launch(Statistics):
    kernel: Any  # Triton's CompiledKernel


def launch(kernel: Any, grid: Any, /, *args: Any, mcpu: str, step_limit: int = STEP_LIMIT, **keywords: Any) -> Launch:
    """Do `kernel[grid](*args, **keywords)` on an emulated `mcpu`. numpy arrays are changed in place."""
    emulator = _Driver(Target(mcpu), step_limit)
    with _swapping:
        earlier = driver._active  # `active` would look for a GPU
        driver.set_active(emulator)
        try:
            compiled = kernel[grid](*map(_adapted, args), **{name: _adapted(each) for name, each in keywords.items()})
        finally:
            driver.set_active(earlier)
    return Launch(**vars(emulator.last), kernel=compiled)


class Tensor:
    """A numpy array or a view of one, with what Triton asks of a torch tensor."""

    def __init__(self, array: Array) -> None:
        name = type_canonicalisation_dict.get(str(array.dtype))
        if name is None:
            raise Error(f"Triton has no type for an array of {array.dtype}")
        self.array = array
        self.dtype = str_to_ty(name, None)  # Triton knows a dtype by its hash, which some of ml_dtypes' share
        self.shape = array.shape
        # A kernel reaches a view's elements by strides, so it gets the whole array that the view is of.
        self.owner = array
        while isinstance(self.owner.base, np.ndarray):
            self.owner = self.owner.base
        if not self.owner.flags.forc:
            raise Error("an array must be contiguous, or a view of one that is")

    def data_ptr(self) -> int:
        """The offset in `owner`, which the emulator aligns as a GPU's allocator does."""
        return self.array.ctypes.data - self.owner.ctypes.data

    def ptr_range(self) -> int:
        return self.owner.nbytes

    def stride(self, axis: int | None = None) -> Any:
        strides = tuple(each // self.array.itemsize for each in self.array.strides)
        return strides if axis is None else strides[axis]

    def zero_(self) -> None:
        self.array[...] = 0

    def clone(self) -> Tensor:
        return Tensor(self.array.copy())

    def copy_(self, other: Tensor) -> None:
        self.array[...] = other.array


def _adapted(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return Tensor(argument)
    if isinstance(argument, np.generic):
        return argument.item()
    if isinstance(argument, tuple):
        items = [_adapted(each) for each in argument]
        return argument._make(items) if hasattr(argument, "_make") else tuple(items)
    return argument


class _Driver:
    """The parts of Triton's drivers, and of their `utils`, that a launch calls."""

    def __init__(self, target: Target, step_limit: int) -> None:
        self.target = target
        self.step_limit = step_limit
        self.utils = self
        self.launcher_cls = _launcher
        self.last = Statistics(0, 0, 0)

    def get_current_target(self) -> Any:
        return GPUTarget("hip", self.target.name, self.target.wave_size)

    def get_current_device(self) -> str:
        return f"emulated {self.target.name}"  # Triton keeps compiled kernels by device

    def get_current_stream(self, device: str) -> None:
        return None

    def get_device_properties(self, device: str) -> dict[str, int]:
        return {"max_shared_mem": self.target.lds_size}

    def load_binary(self, name: str, hsaco: bytes, lds: int, device: str) -> tuple[None, bytes, int, int, int]:
        """There is no module to unload: each launch loads the code afresh."""
        descriptor = Device(hsaco).descriptor(name)
        return None, hsaco, descriptor.metadata[".vgpr_count"], descriptor.scratch // 4, _MOST_THREADS

    def get_benchmarker(self) -> Callable[..., list[float]]:
        return _modelled_cycles


def _modelled_cycles(call: Callable[[], None], quantiles: Sequence[float]) -> list[float]:
    call()
    return [driver.active.last.cycles] * len(quantiles)


def _launcher(source: Any, metadata: Any) -> Callable[..., None]:
    return partial(_run, tuple(source.signature.values()), metadata)


def _run(signature: tuple[Any, ...], metadata: Any, *call: Any) -> None:
    """`call` is the grid, the stream, the code, four things for profilers, and the kernel's arguments."""
    grid, hsaco, args = [int(each) for each in call[:3]], call[4], call[9:]
    emulator = driver.active
    emulator.last = Statistics(0, 0, 0)
    if not all(grid):
        return
    device = Device(hsaco)
    device.step_limit = emulator.step_limit
    addresses: dict[int, int] = {}
    values: list[Argument] = []
    for index, (kind, argument) in enumerate(_flattened(signature, args)):
        if isinstance(argument, Tensor):
            owner = argument.owner
            if id(owner) not in addresses:
                addresses[id(owner)] = device.map(owner.ravel("K"), name=f"argument {index}")
            values.append(np.uint64(addresses[id(owner)] + argument.data_ptr()))
        elif kind in _SCALARS:
            values.append(_SCALARS[kind](argument).tobytes())
        else:
            raise Error(f"argument {index} must be a numpy array, not {type(argument).__name__}")
    for size in metadata.global_scratch_size, metadata.profile_scratch_size:
        values.append(np.zeros(size * int(np.prod(grid)), np.uint8) if size else np.uint64(0))
    block = [metadata.num_warps * metadata.warp_size]
    kernarg = pack_arguments(device, metadata.name, values)
    emulator.last = device.launch(metadata.name, grid, block, kernarg, metadata.shared)


def _flattened(signature: Sequence[Any], args: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    """The type and the value of each argument that the machine code takes."""
    for kind, argument in zip(signature, args, strict=True):
        if isinstance(kind, tuple):
            yield from _flattened(kind, argument)
        elif kind.startswith("tensordesc"):
            yield from _flattened(expand_signature([kind], None, kind), decompose_descriptor(argument))
        elif kind != "constexpr":
            yield kind, argument

"""Running a kernel from Python."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gfxc.emulate.descriptor import Descriptor
from gfxc.emulate.device import STEP_LIMIT, Device, Statistics
from gfxc.emulate.memory import Array
from gfxc.errors import Error

if TYPE_CHECKING:
    from gfxc.api import Code

Argument = Array | np.generic | bytes
_POINTER_KINDS = ("global_buffer", "by_value")  # a pointer may be declared as an integer


def run(
    code: Code | bytes,
    kernel: str,
    grid: Sequence[int],
    block: Sequence[int],
    args: Sequence[Argument] = (),
    *,
    lds: int = 0,
    timed: bool = True,
    checked: bool = True,
    step_limit: int = STEP_LIMIT,
    file: str = "",
) -> Statistics:
    """Run `grid` workgroups of a kernel on the emulator. Raises `gfxc.Error` on a fault.

    `code` is what `gfxc.compile` gave, or the bytes of a code object. Each argument is a numpy array, which is passed
    as a pointer and changed in place; a numpy scalar; or bytes. `lds` is the size of dynamic LDS. `timed=False` skips
    the cycle model, and `checked=False` the search for undefined values, races and barrier mismatches. A wave that
    executes more than `step_limit` instructions is taken to be in an endless loop.
    """
    if isinstance(code, bytes | bytearray):
        device = Device(bytes(code), file)
    elif hasattr(code, "program"):
        device = Device(code.hsaco if code.target.is_hsa else code.obj, file or code.file)
        device.code.program = code.program
    else:
        raise TypeError(f"code must be a gfxc.Code or the bytes of a code object, not {type(code).__name__}")
    device.step_limit = step_limit
    return device.launch(kernel, grid, block, pack_arguments(device, kernel, args), lds, timed, checked=checked)


def pack_arguments(device: Device, kernel: str, args: Sequence[Argument]) -> bytes:
    """Maps the buffers, and lays the arguments out as the metadata says; without any, at their natural alignment."""
    descriptor = device.descriptor(kernel)
    declared = [each for each in descriptor.arguments if not each[".value_kind"].startswith("hidden_")]
    if descriptor.metadata and len(declared) != len(args):
        raise Error(f"'{kernel}' takes {len(declared)} arguments, not {len(args)}", device.code.file)
    content = bytearray()
    for index, argument in enumerate(args):
        if isinstance(argument, np.ndarray):
            value = device.map(argument, name=f"argument {index}").to_bytes(8, "little")
        elif isinstance(argument, np.generic | bytes):
            value = argument if isinstance(argument, bytes) else argument.tobytes()
        else:
            raise Error(
                f"argument {index} must be a numpy array, a numpy scalar such as np.int32(1), or bytes,"
                f" not {type(argument).__name__}"
            )
        if declared:
            _check(descriptor, index, declared[index], argument, len(value))
        offset = declared[index][".offset"] if declared else len(content) + -len(content) % _alignment(len(value))
        content = content.ljust(offset + len(value), b"\0")
        content[offset : offset + len(value)] = value
    return bytes(content)


def _alignment(size: int) -> int:
    return min(size & -size, 16) or 1


def _check(descriptor: Descriptor, index: int, declared: dict[str, Any], argument: Argument, size: int) -> None:
    is_buffer = isinstance(argument, np.ndarray)
    if size != declared[".size"] or is_buffer and declared[".value_kind"] not in _POINTER_KINDS:
        given = "a buffer" if is_buffer else f"a value of {size} bytes"
        wanted = "a buffer" if declared[".value_kind"] == "global_buffer" else f"a value of {declared['.size']} bytes"
        raise Error(f"argument {index} of '{descriptor.name}' is {wanted}, but is given {given}")

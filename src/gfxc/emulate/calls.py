"""Entering and leaving a function under LLVM's calling convention."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from gfxc.emulate.descriptor import ALL_SGPRS, Descriptor, with_wave_size
from gfxc.emulate.dispatch import Dispatch
from gfxc.emulate.faults import Fault
from gfxc.emulate.loader import scratch_resource
from gfxc.emulate.memory import SCRATCH_BASE, Array
from gfxc.emulate.waves import RETURN_ADDRESS, Waves, flat_scratch_value
from gfxc.errors import Error
from gfxc.target.processors import Target
from gfxc.target.registers import AGPR0, EXEC, FLAT_SCRATCH, VGPR0

STACK_POINTER = 32
STACK_ALIGNMENT = 256
SAVED_SGPRS = [*range(32, 40), *range(48, 56), *range(64, 72), *range(80, 88), *range(96, 106)]
SAVED_VGPRS = [number for number in range(40, 256) if number & 8]
SAVED_AGPRS = list(range(32, 256))  # where they share the VGPRs' file


def _no_bytes() -> Array:
    return np.zeros((1, 0), np.uint8)


@dataclass
class Call:
    """What the caller sets up. The convention's own inputs (s0 to s15, s30 to s32, v31) are filled in first."""

    vgprs: Mapping[int, Array | int] = field(default_factory=dict)  # by number, v0 being 0: a uint32 for each lane
    sgprs: Mapping[int, int] = field(default_factory=dict)
    exec_mask: int = -1
    private: Array = field(default_factory=_no_bytes)  # uint8, lanes by bytes: the caller's frame, from address 0
    stack: Array = field(default_factory=_no_bytes)  # likewise: the arguments at the stack pointer
    lds: bytes = b""  # all of it, from address 0
    stack_size: int = 16384  # bytes a lane that the function may use
    wave_size: int = 0  # 0 is the processor's default
    mode: int = 0x3F0  # the MODE register: denormals (bits 4 and 5 for f32, 6 and 7 for the rest), DX10 clamp, IEEE
    check_convention: bool = True

    @property
    def stack_pointer(self) -> int:
        return (int(self.private.shape[1]) // STACK_ALIGNMENT + 1) * STACK_ALIGNMENT

    def descriptor(self, target: Target, name: str, entry: int) -> Descriptor:
        """That of a kernel which allows its callee everything."""
        target = with_wave_size(target, self.wave_size)
        scratch = self.stack_pointer + self.stack.shape[1] + self.stack_size
        agprs = 256 if target.has("agprs") else 0
        return Descriptor(name, target, entry, 256, agprs, ALL_SGPRS, self.mode, scratch=scratch)


@dataclass(frozen=True)
class Returned:
    vgprs: Array  # uint32, registers by lanes
    agprs: Array
    sgprs: Array  # uint32, by operand number
    private: Array  # the caller's frame
    lds: bytes


def enter_function(dispatch: Dispatch, call: Call) -> Waves:
    waves = next(dispatch.batches(timed=False))
    target = waves.target
    if not call.exec_mask & ((1 << target.wave_size) - 1):
        raise Error("a function cannot be called with no active lane")
    architected = target.has("architected_scratch")
    if not architected:
        waves.set_scalars(0, scratch_resource(target, SCRATCH_BASE))
        waves.set_pointer(FLAT_SCRATCH, flat_scratch_value(target, SCRATCH_BASE))
    pointers = {4: dispatch.packet, 6: dispatch.queue, 8: dispatch.kernarg, 10: 0, 30: RETURN_ADDRESS}
    for register, value in pointers.items():
        waves.set_pointer(register, value)
    waves.set_scalars(12, [0, 0, 0, 0])  # the workgroup's ids, and the kernel's for tables of LDS addresses
    waves.set_scalars(STACK_POINTER, [call.stack_pointer * (1 if architected else target.wave_size)])
    waves.set_scalars(EXEC, [call.exec_mask >> shift & 0xFFFFFFFF for shift in range(0, target.wave_size, 32)])
    waves.vgprs[31] = np.arange(target.wave_size)
    for number, value in call.sgprs.items():
        waves.set_scalars(number, [value])
    for number, lanes in call.vgprs.items():
        waves.vgprs[number] = lanes
    private = waves.private.rows
    private[:, : call.private.shape[1]] = call.private
    private[:, call.stack_pointer : call.stack_pointer + call.stack.shape[1]] = call.stack
    waves.lds.rows[0, : len(call.lds)] = np.frombuffer(call.lds, np.uint8)
    return waves


def returned(waves: Waves, call: Call) -> Returned:
    vectors = waves.vgprs[:, 0].copy()
    private = waves.private.rows[:, : call.private.shape[1]].copy()
    lds = waves.lds.rows[0, : len(call.lds)].tobytes()
    return Returned(vectors[: AGPR0 - VGPR0], vectors[AGPR0 - VGPR0 :], waves.sgprs[:, 0, 0].copy(), private, lds)


def check_preserved(function: str, target: Target, call: Call, before: Returned, after: Returned) -> None:
    def refuse(what: str) -> None:
        raise Fault(f"function '{function}' does not preserve {what}")

    if any(before.sgprs[EXEC + half] != after.sgprs[EXEC + half] for half in range(target.mask_dwords)):
        refuse("EXEC")
    for number in SAVED_SGPRS + ([] if target.has("architected_scratch") else [0, 1, 2, 3]):
        if before.sgprs[number] != after.sgprs[number]:
            refuse(f"s{number}")
    inactive = np.array([not call.exec_mask >> lane & 1 for lane in range(target.wave_size)])
    saved_agprs = SAVED_AGPRS if target.has("unified_agprs") else []
    files = (("v", before.vgprs != after.vgprs, SAVED_VGPRS), ("a", before.agprs != after.agprs, saved_agprs))
    for prefix, changed, saved in files:
        for number in np.flatnonzero(changed.any(axis=1)):
            if number in saved:
                refuse(f"{prefix}{number}")
            if changed[number, inactive].any():
                refuse(f"the inactive lanes of {prefix}{number}")

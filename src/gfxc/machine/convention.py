"""The registers of LLVM's calling convention."""

from __future__ import annotations

from typing import Final

from gfxc.target.processors import Target
from gfxc.target.registers import AGPR0, M0, VCC, VCC_HI, VGPR0

RETURN_ADDRESS: Final = 30
STACK_POINTER: Final = 32
FRAME_POINTER: Final = 33
SPARE_SGPRS: Final = 88  # a pair that no callee keeps and every processor has: copies and prologues use it
ARGUMENT_VGPRS: Final = 31
RESULT_VGPRS: Final = 32
STACK_ALIGN: Final = 16


def is_preserved(register: int) -> bool:
    """Whether a callee must leave a register as it found it."""
    if register >= AGPR0:
        return register >= AGPR0 + 32
    if register >= VGPR0:
        return register >= VGPR0 + 40 and register & 8 != 0
    return STACK_POINTER <= register < VCC and (register & 8 == 0 or register >= 96)


def volatile_registers(target: Target) -> list[int]:
    """What any callee may change."""
    numbered = [*range(target.sgprs), *range(VGPR0, AGPR0)]
    return [register for register in numbered if not is_preserved(register)] + [VCC, VCC_HI, M0]


def stack_scale(target: Target) -> int:
    """With a descriptor, the stack pointer counts the bytes of the whole wave."""
    return target.wave_size if target.has("scratch_descriptor") else 1

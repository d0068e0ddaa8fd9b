"""Operands that must be scalars, and writes to the scalar registers that the allocator leaves alone."""

from __future__ import annotations

from gfxc.lower.builder import Builder
from gfxc.machine.ssa import GLUED, KEEP, MACHINE, ORDERED, PHYSICAL, VGPR, Temp
from gfxc.target import isa
from gfxc.target.registers import M0


def first_lane(b: Builder, temps: list[Temp]) -> list[Temp]:
    """For a value that only the lanes now active agree on. `Builder.scalars` may read it where others are active."""
    return [b.pinned("v_readfirstlane_b32", [temp]).defs[0] if temp.file == VGPR else temp for temp in temps]


def write_register(b: Builder, register: int, value: Temp, flags: int) -> None:
    node = b.place(MACHINE, isa.op("s_mov_b32"), first_lane(b, [value]), 0, KEEP | flags)
    node.defs = [b.routine.temp(PHYSICAL, node, register)]


def set_m0(b: Builder, value: Temp) -> Temp:
    """For the node that comes next, which `restore_m0` must follow."""
    write_register(b, M0, value, GLUED | ORDERED)
    return b.routine.physical(M0)


def restore_m0(b: Builder) -> None:
    """Where M0 limits LDS addresses, all other code counts on it being all ones."""
    if b.target.has("lds_needs_m0"):
        b.nodes[-1].flags |= GLUED
        write_register(b, M0, b.ones, ORDERED)

"""Branches, calls, barriers and the hardware's own registers."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gfxc.emulate import operands
from gfxc.emulate.descriptor import bits
from gfxc.emulate.faults import LaneFault
from gfxc.emulate.memory import PRIVATE_APERTURE, SHARED_APERTURE, Array
from gfxc.emulate.operands import Reader
from gfxc.emulate.site import GPR_INDEXING, Site
from gfxc.emulate.waves import END, Step, Waves
from gfxc.target.constants import constant_bits, is_inline
from gfxc.target.op import B32, BRANCH, CALL, CONTROL, ENDS_BLOCK
from gfxc.target.registers import EXEC, FLAT_SCRATCH, M0, SCC, VCC

Exit = Callable[[Waves], int | Array]  # where the running waves go on: one address, or one for each

BARRIER_WAITS = ("s_barrier", "s_barrier_wait")
MODE_WRITERS = (
    "s_setreg_b32", "s_setreg_imm32_b32", "s_denorm_mode", "s_round_mode", "s_set_gpr_idx_on", "s_set_gpr_idx_off",
)  # fmt: skip
_SCALAR_NAMES = ("s_getpc", "s_setreg", "s_getreg", "s_set_gpr_idx", "s_sendmsg")
_NOT_MODELLED = (
    "s_rfe_b64", "s_setvskip", "s_get_barrier_state", "s_barrier_init", "s_barrier_join", "s_barrier_leave",
    "s_sethalt", "s_setkill", "s_sendmsghalt",
)  # fmt: skip

# Hardware registers
_MODE = 1
_MEMORY_BASES = 15
_FLAT_SCRATCH_LOW, _FLAT_SCRATCH_HIGH = 20, 21
_SHADER_CYCLES = 29

_GET_REALTIME = 131  # a message
_WORKGROUP_BARRIER = 0xFFFFFFFF
_DEBUG_TRAP = 3


def handles(site: Site) -> bool:
    op = site.inst.op
    is_control = op.unit == CONTROL or op.flags & (CALL | ENDS_BLOCK)
    return bool(is_control) or op.name.startswith(_SCALAR_NAMES) or op.name in _NOT_MODELLED


def signals_barrier(site: Site) -> bool:
    return site.name == "s_barrier" or site.name.startswith("s_barrier_signal")


def clock(waves: Waves) -> Array:
    """Clocks count a wave's instructions."""
    return waves.executed[waves.selection, None]


def prepare(site: Site) -> Step | None:
    """What the instruction does besides leaving its block."""
    inst, name = site.inst, site.name
    if name in _NOT_MODELLED:
        return _failing(lambda: site.unsupported())
    if name == "s_code_end" or name == "s_trap" and inst.imm != _DEBUG_TRAP:
        return _failing(lambda: LaneFault("the wave traps" if name == "s_trap" else "the wave ran past its code"))
    if signals_barrier(site):
        return _signal(site)
    if name == "s_getpc_b64":
        return _copy(site, operands.constant(site.next_address, 2))
    if name == "s_getreg_b32":
        return _copy(site, _hardware_register(site))
    if name.startswith("s_sendmsg_rtn"):
        return _copy(site, clock) if inst.imm == _GET_REALTIME else _failing(lambda: site.unsupported("this message"))
    if name.startswith("s_setreg"):
        return _set_register(site)
    if name in ("s_round_mode", "s_denorm_mode"):
        return _mode_setter(operands.constant(inst.imm), 0 if name == "s_round_mode" else 4, 4)
    if name.startswith("s_set_gpr_idx"):
        return _set_indexing(site, name.rpartition("_")[2])
    return None


def _failing(error: Callable[[], Exception]) -> Step:
    def step(waves: Waves) -> None:
        raise error()

    return step


def _copy(site: Site, read: Reader) -> Step:
    write = operands.destination(site, site.inst, 0)
    return lambda waves: write(waves, read(waves))


def _signal(site: Site) -> Step:
    if any(not is_inline(operand) or constant_bits(operand, B32) != _WORKGROUP_BARRIER for operand in site.inst.src):
        raise site.unsupported("named barriers")

    def signal(waves: Waves) -> None:
        waves.barriers[waves.selection] += 1

    def signal_and_tell(waves: Waves) -> None:
        for wave in waves.numbers.tolist():
            group = waves.barriers[wave - wave % waves.group_waves :][: waves.group_waves]
            waves.sgprs[SCC, wave] = not (group == waves.barriers[wave] + 1).any()
            waves.barriers[wave] += 1

    return signal_and_tell if site.name.endswith("isfirst") else signal


def _field(site: Site) -> tuple[int, int, int]:
    """The hardware register, first bit and width that s_getreg or s_setreg names."""
    return bits(site.inst.imm, 0, 6), bits(site.inst.imm, 6, 5), bits(site.inst.imm, 11, 5) + 1


def _hardware_register(site: Site) -> Reader:
    number, first, width = _field(site)
    readers: dict[int, Reader] = {
        _MODE: operands.constant(site.mode),
        _MEMORY_BASES: operands.constant(SHARED_APERTURE & 0xFFFF0000 | PRIVATE_APERTURE >> 16),
        _SHADER_CYCLES: clock,
        _SHADER_CYCLES + 1: operands.constant(0),
    }
    if number not in readers:
        raise site.unsupported("this hardware register")
    return operands.then(readers[number], lambda value: value >> first & (1 << width) - 1)


def _set_register(site: Site) -> Step:
    number, first, width = _field(site)
    read = operands.raw_source(site, site.inst, 0)
    if number == _MODE:
        return _mode_setter(read, first, width)
    if number not in (_FLAT_SCRATCH_LOW, _FLAT_SCRATCH_HIGH) or width != 32:
        raise site.unsupported("this hardware register")
    write = operands.register_writer(FLAT_SCRATCH + number - _FLAT_SCRATCH_LOW)
    return lambda waves: write(waves, read(waves))


def _mode_setter(read: Reader, first: int, width: int) -> Step:
    mask = (1 << width) - 1 << first & 0xFFFFFFFF

    def step(waves: Waves) -> None:
        waves.mode[waves.selection] = waves.mode[waves.selection] & ~mask | read(waves)[:, 0] << first & mask

    return step


def _set_indexing(site: Site, what: str) -> Step:
    """M0 holds the index in its low byte, and from bit 12 the operands that it applies to."""
    inst = site.inst
    switch = _mode_setter(operands.constant(what == "on"), GPR_INDEXING.bit_length() - 1, 1)
    if what == "off":
        return switch
    index = operands.raw_source(site, inst, 0) if inst.src else operands.register(M0)
    kept = 0xFFFFFF00 if what == "idx" else 0xFFFF0F00

    def step(waves: Waves) -> None:
        m0 = waves.sgprs[M0, waves.selection]
        waves.sgprs[M0, waves.selection] = m0 & kept | index(waves) & 255 | (inst.imm & 15) << 12
        if what == "on":
            switch(waves)

    return step


def block_exit(site: Site) -> Exit | None:
    """None where the block goes on."""
    inst, name, following = site.inst, site.name, site.next_address
    flags = inst.op.flags
    goal = following + 4 * ((inst.imm ^ 0x8000) - 0x8000)
    if flags & CALL or name == "s_setpc_b64":
        return _jump(site, operands.raw_source(site, inst, 0) if inst.src else operands.constant(goal, 2))
    if flags & BRANCH:
        return (lambda waves: goal) if flags & ENDS_BLOCK else _conditional(site, goal)
    if flags & ENDS_BLOCK or name == "s_trap" and inst.imm != _DEBUG_TRAP:
        return lambda waves: END
    return (lambda waves: following) if name in BARRIER_WAITS or name in MODE_WRITERS else None


def _jump(site: Site, read: Reader) -> Exit:
    link = _copy(site, operands.constant(site.next_address, 2)) if site.inst.dst else None

    def exit(waves: Waves) -> Array:
        goals = read(waves)[:, 0].astype(np.int64)
        if not goals.all():
            raise site.fault(f"a jump to address 0, in {waves.work_item(int(waves.numbers[goals.argmin()]), 0)}")
        if link:
            link(waves)
        return goals

    return exit


def _conditional(site: Site, goal: int) -> Exit:
    condition = site.name.removeprefix("s_cbranch_")
    mask = VCC if condition.startswith("vcc") else EXEC
    read = operands.register(SCC) if condition.startswith("scc") else operands.register(mask, site.target.mask_dwords)
    if_set, if_zero = (goal, site.next_address) if condition.endswith(("1", "nz")) else (site.next_address, goal)

    def exit(waves: Waves) -> int | Array:
        value = read(waves)
        count = np.count_nonzero(value)
        return if_zero if not count else if_set if count == waves.count else np.where(value[:, 0], if_set, if_zero)

    return exit

"""How many waves fit on a SIMD, and the register budgets that follow. The figures are LLVM's."""

from __future__ import annotations

from typing import Final

from gfxc.target.processors import ANY, ON, Target

FIXED_SGPRS: Final = 96  # what processors with sgpr_init_bug must always declare
_TRAP_HANDLER_SGPRS: Final = 16

# The most SGPRs that allow 10 waves, 9 waves, and so on down.
_SGPR_STEPS_GFX6: Final = (48, 56, 64, 72, 80)
_SGPR_STEPS_GFX8: Final = (80, 88, 100)


def divide_up(size: int, unit: int) -> int:
    return (size + unit - 1) // unit


def total_vgprs(target: Target, vgprs: int, agprs: int) -> int:
    """What a wave takes from the pool. Accumulators follow the VGPRs, or on gfx908 have a pool of their own."""
    if agprs and target.has("unified_agprs"):
        return divide_up(vgprs, 4) * 4 + agprs
    return max(vgprs, agprs)


def extra_sgprs(target: Target, uses_vcc: bool, uses_flat_scratch: bool) -> int:
    """VCC, the XNACK mask and flat scratch, which lie above the numbered SGPRs in that order."""
    if target.generation < 10:
        if uses_flat_scratch or target.has("architected_scratch"):
            return 4 if target.generation < 8 else 6
        if target.xnack == ANY or target.xnack == ON:
            return 4
    return 2 if uses_vcc else 0


def total_sgprs(target: Target, sgprs: int, uses_vcc: bool, uses_flat_scratch: bool) -> int:
    """What a wave declares, for `sgprs` numbered ones."""
    return FIXED_SGPRS if target.has("sgpr_init_bug") else sgprs + extra_sgprs(target, uses_vcc, uses_flat_scratch)


def max_vgprs(target: Target, waves: int) -> int:
    """The most `total_vgprs` that leave room for `waves` waves. No more than 256 of them can be VGPRs."""
    share = target.vgpr_pool // waves // target.vgpr_granule * target.vgpr_granule
    return min(share, 512 if target.has("unified_agprs") else 256)


def max_sgprs(target: Target, waves: int) -> int:
    """The most numbered SGPRs that leave room for `waves` waves, whichever of `extra_sgprs` are used."""
    if target.generation >= 10:
        return target.sgprs
    reserved = extra_sgprs(target, True, target.has("flat"))
    if target.has("sgpr_init_bug"):
        return FIXED_SGPRS - reserved
    pool, granule, most = (512, 8, 104) if target.generation < 8 else (800, 16, 112)
    share = (pool // waves - (_TRAP_HANDLER_SGPRS if target.is_hsa else 0)) // granule * granule
    return min(min(share, most) - reserved, target.sgprs)


def _simds(target: Target) -> int:
    """Of the unit that holds a workgroup. RDNA's compute unit has two, and its workgroup processor four."""
    return 2 if target.cu_mode and target.has("wave32") else 4


def min_waves(target: Target, workgroup_size: int) -> int:
    """The waves on each SIMD that one workgroup needs."""
    return divide_up(divide_up(workgroup_size, target.wave_size), _simds(target))


def waves_for_lds(target: Target, lds: int, workgroup_size: int) -> int:
    """The waves on a SIMD that LDS and barriers allow, for workgroups of this size with `lds` bytes each."""
    units = 1 if target.cu_mode else 2
    simds = _simds(target)
    group_waves = divide_up(workgroup_size, target.wave_size)
    groups = min(target.max_waves * simds // group_waves, target.lds_size * units // max(lds, 1))
    if group_waves > 1:
        groups = min(groups, 16 * units)  # each holds a barrier
    return max(1, divide_up(groups * group_waves, simds))


def waves_for_vgprs(target: Target, total: int) -> int:
    granules = divide_up(max(total, 1), target.vgpr_granule)
    return max(1, min(target.max_waves, target.vgpr_pool // (granules * target.vgpr_granule)))


def waves_for_sgprs(target: Target, total: int) -> int:
    if target.generation >= 10:
        return target.max_waves
    waves = 10
    for step in _SGPR_STEPS_GFX6 if target.generation < 8 else _SGPR_STEPS_GFX8:
        if total > step:
            waves -= 1
    return min(waves, target.max_waves)


def waves_for(target: Target, vgprs: int, agprs: int, sgprs: int, lds: int, workgroup_size: int) -> int:
    """A kernel's occupancy. `sgprs` is its `total_sgprs`."""
    by_registers = min(waves_for_vgprs(target, total_vgprs(target, vgprs, agprs)), waves_for_sgprs(target, sgprs))
    return min(by_registers, waves_for_lds(target, lds, workgroup_size))

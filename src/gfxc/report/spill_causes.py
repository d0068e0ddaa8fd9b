"""Why a function spills, in a line. The `gfxc` command loads this when one does, so it needs only the program."""

from __future__ import annotations

from gfxc.binary.program import CompiledFunction, Program
from gfxc.ir.workgroup import MAX_WORKGROUP_SIZE
from gfxc.target import occupancy
from gfxc.target.processors import Target


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spill_warnings(program: Program, file: str) -> str:
    """A line for each kernel that spills."""
    warnings = []
    for function in program.functions:
        cause = spill_cause(function, program.target_of(function))
        if cause and function.kernel is not None:
            counts = (function.usage.vgpr_spills, "VGPR"), (function.usage.sgpr_spills, "SGPR")
            spilled = " and ".join(counted(count, noun) for count, noun in counts if count)
            warnings.append(f"{file}: warning: {function.name!r} spills {spilled}: {cause} (see gfxc report)\n")
    return "".join(warnings)


def spill_cause(function: CompiledFunction, target: Target) -> str:
    """Empty if it does not spill. Of two causes, that of the VGPRs: an SGPR only goes to a VGPR's lane."""
    usage = function.usage
    if usage.vgpr_spills:
        cause = _limit(function, target, usage.vgpr_limit, min(occupancy.max_vgprs(target, 1), 256), "VGPR")
    elif usage.sgpr_spills:
        cause = _limit(function, target, usage.sgpr_limit, occupancy.max_sgprs(target, 1), "SGPR")
    else:
        return ""
    return f"it makes calls, which keep only some registers, and {cause}" if usage.makes_calls else cause


def _limit(function: CompiledFunction, target: Target, limit: int, most: int, noun: str) -> str:
    waves, kernel = function.usage.least_waves, function.kernel
    left = counted(limit, noun)
    if limit >= most:
        return f"{target.name} can address only {left}"
    if waves == 1:
        return f"the AGPRs that inline assembly names leave a wave {left}"
    if kernel is None:
        return f"room for {waves} waves on a SIMD, as its callers' workgroups may need, leaves a wave {left}"
    if waves > occupancy.min_waves(target, kernel.max_workgroup_size):
        return f"amdgpu-waves-per-eu asks for {waves} waves on a SIMD, which leaves a wave {left}"
    if kernel.max_workgroup_size == MAX_WORKGROUP_SIZE > kernel.min_workgroup_size:
        return f"it states no workgroup size below {MAX_WORKGROUP_SIZE}, which leaves a wave {left}"
    return f"workgroups of {kernel.max_workgroup_size} work-items leave a wave {left}"

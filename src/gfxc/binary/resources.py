"""What a compiled function takes from the processor, as users see it."""

from __future__ import annotations

from gfxc.binary.program import CompiledFunction
from gfxc.target.occupancy import total_sgprs, total_vgprs, waves_for
from gfxc.target.processors import Target


class Resources:
    def __init__(self, function: CompiledFunction, target: Target) -> None:
        usage = function.usage
        self.vgprs = total_vgprs(target, usage.vgprs, usage.agprs)
        self.agprs = usage.agprs
        self.sgprs = total_sgprs(target, usage.sgprs, usage.uses_vcc, usage.uses_flat_scratch)
        self.scratch = usage.scratch  # bytes per lane
        self.spills = usage.vgpr_spills + usage.sgpr_spills
        self.lds = 0  # bytes per workgroup
        self.occupancy = 0  # waves per SIMD, at the better end of a kernel's range of workgroup sizes
        kernel = function.kernel
        if kernel is not None:
            self.lds = kernel.lds
            self.occupancy = max(
                waves_for(target, usage.vgprs, usage.agprs, self.sgprs, kernel.lds, kernel.min_workgroup_size),
                waves_for(target, usage.vgprs, usage.agprs, self.sgprs, kernel.lds, kernel.max_workgroup_size),
            )

    def __repr__(self) -> str:
        return (
            f"Resources(vgprs={self.vgprs}, agprs={self.agprs}, sgprs={self.sgprs}, lds={self.lds}, "
            f"scratch={self.scratch}, spills={self.spills}, occupancy={self.occupancy})"
        )


def exceeded_limit(function: CompiledFunction, target: Target) -> str:
    """What the function needs more of than the processor has, or ""."""
    kernel = function.kernel
    if kernel is not None and kernel.lds > target.lds_size:
        return f"{kernel.lds} bytes of LDS, and {target.name} has {target.lds_size}"
    granules, granule = (8191, 1024) if target.generation < 11 else (32767 if target.generation == 11 else 262143, 256)
    most = granules * granule // target.wave_size
    if function.usage.scratch > most:
        return f"{function.usage.scratch} bytes of private memory, and {target.name} has {most}"
    return ""

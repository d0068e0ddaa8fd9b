"""What limits a kernel's occupancy, and how much of it must go to gain a wave."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence

from gfxc.report.model import Function, Limit, Occupancy
from gfxc.target.occupancy import waves_for_lds, waves_for_sgprs, waves_for_vgprs
from gfxc.target.processors import Target


def explain_occupancy(kernel: Function, target: Target, sizes: Sequence[int], dynamic_lds: int = 0) -> Occupancy:
    """For whichever of the workgroup sizes gives most waves; of equals, the largest."""
    lds = kernel.lds + dynamic_lds
    choices = [_for_size(kernel, target, size, lds) for size in sorted(sizes, reverse=True)]
    return max(choices, key=lambda each: each.waves)


def _for_size(kernel: Function, target: Target, size: int, lds: int) -> Occupancy:
    rules: dict[str, tuple[int, Callable[[int], int]]] = {
        "VGPRs": (kernel.vgprs, lambda used: waves_for_vgprs(target, used)),
        "SGPRs": (kernel.sgprs, lambda used: waves_for_sgprs(target, used)),
        "LDS": (lds, lambda used: waves_for_lds(target, used, size)),
    }
    waves = min(allowed(used) for used, allowed in rules.values())
    limits = [
        Limit(resource, used, allowed(used), _most_for_more(allowed, used, waves))
        for resource, (used, allowed) in rules.items()
    ]
    limited_by = [limit.resource for limit in limits if limit.target is not None]
    if waves == waves_for_lds(target, 0, size) < target.max_waves:
        limited_by.append("workgroup size")
    return Occupancy(waves, target.max_waves, size, limited_by, limits)


def _most_for_more(allowed: Callable[[int], int], used: int, waves: int) -> int | None:
    """None if the resource is not in the way, or if no amount of it would do."""
    too_much = bisect_left(range(used + 1), True, key=lambda amount: allowed(amount) <= waves)
    return too_much - 1 if 0 < too_much <= used else None

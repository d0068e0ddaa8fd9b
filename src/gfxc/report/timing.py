"""The emulator's cycle model, applied to code that has not run. Accesses are taken to be contiguous across lanes."""

from __future__ import annotations

from gfxc.emulate.blocks import Block
from gfxc.emulate.costs import LDS, Cost
from gfxc.emulate.cycles import Simd
from gfxc.emulate.site import Site
from gfxc.emulate.waves import END
from gfxc.target import timing
from gfxc.target.op import STORES


def iteration_cycles(runs: list[list[Site]], waves: int) -> tuple[int, int]:
    """The cycles of one pass through straight runs of code, for a wave alone and for each of `waves` together."""
    blocks = [Block(sites, [], lambda _: END) for sites in runs]
    iteration = [(block, [_size(site) for site in block.sites if Cost(site).is_sized]) for block in blocks]

    def each(count: int) -> int:
        """A difference, which leaves out the time to start and to drain."""
        short, long = (Simd(runs[0][0].target, [iteration * times] * count, 1, count).cycles() for times in (1, 3))
        return round((long - short) / (2 * count))

    return each(1), each(waves)


def busy_clocks(site: Site) -> int:
    """For how long an instruction holds its unit."""
    cost = Cost(site)
    if not cost.is_sized:
        return cost.busy if cost.issue else 0
    if cost.unit == LDS:
        return _size(site) * timing.lds_pass_clocks(site.target)
    return timing.vector_memory_clocks(site.target, _size(site))


def _size(site: Site) -> int:
    """The passes through LDS, or the cache lines."""
    op = site.inst.op
    is_lds = Cost(site).unit == LDS
    data = (op.srcs[1:] if is_lds else op.srcs[-1:]) if op.flags & STORES else op.dsts
    dwords = max(sum(slot.dwords for slot in data), 1) * site.target.wave_size
    return dwords // timing.LDS_BANKS if is_lds else 4 * dwords // timing.LINE_BYTES

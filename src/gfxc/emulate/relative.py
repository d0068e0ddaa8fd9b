"""Instructions whose registers M0 moves: the movrel family, and vector instructions in indexing mode."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np

from gfxc.emulate.descriptor import bits
from gfxc.emulate.faults import LaneFault
from gfxc.emulate.site import GPR_INDEXING, Site
from gfxc.emulate.waves import Step, Waves
from gfxc.machine.inst import Inst
from gfxc.target import isa
from gfxc.target.op import VALU
from gfxc.target.registers import AGPR0, M0, VCC, VGPR0


def handles(site: Site) -> bool:
    op = site.inst.op
    return "_movrel" in op.name or "_swaprel" in op.name or bool(site.mode & GPR_INDEXING) and op.unit == VALU


def _offsets(name: str, m0: int) -> tuple[list[int], int]:
    """What is added to the numbers of the first three sources, and of the destination."""
    if "rel" not in name:
        offsets = [bits(m0, 0, 8) * bits(m0, 12 + operand, 1) for operand in range(4)]
        return offsets[:3], offsets[3]
    if "_2_" in name or "swap" in name:
        return [bits(m0, 0, 10), bits(m0, 16, 10), 0], bits(m0, 16, 10)
    moved = name.split("_")[1].removeprefix("movrel")
    return [m0 * ("s" in moved), 0, 0], m0 * ("d" in moved)


def _moved(site: Site, number: int, offset: int, dwords: int) -> int | None:
    """None where that leaves the wave's registers."""
    kernel = site.descriptor
    if number < VGPR0 and (site.inst.op.unit == VALU or number >= VCC):
        return number
    end = min(kernel.sgprs, VCC) if number < VGPR0 else VGPR0 + kernel.vgprs if number < AGPR0 else AGPR0 + kernel.agprs
    return number + offset if number + offset + dwords <= end else None


def _copy(inst: Inst) -> Inst:
    """`copy.copy` cannot make a class that mypyc has compiled."""
    twin = Inst(inst.op, list(inst.dst), list(inst.src), inst.imm)
    for field in ("literal", "bits", "neg", "abs", "op_sel", "op_sel_hi", "neg_hi", "omod", "sdwa", "dpp"):
        setattr(twin, field, getattr(inst, field))
    return twin


def prepare(site: Site, prepare_plain: Callable[[Site], Step | None]) -> Step:
    name, mask_dwords = site.name, site.target.mask_dwords

    @cache
    def plain_step(m0: int) -> Step | None:
        inst = _copy(site.inst)
        if "rel" in name:
            inst.op = isa.op("v_swap_b32" if "swap" in name else f"{name[0]}_mov{name[-4:]}")
        source_offsets, offset = _offsets(name, m0)
        for index, number in enumerate(inst.src[:3]):
            moved = _moved(site, number, source_offsets[index], inst.src_dwords(index, mask_dwords))
            inst.src[index] = number & VGPR0 if moved is None else moved  # the hardware reads the first register
        if inst.dst:
            moved = _moved(site, inst.dst[0], offset, inst.dst_dwords(0, mask_dwords))
            if moved is None:
                return _refuse_write
            inst.dst = [moved, inst.src[0]] if "swap" in name else [moved, *inst.dst[1:]]
        size = site.next_address - site.address
        return prepare_plain(Site(inst, site.address, size, site.mode & ~GPR_INDEXING, site.code, site.descriptor))

    def step(waves: Waves) -> None:
        numbers, m0 = waves.numbers, waves.sgprs[M0, waves.selection, 0].copy()
        for value in np.unique(m0).tolist():
            waves.select(numbers[m0 == value])
            if plain := plain_step(value):
                plain(waves)
        waves.select(numbers)

    return step


def _refuse_write(waves: Waves) -> None:
    if waves.lanes.any():
        raise LaneFault("M0 moves the destination beyond the descriptor's registers")

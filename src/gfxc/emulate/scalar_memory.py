"""Scalar loads, stores and atomics."""

from __future__ import annotations

from typing import Any

import numpy as np

from gfxc.emulate import atomics, operands
from gfxc.emulate.access import narrow_type
from gfxc.emulate.addressing import in_range, resource_fields
from gfxc.emulate.control import clock
from gfxc.emulate.faults import LaneFault
from gfxc.emulate.integer_ops import long
from gfxc.emulate.memory import Array, GlobalMemory, gather, scatter
from gfxc.emulate.site import Site
from gfxc.emulate.waves import Step, Waves
from gfxc.target.op import STORES
from gfxc.target.registers import NULL


def prepare(site: Site) -> Step | None:
    inst, name = site.inst, site.name
    if name.startswith(("s_dcache", "s_gl1")):
        return None
    if name.startswith("s_scratch"):
        raise site.unsupported()
    if not inst.src:
        write = operands.destination(site, inst, 0)
        if "time" in name:
            return lambda waves: write(waves, clock(waves))
        return lambda waves: write(waves, waves.numbers[:, None] % waves.group_waves)
    return _store(site) if inst.op.flags & STORES else _load(site)


def _addresses(site: Site, waves: Waves, alignment: int) -> tuple[Array, Array | None]:
    """Each wave's address, whose low bits the hardware ignores, and in a buffer the bytes that are left there."""
    inst = site.inst
    offset = long(operands.register(inst.src[1])(waves)) + inst.imm
    if inst.op.srcs[0].dwords == 2:
        return (waves.pair(inst.src[0]).view(np.int64) + offset & -alignment)[:, 0], None
    base, stride, records = resource_fields(operands.register_run(inst.src[0], 4)(waves))
    size = records * (1 if site.target.generation == 8 else np.maximum(stride, 1))
    return (base + offset & -alignment)[:, 0], (size - offset)[:, 0]


def _read(memory: GlobalMemory, addresses: Array, size: int) -> Array:
    """Waves by bytes, or one row if all read the same."""
    if (addresses == addresses[0]).all():
        return memory.load_scalar(int(addresses[0]), size)[None]
    try:
        return gather(memory.locate(addresses, size, False), len(addresses), np.dtype(f"V{size}"))[:, None].view("u1")
    except LaneFault:
        return np.array([memory.load_scalar(address, size, row) for row, address in enumerate(addresses.tolist())])


def _read_buffer(memory: GlobalMemory, addresses: Array, room: Array, size: int) -> Array:
    rows = np.zeros((len(addresses), size), np.uint8)
    for row, (address, left) in enumerate(zip(addresses.tolist(), room.tolist(), strict=True)):
        count = min(size, left - left % min(size, 4))
        if count > 0:
            rows[row, :count] = memory.load_scalar(address, count, row)
    return rows


def _load(site: Site) -> Step:
    first, dwords = site.inst.dst[0], site.inst.op.dsts[0].dwords
    dtype: np.dtype[Any] = narrow_type(site.name) or np.dtype(np.uint32)
    size = dtype.itemsize * dwords

    def step(waves: Waves) -> None:
        addresses, room = _addresses(site, waves, dtype.itemsize)
        rows = (
            _read(waves.memory, addresses, size) if room is None else _read_buffer(waves.memory, addresses, room, size)
        )
        if first != NULL:
            waves.sgprs[first : first + dwords, waves.selection, 0] = rows.view(dtype).T

    return step


def _store(site: Site) -> Step:
    inst = site.inst
    read = operands.register_run(inst.src[2], inst.op.srcs[2].dwords)
    update = atomics.update_for(site) if "atomic" in site.name else None
    dwords = inst.op.srcs[2].dwords if not update else 2 if site.name.endswith("_x2") else 1

    def step(waves: Waves) -> None:
        addresses, room = _addresses(site, waves, 4)
        inside = np.ones(waves.count) if room is None else room >= 4 * dwords
        places, rows = in_range(waves, addresses, inside, 4 * dwords, True), read(waves)[:, :, 0].T.copy()
        if not update:
            scatter(places, rows.view(f"V{4 * dwords}")[:, 0])
            return
        found = atomics.apply(update, places, list(rows.view(f"u{4 * dwords}").T.copy()))
        if inst.dst:
            operands.register_writer(inst.dst[0], dwords)(waves, found[:, None])

    return step

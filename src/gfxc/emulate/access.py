"""Loads, stores and atomics of LDS and vector memory."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from gfxc.emulate import atomics, formats, operands
from gfxc.emulate.addressing import Locator, lds_places, locator
from gfxc.emulate.faults import LaneFault
from gfxc.emulate.float_ops import Operation
from gfxc.emulate.integer_ops import packed_run, run_fields
from gfxc.emulate.memory import Array, Place
from gfxc.emulate.site import Site
from gfxc.emulate.waves import Step, Waves
from gfxc.target.op import BUFFER, DS, LOADS, STORES
from gfxc.target.processors import ANY, ON
from gfxc.target.registers import M0

_NARROW_TYPES = {
    "ubyte": "u1", "byte": "u1", "u8": "u1", "b8": "u1", "sbyte": "i1", "i8": "i1",
    "ushort": "u2", "short": "u2", "u16": "u2", "b16": "u2", "sshort": "i2", "i16": "i2",
}  # fmt: skip
_DWORDS: dict[int, np.dtype[Any]] = {1: np.dtype("u4"), 2: np.dtype("u8"), 3: np.dtype("V12"), 4: np.dtype("V16")}


def narrow_type(name: str) -> np.dtype[Any] | None:
    """What an access of less than a dword moves."""
    word = re.sub(r"_d16(_hi)?$", "", name).rpartition("_")[2]
    return np.dtype(_NARROW_TYPES[word]) if word in _NARROW_TYPES and "_tr_" not in name else None


def prepare(site: Site) -> Step | None:
    inst, name = site.inst, site.name
    loads, stores = inst.op.flags & LOADS, inst.op.flags & STORES
    if name in ("ds_append", "ds_consume"):
        return _count_lanes(site)
    if not inst.src and not inst.dst and not name.startswith("ds_gws"):
        return None  # caches are not modelled
    if site.loads_to_lds:
        return _load_to_lds(site)
    if "_format" in name:
        return formats.prepare(site)
    if "_tr_" in name:
        return _transposing_load(site)
    if name.startswith(("ds_gws", "ds_ordered")):
        raise site.unsupported()
    return _atomic(site) if loads and stores else _load(site) if loads else _store(site)


def _data(site: Site) -> list[int]:
    """The registers that a store or an atomic sends."""
    inst = site.inst
    first = {DS: 1, BUFFER: 3}.get(inst.op.unit, 2)
    return [inst.src[i] + part for i in range(first, len(inst.src)) for part in range(inst.op.srcs[i].dwords)]


def _rows(waves: Waves, readers: list[operands.Reader]) -> Array:
    """Active lanes by dwords."""
    columns = [waves.active(read(waves)) for read in readers]
    return columns[0][:, None] if len(columns) == 1 else np.stack(columns, axis=1)


def _to_lanes(waves: Waves, values: Array) -> Array:
    """The inverse of `Waves.active`."""
    if waves.all_active:
        return values.reshape(waves.shape)
    full = np.zeros(waves.shape, values.dtype)
    full[waves.lanes] = values
    return full


def _columns(values: Array) -> Array:
    return values.view(np.uint32).reshape(-1, values.itemsize // 4).T


def _gather_dwords(waves: Waves, locate: Locator, dwords: int) -> list[Array]:
    pieces = locate(waves)
    dtype = _DWORDS[dwords // len(pieces)]
    return [column for places in pieces for column in _columns(waves.port.load(places, dtype))]


def _d16_writer(site: Site) -> operands.Writer:
    """Where SRAM-ECC may be on, the other half is cleared."""
    number, high = site.inst.dst[0], site.name.endswith("_hi")
    if site.code.target.sramecc not in (ANY, ON):
        return operands.half_writer(number, high)
    write = operands.register_writer(number)
    return lambda waves, value: write(waves, value.astype(np.uint16).astype(np.uint32) << 16 * high)


def _load(site: Site) -> Step:
    inst = site.inst
    dtype, dwords = narrow_type(site.name), inst.op.dsts[0].dwords
    locate = locator(site, dtype.itemsize if dtype else 4 * dwords)
    writers = [operands.register_writer(inst.dst[0] + index) for index in range(dwords)]
    if "_d16" in site.name:
        writers = [_d16_writer(site)]

    def load_narrow(waves: Waves) -> None:
        assert dtype
        writers[0](waves, _to_lanes(waves, waves.port.load(locate(waves)[0], dtype)))

    def load(waves: Waves) -> None:
        for write, column in zip(writers, _gather_dwords(waves, locate, dwords), strict=True):
            write(waves, _to_lanes(waves, column))

    return load_narrow if dtype else load


def _transposing_load(site: Site) -> Step:
    """A group of lanes loads a matrix row by row, and each lane gets one of its columns."""
    inst = site.inst
    if inst.op.unit == DS:
        group, width = 16, int(site.name.rpartition("_b")[2])
    elif site.name == "global_load_tr_b128":
        group, width = 8, 16
    else:
        raise site.unsupported()
    load, dwords = _load(site), inst.op.dsts[0].dwords
    read, write = operands.register_run(inst.dst[0], dwords), operands.register_writer(inst.dst[0], dwords)

    def step(waves: Waves) -> None:
        if not waves.all_active and (waves.lanes.any(axis=1) & ~waves.lanes.all(axis=1)).any():
            raise LaneFault("a transposing load needs all lanes active")
        load(waves)
        loaded = run_fields(read(waves), width)
        matrices = loaded.transpose(1, 2, 0).reshape(waves.count, -1, len(loaded), group)
        write(waves, packed_run(matrices.transpose(2, 0, 1, 3).reshape(loaded.shape), width))

    return step


def _store(site: Site) -> Step:
    dtype, readers = narrow_type(site.name), [operands.register(number) for number in _data(site)]
    locate = locator(site, dtype.itemsize if dtype else 4 * len(readers))
    shift = 16 if site.name.endswith("_hi") else 0

    def store_narrow(waves: Waves) -> None:
        waves.port.store(locate(waves)[0], (waves.active(readers[0](waves)) >> shift).astype(dtype))

    def store(waves: Waves) -> None:
        pieces = locate(waves)
        values = _rows(waves, readers).view(_DWORDS[len(readers) // len(pieces)])
        for index, places in enumerate(pieces):
            waves.port.store(places, values[:, index])

    return store_narrow if dtype else store


def _update(waves: Waves, update: Operation, places: list[Place], data: list[Array]) -> Array:
    waves.port.before_atomic(places, data[0].dtype)
    return atomics.apply(update, places, data)


def _atomic(site: Site) -> Step:
    inst, name = site.inst, site.name
    update, readers = atomics.update_for(site), [operands.register(number) for number in _data(site)]
    dwords = 2 if name.endswith(("64", "_x2")) else 1
    is_pair = inst.op.immediate == "pair"
    locate = locator(site, 4 * dwords * (1 + is_pair))
    count = dwords * (1 + is_pair) if inst.dst else 0
    writers = [operands.register_writer(inst.dst[0] + index) for index in range(count)]

    def step(waves: Waves) -> None:
        pieces = locate(waves)
        data = list(_rows(waves, readers).view(_DWORDS[dwords]).T.copy())
        found = [_update(waves, update, places, [data[i]] if is_pair else data) for i, places in enumerate(pieces)]
        for write, column in zip(writers, [part for values in found for part in _columns(values)], strict=False):
            write(waves, _to_lanes(waves, column))

    return step


def _count_lanes(site: Site) -> Step:
    """ds_append and ds_consume: each lane counts one, and all get what the wave's first lane found."""
    locate, write = locator(site, 4), operands.register_writer(site.inst.dst[0])
    change = 1 if site.name == "ds_append" else 0xFFFFFFFF

    def step(waves: Waves) -> None:
        found = _update(waves, np.add, locate(waves)[0], [np.full(waves.active_count, change, np.uint32)])
        write(waves, np.take_along_axis(_to_lanes(waves, found), waves.lanes.argmax(axis=1)[:, None], axis=1))

    return step


def _load_to_lds(site: Site) -> Step:
    """Each lane's data goes to its own slot, counted from M0 and the instruction's offset."""
    dtype = narrow_type(site.name)
    dwords = int(site.name[-1]) if site.name[-1].isdigit() else 1
    locate, start = locator(site, dtype.itemsize if dtype else 4 * dwords), operands.register(M0)
    slots = np.arange(site.target.wave_size) * (4 if dwords == 1 else 16) + site.inst.imm

    def step(waves: Waves) -> None:
        if dtype:
            columns = [waves.port.load(locate(waves)[0], dtype).astype(np.uint32)]
        else:
            columns = _gather_dwords(waves, locate, dwords)
        addresses = waves.active((start(waves) & 0x3FFFF) + slots)
        for index, column in enumerate(columns):
            waves.port.store(lds_places(waves, addresses + 4 * index, 4), column)

    return step

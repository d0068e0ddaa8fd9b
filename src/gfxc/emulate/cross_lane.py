"""Instructions that move values between lanes: DPP, lane reads and writes, permutes and swizzles."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gfxc.emulate import operands
from gfxc.emulate.descriptor import bits
from gfxc.emulate.memory import Array
from gfxc.emulate.operands import Reader
from gfxc.emulate.site import Site
from gfxc.emulate.waves import Step, Waves
from gfxc.machine.inst import Dpp
from gfxc.target.dpp import QUAD_PERM_END, named_control
from gfxc.target.op import CROSS_LANE, DS
from gfxc.target.registers import VGPR0

NO_LANE = -1

# The lane that lane `n` reads, for a control with argument `k`.
_DPP_SOURCES: dict[str, Callable[[int, int], int]] = {
    "row_shl": lambda n, k: n + k if n % 16 + k < 16 else NO_LANE,
    "row_shr": lambda n, k: n - k if n % 16 >= k else NO_LANE,
    "row_ror": lambda n, k: n & ~15 | (n - k) & 15,
    "wave_shl": lambda n, k: n + 1 if n < 63 else NO_LANE,
    "wave_shr": lambda n, k: n - 1,
    "wave_rol": lambda n, k: (n + 1) % 64,
    "wave_ror": lambda n, k: (n - 1) % 64,
    "row_mirror": lambda n, k: n ^ 15,
    "row_half_mirror": lambda n, k: n ^ 7,
    "row_bcast": lambda n, k: (n & ~k) - 1,
    "row_newbcast": lambda n, k: n & ~15 | k,
    "row_share": lambda n, k: n & ~15 | k,
    "row_xmask": lambda n, k: n ^ k,
}


def _in_groups(lane: int, selectors: int, width: int) -> int:
    """Each lane of a group of 2 ** width has a selector of that width."""
    return lane >> width << width | bits(selectors, width * (lane % (1 << width)), width)


def _dpp_source(site: Site, dpp: Dpp, lane: int) -> int:
    if dpp.is_dpp8 or dpp.control < QUAD_PERM_END:
        return _in_groups(lane, dpp.control, 3 if dpp.is_dpp8 else 2)
    name, argument = named_control(dpp.control, site.target)
    return _DPP_SOURCES[name](lane, argument)


def dpp_step(site: Site, dpp: Dpp, build: Callable[[Reader], Step]) -> Step:
    """`build` makes the instruction's step, given a reader of its first source."""
    lanes = range(site.target.wave_size)
    sources = np.array([_dpp_source(site, dpp, lane) for lane in lanes])
    exists = sources != NO_LANE
    enabled = np.array([dpp.row_mask >> lane // 16 & dpp.bank_mask >> lane // 4 % 4 & 1 for lane in lanes], np.bool_)
    read = operands.raw_source(site, site.inst, 0)
    moved: list[Array] = []
    inner = build(lambda waves: moved[-1])

    def step(waves: Waves) -> None:
        valid = exists if dpp.fetch_inactive or waves.all_active else exists & waves.lanes[:, sources]
        moved[:] = [read(waves).take(sources, axis=1) * valid]
        with waves.only(enabled if dpp.bound_control or dpp.is_dpp8 else enabled & valid):
            inner(waves)

    return step


def handles(site: Site) -> bool:
    return bool(site.inst.op.flags & CROSS_LANE) and "_tr_" not in site.name


def prepare(site: Site) -> Step:
    inst, name = site.inst, site.name
    readers = [operands.raw_source(site, inst, index) for index in range(len(inst.src))]
    write = operands.register_writer(inst.dst[0])
    lanes = np.arange(site.target.wave_size)[None]
    if name == "v_readfirstlane_b32":
        return lambda waves: write(waves, _pick(waves, readers[0](waves), waves.lanes.argmax(axis=1)[:, None]))
    if name == "v_readlane_b32":
        return lambda waves: write(waves, _pick(waves, readers[0](waves), readers[1](waves) % waves.width))
    if name == "v_writelane_b32":

        def write_lane(waves: Waves) -> None:
            value, lane, old = (read(waves) for read in readers)
            waves.vgprs[inst.dst[0] - VGPR0, waves.selection] = np.where(lanes == lane % waves.width, value, old)

        return write_lane
    if name == "v_permlane64_b32":
        if site.target.wave_size == 32:
            return lambda waves: None
        return lambda waves: write(waves, _pick(waves, readers[0](waves), lanes ^ 32))
    if name.endswith("_swap_b32"):
        return _swap_rows(site, lanes, 16 if "16" in name else 32)
    if inst.op.unit == DS:
        move = _through_lds(site, readers, lanes)
        return lambda waves: write(waves, move(waves))
    return _permute_rows(site, readers, lanes)


def _pick(waves: Waves, value: Array, sources: Array) -> Any:
    if len(sources) == 1:
        return value.take(sources[0], axis=1)
    return value[np.arange(waves.count)[:, None], sources]


def _swap_rows(site: Site, lanes: Array, size: int) -> Step:
    """The first register's odd rows trade places with the second's even ones."""
    readers = [operands.register(number) for number in site.inst.dst]
    writers = [operands.register_writer(number) for number in site.inst.dst]
    odd = lanes & size != 0

    def step(waves: Waves) -> None:
        a, b = (read(waves) for read in readers)
        a, b = np.where(odd, _pick(waves, b, lanes ^ size), a), np.where(odd, b, _pick(waves, a, lanes ^ size))
        writers[0](waves, a)
        writers[1](waves, b)

    return step


def _permute_rows(site: Site, readers: list[Reader], lanes: Array) -> Step:
    inst = site.inst
    rows = lanes & ~15 ^ (16 if "x16" in site.name else 0)
    fetch_inactive, bound_control = inst.op_sel & 1, inst.op_sel & 2
    write = operands.register_writer(inst.dst[0])

    def step(waves: Waves) -> None:
        selectors = readers[1](waves)
        if "_var_" not in site.name:
            selectors = np.where(lanes & 8, readers[2](waves), selectors) >> 4 * (lanes & 7)
        sources = rows | selectors & 15
        value = _pick(waves, readers[0](waves), sources)
        if not (fetch_inactive or waves.all_active):
            value = np.where(_pick(waves, waves.lanes, sources), value, 0 if bound_control else readers[-1](waves))
        write(waves, value)

    return step


def _swizzle_source(pattern: int, lane: int) -> int:
    mask, low = bits(pattern, 0, 5), lane & 31
    if pattern >= 0xE000:
        source = int(f"{low:05b}"[::-1], 2) >> mask.bit_count() | low & mask
    elif pattern >= 0xC000:
        source = low & mask | low + bits(pattern, 5, 5) * (-1 if pattern >> 10 & 1 else 1) & ~mask
    elif pattern >= 0x8000:
        source = _in_groups(low, pattern, 2)
    else:
        source = (low & mask | bits(pattern, 5, 5)) ^ bits(pattern, 10, 5)
    return lane & 32 | source & 31


def _through_lds(site: Site, readers: list[Reader], lanes: Array) -> Reader:
    """Inactive lanes give zero."""
    name, offset = site.name, site.inst.imm
    span = 32 if 10 <= site.target.generation <= 11 else site.target.wave_size  # there each half keeps to itself

    def data(waves: Waves) -> Array:
        return readers[-1](waves) if waves.all_active or "_fi_" in name else readers[-1](waves) * waves.lanes

    def others(waves: Waves) -> Array:
        named: Array = lanes & -span | (readers[0](waves) + offset >> 2) % span
        return named

    def push(waves: Waves) -> Array:
        result = np.zeros(waves.shape, np.uint32)
        result[np.nonzero(waves.lanes)[0], waves.active(others(waves))] = waves.active(data(waves))
        return result

    if name == "ds_swizzle_b32":
        sources = np.array([[_swizzle_source(offset, lane) for lane in lanes[0].tolist()]])
        return lambda waves: _pick(waves, data(waves), sources)
    return push if name == "ds_permute_b32" else lambda waves: _pick(waves, data(waves), others(waves))

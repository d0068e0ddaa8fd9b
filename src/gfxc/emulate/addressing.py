"""Where the active lanes of a memory instruction point."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gfxc.emulate import operands, traffic
from gfxc.emulate.faults import LaneFault
from gfxc.emulate.integer_ops import long
from gfxc.emulate.memory import ALL, PRIVATE_APERTURE, SCRATCH_BASE, SHARED_APERTURE, Array, Place
from gfxc.emulate.operands import Reader
from gfxc.emulate.site import Site
from gfxc.emulate.waves import Waves, flat_scratch_value
from gfxc.machine.inst import ADDR64, GDS, IDXEN, OFFEN
from gfxc.target.op import ALWAYS_GDS, BUFFER, DS, FLAT, GLOBAL, STORES
from gfxc.target.registers import FLAT_SCRATCH, M0, NONE

# An access is made of pieces of one size, most often of a single one. Each piece has its places.
Locator = Callable[[Waves], list[list[Place]]]

# The memories that a flat access reached
REACHED_GLOBAL = 1
REACHED_LDS = 2

_ADDS_LANE = 1 << 23  # in a buffer descriptor's last word


def locator(site: Site, size: int) -> Locator:
    """For an instruction that accesses `size` bytes a lane."""
    unit = site.inst.op.unit
    return {DS: _lds, BUFFER: _buffer, FLAT: _flat, GLOBAL: _global}.get(unit, _scratch)(site, size)


def _address(site: Site, index: int) -> Reader:
    read = operands.raw_source(site, site.inst, index)
    if site.inst.src_dwords(index, 2) == 2:
        return lambda waves: read(waves).view(np.int64)
    return lambda waves: read(waves).astype(np.int64)


def _lanes(site: Site) -> Array:
    return np.arange(site.target.wave_size)[None]


def _among(which: Array, locate: Callable[[], list[Place]]) -> list[Place]:
    """Places found for some of the accesses, renumbered among all of them."""
    try:
        return [Place(segment, offsets, which[part]) for segment, offsets, part in locate()]
    except LaneFault as fault:
        raise LaneFault(str(fault), int(which[fault.position])) from None


def lds_places(waves: Waves, addresses: Array, size: int, which: Array | slice = ALL) -> list[Place]:
    return waves.lds.locate(waves.lds_starts()[which], addresses[which], size)


def _private_places(waves: Waves, addresses: Array, size: int, which: Array | slice = ALL) -> list[Place]:
    waves.scratch_accesses += waves.count
    size_each = waves.private.size
    starts = waves.active(waves.numbers[:, None] * (waves.width * size_each) + np.arange(waves.width) * size_each)
    return waves.private.locate(starts[which], addresses[which], size)


def _lds(site: Site, size: int) -> Locator:
    inst, target = site.inst, site.target
    if inst.bits & GDS or inst.op.flags & ALWAYS_GDS:
        raise site.unsupported("the global data share")
    offsets = [inst.imm]
    if inst.op.immediate == "pair":
        size //= 2
        offsets = [offset * size * (64 if "st64" in site.name else 1) for offset in (inst.imm & 255, inst.imm >> 8)]
    m0 = operands.register(M0)
    if "addtid" in site.name:
        base = operands.then(m0, lambda start: (start & 0xFFFF) + 4 * _lanes(site).astype(np.uint32))
    else:
        base = operands.raw_source(site, inst, 0) if inst.src else operands.then(m0, lambda start: start & 0xFFFF)
    wraps = not target.has("ds_offset_needs_sign")
    alignment = 1 if target.has("unaligned_lds") else 16 if size == 12 else size

    def locate(waves: Waves) -> list[list[Place]]:
        start = base(waves)
        pieces = [long(start + offset) if wraps else long(start) + offset for offset in offsets]
        traffic.record_lds(waves, pieces, size)
        pieces = [waves.active(piece) for piece in pieces]
        for addresses in pieces:
            if target.has("lds_needs_m0") and inst.src:  # without a source, M0 is the address
                _refuse(addresses + size > waves.active(m0(waves)), "the LDS access is beyond the limit in M0")
            if alignment > 1:
                _refuse(addresses % alignment != 0, f"the LDS address is not a multiple of {alignment}")
        return [lds_places(waves, addresses, size) for addresses in pieces]

    return locate


def _refuse(wrong: Array, message: str) -> None:
    if wrong.any():
        raise LaneFault(message, int(wrong.argmax()))


def _global(site: Site, size: int) -> Locator:
    inst = site.inst
    vector, scalar = _address(site, 0), _address(site, 1)
    if "addtid" in site.name:
        vector = lambda waves: 4 * _lanes(site)  # noqa: E731
    writes = bool(inst.op.flags & STORES)

    def locate(waves: Waves) -> list[list[Place]]:
        addresses = vector(waves) + (scalar(waves) + inst.imm)
        traffic.record_global(waves, addresses, size)
        return [waves.memory.locate(waves.active(addresses), size, writes)]

    return locate


def _check_flat_scratch(waves: Waves) -> None:
    target = waves.target
    if not target.has("architected_scratch"):
        wrong = waves.pair(FLAT_SCRATCH).view(np.int64) ^ flat_scratch_value(target, waves.scratch_base())
        wrong = wrong if target.generation >= 9 else wrong >> 32
        _refuse(waves.active(wrong != 0), "FLAT_SCRATCH does not point at the wave's scratch")


def _scratch(site: Site, size: int) -> Locator:
    inst = site.inst
    vector, scalar = (operands.raw_source(site, inst, index) for index in range(2))

    def locate(waves: Waves) -> list[list[Place]]:
        _check_flat_scratch(waves)
        addresses = long(vector(waves) + scalar(waves) + inst.imm % 2**32)
        traffic.record_scratch(waves, addresses, size)
        return [_private_places(waves, waves.active(addresses), size)]

    return locate


def _flat(site: Site, size: int) -> Locator:
    """The address in the registers chooses the memory, before the instruction's offset is added."""
    inst = site.inst
    base, writes = _address(site, 0), bool(inst.op.flags & STORES)

    def locate(waves: Waves) -> list[list[Place]]:
        every = base(waves)
        traffic.record_global(waves, every + inst.imm, size)
        starts = waves.active(every)
        addresses, windows = starts + inst.imm, starts >> 32
        shared, private = windows == SHARED_APERTURE, windows == PRIVATE_APERTURE
        if not (shared.any() or private.any()):
            waves.flat_spaces.append(REACHED_GLOBAL)
            return [waves.memory.locate(addresses, size, writes)]
        waves.flat_spaces.append(REACHED_LDS * bool(shared.any()) | REACHED_GLOBAL * (not shared.all()))
        offsets = addresses - (windows << 32)
        in_lds, in_scratch, in_global = map(np.flatnonzero, (shared, private, ~(shared | private)))
        places = _among(in_lds, lambda: lds_places(waves, offsets, size, in_lds))
        places += _among(in_global, lambda: waves.memory.locate(addresses[in_global], size, writes))
        if len(in_scratch):
            _check_flat_scratch(waves)
            places += _among(in_scratch, lambda: _private_places(waves, offsets, size, in_scratch))
        return [places]

    return locate


def resource_fields(words: Array) -> tuple[Array, Array, Array]:
    """A buffer descriptor's base, stride and number of records."""
    low, high, records = long(words[:3])
    return low | (high & 0xFFFF) << 32, high >> 16 & 0x3FFF, records


def _buffer(site: Site, size: int) -> Locator:
    inst, generation = site.inst, site.target.generation
    resource, scalar_offset = operands.register_run(inst.src[1], 4), _address(site, 2)
    has_index, writes = bool(inst.bits & IDXEN), bool(inst.op.flags & STORES)
    index = operands.register(inst.src[0] if has_index else NONE)
    vector_offset = operands.register(inst.src[0] + has_index if inst.bits & OFFEN else NONE)
    pointer = _address(site, 0)
    piece = (
        size if "atomic" in site.name or "_format" in site.name else min(size, 4)
    )  # each dword is checked on its own

    def locate(waves: Waves) -> list[list[Place]]:
        words = resource(waves)
        base, stride, records = resource_fields(words)
        start = base + scalar_offset(waves)
        offsets = long(vector_offset(waves) + inst.imm) if generation >= 9 else long(vector_offset(waves)) + inst.imm
        if (words[3] & _ADDS_LANE).any() or (words[1] >> 31).any():
            return [_swizzled_scratch(site, waves, words, start, offsets, size)]
        if inst.bits & ADDR64:
            addresses, room = start + offsets + pointer(waves), np.full((1, 1), size)
        elif has_index:
            addresses = start + offsets + stride * index(waves)
            room = size * (index(waves) * (np.maximum(stride, 1) if generation == 8 else 1) < records)
        else:
            addresses, room = start + offsets, records * (1 if generation == 8 else np.maximum(stride, 1)) - offsets
        traffic.record_global(waves, addresses, size, room >= piece)
        addresses = waves.active(addresses)
        if room.min() >= size:
            return [waves.memory.locate(addresses, size, writes)]
        room = waves.active(room)
        return [in_range(waves, addresses + at, room >= at + piece, piece, writes) for at in range(0, size, piece)]

    return locate


def in_range(waves: Waves, addresses: Array, inside: Array, size: int, writes: bool) -> list[Place]:
    """Accesses beyond a buffer's records go nowhere."""
    which = np.flatnonzero(inside)
    return _among(which, lambda: waves.memory.locate(addresses[which], size, writes))


def _swizzled_scratch(site: Site, waves: Waves, words: Array, start: Array, offsets: Array, size: int) -> list[Place]:
    """The scalar part of the address counts bytes of the whole wave, and the vector part bytes of a lane."""
    index_stride = 8 << (words[3] >> 21 & 3)
    if not ((words[3] & _ADDS_LANE != 0) & (words[1] >> 31 != 0) & (index_stride == waves.width)).all():
        raise site.unsupported("swizzled buffers other than scratch")
    start = ((start - SCRATCH_BASE).astype(np.uint32) - waves.scratch_offset(waves.numbers)[:, None]).astype(np.int32)
    _refuse(waves.active(start % (4 * waves.width) != 0), "the scalar offset into scratch is not whole dwords a lane")
    addresses = start // waves.width + offsets
    traffic.record_scratch(waves, addresses, size)
    return _private_places(waves, waves.active(addresses), size)

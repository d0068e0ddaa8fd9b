"""Operations across the lanes of a wave."""

from __future__ import annotations

import numpy as np

from gfxc.ir import opcodes as ir
from gfxc.ir.values import Value
from gfxc.verify import floats, integers
from gfxc.verify.context import Context, Unknown, defines, immediate, name_of
from gfxc.verify.planes import (
    BITS,
    Array,
    Planes,
    assemble,
    choose,
    derived,
    full,
    loose_bits,
    make,
    ones,
    settle,
    shape_of,
    spoil,
)


class Waves:
    """The running work-items, by wave and lane."""

    def __init__(self, context: Context) -> None:
        self.size = context.geometry.wave_size
        self.lane = context.geometry.lane(context.items)
        numbers, self.wave = np.unique(context.geometry.wave(context.items), return_inverse=True)
        self.rows = np.full((len(numbers), self.size), -1)  # -1 for a lane that is not running
        self.rows[self.wave, self.lane] = np.arange(len(context.items))

    def row_of(self, lanes: Array) -> Array:
        return self.rows[self.wave, lanes.astype(np.int64) % self.size]

    def first(self, planes: Planes) -> Planes:
        """The value in each wave's first running lane."""
        return settle(planes[:, self.row_of((self.rows >= 0).argmax(axis=1)[self.wave])])

    def fetch(self, value: Value, planes: Planes, lanes: Array) -> Planes:
        """What a lane that is not running holds is undefined."""
        rows = self.row_of(lanes)
        return settle(spoil(planes[:, rows], shape_of(value.type)[1], rows[:, None] < 0, poison=False))

    def mask(self, bits: Array) -> Array:
        masks = np.zeros(len(self.rows), np.uint64)
        np.bitwise_or.at(masks, self.wave, bits[:, 0] << self.lane.astype(np.uint64))
        return masks[self.wave, None]

    def uniform(self, context: Context, planes: Planes) -> Array:
        """An operand that must be the same throughout a wave."""
        bits, first = context.decide(planes, "a choice of lane"), self.first(planes)[BITS]
        if (bits != first).any():
            context.doubt = context.doubt or "an operand that must be uniform is not"
        return first[:, 0]


def _ballot_of(context: Context, value: Value, condition: Planes) -> Planes:
    waves, width = Waves(context), value.type.bits
    return make(waves.mask(condition[BITS]) & ones(width), width, waves.mask(loose_bits(condition)) & ones(width))


defines("amdgcn.ballot")(_ballot_of)


@defines("amdgcn.icmp", "amdgcn.fcmp")
def _wave_compare(context: Context, value: Value, a: Planes, b: Planes, predicate: Planes) -> Planes:
    is_float = name_of(value) == "amdgcn.fcmp"
    number = immediate(predicate) - (0 if is_float else 32)
    if not 0 <= number <= (ir.F_TRUE if is_float else ir.SLE):
        raise Unknown(f"{immediate(predicate)} is not a predicate")
    if is_float:
        return _ballot_of(context, value, floats.compare(number, *floats.read(context, value, a, b)))
    return _ballot_of(context, value, integers.compare(number, a, b, value.args[0].type.bits))


@defines("amdgcn.inverse.ballot")
def _inverse_ballot(context: Context, value: Value, mask: Planes) -> Planes:
    waves = Waves(context)
    return (waves.uniform(context, mask) >> waves.lane.astype(np.uint64) & 1)[None, :, None]


@defines("amdgcn.mbcnt.lo", "amdgcn.mbcnt.hi")
def _count_below(context: Context, value: Value, mask: Planes, start: Planes) -> Planes:
    below = (1 << context.geometry.lane(context.items).astype(np.uint64)[:, None]) - 1
    counted = mask[BITS] & below >> (32 if name_of(value).endswith("hi") else 0)
    return derived(integers.count_ones(counted, 32) + start[BITS] & ones(32), 32, (mask, start))


@defines("amdgcn.readfirstlane")
def _read_first_lane(context: Context, value: Value, a: Planes) -> Planes:
    return Waves(context).first(a)


@defines("amdgcn.readlane")
def _read_lane(context: Context, value: Value, a: Planes, lane: Planes) -> Planes:
    waves = Waves(context)
    return waves.fetch(value, a, waves.uniform(context, lane))


@defines("amdgcn.writelane")
def _write_lane(context: Context, value: Value, new: Planes, lane: Planes, old: Planes) -> Planes:
    waves = Waves(context)
    return choose((waves.uniform(context, lane) % waves.size == waves.lane)[:, None], waves.first(new), old)


def _fetch_or_zero(waves: Waves, planes: Planes, lanes: Array) -> Planes:
    rows = waves.row_of(lanes)
    return choose(rows[:, None] < 0, np.zeros_like(planes[:1]), planes[:, rows])


@defines("amdgcn.ds.bpermute", "amdgcn.ds.permute")
def _permute(context: Context, value: Value, address: Planes, a: Planes) -> Planes:
    waves = Waves(context)
    reach = 32 if context.target.has("wave32") and context.target.generation < 12 else waves.size
    lanes = (context.decide(address, "a choice of lane")[:, 0] >> 2).astype(
        np.int64
    ) % reach + waves.lane // reach * reach
    if name_of(value).endswith("bpermute"):
        return _fetch_or_zero(waves, a, lanes)
    received = np.zeros((len(full(a)), *waves.rows.shape, 1), np.uint64)
    received[:, waves.wave, lanes % waves.size] = full(a)  # the highest lane wins
    return settle(received[:, waves.wave, waves.lane])


@defines("amdgcn.ds.swizzle")
def _swizzle(context: Context, value: Value, a: Planes, pattern: Planes) -> Planes:
    waves, bits = Waves(context), immediate(pattern)
    lane = waves.lane
    if bits >= 0xC000:
        raise Unknown("the rotating and FFT swizzles are not interpreted")
    if bits & 0x8000:
        return _fetch_or_zero(waves, a, lane & ~3 | bits >> 2 * (lane & 3) & 3)
    return _fetch_or_zero(waves, a, lane & 32 | ((lane & bits | bits >> 5) ^ bits >> 10) & 31)


def _dpp_sources(control: int, lane: Array, size: int) -> Array:
    """The lane that each reads, or -1."""
    row, place, amount = lane & ~15, lane & 15, control & 15
    if control < 0x100:
        return lane & ~3 | control >> 2 * (lane & 3) & 3
    by_group = {
        0x100: np.where(place + amount < 16, lane + amount, -1),
        0x110: np.where(place >= amount, lane - amount, -1),
        0x120: row | place - amount & 15,
        0x150: row | amount,
        0x160: lane ^ amount,
    }
    by_control = {
        0x130: np.where(lane + 1 < size, lane + 1, -1),
        0x134: (lane + 1) % size,
        0x138: lane - 1,
        0x13C: (lane - 1) % size,
        0x140: lane ^ 15,
        0x141: lane ^ 7,
        0x142: row - 1,
        0x143: np.where(lane >= 32, 31, -1),
    }
    sources = by_control.get(control, by_group.get(control & ~15))
    if sources is None:
        raise Unknown(f"{control:#x} is not a DPP control")
    return sources


@defines("amdgcn.update.dpp", "amdgcn.mov.dpp")
def _dpp(context: Context, value: Value, *operands: Planes) -> Planes:
    waves, source = Waves(context), operands[-5]
    old = operands[0] if len(operands) == 6 else spoil(source, shape_of(value.type)[1], True, poison=False)
    control, row_mask, bank_mask, zero_if_absent = (immediate(operand) for operand in operands[-4:])
    lanes = _dpp_sources(control, waves.lane, waves.size)
    rows = np.where(lanes < 0, -1, waves.row_of(lanes))
    fetched = choose(rows[:, None] < 0, np.zeros_like(source[:1]) if zero_if_absent else old, source[:, rows])
    enabled = row_mask >> waves.lane // 16 & bank_mask >> waves.lane // 4 % 4 & 1
    return choose(enabled[:, None] != 0, fetched, old)


@defines("amdgcn.mov.dpp8")
def _dpp8(context: Context, value: Value, a: Planes, selectors: Planes) -> Planes:
    waves = Waves(context)
    return _fetch_or_zero(waves, a, waves.lane & ~7 | immediate(selectors) >> 3 * (waves.lane & 7) & 7)


@defines("amdgcn.permlane16", "amdgcn.permlanex16")
def _permute_rows(
    context: Context, value: Value, old: Planes, a: Planes, low: Planes, high: Planes, *flags: Planes
) -> Planes:
    waves = Waves(context)
    selectors = waves.uniform(context, low) | waves.uniform(context, high) << 32
    row = waves.lane & ~15 ^ (16 if name_of(value).endswith("x16") else 0)
    return waves.fetch(value, a, row | (selectors >> 4 * (waves.lane & 15).astype(np.uint64) & 15).astype(np.int64))


@defines("amdgcn.permlane64")
def _swap_halves(context: Context, value: Value, a: Planes) -> Planes:
    waves = Waves(context)
    return waves.fetch(value, a, waves.lane ^ 32)


@defines("amdgcn.permlane16.swap", "amdgcn.permlane32.swap")
def _swap(context: Context, value: Value, a: Planes, b: Planes, *flags: Planes) -> Planes:
    """The odd rows, or the upper half, of the first operand change places with the even ones of the second."""
    waves, distance = Waves(context), 16 if "16" in name_of(value) else 32
    is_odd = (waves.lane & distance != 0)[:, None]
    from_a, from_b = (waves.fetch(value.args[0], each, waves.lane ^ distance) for each in (a, b))
    return assemble(value.type, len(context.items), [choose(is_odd, from_b, a), choose(is_odd, b, from_a)])

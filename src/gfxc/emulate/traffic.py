"""How much of the memory system an access takes, noted for the waves that the cycle model sees."""

from __future__ import annotations

import numpy as np

from gfxc.emulate.memory import Array
from gfxc.emulate.waves import Waves
from gfxc.target.timing import LDS_BANKS, LINE_BYTES


def _traced(waves: Waves, values: Array) -> Array:
    return values[: waves.traced]


def _first_of_each(keys: Array) -> Array:
    """Sorts each row, and marks where a key that is not negative first occurs."""
    keys.sort(axis=-1)
    first = keys >= 0
    first[..., 1:] &= keys[..., 1:] != keys[..., :-1]
    return first


def _lines(waves: Waves, addresses: Array, size: int, lanes: Array) -> Array:
    first, last = addresses // LINE_BYTES, (addresses + size - 1) // LINE_BYTES
    keys = np.concatenate((np.where(lanes, first, -1), np.where(lanes, last, -1)), axis=1)
    lines: Array = _first_of_each(keys).sum(axis=1)
    return lines


def record_global(waves: Waves, addresses: Array, size: int, in_range: Array | None = None) -> None:
    """The cache lines that each wave touches."""
    if waves.traced:
        lanes = _traced(waves, waves.lanes if in_range is None else waves.lanes & in_range)
        waves.sizes.append(_lines(waves, _traced(waves, addresses), size, lanes).tolist())


def record_scratch(waves: Waves, addresses: Array, size: int) -> None:
    """Lanes' dwords lie side by side, so each dword of an access has its own lines."""
    if waves.traced:
        swizzled = 4 * (_traced(waves, addresses) // 4 * waves.width + np.arange(waves.width))
        waves.sizes.append((_lines(waves, swizzled, 4, _traced(waves, waves.lanes)) * -(-size // 4)).tolist())


def record_lds(waves: Waves, pieces: list[Array], size: int) -> None:
    """The passes through the banks. A pass serves as many lanes as could fill them, and one address in each bank."""
    if not waves.traced:
        return
    dwords = 1 if size <= 4 else 2 if size == 8 else 4
    banks = LDS_BANKS // dwords  # as wide as the access, and as many as the lanes that are served together
    lanes = _traced(waves, waves.lanes)
    keys = np.array([np.where(lanes, _traced(waves, piece) // (4 * dwords), -1) for piece in pieces])
    keys = keys.reshape(-1, banks)
    first = _first_of_each(keys)
    slots = keys % banks + np.arange(0, keys.size, banks)[:, None]
    passes = np.bincount(slots[first], minlength=keys.size).reshape(len(pieces), waves.traced, -1, banks).max(axis=3)
    waves.sizes.append(passes.sum(axis=(0, 2)).tolist())

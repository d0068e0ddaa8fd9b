"""Whether work-items that share memory could, in another order, have given another result."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gfxc.verify.context import Geometry
from gfxc.verify.planes import Array

# Kinds of access. Each atomic operation whose order does not matter has a bit of its own above these.
READ = 1
WRITE = 2
UPDATE = 4  # an atomic operation whose order matters
COMMUTING = 8


class Access(NamedTuple):
    kind: int
    positions: Array  # in memory, by work-item and byte
    items: Array
    barriers: Array  # how many each workgroup had passed
    data: Array  # the bytes of a plain write


def unordered_bytes(accesses: list[Access], geometry: Geometry) -> Array | None:
    """The positions whose last contents depend on the order, or None if something that was read does."""
    changed = [access.positions.reshape(-1) for access in accesses if access.kind != READ]
    if not changed:
        return np.zeros(0, np.int64)
    is_changed = np.bincount(np.concatenate(changed), minlength=max(a.positions.max() for a in accesses) + 1) > 0
    columns = []
    for access in accesses:
        rows, places = np.nonzero(is_changed[access.positions])
        items = access.items[rows]
        data = access.data[rows, places] if access.kind == WRITE else 0
        barriers = access.barriers[items // geometry.group_size]
        columns.append(
            np.stack(np.broadcast_arrays(access.positions[rows, places], items, barriers, access.kind, data))
        )
    positions, items, barriers, kinds, data = np.concatenate(columns, axis=1, dtype=np.int64, casting="unsafe")
    groups = items // geometry.group_size
    unordered = []
    for meeting, parties in ((positions[None], groups), (np.stack((positions, groups, barriers)), items)):
        order = np.lexsort(meeting)
        starts = np.flatnonzero(np.diff(meeting[:, order], prepend=-1).any(axis=0))
        met = np.bitwise_or.reduceat(kinds[order], starts)
        contended = _varies(parties[order], starts) & (met != READ)
        if (contended & (met & READ != 0)).any():
            return None
        harmless = (met == WRITE) & ~_varies(data[order], starts) | (met >= COMMUTING) & (met & met - 1 == 0)
        unordered.append(positions[order][starts][contended & ~harmless])
    found = np.concatenate(unordered)
    return None if np.isin(positions[kinds & READ != 0], found).any() else found


def _varies(values: Array, starts: Array) -> Array:
    return np.minimum.reduceat(values, starts) != np.maximum.reduceat(values, starts)

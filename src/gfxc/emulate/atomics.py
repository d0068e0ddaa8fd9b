"""Atomic operations. Accesses to one address take effect in the order of their waves and lanes."""

from __future__ import annotations

from typing import Any

import numpy as np

from gfxc.emulate.float_ops import IGNORES_NAN, Operation, each, extremes
from gfxc.emulate.floats import flush, from_bf16, signed, to_bf16, unsigned
from gfxc.emulate.memory import Array, Place
from gfxc.emulate.site import Site
from gfxc.target.op import DS


def _floats(value: Array) -> Array:
    return value.view(f"f{value.itemsize}")


def _on_floats(function: Operation) -> Operation:
    return lambda *values: unsigned(function(*map(_floats, values)))


def _on_halves(add: Operation) -> Operation:
    return lambda old, a: add(old.view(np.uint16), a.view(np.uint16)).view(np.uint32)


def _exchange_marked_halves(old: Array, a: Array) -> Array:
    return np.where(a.view(np.int32) < 0, a.view(np.uint32) & 0x7FFFFFFF, old.view(np.uint32)).view(np.uint64)


# The new value, from the old one and the data, all unsigned.
_UPDATES: dict[str, Operation] = {
    **each("swap wrxchg wrxchg2 wrxchg2st64", lambda old, a: a),
    "add": np.add,
    "sub": np.subtract,
    "rsub": lambda old, a: a - old,
    **each("umin min_u", np.minimum),
    **each("umax max_u", np.maximum),
    **each("smin min_i", lambda old, a: np.where(signed(a) < signed(old), a, old)),
    **each("smax max_i", lambda old, a: np.where(signed(a) > signed(old), a, old)),
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "inc": lambda old, a: np.where(old >= a, 0, old + 1),
    "dec": lambda old, a: np.where((old == 0) | (old > a), a, old - 1),
    **each("csub sub_clamp", lambda old, a: np.where(old >= a, old - a, 0)),
    "cond_sub": lambda old, a: np.where(old >= a, old - a, old),
    "wrap": lambda old, a, b: np.where(old >= a, old - a, old + b),
    "mskor": lambda old, mask, b: old & ~mask | b,
    "cmpswap": lambda old, new, expected: np.where(old == expected, new, old),
    "cmpst": lambda old, expected, new: np.where(old == expected, new, old),
    "fcmpswap": _on_floats(lambda old, new, expected: np.where(old == expected, new, old)),
    "cmpst_f": _on_floats(lambda old, expected, new: np.where(old == expected, new, old)),
    "condxchg32": _exchange_marked_halves,
    "add_f": _on_floats(np.add),
    **each("fmin min_f", _on_floats(extremes(IGNORES_NAN)["min"])),
    **each("fmax max_f", _on_floats(extremes(IGNORES_NAN)["max"])),
    "pk_add_f": _on_halves(_on_floats(np.add)),
    "pk_add_bf": _on_halves(lambda old, a: to_bf16(from_bf16(old) + from_bf16(a))),
}


def update_for(site: Site) -> Operation:
    name = site.name.rpartition("atomic_")[2].removeprefix("ds_").removesuffix("_x2").replace("_rtn", "")
    update = _UPDATES.get(name.rstrip("0123456789")) or _UPDATES.get(name.rpartition("_")[0])
    if not update:
        raise site.unsupported()
    if name == "add_f32" and _flushes_sums(site):
        return _on_floats(lambda old, a: flush(flush(old) + flush(a)))
    return update


def _flushes_sums(site: Site) -> bool:
    """LDS follows the denormal mode. Memory keeps denormals from gfx942 and gfx11."""
    if site.inst.op.unit == DS:
        return not site.keeps_denormals(True, output=True)
    return not site.target.has("architected_scratch")


def apply(update: Operation, places: list[Place], data: list[Array]) -> Array:
    """Returns what each access found. Those that have no place find zero."""
    found = np.zeros_like(data[0])
    for segment, offsets, which in places:
        order = np.argsort(offsets, kind="stable")
        accesses = np.arange(len(found))[which][order]
        memory, values = segment.windows(found.dtype), [value[accesses] for value in data]
        found[accesses] = (_add if update is np.add else _in_rounds)(update, memory, offsets[order], values)
    return found


def _first_of_address(offsets: Array) -> Array:
    """For each of the sorted accesses, the first one to its address."""
    return np.searchsorted(offsets, offsets)


def _add(update: Operation, memory: Array, offsets: Array, data: list[Array]) -> Any:
    before = np.cumsum(data[0], dtype=memory.dtype) - data[0]
    found = memory[offsets] + before - before[_first_of_address(offsets)]
    memory[offsets] = update(found, data[0])  # the last to each address stays
    return found


def _in_rounds(update: Operation, memory: Array, offsets: Array, data: list[Array]) -> Array:
    """A round settles the accesses to each address up to the first that changes it."""
    found = np.empty_like(data[0])
    waiting = np.arange(len(offsets))
    while len(waiting):
        old = memory[offsets]
        new = update(old, *data)
        changes = new != old
        earlier_changes = np.cumsum(changes) - changes
        settled = earlier_changes == earlier_changes[_first_of_address(offsets)]
        found[waiting[settled]] = old[settled]
        memory[offsets[settled]] = new[settled]
        waiting, offsets, data = waiting[~settled], offsets[~settled], [value[~settled] for value in data]
    return found

"""Raw accesses through buffer resources, and gfx950's transposing read of LDS."""

from __future__ import annotations

import numpy as np

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.types import I8, Type, array_type
from gfxc.ir.values import Value
from gfxc.verify.accesses import Place, load, only, store
from gfxc.verify.atomics import read_modify_write
from gfxc.verify.context import Context, Undefined, Unknown, defines, immediate, name_of
from gfxc.verify.lanes import Waves
from gfxc.verify.planes import BITS, Array, Planes, derived, from_bytes, full, ones, regroup, settle, to_bytes, wrap
from gfxc.verify.pointers import moved

_ATOMICS = {
    "swap": ir.RMW_XCHG, "add": ir.RMW_ADD, "sub": ir.RMW_SUB, "smin": ir.RMW_MIN, "umin": ir.RMW_UMIN,
    "smax": ir.RMW_MAX, "umax": ir.RMW_UMAX, "and": ir.RMW_AND, "or": ir.RMW_OR, "xor": ir.RMW_XOR,
    "inc": ir.RMW_UINC_WRAP, "dec": ir.RMW_UDEC_WRAP, "fadd": ir.RMW_FADD, "fmin": ir.RMW_FMIN, "fmax": ir.RMW_FMAX,
}  # fmt: skip


def _names(*suffixes: str) -> list[str]:
    return [f"amdgcn.raw.{kind}buffer.{suffix}" for kind in ("", "ptr.") for suffix in suffixes]


@defines("amdgcn.make.buffer.rsrc")
def _make_resource(context: Context, value: Value, base: Planes, stride: Planes, size: Planes, flags: Planes) -> Planes:
    if value.type.space != types.BUFFER_RESOURCE:
        raise Unknown(f"address space {value.type.space} is not interpreted")
    words = np.hstack((base[BITS] & ones(48) | stride[BITS] << 48, size[BITS] & ones(32) | flags[BITS] << 32))
    return derived(regroup(words, 64, 128), 128, (base, stride, size, flags))


def _reached(
    context: Context, resource: Planes, offset: Planes, scalar_offset: Planes, size: int
) -> tuple[Array, Planes]:
    """The work-items whose access lies inside the buffer, and their pointers."""
    words = regroup(context.decide(resource, "a buffer resource"), 128 // resource.shape[2], 64)
    start, more = (context.decide(each, "an offset")[:, 0] for each in (offset, scalar_offset))
    base, length = words[:, 0], words[:, 1] & ones(32)
    # Processors differ on strides, on accesses that are partly inside, and on whether the scalar offset counts.
    inside = start + more + size <= length
    if (base >> 48).any() or (words[:, 1] >> 32 + 23 & 1).any() or (~inside & (start < length)).any():
        raise Undefined("a buffer access is not a plain one that lies wholly inside or outside")
    return inside, (base + start + more)[None, inside, None]


def _load_inside(context: Context, type: Type, resource: Planes, offset: Planes, scalar: Planes) -> Planes:
    """The bytes, which are zero outside the buffer."""
    inside, pointers = _reached(context, resource, offset, scalar, type.store_size)
    data = full(np.zeros((1, len(inside), type.store_size), np.uint64))
    if inside.any():
        with only(context, inside):
            data[:, inside] = full(to_bytes(load(context, pointers, types.GLOBAL, type), type))
    return settle(data)


@defines(*_names("load"))
def _load(context: Context, value: Value, resource: Planes, offset: Planes, scalar: Planes, policy: Planes) -> Planes:
    return from_bytes(_load_inside(context, value.type, resource, offset, scalar), value.type)


@defines(*_names("store"))
def _store(
    context: Context, value: Value, stored: Planes, resource: Planes, offset: Planes, scalar: Planes, policy: Planes
) -> None:
    type = value.args[0].type
    inside, pointers = _reached(context, resource, offset, scalar, type.store_size)
    if inside.any():
        with only(context, inside):
            store(context, pointers, types.GLOBAL, to_bytes(stored[:, inside], type))


@defines(*_names("load.lds", "load.async.lds"))
def _load_to_lds(
    context: Context,
    value: Value,
    resource: Planes,
    to: Planes,
    size: Planes,
    offset: Planes,
    scalar: Planes,
    both: Planes,
    policy: Planes,
) -> None:
    if immediate(size) not in (4, 16):
        raise Unknown(f"loads of {immediate(size)} bytes to LDS are not interpreted")
    waves = Waves(context)
    data = _load_inside(
        context, array_type(I8, immediate(size)), resource, wrap(offset[:1] + immediate(both), 32), scalar
    )
    store(
        context, moved(waves.first(to), 32, immediate(both) + waves.lane[:, None] * immediate(size)), types.LOCAL, data
    )


@defines(*_names(*(f"atomic.{name}" for name in _ATOMICS)))
def _atomic(
    context: Context, value: Value, new: Planes, resource: Planes, offset: Planes, scalar: Planes, policy: Planes
) -> Planes:
    size, operation = value.type.store_size, _ATOMICS[name_of(value).rpartition(".")[2]]
    inside, pointers = _reached(context, resource, offset, scalar, size)
    old = full(np.zeros_like(new[:1]))
    if inside.any():
        with only(context, inside):
            place = Place(context, pointers, types.GLOBAL, size, size)
            old[:, inside] = full(read_modify_write(context, value, operation, place, new[:, inside], may_flush=True))
    return settle(old)


@defines("amdgcn.ds.read.tr16.b64")
def _transposed_read(context: Context, value: Value, pointer: Planes) -> Planes:
    """Each sixteen lanes read four rows of sixteen elements, and each lane gets a column."""
    waves, data = Waves(context), load(context, pointer, types.LOCAL, value.type, 8)
    if (waves.rows < 0).any():
        raise Undefined("a transposing read does not run in all lanes")
    rows = [waves.row_of(waves.lane & ~15 | 4 * row + waves.lane % 16 // 4) for row in range(4)]
    return np.stack([data[:, each, waves.lane % 4] for each in rows], axis=2)

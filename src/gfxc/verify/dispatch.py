"""What a work-item can learn about its launch, and barriers."""

from __future__ import annotations

import struct

import numpy as np

from gfxc.ir import types
from gfxc.ir.values import Value
from gfxc.verify.context import Context, Unknown, defines, name_of
from gfxc.verify.planes import Array, Planes, exact
from gfxc.verify.pointers import object_pointer

_SEGMENTS = {
    "amdgcn.kernarg.segment.ptr": 0,
    "amdgcn.implicitarg.ptr": 1,
    "amdgcn.dispatch.ptr": 2,
    "amdgcn.queue.ptr": 3,
}
_FIRST_SEGMENT = 0x3000_0000_0000
_SEGMENT_SPACING = 1 << 32
IMPLICIT_SIZE = 256


def _per_item(numbers: Array, context: Context, value: Value) -> Planes:
    return exact(np.broadcast_to(numbers, context.items.shape)[:, None], value.type.bits)


@defines(*(f"amdgcn.{kind}.id.{axis}" for kind in ("workitem", "workgroup") for axis in "xyz"))
def _id(context: Context, value: Value) -> Planes:
    ids = context.geometry.local_id if "workitem" in name_of(value) else context.geometry.group_id
    return _per_item(ids(context.items, "xyz".index(name_of(value)[-1])), context, value)


@defines("amdgcn.wavefrontsize")
def _wave_size(context: Context, value: Value) -> Planes:
    return _per_item(context.geometry.wave_size, context, value)


@defines("amdgcn.wave.id")
def _wave_id(context: Context, value: Value) -> Planes:
    return _per_item(context.geometry.wave(context.items % context.geometry.group_size), context, value)


@defines("amdgcn.s.barrier", "amdgcn.s.barrier.wait")
def _barrier(context: Context, value: Value, *operands: Planes) -> None:
    """Work-items run in step, so all that will reach a barrier together have done so."""
    arrived = np.bincount(context.items // context.geometry.group_size, minlength=len(context.barriers))
    context.barriers = context.barriers + (arrived > 0)
    if (arrived % context.geometry.group_size).any():
        context.doubt = context.doubt or "only part of a workgroup reaches a barrier"


def implicit_arguments(context: Context) -> dict[int, bytes]:
    """The launch's sizes and offsets, by their place."""
    grid, block = context.geometry.grid, context.geometry.block
    if context.target.code_object_version < 5:
        return {0: bytes(24)}
    return {0: struct.pack("<3I3H6x", *grid, *block), 40: bytes(24)}


def _packet(context: Context) -> dict[int, bytes]:
    grid, block = context.geometry.grid, context.geometry.block
    return {4: struct.pack("<3H2x3I", *block, *(groups * size for groups, size in zip(grid, block, strict=True)))}


def place_segment(context: Context, name: str, fields: dict[int, bytes], size: int) -> Planes:
    """Bytes outside the fields are undefined."""
    address = _FIRST_SEGMENT + _SEGMENTS[name] * _SEGMENT_SPACING
    for offset, content in fields.items():
        if content:
            positions = context.memory.locate(np.array([address + offset]), len(content))
            context.memory.give(positions, np.frombuffer(content, np.uint8)[None, None])
    context.segments[name] = object_pointer(address, size, 64)
    return context.segments[name]


@defines(*_SEGMENTS)
def _segment_pointer(context: Context, value: Value) -> Planes:
    name = name_of(value)
    if "kernarg" in name and not (context.entry.is_kernel and value.block in context.entry.body):
        return exact(np.zeros((len(context.items), 1), np.uint64), value.type.bits)
    if (
        value.type.space not in (types.CONSTANT, types.GLOBAL)
        or name not in context.segments
        and not context.target.is_hsa
    ):
        raise Unknown(f"what llvm.{name} points to is not known here")
    if name not in context.segments:
        fields = implicit_arguments(context) if "implicit" in name else _packet(context) if "dispatch" in name else {}
        place_segment(context, name, fields, IMPLICIT_SIZE)
    return np.repeat(context.segments[name], len(context.items), axis=1)

"""Where a caller puts arguments and finds results. Written apart from the compiler's own account, to check it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gfxc.emulate.calls import Call
from gfxc.ir import types
from gfxc.ir.types import Type, align_up
from gfxc.ir.values import Argument, Attributes, Function
from gfxc.target.processors import Target
from gfxc.verify.context import Unknown
from gfxc.verify.inputs import Inputs
from gfxc.verify.planes import BITS, Array, Planes, assemble, leaves, regroup, signed, split, to_bytes, wrap

CONVENTIONS = ("", "ccc", "fastcc", "coldcc")
ARGUMENT_VGPRS = 31
RESULT_VGPRS = 32


def pointee(argument: Argument) -> Type | None:
    """The type that is passed, where the argument is a pointer to it."""
    attributes = argument.attributes
    return attributes.type if attributes.has("byval") or attributes.has("byref") else None


def stated_align(argument: Argument, default: int = 1) -> int:
    return int(argument.attributes.get("align") or default)


def kernel_offsets(function: Function) -> list[int]:
    """Of each argument, and last the end of them all."""
    offsets, end = [], 0
    for argument in function.arguments:
        type = pointee(argument)
        offsets.append(align_up(end, stated_align(argument, type.align) if type else argument.type.align))
        end = offsets[-1] + (type or argument.type).size
    return [*offsets, end]


def _slot_width(leaf: Type) -> int:
    """The bits of registers that each element takes."""
    return 16 if leaf.scalar.bits == 16 and leaf.count > 1 else align_up(leaf.scalar.bits, 32)


def _register_count(leaf: Type) -> int:
    return -(-leaf.count * _slot_width(leaf) // 32)


def returns_in_memory(function: Function) -> bool:
    type = function.result_type
    return type.kind != types.VOID and sum(_register_count(leaf) for _, leaf in leaves(type)) > RESULT_VGPRS


def has_16_bit_values(function: Function) -> bool:
    signature = [leaf for type in function.value_type.fields for _, leaf in leaves(type)]
    return any(leaf.scalar.bits == 16 and (leaf.kind != types.INT) for leaf in signature)


def extended(planes: Planes, type: Type, attributes: Attributes) -> tuple[Planes, Type]:
    """An integer as wide as its attributes make it."""
    if type.kind != types.INT or type.bits >= 32 or not (attributes.has("signext") or attributes.has("zeroext")):
        return planes, type
    return wrap(signed(planes, type.bits), 32) if attributes.has("signext") else planes, types.I32


def _dwords(planes: Planes, leaf: Type, inputs: Inputs) -> Array:
    """By work-item and register. The bits that the value does not fill are junk."""
    width, slot = leaf.scalar.bits, _slot_width(leaf)
    dwords = regroup(wrap(planes[BITS], slot), slot, 32)
    filled = regroup(wrap(wrap(np.full((1, leaf.count), -1), width), slot), slot, 32)
    return dwords | inputs.junk(4 * dwords.size).view(np.uint32).reshape(dwords.shape) & ~filled


def pass_arguments(
    call: Call, function: Function, values: Sequence[Planes], target: Target, inputs: Inputs, result_address: int
) -> None:
    """`values` are for every lane. That of a byval argument is the bytes that it points to."""
    vgprs: list[Array] = [np.full(target.wave_size, result_address)] if returns_in_memory(function) else []
    free_sgprs = [*(range(4) if target.has("architected_scratch") else ()), *range(16, 30)]
    sgprs, stack = dict(call.sgprs), np.zeros((target.wave_size, 0), np.uint64)
    for argument, planes in zip(function.arguments, values, strict=True):
        attributes = argument.attributes
        if attributes.has("byval") and attributes.type is not None:
            start = align_up(stack.shape[1], max(stated_align(argument, attributes.type.align), 4))
            stack = np.hstack((np.pad(stack, ((0, 0), (0, start - stack.shape[1]))), planes[BITS]))
            continue
        planes, type = extended(planes, argument.type, attributes)
        for part, (_, leaf) in zip(split(planes, type), leaves(type), strict=True):
            for dword in _dwords(part, leaf, inputs).T:
                if attributes.has("inreg"):
                    if not free_sgprs:
                        raise Unknown("its inreg arguments do not fit the scalar registers")
                    sgprs[free_sgprs.pop(0)] = int(dword[0])
                elif len(vgprs) < ARGUMENT_VGPRS:
                    vgprs.append(dword)
                else:
                    stack = np.hstack(
                        (np.pad(stack, ((0, 0), (0, -stack.shape[1] % 4))), regroup(dword[:, None], 32, 8))
                    )
    call.vgprs = {**call.vgprs, **dict(enumerate(vgprs))}
    call.sgprs, call.stack = sgprs, np.pad(stack, ((0, 0), (0, -stack.shape[1] % 4))).astype(np.uint8)


def result_bytes(type: Type, vgprs: Array) -> Array:
    """A result in registers, by work-item, as a store would write it."""
    parts, first = [], 0
    for _, leaf in leaves(type):
        count = _register_count(leaf)
        slots = regroup(vgprs[first : first + count].T.astype(np.uint64), 32, _slot_width(leaf))
        parts.append(wrap(slots[None, :, : leaf.count], leaf.scalar.bits))
        first += count
    return to_bytes(assemble(type, vgprs.shape[1], parts), type)[BITS]

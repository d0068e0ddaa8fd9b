"""Pointers and address arithmetic.

The code chooses where variables and allocas lie, so the interpreter gives them addresses of its own. Such a pointer
is tagged: its bits are loose, yet it can be followed, and it carries the bounds of its object.
"""

from __future__ import annotations

import numpy as np

from gfxc.emulate.memory import PRIVATE_APERTURE, SHARED_APERTURE
from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.types import Type
from gfxc.ir.values import Value
from gfxc.verify.context import Context, Unknown, defines, name_of
from gfxc.verify.planes import (
    BITS,
    HIGH,
    LOOSE,
    LOW,
    PLANES,
    TAG,
    Array,
    Planes,
    choose,
    derived,
    exact,
    fill,
    is_loose,
    is_poison,
    loose_bits,
    make,
    ones,
    signed,
    spoil,
    tag_of,
    whole,
    wrap,
)

APERTURES = {types.LOCAL: SHARED_APERTURE, types.PRIVATE: PRIVATE_APERTURE}
UNDEFINED_ADDRESS = 0xBAD0  # the upper 16 bits of an undefined pointer, where nothing lies
_TAGS = {32: tag_of(types.POINTER, 32), 64: tag_of(types.POINTER, 64)}


def object_pointer(address: int, size: int, width: int, is_placed: bool = False) -> Planes:
    """A pointer to an object's start. If the object is placed, the code has it at this address too."""
    planes = [address, 0 if is_placed else ones(width), 0, address, address + size, _TAGS[width]]
    return np.array(planes, np.uint64).reshape(PLANES, 1, 1)


def is_tagged(planes: Planes, width: int) -> Array:
    return planes[TAG] == _TAGS[width] if len(planes) > 1 and width in _TAGS else np.False_


def _pinned(planes: Planes, where: Array) -> Planes:
    return choose(where, planes[:1], planes)


def followed(planes: Planes, width: int) -> Planes:
    """A pointer as the interpreter's memory sees it: a tagged one is exact there."""
    return planes if len(planes) == 1 else _pinned(planes, is_tagged(planes, width))


def comparable(a: Planes, b: Planes, width: int, is_equality: bool) -> tuple[Planes, Planes]:
    """Make exact those tagged pointers whose comparison does not depend on where objects lie."""
    tagged_a, tagged_b = is_tagged(a, width), is_tagged(b, width)
    if not (tagged_a.any() or tagged_b.any()):
        return a, b
    settled: Array = np.False_
    if len(a) > 1 and len(b) > 1:
        inside = (a[BITS] < a[HIGH]) & (b[BITS] < b[HIGH])
        settled = tagged_a & tagged_b & ((a[LOW] == b[LOW]) | inside & is_equality)
    null = 0 if width == 64 else ones(32)
    for tagged, other in ((tagged_a, b), (tagged_b, a)):
        settled = settled | tagged & (other[BITS] == null) & ~is_loose(other) & is_equality
    return _pinned(a, settled), _pinned(b, settled)


def _width(type: Type) -> int:
    if type.scalar.bits > 64:
        raise Unknown(f"arithmetic on {type.scalar} is not interpreted")
    return type.scalar.bits


def moved(pointer: Planes, width: int, offset: Array, loose: Array = np.False_, poison: Array = np.False_) -> Planes:
    bits = pointer[BITS] + wrap(np.asarray(offset), width) & ones(width)
    plain = derived(bits, width, (followed(pointer, width),), poison if poison.any() else False)
    tagged = is_tagged(pointer, width) & ~poison
    if tagged.any():
        kept = np.broadcast_to(pointer, (PLANES, *bits.shape)).copy()
        kept[BITS] = bits
        plain = kept if tagged.all() else choose(tagged, kept, plain)
    return spoil(plain, width, loose & ~is_poison(plain), poison=False)


@defines(ir.GEP)
def _element_pointer(context: Context, value: Value, base: Planes, *indices: Planes) -> Planes:
    width, type = _width(value.type), value.item_type
    assert type is not None
    offset: Array = np.zeros((1, value.type.count), np.int64)
    poison = is_poison(*indices)
    for position, (index, operand) in enumerate(zip(indices, value.args[1:], strict=True)):
        if position and type.kind == types.STRUCT:
            field = int(index[BITS, 0, 0])
            offset, type = offset + type.offsets[field], type.fields[field]
            continue
        type = type.element if position else type
        numbers = whole(index[BITS], operand.type.scalar.bits, is_signed=True)
        step = (numbers if type.size < 1 << 24 else numbers.astype(object)) * type.size
        offset = offset + step
        if value.flags & ir.NUSW:
            poison = poison | (abs(step) >= 1 << width - 1) | (abs(numbers) >= 1 << width - 1)
        if value.flags & ir.NUW:
            poison = poison | (numbers < 0)
    if value.flags & (ir.NUSW | ir.NUW):
        start = base[BITS].astype(np.int64 if base[BITS].max() < 1 << 62 else object)
        end = start + offset
        poison = poison | (end < 0) | (end > ones(width))
        if value.flags & ir.INBOUNDS and len(base) > 1:
            poison = poison | is_tagged(base, width) & ((end < base[LOW]) | (end > base[HIGH])) & (offset != 0)
    return moved(base, width, offset, is_loose(*indices), poison)


@defines("ptrmask")
def _mask(context: Context, value: Value, pointer: Planes, mask: Planes) -> Planes:
    width = _width(value.type)
    return derived(
        pointer[BITS] & wrap(signed(mask[BITS], value.args[1].type.scalar.bits), width), width, (pointer, mask)
    )


@defines(ir.PTRTOINT, ir.INTTOPTR)
def _convert(context: Context, value: Value, a: Planes) -> Planes:
    width = value.type.scalar.bits
    if width == value.args[0].type.scalar.bits:
        return a
    return make(wrap(a[BITS], width), width, wrap(loose_bits(a), width), is_poison(a))


def rebased(pointer: Planes, old: int, new: int, high_half: int) -> Planes:
    result = pointer & ones(32)
    result[BITS] |= high_half << 32
    if len(pointer) > 1:
        tagged = is_tagged(pointer, old)
        result[LOW : HIGH + 1] |= high_half << 32
        result[TAG] = _TAGS[new]
        result[LOW:] *= tagged
        result[LOOSE] = fill(is_loose(pointer), new)
    return spoil(result, new, is_poison(pointer))


@defines(ir.ADDRSPACECAST, "amdgcn.addrspacecast.nonnull")
def _cast(context: Context, value: Value, pointer: Planes) -> Planes:
    old, new = value.args[0].type.scalar, value.type.scalar
    if _width(old) == _width(new) == 64:
        return pointer
    bits, shape = pointer[BITS], (1, 1)
    if old.space in APERTURES and new.space == types.FLAT:
        flat = rebased(pointer, 32, 64, APERTURES[old.space])
        return choose((bits == ones(32)) & ~is_loose(pointer), exact(np.zeros(shape, int), 64), flat)
    if old.space == types.FLAT and new.space in APERTURES:
        local = spoil(rebased(pointer, 64, 32, 0), 32, bits >> 32 != APERTURES[new.space])
        return choose((bits == 0) & ~is_loose(pointer), exact(np.full(shape, -1), 32), local)
    if old.space == types.CONSTANT_32BIT and new.bits == 64:
        return rebased(pointer, 32, 64, high_address_bits(context))
    if new.space == types.CONSTANT_32BIT and old.bits == 64:
        return derived(bits & ones(32), 32, (pointer,))
    return spoil(wrap(pointer[:1], new.bits), new.bits, True)


def high_address_bits(context: Context) -> int:
    try:
        return int(context.entry.attributes.get("amdgpu-32bit-address-high-bits") or "0", 0) & ones(32)
    except ValueError:
        return 0


@defines("amdgcn.is.shared", "amdgcn.is.private")
def _is_in_aperture(context: Context, value: Value, pointer: Planes) -> Planes:
    aperture = SHARED_APERTURE if name_of(value).endswith("shared") else PRIVATE_APERTURE
    return derived(fill(pointer[BITS] >> 32 == aperture, 1), 1, (followed(pointer, 64),))

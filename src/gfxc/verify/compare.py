"""Comparing the bytes that the code gave with those that the IR allows, and putting values into words."""

from __future__ import annotations

import numpy as np

from gfxc.ir import types
from gfxc.ir.types import Type
from gfxc.verify.planes import BITS, LOOSE, MAY_BE_NAN, POISON, TAG, Array, Planes, from_bytes, leaves, regroup
from gfxc.verify.spans import FORMATS, to_span

_SHOWN_ELEMENTS = 16


def judge(allowed: Planes, actual: Array) -> tuple[Array, Array]:
    """For a row of bytes: which are wrong, and which could have been."""
    if len(allowed) == 1:
        return allowed[BITS] != actual, np.ones(len(actual), bool)
    wrong = (allowed[BITS] ^ actual) & ~allowed[LOOSE] != 0
    constrained = allowed[LOOSE] != 0xFF
    for kind, format in FORMATS.items():
        size = format.bits // 8
        starts = np.flatnonzero(allowed[TAG, : len(actual) - size + 1] | MAY_BE_NAN == kind << 4 | MAY_BE_NAN)
        if len(starts):
            places = starts[:, None] + np.arange(size)
            span = to_span(regroup(allowed[:, places].astype(np.uint64), 8, format.bits), format)
            found = format.decode(regroup(actual[places].astype(np.uint64), 8, format.bits))
            wrong[places] |= ~span.contains(found) & ~span.poison
            constrained[places] |= ~np.isinf(span.low) | ~np.isinf(span.high)
    return wrong & (allowed[POISON] == 0), constrained


def _element_text(planes: Planes, type: Type) -> str:
    bits, digits = int(planes[BITS].item()), (type.bits + 3) // 4
    text = f"{bits:#0{digits + 2}x}"
    loose = int(planes[LOOSE].item()) if len(planes) > 1 else 0
    if type.kind not in FORMATS:
        return f"{text} in all bits but {loose:#x}" if loose else str(bits) if bits < 1024 else text
    span, precision = to_span(planes, FORMATS[type.kind]), 17 if type.kind == types.DOUBLE else 9
    if not loose:
        return f"{span.value.item():.{precision}g} ({text})"
    if np.isnan(span.low):
        return "a NaN" if span.signalling else "a quiet NaN"
    return f"{span.low.item():.{precision}g} to {span.high.item():.{precision}g}{' or a NaN' * bool(span.nan)}"


def value_text(data: Planes, type: Type) -> str:
    """A value, from one work-item's bytes."""
    texts = []
    for offset, leaf in leaves(type):
        planes = from_bytes(data[:, None, offset : offset + leaf.store_size].astype(np.uint64), leaf)
        texts += [
            _element_text(planes[:, :, index, None], leaf.scalar)
            for index in range(min(leaf.count, _SHOWN_ELEMENTS + 1))
        ]
        if len(texts) > _SHOWN_ELEMENTS:
            texts[_SHOWN_ELEMENTS:] = ["..."]
            break
    return texts[0] if len(texts) == 1 else f"<{', '.join(texts)}>"


def difference_text(allowed: Planes, actual: Array, type: Type, byte: int) -> str:
    """About the element of a value that holds this wrong byte."""
    offset, part = max(((at, leaf) for at, leaf in leaves(type) if at <= byte), key=lambda pair: pair[0])
    where = f"the {part} at byte {offset}" if type.is_aggregate else str(part)
    if part.kind == types.VECTOR and part.element.bits % 8 == 0:
        index = (byte - offset) // part.element.store_size
        where, offset, part = f"element {index} of {where}", offset + index * part.element.store_size, part.element
    chosen = slice(offset, offset + part.store_size)
    return f"{where} is {value_text(actual[None, chosen], part)}, expected {value_text(allowed[:, chosen], part)}"

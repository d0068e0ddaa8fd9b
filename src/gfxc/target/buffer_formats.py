"""The formats in which a buffer's elements may be stored, as its descriptor's last dword names them."""

from __future__ import annotations

from typing import Final

from gfxc.target.processors import Target

FORMAT_SHIFT: Final = 12  # below it are the four selectors, of three bits each
SELECT_X: Final = 4  # then y, z and w; 0 and 1 select those constants

# Before gfx10 a format is a layout and a kind. Later ones number those pairs that exist, in the same order.
_LAYOUTS: Final = (
    "8 16 8_8 32 16_16 10_11_11 11_11_10 10_10_10_2 2_10_10_10 8_8_8_8 32_32 16_16_16_16 32_32_32 32_32_32_32"
)
_KINDS: Final = ["unorm", "snorm", "uscaled", "sscaled", "uint", "sint", "", "float"]


def format_mask(target: Target) -> int:
    return (0x7F if target.generation < 11 else 0x3F) << FORMAT_SHIFT


def format_field(target: Target, format: int) -> int:
    """From a typed access's format. Before gfx10 that has the layout in its low bits, and the field the kind."""
    return format if target.generation >= 10 else (format & 15) << 3 | format >> 4


def _kinds_of(layout: str, generation: int) -> list[str]:
    if "32" in layout or (generation >= 11 and "11" in layout):
        return ["float"] if "11" in layout else ["uint", "sint", "float"]
    if generation >= 11 and layout == "10_10_10_2":
        return ["unorm", "snorm", "uint", "sint"]
    return _KINDS[:6] + (["float"] if "16" in layout or "11" in layout else [])


def describe_format(target: Target, field: int) -> tuple[list[int], str]:
    """The bits of each component from the highest down, and their kind. No components if it is not a format."""
    number = 1
    for index, layout in enumerate(_LAYOUTS.split()):
        for kind in _kinds_of(layout, target.generation):
            if field == (number if target.generation >= 10 else index + 1 << 3 | _KINDS.index(kind)):
                return [int(width) for width in layout.split("_")], kind
            number += 1
    return [], ""

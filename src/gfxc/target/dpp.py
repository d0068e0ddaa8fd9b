"""The controls of DPP, which say from which lane each lane takes its first source."""

from __future__ import annotations

from typing import Final

from gfxc.target.processors import Target

QUAD_PERM_END: Final = 0x100  # below this, two bits for each lane of a quad

# name, the argument's lowest and highest value (-1 if it takes none), the control at the lowest, and the first and
# last generation
CONTROLS: Final = [
    ("row_shl", 1, 15, 0x101, 8, 12),
    ("row_shr", 1, 15, 0x111, 8, 12),
    ("row_ror", 1, 15, 0x121, 8, 12),
    ("wave_shl", 1, 1, 0x130, 8, 9),
    ("wave_rol", 1, 1, 0x134, 8, 9),
    ("wave_shr", 1, 1, 0x138, 8, 9),
    ("wave_ror", 1, 1, 0x13C, 8, 9),
    ("row_mirror", -1, -1, 0x140, 8, 12),
    ("row_half_mirror", -1, -1, 0x141, 8, 12),
    ("row_bcast", 15, 15, 0x142, 8, 9),
    ("row_bcast", 31, 31, 0x143, 8, 9),
    ("row_newbcast", 0, 15, 0x150, 9, 9),
    ("row_share", 0, 15, 0x150, 10, 12),
    ("row_xmask", 0, 15, 0x160, 10, 12),
]


def named_control(control: int, target: Target) -> tuple[str, int]:
    """A control's name and argument; the name is empty if the target has no such control."""
    for name, lowest, highest, first, since, until in CONTROLS:
        if first <= control <= first + highest - lowest and since <= target.generation <= until:
            if name != "row_newbcast" or target.has("unified_agprs"):
                return name, lowest + control - first
    return "", -1


def is_valid_control(control: int, is_dpp8: bool, dwords: int, target: Target) -> bool:
    if is_dpp8:
        return target.generation >= 10 and 0 <= control < 1 << 24
    name = named_control(control, target)[0]
    if dwords > 1:
        return name == "row_newbcast"
    return name != "" or 0 <= control < QUAD_PERM_END

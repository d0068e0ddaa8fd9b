"""Operand numbers, the same on every generation. They follow gfx10's source encoding; the codec maps the rest."""

from typing import Final

NONE: Final = -1  # an absent optional operand ("off")

# 0 to 105 are SGPRs.
VCC: Final = 106
VCC_HI: Final = 107
TTMP0: Final = 108  # to 123
M0: Final = 124
NULL: Final = 125
EXEC: Final = 126
EXEC_HI: Final = 127

INLINE_ZERO: Final = 128  # 128 to 192 are 0 to 64, and 193 to 208 are -1 to -16
FLAT_SCRATCH: Final = 210  # and 211; before gfx10
XNACK_MASK: Final = 212  # and 213; gfx8 and gfx9
SHARED_BASE: Final = 235
SHARED_LIMIT: Final = 236
PRIVATE_BASE: Final = 237
PRIVATE_LIMIT: Final = 238
INLINE_HALF: Final = 240  # 240 to 247 are 0.5, -0.5, 1, -1, 2, -2, 4, -4
INLINE_INV_2PI: Final = 248
VCCZ: Final = 251
EXECZ: Final = 252
SCC: Final = 253
LITERAL: Final = 255  # the value is Inst.literal

VGPR0: Final = 256
AGPR0: Final = 512
REGISTER_END: Final = 768

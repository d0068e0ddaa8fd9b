"""What a row of the instruction table says, whatever the generation."""

from __future__ import annotations

from typing import Final

# Units
SALU: Final = 0
SMEM: Final = 1
VALU: Final = 2
MATRIX: Final = 3  # MFMA, SMFMAC, WMMA
DS: Final = 4
BUFFER: Final = 5
FLAT: Final = 6
GLOBAL: Final = 7
SCRATCH: Final = 8
CONTROL: Final = 9  # branches, waits, messages, barriers, no-ops
PSEUDO: Final = 10  # the compiler's own; never encoded

# Flags
READS_SCC: Final = 1 << 0
WRITES_SCC: Final = 1 << 1
READS_M0: Final = 1 << 2  # on every generation, so not ordinary LDS access
WRITES_EXEC: Final = 1 << 3  # implicitly: s_and_saveexec, v_cmpx
READS_VCC: Final = 1 << 4  # implicitly: s_cbranch_vccz
COMMUTES: Final = 1 << 5  # its first two sources
TIED: Final = 1 << 6  # the last source is the destination's register, and is not printed: v_fmac, v_writelane
SHORT_FORM: Final = 1 << 7  # has a VOP1, VOP2 or VOPC encoding on some generation
PACKED: Final = 1 << 8  # VOP3P: takes op_sel, op_sel_hi, neg and neg_hi
TRANSCENDENTAL: Final = 1 << 9
CROSS_LANE: Final = 1 << 10
LOADS: Final = 1 << 11
STORES: Final = 1 << 12  # an atomic both loads and stores
BRANCH: Final = 1 << 13  # to Inst.target; conditional unless ENDS_BLOCK too
ENDS_BLOCK: Final = 1 << 14  # never falls through: s_branch, s_setpc, s_endpgm
CALL: Final = 1 << 15
SIDE_EFFECTS: Final = 1 << 16  # anything else that must stay, and stay in order
COMPARE: Final = 1 << 17  # v_cmp and v_cmpx
DOT: Final = 1 << 18
EARLY_CLOBBER: Final = 1 << 19  # the destination must not overlap a source

# Types of operands, which decide the inline constants and modifiers that they take.
B16: Final = 0
F16: Final = 1
BF16: Final = 2
B32: Final = 3
F32: Final = 4
B64: Final = 5
F64: Final = 6
PK_B16: Final = 7
PK_F16: Final = 8
PK_BF16: Final = 9
PK_F32: Final = 10
MASK: Final = 11  # a bit per lane
TUPLE: Final = 12  # any other run of registers

# What an operand may be, in the instruction's most general encoding.
TAKES_SGPR: Final = 1
TAKES_VGPR: Final = 2
TAKES_AGPR: Final = 4
TAKES_INLINE: Final = 8
TAKES_LITERAL: Final = 16  # the encoding's own limits come on top: none in VOP3 before gfx10


class Slot:
    """One operand of an instruction."""

    def __init__(self, type: int, dwords: int, takes: int) -> None:
        self.type = type
        self.dwords = dwords  # 0 for MASK, whose width is the wave's; Inst.src_dwords has the last word
        self.takes = takes


class Op:
    def __init__(self, id: int, name: str, unit: int, flags: int, dsts: list[Slot], srcs: list[Slot]) -> None:
        self.id = id  # dense, below 4096
        self.name = name  # gfx9's mnemonic, else that of the first generation to have it
        self.unit = unit
        self.flags = flags
        self.dsts = dsts
        self.srcs = srcs

    def __repr__(self) -> str:
        return self.name

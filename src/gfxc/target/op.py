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
MIXED: Final = 1 << 20  # v_fma_mix: op_sel_hi marks the sources that are f16, and abs takes the place of neg_hi
ONE_CONSTANT: Final = 1 << 21  # reads one scalar value at most, even where others read two
ANY_FORMAT: Final = 1 << 22  # an MFMA whose cbsz and blgp give the formats, and so the sizes, of A and B
ALWAYS_GDS: Final = 1 << 23
WAVE32_ONLY: Final = 1 << 24
WAVE64_ONLY: Final = 1 << 25
SCALED: Final = 1 << 26  # an MFMA with two more words in front; op_sel and op_sel_hi pick its scales' bytes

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

# Formats of encodings. The vector ALU's three short ones come in a run.
ABSENT: Final = 0
SOP1: Final = 1
SOP2: Final = 2
SOPK: Final = 3
SOPC: Final = 4
SOPP: Final = 5
VOP1: Final = 6
VOP2: Final = 7
VOPC: Final = 8
VOP3: Final = 9
VOP3P: Final = 10
MEMORY: Final = 11  # that of the instruction's unit

# What an instruction can do on one instruction set
HAS_LONG: Final = 1 << 0  # a VOP3 form beside the short one
HAS_SDWA: Final = 1 << 1
HAS_DPP: Final = 1 << 2
HAS_LONG_DPP: Final = 1 << 3
HAS_CLAMP: Final = 1 << 4
HAS_OMOD: Final = 1 << 5
HAS_OP_SEL: Final = 1 << 6
HAS_NEG: Final = 1 << 7
NAMES_HALVES: Final = 1 << 8
NAMES_SIZE: Final = 1 << 9  # with _e32 or _e64
CAN_RETURN: Final = 1 << 10
CAN_DISCARD: Final = 1 << 11


class Encoding:
    """An instruction on one instruction set."""

    def __init__(self, format: int, opcode: int, abilities: int, mnemonic: str) -> None:
        self.format = format
        self.opcode = opcode
        self.abilities = abilities
        self.mnemonic = mnemonic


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
        self.immediate = ""  # the kind of Inst.imm, as the table names it
        self.encodings: list[Encoding | None] = []  # isa.encoding's cache

    def __repr__(self) -> str:
        return self.name

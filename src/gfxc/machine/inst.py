"""Instructions on physical registers: what the allocator makes, the encoder takes and the decoder gives.

Operands are the numbers of `target.registers`; a tuple is named by its first register. They come in the
table's order, which for ALU instructions is assembly's. VCC is an explicit operand in the short encodings
too, and is the fourth source of v_div_fmas. The constant of v_madak, v_fmamk and their kin is a LITERAL source.

Memory instructions have one operand order on every generation, with NONE for what is absent. `dst` is
empty for a store, and for an atomic that returns nothing.

    SMEM                    src = [base, soffset]
    DS                      src = [address, data0, data1], as many as it has
    FLAT, GLOBAL, SCRATCH   src = [vaddr, saddr, data]
    BUFFER                  src = [vaddr, resource, soffset, data]
"""

from __future__ import annotations

from typing import Final

from gfxc.target.op import ANY_FORMAT, BUFFER, ENDS_BLOCK, GLOBAL, Op
from gfxc.target.registers import NONE

# Inst.bits
CLAMP: Final = 1 << 0
LONG: Final = 1 << 1  # keep VOP3 even where a shorter one fits; on gfx9's SMEM, keep an offset of 0
GLC: Final = 1 << 2  # gfx942's sc0. On an atomic the encoder sets the return bit from `dst`, not from this.
SLC: Final = 1 << 3  # gfx942's nt
DLC: Final = 1 << 4
SC1: Final = 1 << 5  # gfx90a's scc
OFFEN: Final = 1 << 6
IDXEN: Final = 1 << 7
ADDR64: Final = 1 << 8
TO_LDS: Final = 1 << 9
GDS: Final = 1 << 10
SCOPE_SHIFT: Final = 11  # gfx12: two bits
HINT_SHIFT: Final = 13  # gfx12: the three bits of th

# SDWA selections
BYTE_0: Final = 0  # to 3
WORD_0: Final = 4
WORD_1: Final = 5
DWORD: Final = 6
UNUSED_PAD: Final = 0
UNUSED_SEXT: Final = 1
UNUSED_PRESERVE: Final = 2

# Symbol.kind: ELF's relocation numbers
ABS32_LO: Final = 1
ABS32_HI: Final = 2
ABS64: Final = 3
REL64: Final = 5
ABS32: Final = 6
GOTPCREL32_LO: Final = 8
GOTPCREL32_HI: Final = 9
REL32_LO: Final = 10
REL32_HI: Final = 11


class Symbol:
    """A value that the linker fills in. The addend is ELF's: `name@rel32@lo+4` has 4."""

    def __init__(self, name: str, kind: int, addend: int) -> None:
        self.name = name
        self.kind = kind
        self.addend = addend


class Sdwa:
    def __init__(self, src0: int, src1: int, dst: int = DWORD, unused: int = UNUSED_PAD, sext: int = 0) -> None:
        self.src0 = src0
        self.src1 = src1
        self.dst = dst
        self.unused = unused
        self.sext = sext  # a bit per source


class Dpp:
    def __init__(self, control: int, row_mask: int = 15, bank_mask: int = 15, bound_control: bool = False) -> None:
        self.control = control  # dpp_ctrl, or DPP8's eight lane selectors
        self.row_mask = row_mask
        self.bank_mask = bank_mask
        self.bound_control = bound_control
        self.fetch_inactive = False
        self.is_dpp8 = False


class Inst:
    def __init__(self, op: Op, dst: list[int], src: list[int], imm: int = 0) -> None:
        self.op = op
        self.dst = dst
        self.src = src
        # A SOPP or SOPK instruction's raw 16 bits; a memory offset in bytes (DS pairs: offset0 | offset1 << 8, raw);
        # MFMA's cbsz | abid << 3 | blgp << 7.
        self.imm = imm
        self.literal = 0  # the 32 bits as encoded
        self.bits = 0
        # A bit per source. op_sel's bit 3 is the destination's, and op_sel also stands for gfx11's v0.h.
        self.neg = 0
        self.abs = 0
        self.op_sel = 0
        self.op_sel_hi = 0  # as encoded: a packed operation on plain operands has all of its sources' bits set
        self.neg_hi = 0
        self.omod = 0
        self.sdwa: Sdwa | None = None
        self.dpp: Dpp | None = None
        self.dual: Inst | None = None  # VOPD's second half
        self.symbol: Symbol | None = None  # stands for the literal
        self.target: CodeBlock | None = None  # of a branch; without one, `imm` is the displacement
        self.position = 0  # of the IR instruction that it comes from; 0 if none

    def dst_dwords(self, index: int, mask_dwords: int) -> int:
        return self.op.dsts[index].dwords or mask_dwords

    def src_dwords(self, index: int, mask_dwords: int) -> int:
        if index == 0:
            unit = self.op.unit
            if unit == GLOBAL and len(self.src) > 1:
                return 2 if self.src[1] == NONE else 1
            if unit == BUFFER:
                return 2 if self.bits & ADDR64 or (self.bits & OFFEN and self.bits & IDXEN) else 1
        if index < 2 and self.op.flags & ANY_FORMAT:
            element = self.imm >> 7 * index & 7  # two formats of 8 bits, two of 6 and one of 4
            return 8 if element < 2 else 6 if element < 4 else 4
        return self.op.srcs[index].dwords or mask_dwords


class CodeBlock:
    """Branches come last. Control falls through to the next block unless the last one ENDS_BLOCK."""

    def __init__(self, index: int) -> None:
        self.index = index  # in the function's list
        self.insts: list[Inst] = []
        self.predecessors: list[CodeBlock] = []
        self.successors: list[CodeBlock] = []
        self.loop_depth = 0


def link_blocks(blocks: list[CodeBlock]) -> None:
    """Numbers the blocks, and derives their edges from their branches and their order."""
    for index, block in enumerate(blocks):
        block.index = index
        block.predecessors = []
    for block in blocks:
        block.successors = []
        falls_through = block.index + 1 < len(blocks)
        for inst in block.insts:
            if inst.target is not None and inst.target not in block.successors:
                block.successors.append(inst.target)
            if inst.op.flags & ENDS_BLOCK:
                falls_through = False
        if falls_through and blocks[block.index + 1] not in block.successors:
            block.successors.append(blocks[block.index + 1])
        for successor in block.successors:
            successor.predecessors.append(block)

"""Instructions to 32-bit words."""

from __future__ import annotations

import struct
from typing import Final

from gfxc.binary import encoding_formats as fmt
from gfxc.binary.encode_checks import (
    check_dual_sources,
    check_operands,
    check_range,
    check_vector,
    half_operands,
    is_half_in_short_form,
)
from gfxc.binary.encode_memory import MemoryEncoder
from gfxc.binary.encoding_formats import Formats, formats_of
from gfxc.binary.syntax import has_dst_sel
from gfxc.errors import Error
from gfxc.machine.inst import CLAMP, DWORD, LONG, Dpp, Inst, Sdwa, Symbol
from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target.constants import is_inline
from gfxc.target.dpp import is_valid_control
from gfxc.target.op import Encoding
from gfxc.target.processors import Target
from gfxc.target.registers import AGPR0, LITERAL, VCC, VGPR0

_DST_HALF: Final = 8  # of op_sel


def fits_short(inst: Inst, target: Target) -> bool:
    """Whether a VOP1, VOP2 or VOPC encoding can hold the instruction's operands and modifiers. LONG plays no part."""
    return _fits_short(inst, isa.encoding(target, inst.op), formats_of(target))


def is_short(inst: Inst, found: Encoding, formats: Formats) -> bool:
    """Whether the encoder gives a vector instruction its short form."""
    if not found.abilities & ops.HAS_LONG:
        return found.format != ops.VOP3 and found.format != ops.VOP3P
    return not inst.bits & LONG and _fits_short(inst, found, formats)


def _fits_short(inst: Inst, found: Encoding, formats: Formats) -> bool:
    if found.format < ops.VOP1 or found.format > ops.VOPC or inst.bits & CLAMP or inst.omod:
        return False
    if inst.neg | inst.abs:
        dpp = inst.dpp
        if dpp is None or dpp.is_dpp8:
            return False
    op = inst.op
    if found.format != ops.VOP1:
        if inst.src[1] < VGPR0 and op.srcs[1].takes & ops.TAKES_VGPR:
            return False
        if not _masks_are_implicit(inst, formats):
            return False
    if not formats.true16:
        return inst.op_sel == 0
    for index in range(len(inst.src)):
        operand = inst.src[index]
        if is_half_in_short_form(op, index):
            if operand >= VGPR0 + fmt.HIGH_HALF or (operand < VGPR0 and inst.op_sel >> index & 1):
                return False
    if inst.dst and op.dsts[0].type <= ops.BF16 and inst.dst[0] >= VGPR0 + fmt.HIGH_HALF:
        return False
    return inst.op_sel == 0 or inst.op_sel & ~half_operands(op) == 0


def _masks_are_implicit(inst: Inst, formats: Formats) -> bool:
    """Whether its masks are in the registers that short forms imply."""
    op = inst.op
    last = len(inst.dst) - 1
    if op.dsts[last].type == ops.MASK and inst.dst[last] != isa.implied_mask(op, formats.generation):
        return False
    return len(inst.src) < 3 or op.srcs[2].type != ops.MASK or inst.src[2] == VCC


class Encoder:
    """Collects the words of a run of instructions. A branch's displacement is its `imm`."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.formats = formats_of(target)
        self.words: list[int] = []
        self.relocations: list[tuple[int, Symbol]] = []  # by offset in bytes
        self.memory = MemoryEncoder(self.formats, self.words)

    def code(self) -> bytes:
        return struct.pack(f"<{len(self.words)}I", *self.words)

    def add(self, inst: Inst) -> None:
        try:
            self._add(inst)
        except Error as error:
            raise Error(f"{inst.op.name}: {error.message}") from None

    def _add(self, inst: Inst) -> None:
        dual = inst.dual
        if dual is not None:
            self._dual(inst, dual)
            return
        formats = self.formats
        found = isa.variant_encoding(formats.variant, inst.op)
        if found.format == ops.ABSENT:
            raise Error(f"{self.target.name} has no such instruction in wave{self.target.wave_size}")
        check_operands(inst, formats)
        if ops.SOPP < found.format < ops.MEMORY:
            self._vector(inst, found)
        elif inst.neg | inst.abs | inst.omod | inst.op_sel or inst.sdwa is not None or inst.dpp is not None:
            raise Error("takes none of the vector ALU's modifiers")
        elif found.format == ops.MEMORY:
            self.memory.add(inst, found)
        else:
            self._scalar(inst, found)

    def _literal(self, inst: Inst) -> None:
        symbol = inst.symbol
        if symbol is not None:
            self.relocations.append((4 * len(self.words), symbol))
            self.words.append(0)
        else:
            check_range(inst.literal, 0, 0xFFFFFFFF, "the literal")
            self.words.append(inst.literal)

    def _scalar(self, inst: Inst, found: Encoding) -> None:
        op = inst.op
        if inst.bits:
            raise Error("takes no flags")
        format = found.format
        count = isa.encoded_sources(op)
        dst = self.formats.code(inst.dst[0]) if inst.dst else 0
        first = self.formats.code(inst.src[0]) if count else 0
        second = self.formats.code(inst.src[2 if op.srcs[1].takes == ops.TAKES_LITERAL else 1]) if count > 1 else 0
        imm = inst.imm
        if imm:
            if not op.immediate:
                raise Error("takes no immediate")
            has_16_bits = format == ops.SOPP or format == ops.SOPK
            highest = 15 if op.immediate == "gpr_idx" else 0xFFFF if has_16_bits else 0xFF
            check_range(imm, -0x8000 if highest == 0xFFFF else 0, highest, "the immediate")
            imm &= 0xFFFF
        if format == ops.SOP2:
            word = fmt.SOP2_BITS | found.opcode << 23 | dst << 16 | second << 8 | first
        elif format == ops.SOP1:
            word = fmt.SOP1_BITS | dst << 16 | found.opcode << 8 | first | imm
        elif format == ops.SOPC:
            word = fmt.SOPC_BITS | found.opcode << 16 | (second | imm) << 8 | first
        elif format == ops.SOPP:
            word = fmt.SOPP_BITS | found.opcode << 16 | imm
        else:
            register = 0 if first == LITERAL else dst | first
            check_range(register, 0, 127, "the register")
            word = fmt.SOPK_BITS | found.opcode << 23 | register << 16 | imm
        self.words.append(word)
        if _has_literal(inst):
            self._literal(inst)

    def _vector(self, inst: Inst, found: Encoding) -> None:
        formats = self.formats
        check_vector(inst, found.abilities, formats)
        has_literal = _has_literal(inst)
        sdwa = inst.sdwa
        dpp = inst.dpp
        if has_literal and (sdwa is not None or dpp is not None):
            raise Error("SDWA and DPP take no literal")
        if sdwa is not None:
            self._sdwa(inst, found, sdwa)
            return
        first = self.formats.code(inst.src[0]) if inst.src else 0
        short = is_short(inst, found, formats)
        if short:
            if not found.abilities & ops.HAS_LONG and not _fits_short(inst, found, formats):
                raise Error("has only a short form, which cannot hold these operands")
            first |= fmt.HIGH_HALF if inst.op_sel & 1 else 0
        elif has_literal and not formats.long_literal:
            raise Error("takes no literal in its VOP3 form")
        field = first if dpp is None else self._dpp_marker(inst, found, dpp, short)
        if short:
            self._short(inst, found, field)
        elif found.format == ops.VOP3P:
            self._packed(inst, found, field)
        else:
            self._long(inst, found, field)
        if dpp is not None:
            self._dpp_word(inst, dpp, first, short)
        elif has_literal:
            self._literal(inst)

    def _second_field(self, inst: Inst) -> int:
        """The eight bits of a short form's second source."""
        index = 2 if inst.op.srcs[1].takes == ops.TAKES_LITERAL else 1
        return self.formats.code(inst.src[index]) & 255 | (fmt.HIGH_HALF if inst.op_sel >> index & 1 else 0)

    def _short(self, inst: Inst, found: Encoding, first: int) -> None:
        if found.format == ops.VOPC:
            self.words.append(fmt.VOPC_BITS | found.opcode << 17 | self._second_field(inst) << 9 | first)
            return
        dst = self.formats.code(inst.dst[0]) & 255 if inst.dst else 0
        if inst.op_sel & _DST_HALF:
            dst |= fmt.HIGH_HALF
        if found.format == ops.VOP1:
            self.words.append(fmt.VOP1_BITS | dst << 17 | found.opcode << 9 | first)
        else:
            self.words.append(found.opcode << 25 | dst << 17 | self._second_field(inst) << 9 | first)

    def _long_sources(self, inst: Inst, first: int) -> int:
        count = isa.encoded_sources(inst.op)
        second = self.formats.code(inst.src[1]) if count > 1 else 0
        third = 4 if inst.op.flags & ops.SCALED else 2
        return first | second << 9 | (self.formats.code(inst.src[third]) << 18 if count > 2 else 0)

    def _long(self, inst: Inst, found: Encoding, first: int) -> None:
        formats = self.formats
        low = formats.vop3_bits | formats.long_opcode(found.format, found.opcode) << formats.vop3_opcode
        high = self._long_sources(inst, first) | inst.omod << 27 | inst.neg << 29
        if inst.dst:
            low |= self.formats.code(inst.dst[0]) & 255
        if isa.has_carry_out(inst.op):
            low |= self.formats.code(inst.dst[1]) << 8
        low |= inst.abs << 8 | inst.op_sel << 11
        if inst.bits & CLAMP:
            if formats.generation < 8 and isa.has_carry_out(inst.op):
                raise Error("takes no clamp")
            low |= 1 << formats.vop3_clamp
        if inst.imm:
            check_range(inst.imm, 0, 0xFF if inst.op.immediate else 0, "the immediate")
            low |= (inst.imm >> 3 & 7) << 8
            high |= inst.imm >> 6 << 27 | (inst.imm & 7) << 29
        self.words.append(low)
        self.words.append(high)

    def _packed(self, inst: Inst, found: Encoding, first: int) -> None:
        op = inst.op
        low = self.formats.vop3p_bits | found.opcode << 16 | inst.dst[0] & 255
        high = self._long_sources(inst, first)
        if op.unit == ops.MATRIX and not op.flags & ops.PACKED:
            check_range(inst.imm, 0, 0x7F if op.flags & ops.TIED else 0x3FF, "the immediate")
            if op.flags & ops.ANY_FORMAT and (inst.imm & 127 > 4 or inst.imm >> 7 > 4):
                raise Error("has no such formats of A and B")
            in_agprs = inst.dst[0] >= AGPR0
            addend = inst.src[len(inst.src) - 1]
            if addend >= VGPR0 and (addend >= AGPR0) != in_agprs:
                raise Error("C and the result must be in the same register file")
            if op.flags & ops.EARLY_CLOBBER and addend >= VGPR0 and 0 < abs(addend - inst.dst[0]) < op.dsts[0].dwords:
                raise Error("C must be the result's registers or none of them")
            if not self.formats.unified_agprs and (not in_agprs or addend < AGPR0):
                raise Error("C and the result must be in AGPRs")
            low |= (inst.imm & 127) << 8 | (1 << 15 if in_agprs and self.formats.unified_agprs else 0)
            if op.flags & ops.SCALED:
                self.words.append(fmt.SCALES_BITS | inst.op_sel << 11)
                self.words.append(inst.src[2] | inst.src[3] << 9 | (inst.op_sel_hi & 3) << 27)
                low |= fmt.USES_SCALES << 8
            high |= inst.src[0] // AGPR0 << 27 | inst.src[1] // AGPR0 << 28 | inst.imm >> 7 << 29
        else:
            if inst.dst[0] >= AGPR0 and first < VGPR0 and not is_inline(first) and not self.formats.unified_agprs:
                raise Error("cannot take a scalar register on this processor")
            high_halves = 7
            if found.abilities & ops.HAS_OP_SEL and op.unit == ops.VALU:
                check_range(inst.op_sel_hi, 0, 7, "op_sel_hi")
                high_halves = inst.op_sel_hi | (4 if len(inst.src) == 2 else 0)
            low |= (inst.neg_hi | inst.abs) << 8 | inst.op_sel << 11 | high_halves >> 2 << 14
            low |= 1 << 15 if inst.bits & CLAMP else 0
            high |= (high_halves & 3) << 27 | inst.neg << 29
        self.words.append(low)
        self.words.append(high)

    def _sdwa(self, inst: Inst, found: Encoding, sdwa: Sdwa) -> None:
        if not found.abilities & ops.HAS_SDWA or inst.dpp is not None or inst.op_sel:
            raise Error("has no such SDWA form")
        has_second = found.format != ops.VOP1
        for selection in (sdwa.src0, sdwa.src1, sdwa.dst):
            check_range(selection, 0, DWORD, "the SDWA selection")
        check_range(sdwa.unused, 0, 2, "dst_unused")
        check_range(sdwa.sext, 0, 3 if has_second else 1, "sext")
        if found.abilities & ops.HAS_NEG and sdwa.sext & isa.negatable_sources(inst.op):
            raise Error("cannot sign-extend a float")
        if sdwa.sext and found.format == ops.VOP1 and not has_dst_sel(inst.op):
            raise Error("cannot sign-extend an 8-bit float")
        if inst.op.flags & ops.TIED and sdwa.dst != DWORD:
            raise Error("accumulates in a whole register, so dst_sel must be DWORD")
        if inst.omod and inst.op.dsts[0].type in (ops.B16, ops.B32):
            raise Error("takes no output modifier on an integer")
        word = self.formats.code(inst.src[0]) & 255 | _sdwa_source(inst, sdwa, 0) << 16
        if has_second:
            word |= _sdwa_source(inst, sdwa, 1) << 24
        takes_scalars = self.target.has("sdwa_scalar")
        if not takes_scalars and (word & 0x80800000 or inst.omod):
            raise Error("SDWA takes only VGPRs, and no output modifier, on this processor")
        if found.format == ops.VOPC and takes_scalars:
            if inst.bits & CLAMP:
                raise Error("takes no clamp")
            if inst.dst[0] != isa.implied_mask(inst.op, self.formats.generation):
                word |= self.formats.code(inst.dst[0]) << 8 | 1 << 15
        elif has_second and not _masks_are_implicit(inst, self.formats):
            raise Error("an SDWA form's mask must be VCC")
        else:
            word |= (1 << 13 if inst.bits & CLAMP else 0) | inst.omod << 14
            if has_dst_sel(inst.op):
                word |= sdwa.dst << 8 | sdwa.unused << 11
            elif found.format != ops.VOPC:
                word |= DWORD << 8
        self._short(inst, found, fmt.SDWA)
        self.words.append(word)

    def _dpp_marker(self, inst: Inst, found: Encoding, dpp: Dpp, short: bool) -> int:
        if not found.abilities & (ops.HAS_DPP if short else ops.HAS_LONG_DPP):
            raise Error("has no DPP form that can hold these operands")
        if inst.src[0] < VGPR0 or (len(inst.src) > 1 and inst.src[1] < VGPR0 and not self.formats.dpp_scalar):
            raise Error("DPP needs its sources in VGPRs")
        if found.format == ops.VOP3P and min(inst.src) < VGPR0:
            raise Error("DPP needs all of a packed instruction's sources in VGPRs")
        if not is_valid_control(
            dpp.control, dpp.is_dpp8, max(inst.op.srcs[0].dwords, inst.op.dsts[0].dwords), self.target
        ):
            raise Error("this processor has no such DPP control")
        if dpp.fetch_inactive and self.formats.generation < 10:
            raise Error("this processor's DPP cannot fetch inactive lanes")
        return fmt.DPP16 if not dpp.is_dpp8 else fmt.DPP8_FETCHING_INACTIVE if dpp.fetch_inactive else fmt.DPP8

    def _dpp_word(self, inst: Inst, dpp: Dpp, first: int, short: bool) -> None:
        word = first & 255 | dpp.control << 8
        if not dpp.is_dpp8:
            check_range(dpp.row_mask | dpp.bank_mask, 0, 15, "the DPP mask")
            word |= int(dpp.fetch_inactive) << 18 | int(dpp.bound_control) << 19
            word |= dpp.bank_mask << 24 | dpp.row_mask << 28
            if short:
                word |= (inst.neg & 1) << 20 | (inst.abs & 1) << 21 | (inst.neg & 2) << 21 | (inst.abs & 2) << 22
        self.words.append(word)

    def _dual(self, first: Inst, second: Inst) -> None:
        if not self.target.has("dual_issue") or self.formats.mask_dwords != 1:
            raise Error("dual issue needs gfx11 or later, in wave32")
        low = self._dual_sources(first)
        high = self._dual_sources(second)
        first_opcode = isa.DUAL_HALVES[first.op.name][0]
        if first_opcode > 15:
            raise Error("cannot be the first half of a dual instruction")
        if (first.dst[0] ^ second.dst[0]) & 1 == 0:
            raise Error("one destination of a dual instruction must be even and the other odd")
        check_dual_sources(first, second, self.formats)
        self.words.append(fmt.VOPD_BITS | first_opcode << 22 | isa.DUAL_HALVES[second.op.name][0] << 17 | low)
        self.words.append((first.dst[0] & 255) << 24 | (second.dst[0] & 255) >> 1 << 17 | high)
        if _has_literal(first):
            self._literal(first)
        elif _has_literal(second):
            self._literal(second)

    def _dual_sources(self, half: Inst) -> int:
        if half.op.name not in isa.DUAL_HALVES:
            raise Error(f"{half.op.name} cannot be half of a dual instruction")
        check_operands(half, self.formats)
        has_second = len(half.src) > 1
        as_short = _AS_VOP2 if has_second else _AS_VOP1
        if half.dpp is not None or half.sdwa is not None or not _fits_short(half, as_short, self.formats):
            raise Error("each half of a dual instruction must fit a short form")
        return self.formats.code(half.src[0]) | (self._second_field(half) << 9 if has_second else 0)


_AS_VOP1: Final = Encoding(ops.VOP1, 0, 0, "")
_AS_VOP2: Final = Encoding(ops.VOP2, 0, 0, "")


def _has_literal(inst: Inst) -> bool:
    for operand in inst.src:
        if operand == LITERAL:
            return True
    return False


def _sdwa_source(inst: Inst, sdwa: Sdwa, index: int) -> int:
    modifiers = sdwa.sext >> index & 1 | (inst.neg >> index & 1) << 1 | (inst.abs >> index & 1) << 2
    return (sdwa.src1 if index else sdwa.src0) | modifiers << 3 | (128 if inst.src[index] < VGPR0 else 0)

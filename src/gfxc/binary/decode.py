"""Bytes to instructions."""

from __future__ import annotations

from typing import Final

from gfxc.binary import encoding_formats as fmt
from gfxc.binary.encode_checks import is_half_in_short_form
from gfxc.binary.encode_inst import Encoder, fits_short
from gfxc.binary.encoding_formats import Formats, MemoryFormat, formats_of
from gfxc.errors import Error
from gfxc.machine.inst import ADDR64, CLAMP, DWORD, IDXEN, LONG, OFFEN, TO_LDS, Dpp, Inst, Sdwa
from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target.op import Op, Slot
from gfxc.target.processors import Target
from gfxc.target.registers import AGPR0, EXEC, LITERAL, NONE, NULL, VCC, VGPR0


class _Index:
    """The instructions and scalar operands of an instruction set, by their numbers in the encoding."""

    def __init__(self, formats: Formats) -> None:
        self.operands = {code: operand for operand, code in enumerate(formats.scalar_codes)}
        self.alu: dict[tuple[int, int], Op] = {}  # by format and opcode
        self.memory: dict[tuple[int, int], Op] = {}  # by unit and opcode
        for op in isa.all_ops():
            found = isa.variant_encoding(formats.variant, op)
            if found.format == ops.MEMORY:
                self.memory[op.unit, found.opcode] = op
            elif op.flags & ops.SCALED and found.format != ops.ABSENT:
                self.alu[_SCALED, found.opcode] = op
            elif found.format != ops.ABSENT:
                self.alu[found.format, found.opcode] = op
            if found.abilities & ops.HAS_LONG:
                self.alu[ops.VOP3, formats.long_opcode(found.format, found.opcode)] = op
        for name, (opcode, _) in isa.DUAL_HALVES.items():
            self.alu[_VOPD, opcode] = isa.op(name)


_VOPD: Final = -1
_SCALED: Final = -2
_indexes: Final[dict[int, _Index]] = {}


def decode(code: bytes, offset: int, target: Target, checked: bool = True) -> tuple[Inst, int]:
    """The instruction at an offset, and its size in bytes. If `checked`, what the encoder refuses is refused."""
    decoder = _Decoder(code, offset, target)
    try:
        inst = decoder.decode()
        if checked:
            Encoder(target).add(inst)
    except Error as error:
        shown = code[offset : offset + max(decoder.size, 4)].hex(" ")
        raise Error(f"cannot decode {shown} at offset {offset:#x} for {target.name}: {error.message}") from None
    return inst, decoder.size


class _Decoder:
    def __init__(self, code: bytes, offset: int, target: Target) -> None:
        self.code = code
        self.offset = offset
        self.target = target
        self.formats = formats = formats_of(target)
        self.index = _indexes.get(formats.variant) or _indexes.setdefault(formats.variant, _Index(formats))
        self.size = 0
        self.bits = 0

    def next_word(self) -> int:
        start = self.offset + self.size
        if start < 0 or start + 4 > len(self.code):
            raise Error("the code ends within the instruction")
        word = int.from_bytes(self.code[start : start + 4], "little")
        self.bits |= word << 8 * self.size
        self.size += 4
        return word

    def field(self, first: int, width: int = 1) -> int:
        return 0 if first < 0 else self.bits >> first & (1 << width) - 1

    def source(self, code: int) -> int:
        if code >= VGPR0:
            return code
        if code not in self.index.operands:
            raise Error(f"unknown operand {code}")
        return self.index.operands[code]

    def source_for(self, slot: Slot, code: int) -> int:
        return code - VGPR0 + AGPR0 if slot.takes == ops.TAKES_AGPR and code >= VGPR0 else self.source(code)

    def register_for(self, slot: Slot, code: int) -> int:
        """From a field of eight bits, whose register file depends on the instruction."""
        return self.source_for(slot, code + VGPR0 if slot.takes & (ops.TAKES_VGPR | ops.TAKES_AGPR) else code)

    def alu_op(self, format: int, opcode: int) -> Op:
        if (format, opcode) not in self.index.alu:
            raise Error("unknown instruction")
        return self.index.alu[format, opcode]

    def decode(self) -> Inst:
        word = self.next_word()
        formats = self.formats
        prefix = word & 0xFC000000
        if word < fmt.SOP2_BITS:
            inst = self.short_vector(word)
        elif word >> 30 == 2:
            inst = self.scalar(word)
        elif formats.generation == 9 and word & 0xFFFF0000 == fmt.SCALES_BITS:
            inst = self.scaled_matrix(word)
        elif formats.generation >= 9 and word & 0xFF800000 == formats.vop3p_bits:
            inst = self.packed_vector()
        elif prefix == formats.vop3_bits:
            inst = self.long_vector()
        elif prefix == fmt.VOPD_BITS and self.target.has("dual_issue"):
            return self.dual()
        else:
            return self.memory(prefix)
        if LITERAL in inst.src:
            inst.literal = self.next_word()
        return inst

    def assign(self, op: Op, dst: int, sources: list[int], mask: int = VCC) -> Inst:
        """Deals the operands in an encoding's fields out to the instruction's, adding those that go without saying."""
        inst = Inst(op, [], [])
        fields = iter(sources)
        for index, slot in enumerate(op.srcs):
            if op.flags & ops.TIED and index == len(op.srcs) - 1:
                inst.src.append(dst)
            else:
                inst.src.append(LITERAL if slot.takes == ops.TAKES_LITERAL else next(fields, VCC))
        for index, slot in enumerate(op.dsts):
            inst.dst.append(dst if index == 0 else mask if slot.type == ops.MASK else inst.src[0])
        return inst

    def scalar(self, word: int) -> Inst:
        first, second, dst, imm = word & 255, word >> 8 & 255, word >> 16 & 127, 0
        prefix = word & 0xFF800000
        if prefix == fmt.SOPP_BITS:
            op, imm = self.alu_op(ops.SOPP, dst), word & 0xFFFF
        elif prefix == fmt.SOPC_BITS:
            op, imm = self.alu_op(ops.SOPC, dst), second
        elif prefix == fmt.SOP1_BITS:
            op, imm = self.alu_op(ops.SOP1, second), first
        elif prefix >= fmt.SOPK_BITS:
            op, imm, first = self.alu_op(ops.SOPK, word >> 23 & 31), word & 0xFFFF, dst
        else:
            op = self.alu_op(ops.SOP2, word >> 23 & 127)
        sources = [self.source(code) for code in [first, second][: isa.encoded_sources(op)]]
        inst = self.assign(op, self.source(dst) if op.dsts else NONE, sources)
        inst.imm = imm if op.immediate else 0
        return inst

    def short_vector(self, word: int) -> Inst:
        first, second, dst = word & 511, word >> 9 & 255, word >> 17 & 255
        prefix = word & 0xFE000000
        if prefix == fmt.VOP1_BITS:
            op = self.alu_op(ops.VOP1, second)
        else:
            op = self.alu_op(ops.VOPC, dst) if prefix == fmt.VOPC_BITS else self.alu_op(ops.VOP2, word >> 25)
        if not op.srcs:
            return Inst(op, [], [])
        extension = self.next_word() if first in (fmt.SDWA, fmt.DPP16, fmt.DPP8, fmt.DPP8_FETCHING_INACTIVE) else -1
        is_sdwa = first == fmt.SDWA
        code = first if extension < 0 else extension & 255 | (0 if is_sdwa and self.field(55) else VGPR0)
        sources = [self.source_for(op.srcs[0], code)]
        if prefix != fmt.VOP1_BITS:
            scalar = (
                is_sdwa and self.field(63) or op.srcs[1].takes & (ops.TAKES_VGPR | ops.TAKES_SGPR) == ops.TAKES_SGPR
            )
            sources.append(self.source(second if scalar else second + VGPR0))
        mask = isa.implied_mask(op, self.formats.generation)
        inst = self.assign(op, mask if prefix == fmt.VOPC_BITS else self.register_for(op.dsts[0], dst), sources)
        if is_sdwa:
            self.read_sdwa(inst, len(sources))
        elif extension >= 0:
            inst.dpp = self.dpp(first, extension)
            if first == fmt.DPP16:
                inst.neg, inst.abs = self.field(52) | self.field(54) << 1, self.field(53) | self.field(55) << 1
        if self.formats.true16:
            self.split_halves(inst)
        return inst

    def split_halves(self, inst: Inst) -> None:
        for operands, slots, first_bit in ((inst.src, inst.op.srcs, 0), (inst.dst, inst.op.dsts, 3)):
            for index, slot in enumerate(slots):
                is_half = slot.type <= ops.BF16 if first_bit else is_half_in_short_form(inst.op, index)
                if is_half and operands[index] >= VGPR0 + fmt.HIGH_HALF:
                    operands[index] -= fmt.HIGH_HALF
                    is_tied = first_bit == 0 and inst.op.flags & ops.TIED and index == len(slots) - 1
                    if not is_tied and first_bit + index <= 3:
                        inst.op_sel |= 1 << first_bit + index

    def read_sdwa(self, inst: Inst, sources: int) -> None:
        inst.sdwa = sdwa = Sdwa(self.field(48, 3), self.field(56, 3) if sources > 1 else DWORD)
        sdwa.sext = self.field(51) | self.field(59) << 1
        inst.neg = self.field(52) | self.field(60) << 1
        inst.abs = self.field(53) | self.field(61) << 1
        if not inst.op.flags & ops.COMPARE:
            sdwa.dst, sdwa.unused = self.field(40, 3), self.field(43, 2)
        elif self.formats.generation >= 9:
            if self.field(47):
                inst.dst[0] = self.source(self.field(40, 7))
            return
        inst.bits |= CLAMP * self.field(45)
        inst.omod = self.field(46, 2)

    def dpp(self, kind: int, word: int) -> Dpp:
        if kind == fmt.DPP16:
            dpp = Dpp(word >> 8 & 511, word >> 28, word >> 24 & 15, word >> 19 & 1 == 1)
            dpp.fetch_inactive = word >> 18 & 1 == 1
        else:
            dpp = Dpp(word >> 8)
            dpp.is_dpp8 = True
            dpp.fetch_inactive = kind == fmt.DPP8_FETCHING_INACTIVE
        return dpp

    def long_operands(self, op: Op) -> Inst:
        """Reads the operands that VOP3 and VOP3P have in the same places."""
        self.next_word()
        codes = [self.field(32, 9), self.field(41, 9), self.field(50, 9)]
        dpp = None
        if codes[0] in (fmt.DPP16, fmt.DPP8, fmt.DPP8_FETCHING_INACTIVE):
            word = self.next_word()
            dpp, codes[0] = self.dpp(codes[0], word), VGPR0 + (word & 255)
        sources = [self.source_for(slot, code) for slot, code in zip(op.srcs, codes, strict=False)]
        dst = self.register_for(op.dsts[0], self.field(0, 8)) if op.dsts else NONE
        if isa.implied_mask(op, self.formats.generation) == EXEC:
            dst = EXEC
        inst = self.assign(op, dst, sources, self.source(self.field(8, 7)) if isa.has_carry_out(op) else NONE)
        inst.dpp = dpp
        return inst

    def long_vector(self) -> Inst:
        formats = self.formats
        op = self.alu_op(ops.VOP3, self.field(formats.vop3_opcode, 26 - formats.vop3_opcode))
        inst = self.long_operands(op)
        if op.immediate:
            inst.imm = self.field(61, 3) | self.field(8, 3) << 3 | self.field(59, 2) << 6
        else:
            inst.neg, inst.omod = self.field(61, 3), self.field(59, 2)
            inst.abs = 0 if isa.has_carry_out(op) else self.field(8, 3)
        if not isa.has_carry_out(op):
            inst.op_sel = self.field(11, 4) if formats.generation >= 9 else 0
        if not isa.has_carry_out(op) or formats.generation >= 8:
            inst.bits = CLAMP * self.field(formats.vop3_clamp)
        if fits_short(inst, self.target):
            inst.bits |= LONG
        return inst

    def packed_vector(self) -> Inst:
        op = self.alu_op(ops.VOP3P, self.field(16, 7))
        inst = self.long_operands(op)
        if op.flags & ops.PACKED:
            inst.bits = CLAMP * self.field(15)
            inst.neg, inst.op_sel = self.field(61, 3), self.field(11, 3)
            inst.op_sel_hi = (self.field(59, 2) | self.field(14) << 2) & (1 << len(op.srcs)) - 1
            if op.flags & ops.MIXED:
                inst.abs = self.field(8, 3)
            else:
                inst.neg_hi = self.field(8, 3)
        elif op.unit == ops.MATRIX:
            inst.imm = self.field(8, 7) | self.field(61, 3) << 7
            result_in_agprs = self.field(15) or not self.formats.unified_agprs
            for index, in_agprs in ((0, self.field(59)), (1, self.field(60)), (len(op.srcs) - 1, result_in_agprs)):
                if in_agprs and inst.src[index] >= VGPR0:
                    inst.src[index] += AGPR0 - VGPR0
            if result_in_agprs:
                inst.dst[0] += AGPR0 - VGPR0
        return inst

    def scaled_matrix(self, word: int) -> Inst:
        scales = self.next_word()
        second = _Decoder(self.code, self.offset + self.size, self.target)
        if second.next_word() & 0xFF800000 != self.formats.vop3p_bits:
            raise Error("unknown instruction")
        op = self.alu_op(_SCALED, second.field(16, 7))
        inst = second.packed_vector()
        self.size += second.size
        inst.op = op
        inst.src[2:2] = [self.source(scales & 511), self.source(scales >> 9 & 511)]
        inst.imm ^= fmt.USES_SCALES
        inst.op_sel, inst.op_sel_hi = word >> 11 & 3, scales >> 27 & 3
        return inst

    def dual(self) -> Inst:
        self.next_word()
        first_dst = self.field(56, 8)
        first = self.dual_half(self.field(22, 4), first_dst, 0)
        second = self.dual_half(self.field(17, 5), self.field(49, 7) << 1 | ~first_dst & 1, 32)
        first.dual = second
        if LITERAL in first.src or LITERAL in second.src:
            first.literal = second.literal = self.next_word()
        return first

    def dual_half(self, opcode: int, dst: int, start: int) -> Inst:
        sources = [self.source(self.field(start, 9)), VGPR0 + self.field(start + 9, 8)]
        return self.assign(self.alu_op(_VOPD, opcode), VGPR0 + dst, sources)

    def memory(self, prefix: int) -> Inst:
        if self.formats.generation < 8 and prefix >> 27 == 0b11000:
            prefix &= ~(1 << 26)  # the opcode's top bit
        units = [u for u in (ops.SMEM, ops.DS, ops.BUFFER, ops.FLAT) if self.formats.memory(u).fixed_bits == prefix]
        if not units:
            raise Error("unknown instruction")
        unit = units[0]
        format = self.formats.memory(unit)
        for _ in range(format.words - 1):
            self.next_word()
        segment = self.field(format.segment, 2)
        if unit == ops.FLAT and segment < len(fmt.SEGMENTS):
            unit = fmt.SEGMENTS[segment]
        op = self.index.memory.get((unit, self.field(format.opcode, format.opcode_width)))
        if op is None or segment >= len(fmt.SEGMENTS) or self.field(format.tfe):
            raise Error("unknown instruction")
        inst = Inst(op, [], [], self.field(format.offset, format.offset_width))
        for bit, place in format.flags:
            inst.bits |= bit * self.field(place)
        if unit == ops.BUFFER and not op.srcs and not self.formats.scope_bits:
            inst.bits = 0  # llc sets cache bits in gfx90a's buffer_wbl2, where they mean nothing
        if self.formats.offset_range(op)[0] < 0 and inst.imm >> format.offset_width - 1:
            inst.imm -= 1 << format.offset_width
        if op.srcs:
            inst.src = self.address(inst, format)
        self.read_data(inst, format)
        return inst

    def address(self, inst: Inst, format: MemoryFormat) -> list[int]:
        op = inst.op
        address = VGPR0 + self.field(format.address, 8) if op.srcs[0].takes else NONE
        if op.unit == ops.DS:
            return [address]
        base = self.field(format.base, 7 - format.base_scale) << format.base_scale
        if op.unit == ops.SMEM:
            return [self.source(base), self.scalar_offset(inst, format)]
        if op.unit == ops.BUFFER:
            soffset = self.source(self.field(format.soffset, 7 if self.formats.generation >= 12 else 8))
            return [address if inst.bits & (OFFEN | IDXEN | ADDR64) else NONE, self.source(base), soffset]
        if op.unit == ops.FLAT:
            return [address, NONE]
        saddr = NONE if base == fmt.NO_SCALAR_ADDRESS or self.source(base) == NULL else self.source(base)
        if op.unit == ops.SCRATCH:
            if format.has_address >= 0:
                return [address if self.field(format.has_address) else NONE, saddr]
            if saddr != NONE or (base == fmt.NO_SCALAR_ADDRESS and self.formats.generation == 10):
                return [NONE, saddr]
        return [address, saddr]

    def scalar_offset(self, inst: Inst, format: MemoryFormat) -> int:
        generation = self.formats.generation
        if generation >= 10:
            soffset = self.source(self.field(format.soffset, 7))
            return NONE if soffset == NULL else soffset
        is_immediate = self.field(8 if generation < 8 else 17)
        if generation == 9 and self.field(14):
            inst.imm *= is_immediate
            inst.bits |= 0 if inst.imm else LONG
            return self.source(self.field(format.soffset, 7))
        if generation < 8 and (is_immediate or inst.imm == LITERAL):
            inst.imm = 4 * (inst.imm if is_immediate else self.next_word())
        elif not is_immediate:
            code, inst.imm = inst.imm & 255, 0
            return self.source(code)
        return NONE

    def read_data(self, inst: Inst, format: MemoryFormat) -> None:
        op = inst.op
        has_dst = bool(op.dsts) and not inst.bits & TO_LDS
        if isa.is_atomic(op):
            returning = self.formats.returning
            has_dst = inst.bits & returning != 0
            inst.bits &= ~returning
        if has_dst:
            inst.dst.append(self.data_register(op, format, format.dst))
        places = [format.data, format.data1]
        if isa.variant_encoding(self.formats.variant, op).mnemonic.startswith("ds_cmpstore"):
            places.reverse()
        for place in [format.dst] if op.flags & ops.TIED else places[: len(op.srcs) - len(inst.src)]:
            inst.src.append(self.data_register(op, format, place))

    def data_register(self, op: Op, format: MemoryFormat, place: int) -> int:
        if op.unit == ops.SMEM:
            return self.source(self.field(place, 7))
        return (AGPR0 if self.field(format.acc) else VGPR0) + self.field(place, 8)

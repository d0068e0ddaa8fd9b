"""Instructions as assembly text, in llc's spelling."""

from __future__ import annotations

import math
import struct
from typing import Final

from gfxc.binary import syntax
from gfxc.binary.encode_inst import Encoder, is_short
from gfxc.binary.encoding_formats import formats_of
from gfxc.binary.immediates import immediate_text, small_number, swizzle_text
from gfxc.binary.quoting import symbol_text
from gfxc.binary.syntax import IMMEDIATE, RESULT
from gfxc.machine.inst import CLAMP, GDS, HINT_SHIFT, LONG, SCOPE_SHIFT, CodeBlock, Dpp, Inst, Sdwa, Symbol
from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target import registers as reg
from gfxc.target.constants import constant_width, inline_constant, is_inline, literal_bits
from gfxc.target.dpp import QUAD_PERM_END, named_control
from gfxc.target.op import Encoding, Op
from gfxc.target.processors import Target

_DST_HALF: Final = 8  # of op_sel


def inst_text(inst: Inst, target: Target, label_prefix: str = ".LBB0_") -> str:
    """A branch's target is the prefix and the block's index."""
    return Printer(target, label_prefix).text(inst)


def function_lines(
    blocks: list[CodeBlock], target: Target, label_prefix: str = ".LBB0_", origins: dict[int, str] | None = None
) -> list[str]:
    """Indented instructions, a label for each block that is branched to, and a comment where the origin changes."""
    printer = Printer(target, label_prefix)
    is_target = [False] * len(blocks)
    for index, block in enumerate(blocks):
        block.index = index
    for block in blocks:
        for inst in block.insts:
            destination = inst.target
            if destination is not None:
                is_target[destination.index] = True
    lines: list[str] = []
    for block in blocks:
        lines.append(f"{label_prefix}{block.index}:" if is_target[block.index] else f"; %bb.{block.index}:")
        shown = ""
        for inst in block.insts:
            if origins and origins.get(inst.position, shown) != shown:
                shown = origins[inst.position]
                lines.append("\t; " + (shown if shown.isprintable() else ascii(shown)))
            lines.append("\t" + printer.text(inst))
    return lines


def register_text(operand: int, dwords: int) -> str:
    if operand >= reg.VGPR0:
        file, first = "a" if operand >= reg.AGPR0 else "v", operand & 255
    elif 0 <= operand < reg.VCC:
        file, first = "s", operand
    elif reg.TTMP0 <= operand < reg.M0:
        file, first = "ttmp", operand - reg.TTMP0
    else:
        name = syntax.SPECIAL_REGISTERS.get(operand, f"<{operand}>")
        return name.removesuffix("_lo") if dwords == 2 else name
    return f"{file}{first}" if dwords == 1 else f"{file}[{first}:{first + dwords - 1}]"


def reference_text(symbol: Symbol) -> str:
    text = symbol_text(symbol.name) + syntax.RELOCATION_SUFFIXES[symbol.kind]
    return text if symbol.addend == 0 else f"{text}+{symbol.addend}" if symbol.addend > 0 else f"{text}{symbol.addend}"


def _bit_list(name: str, value: int, bits: list[int]) -> str:
    return f" {name}:[{','.join(['1' if value >> bit & 1 else '0' for bit in bits])}]"


class Printer:
    def __init__(self, target: Target, label_prefix: str = ".LBB0_") -> None:
        self.target = target
        self.formats = formats_of(target)
        self.label_prefix = label_prefix
        self.places: dict[int, list[int]] = {}
        self.is_spelt = True  # whether the text so far says everything about the instruction

    def text(self, inst: Inst) -> str:
        """What llvm-mc has no spelling for is given as its words, with the nearest text as a comment."""
        self.is_spelt = True
        dual = inst.dual
        text = self._single(inst) if dual is None else f"{self._dual_half(inst)} :: {self._dual_half(dual)}"
        if self.is_spelt:
            return text
        encoder = Encoder(self.target)
        encoder.add(inst)
        return f".long {', '.join([hex(word) for word in encoder.words])} ; {text}"

    def _single(self, inst: Inst) -> str:
        found = isa.variant_encoding(self.formats.variant, inst.op)
        if found.format == ops.MEMORY:
            return found.mnemonic + self._operands(inst, found) + self._memory_modifiers(inst)
        if found.format <= ops.SOPP:
            if inst.op.immediate == "optional" and inst.imm == 0:
                return found.mnemonic
            return found.mnemonic + self._operands(inst, found)
        short = inst.sdwa is not None or is_short(inst, found, self.formats)
        if inst.sdwa is not None:
            suffix = "" if found.format == ops.VOPC and self.formats.generation == 8 else "_sdwa"
        elif inst.dpp is not None:
            suffix = "_e64_dpp" if not short else "" if found.format == ops.VOPC else "_dpp"
        elif short:
            suffix = "_e32" if found.abilities & ops.NAMES_SIZE else ""
        else:
            suffix = "_e64" if found.abilities & (ops.NAMES_SIZE | ops.HAS_LONG) else ""
        return found.mnemonic + suffix + self._operands(inst, found) + self._vector_modifiers(inst, found, short)

    def _dual_half(self, half: Inst) -> str:
        op = half.op
        parts = [register_text(half.dst[0], 1)]
        for index in range(isa.encoded_sources(op)):
            if op.srcs[index].type != ops.MASK:
                parts.append(self._source(half, index))
        return f"{syntax.dual_mnemonic(op, self.target)} {', '.join(parts)}"

    def _operands(self, inst: Inst, found: Encoding) -> str:
        op = inst.op
        key = 2 * op.id + (1 if inst.dst else 0)
        places = self.places.get(key)
        if places is None:
            places = self.places[key] = syntax.written_operands(op, found, self.formats.generation, len(inst.dst) > 0)
        if not places:
            return ""
        names_halves = found.abilities & ops.NAMES_HALVES != 0
        parts: list[str] = []
        for place in places:
            if place == IMMEDIATE:
                text = self._immediate(inst)
            elif place >= RESULT:
                index = place - RESULT
                text = register_text(inst.dst[index], inst.dst_dwords(index, self.formats.mask_dwords))
                if names_halves and op.dsts[index].type <= ops.BF16 and inst.dst[index] >= reg.VGPR0:
                    text += ".h" if inst.op_sel & _DST_HALF else ".l"
            elif op.unit == ops.SMEM and place == 1:
                text = self._scalar_offset(inst)
            else:
                text = self._source(inst, place)
                if names_halves and op.srcs[place].type <= ops.BF16 and inst.src[place] >= reg.VGPR0:
                    text += ".h" if inst.op_sel >> place & 1 else ".l"
                text = _with_source_modifiers(text, inst, place)
            parts.append(text)
        return " " + ", ".join(parts)

    def _immediate(self, inst: Inst) -> str:
        destination = inst.target
        if destination is not None:
            return f"{self.label_prefix}{destination.index}"
        return immediate_text(inst.op.immediate, inst.imm & 0xFFFF, self.target)

    def _source(self, inst: Inst, index: int) -> str:
        operand = inst.src[index]
        if operand == reg.LITERAL:
            return self._literal(inst, index)
        if not is_inline(operand):
            return register_text(operand, inst.src_dwords(index, self.formats.mask_dwords))
        if operand < reg.INLINE_HALF:
            if inst.op.unit == ops.BUFFER and self.formats.generation >= 12:
                return "null"
            number = operand - reg.INLINE_ZERO
            return str(number if number <= 64 else 64 - number)
        if not self._can_spell_float(inst, index):
            self.is_spelt = False
        if operand == reg.INLINE_INV_2PI and constant_width(inst.op.srcs[index].type) == 64:
            return syntax.INV_2PI_DOUBLE
        return syntax.INLINE_FLOATS[operand - reg.INLINE_HALF]

    def _can_spell_float(self, inst: Inst, index: int) -> bool:
        """In these few places llvm-mc refuses an inline float, or makes a literal of it."""
        op = inst.op
        if op.srcs[index].type == ops.B16 or syntax.reads_half(op, index):
            return inst.sdwa is None and inst.dpp is None
        if op.unit == ops.MATRIX and op.flags & ops.PACKED:
            return inst.src[index] != reg.INLINE_INV_2PI
        return not (self.formats.true16 and op.name == "v_pk_fmac_f16")

    def _literal(self, inst: Inst, index: int) -> str:
        symbol = inst.symbol
        if symbol is not None:
            return reference_text(symbol)
        slot = inst.op.srcs[index]
        literal = inst.literal
        if literal > 0x7FFF and self.formats.true16 and syntax.reads_half(inst.op, index):
            self.is_spelt = False
        if literal > 0xFFFF and slot.type <= ops.BF16:
            if 0xFFFF8000 <= literal < 0xFFFFFFF0 and slot.type == ops.B16 and "_class_" not in inst.op.name:
                return str(literal - 0x100000000)
            self.is_spelt = False
        if slot.takes == ops.TAKES_LITERAL:
            return small_number(literal) if inst.op.immediate else hex(literal)
        is_modified = (inst.neg | inst.abs) >> index & 1 != 0
        slot_type = ops.F16 if slot.type == ops.B16 and "_class_" in inst.op.name else slot.type  # as llvm-mc has it
        if inline_constant(literal_bits(literal, slot_type), slot_type, self.target) != reg.NONE or literal <= 64:
            self.is_spelt = self.is_spelt and not is_modified and not inst.op.flags & ops.DOT
            return f"lit({hex(literal)})"  # else an assembler would take the inline constant
        if is_modified and slot.type == ops.F64:  # llvm-mc takes no modifier on the bits of a double
            real: float = struct.unpack("<d", struct.pack("<II", 0, literal))[0]
            self.is_spelt = self.is_spelt and math.isfinite(real) and (literal >> 20) & 0x7FF != 0
            return repr(real)
        return hex(literal)

    def _scalar_offset(self, inst: Inst) -> str:
        offset = hex(inst.imm >> 2 if self.formats.generation < 8 else inst.imm)
        if inst.src[1] == reg.NONE:
            return offset
        register = register_text(inst.src[1], 1)
        has_both = inst.imm != 0 or inst.bits & LONG != 0 or self.formats.generation >= 10
        return f"{register} offset:{offset}" if has_both else register

    def _memory_modifiers(self, inst: Inst) -> str:
        op = inst.op
        bits = inst.bits & ~LONG | (GDS if op.flags & ops.ALWAYS_GDS else 0)
        if isa.is_atomic(op):
            bits = bits | self.formats.returning if inst.dst else bits & ~self.formats.returning
            if inst.src[len(inst.src) - 1] >= reg.AGPR0 and "_f" in op.name and self.target.has("scope_bits"):
                self.is_spelt = False  # llvm-mc refuses some of these, and drops sc1 from others
        if bits == 0:
            return _offset_text(inst)
        text = _flags_text(bits, syntax.ADDRESS_FLAGS) + _offset_text(inst)
        text += _flags_text(bits, syntax.cache_flags(op, self.target))
        hint, scope = bits >> HINT_SHIFT & 7, bits >> SCOPE_SHIFT & 3
        if hint:
            name = syntax.hint_name(op, hint, scope)
            self.is_spelt = name != "" and not (hint == 3 and scope == 3 and isa.is_atomic(op))
            text += f" th:{name or hex(hint)}"
        return f"{text} scope:{syntax.SCOPES[scope]}" if scope else text

    def _vector_modifiers(self, inst: Inst, found: Encoding, short: bool) -> str:
        op = inst.op
        text = self._op_sel(inst, found, short) if inst.op_sel else ""
        if op.flags & ops.PACKED:
            text += _packed_modifiers(inst, found)
        elif op.unit == ops.MATRIX:
            text += _bit_list("op_sel_hi", inst.op_sel_hi, [0, 1, 2]) if op.flags & ops.SCALED else ""
            text += self._matrix_modifiers(op, inst.imm)
        elif inst.imm:
            text = f" bitop3:{str(inst.imm) if inst.imm <= 10 else hex(inst.imm)}{text}"
        if inst.bits & CLAMP:
            text += " clamp"
        if inst.omod:
            text += " " + syntax.OUTPUT_MODIFIERS[inst.omod & 3]
        sdwa = inst.sdwa
        if sdwa is not None:
            return text + _sdwa_text(sdwa, op, found)
        dpp = inst.dpp
        return text if dpp is None else text + self._dpp_text(dpp)

    def _op_sel(self, inst: Inst, found: Encoding, short: bool) -> str:
        op = inst.op
        if found.abilities & ops.NAMES_HALVES:
            unnamed = inst.op_sel & ~(_DST_HALF if op.dsts[0].type <= ops.BF16 else 0)
            for index in range(min(len(inst.src), 3)):
                if op.srcs[index].type <= ops.BF16 and inst.src[index] >= reg.VGPR0:
                    unnamed &= ~(1 << index)
            if unnamed == 0:
                return ""
        if syntax.is_row_swap(op):
            return _flags_text(inst.op_sel, [(2, "bound_ctrl:1"), (1, "fi:1")])
        name = syntax.op_sel_name(op, self.formats.generation)
        if name != "op_sel":
            numbers = [number for number in range(4) if syntax.op_sel_of_number(op, name, number) == inst.op_sel]
            if numbers:
                return f" {name}:{numbers[0]}"
            self.is_spelt = False
        bits = syntax.op_sel_bits(op)
        listed = 0
        for bit in bits:
            listed |= 1 << bit
        if short or not found.abilities & ops.HAS_OP_SEL or inst.op_sel & ~listed:
            self.is_spelt = False
        return _bit_list(name, inst.op_sel, bits)

    def _matrix_modifiers(self, op: Op, imm: int) -> str:
        text = f" cbsz:{imm & 7}" if imm & 7 else ""
        if imm >> 3 & 15:
            text += f" abid:{imm >> 3 & 15}"
        if imm >> 7 == 0:
            return text
        name = syntax.matrix_last_modifier(op, self.target)
        return text + (_bit_list(name, imm >> 7, [0, 1, 2]) if name == "neg" else f" {name}:{imm >> 7}")

    def _dpp_text(self, dpp: Dpp) -> str:
        control = dpp.control
        if dpp.is_dpp8:
            text = f" dpp8:[{','.join([str(control >> 3 * lane & 7) for lane in range(8)])}]"
        else:
            if control < QUAD_PERM_END:
                text = f" quad_perm:[{control & 3},{control >> 2 & 3},{control >> 4 & 3},{control >> 6}]"
            else:
                name, argument = named_control(control, self.target)
                text = f" {name}" if argument < 0 else f" {name}:{argument}"
            text += f" row_mask:{hex(dpp.row_mask)} bank_mask:{hex(dpp.bank_mask)}"
            if dpp.bound_control:
                text += " bound_ctrl:1"
        return text + " fi:1" if dpp.fetch_inactive else text


def _with_source_modifiers(text: str, inst: Inst, index: int) -> str:
    sdwa = inst.sdwa
    if sdwa is not None and sdwa.sext >> index & 1:
        text = f"sext({text})"
    if inst.abs >> index & 1:
        text = f"|{text}|"
    if not inst.neg >> index & 1 or inst.op.flags & (ops.PACKED | ops.MIXED) == ops.PACKED:
        return text
    operand = inst.src[index]
    is_number = (operand == reg.LITERAL or is_inline(operand)) and not inst.abs >> index & 1
    return f"neg({text})" if is_number else "-" + text


def _flags_text(bits: int, names: list[tuple[int, str]]) -> str:
    text = ""
    for bit, name in names:
        if bits & bit:
            text += " " + name
    return text


def _offset_text(inst: Inst) -> str:
    offset = inst.imm
    if offset == 0 or inst.op.unit == ops.SMEM:
        return ""
    if inst.op.immediate == "pair":
        return (f" offset0:{offset & 255}" if offset & 255 else "") + (f" offset1:{offset >> 8}" if offset >> 8 else "")
    return f" offset:{swizzle_text(offset) if inst.op.immediate == 'swizzle' else str(offset)}"


def _packed_modifiers(inst: Inst, found: Encoding) -> str:
    op = inst.op
    count = isa.encoded_sources(op)
    bits = list(range(count))
    sources = (1 << count) - 1
    text = ""
    if found.abilities & ops.HAS_OP_SEL and op.unit == ops.VALU:
        if inst.op_sel_hi & sources != (0 if op.flags & ops.MIXED else sources):
            text = _bit_list("op_sel_hi", inst.op_sel_hi, bits)
    if inst.neg and not op.flags & ops.MIXED:
        text += _bit_list("neg_lo", inst.neg, bits)
    return text + _bit_list("neg_hi", inst.neg_hi, bits) if inst.neg_hi else text


def _sdwa_text(sdwa: Sdwa, op: Op, found: Encoding) -> str:
    names = syntax.SDWA_SELECTIONS
    text = f" src0_sel:{names[sdwa.src0]}"
    if syntax.has_dst_sel(op):
        text = f" dst_sel:{names[sdwa.dst]} dst_unused:{syntax.SDWA_UNUSED[sdwa.unused]}{text}"
    return text if found.format == ops.VOP1 else f"{text} src1_sel:{names[sdwa.src1]}"

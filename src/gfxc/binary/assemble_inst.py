"""Reads one instruction of assembly."""

from __future__ import annotations

from typing import Final

from gfxc.binary import syntax
from gfxc.binary.assemble_expressions import Expression, Symbols
from gfxc.binary.assemble_immediates import read_immediate
from gfxc.binary.assemble_modifiers import NO_CONTROL, default_sdwa, read_modifiers
from gfxc.binary.assemble_operands import Operand, constant_operand, read_operand
from gfxc.binary.assemble_tokens import is_name
from gfxc.binary.encode import encode_inst, fits_short
from gfxc.binary.encoding_formats import formats_of
from gfxc.binary.syntax import IMMEDIATE, RESULT
from gfxc.errors import Error
from gfxc.machine.inst import GDS, LONG, TO_LDS, Inst
from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target.op import Op
from gfxc.target.registers import LITERAL, NONE, NULL, VCC

_SUFFIXES: Final = ["", "_e64_dpp", "_e32", "_e64", "_sdwa", "_dpp"]


class InstReader:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.tokens = symbols.tokens
        self.target = symbols.target
        self.formats = formats_of(symbols.target)
        self.mnemonics: dict[str, tuple[Op, str]] = {}
        # Of the instruction last read
        self.code = b""
        self.unknown: Expression | None = None  # its literal or its branch's target, if that is not a number yet
        self.literal = NONE

    def read(self) -> Inst:
        """Reads to the end of the statement, and checks the instruction by encoding it."""
        tokens = self.tokens
        offset = tokens.offset
        self.unknown, self.literal = None, NONE
        if tokens.peek().startswith("v_dual_"):
            inst = self._dual_half()
            tokens.expect("::")
            dual = inst.dual = self._dual_half()
            inst.literal = dual.literal = max(self.literal, 0)
        else:
            inst = self._single()
            inst.literal = max(self.literal, 0)
        tokens.expect_end()
        try:
            self.code = encode_inst(inst, self.target)
        except Error as error:
            raise tokens.error(error.message, offset) from None
        return inst

    def _mnemonic(self) -> tuple[Op, str]:
        """An instruction, and the suffix that asks for one of its forms."""
        tokens = self.tokens
        word = tokens.peek()
        if word not in self.mnemonics:
            self.mnemonics[word] = self._look_up(word.lower())
        return self.mnemonics[tokens.take()]

    def _look_up(self, word: str) -> tuple[Op, str]:
        if not is_name(word):
            raise self.tokens.unexpected("an instruction")
        exists = False
        for suffix in _SUFFIXES:
            name = word.removesuffix(suffix)
            rows = isa.ops_called(name) if word.endswith(suffix) else []
            exists = exists or len(rows) > 0
            present = [
                op for op in rows if isa.has(self.target, op) and (not suffix or op.unit in (ops.VALU, ops.MATRIX))
            ]
            exact = [op for op in present if isa.encoding(self.target, op).mnemonic == name]
            # Another generation's name will do, unless it is ambiguous or has the operands in another order.
            matches = exact or [op for op in present if op.name == name] or present
            if exact or (len(matches) == 1 and not name.startswith("ds_cmpst")):
                return matches[0], suffix
        raise self.tokens.error(
            f"{self.target.name} has no instruction {word}" if exists else f"unknown instruction {word[:40]!r}"
        )

    def _dual_half(self) -> Inst:
        tokens = self.tokens
        for name in isa.DUAL_HALVES:
            op = isa.op(name)
            if tokens.peek() in (syntax.dual_mnemonic(op, self.target), "v_dual_" + name[2:]):
                tokens.take()
                inst = self._blank(op)
                self._place_all(inst, self._read_operands())
                return inst
        raise tokens.unexpected("a half of a dual instruction")

    def _blank(self, op: Op) -> Inst:
        """An instruction with the operands that can go without saying."""
        mask = isa.implied_mask(op, self.formats.generation)
        inst = Inst(op, [mask] * len(op.dsts), [VCC if slot.type == ops.MASK else NONE for slot in op.srcs])
        if op.flags & (ops.PACKED | ops.MIXED) == ops.PACKED:
            inst.op_sel_hi = (1 << min(len(op.srcs), 3)) - 1
        return inst

    def _single(self) -> Inst:
        offset = self.tokens.offset
        op, suffix = self._mnemonic()
        inst = self._blank(op)
        if op.unit == ops.SALU or op.unit == ops.CONTROL:
            self._scalar_operands(inst)
            return inst
        operands = self._read_operands() if op.dsts or op.srcs else []
        if suffix == "_sdwa":
            inst.sdwa = default_sdwa()
        read_modifiers(inst, self.symbols)
        if op.unit != ops.VALU and op.unit != ops.MATRIX:
            self._settle_result(inst)
        self._place_all(inst, operands, offset)
        if op.unit == ops.VALU:
            self._settle_form(inst, suffix, offset)
        return inst

    def _scalar_operands(self, inst: Inst) -> None:
        kind = inst.op.immediate
        for index, place in enumerate(self._places(inst)):
            if index:
                self.tokens.expect(",")
            if place != IMMEDIATE:
                self._place(inst, place, read_operand(self.symbols))
            elif kind == "branch":
                expression = self.symbols.read()
                if expression.symbols():
                    self.unknown = expression
                else:
                    inst.imm = self.symbols.number_of(expression, -0x8000, 0xFFFF, "the displacement") & 0xFFFF
            elif kind != "optional" or self.tokens.peek():
                inst.imm = read_immediate(kind, self.symbols)
        _tie(inst)

    def _read_operands(self) -> list[Operand]:
        tokens = self.tokens
        operands: list[Operand] = []
        while tokens.peek() and tokens.peek(1) != ":" and not (operands and tokens.peek() in syntax.FLAG_NAMES):
            operands.append(read_operand(self.symbols))
            if not tokens.accept(","):
                break
        return operands

    def _places(self, inst: Inst) -> list[int]:
        found = isa.encoding(self.target, inst.op)
        return syntax.written_operands(inst.op, found, self.formats.generation, len(inst.dst) > 0)

    def _settle_result(self, inst: Inst) -> None:
        """A memory instruction's flags say whether it has a result."""
        if inst.bits & TO_LDS or (isa.is_atomic(inst.op) and not inst.bits & self.formats.returning):
            inst.dst = []
        elif isa.is_atomic(inst.op):
            inst.bits &= ~self.formats.returning
        if inst.op.flags & ops.ALWAYS_GDS:
            inst.bits |= GDS

    def _place_all(self, inst: Inst, operands: list[Operand], offset: int = -1) -> None:
        op = inst.op
        places = all_places = self._places(inst)
        if len(operands) < len(places):
            places = [place for place in places if not _may_be_left_out(op, place)]
        if len(operands) != len(places):
            flag = f" {'with' if inst.dst else 'without'} the flag to return a value" if isa.is_atomic(op) else ""
            raise self.tokens.error(f"expected {len(all_places)} operands{flag}, found {len(operands)}", offset)
        # Backwards, as the size of a global address depends on the scalar one after it.
        for place, operand in reversed(list(zip(places, operands, strict=True))):
            self._place(inst, place, operand)
        if inst.dst and isa.is_atomic(op) and RESULT not in places:
            inst.dst[0] = inst.src[-1]
        _tie(inst)

    def _place(self, inst: Inst, place: int, operand: Operand) -> None:
        try:
            if place >= RESULT:
                self._place_result(inst, place - RESULT, operand)
            elif inst.op.unit == ops.SMEM and place == 1 and operand.register in (LITERAL, NULL):
                self._place_scalar_offset(inst, operand)
            else:
                self._place_source(inst, place, operand)
        except Error as error:
            raise self.tokens.error(error.message, operand.offset) from None

    def _place_result(self, inst: Inst, index: int, operand: Operand) -> None:
        if operand.register in (LITERAL, NONE) or operand.neg or operand.abs or operand.sext:
            raise Error("expected a plain register")
        inst.dst[index] = operand.register
        _check_size(operand, inst.dst_dwords(index, self.formats.mask_dwords))
        self._place_half(inst, 3, operand)

    def _place_half(self, inst: Inst, bit: int, operand: Operand) -> None:
        if operand.half and not self.formats.true16:
            raise Error(f"{self.target.name} does not name the halves of registers")
        if operand.half == ".h":
            if inst.op.flags & ops.PACKED or inst.op.unit != ops.VALU:
                raise Error("this instruction cannot take a register's high half")
            inst.op_sel |= 1 << bit

    def _place_scalar_offset(self, inst: Inst, operand: Operand) -> None:
        if operand.register == NULL:
            return
        if operand.real is not None or operand.expression is not None or inst.imm:
            raise Error("expected a register, or one offset that is a number")
        inst.imm = operand.integer * (4 if self.formats.generation < 8 else 1)

    def _place_source(self, inst: Inst, index: int, operand: Operand) -> None:
        op = inst.op
        inst.src[index] = operand.register if operand.register != LITERAL else self._constant(inst, index, operand)
        if operand.register == NULL and (op.unit == ops.GLOBAL or op.unit == ops.SCRATCH):
            inst.src[index] = NONE
        _check_size(operand, inst.src_dwords(index, self.formats.mask_dwords))
        self._place_half(inst, index, operand)
        if operand.neg or operand.abs or operand.sext:
            if op.unit != ops.VALU or op.flags & (ops.PACKED | ops.MIXED) == ops.PACKED:
                raise Error("this instruction takes no modifier on an operand")
            inst.neg |= int(operand.neg) << index
            inst.abs |= int(operand.abs) << index
        if operand.sext:
            sdwa = inst.sdwa = inst.sdwa or default_sdwa()
            sdwa.sext |= 1 << index

    def _constant(self, inst: Inst, index: int, operand: Operand) -> int:
        number, literal = LITERAL, NONE
        if operand.expression is None:
            number, literal = constant_operand(operand, inst.op.srcs[index], self.target)
        if number == LITERAL:
            if self.unknown is not None or self.literal not in (NONE, literal):
                raise Error("an instruction can have only one literal")
            self.literal, self.unknown = literal, operand.expression
            if self.unknown is not None:
                self.unknown.is_operand = True
        return number

    def _settle_form(self, inst: Inst, suffix: str, offset: int) -> None:
        dpp = inst.dpp
        if (dpp is None and suffix.endswith("_dpp")) or (dpp is not None and dpp.control == NO_CONTROL):
            raise self.tokens.error("DPP needs a control, such as row_shr:1", offset)
        if suffix in ("_e32", "_e64") and (dpp is not None or inst.sdwa is not None):
            raise self.tokens.error(f"the form {suffix} takes no DPP or SDWA modifier", offset)
        if suffix == "_e32" and not fits_short(inst, self.target):
            raise self.tokens.error("the form _e32 cannot hold these operands", offset)
        if suffix.startswith("_e64"):
            if not isa.has_long_form(self.target, inst.op):
                raise self.tokens.error("this instruction has no form _e64", offset)
            inst.bits |= LONG if fits_short(inst, self.target) else 0


def _may_be_left_out(op: Op, place: int) -> bool:
    if op.unit == ops.SMEM:
        return place == 1
    return (op.dsts[place - RESULT] if place >= RESULT else op.srcs[place]).type == ops.MASK


def _check_size(operand: Operand, dwords: int) -> None:
    if operand.dwords not in (0, dwords):
        raise Error(f"expected {dwords} register{'s' if dwords > 1 else ''} for an operand, found {operand.dwords}")


def _tie(inst: Inst) -> None:
    op = inst.op
    if op.flags & ops.TIED and inst.dst:
        inst.src[-1] = inst.dst[0]
    if len(op.dsts) == 2 and op.dsts[1].type != ops.MASK:
        inst.dst[1] = inst.src[0]

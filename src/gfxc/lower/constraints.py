"""The constraints of inline assembly, and the operands' places in its text."""

from __future__ import annotations

import re
from typing import Final

from gfxc.binary.assemble_inline import named_registers
from gfxc.binary.quoting import symbol_text
from gfxc.errors import Error
from gfxc.ir import types
from gfxc.ir.values import Global, Value
from gfxc.lower.data import constant_bytes, symbol_name
from gfxc.opt.fold import signed
from gfxc.target import op as ops
from gfxc.target.constants import inline_constant
from gfxc.target.processors import Target
from gfxc.target.registers import AGPR0, NONE, VCC, VGPR0

_CODE: Final = re.compile(r"\{[^}]*\}|\^..|\d+|[^|]", re.DOTALL)
_REFERENCE: Final = re.compile(r"\$(?:(\d+)|\{(\d*)(?::(\w*))?\}|(.?))", re.DOTALL)
_BANKS: Final = {"s": 0, "r": 0, "v": VGPR0, "X": VGPR0, "^VA": VGPR0, "a": AGPR0}
_IMMEDIATES: Final = ("i", "n", "X", "I", "J", "A", "B", "C", "^DA", "^DB")
_ESCAPES: Final = {"$": "$", "(": "{", ")": "}", "|": "|"}
_FLOAT_SLOTS: Final = {16: ops.F16, 32: ops.F32, 64: ops.F64}


class Constraint:
    """An output, an input or a clobber. An operand is in a register unless it has `text`."""

    def __init__(self, spelling: str, target: Target) -> None:
        self.spelling = spelling
        self.is_output = spelling.startswith("=")
        self.is_clobber = spelling.startswith("~")
        self.is_early = spelling.startswith("=&")
        self.codes: list[str] = _CODE.findall(spelling.lstrip("=~&%"))
        self.bank = NONE  # the first register of the file that it wants
        self.registers: list[int] = []  # where it must be
        self.tied_to = NONE  # the output whose register it shares
        self.text = ""
        for code in reversed(self.codes):
            if code.startswith("{"):
                self.registers = [each for each in named_registers(code[1:-1], target) if has_register(target, each)]
                self.bank = self.registers[0] // VGPR0 * VGPR0 if self.registers else self.bank
            elif code.isdecimal():
                self.tied_to = int(code[:9])
            elif code in _BANKS and has_register(target, _BANKS[code]):
                self.bank = _BANKS[code]

    def try_immediate(self, value: Value, target: Target) -> None:
        """A constant stands in the text if a code allows it."""
        if isinstance(value, Global):
            if "i" in self.codes or "X" in self.codes:
                self.text = symbol_text(symbol_name(value))
            return
        type = value.type
        content = constant_bytes(value) if value.id < 0 and type.kind <= types.VECTOR and type.bits <= 64 else None
        if content is None:
            return
        bits = int.from_bytes(content, "little") & (1 << type.bits) - 1
        for code in self.codes:
            if code in _IMMEDIATES and _allows(code, bits, type, target):
                number = signed(bits, type.bits) if type.bits > 1 else bits
                keeps_sign = code in ("i", "n", "X") or -16 <= number <= 64
                self.text = str(number if keeps_sign else bits)
                return


def has_register(target: Target, register: int) -> bool:
    return target.has("agprs") if register >= AGPR0 else not target.sgprs <= register < VCC


def _allows(code: str, bits: int, type: types.Type, target: Target) -> bool:
    number = signed(bits, type.bits)
    if code == "I":
        return -16 <= number <= 64
    if code == "J":
        return -0x8000 <= number < 0x8000
    if code == "B":
        return -0x80000000 <= number < 0x80000000
    if code == "C":
        return bits >> 32 == 0 or -16 <= number <= 64
    width = type.scalar.bits
    if code == "^DA" and width == 64:
        return _is_inline(bits >> 32, 32, target) and _is_inline(bits & 0xFFFFFFFF, 32, target)
    return code not in ("A", "^DA") or _is_inline(bits & (1 << width) - 1, width, target)


def _is_inline(bits: int, width: int, target: Target) -> bool:
    return width in _FLOAT_SLOTS and inline_constant(bits, _FLOAT_SLOTS[width], target) != NONE


def substitute(template: str, operands: list[str], serial: str) -> str:
    """Replaces $0, ${0:c}, ${:uid} and their kin. A comment may name an operand that does not exist."""
    pieces: list[str] = []
    end = 0
    for match in _REFERENCE.finditer(template):
        pieces.append(template[end : match.start()])
        end = match.end()
        number, modifier = match[1] or match[2], match[3] or ""
        special = {"uid": serial, "comment": ";", "private": ".L"}.get(modifier) or _ESCAPES.get(match[4] or "")
        if not number and special:
            pieces.append(special)
        elif number and len(number) < 9 and int(number) < len(operands) and modifier in ("", "r", "c", "n"):
            pieces.append(_modified(operands[int(number)], modifier))
        elif ";" not in template[template.rfind("\n", 0, end) + 1 : end]:
            raise Error(f"{match[0][:40]} stands for no operand")
    return "".join(pieces) + template[end:]


def _modified(operand: str, modifier: str) -> str:
    if modifier != "n":
        return operand
    if not operand.removeprefix("-").isdecimal():
        raise Error(f"the modifier n negates only numbers, not {operand}")
    return str(-int(operand))

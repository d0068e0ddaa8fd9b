"""Reads one operand: a register or a constant, with its modifiers."""

from __future__ import annotations

import re
import struct
from typing import Final

from gfxc.binary import syntax
from gfxc.binary.assemble_expressions import Expression, Symbols
from gfxc.errors import Error
from gfxc.target import op as ops
from gfxc.target import registers as reg
from gfxc.target.constants import constant_width, inline_constant, literal_bits
from gfxc.target.op import Slot
from gfxc.target.processors import Target

_FILES: Final = {"v": (reg.VGPR0, 256), "a": (reg.AGPR0, 256), "s": (0, reg.VCC), "ttmp": (reg.TTMP0, 16)}
_NUMBERED: Final = re.compile(r"(v|a|s|ttmp)(\d{1,9})(\.[lh])?")
_FLOAT: Final = re.compile(r"\d+(\.\d*|(\.\d*)?[eE][-+]?\d+)")


def _special_registers() -> dict[str, tuple[int, int]]:
    """Each name's operand and dwords; 0 dwords will do for any size."""
    named: dict[str, tuple[int, int]] = {}
    for operand, name in syntax.SPECIAL_REGISTERS.items():
        named[name] = named[name.removeprefix("src_")] = (operand, int(name == "m0" or name.endswith(("_lo", "_hi"))))
        if name.endswith("_lo"):
            named[name.removesuffix("_lo")] = (operand, 2)
    return named


_SPECIAL: Final = _special_registers()


class Operand:
    """A register, or else LITERAL for a constant of any kind."""

    def __init__(self, offset: int) -> None:
        self.offset = offset  # in the text
        self.register = reg.LITERAL
        self.dwords = 0
        self.half = ""
        self.integer = 0
        self.real: float | None = None
        self.expression: Expression | None = None  # one whose value is not known yet
        self.forces_literal = False
        self.neg = False
        self.abs = False
        self.sext = False


def read_operand(symbols: Symbols) -> Operand:
    tokens = symbols.tokens
    operand = Operand(tokens.offset)
    closers: list[str] = []
    if tokens.peek() == "-" and (tokens.peek(1) in ("|", "abs") or _is_register(tokens.peek(1), tokens.peek(2))):
        operand.neg = tokens.accept("-")
    else:
        operand.neg = _accept_call(symbols, "neg", closers)
    if tokens.accept("|"):
        operand.abs = True
        closers.append("|")
    else:
        operand.abs = _accept_call(symbols, "abs", closers)
    operand.sext = _accept_call(symbols, "sext", closers)
    operand.forces_literal = _accept_call(symbols, "lit", closers)
    if not operand.forces_literal and _is_register(tokens.peek(), tokens.peek(1)):
        _read_register(symbols, operand)
    else:
        _read_constant(symbols, operand, closers[-1:] == ["|"])
    for closer in reversed(closers):
        tokens.expect(closer)
    return operand


def _accept_call(symbols: Symbols, name: str, closers: list[str]) -> bool:
    tokens = symbols.tokens
    if tokens.peek() != name or tokens.peek(1) != "(":
        return False
    tokens.index += 2
    closers.append(")")
    return True


def _is_register(token: str, following: str) -> bool:
    return token in _SPECIAL or (token in _FILES and following == "[") or _NUMBERED.fullmatch(token) is not None


def _read_register(symbols: Symbols, operand: Operand) -> None:
    tokens = symbols.tokens
    token = tokens.take()
    if token in _SPECIAL:
        operand.register, operand.dwords = _SPECIAL[token]
        return
    match = _NUMBERED.fullmatch(token)
    start, count = _FILES[token if match is None else match[1]]
    if match is None:
        tokens.take()
        first = symbols.number(0, count - 1, "the register's number")
        last = symbols.number(first, count - 1, "the register's number") if tokens.accept(":") else first
        tokens.expect("]")
        operand.half = tokens.take() if tokens.peek() in (".l", ".h") else ""
    else:
        first = last = int(match[2])
        operand.half = match[3] or ""
    if first >= count or (operand.half and start != reg.VGPR0):
        raise tokens.error(f"there is no register {token}", operand.offset)
    operand.register, operand.dwords = start + first, last - first + 1


def _read_constant(symbols: Symbols, operand: Operand, is_bare: bool) -> None:
    tokens = symbols.tokens
    if _FLOAT.fullmatch(tokens.peek(1 if tokens.peek() == "-" else 0)):
        operand.real = -float(tokens.take()) if tokens.accept("-") else float(tokens.take())
        return
    expression = symbols.read(is_bare)
    value = symbols.evaluate(expression) if symbols.is_ready(expression) else None
    if value is None or value.symbol:
        operand.expression = expression
    else:
        operand.integer = value.number


def constant_operand(operand: Operand, slot: Slot, target: Target) -> tuple[int, int]:
    """The inline constant that a number is in this slot, or LITERAL and its 32 bits."""
    may_be_inline = slot.takes != ops.TAKES_LITERAL and not operand.forces_literal
    width = constant_width(slot.type)
    real = operand.real
    number = operand.integer
    if real is not None:
        for index, text in enumerate(syntax.INLINE_FLOATS):
            is_inv_2pi = index + reg.INLINE_HALF == reg.INLINE_INV_2PI
            if may_be_inline and real == float(syntax.INV_2PI_DOUBLE if is_inv_2pi and width == 64 else text):
                if not is_inv_2pi or target.has("inv_2pi"):
                    return reg.INLINE_HALF + index, 0
        number = _float_bits(real, slot.type)
    elif slot.type == ops.F64 and 0 <= number <= 0xFFFFFFFF and not (number <= 64 and may_be_inline):
        number = literal_bits(number, slot.type)
    if not -(1 << width - 1) <= number < 1 << width:
        raise Error(f"the constant does not fit in {width} bits")
    inline = inline_constant(number & (1 << width) - 1, slot.type, target) if may_be_inline else reg.NONE
    if inline != reg.NONE:
        return inline, 0
    if slot.type == ops.F64:
        if number & 0xFFFFFFFF:
            raise Error("a double's literal holds only its high 32 bits")
        number >>= 32
    if not -0x80000000 <= number <= 0xFFFFFFFF:
        raise Error("the constant does not fit in a literal of 32 bits")
    return reg.LITERAL, number & 0xFFFFFFFF


def _float_bits(real: float, slot_type: int) -> int:
    if slot_type == ops.B16 and real != 0:
        raise Error("a 16-bit integer cannot be given as a float")
    code = "<e" if slot_type in (ops.F16, ops.PK_F16) else "<d" if constant_width(slot_type) == 64 else "<f"
    try:
        bits = int.from_bytes(struct.pack(code, real), "little")
    except OverflowError:
        raise Error("the constant is too large for its type") from None
    return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16 if slot_type in (ops.BF16, ops.PK_BF16) else bits

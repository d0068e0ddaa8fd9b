"""Reads integer and floating-point literals."""

from __future__ import annotations

from typing import Final

from gfxc.ir import floats
from gfxc.ir.scanner import CLOSE, MINUS, OPEN, PLUS, Scanner, is_digit, is_hex, is_name_char
from gfxc.ir.types import BF16, F16, F32, F64, F128, Type, type_text

_TAGGED_FLOATS: Final = {"H": F16, "R": BF16, "L": F128}
_MAX_EXPONENT: Final = 20000  # past every type's range, and small enough to raise ten to
_MAX_LENGTH: Final = 2000


def integer(scanner: Scanner, type: Type) -> int:
    """The unsigned value of a literal; like LLVM, this drops the bits that do not fit."""
    if is_digit(scanner.char):
        number = scanner.number()
    elif scanner.char == MINUS:
        scanner.sigil()
        number = -scanner.number()
    else:
        word = scanner.peek_word()
        if not word.startswith(("u0x", "s0x")) or not is_hex(word[3:]):
            raise scanner.expected(f"a value of type {type_text(type)}")
        scanner.skip(word)
        number = int(word[3:], 16)
        if word.startswith("s"):
            number -= 1 << number.bit_length() if number else 0
    if 0 <= number < 1 << min(type.bits, 60):
        return number
    return number & ((1 << type.bits) - 1)


def float_pattern(scanner: Scanner, type: Type) -> int:
    end = scanner.at
    while is_name_char(scanner.data[end]) or scanner.data[end] == PLUS:
        end += 1
    word = scanner.text[scanner.at : end]
    magnitude = word[1:] if word.startswith(("+", "-")) else word
    sign = 1 << (type.bits - 1) if scanner.char == MINUS else 0
    if magnitude == "nan" or magnitude == "snan":
        scanner.move(end)
        return sign | _nan(scanner, type, magnitude == "nan")
    pattern = _magnitude(magnitude, type) if len(word) < _MAX_LENGTH else -1
    if pattern < 0:
        raise scanner.expected(f"a value of type {type_text(type)}")
    scanner.move(end)
    return sign | pattern


def _quiet_bit(type: Type) -> int:
    return 1 << (floats.fraction_bits(type) - 1)


def _nan(scanner: Scanner, type: Type, quiet: bool) -> int:
    scanner.expect(OPEN)
    word = scanner.peek_word()
    payload = int(word[2:], 16) if word.startswith("0x") and is_hex(word[2:]) else -1
    if not (0 if quiet else 1) <= payload < _quiet_bit(type):
        raise scanner.expected("the payload of a NaN")
    scanner.skip(word)
    scanner.expect(CLOSE)
    return floats.infinity(type) | (_quiet_bit(type) if quiet else 0) | payload


def _magnitude(word: str, type: Type) -> int:
    """The pattern of a literal without a sign, or -1."""
    if word == "0.000000e+00":
        return 0
    if word.startswith("0x"):
        return _positional(word[2:].lower(), "p", type) if "." in word else _hexadecimal(word[2:], type)
    if word.startswith("f0x"):
        return int(word[3:], 16) if is_hex(word[3:]) and (len(word) - 3) * 4 <= type.bits else -1
    if word == "inf":
        return floats.infinity(type)
    if word == "qnan":
        return floats.infinity(type) | _quiet_bit(type)
    return _positional(word.lower(), "e", type) if "." in word else -1


def _hexadecimal(digits: str, type: Type) -> int:
    written = _TAGGED_FLOATS.get(digits[:1], F64)
    if written is not F64:
        digits = digits[1:]
    if not is_hex(digits) or len(digits) * 4 > written.bits:
        return -1
    if written is F128:  # its low half comes first
        digits = digits[16:] + digits[:16]
    if written is F64 and type is F32 and len(digits) == 16 and digits.endswith("0000000"):
        top = int(digits[:9], 16)  # the common case, with small integers only
        exponent = (top >> 24 & 0x7FF) - (1023 - 127)
        if 0 < exponent < 255 and not top & 1:
            return (top >> 35) << 31 | exponent << 23 | (top & 0xFFFFFF) >> 1
    return floats.convert(int(digits, 16), written, type)


def _positional(word: str, marker: str, type: Type) -> int:
    """Digits with a point, then perhaps an exponent: of ten after the marker "e", of two after "p"."""
    mantissa, marked, power = word.partition(marker)
    whole, _, fraction = mantissa.partition(".")
    digits = whole + fraction
    unsigned_power = power[1:] if power.startswith(("+", "-")) else power
    if not (digits.isdigit() if marker == "e" else is_hex(digits)) or (marked and not unsigned_power.isdigit()):
        return -1
    exponent = max(-_MAX_EXPONENT, min(int(power), _MAX_EXPONENT)) if marked else 0
    if marker == "e":
        return floats.round_decimal(int(digits), exponent - len(fraction), type)
    return floats.round_binary(int(digits, 16), exponent - 4 * len(fraction), type)

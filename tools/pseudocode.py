"""An interpreter for the pseudocode in AMD's manuals, on one lane. It shares nothing with the emulator."""

import math
import operator
import re
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Unknown(Exception):
    """The pseudocode uses something that this interpreter lacks."""


class Value(NamedTuple):
    number: int | float
    kind: str = "i"  # signed, "u" or "f"
    bits: int = 32

    @property
    def raw(self) -> int:
        if self.kind == "f":
            return int(np.array(self.number, f"f{self.bits // 8}").view(f"u{self.bits // 8}"))
        return self.number % (1 << self.bits)


class Signalling(float):
    """A NaN that remembers what converting it to a double would lose."""


def converted(number: float, kind: str, bits: int) -> Value:
    if kind == "f":
        return Value(number if number != number else float(np.array(number, f"f{bits // 8}")), kind, bits)
    half = 1 << bits - 1 if kind == "i" else 0
    return Value((int(number) + half) % (1 << bits) - half, "i" if kind == "i" else "u", bits)


def from_raw(raw: int, kind: str, bits: int) -> Value:
    if kind != "f":
        return converted(raw, kind, bits)
    floats = np.array(raw % (1 << bits), f"u{bits // 8}").view(f"f{bits // 8}")
    is_signalling = np.isnan(floats) and not raw >> np.finfo(floats.dtype).nmant - 1 & 1
    return Value(Signalling("nan") if is_signalling else float(floats), kind, bits)


def read_manual(path: Path) -> dict[str, str]:
    """The first listing under each instruction's heading, by mnemonic."""
    sections = re.split(r"^#+ ", path.read_text().replace("\\_", "_"), flags=re.M)
    found = (re.match(r"\W*([A-Z]+_\w+) \d+.*?\n`(?:``\w*\n)?([^`]+)`", section, re.S) for section in sections)
    return {each[1].lower(): each[2] for each in found if each}


_TOKEN = re.compile(
    r"\d+'[A-Z]+(?=\()|(?:\d+')?(?:0x[\da-fA-F]+|\d+(?:\.\d+)?)[ULF]*|\.?[A-Za-z_]\w*|<<|>>|<>|\*\*|&&|\|\||\+:|[-+*<>=!&|^]=|\S"
)
_LEVELS = ["||", "&&", "|", "^", "&", "== != <>", "< <= > >=", "<< >>", "+ -", "* / %", "**"]
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols.split()}


class _Parser:
    """Makes trees of tuples, each named by its first item."""

    def __init__(self, text: str) -> None:
        self.tokens = ["end", *reversed(_TOKEN.findall(re.sub("//.*", "", text)))]

    def accept(self, *tokens: str) -> str:
        return self.tokens.pop() if self.tokens[-1] in tokens else ""

    def expect(self, *tokens: str) -> str:
        if self.tokens[-1] not in tokens:
            raise Unknown(f"{self.tokens[-1]} where {tokens[0]} should be")
        return self.tokens.pop()

    def before(self, *tokens: str) -> tuple:
        tree = self.expression()
        self.expect(*tokens)
        return tree

    def statements(self) -> list[tuple]:
        found = []
        while self.tokens[-1] not in ("end", "else", "elsif", "endif", "endfor"):
            if not self.accept(";"):
                found.append(self.statement())
        return found

    def conditional(self) -> tuple:
        condition, body = self.before("then"), self.statements()
        if self.accept("elsif"):
            return "if", condition, body, [self.conditional()]
        otherwise = self.statements() if self.accept("else") else []
        self.expect("endif")
        return "if", condition, body, otherwise

    def statement(self) -> tuple:
        if self.accept("if"):
            return self.conditional()
        if self.accept("for"):
            name = self.before("in")[1]
            loop = "for", name, self.before(":"), self.before("do"), self.statements()
            self.expect("endfor")
            return loop
        if self.accept("break"):
            return ("break",)
        if self.accept("declare"):
            name = self.before(":")[1]
            while not self.accept(";", "end"):
                self.tokens.pop()
            return "=", ("name", name), ("constant", Value(0, "u"))
        place = self.operand()
        symbol = self.expect("=", "+=", "-=", "&=", "|=", "^=")[:-1]
        return "=", place, ("binary", symbol, place, self.expression()) if symbol else self.expression()

    def expression(self, level: int = 0) -> tuple:
        tree = self.operand()
        while _PRECEDENCE.get(self.tokens[-1], -1) >= level:
            symbol = self.tokens.pop()
            tree = "binary", symbol, tree, self.expression(_PRECEDENCE[symbol] + 1)
        return ("select", tree, self.before(":"), self.expression()) if not level and self.accept("?") else tree

    def items(self, end: str) -> list[tuple]:
        found = [self.expression()]
        while self.expect(",", end) == ",":
            found.append(self.expression())
        return found

    def operand(self) -> tuple:
        if symbol := self.accept("-", "+", "~", "!"):
            return "unary", symbol, self.operand()
        token = self.tokens.pop()
        if token == "(":
            tree = self.before(")")
        elif token == "{":
            tree = "join", self.items("}")
        elif re.fullmatch(r"\d+'[A-Z]+", token):
            bits, kind = token.lower().split("'")
            tree = "cast", kind, int(bits), self.operand()
        elif token[0].isdigit():
            tree = "constant", _constant(token)
        else:
            tree = ("call", token, self.items(")")) if self.accept("(") else ("name", token)
        while True:
            if typed := re.fullmatch(r"\.([a-z]+)(\d+)", self.tokens[-1]):
                if len(self.tokens.pop().rstrip("0123456789")) > 2:
                    raise Unknown(f"the type {typed[0]}")
                tree = "typed", tree, typed[1], int(typed[2])
            elif self.accept("["):
                first, symbol = self.expression(), self.expect("]", ":", "+:")
                tree = "slice", tree, symbol, first, first if symbol == "]" else self.before("]")
            else:
                return tree


def _constant(token: str) -> Value:
    size, _, text = token.rpartition("'")
    if "." in text:
        return converted(float(text.rstrip("F")), "f", int(size or (32 if "F" in text else 64)))
    return converted(int(text.rstrip("UL"), 0), "u" if "U" in text else "i", int(size or (64 if "L" in text else 32)))


@cache
def _parsed(text: str) -> list[tuple]:
    return _Parser(text).statements()


_COMPARISONS = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "<>": lambda a, b: a < b or a > b, "&&": lambda a, b: bool(a and b), "||": lambda a, b: bool(a or b),
}  # fmt: skip
_ARITHMETIC = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "&": operator.and_, "|": operator.or_, "^": operator.xor,
    "<<": operator.lshift, ">>": operator.rshift, "%": operator.mod, "**": np.float_power, "/": np.divide,
}  # fmt: skip


def _truth(condition: object) -> Value:
    return Value(int(bool(condition)), "u", 1)


def _binary(symbol: str, a: Value, b: Value) -> Value:
    if symbol in _COMPARISONS:
        return _truth(_COMPARISONS[symbol](a.number, b.number))
    number = _ARITHMETIC[symbol](a.number, b.number)
    if symbol in ("<<", ">>"):
        return converted(number, a.kind, a.bits)
    if "f" in (a.kind, b.kind):
        return converted(float(number), "f", max(each.bits for each in (a, b) if each.kind == "f"))
    bits = max(a.bits, b.bits)
    return converted(number, a.kind if a.bits == bits else b.kind, 32 if bits < 16 and symbol in "+-*" else bits)


def _fma(a: Value, b: Value, c: Value) -> Value:
    if not all(math.isfinite(each.number) for each in (a, b, c)):
        product = a.number * b.number
        return converted(
            c.number if math.isfinite(a.number) and math.isfinite(b.number) else product + c.number, *a[1:]
        )
    exact = Fraction(a.number) * Fraction(b.number) + Fraction(c.number)
    if not exact:
        return converted(a.number * b.number + c.number, *a[1:])
    info = np.finfo(f"f{a.bits // 8}")
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    rounded = abs(round(exact / unit) * unit)
    return converted((float(rounded) if rounded < 2**1024 else math.inf) * (1 if exact > 0 else -1), *a[1:])


def _conversion(name: str, value: Value) -> Value:
    """As in f32_to_i32. Floats saturate, and NaN gives zero."""
    source, _, goal = name.split("_")
    kind, bits = goal[0], int(goal[1:])
    number = value.number
    if "f" not in source + kind and bits < value.bits:
        raise Unknown(f"whether {name} saturates")
    if value.kind == "f" and kind != "f":
        limits = np.iinfo(f"{kind}{bits // 8}")
        number = 0 if number != number else min(max(number, int(limits.min)), int(limits.max))
    return converted(number, kind, bits)


def _on_float(function):
    return lambda *values: converted(float(function(*(each.number for each in values))), *values[0][1:])


_FUNCTIONS = {
    "fma": _fma,
    "abs": lambda a: converted(abs(a.number), *a[1:]),
    "trunc": _on_float(np.trunc),
    "floor": _on_float(np.floor),
    "fract": _on_float(lambda a: a - np.floor(a)),
    "isEven": lambda a: _truth(a.number % 2 == 0),
    "isNAN": lambda a: _truth(a.number != a.number),
    "isSignalNAN": lambda a: _truth(isinstance(a.number, Signalling)),
    "isQuietNAN": lambda a: _truth(a.number != a.number and not isinstance(a.number, Signalling)),
    "cvtToQuietNAN": lambda a: a._replace(number=math.nan),
    "sign": lambda a: _truth(math.copysign(1, a.number) < 0),
    "signext": lambda a: converted(converted(a.raw, "i", a.bits).number, "i", 64),
    "ABSDIFF": lambda a, b: converted(abs(a.number - b.number), *a[1:]),
}


class _Break(Exception):
    pass


class Machine:
    """`variables` has the inputs, and then the results. `written` has a mask of the bits that were assigned."""

    def __init__(self, manual: dict[str, str], variables: dict[str, Value]) -> None:
        self.manual = manual
        self.variables = {"laneId": Value(0), "INF": Value(math.inf, "f", 64), **variables}
        self.written: dict[str, int] = {}

    def run(self, mnemonic: str) -> None:
        if mnemonic not in self.manual:
            raise Unknown(f"the listing of {mnemonic}")
        self._execute(_parsed(self.manual[mnemonic]))

    def _execute(self, statements: list[tuple]) -> None:
        for statement in statements:
            match statement:
                case "if", condition, body, otherwise:
                    self._execute(body if self._value(condition).number else otherwise)
                case "for", name, first, last, body:
                    try:
                        for index in range(self._value(first).number, self._value(last).number + 1):
                            self.variables[name] = Value(index)
                            self._execute(body)
                    except _Break:
                        pass
                case "=", place, expression:
                    self._assign(place, self._value(expression))
                case _:
                    raise _Break

    def _bits(self, tree: tuple) -> tuple[int, int]:
        """The first bit and the width of a slice."""
        symbol, first, second = tree[2], self._value(tree[3]).number, self._value(tree[4]).number
        return (first, second) if symbol == "+:" else (second, first - second + 1)

    def _assign(self, place: tuple, value: Value) -> None:
        first, width = 0, 0
        if place[0] == "typed" and (place[2] == "f") != (value.kind == "f"):
            raise Unknown("an assignment between a float and an integer")
        if place[0] == "typed":
            value = converted(value.number, *place[2:])
        while place[0] in ("typed", "slice"):
            offset, size = self._bits(place) if place[0] == "slice" else (0, place[3])
            first, width, place = first + offset, width or size, place[1]
        if place[0] != "name":
            raise Unknown(f"an assignment to a {place[0]}")
        name, mask = place[1], (1 << (width or value.bits)) - 1 << first
        if width:
            old = self.variables.get(name, Value(0))
            value = Value(old.raw & ~mask | value.raw << first & mask, "u", max(old.bits, first + width))
        self.variables[name] = value
        self.written[name] = self.written.get(name, 0) | mask

    def _call(self, name: str, values: list[Value]) -> Value:
        if name in _FUNCTIONS:
            return _FUNCTIONS[name](*values)
        if re.fullmatch(r"[fiu]\d+_to_[fiu]\d\d", name):
            return _conversion(name, *values)
        inner = Machine(self.manual, self.variables | {f"S{index}": each for index, each in enumerate(values)})
        inner.run(name)
        return from_raw(inner.variables["D0"].raw, *values[0][1:])

    def _value(self, tree: tuple) -> Value:
        match tree:
            case "constant", value:
                return value
            case "name", name if name in self.variables:
                return self.variables[name]
            case "typed", ("name", "INF"), kind, bits:
                return Value(math.inf, kind, bits)
            case "typed", inner, kind, bits:
                value = self._value(inner)
                return value if value[1:] == (kind, bits) else from_raw(value.raw, kind, bits)
            case "slice", inner, *_:
                first, width = self._bits(tree)
                return converted(self._value(inner).raw >> first, "u", width)
            case "cast", kind, bits, inner:
                value = self._value(inner)
                if kind == "f" and value.kind != "f":
                    return from_raw(value.raw, kind, bits)
                return converted(value.raw if value.kind == "f" != kind else value.number, kind, bits)
            case "unary", symbol, inner:
                value = self._value(inner)
                function = {"-": operator.neg, "+": operator.pos, "~": operator.invert}.get(symbol)
                return converted(function(value.number), *value[1:]) if function else _truth(not value.number)
            case "binary", symbol, a, b:
                return _binary(symbol, self._value(a), self._value(b))
            case "select", condition, a, b:
                return self._value(a if self._value(condition).number else b)
            case "join", parts:
                raw = bits = 0
                for part in map(self._value, parts):
                    raw, bits = raw << part.bits | part.raw, bits + part.bits
                return Value(raw, "u", bits)
            case "call", name, arguments:
                return self._call(name, [self._value(each) for each in arguments])
        raise Unknown(tree[1])

"""Expressions in assembly, and the symbols that they refer to."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Final

from gfxc.binary.assemble_tokens import Tokens, is_name, is_number
from gfxc.binary.syntax import RELOCATION_SUFFIXES
from gfxc.errors import Error
from gfxc.machine.inst import ABS32, ABS32_LO, ABS64, REL64, Symbol
from gfxc.target.occupancy import divide_up, extra_sgprs, total_vgprs
from gfxc.target.processors import Target

_ALL_ONES: Final = (1 << 64) - 1
_KINDS: Final = {suffix: kind for kind, suffix in RELOCATION_SUFFIXES.items() if suffix}


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# The precedence and meaning of each operator, as in GNU as: a true comparison is -1.
_BINARY: Final[dict[str, tuple[int, Callable[[int, int], int]]]] = {
    "||": (1, lambda a, b: int(bool(a or b))), "&&": (2, lambda a, b: int(bool(a and b))),
    "==": (3, lambda a, b: -(a == b)), "!=": (3, lambda a, b: -(a != b)), "<": (3, lambda a, b: -(a < b)),
    "<=": (3, lambda a, b: -(a <= b)), ">": (3, lambda a, b: -(a > b)), ">=": (3, lambda a, b: -(a >= b)),
    "+": (4, operator.add), "-": (4, operator.sub), "|": (5, operator.or_), "^": (5, operator.xor),
    "&": (5, operator.and_), "*": (6, operator.mul), "/": (6, _quotient),
    "%": (6, lambda a, b: a - b * _quotient(a, b)), "<<": (6, lambda a, b: a << (b & 63)),
    ">>": (6, lambda a, b: (a & _ALL_ONES) >> (b & 63)),
}  # fmt: skip
_UNARY_PRECEDENCE: Final = 7
_FUNCTIONS: Final = {"max": 0, "or": 0, "alignto": 2, "totalnumvgprs": 2, "extrasgprs": 3}  # arguments; 0 is any number


class Value:
    """A number, or so many bytes from a symbol. `kind` is the relocation that a suffix asks for."""

    def __init__(self, number: int, symbol: str = "", kind: int = 0) -> None:
        self.number = (number + (1 << 63) & _ALL_ONES) - (1 << 63)
        self.symbol = symbol
        self.kind = kind


class _Operation:
    def __init__(self, name: str, arguments: int, precedence: int) -> None:
        self.name = name
        self.arguments = arguments
        self.precedence = precedence  # 0 for an open bracket, with or without a function's name


class Expression:
    def __init__(self, offset: int) -> None:
        self.offset = offset  # in the text
        self.steps: list[Value | _Operation] = []  # in postfix order
        self.is_operand = False  # of an instruction

    def symbols(self) -> list[str]:
        return [step.symbol for step in self.steps if isinstance(step, Value) and step.symbol]


class Symbols:
    """The labels and variables of a text, and the reader of expressions over them."""

    def __init__(self, tokens: Tokens, target: Target) -> None:
        self.tokens = tokens
        self.target = target
        self.labels: dict[str, tuple[str, int]] = {}  # section and offset
        self.values: dict[str, Value] = {".amdgcn.gfx_generation_number": Value(target.generation)}
        self.pending: dict[str, Expression] = {}  # variables that were set before what they refer to
        self.numbered: dict[str, int] = {}  # how often each label such as `1:` has been defined
        self.here = ("", 0)

    def read_label(self) -> str:
        """Defines the label that the statement goes on with, if it does, and returns its name."""
        tokens = self.tokens
        if tokens.peek(1) != ":":
            return ""
        offset = tokens.offset
        if is_number(tokens.peek()):
            name = tokens.take()
            self.numbered[name] = self.numbered.get(name, 0) + 1
            name = _numbered_name(name, self.numbered[name])
        else:
            name = tokens.name()
        tokens.take()
        self.add_label(name, offset)
        return name

    def add_label(self, name: str, offset: int) -> None:
        if self.is_defined(name):
            raise self.tokens.error(f"the symbol '{name}' is already defined", offset)
        self.labels[name] = self.here

    def is_defined(self, name: str) -> bool:
        return name in self.labels or name in self.values or name in self.pending

    def assign(self, name: str, expression: Expression) -> None:
        if name in self.labels or name in self.pending:
            raise self.tokens.error(f"the symbol '{name}' is already defined", expression.offset)
        if self.is_ready(expression):
            self.values[name] = self._compute(expression)
        else:
            self.values.pop(name, None)
            self.pending[name] = expression

    def is_ready(self, expression: Expression) -> bool:
        return all([name in self.labels or name in self.values for name in expression.symbols()])

    def number(self, lowest: int, highest: int, what: str, is_bare: bool = False) -> int:
        """Reads an expression whose value must be known by now."""
        return self.number_of(self.read(is_bare), lowest, highest, what)

    def number_of(self, expression: Expression, lowest: int, highest: int, what: str) -> int:
        value = self.evaluate(expression)
        if value.symbol:
            raise self.tokens.error(f"{what} must be a number, and '{value.symbol}' is not one", expression.offset)
        if not lowest <= value.number <= highest:
            raise self.tokens.error(f"{what} must be from {lowest} to {highest}, not {value.number}", expression.offset)
        return value.number

    def read(self, is_bare: bool = False) -> Expression:
        """A bare expression has no binary operator outside brackets."""
        tokens = self.tokens
        expression = Expression(tokens.offset)
        waiting: list[_Operation] = []
        depth = 0
        while True:
            depth += self._read_prefixes(waiting)
            expression.steps.append(self._read_value())
            while depth and tokens.accept(")"):
                _release(waiting, 1, expression)
                depth -= 1
                bracket = waiting.pop()
                if bracket.name:
                    expression.steps.append(bracket)
            token = tokens.peek()
            if token in _BINARY and (depth or not is_bare):
                _release(waiting, _BINARY[token][0], expression)
                waiting.append(_Operation(token, 2, _BINARY[token][0]))
            else:
                _release(waiting, 1, expression)
                if depth == 0:
                    return expression
                if token != "," or not waiting[-1].name:
                    raise tokens.unexpected("')'")
                waiting[-1].arguments += 1
            tokens.take()

    def _read_prefixes(self, waiting: list[_Operation]) -> int:
        """Reads unary operators and open brackets, and counts the brackets."""
        tokens = self.tokens
        brackets = 0
        while True:
            token = tokens.peek()
            if token in ("-", "+", "~", "!"):
                waiting.append(_Operation(tokens.take(), 1, _UNARY_PRECEDENCE))
            elif token == "(" or (token in _FUNCTIONS and tokens.peek(1) == "("):
                waiting.append(_Operation("" if token == "(" else tokens.take(), 1, 0))
                tokens.take()
                brackets += 1
            else:
                return brackets

    def _read_value(self) -> Value:
        tokens = self.tokens
        token = tokens.peek()
        if is_number(token):
            if token[-1] in "bf" and token[:-1].isdigit():
                tokens.take()
                return Value(0, _numbered_name(token[:-1], self.numbered.get(token[:-1], 0) + int(token[-1] == "f")))
            return Value(self._read_integer())
        if not is_name(token):
            raise tokens.unexpected("an expression")
        if tokens.accept("."):
            name = f".L.{tokens.offset}\0"
            self.labels[name] = self.here
            return Value(0, name)
        name, offset, suffix = tokens.name(), tokens.offset, ""
        while tokens.accept("@"):
            suffix += "@" + tokens.take()
        if suffix and suffix not in _KINDS:
            raise tokens.error(f"the relocation {suffix} is not supported", offset)
        known = self.values.get(name)
        return known if known is not None and not known.symbol else Value(0, name, _KINDS.get(suffix, 0))

    def _read_integer(self) -> int:
        token = self.tokens.peek()
        try:
            number = int(token, 8 if token[0] == "0" and token.isdigit() else 0)
        except ValueError:
            raise self.tokens.unexpected("an integer") from None
        if number > _ALL_ONES:
            raise self.tokens.error("the number does not fit in 64 bits")
        self.tokens.take()
        return number

    def evaluate(self, expression: Expression) -> Value:
        """Settles the variables that it needs first. A name that is not defined is another file's symbol."""
        stack = expression.symbols()
        entered: set[str] = set()
        while stack:
            name = stack.pop()
            definition = self.pending.get(name)
            if definition is None:
                continue
            needed = [other for other in definition.symbols() if other in self.pending]
            if not needed:
                self.values[name] = self._compute(self.pending.pop(name))
            elif name in entered:
                raise self.tokens.error(f"'{name}' is defined in terms of itself", definition.offset)
            else:
                entered.add(name)
                stack += [name, *needed]
        return self._compute(expression)

    def relocation(self, value: Value, size: int, expression: Expression) -> Symbol:
        """How a linker is to fill so many bytes with an address."""
        name = value.symbol
        if name.startswith(".L") and not self.is_defined(name):
            raise self.tokens.error(f"the label '{shown_name(name)}' is not defined", expression.offset)
        kind = value.kind or (ABS64 if size == 8 else ABS32_LO if name.startswith("SCRATCH_RSRC_DWORD") else ABS32)
        if kind == ABS32 and expression.is_operand:
            raise self.tokens.error(
                f"'{shown_name(name)}' is not a number: give it a value, or a suffix such as @rel32@lo",
                expression.offset,
            )
        if size != (8 if kind == ABS64 or kind == REL64 else 4):
            raise self.tokens.error(f"this address does not take {8 * size} bits", expression.offset)
        return Symbol(name, kind, value.number)

    def _compute(self, expression: Expression) -> Value:
        stack: list[Value] = []
        for step in expression.steps:
            if isinstance(step, Value):
                known = self.values.get(step.symbol)
                # With a suffix, an alias is a symbol in its own right.
                stack.append(step if known is None or (step.kind and known.symbol) else known)
                continue
            arguments = stack[-step.arguments :]
            del stack[-step.arguments :]
            try:
                stack.append(self._apply(step.name, arguments))
            except Error as error:
                raise self.tokens.error(error.message, expression.offset) from None
            except ZeroDivisionError:
                raise self.tokens.error("division by zero", expression.offset) from None
        return stack[0]

    def _apply(self, name: str, arguments: list[Value]) -> Value:
        addresses = [argument for argument in arguments if argument.symbol]
        if not addresses:
            return Value(self._apply_to_numbers(name, [argument.number for argument in arguments]))
        if len(arguments) == 2 and (name == "+" or name == "-"):
            a, b = arguments
            number = a.number + b.number if name == "+" else a.number - b.number
            if not b.symbol or (name == "+" and not a.symbol):
                return Value(number, addresses[0].symbol, addresses[0].kind)
            start, end = self.labels.get(b.symbol), self.labels.get(a.symbol)
            if name == "-" and start and end and start[0] == end[0] and not a.kind | b.kind:
                return Value(number + end[1] - start[1])
        for address in addresses:
            if address.symbol not in self.labels:
                raise Error(f"'{shown_name(address.symbol)}' is not defined")
        raise Error(f"'{name}' cannot be applied to the address '{shown_name(addresses[-1].symbol)}'")

    def _apply_to_numbers(self, name: str, numbers: list[int]) -> int:
        first = numbers[0]
        if name not in _FUNCTIONS:
            if len(numbers) == 2:
                return _BINARY[name][1](first, numbers[1])
            return -first if name == "-" else ~first if name == "~" else int(first == 0) if name == "!" else first
        if _FUNCTIONS[name] not in (0, len(numbers)):
            raise Error(f"{name} takes {_FUNCTIONS[name]} arguments")
        if name == "alignto":
            return divide_up(first, numbers[1]) * numbers[1]
        if name == "totalnumvgprs":
            return total_vgprs(self.target, numbers[1], first)
        if name == "extrasgprs":
            return extra_sgprs(self.target, first != 0, numbers[1] != 0)
        for number in numbers:
            first = max(first, number) if name == "max" else first | number
        return first


def _release(waiting: list[_Operation], precedence: int, expression: Expression) -> None:
    while waiting and waiting[-1].precedence >= precedence:
        expression.steps.append(waiting.pop())


def _numbered_name(number: str, occurrence: int) -> str:
    return f".L{number}\0{occurrence}"


def shown_name(name: str) -> str:
    """A symbol's name for messages, without what makes a numbered label's unique."""
    return name[2 : name.find("\0")] if "\0" in name and name.startswith(".L") else name

"""Reads operands: names of locals and globals, and constants."""

from __future__ import annotations

from typing import final

from gfxc.ir import build, types
from gfxc.ir import opcodes as ir
from gfxc.ir.build import FORWARD
from gfxc.ir.parse_numbers import float_pattern, integer
from gfxc.ir.parse_types import TypeParser
from gfxc.ir.scanner import (
    AT,
    CLOSE,
    CLOSE_CURLY,
    CLOSE_SQUARE,
    COMMA,
    GREATER,
    LESS,
    OPEN,
    OPEN_CURLY,
    OPEN_SQUARE,
    PERCENT,
    QUOTE,
    Scanner,
    is_lower,
)
from gfxc.ir.spelling import FLAGS, FLOAT_PREDICATES, INT_PREDICATES, OPCODES
from gfxc.ir.types import INT, POINTER, Type, same_type, type_text
from gfxc.ir.values import NO_VALUES, Value


@final
class Names:
    """One scope's values. A name used before its definition holds a FORWARD value until then."""

    def __init__(self, scanner: Scanner, sigil: str) -> None:
        self.scanner = scanner
        self.sigil = sigil
        self.named: dict[str, Value] = {}
        self.numbered: list[Value | None] = []  # up to the first gap in the numbers; None for a block
        self.scattered: dict[int, Value] = {}  # those after it, and those used too early
        self.next_number = 0
        self.forward: list[Value] = []

    def use(self, type: Type) -> Value:
        scanner = self.scanner
        start = scanner.at
        if scanner.sigil():
            number = scanner.number()
            value = self.numbered[number] if number < len(self.numbered) else self.scattered.get(number)
            if value is None:
                value = self.scattered[number] = self._promise(str(number), type, start)
        else:
            name = scanner.name()
            value = self.named.get(name)
            if value is None:
                value = self.named[name] = self._promise(name, type, start)
        if value.type is not type:
            self._check_type(value.type, type, start)
        return value

    def _promise(self, name: str, type: Type, position: int) -> Value:
        value = Value(FORWARD, type, NO_VALUES)
        value.name = name
        value.position = position
        self.forward.append(value)
        return value

    def _check_type(self, actual: Type, written: Type, position: int) -> None:
        if not same_type(actual, written):
            name = self.scanner.text[position : self.scanner.name_end(position + 1)]
            message = f"'{name}' has type {type_text(actual)}, but is used as {type_text(written)}"
            raise self.scanner.module.error(position, message)

    def define(self, name: str, value: Value) -> None:
        earlier = self.named.setdefault(name, value)
        if earlier is not value:
            if earlier.op != FORWARD:
                raise self.scanner.module.error(value.position, f"'{self.sigil}{name}' is defined twice")
            self._fulfil(earlier, value)
            self.named[name] = value

    def take_number(self, number: int, position: int, value: Value | None) -> int:
        """Give a number, or for -1 the next one, to a value or, with None, to a block."""
        if number < 0:
            number = self.next_number
        elif number < self.next_number:
            raise self.scanner.module.error(position, f"expected a number from {self.next_number} up, not {number}")
        self.next_number = number + 1
        if value is not None and self.scattered and number in self.scattered:
            self._fulfil(self.scattered.pop(number), value)
        if number == len(self.numbered):
            self.numbered.append(value)
        elif value is not None:
            self.scattered[number] = value
        return number

    def define_number(self, number: int, value: Value) -> None:
        self.take_number(number, value.position, value)

    def _fulfil(self, promise: Value, value: Value) -> None:
        self._check_type(value.type, promise.type, promise.position)
        promise.args = [value]

    def check_complete(self) -> None:
        for promise in self.forward:
            if not promise.args:
                raise self.scanner.module.error(promise.position, f"'{self.sigil}{promise.name}' is not defined")


@final
class ValueParser:
    def __init__(self, scanner: Scanner) -> None:
        self.scanner = scanner
        self.types = TypeParser(scanner)
        self.globals = Names(scanner, "@")
        self.locals = Names(scanner, "%")
        self.forward_users: list[Value] = []

    def note_forward(self, user: Value) -> None:
        for operand in user.args:
            if operand.op == FORWARD:
                self.forward_users.append(user)
                return

    def typed(self) -> Value:
        return self.value(self.types.type())

    def next_typed(self) -> Value:
        self.scanner.expect(COMMA)
        return self.value(self.types.type())

    def value(self, type: Type) -> Value:
        if self.scanner.char == PERCENT:
            return self.locals.use(type)
        return self.constant(type)

    def flags(self) -> int:
        scanner = self.scanner
        flags = 0
        while not self.types.starts_here():
            word = scanner.peek_word()
            flag = FLAGS.get(word)
            if flag is None:
                break
            scanner.skip(word)
            flags |= flag
        return flags

    def predicate(self, op: int) -> int:
        return self.scanner.keyword(INT_PREDICATES if op == ir.ICMP else FLOAT_PREDICATES, "a predicate")

    def constant(self, type: Type) -> Value:
        scanner = self.scanner
        char = scanner.char
        if char == AT:
            return self.globals.use(type)
        if not is_lower(char) and INT <= type.kind < POINTER:
            return self._number(type)
        if not INT <= type.kind <= types.STRUCT and type.kind != types.TOKEN:
            raise scanner.error(f"there is no constant of type {type_text(type)}")
        if scanner.accept_word(b"poison"):
            return Value(ir.POISON, type, NO_VALUES)
        if scanner.accept_word(b"undef"):
            return Value(ir.UNDEF, type, NO_VALUES)
        if (
            scanner.accept_word(b"zeroinitializer")
            or (type.kind == POINTER and scanner.accept_word(b"null"))
            or (type is types.I1 and scanner.accept_word(b"false"))
            or (type.kind == types.TOKEN and scanner.accept_word(b"none"))
        ):
            return build.zero(type)
        if type is types.I1 and scanner.accept_word(b"true"):
            return Value(ir.CONST_INT, type, NO_VALUES, 1)
        scanner.descend()
        value = self._compound(type)
        scanner.depth -= 1
        return value

    def aliasee(self) -> Value:
        """The one constant that may come without its type."""
        op = OPCODES.get(self.scanner.peek_word(), -1)
        if op == ir.GEP or ir.INTTOPTR <= op <= ir.ADDRSPACECAST:
            return self._expression(op, types.VOID_TYPE)
        return self.constant(self.types.type())

    def _number(self, type: Type) -> Value:
        if type.kind == INT:
            return Value(ir.CONST_INT, type, NO_VALUES, integer(self.scanner, type))
        return Value(ir.CONST_FLOAT, type, NO_VALUES, float_pattern(self.scanner, type))

    def _compound(self, type: Type) -> Value:
        scanner = self.scanner
        if type.kind == types.VECTOR:
            if scanner.accept(LESS):
                return self._aggregate(type, self._members(GREATER))
            if scanner.accept_word(b"splat"):
                scanner.expect(OPEN)
                member = self.constant(self.types.type())
                scanner.expect(CLOSE)
                return self._aggregate(type, [member] * type.count)
        elif type.kind == types.ARRAY:
            if scanner.accept(OPEN_SQUARE):
                return self._aggregate(type, self._members(CLOSE_SQUARE))
            if scanner.char == ord("c") and scanner.peek(1) == QUOTE:
                scanner.sigil()
                return build.byte_array(type, scanner.byte_string())
        elif type.kind == types.STRUCT and scanner.accept(LESS if type.packed else OPEN_CURLY):
            if type.packed:
                scanner.expect(OPEN_CURLY)
            value = self._aggregate(type, self._members(CLOSE_CURLY))
            if type.packed:
                scanner.expect(GREATER)
            return value
        word = scanner.peek_word()
        op = OPCODES.get(word, -1)
        if ir.ADD <= op <= ir.GEP:
            return self._expression(op, type)
        if word == "dso_local_equivalent" or word == "no_cfi":
            scanner.skip(word)
            return self.constant(type)
        if word == "blockaddress" or word == "ptrauth":
            raise scanner.error(f"{word} is not supported")
        if INT <= type.kind < POINTER:
            return self._number(type)
        raise scanner.expected(f"a value of type {type_text(type)}")

    def _members(self, closer: int) -> list[Value]:
        members: list[Value] = []
        while self.scanner.more(closer, not members):
            members.append(self.constant(self.types.type()))
        return members

    def _aggregate(self, type: Type, members: list[Value]) -> Value:
        value = build.aggregate(type, members)
        self.note_forward(value)
        return value

    def _expression(self, op: int, type: Type) -> Value:
        scanner = self.scanner
        start = scanner.at
        word = scanner.word()
        flags = self.flags()
        predicate = self.predicate(op) if op == ir.ICMP or op == ir.FCMP else 0
        if scanner.accept_word(b"inrange"):
            scanner.skip_brackets()
        scanner.expect(OPEN)
        if op == ir.GEP:
            item_type = self.types.type()
            scanner.expect(COMMA)
            args = [self.constant(self.types.type())]
            while scanner.more(CLOSE, False):
                scanner.accept_word(b"inrange")
                args.append(self.constant(self.types.type()))
            value = build.element_pointer(item_type, args)
        elif ir.TRUNC <= op <= ir.ADDRSPACECAST:
            source = self.constant(self.types.type())
            scanner.expect_word(b"to")
            value = Value(op, self.types.type(), [source])
            scanner.expect(CLOSE)
        else:
            args = self._members(CLOSE)
            count = 1 if op == ir.FNEG else 3 if op in (ir.SELECT, ir.INSERTELEMENT, ir.SHUFFLEVECTOR) else 2
            if len(args) != count or op in (ir.FREEZE, ir.EXTRACTVALUE, ir.INSERTVALUE):
                raise scanner.module.error(start, f"these are not the operands of a constant {word}")
            value = build.shuffle(args[0], args[1], args[2]) if op == ir.SHUFFLEVECTOR else Value(op, type, args)
        if type.kind != types.VOID and not same_type(value.type, type):
            raise scanner.module.error(start, f"the {word} has type {type_text(value.type)}, not {type_text(type)}")
        value.imm = predicate
        value.flags = flags
        value.position = start
        self.note_forward(value)
        return build.simplest(value)

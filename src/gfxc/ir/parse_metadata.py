"""Reads metadata. Debug information is skipped, but for the nodes that say where code came from."""

from __future__ import annotations

from typing import Final, final

from gfxc.ir import build
from gfxc.ir.parse_values import ValueParser
from gfxc.ir.scanner import (
    BANG,
    CLOSE,
    CLOSE_CURLY,
    COLON,
    COMMA,
    EQUALS,
    OPEN,
    OPEN_CURLY,
    QUOTE,
    is_digit,
    is_name_char,
)
from gfxc.ir.values import Metadata, Value

_SCOPES: Final = ("DISubprogram", "DILexicalBlock", "DILexicalBlockFile")


@final
class MetadataParser:
    def __init__(self, values: ValueParser) -> None:
        self.scanner = values.scanner
        self.values = values
        self.numbered: dict[int, Metadata] = {}
        self.undefined: dict[int, int] = {}  # where each was first used
        self.constants: list[Metadata] = []

    def attach(self, value: Value) -> None:
        """Read `!kind !node`."""
        scanner = self.scanner
        scanner.sigil()
        kind = "dbg" if scanner.accept_word(b"dbg") else scanner.name()
        if scanner.char != BANG:
            raise scanner.expected("a metadata node")
        if value.metadata is None:
            value.metadata = {kind: self.operand()}
        else:
            value.metadata[kind] = self.operand()

    def define(self) -> None:
        """Read `!name = ...` or `!7 = ...`."""
        scanner = self.scanner
        start = scanner.at
        if not scanner.sigil():
            name = scanner.name()
            scanner.expect(EQUALS)
            node = scanner.module.named_metadata.setdefault(name, Metadata())
            node.items = node.items + self.operand().items
            return
        number = scanner.number()
        if number not in self.numbered:
            self.numbered[number] = Metadata()
        elif self.undefined.pop(number, -1) < 0:
            raise scanner.module.error(start, f"'!{number}' is defined twice")
        scanner.expect(EQUALS)
        self._fill(self.numbered[number])

    def finish(self) -> None:
        for number, position in self.undefined.items():
            raise self.scanner.module.error(position, f"'!{number}' is not defined")
        for node in self.constants:
            if node.value is not None:
                node.value = build.defined(node.value)

    def operand(self) -> Metadata:
        scanner = self.scanner
        if scanner.char == BANG and is_digit(scanner.peek(1)):
            start = scanner.at
            scanner.sigil()
            number = scanner.number()
            known = self.numbered.get(number)
            if known is None:
                known = self.numbered[number] = Metadata()
                self.undefined[number] = start
            return known
        node = Metadata()
        if scanner.char == BANG and scanner.peek(1) == QUOTE:
            scanner.sigil()
            node.text = scanner.string()
            node.is_string = True
        elif scanner.char == BANG or (scanner.char == ord("d") and scanner.peek_word() == "distinct"):
            scanner.descend()
            self._fill(node)
            scanner.depth -= 1
        else:
            node.value = self.values.typed()
            self.constants.append(node)
        return node

    def _fill(self, node: Metadata) -> None:
        scanner = self.scanner
        node.distinct = scanner.accept_word(b"distinct")
        scanner.expect(BANG)
        if scanner.accept(OPEN_CURLY):
            items: list[Metadata | None] = []
            while scanner.more(CLOSE_CURLY, not items):
                items.append(None if scanner.accept_word(b"null") else self.operand())
            node.items = items
        elif scanner.accept_word(b"DILocation"):
            node.kind = "DILocation"
            self._place(node, b"scope")
        else:
            node.kind = scanner.name()
            if node.kind == "DIFile" or node.kind in _SCOPES:
                self._place(node, b"file")
            else:
                scanner.skip_brackets()

    def _place(self, node: Metadata, parent_field: bytes) -> None:
        scanner = self.scanner
        scanner.expect(OPEN)
        is_first = True
        while scanner.more(CLOSE, is_first):
            is_first = False
            if self._field(b"line"):
                node.line = scanner.number()
            elif self._field(b"column"):
                node.column = scanner.number()
            elif self._field(parent_field):
                node.parent = None if scanner.accept_word(b"null") else self.operand()
            elif self._field(b"filename"):
                node.text = scanner.string()
            else:
                self._skip_field()

    def _field(self, name: bytes) -> bool:
        if not self.scanner.accept_word(name):
            return False
        self.scanner.expect(COLON)
        return True

    def _skip_field(self) -> None:
        scanner = self.scanner
        while scanner.char != COMMA and scanner.char != CLOSE:
            if scanner.char == QUOTE:
                scanner.byte_string()
            elif scanner.char == OPEN:
                scanner.skip_brackets()
            elif is_name_char(scanner.char):
                scanner.move(scanner.name_end(scanner.at))
            elif not (scanner.accept(COLON) or scanner.accept(BANG) or scanner.accept(ord("|"))):
                if not (scanner.accept(OPEN_CURLY) and scanner.accept(CLOSE_CURLY)):
                    raise scanner.expected("',' or ')'")

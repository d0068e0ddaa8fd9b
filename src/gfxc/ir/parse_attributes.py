"""Reads attributes, attribute groups and calling conventions."""

from __future__ import annotations

from typing import Final, final

from gfxc.ir import build
from gfxc.ir.parse_numbers import integer
from gfxc.ir.parse_types import TypeParser
from gfxc.ir.scanner import CLOSE, CLOSE_CURLY, COMMA, EQUALS, HASH, OPEN, OPEN_CURLY, QUOTE, is_digit, is_lower
from gfxc.ir.spelling import ATTRIBUTES, CONVENTIONS, FLOAT_CLASSES, TYPE_ATTRIBUTES, convention_name, mask_names
from gfxc.ir.upgrade import upgrade_function_attributes
from gfxc.ir.values import NO_ATTRIBUTES, Attributes

_CONVENTIONS: Final = {name: name for name in CONVENTIONS.values() if name} | {"ccc": ""}
_NUMERIC: Final = ("dereferenceable", "dereferenceable_or_null", "alignstack")


@final
class AttributeParser:
    def __init__(self, types: TypeParser) -> None:
        self.scanner = types.scanner
        self.types = types
        self.groups: dict[int, Attributes] = {}  # each is filled when its definition comes
        self.merges: list[tuple[Attributes, Attributes]] = []  # a set, and a group that it includes
        self.noundef = Attributes()  # shared, as clang puts it on nearly every argument
        self.noundef.values["noundef"] = ""

    def convention(self) -> str:
        scanner = self.scanner
        if self.types.starts_here():
            return ""
        word = scanner.peek_word()
        known = _CONVENTIONS.get(word)
        if known is not None:
            scanner.skip(word)
            return known
        if word == "cc" or (word.startswith("cc") and word[2:].isdigit()):
            scanner.skip("cc")
            return convention_name(scanner.number())
        if word.endswith("cc") or word.startswith("ptx_"):
            raise scanner.error(f"the calling convention {word} is not supported")
        return ""

    def of_value(self) -> Attributes:
        """Those of a parameter or a result."""
        scanner = self.scanner
        found = self.noundef if scanner.accept_word(b"noundef") else NO_ATTRIBUTES
        while (is_lower(scanner.char) and not self.types.starts_here()) or scanner.char == QUOTE:
            key = self._key()
            if not key:
                break
            if found is NO_ATTRIBUTES or found is self.noundef:
                shared = found
                found = Attributes()
                found.values.update(shared.values)
            self._argument(key, found)
        return found

    def of_function(self) -> Attributes:
        """Those of a function or a call."""
        scanner = self.scanner
        group = NO_ATTRIBUTES
        own = NO_ATTRIBUTES
        while True:
            if scanner.char == HASH and is_digit(scanner.peek(1)):
                if group is not NO_ATTRIBUTES:
                    own = Attributes() if own is NO_ATTRIBUTES else own
                    self.merges.append((own, group))
                group = self._group()
                continue
            key = self._key()
            if not key:
                break
            own = Attributes() if own is NO_ATTRIBUTES else own
            self._argument(key, own)
        if own is NO_ATTRIBUTES:
            return group
        upgrade_function_attributes(own)
        self.merges.append((own, group))
        return own

    def define_group(self) -> None:
        scanner = self.scanner
        if scanner.char != HASH:
            raise scanner.expected("'#'")
        group = self._group()
        scanner.expect(EQUALS)
        scanner.expect(OPEN_CURLY)
        while not scanner.accept(CLOSE_CURLY):
            key = self._key()
            if not key:
                raise scanner.expected("an attribute")
            self._argument(key, group)
        upgrade_function_attributes(group)

    def finish(self) -> None:
        for attributes, group in self.merges:
            for key, argument in group.values.items():
                attributes.values.setdefault(key, argument)

    def _group(self) -> Attributes:
        self.scanner.sigil()
        number = self.scanner.number()
        group = self.groups.get(number)
        if group is None:
            group = self.groups[number] = Attributes()
        return group

    def _key(self) -> str:
        """Read an attribute's keyword, if one is next. A quoted key is left to `_argument`."""
        scanner = self.scanner
        if scanner.char == QUOTE:
            return '"'
        if not is_lower(scanner.char):
            return ""
        word = scanner.peek_word()
        if word not in ATTRIBUTES:
            return ""
        scanner.skip(word)
        return word

    def _range(self) -> str:
        scanner = self.scanner
        scanner.expect(OPEN)
        if scanner.char != ord("i"):
            raise scanner.expected("an integer type")
        type = self.types.type()
        low = integer(scanner, type)
        scanner.expect(COMMA)
        high = integer(scanner, type)
        scanner.expect(CLOSE)
        return build.range_text(type, low, high)

    def _float_classes(self) -> str:
        scanner = self.scanner
        scanner.expect(OPEN)
        mask = scanner.number() if is_digit(scanner.char) else 0
        while not scanner.accept(CLOSE):
            mask |= scanner.keyword(FLOAT_CLASSES, "a class of floats")
        return " ".join(mask_names(mask, FLOAT_CLASSES))

    def _argument(self, key: str, attributes: Attributes) -> None:
        scanner = self.scanner
        argument = ""
        if key == '"':
            key = scanner.string()
            if key in ATTRIBUTES:  # a quoted key means nothing, and must not pass for the keyword
                key = f'"{key}"'
            if scanner.accept(EQUALS):
                argument = scanner.string()
        elif key == "align" or key in _NUMERIC:
            bracketed = not scanner.accept(EQUALS) and scanner.accept(OPEN)
            number = scanner.number()
            argument = str(build.checked_align(number) if key == "align" else number)
            if bracketed:
                scanner.expect(CLOSE)
        elif key in TYPE_ATTRIBUTES:
            attributes.type = self.types.pointee
            if scanner.accept(OPEN):
                attributes.type = self.types.type()
                scanner.expect(CLOSE)
        elif key == "range":
            argument = self._range()
        elif key == "nofpclass":
            argument = self._float_classes()
        elif key == "nocapture":
            key, argument = "captures", "none"
        elif scanner.char == OPEN:
            start = scanner.at
            argument = scanner.text[start + 1 : scanner.skip_brackets()]
        attributes.values[key] = argument

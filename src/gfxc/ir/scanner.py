"""A cursor over IR text. It makes no tokens: it rests on the first character of the next one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from gfxc.errors import Error
from gfxc.ir.limits import MAX_NESTING
from gfxc.ir.values import Module

if TYPE_CHECKING:
    from mypy_extensions import i64

END: Final = 0
NEWLINE: Final = 10
SPACE: Final = 32
BANG: Final = 33
QUOTE: Final = 34
HASH: Final = 35
DOLLAR: Final = 36
PERCENT: Final = 37
OPEN: Final = 40
CLOSE: Final = 41
STAR: Final = 42
PLUS: Final = 43
COMMA: Final = 44
MINUS: Final = 45
DOT: Final = 46
SLASH: Final = 47
ZERO: Final = 48
NINE: Final = 57
COLON: Final = 58
SEMICOLON: Final = 59
LESS: Final = 60
EQUALS: Final = 61
GREATER: Final = 62
AT: Final = 64
OPEN_SQUARE: Final = 91
CLOSE_SQUARE: Final = 93
CARET: Final = 94
UNDERSCORE: Final = 95
OPEN_CURLY: Final = 123
CLOSE_CURLY: Final = 125

_HEX_DIGITS: Final = "0123456789abcdefABCDEF"
_MAX_DIGITS: Final = 4000


def is_digit(char: i64) -> bool:
    return ZERO <= char <= NINE


def is_lower(char: i64) -> bool:
    return ord("a") <= char <= ord("z")


def is_name_char(char: i64) -> bool:
    if char >= ord("A"):
        return ord("a") <= char | 32 <= ord("z") or char == UNDERSCORE
    return ZERO <= char <= NINE or char == DOT or char == MINUS or char == DOLLAR


def clean_text(text: str) -> str:
    """Undo what editors and web pages do to text."""
    if not text.isascii():
        for invisible in "\ufeff\u200b\u2060":
            text = text.replace(invisible, "")
        for space in "\u00a0\u2002\u2003\u2007\u2009\u202f\u3000":
            text = text.replace(space, " ")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text


@final
class Scanner:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.text = module.source
        # One byte for each character, so that offsets agree. The padding lets us look ahead unchecked.
        self.data = module.source.encode("ascii", "replace") + b"\0\0\0\0"
        self.at: i64 = 0
        self.char: i64 = END
        self.depth = 0
        self.statement: i64 = 0  # where the current one starts: the place of errors that have no other

    def move(self, at: i64) -> None:
        """Go to the first token at or after an offset."""
        data = self.data
        char: i64 = data[at]
        while True:
            if END < char <= SPACE:
                at += 1
            elif char == SEMICOLON:
                at = self._after("\n", at)
            elif char == SLASH and data[at + 1] == STAR:
                at = self._after("*/", at + 2)
            else:
                break
            char = data[at]
        self.at = at
        self.char = char

    def _after(self, closer: str, at: i64) -> i64:
        found = self.text.find(closer, at)
        return len(self.text) if found < 0 else found + len(closer)

    def peek(self, ahead: i64) -> i64:
        return self.data[self.at + ahead]

    def error(self, message: str) -> Error:
        return self.module.error(self.at, message)

    def expected(self, what: str) -> Error:
        if self.at >= len(self.text):
            return self.error(f"expected {what}, but the file ends")
        found = self.text[self.at : min(self.name_end(self.at + 1), self.at + 40)]
        return self.error(f"expected {what}, not {found!r}")

    def descend(self) -> None:
        """The caller lowers `depth` again when it is done."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.error(f"types, constants and metadata nest at most {MAX_NESTING} deep")

    def accept(self, char: i64) -> bool:
        if self.char != char:
            return False
        self.move(self.at + 1)
        return True

    def expect(self, char: i64) -> None:
        if self.char != char:
            raise self.expected(f"'{chr(char)}'")
        self.move(self.at + 1)

    def more(self, closer: i64, is_first: bool) -> bool:
        """Whether a list with commas has another item. If not, its closing bracket is read."""
        if self.accept(closer):
            return False
        if not is_first and not self.accept(COMMA):
            raise self.expected(f"',' or '{chr(closer)}'")
        return True

    def name_end(self, at: i64) -> i64:
        data = self.data
        while is_name_char(data[at]):
            at += 1
        return at

    def accept_word(self, word: bytes) -> bool:
        if self.char != word[0]:
            return False
        data = self.data
        at = self.at
        length: i64 = len(word)
        index: i64 = 1
        while index < length:
            if data[at + index] != word[index]:
                return False
            index += 1
        if is_name_char(data[at + length]):
            return False
        self.move(at + length)
        return True

    def expect_word(self, word: bytes) -> None:
        if not self.accept_word(word):
            raise self.expected(f"'{word.decode()}'")

    def peek_word(self) -> str:
        return self.text[self.at : self.name_end(self.at)]

    def skip(self, word: str) -> None:
        self.move(self.at + len(word))

    def word(self) -> str:
        word = self.peek_word()
        self.skip(word)
        return word

    def keyword(self, table: dict[str, int], what: str) -> int:
        word = self.peek_word()
        number = table.get(word)
        if number is None:
            raise self.expected(what)
        self.skip(word)
        return number

    def number(self) -> int:
        """Decimal digits, with no sign."""
        data = self.data
        start = self.at
        at = start
        char = self.char
        small: i64 = 0
        while is_digit(char):
            if at - start < 18:
                small = small * 10 + char - ZERO
            at += 1
            char = data[at]
        if at == start:
            raise self.expected("a number")
        if at - start > _MAX_DIGITS:
            raise self.error("the number is too long")
        self.move(at)
        if at - start > 18:
            return int(self.text[start:at])
        return small

    def sigil(self) -> bool:
        """Step over a name's first character, such as '%', and say whether a number follows."""
        self.at += 1
        self.char = self.data[self.at]
        return is_digit(self.char)

    def name(self) -> str:
        """A bare or quoted name."""
        name = self.string() if self.char == QUOTE else self.word()
        if not name:
            raise self.expected("a name")
        return name

    def _string_end(self, opening: i64) -> i64:
        end = self.text.find('"', opening + 1)
        if end < 0:
            raise self.module.error(opening, "the string does not end")
        return end

    def byte_string(self) -> str:
        """A quoted string's bytes, as Latin-1."""
        if self.char != QUOTE:
            raise self.expected("a string")
        end = self._string_end(self.at)
        content = self.text[self.at + 1 : end]
        self.move(end + 1)
        if not content.isascii():
            try:
                content = content.encode("utf-8", "surrogateescape").decode("latin-1")
            except UnicodeEncodeError:
                raise Error("a string is not valid Unicode") from None
        return _unescape(content) if "\\" in content else content

    def string(self) -> str:
        content = self.byte_string()
        return content if content.isascii() else content.encode("latin-1").decode("utf-8", "replace")

    def skip_brackets(self) -> i64:
        """Step over a '(' and all up to its ')', whose offset is the result."""
        if self.char != OPEN:
            raise self.expected("'('")
        data = self.data
        at = self.at
        depth: i64 = 0
        while True:
            char: i64 = data[at]
            if char <= CLOSE:
                if char == OPEN:
                    depth += 1
                elif char == CLOSE:
                    depth -= 1
                    if depth == 0:
                        self.move(at + 1)
                        return at
                elif char == QUOTE:
                    at = self._string_end(at)
                elif char == END:
                    raise self.error("this '(' is not closed")
            at += 1


def is_hex(text: str) -> bool:
    return text != "" and not text.strip(_HEX_DIGITS)


def _unescape(content: str) -> str:
    pieces: list[str] = []
    start = 0
    while True:
        slash = content.find("\\", start)
        if slash < 0:
            return "".join(pieces) + content[start:]
        pieces.append(content[start:slash])
        code = content[slash + 1 : slash + 3]
        if len(code) == 2 and is_hex(code):
            pieces.append(chr(int(code, 16)))
            start = slash + 3
        else:
            pieces.append("\\")
            start = slash + (2 if code.startswith("\\") else 1)

"""Assembly text as statements of tokens."""

from __future__ import annotations

import re
from typing import Final

from gfxc.errors import Error

_TOKEN: Final = re.compile(
    r"""(?:[ \t\r\f\v]|/\*.*?\*/|(?:;|//|^[ \t]*\#)[^\n]*)*+
    ( [A-Za-z_.$][\w.$]* | \d+(?:\.\d*)?[eE][-+]?\d+ | \d[\w.]* | "(?:[^"\\]|\\.)*+"
    | :: | << | >> | [=!<>]= | && | \|\| | /\* | . | \Z )""",
    re.ASCII | re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_ESCAPE: Final = re.compile(rb"\\([0-7]{1,3}|x[0-9a-fA-F]+|.)", re.DOTALL)
_ESCAPES: Final = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"b": b"\b", b"f": b"\f"}


def is_name(token: str) -> bool:
    return token != "" and (token[0].isascii() and token[0].isalpha() or token[0] in "_.$" or is_string(token))


def is_string(token: str) -> bool:
    return len(token) > 1 and token[0] == '"'


def is_number(token: str) -> bool:
    return "0" <= token[:1] <= "9"


def _unescaped(match: re.Match[bytes]) -> bytes:
    escape = match[1]
    if b"0" <= escape[:1] <= b"7":
        return bytes([int(escape, 8) & 255])
    return bytes([int(escape[1:], 16) & 255]) if len(escape) > 1 else _ESCAPES.get(escape, escape)


class Tokens:
    """A cursor in the current statement. The token after its last is the empty string."""

    def __init__(self, text: str, file: str) -> None:
        self.text = text
        self.file = file
        self.end = 0  # of the statement, in the text
        self.tokens = [""]
        self.offsets = [0]
        self.index = 0

    def next_statement(self) -> bool:
        tokens: list[str] = []
        offsets: list[int] = []
        for match in _TOKEN.finditer(self.text, self.end):
            token: str = match[1]
            if token == "/*":
                raise self.error("the comment does not end", match.start(1))
            if token != "\n" and token != "":
                tokens.append(token)
                offsets.append(match.start(1))
            elif tokens:
                self.tokens, self.offsets = [*tokens, ""], [*offsets, match.start(1)]
                self.index, self.end = 0, match.end()
                return True
        return False

    def text_until(self, directive: str) -> str:
        """Passes over the lines before the one that starts with the directive, and returns them."""
        match = re.compile(rf"^[ \t]*{re.escape(directive)}\b", re.MULTILINE).search(self.text, self.end)
        if match is None:
            raise self.error(f"there is no {directive}", self.offsets[0])
        text = self.text[self.end : match.start()]
        self.end = match.end()
        return text

    @property
    def offset(self) -> int:
        return self.offsets[self.index]

    def error(self, message: str, offset: int = -1) -> Error:
        """At an offset in the text, or else at the next token."""
        if offset < 0:
            offset = self.offset
        line_start = self.text.rfind("\n", 0, offset) + 1
        return Error(message, self.file, self.text.count("\n", 0, offset) + 1, offset - line_start + 1)

    def unexpected(self, wanted: str) -> Error:
        token = self.peek()
        return self.error(f"expected {wanted}, found {repr(token[:40]) if token else 'the end of the line'}")

    def peek(self, ahead: int = 0) -> str:
        index = self.index + ahead
        return self.tokens[index] if index < len(self.tokens) else ""

    def take(self) -> str:
        token = self.tokens[self.index]
        if token:
            self.index += 1
        return token

    def accept(self, token: str) -> bool:
        found = self.tokens[self.index] == token
        if found:
            self.index += 1
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(f"'{token}'")

    def expect_end(self) -> None:
        if self.peek():
            raise self.unexpected("the end of the line")

    def skip_rest(self) -> None:
        self.index = len(self.tokens) - 1

    def choice(self, names: list[str]) -> int:
        """The index of the next token among the names."""
        if self.peek() not in names:
            raise self.unexpected("one of " + ", ".join(names))
        return names.index(self.take())

    def string(self) -> bytes:
        if not is_string(self.peek()):
            raise self.unexpected("a string")
        return _ESCAPE.sub(_unescaped, self.take()[1:-1].encode("utf-8", "surrogateescape"))

    def name(self) -> str:
        """A symbol's name, plain or in quotes."""
        if not is_name(self.peek()) or self.peek() == '""':
            raise self.unexpected("a name")
        return self.string().decode("utf-8", "surrogateescape") if is_string(self.peek()) else self.take()

"""LLVM's bitstream container: blocks of records, with abbreviations."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from gfxc.errors import Error

if TYPE_CHECKING:
    from mypy_extensions import i64

# What `Bitstream.next` returns besides a record's code
END_OF_BLOCK: Final = -1
NEW_BLOCK: Final = -2

# The kinds of an abbreviation's operands
_LITERAL: Final = 0
_FIXED: Final = 1
_VBR: Final = 2
_ARRAY: Final = 3
_CHAR6: Final = 4
_BLOB: Final = 5

_CHAR6_ALPHABET: Final = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
_SET_BLOCK_ID: Final = 1

Abbreviation = list[tuple[int, int]]  # each operand's kind, and its width or value


def corrupt(what: str) -> Error:
    return Error(f"the bitcode is damaged: {what}")


def signed(number: int) -> int:
    """A number that keeps its sign in the lowest bit."""
    if number == 1:
        return -(1 << 63)
    return -(number >> 1) if number & 1 else number >> 1


def wide(words: list[int]) -> int:
    """An integer in signed words of 64 bits, the lowest first."""
    return int.from_bytes(b"".join([(signed(word) % (1 << 64)).to_bytes(8, "little") for word in words]), "little")


def text(characters: list[int]) -> str:
    return bytes(characters).decode("utf-8", "replace")


@final
class Bitstream:
    """A cursor in one block. `enter` makes another for a block inside it."""

    def __init__(self, data: bytes, start: int, end: int, width: int, shared: dict[int, list[Abbreviation]]) -> None:
        self.data = data
        self.at: i64 = start  # in bits
        self.end: i64 = end
        self.width: i64 = width  # of an abbreviation's number
        self.shared = shared  # the abbreviations for each kind of block
        self.abbreviations: list[Abbreviation] = []
        self.operands: list[int] = []  # of the last record
        self.blob = b""
        self.block_id = 0  # of the last NEW_BLOCK

    def fixed(self, width: i64) -> i64:
        """At most 32 bits."""
        at = self.at
        if at + width > self.end:
            raise corrupt("it ends early")
        self.at = at + width
        index = at >> 3
        have: i64 = -(at & 7)
        bits: i64 = 0
        shift: i64 = 0
        while have < width:
            byte: i64 = self.data[index]
            bits |= byte << shift
            index += 1
            shift += 8
            have += 8
        one: i64 = 1
        return bits >> (at & 7) & ((one << width) - 1)

    def vbr(self, width: i64) -> int:
        one: i64 = 1
        top = one << (width - 1)
        chunk = self.fixed(width)
        if chunk < top:
            return chunk
        number: int = chunk - top
        shift = 0
        while chunk >= top:
            shift += int(width) - 1
            if shift > 64:
                raise corrupt("a number is too long")
            chunk = self.fixed(width)
            number |= int(chunk & (top - 1)) << shift
        return number

    def _count(self, width: i64) -> int:
        count = self.vbr(width)
        if count > int(self.end - self.at):
            raise corrupt("a record is longer than its block")
        return count

    def _align(self) -> None:
        self.at = (self.at + 31) & ~31

    def enter(self) -> Bitstream:
        """After NEW_BLOCK: a cursor in that block. This one moves past it."""
        width = self.vbr(4)
        self._align()
        length = self.fixed(32) * 32
        if not 2 <= width <= 32 or self.at + length > self.end:
            raise corrupt("a block does not fit")
        inner = Bitstream(self.data, self.at, self.at + length, width, self.shared)
        inner.abbreviations = self.shared.get(self.block_id, []).copy()
        self.at += length
        return inner

    def next(self) -> int:
        while True:
            number = self.fixed(self.width)
            if number > 3:
                return self._abbreviated(self.abbreviations[number - 4])
            if number == 3:
                code = self.vbr(6)
                self.operands = [self.vbr(6) for _ in range(self._count(6))]
                return code
            if number == 0:
                return END_OF_BLOCK
            if number == 1:
                self.block_id = self.vbr(8)
                return NEW_BLOCK
            self.abbreviations.append(self._abbreviation())

    def next_record(self) -> int:
        """Like `next`, passing over blocks."""
        code = self.next()
        while code == NEW_BLOCK:
            self.enter()
            code = self.next()
        return code

    def read_block_info(self) -> None:
        """In the block that holds the abbreviations of others: each lands in the list last chosen."""
        while (code := self.next_record()) != END_OF_BLOCK:
            if code == _SET_BLOCK_ID:
                self.abbreviations = self.shared.setdefault(self.operands[0], [])

    def _abbreviation(self) -> Abbreviation:
        operands: Abbreviation = []
        for _ in range(self._count(5)):
            if self.fixed(1):
                operands.append((_LITERAL, self.vbr(8)))
                continue
            kind = int(self.fixed(3))
            width = self.vbr(5) if kind == _FIXED or kind == _VBR else 6
            if not _FIXED <= kind <= _BLOB or width > 32 or (kind == _VBR and width == 1):
                raise corrupt("an abbreviation is invalid")
            operands.append((kind, width) if width else (_LITERAL, 0))
        if len(operands) > 256:
            raise corrupt("an abbreviation is too long")
        return operands

    def _scalar(self, kind: int, width: int) -> int:
        if kind == _FIXED:
            return self.fixed(width)
        if kind == _VBR:
            return self.vbr(width)
        return _CHAR6_ALPHABET[self.fixed(6)] if kind == _CHAR6 else width

    def _abbreviated(self, abbreviation: Abbreviation) -> int:
        kind, width = abbreviation[0]
        code = self._scalar(kind, width)
        self.operands = operands = []
        for index in range(1, len(abbreviation)):
            kind, width = abbreviation[index]
            if kind == _ARRAY:
                kind, width = abbreviation[index + 1]
                if kind != _FIXED and kind != _VBR and kind != _CHAR6 and width:
                    raise corrupt("an array has no element type")
                for _ in range(self._count(6)):
                    operands.append(self._scalar(kind, width))
                break
            if kind == _BLOB:
                length = self._count(6)
                self._align()
                self.blob = self.data[self.at >> 3 : (self.at >> 3) + length]
                self.at += length * 8
                self._align()
            else:
                operands.append(self._scalar(kind, width))
        return code

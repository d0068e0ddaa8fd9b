"""Reads the immediates that have fields or names. `immediates` prints them."""

from __future__ import annotations

from typing import Final

from gfxc.binary import immediates as names
from gfxc.binary.assemble_expressions import Symbols
from gfxc.target import counters

_SWIZZLES: Final = ["QUAD_PERM", "BITMASK_PERM", "BROADCAST", "SWAP", "REVERSE", "FFT", "ROTATE"]


def read_immediate(kind: str, symbols: Symbols) -> int:
    """Sixteen bits, by the table's name for their kind. A plain number will do for any kind."""
    tokens = symbols.tokens
    if tokens.peek(1) == "(":
        if kind == "waitcnt":
            return _waitcnt(symbols)
        if kind == "depctr":
            return _depctr(symbols)
        if kind == "delay":
            return _delay(symbols)
        if tokens.accept(kind):
            tokens.take()
            if kind == "swizzle":
                value = _swizzle(symbols)
            else:
                value = _index_mode(symbols) if kind == "gpr_idx" else _named_with_fields(kind, symbols)
            tokens.expect(")")
            return value
    return symbols.number(-0x8000, 0xFFFF, "the immediate") & 0xFFFF


def _read_counts(symbols: Symbols, fields: list[str], limits: list[int]) -> list[int]:
    """Reads `name(count)` to the end of the line. A counter that is not named is at its limit."""
    tokens = symbols.tokens
    counts = limits.copy()
    while tokens.peek():
        index = tokens.choice(fields)
        tokens.expect("(")
        counts[index] = symbols.number(0, limits[index], fields[index])
        tokens.expect(")")
        if not tokens.accept("&"):
            tokens.accept(",")
    return counts


def _waitcnt(symbols: Symbols) -> int:
    vm, exp, lgkm = _read_counts(symbols, names.WAIT_COUNTERS, list(counters.waitcnt_limits(symbols.target)))
    return counters.pack_waitcnt(symbols.target, vm, exp, lgkm)


def _depctr(symbols: Symbols) -> int:
    idle = counters.depctr_waiting_for(symbols.target, 0)
    fields = [field for field in names.DEPENDENCY_COUNTERS if idle >> field[1] & 1]
    counts = _read_counts(symbols, [field[0] for field in fields], [field[2] for field in fields])
    return sum([count << field[1] for count, field in zip(counts, fields, strict=True)])


def _delay(symbols: Symbols) -> int:
    tokens = symbols.tokens
    value = 0
    while True:
        _, first, _, values = names.DELAY_FIELDS[tokens.choice([field[0] for field in names.DELAY_FIELDS])]
        tokens.expect("(")
        value |= tokens.choice(values) << first
        tokens.expect(")")
        if not tokens.accept("|"):
            return value


def _index_mode(symbols: Symbols) -> int:
    value = 0
    while symbols.tokens.peek() != ")":
        value |= 1 << symbols.tokens.choice(names.INDEX_MODES)
        symbols.tokens.accept(",")
    return value


def _argument(symbols: Symbols, lowest: int, highest: int, what: str) -> int:
    symbols.tokens.expect(",")
    return symbols.number(lowest, highest, what)


def _named_with_fields(kind: str, symbols: Symbols) -> int:
    tokens = symbols.tokens
    known = names.immediate_names(kind, symbols.target)
    if tokens.peek() in known:
        value = known[tokens.take()]
    elif tokens.peek().startswith(("HW_REG_", "MSG_")):
        raise tokens.error(f"{tokens.peek()} is not known on {symbols.target.name}")
    else:
        value = symbols.number(0, 63 if kind == "hwreg" else 255, "the id")
    if tokens.peek() != ",":
        return value | 31 << 11 if kind == "hwreg" else value
    if kind == "hwreg":
        return (
            value | _argument(symbols, 0, 31, "the first bit") << 6 | _argument(symbols, 1, 32, "the width") - 1 << 11
        )
    value |= _argument(symbols, 0, 7, "the operation") << 4
    return value | _argument(symbols, 0, 3, "the stream") << 8 if tokens.peek() == "," else value


def _swizzle(symbols: Symbols) -> int:
    tokens = symbols.tokens
    mode = _SWIZZLES[tokens.choice(_SWIZZLES)]
    if mode == "QUAD_PERM":
        return names.QUAD_SWIZZLE | sum([_argument(symbols, 0, 3, "the lane") << 2 * lane for lane in range(4)])
    if mode == "FFT":
        return 0xE000 | _argument(symbols, 0, 31, "the mask")
    if mode == "ROTATE":
        return 0xC000 | _argument(symbols, 0, 1, "the direction") << 10 | _argument(symbols, 0, 31, "the distance") << 5
    offset = tokens.offset
    if mode == "BITMASK_PERM":
        tokens.expect(",")
        letters = tokens.string()
        if len(letters) != 5 or letters.strip(b"01pi"):
            raise tokens.error("the mask must be five of 0, 1, p and i", offset)
        return sum([(0, 32, 1, 1025)[b"01pi".find(letter)] << 4 - place for place, letter in enumerate(letters)])
    group = _argument(symbols, 1 if mode == "SWAP" else 2, 16 if mode == "SWAP" else 32, "the group's size")
    if group & (group - 1):
        raise tokens.error("the group's size must be a power of two", offset)
    if mode == "BROADCAST":
        return 32 - group | _argument(symbols, 0, group - 1, "the lane") << 5
    return 31 | (group if mode == "SWAP" else group - 1) << 10

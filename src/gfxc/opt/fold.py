"""Integer arithmetic on constants, which are held unsigned."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir

# By predicate
SWAPPED: Final = (ir.EQ, ir.NE, ir.ULT, ir.ULE, ir.UGT, ir.UGE, ir.SLT, ir.SLE, ir.SGT, ir.SGE)
INVERSE: Final = (ir.NE, ir.EQ, ir.ULE, ir.ULT, ir.UGE, ir.UGT, ir.SLE, ir.SLT, ir.SGE, ir.SGT)


def signed(value: int, bits: int) -> int:
    return value - (1 << bits) if value >> (bits - 1) else value


def fold_binary(op: int, a: int, b: int, bits: int) -> int | None:
    """The result before wrapping, or None where there is none."""
    if op == ir.ADD:
        return a + b
    if op == ir.SUB:
        return a - b
    if op == ir.MUL:
        return a * b
    if op >= ir.AND:
        return a & b if op == ir.AND else a | b if op == ir.OR else a ^ b
    if op >= ir.SHL:
        if b >= bits:
            return None
        return a << b if op == ir.SHL else a >> b if op == ir.LSHR else signed(a, bits) >> b
    if b == 0:
        return None
    if op == ir.SDIV or op == ir.SREM:
        a, b = signed(a, bits), signed(b, bits)
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return quotient if op == ir.UDIV or op == ir.SDIV else a - quotient * b


def fold_compare(predicate: int, a: int, b: int, bits: int) -> bool:
    if predicate <= ir.NE:
        return (a == b) == (predicate == ir.EQ)
    if predicate >= ir.SGT:
        a, b = signed(a, bits), signed(b, bits)
        predicate -= ir.SGT - ir.UGT
    return a > b if predicate == ir.UGT else a >= b if predicate == ir.UGE else a < b if predicate == ir.ULT else a <= b

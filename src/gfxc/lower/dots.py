"""Finds the four products of two dwords' bytes in a sum, which one instruction adds up."""

from __future__ import annotations

from typing import Final

from gfxc.lower.builder import Builder
from gfxc.lower.dwords import binary, constant_operand
from gfxc.machine.ssa import ADD, AND, ASHR, FIELD_S, FIELD_U, LSHR, MUL, VGPR, Temp

_MOST_TERMS: Final = 24
_NONE: Final = -1


def _byte(temp: Temp) -> int:
    """Twice the place of the byte of args[0] that the value is, plus 1 if it is signed; or _NONE."""
    node = temp.node
    if (node.kind == FIELD_U or node.kind == FIELD_S) and node.imm & ~24 == 8 << 16:
        return (node.imm & 24) >> 2 | (node.kind == FIELD_S)
    if constant_operand(temp, LSHR) == 24 or constant_operand(temp, ASHR) == 24:
        return 6 | (node.kind == ASHR)
    return 0 if constant_operand(temp, AND) == 0xFF else _NONE


def _is_product(temp: Temp) -> bool:
    node = temp.node
    return node.kind == MUL and _byte(node.args[0]) != _NONE and _byte(node.args[0]) >> 1 == _byte(node.args[1]) >> 1


def _sources(product: Temp) -> list[int]:
    """Twice the id of each factor's dword, plus 1 if it is signed."""
    return sorted([2 * factor.node.args[0].id + (_byte(factor) & 1) for factor in product.node.args])


def add_dwords(b: Builder, x: Temp, y: Temp) -> Temp:
    total = binary(b, ADD, x, y)
    newest = y if _is_product(y) else x
    if total.file != VGPR or not _is_product(newest) or not b.has("v_dot4_u32_u8"):
        return total
    sources = _sources(newest)
    name = "v_dot4_i32_iu8" if b.has("v_dot4_i32_iu8") else "v_dot4_i32_i8" if sources[0] & 1 else "v_dot4_u32_u8"
    if name != "v_dot4_i32_iu8" and (sources[0] ^ sources[1]) & 1:
        return total
    found = 0
    addends: list[Temp] = []
    products: list[Temp] = []  # of other dwords
    pending = [x, y]
    for _ in range(2 * _MOST_TERMS):
        if not pending:
            break
        term = pending.pop()
        if term.node.kind == ADD and term.node.block is b.block:
            pending.extend(term.node.args)
        elif not _is_product(term):
            addends.append(term)
        elif _sources(term) != sources or found >> (_byte(term.node.args[0]) >> 1) & 1:
            products.append(term)
        else:
            found |= 1 << (_byte(term.node.args[0]) >> 1)
        if found == 15:
            break
    if found != 15:
        return total
    rest = b.zero
    for term in addends + pending:
        rest = binary(b, ADD, rest, term)
    dot = b.pinned(name, [b.routine.temps[sources[0] >> 1], b.routine.temps[sources[1] >> 1], rest])
    if name == "v_dot4_i32_iu8":
        dot.neg = sources[0] & 1 | (sources[1] & 1) << 1
    total = dot.defs[0]
    for term in products:
        total = binary(b, ADD, total, term)
    return total

"""Booleans as lane masks: comparisons, logic and selection. The bits of inactive lanes mean nothing."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.lower.builder import Builder
from gfxc.lower.dwords import binary
from gfxc.machine.ssa import (
    ALL_ONES,
    AND,
    COMPARE,
    COMPARE_I32,
    CONSTANT,
    COPY,
    MASK_AND,
    MASK_AND_NOT,
    MASK_NOT,
    MASK_OR,
    MASK_XOR,
    NO_OP,
    SELECT,
    SGPR,
    UNDEFINED,
    VGPR,
    Temp,
    any_vector,
    fits_unsigned,
    same_temps,
)
from gfxc.opt.fold import SWAPPED, fold_compare


def known_mask(b: Builder, truth: bool) -> list[Temp]:
    return b.all_lanes if truth else b.no_lanes


def compare_node(b: Builder, predicate: int, type: int, args: list[Temp]) -> list[Temp]:
    mask = b.generic(COMPARE, args, SGPR, b.mask_dwords, predicate | type)
    if not any_vector(args):
        mask[0].agrees = True
    return mask


def compare(b: Builder, predicate: int, x: Temp, y: Temp) -> list[Temp]:
    """Of two dwords, by one of the IR's integer predicates."""
    if x.file == UNDEFINED or y.file == UNDEFINED:
        return compare(b, predicate, b.zero if x.file == UNDEFINED else x, b.zero if y.file == UNDEFINED else y)
    if x is y:
        return known_mask(b, fold_compare(predicate, 0, 0, 32))
    if x.file == CONSTANT:
        if y.file == CONSTANT:
            return known_mask(b, fold_compare(predicate, x.value, y.value, 32))
        return compare(b, SWAPPED[predicate], y, x)
    if y.file == CONSTANT:
        node = x.node
        if node.kind == SELECT and len(node.defs) == 1 and node.args[0].file == node.args[1].file == CONSTANT:
            if_set = known_mask(b, fold_compare(predicate, node.args[0].value, y.value, 32))
            if_clear = known_mask(b, fold_compare(predicate, node.args[1].value, y.value, 32))
            return select_mask(b, node.args[2:], if_set, if_clear)
        most = x.zeros ^ ALL_ONES
        if predicate <= ir.NE:
            if y.value & x.zeros:
                return known_mask(b, predicate == ir.NE)
        elif predicate <= ir.ULE or most >> 31 == 0:
            truth = fold_compare(predicate, 0, y.value, 32)
            if truth == fold_compare(predicate, most, y.value, 32):
                return known_mask(b, truth)
    return compare_node(b, predicate, COMPARE_I32, [x, y])


def mask_not(b: Builder, x: list[Temp]) -> list[Temp]:
    if x[0].file >= CONSTANT:
        return known_mask(b, x[0] is b.zero)
    if x[0].node.kind == MASK_NOT:
        return x[0].node.args.copy()
    result = b.generic(MASK_NOT, x.copy(), SGPR, b.mask_dwords)
    result[0].agrees = x[0].agrees
    return result


def mask_logic(b: Builder, kind: int, x: list[Temp], y: list[Temp]) -> list[Temp]:
    """MASK_AND, MASK_OR or MASK_XOR."""
    if x[0].file >= CONSTANT:
        x, y = y, x
    if y[0].file >= CONSTANT:
        if y[0] is b.ones:
            return x if kind == MASK_AND else y if kind == MASK_OR else mask_not(b, x)
        return b.no_lanes if kind == MASK_AND else x
    if x[0] is y[0]:
        return b.no_lanes if kind == MASK_XOR else x
    if kind == MASK_AND and MASK_NOT in (x[0].node.kind, y[0].node.kind):
        if y[0].node.kind != MASK_NOT:
            x, y = y, x
        kind = MASK_AND_NOT
        y = y[0].node.args
    result = b.generic(kind, x + y, SGPR, b.mask_dwords)
    if x[0].agrees and y[0].agrees:
        result[0].agrees = True
    return result


def select_mask(b: Builder, mask: list[Temp], if_set: list[Temp], if_clear: list[Temp]) -> list[Temp]:
    if if_set[0] is if_clear[0]:
        return if_set
    if if_set[0] is b.ones:
        return mask_logic(b, MASK_OR, mask, if_clear)
    if if_clear[0] is b.ones:
        return mask_logic(b, MASK_OR, mask_not(b, mask), if_set)
    taken = mask_logic(b, MASK_AND, mask, if_set)
    return mask_logic(b, MASK_OR, taken, mask_logic(b, MASK_AND, if_clear, mask_not(b, mask)))


def select(b: Builder, mask: list[Temp], if_set: list[Temp], if_clear: list[Temp]) -> list[Temp]:
    if mask[0].file >= CONSTANT:
        return if_set if mask[0] is b.ones else if_clear
    if mask[0].node.kind == MASK_NOT:
        return select(b, mask[0].node.args, if_clear, if_set)
    if len(if_set) == 2 and mask[0].agrees and not same_temps(if_set, if_clear):
        if if_set[0].file == if_set[1].file == if_clear[0].file == if_clear[1].file == SGPR:
            return b.generic(SELECT, if_set + if_clear + mask, SGPR, 2)
    return [select_dword(b, mask, if_set[index], if_clear[index]) for index in range(len(if_set))]


def select_dword(b: Builder, mask: list[Temp], if_set: Temp, if_clear: Temp) -> Temp:
    if mask[0].file >= CONSTANT:
        return if_set if mask[0] is b.ones else if_clear
    if mask[0].node.kind == MASK_NOT:
        return select_dword(b, mask[0].node.args, if_clear, if_set)
    if if_set is if_clear or if_clear.file == UNDEFINED:
        return if_set
    if if_set.file == UNDEFINED:
        return if_clear
    test = mask[0].node
    if if_set is b.one and if_clear is b.zero and test.kind == COMPARE and test.imm == ir.NE | COMPARE_I32:
        if test.args[1] is b.zero and fits_unsigned(test.args[0], 1):
            return test.args[0]
    file = SGPR if mask[0].agrees and if_set.file != VGPR and if_clear.file != VGPR else VGPR
    args = [if_set, if_clear]
    args.extend(mask)
    result = b.generic(SELECT, args, file, 1)[0]
    result.zeros |= if_set.zeros & if_clear.zeros
    result.signs = max(result.signs, min(if_set.signs, if_clear.signs))
    return result


def mask_to_bit(b: Builder, mask: list[Temp]) -> Temp:
    return select_dword(b, mask, b.one, b.zero)


def bit_to_mask(b: Builder, bit: Temp) -> list[Temp]:
    """By the lowest bit alone."""
    node = bit.node
    if node.kind == SELECT and len(node.defs) == 1 and node.args[0].file == node.args[1].file == CONSTANT:
        if_set = known_mask(b, node.args[0].value & 1 != 0)
        return select_mask(b, node.args[2:], if_set, known_mask(b, node.args[1].value & 1 != 0))
    return compare(b, ir.NE, binary(b, AND, bit, b.one), b.zero)


def both(b: Builder, x: list[Temp], y: list[Temp]) -> list[Temp]:
    return mask_logic(b, MASK_AND, x, y)


def either(b: Builder, x: list[Temp], y: list[Temp]) -> list[Temp]:
    return mask_logic(b, MASK_OR, x, y)


def active_only(b: Builder, mask: list[Temp]) -> list[Temp]:
    """With the bits of the lanes that are now inactive cleared."""
    if mask[0] is b.zero or _is_clean(b, mask[0], 3):
        return mask
    exec = b.routine.exec
    if mask[0] is b.ones:
        node = b.place(COPY, NO_OP, exec.copy())
    elif mask[0].node.kind == MASK_NOT:
        node = b.place(MASK_AND_NOT, NO_OP, exec + mask[0].node.args)
    else:
        node = b.place(MASK_AND, NO_OP, exec + mask)
    return b.routine.define(node, SGPR, b.mask_dwords)


def _is_clean(b: Builder, mask: Temp, depth: int) -> bool:
    """The vector unit's comparisons give 0 for inactive lanes."""
    node = mask.node
    if node.block is not b.block or depth == 0:
        return False
    if node.kind == COMPARE:
        return any_vector(node.args)
    if not MASK_AND <= node.kind <= MASK_AND_NOT:
        return False
    first = _is_clean(b, node.args[0], depth - 1)
    if node.kind == MASK_AND_NOT:
        return first
    second = _is_clean(b, node.args[-b.mask_dwords], depth - 1)
    return first or second if node.kind == MASK_AND else first and second

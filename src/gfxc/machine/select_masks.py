"""Selection for comparisons, lane masks and what reads them.

SCC is never kept: a scalar selection or branch repeats its comparison directly before itself.
"""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.machine.rewriter import Rewriter
from gfxc.machine.ssa import (
    AND,
    COMPARE,
    COMPARE_F16,
    COMPARE_I32,
    COMPARE_I64,
    CONSTANT,
    MASK_AND,
    MASK_NOT,
    MASK_TEST,
    SELECT,
    SGPR,
    Node,
    Temp,
    any_vector,
    bit_length,
    is_constant,
)
from gfxc.opt.fold import INVERSE

_INTEGER: Final = "eq_u ne_u gt_u ge_u lt_u le_u gt_i ge_i lt_i le_i".split()
_FLOAT: Final = "f eq gt ge lt le lg o u nlg nle nlt nge ngt neq tru".split()
_WIDTHS: Final = ["32", "64", "16", "_f16", "_f32", "_f64"]  # by the COMPARE_ types
_LOGIC: Final = ["s_and", "s_or", "s_xor", "s_andn2"]  # from MASK_AND


def select(r: Rewriter, node: Node) -> None:
    kind = node.kind
    if kind == MASK_NOT:
        inner = node.args[0].node
        if not r.only_use(node.args[0], COMPARE):
            r.rename(node, "s_not" + r.mask_suffix)
            return
        r.become(node, "s_not_b32", inner.args.copy())
        node.imm = inner.imm ^ 15 if inner.imm >= COMPARE_F16 else inner.imm & ~15 | INVERSE[inner.imm & 15]
        _compare(r, node)
    elif kind == COMPARE:
        _compare(r, node)
    elif kind == SELECT:
        _select(r, node)
    elif kind == MASK_TEST:
        if not _set_scc(r, node.args):
            node.block.branch = "s_cbranch_scc0"
        _replace_by_last(r, node)
    else:
        r.rename(node, _LOGIC[kind - MASK_AND] + r.mask_suffix)


def _replace_by_last(r: Rewriter, node: Node) -> None:
    last = r.earlier.pop()
    for temp in node.args:
        temp.uses -= 1
    node.kind, node.op, node.args, node.widths, node.defs = last.kind, last.op, last.args, last.widths, last.defs
    for temp in node.defs:
        temp.node = node


def _scalar_unit_compares(r: Rewriter, compare: Node) -> bool:
    type = compare.imm & ~15
    if any_vector(compare.args) or type > COMPARE_I64:
        return False
    predicate = compare.imm & 15
    return type == COMPARE_I32 or (predicate <= ir.ULE and (predicate > ir.NE or r.has("s_cmp_eq_u64")))


def _compare(r: Rewriter, node: Node) -> None:
    if _scalar_unit_compares(r, node):
        constants = [r.routine.constant(-1)] * r.mask_dwords + [r.routine.constant(0)] * r.mask_dwords
        r.become(node, "s_cselect" + r.mask_suffix, constants if _scalar_compare(r, node) else constants[::-1])
    else:
        names = _FLOAT if node.imm >= COMPARE_F16 else _INTEGER
        r.rename(node, "v_cmp_" + names[node.imm & 15] + _WIDTHS[node.imm >> 4])


def _scalar_compare(r: Rewriter, compare: Node) -> bool:
    """Put its result in SCC; or the opposite, and say False."""
    predicate = compare.imm & 15
    args = compare.args
    if len(args) == 4 and predicate > ir.NE:
        if predicate == ir.UGT or predicate == ir.ULE:
            args = args[2:] + args[:2]
        r.prepend("s_sub_u32", args[0::2], SGPR, 1)
        r.prepend("s_subb_u32", args[1::2], SGPR, 1)
        return predicate == ir.ULT or predicate == ir.UGT
    if len(args) == 2 and predicate <= ir.NE and is_constant(args[1], 0) and r.only_use(args[0], AND):
        bit = args[0].node.args[1]
        if bit.file == CONSTANT and bit.value & (bit.value - 1) == 0:
            r.prepend("s_bitcmp1_b32", [args[0].node.args[0], r.routine.constant(bit_length(bit.value) - 1)], SGPR, 0)
            return predicate == ir.NE
    name = "lg_u" if predicate == ir.NE else _INTEGER[predicate]
    r.prepend("s_cmp_" + name + _WIDTHS[compare.imm >> 4], args.copy(), SGPR, 0)
    return True


def _set_scc(r: Rewriter, mask: list[Temp]) -> bool:
    """To whether the active lanes, which agree, have their bits set; or to the opposite, and say False."""
    node = mask[0].node
    if node.kind == MASK_NOT:
        return not _set_scc(r, node.args)
    if node.kind == COMPARE:
        if _scalar_unit_compares(r, node):
            return _scalar_compare(r, node)
        if node.block is r.block and r.has("s_cmp_lg_u64"):
            zero = [r.routine.constant(0)] * r.mask_dwords
            r.prepend("s_cmp_lg_u32" if r.mask_dwords == 1 else "s_cmp_lg_u64", mask + zero, SGPR, 0)
            return True
    r.prepend("s_and" + r.mask_suffix, mask + r.routine.exec, SGPR, r.mask_dwords)
    return True


def _select(r: Rewriter, node: Node) -> None:
    size = len(node.defs)
    if_set, if_clear, mask = node.args[:size], node.args[size : 2 * size], node.args[2 * size :]
    if node.defs[0].file != SGPR:
        r.become(node, "v_cndmask_b32", if_clear + if_set + mask)
    else:
        name = "s_cselect_b32" if size == 1 else "s_cselect_b64"
        r.become(node, name, if_set + if_clear if _set_scc(r, mask) else if_clear + if_set)

"""Where the same work is done twice and the results end up side by side, one packed instruction does it."""

from __future__ import annotations

from typing import Final

from gfxc.machine.modifiers import trace_half
from gfxc.machine.rewriter import Rewriter
from gfxc.machine.ssa import (
    CONSTANT,
    CONTRACT,
    FADD,
    FSUB,
    NO_OP,
    NO_TEMPS,
    PERMUTE,
    SELECT,
    VGPR,
    XOR,
    Node,
    Temp,
    operand_widths,
)
from gfxc.target import isa
from gfxc.target.op import PSEUDO, TRANSCENDENTAL, VALU

_PACKED: Final = {
    "v_add_f16": "v_pk_add_f16", "v_mul_f16": "v_pk_mul_f16", "v_fma_f16": "v_pk_fma_f16",
    "v_min_f16": "v_pk_min_f16", "v_max_f16": "v_pk_max_f16", "v_sub_f16": "v_pk_add_f16",
    "v_min_i16": "v_pk_min_i16", "v_max_i16": "v_pk_max_i16", "v_min_u16": "v_pk_min_u16", "v_max_u16": "v_pk_max_u16",
}  # fmt: skip
_PACKED_FLOATS: Final = {"v_add_f32": "v_pk_add_f32", "v_mul_f32": "v_pk_mul_f32", "v_fma_f32": "v_pk_fma_f32"}
_DEEPEST: Final = 6
_LONGEST: Final = 130  # chain of floats
_LOW_HALVES: Final = 0x05040100


def pack_work(r: Rewriter, node: Node, low: Temp, high: Temp) -> bool:
    """For a node that joins the low halves of two values. The new nodes are left for selection."""
    if not _are_twins(r, low, high, False) or _gain(r, low, high, _DEEPEST) < 0:
        return False
    packed = _packed(r, low, high, _DEEPEST).node
    r.unselected.pop()
    for temp in node.args:
        temp.uses -= 1
    node.kind, node.op, node.args, node.imm, node.flags = packed.kind, packed.op, packed.args, 0, packed.flags
    return True


def _are_twins(r: Rewriter, low: Temp, high: Temp, are_floats: bool) -> bool:
    first, second = low.node, high.node
    packed = _PACKED_FLOATS if are_floats else _PACKED
    if first.op is not second.op or first.op.name not in packed or low.uses != 1 or high.uses != 1:
        return False
    if (first.flags | second.flags) & ~CONTRACT or r.routine.has_whole_wave_code:
        return False
    for node in (first, second):
        if node.block is not r.block or node.bits | node.neg | node.abs | node.op_sel or node.sdwa or node.dpp:
            return False
    return r.has(packed[first.op.name])


def _gain(r: Rewriter, low: Temp, high: Temp, depth: int) -> int:
    """The instructions saved by having the two values in one dword."""
    if depth and _are_twins(r, low, high, False):
        others = high.node.args
        return 1 + sum([_gain(r, temp, others[index], depth - 1) for index, temp in enumerate(low.node.args)])
    if low.file == CONSTANT and high.file == CONSTANT:
        return 0
    sources = [place >> 2 for place in trace_half(low, 0, False)]
    return 0 if any([place >> 2 in sources for place in trace_half(high, 0, False)]) else -1


def _packed(r: Rewriter, low: Temp, high: Temp, depth: int) -> Temp:
    if low.file == CONSTANT and high.file == CONSTANT:
        return r.routine.constant(low.value & 0xFFFF | high.value << 16)
    if not depth or not _are_twins(r, low, high, False):
        return r.add_unselected(PERMUTE, NO_OP, [high, low], _LOW_HALVES, VGPR)
    first, second = low.node, high.node
    args = [_packed(r, temp, second.args[index], depth - 1) for index, temp in enumerate(first.args)]
    kind = first.kind
    if kind == FSUB:
        kind = FADD
        args[1] = r.add_unselected(XOR, NO_OP, [args[1], r.routine.constant(0x80008000)], 0, VGPR)
    result = r.add_unselected(kind, isa.op(_PACKED[first.op.name]), args, 0, VGPR)
    result.node.flags = first.flags & second.flags
    return result


def pack_stored_floats(r: Rewriter, store: Node) -> None:
    """The floats that a store takes are in pairs of registers anyway."""
    data = store.args[-store.widths[-1] :]
    for index in range(0, len(data) - 1, 2):
        if (
            _are_twins(r, data[index], data[index + 1], True)
            and _float_gain(r, data[index], data[index + 1], _LONGEST) > 0
        ):
            _pack_floats(r, data[index], data[index + 1], _LONGEST)


def _float_gain(r: Rewriter, low: Temp, high: Temp, depth: int) -> int:
    if depth and _are_twins(r, low, high, True):
        others = high.node.args
        return 1 + sum([_float_gain(r, temp, others[index], depth - 1) for index, temp in enumerate(low.node.args)])
    if low is high:
        return 0
    defs = low.node.defs
    if len(defs) == len(high.node.defs) == 1 and low.file == high.file == VGPR:
        return 0 if low.node.op.unit == high.node.op.unit == VALU or low.node.kind == high.node.kind == SELECT else -2
    is_pair = low.node is high.node and low.node.op.unit != PSEUDO and defs.index(low) ^ 1 == defs.index(high)
    return 0 if is_pair else -2


def _pack_through(r: Rewriter, low: Temp, high: Temp, depth: int) -> None:
    """Two estimates, such as of roots, stay apart, but what they start from may be packed."""
    first, second = low.node, high.node
    if first.op is not second.op or not first.op.flags & TRANSCENDENTAL or low.uses != 1 or high.uses != 1:
        return
    if first.block is not r.block or second.block is not r.block or len(first.args) != 1 or first.flags | second.flags:
        return
    x, y = first.args[0], second.args[0]
    if first.dpp is None and second.dpp is None and _are_twins(r, x, y, True) and _float_gain(r, x, y, depth) > 0:
        _pack_floats(r, x, y, depth)
        for temp in (low, high):
            old = temp.node
            temp.node = old.twin(r.block)
            temp.node.defs = old.defs
            old.args = old.defs = NO_TEMPS
            r.unselected.append(temp.node)


def _pack_floats(r: Rewriter, low: Temp, high: Temp, depth: int) -> None:
    first, second = low.node, high.node
    args: list[Temp] = []
    for index, temp in enumerate(first.args):
        if depth > 1 and _are_twins(r, temp, second.args[index], True):
            _pack_floats(r, temp, second.args[index], depth - 1)
        elif depth > 2:
            _pack_through(r, temp, second.args[index], depth - 2)
        args.extend([temp, second.args[index]])
    node = Node(first.kind, isa.op(_PACKED_FLOATS[first.op.name]), args, 0, r.block)
    node.widths = operand_widths(node.op, r.mask_dwords)
    node.flags = first.flags & second.flags
    node.position = first.position
    node.defs = [low, high]
    low.node = high.node = node
    first.args = second.args = first.defs = second.defs = NO_TEMPS
    r.unselected.append(node)

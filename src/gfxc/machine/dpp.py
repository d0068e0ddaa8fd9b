"""Folds a move between lanes into the instruction that reads it."""

from __future__ import annotations

from gfxc.machine.rewriter import Rewriter
from gfxc.machine.ssa import MACHINE, VGPR, Node
from gfxc.target import isa
from gfxc.target import op as ops


def fold_lane_move(r: Rewriter, node: Node) -> None:
    """Only moves that write every lane have one source."""
    args = node.args
    for index in range(len(args)):
        move = args[index].node
        if move.dpp is not None and move.op.flags & ops.CROSS_LANE and len(move.args) == 1:
            op = isa.reversed_op(node.op) if index else node.op
            if op is not None and r.only_use(args[index], MACHINE) and _takes_dpp(r, node, op):
                r.replace_arg(node, index, move.args[0])
                if index:
                    args.reverse()
                node.op = op
                node.dpp = move.dpp
                return


def _takes_dpp(r: Rewriter, node: Node, op: ops.Op) -> bool:
    if node.dpp is not None or node.sdwa is not None or node.neg | node.abs | node.op_sel | node.bits:
        return False
    if len(node.args) > 2 or len(node.defs) != 1 or op.flags & (ops.CROSS_LANE | ops.TIED):
        return False
    for slot in op.dsts + op.srcs:
        if slot.type != ops.B32 and slot.type != ops.F32:
            return False
    for temp in node.args:
        if temp.file != VGPR and temp.node.dpp is None:
            return False
    return isa.has_short_form(r.target, op) and isa.encoding(r.target, op).abilities & ops.HAS_DPP != 0

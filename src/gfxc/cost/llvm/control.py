"""Branches, returns and phis."""

from __future__ import annotations

from gfxc.cost.kinds import CODE_SIZE, SIZE_LATENCY, THROUGHPUT
from gfxc.cost.llvm.context import Context
from gfxc.ir import opcodes as ir
from gfxc.ir.values import Value


def _counts_size(context: Context) -> bool:
    return context.kind in (CODE_SIZE, SIZE_LATENCY)


def phi_cost(context: Context) -> int:
    return 1 if context.kind == THROUGHPUT else 0


def conditional_branch_cost(context: Context) -> int:
    """With the changes to EXEC that go with it."""
    return 5 if _counts_size(context) else 7


def terminator_cost(context: Context, terminator: Value) -> int:
    if terminator.op == ir.SWITCH:
        return len(terminator.blocks) * (1 + conditional_branch_cost(context))
    if terminator.op == ir.BR and terminator.args:
        return conditional_branch_cost(context)
    if terminator.op == ir.UNREACHABLE or _counts_size(context):
        return 1
    return 4 if terminator.op == ir.BR else 10

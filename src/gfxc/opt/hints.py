"""Intrinsics that only speak to an optimiser."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import VOID
from gfxc.ir.values import Call, Function, const_int, poison
from gfxc.opt.edit import remove, replace, resolve, sweep

_IDENTITIES: Final = (
    "expect", "expect.with.probability", "launder.invariant.group", "strip.invariant.group", "ssa.copy", "annotation",
    "ptr.annotation",
)  # fmt: skip
HINTS: Final = frozenset(_IDENTITIES + (
    "lifetime.start", "lifetime.end", "invariant.start", "invariant.end", "assume", "experimental.noalias.scope.decl",
    "donothing", "sideeffect", "var.annotation", "pseudoprobe", "prefetch", "fake.use",
    "experimental.convergence.anchor", "experimental.convergence.entry", "experimental.convergence.loop",
))  # fmt: skip
QUERIES: Final = ("is.constant", "objectsize")


def drop_hints(function: Function) -> None:
    for block in function.body:
        for value in block.instructions:
            if isinstance(value, Call) and value.intrinsic in HINTS:
                if value.type.kind == VOID:
                    remove(value)
                else:
                    replace(value, value.args[0] if value.intrinsic in _IDENTITIES else poison(value.type))
    sweep(function)


def answer_queries(function: Function) -> None:
    """Best left until after inlining, which may make an argument constant."""
    for block in function.body:
        for value in block.instructions:
            if isinstance(value, Call):
                if value.intrinsic == "is.constant":
                    replace(value, const_int(value.type, int(resolve(value.args[0]).op <= ir.POISON)))
                elif value.intrinsic == "objectsize":
                    wants_minimum = value.args[1].imm != 0
                    replace(value, const_int(value.type, 0 if wants_minimum else -1))
    sweep(function)

"""The branches that lanes of a wave may take differently, and where the difference comes from."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir.values import Call, Function, Value
from gfxc.lower.divergence import DIVERGENT, Divergence
from gfxc.report.model import Branch
from gfxc.report.places import Places

_CAUSES = {
    ir.ARGUMENT: "an argument, which each lane passes for itself",
    ir.LOAD: "a load that may be from private memory",
    ir.ATOMICRMW: "the result of an atomic",
    ir.CMPXCHG: "the result of an atomic",
    ir.PHI: "a value that depends on the path each lane took",
}


def divergent_branches(function: Function, divergence: Divergence, places: Places) -> list[Branch]:
    origins: dict[Value, Value] = {each: each for each in function.arguments if divergence.levels[each.id] == DIVERGENT}
    branches = []
    for block in function.body:
        for value in block.instructions:
            if divergence.levels[value.id] == DIVERGENT:
                operands = [] if value.op in (ir.ATOMICRMW, ir.CMPXCHG) else value.args
                origins[value] = next((origins[each] for each in operands if each in origins), value)
        branch, loop = block.terminator, block.loop
        if len(branch.blocks) == 2 and branch in origins:
            leaves_loop = loop is not None and any(each.index > loop.latch.index for each in branch.blocks)
            place = places.of(branch) if places.of(branch).id else places.of(branch.args[0])
            origin = origins[branch]
            branches.append(Branch(place, leaves_loop, _cause(origin), places.of(origin)))
    return branches


def _cause(origin: Value) -> str:
    if isinstance(origin, Call):
        if origin.intrinsic.startswith("amdgcn.workitem.id"):
            return "the work-item's id"
        return f"the result of llvm.{origin.intrinsic}" if origin.intrinsic else "the result of a call"
    return _CAUSES.get(origin.op, "a value from a loop that lanes leave at different times")

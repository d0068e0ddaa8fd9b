"""What is wrong with a function, in words."""

from __future__ import annotations

from gfxc.binary.printer import inst_text
from gfxc.check.functions import Function
from gfxc.machine.finish import find_faults
from gfxc.machine.footprint import Code
from gfxc.machine.inst import Inst
from gfxc.target.registers import AGPR0, VGPR0


def faults(function: Function) -> list[str]:
    """A paragraph for each fault, in the order of the code."""
    found = _registers_beyond_descriptor(function)
    for finding in find_faults(function.blocks, function.target, function.is_kernel):
        lines = [
            f"{_place(function, finding.second)}: {finding.problem}",
            "  first:  " + (_shown(function, finding.first) if finding.first else "a load in the caller"),
            "  then:   " + _shown(function, finding.second),
            "  cure:   " + "; ".join(inst_text(inst, function.target) for inst in finding.cure),
        ]
        found.append((function.offsets[finding.second], "\n".join(lines)))
    return [text for _, text in sorted(found)]


def _place(function: Function, inst: Inst) -> str:
    name = function.name if function.name.isprintable() else repr(function.name)
    return f"{name}+{function.offsets[inst]:#x}"


def _shown(function: Function, inst: Inst) -> str:
    if inst not in function.offsets:
        return "the cure of an earlier fault"
    text = inst.op.name if inst.target else inst_text(inst, function.target)
    return f"{text}  ; +{function.offsets[inst]:#x}"


def _registers_beyond_descriptor(function: Function) -> list[tuple[int, str]]:
    descriptor = function.descriptor
    if descriptor is None:
        return []
    lines = [line for block in Code(function.blocks, function.target, True).lines for line in block]
    found = []
    for file, shift, allowed in (("VGPRs", 0, descriptor.vgprs), ("AGPRs", AGPR0 - VGPR0, descriptor.agprs)):
        needs = [((line.vector_reads | line.vector_writes) >> shift) % (1 << 256) for line in lines]
        needed = max(needs, default=0).bit_length()
        if needed > allowed:
            inst = lines[needs.index(max(needs))].inst
            problem = f"{_place(function, inst)}: the descriptor gives {allowed} {file}"
            text = f"{problem}\n  but:    {_shown(function, inst)}\n  cure:   declare {needed}"
            found.append((function.offsets[inst], text))
    return found

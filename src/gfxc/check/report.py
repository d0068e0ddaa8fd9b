"""Everything that is wrong with the functions of a code object."""

from __future__ import annotations

from gfxc.binary.printer import inst_text
from gfxc.check.descriptors import Needs, descriptor_faults
from gfxc.check.faults import Fault, shown
from gfxc.check.functions import Function
from gfxc.check.operands import operand_faults
from gfxc.machine.finish import find_faults


def report(functions: list[Function]) -> list[str]:
    """A paragraph for each fault, in the order of the code."""
    needs = {function: Needs(function) for function in functions}
    paragraphs = []
    for function in functions:
        faults = descriptor_faults(function, needs) + operand_faults(function) + _timing_faults(function)
        paragraphs += [fault.text(function) for fault in sorted(faults)]
    return paragraphs


def _timing_faults(function: Function) -> list[Fault]:
    faults = []
    for finding in find_faults(function.blocks, function.target, function.is_kernel, fences=True):
        details = [
            ("first", shown(function, finding.first) if finding.first else "a load in the caller"),
            ("then", shown(function, finding.second)),
            ("cure", "; ".join(inst_text(inst, function.target) for inst in finding.cure)),
        ]
        faults.append(Fault(function.offsets[finding.second], finding.problem, details))
    return faults

"""One thing that is wrong with a function, in words."""

from __future__ import annotations

from dataclasses import dataclass

from gfxc.binary.printer import inst_text
from gfxc.check.functions import Function
from gfxc.machine.inst import Inst


@dataclass(order=True)
class Fault:
    offset: int  # in the function
    problem: str
    details: list[tuple[str, str]]  # each with its label; the cure is the last

    def text(self, function: Function) -> str:
        head = f"{_name(function)}+{self.offset:#x}: {self.problem}"
        return "\n".join([head, *(f"  {label + ':':8}{detail}" for label, detail in self.details)])


def shown(function: Function, inst: Inst) -> str:
    """An instruction with its place."""
    if inst not in function.offsets:
        return "the cure of an earlier fault"
    text = inst.op.name if inst.target else inst_text(inst, function.target)
    return f"{text}  ; {_name(function)}+{function.offsets[inst]:#x}"


def _name(function: Function) -> str:
    return function.name if function.name.isprintable() else repr(function.name)

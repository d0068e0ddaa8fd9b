"""Refusals of intrinsics that a processor lacks, which say who has them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from gfxc.errors import Error
from gfxc.ir.values import Call
from gfxc.lower.context import Context
from gfxc.target import isa
from gfxc.target.op import Op
from gfxc.target.processors import PROCESSORS, Target

# By the start of the name after "amdgcn."
_GRAPHICS: Final = (
    "call.whole.wave", "cs.chain", "ds.add.gs.", "ds.sub.gs.", "ds.bvh.", "exp.", "implicit.buffer.ptr", "init.",
    "interp.", "kill", "lds.direct.", "lds.param.", "live.mask", "pops.", "ps.live", "reloc.constant", "s.alloc.vgpr",
    "s.wait.event", "set.inactive.chain.", "softwqm", "strict.wqm", "wqm",
)  # fmt: skip
_INTERNAL: Final = ("if.", "else.", "loop.", "end.cf.")


def unsupported(cx: Context, name: str) -> Error:
    """For an intrinsic that is lowered for no processor."""
    short = name.removeprefix("amdgcn.") + "."
    if not name.startswith("amdgcn."):
        return cx.refusal(f"the intrinsic llvm.{name} is not supported")
    if short.startswith(_GRAPHICS):
        return cx.refusal(f"llvm.{name} is for graphics shaders, which are not supported")
    if short.startswith(_INTERNAL):
        return cx.refusal(f"llvm.{name} is private to LLVM's code generator: compile the IR from before its passes")
    return cx.refusal(f"llvm.{name} is for gfx1250 or later, which is not supported")


def lacking(cx: Context, has_it: Callable[[Target], bool], form: str = "") -> Error:
    """For the intrinsic being lowered, or for a `form` of it such as "with 16 bytes"."""
    call = cx.instruction
    assert isinstance(call, Call)
    runs: list[list[str]] = [[]]
    for name in PROCESSORS:
        if not name.endswith("generic") and has_it(Target(name)):
            runs[-1].append(name)
        elif runs[-1]:
            runs.append([])
    others = ", ".join([f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(run) for run in runs if run])
    if not others and not form:
        return unsupported(cx, call.intrinsic)
    what = f"llvm.{call.intrinsic} {form}".rstrip()
    if not others:
        return cx.refusal(f"no supported processor has {what}")
    return cx.refusal(f"{cx.target.name} does not have {what}; these do: {others}")


def first_available(cx: Context, candidates: list[Op], form: str = "") -> Op:
    for op in candidates:
        if isa.has(cx.target, op):
            return op
    raise lacking(cx, lambda target: any([isa.has(target, each) for each in candidates]), form)


def require(cx: Context, instruction: str, form: str = "") -> Op:
    return first_available(cx, [isa.op(instruction)], form)


def require_feature(cx: Context, feature: str) -> None:
    if not cx.target.has(feature):
        raise lacking(cx, lambda target: target.has(feature))

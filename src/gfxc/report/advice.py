"""Advice that is known to work: each change is made to the IR, which is then compiled again."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gfxc.api import Code
from gfxc.errors import Error
from gfxc.ir import opcodes as ir
from gfxc.ir.values import Attributes, Function, Metadata, Module
from gfxc.ir.workgroup import flat_size_range, required_size
from gfxc.lower.data import symbol_name
from gfxc.options import Observer
from gfxc.report.model import Advice, Build
from gfxc.report.places import number_apart
from gfxc.report.recorder import looping_atomics

_SIZE = "amdgpu-flat-work-group-size"
_WAVES = "amdgpu-waves-per-eu"
_SIZES = (512, 256, 64)
_PROMISES = {
    "amdgpu.no.remote.memory": "the memory is on this GPU",
    "amdgpu.no.fine.grained.memory": "the memory is not fine-grained",
    "amdgpu.ignore.denormal.mode": "denormals may be flushed",
}
_REMOTE, _FINE, _DENORMALS = _PROMISES
_MARKS = ((_REMOTE,), (_FINE,), (_DENORMALS,), (_FINE, _DENORMALS))


class Change(NamedTuple):
    """Marks every atomicrmw, or sets an attribute of a kernel; an empty value removes it."""

    text: str
    attribute: str = ""
    value: str = ""
    marks: tuple[str, ...] = ()


class Outcome(NamedTuple):
    spills: int
    loops: int  # of atomics
    waves: int

    def improves_on(self, other: Outcome) -> bool:
        """Fewer spills are worth waves, but waves are not worth spills."""
        return self.loops < other.loops or (self.spills, -self.waves) < (other.spills, -other.waves)


def add_advice(build: Build, code: Code, module: Module, compile_: Callable[[Observer], Code]) -> None:
    """`code` is what `module` gave. One compile tries a change for all the kernels that it may help."""
    kernels = {symbol_name(each): each for each in module.functions if each.is_kernel}
    kernels = {name: kernel for name, kernel in kernels.items() if name in build.functions}
    befores = _outcomes(code, {name: len(build.functions[name].atomic_loops) for name in kernels})
    candidates = {name: list(_changes(kernel, befores[name], build)) for name, kernel in kernels.items()}
    trials: dict[Change, dict[str, Outcome]] = {}
    for name, before in befores.items():
        best: dict[str, Outcome] = {}  # by attribute: a larger change must do better than a smaller one
        for change in candidates[name]:
            if change not in trials:
                trials[change] = _Trial(change, {each for each in kernels if change in candidates[each]}).run(compile_)
            after = trials[change].get(name, before)
            if after.improves_on(best.get(change.attribute, before)):
                best[change.attribute] = after
                build.functions[name].advice.insert(0, Advice(change.text, _effect(before, after)))


def _changes(kernel: Function, before: Outcome, build: Build) -> Iterator[Change]:
    function = build.functions[symbol_name(kernel)]
    assert function.occupancy is not None
    least, most = flat_size_range(kernel)
    if before.spills and not required_size(kernel):
        least = max(least, function.occupancy.workgroup_size if function.run else 1)
        for size in (each for each in _SIZES if least <= each < most):
            how = f'"{_SIZE}"="1,{size}", or __launch_bounds__({size}) in HIP'
            yield Change(f"If workgroups have at most {size} work-items, say so: {how}", _SIZE, f"1,{size}")
    if before.spills and kernel.attributes.has(_WAVES):
        yield Change(f'Remove "{_WAVES}"', _WAVES)
    # With calls, the registers that are saved may be only those assumed for a callee that is not in sight.
    is_limited = function.occupancy.limited_by in (["VGPRs"], ["SGPRs"], ["VGPRs", "SGPRs"])
    if is_limited and not before.spills and not function.makes_calls:
        yield Change(f'Ask for more waves: "{_WAVES}"="{before.waves + 1}"', _WAVES, str(before.waves + 1))
    for marks in _MARKS if before.loops else ():
        promise, names = " and ".join(_PROMISES[mark] for mark in marks), " and ".join(f"!{mark}" for mark in marks)
        yield Change(f"If {promise}, mark the atomics with {names}", marks=marks)


def _outcomes(code: Code, loops: dict[str, int]) -> dict[str, Outcome]:
    return {
        name: Outcome(used.spills, loops[name], used.occupancy) for name, used in code.kernels.items() if name in loops
    }


def _effect(before: Outcome, after: Outcome) -> str:
    changed = zip(("spills", "compare-and-swap loops", "waves"), before, after, strict=True)
    return ", ".join(f"{name} go from {old} to {new}" for name, old, new in changed if old != new)


class _Trial(Observer):
    def __init__(self, change: Change, kernels: set[str]) -> None:
        self.change = change
        self.kernels = kernels
        self.loops: dict[str, int] = {}

    def run(self, compile_: Callable[[Observer], Code]) -> dict[str, Outcome]:
        try:
            return _outcomes(compile_(self), self.loops)
        except Error:  # the change asks for too much
            return {}

    def after(self, name: str, result: object, symbol: str = "") -> None:
        if isinstance(result, Module) and name == "read":
            number_apart(result)
            for function in result.functions:
                self._apply(function)
        elif isinstance(result, Module) and name == "optimise":
            self.loops = {symbol_name(each): len(looping_atomics(result, each)) for each in result.functions}

    def _apply(self, function: Function) -> None:
        _, attribute, value, marks = self.change
        if attribute and symbol_name(function) in self.kernels:
            kept = {key: text for key, text in function.attributes.values.items() if key != attribute}
            function.attributes = Attributes()  # the old set may be shared
            function.attributes.values = kept | {attribute: value} if value else kept
        for block in function.body if marks else ():
            for atomic in (each for each in block.instructions if each.op == ir.ATOMICRMW):
                atomic.metadata = (atomic.metadata or {}) | {mark: Metadata() for mark in marks}

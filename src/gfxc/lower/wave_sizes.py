"""The wave size of each function, in a module whose functions ask for both."""

from __future__ import annotations

from gfxc.ir.values import Function, Module, Value
from gfxc.lower.survey import Survey
from gfxc.target.processors import Target
from gfxc.target.resolve import stated_wave_size


def function_targets(module: Module, surveys: list[Survey], target: Target) -> list[Target]:
    """A function runs in the waves of the kernels that call it, whatever it asks for itself."""
    if not target.mixes_wave_sizes:
        return [target] * len(surveys)
    callees: dict[Value, list[Function]] = {survey.function: survey.callees for survey in surveys}
    sizes: dict[Value, int] = {}
    functions = [survey.function for survey in surveys]
    for root in [each for each in functions if each.is_kernel] + [each for each in functions if not each.is_kernel]:
        size = sizes.setdefault(root, stated_wave_size(root.attributes.get("target-features")) or target.wave_size)
        work = [root]
        while work:
            for callee in callees.get(work.pop(), []):
                if callee not in sizes:
                    sizes[callee] = size
                    work.append(callee)
                elif sizes[callee] != size and callee.body:
                    choice = "choose one with -mattr=+wavefrontsize32 or +wavefrontsize64"
                    raise module.error(callee.position, f"@{callee.name} is called in waves of both sizes: {choice}")
    other = target.with_other_wave_size()
    return [target if sizes[function] == target.wave_size else other for function in functions]

"""From a module of IR to a program of machine code."""

from __future__ import annotations

from gfxc.binary.program import CompiledFunction, Program
from gfxc.ir.float_mode import allow_contraction
from gfxc.ir.values import Module, Value
from gfxc.lower.calls import Callee
from gfxc.lower.data import describe_symbol, lower_variables
from gfxc.lower.function import compile_function
from gfxc.lower.lds import common_addresses, lay_out_lds
from gfxc.lower.survey import Survey
from gfxc.lower.wave_sizes import settle_wave_sizes
from gfxc.opt.pipeline import prepare_module
from gfxc.options import Options
from gfxc.target.processors import Target


def compile_module(module: Module, target: Target, options: Options) -> Program:
    options.observer.after("read", module)
    program = Program(target)
    if "llvm.dbg.cu" in module.named_metadata:
        program.origins = module.origins()
    if options.fp_contract:
        allow_contraction(module)
    prepare_module(module, target, options.opt_level, options.fast_math)
    options.observer.after("optimise", module)
    program.assembly = module.assembly if module.assembly.strip() else ""
    others = settle_wave_sizes(module, target)
    surveys = [Survey(each) for each in module.functions if each.body and each.linkage != "available_externally"]
    layouts = lay_out_lds(module, surveys)
    lower_variables(module, program, common_addresses(module, layouts))
    targets = [others.get(survey.function, target) for survey in surveys]
    callees: dict[Value, Callee] = {}
    compiled: dict[int, CompiledFunction] = {}
    for index in _callees_first(surveys):
        compiled[index] = compile_function(module, surveys[index], layouts[index], callees, targets[index], options)
        program.targets[compiled[index]] = targets[index]
        describe_symbol(compiled[index], surveys[index].function)
        surveys[index].function.release()
    program.functions = [compiled[index] for index in range(len(surveys))]
    return program


def _callees_first(surveys: list[Survey]) -> list[int]:
    """So that a caller knows which registers and inputs its callees use, but for those that lead back to it."""
    numbers: dict[Value, int] = {survey.function: index for index, survey in enumerate(surveys)}
    seen = [False] * len(surveys)
    order: list[int] = []
    stack = list(range(len(surveys) - 1, -1, -1))
    while stack:
        index = stack.pop()
        if index < 0:
            order.append(~index)
        elif not seen[index]:
            seen[index] = True
            stack.append(~index)
            stack.extend([numbers[callee] for callee in surveys[index].callees if callee in numbers])
    return order

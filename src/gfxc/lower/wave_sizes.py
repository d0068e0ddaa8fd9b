"""The wave size of each function, in a module whose functions ask for both."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir.values import Argument, Function, Module, Value
from gfxc.opt.calls import named_by_data
from gfxc.opt.clone import copy_blocks
from gfxc.opt.shape import shape_cfg
from gfxc.target.processors import Target
from gfxc.target.resolve import stated_wave_size


def settle_wave_sizes(module: Module, target: Target) -> dict[Function, Target]:
    """A function runs in the waves of the kernels that call it, so one that both sizes call gets a twin.

    The result has those whose size is not the target's.
    """
    if not target.mixes_wave_sizes:
        return {}
    sizes: dict[Function, int] = {}
    twins: dict[Function, Function] = {}  # each way
    names = {each.name for each in module.functions} | {each.name for each in module.variables}
    functions = [each for each in module.functions if each.body]
    pointed_to = _pointed_to(module, functions)
    pointer_size = 0  # of the waves that call through pointers
    for root in [each for each in functions if each.is_kernel] + [each for each in functions if not each.is_kernel]:
        if root in sizes:
            continue
        size = sizes[root] = stated_wave_size(root.attributes.get("target-features")) or target.wave_size
        work = [root]
        while work:
            for call in [value for block in work.pop().body for value in block.instructions if value.op == ir.CALL]:
                callee = call.args[-1]
                if not isinstance(callee, Function) and callee.op != ir.INLINE_ASM and pointer_size != size:
                    pointer_size = size
                    for reached in pointed_to:
                        if reached not in sizes:
                            work.append(reached)
                        if sizes.setdefault(reached, size) != size:
                            problem = f"@{reached.name} runs in waves of the other size, and this pointer may reach it"
                            choice = "choose one with -mattr=+wavefrontsize32 or +wavefrontsize64"
                            raise module.error(call.position, f"{problem}: {choice}")
                if not isinstance(callee, Function) or not callee.body or callee.is_kernel:
                    continue
                if sizes.get(callee, size) != size:
                    if callee not in twins:
                        twins[callee] = _twin(module, callee, f".wave{size}", names)
                        twins[twins[callee]] = callee
                    call.args[-1] = callee = twins[callee]
                if callee not in sizes:
                    sizes[callee] = size
                    work.append(callee)
    other = target.with_other_wave_size()
    return {function: other for function, size in sizes.items() if size != target.wave_size}


def _pointed_to(module: Module, functions: list[Function]) -> list[Function]:
    constants: list[Value] = []
    for function in functions:
        for block in function.body:
            for value in block.instructions:
                operands = value.args[:-1] if value.op == ir.CALL else value.args
                constants.extend([operand for operand in operands if operand.id < 0])
    return [function for function in named_by_data(module, constants) if not function.is_kernel]


def _twin(module: Module, function: Function, suffix: str, names: set[str]) -> Function:
    twin = Function(function.name + suffix, function.value_type)
    while twin.name in names:
        twin.name += suffix
    names.add(twin.name)
    twin.linkage = "internal"
    twin.position = function.position
    twin.convention = function.convention
    twin.attributes = function.attributes
    twin.result_attributes = function.result_attributes
    values: dict[Value, Value] = {}
    for argument in function.arguments:
        values[argument] = copy = Argument(argument.type, argument.imm)
        copy.attributes = argument.attributes
        twin.arguments.append(copy)
    twin.body = copy_blocks(function.body, values)
    shape_cfg(twin)
    module.functions.append(twin)
    return twin

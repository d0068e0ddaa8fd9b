"""Global constructors and destructors become the two kernels that the runtime launches on loading and unloading."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir.types import POINTER, VOID_TYPE, function_type
from gfxc.ir.values import Attributes, Call, Function, GlobalVariable, Module, Value
from gfxc.opt.builder import Builder


def add_constructor_kernels(module: Module) -> None:
    for variable in module.variables:
        if variable.name == "llvm.global_ctors":
            _add_kernel(module, variable, "init", _by_priority(module, variable))
        elif variable.name == "llvm.global_dtors":
            _add_kernel(module, variable, "fini", _by_priority(module, variable)[::-1])


def _by_priority(module: Module, variable: GlobalVariable) -> list[Value]:
    entries = [] if variable.initializer is None else [each.args for each in variable.initializer.args if each.args]
    for entry in entries:
        if len(entry) < 2 or entry[1].type.kind != POINTER:
            raise module.error(variable.position, f"each entry of @{variable.name} needs a priority and a function")
    order = sorted([(entry[0].imm, index) for index, entry in enumerate(entries) if entry[1].op > ir.POISON])
    return [entries[index][1] for _, index in order]


def _add_kernel(module: Module, variable: GlobalVariable, kind: str, callees: list[Value]) -> None:
    name = f"amdgcn.device.{kind}"
    if not callees or any([function.name == name for function in module.functions]):
        return
    b = Builder()
    b.position = variable.position
    for callee in callees:
        b.add(Call(VOID_TYPE, [callee]))
    b.emit(ir.RET, VOID_TYPE, [])
    kernel = Function(name, function_type(VOID_TYPE, []))
    kernel.position = variable.position
    kernel.convention = "amdgpu_kernel"
    kernel.attributes = Attributes()
    kernel.attributes.values = {f"device-{kind}": "", "amdgpu-flat-work-group-size": "1,1"}
    kernel.body = [b.block]
    module.functions.append(kernel)

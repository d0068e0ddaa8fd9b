"""The code object's metadata, which tells a runtime how to launch each kernel. Keys are sorted, as LLVM has them."""

from __future__ import annotations

from gfxc.binary.program import CompiledFunction, Kernel, Program
from gfxc.target.occupancy import total_sgprs, total_vgprs
from gfxc.target.processors import Target


def isa_name(target: Target) -> str:
    """The triple in all its four parts, then the target id."""
    return target.triple + "-" * (4 - target.triple.count("-")) + target.id


def metadata(program: Program) -> dict[str, object]:
    kernels: list[dict[str, object]] = []
    for function in program.functions:
        if function.kernel is not None:
            kernels.append(_kernel_entry(function, function.kernel, program.target_of(function)))
    document: dict[str, object] = {"amdhsa.kernels": kernels}
    if program.printf_formats:
        document["amdhsa.printf"] = program.printf_formats
    document["amdhsa.target"] = isa_name(program.target)
    document["amdhsa.version"] = [1, 2]
    return document


def _kernel_entry(function: CompiledFunction, kernel: Kernel, target: Target) -> dict[str, object]:
    usage = function.usage
    entry: dict[str, object] = {
        ".group_segment_fixed_size": kernel.lds,
        ".kernarg_segment_align": kernel.kernarg_align,
        ".kernarg_segment_size": kernel.kernarg_size,
        ".max_flat_workgroup_size": kernel.max_workgroup_size,
        ".name": function.name,
        ".private_segment_fixed_size": usage.scratch,
        ".sgpr_count": total_sgprs(target, usage.sgprs, usage.uses_vcc, usage.uses_flat_scratch),
        ".sgpr_spill_count": usage.sgpr_spills,
        ".symbol": function.name + ".kd",
        ".uses_dynamic_stack": usage.dynamic_stack,
        ".vgpr_count": total_vgprs(target, usage.vgprs, usage.agprs),
        ".vgpr_spill_count": usage.vgpr_spills,
        ".wavefront_size": target.wave_size,
    }
    if target.has("agprs"):
        entry[".agpr_count"] = usage.agprs
    if target.has("wave32"):
        entry[".workgroup_processor_mode"] = int(not target.cu_mode)
    entry.update(kernel.metadata)
    return {key: entry[key] for key in sorted(entry)}

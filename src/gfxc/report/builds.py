"""A Build from IR, which is compiled under watch, or from any compiler's code object."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate
from math import prod
from typing import Any

from gfxc.api import Code
from gfxc.binary.encode import encode_inst
from gfxc.binary.program import CompiledFunction
from gfxc.binary.resources import Resources
from gfxc.check.functions import Function as Body
from gfxc.check.functions import read_functions
from gfxc.emulate.device import Device
from gfxc.emulate.launch_file import read_launch
from gfxc.errors import Error
from gfxc.ir.workgroup import MAX_WORKGROUP_SIZE
from gfxc.machine.inst import link_blocks
from gfxc.machine.register_use import RegisterUse
from gfxc.report.machine_code import Listing
from gfxc.report.model import NOWHERE, Build, Function, Place
from gfxc.report.occupancy import explain_occupancy
from gfxc.report.recorder import Recorder
from gfxc.report.spill_causes import spill_cause
from gfxc.target.occupancy import total_sgprs, total_vgprs
from gfxc.target.processors import Target

# Function's fields, by their keys in a code object's metadata
_METADATA = {
    ".vgpr_count": "vgprs", ".agpr_count": "agprs", ".sgpr_count": "sgprs", ".group_segment_fixed_size": "lds",
    ".private_segment_fixed_size": "scratch", ".vgpr_spill_count": "vgpr_spills", ".sgpr_spill_count": "sgpr_spills",
}  # fmt: skip


def our_build(code: Code, recorder: Recorder, launch: str | None) -> Build:
    assert code.program is not None
    device = Device(code.obj, code.file)
    pairs = [_our_function(each, code.program.target_of(each)) for each in code.program.functions]
    functions = _analysed(pairs, device, recorder.places.at, launch)
    for each in code.program.functions:
        recorder.records[each.name].explain(functions[each.name], each.usage)
    return Build(code.file, code.target.id, True, functions)


def foreign_build(content: bytes, file: str, launch: str | None) -> Build:
    device = Device(content, file)
    pairs = [(_foreign_function(body), body) for body in read_functions(content, file)]
    return Build(file, device.code.target.id, False, _analysed(pairs, device, lambda _: NOWHERE, launch))


def _analysed(
    pairs: list[tuple[Function, Body]], device: Device, place_at: Callable[[int], Place], launch_file: str | None
) -> dict[str, Function]:
    listings = {function.name: Listing(function, body, device, place_at) for function, body in pairs}
    if launch_file is not None:
        launch = read_launch(launch_file)
        if launch.kernel not in listings:
            raise Error(f"there is no kernel '{launch.kernel}' in {device.code.file}", launch_file)
        listings[launch.kernel].run(launch)
        for listing in listings.values():
            listing.add_executions(launch.kernel)
    for listing in listings.values():
        listing.add_waits()
        listing.add_loops()
    return {function.name: function for function, _ in sorted(pairs, key=lambda pair: not pair[0].is_kernel)}


def _our_function(compiled: CompiledFunction, target: Target) -> tuple[Function, Body]:
    used, kernel = Resources(compiled, target), compiled.kernel
    function = Function(compiled.name, kernel is not None, target.wave_size)
    function.vgprs, function.agprs, function.sgprs = used.vgprs, used.agprs, used.sgprs
    function.lds, function.scratch = used.lds, used.scratch
    function.vgpr_spills, function.sgpr_spills = compiled.usage.vgpr_spills, compiled.usage.sgpr_spills
    function.spill_cause = spill_cause(compiled, target)
    if kernel is not None:
        function.occupancy = explain_occupancy(function, target, [kernel.min_workgroup_size, kernel.max_workgroup_size])
    link_blocks(compiled.blocks)
    insts = [inst for block in compiled.blocks for inst in block.insts]
    offsets = dict(zip(insts, accumulate((len(encode_inst(inst, target)) for inst in insts), initial=0), strict=False))
    return function, Body(compiled.name, target, function.is_kernel, None, compiled.blocks, offsets)


def _foreign_function(body: Body) -> Function:
    """Metadata says most. Without any, the registers are those that the code names."""
    target, descriptor = body.target, body.descriptor
    use = RegisterUse(body.blocks, target)
    function = Function(body.name, body.is_kernel, target.wave_size)
    function.vgprs, function.agprs = total_vgprs(target, use.vgprs, use.agprs), use.agprs
    function.sgprs = total_sgprs(target, use.sgprs, use.uses_vcc, False)
    if descriptor is not None:
        function.lds, function.scratch = descriptor.lds, descriptor.scratch
        for key, name in _METADATA.items():
            if isinstance(descriptor.metadata.get(key), int) and 0 <= descriptor.metadata[key] < 1 << 32:
                setattr(function, name, descriptor.metadata[key])
        function.occupancy = explain_occupancy(function, target, _workgroup_sizes(descriptor.metadata))
    return function


def _workgroup_sizes(metadata: dict[str, Any]) -> list[int]:
    required = prod(metadata.get(".reqd_workgroup_size", [0]))
    return [required] if required else [1, metadata.get(".max_flat_workgroup_size") or MAX_WORKGROUP_SIZE]

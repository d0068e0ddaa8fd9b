"""A trial of a kernel, on generated inputs or on those of a launch file."""

from __future__ import annotations

from math import prod

import numpy as np

from gfxc.emulate.launch_file import Launch
from gfxc.errors import Error
from gfxc.ir import types
from gfxc.ir.types import Type
from gfxc.ir.values import Argument, Function
from gfxc.ir.workgroup import flat_size_range, required_size
from gfxc.verify.context import FIRST_OBJECT, Geometry
from gfxc.verify.convention import kernel_offsets, pointee
from gfxc.verify.dispatch import implicit_arguments, place_segment
from gfxc.verify.inputs import HEAP, Inputs
from gfxc.verify.memory import LOCAL_KEYS, Window
from gfxc.verify.planes import BITS, HIGH, LOW, Array, Planes, exact, from_bytes, to_bytes
from gfxc.verify.subject import Subject, Survey
from gfxc.verify.trial import Trial

_SET_AT_LAUNCH = ("_x", "_y", "_z", "grid_dims", "lds_size", "queue_ptr", "_base")  # other hidden arguments are null


def kernel_geometry(function: Function, survey: Survey, wave_size: int, crowded: bool, turn: int) -> Geometry:
    """As few work-items as the kernel allows, or several waves, of which the last is not always full."""
    least, most = flat_size_range(function)
    is_partial = turn % 3 == 2 and not survey.uses("mfma", "wmma", ".tr")
    size = max(least, min(most, (83 if is_partial else 64 if turn % 3 else 128) if crowded else 1))
    block: tuple[int, ...] = (size, 1, 1)
    if required_size(function):
        block = tuple(required_size(function))
    elif survey.uses("workitem.id.y", "workitem.id.z", "dispatch.ptr", "implicitarg") and size % 8 == 0:
        block = (size // 8, 4, 2)
    axes = [f"workgroup.id.{axis}" for axis in "xyz"]
    grid = tuple(2 + (axis[-1] == "y") if crowded and survey.uses(axis) else 1 for axis in axes)
    return Geometry((1, 1, 1) if function.attributes.has("amdgpu-max-num-workgroups") else grid, block, wave_size)


class KernelTrial(Trial):
    least_lds = 0  # dynamic bytes

    def passed_type(self, argument: Argument) -> Type:
        return pointee(argument) or argument.type

    def launch_text(self) -> str:
        return f"grid {self.context.geometry.grid}, block {self.context.geometry.block}"

    def give_arguments(self) -> None:
        self.open_generated_memory(self.subject.device.descriptor(self.name).lds)
        for argument in self.function.arguments:
            if (type := pointee(argument)) is not None:
                self.given.append(to_bytes(self.inputs.value(type, 1), type)[:1])
            elif argument.type.kind == types.POINTER and argument.type.bits <= 64:
                self.given.append(self.pointer_argument(argument, np.zeros(1, np.int64)))
            else:
                self.given.append(self.inputs.value(argument.type, 1))

    def arguments(self) -> list[Planes]:
        self.give_arguments()
        *offsets, end = kernel_offsets(self.function)
        self.kernarg = self.inputs.junk(end).copy()
        for argument, planes, offset in zip(self.function.arguments, self.given, offsets, strict=True):
            data = planes if pointee(argument) else to_bytes(planes, argument.type)
            self.kernarg[offset : offset + data.shape[2]] = data[BITS, 0]
        start = 0 if self.subject.target.is_hsa else 36
        implicit = start + types.align_up(end, 8)
        fields = {start: self.kernarg.tobytes()}
        size, descriptor = start + end, self.subject.device.descriptor(self.name)
        if self.subject.target.is_hsa and descriptor.kernarg_size > implicit:
            size = descriptor.kernarg_size
            self.kernarg = np.concatenate((self.kernarg, self.inputs.junk(size - end)))
            hidden = self._implicit_fields(implicit)
            fields |= {implicit + offset: field for offset, field in hidden.items()}
            if self.survey.uses("implicitarg"):
                place_segment(self.context, "amdgcn.implicitarg.ptr", hidden, size - implicit)
        if self.survey.uses("kernarg") or any(pointee(argument) for argument in self.function.arguments):
            segment = place_segment(self.context, "amdgcn.kernarg.segment.ptr", fields, size)
        values = []
        for argument, planes, offset in zip(self.function.arguments, self.given, offsets, strict=True):
            if pointee(argument):
                size, planes = planes.shape[2], segment.copy()
                planes[[BITS, LOW]] += start + offset
                planes[HIGH] = planes[LOW] + size
            values.append(planes.repeat(self.context.geometry.items, axis=1))
        return values

    def _implicit_fields(self, start: int) -> dict[int, bytes]:
        """What the metadata does not name keeps the junk that is passed."""
        fields, end = {}, start
        for argument in self.subject.device.descriptor(self.name).arguments:
            if argument[".value_kind"].startswith("hidden_"):
                fields[end - start] = self.kernarg[end : argument[".offset"]].tobytes()
                end = argument[".offset"] + argument[".size"]
                if not argument[".value_kind"].endswith(_SET_AT_LAUNCH):
                    fields[argument[".offset"] - start] = bytes(argument[".size"])
        fields[end - start] = self.kernarg[end:].tobytes()
        known = implicit_arguments(self.context)
        return {offset: field for offset, field in fields.items() if offset not in known} | known

    def run_code(self) -> None:
        geometry, start = self.context.geometry, self.context.dynamic_lds
        stack = self.context.stack_peak - FIRST_OBJECT
        if self.context.has_dynamic_stack and stack > self.subject.device.descriptor(self.name).scratch:
            self.context.doubt = "it may need more stack than a launch gives by default"
        keys = [LOCAL_KEYS | group << 32 | start for group in range(prod(geometry.grid))]
        lds = self.image(keys, self.least_lds or self.subject.target.lds_size - start)
        size = max(lds.shape[1], self.least_lds)
        self.subject.device.launch(self.name, geometry.grid, geometry.block, self.kernarg.tobytes(), size, False, lds)
        if not self.least_lds:
            for key, row in zip(keys, lds, strict=True):
                self.observe(key, row)


class LaunchTrial(KernelTrial):
    """A launch file's dynamic LDS is the kernel's own, so what is left in it does not count."""

    def __init__(self, subject: Subject, function: Function, survey: Survey, launch: Launch, inputs: Inputs) -> None:
        grid, block = ((*sizes, 1, 1)[:3] for sizes in (launch.grid, launch.block))
        wave_size = subject.device.descriptor(launch.kernel).target.wave_size
        super().__init__(subject, function, survey, Geometry(grid, block, wave_size), inputs)
        self.launch = launch
        self.least_lds = launch.lds
        self.buffers: dict[int, Array] = {}  # the positions of each one's bytes, by argument

    def give_arguments(self) -> None:
        arguments, launch, memory = self.function.arguments, self.launch, self.memory
        if len(arguments) != len(launch.args):
            raise Error(f"the launch gives {len(launch.args)} arguments, and '{launch.kernel}' takes {len(arguments)}")
        start = self.context.dynamic_lds = self.subject.device.descriptor(self.name).lds
        memory.open(Window(LOCAL_KEYS + start, LOCAL_KEYS + start + launch.lds, "LDS", LOCAL_KEYS))
        for index, (argument, given) in enumerate(zip(arguments, launch.args, strict=True)):
            data = np.frombuffer(given if isinstance(given, bytes) else given.tobytes(), np.uint8)
            type = self.passed_type(argument)
            is_pointer = type.kind == types.POINTER and type.bits == 64
            if not (is_pointer if index in launch.types else type.store_size <= len(data) <= type.size):
                raise Error(f"argument {index} of the launch does not fit the kernel's {type}")
            if index in launch.types:
                base = HEAP + (index << 36)
                memory.open(Window(base, base + len(data), f"%{argument.name or index}", base))
                if len(data):
                    self.buffers[index] = memory.locate(np.array([base]), len(data))[0]
                    memory.give(self.buffers[index], data[None])
                self.given.append(exact(np.array([[base]]), 64))
            else:
                planes = exact(data[None, : type.store_size], 8)
                self.given.append(planes if pointee(argument) else from_bytes(planes, type)[:1])

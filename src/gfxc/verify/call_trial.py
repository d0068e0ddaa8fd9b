"""A trial of a function that is not a kernel: one wave calls it, with other arguments in each lane."""

from __future__ import annotations

import struct

import numpy as np

from gfxc.emulate.calls import Call
from gfxc.ir import types
from gfxc.ir.types import Type
from gfxc.ir.values import Argument, Function
from gfxc.ir.workgroup import flat_size_range, required_size
from gfxc.target.registers import TTMP0
from gfxc.verify import accesses
from gfxc.verify.compare import difference_text, judge
from gfxc.verify.context import FIRST_OBJECT, Geometry, Unknown
from gfxc.verify.convention import (
    CONVENTIONS,
    extended,
    has_16_bit_values,
    pass_arguments,
    result_bytes,
    returns_in_memory,
    stated_align,
)
from gfxc.verify.dispatch import IMPLICIT_SIZE, implicit_arguments
from gfxc.verify.inputs import Inputs
from gfxc.verify.memory import LOCAL_KEYS, PRIVATE_KEYS, Window
from gfxc.verify.modes import denormal_mode
from gfxc.verify.planes import Array, Planes, to_bytes
from gfxc.verify.pointers import APERTURES
from gfxc.verify.subject import Subject, Survey
from gfxc.verify.trial import Outcome, Trial

_FRAME_LIMIT = 1 << 17  # of the caller's private memory
_APERTURE_FIELDS = {192: struct.pack("<II", APERTURES[types.PRIVATE], APERTURES[types.LOCAL])}  # implicit arguments


def _mode_register(function: Function, fast_math: bool) -> int:
    mode = 0
    for shift, is_f32 in ((4, True), (6, False)):
        results, operands = denormal_mode(function, is_f32, fast_math)
        mode |= ((operands in ("ieee", "dynamic")) | (results in ("ieee", "dynamic")) << 1) << shift
    for shift, key in ((8, "amdgpu-dx10-clamp"), (9, "amdgpu-ieee")):
        mode |= (function.attributes.get(key) != "false") << shift
    return mode


class CallTrial(Trial):
    def __init__(
        self, subject: Subject, function: Function, survey: Survey, inputs: Inputs, crowded: bool, turn: int
    ) -> None:
        if (
            function.convention not in CONVENTIONS
            or function.value_type.vararg
            or function.result_attributes.has("inreg")
        ):
            raise Unknown("its calling convention is not one that the verifier can use")
        if subject.is_foreign and not subject.target.has("alu16") and has_16_bit_values(function):
            raise Unknown(f"compilers differ in how they pass 16-bit values on {subject.target.name}")
        size = subject.target.wave_size
        super().__init__(subject, function, survey, Geometry((1, 1, 1), (size, 1, 1), size, (3, 2, 1)), inputs)
        self.crowded = crowded
        lanes = min(size, flat_size_range(function)[1], *required_size(function)[:1])  # each is its work-item's id
        self.context.items = np.arange(lanes)
        if not crowded or turn % 2 and not survey.uses("mfma", "wmma", ".tr"):
            count = max(lanes * 3 // 4, 1) if crowded else 1
            self.context.items = np.sort(inputs.random.choice(lanes, count, replace=False))
        if required_size(function) and survey.uses("dispatch.ptr", "implicitarg"):
            self.context.doubt = "it reads the size of a workgroup, and is not called in the one that it requires"

    def passed_type(self, argument: Argument) -> Type:
        return argument.attributes.has("byval") and argument.attributes.type or argument.type

    def launch_text(self) -> str:
        return f"active lanes {self._exec_mask():#x}"

    def item_text(self, item: int) -> str:
        return f"lane {item}"

    def _exec_mask(self) -> int:
        return sum(1 << lane for lane in self.context.items.tolist())

    def _lane_offsets(self, argument: Argument) -> Array:
        lanes = np.arange(self.subject.target.wave_size) * (self.crowded and not argument.attributes.has("inreg"))
        if argument.type.space == types.PRIVATE:
            return lanes % 2 * max(stated_align(argument), 256)
        return lanes * max(stated_align(argument), 128 if argument.type.space == types.LOCAL else 512)

    def arguments(self) -> list[Planes]:
        context, lanes = self.context, self.subject.target.wave_size
        self.open_generated_memory(0)
        self.memory.open(Window(PRIVATE_KEYS, PRIVATE_KEYS + _FRAME_LIMIT, "private memory", PRIVATE_KEYS))
        values = []
        for argument in self.function.arguments:
            type = self.passed_type(argument)
            if type is not argument.type:
                self.given.append(to_bytes(self.inputs.value(type, lanes), type)[:1])
                values.append(accesses.allocate(context, type.size, stated_align(argument)))
                accesses.store(context, values[-1], types.PRIVATE, self.given[-1][:, context.items])
                continue
            if type.kind == types.POINTER and type.bits <= 64:
                self.given.append(self.pointer_argument(argument, self._lane_offsets(argument)))
            elif argument.attributes.has("inreg"):
                self.given.append(self.inputs.value(type, 1).repeat(lanes, axis=1))
            else:
                self.given.append(self.inputs.value(type, lanes))
            values.append(self.given[-1][:, context.items])
        return values

    def run_code(self) -> None:
        function, target, device = self.function, self.subject.target, self.subject.device
        frames = [PRIVATE_KEYS | lane << 32 for lane in range(target.wave_size)]
        is_private_used = bool(self.memory.runs(PRIVATE_KEYS, frames[-1] + _FRAME_LIMIT))
        private = self.image(frames, _FRAME_LIMIT) if is_private_used else np.zeros((len(frames), 0), np.uint8)
        self.result_address = private.shape[1]
        if returns_in_memory(function):
            private = np.pad(private, ((0, 0), (0, function.result_type.size)))
        implicit = np.zeros(IMPLICIT_SIZE, np.uint8)
        for offset, field in (implicit_arguments(self.context) | _APERTURE_FIELDS).items():
            implicit[offset : offset + len(field)] = list(field)
        address = device.map(implicit, None, "the implicit arguments")
        x, y, z = self.context.geometry.first_group
        ids = (
            {TTMP0 + 9: x, TTMP0 + 7: z << 16 | y, TTMP0 + 8: 0} if target.has("ids_in_ttmp") else {12: x, 13: y, 14: z}
        )
        call = Call(
            sgprs={8: address & 0xFFFFFFFF, 9: address >> 32, **ids},
            exec_mask=self._exec_mask(),
            private=private,
            lds=self.image([LOCAL_KEYS], target.lds_size).tobytes(),
            wave_size=target.wave_size,
            mode=_mode_register(function, self.subject.fast_math),
            check_convention=function.linkage not in ("internal", "private"),
        )
        stack = self.context.stack_peak - FIRST_OBJECT
        call.stack_size = 2 * stack + (call.stack_size if stack or self.interpreter.steps > 64 else 4096)
        try:
            pass_arguments(call, function, self.given, target, self.inputs, self.result_address)
            self.returned = device.call(self.name, call)
        finally:
            device.unmap(address)
        self.observe(LOCAL_KEYS, np.frombuffer(self.returned.lds, np.uint8))
        for key, row in zip(frames, self.returned.private, strict=True) if self.result_address else ():
            self.observe(key, row[: self.result_address])

    def judge_result(self, outcome: Outcome) -> None:
        if self.result is None or not self.result.size:
            return
        items = self.context.items
        result, type = extended(self.result, self.function.result_type, self.function.result_attributes)
        allowed = to_bytes(result, type).astype(np.uint8)
        if returns_in_memory(self.function):
            actual = self.returned.private[items, self.result_address :][:, : type.store_size]
        else:
            actual = result_bytes(type, self.returned.vgprs[:, items]).astype(np.uint8)
        wrong, constrained = judge(allowed.reshape(len(allowed), -1), actual.reshape(-1))
        outcome.outputs, outcome.checked = len(wrong), int(constrained.sum())
        if wrong.any():
            row, byte = divmod(int(wrong.argmax()), type.store_size)
            outcome.item = int(items[row])
            outcome.difference = (
                f"in lane {outcome.item}'s result: {difference_text(allowed[:, row], actual[row], type, byte)}"
            )

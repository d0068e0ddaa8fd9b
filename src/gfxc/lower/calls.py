"""Arguments, results and calls, by LLVM's convention."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from gfxc.binary import program as flags
from gfxc.binary.program import Usage
from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.types import I1, I32, Type, align_up
from gfxc.ir.values import NO_ATTRIBUTES, Attributes, Call, Function, InlineAsm, Value
from gfxc.lower import layout, stack, wide
from gfxc.lower.addresses import frame_address, implicit_arguments
from gfxc.lower.builder import Builder
from gfxc.lower.context import Context, Pointer
from gfxc.lower.dwords import limit
from gfxc.lower.inputs import IMPLICIT_ARGUMENTS, PACKED_IDS_VGPR, PASSED_IN, WORKITEM_IDS
from gfxc.lower.memory import Place
from gfxc.lower.preload import preloaded_argument, preloaded_count
from gfxc.machine.convention import ARGUMENT_VGPRS, RESULT_VGPRS, RETURN_ADDRESS, volatile_registers
from gfxc.machine.ssa import (
    BARRIER,
    CALL_OP,
    COPY,
    KEEP,
    MACHINE,
    NO_OP,
    NO_TEMPS,
    SGPR,
    VGPR,
    Temp,
)
from gfxc.opt.builder import member_count, member_type
from gfxc.target.processors import Target

if TYPE_CHECKING:
    from gfxc.lower.assembly import InlineAssembly

ALL_INPUTS: Final = sum(PASSED_IN) | WORKITEM_IDS
_FIRST_INREG: Final = 16
_ON_STACK: Final = -1
_JUMP_ADDRESS: Final = 40  # SGPRs that pass no argument and that no epilogue restores
_CONVENTIONS: Final = ("", "ccc", "fastcc", "coldcc", "spir_func")


class Callee:
    """What a caller must know of a function. As made, it allows for any."""

    def __init__(self, target: Target) -> None:
        self.inputs = ALL_INPUTS
        self.clobbers = volatile_registers(target)
        self.usage: Usage | None = None


class Assigner:
    """Hands out the registers and stack slots of a list of arguments."""

    def __init__(self, target: Target) -> None:
        self.vgprs = 0
        self.sgprs = ([] if target.has("scratch_descriptor") else [0, 1, 2, 3]) + [*range(_FIRST_INREG, RETURN_ADDRESS)]
        self.stack_size = 0

    def next(self, in_sgpr: bool) -> tuple[int, int]:
        """A register file and a number, or _ON_STACK and an offset."""
        if in_sgpr and self.sgprs:
            return SGPR, self.sgprs.pop(0)
        if self.vgprs < ARGUMENT_VGPRS:
            self.vgprs += 1
            return VGPR, self.vgprs - 1
        return _ON_STACK, self.reserve(4, 4)

    def reserve(self, size: int, align: int) -> int:
        offset = align_up(self.stack_size, max(align, 4))
        self.stack_size = offset + align_up(size, 4)
        return offset


def _register_count(type: Type) -> int:
    if type.is_aggregate:
        return sum([_register_count(member_type(type, index)) for index in range(member_count(type))])
    return type.count if type.kind == types.VECTOR and type.element.bits == 8 else layout.dwords(type)


def _repacked(b: Builder, temps: list[Temp], type: Type, to_registers: bool) -> list[Temp]:
    """Between our layout and the convention's, where each byte of a vector has a register."""
    if type.is_aggregate:
        result: list[Temp] = []
        for index in range(member_count(type)):
            member = member_type(type, index)
            count = layout.dwords(member) if to_registers else _register_count(member)
            result.extend(_repacked(b, temps[:count], member, to_registers))
            temps = temps[count:]
        return result
    if type.kind != types.VECTOR or type.element.bits != 8:
        return temps
    if to_registers:
        return [item[0] for item in layout.elements(b, temps, type)]
    return layout.from_elements(b, [[temp] for temp in temps], type.element)


def _outgoing(cx: Context, value: Value, attributes: Attributes) -> list[Temp]:
    type = value.type
    temps = _repacked(cx.b, cx.member(value), type, True)
    if type.kind == types.INT and (type is I1 or attributes.has("zeroext") or attributes.has("signext")):
        return wide.extended(cx.b, temps, type.bits, attributes.has("signext"))
    return temps


def _incoming(b: Builder, temps: list[Temp], type: Type, attributes: Attributes) -> list[Temp]:
    if type.kind == types.INT and type.bits < 32:
        if attributes.has("zeroext"):
            limit(temps[0], type.bits)
        elif attributes.has("signext"):
            temps[0].signs = 33 - type.bits
    return layout.from_member(b, _repacked(b, temps, type, False), type)


def _private(cx: Context, address: Temp, offset: int, align: int) -> Place:
    return Place(cx, Pointer([address], None, offset), types.PRIVATE, align).use_vector_unit()


def _by_value(attributes: Attributes) -> Type | None:
    return attributes.type if attributes.has("byval") else None


def _stated_align(attributes: Attributes, type: Type) -> int:
    return int(attributes.get("align") or type.align)


def _parameter_attributes(call: Call, index: int) -> Attributes:
    attributes = call.parameter_attributes[index] if call.parameter_attributes else NO_ATTRIBUTES
    symbol = call.args[-1]
    if not attributes.values and isinstance(symbol, Function) and index < len(symbol.arguments):
        return symbol.arguments[index].attributes
    return attributes


def tail_call(function: Function, target: Target) -> Call | None:
    """The call that can be a jump: every lane makes it last, and nothing passes through the stack."""
    ending = function.body[-1].instructions[-2:]
    call, ret = ending[0], ending[-1]
    if function.is_kernel or ret.op != ir.RET or not isinstance(call, Call) or not call.flags & (ir.TAIL | ir.MUSTTAIL):
        return None
    if call.intrinsic or call.args[-1].op == ir.INLINE_ASM or _register_count(call.type) > RESULT_VGPRS:
        return None
    if ret.args and ret.args[0] is not call:
        return None
    for extension in ("zeroext", "signext"):
        if function.result_attributes.has(extension) and not call.result_attributes.has(extension):
            return None
    assigner = Assigner(target)
    for index in range(len(call.args) - 1):
        attributes = _parameter_attributes(call, index)
        if attributes.has("byval"):
            return None
        for _ in range(_register_count(call.args[index].type)):
            assigner.next(attributes.has("inreg"))
    return None if assigner.stack_size else call


def load_kernel_arguments(cx: Context) -> None:
    b = cx.b
    kernargs = cx.inputs.kernargs
    preloaded = preloaded_count(cx)
    for argument in cx.function.arguments:
        if not cx.survey.is_used[argument.id]:
            continue
        if argument.imm < preloaded:
            cx.define(argument, preloaded_argument(cx, argument))
            continue
        offset = kernargs.offsets[argument.imm]
        pointer = Pointer(cx.inputs.scalar(flags.KERNARG_PTR), None, offset)
        if argument.attributes.has("byref"):
            cx.pointers[argument.id] = pointer
            continue
        place = Place(cx, pointer, types.CONSTANT, 4)
        place.invariant = True
        place.start_in_dword = offset & 3
        place.readable = align_up(kernargs.explicit_size, 4) - offset
        cx.define(argument, layout.from_member(b, place.load(argument.type), argument.type))


class Linkage:
    """A function's side of the convention, and the calls that it makes."""

    def __init__(self, cx: Context, callees: dict[Value, Callee]) -> None:
        self.cx = cx
        self.callees = callees
        self.called: list[Callee] = []
        self.tail_call = tail_call(cx.function, cx.target)
        self.result_pointer = NO_TEMPS
        self.outgoing_size = 0
        self.assembly: InlineAssembly | None = None
        if cx.survey.has_assembly:
            from gfxc.lower import assembly  # it brings in the assembler

            self.assembly = assembly.InlineAssembly(cx)

    def _check_convention(self, convention: str) -> None:
        if convention not in _CONVENTIONS:
            raise self.cx.refusal(f"the calling convention {convention} is not supported here")

    def receive_arguments(self) -> None:
        cx = self.cx
        function = cx.function
        self._check_convention(function.convention)
        cx.return_address = [cx.inputs.register(SGPR, RETURN_ADDRESS + half) for half in range(2)]
        assigner = Assigner(cx.target)
        if _register_count(function.result_type) > RESULT_VGPRS:
            self.result_pointer = [cx.inputs.register(VGPR, assigner.next(False)[1])]
        for argument in function.arguments:
            attributes = argument.attributes
            copied = _by_value(attributes)
            if copied is not None:
                offset = assigner.reserve(copied.size, _stated_align(attributes, copied))
                cx.pointers[argument.id] = Pointer([frame_address(cx)], None, offset)
                continue
            temps: list[Temp] = []
            for _ in range(_register_count(argument.type)):
                file, number = assigner.next(attributes.has("inreg"))
                if file == _ON_STACK:
                    temps.extend(_private(cx, frame_address(cx), number, 4).load(I32))
                else:
                    temps.append(cx.inputs.register(file, number))
            cx.define(argument, _incoming(cx.b, temps, argument.type, attributes))
        cx.b.routine.frame_size = assigner.stack_size

    def _fix(self, temps: list[Temp], places: list[tuple[int, int]]) -> list[Temp]:
        """The values in their registers, for the node that comes next."""
        if not temps:
            return temps
        node = self.cx.b.place(COPY, NO_OP, temps, 0, BARRIER)
        node.defs = [self.cx.b.routine.temp(file, node, number) for file, number in places]
        return node.defs

    def leave(self, ret: Value) -> None:
        cx = self.cx
        b = cx.b
        if cx.function.is_kernel:
            b.pinned("s_endpgm", [], 0, KEEP | BARRIER)
            return
        if self.tail_call is not None:
            return
        results: list[Temp] = []
        if self.result_pointer:
            _private(cx, self.result_pointer[0], 0, 4).store(cx.get(ret.args[0]), ret.args[0].type)
        elif ret.args:
            results = _outgoing(cx, ret.args[0], cx.function.result_attributes)
        numbers = [number for number, temp in enumerate(results) if temp is not b.undefined]
        self._jump(cx.return_address, RETURN_ADDRESS, [results[n] for n in numbers], [(VGPR, n) for n in numbers])

    def _jump(self, address: list[Temp], register: int, temps: list[Temp], places: list[tuple[int, int]]) -> None:
        """The epilogue restores the registers that callees keep, so the address cannot wait in one of them."""
        fixed = self._fix(address + temps, [(SGPR, register), (SGPR, register + 1)] + places)
        self.cx.b.pinned("s_setpc_b64", fixed.copy(), 0, KEEP | BARRIER)

    def call(self, call: Call) -> list[Temp]:
        cx = self.cx
        b = cx.b
        symbol = call.args[-1]
        if isinstance(symbol, Function):
            self._check_convention(symbol.convention)
        if isinstance(symbol, InlineAsm):
            assert self.assembly is not None
            return self.assembly.lower(call, symbol)
        address = cx.get(symbol)
        callee = self.callees.get(symbol) or Callee(cx.target)
        self.called.append(callee)
        temps: list[Temp] = []
        places: list[tuple[int, int]] = []
        assigner = Assigner(cx.target)
        result_count = _register_count(call.type)
        result_place: Place | None = None
        if result_count > RESULT_VGPRS:
            result_place = _private(cx, frame_address(cx), cx.reserve_frame(call.type.size, 16), 4)
            temps.extend(result_place.pointer.summed(b))
            places.append(assigner.next(False))
        for index in range(len(call.args) - 1):
            self._pass(call.args[index], _parameter_attributes(call, index), assigner, temps, places)
        self.outgoing_size = max(self.outgoing_size, assigner.stack_size)
        self._pass_inputs(callee.inputs, temps, places)
        address = b.scalars(address)
        if call is self.tail_call:
            places.extend([(SGPR, RETURN_ADDRESS), (SGPR, RETURN_ADDRESS + 1)])
            self._jump(address, _JUMP_ADDRESS, temps + cx.return_address, places)
            return layout.from_member(b, [b.undefined] * layout.dwords(call.type), call.type)
        node = b.place(MACHINE, CALL_OP, address + self._fix(temps, places), 0, KEEP | BARRIER)
        node.widths = [2]
        node.clobbers = callee.clobbers
        if result_place is not None:
            return result_place.load(call.type)
        if not result_count:
            return NO_TEMPS
        node.defs = [b.routine.temp(VGPR, node, number) for number in range(result_count)]
        results = b.copy(node.defs, VGPR)
        results[0].node.flags = BARRIER
        return _incoming(b, results, call.type, call.result_attributes)

    def _pass(
        self, value: Value, attributes: Attributes, assigner: Assigner, temps: list[Temp], places: list[tuple[int, int]]
    ) -> None:
        cx = self.cx
        copied = _by_value(attributes)
        if copied is not None:
            align = _stated_align(attributes, copied)
            content = Place(cx, cx.pointer(value), value.type.space, align).use_vector_unit()
            slot = _private(cx, stack.top(cx), assigner.reserve(copied.size, align), 4)
            for offset in range(0, copied.size, 16):
                piece = types.int_type(8 * min(copied.size - offset, 16))
                slot.store(content.load(piece, offset), piece, offset)
            return
        top: Temp | None = None
        for temp in _outgoing(cx, value, attributes):
            file, number = assigner.next(attributes.has("inreg"))
            if file == _ON_STACK:
                top = top or stack.top(cx)
                _private(cx, top, number, 4).store([temp], I32)
            elif temp is not cx.b.undefined:
                temps.append(cx.b.scalar(temp) if file == SGPR else temp)
                places.append((file, number))

    def _pass_inputs(self, wanted: int, temps: list[Temp], places: list[tuple[int, int]]) -> None:
        cx = self.cx
        if cx.function.is_kernel and not cx.target.is_hsa:
            wanted &= ~(flags.DISPATCH_PTR | flags.QUEUE_PTR | flags.DISPATCH_ID)
            if cx.target.has("scratch_descriptor"):
                temps.extend(cx.b.routine.scratch_resource)
                places.extend([(SGPR, number) for number in range(4)])
        for flag, (first, count) in PASSED_IN.items():
            if wanted & flag:
                passed = implicit_arguments(cx).summed(cx.b) if flag == IMPLICIT_ARGUMENTS else cx.inputs.scalar(flag)
                if passed[0] is not cx.b.undefined and not cx.inputs.is_in_ttmp(flag):
                    temps.extend(passed)
                    places.extend([(SGPR, first + index) for index in range(count)])
        if wanted & WORKITEM_IDS:
            temps.append(cx.inputs.packed_ids(wanted & WORKITEM_IDS))
            places.append((VGPR, PACKED_IDS_VGPR))

"""Lowers a function's body, instruction by instruction, to machine code in SSA form."""

from __future__ import annotations

from functools import partial

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.values import Call, Value
from gfxc.lower import layout, memory, vectors, wide
from gfxc.lower.addresses import implicit_arguments, step_pointer
from gfxc.lower.calls import Linkage, load_kernel_arguments
from gfxc.lower.context import Context
from gfxc.lower.control import ControlFlow
from gfxc.lower.intrinsics import lower_intrinsic
from gfxc.lower.scalars import lower_scalar
from gfxc.lower.stack import lower_alloca
from gfxc.lower.whole_wave import WHOLE_WAVE, lower_whole_wave
from gfxc.machine.ssa import NO_TEMPS, Temp


def lower_body(cx: Context, linkage: Linkage) -> None:
    flow = ControlFlow(cx)
    for block in cx.function.body:
        flow.begin(block)
        if block.index == 0:
            cx.inputs.open()
            if cx.function.is_kernel:
                load_kernel_arguments(cx)
            else:
                linkage.receive_arguments()
        for value in block.instructions:
            cx.instruction = value
            cx.b.position = value.position
            op = value.op
            if op == ir.GEP and value.type.kind == types.POINTER and value.type.space != types.BUFFER_RESOURCE:
                cx.pointers[value.id] = step_pointer(cx, value)
                cx.keep_for_exits(value)
            elif op == ir.BITCAST and value.type.kind == types.POINTER and value.args[0].type is value.type:
                cx.pointers[value.id] = cx.pointer(value.args[0])
                cx.keep_for_exits(value)
            elif isinstance(value, Call) and value.intrinsic == "amdgcn.implicitarg.ptr":
                cx.pointers[value.id] = implicit_arguments(cx)
                cx.keep_for_exits(value)
            elif op == ir.RET:
                linkage.leave(value)
            elif op == ir.BR:
                flow.end(block)
            elif op != ir.PHI:
                cx.define(value, _lower(cx, linkage, value))


def _lower(cx: Context, linkage: Linkage, value: Value) -> list[Temp]:
    op = value.op
    if op == ir.BITCAST:
        return layout.from_bits(cx.b, layout.to_bits(cx.b, cx.get(value.args[0]), value.args[0].type), value.type)
    if op <= ir.SELECT:
        args = [cx.get(arg) for arg in value.args]
        return (
            vectors.lower_vector(cx, value, args) if value.type.kind == types.VECTOR else lower_scalar(cx, value, args)
        )
    if op == ir.LOAD:
        return memory.lower_load(cx, value)
    if isinstance(value, Call):
        if value.intrinsic in WHOLE_WAVE:
            return lower_whole_wave(cx, value, partial(_lower, cx, linkage))
        return lower_intrinsic(cx, value) if value.intrinsic else linkage.call(value)
    if op == ir.STORE:
        memory.lower_store(cx, value)
        return NO_TEMPS
    if op == ir.EXTRACTELEMENT:
        return vectors.extract_element(cx, value)
    if op == ir.INSERTELEMENT:
        return vectors.insert_element(cx, value)
    if op == ir.SHUFFLEVECTOR:
        return vectors.shuffle(cx, value)
    if op == ir.EXTRACTVALUE:
        return vectors.extract_value(cx, value)
    if op == ir.INSERTVALUE:
        return vectors.insert_value(cx, value)
    if op == ir.FREEZE:
        return vectors.freeze(cx, value)
    if op == ir.ATOMICRMW or op == ir.CMPXCHG:
        return memory.lower_atomic(cx, value, cx.survey.is_used[value.id])
    if op == ir.FENCE:
        memory.lower_fence(cx, value)
        return NO_TEMPS
    if op == ir.ALLOCA:
        return [lower_alloca(cx, value)]
    return _step_each_pointer(cx, value)


def _step_each_pointer(cx: Context, gep: Value) -> list[Temp]:
    b = cx.b
    size = layout.dwords(gep.type.scalar)
    if size == 4:
        raise cx.refusal(f"arithmetic on pointers of address space {gep.type.scalar.space} is not supported")
    size = size if size == 2 else 1  # a buffer pointer's offset is its first dword
    result: list[Temp] = []
    for lane in range(gep.type.count):
        args = [
            layout.element(b, cx.get(arg), arg.type, lane) if arg.type.kind == types.VECTOR else cx.get(arg)
            for arg in gep.args
        ]
        address = args[0][:size]
        type = gep.item_type
        assert type is not None
        for place in range(1, len(args)):
            index_type = gep.args[place].type.scalar
            index = wide.resize(b, layout.as_member(b, args[place], index_type), index_type.bits, size, True)
            if place > 1 and type.kind == types.STRUCT:
                address = wide.add(b, address, b.constants(type.offsets[index[0].value], size))
                type = type.fields[index[0].value]
            else:
                type = type.element if place > 1 else type
                address = wide.add(b, address, wide.multiply(b, index, b.constants(type.size, size)))
        result.extend(address + args[0][size:])
    return result

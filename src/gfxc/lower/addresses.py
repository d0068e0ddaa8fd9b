"""Pointer arithmetic, and the operands by which each memory unit takes an address."""

from __future__ import annotations

from typing import Final

from gfxc.binary.encoding_formats import formats_of
from gfxc.binary.program import KERNARG_PTR
from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.values import Value
from gfxc.lower import wide
from gfxc.lower.builder import Builder
from gfxc.lower.context import Context, Pointer
from gfxc.lower.dwords import binary, constant_operand, limit, with_constant
from gfxc.lower.inputs import IMPLICIT_ARGUMENTS
from gfxc.lower.masks import compare, select, select_dword
from gfxc.machine.accesses import access_op
from gfxc.machine.convention import stack_scale
from gfxc.machine.inst import ADDR64, IDXEN, OFFEN
from gfxc.machine.memory_model import INVARIANT
from gfxc.machine.ssa import (
    ADD,
    CONSTANT,
    LSHR,
    MOVE,
    MUL,
    OR,
    SHL,
    SIGN,
    VGPR,
    Temp,
    any_vector,
    as_signed,
)
from gfxc.opt.addresses import Address
from gfxc.opt.atomics import atomic_unit
from gfxc.opt.fold import signed
from gfxc.target import registers
from gfxc.target.op import BUFFER, DS, FLAT, GLOBAL, SCRATCH, SMEM

_SMALL_OFFSET: Final = 2048  # what is worth taking out of an index, since every unit's field holds it
_RAW_FORMAT: Final = 0xF000  # the last dword of a descriptor for plain memory
_APERTURE_OFFSETS: Final = {types.PRIVATE: 192, types.LOCAL: 196}  # in the implicit arguments
_APERTURE_REGISTERS: Final = {types.PRIVATE: registers.PRIVATE_BASE, types.LOCAL: registers.SHARED_BASE}


def step_pointer(cx: Context, gep: Value) -> Pointer:
    """A getelementptr whose result is no vector."""
    pointer = cx.pointer(gep.args[0])
    steps = Address(gep, 0, []).after(gep)
    pointer = Pointer(pointer.base, pointer.lane_offset, pointer.offset + steps.offset)
    for index, stride in steps.terms:
        if len(pointer.base) == 2:
            _add_long_term(cx, pointer, index, stride)
        else:
            count = wide.resize(cx.b, cx.member(index), index.type.bits, 1, True)[0]
            rest, constant = split_constant(cx.b, count, 3)
            pointer.offset += constant * stride
            pointer.base = [
                binary(cx.b, ADD, pointer.base[0], with_constant(cx.b, MUL, rest, stride)),
                *pointer.base[1:],
            ]
    bits = 64 if len(pointer.base) == 2 else 32  # a buffer pointer's offset is its first dword
    pointer.offset = signed(pointer.offset & (1 << bits) - 1, bits)
    # A flat instruction picks its aperture before it adds its offset, so the base must lie in the same object.
    if gep.type.space == types.FLAT and pointer.offset and (steps.terms or not gep.flags & ir.INBOUNDS):
        return Pointer(pointer.summed(cx.b), None, 0)
    return pointer


def split_constant(b: Builder, x: Temp, depth: int) -> tuple[Temp, int]:
    """A value and a signed constant whose sum is x, modulo 2**32."""
    if x.file == CONSTANT:
        return b.zero, as_signed(x.value)
    node = x.node
    kind = node.kind
    if depth == 0 or (kind != ADD and kind != OR and kind != SHL and kind != MUL):
        return x, 0
    operand = constant_operand(x, kind)
    if kind != ADD and (operand < 0 or (kind == OR and operand & ~node.args[0].zeros)):
        return x, 0
    rest, constant = split_constant(b, node.args[0], depth - 1)
    if kind == SHL or kind == MUL:
        if constant == 0:
            return x, 0
        product = constant << operand if kind == SHL else constant * operand
        return binary(b, kind, rest, node.args[1]), as_signed(product & 0xFFFFFFFF)
    other, more = split_constant(b, node.args[1], depth - 1)
    return (binary(b, ADD, rest, other), constant + more) if constant or more else (x, 0)


def _add_long_term(cx: Context, pointer: Pointer, index: Value, stride: int) -> None:
    b = cx.b
    is_signed = True
    no_wrap = ir.NSW
    while index.op >= ir.ADD and index.args and cx.is_in_reach(index) and cx.is_in_reach(index.args[0]):
        bits = index.type.bits
        if bits == 64 and (index.op == ir.SEXT or index.op == ir.ZEXT):
            is_signed = index.op == ir.SEXT
            no_wrap = ir.NSW if is_signed else ir.NUW
            if index.flags & ir.NNEG and index.args[0].op == ir.ADD and not index.args[0].flags & ir.NUW:
                if index.args[0].args[1].op == ir.CONST_INT:
                    is_signed = True
                    no_wrap = ir.NSW
        elif index.op > ir.OR or index.args[1].op != ir.CONST_INT or bits > 64:
            break
        elif index.op == ir.SHL and bits == 64 and index.args[1].imm < 16:
            stride <<= index.args[1].imm
        elif (index.op == ir.ADD and (bits == 64 or index.flags & no_wrap)) or index.flags & ir.DISJOINT:
            constant = signed(index.args[1].imm, bits) if is_signed else index.args[1].imm
            if abs(constant * stride) >= _SMALL_OFFSET:
                break
            pointer.offset += constant * stride
        else:
            break
        index = index.args[0]
    add_scaled(b, pointer, wide.resize(b, cx.member(index), index.type.bits, 2, is_signed), stride)


def add_scaled(b: Builder, pointer: Pointer, index: list[Temp], stride: int) -> None:
    scale = b.constants(stride, 2)
    if not any_vector(index):
        pointer.base = wide.add(b, pointer.base, wide.multiply(b, index, scale))
        return
    if not any_vector(pointer.base):
        bits = wide.significant_bits(b, index) + (stride - 1).bit_length()
        earlier = pointer.lane_offset
        if bits <= 32 if earlier is None else bits < 32 and earlier.zeros & SIGN:
            offset = limit(binary(b, MUL, index[0], scale[0]), bits)
            pointer.lane_offset = offset if earlier is None else binary(b, ADD, earlier, offset)
            return
    base = pointer.without_offset(b)
    pointer.lane_offset = None
    shift = stride.bit_length() - 1
    is_narrow = (index[1] is b.zero or wide.is_sign_extended(b, index)) and stride < SIGN
    if stride == 1 << shift and shift <= 4 and b.has("v_lshl_add_u64") and (not is_narrow or wide.is_pair(index)):
        pointer.base = b.instruction("v_lshl_add_u64", index + [b.constant(shift)] + base)
    elif is_narrow and stride > 1 and b.has("v_mad_u64_u32"):
        name = "v_mad_u64_u32" if index[1] is b.zero else "v_mad_i64_i32"
        pointer.base = b.instruction(name, [index[0], scale[0]] + base)[:2]
    else:
        pointer.base = wide.add(b, base, wide.multiply(b, index, scale))


class Operands:
    """An instruction's sources up to its data, with its offset and addressing bits."""

    def __init__(self, unit: int, args: list[Temp], widths: list[int], offset: int, bits: int = 0) -> None:
        self.unit = unit
        self.args = args
        self.widths = widths
        self.offset = offset
        self.bits = bits


def vector_unit(cx: Context, space: int, pointer: Pointer) -> int:
    target = cx.target
    if space == types.PRIVATE:
        return BUFFER if target.has("scratch_descriptor") else SCRATCH
    if space == types.FLAT and not target.has("flat"):
        raise cx.refusal(f"{target.name} has no flat address space, and this pointer's own space is not known")
    if space == types.REGION and not cx.b.has("ds_ordered_count"):
        raise cx.refusal(f"{target.name} has no GDS, which is address space {space}")
    if space > types.CONSTANT_32BIT and not types.is_fat(space):
        raise cx.refusal(f"plain access to address space {space} is not supported")
    cx.uses_flat = cx.uses_flat or space == types.FLAT
    unit = atomic_unit(target, space)
    if unit == FLAT and space != types.FLAT and not target.is_hsa:
        return FLAT if pointer.lane_offset is not None or any_vector(pointer.base) else BUFFER
    return unit


def operands(cx: Context, unit: int, space: int, pointer: Pointer, extra: int) -> Operands:
    b = cx.b
    absent = b.routine.absent
    offset = pointer.offset + extra
    if space >= types.BUFFER_POINTER:
        parts = pointer.base
        return buffer_operands(cx, parts[-4:], parts[1] if len(parts) == 6 else None, parts[0], offset, b.zero, True)
    if unit == DS or space == types.PRIVATE:
        return _short_operands(cx, unit, pointer.base[0], offset)
    base = pointer.base if len(pointer.base) == 2 else pointer.base + [b.constant(_high_bits(cx))]
    lane_offset = pointer.lane_offset
    kept = 0 if space == types.FLAT and offset < 0 else _part_that_fits(cx, unit, offset)
    if unit == FLAT and not b.routine.highest_offsets[unit] and 0 < offset < _SMALL_OFFSET:
        b.routine.has_flat_offsets_to_add = True
        kept = offset
    if kept != offset:
        base = wide.add(b, base, b.constants(offset - kept, 2))
    if unit == GLOBAL and not any_vector(base):
        return Operands(unit, [lane_offset or b.zero] + base, [1, 2], kept)
    if unit == BUFFER:
        format = [b.ones, b.constant(_RAW_FORMAT), b.zero]
        if any_vector(base):
            return Operands(unit, base + [b.zero, b.zero] + format, [2, 4, 1], kept, ADDR64)
        if lane_offset is None:
            return Operands(unit, [absent] + base + format, [1, 4, 1], kept)
        return Operands(unit, [lane_offset, b.zero] + base + format, [2, 4, 1], kept, ADDR64)
    base = Pointer(base, lane_offset, 0).without_offset(b)
    return Operands(unit, (b.scalars(base) if unit == SMEM else base) + [absent], [2, 1], kept)


def buffer_operands(
    cx: Context, resource: list[Temp], index: Temp | None, start: Temp, extra: int, scalar_offset: Temp, folds: bool
) -> Operands:
    """The resource and the scalar offset must be the same in all lanes. Without `folds`, the offset field is 0."""
    b = cx.b
    base, offset = split_constant(b, start, 2)
    if not cx.target.has("global") and not base.zeros & SIGN:  # the first processors check the sum before it wraps
        base, offset = start, 0
    offset = as_signed(offset + extra & 0xFFFFFFFF)
    kept = _part_that_fits(cx, BUFFER, offset) if offset >= 0 and folds else 0
    base = with_constant(b, ADD, base, offset - kept)
    lane_part = ([] if index is None else [index]) + ([] if base is b.zero else [base])
    bits = (0 if index is None else IDXEN) | (0 if base is b.zero else OFFEN)
    scalar = b.scalar(scalar_offset)
    if scalar.file == CONSTANT and scalar.value and cx.target.has("scope_field"):  # that field takes no constants
        scalar = b.instruction("s_mov_b32", [scalar], 0, 0, MOVE)[0]
    args = (lane_part or [b.routine.absent]) + b.scalars(resource) + [scalar]
    return Operands(BUFFER, args, [len(lane_part) or 1, 4, 1], kept, bits)


def _high_bits(cx: Context) -> int:
    return sum(cx.function.attributes.integers("amdgpu-32bit-address-high-bits"))


def _part_that_fits(cx: Context, unit: int, offset: int) -> int:
    """Of an offset. What is left is a round number, so that neighbouring accesses share its addition."""
    lowest, highest = formats_of(cx.target).offset_range(access_op(unit, 4, False))
    if unit == FLAT and cx.target.has("flat_offset_bug") or unit == SMEM and offset & 3:
        return 0
    cx.b.routine.highest_offsets[unit] = highest
    if unit != GLOBAL:
        lowest = 0  # the others fault or misbehave with negative ones on some generation
    if lowest <= offset <= highest:
        return offset
    return offset & (highest | 3 if offset > 0 else min(highest, 255)) if highest else 0


def _short_operands(cx: Context, unit: int, address: Temp, offset: int) -> Operands:
    b = cx.b
    routine = b.routine
    base, constant = split_constant(b, address, 2)
    offset = as_signed(offset + constant & 0xFFFFFFFF)
    kept = _part_that_fits(cx, unit, offset)
    # These check the register's part by itself, so it must not be negative.
    if unit != DS or cx.target.has("ds_offset_needs_sign"):
        if offset < 0 or not base.zeros & SIGN:
            kept = 0
    if unit == BUFFER and kept == offset and base is frame_address(cx):
        frame = b.zero if routine.is_kernel else routine.frame_base
        return Operands(unit, [routine.absent] + routine.scratch_resource + [frame], [1, 4, 1], kept)
    base = with_constant(b, ADD, base, offset - kept)
    if unit == DS:
        return Operands(unit, [base], [1], kept)
    if unit == BUFFER:
        return Operands(unit, [base] + routine.scratch_resource + [b.zero], [1, 4, 1], kept, OFFEN)
    if base.file == VGPR:
        return Operands(unit, [base, routine.absent], [1, 1], kept)
    return Operands(unit, [routine.absent, routine.absent if base is b.zero else base], [1, 1], kept)


def lane_address(b: Builder, stack_pointer: Temp) -> Temp:
    return with_constant(b, LSHR, stack_pointer, stack_scale(b.target).bit_length() - 1)


def frame_address(cx: Context) -> Temp:
    return cx.b.zero if cx.b.routine.is_kernel else lane_address(cx.b, cx.b.routine.frame_base)


def aperture(cx: Context, space: int) -> Temp:
    """The high dword of the flat addresses that lead to LDS or to scratch."""
    b = cx.b
    if cx.target.has("aperture_registers"):
        return b.instruction("s_mov_b64", b.routine.physical_pair(_APERTURE_REGISTERS[space]))[1]
    address = operands(cx, SMEM, types.CONSTANT, implicit_arguments(cx), _APERTURE_OFFSETS[space])
    return b.instruction("s_load_dword", address.args, address.offset, INVARIANT)[0]


def implicit_arguments(cx: Context) -> Pointer:
    inputs = cx.inputs
    if not cx.function.is_kernel:
        return Pointer(inputs.scalar(IMPLICIT_ARGUMENTS), None, 0)
    inputs.needed |= IMPLICIT_ARGUMENTS
    return Pointer(inputs.scalar(KERNARG_PTR), None, inputs.kernargs.implicit_offset)


def cast_space(cx: Context, pointer: list[Temp], source: int, result: int, may_be_null: bool) -> list[Temp]:
    """In LDS and scratch the null pointer is -1."""
    b = cx.b
    source, result = types.memory_space(source), types.memory_space(result)
    if source in _APERTURE_OFFSETS and result == types.FLAT:
        flat = [pointer[0], aperture(cx, source)]
        return select(b, compare(b, ir.NE, pointer[0], b.ones), flat, [b.zero, b.zero]) if may_be_null else flat
    if source == types.FLAT and result in _APERTURE_OFFSETS:
        if not may_be_null:
            return pointer[:1]
        return [select_dword(b, wide.compare_integers(b, ir.NE, pointer, [b.zero, b.zero], 64), pointer[0], b.ones)]
    source_bits, result_bits = types.pointer_type(source).bits, types.pointer_type(result).bits
    if source == types.CONSTANT_32BIT and result_bits == 64:
        return pointer + [b.constant(_high_bits(cx))]
    if source_bits == 64 and (result_bits == 64 or result == types.CONSTANT_32BIT):
        return pointer[: result_bits >> 5]
    if source == types.BUFFER_RESOURCE and types.is_fat(result):
        return [b.zero] * ((result_bits >> 5) - 4) + pointer
    if source == types.BUFFER_POINTER and result == types.BUFFER_STRIDED:
        return [pointer[0], b.zero] + pointer[1:]
    if source >= types.BUFFER_POINTER or result >= types.BUFFER_POINTER:
        raise cx.refusal(f"a cast from address space {source} to {result} is not supported")
    return [b.undefined] * (result_bits >> 5)  # no object lies in both

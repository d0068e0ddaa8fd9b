"""Loads, stores and address arithmetic."""

from __future__ import annotations

from typing import Final

from gfxc.cost.kinds import LATENCY, THROUGHPUT
from gfxc.cost.llvm.arithmetic import EXPENSIVE
from gfxc.cost.llvm.context import Context
from gfxc.cost.llvm.lanes import extract_all, insert_all
from gfxc.cost.llvm.legal_types import divide_up, is_named, legalise
from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.types import I8, I16, I64, INT, STRUCT, VECTOR, Type
from gfxc.ir.values import Global, Value
from gfxc.opt.fold import signed

_LOAD_LATENCY: Final = 4
_SCALAR_SPACES: Final = (
    types.CONSTANT, types.CONSTANT_32BIT, types.BUFFER_POINTER, types.BUFFER_RESOURCE, types.BUFFER_STRIDED,
)  # fmt: skip
# By generation: the bytes that the offset of a scalar load reaches, and that of a flat access.
_SCALAR_REACH: Final = {6: 1 << 10, 7: 1 << 34, 8: 1 << 20, 9: 1 << 20, 10: 1 << 20, 11: 1 << 20, 12: 1 << 23}
_FLAT_REACH: Final = {9: 1 << 12, 10: 1 << 11, 11: 1 << 12, 12: 1 << 23}


def access_cost(context: Context, op: int, type: Type, space: int) -> int:
    """Of a load or a store."""
    if type.kind == VECTOR and type.element is I8 and context.kind != LATENCY:
        return divide_up(type.bits - 1, _widest_access(context, space))
    if type.is_aggregate:
        return EXPENSIVE
    if op == ir.LOAD and context.kind == LATENCY:
        return _LOAD_LATENCY
    parts, legal = legalise(context, type)
    if context.kind != THROUGHPUT or type.kind != VECTOR or type.store_size * 8 >= legal.bits:
        return parts
    if op == ir.LOAD:
        return parts if has_extending_load(legal, type) else parts + insert_all(context, type)
    return parts if is_named(type) else parts + extract_all(context, type)


def _widest_access(context: Context, space: int) -> int:
    if space == types.GLOBAL or space in _SCALAR_SPACES:
        return 512
    return 32 if space == types.PRIVATE and not context.has("enable-flat-scratch") else 128


def has_extending_load(result: Type, memory: Type, with_sign: bool = False) -> bool:
    if memory.kind == INT:
        widths = (2, 4, 8, 16) if with_sign else (8, 16)
        return memory.bits in widths and is_named(result) and result is not I64
    is_nibble_vector = with_sign and memory.element.bits == 4 and memory.count in (64, 128)
    if not is_named(result) or not (is_named(memory) or is_nibble_vector):
        return False
    return not (memory.element is I8 and memory.count in (2, 4) or memory.element is I16 and 2 <= memory.count <= 4)


def masked_access_cost(context: Context, op: int, vector: Type, branch_cost: int) -> int:
    """One access for each element. `branch_cost` guards each, and is 0 under a constant mask."""
    cost = vector.count * access_cost(context, op, vector.element, types.FLAT)
    cost += insert_all(context, vector) if op == ir.LOAD else extract_all(context, vector)
    if branch_cost:
        cost += extract_all(context, types.with_element(vector, types.I1)) + vector.count * branch_cost
    return cost


def gep_cost(context: Context, gep: Value, accessed: Type | None) -> int:
    """Nothing if an addressing mode holds it. `accessed` is what its only user loads or stores."""
    if isinstance(_strip_casts(gep.args[0]), Global):
        return 1
    if len(gep.args) == 1:
        return 0
    assert gep.item_type is not None
    pointer = gep.args[0].type.scalar
    item = gep.item_type
    offset = scale = 0
    for position, index in enumerate(gep.args[1:]):
        number = _constant_index(index)
        if position and item.kind == STRUCT:
            offset += item.offsets[number or 0]
            item = item.fields[number or 0]
            continue
        item = item.element if position else item
        if number is not None:
            offset += number * item.size
        elif scale:
            return 1
        else:
            scale = item.size
    bits = min(pointer.bits, 64)
    offset = signed(offset % (1 << bits), bits)
    return 0 if _is_addressing_mode(context, pointer.space, offset, scale, accessed or item) else 1


def _strip_casts(pointer: Value) -> Value:
    while pointer.op in (ir.BITCAST, ir.ADDRSPACECAST) or (
        pointer.op == ir.GEP and all(index.op == ir.CONST_INT and not index.imm for index in pointer.args[1:])
    ):
        pointer = pointer.args[0]
    return pointer


def _constant_index(index: Value) -> int | None:
    if index.op == ir.CONST_ZERO:
        return 0
    lanes = index.args if index.op == ir.CONST_AGGREGATE else [index]
    if all(lane.op == ir.CONST_INT and lane.imm == lanes[0].imm for lane in lanes):
        return signed(lanes[0].imm, lanes[0].type.bits)
    return None


def _is_addressing_mode(context: Context, space: int, offset: int, scale: int, accessed: Type) -> bool:
    """Whether one access can add `offset`, and a register times `scale`, to a base register."""
    if space in _SCALAR_SPACES:
        if offset % 4:
            return _fits_buffer(context, offset, scale)
        if accessed.store_size >= 4 or context.has("scalar-subword-loads"):
            reach = _SCALAR_REACH[context.generation]
            negative = context.generation >= 9 and space >= types.BUFFER_POINTER
            return scale <= 1 and (-reach if negative else 0) <= offset < reach
    elif space == types.PRIVATE:
        if context.has("enable-flat-scratch"):
            return _fits_flat(context, offset, scale, space)
        return _fits_buffer(context, offset, scale)
    elif space == types.LOCAL or (space == types.REGION and context.has("gds")):
        return scale <= 1 and 0 <= offset < 1 << 16
    elif space == types.FLAT:
        return _fits_flat(context, offset, scale, space)
    if context.has("flat-for-global"):
        return _fits_flat(context, offset, scale, types.GLOBAL)
    return _fits_buffer(context, offset, scale)


def _fits_buffer(context: Context, offset: int, scale: int) -> bool:
    return scale <= 1 and 0 <= offset % (1 << 32) < 1 << (23 if context.generation >= 12 else 12)


def _fits_flat(context: Context, offset: int, scale: int, space: int) -> bool:
    if scale or not offset:
        return not scale
    if context.generation < 9 or (space == types.FLAT and context.has("flat-segment-offset-bug")):
        return False
    unsigned_until = 12 if space == types.FLAT else 10 if space == types.PRIVATE else 0
    if offset < 0 and context.generation < unsigned_until:
        return False
    reach = _FLAT_REACH[context.generation]
    return -reach <= offset < reach

"""Vectors and aggregates: their parts, and operations on all their elements."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.types import F16, F32, I16, Type
from gfxc.ir.values import Value
from gfxc.lower import floats, layout, wide
from gfxc.lower.builder import Builder
from gfxc.lower.bytes import ANY, ZERO, bytes_of, gather_all
from gfxc.lower.context import Context
from gfxc.lower.dwords import binary, bit_select, with_constant
from gfxc.lower.masks import compare, select
from gfxc.lower.scalars import FLOAT_STEMS, integer_operation, lower_scalar
from gfxc.machine.ssa import AND, CONSTANT, LSHR, SHL, UNDEFINED, XOR, Temp, any_vector
from gfxc.opt.builder import member_type

_PACKED_INTEGER: Final = {
    ir.ADD: "v_pk_add_u16", ir.SUB: "v_pk_sub_u16", ir.MUL: "v_pk_mul_lo_u16",
    ir.SHL: "v_pk_lshlrev_b16", ir.LSHR: "v_pk_lshrrev_b16", ir.ASHR: "v_pk_ashrrev_i16",
}  # fmt: skip


def lower_vector(cx: Context, value: Value, args: list[list[Temp]]) -> list[Temp]:
    """An instruction from ADD to SELECT, but for a bitcast."""
    b = cx.b
    op = value.op
    type = value.type
    item = type.element
    is_whole_select = op == ir.SELECT and value.args[0].type.kind != types.VECTOR
    if (is_whole_select or ir.AND <= op <= ir.XOR) and all([layout.has_free_bits(b, arg, type) for arg in args[-2:]]):
        x, y = layout.to_bits(b, args[-2], type), layout.to_bits(b, args[-1], type)
        return layout.from_bits(
            b, select(b, args[0], x, y) if is_whole_select else integer_operation(cx, op, x, y, 32), type
        )
    if ir.AND <= op <= ir.XOR and item is not types.I1:
        return integer_operation(cx, op, args[0], args[1], 32)
    if is_whole_select:
        return select(b, args[0], args[1], args[2])
    if op == ir.FNEG and item.bits == 16:
        return [with_constant(b, XOR, dword, 0x80008000) for dword in args[0]]
    if op in FLOAT_STEMS and has_packed(cx, FLOAT_STEMS[op], type):
        return packed_floats(cx, FLOAT_STEMS[op], type, args, cx.flags(value))
    if item is I16 and op in _PACKED_INTEGER and cx.target.has("packed16") and any_vector(args[0] + args[1]):
        return per_dword(b, _PACKED_INTEGER[op], args[::-1] if op >= ir.SHL else args, 0)
    parts = [layout.elements(b, arg, value.args[index].type) for index, arg in enumerate(args)]
    items = [lower_scalar(cx, value, [part[index] for part in parts]) for index in range(type.count)]
    return layout.from_elements(b, items, item)


def per_dword(b: Builder, name: str, args: list[list[Temp]], bits: int) -> list[Temp]:
    return [b.instruction(name, [arg[index] for arg in args], 0, bits)[0] for index in range(len(args[0]))]


def has_packed(cx: Context, stem: str, type: Type) -> bool:
    if type.kind != types.VECTOR:
        return False
    if type.element is F32:
        return stem != "min" and stem != "max" and cx.b.has("v_pk_fma_f32")
    return type.element is F16 and cx.target.has("packed16")


def packed_floats(cx: Context, stem: str, type: Type, args: list[list[Temp]], flags: int) -> list[Temp]:
    item = type.element
    step = item.bits >> 4
    result: list[Temp] = []
    for start in range(0, len(args[0]), step):
        parts = [arg[start : start + step] for arg in args]
        if 2 * len(result) // step + 1 == type.count:
            result.extend(floats.operation(cx, stem, item, parts, flags))
        else:
            result.extend(floats.packed_operation(cx.b, stem, item, [temp for part in parts for temp in part], flags))
    return result


def _index(cx: Context, value: Value) -> Temp:
    return wide.resize(cx.b, cx.member(value), value.type.bits, 1, False)[0]


def extract_element(cx: Context, value: Value) -> list[Temp]:
    b = cx.b
    type = value.args[0].type
    vector = cx.get(value.args[0])
    index = _index(cx, value.args[1])
    if index.file == CONSTANT or index.file == UNDEFINED:
        return layout.element(b, vector, type, index.value if 0 <= index.value < type.count else 0)
    if not layout.is_packed(type):
        return layout.from_member(b, _pick(b, vector, layout.dwords(type.element), index), type.element)
    bit = with_constant(b, SHL, index, 3 if type.element.bits == 8 else 4)
    if len(vector) == 2:
        return wide.shift(b, LSHR, vector, bit)[:1]
    return [binary(b, LSHR, _pick(b, vector, 1, with_constant(b, LSHR, bit, 5))[0], bit)]


def _pick(b: Builder, dwords: list[Temp], size: int, index: Temp) -> list[Temp]:
    """A tree of selections, one level for each bit of the index."""
    items = [dwords[start : start + size] for start in range(0, len(dwords), size)]
    bit = 1
    while len(items) > 1:
        is_odd = compare(b, ir.NE, with_constant(b, AND, index, bit), b.zero)
        last = len(items) - 1
        items = [select(b, is_odd, items[min(even + 1, last)], items[even]) for even in range(0, len(items), 2)]
        bit *= 2
    return items[0]


def insert_element(cx: Context, value: Value) -> list[Temp]:
    b = cx.b
    type = value.type
    vector = cx.get(value.args[0]).copy()
    item = cx.member(value.args[1])
    index = _index(cx, value.args[2])
    size = type.element.store_size
    if index.file == CONSTANT or index.file == UNDEFINED:
        place = index.value if 0 <= index.value < type.count else 0
        if not layout.is_packed(type):
            vector[place * len(item) : (place + 1) * len(item)] = item
            return vector
        dword = place * size >> 2
        wanted = bytes_of(vector, 4 * dword, min(4, type.store_size - 4 * dword))
        wanted[place * size & 3 : (place * size & 3) + size] = bytes_of(item, 0, size)
        vector[dword] = gather_all(b, wanted)[0]
        return vector
    if not layout.is_packed(type):
        for place in range(type.count):
            start, end = place * len(item), (place + 1) * len(item)
            vector[start:end] = select(b, compare(b, ir.EQ, index, b.constant(place)), item, vector[start:end])
        return vector
    bit = with_constant(b, SHL, index, 2 + size)
    mask = binary(b, SHL, b.constant((1 << 8 * size) - 1), bit)
    moved = binary(b, SHL, item[0], bit)
    for place in range(len(vector)):
        is_here = compare(b, ir.EQ, with_constant(b, LSHR, bit, 5), b.constant(place))
        here = mask if len(vector) == 1 else select(b, is_here, [mask], [b.zero])[0]
        vector[place] = bit_select(b, here, moved, vector[place])
    return vector


def shuffle(cx: Context, value: Value) -> list[Temp]:
    b = cx.b
    source = value.args[0].type
    first, second = cx.get(value.args[0]), cx.get(value.args[1])
    count = source.count
    if layout.is_packed(source):
        size = source.element.store_size
        wanted: list[int] = []
        for index in value.indices:
            wanted.extend(
                [ANY] * size if index < 0 else bytes_of(first if index < count else second, index % count * size, size)
            )
        return gather_all(b, wanted)
    size = layout.dwords(source.element)
    both = first + second
    result: list[Temp] = []
    for index in value.indices:
        result.extend([b.undefined] * size if index < 0 else both[index * size : (index + 1) * size])
    return result


def _member_start(aggregate: Type, indices: list[int]) -> int:
    start = 0
    for index in indices:
        start += layout.member_start(aggregate, index)
        aggregate = member_type(aggregate, index)
    return start


def extract_value(cx: Context, value: Value) -> list[Temp]:
    start = _member_start(value.args[0].type, value.indices)
    return layout.from_member(cx.b, cx.get(value.args[0])[start : start + layout.dwords(value.type)], value.type)


def insert_value(cx: Context, value: Value) -> list[Temp]:
    start = _member_start(value.type, value.indices)
    aggregate = cx.get(value.args[0])
    member = cx.member(value.args[1])
    return aggregate[:start] + member + aggregate[start + len(member) :]


def freeze(cx: Context, value: Value) -> list[Temp]:
    """Poison is some real value here already, but for parts that were never made."""
    b = cx.b
    temps = cx.get(value.args[0])
    if value.type is types.I1:
        return temps
    frozen: list[Temp] = []
    for temp in temps:
        wanted = bytes_of([temp], 0, 4)
        frozen.append(gather_all(b, [ZERO if byte == ANY else byte for byte in wanted])[0] if ANY in wanted else temp)
    return frozen

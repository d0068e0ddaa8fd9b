"""Integer operations on one dword, simplified as they are made, with the bits that are known of each result."""

from __future__ import annotations

from gfxc.lower.builder import Builder
from gfxc.machine.ssa import (
    ADD,
    ALIGN,
    ALL_ONES,
    AND,
    ASHR,
    CONSTANT,
    FIELD_S,
    FIELD_U,
    LSHR,
    MUL,
    MUL_HIGH_S,
    MUL_HIGH_U,
    NO_OP,
    OR,
    SGPR,
    SHL,
    SIGN,
    SMAX,
    SMIN,
    SUB,
    UMAX,
    UMIN,
    UNDEFINED,
    VGPR,
    XOR,
    Temp,
    as_signed,
    bit_length,
    fits_unsigned,
    shifted_left,
    trailing_ones,
)


def binary(b: Builder, kind: int, x: Temp, y: Temp) -> Temp:
    """Any kind from ADD to ASHR. A shift takes its count modulo 32."""
    if x.file == UNDEFINED:
        x = b.zero
    if y.file == UNDEFINED:
        y = b.zero
    if x.file == CONSTANT:
        if y.file == CONSTANT:
            return b.constant(_fold(kind, x.value, y.value))
        if kind <= UMAX:
            x, y = y, x
        elif x.value == 0 and kind != SUB:
            return x
    elif y.file != CONSTANT and kind <= UMAX and x.id > y.id:
        x, y = y, x
    if y.file == CONSTANT:
        simple = _with_constant(b, kind, x, y.value)
        if simple is not None:
            return simple
    elif x is y and AND <= kind <= SUB:
        return b.zero if kind == XOR or kind == SUB else x
    elif SHL <= kind and y.node.kind == AND and y.node.args[1].file == CONSTANT and y.node.args[1].value & 31 == 31:
        y = y.node.args[0]
    elif (kind == OR or kind == ADD or kind == XOR) and x.node.kind + y.node.kind == SHL + LSHR:
        high, low = (x, y) if x.node.kind == SHL else (y, x)
        count = constant_operand(low, LSHR)
        if count > 0 and constant_operand(high, SHL) == 32 - count and low.file == high.file == VGPR:
            return align(b, high.node.args[0], low.node.args[0], low.node.args[1])
    is_vector = x.file == VGPR or y.file == VGPR
    if (kind == MUL_HIGH_U or kind == MUL_HIGH_S) and not is_vector and not b.has("s_mul_hi_u32"):
        return b.scalar(b.value("v_mul_hi_u32" if kind == MUL_HIGH_U else "v_mul_hi_i32", [x, y]))
    if kind == MUL_HIGH_U and active_bits(x) + active_bits(y) <= 32:
        return b.zero
    node = b.pure(kind, NO_OP, [x, y])
    if node.defs:
        result = node.defs[0]
    else:
        result = b.routine.define(node, VGPR if is_vector else SGPR, 1)[0]
        _learn(kind, x, y, result)
    return b.zero if result.zeros == ALL_ONES else result


def with_constant(b: Builder, kind: int, x: Temp, constant: int) -> Temp:
    return binary(b, kind, x, b.constant(constant))


def invert(b: Builder, x: Temp) -> Temp:
    return binary(b, XOR, x, b.ones)


def active_bits(temp: Temp) -> int:
    return bit_length(temp.zeros ^ ALL_ONES)


def limit(temp: Temp, bits: int) -> Temp:
    """Record that a value needs at most `bits` bits."""
    if bits < 32 and temp.file <= VGPR:
        temp.zeros |= ALL_ONES ^ (1 << bits) - 1
        temp.signs = max(temp.signs, 32 - bits)
    return temp


def constant_operand(temp: Temp, kind: int) -> int:
    """The second operand of the node that made `temp`, if it is of that kind and the operand a constant; else -1."""
    node = temp.node
    return node.args[1].value if node.kind == kind and node.args[1].file == CONSTANT else -1


def _fold(kind: int, x: int, y: int) -> int:
    if kind == ADD:
        return x + y
    if kind == SUB:
        return x - y
    if kind == MUL:
        return x * y
    if kind == MUL_HIGH_U:
        return x * y >> 32
    if kind == MUL_HIGH_S:
        return as_signed(x) * as_signed(y) >> 32
    if kind == AND:
        return x & y
    if kind == OR:
        return x | y
    if kind == XOR:
        return x ^ y
    if kind == SMIN or kind == SMAX:
        return x if (as_signed(x) < as_signed(y)) == (kind == SMIN) else y
    if kind == UMIN or kind == UMAX:
        return x if (x < y) == (kind == UMIN) else y
    if kind == SHL:
        return shifted_left(x, y & 31)
    return (x if kind == LSHR else as_signed(x)) >> (y & 31)


def _with_constant(b: Builder, kind: int, x: Temp, constant: int) -> Temp | None:
    if kind == SUB:
        return with_constant(b, ADD, x, -constant)
    if kind >= SHL:
        return _shift(b, kind, x, constant)
    if kind == AND:
        return _mask(b, x, constant)
    if kind == MUL:
        if constant & (constant - 1) == 0:
            return with_constant(b, SHL, x, bit_length(constant) - 1) if constant else b.zero
        return binary(b, SUB, b.zero, x) if constant == ALL_ONES else None
    if kind == MUL_HIGH_U and constant & (constant - 1) == 0:
        return with_constant(b, LSHR, x, 33 - bit_length(constant)) if constant > 1 else b.zero
    if kind == ADD or kind == OR or kind == XOR:
        if constant == 0:
            return x
        if kind == OR and constant == ALL_ONES:
            return b.ones
        # Not for sums: one that a loop carries would then outlive the phi that it replaces.
        inner = constant_operand(x, kind) if kind != ADD or x.file != VGPR or x.node.block is b.block else -1
        if inner >= 0:
            return with_constant(b, kind, x.node.args[0], _fold(kind, inner, constant))
    elif kind == UMIN and x.zeros ^ ALL_ONES <= constant:
        return x
    return None


def _mask(b: Builder, x: Temp, mask: int) -> Temp | None:
    if mask | x.zeros == ALL_ONES:
        return x
    inner = constant_operand(x, AND)
    if inner >= 0:
        return with_constant(b, AND, x.node.args[0], inner & mask)
    if mask & (mask + 1) == 0 and mask:
        node = x.node
        width = bit_length(mask)
        shift = max(constant_operand(x, LSHR), constant_operand(x, ASHR))
        if shift >= 0 and shift + width <= 32:
            return field(b, node.args[0], shift, width, False)
        if (node.kind == FIELD_U or node.kind == FIELD_S) and width <= node.imm >> 16:
            return field(b, node.args[0], node.imm & 31, width, False)
    return None


def _shift(b: Builder, kind: int, x: Temp, count: int) -> Temp | None:
    if count > 31:
        return with_constant(b, kind, x, count & 31)
    if count == 0:
        return x
    if kind == ASHR and (x.zeros & SIGN or x.signs == 32):
        return x if x.signs == 32 else with_constant(b, LSHR, x, count)
    node = x.node
    inner = constant_operand(x, kind)
    if inner >= 0:
        if inner + count > 31 and kind != ASHR:
            return b.zero
        return with_constant(b, kind, node.args[0], min(inner + count, 31))
    if kind == SHL:
        if node.kind == AND and constant_operand(x, AND) >= 0 and ~node.args[1].value & ALL_ONES >> count == 0:
            return with_constant(b, SHL, node.args[0], count)
        if constant_operand(x, LSHR) == count:
            return with_constant(b, AND, node.args[0], shifted_left(ALL_ONES, count))
        return None
    left = constant_operand(x, SHL)
    if 0 <= left <= count:
        return field(b, node.args[0], count - left, 32 - count, kind == ASHR)
    mask = constant_operand(x, AND)
    if mask >= 0 and kind == LSHR and mask >> count & (mask >> count) + 1 == 0 and mask >> count:
        return field(b, node.args[0], count, bit_length(mask >> count), False)
    if node.kind == (FIELD_U if kind == LSHR else FIELD_S) and count < node.imm >> 16:
        return field(b, node.args[0], (node.imm & 31) + count, (node.imm >> 16) - count, kind == ASHR)
    return None


def _learn(kind: int, x: Temp, y: Temp, result: Temp) -> None:
    zeros = 0
    signs = 1
    if kind == AND or kind == OR or kind == XOR:
        zeros = x.zeros | y.zeros if kind == AND else x.zeros & y.zeros
        signs = min(x.signs, y.signs)
    elif kind == ADD or kind == SUB:
        both = x.zeros & y.zeros
        zeros = both & ~(both + 1)
        signs = max(min(x.signs, y.signs) - 1, 1)
        if kind == ADD and both & SIGN:
            zeros |= _above(bit_length((x.zeros ^ ALL_ONES) + (y.zeros ^ ALL_ONES)))
    elif kind == MUL:
        zeros = (1 << min(trailing_ones(x.zeros) + trailing_ones(y.zeros), 32)) - 1
        zeros |= _above(active_bits(x) + active_bits(y))
        signs = max(x.signs + y.signs - 33, 1)
    elif kind == MUL_HIGH_U:
        zeros = _above(max(active_bits(x) + active_bits(y) - 32, 0))
    elif kind == UMIN:
        zeros = _above(min(active_bits(x), active_bits(y)))
    elif SMIN <= kind <= UMAX:
        zeros = x.zeros & y.zeros | (SIGN & (x.zeros | y.zeros) if kind == SMAX else 0)
        signs = min(x.signs, y.signs)
    elif kind >= SHL and y.file == CONSTANT:
        count = y.value
        if kind == SHL:
            zeros = shifted_left(x.zeros, count) | (1 << count) - 1
            signs = max(x.signs - count, 1)
        elif kind == LSHR:
            zeros = x.zeros >> count | _above(32 - count)
        else:
            zeros = x.zeros >> count
            signs = min(x.signs + count, 32)
    elif kind == LSHR:
        zeros = _above(active_bits(x))
    elif kind == ASHR:
        signs = x.signs
    elif kind == SHL:
        zeros = x.zeros & ~(x.zeros + 1) | _above(active_bits(x) + (~y.zeros & 31))
    result.zeros = zeros
    result.signs = max(signs, 32 - active_bits(result)) if zeros & SIGN else signs


def _above(bits: int) -> int:
    return 0 if bits >= 32 else ALL_ONES ^ (1 << bits) - 1


def field(b: Builder, x: Temp, offset: int, width: int, signed: bool) -> Temp:
    """`width` bits from `offset` on, extended."""
    if offset + width >= 32:
        return with_constant(b, ASHR if signed else LSHR, x, offset)
    if x.file == UNDEFINED:
        return b.zero
    if signed and x.zeros >> (offset + width - 1) & 1:
        signed = False
    mask = (1 << width) - 1
    if x.file == CONSTANT:
        bits = x.value >> offset & mask
        return b.constant(bits - (bits >> (width - 1) << width) if signed else bits)
    if signed and x.signs > 32 - offset - width:
        return with_constant(b, ASHR, x, offset)
    if not signed and fits_unsigned(x, offset + width):
        return with_constant(b, LSHR, x, offset)
    node = x.node
    shift = max(constant_operand(x, LSHR), constant_operand(x, ASHR))
    if shift >= 0 and shift + offset + width <= 32:
        return field(b, node.args[0], shift + offset, width, signed)
    if (node.kind == FIELD_U or node.kind == FIELD_S) and offset + width <= node.imm >> 16:
        return field(b, node.args[0], (node.imm & 31) + offset, width, signed)
    kept = constant_operand(x, AND)
    if kept >= 0 and kept >> offset & mask == mask:
        return field(b, node.args[0], offset, width, signed)
    if offset == 0 and not signed:
        return with_constant(b, AND, x, mask)
    file = VGPR if x.file == VGPR else SGPR
    result = b.generic(FIELD_S if signed else FIELD_U, [x], file, 1, offset | width << 16)[0]
    if signed:
        result.signs = 33 - width
        return result
    result.zeros |= x.zeros >> offset
    return limit(result, width)


def extend(b: Builder, x: Temp, bits: int, signed: bool) -> Temp:
    return x if bits >= 32 else field(b, x, 0, bits, signed)


def align(b: Builder, high: Temp, low: Temp, count: Temp) -> Temp:
    """The low dword of high:low shifted right, by a count modulo 32."""
    if count.file == CONSTANT:
        shift = count.value & 31
        if shift == 0:
            return low
        count = b.constant(shift)
        if high.file == CONSTANT or low.file == CONSTANT or low.zeros >> shift == ALL_ONES >> shift:
            return binary(b, OR, with_constant(b, SHL, high, 32 - shift), binary(b, LSHR, low, count))
    is_vector = high.file == VGPR or low.file == VGPR or count.file == VGPR
    result = b.generic(ALIGN, [high, low, count], VGPR if is_vector else SGPR, 1)[0]
    if count.file == CONSTANT:
        result.zeros = low.zeros >> count.value | shifted_left(high.zeros, 32 - count.value)
    return result


def bit_select(b: Builder, mask: Temp, ones: Temp, zeros: Temp) -> Temp:
    """The bits of `ones` where the mask is set, and of `zeros` elsewhere."""
    if mask.file == VGPR or ((ones.file == VGPR or zeros.file == VGPR) and CONSTANT not in (ones.file, zeros.file)):
        return b.value("v_bfi_b32", [mask, ones, zeros])
    return binary(b, OR, binary(b, AND, ones, mask), binary(b, AND, zeros, invert(b, mask)))

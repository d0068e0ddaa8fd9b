"""Integers of any width, as dwords from the lowest. The bits above the width mean nothing until `extended`."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.lower.builder import Builder
from gfxc.lower.dwords import active_bits, align, binary, extend, invert, limit, with_constant
from gfxc.lower.masks import bit_to_mask, compare, compare_node, known_mask, select, select_mask
from gfxc.machine.ssa import (
    ADD,
    ALL_ONES,
    ASHR,
    COMPARE_I16,
    COMPARE_I64,
    CONSTANT,
    LSHR,
    MUL,
    MUL_HIGH_S,
    MUL_HIGH_U,
    OR,
    SCALAR_ADD,
    SCALAR_SUB,
    SGPR,
    SHL,
    SIGN,
    SUB,
    UNDEFINED,
    VGPR,
    XOR,
    Temp,
    any_vector,
    fits_unsigned,
)
from gfxc.opt.fold import fold_compare


def constant_value(x: list[Temp]) -> int:
    """The unsigned number, or -1 if it is not known."""
    value = 0
    for index in range(len(x) - 1, -1, -1):
        if x[index].file != CONSTANT:
            return -1
        value = value << 32 | x[index].value
    return value


def extended(b: Builder, x: list[Temp], bits: int, signed: bool) -> list[Temp]:
    """With the top dword filled."""
    if bits & 31 == 0:
        return x
    return x[:-1] + [extend(b, x[-1], bits & 31, signed)]


def resize(b: Builder, x: list[Temp], bits: int, dwords: int, signed: bool) -> list[Temp]:
    if 32 * dwords <= bits:
        return x if dwords == len(x) else x[:dwords]
    x = extended(b, x, bits, signed)
    if dwords == len(x):
        return x
    return x + [with_constant(b, ASHR, x[-1], 31) if signed else b.zero] * (dwords - len(x))


def significant_bits(b: Builder, x: list[Temp]) -> int:
    for index in range(len(x) - 1, -1, -1):
        if x[index] is not b.zero:
            return 32 * index + active_bits(x[index])
    return 0


def _limited(b: Builder, x: list[Temp], bits: int) -> list[Temp]:
    if bits >= 32 * len(x):
        return x
    return [b.zero if bits <= 32 * index else limit(x[index], bits - 32 * index) for index in range(len(x))]


def is_sign_extended(b: Builder, x: list[Temp]) -> bool:
    """Whether two dwords hold a number that fits the low one."""
    low, high = x[0], x[1]
    if high is b.zero:
        return low.zeros & SIGN != 0
    if high is b.ones:
        return low.file == CONSTANT and low.value & SIGN != 0
    return high.signs == 32 and high is with_constant(b, ASHR, low, 31)


def bitwise(b: Builder, kind: int, x: list[Temp], y: list[Temp]) -> list[Temp]:
    return [binary(b, kind, x[index], y[index]) for index in range(len(x))]


def add(b: Builder, x: list[Temp], y: list[Temp]) -> list[Temp]:
    if len(x) == 1:
        return [binary(b, ADD, x[0], y[0])]
    if (x[0].zeros ^ ALL_ONES) + (y[0].zeros ^ ALL_ONES) <= ALL_ONES:
        return [binary(b, ADD, x[0], y[0])] + add(b, x[1:], y[1:])
    if len(x) == 2:
        fused = _add_to_product(b, x, y) or _add_to_product(b, y, x)
        if fused:
            return fused
    most = max(significant_bits(b, x), significant_bits(b, y)) + 1
    return _limited(b, _carry_chain(b, x, y, False), most)


def _add_to_product(b: Builder, product: list[Temp], addend: list[Temp]) -> list[Temp]:
    node = product[0].node
    if node.op.name not in ("v_mad_u64_u32", "v_mad_i64_i32") or node.block is not b.block:
        return []
    if node.defs[0] is not product[0] or node.args[2] is not b.zero or node.args[3] is not b.zero:
        return []
    if node.defs[1] is product[1]:
        return b.instruction(node.op.name, node.args[:2] + addend)[:2]
    return []


def subtract(b: Builder, x: list[Temp], y: list[Temp]) -> list[Temp]:
    if len(x) == 1:
        return [binary(b, SUB, x[0], y[0])]
    if y[0] is b.zero:
        return [x[0]] + subtract(b, x[1:], y[1:])
    known = constant_value(y)
    return add(b, x, b.constants(-known, len(x))) if known >= 0 else _carry_chain(b, x, y, True)


def negate(b: Builder, x: list[Temp]) -> list[Temp]:
    return subtract(b, [b.zero] * len(x), x)


def with_sign(b: Builder, x: list[Temp], sign: Temp) -> list[Temp]:
    """Negated where `sign` is all ones."""
    signs = [sign] * len(x)
    return subtract(b, bitwise(b, XOR, x, signs), signs)


def _carry_chain(b: Builder, x: list[Temp], y: list[Temp], subtracts: bool) -> list[Temp]:
    left, right = constant_value(x), constant_value(y)
    if left >= 0 and right >= 0:
        return b.constants(left - right if subtracts else left + right, len(x))
    if not any_vector(x) and not any_vector(y):
        return b.generic(SCALAR_SUB if subtracts else SCALAR_ADD, x + y, SGPR, len(x))
    if len(x) == 2 and not subtracts and b.has("v_lshl_add_u64") and is_pair(x) and is_pair(y):
        return b.instruction("v_lshl_add_u64", x + [b.zero] + y)
    return carry_chain(b, x, y, subtracts)[: len(x)]


def is_pair(x: list[Temp]) -> bool:
    """Whether two dwords are likely to be neighbours already, so that a 64-bit instruction needs no moves."""
    if x[0].file == CONSTANT:
        return x[1].file == CONSTANT
    return x[0].file == x[1].file and (x[0].node is x[1].node or x[0].node.op is x[1].node.op and not x[0].node.defs)


def carry_chain(b: Builder, x: list[Temp], y: list[Temp], subtracts: bool) -> list[Temp]:
    """On the vector unit. The mask of the last carry or borrow follows the dwords."""
    step = b.instruction("v_sub_co_u32" if subtracts else "v_add_co_u32", [x[0], y[0]])
    result = [step[0]]
    for index in range(1, len(x)):
        step = b.instruction("v_subb_co_u32" if subtracts else "v_addc_co_u32", [x[index], y[index]] + step[1:])
        result.append(step[0])
    return result + step[1:]


def multiply_add(b: Builder, x: Temp, y: Temp, addend: list[Temp], signed: bool) -> list[Temp]:
    """The 64-bit product of two dwords, plus two dwords."""
    if y.file != CONSTANT:
        x, y = y, x
    is_vector = x.file == VGPR or y.file == VGPR
    is_shift = y.file == CONSTANT and y.value & (y.value - 1) == 0 and not (signed and y.value & SIGN)
    product_bits = active_bits(x) + active_bits(y)
    if signed and x.zeros & y.zeros & SIGN:
        signed = False
    if is_shift or not is_vector or product_bits <= 32 or not b.has("v_mad_u64_u32"):
        if is_shift and signed and y.value:
            high = with_constant(b, ASHR, x, min(33 - y.value.bit_length(), 31))
        else:
            high = binary(b, MUL_HIGH_S if signed else MUL_HIGH_U, x, y)
        return add(b, [binary(b, MUL, x, y), high], addend)
    result = b.instruction("v_mad_i64_i32" if signed else "v_mad_u64_u32", [x, y, addend[0], addend[1]])[:2]
    if signed:
        return result
    addend_bits = significant_bits(b, addend)
    return _limited(b, result, max(product_bits, addend_bits) + 1 if addend_bits else product_bits)


def multiply(b: Builder, x: list[Temp], y: list[Temp]) -> list[Temp]:
    count = len(x)
    if count == 1:
        return [binary(b, MUL, x[0], y[0])]
    if constant_value(x) >= 0:
        x, y = y, x
    factor = constant_value(y)
    if factor > 0 and factor & (factor - 1) == 0:
        return shift_by(b, SHL, x, factor.bit_length() - 1)
    if count == 2 and is_sign_extended(b, x) and is_sign_extended(b, y):
        return multiply_add(b, x[0], y[0], [b.zero, b.zero], True)
    if count == 2 and not any_vector(x + y) and b.zero not in (x[1], y[1]) and b.has("s_mul_u64"):
        return b.instruction("s_mul_u64", x + y)
    result = [b.zero] * count
    for row in range(count):
        if y[row] is b.zero:
            continue
        carry = b.zero
        for place in range(row, count - 1):
            # A product and two dwords cannot overflow 64 bits.
            addend = add(b, [result[place], b.zero], [carry, b.zero])
            step = multiply_add(b, x[place - row], y[row], addend, False)
            result[place] = step[0]
            carry = step[1]
        top = binary(b, ADD, carry, binary(b, MUL, x[count - 1 - row], y[row]))
        result[count - 1] = binary(b, ADD, result[count - 1], top)
    return result


def shift_by(b: Builder, kind: int, x: list[Temp], count: int) -> list[Temp]:
    """By a constant. For a right shift, `x` must be extended."""
    size = len(x)
    if size == 2 and 0 < count < 32 and kind == SHL and is_sign_extended(b, x):
        return [with_constant(b, SHL, x[0], count), with_constant(b, ASHR, x[0], 32 - count)]
    if size == 2 and 0 < count < 32 and is_pair(x) and x[0].file == SGPR:
        return _shift_pair(b, kind, x, b.constant(count))
    fill = with_constant(b, ASHR, x[-1], 31) if kind == ASHR else b.zero
    skipped = min(count >> 5, size)
    count &= 31
    if kind == SHL:
        moved = [b.zero] * (skipped + 1) + x[: size - skipped]
        if count == 0:
            return moved[1:]
        return [align(b, moved[index + 1], moved[index], b.constant(32 - count)) for index in range(size)]
    amount = b.constant(count)
    result = [align(b, x[index + 1], x[index], amount) for index in range(skipped, size - 1)]
    if skipped < size:
        result.append(binary(b, kind, x[-1], amount))
    return result + [fill] * skipped


def _shift_pair(b: Builder, kind: int, x: list[Temp], count: Temp) -> list[Temp]:
    stem = "lshl" if kind == SHL else "lshr" if kind == LSHR else "ashr"
    suffix = "_i64" if kind == ASHR else "_b64"
    if count.file != VGPR and not any_vector(x):
        result = b.instruction("s_" + stem + suffix, x + [count])
    elif b.has("v_lshlrev_b64"):
        result = b.instruction("v_" + stem + "rev" + suffix, [count] + x)
    else:
        result = b.instruction("v_" + stem + suffix, x + [count])
    if count.file == CONSTANT and kind == SHL:
        result[0].zeros |= (1 << count.value) - 1
    if count.file == CONSTANT and kind != ASHR:
        return _limited(b, result, significant_bits(b, x) + (count.value if kind == SHL else -count.value))
    return result


def shift(b: Builder, kind: int, x: list[Temp], count: Temp) -> list[Temp]:
    """For a right shift, `x` must be extended. A count past the width gives any value."""
    size = len(x)
    if size == 1:
        return [binary(b, kind, x[0], count)]
    if count.file == CONSTANT or count.file == UNDEFINED:
        return shift_by(b, kind, x, max(count.value, 0))
    if size == 2:
        return _shift_pair(b, kind, x, count)
    step = 32
    while step < 32 * size:
        moves = bit_to_mask(b, with_constant(b, LSHR, count, step.bit_length() - 1))
        x = select(b, moves, shift_by(b, kind, x, step), x)
        step *= 2
    if kind != SHL:
        return [align(b, x[index + 1], x[index], count) for index in range(size - 1)] + [binary(b, kind, x[-1], count)]
    return [binary(b, SHL, x[0], count)] + [funnel_left(b, x[index], x[index - 1], count) for index in range(1, size)]


def funnel_left(b: Builder, high: Temp, low: Temp, count: Temp) -> Temp:
    """The high dword of high:low shifted left, by a count modulo 32."""
    if high is low:
        return align(b, high, low, binary(b, SUB, b.zero, count))
    if count.file == CONSTANT:
        return align(b, high, low, b.constant(-count.value & 31)) if count.value & 31 else high
    return align(b, binary(b, LSHR, high, b.one), align(b, high, low, b.one), invert(b, count))


def compare_integers(b: Builder, predicate: int, x: list[Temp], y: list[Temp], bits: int) -> list[Temp]:
    signed = predicate >= ir.SGT
    if bits == 16 and b.target.has("alu16") and (x[0].file == VGPR or y[0].file == VGPR):
        if not (x[0].signs > 16 and y[0].signs > 16 if signed else fits_unsigned(x[0], 16) and fits_unsigned(y[0], 16)):
            return compare_node(b, predicate, COMPARE_I16, x + y)
    return _compare(b, predicate, extended(b, x, bits, signed), extended(b, y, bits, signed))


def _compare(b: Builder, predicate: int, x: list[Temp], y: list[Temp]) -> list[Temp]:
    size = len(x)
    if size == 1:
        return compare(b, predicate, x[0], y[0])
    unsigned = predicate - (ir.SGT - ir.UGT) if predicate >= ir.SGT else predicate
    if x[-1] is y[-1]:
        return _compare(b, unsigned, x[:-1], y[:-1])
    # Against a low part of zeros, < and >= look no further; nor do > and <= against one of ones.
    if x[0] is y[0] or y[0] is (b.zero if unsigned in (ir.ULT, ir.UGE) else b.ones) and predicate > ir.NE:
        return _compare(b, predicate, x[1:], y[1:])
    left, right = constant_value(x), constant_value(y)
    if left >= 0 and right >= 0:
        return known_mask(b, fold_compare(predicate, left, right, 32 * size))
    if size == 2:
        if is_sign_extended(b, x) and is_sign_extended(b, y):
            return compare(b, predicate, x[0], y[0])
        return compare_node(b, predicate, COMPARE_I64, x + y)
    if predicate <= ir.NE:
        difference = b.zero
        for part in bitwise(b, XOR, x, y):
            difference = binary(b, OR, difference, part)
        return compare(b, predicate, difference, b.zero)
    result = _compare(b, unsigned, x[:2], y[:2])
    for start in range(2, size, 2):
        left_part, right_part = x[start : start + 2], y[start : start + 2]
        decided = _compare(b, predicate if start + 2 >= size else unsigned, left_part, right_part)
        result = select_mask(b, _compare(b, ir.EQ, left_part, right_part), result, decided)
    return result

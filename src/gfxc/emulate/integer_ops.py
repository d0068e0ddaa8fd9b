"""What integer instructions compute, by their names less prefix and, where any type will do, less the type.

Sources are signed where the name ends in a signed type. A result may be wider than its destination.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from gfxc.emulate.float_ops import Operation, each
from gfxc.emulate.floats import signed, unsigned
from gfxc.emulate.memory import Array
from gfxc.emulate.waves import join

_REVERSED_BYTES = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")


def long(value: Array) -> Array:
    return value.astype(np.int64)


def fields(value: Array, width: int, count: int, is_signed: bool = False) -> Array:
    """The low `count` fields of `width` bits, along a new first axis."""
    parts = long(value) >> np.arange(0, width * count, width).reshape(-1, *[1] * value.ndim) & (1 << width) - 1
    return (parts ^ 1 << width - 1) - (1 << width - 1) if is_signed else parts


def packed(parts: Any, width: int) -> Any:
    """The inverse of `fields`."""
    return sum((long(part) & (1 << width) - 1) << width * index for index, part in enumerate(parts))


def run_fields(registers: Array, width: int) -> Array:
    """Like `fields`, for all those of a run of registers. A field may lie across two."""
    firsts = np.arange(0, 32 * len(registers), width)
    pairs = join(registers[firsts // 32], registers[(firsts + width - 1) // 32])
    return long(pairs) >> (firsts % 32)[:, None, None] & (1 << width) - 1


def packed_run(parts: Array, width: int) -> Array:
    """The inverse of `run_fields`."""
    registers = np.zeros((len(parts) * width // 32 + 1, *parts.shape[1:]), np.int64)
    for index, part in enumerate(parts):
        word, first = divmod(index * width, 32)
        registers[word] |= long(part) << first
        registers[word + 1] |= long(part) << first >> 32
    return registers[:-1].astype(np.uint32)


def _count(value: Array, count: Array) -> Array:
    """A shift uses only as many bits of its count as the value's width needs."""
    return (count & 8 * value.itemsize - 1).astype(value.dtype)


def shift_left(value: Array, count: Array) -> Any:
    return value << _count(value, count)


def shift_right(value: Array, count: Array) -> Any:
    return value >> _count(value, count)


def bit_field(value: Array, offset: Array, width: Array) -> Array:
    spare = 8 * value.itemsize - np.minimum(width, 8 * value.itemsize).astype(value.dtype)
    return np.where(width == 0, 0, shift_right(value, offset) << spare >> spare)


def bit_mask(dtype: Any, width: Array, offset: Array) -> Any:
    return shift_left(shift_left(np.ones((1, 1), dtype), width) - 1, offset)


def _reverse_bits(value: Array) -> Array:
    return _REVERSED_BYTES[value.byteswap().view(np.uint8)].view(value.dtype)


def trailing_zeros(value: Array) -> Array:
    return np.where(value == 0, np.int32(-1), np.bitwise_count(unsigned(~value & value - 1)))


def leading_zeros(value: Array) -> Array:
    return trailing_zeros(_reverse_bits(value))


def leading_signs(value: Array) -> Array:
    return leading_zeros(signed(value) ^ signed(value) >> 8 * value.itemsize - 1)


def _low24(value: Array) -> Array:
    return (value.astype(np.int32) << 8 >> 8).astype(value.dtype)


def _mul_i24(a: Array, b: Array) -> Any:
    return _low24(a) * _low24(b)


def _mul_u24(a: Array, b: Array) -> Any:
    return (a & 0xFFFFFF) * (b & 0xFFFFFF)


def add_with_carry(a: Array, b: Array, carry: Array | None = None) -> tuple[Array, Array]:
    total = a + b
    if carry is None:
        return total, total < a
    result = total + carry
    return result, (total < a) | (result < total)


def subtract_with_borrow(a: Array, b: Array, borrow: Array | None = None) -> tuple[Array, Array]:
    if borrow is None:
        return a - b, a < b
    return a - b - borrow, (a < b) | (a == b) & borrow


def _mad_i64(a: Array, b: Array, c: Array) -> tuple[Array, Array]:
    """The flag is bit 64 of the exact sum."""
    product = long(a) * b
    total, carry = add_with_carry(unsigned(product), unsigned(c))
    return total, carry ^ (product < 0) ^ (c < 0)


def _permute_bytes(high: Array, low: Array, selectors: Array) -> Any:
    data = signed(join(*np.broadcast_arrays(low, high)))
    selector = fields(selectors, 8, 4)
    chosen = data >> 8 * (selector & 7)
    if (selector >= 8).any():
        signs = -(data >> 16 * (selector & 3) + 15 & 1)
        chosen = np.where(selector < 8, chosen, np.where(selector < 12, signs, -1 * (selector > 12)))
    return packed(chosen, 8)


def _align(high: Array, low: Array, count: Array) -> Any:
    count = count & 31
    return low >> count | high << 1 << 31 - count


def _differences(a: Array, b: Array, width: int = 8, masked: bool = False) -> Any:
    left, right = fields(a, width, 32 // width), fields(b, width, 32 // width)
    return (np.abs(left - right) * (right != 0 if masked else 1)).sum(axis=0)


def _sliding_differences(masked: bool, a: Array, b: Array, totals: Array) -> Any:
    return [_differences(a >> 8 * index, b, masked=masked) + totals[index] for index in range(4)]


def _packed_sliding_differences(masked: bool, a: Array, b: Array, totals: Array) -> Any:
    return packed(_sliding_differences(masked, a, b, fields(totals, 16, 4)), 16)


def truth_table(table: int, a: Array, b: Array, c: Array) -> Array:
    result = np.zeros((1, 1), a.dtype)
    for row in range(8):
        if table >> row & 1:
            result = result | (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
    return result


def _shift_and_pack(low: int, high: int, a: Array, b: Array, count: Array) -> Any:
    return packed([shift_right(value, count).clip(low, high) for value in (a, b)], 8)


INTEGER_OPS: dict[str, Operation] = {
    "mov": lambda a: a,
    **each("accvgpr_read accvgpr_write accvgpr_mov", lambda a: a),
    "swap": lambda a, b: (a.copy(), b.copy()),
    "cndmask": lambda a, b, mask: np.where(mask, b, a),
    # Arithmetic
    **each("add add_nc", np.add),
    **each("sub sub_nc", np.subtract),
    "subrev": lambda a, b: b - a,
    **each("add_co addc_co", add_with_carry),
    **each("sub_co subb_co", subtract_with_borrow),
    **each("subrev_co subbrev_co", lambda a, b, *borrow: subtract_with_borrow(b, a, *borrow)),
    **each("mul mul_lo", np.multiply),
    "mul_hi": lambda a, b: (long(a) * b >> 32).astype(a.dtype),
    "mul_i32_i24": _mul_i24,
    "mul_u32_u24": _mul_u24,
    "mul_hi_i32_i24": lambda a, b: _mul_i24(long(a), b) >> 32,
    "mul_hi_u32_u24": lambda a, b: _mul_u24(long(a), b) >> 32,
    "mad_i32_i24": lambda a, b, c: _mul_i24(a, b) + c,
    "mad_u32_u24": lambda a, b, c: _mul_u24(a, b) + c,
    **each("mad mad_legacy mad_u32 mad_i32", lambda a, b, c: a.astype(c.dtype) * b + c),
    "mad_u64_u32": lambda a, b, c: add_with_carry(c, a.astype(np.uint64) * b),
    "mad_i64_i32": _mad_i64,
    "add3": lambda a, b, c: a + b + c,
    "xad": lambda a, b, c: (a ^ b) + c,
    "add_lshl": lambda a, b, c: shift_left(a + b, c),
    "lshl_add_u32": lambda a, b, c: shift_left(a, b) + c,
    "lshl_add_u64": lambda a, b, c: shift_left(a, (b & 7) * (b & 7 <= 4)) + c,  # larger counts act as zero
    "min": np.minimum,
    "max": np.maximum,
    "min3": lambda a, b, c: np.minimum(np.minimum(a, b), c),
    "max3": lambda a, b, c: np.maximum(np.maximum(a, b), c),
    "med3": lambda a, b, c: np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c)),
    "minmax": lambda a, b, c: np.maximum(np.minimum(a, b), c),
    "maxmin": lambda a, b, c: np.minimum(np.maximum(a, b), c),
    # Bits
    "not": np.invert,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
    "andn1": lambda a, b: ~a & b,
    "andn2": lambda a, b: a & ~b,
    "orn1": lambda a, b: ~a | b,
    "orn2": lambda a, b: a | ~b,
    "or3": lambda a, b, c: a | b | c,
    "xor3": lambda a, b, c: a ^ b ^ c,
    "and_or": lambda a, b, c: a & b | c,
    "lshl_or": lambda a, b, c: shift_left(a, b) | c,
    "bfi": lambda mask, a, b: mask & a | ~mask & b,
    "lshl": shift_left,
    **each("lshr ashr", shift_right),
    "lshlrev": lambda count, a: shift_left(a, count),
    **each("lshrrev ashrrev", lambda count, a: shift_right(a, count)),
    "bfe": lambda a, offset, width: bit_field(a, offset, width & 31),
    "bfm_b32": partial(bit_mask, np.uint32),
    "bfm_b64": partial(bit_mask, np.uint64),
    **each("bfrev brev", _reverse_bits),
    "bcnt_u32": lambda a, b: np.bitwise_count(a) + b,
    "ffbl": trailing_zeros,
    "ffbh_u32": leading_zeros,
    "ffbh_i32": leading_signs,
    "alignbit": _align,
    "alignbyte": lambda high, low, count: _align(high, low, count << 3),
    "perm": _permute_bytes,
    "prng": lambda a: a << 1 ^ (a >> 31) * 197,
    # Bytes
    "sad_u8": lambda a, b, c: _differences(a, b) + c,
    "sad_hi_u8": lambda a, b, c: (_differences(a, b) << 16) + c,
    "sad_u16": lambda a, b, c: _differences(a, b, 16) + c,
    "sad_u32": lambda a, b, c: _differences(a, b, 32) + c,
    "msad_u8": lambda a, b, c: _differences(a, b, masked=True) + c,
    "qsad_pk_u16_u8": partial(_packed_sliding_differences, False),
    "mqsad_pk_u16_u8": partial(_packed_sliding_differences, True),
    "mqsad_u32_u8": lambda a, b, c: np.stack(_sliding_differences(True, a, b, c)),
    "lerp_u8": lambda a, b, c: packed(fields(a, 8, 4) + fields(b, 8, 4) + (fields(c, 8, 4) & 1) >> 1, 8),
    "sat_pk_u8_i16": lambda a: packed(fields(a, 16, 2, True).clip(0, 255), 8),
    "ashr_pk_i8_i32": partial(_shift_and_pack, -128, 127),
    "ashr_pk_u8_i32": partial(_shift_and_pack, 0, 255),
}

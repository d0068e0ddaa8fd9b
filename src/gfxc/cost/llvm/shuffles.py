"""Shuffles. Bytes and halves move by the register from gfx8 on; everything else moves by the element."""

from __future__ import annotations

from gfxc.cost.llvm import masks
from gfxc.cost.llvm.context import Context
from gfxc.cost.llvm.lanes import extract_all, extract_cost, insert_all, insert_cost
from gfxc.cost.llvm.legal_types import divide_up
from gfxc.ir import opcodes as ir
from gfxc.ir.types import Type, vector_type
from gfxc.ir.values import Value


def shuffle_cost(context: Context, shuffle: Value) -> int:
    mask, source = shuffle.indices, shuffle.args[0].type
    length = source.count
    if max(mask) < 0:
        return 0
    if len(mask) >= length and masks.is_identity(mask, length) and max(mask[length:], default=-1) < 0:
        return 0
    if len(mask) != length:
        return _resize_cost(context, shuffle)
    if masks.is_single_source(mask, length):
        return _one_source_cost(context, source, mask)
    if masks.is_transpose(mask, length):
        return _permute_cost(context, source, mask)
    if span := masks.inserted_span(mask, length):
        return insert_subvector_cost(context, source, *span)
    return _two_source_cost(context, source, mask)


def _resize_cost(context: Context, shuffle: Value) -> int:
    mask, source, result = shuffle.indices, shuffle.args[0].type, shuffle.type
    length = source.count
    if (start := masks.extract_start(mask, length)) is not None:
        return extract_subvector_cost(context, source, start, len(mask))
    if span := masks.inserted_span(mask, length):
        return insert_subvector_cost(context, result, *span)
    if masks.is_replication(mask, length):
        reads = sum(extract_cost(context, source, pick) for pick in set(mask) if pick >= 0)
        return reads + sum(insert_cost(context, result, place) for place, pick in enumerate(mask) if pick >= 0)
    # Shuffle at the greater of the two lengths.
    if len(mask) > length:
        wide, narrowing = result, 0
        mask = [pick + len(mask) - length if pick >= length else pick for pick in mask]
    else:
        wide, narrowing = source, extract_subvector_cost(context, source, 0, len(mask))
        mask = mask + [-1] * (length - len(mask))
    if shuffle.args[1].op in (ir.UNDEF, ir.POISON) or max(mask) < wide.count:
        return narrowing + _one_source_cost(context, wide, mask)
    return narrowing + _two_source_cost(context, wide, mask)


def _per_register(context: Context, vector: Type) -> int:
    """The elements in a register, or 0 where they are not moved together."""
    bits = vector.element.bits
    return 32 // bits if context.generation >= 8 and bits in (8, 16) else 0


def _swizzles_freely(context: Context, vector: Type) -> bool:
    """Packed instructions read either half of an operand."""
    return context.has_packed_16 and vector.count == 2 and vector.element.bits == 16


def _one_source_cost(context: Context, vector: Type, mask: list[int]) -> int:
    if masks.is_reverse(mask, vector.count):
        return reverse_cost(context, vector)
    if _swizzles_freely(context, vector):
        return 0
    if masks.is_first_splat(mask, vector.count) or masks.is_splat(mask):
        return 1 if _per_register(context, vector) else extract_cost(context, vector, 0) + insert_all(context, vector)
    return _permute_cost(context, vector, mask)


def _two_source_cost(context: Context, vector: Type, mask: list[int]) -> int:
    length = vector.count
    if length > 2 and (span := masks.inserted_span(mask, length)):
        return insert_subvector_cost(context, vector, *span)
    start = masks.splice_start(mask, length)
    if start is not None and not masks.is_transpose(mask, length):
        return splice_cost(context, vector, start)
    return _permute_cost(context, vector, mask)


def unknown_permute_cost(context: Context, vector: Type) -> int:
    return 0 if _swizzles_freely(context, vector) else insert_all(context, vector) + extract_all(context, vector)


def _permute_cost(context: Context, vector: Type, mask: list[int]) -> int:
    """One v_perm for each further register that feeds a result register, or one to reorder a single source."""
    per_register = _per_register(context, vector)
    if not per_register:
        return unknown_permute_cost(context, vector)
    cost = 0
    for first in range(0, len(mask), per_register):
        registers = set()
        moved = False
        for place, pick in enumerate(mask[first : first + per_register]):
            if pick >= 0:
                operand, index = divmod(pick, vector.count)
                registers.add((operand, index // per_register))
                moved |= index % per_register != place
        cost += max(len(registers) - 1, moved)
    return cost


def reverse_cost(context: Context, vector: Type) -> int:
    per_register = _per_register(context, vector)
    if not per_register or _swizzles_freely(context, vector):
        return unknown_permute_cost(context, vector)
    return divide_up(vector.count, per_register)


def splice_cost(context: Context, vector: Type, start: int) -> int:
    per_register = _per_register(context, vector)
    if not per_register:
        return unknown_permute_cost(context, vector)
    head = vector.count - start
    registers = divide_up(vector.count, per_register)
    if head % per_register == 0:
        return head // per_register if start % per_register else 0
    return registers if start % per_register else registers - head // per_register


def extract_subvector_cost(context: Context, source: Type, start: int, length: int) -> int:
    if per_register := _per_register(context, source):
        return divide_up(length, per_register) if start % per_register else 0
    reads = sum(extract_cost(context, source, start + index) for index in range(length))
    return reads + insert_all(context, vector_type(source.element, length))


def insert_subvector_cost(context: Context, result: Type, start: int, length: int) -> int:
    per_register = _per_register(context, result)
    if not per_register:
        writes = sum(insert_cost(context, result, start + index) for index in range(length))
        return writes + extract_all(context, vector_type(result.element, length))
    end = start + length
    shifts = divide_up(end, per_register) - start // per_register if start % per_register else 0
    merges_tail = end < result.count and start % per_register < end % per_register
    return shifts + merges_tail

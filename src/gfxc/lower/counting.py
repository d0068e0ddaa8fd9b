"""Counts and reversals of the bits of whole dwords."""

from __future__ import annotations

from gfxc.lower.builder import Builder
from gfxc.lower.dwords import binary, limit, with_constant
from gfxc.machine.ssa import ADD, OR, SGPR, UMIN, VGPR, Temp


def _on_either_unit(b: Builder, scalar: str, vector: str, x: Temp) -> Temp:
    return b.value(vector if x.file == VGPR else scalar, [x])


def _first_set(b: Builder, dwords: list[Temp], scalar: str, vector: str) -> Temp:
    """The instructions give -1 for a zero, which `or` keeps and an unsigned minimum passes over."""
    count = b.ones
    for index, dword in enumerate(dwords):
        if dword is not b.zero:
            found = with_constant(b, OR, _on_either_unit(b, scalar, vector, dword), 32 * index)
            count = found if count is b.ones else binary(b, UMIN, count, found)
    return count


def leading_zeros(b: Builder, x: list[Temp]) -> Temp:
    """-1 if there is no set bit."""
    return _first_set(b, x[::-1], "s_flbit_i32_b32", "v_ffbh_u32")


def trailing_zeros(b: Builder, x: list[Temp]) -> Temp:
    """-1 if there is no set bit."""
    return _first_set(b, x, "s_ff1_i32_b32", "v_ffbl_b32")


def count_ones(b: Builder, x: list[Temp]) -> Temp:
    if len(x) == 2 and x[0].file == SGPR and x[0].node is x[1].node:
        return limit(b.value("s_bcnt1_i32_b64", x), 7)
    count = b.zero
    for index, dword in enumerate(x):
        if dword.file == VGPR:
            count = limit(b.value("v_bcnt_u32_b32", [dword, count]), (32 * index + 32).bit_length())
        elif dword is not b.zero:
            count = binary(b, ADD, count, limit(b.value("s_bcnt1_i32_b32", [dword]), 6))
    return count


def reverse_bits(b: Builder, x: list[Temp]) -> list[Temp]:
    return [_on_either_unit(b, "s_brev_b32", "v_bfrev_b32", dword) for dword in x[::-1]]

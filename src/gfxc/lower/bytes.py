"""Dwords as four bytes from anywhere, so that chains of shuffles, inserts and extracts collapse to one instruction.

A byte is named by four times its dword's id plus its place there, or is ZERO, or is ANY if nothing reads it.
"""

from __future__ import annotations

from typing import Final

from gfxc.lower.builder import Builder
from gfxc.lower.dwords import align, binary, constant_operand, field, with_constant
from gfxc.machine.ssa import (
    ALIGN,
    AND,
    ANY_BYTE,
    ASHR,
    CONSTANT,
    FIELD_S,
    FIELD_U,
    LSHR,
    OR,
    PERMUTE,
    SGPR,
    SHL,
    UNDEFINED,
    VGPR,
    ZERO_BYTE,
    Temp,
)

ZERO: Final = -1
ANY: Final = -2
_DEPTH: Final = 8


def byte_of(temp: Temp, place: int) -> int:
    """The byte, where it first came from."""
    for _ in range(_DEPTH):
        if temp.file == UNDEFINED:
            return ANY
        if temp.zeros >> 8 * place & 0xFF == 0xFF:
            return ZERO
        node = temp.node
        kind = node.kind
        if kind == PERMUTE:
            selector = node.imm >> 8 * place & 0xFF
            if selector > 7:
                return ZERO if selector == ZERO_BYTE else ANY
            temp = node.args[0 if selector > 3 else 1]
            place = selector & 3
        elif kind == OR and (node.args[0].zeros >> 8 * place & 0xFF == 0xFF):
            temp = node.args[1]
        elif kind == OR and (node.args[1].zeros >> 8 * place & 0xFF == 0xFF):
            temp = node.args[0]
        elif kind == AND and max(constant_operand(temp, AND), 0) >> 8 * place & 0xFF == 0xFF:
            temp = node.args[0]
        elif (kind == FIELD_U or kind == FIELD_S) and node.imm & 7 == 0 and 8 * place + 8 <= node.imm >> 16:
            temp = node.args[0]
            place += (node.imm & 31) >> 3
        elif SHL <= kind <= ASHR and constant_operand(temp, kind) & 7 == 0:
            moved = place + (node.args[1].value >> 3) * (-1 if kind == SHL else 1)
            if moved > 3:
                break
            temp = node.args[0]
            place = moved
        elif kind == ALIGN and node.args[2].file == CONSTANT and node.args[2].value & 7 == 0:
            place += node.args[2].value >> 3
            temp = node.args[0 if place > 3 else 1]
            place &= 3
        else:
            break
    return 4 * temp.id + place


def bytes_of(temps: list[Temp], start: int, count: int) -> list[int]:
    return [byte_of(temps[index >> 2], index & 3) for index in range(start, start + count)]


def gather_all(b: Builder, wanted: list[int]) -> list[Temp]:
    """The dwords of a run of bytes."""
    wanted = wanted + [ANY] * (-len(wanted) & 3)
    return [gather(b, wanted[start : start + 4]) for start in range(0, len(wanted), 4)]


def join_halves(b: Builder, low: Temp, high: Temp) -> Temp:
    return gather(b, low_half(low) + low_half(high))


def low_half(temp: Temp) -> list[int]:
    """Its bytes; where they came from two places, as they are here, which is one."""
    first, second = byte_of(temp, 0), byte_of(temp, 1)
    return [4 * temp.id, 4 * temp.id + 1] if min(first, second) >= 0 and first >> 2 != second >> 2 else [first, second]


def gather(b: Builder, wanted: list[int]) -> Temp:
    temps = b.routine.temps
    sources: list[Temp] = []
    constant = 0
    for place in range(4):
        if wanted[place] >= 0:
            source = temps[wanted[place] >> 2]
            if source.file == CONSTANT:
                constant |= (source.value >> 8 * (wanted[place] & 3) & 0xFF) << 8 * place
            elif source not in sources:
                sources.append(source)
    if not sources:
        return b.undefined if wanted.count(ANY) == 4 else b.constant(constant)
    if constant:
        fixed = b.constant(constant)
        sources.append(fixed)
        wanted = [
            4 * fixed.id + place if byte >= 0 and temps[byte >> 2].file == CONSTANT else byte
            for place, byte in enumerate(wanted)
        ]
    if len(sources) > 2:
        low = gather(b, [wanted[0], wanted[1], ANY, ANY])
        high = gather(b, [wanted[2], wanted[3], ANY, ANY])
        return _permute(b, high, low, [0, 1, 4, 5])
    first = sources[0].id
    places = [byte if byte < 0 else (byte & 3) + (0 if byte >> 2 == first else 4) for byte in wanted]
    if len(sources) == 1:
        shifted = _shifted(b, sources[0], places)
        if shifted is not None:
            return shifted
    return _permute(b, sources[-1], sources[0], places)


def _shifted(b: Builder, source: Temp, places: list[int]) -> Temp | None:
    """The result, if one shift, mask or field extraction makes it."""
    shift = 4
    kept = 0
    cleared = 0
    for place in range(4):
        if places[place] == ZERO:
            cleared |= 0xFF << 8 * place
        elif places[place] >= 0:
            if shift != 4 and shift != places[place] - place:
                return None
            shift = places[place] - place
            kept |= 0xFF << 8 * place
    moved = with_constant(b, LSHR if shift > 0 else SHL, source, 8 * abs(shift))
    if cleared & ~moved.zeros == 0:
        return moved
    if shift == 0:
        return with_constant(b, AND, source, kept)
    width = (cleared & -cleared).bit_length() - 1
    return field(b, source, 8 * shift, width, False) if shift > 0 and kept >> width == 0 else None


def _permute(b: Builder, high: Temp, low: Temp, places: list[int]) -> Temp:
    """`places` count through `low` and on through `high`."""
    is_vector = high.file == VGPR or low.file == VGPR
    if is_vector and CONSTANT != high.file:
        for shift in range(1, 8):
            if shift != 4 and _is_rotation(places, shift, 3 if high is low else 7):
                if shift > 4:
                    return align(b, low, high, b.constant(8 * (shift - 4)))
                return align(b, high, low, b.constant(8 * shift))
    if b.has("v_perm_b32") if is_vector else _is_scalar_pack(b, places):
        selector = 0
        zeros = 0
        for place in range(4):
            byte = places[place]
            selector |= (ZERO_BYTE if byte == ZERO else ANY_BYTE if byte == ANY else byte) << 8 * place
            if byte != ANY:
                known = 0xFF if byte == ZERO else (high if byte > 3 else low).zeros >> 8 * (byte & 3) & 0xFF
                zeros |= known << 8 * place
        result = b.generic(PERMUTE, [high, low], VGPR if is_vector else SGPR, 1, selector)[0]
        result.zeros = zeros
        return result
    return _by_shifts(b, high, low, places)


def _is_rotation(places: list[int], shift: int, wrap: int) -> bool:
    for place in range(4):
        if places[place] != ANY and places[place] != (place + shift) & wrap:
            return False
    return True


def _is_scalar_pack(b: Builder, places: list[int]) -> bool:
    low, high = places[0], places[2]
    if low < 0 or high < 0 or (low | high) & 1 or places[1] != low + 1 or places[3] != high + 1:
        return False
    return b.has("s_pack_hl_b32_b16" if low & 2 and not high & 2 else "s_pack_ll_b32_b16")


def _by_shifts(b: Builder, high: Temp, low: Temp, places: list[int]) -> Temp:
    """One shifted and masked part for each distance that bytes travel."""
    result = b.zero
    done = [byte < 0 for byte in places]
    for first in range(4):
        if done[first]:
            continue
        part = [ANY if byte == ANY else ZERO for byte in places]
        mask = 0
        for place in range(first, 4):
            if not done[place] and places[place] - place == places[first] - first:
                if places[place] >> 2 == places[first] >> 2:
                    part[place] = places[place] & 3
                    mask |= 0xFF << 8 * place
                    done[place] = True
        source = high if places[first] > 3 else low
        moved = _shifted(b, source, part)
        if moved is None:
            shift = part[first] - first
            moved = with_constant(b, AND, with_constant(b, LSHR if shift > 0 else SHL, source, 8 * abs(shift)), mask)
        result = binary(b, OR, result, moved)
    return result

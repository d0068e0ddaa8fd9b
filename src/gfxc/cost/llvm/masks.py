"""The patterns that LLVM recognises in a shuffle mask over two sources of `length` elements. Poison is -1."""

from __future__ import annotations

from gfxc.cost.llvm.legal_types import is_power_of_two


def _defined(mask: list[int]) -> list[tuple[int, int]]:
    return [(place, pick) for place, pick in enumerate(mask) if pick >= 0]


def is_single_source(mask: list[int], length: int) -> bool:
    return len({pick // length for pick in mask if pick >= 0}) == 1


def is_identity(mask: list[int], length: int) -> bool:
    return is_single_source(mask, length) and all(pick in (place, place + length) for place, pick in _defined(mask))


def is_reverse(mask: list[int], length: int) -> bool:
    return len(mask) == length >= 2 and is_identity(mask[::-1], length)


def is_first_splat(mask: list[int], length: int) -> bool:
    return is_single_source(mask, length) and all(pick % length == 0 for pick in mask if pick >= 0)


def is_splat(mask: list[int]) -> bool:
    picks = [pick for pick in mask if pick >= 0]
    return len(picks) >= 2 and len(set(picks)) == 1


def is_select(mask: list[int], length: int) -> bool:
    return not is_single_source(mask, length) and all(pick % length == place for place, pick in _defined(mask))


def is_transpose(mask: list[int], length: int) -> bool:
    if length < 2 or not is_power_of_two(length) or mask[0] not in (0, 1):
        return False
    return all(pick == mask[0] + (place & ~1) + (place & 1) * length for place, pick in enumerate(mask))


def is_replication(mask: list[int], length: int) -> bool:
    factor = len(mask) // length
    return len(mask) % length == 0 and all(pick == place // factor for place, pick in _defined(mask))


def splice_start(mask: list[int], length: int) -> int | None:
    """Where a run of consecutive elements starts in the first source."""
    starts = {pick - place for place, pick in _defined(mask)}
    return min(starts) if len(starts) == 1 and 0 <= min(starts) < length else None


def extract_start(mask: list[int], length: int) -> int | None:
    """Where a shorter vector starts in one source."""
    if len(mask) >= length or not is_single_source(mask, length):
        return None
    start = -1
    for place, pick in _defined(mask):
        if 0 <= start != pick % length - place:  # LLVM overlooks elements that would start before the source
            return None
        start = pick % length - place
    return start if 0 <= start <= length - len(mask) else None


def inserted_span(mask: list[int], length: int) -> tuple[int, int] | None:
    """The start and length of the head of one source, where it is put into the other."""
    if len(mask) < length or is_single_source(mask, length):
        return None
    for kept in (0, 1):
        if all(pick == place + kept * length for place, pick in _defined(mask) if pick // length == kept):
            places = [place for place, pick in _defined(mask) if pick // length != kept]
            if is_identity(mask[places[0] : places[-1] + 1], length):
                return places[0], places[-1] + 1 - places[0]
    return None

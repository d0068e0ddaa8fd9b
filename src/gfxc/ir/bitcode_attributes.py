"""Reads the attributes of bitcode, giving their arguments the spelling that they have in text."""

from __future__ import annotations

from typing import Final, final

from gfxc.ir import build
from gfxc.ir.bitstream import END_OF_BLOCK, Bitstream, corrupt, signed, text, wide
from gfxc.ir.spelling import ATTRIBUTE_NAMES, ATTRIBUTES, FLOAT_CLASSES, mask_names
from gfxc.ir.types import Type
from gfxc.ir.upgrade import upgrade_function_attributes
from gfxc.ir.values import NO_ATTRIBUTES, Attributes

# The forms of an attribute
_KEYWORD: Final = 0
_NUMBER: Final = 1
_STRING: Final = 3
_STRING_PAIR: Final = 4
_NO_TYPE: Final = 5
_TYPE: Final = 6
_RANGE: Final = 7
_RANGES: Final = 8

_FUNCTION_SLOT: Final = 0xFFFFFFFF
_ACCESSES: Final = ["none", "read", "write", "readwrite"]
# By the version of the encoding; "" is all other memory.
_LOCATIONS: Final = [
    ["argmem", "inaccessiblemem", ""],
    ["argmem", "inaccessiblemem", "errnomem", "", "target_mem0", "target_mem1"],
]
_DENORMAL_MODES: Final = ["ieee", "preservesign", "positivezero", "dynamic"]
_CAPTURES: Final = {"address": 3, "address_is_null": 1, "provenance": 12, "read_provenance": 4}
_PLAIN_NUMBERS: Final = ("dereferenceable", "dereferenceable_or_null", "alignstack")


@final
class AttributeList:
    """All the attributes of a function or a call."""

    def __init__(self) -> None:
        self.function = NO_ATTRIBUTES
        self.result = NO_ATTRIBUTES
        self.parameters: dict[int, Attributes] = {}

    def of_parameters(self, count: int) -> list[Attributes]:
        return [self.parameters.get(index, NO_ATTRIBUTES) for index in range(count)]


@final
class AttributeTable:
    """Records are decoded when first used."""

    def __init__(self, types: list[Type]) -> None:
        self.types = types
        self.group_records: dict[int, list[int]] = {}
        self.list_records: list[list[int]] = [[]]
        self.groups: dict[int, Attributes] = {}
        self.lists: dict[int, AttributeList] = {}

    def read_groups(self, stream: Bitstream) -> None:
        while stream.next_record() != END_OF_BLOCK:
            self.group_records[stream.operands[0]] = stream.operands

    def read_lists(self, stream: Bitstream) -> None:
        while stream.next_record() != END_OF_BLOCK:
            self.list_records.append(stream.operands)

    def get(self, number: int) -> AttributeList:
        found = self.lists.get(number)
        if found is None:
            found = self.lists[number] = AttributeList()
            for group in self.list_records[number]:
                record = self.group_records[group]
                if group not in self.groups:
                    self.groups[group] = self._group(record)
                if record[1] == _FUNCTION_SLOT:
                    found.function = self.groups[group]
                elif record[1] == 0:
                    found.result = self.groups[group]
                else:
                    found.parameters[record[1] - 1] = self.groups[group]
        return found

    def _group(self, record: list[int]) -> Attributes:
        attributes = Attributes()
        at = 2
        while at < len(record):
            at = self._attribute(record, at, attributes)
        if record[1] == _FUNCTION_SLOT:
            upgrade_function_attributes(attributes)
        return attributes

    def _attribute(self, record: list[int], at: int, attributes: Attributes) -> int:
        """Add the attribute that starts at an index, and return where the next starts."""
        form = record[at]
        if form == _STRING or form == _STRING_PAIR:
            key_end = record.index(0, at + 1)
            end = record.index(0, key_end + 1) if form == _STRING_PAIR else key_end
            key = text(record[at + 1 : key_end])
            attributes.values[f'"{key}"' if key in ATTRIBUTES else key] = text(record[key_end + 1 : end])
            return end + 1
        number = record[at + 1]
        key = ATTRIBUTE_NAMES[number - 1] if 0 < number <= len(ATTRIBUTE_NAMES) else ""
        at += 2
        argument: str | None = ""
        if form == _NUMBER:
            argument = _number_text(key, record[at])
            at += 1
        elif form == _TYPE:
            attributes.type = self.types[record[at]]
            at += 1
        elif form == _RANGE:
            low, high, end = read_range(record, at + 1, record[at])
            argument = build.range_text(build.checked_int(record[at]), low, high)
            at = end
        elif form == _RANGES:
            ranges: list[str] = []
            count, bits = record[at], record[at + 1]
            at += 2
            for _ in range(count):
                low, high, at = read_range(record, at, bits)
                ranges.append(f"({low}, {high})")
            argument = ", ".join(ranges)
        elif form != _KEYWORD and form != _NO_TYPE:
            raise corrupt("an attribute has an unknown form")
        if (key == "align" or key in _PLAIN_NUMBERS) and form != _NUMBER:
            raise corrupt(f"the attribute {key} lacks its number")
        if key == "nocapture":
            key, argument = "captures", "none"
        if key and argument is not None:
            attributes.values[key] = argument
        return at


def read_range(record: list[int], at: int, bits: int) -> tuple[int, int, int]:
    """The two bounds, and the index after them."""
    if bits <= 64:
        return signed(record[at]), signed(record[at + 1]), at + 2
    middle = at + 1 + (record[at] & 0xFFFFFFFF)
    end = middle + (record[at] >> 32)
    return wide(record[at + 1 : middle]), wide(record[middle:end]), end


def _number_text(key: str, number: int) -> str | None:
    """None drops an attribute that means nothing to a GPU."""
    if key == "align":
        return str(build.checked_align(number))
    if key in _PLAIN_NUMBERS:
        return str(number)
    if key == "memory":
        return _memory_text(number)
    if key == "nofpclass":
        return " ".join(mask_names(number, FLOAT_CLASSES))
    if key == "captures":
        other = mask_names(number >> 4, _CAPTURES)
        returned = mask_names(number & 15, _CAPTURES)
        if other == returned:
            return ", ".join(other) or "none"
        return ", ".join([*other, "ret: " + (", ".join(returned) or "none")])
    if key == "denormal_fpenv":
        modes = [_DENORMAL_MODES[number >> shift & 3] for shift in (0, 2, 4, 6)]
        general, single = [a if a == b else f"{a}|{b}" for a, b in (modes[:2], modes[2:])]
        if general == single:
            return general
        return f"float: {single}" if general == "ieee" else f"{general}, float: {single}"
    return "" if key == "uwtable" else None


def _memory_text(number: int) -> str:
    locations = _LOCATIONS[min(number >> 56, len(_LOCATIONS) - 1)]
    accesses = [_ACCESSES[number >> 2 * index & 3] for index in range(len(locations))]
    other = accesses[locations.index("")]
    parts = [f"{locations[index]}: {access}" for index, access in enumerate(accesses) if access != other]
    return ", ".join(parts if parts and other == "none" else [other, *parts])

"""The parts of an ELF file that relocatable and loadable objects share."""

from __future__ import annotations

import struct
from typing import Final

from gfxc.binary.sections import LOCAL, NOBITS, STRTAB, SYMTAB, ElfSymbol, Section
from gfxc.target.processors import ANY, ON, Target

RELOCATABLE: Final = 1
SHARED: Final = 3

HEADER_SIZE: Final = 64
SEGMENT_SIZE: Final = 56
SYMBOL_SIZE: Final = 24
RELOCATION_SIZE: Final = 24

_EM_AMDGPU: Final = 224
_OSABI_HSA: Final = 64
_HEADER: Final = struct.Struct("<4sBBBBB7xHHIQQQIHHHHHH")
_SECTION: Final = struct.Struct("<IIQQQQIIQQ")
_SYMBOL: Final = struct.Struct("<IBBHQQ")
_RELOCATION: Final = struct.Struct("<QIIq")


def name_bytes(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


def string_table(name: str, flags: int = 0) -> Section:
    table = Section(name, STRTAB, flags)
    table.add(b"\0")
    return table


def add_string(table: Section, text: str) -> int:
    if not text:
        return 0
    offset = table.size
    table.add(name_bytes(text + "\0"))
    return offset


def symbol_entry(symbol: ElfSymbol, name_offset: int) -> bytes:
    section = symbol.section
    index = symbol.unplaced if section is None else section.index
    info = symbol.binding << 4 | symbol.type
    return _SYMBOL.pack(name_offset, info, symbol.visibility, index, symbol.address, symbol.size)


def symbol_table(symbols: list[ElfSymbol], names: Section) -> Section:
    """Numbers the symbols, the local ones first. Their sections must have their indices."""
    table = Section(".symtab", SYMTAB, 0, 8, SYMBOL_SIZE)
    table.link = names
    table.add_zeros(SYMBOL_SIZE)
    local = [symbol for symbol in symbols if symbol.binding == LOCAL]
    table.info = len(local) + 1
    for symbol in local + [symbol for symbol in symbols if symbol.binding != LOCAL]:
        symbol.index = table.size // SYMBOL_SIZE
        table.add(symbol_entry(symbol, add_string(names, symbol.name)))
    return table


def relocation_entry(offset: int, kind: int, symbol_index: int, addend: int) -> bytes:
    return _RELOCATION.pack(offset, kind, symbol_index, addend)


def number_sections(sections: list[Section]) -> None:
    for index, section in enumerate(sections):
        section.index = index + 1


def _flags(target: Target) -> int:
    if not target.is_hsa:  # the older form, with a bit for each feature that may be on
        return target.elf_machine | int(target.xnack in (ANY, ON)) << 8 | int(target.sramecc in (ANY, ON)) << 9
    generic_version = 1 if target.has("generic") else 0
    return target.elf_machine | target.xnack << 8 | target.sramecc << 10 | generic_version << 24


def write_file(target: Target, type: int, segments: list[bytes], sections: list[Section], names: Section) -> bytes:
    """Sections with no offset yet follow the one before them. `names` is one of them, and gets their names."""
    number_sections(sections)
    name_offsets = [add_string(names, section.name) for section in sections]
    parts = [b"", *segments]
    headers = [bytes(_SECTION.size)]
    end = HEADER_SIZE + SEGMENT_SIZE * len(segments)
    for index, section in enumerate(sections):
        offset = section.offset or end + -end % section.align
        if offset > end:
            parts.append(bytes(offset - end))
            end = offset
        if section.type != NOBITS:
            parts.extend(section.chunks)
            end += section.size
        link = 0 if section.link is None else section.link.index
        headers.append(
            _SECTION.pack(
                name_offsets[index], section.type, section.flags, section.address, offset, section.size, link,
                section.info, section.align, section.entry_size,
            )
        )  # fmt: skip
    parts.append(bytes(-end % 8))
    os_abi, abi_version = (_OSABI_HSA, target.code_object_version - 2) if target.is_hsa else (0, 0)
    parts[0] = _HEADER.pack(
        b"\x7fELF", 2, 1, 1, os_abi, abi_version, type, _EM_AMDGPU, 1, 0, HEADER_SIZE if segments else 0,
        end + -end % 8, _flags(target), HEADER_SIZE, SEGMENT_SIZE if segments else 0, len(segments), _SECTION.size,
        len(headers), names.index,
    )  # fmt: skip
    return b"".join(parts + headers)

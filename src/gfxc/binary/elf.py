"""A program as an ELF file: a relocatable object, or a loadable code object."""

from __future__ import annotations

import struct
from typing import Final

import msgpack

from gfxc.binary import elf_file as elf
from gfxc.binary import sections as s
from gfxc.binary.link import link
from gfxc.binary.metadata import isa_name, metadata
from gfxc.binary.program import Program
from gfxc.binary.sections import ElfSymbol, Layout, Section, lay_out
from gfxc.errors import Error
from gfxc.machine.inst import ABS64, GOTPCREL32_HI, GOTPCREL32_LO

_NT_AMD_HSA_ISA_NAME: Final = 11
_NT_AMDGPU_METADATA: Final = 32


def loadable(program: Program) -> bytes:
    return link(_layout_with_note(program))


def relocatable(program: Program) -> bytes:
    return object_file(_layout_with_note(program))


def object_file(layout: Layout) -> bytes:
    names = elf.string_table(".strtab")
    sections = [names]
    tables: list[tuple[Section, Section]] = []
    for section in layout.sections.values():
        sections.append(section)
        if section.relocations:
            if layout.target.is_hsa:
                table = Section(".rela" + section.name, s.RELA, s.INFO_LINK, 8, elf.RELOCATION_SIZE)
            else:  # LLVM's tools keep the addends in the section itself here
                table = Section(".rel" + section.name, s.REL, s.INFO_LINK, 8, elf.RELOCATION_SIZE - 8)
            sections.append(table)
            tables.append((section, table))
    elf.number_sections(sections)

    section_symbols: dict[str, ElfSymbol] = {}
    references = [_references(layout, section, section_symbols) for section, _ in tables]
    listed = [symbol for symbol in layout.symbols.values() if symbol.is_listed]
    symbols = elf.symbol_table([*section_symbols.values(), *listed], names)
    for index, (section, table) in enumerate(tables):
        table.link = symbols
        table.info = section.index
        for offset, kind, symbol, addend in references[index]:
            table.add(elf.relocation_entry(offset, kind, symbol.index, addend)[: table.entry_size])
        if table.type == s.REL:
            _store_addends(section, references[index])
    return elf.write_file(layout.target, elf.RELOCATABLE, [], [*sections, symbols], names)


def _references(
    layout: Layout, section: Section, section_symbols: dict[str, ElfSymbol]
) -> list[tuple[int, int, ElfSymbol, int]]:
    """A section's relocations. A local symbol becomes an offset in its section, unless it needs a GOT entry."""
    references: list[tuple[int, int, ElfSymbol, int]] = []
    for offset, reference in section.relocations:
        symbol, addend = layout.symbols[reference.name], reference.addend
        home = symbol.section
        if reference.kind == GOTPCREL32_LO or reference.kind == GOTPCREL32_HI:
            symbol.is_listed = True
        elif symbol.binding == s.LOCAL and home is not None:
            addend += symbol.value
            symbol = section_symbols.setdefault(home.name, ElfSymbol("", s.SECTION, home, 0, 0))
        references.append((offset, reference.kind, symbol, addend))
    return references


def _store_addends(section: Section, references: list[tuple[int, int, ElfSymbol, int]]) -> None:
    content = bytearray(b"".join(section.chunks))
    for offset, kind, _, addend in references:
        if kind != ABS64 and not -(1 << 31) <= addend < 1 << 31:
            raise Error("without HSA, code cannot refer to a place that is 2 GiB or more into a section")
        struct.pack_into("<q" if kind == ABS64 else "<i", content, offset, addend)
    section.chunks = [bytes(content)]


def _layout_with_note(program: Program) -> Layout:
    if program.assembly:
        return _assembled(program)
    layout = lay_out(program)
    add_note(layout, metadata(program))
    return layout


def _assembled(program: Program) -> Layout:
    """The module's own text may define and use any symbol, so the whole program goes through the assembler."""
    from gfxc.binary.assemble import assemble
    from gfxc.binary.listing import assembly_text

    text = assembly_text(program)
    try:
        return assemble(text, "", program.target)
    except Error as error:
        line = text.split("\n")[error.line - 1].strip() if error.line else ""
        raise Error(f"in the module's assembly, at {line[:80]!r}: {error.message}") from None


def add_note(layout: Layout, document: dict[str, object]) -> None:
    """The note holds the metadata, or without HSA only the target's name."""
    is_hsa = layout.target.is_hsa
    if is_hsa:
        owner, type = b"AMDGPU\0", _NT_AMDGPU_METADATA
        content: bytes = msgpack.packb(document, unicode_errors="surrogateescape")
    else:
        owner, type, content = b"AMD\0", _NT_AMD_HSA_ISA_NAME, isa_name(layout.target).encode()
    note = layout.sections[".note"] = Section(".note", s.NOTE, s.ALLOC if is_hsa else 0)
    for part in (struct.pack("<III", len(owner), len(content), type), owner, content):
        note.add(part)
        note.pad_to(4)

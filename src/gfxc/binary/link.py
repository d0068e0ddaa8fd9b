"""Link one object into a loadable code object, laid out as `ld.lld -shared` would."""

from __future__ import annotations

import struct
from typing import Final

from gfxc.binary import elf_file as elf
from gfxc.binary import sections as s
from gfxc.binary.sections import ALLOC, EXECUTE, WRITE, ElfSymbol, Layout, Section
from gfxc.errors import Error
from gfxc.machine.inst import ABS64, GOTPCREL32_HI, GOTPCREL32_LO, REL32_HI, REL32_LO, REL64

_PAGE: Final = 0x1000
_RELATIVE64: Final = 13
_BLOOM_SHIFT: Final = 26

# Segment types and permissions
_PT_LOAD: Final = 1
_PT_DYNAMIC: Final = 2
_PT_NOTE: Final = 4
_PT_PHDR: Final = 6
_PT_GNU_STACK: Final = 0x6474E551
_PT_GNU_RELRO: Final = 0x6474E552
_R: Final = 4
_RX: Final = 5
_RW: Final = 6
_SEGMENT: Final = struct.Struct("<IIQQQQQQ")

# Tags in .dynamic
_DT_HASH: Final = 4
_DT_STRTAB: Final = 5
_DT_SYMTAB: Final = 6
_DT_RELA: Final = 7
_DT_RELASZ: Final = 8
_DT_RELAENT: Final = 9
_DT_STRSZ: Final = 10
_DT_SYMENT: Final = 11
_DT_GNU_HASH: Final = 0x6FFFFEF5
_DT_RELACOUNT: Final = 0x6FFFFFF9


class _Pointer:
    """Eight bytes that the loader fills with a symbol's address."""

    def __init__(self, section: Section, offset: int, symbol: ElfSymbol, addend: int) -> None:
        self.section = section
        self.offset = offset
        self.symbol = symbol
        self.addend = addend


class _Linker:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.got = Section(".got", s.PROGBITS, ALLOC | WRITE, 8)
        self.got_offsets: dict[str, int] = {}
        self.fixed_pointers: list[_Pointer] = []  # to symbols that no other code object can override
        self.named_pointers: list[_Pointer] = []
        self.dynstr = elf.string_table(".dynstr", ALLOC)
        self.dynsym = self._table(".dynsym", s.DYNSYM, 8, elf.SYMBOL_SIZE, self.dynstr)
        self.gnu_hash = self._table(".gnu.hash", s.GNU_HASH, 8, 0, self.dynsym)
        self.hash = self._table(".hash", s.HASH, 4, 4, self.dynsym)
        self.rela = self._table(".rela.dyn", s.RELA, 8, elf.RELOCATION_SIZE, self.dynsym)
        self.dynamic = self._table(".dynamic", s.DYNAMIC, 8, 16, self.dynstr)
        self.dynamic.flags |= WRITE

    def _table(self, name: str, type: int, align: int, entry_size: int, link: Section) -> Section:
        section = Section(name, type, ALLOC, align, entry_size)
        section.link = link
        return section

    def find_pointers(self, section: Section) -> None:
        for offset, reference in section.relocations:
            symbol = self.layout.symbols[reference.name]
            kind = reference.kind
            is_relative = kind == REL32_LO or kind == REL32_HI or kind == REL64
            if symbol.section is None and (symbol.binding != s.WEAK or is_relative):
                raise Error(f"undefined symbol {symbol.name!r}: define it, or make a relocatable object and link that")
            if kind == GOTPCREL32_LO or kind == GOTPCREL32_HI:
                if symbol.name not in self.got_offsets:
                    self.got_offsets[symbol.name] = self.got.size
                    self._add_pointer(_Pointer(self.got, self.got.size, symbol, 0))
                    self.got.add_zeros(8)
            elif kind == ABS64 and section.flags & WRITE:
                self._add_pointer(_Pointer(section, offset, symbol, reference.addend))
            elif not is_relative:
                raise Error(f"{section.name} holds the absolute address of {symbol.name!r}, which no loader fills in")

    def _add_pointer(self, pointer: _Pointer) -> None:
        symbol = pointer.symbol
        if symbol.binding != s.LOCAL and symbol.visibility == s.DEFAULT:
            self.named_pointers.append(pointer)
        elif symbol.section is not None:  # an absent weak symbol stays null
            self.fixed_pointers.append(pointer)

    def relocate(self, section: Section) -> None:
        if not section.relocations:
            return
        content = bytearray(b"".join(section.chunks))
        for offset, reference in section.relocations:
            kind = reference.kind
            if kind == GOTPCREL32_LO or kind == GOTPCREL32_HI:
                address = self.got.address + self.got_offsets[reference.name]
            else:
                address = self.layout.symbols[reference.name].address
            distance = address + reference.addend - (section.address + offset)
            if kind == REL64:
                struct.pack_into("<q", content, offset, distance)
            elif kind != ABS64:
                half = distance >> 32 if kind == REL32_HI or kind == GOTPCREL32_HI else distance
                struct.pack_into("<I", content, offset, half & 0xFFFFFFFF)
        section.chunks = [bytes(content)]

    def dynamic_relocations(self) -> list[bytes]:
        entries = [
            elf.relocation_entry(p.section.address + p.offset, _RELATIVE64, 0, p.symbol.address + p.addend)
            for p in self.fixed_pointers
        ]
        for p in self.named_pointers:
            entries.append(elf.relocation_entry(p.section.address + p.offset, ABS64, p.symbol.index, p.addend))
        return entries

    def dynamic_entries(self) -> list[int]:
        entries: list[int] = []
        if self.rela.size:
            entries += [_DT_RELA, self.rela.address, _DT_RELASZ, self.rela.size, _DT_RELAENT, elf.RELOCATION_SIZE]
        if self.fixed_pointers:
            entries += [_DT_RELACOUNT, len(self.fixed_pointers)]
        entries += [_DT_SYMTAB, self.dynsym.address, _DT_SYMENT, elf.SYMBOL_SIZE]
        entries += [_DT_STRTAB, self.dynstr.address, _DT_STRSZ, self.dynstr.size]
        entries += [_DT_GNU_HASH, self.gnu_hash.address, _DT_HASH, self.hash.address, 0, 0]
        return entries


def link(layout: Layout) -> bytes:
    linker = _Linker(layout)
    for section in layout.sections.values():
        linker.find_pointers(section)
    exported = _export_symbols(linker)
    name_offsets = [elf.add_string(linker.dynstr, symbol.name) for symbol in exported]
    # These hold addresses, so their sizes come before their contents.
    linker.dynsym.size = (len(exported) + 1) * elf.SYMBOL_SIZE
    linker.rela.size = (len(linker.fixed_pointers) + len(linker.named_pointers)) * elf.RELOCATION_SIZE
    linker.dynamic.size = len(linker.dynamic_entries()) * 8

    sections, segments = _arrange(linker)
    elf.number_sections(sections)
    for section in layout.sections.values():
        linker.relocate(section)
    linker.dynsym.info = 1
    linker.dynsym.chunks = [bytes(elf.SYMBOL_SIZE)]
    for index, symbol in enumerate(exported):
        linker.dynsym.chunks.append(elf.symbol_entry(symbol, name_offsets[index]))
    linker.rela.chunks = linker.dynamic_relocations()
    entries = linker.dynamic_entries()
    linker.dynamic.chunks = [struct.pack(f"<{len(entries)}Q", *entries)]

    dynamic = ElfSymbol("_DYNAMIC", s.NO_TYPE, linker.dynamic, 0, 0)
    dynamic.visibility = s.HIDDEN
    listed = [symbol for symbol in layout.symbols.values() if symbol.is_listed]
    names, section_names = elf.string_table(".strtab"), elf.string_table(".shstrtab")
    sections += [elf.symbol_table([*listed, dynamic], names), section_names, names]
    return elf.write_file(layout.target, elf.SHARED, segments, sections, section_names)


def _export_symbols(linker: _Linker) -> list[ElfSymbol]:
    """Number the symbols that a loader can see, and fill in both hash tables, by which it finds them."""
    undefined: list[ElfSymbol] = []
    defined: list[ElfSymbol] = []
    for symbol in linker.layout.symbols.values():
        if symbol.visibility == s.HIDDEN:
            symbol.binding = s.LOCAL
        elif symbol.binding != s.LOCAL:
            (undefined if symbol.section is None else defined).append(symbol)
    exported = undefined + _fill_gnu_hash(linker.gnu_hash, defined, len(undefined) + 1)
    count = len(exported) + 1
    buckets, chains = [0] * count, [0] * count
    for index, symbol in enumerate(exported):
        symbol.index = index + 1
        bucket = _sysv_hash(elf.name_bytes(symbol.name)) % count
        chains[symbol.index] = buckets[bucket]
        buckets[bucket] = symbol.index
    linker.hash.add(struct.pack(f"<{2 + 2 * count}I", count, count, *buckets, *chains))
    return exported


def _fill_gnu_hash(table: Section, symbols: list[ElfSymbol], first_index: int) -> list[ElfSymbol]:
    """Returns the symbols in the order that the table needs: bucket by bucket."""
    members: list[list[tuple[int, ElfSymbol]]] = [[] for _ in range(max(len(symbols) // 4, 1))]
    bloom_words = 1 << (len(symbols) * 12 // 64).bit_length()
    bloom = [0] * (2 * bloom_words)  # in 32-bit halves
    for symbol in symbols:
        code = _gnu_hash(elf.name_bytes(symbol.name))
        members[code % len(members)].append((code, symbol))
        for bit in (code & 63, code >> _BLOOM_SHIFT):
            bloom[(code >> 6) % bloom_words * 2 + (bit >> 5)] |= 1 << (bit & 31)
    ordered: list[ElfSymbol] = []
    buckets: list[int] = []
    chains: list[int] = []
    for bucket in members:
        buckets.append(first_index + len(ordered) if bucket else 0)
        for code, symbol in bucket:
            ordered.append(symbol)
            chains.append(code & ~1)
        if bucket:
            chains[-1] |= 1
    words = [len(buckets), first_index, bloom_words, _BLOOM_SHIFT, *bloom, *buckets, *chains]
    table.add(struct.pack(f"<{len(words)}I", *words))
    return ordered


def _gnu_hash(name: bytes) -> int:
    code = 5381
    for index in range(len(name)):
        code = (code * 33 + name[index]) & 0xFFFFFFFF
    return code


def _sysv_hash(name: bytes) -> int:
    code = 0
    for index in range(len(name)):
        code = (code << 4) + name[index]
        code = (code ^ (code >> 24 & 0xF0)) & 0x0FFFFFFF
    return code


def _arrange(linker: _Linker) -> tuple[list[Section], list[bytes]]:
    """The sections in order, with their addresses, and the program headers."""
    notes: list[Section] = []
    read_only = [linker.dynsym, linker.gnu_hash, linker.hash, linker.dynstr]
    if linker.rela.size:
        read_only.append(linker.rela)
    code: list[Section] = []
    relro = [linker.dynamic, linker.got] if linker.got.size else [linker.dynamic]  # read-only once relocated
    data: list[Section] = []
    zeros: list[Section] = []
    unloaded: list[Section] = []
    for section in linker.layout.sections.values():
        if not section.flags & ALLOC:
            unloaded.append(section)
        elif section.type == s.NOTE:
            notes.append(section)
        elif not section.flags & WRITE:
            (code if section.flags & EXECUTE else read_only).append(section)
        elif section.name == ".data.rel.ro":
            relro.insert(0, section)
        else:
            (zeros if section.type == s.NOBITS else data).append(section)
    read_only = notes + read_only
    data += zeros

    headers_size = (7 + len(notes) + (1 if data else 0)) * elf.SEGMENT_SIZE
    end = elf.HEADER_SIZE + headers_size
    _place(read_only, end, end)
    end = read_only[-1].address + read_only[-1].size
    _place_after(code, read_only[-1])
    _place_after(relro, code[-1])
    _place_after(data, relro[-1])
    padding = Section(".relro_padding", s.NOBITS, ALLOC | WRITE)
    _place([padding], relro[-1].address + relro[-1].size, relro[-1].offset + relro[-1].size)
    padding.size = -padding.address % _PAGE
    relro.append(padding)

    start = elf.HEADER_SIZE
    segments = [
        _SEGMENT.pack(_PT_PHDR, _R, start, start, start, headers_size, headers_size, 8),
        _SEGMENT.pack(_PT_LOAD, _R, 0, 0, 0, end, end, _load_align(read_only)),
        _segment(_PT_LOAD, _RX, code, _load_align(code)),
        _segment(_PT_LOAD, _RW, relro, _load_align(relro)),
    ]
    if data:
        segments.append(_segment(_PT_LOAD, _RW, data, _load_align(data)))
    segments.append(_segment(_PT_DYNAMIC, _RW, [linker.dynamic], 8))
    segments.append(_segment(_PT_GNU_RELRO, _R, relro, 1))
    segments.append(_SEGMENT.pack(_PT_GNU_STACK, _RW, 0, 0, 0, 0, 0, 0))
    if notes:
        segments.append(_segment(_PT_NOTE, _R, notes, 4))
    return read_only + code + relro + data + unloaded, segments


def _load_align(sections: list[Section]) -> int:
    align = _PAGE
    for section in sections:
        align = max(align, section.align)
    return align


def _place_after(sections: list[Section], before: Section) -> None:
    """A segment starts on a page of its own in memory, but shares one in the file."""
    if sections:
        end = before.address + before.size
        address = end + _PAGE if end % _PAGE else end
        address += -address % sections[0].align
        offset = before.offset + before.size
        _place(sections, address, offset + (address - offset) % _load_align(sections))


def _place(sections: list[Section], address: int, offset: int) -> None:
    for section in sections:
        gap = -address % section.align
        section.address = address + gap
        address += gap + section.size
        if section.type == s.NOBITS:
            section.offset = offset
        else:
            section.offset = offset + gap
            offset += gap + section.size


def _segment(type: int, permissions: int, sections: list[Section], align: int) -> bytes:
    first, last = sections[0], sections[-1]
    file_size = last.offset + (0 if last.type == s.NOBITS else last.size) - first.offset
    size = last.address + last.size - first.address
    return _SEGMENT.pack(type, permissions, first.offset, first.address, first.address, file_size, size, align)

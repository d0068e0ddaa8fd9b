"""Reads a code object back into sections, symbols and relocations, as if it had not been linked."""

from __future__ import annotations

import io
import struct
from typing import Any, Final

from elftools.elf.elffile import ELFFile

from gfxc.binary import sections as s
from gfxc.binary.elf_reading import RELATIVE64, SIGNS_OF_DAMAGE, read_metadata, read_target
from gfxc.binary.sections import ElfSymbol, Section
from gfxc.binary.syntax import RELOCATION_SUFFIXES
from gfxc.errors import Error
from gfxc.machine.inst import ABS64, REL64, Symbol

_TYPES: Final = {"STT_OBJECT": s.OBJECT, "STT_FUNC": s.FUNCTION}
_BINDINGS: Final = {"STB_GLOBAL": s.GLOBAL, "STB_WEAK": s.WEAK}
_VISIBILITIES: Final = {"STV_HIDDEN": s.HIDDEN, "STV_PROTECTED": s.PROTECTED}
_UNPLACED: Final = {"SHN_UNDEF": 0, "SHN_COMMON": s.COMMON, s.IN_LDS: s.IN_LDS}
_SECTION_TYPES: Final = {f"SHT_{name.upper()}": type for type, name in s.TYPE_NAMES.items()}
_LEFT_OUT: Final = (".got", ".relro_padding")  # the linker's own


class ObjectFile:
    def __init__(self, content: bytes, file: str) -> None:
        self.sections: list[Section] = []  # each in one chunk
        self.symbols: dict[str, ElfSymbol] = {}
        self.metadata: dict[str, Any] = {}
        self.got: dict[int, Symbol] = {}  # by the entry's address
        self._file_size = len(content)
        self._by_index: dict[int, Section] = {}
        try:
            self._read(ELFFile(io.BytesIO(content)), file)
        except SIGNS_OF_DAMAGE as error:
            raise Error(f"not a valid code object: {error}", file) from None
        except Error as error:
            raise Error(error.message, file) from None

    def reference(self, address: int, kind: int) -> Symbol | None:
        """An address in a linked file, as an offset from the start of its section."""
        homes = [home for home in self.sections if home.flags & s.ALLOC and 0 <= address - home.address <= home.size]
        return Symbol(self._start_label(homes[-1]), kind, address - homes[-1].address) if homes else None

    def _start_label(self, section: Section) -> str:
        name = f".Lsection{section.index}"
        self.symbols.setdefault(name, ElfSymbol(name, s.NO_TYPE, section, 0, 0))
        return name

    def _read(self, elf: Any, file: str) -> None:
        self.target = read_target(elf, file)
        if self.target.code_object_version < 4:
            raise Error(f"code object version {self.target.code_object_version} is not supported")
        self.metadata = read_metadata(elf)
        self.is_linked = elf["e_type"] != "ET_REL"
        headers = list(elf.iter_sections())
        for index, header in enumerate(headers):
            if header["sh_type"] in _SECTION_TYPES and header.name not in _LEFT_OUT:
                if header["sh_flags"] & s.ALLOC or header.name == ".AMDGPU.config":
                    self._read_section(index, header)
        for kind in ("SHT_SYMTAB", "SHT_DYNSYM"):
            for header in headers:
                for symbol in header.iter_symbols() if header["sh_type"] == kind else []:
                    self._read_symbol(symbol)
        for header in headers:
            if header["sh_type"] in ("SHT_REL", "SHT_RELA") and (self.is_linked or header["sh_info"] in self._by_index):
                for entry in header.iter_relocations():
                    self._read_relocation(header, entry, headers[header["sh_link"]].get_symbol(entry["r_info_sym"]))

    def _read_section(self, index: int, header: Any) -> None:
        is_empty = header["sh_type"] == "SHT_NOBITS"
        section = Section(header.name, _SECTION_TYPES[header["sh_type"]], header["sh_flags"])
        section.index, section.address, section.align = (
            index,
            header["sh_addr"] * self.is_linked,
            max(header["sh_addralign"], 1),
        )
        if not is_empty and header["sh_offset"] + header["sh_size"] > self._file_size:
            raise Error(f"the section {header.name} lies outside the file")
        section.add(b"" if is_empty else header.data())
        section.size = header["sh_size"] if is_empty else section.size
        self.sections.append(section)
        self._by_index[index] = section

    def _read_symbol(self, entry: Any) -> None:
        section = self._by_index.get(entry["st_shndx"])
        if not entry.name or entry["st_info"]["type"] == "STT_SECTION":
            return
        if section is None and entry["st_shndx"] not in _UNPLACED:
            return
        value = entry["st_value"] - (section.address if section else 0)
        symbol = ElfSymbol(
            entry.name, _TYPES.get(entry["st_info"]["type"], s.NO_TYPE), section, value, entry["st_size"]
        )
        symbol.unplaced = _UNPLACED.get(entry["st_shndx"], 0)
        symbol.binding = _BINDINGS.get(entry["st_info"]["bind"], s.LOCAL)
        symbol.visibility = _VISIBILITIES.get(entry["st_other"]["visibility"], s.DEFAULT)
        if symbol.binding != s.LOCAL or symbol.name not in self.symbols:  # linked files may repeat local names
            self.symbols[symbol.name] = symbol

    def _read_relocation(self, table: Any, entry: Any, symbol: Any) -> None:
        kind, place = entry["r_info_type"], entry["r_offset"]
        home: Section | None
        if self.is_linked:
            home = next((each for each in self.sections if each.flags and 0 <= place - each.address < each.size), None)
        else:
            home = self._by_index[table["sh_info"]]
            if place >= home.size:
                raise Error(f"the relocation at {place:#x} lies outside its section")
        if entry.is_RELA():
            addend = entry["r_addend"]
        elif home is None:
            raise Error("GOT entries without addends are not supported")
        else:
            form = "<q" if kind in (ABS64, REL64, RELATIVE64) else "<i"
            addend = struct.unpack_from(form, home.chunks[0], place - home.address)[0]
        if kind == RELATIVE64:
            reference = self.reference(addend, ABS64)
        elif kind not in RELOCATION_SUFFIXES:
            raise Error(f"relocations of type {kind} are not supported")
        elif symbol["st_info"]["type"] == "STT_SECTION":
            reference = Symbol(self._start_label(self._by_index[symbol["st_shndx"]]), kind, addend)
        else:
            reference = Symbol(symbol.name, kind, addend) if symbol.name in self.symbols else None
        if reference is None:
            raise Error(f"the relocation at {place:#x} refers to something outside the file's sections")
        if home is None:
            self.got[place] = reference
        else:
            home.relocations.append((place - home.address, reference))

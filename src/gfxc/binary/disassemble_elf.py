"""Reads a code object back into sections, symbols and relocations, as if it had not been linked."""

from __future__ import annotations

import io
import struct
from typing import Any, Final

import msgpack
from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.elffile import ELFFile

from gfxc.binary import sections as s
from gfxc.binary.sections import ElfSymbol, Section
from gfxc.binary.syntax import RELOCATION_SUFFIXES
from gfxc.errors import Error
from gfxc.machine.inst import ABS64, REL64, Symbol
from gfxc.target.processors import ANY, OFF, PROCESSORS, Target

_OSABI_HSA: Final = 64
_METADATA_NOTE: Final = 32
_RELATIVE64: Final = 13
_TYPES: Final = {"STT_OBJECT": s.OBJECT, "STT_FUNC": s.FUNCTION}
_BINDINGS: Final = {"STB_GLOBAL": s.GLOBAL, "STB_WEAK": s.WEAK}
_VISIBILITIES: Final = {"STV_HIDDEN": s.HIDDEN, "STV_PROTECTED": s.PROTECTED}
_SIGNS_OF_DAMAGE: Final = (
    ELFError, ConstructError, struct.error, ValueError, LookupError, OverflowError, TypeError, AttributeError,
)  # fmt: skip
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
            self._read(ELFFile(io.BytesIO(content)))
        except _SIGNS_OF_DAMAGE as error:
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

    def _read(self, elf: Any) -> None:
        self.target = _target(elf)
        self.is_linked = elf["e_type"] != "ET_REL"
        headers = list(elf.iter_sections())
        for index, header in enumerate(headers):
            if header["sh_type"] == "SHT_NOTE":
                self._read_note(header)
            elif header["sh_type"] in ("SHT_PROGBITS", "SHT_NOBITS") and header.name not in _LEFT_OUT:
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

    def _read_note(self, header: Any) -> None:
        for note in header.iter_notes():
            if note["n_name"] == "AMDGPU" and note["n_type"] == _METADATA_NOTE and not self.metadata:
                self.metadata = dict(msgpack.unpackb(note["n_descdata"]))
            elif note["n_name"] == "AMDGPU" and note["n_type"] == _METADATA_NOTE:  # a linker keeps each input's
                self.metadata["amdhsa.kernels"] += msgpack.unpackb(note["n_descdata"])["amdhsa.kernels"]

    def _read_section(self, index: int, header: Any) -> None:
        is_empty = header["sh_type"] == "SHT_NOBITS"
        section = Section(header.name, s.NOBITS if is_empty else s.PROGBITS, header["sh_flags"])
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
        if section is None and entry["st_shndx"] != "SHN_UNDEF":
            return
        value = entry["st_value"] - (section.address if section else 0)
        symbol = ElfSymbol(
            entry.name, _TYPES.get(entry["st_info"]["type"], s.NO_TYPE), section, value, entry["st_size"]
        )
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
            form = "<q" if kind in (ABS64, REL64, _RELATIVE64) else "<i"
            addend = struct.unpack_from(form, home.chunks[0], place - home.address)[0]
        if kind == _RELATIVE64:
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


def _target(elf: Any) -> Target:
    flags = elf["e_flags"]
    names = [name for name, row in PROCESSORS.items() if row[1] == flags & 0xFF]
    if elf["e_machine"] != "EM_AMDGPU" or not names:
        raise Error("not a code object for an AMD GPU that gfxc knows")
    if elf.e_ident_raw[7] != _OSABI_HSA:
        target = Target(names[0], triple="amdgcn-unknown-unknown")
        target.xnack = OFF if target.xnack == ANY and not flags >> 8 & 1 else target.xnack
        target.sramecc = OFF if target.sramecc == ANY and not flags >> 9 & 1 else target.sramecc
        return target
    target = Target(names[0])
    target.code_object_version = elf.e_ident_raw[8] + 2
    if target.code_object_version < 4:
        raise Error(f"code object version {target.code_object_version} is not supported")
    target.xnack, target.sramecc = flags >> 8 & 3, flags >> 10 & 3
    return target

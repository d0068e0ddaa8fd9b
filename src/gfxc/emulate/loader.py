"""Loading a code object, linked or not, into the emulator's memory."""

from __future__ import annotations

import io
import struct
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from gfxc.binary.elf_reading import RELATIVE64, SIGNS_OF_DAMAGE, read_metadata, read_target
from gfxc.emulate.faults import Unsupported
from gfxc.emulate.memory import CODE_BASE, SCRATCH_BASE, Array, GlobalMemory
from gfxc.errors import Error
from gfxc.target.processors import Target

if TYPE_CHECKING:
    from gfxc.binary.program import Program

SIZE_LIMIT = 1 << 30  # of a section
ARGUMENTS_LIMIT = 1 << 24  # bytes of a kernel's arguments
_ADDRESS_LIMIT = 1 << 36  # of a section, within the code object
_UNDEFINED_BASE = 0x6000_0000_0000  # nothing is mapped here, so a use of an undefined symbol faults
_UNDEFINED_SPACING = 1 << 16
_GOT_SIZE = 1 << 24  # just below the code

# Relocation: its struct format, whether it goes through the GOT, whether it is relative, and a shift.
_RELOCATIONS = {
    1: ("<I", False, False, 0), 2: ("<I", False, False, 32), 3: ("<Q", False, False, 0), 4: ("<I", False, True, 0),
    5: ("<Q", False, True, 0), 6: ("<I", False, False, 0), 7: ("<I", True, True, 0), 8: ("<I", True, True, 0),
    9: ("<I", True, True, 32), 10: ("<I", False, True, 0), 11: ("<I", False, True, 32),
    RELATIVE64: ("<Q", False, False, 0),
}  # fmt: skip


def scratch_resource(target: Target, base: int) -> list[int]:
    """The descriptor of scratch as a buffer: swizzled in dwords, with the lane's number as the index."""
    swizzle, add_lane = 1 << 31, 1 << 23
    index_stride = (3 if target.wave_size == 64 else 2) << 21
    element_size = 1 << 19 if target.generation < 9 else 0
    return [base & 0xFFFFFFFF, base >> 32 | swizzle, 0xFFFFFFFF, add_lane | index_stride | element_size]


def _checked(kernel: dict[str, Any]) -> dict[str, Any]:
    """A kernel's metadata, once the fields that the emulator reads are known to be sound."""
    numbers = [kernel.get(".max_flat_workgroup_size", 0), *kernel.get(".reqd_workgroup_size", [])]
    for argument in kernel.get(".args", []):
        numbers += [argument.get(".offset"), argument.get(".size")]
        if not isinstance(argument.get(".value_kind"), str):
            raise ValueError(f"an argument of '{kernel['.name']}' has no kind in the metadata")
    if not all(isinstance(number, int) and 0 <= number <= ARGUMENTS_LIMIT for number in numbers):
        raise ValueError(f"the metadata of '{kernel['.name']}' has a missing or impossible size")
    return kernel


class Symbol(NamedTuple):
    address: int
    size: int
    is_function: bool


class CodeObject:
    def __init__(
        self, content: bytes, file: str, memory: GlobalMemory, externals: Mapping[str, int], base: int = CODE_BASE
    ) -> None:
        self._base = base
        self.file = file
        self.memory = memory
        self.symbols: dict[str, Symbol] = {}
        self.undefined: dict[str, int] = dict(externals)
        self.metadata: dict[str, Any] = {}
        self.config = b""  # .AMDGPU.config, which stands for descriptors outside HSA
        self.texts: list[tuple[int, bytes]] = []  # the executable sections, with their addresses
        self.program: Program | None = None  # what gfxc made the code from, if it did
        self.name_position: Callable[[int], str] = lambda position: ""
        try:
            self._elf = ELFFile(io.BytesIO(content))
            self._load(self._elf)
        except SIGNS_OF_DAMAGE as error:
            raise Error(f"not a valid code object: {error}", file) from None

    def symbol(self, name: str) -> Symbol:
        if name not in self.symbols:
            raise Error(f"the code object defines no symbol '{name}'", self.file)
        return self.symbols[name]

    def describe(self, address: int) -> str:
        """An address as its function and the offset in it, with its source line where that is known."""
        for name, start in self.undefined.items():
            if start == address:
                return f"the undefined symbol '{name}'"
        before = [(s.address, name) for name, s in self.symbols.items() if s.is_function and s.address <= address]
        if not before or not self.memory.segment_at(address):
            return f"{address:#x}"
        start, name = max(before)
        origin = self._origin(name, address - start)
        return f"{name}+{address - start:#x}" + (f" ({origin})" if origin else "")

    def _origin(self, function: str, offset: int) -> str:
        from gfxc.emulate.origins import compiled_origin, dwarf_origin

        if self.program:
            return compiled_origin(self.program, self.name_position, function, offset)
        return dwarf_origin(self._elf, self.symbols[function].address + offset - self._base) if self._linked else ""

    def _load(self, elf: Any) -> None:
        self.target = read_target(elf, self.file)
        self.metadata = {kernel[".name"]: _checked(kernel) for kernel in read_metadata(elf).get("amdhsa.kernels", [])}
        self._linked = elf["e_type"] != "ET_REL"
        self._sections = list(elf.iter_sections())
        self._addresses, self._contents = self._lay_out()
        self._got: dict[int, int] = {}
        for section in self._sections:
            if section["sh_type"] in ("SHT_SYMTAB", "SHT_DYNSYM"):
                self._read_symbols(section)
            elif section.name == ".AMDGPU.config":
                self.config = section.data()
        for section in self._sections:
            if section["sh_type"] in ("SHT_REL", "SHT_RELA") and (self._linked or section["sh_info"] in self._contents):
                self._relocate(section)
        self.memory.map(np.array(list(self._got), np.uint64), "the global offset table", self._base - _GOT_SIZE)
        for index, content in self._contents.items():
            flags = self._sections[index]["sh_flags"]
            content.flags.writeable = bool(flags & SH_FLAGS.SHF_WRITE)
            if len(content):
                self.memory.map(content, f"section {self._sections[index].name}", self._addresses[index])
            if flags & SH_FLAGS.SHF_EXECINSTR:
                self.texts.append((self._addresses[index], content.tobytes()))

    def _lay_out(self) -> tuple[dict[int, int], dict[int, Array]]:
        addresses, contents = {}, {}
        free = self._base
        for index, section in enumerate(self._sections):
            if not section["sh_flags"] & SH_FLAGS.SHF_ALLOC:
                continue
            if section["sh_size"] > SIZE_LIMIT:
                raise Unsupported(f"section {section.name} is larger than {SIZE_LIMIT} bytes", self.file)
            if max(section["sh_addr"], section["sh_addralign"]) > _ADDRESS_LIMIT:
                raise ValueError(f"section {section.name} has an impossible address or alignment")
            free += -free % max(section["sh_addralign"], 4096)
            addresses[index] = self._base + section["sh_addr"] if self._linked else free
            contents[index] = np.frombuffer(section.data(), np.uint8).copy()
            free += section["sh_size"] + 4096
        return addresses, contents

    def _address(self, symbol: Any) -> int:
        index, value = symbol["st_shndx"], int(symbol["st_value"])
        if index in self._addresses:
            return value + (self._base if self._linked else self._addresses[index])
        if index == "SHN_ABS" or not symbol.name:
            return value
        if symbol.name.startswith("SCRATCH_RSRC_DWORD"):
            return scratch_resource(self.target, SCRATCH_BASE)[int(symbol.name[-1])]
        if symbol["st_info"]["bind"] == "STB_WEAK":
            return self.undefined.get(symbol.name, 0)
        return self.undefined.setdefault(symbol.name, _UNDEFINED_BASE + _UNDEFINED_SPACING * len(self.undefined))

    def _read_symbols(self, table: Any) -> None:
        for symbol in table.iter_symbols():
            if symbol.name and symbol["st_shndx"] in self._addresses:
                is_function = self._sections[symbol["st_shndx"]]["sh_flags"] & SH_FLAGS.SHF_EXECINSTR
                self.symbols[symbol.name] = Symbol(self._address(symbol), symbol["st_size"], bool(is_function))

    def _relocate(self, table: Any) -> None:
        symbols = self._sections[table["sh_link"]]
        for entry in table.iter_relocations():
            kind = entry["r_info_type"]
            if kind not in _RELOCATIONS:
                raise Unsupported(f"relocations of type {kind} are not emulated", self.file)
            form, indirect, relative, shift = _RELOCATIONS[kind]
            place = entry["r_offset"] + (self._base if self._linked else self._addresses[table["sh_info"]])
            index = max((start, index) for index, start in self._addresses.items() if start <= place)[1]
            content, offset = self._contents[index].data, place - self._addresses[index]
            value = self._base if kind == RELATIVE64 else self._address(symbols.get_symbol(entry["r_info_sym"]))
            if indirect:
                value = self._got.setdefault(value, self._base - _GOT_SIZE + 8 * len(self._got))
            value += entry["r_addend"] if entry.is_RELA() else struct.unpack_from(form.lower(), content, offset)[0]
            value -= place if relative else 0
            struct.pack_into(form, content, offset, (value >> shift) % 256 ** struct.calcsize(form))

"""A program's functions and data, placed in ELF sections with their symbols and relocations."""

from __future__ import annotations

import struct
from typing import Final

from gfxc.binary import descriptor
from gfxc.binary.program import CompiledFunction, Data, Definition, Program
from gfxc.errors import Error
from gfxc.machine.inst import REL64, Symbol
from gfxc.target.processors import Target

# Section types
PROGBITS: Final = 1
SYMTAB: Final = 2
STRTAB: Final = 3
RELA: Final = 4
HASH: Final = 5
DYNAMIC: Final = 6
NOTE: Final = 7
NOBITS: Final = 8
REL: Final = 9
DYNSYM: Final = 11
INIT_ARRAY: Final = 14
FINI_ARRAY: Final = 15
GNU_HASH: Final = 0x6FFFFFF6
TYPE_NAMES: Final = {PROGBITS: "progbits", NOBITS: "nobits", INIT_ARRAY: "init_array", FINI_ARRAY: "fini_array"}

# Section numbers of symbols that a linker is to place
IN_LDS: Final = 0xFF00
COMMON: Final = 0xFFF2

# Section flags
WRITE: Final = 1
ALLOC: Final = 2
EXECUTE: Final = 4
INFO_LINK: Final = 0x40

# Symbol types, bindings and visibilities
NO_TYPE: Final = 0
OBJECT: Final = 1
FUNCTION: Final = 2
SECTION: Final = 3
LOCAL: Final = 0
GLOBAL: Final = 1
WEAK: Final = 2
DEFAULT: Final = 0
HIDDEN: Final = 2
PROTECTED: Final = 3

KERNEL_ALIGN: Final = 256
S_NOP: Final = 0xBF800000
S_CODE_END: Final = 0xBF9F0000

_STANDARD: Final = {
    ".text": ALLOC | EXECUTE, ".rodata": ALLOC, ".data.rel.ro": ALLOC | WRITE, ".data": ALLOC | WRITE,
    ".bss": ALLOC | WRITE,
}  # fmt: skip
RESERVED_NAMES: Final = (
    ".AMDGPU.config", ".comment", ".dyn", ".gnu.", ".got", ".hash", ".note", ".rel", ".shstrtab", ".strtab",
    ".symtab", ".tbss", ".tdata", ".init", ".fini", ".preinit",
)  # fmt: skip
_MOST_SECTIONS: Final = 30000  # each may have relocations too, and ELF's plain section numbers end at 0xff00


class Section:
    def __init__(self, name: str, type: int, flags: int, align: int = 1, entry_size: int = 0) -> None:
        self.name = name
        self.type = type
        self.flags = flags
        self.align = align
        self.entry_size = entry_size
        self.chunks: list[bytes] = []  # the contents; none in a NOBITS section
        self.size = 0
        self.relocations: list[tuple[int, Symbol]] = []
        self.link: Section | None = None
        self.info = 0
        # Its place in the file
        self.index = 0
        self.offset = 0
        self.address = 0

    def add(self, content: bytes) -> None:
        self.chunks.append(content)
        self.size += len(content)

    def add_zeros(self, size: int) -> None:
        if self.type == NOBITS:
            self.size += size
        else:
            self.add(bytes(size))

    def pad_to(self, align: int, word: int = S_NOP) -> None:
        """Code is padded with `word`, and data with zeros."""
        self.align = max(self.align, align)
        gap = -self.size % align
        if gap and self.flags & EXECUTE:
            self.add(struct.pack("<I", word) * (gap // 4))
        elif gap:
            self.add_zeros(gap)


class ElfSymbol:
    """It is undefined where `section` is None."""

    def __init__(self, name: str, type: int, section: Section | None, value: int, size: int) -> None:
        self.name = name
        self.type = type
        self.section = section
        self.value = value  # from the start of the section
        self.size = size
        self.binding = LOCAL
        self.visibility = DEFAULT
        self.is_listed = True  # private symbols stay out of the symbol table
        self.unplaced = 0  # IN_LDS or COMMON; then `value` is its alignment
        self.index = 0  # in the table that relocations refer to

    @property
    def address(self) -> int:
        return self.value + (0 if self.section is None else self.section.address)


class Layout:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.sections: dict[str, Section] = {}
        self.symbols: dict[str, ElfSymbol] = {}

    def section(self, name: str, flags: int) -> Section:
        section = self.sections.get(name)
        if section is None:
            if len(self.sections) == _MOST_SECTIONS:
                raise Error(f"a module can have at most {_MOST_SECTIONS} sections")
            type = NOBITS if name == ".bss" else PROGBITS
            section = self.sections[name] = Section(name, type, _STANDARD.get(name, flags))
        return section

    def define(self, symbol: ElfSymbol, definition: Definition) -> ElfSymbol:
        if self.symbols.setdefault(symbol.name, symbol) is not symbol:
            raise Error(f"the symbol {symbol.name!r} is defined twice")
        linkage, visibility = definition.linkage, definition.visibility
        symbol.binding = GLOBAL if linkage == "external" else LOCAL if linkage in ("internal", "private") else WEAK
        symbol.visibility = HIDDEN if visibility == "hidden" else PROTECTED if visibility == "protected" else DEFAULT
        symbol.is_listed = linkage != "private"
        return symbol


def lay_out(program: Program) -> Layout:
    target = program.target
    layout = Layout(target)
    text = layout.section(".text", 0)
    text.align = 4
    for function in program.functions:
        _place_function(layout, function, program.target_of(function))
    align, word, count = code_end(target)
    if count and text.size:
        text.pad_to(align, word)
        text.add(struct.pack("<I", word) * count)
    for data in program.data:
        _place_data(layout, data)
    for alias in program.aliases:
        base = layout.symbols.get(alias.aliasee)
        if base is None:
            raise Error(f"the alias {alias.name!r} stands for {alias.aliasee!r}, which is not defined")
        layout.define(ElfSymbol(alias.name, base.type, base.section, base.value + alias.offset, base.size), alias)
    _declare_undefined(layout, program.declarations)
    return layout


def code_end(target: Target) -> tuple[int, int, int]:
    """Instruction prefetch overruns the code, so it ends with an alignment, then a word, so many times."""
    if target.is_hsa and target.generation >= 10:
        return (64, S_CODE_END, 48) if target.generation == 10 else (128, S_CODE_END, 96)
    return 64, S_NOP, 256 if target.is_hsa and target.has("unified_agprs") else 0


def function_align(function: CompiledFunction) -> int:
    return max(function.align, 4 if function.kernel is None else KERNEL_ALIGN)


def _section_for(layout: Layout, definition: Definition, standard: str) -> Section:
    name = definition.section
    flags = _STANDARD[standard]
    if not name:
        return layout.section(standard, flags)
    if name.startswith(RESERVED_NAMES):
        raise Error(f"{definition.name!r} cannot go in the section {name!r}, whose name is reserved")
    section = layout.section(name, flags)
    if name not in _STANDARD:
        section.flags |= flags & WRITE
    if (section.flags ^ flags) & EXECUTE or flags & ~section.flags or (name == ".bss" and standard != ".bss"):
        raise Error(f"{definition.name!r} cannot go in the section {name!r}, which holds another kind of contents")
    return section


def _place_function(layout: Layout, function: CompiledFunction, target: Target) -> None:
    encoded = function.encoded(target)
    section = _section_for(layout, function, ".text")
    section.pad_to(function_align(function))
    symbol = layout.define(ElfSymbol(function.name, FUNCTION, section, section.size, len(encoded.code)), function)
    for offset, reference in encoded.relocations:
        section.relocations.append((section.size + offset, reference))
    section.add(encoded.code)

    kernel = function.kernel
    if not target.is_hsa:
        words = descriptor.config_words(kernel, function.usage, target)
        layout.section(".AMDGPU.config", 0).add(struct.pack(f"<{len(words)}I", *words))
    elif kernel is not None:
        rodata = layout.section(".rodata", 0)
        rodata.pad_to(descriptor.SIZE)
        layout.define(ElfSymbol(function.name + ".kd", OBJECT, rodata, rodata.size, descriptor.SIZE), function)
        entry = descriptor.ENTRY_OFFSET
        rodata.relocations.append((rodata.size + entry, Symbol(function.name, REL64, entry)))
        settings = descriptor.kernel_settings(kernel, function.usage, target, len(encoded.code))
        rodata.add(descriptor.pack(settings, target))
        if symbol.visibility == DEFAULT:  # so that a linker can resolve the descriptor's reference
            symbol.visibility = PROTECTED


def _place_data(layout: Layout, data: Data) -> None:
    if data.read_only:
        standard = ".data.rel.ro" if data.relocations else ".rodata"
    else:
        standard = ".data" if data.content is not None or data.relocations else ".bss"
    section = _section_for(layout, data, standard)
    section.pad_to(data.align)
    layout.define(ElfSymbol(data.name, OBJECT, section, section.size, data.size), data)
    for offset, reference in data.relocations:
        section.relocations.append((section.size + offset, reference))
    if data.content is None:
        section.add_zeros(data.size)
    else:
        section.add(data.content)


def _declare_undefined(layout: Layout, declarations: list[Definition]) -> None:
    declared = {declaration.name: declaration for declaration in declarations}
    for section in layout.sections.values():
        for _, reference in section.relocations:
            name = reference.name
            if name not in layout.symbols:
                layout.define(ElfSymbol(name, NO_TYPE, None, 0, 0), declared.get(name) or Definition(name))

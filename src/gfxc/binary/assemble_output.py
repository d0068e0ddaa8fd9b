"""What the assembler builds: the contents of sections, what is still to be filled in, and symbols."""

from __future__ import annotations

import struct
from typing import Final

from gfxc.binary import descriptor
from gfxc.binary import sections as s
from gfxc.binary.assemble_expressions import Expression, Symbols, Value, shown_name
from gfxc.binary.assemble_kernel import KernelBlock
from gfxc.binary.encode import BAD_DISPLACEMENT
from gfxc.binary.sections import ElfSymbol, Layout, Section
from gfxc.errors import Error
from gfxc.ir.limits import MAX_STORED_BYTES
from gfxc.machine.inst import REL64

_LARGEST_SECTION: Final = 1 << 48
BRANCH: Final = -1  # in place of a size: the displacement in the low half of a word


class Output:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.tokens = symbols.tokens
        self.layout = Layout(symbols.target)
        self.contents: dict[str, bytearray] = {}
        self.stored = 0  # bytes, in all sections
        self.gaps: list[tuple[Section, int, int, Expression]] = []  # with the offset and the size
        self.kernels: list[tuple[Section, int, str, KernelBlock]] = []
        self.declared: dict[str, ElfSymbol] = {}
        self.referred: set[str] = set()  # by relocations
        self.local: set[str] = set()  # declared so
        self.faulty_branches: list[int] = []  # by the offset of their target in the text
        self.sizes: dict[str, Expression] = {}
        self.section = self.enter(".text", 0)
        self.section.align = 4

    def enter(self, name: str, flags: int) -> Section:
        self.section = self.layout.section(name, flags)
        self.contents.setdefault(name, bytearray())
        self.symbols.here = name, self.section.size
        return self.section

    def add(self, content: bytes, times: int = 1) -> None:
        section = self.section
        size = len(content) * times
        is_stored = section.type != s.NOBITS
        self._count_stored(size * is_stored)
        if section.size + size > _LARGEST_SECTION:
            raise self.tokens.error(f"the section {section.name} is too large", self.tokens.offsets[0])
        if is_stored:
            self.contents[section.name] += content * times
        elif any(content):
            raise self.tokens.error(f"the section {section.name} can hold only zeros", self.tokens.offsets[0])
        section.size += size
        self.symbols.here = section.name, section.size

    def _count_stored(self, size: int) -> None:
        self.stored += size
        if self.stored > MAX_STORED_BYTES:
            message = f"the sections can hold at most {MAX_STORED_BYTES >> 20} MiB in all"
            raise self.tokens.error(message, self.tokens.offsets[0])

    def align(self, align: int, fill: bytes | None, most: int = 0) -> None:
        """Without a fill, code is padded with no-ops and data with zeros. A gap of over `most` bytes is left out."""
        section = self.section
        self._count_stored(max(align - section.align, 0))  # the file may need this much before the section
        section.align = max(section.align, align)
        gap = -section.size % align
        if not most or gap <= most:
            pattern = fill or (struct.pack("<I", s.S_NOP) if section.flags & s.EXECUTE else b"\0")
            self.add(b"\0", gap % len(pattern))
            self.add(pattern, gap // len(pattern))

    def fill_in_later(self, back: int, size: int, expression: Expression) -> None:
        """Of the place so many bytes before the section's end."""
        if self.section.type == s.NOBITS:
            raise self.tokens.error(f"the section {self.section.name} can hold only zeros", expression.offset)
        self.gaps.append((self.section, self.section.size - back, size, expression))

    def symbol(self, name: str) -> ElfSymbol:
        return self.declared.get(name) or self.declared.setdefault(name, ElfSymbol(name, s.NO_TYPE, None, 0, 0))

    def add_kernel(self, name: str, block: KernelBlock) -> None:
        self.symbols.add_label(name + ".kd", block.offset)
        self.kernels.append((self.section, self.section.size, name, block))
        entry = Expression(block.offset)
        entry.steps.append(Value(descriptor.ENTRY_OFFSET, name, REL64))
        self.add(bytes(descriptor.SIZE))
        self.fill_in_later(descriptor.SIZE - descriptor.ENTRY_OFFSET, 8, entry)

    def finish(self) -> Layout:
        layout = self.layout
        for section, offset, name, block in self.kernels:
            self.contents[section.name][offset : offset + descriptor.SIZE] = block.packed()
            self._declare_descriptor(name)
        for section, offset, size, expression in self.gaps:
            self._fill_in(section, offset, size, expression)
        for name in [*self.symbols.labels, *self.symbols.pending, *self.symbols.values, *self.declared]:
            self._define(name)
        used = {symbol.section.name for symbol in layout.symbols.values() if symbol.section is not None}
        for name, section in list(layout.sections.items()):
            section.chunks = [bytes(self.contents[name])]
            if not section.size and name not in used and name != ".text":
                del layout.sections[name]
        return layout

    def _declare_descriptor(self, name: str) -> None:
        kernel, symbol = self.symbol(name), self.symbol(name + ".kd")
        symbol.type, symbol.size = s.OBJECT, descriptor.SIZE
        symbol.binding, symbol.visibility = kernel.binding, kernel.visibility
        if kernel.visibility == s.DEFAULT:  # so that a linker can resolve the descriptor's reference
            kernel.visibility = s.PROTECTED

    def _fill_in(self, section: Section, offset: int, size: int, expression: Expression) -> None:
        value = self.symbols.evaluate(expression)
        number = value.number
        if size == BRANCH:
            size, number = 2, self._displacement(value, section, offset, expression)
        elif value.symbol:
            section.relocations.append((offset, self.symbols.relocation(value, size, expression)))
            self.referred.add(self.symbol(value.symbol).name)
            return
        if not -(1 << 8 * size - 1) <= number < 1 << 8 * size:
            raise self.tokens.error(f"{number} does not fit in {8 * size} bits", expression.offset)
        self.contents[section.name][offset : offset + size] = (number % (1 << 8 * size)).to_bytes(size, "little")

    def _displacement(self, value: Value, section: Section, offset: int, expression: Expression) -> int:
        if not value.symbol:
            return value.number
        home, place = self.symbols.labels.get(value.symbol, ("", 0))
        if home != section.name or value.kind:
            raise self.tokens.error(
                f"there is no label '{shown_name(value.symbol)}' in this section", expression.offset
            )
        words, rest = divmod(place + value.number - offset - 4, 4)
        if rest or not -0x8000 <= words < 0x8000:
            raise self.tokens.error("the branch cannot reach its target", expression.offset)
        if words == BAD_DISPLACEMENT and self.symbols.target.has("branch_3f_bug"):
            self.faulty_branches.append(expression.offset)
        return words

    def _define(self, name: str) -> None:
        if name in self.layout.symbols:
            return
        symbols = self.symbols
        itself = Expression(0)
        itself.steps.append(Value(0, name))
        value = symbols.evaluate(itself)
        symbol = self.symbol(name)
        if value.symbol in symbols.labels:
            home, offset = symbols.labels[value.symbol]
            symbol.section, symbol.value = self.layout.sections[home], offset + value.number
            size = self.sizes.get(name) or self.sizes.get(value.symbol)
            symbol.size = symbols.number_of(size, 0, _LARGEST_SECTION, "the size") if size else symbol.size
            symbol.type = symbol.type or self.symbol(value.symbol).type
            symbol.is_listed = symbol.binding != s.LOCAL or not name.startswith(".L")
            if not 0 <= symbol.value <= _LARGEST_SECTION:
                raise Error(f"'{name}' lies outside its section", self.tokens.file)
        elif value.symbol == name:
            symbol.binding = symbol.binding or s.GLOBAL
        elif symbol.binding == s.LOCAL:
            return
        else:
            raise Error(f"'{name}' cannot be global, as it is not a place in this file", self.tokens.file)
        if symbol.is_listed or name in self.referred:
            self.layout.symbols[name] = symbol

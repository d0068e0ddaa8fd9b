"""A code object as assembly text, from which an assembler makes the same code and data."""

from __future__ import annotations

from typing import Final

from gfxc.binary import descriptor
from gfxc.binary import sections as s
from gfxc.binary.decode import decode
from gfxc.binary.directives import data_lines, section_line
from gfxc.binary.disassemble_elf import ObjectFile
from gfxc.binary.encode import encode_inst
from gfxc.binary.metadata import isa_name
from gfxc.binary.metadata_yaml import metadata_yaml
from gfxc.binary.printer import Printer, reference_text
from gfxc.binary.quoting import symbol_text
from gfxc.binary.sections import ElfSymbol, Section
from gfxc.errors import Error
from gfxc.machine import inst as mi
from gfxc.machine.inst import CodeBlock, Inst, Symbol
from gfxc.target.occupancy import extra_sgprs
from gfxc.target.processors import Target
from gfxc.target.registers import LITERAL

_TYPE_NAMES: Final = {s.OBJECT: "object", s.FUNCTION: "function"}
_BINDING_NAMES: Final = {s.GLOBAL: "globl", s.WEAK: "weak"}
_VISIBILITY_NAMES: Final = {s.HIDDEN: "hidden", s.PROTECTED: "protected"}
_COMMENT_COLUMN: Final = 60
_PADDING: Final = {word.to_bytes(4, "little") for word in (s.S_NOP, s.S_CODE_END)}
_SHORTEST_FILL: Final = 8  # words


def disassemble(content: bytes, file: str, wave_size: int = 0) -> str:
    """Without `wave_size`, that of the kernels holds, or else the processor's usual one."""
    elf = ObjectFile(content, file)
    target = _with_wave_size(elf, wave_size)
    for symbol in elf.symbols.values():
        stored = _descriptor_bytes(symbol, elf)
        if stored and symbol.visibility == s.DEFAULT and _settings(stored, target):
            elf.symbols[symbol.name[:-3]].visibility = s.DEFAULT  # .amdhsa_kernel makes the code protected again
    writers = [_SectionWriter(elf, section, target) for section in elf.sections]
    lines = [f'\t.{"amdgcn_target" if target.is_hsa else "amd_amdgpu_isa"} "{isa_name(target)}"']
    if target.is_hsa:
        lines.append(f"\t.amdhsa_code_object_version {target.code_object_version}")
    for writer in writers:
        lines += writer.lines()
    for symbol in elf.symbols.values():
        if symbol.section is None:
            lines += _declaration(symbol)
    if elf.metadata:
        lines.append(f"\t.amdgpu_metadata\n{metadata_yaml(elf.metadata)}\t.end_amdgpu_metadata")
    return "\n".join(lines) + "\n"


def _descriptor_bytes(symbol: ElfSymbol, elf: ObjectFile) -> bytes:
    """Empty unless the symbol is that of a kernel's descriptor."""
    kernel = elf.symbols.get(symbol.name[:-3]) if symbol.name.endswith(".kd") else None
    if kernel is None or kernel.section is None or symbol.section is None or not elf.target.is_hsa:
        return b""
    content = symbol.section.chunks[0][symbol.value : symbol.value + descriptor.SIZE]
    return content if len(content) == descriptor.SIZE else b""


def _with_wave_size(elf: ObjectFile, wave_size: int) -> Target:
    found = elf.target
    descriptors = [content for symbol in elf.symbols.values() if (content := _descriptor_bytes(symbol, elf))]
    if not wave_size and descriptors:
        wave_size = 32 if descriptor.unpack(descriptors[0], found).get("wavefront_size32") else 64
    target = Target(found.name, wave_size if found.has("wave32") else 64, found.triple)
    target.xnack, target.sramecc, target.code_object_version = found.xnack, found.sramecc, found.code_object_version
    return target


def _declaration(symbol: ElfSymbol) -> list[str]:
    name = symbol_text(symbol.name)
    words = [_VISIBILITY_NAMES.get(symbol.visibility), _BINDING_NAMES.get(symbol.binding)]
    lines = [f"\t.{word}\t{name}" for word in words if word]
    if symbol.unplaced == s.COMMON:
        return [*lines, f"\t.comm\t{name}, {symbol.size}, {max(symbol.value.bit_length() - 1, 0)}"]
    if symbol.unplaced == s.IN_LDS:
        return [*lines, f"\t.amdgpu_lds\t{name}, {symbol.size}, {symbol.value}"]
    if symbol.type in _TYPE_NAMES:
        lines.append(f"\t.type\t{name},@{_TYPE_NAMES[symbol.type]}")
    return [*lines, f"\t.size\t{name}, {symbol.size}"] if symbol.size else lines


class _SectionWriter:
    """Making one finds the addresses in its code, which can add labels to other sections."""

    def __init__(self, elf: ObjectFile, section: Section, target: Target) -> None:
        self.elf = elf
        self.section = section
        self.target = target
        self.content = section.chunks[0]
        self.relocations = dict(section.relocations)
        self.insts: dict[int, tuple[Inst, int]] = {}  # by offset, with their sizes
        self.targets: dict[int, CodeBlock] = {}
        self.printer = Printer(target, f".LBB{section.index}_")
        if section.flags & s.EXECUTE:
            self._decode()
            self._find_targets()
            if elf.is_linked:
                self._find_addresses()

    def _symbols(self) -> list[ElfSymbol]:
        section = self.section
        return [
            each for each in self.elf.symbols.values() if each.section is section and 0 <= each.value <= section.size
        ]

    def _decode(self) -> None:
        """What is not exactly an instruction's encoding, or has a symbol within it, stays data."""
        starts = {symbol.value for symbol in self._symbols()}
        offset = 0
        while offset + 4 <= len(self.content):
            try:
                inst, size = decode(self.content, offset, self.target)
            except Error:
                offset += 4
                continue
            literal = offset + size - 4 if LITERAL in inst.src and inst.dual is None else -1
            relocated = [place for place in range(offset, offset + size) if place in self.relocations]
            is_exact = encode_inst(inst, self.target) == self.content[offset : offset + size]
            if is_exact and starts.isdisjoint(range(offset + 1, offset + size)) and relocated in ([], [literal]):
                inst.symbol = self.relocations.pop(literal, None)
                self.insts[offset] = inst, size
            offset += size

    def _find_targets(self) -> None:
        for offset, (inst, _) in self.insts.items():
            destination = offset + 4 + 4 * ((inst.imm ^ 0x8000) - 0x8000)
            if inst.op.immediate == "branch" and destination in self.insts:
                inst.target = self.targets.setdefault(destination, CodeBlock(0))
        for index, offset in enumerate(sorted(self.targets)):
            self.targets[offset].index = index

    def _find_addresses(self) -> None:
        """Gives names again to what s_getpc and two additions point at in other sections, which linking may move."""
        counters: dict[int, int] = {}  # the offset that each register was given
        lows: dict[int, int] = {}  # the offset of the s_add_u32 to it
        for offset, (inst, _) in self.insts.items():
            name = inst.op.name
            if name == "s_getpc_b64":
                counters[inst.dst[0]] = offset + 4
            elif name == "s_add_u32" and inst.src[1] == LITERAL and inst.src[0] in counters:
                lows[inst.src[0]] = offset
            elif name == "s_addc_u32" and inst.src[1] == LITERAL and inst.src[0] - 1 in lows:
                self._name_address(counters.pop(inst.src[0] - 1), lows.pop(inst.src[0] - 1), offset)

    def _name_address(self, counter: int, low_offset: int, high_offset: int) -> None:
        elf, low, high = self.elf, self.insts[low_offset][0], self.insts[high_offset][0]
        address = self.section.address + counter + (high.literal << 32 | low.literal) & (1 << 64) - 1
        if 0 <= address - self.section.address < self.section.size:
            return
        entry = elf.got.get(address)
        if entry is None:
            reference, kinds = elf.reference(address, 0), (mi.REL32_LO, mi.REL32_HI)
        else:
            reference, kinds = self._exactly(entry), (mi.GOTPCREL32_LO, mi.GOTPCREL32_HI)
        if reference is not None:
            low.symbol = Symbol(reference.name, kinds[0], reference.addend + low_offset + 4 - counter)
            high.symbol = Symbol(reference.name, kinds[1], reference.addend + high_offset + 4 - counter)

    def _exactly(self, entry: Symbol) -> Symbol | None:
        """The same address with no addend."""
        base = self.elf.symbols[entry.name]
        if entry.addend == 0:
            return entry
        for symbol in self.elf.symbols.values():
            if symbol.section is base.section and symbol.value == base.value + entry.addend:
                return Symbol(symbol.name, entry.kind, 0)
        return None

    def lines(self) -> list[str]:
        section = self.section
        lines = [section_line(section), f"\t.p2align\t{section.align.bit_length() - 1}"]
        labels: dict[int, list[ElfSymbol]] = {}
        for symbol in self._symbols():
            labels.setdefault(symbol.value, []).append(symbol)
            if _descriptor_bytes(symbol, self.elf):
                self.relocations.pop(symbol.value + descriptor.ENTRY_OFFSET, None)
        offset = 0
        for stop in sorted({*labels, *self.relocations, *self.targets, section.size}):
            if stop < offset:
                raise Error(f"a symbol or a relocation lies within another thing, at {section.name}+{stop:#x}")
            lines += self._stretch(offset, stop)
            offset = stop
            block: list[str] = []
            for symbol in labels.get(stop, []):
                if content := _descriptor_bytes(symbol, self.elf):
                    block = _descriptor_lines(symbol, content, self.target)
                else:
                    lines += [*_declaration(symbol), symbol_text(symbol.name) + ":"]
            if stop in self.targets:
                lines.append(f"{self.printer.label_prefix}{self.targets[stop].index}:")
            if block:
                lines += block
                offset += descriptor.SIZE
            elif stop in self.relocations:
                reference = self.relocations[stop]
                is_wide = reference.kind == mi.ABS64 or reference.kind == mi.REL64
                lines.append(f"\t.{'quad' if is_wide else 'long'}\t{reference_text(reference)}")
                offset += 8 if is_wide else 4
        return lines

    def _stretch(self, offset: int, end: int) -> list[str]:
        if not self.insts:
            return data_lines(self.content, offset, end)
        lines: list[str] = []
        while offset < end:
            word, size = self.content[offset : offset + 4], 4
            while word in _PADDING and offset + size + 4 <= end and self.content.startswith(word, offset + size):
                size += 4
            if size >= 4 * _SHORTEST_FILL:
                lines.append(f"\t.fill {size // 4}, 4, {int.from_bytes(word, 'little'):#x}")
            elif offset in self.insts:
                inst, size = self.insts[offset]
                lines.append(f"\t{self.printer.text(inst):{_COMMENT_COLUMN}} ; {self.section.address + offset:x}")
            else:
                size = min(4 - offset % 4, end - offset)
                lines += data_lines(self.content, offset, offset + size)
            offset += size
        return lines


def _settings(content: bytes, target: Target) -> dict[str, int]:
    """The values of the directives that make a descriptor; empty if there are none that do."""
    entry = descriptor.ENTRY_OFFSET
    stored = descriptor.unpack(content, target)
    for reserved in (0, 1) if stored.get("wavefront_size32", 0) == int(target.wave_size == 32) else ():
        settings = {"accum_offset": 4} | stored | {"reserve_vcc": reserved, "reserve_flat_scratch": reserved}
        sgprs = stored["next_free_sgpr"] - extra_sgprs(target, bool(reserved), bool(reserved))
        settings["next_free_sgpr"] = min(sgprs, target.sgprs)
        if descriptor.pack(settings, target) == content[:entry] + bytes(8) + content[entry + 8 :]:
            return settings
    return {}


def _descriptor_lines(symbol: ElfSymbol, content: bytes, target: Target) -> list[str]:
    kernel, entry = symbol_text(symbol.name[:-3]), descriptor.ENTRY_OFFSET
    if settings := _settings(content, target):
        fields = [field.name for field in descriptor.FIELDS if field.exists(target)]
        body = [f"\t\t.amdhsa_{name} {settings[name]}" for name in fields]
        return [f"\t.amdhsa_kernel {kernel}", *body, "\t.end_amdhsa_kernel"]
    lines = [*_declaration(symbol), symbol_text(symbol.name) + ":", *data_lines(content, 0, entry)]
    return [*lines, f"\t.quad\t{kernel}@rel64+{entry}", *data_lines(content, entry + 8, descriptor.SIZE)]

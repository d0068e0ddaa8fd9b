"""A program as assembly text, laid out like llc's. llvm-mc makes the same object from it as `elf.relocatable`."""

from __future__ import annotations

from typing import Final

from gfxc.binary import descriptor
from gfxc.binary import sections as s
from gfxc.binary.directives import data_lines, section_line
from gfxc.binary.metadata import isa_name, metadata
from gfxc.binary.metadata_yaml import metadata_yaml
from gfxc.binary.printer import function_lines
from gfxc.binary.program import CompiledFunction, Data, Definition, Kernel, Program
from gfxc.binary.quoting import symbol_text
from gfxc.binary.resources import Resources
from gfxc.binary.sections import Section, code_end, function_align, lay_out
from gfxc.errors import Error

_PREDEFINED: Final = (".amdgcn.", ".option.", ".kernel.")  # the assembler's own symbols


def assembly_text(program: Program) -> str:
    target = program.target
    listing = _Listing(program)
    lines = listing.lines
    if target.is_hsa:
        lines.append(f'\t.amdgcn_target "{isa_name(target)}"')
        lines.append(f"\t.amdhsa_code_object_version {target.code_object_version}")
    if program.assembly:
        lines += ["\t.text", program.assembly.rstrip("\n")]
    for index, function in enumerate(program.functions):
        listing.target = program.target_of(function)
        listing.add_function(function, index)
    listing.add_code_end()
    for data in program.data:
        listing.add_data(data)
    for alias in program.aliases:
        listing.add_binding(alias)
        lines.append(f"\t.set {symbol_text(alias.name)}, {_address_text(alias.aliasee, alias.offset)}")
    for declaration in program.declarations:
        symbol = listing.layout.symbols.get(declaration.name)
        if symbol is not None and symbol.section is None:
            listing.add_binding(declaration)
    if target.is_hsa:
        lines.append(f"\t.amdgpu_metadata\n{metadata_yaml(metadata(program))}\t.end_amdgpu_metadata")
    else:
        lines.append(f'\t.amd_amdgpu_isa "{isa_name(target)}"')
    lines.append("")
    return "\n".join(lines)


class _Listing:
    def __init__(self, program: Program) -> None:
        self.target = program.target
        self.layout = lay_out(program)
        self.origins = program.origins
        self.lines: list[str] = []
        self.section: Section | None = None
        self.label_prefix = ".L"
        taken = [name for name in self.layout.symbols if name.startswith(".L") and ("BB" in name or "func_end" in name)]
        if taken:  # a prefix that is longer than any of these names cannot clash with one
            self.label_prefix += "_" * max([len(name) for name in taken])

    def enter(self, section: Section | None) -> None:
        if section is None or section is self.section:
            return
        self.section = section
        self.lines.append(section_line(section))

    def add_binding(self, definition: Definition) -> None:
        name = symbol_text(definition.name)
        if definition.visibility != "default":
            self.lines.append(f"\t.{definition.visibility}\t{name}")
        binding = self.layout.symbols[definition.name].binding
        is_temporary = binding != s.LOCAL and definition.name.startswith(".L")
        if is_temporary or definition.name in self.layout.sections or definition.name.startswith(_PREDEFINED):
            raise Error(f"assembly text cannot have a symbol named {definition.name!r}: make an object instead")
        if binding != s.LOCAL:
            self.lines.append(f"\t.{'weak' if binding == s.WEAK else 'globl'}\t{name}")

    def begin(self, definition: Definition, type: str, align: int) -> str:
        name = symbol_text(definition.name)
        self.enter(self.layout.symbols[definition.name].section)
        self.add_binding(definition)
        self.lines.append(f"\t.p2align\t{align.bit_length() - 1}")
        self.lines.append(f"\t.type\t{name},@{type}")
        self.lines.append(f"{name + ':':39} ; @{name}" if name == definition.name else name + ":")
        return name

    def add_function(self, function: CompiledFunction, index: int) -> None:
        target, lines = self.target, self.lines
        if not target.is_hsa:
            self.enter(self.layout.sections[".AMDGPU.config"])
            lines += [f"\t.long\t{word}" for word in descriptor.config_words(function.kernel, function.usage, target)]
        name = self.begin(function, "function", function_align(function))
        lines += function_lines(function.blocks, target, f"{self.label_prefix}BB{index}_", self.origins)
        end = f"{self.label_prefix}func_end{index}"
        lines += [end + ":", f"\t.size\t{name}, {end}-{name}"]
        if function.kernel is not None and target.is_hsa:
            self.add_descriptor(function, function.kernel)
        self.add_resources(function)

    def add_descriptor(self, function: CompiledFunction, kernel: Kernel) -> None:
        target = self.target
        if '"' in function.name or "\\" in function.name:  # .amdhsa_kernel knows no escapes
            raise Error(f"assembly text cannot have a kernel named {function.name!r}: make an object instead")
        settings = descriptor.kernel_settings(kernel, function.usage, target, len(function.encoded(target).code))
        self.enter(self.layout.sections[".rodata"])
        self.lines += ["\t.p2align\t6", f"\t.amdhsa_kernel {symbol_text(function.name)}"]
        for field in descriptor.FIELDS:
            if field.exists(target):
                self.lines.append(f"\t\t.amdhsa_{field.name} {settings.get(field.name, 0)}")
        self.lines.append("\t.end_amdhsa_kernel")

    def add_resources(self, function: CompiledFunction) -> None:
        used, lines = Resources(function, self.target), self.lines
        lines.append("; Function info:" if function.kernel is None else "; Kernel info:")
        lines.append(f"; codeLenInByte = {len(function.encoded(self.target).code)}")
        lines += [f"; TotalNumSgprs: {used.sgprs}", f"; NumVgprs: {function.usage.vgprs}"]
        if self.target.has("agprs"):
            lines += [f"; NumAgprs: {used.agprs}", f"; TotalNumVgprs: {used.vgprs}"]
        lines.append(f"; ScratchSize: {used.scratch}")
        if function.kernel is not None:
            lines += [f"; LDSByteSize: {used.lds}", f"; Occupancy: {used.occupancy}"]

    def add_code_end(self) -> None:
        align, word, count = code_end(self.target)
        text = self.layout.sections[".text"]
        if count and text.size:
            self.enter(text)
            self.lines += [f"\t.p2alignl {align.bit_length() - 1}, {word:#x}", f"\t.fill {count}, 4, {word:#x}"]

    def add_data(self, data: Data) -> None:
        name = self.begin(data, "object", data.align)
        start = 0
        for offset, reference in data.relocations:
            self.lines += data_lines(data.content or b"", start, offset)
            self.lines.append(f"\t.quad\t{_address_text(reference.name, reference.addend)}")
            start = offset + 8
        self.lines += data_lines(data.content or b"", start, data.size)
        self.lines.append(f"\t.size\t{name}, {data.size}")


def _address_text(name: str, offset: int) -> str:
    return f"{symbol_text(name)}{offset:+}" if offset else symbol_text(name)

"""Assembly text to sections and symbols, for `elf.object_file` and `link.link`."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

from gfxc.binary import sections as s
from gfxc.binary.assemble_expressions import Symbols, Value
from gfxc.binary.assemble_inst import InstReader
from gfxc.binary.assemble_kernel import KernelBlock, read_metadata
from gfxc.binary.assemble_output import BRANCH, Output
from gfxc.binary.assemble_tokens import Tokens, is_string
from gfxc.binary.elf import add_note
from gfxc.binary.metadata import isa_name
from gfxc.binary.sections import Layout
from gfxc.errors import Error
from gfxc.ir.scanner import clean_text
from gfxc.machine.inst import Inst
from gfxc.target.processors import Target
from gfxc.target.registers import AGPR0, VCC, VGPR0
from gfxc.target.resolve import ModuleFacts, resolve_target

_DATA_SIZES: Final = {
    ".byte": 1, ".short": 2, ".hword": 2, ".2byte": 2, ".long": 4, ".int": 4, ".4byte": 4, ".quad": 8, ".8byte": 8,
}  # fmt: skip
_BINDINGS: Final = {".globl": s.GLOBAL, ".global": s.GLOBAL, ".weak": s.WEAK, ".local": s.LOCAL}
_VISIBILITIES: Final = {".hidden": s.HIDDEN, ".protected": s.PROTECTED}
_SYMBOL_TYPES: Final = ["notype", "object", "function"]  # by ELF's number
_SECTION_FLAGS: Final = {"a": s.ALLOC, "w": s.WRITE, "x": s.EXECUTE, "M": 0, "S": 0, "G": 0, "R": 0}
# Debugging information is left out, like other things that do not change the code.
_IGNORED: Final = (".ident", ".file", ".loc", ".addrsig", ".addrsig_sym", ".no_dead_strip")
_MOST_PASSES: Final = 64
_NEXT_FREE_VGPR: Final = ".amdgcn.next_free_vgpr"
_NEXT_FREE_SGPR: Final = ".amdgcn.next_free_sgpr"

_ISA_NAME: Final = re.compile(r'^[ \t]*\.(?:amdgcn_target|amd_amdgpu_isa)[ \t]+"([^"\n]*)-(gfx[^"\n]*)"', re.MULTILINE)
_VERSION: Final = re.compile(r"^[ \t]*\.amdhsa_code_object_version[ \t]+(\d{1,3})\b", re.MULTILINE | re.ASCII)
_WAVE64: Final = re.compile(r"^[ \t]*\.amdhsa_wavefront_size32[ \t]+0\b", re.MULTILINE)
_STRING: Final = re.compile(r'("(?:[^"\\\r\n]|\\[^\r\n])*+"?)')


def _cleaned(text: str) -> str:
    """Strings are data, so they stay as they are."""
    return "".join([part if index % 2 else clean_text(part) for index, part in enumerate(_STRING.split(text))])


def source_target(
    text: str,
    mcpu: str | None = None,
    mtriple: str | None = None,
    mattr: str | None = None,
    code_object_version: int | None = None,
) -> Target:
    """The target that the options ask for. What they leave out comes from the text's directives."""
    text = _cleaned(text)
    facts = ModuleFacts()
    if version := _VERSION.search(text):
        facts.code_object_version = int(version[1])
    if named := _ISA_NAME.search(text):
        facts.triple = named[1].rstrip("-")
        if not mcpu or mcpu == named[2].split(":")[0]:
            mcpu = named[2]
    if _WAVE64.search(text) and "wavefrontsize" not in (mattr or ""):
        mattr = f"{mattr or ''},+wavefrontsize64".lstrip(",")
    return resolve_target(mcpu, mtriple, mattr, facts, code_object_version)


def assemble(text: str, file: str, target: Target) -> Layout:
    """On gfx10.1, a branch that would have the one faulty displacement gets a no-op after it, which moves others."""
    text = _cleaned(text)
    padded: set[int] = set()
    for _ in range(_MOST_PASSES):
        assembler = _Assembler(text, file, target, padded)
        layout = assembler.run()
        if not assembler.output.faulty_branches:
            return layout
        padded.update(assembler.output.faulty_branches)
    raise Error("padding for the branch offset bug does not settle", file)


class _Assembler:
    def __init__(self, text: str, file: str, target: Target, padded: set[int]) -> None:
        self.target = target
        self.padded = padded  # branches, by the offset of their target in the text
        self.tokens = Tokens(text, file)
        self.symbols = Symbols(self.tokens, target)
        self.symbols.values |= {_NEXT_FREE_VGPR: Value(0), _NEXT_FREE_SGPR: Value(0)}
        self.reader = InstReader(self.symbols)
        self.output = Output(self.symbols)
        self.metadata: dict[str, object] | None = None
        self.is_skipping = False  # in a section of debugging information
        self.directives: dict[str, Callable[[str], None]] = {
            name: handler
            for names, handler in [
                ([".section", ".text", ".data", ".bss", ".rodata"], self._section),
                ([".p2align", ".p2alignl", ".balign", ".align"], self._align),
                (list(_DATA_SIZES), self._data),
                ([".ascii", ".asciz", ".string"], self._strings),
                ([".zero", ".space", ".skip", ".fill"], self._fill),
                ([".set", ".equ"], self._set),
                ([*_BINDINGS, *_VISIBILITIES], self._linkage),
                ([".type"], self._type),
                ([".size"], self._size),
                ([".comm"], self._common),
                ([".amdgpu_lds"], self._lds),
                ([".amdgcn_target", ".amd_amdgpu_isa"], self._target),
                ([".amdhsa_code_object_version"], self._version),
                ([".amdhsa_kernel"], self._kernel),
                ([".amdgpu_metadata"], self._metadata),
            ]
            for name in names
        }

    def run(self) -> Layout:
        tokens = self.tokens
        while tokens.next_statement():
            try:
                self._statement()
            except Error as error:
                raise (error if error.line else tokens.error(error.message, tokens.offsets[0])) from None
        layout = self.output.finish()
        if self.metadata is not None or not self.target.is_hsa:
            add_note(layout, self.metadata or {})
        return layout

    def _statement(self) -> None:
        tokens = self.tokens
        if self.is_skipping and self.directives.get(tokens.peek()) not in (self._section, self._metadata, self._set):
            return
        while self.symbols.read_label():
            pass
        word = tokens.peek()
        if not word or word in _IGNORED or word.startswith(".cfi_"):
            return
        if tokens.peek(1) == "=":
            self._set("=")
        elif word in self.directives:
            self.directives[word](tokens.take())
        elif word.startswith("."):
            raise tokens.error(f"the directive {word[:40]} is not supported")
        else:
            self._instruction()
        tokens.expect_end()

    def _instruction(self) -> None:
        if self.output.section.size % 4:
            raise self.tokens.error("an instruction must start at a multiple of 4 bytes")
        inst = self.reader.read()
        self.output.add(self.reader.code)
        if self.reader.unknown is not None:
            self.output.fill_in_later(4, BRANCH if inst.op.immediate == "branch" else 4, self.reader.unknown)
            if self.reader.unknown.offset in self.padded:
                self.output.add(s.S_NOP.to_bytes(4, "little"))
        self._count_registers(inst)
        if inst.dual is not None:
            self._count_registers(inst.dual)

    def _count_registers(self, inst: Inst) -> None:
        values = self.symbols.values
        for operands, dwords in ((inst.dst, inst.dst_dwords), (inst.src, inst.src_dwords)):
            for index, operand in enumerate(operands):
                if 0 <= operand < VCC or VGPR0 <= operand < AGPR0:
                    name = _NEXT_FREE_SGPR if operand < VCC else _NEXT_FREE_VGPR
                    end = operand % VGPR0 + dwords(index, self.target.mask_dwords)
                    if name in values and end > values[name].number:
                        values[name] = Value(end)

    def _section(self, directive: str) -> None:
        name = self._loose_name() if directive == ".section" else directive
        self.is_skipping = name.startswith(".debug")
        if self.is_skipping:
            self.tokens.skip_rest()
            return
        flags, type = self._section_attributes(name)
        is_allowed = type >= s.INIT_ARRAY or (not flags and name.startswith((".AMDGPU.", ".note.", ".comment")))
        if name.startswith(s.RESERVED_NAMES) and not is_allowed:
            raise Error(f"the section's name {name!r} is reserved")
        is_new = name not in self.output.layout.sections
        self.output.enter(name, flags)
        if is_new and type != s.PROGBITS:
            self.output.section.type = type

    def _loose_name(self) -> str:
        """llc writes some names without quotes, whatever signs they hold."""
        tokens = self.tokens
        if is_string(tokens.peek()):
            return tokens.name()
        name = tokens.name()
        while tokens.peek() not in (",", "") and not tokens.text[tokens.offset - 1].isspace():
            name += tokens.take()
        return name

    def _section_attributes(self, name: str) -> tuple[int, int]:
        """Its flags and its type."""
        tokens = self.tokens
        standard = "." + name[1:].partition(".")[0]
        letters = {".text": "ax", ".rodata": "a", ".data": "aw", ".bss": "aw"}.get(standard, "")
        type = s.NOBITS if standard == ".bss" else s.PROGBITS
        if tokens.accept(","):
            letters = tokens.string().decode(errors="replace")
            if not set(letters) <= _SECTION_FLAGS.keys():
                raise Error(f"the section flags {letters!r} are not supported")
            if tokens.accept(","):
                tokens.expect("@")
                type = list(s.TYPE_NAMES)[tokens.choice(list(s.TYPE_NAMES.values()))]
                tokens.skip_rest()  # merging and groups, which only save space
        return sum({_SECTION_FLAGS[letter] for letter in letters}), type

    def _bytes(self, size: int) -> bytes:
        number = self.symbols.number(-(1 << 8 * size - 1), (1 << 8 * size) - 1, "the value")
        return (number % (1 << 8 * size)).to_bytes(size, "little")

    def _alignment(self) -> int:
        align = self.symbols.number(0, 1 << 24, "the alignment") or 1
        if align & (align - 1):
            raise Error("the alignment must be a power of two")
        return align

    def _align(self, directive: str) -> None:
        tokens = self.tokens
        align = 1 << self.symbols.number(0, 24, "the alignment") if directive.startswith(".p2") else self._alignment()
        has_fill = tokens.accept(",") and tokens.peek() != ","
        fill = self._bytes(4 if directive == ".p2alignl" else 1) if has_fill else None
        self.output.align(align, fill, self.symbols.number(1, 1 << 32, "the limit") if tokens.accept(",") else 0)

    def _data(self, directive: str) -> None:
        size = _DATA_SIZES[directive]
        while True:
            expression = self.symbols.read()
            self.output.add(bytes(size))
            if expression.symbols() or self.symbols.evaluate(expression).number:
                self.output.fill_in_later(size, size, expression)
            if not self.tokens.accept(","):
                return

    def _strings(self, directive: str) -> None:
        while True:
            self.output.add(self.tokens.string() + (b"" if directive == ".ascii" else b"\0"))
            if not self.tokens.accept(","):
                return

    def _fill(self, directive: str) -> None:
        count = self.symbols.number(0, 1 << 48, "the count")
        size = self.symbols.number(1, 8, "the size") if directive == ".fill" and self.tokens.accept(",") else 1
        pattern = self._bytes(min(size, 4)) if self.tokens.accept(",") else b""
        self.output.add(pattern.ljust(size, b"\0"), count)

    def _set(self, directive: str) -> None:
        name = self.tokens.name()
        self.tokens.expect("=" if directive == "=" else ",")
        self.symbols.assign(name, self.symbols.read())

    def _linkage(self, directive: str) -> None:
        while True:
            symbol = self.output.symbol(self.tokens.name())
            symbol.binding = _BINDINGS.get(directive, symbol.binding)
            symbol.visibility = _VISIBILITIES.get(directive, symbol.visibility)
            if directive == ".local":
                self.output.local.add(symbol.name)
            if not self.tokens.accept(","):
                return

    def _type(self, directive: str) -> None:
        symbol = self.output.symbol(self.tokens.name())
        self.tokens.expect(",")
        self.tokens.expect("@")
        symbol.type = self.tokens.choice(_SYMBOL_TYPES)

    def _size(self, directive: str) -> None:
        name = self.tokens.name()
        self.tokens.expect(",")
        self.output.sizes[name] = self.symbols.read()

    def _common(self, directive: str) -> None:
        """A common symbol becomes a weak one, as it does when gfxc compiles."""
        output, tokens = self.output, self.tokens
        symbol = output.symbol(tokens.name())
        tokens.expect(",")
        symbol.type, symbol.size = s.OBJECT, self.symbols.number(0, 1 << 48, "the size")
        symbol.binding = s.LOCAL if symbol.name in output.local else s.WEAK
        before = output.section.name
        output.enter(".bss", 0)
        output.align(1 << self.symbols.number(0, 24, "the alignment") if tokens.accept(",") else 1, None)
        self.symbols.add_label(symbol.name, tokens.offsets[0])
        output.add(b"\0", symbol.size)
        output.enter(before, 0)

    def _lds(self, directive: str) -> None:
        symbol = self.output.symbol(self._loose_name())
        self.tokens.expect(",")
        symbol.type, symbol.unplaced = s.OBJECT, s.IN_LDS
        symbol.size = self.symbols.number(0, self.target.lds_size, "the size")
        symbol.value = self._alignment() if self.tokens.accept(",") else 4

    def _target(self, directive: str) -> None:
        named = self.tokens.string().decode(errors="replace")
        if named.replace("unknown", "") != isa_name(self.target).replace("unknown", ""):
            raise Error(f"the text is for {named!r}, but the target is '{isa_name(self.target)}'")

    def _version(self, directive: str) -> None:
        version = self.symbols.number(0, 255, "the version")
        if version != self.target.code_object_version:
            raise Error(f"the text is for code object version {version}, not {self.target.code_object_version}")

    def _need_hsa(self, directive: str) -> None:
        self.tokens.expect_end()
        if not self.target.is_hsa:
            raise Error(f"{directive} needs the triple amdgcn-amd-amdhsa")

    def _kernel(self, directive: str) -> None:
        offset = self.tokens.offset
        name = self._loose_name()
        self._need_hsa(directive)
        self.output.add_kernel(name, KernelBlock(self.symbols, offset))

    def _metadata(self, directive: str) -> None:
        self._need_hsa(directive)
        if self.metadata is not None:
            raise Error("there can be only one .amdgpu_metadata")
        self.metadata = read_metadata(self.tokens)

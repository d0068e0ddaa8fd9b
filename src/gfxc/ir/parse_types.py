"""Reads types. A typed pointer becomes an opaque one."""

from __future__ import annotations

from typing import Final, final

from gfxc.ir import build, types
from gfxc.ir.scanner import (
    CLOSE,
    CLOSE_CURLY,
    CLOSE_SQUARE,
    EQUALS,
    GREATER,
    LESS,
    OPEN,
    OPEN_CURLY,
    OPEN_SQUARE,
    PERCENT,
    QUOTE,
    STAR,
    Scanner,
    is_digit,
)
from gfxc.ir.types import F32, I1, I32, I64, Type

_FLAT_POINTER: Final = types.pointer_type(types.FLAT)
_GLOBAL_POINTER: Final = types.pointer_type(types.GLOBAL)
_SIMPLE: Final = {
    "void": types.VOID_TYPE, "half": types.F16, "double": types.F64, "bfloat": types.BF16, "fp128": types.F128,
    "label": types.LABEL_TYPE, "metadata": types.METADATA_TYPE, "token": types.TOKEN_TYPE,
}  # fmt: skip
_SYMBOLIC_SPACES: Final = {"A": types.PRIVATE, "G": types.GLOBAL, "P": types.FLAT}


@final
class TypeParser:
    def __init__(self, scanner: Scanner) -> None:
        self.scanner = scanner
        self.named: dict[str, Type] = {}
        self.definitions: dict[str, int] | None = None  # where each body starts; found only for a use that comes first
        self.pointee = types.I8  # of the last typed pointer, for a byval that names no type
        self.last_vector = types.vector_type(I32, 2)

    def starts_here(self) -> bool:
        """A quick test for the commonest types, which spares looking up a word that is no flag or attribute."""
        scanner = self.scanner
        char = scanner.char
        if char == ord("i"):
            return is_digit(scanner.peek(1))
        if char == ord("p"):
            return scanner.peek(1) == ord("t")
        if char == ord("f"):
            return scanner.peek(1) == ord("l") and scanner.peek(2) == ord("o")
        return char == LESS

    def type(self) -> Type:
        scanner = self.scanner
        if scanner.char == ord("i") and is_digit(scanner.peek(1)):
            scanner.sigil()
            bits = scanner.number()
            type = I32 if bits == 32 else I64 if bits == 64 else I1 if bits == 1 else build.checked_int(bits)
        elif scanner.accept_word(b"ptr"):
            type = self._pointer()
        elif scanner.accept_word(b"float"):
            type = F32
        else:
            scanner.descend()
            type = self._other()
            scanner.depth -= 1
        char = scanner.char
        if char == STAR or char == OPEN or char == ord("a"):
            return self._with_suffixes(type)
        return type

    def address_space(self) -> int:
        """An optional addrspace(N)."""
        scanner = self.scanner
        if not scanner.accept_word(b"addrspace"):
            return types.FLAT
        scanner.expect(OPEN)
        space = _SYMBOLIC_SPACES.get(scanner.string(), -1) if scanner.char == QUOTE else scanner.number()
        if not 0 <= space < 1 << 24:
            raise scanner.error("unknown address space")
        scanner.expect(CLOSE)
        return space

    def _pointer(self) -> Type:
        space = self.address_space()
        if space == types.FLAT:
            return _FLAT_POINTER
        return _GLOBAL_POINTER if space == types.GLOBAL else types.pointer_type(space)

    def _at_pointer_suffix(self) -> bool:
        scanner = self.scanner
        return scanner.char == STAR or (scanner.char == ord("a") and scanner.peek_word() == "addrspace")

    def _with_suffixes(self, type: Type) -> Type:
        scanner = self.scanner
        while True:
            if scanner.accept(OPEN):
                type = self._function(type)
            elif self._at_pointer_suffix():
                self.pointee = type
                type = self._pointer()
                scanner.expect(STAR)
            else:
                return type

    def _function(self, result: Type) -> Type:
        scanner = self.scanner
        scanner.descend()
        parameters: list[Type] = []
        vararg = False
        while scanner.more(CLOSE, not parameters):
            if scanner.accept_word(b"..."):
                vararg = True
                scanner.expect(CLOSE)
                break
            parameters.append(self.type())
        scanner.depth -= 1
        return build.checked_function(result, parameters, vararg)

    def _other(self) -> Type:
        scanner = self.scanner
        if scanner.accept(LESS):
            type = self._struct(True) if scanner.char == OPEN_CURLY else self._vector()
            scanner.expect(GREATER)
            return type
        if scanner.accept(OPEN_SQUARE):
            count = scanner.number()
            scanner.expect_word(b"x")
            type = build.checked_aggregate(types.array_type(self.type(), count))
            scanner.expect(CLOSE_SQUARE)
            return type
        if scanner.char == OPEN_CURLY:
            return self._struct(False)
        if scanner.char == PERCENT:
            return self._named()
        word = scanner.peek_word()
        simple = _SIMPLE.get(word)
        if simple is not None:
            scanner.skip(word)
            return simple
        if word.startswith("b") and word[1:].isdigit():  # LLVM 23's bytes
            scanner.sigil()
            return build.checked_int(scanner.number())
        if scanner.accept_word(b"target"):
            start = scanner.at
            end = scanner.skip_brackets()
            return build.target_type(scanner.text[start + 1 : end].split(",")[0].strip('" '))
        if word.startswith(("x86_", "ppc_")):
            raise scanner.error(f"the type {word} is not supported")
        raise scanner.expected("a type")

    def _vector(self) -> Type:
        scanner = self.scanner
        if scanner.accept_word(b"vscale"):
            raise scanner.error("scalable vectors are not supported")
        count = scanner.number()
        scanner.expect_word(b"x")
        element = self.type()
        if self.last_vector.count != count or self.last_vector.element is not element:
            self.last_vector = build.checked_vector(element, count)
        return self.last_vector

    def _struct(self, packed: bool) -> Type:
        scanner = self.scanner
        scanner.expect(OPEN_CURLY)
        fields: list[Type] = []
        while scanner.more(CLOSE_CURLY, not fields):
            fields.append(self.type())
        return build.checked_aggregate(types.struct_type(fields, packed))

    def _named(self) -> Type:
        scanner = self.scanner
        start = scanner.at
        scanner.sigil()
        name = scanner.name()
        known = self.named.get(name)
        if known is not None:
            return known
        if self._at_pointer_suffix():
            return types.opaque_type(name)
        body = self._find_definitions().get(name, -1)
        if body < 0:
            raise scanner.module.error(start, f"expected a type, and none is named '%{name}'")
        resume = scanner.at
        scanner.move(body)
        self.define(name)
        scanner.move(resume)
        return self.named[name]

    def define(self, name: str) -> None:
        """Read what follows `%name = type`."""
        scanner = self.scanner
        earlier = self.named.get(name)
        if earlier is not None and self._find_definitions().get(name) != scanner.at:
            raise scanner.error(f"the type '%{name}' is defined twice")
        self.named[name] = types.opaque_type(name)  # so a struct that holds itself has no size
        if not scanner.accept_word(b"opaque"):
            is_alias = scanner.char == PERCENT
            type = self.type()
            if type.kind == types.STRUCT and not is_alias:
                type.name = name
            self.named[name] = type
        if earlier is not None:
            self.named[name] = earlier

    def _find_definitions(self) -> dict[str, int]:
        if self.definitions is not None:
            return self.definitions
        found: dict[str, int] = {}
        scanner = self.scanner
        resume = scanner.at
        offset = 0
        for line in scanner.text.split("\n"):
            if "type" in line and line.lstrip().startswith("%"):
                scanner.move(offset)
                scanner.sigil()
                name = scanner.name()
                if scanner.accept(EQUALS) and scanner.accept_word(b"type"):
                    found.setdefault(name, scanner.at)
            offset += len(line) + 1
        scanner.move(resume)
        self.definitions = found
        return found

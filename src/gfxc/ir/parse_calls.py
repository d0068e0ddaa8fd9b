"""Reads calls."""

from __future__ import annotations

from typing import final

from gfxc.ir import build, types
from gfxc.ir.parse_attributes import AttributeParser
from gfxc.ir.parse_metadata import MetadataParser
from gfxc.ir.parse_values import ValueParser
from gfxc.ir.scanner import AT, CLOSE, CLOSE_SQUARE, COMMA, OPEN, OPEN_SQUARE, Scanner
from gfxc.ir.types import Type, same_type, type_text
from gfxc.ir.upgrade import IntrinsicCalls, is_debug_intrinsic
from gfxc.ir.values import NO_ATTRIBUTES, Call, InlineAsm, Value, metadata_value


@final
class CallParser:
    def __init__(self, scanner: Scanner) -> None:
        self.scanner = scanner
        self.values = ValueParser(scanner)
        self.attributes = AttributeParser(self.values.types)
        self.metadata = MetadataParser(self.values)
        self.intrinsics = IntrinsicCalls(scanner.module)
        self.intrinsic_name = ""  # as the last call wrote it; such a call gets its callee from `place`

    def call(self, tail: int) -> Call:
        """Read what follows the word `call`."""
        scanner = self.scanner
        flags = self.values.flags()
        convention = self.attributes.convention()
        result_attributes = self.attributes.of_value()
        space = self.values.types.address_space()
        written = self.values.types.type()
        call = Call(written.fields[0] if written.kind == types.FUNCTION else written, [])
        call.position = scanner.statement
        call.flags = flags | tail
        call.convention = convention
        call.result_attributes = result_attributes
        callee = self._callee(space)
        if callee is None and is_debug_intrinsic(self.intrinsic_name):
            scanner.skip_brackets()
        else:
            self._arguments(call)
            if written.kind == types.FUNCTION:
                self._check_signature(call, written)
        call.attributes = self.attributes.of_function()
        if scanner.accept(OPEN_SQUARE):
            self._skip_bundles()
        if callee is not None:
            call.args.append(callee)
        return call

    def place(self, call: Call, instructions: list[Value]) -> Value:
        """Append the call just read, or what replaces it, and return its result."""
        first = len(instructions)
        result: Value = call
        if self.intrinsic_name:
            result = self.intrinsics.place(self.intrinsic_name, call, instructions)
        else:
            instructions.append(call)
        for index in range(first, len(instructions)):
            self.values.note_forward(instructions[index])
        return result

    def _callee(self, space: int) -> Value | None:
        scanner = self.scanner
        self.intrinsic_name = ""
        if scanner.char == AT:
            start = scanner.at
            scanner.sigil()
            name = scanner.name()
            if name.startswith("llvm."):
                self.intrinsic_name = name
                return None
            scanner.move(start)
        if not scanner.accept_word(b"asm"):
            return self.values.value(types.pointer_type(space))
        has_side_effects = scanner.accept_word(b"sideeffect")
        for ignored in (b"alignstack", b"inteldialect", b"unwind"):
            scanner.accept_word(ignored)
        text = scanner.string()
        scanner.expect(COMMA)
        return InlineAsm(text, scanner.string(), has_side_effects)

    def _arguments(self, call: Call) -> None:
        scanner = self.scanner
        args = call.args
        scanner.expect(OPEN)
        while scanner.more(CLOSE, not args):
            type = self.values.types.type()
            attributes = self.attributes.of_value()
            if attributes is not NO_ATTRIBUTES and call.parameter_attributes is None:
                call.parameter_attributes = [NO_ATTRIBUTES] * len(args)
            if call.parameter_attributes is not None:
                call.parameter_attributes.append(attributes)
            if type.kind == types.METADATA:
                args.append(metadata_value(self.metadata.operand()))
            else:
                args.append(self.values.value(type))

    def _check_signature(self, call: Call, written: Type) -> None:
        passed = [argument.type for argument in call.args]
        if written.vararg:
            call.item_type = written
            passed = passed[: len(written.fields) - 1]
        if not same_type(build.checked_function(call.type, passed, written.vararg), written):
            raise self.scanner.module.error(self.scanner.statement, f"the arguments do not fit {type_text(written)}")

    def _skip_bundles(self) -> None:
        is_first = True
        while self.scanner.more(CLOSE_SQUARE, is_first):
            is_first = False
            self.scanner.string()
            self.scanner.skip_brackets()

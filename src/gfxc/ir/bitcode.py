"""Reads a module from the bitcode of LLVM 14 to 23."""

from __future__ import annotations

from typing import Final, final

from gfxc.errors import Error
from gfxc.ir import build, types
from gfxc.ir import opcodes as ir
from gfxc.ir.bitcode_body import CONSTANTS_BLOCK, METADATA_BLOCK, BodyReader, Tables, decode_align
from gfxc.ir.bitcode_types import read_types
from gfxc.ir.bitstream import END_OF_BLOCK, NEW_BLOCK, Bitstream, corrupt, text
from gfxc.ir.spelling import convention_name
from gfxc.ir.values import Argument, Function, Global, GlobalVariable, Module

_MAGIC: Final = b"BC\xc0\xde"
_WRAPPER_MAGIC: Final = b"\xde\xc0\x17\x0b"

_INFO_BLOCK: Final = 0
_MODULE_BLOCK: Final = 8
_ATTRIBUTE_LISTS_BLOCK: Final = 9
_ATTRIBUTE_GROUPS_BLOCK: Final = 10
_FUNCTION_BLOCK: Final = 12
_TYPES_BLOCK: Final = 17
_METADATA_KINDS_BLOCK: Final = 22
_STRINGS_BLOCK: Final = 23
_SCOPES_BLOCK: Final = 26

_VERSION: Final = 1
_TRIPLE: Final = 2
_DATA_LAYOUT: Final = 3
_ASSEMBLY: Final = 4
_SECTION: Final = 5
_VARIABLE: Final = 7
_FUNCTION: Final = 8
_ALIAS: Final = 14
_IFUNC: Final = 15

_LINKAGES: Final = {
    0: "external", 2: "appending", 3: "internal", 7: "extern_weak", 8: "common", 9: "private",
    12: "available_externally", 16: "weak", 17: "weak_odr", 18: "linkonce", 19: "linkonce_odr",
}  # fmt: skip
_VISIBILITIES: Final = ["default", "hidden", "protected"]
_LONGEST_RECORD: Final = 20


def read_bitcode(data: bytes, file: str) -> Module:
    """The result is well formed only once `verify_module` accepts it."""
    bitcode = Bitcode(data, file)
    for value in list(bitcode.unread):
        bitcode.load(value)
    return bitcode.module


def _located(error: Exception, module: Module, position: int) -> Error:
    """Records are indexed unchecked, so a damaged file shows as a failed look-up."""
    known = error if isinstance(error, Error) else corrupt("a record is short or refers to nothing")
    return module.error(position, known.message)


@final
class Bitcode:
    """A module whose bodies and initializers are read only when `load` asks for them."""

    def __init__(self, data: bytes, file: str) -> None:
        self.module = Module(file, "")
        self.module.places = [""]
        self.position_limit = len(data) * 8  # each position costs some bits
        self.unread: dict[Global, int] = {}  # the number of an initializer, or an index in `_bodies`
        self._tables = Tables(self.module)
        self._bodies: list[Bitstream] = []
        self._body_count = 0
        self._names = b""
        self._sections = [""]
        self._unnamed_count = 0
        try:
            self._read_file(data)
        except (Error, LookupError, ValueError, OverflowError) as error:
            raise _located(error, self.module, 0) from None

    def load(self, value: Global) -> None:
        number = self.unread.pop(value, -1)
        if number < 0:
            return
        try:
            if isinstance(value, Function):
                BodyReader(self._tables, value).read(self._bodies[number])
            elif isinstance(value, GlobalVariable):
                value.initializer = self._tables.values.get(number)
        except (Error, LookupError, ValueError, OverflowError) as error:
            raise _located(error, self.module, value.position) from None

    def _read_file(self, data: bytes) -> None:
        if data.startswith(_WRAPPER_MAGIC):
            start = int.from_bytes(data[8:12], "little")
            data = data[start : start + int.from_bytes(data[12:16], "little")]
        if not data.startswith(_MAGIC):
            raise Error("this is not bitcode")
        stream = Bitstream(data, len(_MAGIC) * 8, len(data) * 8, 2, {})
        modules: list[Bitstream] = []
        while stream.at + 64 < stream.end and stream.next() == NEW_BLOCK:
            inner = stream.enter()
            if stream.block_id == _MODULE_BLOCK:
                modules.append(inner)
            elif stream.block_id == _STRINGS_BLOCK:
                inner.next_record()
                self._names = inner.blob
        if len(modules) != 1:
            raise Error(f"the bitcode holds {len(modules)} modules, not one")
        stream = modules[0]
        while (code := stream.next()) != END_OF_BLOCK:
            if code == NEW_BLOCK:
                self._block(stream.block_id, stream.enter())
            else:
                self._record(code, stream.operands)

    def _block(self, block_id: int, stream: Bitstream) -> None:
        tables = self._tables
        if block_id == _FUNCTION_BLOCK:
            self._bodies.append(stream)
        elif block_id == _INFO_BLOCK:
            stream.read_block_info()
        elif block_id == _TYPES_BLOCK:
            read_types(stream, tables.types)
        elif block_id == _ATTRIBUTE_GROUPS_BLOCK:
            tables.attributes.read_groups(stream)
        elif block_id == _ATTRIBUTE_LISTS_BLOCK:
            tables.attributes.read_lists(stream)
        elif block_id == CONSTANTS_BLOCK:
            tables.values.read_constants(stream)
        elif block_id == METADATA_BLOCK or block_id == _METADATA_KINDS_BLOCK:
            tables.metadata.read(stream)
        elif block_id == _SCOPES_BLOCK:
            while stream.next_record() != END_OF_BLOCK:
                tables.scopes.append(text(stream.operands))

    def _record(self, code: int, operands: list[int]) -> None:
        module = self.module
        if code == _VARIABLE or code == _FUNCTION or code == _ALIAS:
            self._global(code, operands)
        elif code == _VERSION and operands[0] != 2:
            raise Error("the bitcode is too old: write it again with LLVM 14 or later")
        elif code == _TRIPLE:
            module.triple = text(operands)
        elif code == _DATA_LAYOUT:
            module.data_layout = text(operands)
            for part in module.data_layout.split("-"):
                if part.startswith("A"):
                    self._tables.alloca_space = abs(int(part[1:]))
        elif code == _ASSEMBLY:
            module.assembly = text(operands)
        elif code == _SECTION:
            self._sections.append(text(operands))
        elif code == _IFUNC:
            raise Error("ifuncs are not supported on this target")

    def _global(self, code: int, operands: list[int]) -> None:
        start, end = operands[0], operands[0] + operands[1]
        if end > len(self._names):
            raise corrupt("a name is missing")
        name = self._names[start:end].decode("utf-8", "replace")
        if not name:
            self._unnamed_count += 1
            name = build.unnamed_global(self._unnamed_count)
        fields = operands[2:] + [0] * (_LONGEST_RECORD - len(operands))  # those left out are zero
        type = self._tables.types[fields[0]]
        value: Global
        if code == _FUNCTION:
            value, visibility, dso_local = self._function(name, type, fields), fields[7], fields[15]
        elif code == _VARIABLE:
            value, visibility, dso_local = self._variable(name, type, fields), fields[6], fields[13]
        else:
            value, visibility, dso_local = self._alias(name, type, fields), fields[4], fields[8]
        build.set_linkage(value, _LINKAGES[fields[3]], _VISIBILITIES[visibility], dso_local != 0)
        value.position = len(self.module.places)
        self.module.places.append(name)
        self._tables.values.entries.append(value)

    def _function(self, name: str, signature: types.Type, fields: list[int]) -> Function:
        if signature.kind != types.FUNCTION:
            raise corrupt("a function has no signature")
        function = Function(name, signature)
        if name.startswith("llvm."):  # each call declares its intrinsic; this only carries the name there
            function.intrinsic = name
            return function
        attributes = self._tables.attributes.get(fields[4])
        function.convention = convention_name(fields[1])
        function.attributes = attributes.function
        function.result_attributes = attributes.result
        function.align = decode_align(fields[5], 0)
        function.section = self._sections[fields[6]]
        function.type = build.checked_pointer(fields[16])
        if fields[10] or fields[13]:
            raise Error("prefix and prologue data are not supported")
        for index, parameter in enumerate(attributes.of_parameters(len(signature.fields) - 1)):
            argument = Argument(signature.fields[index + 1], index)
            argument.attributes = parameter
            argument.position = len(self.module.places)
            function.arguments.append(argument)
        if not fields[2]:
            self.unread[function] = self._body_count
            self._body_count += 1
        self.module.functions.append(function)
        return function

    def _variable(self, name: str, type: types.Type, fields: list[int]) -> GlobalVariable:
        if fields[7]:
            raise Error("thread-local variables are not supported on this target")
        variable = GlobalVariable(name, type, build.checked_pointer(fields[1] >> 2).space)
        variable.is_constant = fields[1] & 1 != 0
        variable.align = decode_align(fields[4], type.align)
        variable.section = self._sections[fields[5]]
        variable.externally_initialized = fields[9] != 0
        if fields[2]:
            self.unread[variable] = fields[2] - 1
        self.module.variables.append(variable)
        return variable

    def _alias(self, name: str, type: types.Type, fields: list[int]) -> GlobalVariable:
        alias = GlobalVariable(name, type, build.checked_pointer(fields[1]).space)
        alias.op = ir.ALIAS
        alias.align = type.align
        self.unread[alias] = fields[2]
        self.module.variables.append(alias)
        return alias

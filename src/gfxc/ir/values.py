"""IR values, blocks, functions and modules. `opcodes` says which fields each opcode uses.

There are no use lists: passes keep side lists indexed by `Value.id`, and build fresh instruction lists.
"""

from __future__ import annotations

from typing import Final

from gfxc.errors import Error
from gfxc.ir import opcodes as ir
from gfxc.ir.types import FLAT, METADATA_TYPE, Type, pointer_type

# Shared by the values that have none. Assign a new list; never change these.
NO_VALUES: Final[list[Value]] = []
NO_BLOCKS: Final[list[Block]] = []
NO_INDICES: Final[list[int]] = []
NO_ITEMS: Final[list[Metadata | None]] = []

_MESSAGE_END: Final = 300  # characters that are kept at each end of a long one


class Value:
    """A constant, global, argument or instruction."""

    def __init__(self, op: int, type: Type, args: list[Value], imm: int = 0) -> None:
        self.op = op
        self.type = type
        self.args = args
        self.imm = imm
        self.flags = 0
        self.id = -1  # of an argument or instruction, after Function.number; constants keep -1
        self.name = ""
        self.position = 0  # for Module.error
        self.block: Block | None = None
        self.blocks = NO_BLOCKS
        self.indices = NO_INDICES
        self.item_type: Type | None = None
        self.align = 0  # in bytes; readers fill in the default
        self.ordering = ir.NOT_ATOMIC
        self.scope = ir.SYSTEM
        self.metadata: dict[str, Metadata] | None = None  # by kind, without the "!"

    def attached(self, kind: str) -> Metadata | None:
        return None if self.metadata is None else self.metadata.get(kind)


class Metadata:
    """A tuple (`items`), a string (`text`), a constant (`value`) or a node of debug information (`kind`).

    Of debug information only places in the source are kept: see `source_place`.
    """

    def __init__(self) -> None:
        self.items = NO_ITEMS
        self.text = ""
        self.value: Value | None = None
        self.kind = ""  # such as "DILocation"
        self.is_string = False
        self.distinct = False
        self.line = 0
        self.column = 0
        self.parent: Metadata | None = None  # a location's scope, or a scope's DIFile, whose `text` is its name


class Attributes:
    """Of a function, call, parameter or result.

    `values` maps a keyword or a quoted key to the text of its argument, or to "": noalias, align → "16",
    memory → "argmem: read", amdgpu-flat-work-group-size → "1,256". Sets may be shared, so copy before a change.
    """

    def __init__(self) -> None:
        self.values: dict[str, str] = {}
        self.type: Type | None = None  # of byval, byref, sret or elementtype

    def has(self, key: str) -> bool:
        return key in self.values

    def get(self, key: str) -> str:
        return self.values.get(key, "")

    def integers(self, key: str) -> list[int]:
        """Unsigned dwords with commas between them. Empty if the attribute is absent or malformed."""
        if key not in self.values:
            return []
        try:
            numbers = [int(part, 16 if "x" in part else 10) for part in self.values[key].lower().split(",")]
        except ValueError:
            return []
        return numbers if 0 <= min(numbers) and max(numbers) >> 32 == 0 else []


NO_ATTRIBUTES: Final = Attributes()


class Argument(Value):
    def __init__(self, type: Type, index: int) -> None:
        super().__init__(ir.ARGUMENT, type, NO_VALUES, index)
        self.attributes = NO_ATTRIBUTES


class Call(Value):
    def __init__(self, type: Type, args: list[Value]) -> None:
        super().__init__(ir.CALL, type, args)
        self.intrinsic = ""  # the callee's Function.intrinsic
        self.convention = ""
        self.attributes = NO_ATTRIBUTES
        self.result_attributes = NO_ATTRIBUTES
        self.parameter_attributes: list[Attributes] | None = None  # one per argument, or None if none has any


class InlineAsm(Value):
    def __init__(self, text: str, constraints: str, has_side_effects: bool) -> None:
        super().__init__(ir.INLINE_ASM, pointer_type(FLAT), NO_VALUES)
        self.text = text
        self.constraints = constraints
        self.has_side_effects = has_side_effects


class Loop:
    """A natural loop. After `opt.shape.shape_cfg` its blocks are contiguous, from header to latch."""

    def __init__(self, header: Block, parent: Loop | None) -> None:
        self.header = header
        self.latch = header
        self.preheader = header
        self.parent = parent
        self.depth: int = 1 if parent is None else parent.depth + 1


class Block:
    def __init__(self, name: str) -> None:
        self.name = name
        self.instructions: list[Value] = []  # phis first, the terminator last
        # The analyses in ir.cfg fill in the rest.
        self.index = -1  # in Function.body
        self.predecessors: list[Block] = []
        self.dominator: Block | None = None  # the immediate one
        self.loop: Loop | None = None  # the innermost one

    @property
    def terminator(self) -> Value:
        return self.instructions[-1]

    @property
    def successors(self) -> list[Block]:
        return self.instructions[-1].blocks


class Global(Value):
    """Its `type` is the pointer to it, and `value_type` what is there."""

    def __init__(self, op: int, name: str, value_type: Type, space: int) -> None:
        super().__init__(op, pointer_type(space), NO_VALUES)
        self.name = name
        self.value_type = value_type
        self.linkage = "external"
        self.visibility = "default"
        self.dso_local = False
        self.section = ""


class GlobalVariable(Global):
    def __init__(self, name: str, value_type: Type, space: int) -> None:
        super().__init__(ir.GLOBAL_VARIABLE, name, value_type, space)
        self.initializer: Value | None = None
        self.is_constant = False
        self.externally_initialized = False


class Function(Global):
    def __init__(self, name: str, signature: Type) -> None:
        super().__init__(ir.FUNCTION_ADDRESS, name, signature, FLAT)
        self.intrinsic = ""  # without "llvm." and overload suffixes: "fmuladd", "amdgcn.workitem.id.x"
        self.convention = ""  # "" for C, else as written: "amdgpu_kernel", "fastcc"
        self.attributes = NO_ATTRIBUTES
        self.result_attributes = NO_ATTRIBUTES
        self.arguments: list[Argument] = []
        self.body: list[Block] = []  # the entry first; empty in a declaration
        self.value_count = 0

    @property
    def is_kernel(self) -> bool:
        return self.convention == "amdgpu_kernel" or self.convention == "spir_kernel"

    @property
    def result_type(self) -> Type:
        return self.value_type.fields[0]

    def number(self) -> None:
        """Give blocks their indices, and arguments and instructions dense ids and their blocks."""
        count = 0
        for argument in self.arguments:
            argument.id = count
            count += 1
        for index, block in enumerate(self.body):
            block.index = index
            for value in block.instructions:
                value.id = count
                value.block = block
                count += 1
        self.value_count = count

    def release(self) -> None:
        """Empties the blocks. With no cycles left they are freed at once, which is far cheaper than collecting them."""
        for block in self.body:
            for value in block.instructions:
                value.args = NO_VALUES
            block.instructions = NO_VALUES
            block.predecessors = NO_BLOCKS
            block.loop = None


class Module:
    def __init__(self, file: str, source: str) -> None:
        self.file = file
        self.source = source
        self.triple = ""
        self.data_layout = ""
        self.assembly = ""  # module asm
        self.variables: list[GlobalVariable] = []  # aliases too
        self.functions: list[Function] = []
        self.named_metadata: dict[str, Metadata] = {}
        self.places: list[str] = []  # of bitcode, which has no lines: by position, the global that it is in
        self.parts: list[tuple[int, Module]] = []  # of a linked module: each input, after its first position
        self.looping_atomics: dict[int, str] = {}  # by position: why one became a compare-and-swap loop
        self._origins: dict[int, str] = {}

    def error(self, position: int, message: str) -> Error:
        """The error to raise about the value whose `position` this is: an offset in the source."""
        origin = self.origins().get(position)
        return self._error_in_input(position, message if origin is None else f"{message} (from {origin})")

    def placed(self, error: Error, position: int) -> Error:
        """For an error from code that does not know the module."""
        return error if error.file else self.error(position, error.message)

    def origins(self) -> dict[int, str]:
        """By position, the "file:line:column" that debug information gives.

        The answer is kept, since passes hand on an instruction's position and not its metadata.
        """
        if not self._origins:
            for function in self.functions:
                for block in function.body:
                    for value in block.instructions:
                        file, line, column = source_place(value)
                        if line:
                            self._origins[value.position] = f"{file}:{line}:{column}"
        return self._origins

    def _error_in_input(self, position: int, message: str) -> Error:
        for first, part in reversed(self.parts):
            if position >= first:
                return part._error_in_input(position - first, message)
        if self.places:
            place = self.places[position]
            return Error(_one_line(f"in '{place}': {message}" if place else message), self.file)
        line_start = self.source.rfind("\n", 0, position) + 1
        line = self.source.count("\n", 0, position) + 1
        return Error(_one_line(message), self.file, line, position - line_start + 1)


def _one_line(message: str) -> str:
    """Messages quote names and types, which may be huge or hold a terminal's control codes."""
    if len(message) > 2 * _MESSAGE_END:
        message = f"{message[:_MESSAGE_END]} ... {message[-_MESSAGE_END:]}"
    return "".join([char if char.isprintable() else ascii(char)[1:-1] for char in message])


def source_place(value: Value) -> tuple[str, int, int]:
    """The file, line and column that debug information gives an instruction; the line is 0 without any."""
    location = value.attached("dbg")
    if location is None:
        return "", 0, 0
    scope = location.parent
    file = None if scope is None else scope.parent
    return "" if file is None else file.text, location.line, location.column


def const_int(type: Type, value: int) -> Value:
    return Value(ir.CONST_INT, type, NO_VALUES, value & ((1 << type.bits) - 1))


def poison(type: Type) -> Value:
    return Value(ir.POISON, type, NO_VALUES)


def metadata_value(node: Metadata) -> Value:
    value = Value(ir.METADATA_VALUE, METADATA_TYPE, NO_VALUES)
    value.metadata = {"": node}
    return value

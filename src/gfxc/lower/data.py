"""What a module holds besides code: symbols, variables with their contents, and aliases."""

from __future__ import annotations

from typing import Final

from gfxc.binary.program import Alias, Data, Definition, Program
from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.limits import MAX_STORED_BYTES
from gfxc.ir.values import Global, GlobalVariable, Module, Value
from gfxc.machine.inst import ABS64, Symbol
from gfxc.opt.addresses import Address
from gfxc.opt.fold import fold_binary, signed

_LARGEST_VARIABLE: Final = 1 << 40
_WORKGROUP_SPACES: Final = (types.LOCAL, types.REGION)
_SEGMENT_SPACES: Final = (types.LOCAL, types.REGION, types.PRIVATE)  # where null, cast from flat, is all ones
_SEGMENT_NULL: Final = 0xFFFFFFFF


def symbol_name(symbol: Global) -> str:
    """The name in assembly and ELF, by LLVM's rules."""
    name = symbol.name
    if name.startswith("\x01"):
        return name[1:]
    return ".L" + name if symbol.linkage == "private" else name


def describe_symbol(definition: Definition, symbol: Global) -> None:
    """Copy linkage, visibility, section and alignment."""
    definition.linkage = "external" if symbol.linkage == "available_externally" else symbol.linkage
    definition.visibility = symbol.visibility
    definition.section = symbol.section
    if symbol.align:
        definition.align = symbol.align


def needs_got(symbol: Global) -> bool:
    """Whether code must load the symbol's address, since it may be null or in another code object.

    `dso_local` alone does not spare the load: ld.lld refuses a relative reference to a symbol of default visibility.
    """
    if symbol.linkage == "internal" or symbol.linkage == "private":
        return False
    return symbol.linkage == "extern_weak" or symbol.visibility == "default"


def lower_variables(module: Module, program: Program, lds_addresses: dict[Value, int] | None = None) -> None:
    """Add everything but the functions' code. LDS variables take no room in a code object, so they are left out."""
    for function in module.functions:
        if not function.intrinsic:
            _check_names(module, function)
            if not function.body or function.linkage == "available_externally":
                _declare(program, function)
    stored = 0
    aliasees = _Evaluator(True, {})
    for variable in module.variables:
        if variable.type.space in _WORKGROUP_SPACES or _is_for_the_compiler(variable):
            continue
        _check_names(module, variable)
        initializer = variable.initializer
        if initializer is None or variable.linkage == "available_externally":
            _declare(program, variable)
        elif variable.op == ir.ALIAS:
            program.aliases.append(_alias(module, variable, aliasees))
        else:
            size = variable.value_type.size
            takes_room = variable.is_constant or variable.section != "" or not _is_blank(initializer)
            stored += variable.align + (size if takes_room else 0)
            if stored > MAX_STORED_BYTES or size > _LARGEST_VARIABLE:
                limits = f"{_LARGEST_VARIABLE >> 30} GiB each, and their contents {MAX_STORED_BYTES >> 20} MiB in all"
                raise module.error(variable.position, f"variables can take at most {limits}")
            program.data.append(_data(module, variable, initializer, lds_addresses or {}))
    formats = module.named_metadata.get("llvm.printf.fmts")
    if formats is not None:
        for node in formats.items:
            text = node.items[0] if node is not None and node.items else None
            if text is not None:
                program.printf_formats.append(text.text)


def constant_bytes(constant: Value) -> bytes | None:
    """The constant as it lies in memory, with zeros for padding and undef. None if it holds an address."""
    image = _Image(constant.type.size, {})
    return bytes(image.content) if image.write(constant) and not image.relocations else None


def _check_names(module: Module, symbol: Global) -> None:
    name = symbol_name(symbol)
    if name == "" or name == ".":
        raise module.error(symbol.position, f"a symbol cannot be named {name!r}")
    for text in (name, symbol.section):
        if "\0" in text or "\n" in text or "\r" in text:
            raise module.error(symbol.position, f"the name {text!r} holds a line break or a null character")


def _is_for_the_compiler(variable: GlobalVariable) -> bool:
    return variable.name.startswith("llvm.") or variable.section == "llvm.metadata"


def _is_blank(constant: Value) -> bool:
    return constant.op == ir.CONST_ZERO or constant.op == ir.UNDEF or constant.op == ir.POISON


def _declare(program: Program, symbol: Global) -> None:
    declaration = Definition(symbol_name(symbol))
    describe_symbol(declaration, symbol)
    program.declarations.append(declaration)


def _alias(module: Module, variable: GlobalVariable, aliasees: _Evaluator) -> Alias:
    place = aliasees.evaluate(variable)
    if place is None or place.symbol is None:
        raise module.error(variable.position, "an alias must stand for a place in a function or a variable")
    alias = Alias(symbol_name(variable), symbol_name(place.symbol), signed(place.number, 64))
    describe_symbol(alias, variable)
    return alias


def _data(module: Module, variable: GlobalVariable, initializer: Value, lds_addresses: dict[Value, int]) -> Data:
    data = Data(symbol_name(variable), variable.value_type.size)
    data.align = variable.value_type.align
    describe_symbol(data, variable)
    data.read_only = variable.is_constant
    if not _is_blank(initializer):
        image = _Image(data.size, lds_addresses)
        if not image.write(initializer):
            addresses = "64-bit addresses, and those of LDS variables that lie at one place in all their kernels"
            raise module.error(variable.position, f"an initializer can hold only numbers, {addresses}")
        data.relocations = image.relocations
        if image.content.count(0) != data.size:
            data.content = bytes(image.content)
    return data


class _Scalar:
    """A number, unsigned, plus the address of a symbol if there is one."""

    def __init__(self, symbol: Global | None, number: int, bits: int) -> None:
        self.symbol = symbol
        self.number = number & ((1 << bits) - 1)


class _Evaluator:
    """Reduces constant expressions to what a relocation can say."""

    def __init__(self, follows_aliases: bool, lds_addresses: dict[Value, int]) -> None:
        self.lds_addresses = lds_addresses
        self.follows_aliases = follows_aliases
        self.known: dict[Value, _Scalar | None] = {}

    def evaluate(self, constant: Value) -> _Scalar | None:
        work = [(constant, False)]
        while work:
            value, operands_are_known = work.pop()
            operands = value.args
            if self.follows_aliases and value.op == ir.ALIAS and isinstance(value, GlobalVariable):
                operands = [] if value.initializer is None else [value.initializer]
            if operands_are_known:
                scalars = [self.known[operand] for operand in operands]
                found = [scalar for scalar in scalars if scalar is not None]
                self.known[value] = _combine(value, found) if len(found) == len(scalars) else None
            elif self.lds_addresses.get(value, -1) >= 0:
                self.known[value] = _Scalar(None, self.lds_addresses[value], 32)
            elif value not in self.known:
                self.known[value] = None  # which is what an alias that leads back to itself finds
                work.append((value, True))
                work += [(operand, False) for operand in operands]
        return self.known[constant]


def _combine(value: Value, operands: list[_Scalar]) -> _Scalar | None:
    op, bits = value.op, value.type.bits
    if not types.INT <= value.type.kind <= types.POINTER:
        return None
    if op == ir.CONST_INT or op == ir.CONST_FLOAT or _is_blank(value):
        return _Scalar(None, value.imm, bits)
    if not operands:
        return _Scalar(value, 0, bits) if isinstance(value, Global) and bits == 64 else None
    first = operands[0]
    if op == ir.ADDRSPACECAST:
        return _cast_space(first, value.args[0].type, value.type)
    if first.symbol is not None and bits != 64:
        return None
    if op in (ir.ALIAS, ir.BITCAST, ir.PTRTOINT, ir.INTTOPTR, ir.TRUNC, ir.ZEXT):
        return _Scalar(first.symbol, first.number, bits)
    if op == ir.GEP:
        address = Address(value.args[0], first.number, []).after(value)
        return None if address.terms else _Scalar(first.symbol, address.offset, bits)
    if not ir.ADD <= op <= ir.XOR:
        return None
    second = operands[1]
    number = fold_binary(op, first.number, second.number, bits) or 0
    if op == ir.ADD and first.symbol is None:
        return _Scalar(second.symbol, number, bits)
    if first.symbol is second.symbol and (op == ir.SUB or first.symbol is None):
        return _Scalar(None, number, bits)
    return _Scalar(first.symbol, number, bits) if second.symbol is None and op <= ir.SUB else None


def _cast_space(pointer: _Scalar, source: types.Type, result: types.Type) -> _Scalar | None:
    """Other pointers than null need the wave's aperture to cross into or out of a segment."""
    if source.bits == 64 and result.bits == 64:
        return pointer
    if pointer.symbol is None and pointer.number == (_SEGMENT_NULL if source.space in _SEGMENT_SPACES else 0):
        return _Scalar(None, _SEGMENT_NULL if result.space in _SEGMENT_SPACES else 0, result.bits)
    return None


class _Image:
    """A constant's bytes, and the addresses among them in ascending order."""

    def __init__(self, size: int, lds_addresses: dict[Value, int]) -> None:
        self.content = bytearray(size)
        self.relocations: list[tuple[int, Symbol]] = []
        self.evaluator = _Evaluator(False, lds_addresses)

    def write(self, constant: Value) -> bool:
        """False if some part of it cannot be known before the program runs."""
        work = [(constant, 0)]
        while work:
            value, offset = work.pop()
            type = value.type
            if value.op == ir.CONST_INT or value.op == ir.CONST_FLOAT:
                self._put(offset, value.imm, type.store_size)
            elif value.op == ir.CONST_BYTES:
                self.content[offset : offset + type.size] = value.name.encode("latin-1")
            elif value.op == ir.BITCAST:
                work.append((value.args[0], offset))
            elif value.op != ir.CONST_AGGREGATE:
                if not (_is_blank(value) or self._write_expression(value, offset)):
                    return False
            elif type.kind == types.VECTOR and type.element.bits % 8:
                if not self._write_packed(value, offset):
                    return False
            else:
                for index in range(len(value.args) - 1, -1, -1):
                    work.append((value.args[index], offset + _member_offset(type, index)))
        return True

    def _put(self, offset: int, number: int, size: int) -> None:
        self.content[offset : offset + size] = number.to_bytes(size, "little")

    def _write_expression(self, value: Value, offset: int) -> bool:
        scalar = self.evaluator.evaluate(value)
        if scalar is None:
            return False
        if scalar.symbol is None:
            self._put(offset, scalar.number, value.type.store_size)
        else:
            self.relocations.append((offset, Symbol(symbol_name(scalar.symbol), ABS64, signed(scalar.number, 64))))
        return True

    def _write_packed(self, vector: Value, offset: int) -> bool:
        number = 0
        for index, element in enumerate(vector.args):
            scalar = self.evaluator.evaluate(element)
            if scalar is None:
                return False
            number |= scalar.number << index * element.type.bits
        self._put(offset, number, vector.type.store_size)
        return True


def _member_offset(type: types.Type, index: int) -> int:
    if type.kind == types.STRUCT:
        return type.offsets[index]
    return index * (type.element.size if type.kind == types.ARRAY else type.element.store_size)

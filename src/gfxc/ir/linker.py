"""Links modules, taking only what is needed.

What is kept starts from the kernels of every input and the other exported definitions of the first. Functions
and constants drawn from later inputs become internal, so that they can be inlined and dropped.
"""

from __future__ import annotations

from typing import Final, final

from gfxc.errors import Error
from gfxc.ir import build, types
from gfxc.ir import opcodes as ir
from gfxc.ir.bitcode import Bitcode
from gfxc.ir.values import Function, Global, GlobalVariable, Metadata, Module, Value

# Of two globals with one name, the stronger stands for both.
_DECLARED: Final = 0
_STRONG: Final = 4
_STRENGTHS: Final = {"available_externally": 1, "linkonce": 2, "linkonce_odr": 2, "external": _STRONG}
_WEAK: Final = 3


def link_modules(inputs: list[Module | Bitcode]) -> Module:
    """Each `Module` is from text. The inputs are used up, and the result still needs `verify_module`."""
    return _Linker(inputs).link()


@final
class _Input:
    def __init__(self, source: Module | Bitcode, first_position: int) -> None:
        self.bitcode = source if isinstance(source, Bitcode) else None
        self.module = source.module if isinstance(source, Bitcode) else source
        self.first_position = first_position
        self.globals: list[Global] = [*self.module.variables, *self.module.functions]

    def strength(self, value: Global) -> int:
        is_defined = (
            (isinstance(value, Function) and len(value.body) > 0)
            or (isinstance(value, GlobalVariable) and value.initializer is not None)
            or (self.bitcode is not None and value in self.bitcode.unread)
        )
        return _STRENGTHS.get(value.linkage, _WEAK) if is_defined else _DECLARED


@final
class _Linker:
    def __init__(self, sources: list[Module | Bitcode]) -> None:
        self.inputs: list[_Input] = []
        position = 0
        for source in sources:
            self.inputs.append(_Input(source, position))
            position += source.position_limit if isinstance(source, Bitcode) else len(source.source) + 1
        self.symbols: dict[str, Global] = {}
        self.homes: dict[Global, _Input] = {}
        self.kept: dict[Global, bool] = {}  # whether each is a root
        self.work: list[Global] = []
        self.seen: set[Value] = set()  # constants, which bitcode shares

    def link(self) -> Module:
        for input in self.inputs:
            for value in input.globals:
                self._declare(value, input)
        first = self.inputs[0]
        linked = Module(first.module.file, first.module.source)
        for input in self.inputs:
            roots = [value for value in input.globals if self._is_root(value, input)]
            for value in roots:
                self._keep(value, True)
            _merge_properties(linked, input.module, input is first or len(roots) > 0)
            linked.parts.append((input.first_position, input.module))
        while self.work:
            self._take(self.work.pop())
        self._collect(linked)
        return linked

    def _declare(self, value: Global, input: _Input) -> None:
        self.homes[value] = input
        if build.is_local(value) or value.linkage == "appending":
            return
        rival = self.symbols.setdefault(value.name, value)
        if rival is value:
            return
        home = self.homes[rival]
        if input.strength(value) > home.strength(rival):
            self.symbols[value.name] = value
        elif input.strength(value) == _STRONG:
            raise input.module.error(value.position, f"'{value.name}' is also defined in {home.module.file}")

    def _is_root(self, value: Global, input: _Input) -> bool:
        if value.linkage == "appending":
            return input is self.inputs[0] or value.name.startswith("llvm.global_")
        if self.symbols.get(value.name) is not value or input.strength(value) == _DECLARED:
            return False
        is_kernel = isinstance(value, Function) and value.is_kernel
        return is_kernel or (input is self.inputs[0] and input.strength(value) >= _WEAK)

    def _keep(self, value: Global, is_root: bool) -> None:
        if value not in self.kept:
            self.kept[value] = is_root
            self.work.append(value)

    def _take(self, value: Global) -> None:
        input = self.homes[value]
        if input.bitcode is not None:
            input.bitcode.load(value)
        if isinstance(value, GlobalVariable) and value.initializer is not None:
            holder = [value.initializer]
            self._redirect(holder, value, input)
            value.initializer = holder[0]
        elif isinstance(value, Function):
            for argument in value.arguments:
                argument.position += input.first_position
            for block in value.body:
                for instruction in block.instructions:
                    self._redirect(instruction.args, instruction, input)
                    instruction.position += input.first_position
        value.position += input.first_position

    def _redirect(self, operands: list[Value], user: Value, input: _Input) -> None:
        """Make operands, and the constants in them, refer to the globals that were chosen."""
        lists = [operands]
        while lists:
            operands = lists.pop()
            for index in range(len(operands)):
                operand = operands[index]
                if isinstance(operand, Global):
                    operands[index] = self._chosen(operand, user, input)
                elif operand.block is None and operand.args and operand not in self.seen:
                    self.seen.add(operand)
                    lists.append(operand.args)

    def _chosen(self, value: Global, user: Value, input: _Input) -> Global:
        if value not in self.homes:  # an intrinsic, declared when a body was loaded
            self._declare(value, input)
        chosen = self.symbols.get(value.name, value) if not build.is_local(value) else value
        if chosen.type is not value.type:
            file = self.homes[chosen].module.file
            message = f"'{value.name}' is in address space {value.type.space} here, and {chosen.type.space} in {file}"
            raise input.module.error(user.position, message)
        self._keep(chosen, False)
        return chosen

    def _collect(self, linked: Module) -> None:
        taken = {value.name: 0 for value in self.kept if not build.is_local(value)}
        arrays: dict[str, GlobalVariable] = {}
        for value, home in self.homes.items():
            if value not in self.kept:
                continue
            if build.is_local(value):
                value.name = _unique(value.name, taken)
            elif not self.kept[value] and home is not self.inputs[0] and home.strength(value) != _DECLARED:
                if isinstance(value, Function) or (isinstance(value, GlobalVariable) and value.is_constant):
                    build.set_linkage(value, "internal", "default", True)
            if isinstance(value, Function):
                linked.functions.append(value)
            elif isinstance(value, GlobalVariable):
                if value.linkage != "appending" or arrays.setdefault(value.name, value) is value:
                    linked.variables.append(value)
                else:
                    _append(arrays[value.name], value, linked)


def _unique(name: str, taken: dict[str, int]) -> str:
    unique = name
    while unique in taken:
        taken[name] += 1
        unique = f"{name}.{taken[name]}"
    taken[unique] = 0
    return unique


def _merge_properties(linked: Module, module: Module, has_roots: bool) -> None:
    """A mere library says nothing of the target or the language."""
    architecture = module.triple.partition("-")[0]
    if architecture and linked.triple and architecture != linked.triple.partition("-")[0]:
        raise Error(f"the triple {module.triple} does not match the earlier inputs' {linked.triple}", module.file)
    if not has_roots:
        return
    linked.triple = linked.triple or module.triple
    linked.data_layout = linked.data_layout or module.data_layout
    linked.assembly += module.assembly
    for name, node in module.named_metadata.items():
        merged = linked.named_metadata.setdefault(name, Metadata())
        merged.items = merged.items + node.items


def _append(array: GlobalVariable, addition: GlobalVariable, linked: Module) -> None:
    members: list[Value] = []
    for part in (array, addition):
        if part.value_type.kind != types.ARRAY or part.initializer is None:
            raise linked.error(part.position, "an appending variable must be an array")
        if not types.same_type(part.value_type.element, array.value_type.element):
            raise linked.error(part.position, f"the arrays named '{part.name}' have different element types")
        if part.initializer.op != ir.CONST_AGGREGATE and part.value_type.count:
            raise linked.error(part.position, "an appending variable must list its elements")
        members += part.initializer.args
    array.value_type = types.array_type(array.value_type.element, len(members))
    array.initializer = build.aggregate(array.value_type, members)

"""Wrapping one instruction in a function, so that the compiler can be asked what it emits for it."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.printer import FunctionPrinter
from gfxc.ir.types import I1, I8, I32, VECTOR, VOID_TYPE, Type, function_type, int_type, pointer_type
from gfxc.ir.values import Argument, Attributes, Block, Call, Function, Module, Value, const_int
from gfxc.opt.builder import Builder
from gfxc.opt.clone import copy_instruction

_LITERALS = (ir.CONST_INT, ir.CONST_FLOAT, ir.CONST_ZERO, ir.CONST_BYTES)
_UNDEFINED = (ir.UNDEF, ir.POISON)
# The operand that may stay undefined. Any other would let the whole instruction fold away.
_FILLERS = {ir.SHUFFLEVECTOR: 1, ir.INSERTELEMENT: 0, ir.INSERTVALUE: 0}
# Of a function's attributes, those that change how an instruction is lowered have one of these in their names.
_MODE_WORDS = ("fp-math", "denormal", "strictfp", "ieee", "unsafe")


class Probe:
    """A module whose one function does the instruction on its arguments, and returns the result.

    A lone i1 is not passed as the mask that it is, so each such operand comes from one comparison (`compares`) and
    such a result goes out through one select (`selects`). Their cost is not the instruction's.
    """

    def __init__(self, source: Module, owner: Function, instruction: Value) -> None:
        self.compares = 0
        self.selects = 0
        self._arguments: list[Argument] = []
        self._builder = Builder()
        self._builder.position = instruction.position
        self._builder.enter(Block(""))
        copy = self._add_copy(instruction)
        result = self._add_branch_targets(copy) if copy.blocks else self._add_return(copy)

        self.function = Function("probe", function_type(result, [argument.type for argument in self._arguments]))
        self.function.position = instruction.position
        self.function.arguments = self._arguments
        self.function.body = self._builder.blocks
        self.function.attributes = Attributes()
        self.function.attributes.values = {
            key: text for key, text in owner.attributes.values.items() if any(word in key for word in _MODE_WORDS)
        }
        self.function.number()
        self.module = Module(source.file, source.source)
        self.module.functions = [self.function, *(value for value in copy.args if isinstance(value, Function))]

    def shape(self) -> str:
        """The same for two probes only if they compile to the same code."""
        printer = FunctionPrinter(self.function)
        return "\n".join(printer.lines() + printer.slots.definitions())

    def _add_copy(self, instruction: Value) -> Value:
        copy = copy_instruction(instruction)
        hints = (instruction.metadata or {}).items()
        copy.metadata = {kind: node for kind, node in hints if kind.startswith(("fpmath", "amdgpu.", "noalias.addr"))}
        inputs: dict[Value, Value] = {}
        for index, operand in enumerate(instruction.args):
            if _stays(instruction, index):
                continue
            if operand not in inputs or operand.op in _UNDEFINED:
                inputs[operand] = self._add_input(operand.type, _must_be_scalar(instruction, index))
            copy.args[index] = inputs[operand]
        return self._builder.add(copy)

    def _add_input(self, type: Type, scalar: bool = False) -> Value:
        argument = Argument(_carrier(type), len(self._arguments))
        self._arguments.append(argument)
        if scalar:
            argument.attributes = Attributes()
            argument.attributes.values["inreg"] = ""
        if type is I1:
            self.compares += 1
            return self._builder.compare(ir.NE, argument, const_int(I32, 0))
        return self._builder.reinterpret(argument, type)

    def _add_return(self, result: Value) -> Type:
        carrier = _carrier(result.type)
        if result.type is I1:
            self.selects += 1
            result = self._builder.resize(result, carrier)
        result = self._builder.reinterpret(result, carrier)
        self._builder.emit(ir.RET, VOID_TYPE, [] if carrier is VOID_TYPE else [result])
        return carrier

    def _add_branch_targets(self, branch: Value) -> Type:
        """The last target of a br, and the default of a switch, is the exit. The others store to the stack."""
        builder = self._builder
        place, stored = self._add_input(pointer_type(types.PRIVATE)), self._add_input(I32)
        targets = {block: Block("") for block in branch.blocks}
        exit = targets[branch.blocks[-1 if branch.op == ir.BR else 0]]
        branch.blocks = [targets[block] for block in branch.blocks]
        for block in targets.values():
            if block is not exit:
                builder.enter(block)
                builder.store(stored, place, 4, ir.VOLATILE)
                builder.jump_to(exit)
        builder.enter(exit)
        builder.emit(ir.RET, VOID_TYPE, [])
        return VOID_TYPE


def _carrier(type: Type) -> Type:
    """The type to pass a value as. Calls give each byte of a vector its own register; the lowering packs them."""
    if type is I1:
        return I32
    return int_type(type.bits) if type.kind == VECTOR and type.element is I8 else type


def _stays(instruction: Value, index: int) -> bool:
    operand = instruction.args[index]
    if operand.op in _UNDEFINED:
        return _FILLERS.get(instruction.op) == index
    if operand.op == ir.CONST_AGGREGATE:
        return all(member.op in _LITERALS or member.op in _UNDEFINED for member in operand.args)
    is_callee = instruction.op == ir.CALL and index == len(instruction.args) - 1
    return is_callee or operand.op in _LITERALS or operand.op == ir.METADATA_VALUE


def _must_be_scalar(instruction: Value, index: int) -> bool:
    """A buffer's resource and scalar offset, which would need a loop over lanes otherwise."""
    if not isinstance(instruction, Call) or ".buffer." not in instruction.intrinsic:
        return False
    if "make" in instruction.intrinsic:
        return True
    wide = [place for place, operand in enumerate(instruction.args) if operand.type.bits == 128]
    return index in wide[-1:] or index == len(instruction.args) - 3  # data may come before the resource

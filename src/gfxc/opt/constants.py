"""Constant expressions as instructions, and aliases as what they name."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir.types import FLAT, PRIVATE, VECTOR, pointer_type
from gfxc.ir.values import Function, Global, GlobalVariable, Value, poison
from gfxc.opt.builder import Builder, Expander
from gfxc.opt.clone import copy_instruction
from gfxc.opt.edit import replace


def may_be_overridden(symbol: Global) -> bool:
    """Whether the linker may choose a definition that does something else."""
    return symbol.linkage in ("weak", "linkonce", "extern_weak", "common")


def expand_constant_expressions(function: Function) -> None:
    """They cannot trap, so all go to the start of the entry. The function must be numbered."""
    expansion = _Expansion()
    for block in function.body:
        for value in block.instructions:
            expansion.position = value.position
            args = value.args
            for index in range(len(args)):
                if args[index].block is None:
                    args[index] = expansion.operand(args[index])
    entry = function.body[0]
    entry.instructions = expansion.block.instructions + entry.instructions


class _Expansion(Builder):
    def __init__(self) -> None:
        super().__init__()
        self.done: dict[Value, Value] = {}

    def operand(self, constant: Value) -> Value:
        if constant.op <= ir.ARGUMENT and constant.op != ir.ALIAS and constant.op != ir.CONST_AGGREGATE:
            return constant
        known = self.done.get(constant)
        if known is None:
            self.done[constant] = constant  # an alias may lead back to itself
            known = self.done[constant] = self._expand(constant)
        return known

    def _expand(self, constant: Value) -> Value:
        if isinstance(constant, GlobalVariable):
            aliasee = constant.initializer
            return constant if aliasee is None or may_be_overridden(constant) else self.operand(aliasee)
        args = [self.operand(arg) for arg in constant.args]
        if constant.op == ir.CONST_AGGREGATE:
            return constant if args == constant.args else self._aggregate(constant, args)
        if constant.op == ir.BITCAST and args[0].type is constant.type:
            return args[0]
        value = copy_instruction(constant)
        value.args = args
        return self.add(value)

    def _aggregate(self, constant: Value, args: list[Value]) -> Value:
        plain = [poison(arg.type) if arg.op > ir.ARGUMENT else arg for arg in args]
        value = Value(ir.CONST_AGGREGATE, constant.type, plain)
        for index, arg in enumerate(args):
            if arg.op > ir.ARGUMENT:
                if constant.type.kind == VECTOR:
                    value = self.with_element(value, arg, index)
                else:
                    value = self.with_member(value, arg, index)
        return value


def make_allocas_private(function: Function) -> None:
    _PrivateAllocas().run(function)


class _PrivateAllocas(Expander):
    def expand(self, value: Value) -> None:
        if value.op == ir.ALLOCA and value.type.space == FLAT:
            private = self.add(copy_instruction(value))
            private.type = pointer_type(PRIVATE)
            replace(value, self.emit(ir.ADDRSPACECAST, value.type, [private]))

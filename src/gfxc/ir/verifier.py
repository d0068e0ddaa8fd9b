"""Checks that a module is well formed, so that no later pass has to."""

from __future__ import annotations

from typing import final

from gfxc.errors import Error
from gfxc.ir import intrinsics
from gfxc.ir import opcodes as ir
from gfxc.ir.annotations import check_attributes, check_constraints, check_function_attributes, check_metadata
from gfxc.ir.cfg import Dominators, compute_dominators
from gfxc.ir.intrinsic_rules import constant_fault
from gfxc.ir.limits import MAX_EXPRESSION_SIZE, MAX_NESTING
from gfxc.ir.spelling import opcode_name
from gfxc.ir.typecheck import check_value_type, type_fault
from gfxc.ir.types import FUNCTION, POINTER, VOID, same_type, type_text
from gfxc.ir.values import Block, Call, Function, Global, GlobalVariable, InlineAsm, Module, Value


def verify_module(module: Module) -> None:
    """Functions must be numbered, as the readers leave them."""
    verifier = _Verifier()
    try:
        for variable in module.variables:
            verifier.variable(variable)
        for function in module.functions:
            if not function.intrinsic:
                verifier.function(function)
    except Error as error:
        raise module.error(verifier.position, error.message) from None


def _title(value: Value) -> str:
    return f"'%{value.name}'" if value.name else f"the result of {opcode_name(value.op)}"


def _block_title(block: Block) -> str:
    return f"block '{block.name}'" if block.name else "a numbered block"


def _is_defined_here(value: Global) -> bool:
    if value.linkage == "available_externally":
        return False
    if isinstance(value, GlobalVariable):
        return value.initializer is not None
    return isinstance(value, Function) and len(value.body) > 0


def _same_constant(a: Value, b: Value) -> bool:
    if a is b:
        return True
    if a.block is not None or b.block is not None or ir.GLOBAL_VARIABLE <= a.op <= ir.ARGUMENT:
        return False
    if a.op != b.op or a.imm != b.imm or a.name != b.name or len(a.args) != len(b.args):
        return False
    return all(_same_constant(a.args[index], b.args[index]) for index in range(len(a.args)))


@final
class _Verifier:
    def __init__(self) -> None:
        self.position = 0
        self.dominators = Dominators([0], [1])
        self.constant_size = 0  # counted against a limit, as bitcode can share operands exponentially often

    def variable(self, variable: GlobalVariable) -> None:
        self.position = variable.position
        initializer = variable.initializer
        type = variable.value_type
        if variable.op != ir.ALIAS and (type.kind == FUNCTION or not (type.sized or initializer is None)):
            raise Error(f"a variable cannot have type {type_text(type)}")
        if initializer is None:
            return
        self.constant_size = 0
        self._constant(initializer, 0)
        if variable.op == ir.ALIAS:
            self._alias(variable)
        elif not same_type(initializer.type, type):
            raise Error(f"the initializer has type {type_text(initializer.type)}, not {type_text(type)}")

    def _alias(self, alias: GlobalVariable) -> None:
        value: Value = alias
        for _ in range(MAX_NESTING):
            if value.type.kind != POINTER and value is alias:
                raise Error("an alias must be a pointer")
            if isinstance(value, GlobalVariable) and value.op == ir.ALIAS and value.initializer is not None:
                value = value.initializer
            elif value.args:
                value = value.args[0]
            elif isinstance(value, Global):
                if not _is_defined_here(value) and alias.linkage != "available_externally":
                    raise Error(f"an alias cannot stand for @{value.name}, which is defined elsewhere")
                return
        raise Error(f"an alias must lead to a variable or a function in at most {MAX_NESTING} steps")

    def _constant(self, value: Value, depth: int) -> None:
        self.constant_size += 1 if value.args else 0
        if depth > MAX_NESTING or self.constant_size > MAX_EXPRESSION_SIZE:
            raise Error("the constant is too large")
        if ir.INLINE_ASM <= value.op <= ir.ARGUMENT or value.block is not None:
            raise Error("expected a constant")
        if isinstance(value, Function) and value.intrinsic:
            raise Error("an intrinsic can only be called")
        if value.op >= ir.ADD:
            fault = type_fault(value)
            if fault:
                raise Error(fault)
        for operand in value.args:
            self._constant(operand, depth + 1)

    def function(self, function: Function) -> None:
        self.position = function.position
        if function.is_kernel and (function.result_type.kind != VOID or function.value_type.vararg):
            raise Error("a kernel must return void and cannot be variadic")
        for argument in function.arguments:
            check_attributes(argument.attributes, argument.type)
        check_attributes(function.result_attributes, function.result_type)
        if not function.body:
            return
        check_function_attributes(function.attributes)
        for type in function.value_type.fields:
            check_value_type(type)
        entry = function.body[0]
        self.dominators = compute_dominators(function)
        if entry.predecessors:
            self.position = entry.predecessors[0].terminator.position
            raise Error("nothing may branch to the entry block")
        edges = [0] * len(function.body)
        for block in function.body:
            in_phis = True
            for value in block.instructions:
                self.position = value.position
                fault = type_fault(value)
                if fault:
                    raise Error(fault)
                if value.metadata is not None:
                    check_metadata(value)
                if value.op == ir.PHI:
                    if not in_phis:
                        raise Error("phis must come first in their block")
                    self._phi(value, block, edges)
                else:
                    in_phis = False
                    self._instruction(value, block, function)

    def _instruction(self, value: Value, block: Block, function: Function) -> None:
        if isinstance(value, Call):
            self._call(value, block)
            return
        for operand in value.args:
            self._use(operand, block, value.id)
        if value.op == ir.RET:
            result = function.result_type
            if not (same_type(value.args[0].type, result) if value.args else result.kind == VOID):
                raise Error(f"the function returns {type_text(result)}")

    def _use(self, operand: Value, block: Block, user_id: int) -> None:
        home = operand.block
        if home is None:
            if operand.op > ir.CONST_FLOAT and operand.op != ir.ARGUMENT:
                check_value_type(operand.type)
                self.constant_size = 0
                self._constant(operand, 0)
        elif home is block:
            if operand.id >= user_id and self.dominators.reachable(block):
                raise Error(f"{_title(operand)} is used before its definition")
        elif not self.dominators.dominates(home, block):
            raise Error(f"{_title(operand)} does not dominate this use: a path from the entry avoids its definition")

    def _phi(self, phi: Value, block: Block, edges: list[int]) -> None:
        """`edges`, by block index, is all zeros between calls."""
        if len(phi.blocks) != len(block.predecessors):
            raise Error(f"the phi has {len(phi.blocks)} inputs, but {len(block.predecessors)} edges enter its block")
        has_repeats = False
        for predecessor in block.predecessors:
            has_repeats = has_repeats or edges[predecessor.index] > 0
            edges[predecessor.index] += 1
        for index in range(len(phi.blocks)):
            source = phi.blocks[index]
            if edges[source.index] == 0:
                raise Error(f"the phi has an input from {_block_title(source)} with no edge to match")
            edges[source.index] -= 1
            self._use(phi.args[index], source, source.terminator.id)
        if has_repeats:
            inputs: dict[int, Value] = {}
            for index in range(len(phi.blocks)):
                if not _same_constant(inputs.setdefault(phi.blocks[index].index, phi.args[index]), phi.args[index]):
                    raise Error(f"the phi has different inputs from {_block_title(phi.blocks[index])}")

    def _call(self, call: Call, block: Block) -> None:
        args = call.args
        for index in range(len(args) - 1):
            if args[index].op != ir.METADATA_VALUE or not call.intrinsic:
                self._use(args[index], block, call.id)
        if call.parameter_attributes is not None:
            for index in range(len(call.parameter_attributes)):
                check_attributes(call.parameter_attributes[index], args[index].type)
        check_attributes(call.result_attributes, call.type)
        callee = args[-1]
        intrinsic = intrinsics.find(call.intrinsic) if call.intrinsic else None
        if intrinsic is not None:
            for index in intrinsic.immediates:
                if args[index].op != ir.CONST_INT and args[index].op != ir.CONST_FLOAT:
                    raise Error(f"argument {index + 1} of 'llvm.{call.intrinsic}' must be a constant")
            fault = constant_fault(call) if intrinsic.immediates else ""
            if fault:
                raise Error(f"'llvm.{call.intrinsic}' {fault}")
        elif call.convention == "amdgpu_kernel" or call.convention == "spir_kernel":
            raise Error("a kernel cannot be called")
        elif isinstance(callee, InlineAsm):
            check_constraints(callee.constraints, call)
        else:
            self._use(callee, block, call.id)

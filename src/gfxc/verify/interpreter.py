"""Runs IR as it was parsed, for all work-items together."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from heapq import heappop, heappush

import numpy as np

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.spelling import opcode_name
from gfxc.ir.values import NO_ATTRIBUTES, Attributes, Block, Call, Function, Global, InlineAsm, Value
from gfxc.verify import accesses, amdgcn, atomics, buffers, dispatch, floats, integers, lanes, matrices  # noqa: F401
from gfxc.verify.constants import Constants
from gfxc.verify.context import INSTRUCTIONS, INTRINSICS, Context, Meaning, TooLong, Undefined, Unknown
from gfxc.verify.plan import Plan, Turn
from gfxc.verify.planes import Array, Planes, full, settle
from gfxc.verify.pointers import followed
from gfxc.verify.structure import no_effect, promised, within_metadata

MAX_CALL_DEPTH = 64
_SAVED_BYTES = 256  # of the stack, for the registers that a call may save
_IDLE = re.compile(r"\s*(v_nop\w*|s_nop \w+)?\s*")  # a line of inline assembly


class Frame:
    """The values of one call, for the work-items in `items`. `rows` are those of them that run the current block."""

    def __init__(self, items: Array, plan: Plan) -> None:
        self.items = items
        self.plan = plan
        self.rows: Array = np.arange(len(items))
        self.kept: dict[Value | None, Planes] = {}  # for all work-items; None is the result
        self.current: dict[Value, Planes] = {}  # for the running ones

    def keep(self, value: Value | None, rows: Array, planes: Planes) -> None:
        if len(rows) == len(self.items):
            self.kept[value] = planes
            return
        old = self.kept.get(value)
        if old is None:
            old = np.zeros((len(planes), len(self.items), planes.shape[2]), planes.dtype)
        new = full(old) if len(old) < len(planes) else old.copy()
        new[:, rows] = planes if len(planes) == len(new) else full(planes)
        self.kept[value] = new


class Interpreter:
    def __init__(
        self, context: Context, plans: dict[Function, Plan], addresses: Mapping[Global, int], fast_math: bool
    ) -> None:
        self.context = context
        self.constants = Constants(context, addresses)
        self.steps = 0  # instructions run, each for however many work-items
        self.stand_ins: Mapping[str, Function] = {}  # for functions that are only declared
        self._plans = plans
        self._fast_math = fast_math
        self._step_limit = 0
        self._callers = [context.entry]

    def run(self, arguments: Sequence[Planes], step_limit: int) -> Planes:
        """Run the context's function for its work-items. Returns the result, or None."""
        self._step_limit = step_limit
        with np.errstate(all="ignore"):
            return self._function(self.context.entry, arguments, 0)

    def _function(self, function: Function, arguments: Sequence[Planes], depth: int) -> Planes:
        context = self.context
        if function not in self._plans:
            self._plans[function] = Plan(function, context.entry, self._fast_math)
        frame, stack_top = Frame(context.items, self._plans[function]), context.stack_top
        for argument, planes in zip(function.arguments, arguments, strict=False):
            frame.kept[argument] = promised(planes, argument.type, argument.attributes)
        waiting: dict[Turn, Array] = {(0,): frame.rows}
        queue: list[Turn] = [(0,)]
        while queue:
            turn = heappop(queue)
            block = function.body[turn[-1]]
            frame.rows, frame.current = waiting.pop(turn), {}
            context.items = frame.items[frame.rows]
            edges = self._block(frame, block, depth)
            for target, chosen in edges:
                turn, rows = frame.plan.turn(block, target), frame.rows[chosen]
                for phi in frame.plan.phis[target]:
                    frame.keep(phi, rows, frame.current[phi.args[phi.blocks.index(block)]][:, chosen])
                if turn not in waiting:
                    heappush(queue, turn)
                waiting[turn] = np.sort(np.concatenate((waiting[turn], rows))) if turn in waiting else rows
        context.items, context.stack_top = frame.items, stack_top
        result = frame.kept.get(None)
        return None if result is None else promised(settle(result), function.result_type, function.result_attributes)

    def _operand(self, frame: Frame, value: Value) -> Planes:
        planes = frame.current.get(value)
        if planes is None:
            if value.id < 0:
                planes = self.constants.value(value).repeat(len(frame.rows), axis=1)
            else:
                planes = frame.kept[value]
                planes = settle(planes if len(frame.rows) == len(frame.items) else planes[:, frame.rows])
            frame.current[value] = planes
        return planes

    def _block(self, frame: Frame, block: Block, depth: int) -> list[tuple[Block, Array]]:
        """Returns the edges that are taken, and which of the running work-items take each."""
        context, plan = self.context, frame.plan
        self.steps += len(block.instructions)
        if self.steps > self._step_limit:
            raise TooLong(f"it runs for more than {self._step_limit} instructions")
        context.rules, context.used = plan.rules, plan.used
        for value in block.instructions[:-1]:
            if value.op == ir.PHI:
                planes = floats.constrain(context, value, self._operand(frame, value))
            elif isinstance(value, Call):
                planes = self._call(frame, value, depth)
            elif value.op in INSTRUCTIONS:
                planes = INSTRUCTIONS[value.op](context, value, *[self._operand(frame, each) for each in value.args])
            else:
                raise Unknown(f"{opcode_name(value.op)} is not interpreted")
            if planes is not None:
                frame.current[value] = planes = within_metadata(planes, value) if value.metadata else planes
                if value in plan.escaping:
                    frame.keep(value, frame.rows, planes)
        edges = self._edges(frame, block.terminator)
        for target, _ in edges:  # all are read before any phi is written
            for phi in plan.phis[target]:
                self._operand(frame, phi.args[phi.blocks.index(block)])
        return edges

    def _edges(self, frame: Frame, terminator: Value) -> list[tuple[Block, Array]]:
        if terminator.op == ir.UNREACHABLE:
            raise Undefined("it reaches 'unreachable'")
        if not terminator.args:
            return [(target, slice(None)) for target in terminator.blocks]
        operand = self._operand(frame, terminator.args[0])
        if terminator.op == ir.RET:
            frame.keep(None, frame.rows, operand)
            return []
        if terminator.args[0].op == ir.UNDEF:
            raise Undefined("it branches on undef")
        selector = self.context.decide(operand, "a branch")[:, 0]
        if terminator.op == ir.BR:
            choices = 1 - selector
        else:
            cases = {case.imm: index for index, case in enumerate(terminator.args) if index}
            choices = np.array([cases.get(number, 0) for number in selector.tolist()])
        taken = sorted(set(choices.tolist()))
        return [(terminator.blocks[index], choices == index if len(taken) > 1 else slice(None)) for index in taken]

    def _call(self, frame: Frame, call: Call, depth: int) -> Planes:
        context, callee = self.context, call.args[-1]
        operands = [self._operand(frame, argument) for argument in call.args[:-1]]
        if call.intrinsic:
            result = _intrinsic(call.intrinsic)(context, call, *operands)
        elif isinstance(callee, InlineAsm):
            if not all(_IDLE.fullmatch(line.partition(";")[0]) for line in callee.text.splitlines()):
                raise Unknown("inline assembly is not interpreted")
            context.feeds_assembly |= bool(operands)
            result = no_effect(context, call)
        else:
            addresses = context.decide(followed(self._operand(frame, callee), 64), "a callee")[:, 0]
            results = Frame(context.items, frame.plan)
            for address in np.unique(addresses).tolist():
                rows = np.flatnonzero(addresses == address)
                with accesses.only(context, rows):
                    result = self._enter(call, address, [operand[:, rows] for operand in operands], depth + 1)
                if result is not None:
                    results.keep(None, rows, result)
            result = results.kept.get(None)
            context.rules, context.used = frame.plan.rules, frame.plan.used
        return None if result is None else promised(result, call.type, call.result_attributes)

    def _enter(self, call: Call, address: int, operands: list[Planes], depth: int) -> Planes:
        context, function = self.context, self.constants.functions.get(address)
        if function is None:
            raise Undefined("it calls a pointer that is not one of the module's functions")
        if not function.body and function.name not in self.stand_ins:
            raise Unknown(f"it calls @{function.name}, which is not defined")
        signature = types.function_type(call.type, [each.type for each in call.args[: len(function.arguments)]])
        signature.vararg = function.value_type.vararg
        if not types.same_type(signature, function.value_type) or not _same_convention(call, function):
            raise Undefined(f"its call of @{function.name} has the wrong type or convention")
        context.has_dynamic_stack |= function in self._callers or not function.body
        function = function if function.body else self.stand_ins[function.name]
        if depth > MAX_CALL_DEPTH:
            raise TooLong(f"its calls nest more than {MAX_CALL_DEPTH} deep")
        stack_top = context.stack_top
        for index, argument in enumerate(function.arguments):
            stated: Attributes = call.parameter_attributes[index] if call.parameter_attributes else NO_ATTRIBUTES
            operands[index] = promised(operands[index], argument.type, stated)
            if argument.attributes.has("byval") and argument.attributes.type is not None:
                operands[index] = self._copy(operands[index], argument.type.space, argument.attributes)
        context.stack_top += _SAVED_BYTES
        context.stack_peak = max(context.stack_peak, context.stack_top)
        self._callers.append(function)
        result = self._function(function, operands, depth)
        self._callers.pop()
        context.stack_top = stack_top
        return result

    def _copy(self, pointer: Planes, space: int, attributes: Attributes) -> Planes:
        assert attributes.type is not None
        if space != types.PRIVATE:
            raise Unknown("byval outside private memory is not interpreted")
        data = accesses.load(self.context, pointer, space, types.array_type(attributes.type, 1))
        copy = accesses.allocate(self.context, attributes.type.size, int(attributes.get("align") or 1))
        accesses.store(self.context, copy, space, data)
        return copy


def _same_convention(call: Call, function: Function) -> bool:
    return call.convention == function.convention and not function.is_kernel


def _intrinsic(name: str) -> Meaning:
    key = name
    while key and key not in INTRINSICS:
        key = key[: key.rfind(".", 0, -1) + 1]
    if not key:
        raise Unknown(f"llvm.{name} is not interpreted")
    return INTRINSICS[key]

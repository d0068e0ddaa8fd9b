"""Finding the address space that a flat pointer really points into, and using that instead."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import CONSTANT, FLAT, GLOBAL, I1, LOCAL, PRIVATE, pointer_type
from gfxc.ir.values import NO_BLOCKS, NO_VALUES, Call, Function, Value, const_int
from gfxc.opt.addresses import pointer_index
from gfxc.opt.clone import copy_instruction
from gfxc.opt.edit import replace, sweep
from gfxc.opt.effects import remove_dead_code

_ANY: Final = -1  # no input says otherwise so far
_FLAT_POINTER: Final = pointer_type(FLAT)


def infer_address_spaces(function: Function) -> None:
    function.number()
    spaces = _solve(function)
    if any(space > FLAT for space in spaces):
        _Rewrite(function, spaces).run()
        sweep(function)
        remove_dead_code(function)


def _inputs(value: Value) -> list[Value]:
    """The flat pointers from which this one takes its space."""
    if value.op == ir.PHI:
        return value.args
    if value.op == ir.SELECT:
        return value.args[1:]
    return value.args[:1] if value.op == ir.GEP or value.op == ir.BITCAST else NO_VALUES


def _source_space(value: Value, function: Function) -> int:
    """Of a flat pointer with no inputs. The host can only pass pointers to global memory."""
    op = value.op
    if op == ir.ADDRSPACECAST:
        space = value.args[0].type.space
        return space if space in (GLOBAL, LOCAL, CONSTANT, PRIVATE) else FLAT
    if op == ir.ARGUMENT:
        attributes = function.arguments[value.imm].attributes
        return GLOBAL if function.is_kernel and attributes.type is None else FLAT
    if op == ir.LOAD:
        return GLOBAL if value.args[0].type.space == CONSTANT else FLAT
    return _ANY if op == ir.UNDEF or op == ir.POISON or (op == ir.CONST_INT and value.imm == 0) else FLAT


def _solve(function: Function) -> list[int]:
    """The space of each flat pointer, by id."""
    spaces = [FLAT] * function.value_count
    pointers: list[Value] = [argument for argument in function.arguments if argument.type is _FLAT_POINTER]
    for block in function.body:
        pointers.extend([value for value in block.instructions if value.type is _FLAT_POINTER])
    users: dict[int, list[Value]] = {}
    for value in pointers:
        inputs = _inputs(value)
        space = _ANY if inputs else _source_space(value, function)
        for source in inputs:
            if source.id >= 0:
                users.setdefault(source.id, []).append(value)
            elif _source_space(source, function) == FLAT:
                space = FLAT
        spaces[value.id] = space
    _propagate([value for value in pointers if spaces[value.id] != _ANY], spaces, users)
    undecided = [value for value in pointers if spaces[value.id] == _ANY]  # these come only from null or undef
    for value in undecided:
        spaces[value.id] = FLAT
    _propagate(undecided, spaces, users)
    return spaces


def _propagate(work: list[Value], spaces: list[int], users: dict[int, list[Value]]) -> None:
    while work:
        id = work.pop().id
        for user in users.get(id, NO_VALUES):
            known = spaces[user.id]
            if known != spaces[id] and known != FLAT:
                spaces[user.id] = spaces[id] if known == _ANY else FLAT
                work.append(user)


class _Rewrite:
    """Each pointer gets a twin in its own space, and becomes a cast of the twin for the users that need it flat."""

    def __init__(self, function: Function, spaces: list[int]) -> None:
        self.function = function
        self.spaces = spaces
        self.twins: dict[Value, Value] = {}
        self.at_entry: list[Value] = []

    def run(self) -> None:
        body = self.function.body
        for argument in self.function.arguments:
            if self.spaces[argument.id] > FLAT:
                self.twins[argument] = self._narrow(argument, self.spaces[argument.id])
        derived: list[Value] = []
        for block in body:
            for value in block.instructions:
                self._note(value, derived)
        for twin in derived:
            for index, arg in enumerate(twin.args):
                if arg.type is _FLAT_POINTER:
                    twin.args[index] = self._narrow(arg, twin.type.space)
        for block in body:
            phis: list[Value] = []
            rest: list[Value] = []
            for value in block.instructions:
                self._place(value, phis, rest)
            block.instructions = phis + rest
        body[0].instructions = self.at_entry + body[0].instructions

    def _note(self, value: Value, derived: list[Value]) -> None:
        space = self.spaces[value.id]
        if space <= FLAT:
            return
        if value.op == ir.ADDRSPACECAST:
            twin = value.args[0]
        elif value.op == ir.LOAD:
            twin = Value(ir.ADDRSPACECAST, pointer_type(space), [value])
        else:
            twin = copy_instruction(value)
            twin.type = pointer_type(space)
            if twin.type.bits < value.type.bits and not twin.flags & ir.INBOUNDS:
                twin.flags = 0
            derived.append(twin)
        self.twins[value] = twin

    def _narrow(self, pointer: Value, space: int) -> Value:
        twin = self.twins.get(pointer)
        if twin is not None:
            return twin
        type = pointer_type(space)
        if pointer.op == ir.UNDEF or pointer.op == ir.POISON:
            return Value(pointer.op, type, NO_VALUES)
        self.at_entry.append(Value(ir.ADDRSPACECAST, type, [pointer]))
        return self.at_entry[-1]

    def _place(self, value: Value, phis: list[Value], rest: list[Value]) -> None:
        self._use_twins(value)
        twin = self.twins.get(value)
        if twin is None or value.op == ir.ADDRSPACECAST:
            (phis if value.op == ir.PHI else rest).append(value)
        elif value.op == ir.LOAD:
            rest.extend([value, twin])
        else:
            (phis if value.op == ir.PHI else rest).append(twin)
            rest.append(value)
            value.op = ir.ADDRSPACECAST
            value.args = [twin]
            value.blocks = NO_BLOCKS
            value.item_type = None
            value.flags = 0

    def _use_twins(self, value: Value) -> None:
        op = value.op
        if ir.LOAD <= op <= ir.CMPXCHG:
            index = pointer_index(value)
            twin = self.twins.get(value.args[index])
            if twin is not None and (op == ir.LOAD or twin.type.space != CONSTANT):
                value.args[index] = twin
        elif op == ir.ICMP:
            left, right = self.twins.get(value.args[0]), self.twins.get(value.args[1])
            if left is not None and right is not None and left.type is right.type and value.imm <= ir.NE:
                value.args = [left, right]
        elif op == ir.ADDRSPACECAST or op == ir.CALL:
            twin = self.twins.get(value.args[0])
            if twin is None:
                return
            if isinstance(value, Call):
                if value.intrinsic == "amdgcn.is.shared" or value.intrinsic == "amdgcn.is.private":
                    asked = LOCAL if value.intrinsic == "amdgcn.is.shared" else PRIVATE
                    if twin.type.space != asked:  # else it may still be null
                        replace(value, const_int(I1, 0))
            elif twin.type is value.type:
                replace(value, twin)

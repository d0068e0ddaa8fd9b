"""Making instructions, and expanding one instruction into several or into control flow."""

from __future__ import annotations

from gfxc.errors import Error
from gfxc.ir import opcodes as ir
from gfxc.ir.limits import MAX_EXPANSION
from gfxc.ir.types import I1, I8, I32, INT, POINTER, STRUCT, VOID_TYPE, Type, int_type, with_element
from gfxc.ir.values import Block, Function, Value, const_int
from gfxc.opt.edit import branch, jump, new_phi, rename_incoming, sweep


class Builder:
    """Appends to `block`."""

    def __init__(self) -> None:
        self.block = Block("")
        self.position = 0
        self.blocks: list[Block] = []  # all that were entered
        self.added = 0

    def count_added(self, count: int) -> None:
        self.added += count
        if self.added > MAX_EXPANSION:
            raise Error(f"the function's operations expand to more than {MAX_EXPANSION} instructions")

    def enter(self, block: Block) -> None:
        self.block = block
        self.blocks.append(block)

    def add(self, value: Value) -> Value:
        self.count_added(1)
        value.position = self.position
        self.block.instructions.append(value)
        return value

    def emit(self, op: int, type: Type, args: list[Value], imm: int = 0) -> Value:
        return self.add(Value(op, type, args, imm))

    def binary(self, op: int, left: Value, right: Value) -> Value:
        return self.emit(op, left.type, [left, right])

    def with_constant(self, op: int, left: Value, right: int) -> Value:
        return self.binary(op, left, const_int(left.type, right))

    def compare(self, predicate: int, left: Value, right: Value) -> Value:
        return self.emit(ir.ICMP, I1, [left, right], predicate)

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        return self.emit(ir.SELECT, if_true.type, [condition, if_true, if_false])

    def resize(self, value: Value, type: Type, extension: int = ir.ZEXT) -> Value:
        if value.type is type:
            return value
        return self.emit(ir.TRUNC if type.bits < value.type.bits else extension, type, [value])

    def reinterpret(self, value: Value, type: Type) -> Value:
        """What a load of `type` gives after a store of `value`, which takes as many bytes."""
        if value.type is type:
            return value
        if value.type.scalar.kind == POINTER:
            value = self.emit(ir.PTRTOINT, _as_integers(value.type), [value])
        plain = _as_integers(type) if type.scalar.kind == POINTER else type
        if value.type.bits != plain.bits:
            if value.type.kind != INT:
                value = self.emit(ir.BITCAST, int_type(value.type.bits), [value])
            value = self.resize(value, int_type(plain.bits))
        if value.type is not plain:
            value = self.emit(ir.BITCAST, plain, [value])
        return value if plain is type else self.emit(ir.INTTOPTR, type, [value])

    def element(self, vector: Value, index: int) -> Value:
        if vector.op == ir.CONST_AGGREGATE:
            return vector.args[index]
        return self.emit(ir.EXTRACTELEMENT, vector.type.element, [vector, const_int(I32, index)])

    def with_element(self, vector: Value, element: Value, index: int) -> Value:
        return self.emit(ir.INSERTELEMENT, vector.type, [vector, element, const_int(I32, index)])

    def member(self, aggregate: Value, index: int) -> Value:
        value = self.emit(ir.EXTRACTVALUE, member_type(aggregate.type, index), [aggregate])
        value.indices = [index]
        return value

    def with_member(self, aggregate: Value, member: Value, index: int) -> Value:
        value = self.emit(ir.INSERTVALUE, aggregate.type, [aggregate, member])
        value.indices = [index]
        return value

    def offset(self, pointer: Value, bytes: Value) -> Value:
        """A pointer into the same object."""
        if bytes.op == ir.CONST_INT and bytes.imm == 0:
            return pointer
        value = self.emit(ir.GEP, pointer.type, [pointer, bytes])
        value.item_type = I8
        value.flags = ir.INBOUNDS | ir.NUSW
        return value

    def load(self, type: Type, pointer: Value, align: int, flags: int = 0) -> Value:
        value = self.emit(ir.LOAD, type, [pointer])
        value.align = align
        value.flags = flags
        return value

    def store(self, stored: Value, pointer: Value, align: int, flags: int = 0) -> None:
        value = self.emit(ir.STORE, VOID_TYPE, [stored, pointer])
        value.align = align
        value.flags = flags

    def jump_to(self, target: Block) -> Block:
        """End the current block, and return it."""
        self.add(jump(target))
        return self.block

    def begin_if(self, condition: Value, otherwise: Block) -> Block:
        """Go on in a new block if the condition holds. Returns the block that branches."""
        before = self.block
        then = Block("")
        self.add(branch(condition, then, otherwise))
        self.enter(then)
        return before

    def begin_loop(self, start: Value) -> Value:
        """Go on in a new loop header. Returns its phi, for `end_loop`."""
        header = Block("")
        before = self.jump_to(header)
        self.enter(header)
        phi = self.add(new_phi(start.type, [start], [before]))
        phi.block = header
        return phi

    def end_loop(self, phi: Value, following: Value, done: Value) -> None:
        assert phi.block is not None
        phi.args.append(following)
        phi.blocks.append(self.block)
        after = Block("")
        self.add(branch(done, after, phi.block))
        self.enter(after)


class Expander(Builder):
    """A pass that looks at each instruction in turn. It may leave the builder in a later block."""

    def expand(self, value: Value) -> None:
        """Emit what goes before the instruction, and change, replace or remove it."""
        raise NotImplementedError

    def run(self, function: Function) -> None:
        renamed: dict[Block, Block] = {}
        self.blocks = []
        for block in function.body:
            instructions = block.instructions
            block.instructions = []
            self.enter(block)
            for value in instructions:
                self.position = value.position
                self.expand(value)
                self.block.instructions.append(value)
            if self.block is not block:
                renamed[block] = self.block
        if renamed:
            for block in function.body:
                rename_incoming(block, renamed)
        function.body = self.blocks
        sweep(function)


def _as_integers(pointers: Type) -> Type:
    return with_element(pointers, int_type(pointers.scalar.bits))


def member_type(aggregate: Type, index: int) -> Type:
    return aggregate.fields[index if aggregate.offsets else 0]


def member_offset(aggregate: Type, index: int) -> int:
    return aggregate.offsets[index] if aggregate.offsets else index * aggregate.element.size


def member_count(aggregate: Type) -> int:
    return len(aggregate.fields) if aggregate.kind == STRUCT else aggregate.count


def common_align(align: int, offset: int) -> int:
    """The alignment at `offset` from an aligned address."""
    both = align | offset
    return both & -both

"""memcpy, memmove and memset as wide loads and stores."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import (
    CONSTANT,
    CONSTANT_32BIT,
    FLAT,
    GLOBAL,
    I8,
    I32,
    I64,
    Type,
    int_type,
    pointer_type,
    vector_type,
)
from gfxc.ir.values import Block, Call, Function, Value, const_int, poison
from gfxc.opt.builder import Builder, Expander, common_align
from gfxc.opt.edit import remove, resolve

TRANSFERS: Final = ("memcpy", "memcpy.inline", "memmove", "memset", "memset.inline")
_WIDEST: Final = 16
_LONGEST_UNROLLED: Final = 256
_LOOP_STEP: Final = 64  # of a loop whose length is known


def expand_transfers(function: Function, with_loops: bool) -> None:
    _Transfers(with_loops).run(function)


def argument_align(call: Call, index: int) -> int:
    attributes = call.parameter_attributes
    return 1 if attributes is None else int(attributes[index].get("align") or "1")


class _Transfers(Expander):
    def __init__(self, with_loops: bool) -> None:
        super().__init__()
        self.with_loops = with_loops

    def expand(self, value: Value) -> None:
        if not isinstance(value, Call) or value.intrinsic not in TRANSFERS:
            return
        size = resolve(value.args[2])
        if not self.with_loops and not _is_short(size):
            return
        source = resolve(value.args[1])
        transfer = Transfer(self, value.args[0], argument_align(value, 0), source, argument_align(value, 1))
        transfer.flags = ir.VOLATILE if value.args[-2].imm else 0
        if value.intrinsic == "memmove" and _may_overlap(value.args[0].type.space, source.type.space):
            transfer.move(size)
        else:
            transfer.copy(size)
        remove(value)


def _is_short(size: Value) -> bool:
    return size.op == ir.CONST_INT and size.imm <= _LONGEST_UNROLLED


def _may_overlap(a: int, b: int) -> bool:
    device = (GLOBAL, CONSTANT, CONSTANT_32BIT)
    return a == b or a == FLAT or b == FLAT or (a in device and b in device)


def _piece_type(remaining: int) -> Type:
    if remaining >= 8:
        return vector_type(I32, min(remaining, _WIDEST) // 4)
    return int_type(32 if remaining >= 4 else 16 if remaining >= 2 else 8)


class Transfer:
    """`source` is a pointer, or the byte to fill with."""

    def __init__(self, builder: Builder, target: Value, target_align: int, source: Value, source_align: int) -> None:
        self.builder = builder
        self.target = target
        self.target_align = target_align
        self.source = source
        self.source_align = source_align
        self.flags = 0

    def copy(self, size: Value) -> None:
        if _is_short(size):
            self._run(const_int(I32, 0), 0, size.imm)
        else:
            self._loops(size, False)

    def move(self, size: Value) -> None:
        if _is_short(size):
            self.copy(size)
            return
        builder = self.builder
        source, target = self.source, self.target
        if source.type is not target.type:
            source, target = self._flat(source), self._flat(target)
        backwards, done = Block(""), Block("")
        builder.begin_if(builder.compare(ir.ULT, target, source), backwards)
        self._loops(size, False)
        builder.jump_to(done)
        builder.enter(backwards)
        self._loops(size, True)
        builder.jump_to(done)
        builder.enter(done)

    def _flat(self, pointer: Value) -> Value:
        if pointer.type.space == FLAT:
            return pointer
        return self.builder.emit(ir.ADDRSPACECAST, pointer_type(FLAT), [pointer])

    def _loops(self, size: Value, backwards: bool) -> None:
        """The bulk in wide steps, and the rest."""
        builder = self.builder
        if size.op == ir.CONST_INT:
            type = I32 if size.imm >> 31 == 0 else I64
            step = _LOOP_STEP
            bulk = const_int(type, size.imm & -step)
        else:
            narrow = self.target.type.bits == 32 or self.source.type.bits == 32 or size.type.bits < 32
            type = I32 if narrow else I64
            step = _WIDEST
            size = builder.resize(size, type)
            bulk = builder.with_constant(ir.AND, size, -step)
        if not backwards:
            self._loop(const_int(type, 0), bulk, step, False)
        if size.op == ir.CONST_INT:
            self._run(bulk, step, size.imm % step)
        else:
            self._loop(bulk, size, 1, backwards)
        if backwards:
            self._loop(const_int(type, 0), bulk, step, True)

    def _loop(self, start: Value, end: Value, step: int, backwards: bool) -> None:
        builder = self.builder
        done = Block("")
        if end.op != ir.CONST_INT:
            builder.begin_if(builder.compare(ir.NE, start, end), done)
        place = builder.begin_loop(end if backwards else start)
        following = builder.with_constant(ir.ADD, place, -step if backwards else step)
        self._run(following if backwards else place, step, step)
        builder.end_loop(place, following, builder.compare(ir.EQ, following, start if backwards else end))
        builder.jump_to(done)
        builder.enter(done)

    def _run(self, start: Value, start_align: int, size: int) -> None:
        """Straight code for `size` bytes. All loads come first, for overlap and so that they are in flight together."""
        builder = self.builder
        pieces: list[Value] = []
        fills = self.source.type is I8
        source = self.source if fills else builder.offset(self.source, start)
        offset = 0
        while offset < size:
            type = _piece_type(size - offset)
            if fills:
                pieces.append(self._pattern(type))
            else:
                align = common_align(self.source_align, start_align | offset)
                pieces.append(builder.load(type, builder.offset(source, const_int(I32, offset)), align, self.flags))
            offset += type.store_size
        target = builder.offset(self.target, start)
        offset = 0
        for piece in pieces:
            align = common_align(self.target_align, start_align | offset)
            builder.store(piece, builder.offset(target, const_int(I32, offset)), align, self.flags)
            offset += piece.type.store_size

    def _pattern(self, type: Type) -> Value:
        builder = self.builder
        scalar = type.scalar
        if self.source.op == ir.CONST_INT:
            word = const_int(scalar, self.source.imm * 0x01010101)
            return word if scalar is type else Value(ir.CONST_AGGREGATE, type, [word] * type.count)
        word = builder.with_constant(ir.MUL, builder.resize(self.source, scalar), 0x01010101)
        if scalar is type:
            return word
        vector = poison(type)
        for index in range(type.count):
            vector = builder.with_element(vector, word, index)
        return vector

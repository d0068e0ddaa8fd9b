"""Random accesses to raw bytes: any type at any offset, through pointers that control flow changes."""

from __future__ import annotations

from gfxc.ir import types
from gfxc.ir.types import I1, I8, I16, I32, I64, Type, pointer_type, vector_type
from gfxc.verify.fuzz.expressions import Expressions
from gfxc.verify.fuzz.writer import Variable, Writer

SIZE = 128  # bytes in an arena
ALIGN = 16  # of an arena and of a cursor
_REACH = 32  # bytes on either side of a cursor
_TYPES = [I8, I16, I32, I32, I64, vector_type(I32, 3), vector_type(I32, 4), vector_type(I16, 3)]


class Arenas:
    """Each arena is the work-item's own. A cursor is a variable that points into the middle of one."""

    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.random = writer.random
        self.any = Expressions(writer, is_uniform=False)
        self.starts: list[tuple[Type, str]] = []
        self.cursors: list[Variable] = []
        # Padding bits and the payloads of NaNs would make the bytes undefined.
        whole = [each for each in writer.palette if each.scalar.bits % 8 == 0 and each.size <= _REACH]
        self.loaded = _TYPES + whole * 2
        self.stored = [each for each in self.loaded if not each.scalar.is_float]

    def add(self, space: int, start: str) -> None:
        self.starts.append((pointer_type(space), start))
        self._fill(pointer_type(space), start, str(self.random.randrange(128)), str(SIZE))
        for type in [pointer_type(space)] + [pointer_type(types.FLAT)] * ("flat" in self.writer.features):
            self.cursors.append(Variable(type, False, is_operand=False))
            self.writer.state[self.cursors[-1]] = self._somewhere(type)

    def _somewhere(self, wanted: Type) -> str:
        type, start = self.random.choice([each for each in self.starts if wanted.space in (each[0].space, types.FLAT)])
        pointer = self.step(type, self.step(type, start, str(_REACH), 1), self._index(4), ALIGN)
        return pointer if type is wanted else self.writer.emit(f"addrspacecast {type} {pointer} to {wanted}")

    def _index(self, count: int) -> str:
        return Expressions(self.writer, self.writer.chance(0.4)).index(count)

    def step(self, type: Type, pointer: str, index: str, stride: int) -> str:
        """`index` is a small i32, which is disguised as front ends do."""
        writer, choose = self.writer, self.random.choice
        if not index.startswith("%"):
            return writer.emit(f"getelementptr inbounds i8, {type} {pointer}, i64 {int(index) * stride}")
        bias = choose([0, 0, 1, -1, 5, -300, 4096, 1 << 20])
        index = writer.emit(f"add {choose(['', 'nsw'])} i32 {index}, {bias}") if bias else index
        extension = choose(["", "sext"] + ["zext"] * (bias >= 0))
        index = f"i64 {writer.emit(f'{extension} i32 {index} to i64')}" if extension else f"i32 {index}"
        for term in self.random.sample([index, f"i64 {-bias}"], 2) if bias else [index]:
            pointer = writer.emit(f"getelementptr [{stride} x i8], {type} {pointer}, {term}")
        return pointer

    def move(self, cursor: Variable) -> None:
        type, state = cursor.type, self.writer.state
        new = self._somewhere(type)
        if self.writer.chance(0.4):
            new = self.writer.emit(f"select i1 {self.any.value(I1, 1)}, {type} {new}, {type} {state[cursor]}")
        state[cursor] = new

    def near(self, type: Type, pointer: str, size: int) -> tuple[str, int]:
        """A place within reach of a cursor, and its alignment."""
        align = self.random.choice([1, 2, 4, 4, 4, 8, 16, 16])
        offset = self.random.randrange(-_REACH, _REACH - size + 1) // align * align
        if offset + align + size <= _REACH and self.writer.chance(0.25):
            pointer = self.step(type, pointer, self._index(2), align)
        return self.step(type, pointer, str(offset), 1), align

    def _fill(self, type: Type, pointer: str, byte: str, length: str) -> None:
        self.writer.intrinsic("memset", "void", [type, I32], (type, pointer), (I8, byte), (I32, length), (I1, "false"))

    def transfer(self) -> None:
        first, second = self.random.choices(self.cursors, k=2)
        size = self.random.choice([1, 3, 8, 12, 16, 21, 32])
        to, source = ((each.type, self.near(each.type, self.writer.state[each], size)[0]) for each in (first, second))
        length = self._index(size) if self.writer.chance(0.3) else str(size)
        if self.writer.chance(0.3):
            self._fill(*to, self.any.value(I8, 0), length)
        else:
            self.writer.intrinsic("memmove", "void", [to[0], source[0], I32], to, source, (I32, length), (I1, "false"))

    def store(self, cursor: Variable) -> None:
        type = self.random.choice(self.stored)
        value = self.any.value(type, 0)
        place, align = self.near(cursor.type, self.writer.state[cursor], type.store_size)
        self.writer.do(f"store {self._volatility()}{type} {value}, {cursor.type} {place}, align {align}")

    def load(self, pointer_type: Type, pointer: str) -> tuple[str, Type]:
        type = self.random.choice(self.loaded)
        place, align = self.near(pointer_type, pointer, type.store_size)
        return self.writer.emit(f"load {self._volatility()}{type}, {pointer_type} {place}, align {align}"), type

    def _volatility(self) -> str:
        return "volatile " if self.writer.chance(0.05) else ""

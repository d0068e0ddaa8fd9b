"""Generic intrinsics that are plain instructions in disguise."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.spelling import OPCODES
from gfxc.ir.types import I1, I32, I64, STRUCT, VECTOR, Type
from gfxc.ir.upgrade import IntrinsicCalls
from gfxc.ir.values import Call, Function, Value, const_int, poison
from gfxc.opt.edit import replace, resolve_operands
from gfxc.opt.integer_recipes import IntegerExpander

_FIXED_POINT: Final = [f"{sign}{stem}.fix{end}" for sign in "su" for stem in ("mul", "div") for end in ("", ".sat")]
_OVER_BITS: Final = ["clmul", "pdep", "pext"]
_MASKED_DIVISION: Final = {f"masked.{name}": OPCODES[name] for name in ("udiv", "sdiv", "urem", "srem")}
_ON_ELEMENTS: Final = _FIXED_POINT + _OVER_BITS + list(_MASKED_DIVISION)
_INTERLEAVINGS: Final = [f"vector.{stem}interleave{ways}" for stem in ("", "de") for ways in range(2, 9)]
_REARRANGING: Final = (
    _INTERLEAVINGS
    + """vector.reverse vector.extract vector.insert vector.splice.left
    vector.splice.right matrix.transpose""".split()
)
_COMPUTING: Final = """stepvector get.active.lane.mask vector.partial.reduce.add vector.partial.reduce.fadd
    matrix.multiply experimental.vector.match""".split()
_OTHERS: Final = """vscale threadlocal.address load.relative experimental.cttz.elts experimental.get.vector.length
    experimental.vector.compress experimental.vector.extract.last.active experimental.widenable.condition""".split()
COMPOSITES: Final = _ON_ELEMENTS + _REARRANGING + _COMPUTING + _OTHERS


def expand_composites(function: Function, intrinsics: IntrinsicCalls) -> None:
    _Composites(intrinsics).run(function)


class _Composites(IntegerExpander):
    def expand(self, value: Value) -> None:
        if not isinstance(value, Call) or value.intrinsic not in COMPOSITES:
            return
        name = value.intrinsic
        resolve_operands(value)
        if name in _OTHERS:
            replace(value, self._other(name, value.type, value.args))
            return
        items = [self._elements(arg) for arg in value.args[:-1]]
        if name in _REARRANGING:
            results = self._rearranged(name, value, items)
        elif name in _COMPUTING:
            results = [self._computed(name, value, items, index) for index in range(value.type.count)]
        else:
            results = [self._on_element(name, items, index) for index in range(len(items[0]))]
        replace(value, self._assembled(value.type, results))

    def _elements(self, value: Value) -> list[Value]:
        if value.type.kind != VECTOR:
            return [value]
        return [self.element(value, index) for index in range(value.type.count)]

    def _assembled(self, type: Type, items: list[Value]) -> Value:
        """A scalar, a vector or a struct of equal vectors."""
        whole = poison(type)
        if type.kind == STRUCT:
            for index, field in enumerate(type.fields):
                part = items[index * field.count : (index + 1) * field.count]
                whole = self.with_member(whole, self._assembled(field, part), index)
        elif type.kind == VECTOR:
            for index in range(type.count):
                item = items[index] if index < len(items) else poison(type.element)
                whole = self.with_element(whole, item, index)
        else:
            whole = items[0]
        return whole

    def _on_element(self, name: str, items: list[list[Value]], index: int) -> Value:
        x, y = items[0][index], items[1][index]
        if name in _MASKED_DIVISION:
            return self.binary(_MASKED_DIVISION[name], x, self.select(items[2][index], y, const_int(y.type, 1)))
        if name in _OVER_BITS:
            return self.over_set_bits(name, x, y)
        return self.fixed_point(name, x, y, min(items[2][0].imm, x.type.bits))

    def _rearranged(self, name: str, call: Value, items: list[list[Value]]) -> list[Value]:
        first = items[0]
        last = call.args[-2].imm
        if name == "vector.reverse":
            return first[::-1]
        if name == "vector.extract":
            return first[last:]
        if name == "vector.insert":
            return first[:last] + items[1] + first[last + len(items[1]) :]
        if name.startswith("vector.interleave"):
            return [part[index] for index in range(len(first)) for part in items]
        if name.startswith("vector.splice"):
            return self._spliced(first + items[1], call.args[2], name.endswith("right"))
        ways = call.args[1].imm if name == "matrix.transpose" else int(name[-1])
        return [item for start in range(min(ways, len(first))) for item in first[start::ways]]

    def _spliced(self, both: list[Value], offset: Value, from_end: bool) -> list[Value]:
        count = len(both) // 2
        if offset.op == ir.CONST_INT:
            return both[count - offset.imm if from_end else offset.imm :]
        start = self.binary(ir.SUB, const_int(I32, count), offset) if from_end else offset
        for bit in range(count.bit_length()):
            moves = self.compare(ir.NE, self.with_constant(ir.AND, start, 1 << bit), const_int(I32, 0))
            moved = [self.select(moves, item, both[index]) for index, item in enumerate(both[1 << bit :])]
            both = moved + both[len(moved) :]
        return both

    def _computed(self, name: str, call: Value, items: list[list[Value]], index: int) -> Value:
        """One element of the result."""
        type = call.type.element
        if name == "stepvector":
            return const_int(type, index)
        first, second = items[0], items[1]
        if name == "get.active.lane.mask":
            room = self.intrinsic("usub.sat", first[0].type, [second[0], first[0]])
            is_in_range = index >> room.type.bits == 0
            return self.compare(ir.UGT, room, const_int(room.type, index)) if is_in_range else const_int(I1, 0)
        if name == "experimental.vector.match":
            found = self._total(ir.OR, [self.compare(ir.EQ, first[index], needle) for needle in second], 0)
            return self.binary(ir.AND, found, items[2][index])
        if name == "matrix.multiply":
            rows, inner = call.args[2].imm, call.args[3].imm
            if rows * inner != len(first) or len(first) * len(second) != inner * inner * call.type.count:
                raise self.intrinsics.module.error(call.position, "the matrices do not have the stated shapes")
            multiply = ir.FMUL if type.is_float else ir.MUL
            column = second[index // rows * inner :]
            terms = [self.binary(multiply, item, column[at]) for at, item in enumerate(first[index % rows :: rows])]
        else:
            terms = [first[index]] + second[index :: len(first)]
        return self._total(ir.FADD if type.is_float else ir.ADD, terms, call.flags & ir.FAST)

    def _total(self, op: int, terms: list[Value], flags: int) -> Value:
        total = terms[0]
        for term in terms[1:]:
            total = self.binary(op, total, term)
            total.flags = flags
        return total

    def _other(self, name: str, type: Type, args: list[Value]) -> Value:
        if name == "vscale" or name == "experimental.widenable.condition":
            return const_int(type, 1)
        first = args[0]
        if name == "threadlocal.address":
            return first
        if name == "load.relative":
            return self._step(first, self.load(I32, self._step(first, args[1]), 4))
        if name == "experimental.get.vector.length":
            return self.resize(self.intrinsic("umin", I64, [self.resize(first, I64), const_int(I64, args[1].imm)]), I32)
        items = self._elements(first)
        if name == "experimental.cttz.elts":
            count = const_int(type, len(items))
            for index in range(len(items) - 1, -1, -1):
                is_set = self.compare(ir.NE, items[index], const_int(first.type.element, 0))
                count = self.select(is_set, const_int(type, index), count)
            return count
        result = args[2]
        place = const_int(I32, 0)
        for index, active in enumerate(self._elements(args[1])):
            item = items[index]
            if name == "experimental.vector.compress":
                item = self.emit(ir.INSERTELEMENT, type, [result, item, place])
                place = self.binary(ir.ADD, place, self.resize(active, I32))
            result = self.select(active, item, result)
        return result

    def _step(self, pointer: Value, bytes: Value) -> Value:
        """To what may be another object."""
        moved = self.binary(ir.ADD, self.reinterpret(pointer, I64), self.resize(bytes, I64, ir.SEXT))
        return self.reinterpret(moved, pointer.type)

"""One walk that folds, simplifies and numbers values."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import BFLOAT, DOUBLE, FLOAT, HALF, I1, INT, POINTER, Type
from gfxc.ir.values import NO_VALUES, Block, Function, Value, const_int, poison
from gfxc.opt.algebra import simplify_binary, simplify_compare
from gfxc.opt.branches import only_input
from gfxc.opt.constant_loads import loaded_constant
from gfxc.opt.edit import same_value
from gfxc.opt.fold import signed
from gfxc.opt.numbering import Numbering

_DEEPEST: Final = 8  # of rules that apply to what a rule made
_LONGEST_LOOK_BACK: Final = 64  # along insertions
_ONE: Final = {HALF: 0x3C00, BFLOAT: 0x3F80, FLOAT: 0x3F80_0000, DOUBLE: 0x3FF << 52}


def simplify(function: Function) -> bool:
    """Leaves dead code. Says whether a branch was decided; if so, run `shape_cfg`."""
    return _Simplifier(function).run()


class _Simplifier(Numbering):
    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.depth = 0
        self.outcomes: dict[Value, tuple[Block, int]] = {}  # of a condition, in what a block dominates

    def start_block(self) -> None:
        block = self.block
        if len(block.predecessors) == 1:
            terminator = block.predecessors[0].terminator
            if terminator.args:
                self.outcomes[terminator.args[0]] = (block, int(terminator.blocks[0] is block))

    def add(self, value: Value) -> Value:
        if self.depth < _DEEPEST:
            self.depth += 1
            simpler = self._simplify(value)
            self.depth -= 1
            if simpler is not None:
                return simpler
        return super().add(value)

    def _simplify(self, value: Value) -> Value | None:
        op = value.op
        if op == ir.PHI:
            return only_input(value)
        for index, arg in enumerate(value.args):
            if arg.type is I1 and arg in self.outcomes and self.is_available(self.outcomes[arg][0]):
                value.args[index] = const_int(I1, self.outcomes[arg][1])
        if op <= ir.XOR:
            return simplify_binary(self, value) if value.type.kind == INT else None
        if op <= ir.FNEG:
            return self._float(value)
        if op <= ir.SEXT:
            return self._resize(value, value.args[0]) if value.type.kind == INT else None
        if op == ir.FREEZE:
            return value.args[0] if value.args[0].op <= ir.CONST_ZERO else None
        if op == ir.LOAD:
            return loaded_constant(value)
        if op == ir.BITCAST:
            return self._bitcast(value.args[0], value.type)
        if op == ir.ICMP:
            return simplify_compare(self, value)
        if op == ir.SELECT:
            return self._select(value.args[0], value.args[1], value.args[2])
        if op == ir.EXTRACTELEMENT or op == ir.INSERTELEMENT:
            place = value.args[-1]
            if place.op == ir.CONST_INT and place.imm < value.args[0].type.count:
                return self._extract(value, place.imm) if op == ir.EXTRACTELEMENT else _insert(value, place.imm)
        elif op == ir.EXTRACTVALUE:
            return _inserted_member(value.args[0], value.indices)
        elif op == ir.GEP and value.type is value.args[0].type:
            if all(index.op == ir.CONST_INT and index.imm == 0 for index in value.args[1:]):
                return value.args[0]
        return None

    def _float(self, value: Value) -> Value | None:
        """Like LLVM, this takes flushing a denormal and quieting a NaN as optional."""
        op = value.op
        left = value.args[0]
        if op == ir.FNEG:
            return left.args[0] if left.op == ir.FNEG else None
        if left.op == ir.CONST_FLOAT and (op == ir.FADD or op == ir.FMUL):
            value.args.reverse()
        left, right = value.args
        if right.op != ir.CONST_FLOAT or right.type.kind not in _ONE:
            return None
        sign = 1 << (right.type.bits - 1)
        if op == ir.FADD or op == ir.FSUB:
            neutral = sign if op == ir.FADD else 0
            return left if right.imm == neutral or (right.imm == neutral ^ sign and value.flags & ir.NSZ) else None
        if op != ir.FREM and right.imm & ~sign == _ONE[right.type.kind]:
            return self.emit(ir.FNEG, left.type, [left]) if right.imm & sign else left
        return None

    def _resize(self, value: Value, source: Value) -> Value | None:
        op, type = value.op, value.type
        if source.op == ir.CONST_INT:
            return const_int(type, signed(source.imm, source.type.bits) if op == ir.SEXT else source.imm)
        if source.op == ir.ZEXT or (source.op == ir.SEXT and op != ir.ZEXT):
            return self.resize(source.args[0], type, source.op)
        if op == ir.TRUNC:
            return self._truncate(source, type)
        if source.op == ir.TRUNC:
            whole = self.ranges.of(source.args[0])
            if whole.fits(source.type.bits) and (op == ir.SEXT or whole.low >= 0):
                return self.resize(source.args[0], type, op)
        if self.ranges.is_natural(source):
            value.op = ir.ZEXT
            value.flags = ir.NNEG
        return None

    def _truncate(self, source: Value, type: Type) -> Value | None:
        if source.op == ir.TRUNC:
            return self.resize(source.args[0], type)
        if type.bits >= 32 and _narrows(source, type.bits, 3):
            return self.binary(source.op, self.resize(source.args[0], type), self.resize(source.args[1], type))
        return None

    def _bitcast(self, source: Value, type: Type) -> Value | None:
        if source.type is type:
            return source
        if source.op == ir.BITCAST:
            return self.emit(ir.BITCAST, type, [source.args[0]])
        if source.op <= ir.CONST_FLOAT and type.kind < POINTER:
            return Value(ir.CONST_INT if type.kind == INT else ir.CONST_FLOAT, type, NO_VALUES, source.imm)
        return None

    def _select(self, condition: Value, if_true: Value, if_false: Value) -> Value | None:
        if condition.op == ir.CONST_INT:
            return if_true if condition.imm else if_false
        if same_value(if_true, if_false):
            return if_true
        if condition.op == ir.XOR and condition.args[1].op == ir.CONST_INT and condition.args[1].imm == 1:
            return self.select(condition.args[0], if_false, if_true)
        if if_true.op == ir.SELECT and if_true.args[0] is condition:
            return self.select(condition, if_true.args[1], if_false)
        if if_false.op == ir.SELECT and if_false.args[0] is condition:
            return self.select(condition, if_true, if_false.args[2])
        if if_true.type is I1 and if_true.op == ir.CONST_INT and if_false.op == ir.CONST_INT:
            return self.with_constant(ir.XOR, condition, if_false.imm)
        return None

    def _extract(self, value: Value, place: int) -> Value | None:
        vector = value.args[0]
        for _ in range(_LONGEST_LOOK_BACK):
            if vector.op == ir.INSERTELEMENT and vector.args[2].op == ir.CONST_INT:
                if vector.args[2].imm == place:
                    return vector.args[1]
                vector = vector.args[0]
            elif vector.op == ir.SHUFFLEVECTOR and vector.indices[place] >= 0:
                side, place = divmod(vector.indices[place], vector.args[0].type.count)
                vector = vector.args[side]
            else:
                break
        if vector.op < ir.GLOBAL_VARIABLE:
            return _constant_element(vector, place)
        return None if vector is value.args[0] else self.element(vector, place)


def _narrows(value: Value, bits: int, depth: int) -> bool:
    """Whether the low bits of a binary operation can be had without wide arithmetic."""
    if value.op == ir.SHL:
        if value.args[1].op != ir.CONST_INT or value.args[1].imm >= bits:
            return False
    elif value.op not in (ir.ADD, ir.SUB, ir.MUL, ir.AND, ir.OR, ir.XOR):
        return False
    return all(
        arg.op in (ir.CONST_INT, ir.ZEXT, ir.SEXT) or (depth > 0 and _narrows(arg, bits, depth - 1))
        for arg in value.args
    )


def _constant_element(vector: Value, place: int) -> Value:
    type = vector.type.element
    if vector.op == ir.CONST_AGGREGATE:
        return vector.args[place]
    if vector.op == ir.CONST_ZERO:
        return Value(ir.CONST_FLOAT if type.is_float else ir.CONST_INT, type, NO_VALUES)
    return Value(vector.op, type, NO_VALUES)


def _insert(value: Value, place: int) -> Value | None:
    vector, element = value.args[0], value.args[1]
    count = vector.type.count
    if vector.op < ir.GLOBAL_VARIABLE and element.op < ir.GLOBAL_VARIABLE and count <= _LONGEST_LOOK_BACK:
        elements = [element if index == place else _constant_element(vector, index) for index in range(count)]
        return Value(ir.CONST_AGGREGATE, value.type, elements)
    return _reassembled(value) if place == count - 1 else None


def _reassembled(last: Value) -> Value | None:
    """The vector that a run of insertions takes apart and puts together again."""
    source = last.args[1].args[0] if last.args[1].op == ir.EXTRACTELEMENT else poison(last.type)
    for place in range(last.type.count - 1, -1, -1):
        if last.op != ir.INSERTELEMENT or last.args[1].op != ir.EXTRACTELEMENT or source.type is not last.type:
            return None
        taken = last.args[1]
        if taken.args[0] is not source or not (_is_number(last.args[2], place) and _is_number(taken.args[1], place)):
            return None
        last = last.args[0]
    return source


def _is_number(value: Value, number: int) -> bool:
    return value.op == ir.CONST_INT and value.imm == number


def _inserted_member(aggregate: Value, path: list[int]) -> Value | None:
    for _ in range(_LONGEST_LOOK_BACK):
        if aggregate.op != ir.INSERTVALUE:
            break
        if aggregate.indices == path:
            return aggregate.args[1]
        shared = min(len(path), len(aggregate.indices))
        if aggregate.indices[:shared] == path[:shared]:
            break
        aggregate = aggregate.args[0]
    return None

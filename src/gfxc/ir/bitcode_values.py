"""The table of values in bitcode, and its constants, each of which is made when it is first used."""

from __future__ import annotations

from typing import Final, final

from gfxc.errors import Error
from gfxc.ir import build, types
from gfxc.ir import opcodes as ir
from gfxc.ir.bitcode_attributes import read_range
from gfxc.ir.bitstream import END_OF_BLOCK, Bitstream, corrupt, signed, text, wide
from gfxc.ir.limits import MAX_NESTING
from gfxc.ir.typecheck import allowed_flags
from gfxc.ir.types import INT, Type
from gfxc.ir.values import NO_VALUES, InlineAsm, Value, const_int

_SET_TYPE: Final = 1
_NULL: Final = 2
_UNDEF: Final = 3
_INTEGER: Final = 4
_WIDE_INTEGER: Final = 5
_FLOAT: Final = 6
_AGGREGATE: Final = 7
_STRING: Final = 8
_C_STRING: Final = 9
_BINARY: Final = 10
_CAST: Final = 11
_OLD_GEP: Final = 12
_SELECT: Final = 13
_COMPARE: Final = 17
_OLD_INBOUNDS_GEP: Final = 20
_DATA: Final = 22
_OLD_INRANGE_GEP: Final = 24
_POISON: Final = 26
_DSO_LOCAL_EQUIVALENT: Final = 27
_NO_CFI: Final = 29
_INLINE_ASM: Final = 30
_INRANGE_GEP: Final = 31
_GEP: Final = 32
_BYTE: Final = 35
_WIDE_BYTE: Final = 36

_CASTS: Final = [
    ir.TRUNC, ir.ZEXT, ir.SEXT, ir.FPTOUI, ir.FPTOSI, ir.UITOFP, ir.SITOFP, ir.FPTRUNC, ir.FPEXT, ir.PTRTOINT,
    ir.INTTOPTR, ir.BITCAST, ir.ADDRSPACECAST, ir.PTRTOINT,
]  # fmt: skip
_FLOAT_FORMS: Final = {ir.ADD: ir.FADD, ir.SUB: ir.FSUB, ir.MUL: ir.FMUL, ir.SDIV: ir.FDIV, ir.SREM: ir.FREM}
_FIRST_INT_PREDICATE: Final = 32


def binary(code: int, left: Value, right: Value) -> Value:
    op = ir.ADD + code
    if op > ir.XOR:
        raise corrupt("an operation is unknown")
    return Value(_FLOAT_FORMS.get(op, op) if left.type.scalar.is_float else op, left.type, [left, right])


def cast(code: int, source: Value, type: Type) -> Value:
    return Value(_CASTS[code], type, [source])


def compare(predicate: int, left: Value, right: Value) -> Value:
    if predicate <= ir.F_TRUE:
        return build.compare(ir.FCMP, predicate, left, right)
    if not 0 <= predicate - _FIRST_INT_PREDICATE <= ir.SLE:
        raise corrupt("a predicate is unknown")
    return build.compare(ir.ICMP, predicate - _FIRST_INT_PREDICATE, left, right)


def decode_flags(op: int, bits: int) -> int:
    """The same bits mean different flags for each opcode."""
    if op == ir.GEP:
        return (ir.INBOUNDS if bits & 1 else 0) | (ir.NUSW if bits & 3 else 0) | (ir.NUW if bits & 4 else 0)
    if op == ir.UITOFP:
        return (ir.NNEG if bits & 1 else 0) | _fast_math(bits >> 1)
    allowed = allowed_flags(op)
    if allowed & ir.FAST:
        return _fast_math(bits)
    if allowed & ir.NSW:
        return (ir.NUW if bits & 1 else 0) | (ir.NSW if bits & 2 else 0)
    return allowed if bits & 1 else 0


def _fast_math(bits: int) -> int:
    """After the old bit for all of them come the seven flags, in our order."""
    return ir.FAST if bits & 1 else (bits >> 1) * ir.NNAN & ir.FAST


@final
class _Record:
    def __init__(self, type: Type, code: int, operands: list[int]) -> None:
        self.type = type
        self.code = code
        self.operands = operands


@final
class ValueTable:
    def __init__(self, types: list[Type]) -> None:
        self.types = types
        self.entries: list[Value | _Record] = []
        self.depth = 0

    def read_constants(self, stream: Bitstream) -> None:
        type = types.I32
        while (code := stream.next_record()) != END_OF_BLOCK:
            if code == _SET_TYPE:
                type = self.types[stream.operands[0]]
            else:
                self.entries.append(_Record(type, code, stream.operands))

    def get(self, number: int) -> Value:
        entry = self.entries[number]
        if isinstance(entry, Value):
            return entry
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise Error(f"constants nest at most {MAX_NESTING} deep")
        value = self._constant(entry.type, entry.code, entry.operands)
        self.depth -= 1
        if not types.same_type(value.type, entry.type):
            raise corrupt("a constant has the wrong type")
        self.entries[number] = value
        return value

    def _constant(self, type: Type, code: int, operands: list[int]) -> Value:
        if not type.sized and type.kind != types.TOKEN:
            raise corrupt("a constant has a type without values")
        if code == _NULL:
            return build.zero(type)
        if code == _UNDEF or code == _POISON:
            return Value(ir.UNDEF if code == _UNDEF else ir.POISON, type, NO_VALUES)
        if code in (_INTEGER, _WIDE_INTEGER, _FLOAT, _BYTE, _WIDE_BYTE):
            scalar = _number(type.scalar, _literal(code, operands))
            return build.aggregate(type, [scalar] * type.count) if type.kind == types.VECTOR else scalar
        if code == _AGGREGATE:
            return build.aggregate(type, [self.get(number) for number in operands])
        if code == _DATA:
            return build.aggregate(type, [_number(type.element, number) for number in operands])
        if code == _STRING or code == _C_STRING:
            return build.byte_array(type, bytes(operands).decode("latin-1") + ("\0" if code == _C_STRING else ""))
        if code == _INLINE_ASM:
            end = 3 + operands[2]
            return InlineAsm(text(operands[3:end]), text(operands[end + 1 :]), operands[1] & 1 != 0)
        if code == _DSO_LOCAL_EQUIVALENT or code == _NO_CFI:
            return self.get(operands[1])
        return build.simplest(self._expression(type, code, operands))

    def _expression(self, type: Type, code: int, operands: list[int]) -> Value:
        if code == _CAST:
            return cast(operands[0], self.get(operands[2]), type)
        if code == _BINARY:
            value = binary(operands[0], self.get(operands[1]), self.get(operands[2]))
            value.flags = decode_flags(value.op, operands[3]) if len(operands) > 3 else 0
            return value
        if code == _COMPARE:
            return compare(operands[3], self.get(operands[1]), self.get(operands[2]))
        if code == _SELECT:
            return Value(ir.SELECT, type, [self.get(operands[index]) for index in range(3)])
        if code == _OLD_GEP or code == _OLD_INBOUNDS_GEP:
            flags, first = int(code == _OLD_INBOUNDS_GEP), 1
        elif code == _GEP or code == _OLD_INRANGE_GEP:
            flags, first = operands[1] if code == _GEP else operands[1] & 1, 2
        elif code == _INRANGE_GEP:
            flags, first = operands[1], read_range(operands, 3, operands[2])[2]
        else:
            raise Error(f"the constant with code {code} is not supported")
        args = [self.get(operands[index]) for index in range(first + 1, len(operands), 2)]
        value = build.element_pointer(self.types[operands[0]], args)
        value.flags = decode_flags(ir.GEP, flags)
        return value


def _literal(code: int, operands: list[int]) -> int:
    if code == _FLOAT:
        return operands[0] | operands[1] << 64 if len(operands) > 1 else operands[0]
    return signed(operands[0]) if code == _INTEGER or code == _BYTE else wide(operands)


def _number(type: Type, number: int) -> Value:
    if type.kind != INT and not type.is_float:
        raise corrupt("a number has the wrong type")
    value = const_int(type, number)
    if type.kind != INT:
        value.op = ir.CONST_FLOAT
    return value

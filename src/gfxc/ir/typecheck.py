"""The typing rules of instructions and constant expressions."""

from __future__ import annotations

from typing import Final

from gfxc.errors import Error
from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.build import member_type
from gfxc.ir.limits import MAX_VALUE_BYTES, MAX_VALUE_MEMBERS
from gfxc.ir.spelling import FLAGS, ORDERING_NAMES, RMW_NAMES, opcode_name
from gfxc.ir.types import ARRAY, I1, INT, POINTER, STRUCT, VECTOR, Type, same_type, type_text
from gfxc.ir.values import Value

_WRAPS: Final = ir.NUW | ir.NSW


def check_value_type(type: Type) -> None:
    """Refuse a type that no register can hold."""
    if type.kind <= POINTER or type.kind == types.TOKEN:
        return
    if not type.sized:
        raise Error(f"a value cannot have type {type_text(type)}")
    if type.size > MAX_VALUE_BYTES or type.parts - 1 > MAX_VALUE_MEMBERS:
        raise Error(f"a value has at most {MAX_VALUE_BYTES} bytes and {MAX_VALUE_MEMBERS} members")


def allowed_flags(op: int) -> int:
    if op == ir.ADD or op == ir.SUB or op == ir.MUL or op == ir.SHL or op == ir.TRUNC:
        return _WRAPS
    if op == ir.UDIV or op == ir.SDIV or op == ir.LSHR or op == ir.ASHR:
        return ir.EXACT
    if ir.FADD <= op <= ir.FNEG or op in (ir.FPTRUNC, ir.FPEXT, ir.SITOFP, ir.FCMP, ir.SELECT, ir.PHI):
        return ir.FAST
    if op == ir.GEP:
        return ir.INBOUNDS | ir.NUSW | ir.NUW
    if op == ir.CALL:
        return ir.FAST | ir.TAIL | ir.MUSTTAIL | ir.NOTAIL
    if ir.LOAD <= op <= ir.CMPXCHG:
        return ir.VOLATILE | ir.WEAK if op == ir.CMPXCHG else ir.VOLATILE
    if op == ir.ZEXT or op == ir.UITOFP:
        return ir.NNEG | ir.FAST if op == ir.UITOFP else ir.NNEG
    return ir.DISJOINT if op == ir.OR else ir.SAMESIGN if op == ir.ICMP else 0


def type_fault(value: Value) -> str:
    """What is wrong with the types or flags, or ""."""
    op = value.op
    if value.type.kind > POINTER:
        check_value_type(value.type)
    if value.flags and value.flags & ~allowed_flags(op):
        stray = [name for name, flag in FLAGS.items() if value.flags & ~allowed_flags(op) & flag]
        return f"{opcode_name(op)} cannot be {stray[0]}"
    if op <= ir.FNEG:
        return _arithmetic(value.args, value.type, op >= ir.FADD, op)
    if op <= ir.ADDRSPACECAST:
        source = value.args[0].type
        if _can_cast(op, source, value.type):
            return ""
        return f"cannot {opcode_name(op)} {type_text(source)} to {type_text(value.type)}"
    if op == ir.GEP:
        return _element_pointer(value)
    if ir.ALLOCA <= op <= ir.FENCE:
        return _memory(value)
    if op == ir.SWITCH:
        return _switch(value)
    return "" if _fits(value) else _misfit(value)


def _misfit(value: Value) -> str:
    return f"{opcode_name(value.op)} cannot take {', '.join([type_text(operand.type) for operand in value.args])}"


def _arithmetic(args: list[Value], type: Type, on_floats: bool, op: int) -> str:
    if not (type.scalar.is_float if on_floats else type.scalar.kind == INT):
        return f"{opcode_name(op)} takes {'floats' if on_floats else 'integers'}, not {type_text(type)}"
    if args[0].type is not type or args[-1].type is not type:
        return f"the operands of {opcode_name(op)} must have type {type_text(type)}"
    return ""


def _same_shape(a: Type, b: Type) -> bool:
    return (a.kind == VECTOR) == (b.kind == VECTOR) and a.count == b.count


def _can_cast(op: int, whole_source: Type, whole_result: Type) -> bool:
    source = whole_source.scalar
    result = whole_result.scalar
    if op == ir.BITCAST:
        if source.kind == POINTER or result.kind == POINTER:
            return source is result and whole_source.count == whole_result.count
        return whole_source.bits == whole_result.bits and whole_source.bits > 0
    if not _same_shape(whole_source, whole_result):
        return False
    if op <= ir.SEXT:
        grows = source.bits > result.bits if op == ir.TRUNC else source.bits < result.bits
        return source.kind == INT and result.kind == INT and grows
    if op <= ir.FPEXT:
        grows = source.bits > result.bits if op == ir.FPTRUNC else source.bits < result.bits
        return source.is_float and result.is_float and grows
    if op <= ir.FPTOSI:
        return source.is_float and result.kind == INT
    if op <= ir.SITOFP:
        return source.kind == INT and result.is_float
    if op == ir.ADDRSPACECAST:
        return source.kind == POINTER and result.kind == POINTER and source is not result
    if op == ir.PTRTOINT:
        return source.kind == POINTER and result.kind == INT
    return source.kind == INT and result.kind == POINTER


def _fits(value: Value) -> bool:
    op = value.op
    args = value.args
    type = value.type
    if op == ir.PHI:
        for operand in args:
            if not same_type(operand.type, type):
                return False
        return type.sized
    if not args:
        return True
    first = args[0].type
    if op == ir.CALL:
        return args[-1].type.kind == POINTER
    if op == ir.ICMP or op == ir.FCMP:
        element = first.scalar
        takes = element.is_float if op == ir.FCMP else element.kind == INT or element.kind == POINTER
        return takes and args[1].type is first and type.scalar is I1 and _same_shape(type, first)
    if op == ir.BR:
        return first is I1
    if op == ir.SELECT:
        chooses = first is I1 or (first.scalar is I1 and _same_shape(first, type))
        return chooses and type.sized and same_type(args[1].type, type) and same_type(args[2].type, type)
    if op == ir.EXTRACTELEMENT:
        return first.kind == VECTOR and args[1].type.kind == INT and type is first.element
    if op == ir.INSERTELEMENT:
        return first.kind == VECTOR and args[1].type is first.element and args[2].type.kind == INT and type is first
    if op == ir.SHUFFLEVECTOR:
        for index in value.indices:
            if index >= 2 * first.count:
                raise Error(f"the mask's index {index} is past both vectors")
        return args[1].type is first
    if op == ir.INSERTVALUE:
        return same_type(member_type(first, value.indices), args[1].type)
    if op == ir.VA_ARG:
        return first.kind == POINTER and type.sized
    return first.sized


def _element_pointer(value: Value) -> str:
    type = value.item_type
    assert type is not None
    if not type.sized:
        return f"getelementptr cannot step over {type_text(type)}, which has no size"
    args = value.args
    for position in range(len(args)):
        index = args[position]
        if index.type.kind == VECTOR and index.type.count != value.type.count:
            return "the vectors of a getelementptr must be equally long"
        if position > 0 and index.type.scalar.kind != INT:
            return f"an index must be an integer, not {type_text(index.type)}"
        if position < 2:
            continue
        if type.kind == STRUCT:
            field = _field_number(index)
            if not 0 <= field < len(type.fields):
                return f"an index into {type_text(type)} must be an i32 constant below {len(type.fields)}"
            type = type.fields[field]
        elif type.kind == ARRAY or type.kind == VECTOR:
            type = type.element
        else:
            return f"getelementptr cannot index into {type_text(type)}"
    return ""


def _field_number(index: Value) -> int:
    if index.type.scalar is not types.I32:
        return -1
    if index.op == ir.CONST_AGGREGATE:
        first = index.args[0].imm
        return first if all(lane.op == ir.CONST_INT and lane.imm == first for lane in index.args) else -1
    return index.imm if index.op == ir.CONST_INT or index.op == ir.CONST_ZERO else -1


def _memory(value: Value) -> str:
    op = value.op
    args = value.args
    if op == ir.FENCE:
        return "" if value.ordering >= ir.ACQUIRE else "a fence must acquire or release"
    if op == ir.ALLOCA:
        assert value.item_type is not None
        if not value.item_type.sized:
            return f"cannot allocate {type_text(value.item_type)}, which has no size"
        return "" if args[0].type.kind == INT else _misfit(value)
    type = value.type if op == ir.LOAD else args[0 if op == ir.STORE else 1].type
    if args[1 if op == ir.STORE else 0].type.kind != POINTER:
        return _misfit(value)
    if not type.sized:
        return f"cannot {opcode_name(op)} {type_text(type)}, which has no size"
    if op <= ir.STORE and value.ordering == ir.NOT_ATOMIC:
        return ""
    return _atomic(value, type)


def _atomic(value: Value, type: Type) -> str:
    op = value.op
    ordering = value.ordering
    if type.bits < 8 or type.bits & (type.bits - 1):
        return f"an atomic access needs a power of two of bytes, not {type_text(type)}"
    if op <= ir.STORE:
        is_allowed = ordering != ir.ACQ_REL and ordering != (ir.RELEASE if op == ir.LOAD else ir.ACQUIRE)
    else:
        is_allowed = ordering >= ir.MONOTONIC
    if not is_allowed:
        return f"{opcode_name(op)} cannot be {ORDERING_NAMES[ordering]}"
    if op == ir.CMPXCHG:
        if value.imm != ir.MONOTONIC and value.imm != ir.ACQUIRE and value.imm != ir.SEQ_CST:
            return f"a cmpxchg that fails cannot be {ORDERING_NAMES[value.imm]}"
        if value.args[2].type is not type or (type.kind != INT and type.kind != POINTER):
            return _misfit(value)
    elif op == ir.ATOMICRMW:
        if value.imm == ir.RMW_XCHG:
            takes = type.kind != VECTOR
        else:
            takes = type.scalar.is_float if RMW_NAMES[value.imm].startswith("f") else type.kind == INT
        if not takes:
            return f"atomicrmw {RMW_NAMES[value.imm]} cannot take {type_text(type)}"
    return ""


def _switch(value: Value) -> str:
    type = value.args[0].type
    if type.kind != INT:
        return f"switch takes an integer, not {type_text(type)}"
    seen: set[int] = set()
    for case in value.args[1:]:
        if case.op != ir.CONST_INT or case.type is not type:
            return f"each case must be a constant of type {type_text(type)}"
        if case.imm in seen:
            return f"the case {case.imm} appears twice"
        seen.add(case.imm)
    return ""

"""What the text and bitcode readers share: checked types, result types and forward references.

The errors raised here have no place; the reader adds it.
"""

from __future__ import annotations

from typing import Final

from gfxc.errors import Error
from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.limits import MAX_ALIGN, MAX_INT_BITS, MAX_NESTING, MAX_TYPE_NODES, MAX_TYPE_SIZE, MAX_VECTOR_COUNT
from gfxc.ir.spelling import SCOPES
from gfxc.ir.types import ARRAY, I1, I32, INT, POINTER, STRUCT, VECTOR, Type, type_text, with_element
from gfxc.ir.values import NO_VALUES, Block, Global, Value

FORWARD: Final = -1  # the opcode of a value used before its definition; args: the definition, once it is known


def checked_int(bits: int) -> Type:
    if not 1 <= bits <= MAX_INT_BITS:
        raise Error(f"integers have 1 to {MAX_INT_BITS} bits")
    return types.int_type(bits)


def checked_pointer(space: int) -> Type:
    if space >= 1 << 24:
        raise Error("an address space has at most 24 bits")
    return types.pointer_type(space)


def checked_vector(element: Type, count: int) -> Type:
    if not INT <= element.kind <= POINTER:
        raise Error(f"a vector cannot hold {type_text(element)}")
    if not 1 <= count <= MAX_VECTOR_COUNT:
        raise Error(f"vectors have 1 to {MAX_VECTOR_COUNT} elements")
    return types.vector_type(element, count)


def checked_aggregate(type: Type) -> Type:
    for field in type.fields:
        if not INT <= field.kind <= STRUCT:
            raise Error(f"an array or struct cannot hold {type_text(field)}")
    if type.depth > MAX_NESTING:
        raise Error(f"types nest at most {MAX_NESTING} deep")
    if type.nodes > MAX_TYPE_NODES:
        raise Error(f"a type is made of at most {MAX_TYPE_NODES} others")
    if type.size > MAX_TYPE_SIZE or type.count > MAX_TYPE_SIZE:
        raise Error("the type is larger than the address space")
    return type


def checked_function(result: Type, parameters: list[Type], vararg: bool) -> Type:
    if result.kind == types.FUNCTION or result.kind == types.LABEL or result.kind == types.METADATA:
        raise Error(f"a function cannot return {type_text(result)}")
    for parameter in parameters:
        if parameter.kind == types.VOID or parameter.kind == types.FUNCTION or parameter.kind == types.LABEL:
            raise Error(f"a parameter cannot have type {type_text(parameter)}")
    return types.function_type(result, parameters, vararg)


def target_type(name: str) -> Type:
    if name != "amdgcn.named.barrier":
        raise Error(f'the type target("{name}") is not supported')
    return types.vector_type(I32, 4)


def checked_align(align: int) -> int:
    if align <= 0 or align & (align - 1) or align > MAX_ALIGN:
        raise Error("an alignment must be a power of two, at most 2^32")
    return align


def preferred_align(type: Type) -> int:
    while type.kind == ARRAY:
        type = type.element
    return max(type.align, 8) if type.kind == STRUCT else type.align


def atomic_align(type: Type) -> int:
    return 1 << max(type.store_size - 1, 0).bit_length()


def scope_named(name: str) -> int:
    scope = SCOPES.get(name, -1)
    if scope < 0:
        raise Error(f"unknown synchronisation scope '{name}'")
    return scope


def zero(type: Type) -> Value:
    if type.kind == INT or type.kind == POINTER:
        return Value(ir.CONST_INT, type, NO_VALUES)
    return Value(ir.CONST_FLOAT if type.is_float else ir.CONST_ZERO, type, NO_VALUES)


def aggregate(type: Type, members: list[Value]) -> Value:
    """A constant vector, array or struct, in the one form that LLVM gives it."""
    if not VECTOR <= type.kind <= STRUCT:
        raise Error(f"expected a constant of type {type_text(type)}")
    count = len(type.fields) if type.kind == STRUCT else type.count
    if len(members) != count:
        raise Error(f"{type_text(type)} has {count} members, not {len(members)}")
    common = ir.CONST_ZERO
    for index in range(count):
        member = members[index]
        expected = type.fields[index if type.kind == STRUCT else 0]
        if not types.same_type(member.type, expected):
            raise Error(f"member {index} has type {type_text(member.type)}, not {type_text(expected)}")
        op = ir.CONST_ZERO if ir.CONST_INT <= member.op <= ir.CONST_FLOAT and member.imm == 0 else member.op
        common = op if index == 0 or op == common else ir.CONST_AGGREGATE
    if common == ir.CONST_ZERO or common == ir.UNDEF or common == ir.POISON:
        return Value(common, type, NO_VALUES)
    if type.kind == ARRAY and type.element is types.I8 and all(member.op == ir.CONST_INT for member in members):
        return byte_array(type, "".join([chr(member.imm) for member in members]))
    return Value(ir.CONST_AGGREGATE, type, members)


def byte_array(type: Type, content: str) -> Value:
    if type.kind != ARRAY or type.element is not types.I8 or type.count != len(content):
        raise Error(f"the string has type [{len(content)} x i8], not {type_text(type)}")
    if not content.strip("\0"):
        return zero(type)
    value = Value(ir.CONST_BYTES, type, NO_VALUES)
    value.name = content
    return value


def simplest(expression: Value) -> Value:
    """A constant expression without the casts and zero offsets that typed pointers needed."""
    base = expression.args[0]
    if base.type is not expression.type:
        return expression
    if expression.op == ir.GEP:
        return base if all(index.op == ir.CONST_INT and index.imm == 0 for index in expression.args[1:]) else expression
    return base if expression.op == ir.BITCAST else expression


def compare(op: int, predicate: int, left: Value, right: Value) -> Value:
    return Value(op, with_element(left.type, I1), [left, right], predicate)


def element_pointer(item_type: Type, args: list[Value]) -> Value:
    type = args[0].type
    if type.scalar.kind != POINTER:
        raise Error(f"getelementptr needs a pointer, not {type_text(type)}")
    for index in args:
        if index.type.kind == VECTOR:
            type = with_element(index.type, type.scalar)
    value = Value(ir.GEP, type, args)
    value.item_type = item_type
    return value


def extract_element(vector: Value, index: Value) -> Value:
    return Value(ir.EXTRACTELEMENT, vector.type.scalar, [vector, index])


def shuffle(left: Value, right: Value, mask: Value) -> Value:
    if left.type.kind != VECTOR or mask.type.kind != VECTOR or mask.type.element is not I32:
        raise Error("shufflevector takes two vectors and a vector of i32")
    value = Value(ir.SHUFFLEVECTOR, types.vector_type(left.type.element, mask.type.count), [left, right])
    if mask.op == ir.CONST_AGGREGATE:
        value.indices = [_mask_index(member) for member in mask.args]
    else:
        value.indices = [_mask_index(mask)] * mask.type.count
    return value


def _mask_index(member: Value) -> int:
    if member.op == ir.CONST_INT or member.op == ir.CONST_ZERO:
        return member.imm
    if member.op != ir.UNDEF and member.op != ir.POISON:
        raise Error("the mask of shufflevector must be constant")
    return -1


def member_type(type: Type, indices: list[int]) -> Type:
    if not indices:
        raise Error("expected an index")
    for index in indices:
        if not type.is_aggregate or index >= (type.count if type.kind == ARRAY else len(type.fields)):
            raise Error(f"{type_text(type)} has no member {index}")
        type = type.fields[0 if type.kind == ARRAY else index]
    return type


def member_access(args: list[Value], indices: list[int]) -> Value:
    """An extractvalue, or with a second argument an insertvalue."""
    whole = args[0].type
    member = member_type(whole, indices)
    value = Value(ir.EXTRACTVALUE, member, args) if len(args) == 1 else Value(ir.INSERTVALUE, whole, args)
    value.indices = indices
    return value


def compare_exchange(pointer: Value, expected: Value, new: Value) -> Value:
    value = Value(ir.CMPXCHG, types.struct_type([expected.type, I1]), [pointer, expected, new])
    value.align = atomic_align(expected.type)
    return value


def invoke_branch(normal: Block, unwind: Block) -> Value:
    """What follows the call of an invoke. Nothing throws on a GPU; the other edge only keeps phis as they are."""
    branch = Value(ir.BR, types.VOID_TYPE, [Value(ir.CONST_INT, I1, NO_VALUES, 1)])
    branch.blocks = [normal, unwind]
    return branch


def landing_pad(type: Type) -> Value:
    return Value(ir.FREEZE, type, [Value(ir.POISON, type, NO_VALUES)])


def defined(value: Value) -> Value:
    return value.args[0] if value.op == FORWARD else value


def resolve_forward(users: list[Value]) -> None:
    for user in users:
        args = user.args
        for index in range(len(args)):
            if args[index].op == FORWARD:
                args[index] = args[index].args[0]


def range_text(type: Type, low: int, high: int) -> str:
    """The argument of a range attribute, whose bounds are signed."""
    half = 1 << (type.bits - 1)
    return f"{type_text(type)} {(low + half) % (2 * half) - half}, {(high + half) % (2 * half) - half}"


def unnamed_global(ordinal: int) -> str:
    return f"__unnamed_{ordinal}"


def set_linkage(value: Global, linkage: str, visibility: str, dso_local: bool) -> None:
    value.linkage = linkage
    value.visibility = visibility
    value.dso_local = dso_local or is_local(value) or (visibility != "default" and linkage != "extern_weak")


def is_local(value: Global) -> bool:
    return value.linkage == "private" or value.linkage == "internal"

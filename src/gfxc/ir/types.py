"""IR types, with their layout under the amdgcn data layout.

Scalars, pointers and vectors are interned, so `is` compares them. Aggregates are not, or a
long-lived process would keep every module's structs: compare those with `same_type`.
"""

from __future__ import annotations

from typing import Final

from gfxc.ir.quoting import name_text

# Kinds. HALF to FP128 are the floats; INT to POINTER are the scalars.
VOID: Final = 0
INT: Final = 1
HALF: Final = 2
BFLOAT: Final = 3
FLOAT: Final = 4
DOUBLE: Final = 5
FP128: Final = 6
POINTER: Final = 7
VECTOR: Final = 8
ARRAY: Final = 9
STRUCT: Final = 10
FUNCTION: Final = 11
LABEL: Final = 12
METADATA: Final = 13
TOKEN: Final = 14

# Address spaces.
FLAT: Final = 0
GLOBAL: Final = 1
REGION: Final = 2
LOCAL: Final = 3
CONSTANT: Final = 4
PRIVATE: Final = 5
CONSTANT_32BIT: Final = 6
BUFFER_POINTER: Final = 7
BUFFER_RESOURCE: Final = 8
BUFFER_STRIDED: Final = 9

_POINTER_BITS: Final = {2: 32, 3: 32, 5: 32, 6: 32, 7: 160, 8: 128, 9: 192}


def memory_space(space: int) -> int:
    """Address spaces that have no meaning of their own are global memory."""
    return GLOBAL if space > BUFFER_STRIDED else space


def is_fat(space: int) -> bool:
    """Whether a pointer is an offset, for BUFFER_STRIDED an index, and a buffer resource, from its low bits up."""
    return space == BUFFER_POINTER or space == BUFFER_STRIDED


class Type:
    def __init__(self, kind: int, bits: int, align: int) -> None:
        self.kind = kind
        self.bits = bits  # of a scalar or a whole vector; 0 for the rest
        self.align = align
        self.store_size = (bits + 7) >> 3
        self.size = align_up(self.store_size, align)  # the stride in an array
        self.count = 1  # elements of a vector or an array
        self.space = 0  # of a pointer
        self.fields: list[Type] = []  # of a struct; the element of a vector or array; result, then parameters
        self.offsets: list[int] = []  # of a struct's fields
        self.packed = False
        self.vararg = False
        self.name = ""  # of a named struct
        self.depth = 0  # of nested aggregates
        self.parts = 1  # of an aggregate: itself and its members at every depth
        self.nodes = 1  # in its definition, with every name expanded
        self.sized = bits > 0  # whether memory can hold it

    @property
    def element(self) -> Type:
        return self.fields[0]

    @property
    def scalar(self) -> Type:
        """A vector's element, or the type itself."""
        return self.fields[0] if self.kind == VECTOR else self

    @property
    def is_float(self) -> bool:
        return HALF <= self.kind <= FP128

    @property
    def is_aggregate(self) -> bool:
        return self.kind == ARRAY or self.kind == STRUCT

    def __repr__(self) -> str:
        return type_text(self)


def align_up(size: int, align: int) -> int:
    return (size + align - 1) // align * align


def _natural_align(bits: int) -> int:
    align = 1
    while align * 8 < bits:
        align *= 2
    return align


_ints: Final[dict[int, Type]] = {}
_pointers: Final[dict[int, Type]] = {}
_vectors: Final[dict[tuple[Type, int], Type]] = {}


def int_type(bits: int) -> Type:
    known = _ints.get(bits)
    if known is not None:
        return known
    return _ints.setdefault(bits, Type(INT, bits, min(_natural_align(bits), 8)))


def pointer_type(space: int) -> Type:
    known = _pointers.get(space)
    if known is not None:
        return known
    bits = _POINTER_BITS.get(space, 64)
    made = Type(POINTER, bits, _natural_align(bits))
    made.space = space
    return _pointers.setdefault(space, made)


def vector_type(element: Type, count: int) -> Type:
    known = _vectors.get((element, count))
    if known is not None:
        return known
    made = Type(VECTOR, element.bits * count, _natural_align(element.bits * count))
    made.count = count
    made.fields = [element]
    return _vectors.setdefault((element, count), made)


def array_type(element: Type, count: int) -> Type:
    made = Type(ARRAY, 0, element.align)
    made.count = count
    made.fields = [element]
    made.size = made.store_size = element.size * count
    made.depth = element.depth + 1
    made.sized = element.sized
    made.nodes += element.nodes
    made.parts += element.parts * count
    return made


def struct_type(fields: list[Type], packed: bool = False) -> Type:
    made = Type(STRUCT, 0, 1)
    made.fields = fields
    made.packed = packed
    made.sized = True
    end = 0
    for field in fields:
        made.depth = max(made.depth, field.depth + 1)
        made.sized = made.sized and field.sized
        made.parts += field.parts
        made.nodes += field.nodes
        if not packed:
            end = align_up(end, field.align)
            made.align = max(made.align, field.align)
        made.offsets.append(end)
        end += field.size
    made.size = made.store_size = align_up(end, made.align)
    return made


def opaque_type(name: str) -> Type:
    made = Type(STRUCT, 0, 1)
    made.name = name
    return made


def function_type(result: Type, parameters: list[Type], vararg: bool = False) -> Type:
    made = Type(FUNCTION, 0, 1)
    made.fields = [result, *parameters]
    made.vararg = vararg
    return made


def with_element(shape: Type, element: Type) -> Type:
    """`element`, or a vector of it as long as `shape`."""
    return vector_type(element, shape.count) if shape.kind == VECTOR else element


def same_type(a: Type, b: Type) -> bool:
    if a is b:
        return True
    if a.kind != b.kind or not ARRAY <= a.kind <= FUNCTION:
        return False
    if a.count != b.count or a.packed != b.packed or a.vararg != b.vararg or len(a.fields) != len(b.fields):
        return False
    return all(same_type(x, y) for x, y in zip(a.fields, b.fields, strict=True))


_NAMES: Final = {
    VOID: "void", HALF: "half", BFLOAT: "bfloat", FLOAT: "float", DOUBLE: "double", FP128: "fp128",
    LABEL: "label", METADATA: "metadata", TOKEN: "token",
}  # fmt: skip


def type_text(type: Type) -> str:
    kind = type.kind
    if kind == INT:
        return f"i{type.bits}"
    if kind == POINTER:
        return f"ptr addrspace({type.space})" if type.space else "ptr"
    if kind == VECTOR:
        return f"<{type.count} x {type_text(type.element)}>"
    if kind == ARRAY:
        return f"[{type.count} x {type_text(type.element)}]"
    if kind == STRUCT:
        return "%" + name_text(type.name) if type.name else struct_body_text(type)
    if kind == FUNCTION:
        parameters = [type_text(field) for field in type.fields[1:]] + (["..."] if type.vararg else [])
        return f"{type_text(type.fields[0])} ({', '.join(parameters)})"
    return _NAMES[kind]


def struct_body_text(type: Type) -> str:
    body = "{ " + ", ".join([type_text(field) for field in type.fields]) + " }" if type.fields else "{}"
    return f"<{body}>" if type.packed else body


VOID_TYPE: Final = Type(VOID, 0, 1)
LABEL_TYPE: Final = Type(LABEL, 0, 1)
METADATA_TYPE: Final = Type(METADATA, 0, 1)
TOKEN_TYPE: Final = Type(TOKEN, 0, 1)
I1: Final = int_type(1)
I8: Final = int_type(8)
I16: Final = int_type(16)
I32: Final = int_type(32)
I64: Final = int_type(64)
F16: Final = Type(HALF, 16, 2)
BF16: Final = Type(BFLOAT, 16, 2)
F32: Final = Type(FLOAT, 32, 4)
F64: Final = Type(DOUBLE, 64, 8)
F128: Final = Type(FP128, 128, 16)

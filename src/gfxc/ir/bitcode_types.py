"""Reads the type table of bitcode."""

from __future__ import annotations

from typing import Final

from gfxc.errors import Error
from gfxc.ir import build, types
from gfxc.ir.bitstream import END_OF_BLOCK, Bitstream, text
from gfxc.ir.types import Type

_COUNT: Final = 1
_OPAQUE: Final = 6
_INTEGER: Final = 7
_TYPED_POINTER: Final = 8
_ARRAY: Final = 11
_VECTOR: Final = 12
_LITERAL_STRUCT: Final = 18
_NAME: Final = 19
_NAMED_STRUCT: Final = 20
_FUNCTION: Final = 21
_POINTER: Final = 25
_TARGET: Final = 26
_BYTE: Final = 27
_SIMPLE: Final = {
    2: types.VOID_TYPE, 3: types.F32, 4: types.F64, 5: types.LABEL_TYPE, 10: types.F16, 14: types.F128,
    16: types.METADATA_TYPE, 22: types.TOKEN_TYPE, 23: types.BF16,
}  # fmt: skip


def read_types(stream: Bitstream, table: list[Type]) -> None:
    name = ""
    while (code := stream.next_record()) != END_OF_BLOCK:
        if code == _NAME:
            name = text(stream.operands)
        elif code == _OPAQUE or code == _NAMED_STRUCT:
            type = types.opaque_type("") if code == _OPAQUE else _type(_LITERAL_STRUCT, stream.operands, table)
            type.name = name or f"unnamed.{len(table)}"
            table.append(type)
            name = ""
        elif code == _TARGET:
            table.append(build.target_type(name))
            name = ""
        elif code != _COUNT:
            table.append(_type(code, stream.operands, table))


def _members(numbers: list[int], table: list[Type]) -> list[Type]:
    """Only a struct that is reached through a typed pointer can be used before it is defined."""
    return [table[number] if number < len(table) else types.opaque_type("later") for number in numbers]


def _type(code: int, operands: list[int], table: list[Type]) -> Type:
    if code in _SIMPLE:
        return _SIMPLE[code]
    if code == _INTEGER or code == _BYTE:
        return build.checked_int(operands[0])
    if code == _POINTER or code == _TYPED_POINTER:
        return build.checked_pointer(operands[0 if code == _POINTER else 1])
    if code == _ARRAY:
        return build.checked_aggregate(types.array_type(_members(operands[1:], table)[0], operands[0]))
    if code == _VECTOR:
        if any(operands[2:]):
            raise Error("scalable vectors are not supported")
        return build.checked_vector(table[operands[1]], operands[0])
    if code == _LITERAL_STRUCT:
        return build.checked_aggregate(types.struct_type(_members(operands[1:], table), operands[0] != 0))
    if code == _FUNCTION:
        members = _members(operands[1:], table)
        return build.checked_function(members[0], members[1:], operands[0] != 0)
    raise Error(f"the type with code {code} is not supported")

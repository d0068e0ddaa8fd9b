"""Checks of the attributes, metadata and assembly constraints that passes rely on."""

from __future__ import annotations

from gfxc.errors import Error
from gfxc.ir import opcodes as ir
from gfxc.ir.types import INT, POINTER, STRUCT, VOID, Type, type_text
from gfxc.ir.values import NO_ATTRIBUTES, Attributes, Call, Value


def check_attributes(attributes: Attributes, type: Type) -> None:
    """Of a parameter or a result."""
    if attributes is NO_ATTRIBUTES:
        return
    if attributes.has("byval") or attributes.has("byref") or attributes.has("sret"):
        pointee = attributes.type
        if type.kind != POINTER or pointee is None or not pointee.sized:
            raise Error("byval, byref and sret need a pointer to a type with a size")
    if attributes.has("range"):
        if type.scalar.kind != INT or not attributes.get("range").startswith(f"i{type.scalar.bits} "):
            raise Error(f"range({attributes.get('range')}) does not apply to {type_text(type)}")


def check_range_metadata(value: Value) -> None:
    node = value.attached("range")
    if node is None:
        return
    type = value.type.scalar
    fits = type.kind == INT and len(node.items) > 0 and len(node.items) % 2 == 0
    for item in node.items:
        bound = None if item is None else item.value
        fits = fits and bound is not None and bound.op == ir.CONST_INT and bound.type is type
    if not fits:
        raise Error(f"!range must hold pairs of integer constants of type {type_text(type)}")


def check_constraints(constraints: str, call: Call) -> None:
    outputs = 0
    inputs = 0
    for constraint in constraints.split(",") if constraints else []:
        if constraint.startswith("=") and "*" not in constraint:
            outputs += 1
        elif not constraint.startswith("~"):
            inputs += 1
    results = len(call.type.fields) if call.type.kind == STRUCT else 0 if call.type.kind == VOID else 1
    if outputs != results or inputs != len(call.args) - 1:
        raise Error(
            f"the constraints name {outputs} outputs and {inputs} inputs, "
            f"but the call has {results} and {len(call.args) - 1}"
        )

"""Checks of the attributes, metadata and assembly constraints that passes rely on."""

from __future__ import annotations

from typing import Final

from gfxc.errors import Error
from gfxc.ir import opcodes as ir
from gfxc.ir.floats import infinity
from gfxc.ir.types import F32, I32, INT, POINTER, STRUCT, VOID, Type, type_text
from gfxc.ir.values import NO_ATTRIBUTES, Attributes, Call, Value

# The fewest and the most numbers that each takes, and an example.
_NUMERIC_ATTRIBUTES: Final = {
    "amdgpu-flat-work-group-size": (2, 2, "1,256"),
    "amdgpu-waves-per-eu": (1, 2, "2,4"),
    "amdgpu-max-num-workgroups": (3, 3, "8,1,1"),
    "amdgpu-gds-size": (1, 1, "256"),
    "amdgpu-32bit-address-high-bits": (1, 1, "0xffff8000"),
}
_DENORMAL_MODES: Final = ("", "ieee", "preserve-sign", "positive-zero", "dynamic")


def check_function_attributes(attributes: Attributes) -> None:
    for key, (fewest, most, example) in _NUMERIC_ATTRIBUTES.items():
        if attributes.has(key) and not fewest <= len(attributes.integers(key)) <= most:
            raise Error(f'"{key}" must be like "{example}", not {attributes.get(key)[:40]!r}')
    for key in ("denormal-fp-math", "denormal-fp-math-f32"):
        results, _, inputs = attributes.get(key).partition(",")
        if results not in _DENORMAL_MODES or inputs not in _DENORMAL_MODES:
            modes = ", ".join(_DENORMAL_MODES[1:])
            raise Error(f'"{key}" must be one or two of {modes}, not {attributes.get(key)[:40]!r}')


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


def check_metadata(value: Value) -> None:
    """The kinds that let code be less careful. Of other kinds, what has the wrong shape is passed over."""
    _check_ranges(value, "range", value.type.scalar)
    _check_ranges(value, "noalias.addrspace", I32)
    node = value.attached("fpmath")
    if node is not None:
        item = node.items[0] if len(node.items) == 1 else None
        ulps = None if item is None else item.value
        if ulps is None or ulps.type is not F32 or not 0 < ulps.imm < infinity(F32):
            raise Error("!fpmath must hold one positive float")


def _check_ranges(value: Value, kind: str, type: Type) -> None:
    node = value.attached(kind)
    if node is None:
        return
    fits = type.kind == INT and len(node.items) > 0 and len(node.items) % 2 == 0
    for item in node.items:
        bound = None if item is None else item.value
        fits = fits and bound is not None and bound.op == ir.CONST_INT and bound.type is type
    if not fits:
        raise Error(f"!{kind} must hold pairs of integer constants of type {type_text(type)}")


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

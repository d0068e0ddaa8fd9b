"""The text of constants, flags, attributes and metadata."""

from __future__ import annotations

from typing import Final

from gfxc.ir import floats, types
from gfxc.ir import opcodes as ir
from gfxc.ir.quoting import name_text, quoted, quoted_bytes
from gfxc.ir.spelling import (
    ATTRIBUTES,
    FLAGS,
    FLOAT_PREDICATE_NAMES,
    INT_PREDICATE_NAMES,
    TYPE_ATTRIBUTES,
    mask_names,
    opcode_name,
)
from gfxc.ir.types import Type, type_text
from gfxc.ir.values import Attributes, Global, InlineAsm, Metadata, Value

# LLVM sorts attributes by group (without an argument, with a type, with a number, with a range), then by its own names.
_SORT_NAMES: Final = {"zeroext": "zext", "signext": "sext", "nonnull": "nozz", "alignstack": "stackalignment"}
# The kinds that LLVM prints first, in its order
_KINDS: Final = (
    "tbaa prof fpmath range tbaa.struct invariant.load alias.scope noalias nontemporal llvm.mem.parallel_loop_access "
    "nonnull dereferenceable dereferenceable_or_null make.implicit unpredictable invariant.group align llvm.loop"
).split()


def flags_text(flags: int) -> str:
    return " ".join(mask_names(flags, FLAGS)) if flags else ""


def predicate_text(value: Value) -> str:
    if value.op == ir.ICMP:
        return INT_PREDICATE_NAMES[value.imm]
    return FLOAT_PREDICATE_NAMES[value.imm] if value.op == ir.FCMP else ""


def mask_text(indices: list[int]) -> str:
    if max(indices) < 0:
        mask = "poison"
    elif min(indices) == 0 and max(indices) == 0:
        mask = "zeroinitializer"
    else:
        mask = "<" + ", ".join(["i32 poison" if index < 0 else f"i32 {index}" for index in indices]) + ">"
    return f"<{len(indices)} x i32> {mask}"


def float_text(pattern: int, type: Type) -> str:
    sign = "-" if pattern >> (type.bits - 1) else "+"
    payload = (pattern & ((1 << (type.bits - 1)) - 1)) - floats.infinity(type)
    quiet = 1 << (floats.fraction_bits(type) - 1)
    if payload == 0 or payload == quiet:
        return sign + ("qnan" if payload else "inf")
    if payload > 0:
        return f"{sign}{'nan' if payload & quiet else 'snan'}(0x{payload & (quiet - 1):X})"
    magnitude = payload + floats.infinity(type)
    digits, power = _six_digits(magnitude, type)
    if floats.round_decimal(int(digits), power - 5, type) == magnitude:
        return f"{sign.strip('+')}{digits[0]}.{digits[1:]}0e{'-' if power < 0 else '+'}{abs(power):02}"
    return "f0x" + format(pattern, "X").zfill(type.bits // 4)


def _six_digits(magnitude: int, type: Type) -> tuple[str, int]:
    """The digits and the power of ten of the first. LLVM cuts to about 20 bits before it rounds, and so do we."""
    if magnitude == 0:
        return "000000", 0
    number, exponent = floats.split(magnitude, type)
    zeros = (number & -number).bit_length() - 1
    exponent += zeros
    number = number >> zeros << max(exponent, 0)
    power = min(exponent, 0)
    number *= 5**-power
    cut = max(number.bit_length() - 20, 0) * 59 // 196
    digits = str(number // 10**cut)
    rounded = str((int(digits.ljust(7, "0")[:7]) + 5) // 10)
    return rounded[:6], power + cut + len(digits) + len(rounded) - 7


def typed_constant_text(value: Value) -> str:
    return f"{type_text(value.type)} {constant_text(value)}"


def constant_text(value: Value) -> str:
    op = value.op
    type = value.type
    if op == ir.CONST_INT:
        if type.kind == types.POINTER:
            return f"inttoptr (i{type.bits} {value.imm} to {type_text(type)})" if value.imm else "null"
        if type is types.I1:
            return "true" if value.imm else "false"
        return str(value.imm - (value.imm >> (type.bits - 1) << type.bits))
    if op == ir.CONST_FLOAT:
        return float_text(value.imm, type)
    if op == ir.CONST_ZERO:
        return "none" if type.kind == types.TOKEN else "zeroinitializer"
    if op == ir.CONST_BYTES:
        return "c" + quoted_bytes(value.name.encode("latin-1"))
    if op == ir.UNDEF or op == ir.POISON:
        return "undef" if op == ir.UNDEF else "poison"
    if isinstance(value, Global):
        return "@" + name_text(value.name)
    if isinstance(value, InlineAsm):
        return f"asm {'sideeffect ' if value.has_side_effects else ''}{quoted(value.text)}, {quoted(value.constraints)}"
    members = [typed_constant_text(member) for member in value.args]
    return _aggregate_text(value, members) if op == ir.CONST_AGGREGATE else _expression_text(value, members)


def _aggregate_text(value: Value, members: list[str]) -> str:
    type = value.type
    listed = ", ".join(members)
    if type.kind == types.VECTOR:
        is_number = value.args[0].op <= ir.CONST_FLOAT and type.element.kind != types.POINTER
        return f"splat ({members[0]})" if is_number and members.count(members[0]) == len(members) else f"<{listed}>"
    if type.kind == types.ARRAY:
        return f"[{listed}]"
    return f"<{{ {listed} }}>" if type.packed else f"{{ {listed} }}"


def _expression_text(value: Value, members: list[str]) -> str:
    if ir.TRUNC <= value.op <= ir.ADDRSPACECAST:
        members = [f"{members[0]} to {type_text(value.type)}"]
    elif value.item_type is not None:
        members.insert(0, type_text(value.item_type))
    elif value.op == ir.SHUFFLEVECTOR:
        members.append(mask_text(value.indices))
    words = [word for word in (opcode_name(value.op), flags_text(value.flags), predicate_text(value)) if word]
    return f"{' '.join(words)} ({', '.join(members)})"


def attributes_text(attributes: Attributes) -> str:
    entries: list[tuple[int, str, str]] = []
    for key, argument in attributes.values.items():
        order = _SORT_NAMES.get(key, key)
        if key not in ATTRIBUTES:
            key = key.strip('"')
            entries.append((4, key, f"{quoted(key)}={quoted(argument)}" if argument else quoted(key)))
        elif key in TYPE_ATTRIBUTES and attributes.type is not None:
            entries.append((1, order, f"{key}({type_text(attributes.type)})"))
        elif not argument:
            entries.append((0, order, key))
        else:
            text = f"align {argument}" if key == "align" else f"{key}({argument})"
            if key == "alignstack":
                text = f"{key}={argument}"
            entries.append((3 if key == "range" or key == "initializes" else 2, order, text))
    return " ".join([entry[2] for entry in sorted(entries)])


class Slots:
    """Numbers attribute groups and metadata nodes in the order that they are first printed."""

    def __init__(self) -> None:
        self.groups: dict[str, int] = {}
        self.nodes: dict[Metadata, int] = {}

    def group(self, attributes: Attributes) -> str:
        if not attributes.values:
            return ""
        return f"#{self.groups.setdefault(attributes_text(attributes), len(self.groups))}"

    def attachments(self, value: Value, separator: str) -> str:
        attached = value.metadata
        if attached is None:
            return ""
        kinds = [kind for kind in _KINDS if kind in attached] + sorted([k for k in attached if k not in _KINDS])
        return "".join([f"{separator}!{k} {self.metadata(attached[k])}" for k in kinds if not attached[k].kind])

    def metadata(self, node: Metadata | None) -> str:
        if node is None or node.kind:
            return "null"
        if node.is_string:
            return "!" + quoted(node.text)
        if node.value is not None:
            return typed_constant_text(node.value)
        work = [node]
        while work:
            next = work.pop()
            if next not in self.nodes:
                self.nodes[next] = len(self.nodes)
                for item in reversed(next.items):
                    if item is not None and not item.kind and not item.is_string and item.value is None:
                        work.append(item)
        return f"!{self.nodes[node]}"

    def definitions(self) -> list[str]:
        lines = [f"attributes #{number} = {{ {text} }}" for text, number in self.groups.items()]
        for node, number in self.nodes.items():
            items = ", ".join([self.metadata(item) for item in node.items])
            lines.append(f"!{number} = {'distinct ' if node.distinct else ''}!{{{items}}}")
        return lines

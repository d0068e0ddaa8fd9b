"""Definitions for the functions that a module only declares, so that its calls can be run.

Such a function may do anything. Each stand-in adds every element of its arguments to a sum of its own, which is
compared like any other variable, and returns constants. The stand-ins are a module and a code object apart.
"""

from __future__ import annotations

from random import Random

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.print_values import attributes_text
from gfxc.ir.quoting import name_text
from gfxc.ir.types import Type
from gfxc.ir.values import Attributes, Call, Function, Module
from gfxc.target.processors import Target
from gfxc.verify.convention import CONVENTIONS, has_16_bit_values, pointee
from gfxc.verify.planes import leaves
from gfxc.verify.spans import FORMATS

_MOST_BYTES = 1024  # of an argument or a result


def stand_in_text(module: Module, target: Target, is_foreign: bool) -> str:
    """Nothing if there are none."""
    calls = [value for each in module.functions for block in each.body for value in block.instructions]
    restricted = {each.args[-1] for each in calls if isinstance(each, Call) and _is_restricted(each.attributes)}
    named = {operand for value in calls for operand in value.args if operand.op == ir.FUNCTION_ADDRESS}
    texts = [
        _definition(each)
        for each in module.functions
        if each in named and each not in restricted and _can_stand_in(each)
        if not (is_foreign and not target.has("alu16") and has_16_bit_values(each))
    ]
    return "\n".join(texts)


def _is_restricted(attributes: Attributes) -> bool:
    return attributes.has("memory") or attributes.has("noreturn")


def _can_stand_in(function: Function) -> bool:
    passed = [pointee(each) or each.type for each in function.arguments]
    passed += [function.result_type] * (function.result_type.kind != types.VOID)
    return (
        not (function.body or function.intrinsic or function.value_type.vararg or _is_restricted(function.attributes))
        and function.convention in CONVENTIONS
        and function.linkage == "external"
        and not any(each.attributes.has("returned") for each in function.arguments)
        and all(each.size <= _MOST_BYTES for each in passed)
        and all(leaf.scalar.bits <= 64 for each in passed for _, leaf in leaves(each))
    )


def _spelt(type: Type) -> str:
    """Without the names of structures, which the stand-ins' module lacks."""
    if type.kind == types.ARRAY:
        return f"[{type.count} x {_spelt(type.element)}]"
    if type.kind != types.STRUCT:
        return str(type)
    fields = f"{{{', '.join(_spelt(each) for each in type.fields)}}}"
    return f"<{fields}>" if type.packed else fields


def _attributes(attributes: Attributes) -> str:
    text = attributes_text(attributes)
    return text if attributes.type is None else text.replace(f"({attributes.type})", f"({_spelt(attributes.type)})")


def _definition(function: Function) -> str:
    lines: list[str] = []
    sums, count = f"@{name_text(function.name + '.arguments')}", 0

    def emit(text: str) -> str:
        lines.append(f"%v{len(lines)} = {text}")
        return f"%v{len(lines) - 1}"

    def add(value: str, type: Type) -> None:
        nonlocal count
        if type.kind == types.VECTOR:
            for index in range(type.count):
                add(emit(f"extractelement {type} {value}, i32 {index}"), type.element)
        elif type.is_aggregate:
            for index, member in enumerate(_members(type)):
                add(emit(f"extractvalue {_spelt(type)} {value}, {index}"), member)
        else:
            value = emit(f"{'ptrtoint' if type.kind == types.POINTER else 'bitcast'} {type} {value} to i{type.bits}")
            value = value if type.bits == 64 else emit(f"zext i{type.bits} {value} to i64")
            place = emit(f"getelementptr i64, ptr addrspace(1) {sums}, i32 {count}")
            emit(f'atomicrmw add ptr addrspace(1) {place}, i64 {value} syncscope("agent") monotonic')
            count += 1

    add("1", types.I32)  # counts the calls
    for each in function.arguments:
        type, value = pointee(each), f"%a{each.imm}"
        add(emit(f"load {_spelt(type)}, {each.type} {value}, align 1") if type else value, type or each.type)
    result = function.result_type
    lines.append("ret void" if result.kind == types.VOID else f"ret {_constant(result, Random(function.name))}")
    parameters = ", ".join(f"{_spelt(a.type)} {_attributes(a.attributes)} %a{a.imm}" for a in function.arguments)
    head = f"{function.convention} {_attributes(function.result_attributes)} {_spelt(result)}"
    return "\n".join(
        [
            f"{sums} = addrspace(1) global [{count} x i64] zeroinitializer",
            f"define {head} @{name_text(function.name)}({parameters}) {{",
            *lines,
            "}",
        ]
    )


def _members(type: Type) -> list[Type]:
    return type.fields if type.kind == types.STRUCT else [type.element] * type.count


def _constant(type: Type, random: Random) -> str:
    if type.kind == types.POINTER:
        return f"{type} null"
    if type.kind == types.INT:
        return f"{type} {random.randrange(1 << min(type.bits, 7))}"
    if type.kind in FORMATS:
        return f"{type} {random.randrange(-64, 64) / 4}"
    members = ", ".join(_constant(each, random) for each in _members(type))
    brackets = "<>" if type.kind == types.VECTOR else "[]" if type.kind == types.ARRAY else "{}"
    text = f"{brackets[0]}{members}{brackets[1]}"
    return f"{_spelt(type)} {f'<{text}>' if type.packed else text}"

"""What is known of each intrinsic, from intrinsics.tbl. A row is parsed when it is first asked for."""

from __future__ import annotations

import os
from typing import Final, final

import gfxc.ir
from gfxc.errors import Error
from gfxc.ir import types
from gfxc.ir.intrinsic_rules import signature_fault
from gfxc.ir.types import INT, POINTER, STRUCT, VECTOR, Type, type_text
from gfxc.ir.values import Function

_TABLE_PATH: Final = os.path.join(gfxc.ir.__path__[0], "intrinsics.tbl")
_OVERLOADS: Final = ("any", "int", "float", "ptr")
_MAX_NAME_PARTS: Final = 10


@final
class Intrinsic:
    def __init__(self, row: list[str]) -> None:
        self.name = row[0]
        self.touches_memory = "n" not in row[1]
        self.writes_memory = self.touches_memory and "r" not in row[1]  # or has another effect
        self.is_convergent = "c" in row[1]
        self.is_speculatable = "s" in row[1]
        self.is_variadic = row[-1] == "..."
        patterns = row[2:-1] if self.is_variadic else row[2:]
        self.results = patterns[0].strip("{}").split(",")
        self.parameters = [pattern.rstrip("!") for pattern in patterns[1:]]
        self.immediates = [index for index, pattern in enumerate(patterns[1:]) if pattern.endswith("!")]
        self.is_overloaded = any(pattern.startswith(_OVERLOADS) for pattern in self.results + self.parameters)


_table_text: Final[list[str]] = []
_parsed: Final[dict[str, Intrinsic]] = {}


def _table() -> str:
    if not _table_text:
        with open(_TABLE_PATH, "rb") as file:
            _table_text.append(file.read().decode().partition("# Derived")[2])
    return _table_text[0]


def _first_row_from(name: str) -> str:
    """A binary search of the sorted text."""
    table = _table()
    low = 0  # both rest on newlines
    high = len(table) - 1
    while low < high:
        start = table.rfind("\n", low, (low + high) // 2 + 1)
        end = table.find("\n", start + 1)
        if table[start + 1 : end] < name:
            low = end
        else:
            high = start
    return table[low + 1 : table.find("\n", low + 1)]


def find(name: str) -> Intrinsic | None:
    """By `Call.intrinsic`: the name without "llvm." and suffixes."""
    known = _parsed.get(name)
    if known is None:
        row = _first_row_from(name).split(" ")
        if name and row[0] == name:
            known = _parsed.setdefault(name, Intrinsic(row))
    return known


def is_pure(name: str) -> bool:
    """Whether the result depends only on the arguments and on which work-item asks, and nothing else happens."""
    intrinsic = find(name)
    return intrinsic is not None and not intrinsic.touches_memory and not intrinsic.is_convergent


def is_convergent(name: str) -> bool:
    intrinsic = find(name)
    return intrinsic is not None and intrinsic.is_convergent


def nearest_name(name: str) -> str:
    """The intrinsic that a name with or without suffixes may be a misspelling of, or ""."""
    from difflib import get_close_matches

    parts = name[:200].split(".")
    while len(parts) > 1 and parts[-1][:1] in "vpif" and parts[-1][1:2].isdigit():
        parts.pop()
    close = get_close_matches(".".join(parts), [row.partition(" ")[0] for row in _table().split("\n")], 1, 0.7)
    return close[0] if close else ""


def _named(name: str) -> Intrinsic:
    """As in LLVM, the longest match counts, and whatever follows an overloaded name is ignored."""
    parts = name.split(".")
    for count in range(min(len(parts), _MAX_NAME_PARTS), 0, -1):
        intrinsic = find(".".join(parts[:count]))
        if intrinsic is not None and (intrinsic.is_overloaded or count == len(parts)):
            return intrinsic
    if name.startswith("amdgcn.image."):
        raise Error(f"image instructions are not supported: 'llvm.{name}'")
    nearest = nearest_name(name)
    raise Error(f"unknown intrinsic 'llvm.{name}'" + (f"; did you mean 'llvm.{nearest}'?" if nearest else ""))


def declare(name: str, signature: Type) -> Function:
    """The declaration for a call to "llvm." + name, with the suffixes that the signature gives it."""
    intrinsic = _named(name)
    result = signature.fields[0]
    results = result.fields if len(intrinsic.results) > 1 and result.kind == STRUCT else [result]
    count = len(intrinsic.parameters)
    parameters = signature.fields[1 : count + 1] if intrinsic.is_variadic else signature.fields[1:]
    title = f"'llvm.{intrinsic.name}'"
    if len(parameters) != count:
        raise Error(f"{title} takes {count} argument{'' if count == 1 else 's'}, not {len(parameters)}")
    if len(results) != len(intrinsic.results):
        raise Error(f"{title} returns a struct of {len(intrinsic.results)} members, not {type_text(result)}")
    patterns = intrinsic.results + intrinsic.parameters
    actual = results + parameters
    overloads = [actual[index] for index in range(len(actual)) if patterns[index].startswith(_OVERLOADS)]
    for index in range(len(actual)):
        wanted = _mismatch(patterns[index], actual[index], overloads)
        if wanted:
            what = "the result" if index < len(results) else f"argument {index - len(results) + 1}"
            raise Error(f"{what} of {title} must be {wanted}, not {type_text(actual[index])}")
    fault = signature_fault(intrinsic.name, signature) if overloads else ""
    if fault:
        raise Error(f"{title} {fault}, but is called as {type_text(signature)}")
    function = Function(".".join(["llvm", intrinsic.name] + [suffix(type) for type in overloads]), signature)
    function.intrinsic = intrinsic.name
    if intrinsic.is_variadic:
        function.value_type = types.function_type(result, parameters, True)
    return function


def _mismatch(pattern: str, type: Type, overloads: list[Type]) -> str:
    """What the type should have been, or "" if it fits."""
    if pattern.startswith(_OVERLOADS):
        element, _, shape = pattern.partition("-")
        kind = type.scalar.kind
        fits = (
            kind == INT if element == "int"
            else kind == POINTER if element == "ptr"
            else type.scalar.is_float if element == "float"
            else kind != types.VOID and kind != types.METADATA
        )  # fmt: skip
        if fits and (not shape or (type.kind == VECTOR) == (shape == "vector")):
            return ""
        noun = {"any": "a", "int": "an integer", "float": "a floating-point", "ptr": "a pointer"}[element]
        return noun + (" vector" if shape == "vector" else " value")
    if pattern.startswith("$"):
        pattern = _dependent(overloads[int(pattern[1])], pattern[2:])
    return "" if suffix(type) == pattern else pattern


def _dependent(base: Type, rule: str) -> str:
    if rule == ".element":
        return suffix(base.scalar)
    if rule.startswith("*"):
        return f"v{base.count}{rule[1:]}" if base.kind == VECTOR else rule[1:]
    if rule.startswith("/"):
        return f"v{base.count // int(rule[1:])}{suffix(base.scalar)}"
    return suffix(base)


def suffix(type: Type) -> str:
    """A type as the names of intrinsics spell it."""
    kind = type.kind
    if kind == VECTOR or kind == types.ARRAY:
        return f"{'v' if kind == VECTOR else 'a'}{type.count}{suffix(type.element)}"
    if kind == POINTER:
        return f"p{type.space}"
    if type.is_float:
        return "bf16" if kind == types.BFLOAT else f"f{type.bits}"
    if kind == STRUCT:
        return f"s_{type.name}s" if type.name else "sl_" + "".join([suffix(field) for field in type.fields]) + "s"
    return type_text(type)

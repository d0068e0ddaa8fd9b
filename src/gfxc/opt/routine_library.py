"""The routines in library/*.ll, each read when it is first needed.

The files are IR with two additions. `$T` is the type that a routine computes in, `$N` that of its integer exponent,
and any other `$name` is a constant that a line `$name.flavour = text` gives. And a name stands for its first variant
among a list of flavours: with half and float, @reduce is @reduce.half if there is one, else @reduce.float, else
@reduce itself.
"""

from __future__ import annotations

import os
from typing import Final

import gfxc.opt
from gfxc.ir.parser import parse_module
from gfxc.ir.values import Call, Function
from gfxc.opt.effects import remove_dead_code
from gfxc.opt.inline import inline_calls, signatures_agree
from gfxc.opt.shape import shape_cfg
from gfxc.opt.simplify import simplify

_FOLDER: Final = os.path.join(gfxc.opt.__path__[0], "library")
_FILES: Final = ("shared.ll", "derived.ll", "exponentials.ll", "trigonometry.ll", "division.ll")

_texts: Final[dict[str, str]] = {}  # of definitions and constants, by "@name" or "$name"
_routines: Final[dict[str, Function]] = {}


def routine(name: str, type: str, flavours: list[str], exponent: str = "i32") -> Function:
    """A function that calls only intrinsics. It is shared, so do not change it."""
    key = " ".join([name, type, exponent] + flavours)
    return _routines.get(key) or _routines.setdefault(key, _load(name, type, flavours, exponent))


def _read_texts() -> dict[str, str]:
    texts: dict[str, str] = {}
    for file_name in _FILES:
        with open(os.path.join(_FOLDER, file_name), "rb") as file:
            lines = [line for line in file.read().decode().splitlines() if not line.lstrip().startswith(";")]
        start = 0
        for index, line in enumerate(lines):
            if line.startswith("$"):
                texts[line.partition(" = ")[0]] = line.partition(" = ")[2]
            elif line.startswith("define"):
                start = index
            elif line == "}":
                head = lines[start]
                texts[head[head.find("@") : head.find("(")]] = "\n".join(lines[start : index + 1])
    return texts


def _variant(name: str, flavours: list[str]) -> str:
    for flavour in flavours:
        if f"{name}.{flavour}" in _texts:
            return f"{name}.{flavour}"
    return name


def _load(name: str, type: str, flavours: list[str], exponent: str) -> Function:
    import re

    if not _texts:
        _texts.update(_read_texts())
    names = [_variant("@" + name, flavours)]
    pieces: list[str] = []
    done = 0
    while done < len(names):
        parts = re.split(r"([$@][\w.]+)", _texts[names[done]].replace("$T", type).replace("$N", exponent))
        for index in range(1, len(parts), 2):
            found = _variant(parts[index], flavours)
            parts[index] = _texts[found] if found.startswith("$") else found
            if found.startswith("@") and not found.startswith("@llvm.") and found not in names:
                names.append(found)
        pieces.append("".join(parts))
        done += 1
    module = parse_module("\n".join(pieces), "<library>")
    function = [each for each in module.functions if "@" + each.name == names[0]][0]
    while inline_calls(function, _defined_callee):
        shape_cfg(function)
    shape_cfg(function)
    simplify(function)
    remove_dead_code(function)
    for block in function.body:
        for value in block.instructions:
            value.position = 0  # errors then name the function that it is inlined in
    return function


def _defined_callee(call: Call) -> Function | None:
    callee = call.args[-1]
    return callee if isinstance(callee, Function) and callee.body and signatures_agree(call, callee) else None

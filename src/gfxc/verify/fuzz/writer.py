"""The text of one random function as it grows, and the variables that it has so far."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random

import numpy as np

from gfxc.ir import types
from gfxc.ir.types import Type
from gfxc.verify.spans import FORMATS


@dataclass(frozen=True, eq=False)
class Variable:
    """A uniform one is computed only from other uniform ones, though control flow may still make it differ by lane."""

    type: Type
    is_uniform: bool
    is_operand: bool = True  # or else it is a pointer, or may be poison


State = dict[Variable, str]  # each variable's present value
Edge = tuple[str, State]  # the block that a jump leaves, and the state there


class Writer:
    def __init__(self, random: Random, features: set[str], palette: list[Type], declarations: dict[str, str]) -> None:
        self.random = random
        self.features = features
        self.palette = palette  # the types that the program uses
        self.declarations = declarations
        self.lines: list[str] = ["entry:"]
        self.block = "entry"
        self.state: State = {}
        self._count = 0

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def fresh(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def do(self, text: str) -> None:
        self.lines.append(f"  {text}")

    def emit(self, text: str) -> str:
        name = self.fresh("%v")
        self.do(f"{name} = {text}")
        return name

    def enter(self, block: str) -> None:
        self.lines.append(f"{block}:")
        self.block = block

    def edge(self) -> Edge:
        return self.block, dict(self.state)

    def intrinsic(self, name: str, result: Type | str, overloads: list[Type], *arguments: tuple[Type, str]) -> str:
        name = ".".join(["@llvm", name, *(_mangled(type) for type in overloads)])
        self.declarations[name] = f"declare {result} {name}({', '.join(str(type) for type, _ in arguments)})"
        return self.call(name, result, *arguments)

    def call(self, name: str, result: Type | str, *arguments: tuple[Type, str]) -> str:
        text = f"call {result} {name}({', '.join(f'{type} {value}' for type, value in arguments)})"
        if result != "void":
            return self.emit(text)
        self.do(text)
        return ""

    def constant(self, type: Type) -> str:
        if type.kind == types.VECTOR:
            elements = [self.constant(type.element) for _ in range(type.count)]
            return _vector(type, elements if self.chance(0.6) else elements[:1] * type.count)
        choose = self.random.choice
        if type.is_float:
            number = choose([0.0, -0.0, 0.5, 1.0, -1.0, 2.0, -4.0, 255.0, 1e-3, self.random.uniform(-9, 9)])
            return literal(type, number)
        power = 1 << self.random.randrange(type.bits)
        choices = [
            0,
            1,
            -1,
            power,
            power - 1,
            -power,
            self.random.randrange(-17, 66),
            self.random.getrandbits(type.bits),
        ]
        return literal(type, choose(choices))


def literal(type: Type, number: float) -> str:
    """In every element."""
    if type.kind == types.VECTOR:
        return _vector(type, [literal(type.element, number)] * type.count)
    if type.kind == types.INT:
        half = 1 << type.bits - 1
        return str((int(number) + half) % (2 * half) - half) if type.bits > 1 else ("false", "true")[int(number) & 1]
    format = FORMATS[type.kind]
    return f"0x{int(format.decode(format.encode(np.array(float(number)))).view(np.uint64)):016X}"


def _vector(type: Type, elements: list[str]) -> str:
    return f"<{', '.join(f'{type.element} {element}' for element in elements)}>"


def _mangled(type: Type) -> str:
    if type.kind == types.VECTOR:
        return f"v{type.count}{_mangled(type.element)}"
    if type.kind == types.POINTER:
        return f"p{type.space}"
    return {types.INT: "i", types.BFLOAT: "bf"}.get(type.kind, "f") + str(type.bits)

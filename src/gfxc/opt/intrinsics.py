"""Declaring the intrinsics that passes call."""

from __future__ import annotations

from typing import Final

from gfxc.ir.types import BFLOAT, INT, VECTOR, Type, function_type
from gfxc.ir.values import Argument, Call, Function, Module, Value

_SUFFIXES: Final = {INT: "i", BFLOAT: "bf"}


def type_suffix(type: Type) -> str:
    """How the name of an overloaded intrinsic spells a number or a vector of numbers."""
    scalar = f"{_SUFFIXES.get(type.scalar.kind, 'f')}{type.scalar.bits}"
    return f"v{type.count}{scalar}" if type.kind == VECTOR else scalar


class Intrinsics:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.declared = {function.name: function for function in module.functions if function.intrinsic}

    def call(self, intrinsic: str, type: Type, args: list[Value], overloaded: bool = True) -> Call:
        name = f"llvm.{intrinsic}.{type_suffix(type)}" if overloaded else f"llvm.{intrinsic}"
        callee = self.declared.get(name)
        if callee is None:
            callee = self.declared[name] = Function(name, function_type(type, [arg.type for arg in args]))
            callee.intrinsic = intrinsic
            callee.arguments = [Argument(arg.type, index) for index, arg in enumerate(args)]
            self.module.functions.append(callee)
        call = Call(type, [*args, callee])
        call.intrinsic = intrinsic
        return call

"""A module and the code that is to be compared with it."""

from __future__ import annotations

from dataclasses import dataclass, field

from gfxc.api import compile_loaded
from gfxc.emulate.device import Device
from gfxc.ir import opcodes as ir
from gfxc.ir.source import read_module
from gfxc.ir.types import LOCAL, Type
from gfxc.ir.values import Call, Function, Global, Module, Value
from gfxc.lower.data import symbol_name
from gfxc.options import Options
from gfxc.target.processors import Target
from gfxc.verify.plan import Plan
from gfxc.verify.stand_ins import stand_in_text

EXTERNALS = 0x2800_0000_0000  # where the variables lie that the module only declares
EXTERNAL_SPACING = 1 << 32


class Subject:
    """`is_foreign` says that another compiler may have made the code."""

    def __init__(
        self, module: Module, target: Target, code: bytes, file: str, fast_math: bool, is_foreign: bool
    ) -> None:
        self.module = module
        self.target = target
        self.fast_math = fast_math
        self.is_foreign = is_foreign
        in_memory = [each for each in module.variables if each.type.space != LOCAL]
        declared = [each for each in in_memory if each.initializer is None]
        self.externals = {each: EXTERNALS + index * EXTERNAL_SPACING for index, each in enumerate(declared)}
        stand_ins = stand_in_text(module, target, is_foreign)
        library = (
            compile_loaded(read_module(stand_ins, file, target.triple), target, Options()).obj if stand_ins else b""
        )
        interpreted = read_module(stand_ins, file, target.triple)
        self.stand_ins = {each.name: each for each in interpreted.functions}
        self.device = Device(code, file, {symbol_name(each): at for each, at in self.externals.items()}, library)
        symbols = self.device.library | self.device.code.symbols
        self.addresses: dict[Global, int] = {each: address for each, address in self.externals.items()}
        for symbol in (*in_memory, *module.functions, *interpreted.variables):
            if symbol_name(symbol) in symbols:
                self.addresses[symbol] = symbols[symbol_name(symbol)].address
        self._pristine = [(each.data, each.data.copy()) for each in self.device.memory.segments if each.writable]

    def restore_variables(self) -> None:
        for data, content in self._pristine:
            data[:] = content


@dataclass
class Survey:
    """What a function and those that it names contain."""

    opcodes: set[int] = field(default_factory=set)
    intrinsics: set[str] = field(default_factory=set)
    constants: dict[Type, list[int]] = field(default_factory=dict)
    plans: dict[Function, Plan] = field(default_factory=dict)

    def uses(self, *parts: str) -> bool:
        return any(part in name for name in self.intrinsics for part in parts)


def survey(function: Function) -> Survey:
    found, functions = Survey(), [function]
    seen = {function}
    for each in functions:
        for value in (value for block in each.body for value in block.instructions):
            found.opcodes.add(value.op)
            if isinstance(value, Call) and value.intrinsic:
                found.intrinsics.add(value.intrinsic)
            for operand in value.args:
                if isinstance(operand, Function) and operand not in seen:
                    seen.add(operand)
                    functions.append(operand)
                elif value.op not in (ir.GEP, ir.EXTRACTELEMENT, ir.INSERTELEMENT):
                    _note_constant(found, operand)
    return found


def _note_constant(found: Survey, operand: Value) -> None:
    for constant in operand.args[:4] if operand.op == ir.CONST_AGGREGATE else [operand]:
        if constant.op in (ir.CONST_INT, ir.CONST_FLOAT):
            found.constants.setdefault(constant.type, []).append(constant.imm)

"""Replacing maths that takes more than a few instructions with routines, and constrained operations with plain ones."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.floats import round_ratio
from gfxc.ir.spelling import FLOAT_PREDICATE_NAMES
from gfxc.ir.types import BF16, F16, F32, F64, I32, Type, type_text
from gfxc.ir.upgrade import IntrinsicCalls
from gfxc.ir.values import NO_VALUES, Call, Function, Value, const_int, poison
from gfxc.opt.builder import Expander
from gfxc.opt.edit import replace, resolve
from gfxc.opt.inline import inline_calls
from gfxc.opt.routine_library import routine

_FOR_DOUBLES: Final = ("exp", "exp2", "exp10", "log", "log2", "log10")
_FOR_ALL: Final = tuple("sin cos tan sincos sincospi asin acos atan atan2 sinh cosh tanh pow powi".split())
_INSTRUCTIONS: Final = {ir.UDIV: "udiv", ir.SDIV: "sdiv", ir.UREM: "urem", ir.SREM: "srem", ir.FREM: "frem"}
_WIDEST_RECIPROCAL: Final = 1024  # the code of a product grows with the square of its width
_CONSTRAINED: Final = "experimental.constrained."
_CONSTRAINED_OPCODES: Final = {
    "fadd": ir.FADD, "fsub": ir.FSUB, "fmul": ir.FMUL, "fdiv": ir.FDIV, "frem": ir.FREM, "fcmp": ir.FCMP,
    "fcmps": ir.FCMP, "fpext": ir.FPEXT, "fptrunc": ir.FPTRUNC, "fptosi": ir.FPTOSI, "fptoui": ir.FPTOUI,
    "sitofp": ir.SITOFP, "uitofp": ir.UITOFP,
}  # fmt: skip
_NAMES: Final = frozenset(_FOR_DOUBLES + _FOR_ALL)


def may_need_routine(value: Value) -> bool:
    if isinstance(value, Call):
        name = value.intrinsic
        if name in _NAMES:
            return name not in _FOR_DOUBLES or value.type.scalar is F64
        return name.startswith(_CONSTRAINED)
    return value.op == ir.FREM or (ir.UDIV <= value.op <= ir.SREM and value.type.scalar.bits > 64)


def expand_routines(function: Function, intrinsics: IntrinsicCalls, fast_math: bool) -> None:
    """Run `shape_cfg` afterwards."""
    _Unconstrainer(intrinsics).run(function)
    expander = _Routines(intrinsics, fast_math)
    expander.run(function)
    inline_calls(function, expander.called.get)


class _Unconstrainer(Expander):
    """The instructions follow the current rounding mode, and no float exception traps."""

    def __init__(self, intrinsics: IntrinsicCalls) -> None:
        super().__init__()
        self.intrinsics = intrinsics

    def expand(self, value: Value) -> None:
        if not isinstance(value, Call) or not value.intrinsic.startswith(_CONSTRAINED):
            return
        name = value.intrinsic[len(_CONSTRAINED) :]
        args = [resolve(arg) for arg in value.args[:-1] if arg.type.kind != types.METADATA]
        if name in _CONSTRAINED_OPCODES:
            plain = self.emit(_CONSTRAINED_OPCODES[name], value.type, args)
            if plain.op == ir.FCMP:
                node = value.args[2].attached("")
                if node is None or node.text not in FLOAT_PREDICATE_NAMES:
                    raise self.intrinsics.module.error(value.position, "the comparison has no valid predicate")
                plain.imm = FLOAT_PREDICATE_NAMES.index(node.text)
        else:
            plain = self.intrinsics.place("llvm." + name, Call(value.type, args), self.block.instructions)
        plain.position = value.position
        plain.flags = value.flags & ir.FAST
        plain.metadata = value.metadata
        replace(value, plain)


class _Routines(Expander):
    def __init__(self, intrinsics: IntrinsicCalls, fast_math: bool) -> None:
        super().__init__()
        self.intrinsics = intrinsics
        self.fast_math = fast_math
        self.called: dict[Call, Function] = {}

    def expand(self, value: Value) -> None:
        if not may_need_routine(value):
            return
        name = value.intrinsic if isinstance(value, Call) else _INSTRUCTIONS[value.op]
        args = [resolve(arg) for arg in (value.args[:-1] if isinstance(value, Call) else value.args)]
        shape = args[0].type
        type = shape.scalar
        if type.is_float and type.bits > 64:
            raise self.intrinsics.module.error(value.position, "arithmetic on fp128 is not supported")
        is_fast = (self.fast_math or value.flags & ir.AFN != 0) and type.bits <= 32
        if is_fast and (name == "sin" or name == "cos"):
            return
        if shape is type and not type.is_float and args[1].op == ir.CONST_INT:
            if type.bits <= _WIDEST_RECIPROCAL or args[1].imm & args[1].imm - 1 == 0:
                return  # selection shifts, or multiplies by the reciprocal
        results: list[list[Value]] = []
        for index in range(1 if shape is type else shape.count):
            items = [self.element(arg, index) if arg.type.kind == types.VECTOR else arg for arg in args]
            results.append(self._on_element(name, items, is_fast, value.flags))
        if value.type.kind != types.STRUCT:
            replace(value, self._gathered(shape, results, 0))
            return
        first = self.with_member(poison(value.type), self._gathered(shape, results, 0), 0)
        replace(value, self.with_member(first, self._gathered(shape, results, 1), 1))

    def _gathered(self, shape: Type, results: list[list[Value]], member: int) -> Value:
        if shape.kind != types.VECTOR:
            return results[0][member]
        vector = poison(shape)
        for index, result in enumerate(results):
            vector = self.with_element(vector, result[member], index)
        return vector

    def _on_element(self, name: str, args: list[Value], is_fast: bool, flags: int) -> list[Value]:
        """The result, or its two members. 16-bit values are computed as floats."""
        type = args[0].type
        working = F32 if type.bits == 16 else type
        if working is not type:
            args = [self.emit(ir.FPEXT, working, [arg]) if arg.type is type else arg for arg in args]
        if name == "powi" and args[1].op == ir.CONST_INT:
            results = [self._constant_power(args[0], args[1], flags)]
        else:
            exponent = I32
            if name == "powi":
                exponent = args[1].type if args[1].type.bits > 32 else I32
                args[1] = self.resize(args[1], exponent, ir.SEXT)
            flavours = ["fast"] if is_fast or (type is BF16 and name == "pow") else []
            flavours += ["half", "float"] if type is F16 else [type_text(working)]
            callee = routine(name, type_text(working), flavours, type_text(exponent))
            call = Call(callee.result_type, args + [callee])
            self.called[call] = callee
            self.add(call)
            results = [self.member(call, 0), self.member(call, 1)] if call.type.kind == types.STRUCT else [call]
        return results if working is type else [self.emit(ir.FPTRUNC, type, [result]) for result in results]

    def _constant_power(self, x: Value, exponent: Value, flags: int) -> Value:
        is_negative = exponent.imm >> exponent.type.bits - 1 != 0
        count = const_int(exponent.type, -exponent.imm).imm if is_negative else exponent.imm
        one = Value(ir.CONST_FLOAT, x.type, NO_VALUES, round_ratio(1, 1, x.type))
        power = x if count else one
        for place in range(count.bit_length() - 2, -1, -1):
            power = self.binary(ir.FMUL, power, power)
            if count >> place & 1:
                power = self.binary(ir.FMUL, power, x)
        if is_negative:
            power = self.binary(ir.FDIV, one, power)
            power.flags = flags & ir.FAST
        return power

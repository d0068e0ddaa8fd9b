"""A random module: a kernel, and functions that it calls. No two work-items race."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from random import Random

from gfxc.ir import types
from gfxc.ir.types import I1, I8, I16, I32, I64, Type, align_up, int_type, pointer_type, vector_type
from gfxc.verify.fuzz.control import Control
from gfxc.verify.fuzz.expressions import Expressions
from gfxc.verify.fuzz.writer import Variable, Writer

# Each program has some of the features, since one that has them all hides faults of the simple cases.
FEATURES = {
    "narrow": 0.5, "long": 0.5, "odd": 0.25, "floats": 0.4, "halves": 0.25, "doubles": 0.2, "vectors": 0.4,
    "intrinsics": 0.5, "division": 0.3, "branches": 0.8, "loops": 0.7, "exits": 0.6, "switches": 0.4,
    "irreducible": 0.25, "private": 0.3, "lds": 0.3, "atomics": 0.25, "calls": 0.25, "lanes": 0.2, "pressure": 0.15,
}  # fmt: skip
_TYPES = {
    "narrow": [I8, I16],
    "long": [I64],
    "odd": [int_type(bits) for bits in (3, 7, 12, 24, 33, 48, 65, 96, 128)],
    "floats": [types.F32],
    "halves": [types.F16, types.F16, types.BF16],
    "doubles": [types.F64],
}
GROUP_SIZE = 128
_GLOBAL = pointer_type(types.GLOBAL)
_SLOTS = 4  # in each work-item's part of an array
_STRIDE = 1 << 16  # of each work-item's part of a buffer
_COMMUTING = ["add", "sub", "and", "or", "xor", "max", "min", "umax", "umin"]


@dataclass(frozen=True)
class Callee:
    name: str
    result: Type
    parameters: list[Type]


class Body:
    """The statements of one function."""

    def __init__(self, writer: Writer, callees: list[Callee], budget: int) -> None:
        self.writer = writer
        self.random = writer.random
        self.callees = callees
        self.control = Control(writer, self.statement, budget)
        self.any = Expressions(writer, is_uniform=False)
        self.arrays: list[tuple[Type, Type, str]] = []  # of the work-item's own: element, pointer type, pointer
        self.makers: list[Callable[[Variable], None]] = [self._assign] * 8
        self.makers += [self._call] * bool(callees)
        if "private" in writer.features:
            for _ in range(self.random.randint(1, 2)):
                type = self.random.choice(writer.palette)
                self.add_array(type, types.PRIVATE, writer.emit(f"alloca [{_SLOTS} x {type}], addrspace(5)"))

    def add_array(self, type: Type, space: int, pointer: str) -> None:
        for slot in range(_SLOTS):
            place = self.writer.emit(f"getelementptr {type}, {pointer_type(space)} {pointer}, i32 {slot}")
            self.writer.do(f"store {type} {self.writer.constant(type)}, {pointer_type(space)} {place}")
        self.arrays.append((type, pointer_type(space), pointer))
        self.makers += [self._access] * 2

    def statement(self, assignable: list[Variable]) -> None:
        self.random.choice(self.makers)(self.random.choice(assignable))

    def take(self, variable: Variable, value: str, type: Type) -> None:
        self.writer.state[variable] = self.any.converted(value, type, variable.type)

    def _assign(self, variable: Variable) -> None:
        expressions = Expressions(self.writer, variable.is_uniform)
        self.writer.state[variable] = expressions.value(variable.type, self.random.choice([0, 1, 1, 1, 2, 2, 3]))

    def _call(self, variable: Variable) -> None:
        callee = self.random.choice(self.callees)
        arguments = [(type, self.any.value(type, 0)) for type in callee.parameters]
        self.take(variable, self.writer.call(callee.name, callee.result, *arguments), callee.result)

    def _access(self, variable: Variable) -> None:
        writer, (type, pointer, array) = self.writer, self.random.choice(self.arrays)
        index = Expressions(writer, writer.chance(0.3)).index(_SLOTS)
        place = writer.emit(f"getelementptr inbounds {type}, {pointer} {array}, i32 {index}")
        if (
            "atomics" in writer.features
            and type in (I32, I64)
            and pointer.space != types.PRIVATE
            and writer.chance(0.5)
        ):
            operand = f"{type} {self.any.value(type, 0)}"
            if writer.chance(0.3):
                pair = writer.emit(
                    f"cmpxchg {pointer} {place}, {type} {self.any.value(type, 0)}, {operand} monotonic monotonic"
                )
                self.take(variable, writer.emit(f"extractvalue {{ {type}, i1 }} {pair}, 0"), type)
            else:
                name = self.random.choice([*_COMMUTING, "xchg", "nand", "uinc_wrap", "udec_wrap"])
                self.take(
                    variable, writer.emit(f"atomicrmw {name} {pointer} {place}, {operand} {self.ordering()}"), type
                )
        elif writer.chance(0.5):
            writer.do(f"store {type} {self.any.value(type, 1)}, {pointer} {place}")
        else:
            self.take(variable, writer.emit(f"load {type}, {pointer} {place}"), type)

    def ordering(self) -> str:
        scope = self.random.choice(["", 'syncscope("agent") '])
        return scope + self.random.choice(["monotonic", "monotonic", "acq_rel", "seq_cst"])

    def run(self, may_return_early: bool, between: Callable[[list[Variable]], None]) -> None:
        """`between` runs where all work-items are together."""
        control, variables, end = self.control, list(self.writer.state), self.control.label("end")
        control.escapes += [end] * may_return_early
        while control.budget > 0:
            control.sequence(variables, 3)
            if not may_return_early:
                between(variables)
        control.jump(end)
        control.land(end)


class Kernel:
    def __init__(self, writer: Writer, callees: list[Callee], variables: dict[str, str]) -> None:
        self.writer = writer
        self.random = random = writer.random
        self.body = body = Body(writer, callees, random.choice([3, 6, 12, 24, 40]))
        self.parameters = [f"{_GLOBAL} %out", f"{_GLOBAL} noalias readonly %in", f"{_GLOBAL} %counts"]
        self.used = {"%out": 0, "%in": 0, "%counts": 0}  # bytes
        self.item = writer.intrinsic("amdgcn.workitem.id.x", I32, [])
        first = writer.emit(f"mul i32 {writer.intrinsic('amdgcn.workgroup.id.x', I32, [])}, {GROUP_SIZE}")
        offset = writer.emit(f"mul i32 {writer.emit(f'add i32 {first}, {self.item}')}, {_STRIDE}")
        self.own = {name: writer.emit(f"getelementptr i8, {_GLOBAL} {name}, i32 {offset}") for name in ("%out", "%in")}
        type = random.choice([I32, *writer.palette])
        body.add_array(type, types.GLOBAL, self._place("%out", types.array_type(type, _SLOTS)))
        if "lds" in writer.features:
            self.shared = type = random.choice([I32, *(each for each in writer.palette if each.size <= 32)])
            variables["@lds"] = f"@lds = internal addrspace(3) global [{GROUP_SIZE * _SLOTS} x {type}] poison"
            body.add_array(type, types.LOCAL, self._lds_of(self.item))
        body.makers += [self._output] * 2 + [self._count] * ("atomics" in writer.features)
        writer.state[Variable(I32, False)] = self.item
        for _ in range(random.randint(30, 120) if "pressure" in writer.features else random.randint(2, 9)):
            self._add_input(Variable(random.choice(writer.palette), writer.chance(0.4)))
        body.run(not writer.features & {"lds", "lanes"} and writer.chance(0.5), self._together)
        for variable in writer.state:
            self._output(variable)
        writer.do("ret void")

    def _place(self, buffer: str, type: Type, is_own: bool = True) -> str:
        """A part of a buffer that nothing else uses."""
        offset = align_up(self.used[buffer], type.align)
        self.used[buffer] = offset + type.size
        return self.writer.emit(
            f"getelementptr inbounds i8, {_GLOBAL} {self.own[buffer] if is_own else buffer}, i64 {offset}"
        )

    def _add_input(self, variable: Variable) -> None:
        writer = self.writer
        if variable.is_uniform and len(self.parameters) < 12 and writer.chance(0.6):
            writer.state[variable] = writer.fresh("%argument")
            self.parameters.append(f"{variable.type} {writer.state[variable]}")
        else:
            place = self._place("%in", variable.type, not variable.is_uniform)
            writer.state[variable] = writer.emit(f"load {variable.type}, {_GLOBAL} {place}")

    def _output(self, variable: Variable) -> None:
        place = self._place("%out", variable.type)
        self.writer.do(f"store {variable.type} {self.writer.state[variable]}, {_GLOBAL} {place}")

    def _count(self, variable: Variable) -> None:
        """All work-items update one place, by an operation whose order does not matter."""
        type = self.random.choice([I32, I32, I64])
        value = self.body.any.converted(self.writer.state[variable], variable.type, type)
        place, name = self._place("%counts", type, is_own=False), self.random.choice(_COMMUTING)
        self.writer.emit(f"atomicrmw {name} {_GLOBAL} {place}, {type} {value} {self.body.ordering()}")

    def _lds_of(self, item: str) -> str:
        return self.writer.emit(f"getelementptr [{_SLOTS} x {self.shared}], ptr addrspace(3) @lds, i32 {item}")

    def _barrier(self) -> None:
        self.writer.do('fence syncscope("workgroup") release')
        self.writer.intrinsic("amdgcn.s.barrier", "void", [])
        self.writer.do('fence syncscope("workgroup") acquire')

    def _together(self, variables: list[Variable]) -> None:
        writer, body, variable = self.writer, self.body, self.random.choice(variables)
        if "lds" in writer.features and writer.chance(0.5):
            self._barrier()
            other = writer.emit(f"and i32 {self.item}, {body.any.value(I32, 0)}")  # a work-item that exists
            value = writer.emit(f"load {self.shared}, ptr addrspace(3) {self._lds_of(other)}")
            self._barrier()
            body.take(variable, value, self.shared)
        elif "lanes" in writer.features and writer.chance(0.5):
            body.take(variable, writer.intrinsic("amdgcn.ballot", I64, [I64], (I1, body.control.condition())), I64)
        elif "lanes" in writer.features:
            body.take(
                variable, writer.intrinsic("amdgcn.readfirstlane", I32, [I32], (I32, body.any.value(I32, 1))), I32
            )


def _palette(random: Random, features: set[str]) -> list[Type]:
    scalars = [I32, I32, I1]
    for feature, choices in _TYPES.items():
        scalars += random.choices(choices, k=2) * (feature in features)
    counts = [2, 2, 3, 4, 4, 5, 8] + [16] * ("pressure" in features)
    return scalars + [
        vector_type(random.choice(scalars), random.choice(counts)) for _ in range(3 * ("vectors" in features))
    ]


def _function(writer: Writer, callees: list[Callee]) -> tuple[Callee, str]:
    random = writer.random
    parameters = random.choices(writer.palette, k=random.choice([1, 2, 3, 4, 4, 36]))
    callee = Callee(f"@f{len(callees)}", random.choice(writer.palette), parameters)
    body = Body(writer, list(callees), random.choice([1, 4, 10]))
    writer.state = {Variable(type, False): writer.fresh("%argument") for type in parameters}
    signature = ", ".join(f"{variable.type} {name}" for variable, name in writer.state.items())
    body.run(True, lambda variables: None)
    writer.do(f"ret {callee.result} {body.any.value(callee.result, 2)}")
    inlining = random.choice([" noinline", " noinline", ""])
    return callee, "\n".join([f"define {callee.result} {callee.name}({signature}){inlining} {{", *writer.lines, "}"])


def random_program(seed: int, without: Collection[str] = ()) -> str:
    """The same text for the same seed. `without` names features to leave out."""
    random = Random(seed)
    features = {name for name, share in FEATURES.items() if random.random() < share and name not in without}
    palette = _palette(random, features)
    declarations: dict[str, str] = {}
    callees: list[Callee] = []
    texts = [f"; seed {seed}: {' '.join(sorted(features))}"]
    for _ in range(random.randint(1, 3) * ("calls" in features)):
        callee, text = _function(Writer(random, features, palette, declarations), callees)
        callees.append(callee)
        texts.append(text)
    writer = Writer(random, features, palette, declarations)
    kernel = Kernel(writer, callees, declarations)
    attributes = f'"amdgpu-flat-work-group-size"="1,{GROUP_SIZE}"'
    if "pressure" in features:
        attributes += random.choice(["", ' "amdgpu-waves-per-eu"="4"', ' "amdgpu-waves-per-eu"="8"'])
    texts += [f"define amdgpu_kernel void @main({', '.join(kernel.parameters)}) {attributes} {{", *writer.lines, "}"]
    return "\n".join([*texts, *declarations.values(), ""])

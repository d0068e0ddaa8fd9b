"""A random module: a kernel, and functions that it calls. No two work-items race."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from random import Random

from gfxc.ir import types
from gfxc.ir.types import I1, I8, I16, I32, I64, Type, align_up, int_type, pointer_type, vector_type
from gfxc.verify.fuzz import arenas
from gfxc.verify.fuzz.control import Control
from gfxc.verify.fuzz.expressions import Expressions
from gfxc.verify.fuzz.writer import Variable, Writer

# Each program has some of the features, since one that has them all hides faults of the simple cases.
FEATURES = {
    "narrow": 0.5, "long": 0.5, "odd": 0.25, "floats": 0.4, "halves": 0.25, "doubles": 0.2, "vectors": 0.4,
    "intrinsics": 0.5, "division": 0.3, "branches": 0.8, "loops": 0.7, "exits": 0.6, "switches": 0.4,
    "irreducible": 0.25, "private": 0.3, "lds": 0.3, "atomics": 0.25, "calls": 0.25, "lanes": 0.2, "pressure": 0.2,
    "bytes": 0.35, "flat": 0.4, "poison": 0.25, "wave64": 0.3, "optimised": 0.5, "packed": 0.25,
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
# gfxc takes a module that states one as already optimised.
_DATA_LAYOUT = "e-p2:32:32-p3:32:32-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-n32:64-S32-A5-G1"
_ARENA = types.array_type(I8, arenas.SIZE)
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
        self.arenas = arenas.Arenas(writer)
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

    def add_arena(self, space: int, start: str) -> None:
        self.arenas.add(space, start)
        self.makers += [self._use_arenas] * 4

    def add_private_arena(self) -> None:
        if "bytes" in self.writer.features and self.writer.chance(0.5):
            self.add_arena(types.PRIVATE, self.writer.emit(f"alloca {_ARENA}, align {arenas.ALIGN}, addrspace(5)"))

    def statement(self, assignable: list[Variable]) -> None:
        variable = self.random.choice(assignable)
        if variable.is_operand:
            self.random.choice(self.makers)(variable)
        elif variable.type.kind == types.POINTER:
            self.arenas.move(variable)
        elif self.writer.chance(0.3):
            self.writer.state[variable] = "poison"
        elif variable.type.kind == types.VECTOR:
            type, old = variable.type, self.writer.state[variable]
            element, place = self.any.value(type.element, 1), self.any.index(type.count)
            self.take(
                variable, self.writer.emit(f"insertelement {type} {old}, {type.element} {element}, i32 {place}"), type
            )
        else:
            self._assign(variable)

    def _use_arenas(self, variable: Variable) -> None:
        cursor = self.random.choice(self.arenas.cursors)
        for _ in range(self.random.choice([1, 1, 2, 4, 8])):
            if self.writer.chance(0.07):
                self.arenas.transfer()
            elif self.writer.chance(0.5):
                self.arenas.store(cursor)
            else:
                self.mix(variable, *self.arenas.load(cursor.type, self.writer.state[cursor]))

    def mix(self, variable: Variable, value: str, type: Type) -> None:
        """As `take`, but the old value still matters."""
        old, name = self.writer.state[variable], "fadd" if variable.type.scalar.is_float else "xor"
        new = self.any.converted(value, type, variable.type)
        self.writer.state[variable] = self.writer.emit(f"{name} {variable.type} {old}, {new}")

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
        self.parameters += [f"{_GLOBAL} noalias %table"] * ("bytes" in writer.features)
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
        if "bytes" in writer.features:
            self._add_arenas(variables)
        for type in random.choices(writer.palette, k=3 * ("poison" in writer.features)):
            writer.state[Variable(type, writer.chance(0.4), is_operand=False)] = "poison"
        for _ in range(random.randint(30, 120) if "pressure" in writer.features else random.randint(2, 9)):
            self._add_input(Variable(random.choice(writer.palette), writer.chance(0.4)))
        body.run(not writer.features & {"lds", "lanes"} and writer.chance(0.5), self._together)
        for variable in writer.state:
            if variable.type.kind != types.POINTER:
                self._output(variable)
        writer.do("ret void")

    def _add_arenas(self, variables: dict[str, str]) -> None:
        writer, body = self.writer, self.body
        self.used["%out"] = align_up(self.used["%out"], arenas.ALIGN)
        body.add_arena(types.GLOBAL, self._place("%out", _ARENA))
        body.add_private_arena()
        if writer.chance(0.5) and "lds" not in writer.features:
            variables["@arenas"] = (
                f"@arenas = addrspace(3) global [{GROUP_SIZE} x {_ARENA}] poison, align {arenas.ALIGN}"
            )
            body.add_arena(
                types.LOCAL, writer.emit(f"getelementptr {_ARENA}, ptr addrspace(3) @arenas, i32 {self.item}")
            )
        body.makers += [self._read_table] * 3

    def _read_table(self, variable: Variable) -> None:
        """All work-items share it. It lies on both sides of a multiple of 4 GiB."""
        index = Expressions(self.writer, self.writer.chance(0.6)).index(32)
        row = self.body.arenas.step(_GLOBAL, "%table", index, arenas.ALIGN)
        for _ in range(self.random.randint(1, 4)):
            self.body.mix(variable, *self.body.arenas.load(_GLOBAL, row))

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
        writer, body = self.writer, self.body
        variable = self.random.choice([each for each in variables if each.is_operand])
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
    packed = [I8, I16, *(vector_type(type, count) for type, count in ((I8, 4), (I8, 4), (I8, 8), (I16, 2), (I16, 4)))]
    return (
        scalars
        + packed * ("packed" in features)
        + [vector_type(random.choice(scalars), random.choice(counts)) for _ in range(3 * ("vectors" in features))]
    )


def _function(writer: Writer, callees: list[Callee]) -> tuple[Callee, str]:
    random = writer.random
    parameters = random.choices(writer.palette, k=random.choice([1, 2, 3, 4, 4, 36]))
    callee = Callee(f"@f{len(callees)}", random.choice(writer.palette), parameters)
    body = Body(writer, list(callees), random.choice([1, 4, 10]))
    writer.state = {Variable(type, False): writer.fresh("%argument") for type in parameters}
    signature = ", ".join(f"{variable.type} {name}" for variable, name in writer.state.items())
    body.add_private_arena()
    body.run(True, lambda variables: None)
    writer.do(f"ret {callee.result} {body.any.value(callee.result, 2)}")
    inlining = random.choice([" noinline", " noinline", ""])
    return callee, "\n".join([f"define {callee.result} {callee.name}({signature}){inlining} #0 {{", *writer.lines, "}"])


def random_program(seed: int, without: Collection[str] = (), including: Collection[str] = ()) -> str:
    """The same text for the same seed. `without` and `including` name features."""
    random = Random(seed)
    features = {name for name, share in FEATURES.items() if random.random() < share or name in including}
    features -= {*without}
    palette = _palette(random, features)
    declarations: dict[str, str] = {}
    callees: list[Callee] = []
    texts = [f"; seed {seed}: {' '.join(sorted(features))}"]
    texts += [f'target datalayout = "{_DATA_LAYOUT}"'] * ("optimised" in features)
    for _ in range(random.randint(1, 3) * ("calls" in features)):
        callee, text = _function(Writer(random, features, palette, declarations), callees)
        callees.append(callee)
        texts.append(text)
    writer = Writer(random, features, palette, declarations)
    kernel = Kernel(writer, callees, declarations)
    attributes = f'"amdgpu-flat-work-group-size"="1,{GROUP_SIZE}"'
    if "pressure" in features:
        attributes += random.choice(["", ' "amdgpu-waves-per-eu"="4"', ' "amdgpu-waves-per-eu"="8"'])
    texts += [f"define amdgpu_kernel void @main({', '.join(kernel.parameters)}) {attributes} #0 {{", *writer.lines, "}"]
    wave = ' "target-features"="+wavefrontsize64"' * ("wave64" in features)
    texts.append(f"attributes #0 = {{ nounwind{wave} }}")
    return "\n".join([*texts, *declarations.values(), ""])

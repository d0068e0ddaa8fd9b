"""One look over a function before selection: what it calls, which objects it points into, and which it writes."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.values import Argument, Call, Function, GlobalVariable, InlineAsm, Value
from gfxc.opt.addresses import Address, is_step, pointer_index
from gfxc.opt.effects import is_plain, may_change_memory

# Roots, as in Access. Those above 0 are objects of their own.
ANYTHING: Final = -1
SOME_ARGUMENT: Final = 0

_NEVER: Final = 1 << 40
_LONGEST_CHAIN: Final = 16
_WRITES_NOTHING: Final = ("amdgcn.s.", "amdgcn.wave.", "amdgcn.sched.", "amdgcn.iglp.", "amdgcn.ds.", "trap", "read")
# Segments that start on a dword and are padded to one.
_SEGMENTS: Final = ("amdgcn.dispatch.ptr", "amdgcn.implicitarg.ptr", "amdgcn.kernarg.segment.ptr", "amdgcn.queue.ptr")


class Survey:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.intrinsics: set[str] = set()
        self.callees: list[Function] = []
        self.has_calls = False
        self.call_count = 0
        self.has_assembly = False
        self.calls_unknown = False  # through a pointer
        self.has_dynamic_alloca = False
        self.lds_variables: list[GlobalVariable] = []
        self.variable_roots: dict[Value, int] = {}
        self.is_used = [False] * function.value_count
        self.roots = [ANYTHING] * function.value_count
        self.first_write: dict[int, int] = {}  # by root: the id from which global memory may have changed
        self.first_write_anywhere = _NEVER
        self.first_acquire = _NEVER  # of the workgroup's writes; a wider one counts as a write to anything
        for argument in function.arguments:
            if argument.attributes.has("noalias"):
                self.roots[argument.id] = argument.id + 1
            elif function.is_kernel:
                self.roots[argument.id] = SOME_ARGUMENT
        loop_start = 0
        for block in function.body:
            loop = block.loop
            if loop is not None and loop.parent is None and loop.header is block:
                loop_start = block.instructions[0].id
            for value in block.instructions:
                self._visit(value, value.id if loop is None else loop_start)

    def _visit(self, value: Value, time: int) -> None:
        for arg in value.args:
            if arg.id >= 0:
                self.is_used[arg.id] = True
            elif arg.op == ir.GLOBAL_VARIABLE or arg.op == ir.ALIAS:
                self._note_variable(arg)
        op = value.op
        if value.type.kind == types.POINTER:
            self.roots[value.id] = self._find_root(value)
        if op < ir.ALLOCA or op >= ir.BR:
            return
        if op == ir.ALLOCA:
            self.has_dynamic_alloca = self.has_dynamic_alloca or not is_static_alloca(value)
        elif isinstance(value, Call):
            self._note_call(value, time)
        else:
            if op != ir.LOAD and op != ir.FENCE:
                self._note_write(value.args[pointer_index(value)], time)
            if value.ordering >= ir.ACQUIRE and value.ordering != ir.RELEASE or op == ir.CMPXCHG:
                self.first_acquire = min(self.first_acquire, time)
                if value.scope & ~ir.ONE_ADDRESS_SPACE < ir.WORKGROUP:
                    self._note_root_written(ANYTHING, time)

    def _note_variable(self, variable: Value) -> None:
        if variable not in self.variable_roots and isinstance(variable, GlobalVariable):
            root = ANYTHING if variable.op == ir.ALIAS else SOME_ARGUMENT
            if variable.type.space == types.LOCAL and variable.op != ir.ALIAS:
                self.lds_variables.append(variable)
                if variable.value_type.size:
                    root = self.function.value_count + len(self.lds_variables)
            self.variable_roots[variable] = root

    def _note_call(self, call: Call, time: int) -> None:
        callee = call.args[-1]
        if call.intrinsic:
            self.intrinsics.add(call.intrinsic)
            if not may_change_memory(call) or call.intrinsic.startswith(_WRITES_NOTHING):
                return
        elif callee.op == ir.INLINE_ASM:
            self.has_assembly = True
            if is_pure_assembly(call):
                return
        else:
            self.has_calls = True
            self.call_count += 1
            if isinstance(callee, Function):
                self.callees.append(callee)
            else:
                self.calls_unknown = True
        self._note_root_written(ANYTHING, time)

    def _note_write(self, pointer: Value, time: int) -> None:
        if pointer.type.space != types.LOCAL and pointer.type.space != types.PRIVATE:
            self._note_root_written(self.root(pointer), time)

    def _note_root_written(self, root: int, time: int) -> None:
        self.first_write.setdefault(root, time)
        self.first_write_anywhere = min(self.first_write_anywhere, time)

    def root(self, pointer: Value) -> int:
        return self.roots[pointer.id] if pointer.id >= 0 else self.variable_roots.get(pointer, ANYTHING)

    def _find_root(self, pointer: Value) -> int:
        if is_step(pointer):
            return self.root(pointer.args[0])
        if pointer.op == ir.ALLOCA:
            return pointer.id + 1
        if pointer.op != ir.PHI and pointer.op != ir.SELECT:
            return ANYTHING
        inputs = pointer.args[1:] if pointer.op == ir.SELECT else pointer.args
        root = self.root(inputs[0])
        for other in inputs:
            if self.root(other) != root and origin(other) is not pointer:
                return ANYTHING
        return root

    def is_invariant(self, load: Value) -> bool:
        """Whether nothing writes what it reads while the kernel runs."""
        pointer = load.args[0]
        space = pointer.type.space
        if not is_plain(load):
            return False
        if space == types.CONSTANT or space == types.CONSTANT_32BIT or load.attached("invariant.load") is not None:
            return True
        root = self.root(pointer)
        if space != types.GLOBAL or not self.function.is_kernel or not 0 < root <= len(self.function.arguments):
            return False
        attributes = self.function.arguments[root - 1].attributes
        return attributes.has("readonly") or (root not in self.first_write and ANYTHING not in self.first_write)

    def suits_scalar_unit(self, load: Value) -> bool:
        """Whether a load could use the scalar cache, which does not see what the kernel stores."""
        space = load.args[0].type.space
        if space != types.GLOBAL and space != types.CONSTANT and space != types.CONSTANT_32BIT:
            return False
        if load.align < 4 or load.type.store_size & 3 or load.type.is_aggregate:
            if segment_offset(load.args[0]) < 0:
                return False
        if self.is_invariant(load):
            return True
        if not is_plain(load) or not self.function.is_kernel:
            return False
        root = self.root(load.args[0])
        written = self.first_write_anywhere
        if root != ANYTHING:
            written = min(self.first_write.get(root, _NEVER), self.first_write.get(ANYTHING, _NEVER))
        # After an acquire, other waves' stores count, wherever they stand in the code.
        return written == _NEVER if self.first_acquire <= load.id else written > load.id


def origin(pointer: Value) -> Value:
    """The pointer that a short chain of steps starts from."""
    for _ in range(_LONGEST_CHAIN):
        if not is_step(pointer):
            break
        pointer = pointer.args[0]
    return pointer


def segment_offset(pointer: Value) -> int:
    """How far it is into the kernel's arguments or the like, whose dwords can all be read; else -1."""
    place = Address(pointer, 0, [])
    while pointer.op == ir.GEP and not place.terms:
        place = place.after(pointer)
        pointer = pointer.args[0]
    if place.terms:
        return -1
    if isinstance(pointer, Argument):
        by_reference = pointer.attributes.has("byref") and pointer.type.space == types.CONSTANT
        return place.offset if by_reference and int(pointer.attributes.get("align") or "1") >= 4 else -1
    return place.offset if isinstance(pointer, Call) and pointer.intrinsic in _SEGMENTS else -1


def is_pure_assembly(call: Call) -> bool:
    source = call.args[-1]
    if not isinstance(source, InlineAsm) or source.has_side_effects or "~{memory}" in source.constraints:
        return False
    return call.attributes.get("memory") == "none"


def has_scalar_outputs(source: InlineAsm) -> bool:
    outputs = [each.lstrip("=&").lower() for each in source.constraints.split(",") if each.startswith("=")]
    return all([each.startswith(("s", "r", "{s", "{m0", "{vcc", "{exec")) for each in outputs])


def is_static_alloca(alloca: Value) -> bool:
    return alloca.args[0].op == ir.CONST_INT and alloca.block is not None and alloca.block.index == 0

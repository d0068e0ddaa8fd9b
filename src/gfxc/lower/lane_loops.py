"""Loops over the lanes of a wave, added to the IR once it is known which values differ between them.

An operand that an instruction takes from SGPRs is served one distinct value at a time (a waterfall loop), and a
reduction across the wave reads one active lane after another.
"""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.types import I1, I32, VOID_TYPE, int_type
from gfxc.ir.values import NO_INDICES, Block, Call, Function, Module, Value, const_int, poison
from gfxc.lower.divergence import DIVERGENT, Divergence
from gfxc.lower.wave_atomics import for_whole_wave, suits_whole_wave
from gfxc.lower.wave_builder import WaveBuilder
from gfxc.opt.addresses import pointer_index
from gfxc.opt.clone import copy_instruction
from gfxc.opt.edit import branch, new_phi, remove, replace
from gfxc.opt.effects import count_uses
from gfxc.opt.shape import shape_cfg
from gfxc.target.processors import Target

_REDUCTION: Final = "amdgcn.wave.reduce."
_BINARY: Final = {
    "add": ir.ADD, "sub": ir.SUB, "and": ir.AND, "or": ir.OR, "xor": ir.XOR, "fadd": ir.FADD, "fsub": ir.FSUB,
}  # fmt: skip
_EXTREMES: Final = {"min": "smin", "max": "smax", "umin": "umin", "umax": "umax", "fmin": "minnum", "fmax": "maxnum"}
_MEMORY_VIOLATION: Final = 3 | 8 << 6  # that bit of the register TRAPSTS, as s_getreg names it


def _uniform_operands(value: Value) -> list[int]:
    """The places of the operands that must be the same in all active lanes."""
    if not isinstance(value, Call):
        is_access = ir.LOAD <= value.op <= ir.CMPXCHG
        return [pointer_index(value)] if is_access and _is_fat(value.args[pointer_index(value)]) else NO_INDICES
    name = value.intrinsic
    if not name:
        return [len(value.args) - 1]
    if name == "amdgcn.s.buffer.load" or (name.endswith("to.lds") and _is_fat(value.args[0])):
        return [0]
    if not name.startswith(("amdgcn.raw.", "amdgcn.struct.")):
        return NO_INDICES
    resource = 2 if name.endswith("cmpswap") else 1 if ".store" in name or ".buffer.atomic." in name else 0
    scalar_offset = resource + (3 if name.startswith("amdgcn.struct.") else 2) + (2 if name.endswith("lds") else 0)
    return [resource, scalar_offset]


def _is_fat(pointer: Value) -> bool:
    return types.is_fat(pointer.type.space)


def _differs(divergence: Divergence, value: Value, user: Block) -> bool:
    """Of a fat pointer, only the resource counts."""
    while value.op == ir.GEP and _is_fat(value) and not divergence.has_left_loop(value, user):
        value = value.args[0]
    return divergence.level_at(value, user) == DIVERGENT


def _needs_loop(value: Value, target: Target) -> bool:
    if not isinstance(value, Call):
        return False
    if value.intrinsic.startswith("amdgcn.ds.gws."):
        return target.generation < 9
    return value.intrinsic.startswith(_REDUCTION)


def add_lane_loops(module: Module, function: Function, divergence: Divergence, target: Target, optimises: bool) -> bool:
    """Returns whether the function changed, which makes its analyses stale."""
    wanted: dict[Value, list[int]] = {}
    for block in function.body:
        for value in block.instructions:
            if ir.LOAD <= value.op <= ir.CALL:
                places = [each for each in _uniform_operands(value) if _differs(divergence, value.args[each], block)]
                is_shared = optimises and value.op == ir.ATOMICRMW and suits_whole_wave(value, block, divergence)
                if places or is_shared or _needs_loop(value, target):
                    wanted[value] = places
    if wanted:
        _Loops(module, target, wanted, count_uses(function)).run(function)
        shape_cfg(function)
    return len(wanted) > 0


class _Loops(WaveBuilder):
    def __init__(self, module: Module, target: Target, wanted: dict[Value, list[int]], uses: list[int]) -> None:
        super().__init__(module, target)
        self.uses = uses
        self.wanted = wanted

    def expand(self, value: Value) -> None:
        places = self.wanted.get(value)
        if places is None:
            return
        if places:
            result = self._waterfall(value, places)
        elif value.op == ir.ATOMICRMW:
            result = for_whole_wave(self, value, self.uses[value.id] > 0)
        elif isinstance(value, Call) and value.intrinsic.startswith(_REDUCTION):
            result = self._reduce(value.intrinsic.removeprefix(_REDUCTION), value.args[0])
        else:
            result = self._retry(value)
        if value.type is VOID_TYPE:
            remove(value)
        else:
            replace(value, result)

    def _begin(self) -> Block:
        header = Block("")
        self.jump_to(header)
        self.enter(header)
        return header

    def _repeat(self, header: Block, done: Value) -> None:
        after = Block("")
        self.add(branch(done, after, header))
        self.enter(after)

    def _waterfall(self, value: Value, places: list[int]) -> Value:
        served = copy_instruction(value)
        header = self._begin()
        is_turn: Value | None = None
        for place in places:
            operand = value.args[place]
            bits = self.reinterpret(operand, int_type(operand.type.bits))
            own_bits = operand.type.bits - 128 if _is_fat(operand) else 0
            shared = self.with_constant(ir.AND, bits, -1 << own_bits)
            first = self.call("amdgcn.readfirstlane", shared.type, [shared])
            agrees = self.compare(ir.EQ, shared, first)
            is_turn = agrees if is_turn is None else self.binary(ir.AND, is_turn, agrees)
            own = self.with_constant(ir.AND, bits, (1 << own_bits) - 1)
            served.args[place] = self.reinterpret(self.binary(ir.OR, first, own) if own_bits else first, operand.type)
        assert is_turn is not None
        latch = Block("")
        waiting = self.begin_if(is_turn, latch)
        self.add(served)
        serving = self.jump_to(latch)
        self.enter(latch)
        if value.type is not VOID_TYPE:
            served = self.add(new_phi(value.type, [poison(value.type), served], [waiting, serving]))
        self._repeat(header, is_turn)
        return served

    def _reduce(self, operation: str, operand: Value) -> Value:
        type = operand.type
        if type.count > 1 or type.is_float != operation.startswith("f") or type.kind == types.POINTER:
            raise self.intrinsics.module.error(self.position, f"llvm.{_REDUCTION}{operation} cannot reduce {type}")
        # An operation that a repeated value leaves unchanged starts from the first lane's.
        if operation in _EXTREMES or operation == "and" or operation == "or":
            start = self.call("amdgcn.readfirstlane", type, [operand])
        else:
            start = self.reinterpret(const_int(int_type(type.bits), (operation == "fadd") << type.bits - 1), type)
        active = self.active_lanes()
        before = self.block
        left = self.begin_loop(active)
        total = self.add(new_phi(type, [start], [before]))
        lane = self.resize(self.call("cttz", left.type, [left, const_int(I1, 1)]), I32)
        item = self.call("amdgcn.readlane", type, [operand, lane])
        if operation in _EXTREMES:
            result = self.call(_EXTREMES[operation], type, [total, item])
        else:
            result = self.binary(_BINARY[operation], total, item)
        total.args.append(result)
        total.blocks.append(self.block)
        rest = self.binary(ir.AND, left, self.with_constant(ir.ADD, left, -1))
        self.end_loop(left, rest, self.compare(ir.EQ, rest, const_int(left.type, 0)))
        return result

    def _retry(self, value: Value) -> Value:
        """Before gfx9, the hardware does not repeat a GWS operation that it turned away."""
        violation = const_int(I32, _MEMORY_VIOLATION)
        header = self._begin()
        self.call("amdgcn.s.setreg", VOID_TYPE, [violation, const_int(I32, 0)])
        attempt = self.add(copy_instruction(value))
        self._repeat(header, self.compare(ir.EQ, self.call("amdgcn.s.getreg", I32, [violation]), const_int(I32, 0)))
        return attempt

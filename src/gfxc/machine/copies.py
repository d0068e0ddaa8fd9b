"""Copies between registers, spill slots and constants. None of them changes SCC.

A place is a register's number, or one of the ranges below.
"""

from __future__ import annotations

from typing import Final

from gfxc.machine.accesses import access_op
from gfxc.machine.allocate import Assignment
from gfxc.machine.convention import stack_scale
from gfxc.machine.inst import Inst
from gfxc.machine.ssa import Routine, as_signed
from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target.constants import inline_constant
from gfxc.target.registers import AGPR0, EXEC, INLINE_ZERO, LITERAL, NONE, VCC, VGPR0

LANE0: Final = 1 << 10
STACK0: Final = 1 << 24  # plus the offset in the frame
CONSTANT0: Final = 1 << 32

_HIGHEST_OFFSET: Final = 4095  # on all generations and units
_MINUS_ONE: Final = INLINE_ZERO + 65
_MINUS_SIXTEEN: Final = INLINE_ZERO + 80


class Copier:
    def __init__(self, routine: Routine, assignment: Assignment) -> None:
        self.routine = routine
        self.target = routine.target
        self.assignment = assignment
        self.frame_base = routine.frame_base.value
        self.out: list[Inst] = []

    def add(self, name: str, dst: list[int], src: list[int], imm: int = 0) -> Inst:
        """Any source may be a constant's place."""
        inst = Inst(isa.op(name), dst, src, imm)
        for index, place in enumerate(src):
            if place >= CONSTANT0:
                bits = place - CONSTANT0
                src[index] = inline_constant(bits, ops.B32, self.target)
                if src[index] == NONE:
                    src[index] = LITERAL
                    inst.literal = bits
        self.out.append(inst)
        return inst

    def parallel(self, destinations: list[int], sources: list[int]) -> None:
        """As if all sources were read first."""
        if len(destinations) == 1:
            self.move(destinations[0], sources[0])
            return
        pending: dict[int, int] = {}
        readers: dict[int, int] = {}
        for index, destination in enumerate(destinations):
            if destination not in pending:
                pending[destination] = sources[index]
                readers[sources[index]] = readers.get(sources[index], 0) + 1
        start = len(self.out)
        free = [destination for destination in pending if destination not in readers]
        while free:  # round by round, so that neighbours stay together
            freed: list[int] = []
            for destination in sorted(free):
                source = pending.pop(destination)
                self.move(destination, source)
                readers[source] -= 1
                if not readers[source] and source in pending:
                    freed.append(source)
            free = freed
        while pending:
            cycle = [next(iter(pending))]
            while pending[cycle[-1]] != cycle[0]:
                cycle.append(pending[cycle[-1]])
            for place in cycle:
                del pending[place]
            self._rotate(cycle)
        self._widen(start)
        self._join_accesses(start)

    def _rotate(self, cycle: list[int]) -> None:
        """Each place takes the next one's value."""
        if VGPR0 <= min(cycle) and max(cycle) < AGPR0:
            for index in range(len(cycle) - 1):
                self._swap(cycle[index], cycle[index + 1])
            return
        is_scalar = cycle[0] < VGPR0 or LANE0 <= cycle[0] < STACK0
        chain = [(self.assignment.spare_sgpr if is_scalar else self.assignment.spare_vgpr) + 1] + cycle
        for index in range(len(chain)):
            self.move(chain[index], chain[(index + 1) % len(chain)])

    def _swap(self, first: int, second: int) -> None:
        if isa.has(self.target, isa.op("v_swap_b32")):
            self.add("v_swap_b32", [first, second], [second, first])
        else:
            for destination in (first, second, first):
                self.add("v_xor_b32", [destination], [first, second])

    def _widen(self, start: int) -> None:
        """Two moves of an aligned pair are one."""
        moves = self.out[start:]
        del self.out[start:]
        index = 0
        while index < len(moves):
            low = moves[index]
            index += 1
            name = low.op.name[:-2] + "64"
            if (
                index < len(moves)
                and moves[index].op is low.op
                and name[1:] == "_mov_b64"
                and isa.has(self.target, isa.op(name))
            ):
                high = moves[index]
                source = low.src[0]
                if source <= VCC or source == EXEC or source >= VGPR0:
                    fits = source & 1 == 0 and high.src[0] == source + 1
                else:
                    fits = INLINE_ZERO <= source <= _MINUS_SIXTEEN and high.src[0] == (
                        _MINUS_ONE if source >= _MINUS_ONE else INLINE_ZERO
                    )
                if fits and low.dst[0] & 1 == 0 and high.dst[0] == low.dst[0] + 1:
                    low.op = isa.op(name)
                    index += 1
            self.out.append(low)

    def _join_accesses(self, start: int) -> None:
        """Neighbouring registers go to neighbouring slots in one access."""
        moves = self.out[start:]
        del self.out[start:]
        index = 0
        while index < len(moves):
            first = moves[index]
            count = 1
            if first.op.unit == ops.SCRATCH and not (_data(first) & 1 and self.target.has("aligned_vgprs")):
                while count < 4 and index + count < len(moves) and _follows(first, moves[index + count], count):
                    count += 1
                first.op = access_op(ops.SCRATCH, 4 * count, not first.dst)
            self.out.append(first)
            index += count

    def move(self, destination: int, source: int) -> None:
        if destination == source:
            return
        assignment = self.assignment
        from_lane = LANE0 <= source < STACK0
        is_stack = STACK0 <= max(destination, source) < CONSTANT0
        if destination < VGPR0:
            if from_lane:
                self.add("v_readlane_b32", [destination], self._lane(source))
            elif source >= CONSTANT0 and 64 < abs(as_signed(source - CONSTANT0)) < 0x8000:
                self.add("s_movk_i32", [destination], [], source & 0xFFFF)
            else:
                self.add("s_mov_b32", [destination], [source])
        elif from_lane or (LANE0 <= destination < STACK0 and source >= VGPR0):
            self.move(assignment.spare_sgpr, source)
            self.move(destination, assignment.spare_sgpr)
        elif LANE0 <= destination < STACK0:
            register, lane = self._lane(destination)
            self.add("v_writelane_b32", [register], [source, lane, register])
        elif destination < AGPR0:
            if STACK0 <= source < CONSTANT0:
                self._access_stack(destination, source - STACK0, False)
            else:
                self.add("v_accvgpr_read_b32" if AGPR0 <= source < LANE0 else "v_mov_b32", [destination], [source])
        elif self.target.has("unified_agprs") and AGPR0 <= min(destination, source) < LANE0 and is_stack:
            self._access_stack(min(destination, source), max(destination, source) - STACK0, source < STACK0)
        elif destination < LANE0 and source == CONSTANT0:
            self.add("v_accvgpr_write_b32", [destination], [source])
        elif not VGPR0 <= source < AGPR0:
            self.move(assignment.spare_vgpr, source)
            self.move(destination, assignment.spare_vgpr)
        elif destination < LANE0:
            self.add("v_accvgpr_write_b32", [destination], [source])
        else:
            self._access_stack(source, destination - STACK0, True)

    def _lane(self, place: int) -> list[int]:
        wave_size = self.target.wave_size
        return [self.assignment.lane_vgprs[(place - LANE0) // wave_size], INLINE_ZERO + (place - LANE0) % wave_size]

    def _access_stack(self, register: int, offset: int, stores: bool) -> None:
        base = self.frame_base
        if offset > _HIGHEST_OFFSET:
            base = self.assignment.spare_sgpr
            far = CONSTANT0 + (offset & ~_HIGHEST_OFFSET) * stack_scale(self.target)
            offset &= _HIGHEST_OFFSET
            if self.frame_base == NONE:
                self.move(base, far)
            else:
                self.add("s_cselect_b32", [base + 1], [CONSTANT0 + 1, CONSTANT0])
                self.add("s_add_u32", [base], [self.frame_base, far])
                self.add("s_cmp_lg_u32", [], [base + 1, CONSTANT0])
        if self.target.has("scratch_descriptor"):
            op = access_op(ops.BUFFER, 4, stores)
            address = [NONE, self.routine.scratch_resource[0].value, INLINE_ZERO if base == NONE else base]
        else:
            op = access_op(ops.SCRATCH, 4, stores)
            address = [NONE, base]
        self.out.append(Inst(op, [], address + [register], offset) if stores else Inst(op, [register], address, offset))


def _data(access: Inst) -> int:
    return access.dst[0] if access.dst else access.src[2]


def _follows(first: Inst, other: Inst, distance: int) -> bool:
    if other.op is not first.op or other.src[1] != first.src[1]:
        return False
    return _data(other) == _data(first) + distance and other.imm == first.imm + 4 * distance

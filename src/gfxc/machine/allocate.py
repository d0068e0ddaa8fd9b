"""Schedules a routine within the registers that its occupancy allows, spills what cannot fit, and colours the rest."""

from __future__ import annotations

from typing import Final

from gfxc.machine.colour import IN_ORDER, WIDE_FIRST, Colouring
from gfxc.machine.convention import FRAME_POINTER, RESULT_VGPRS, SPARE_SGPRS, STACK_POINTER, is_preserved
from gfxc.machine.liveness import compute_liveness, count_in_file
from gfxc.machine.loop_values import part_starting_values, repeat_invariants, share_starting_values
from gfxc.machine.schedule import Scheduler
from gfxc.machine.spill import Snapshot, spill
from gfxc.machine.ssa import SGPR, SGPR_SLOT, VGPR, VGPR_SLOT, Routine
from gfxc.machine.webs import Webs
from gfxc.target import occupancy
from gfxc.target.processors import ANY, ON
from gfxc.target.registers import AGPR0, NONE, VGPR0

_SPARES: Final = 2  # of each file, for copies that need a register on the way
_FRAGMENTS: Final = 2  # registers that tuples' alignment is likely to waste
_VOLATILE_VGPRS: Final = 40  # a function can use these without saving any
_VGPRS_FOR_CALLS: Final = 48  # to reach some that callees keep, whatever occupancy is asked for
_SHARE_FOR_RELOADS: Final = 16  # one register in so many is kept for reloads that start early
_VERY_MANY_WEBS: Final = 20_000
_UNLIMITED: Final = 1 << 20


class Budget:
    """Code must leave room for `least_waves` on a SIMD, and gains nothing from more than `most_waves`."""

    def __init__(self, least_waves: int, most_waves: int) -> None:
        self.least_waves = least_waves
        self.most_waves = most_waves


class Assignment:
    def __init__(self, webs: Webs) -> None:
        self.webs = webs
        self.spare_sgpr = NONE
        self.spare_vgpr = NONE
        self.sgpr_spills = 0  # slots, which are lanes of `lane_vgprs`
        self.saved_sgprs: list[int] = []  # those of the caller, in the lanes after the slots
        self.parked_sgprs: list[int] = []  # reserved ones that inline assembly clobbers, in the lanes after those
        self.lane_vgprs: list[int] = []
        self.parking = NONE  # where in the frame `lane_vgprs` wait while inline assembly clobbers them
        self.agpr_slots = 0  # the first VGPR slots; the rest are in scratch
        self.vgpr_spills = 0


def _widest_result(routine: Routine) -> int:
    widest = 1
    for block in routine.blocks:
        for node in block.nodes:
            if len(node.defs) > widest and node.op.dsts and node.defs[0].file == VGPR:
                widest = len(node.defs)
    return widest


class Allocator:
    """Call `spill` and `colour` in turn until `colour` succeeds."""

    def __init__(self, routine: Routine, budget: Budget, opt_level: int) -> None:
        target = routine.target
        self.routine = routine
        self.target = target
        self.follows_convention = routine.moves_stack or not routine.is_kernel
        total = occupancy.max_vgprs(target, budget.least_waves)
        total = max(total, _VGPRS_FOR_CALLS) if self.follows_convention else total
        self.limits = [occupancy.max_sgprs(target, budget.least_waves), min(total, 256)]
        self.agprs = 0
        named_agprs = max(routine.named_registers, default=0) + 1 - AGPR0
        if named_agprs > 0:
            if target.has("unified_agprs"):
                self.limits[VGPR] = min(self.limits[VGPR], max((total - named_agprs) & -4, total // 2))
        elif target.has("agprs") and not self.follows_convention:
            self.agprs = total - self.limits[VGPR] if target.has("unified_agprs") else total
        self.slack = [0, 0]
        self.optimises = opt_level > 0
        self.unspilled: Snapshot | None = None
        self.is_tight = [routine.moves_stack, routine.moves_stack]
        self.has_slots = False
        self.is_crowded = False  # even after spilling, or so it is likely to turn out
        self.overflows_agprs = False
        self.parking = NONE
        self.assignment: Assignment | None = None
        share_starting_values(routine)
        compute_liveness(routine)
        self.vgpr_goal = self._schedule(budget, opt_level)

    def _schedule(self, budget: Budget, opt_level: int) -> int:
        """Returns the most VGPRs that keep the occupancy which it aimed at."""
        target = self.target
        scheduler = Scheduler(self.routine)
        best = min(occupancy.max_vgprs(target, budget.most_waves), self.limits[VGPR])
        peak = scheduler.reduce_pressure(best - _FRAGMENTS if opt_level else _UNLIMITED)
        if peak > self.limits[VGPR] - _FRAGMENTS and opt_level:
            repeat_invariants(self.routine, self.limits[VGPR] - _FRAGMENTS)
            scheduler = Scheduler(self.routine)
            peak = scheduler.reduce_pressure(self.limits[VGPR] - _FRAGMENTS)
        if peak > self.limits[VGPR]:
            self.is_tight[VGPR] = True
            self.overflows_agprs = peak > self.limits[VGPR] + self.agprs
            self.is_crowded = peak > 2 * self.limits[VGPR]
            # Wide tuples leave gaps that nothing fits.
            self.slack[VGPR] = min(2 * _widest_result(self.routine) + _FRAGMENTS, self.limits[VGPR] // 8)
        waves = max(min(occupancy.waves_for_vgprs(target, peak), budget.most_waves), budget.least_waves)
        goal = min(occupancy.max_vgprs(target, waves), self.limits[VGPR])
        if not self.routine.is_kernel:
            goal = min(goal, max(peak, _VOLATILE_VGPRS))
        if opt_level and not (self.is_tight[VGPR] and self._looks_ahead()):  # else after spilling
            sgprs = occupancy.max_sgprs(target, waves) if self.routine.is_kernel else STACK_POINTER
            scheduler.hide_latency(
                goal - _FRAGMENTS - goal // 16, sgprs - 4 * _FRAGMENTS, self.limits[VGPR] - 2 * _FRAGMENTS
            )
        return goal

    def _looks_ahead(self) -> bool:
        """Whether reloads come from scratch, and are worth starting early."""
        return self.optimises and (self.overflows_agprs or not self.agprs) and not self.routine.moves_stack

    def needs_scratch(self) -> bool:
        routine = self.routine
        in_scratch = self.has_slots and (not self.agprs or self.overflows_agprs)
        return routine.frame_size > 0 or self.follows_convention or in_scratch

    def _reserved_sgprs(self) -> list[int]:
        reserved = [STACK_POINTER, FRAME_POINTER, SPARE_SGPRS, SPARE_SGPRS + 1] if self.follows_convention else []
        if self.needs_scratch() and self.target.has("scratch_descriptor"):
            reserved.extend([temp.value for temp in self.routine.scratch_resource])
        return reserved

    def spill(self) -> bool:
        """False if no amount of spilling helps."""
        routine = self.routine
        if self.slack[SGPR] > self.limits[SGPR] or self.slack[VGPR] > self.limits[VGPR]:
            return False
        if not self.is_tight[SGPR] and not self.is_tight[VGPR]:
            return True
        if self.unspilled is None:
            self.unspilled = Snapshot(routine)
        self.unspilled.restore()
        if self.is_crowded:
            part_starting_values(routine)
        if self.is_tight[SGPR]:
            spill(routine, SGPR, self.limits[SGPR], self.slack[SGPR] + len(self._reserved_sgprs()) + _SPARES)
        if self.is_tight[VGPR]:
            lanes = occupancy.divide_up(count_in_file(routine.temps, SGPR_SLOT), self.target.wave_size)
            reserved = min(lanes, 4) + _SPARES
            looks_ahead = self._looks_ahead()
            ahead = self.limits[VGPR] // _SHARE_FOR_RELOADS if looks_ahead else 0
            spill(routine, VGPR, self.limits[VGPR], reserved + max(self.slack[VGPR], ahead))
            self.has_slots = count_in_file(routine.temps, VGPR_SLOT) > 0
            if looks_ahead:
                room = self.limits[VGPR] - reserved - self.slack[VGPR] - _FRAGMENTS
                Scheduler(routine).hide_latency(room, self.limits[SGPR] // 2, room)
        return True

    def _tighten(self, file: int) -> bool:
        if self.is_tight[file]:
            slack = self.slack[file] * 5 // 4 + max(_FRAGMENTS, self.limits[file] >> 5)
            # The last try keeps nothing in a register: inline assembly may name each one while a value lives.
            self.slack[file] = min(slack, self.limits[file]) if self.slack[file] < self.limits[file] else slack
        self.is_tight[file] = True
        return False

    def colour(self) -> bool:
        replays = self.target.xnack == ANY or self.target.xnack == ON
        assignment = Assignment(Webs(self.routine, replays and not self.is_tight[VGPR] and not self.is_tight[SGPR]))
        if not self._colour_sgprs(assignment):
            return self._tighten(SGPR)
        if self.has_slots:
            assignment.vgpr_spills = self._count_slots(assignment.webs, VGPR_SLOT)
            assignment.agpr_slots = min(self.agprs, assignment.vgpr_spills)
            if assignment.vgpr_spills > self.agprs and not self.needs_scratch():
                self.overflows_agprs = True
                return False
        if not self._colour_vgprs(assignment):
            self.is_crowded = self.is_crowded or self.has_slots
            return self._tighten(VGPR)
        if self.parking == NONE and not self.routine.named_registers.isdisjoint(assignment.lane_vgprs):
            self.parking = (self.routine.frame_size + 3) & ~3
            self.routine.frame_size = self.parking + 4 * (len(assignment.lane_vgprs) + 1)
            return False
        assignment.parking = self.parking
        self.assignment = assignment
        return True

    def _count_slots(self, webs: Webs, file: int) -> int:
        colouring = Colouring(webs, file, _UNLIMITED, [])
        colouring.run(IN_ORDER)
        return colouring.count

    def _best_colouring(self, webs: Webs, file: int, limit: int, reserved: list[int], goal: int) -> Colouring | None:
        base = VGPR0 if file == VGPR else 0
        if not self.routine.is_kernel and not webs.calls:
            preserved = [register for register in range(limit) if is_preserved(base + register)]
            colouring = Colouring(webs, file, limit, reserved + preserved)
            if colouring.run(WIDE_FIRST):
                return colouring
        # Placing webs between others takes time in proportion to their number, so the longest code goes in order.
        orders = [IN_ORDER, WIDE_FIRST] if len(webs.all) > _VERY_MANY_WEBS else [WIDE_FIRST, IN_ORDER]
        colouring = Colouring(webs, file, limit, reserved)
        fits = colouring.run(orders[0])
        if fits and colouring.count <= goal:
            return colouring
        registers = [web.register for web in colouring.roots]
        other = Colouring(webs, file, colouring.count - 1 if fits else limit, reserved)
        if other.run(orders[1]):
            return other
        for index, web in enumerate(colouring.roots):
            web.register = registers[index]
        return colouring if fits else None

    def _colour_sgprs(self, assignment: Assignment) -> bool:
        reserved = self._reserved_sgprs()
        limit = self.limits[SGPR] - (0 if self.follows_convention else _SPARES)
        colouring = self._best_colouring(assignment.webs, SGPR, limit, reserved, limit)
        if colouring is None:
            return False
        assignment.spare_sgpr = (
            SPARE_SGPRS if self.follows_convention else max([colouring.count, *[each + 1 for each in reserved]])
        )
        if self.is_tight[SGPR]:
            assignment.sgpr_spills = self._count_slots(assignment.webs, SGPR_SLOT)
        named = sorted([each for each in self.routine.named_registers if each < VGPR0])
        assignment.parked_sgprs = [each for each in named if each in reserved and each & ~1 != SPARE_SGPRS]
        if not self.routine.is_kernel:
            changed = set(colouring.taken() + [each for each in named if each not in reserved])
            assignment.saved_sgprs = [each for each in sorted(changed) if is_preserved(each)]
            if self.routine.moves_stack:
                assignment.saved_sgprs.append(FRAME_POINTER)
        return True

    def _lane_vgprs(self, webs: Webs, count: int, limit: int) -> list[int]:
        """Those that inline assembly clobbers come last."""
        fixed = {web.fixed for web in webs.all if web.file == VGPR}
        first = RESULT_VGPRS if self.follows_convention else 3
        clobbered = {register for call in webs.calls for register in call.clobbers}
        usable = [each for each in range(first, limit) if VGPR0 + each not in clobbered]
        untouched = [each for each in usable if VGPR0 + each not in self.routine.named_registers]
        return (untouched + [each for each in usable if each not in untouched and each not in fixed])[:count]

    def _colour_vgprs(self, assignment: Assignment) -> bool:
        lanes = assignment.sgpr_spills + len(assignment.saved_sgprs) + len(assignment.parked_sgprs)
        limit = self.limits[VGPR] - (_SPARES if self.has_slots else 0)
        count = occupancy.divide_up(lanes, self.target.wave_size)
        reserved = self._lane_vgprs(assignment.webs, count, limit) if count else []
        assignment.lane_vgprs = [VGPR0 + each for each in reserved]
        colouring = self._best_colouring(assignment.webs, VGPR, limit, reserved, self.vgpr_goal)
        if colouring is None or len(reserved) < count:
            return False
        assignment.spare_vgpr = VGPR0 + max([colouring.count, *[each + 1 for each in reserved]])
        return True

"""Running a batch of waves to its end. Waves at one address, in one state, step together."""

from __future__ import annotations

import numpy as np

from gfxc.emulate.blocks import Block, BlockBuilder
from gfxc.emulate.descriptor import Descriptor
from gfxc.emulate.faults import Fault, LaneFault, Runaway
from gfxc.emulate.loader import CodeObject
from gfxc.emulate.memory import Array
from gfxc.emulate.scoreboard import NOTHING_PENDING, Scoreboard
from gfxc.emulate.waves import END, RETURN_ADDRESS, Waves
from gfxc.target.op import BUFFER, DS, FLAT, GLOBAL, SCRATCH

Position = tuple[int, int, int]  # address, MODE register, and the scoreboard's number for what is pending
Groups = dict[Position, Array]  # the waves at each position

TURN = 64  # after this many blocks every group runs one, so that no wave spins on another for ever
_ENDED = 1 << 62  # an ended wave counts as having reached every barrier


def _add(groups: Groups, position: Position, numbers: Array) -> None:
    groups[position] = np.sort(np.concatenate((groups[position], numbers))) if position in groups else numbers


class Executor:
    def __init__(self, code: CodeObject, descriptor: Descriptor, checked: bool) -> None:
        self.code = code
        self.descriptor = descriptor
        self.builder = BlockBuilder(code, descriptor, checked)
        self.scoreboard = Scoreboard(descriptor.target)

    def run(self, waves: Waves, step_limit: int) -> int:
        """Returns the number of wave-instructions executed."""
        try:
            self._run(waves, step_limit)
        except Fault:
            waves.port.end(is_complete=False)
            raise
        waves.port.end(is_complete=True)
        return int(waves.executed.sum())

    def _run(self, waves: Waves, step_limit: int) -> None:
        waves.mode[:] = self.descriptor.mode
        waves.select(np.arange(waves.total))
        ready: Groups = {(self.descriptor.entry, self.descriptor.mode, NOTHING_PENDING): waves.numbers}
        parked: Groups = {}  # at a barrier
        with np.errstate(all="ignore"):
            while ready:
                # The lowest address goes first, so that waves which have parted meet again.
                for _ in range(TURN):
                    if ready:
                        self._advance(waves, min(ready), ready, parked)
                self._release(waves, ready, parked)
                for position in list(ready):
                    self._advance(waves, position, ready, parked)
                self._release(waves, ready, parked)
                self._check_progress(waves, ready, step_limit)
        for (address, _, _), numbers in parked.items():
            where = f"{waves.work_item(int(numbers[0]), 0)} waits before {self.code.describe(address)}"
            raise Fault(f"deadlock: {where} for a barrier that another wave never signals", self.code.file)

    def _advance(self, waves: Waves, position: Position, ready: Groups, parked: Groups) -> None:
        """Run one block for one group."""
        address, mode, pending = position
        numbers = ready.pop(position)
        if numbers is not waves.numbers:
            waves.select(numbers)
        block = self.builder.block(address, mode, waves)
        waves.sizes, waves.flat_spaces = [], []
        step = None
        try:
            for step in block.steps:
                step(waves)
        except LaneFault as fault:
            assert step is not None
            raise self._located(fault, waves, block, block.steps.index(step)) from None
        pending = self.scoreboard.after(block, pending, waves)
        waves.executed[waves.selection] += block.counted
        block.runs += len(numbers)
        if waves.traced:
            waves.trace(block)

        groups = parked if block.waits_at_barrier else ready
        addresses = block.exit(waves)
        if isinstance(addresses, int) and not block.sets_mode:
            self._move(waves, groups, (addresses, mode, pending), numbers)
            return
        addresses, modes = np.broadcast_to(addresses, numbers.shape), waves.mode[waves.selection]
        for address, mode in sorted(set(zip(addresses.tolist(), modes.tolist(), strict=True))):
            self._move(waves, groups, (address, mode, pending), numbers[(addresses == address) & (modes == mode)])

    def _move(self, waves: Waves, groups: Groups, position: Position, numbers: Array) -> None:
        address, _, pending = position
        if address == RETURN_ADDRESS:
            self.scoreboard.check_return(pending)
        elif address == END:
            waves.ended[numbers] = True
        else:
            _add(groups, position, numbers)

    def _release(self, waves: Waves, ready: Groups, parked: Groups) -> None:
        if not parked:
            return
        if not ready:
            waves.port.all_met()
        reached = np.where(waves.ended, _ENDED, waves.barriers).reshape(-1, waves.group_waves).min(axis=1)
        for position, numbers in list(parked.items()):
            free = reached[numbers // waves.group_waves] >= waves.barriers[numbers]
            if free.all():
                _add(ready, position, parked.pop(position))
            elif free.any():
                _add(ready, position, numbers[free])
                parked[position] = numbers[~free]

    def _check_progress(self, waves: Waves, ready: Groups, step_limit: int) -> None:
        for (address, _, _), numbers in ready.items():
            wave = int(numbers[waves.executed[numbers].argmax()])
            if waves.executed[wave] > step_limit:
                where = f"{waves.work_item(wave, 0)} is at {self.code.describe(address)}"
                raise Runaway(f"runaway loop: after {step_limit} instructions, {where}", self.code.file)

    def _located(self, fault: LaneFault, waves: Waves, block: Block, step: int) -> Fault:
        site = block.step_sites[step]
        row, lane = fault.position, 0
        if site.inst.op.unit in (DS, BUFFER, FLAT, GLOBAL, SCRATCH) and waves.lanes.any():
            row, lane = np.argwhere(waves.lanes)[fault.position].tolist()
        return site.fault(f"{fault}, in {waves.work_item(int(waves.numbers[row]), lane)}")

"""Choosing the trials of one function, and drawing a verdict from them."""

from __future__ import annotations

import zlib
from collections import Counter
from dataclasses import dataclass, field
from itertools import cycle, islice

import numpy as np

from gfxc.emulate.launch_file import Launch
from gfxc.errors import Error
from gfxc.ir import opcodes as ir
from gfxc.ir.values import Function
from gfxc.lower.data import symbol_name
from gfxc.verify.call_trial import CallTrial
from gfxc.verify.context import TooLong, Undefined, Unknown
from gfxc.verify.inputs import NONZERO, SMALL, TINY, WILD, Inputs
from gfxc.verify.kernel_trial import KernelTrial, LaunchTrial, kernel_geometry
from gfxc.verify.subject import Subject, Survey, survey
from gfxc.verify.trial import Outcome, Trial

SAME, DIFFERENT, SKIPPED = "same", "different", "skipped"

_STYLES = (SMALL, WILD, TINY, NONZERO, WILD, WILD)
_FIRST_STEP_LIMIT = 40_000  # instructions in a run, until one has ended
_STEP_BUDGET = 60_000  # for all runs of a function
_LAUNCH_STEP_LIMIT = 20_000_000
_FAILURES = 4  # of a style with few work-items, before it is given up
_MOVES = {
    ir.LOAD, ir.STORE, ir.GEP, ir.BITCAST, ir.SHUFFLEVECTOR, ir.EXTRACTVALUE, ir.INSERTVALUE, ir.FENCE, ir.RET,
}  # fmt: skip


@dataclass(frozen=True)
class Verdict:
    name: str
    result: str  # "same", "different" or "skipped"
    reason: str
    inputs: list[str] = field(default_factory=list)  # that show a difference


class Campaign:
    def __init__(self, subject: Subject, function: Function, seed: int) -> None:
        self.subject = subject
        self.function = function
        self.survey: Survey = survey(function)
        self.random = np.random.default_rng([seed, zlib.crc32(function.name.encode(errors="replace"))])
        self.agreed = self.checked = self.quiet = 0  # runs with outputs, their bytes, and runs without
        self.has_stored = False
        self.obstacles: Counter[str] = Counter()

    def verdict(self, launch: Launch | None, runs: int | None) -> Verdict:
        name = self.function.name
        if self.function not in self.subject.addresses:
            return Verdict(name, SKIPPED, "the code has no symbol for it")
        if self.subject.target.mixes_wave_sizes and not self.function.is_kernel:
            return Verdict(name, SKIPPED, "the module has both wave sizes, and only a kernel's code says which it is")
        try:
            with np.errstate(all="ignore"):
                outcome = self._launched(launch) if launch else self._generated(runs or self._enough_runs())
        except Unknown as unknown:
            return Verdict(name, SKIPPED, str(unknown))
        except Error as error:
            if launch and not error.file and type(error) is Error:
                raise
            return Verdict(name, SKIPPED, f"the emulator cannot run it: {error.message}")
        if outcome is not None:
            return Verdict(name, DIFFERENT, outcome.difference, outcome.inputs)
        if self.agreed:
            return Verdict(name, SAME, f"{self.checked} bytes agree in {self.agreed} run{'s' * (self.agreed > 1)}")
        if self.quiet and not self.obstacles[_OPEN] and (self.has_stored or ir.STORE not in self.survey.opcodes):
            return Verdict(name, SAME, "it has no visible effect, and the code has none")
        return Verdict(
            name, SKIPPED, self.obstacles.most_common(1)[0][0] if +self.obstacles else "no run reaches a store"
        )

    def _launched(self, launch: Launch) -> Outcome | None:
        trial = LaunchTrial(self.subject, self.function, self.survey, launch, Inputs(self.random, WILD, {}))
        outcome = self._attempt(trial, _LAUNCH_STEP_LIMIT)
        return outcome if isinstance(outcome, Outcome) and outcome.difference else None

    def _varies_by_item(self) -> bool:
        names = ("item.id", "group.id", "mbcnt", "mfma", "wmma", "lane", "dpp", "permute", "swizzle", "ballot", "cmp")
        return not self.function.is_kernel or self.survey.uses(*names)

    def _enough_runs(self) -> int:
        """A kernel's arguments are the same in every lane, so it takes more runs to try as many values."""
        if self.survey.opcodes <= _MOVES:
            return 2
        return 6 if not self.function.is_kernel else 8 if self._varies_by_item() else 16

    def _generated(self, runs: int) -> Outcome | None:
        """Where a style fails or races with many work-items, it is tried with few."""
        crowded = {style: self._varies_by_item() or style == TINY for style in _STYLES}
        failures: Counter[int] = Counter()
        steps = longest = done = 0
        for turn, style in enumerate(islice(cycle(_STYLES), 4 * runs + 24)):
            if done >= runs * (
                1 if self.agreed or ir.STORE not in self.survey.opcodes else 3
            ) or steps > _STEP_BUDGET * max(runs // 16, 1):
                break
            if failures[style] >= _FAILURES:
                continue
            # Where work-items store to one place, the last would always hide what the first does.
            is_crowded = crowded[style] and not (self.function.is_kernel and turn % 4 == 3)
            trial = self._trial(Inputs(self.random, style, self.survey.constants), is_crowded, turn)
            outcome = self._attempt(trial, 2000 + 4 * longest if done else _FIRST_STEP_LIMIT // (1 + turn))
            steps += trial.interpreter.steps
            if isinstance(outcome, Outcome) and outcome.difference:
                return outcome
            if isinstance(outcome, Outcome) and outcome.has_raced and crowded[style]:
                crowded[style] = False
            elif isinstance(outcome, Outcome) and not outcome.doubt:
                done, longest = done + 1, max(longest, trial.interpreter.steps)
                crowded[style] &= self._varies_by_item()
            else:
                failures[style] += 0 if crowded[style] else _FAILURES // 2 if isinstance(outcome, TooLong) else 1
                crowded[style] = False
        return None

    def _trial(self, inputs: Inputs, crowded: bool, turn: int) -> Trial:
        subject, function = self.subject, self.function
        if not function.is_kernel:
            return CallTrial(subject, function, self.survey, inputs, crowded, turn)
        wave_size = subject.device.descriptor(symbol_name(function)).target.wave_size
        geometry = kernel_geometry(function, self.survey, wave_size, crowded, turn)
        return KernelTrial(subject, function, self.survey, geometry, inputs)

    def _attempt(self, trial: Trial, step_limit: int) -> Outcome | Undefined:
        try:
            outcome = trial.run(step_limit)
        except Undefined as undefined:
            kind = "no run ends" if isinstance(undefined, TooLong) else "undefined behaviour"
            self.obstacles[f"{kind}: {undefined}"] += 1
            return undefined
        self.has_stored |= bool(trial.context.stores)
        if outcome.doubt:
            self.obstacles[f"the results differ, but {outcome.doubt}"] += 1
        elif outcome.checked:
            self.agreed, self.checked = self.agreed + 1, self.checked + outcome.checked
        elif outcome.outputs or trial.context.feeds_assembly:
            self.obstacles[_OPEN] += 1
        else:
            self.quiet += 1
        return outcome


_OPEN = "its outputs are undefined, or go only to inline assembly"

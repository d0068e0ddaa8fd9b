"""One run of a function in the interpreter and in the emulator, and the comparison of what they leave behind."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from gfxc.emulate.device import STEP_LIMIT
from gfxc.emulate.faults import Fault
from gfxc.ir import types
from gfxc.ir.types import Type
from gfxc.ir.values import Argument, Function
from gfxc.lower.data import symbol_name
from gfxc.verify.compare import difference_text, judge, value_text
from gfxc.verify.context import Context, Geometry
from gfxc.verify.inputs import HEAP, Inputs
from gfxc.verify.interpreter import Interpreter
from gfxc.verify.memory import LOCAL_KEYS, PAGE, WRITTEN, Memory, Window, without_owner
from gfxc.verify.planes import Array, Planes, exact, to_bytes
from gfxc.verify.pointers import high_address_bits
from gfxc.verify.races import unordered_bytes
from gfxc.verify.subject import EXTERNAL_SPACING, Subject, Survey

_SHOWN_READS = 12


@dataclass
class Outcome:
    """Without a difference or a doubt, the code did what the IR allows."""

    outputs: int = 0  # bytes
    checked: int = 0  # those of them that could have been wrong
    difference: str = ""
    item: int = 0  # the work-item that it concerns
    inputs: list[str] = field(default_factory=list)
    doubt: str = ""  # why a difference proves nothing
    has_raced: bool = False  # some outputs were left out, since they depend on the order of the work-items


class Trial(ABC):
    def __init__(
        self, subject: Subject, function: Function, survey: Survey, geometry: Geometry, inputs: Inputs
    ) -> None:
        self.subject = subject
        self.function = function
        self.survey = survey
        self.name = symbol_name(function)
        self.inputs = inputs
        self.memory = Memory(inputs)
        self.context = Context(function, subject.target, geometry, self.memory)
        self.interpreter = Interpreter(self.context, survey.plans, subject.addresses, subject.fast_math)
        self.interpreter.stand_ins = subject.stand_ins
        self.given: list[Planes] = []  # each argument for every work-item, or the bytes of one passed in memory
        self.result: Planes = None
        self._seen: list[tuple[int, Array, Array]] = []  # a first key, positions, and the code's bytes there
        for variable, address in subject.externals.items():
            self.memory.open(Window(address, address + EXTERNAL_SPACING // 2, f"@{variable.name}", address))

    @abstractmethod
    def arguments(self) -> list[Planes]:
        """Fill in `given`, and return the interpreter's arguments."""

    @abstractmethod
    def run_code(self) -> None:
        """Run the code, and `observe` what it leaves outside global memory."""

    def judge_result(self, outcome: Outcome) -> None:  # noqa: B027
        """A kernel has none."""

    def run(self, step_limit: int) -> Outcome:
        self.result = self.interpreter.run(self.arguments(), step_limit)
        self.subject.device.step_limit = STEP_LIMIT + 100 * self.interpreter.steps
        outcome, fault = Outcome(), ""
        try:
            with self._global_memory():
                self.run_code()
        except Fault as error:
            fault = f"the code faults: {error.message}"
        else:
            outcome = self._judged(np.zeros(0, np.int64))
        if not (fault or outcome.difference):
            return outcome
        unordered = unordered_bytes(self.context.accesses, self.context.geometry)
        if unordered is None or self.context.doubt:
            return Outcome(doubt=self.context.doubt or "its work-items race")
        outcome = Outcome(difference=fault, item=int(self.context.items[0])) if fault else self._judged(unordered)
        outcome.has_raced = len(unordered) > 0
        outcome.inputs = self._inputs_of(outcome.item) if outcome.difference else []
        return outcome

    def open_generated_memory(self, lds_start: int) -> None:
        """Addresses that constants and generated pointers may hold."""
        high = high_address_bits(self.context) << 32
        self.memory.open(Window(high, high + (1 << 31), "address", 0))
        self.memory.open(Window(HEAP - (1 << 32), HEAP + (1 << 32), "heap", HEAP))
        self.memory.open(Window(LOCAL_KEYS + lds_start, LOCAL_KEYS + self.subject.target.lds_size, "LDS", LOCAL_KEYS))
        self.context.dynamic_lds = lds_start

    def pointer_argument(self, argument: Argument, offsets: Array) -> Planes:
        """Each pointer to global memory has a wide window of its own, and lies just below a multiple of 4 GiB."""
        type = argument.type
        peers = [each for each in self.function.arguments if each.type is type]
        align = max(int(argument.attributes.get("align") or 1), PAGE)
        if type.space == types.LOCAL:
            start = types.align_up(self.context.dynamic_lds, PAGE)
            share = (self.subject.target.lds_size - start) // len(peers) // PAGE * PAGE
            base = start + share * peers.index(argument) + int(self.inputs.random.integers(2)) * min(share // 2, PAGE)
        elif type.bits == 32:
            base = (peers.index(argument) + 1) * (1024 if type.space == types.PRIVATE else 1 << 20)
        else:
            spacing = 1 << min(37, 43 - len(self.function.arguments).bit_length())
            base = HEAP + (argument.imm + 1) * spacing - align
            self.memory.open(Window(base - spacing // 4, base + spacing // 4, _name(argument), base))
            reach = min(int(argument.attributes.get("dereferenceable") or 1), 16 * PAGE)
            self.memory.locate(np.unique(base + offsets), reach)  # the code may read these early
        return exact(types.align_up(base, align) + offsets[:, None], type.bits)

    def observe(self, start: int, actual: Array) -> None:
        """Note what the code left in the bytes from a key on."""
        for key, positions in self.memory.runs(start, start + len(actual)):
            self._seen.append((key, positions, actual[key - start : key - start + len(positions)]))

    def image(self, starts: list[int], end: int) -> Array:
        """The first contents of memories that start at these keys, as far as any is used below `end`."""
        runs = [
            (row, key - start, at)
            for row, start in enumerate(starts)
            for key, at in self.memory.runs(start, start + end)
        ]
        rows = np.zeros((len(starts), max((offset + len(at) for _, offset, at in runs), default=0)), np.uint8)
        for row, offset, positions in runs:
            rows[row, offset : offset + len(positions)] = self.memory.initial[positions]
        return rows

    @contextmanager
    def _global_memory(self) -> Iterator[None]:
        device, memory, mapped = self.subject.device, self.memory, []
        try:
            for window in memory.windows:
                for key, positions in memory.runs(window.start, window.end) if window.start < LOCAL_KEYS else ():
                    buffer = memory.initial[positions]
                    mapped.append(device.map(buffer, key, f"the memory at {self._place(key)}"))
                    self._seen.append((key, positions, buffer))
            yield
            for variable, address in self.interpreter.constants.variables.items():
                if variable in self.subject.addresses and not variable.is_constant and variable.value_type.size:
                    self.observe(address, device.view(address, variable.value_type.size).copy())
        finally:
            self.subject.restore_variables()
            for address in mapped:
                device.unmap(address)

    def _judged(self, unordered: Array) -> Outcome:
        outcome = Outcome()
        self.judge_result(outcome)
        if outcome.difference or not self._seen:
            return outcome
        positions, actual = (np.concatenate([seen[column] for seen in self._seen]) for column in (1, 2))
        allowed = self.memory.contents(positions)
        wrong, constrained = judge(allowed, actual)
        written = self.memory.state[positions] & WRITTEN != 0
        ordered = ~np.isin(positions, unordered) if len(unordered) else np.True_
        outcome.outputs += int(written.sum())
        outcome.checked += int((written & constrained & ordered).sum())
        if (wrong & ordered).any():
            keys = np.concatenate([key + np.arange(len(at)) for key, at, _ in self._seen])
            self._describe(outcome, keys, positions, allowed, actual, int((wrong & ordered).argmax()))
        return outcome

    def _describe(
        self, outcome: Outcome, keys: Array, positions: Array, allowed: Planes, actual: Array, index: int
    ) -> None:
        """Name the last store to the wrong byte, and show the value in its type."""
        type, start, source = types.I8, index, ""
        for store, firsts, items in reversed(self.context.stores):
            size = store.args[0].type.store_size
            candidates = np.arange(max(index - size + 1, 0), min(index, len(positions) - size) + 1)
            rows, hits = np.nonzero(firsts == positions[candidates])
            if len(rows):
                type, start, outcome.item = store.args[0].type, int(candidates[hits[-1]]), int(items[rows[-1]])
                line = self.subject.module.error(store.position, "").line
                source = f", stored at line {line} by {self.item_text(outcome.item)}"
                break
        else:
            outcome.item = int(self.context.items[0])
            source = "" if self.memory.state[positions[index]] & WRITTEN else ", which the IR does not write"
        chosen = slice(start, start + type.store_size)
        text = difference_text(allowed[:, chosen], actual[chosen], type, index - start)
        outcome.difference = f"at {self._place(int(keys[start]))}{source}: {text}"

    def item_text(self, item: int) -> str:
        geometry = self.context.geometry
        local, group = (
            tuple(int(ids(item, axis)) for axis in range(3)) for ids in (geometry.local_id, geometry.group_id)
        )
        return f"work-item {local} of workgroup {group}"

    def _place(self, key: int) -> str:
        key = int(without_owner(np.array(key)))
        variables = self.interpreter.constants.variables.items()
        named = [Window(at, at + each.value_type.size, f"@{each.name}", at) for each, at in variables]
        for window in (*self.memory.windows, *named):
            if window.start <= key < window.end:
                return f"{window.name}{key - window.base:+}"
        return f"{key:#x}"

    def _inputs_of(self, item: int) -> list[str]:
        """The arguments of one work-item, and what it read first."""
        lines = [self.launch_text()]
        for argument, planes in zip(self.function.arguments, self.given, strict=True):
            type: Type = self.passed_type(argument)
            data = planes if type is not argument.type else to_bytes(planes, type)
            lines.append(f"{_name(argument)} = {type} {value_text(data[:1, item % data.shape[1]], type)}")
        reads = [(type, keys[items == item]) for type, keys, items in self.memory.generated if (items == item).any()]
        for type, keys in reads[:_SHOWN_READS]:
            positions = self.memory.locate(keys[:1], type.store_size)
            data = self.memory.initial[positions]
            lines.append(f"{self._place(int(keys[0]))} holds {type} {value_text(data, type)}")
        return lines + [f"and {len(reads) - _SHOWN_READS} more values in memory"] * (len(reads) > _SHOWN_READS)

    @abstractmethod
    def passed_type(self, argument: Argument) -> Type: ...

    @abstractmethod
    def launch_text(self) -> str: ...


def _name(argument: Argument) -> str:
    return f"%{argument.name or argument.imm}"

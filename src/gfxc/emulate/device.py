"""An emulated GPU with one code object loaded: the level below `gfxc.run`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gfxc.emulate.calls import Call, Returned, check_preserved, enter_function, returned
from gfxc.emulate.checks import Checks
from gfxc.emulate.cycles import Simd
from gfxc.emulate.descriptor import Descriptor, read_descriptor
from gfxc.emulate.dispatch import Dispatch
from gfxc.emulate.execute import Executor
from gfxc.emulate.loader import CodeObject
from gfxc.emulate.memory import CODE_BASE, Array, GlobalMemory
from gfxc.emulate.races import Races

STEP_LIMIT = 1_000_000  # instructions that one wave may execute
_LIBRARY_BASE = CODE_BASE - (1 << 30)  # within reach of a 32-bit displacement


@dataclass(frozen=True)
class Statistics:
    instructions: int  # wave-instructions executed, less s_delay_alu and s_clause
    cycles: int  # modelled; 0 if the launch was not timed
    scratch_accesses: int  # wave-instructions that touched private memory


class Device:
    """Every failure is a `gfxc.Error`: a `Fault` where the code did wrong, `Unsupported` where the emulator lacks it.

    `externals` gives the addresses of symbols that the code uses but does not define. `library` is a second code
    object that defines others.
    """

    def __init__(
        self, code: bytes, file: str = "", externals: Mapping[str, int] | None = None, library: bytes = b""
    ) -> None:
        self.memory = GlobalMemory()
        others = [CodeObject(library, file, self.memory, {}, _LIBRARY_BASE)] if library else []
        self.library = {name: symbol for other in others for name, symbol in other.symbols.items()}
        addresses = {name: symbol.address for name, symbol in self.library.items()}
        self.code = CodeObject(code, file, self.memory, {**(externals or {}), **addresses})
        self.code.texts += [text for other in others for text in other.texts]
        self.step_limit = STEP_LIMIT
        self._executors: dict[tuple[int, int, int, bool], Executor] = {}

    def address_of(self, symbol: str) -> int:
        return self.code.symbol(symbol).address

    def map(self, array: Array, address: int | None = None, name: str = "a buffer") -> int:
        """Make a contiguous array visible to the code, which changes it in place. Returns its address."""
        return self.memory.map(array, name, address)

    def unmap(self, address: int) -> None:
        self.memory.unmap(address)

    def view(self, address: int, size: int) -> Array:
        """The bytes at an address, such as a global variable's, to read or change in place."""
        return self.memory.view(address, size)

    def descriptor(self, kernel: str) -> Descriptor:
        return read_descriptor(self.code, kernel)

    def launch(
        self,
        kernel: str,
        grid: Sequence[int],
        block: Sequence[int],
        kernarg: bytes,
        lds: int = 0,
        timed: bool = True,
        lds_contents: Array | None = None,
        checked: bool = False,
    ) -> Statistics:
        """Run `grid` workgroups. `kernarg` holds the explicit arguments; the hidden ones are added here.

        `lds_contents`, bytes for each workgroup, is what the dynamic LDS starts with, and is changed in place.
        `checked` adds the checks of `checks.py`, which take all of LDS as unwritten.
        """
        descriptor = self.descriptor(kernel)
        executor = self._executor(descriptor, checked)
        with Dispatch(self.memory, descriptor, grid, block, kernarg, lds) as dispatch:
            instructions = scratch_accesses = done = 0
            cycles_per_instruction = 0.0
            races = Races(dispatch.grid)
            for waves in dispatch.batches(timed):
                if checked:
                    waves.port = Checks(waves, races)
                groups = slice(done, done := done + len(waves.group_ids))
                dynamic_lds = waves.lds.rows[:, descriptor.lds :]
                if lds_contents is not None:
                    dynamic_lds[:, : lds_contents.shape[1]] = lds_contents[groups]
                instructions += executor.run(waves, self.step_limit)
                if lds_contents is not None:
                    lds_contents[groups] = dynamic_lds[:, : lds_contents.shape[1]]
                scratch_accesses += waves.scratch_accesses
                if waves.traces:
                    simd = Simd(descriptor.target, waves.traces, dispatch.group_waves, dispatch.occupancy)
                    cycles_per_instruction = simd.cycles() / waves.traced_instructions
        return Statistics(instructions, round(cycles_per_instruction * instructions), scratch_accesses)

    def executions(self, kernel: str) -> Mapping[int, int]:
        """By address, how often waves have run each instruction in this device's launches of a kernel."""
        return self._executor(self.descriptor(kernel)).builder.executions()

    def call(self, function: str, call: Call) -> Returned:
        """Run a function that is not a kernel, for one wave, as LLVM's calling convention enters it."""
        descriptor = call.descriptor(self.code.target, function, self.address_of(function))
        with Dispatch(self.memory, descriptor, (1,), (descriptor.target.wave_size,), b"", len(call.lds)) as dispatch:
            waves = enter_function(dispatch, call)
            before = returned(waves, call)
            self._executor(descriptor).run(waves, self.step_limit)
        after = returned(waves, call)
        if call.check_convention:
            check_preserved(function, descriptor.target, call, before, after)
        return after

    def _executor(self, descriptor: Descriptor, checked: bool = False) -> Executor:
        """Prepared instructions are kept between runs."""
        key = (descriptor.entry, descriptor.target.wave_size, descriptor.mode, checked)
        if key not in self._executors:
            self._executors[key] = Executor(self.code, descriptor, checked)
        return self._executors[key]

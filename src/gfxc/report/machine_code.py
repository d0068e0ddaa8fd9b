"""What finished code shows by itself, whoever compiled it: its instructions, waits, loops and hot spots."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from math import prod

from gfxc.binary.printer import Printer
from gfxc.check.functions import Function as Body
from gfxc.emulate.api import pack_arguments
from gfxc.emulate.descriptor import Descriptor
from gfxc.emulate.device import Device
from gfxc.emulate.launch_file import Launch
from gfxc.emulate.site import Site
from gfxc.machine.footprint import Code
from gfxc.machine.inst import Inst
from gfxc.machine.waits import insert_waits
from gfxc.report import timing
from gfxc.report.loops import find_loops
from gfxc.report.model import NOWHERE, Function, Line, Loop, Place, Run, Wait
from gfxc.report.occupancy import explain_occupancy
from gfxc.target import op as ops

KINDS = ("vector", "transcendental", "matrix", "scalar", "scalar memory", "LDS", "memory", "branch", "wait", "other")
_UNITS = {ops.VALU: "vector", ops.MATRIX: "matrix", ops.SALU: "scalar", ops.SMEM: "scalar memory", ops.DS: "LDS"}
_HOT_LINES = 20


class Listing:
    """Fills in a Function from its body."""

    def __init__(self, function: Function, body: Body, device: Device, place_at: Callable[[int], Place]) -> None:
        self.function, self.body, self.device = function, body, device
        printer = Printer(body.target, ".L")
        targets = {inst.target for inst in body.offsets}
        self.lines = {
            inst: Line(
                offset, printer.text(inst), place_at(inst.position), place_at(inst.dual.position if inst.dual else 0)
            )
            for inst, offset in body.offsets.items()
        }
        for block in body.blocks:
            if block in targets and block.insts:
                self.lines[block.insts[0]].label = f".L{block.index}"
        self.insts = [inst for block in body.blocks for inst in block.insts]
        function.assembly = [self.lines[inst] for inst in self.insts]
        function.instructions = len(self.insts)
        function.mix = _mix(self.insts)
        function.makes_calls = any(inst.op.flags & ops.CALL for inst in self.insts)

        entry = device.address_of(body.name) if body.name in device.code.symbols else 0
        descriptor = Descriptor(body.name, body.target, entry, 0, 0, 0, 0)
        starts = [line.offset for line in function.assembly]
        ends = starts[1:] + [start + 4 for start in starts[-1:]]
        self.sites = {
            inst: Site(inst, entry + start, end - start, 0, device.code, descriptor)
            for inst, start, end in zip(self.insts, starts, ends, strict=True)
        }

    def add_waits(self) -> None:
        code = Code(self.body.blocks, self.body.target, self.body.is_kernel)
        code.findings, code.awaited = [], {}
        if self.insts:
            insert_waits(code, False)
        for inst in self.insts:
            if inst in code.awaited:
                awaited = [self.lines[each] for each in dict.fromkeys(code.awaited[inst]) if each is not None]
                self.function.waits.append(Wait(self.lines[inst], awaited, None in code.awaited[inst]))

    def add_loops(self) -> None:
        loops = find_loops(self.body.blocks)
        depths = Counter(block for body in loops.values() for block in body)
        occupancy = self.function.occupancy
        for header, body in loops.items():
            insts = [inst for block in body for inst in block.insts]
            runs = [[self.sites[inst] for inst in block.insts] for block in body if block.insts]
            cycles = timing.iteration_cycles(runs, occupancy.waves if occupancy else 1)
            lines = [self.lines[inst] for inst in insts]
            place = next((line.place for line in lines if line.place.id), NOWHERE)
            self.function.loops.append(Loop(lines[0], place, depths[header], len(insts), _mix(insts), *cycles))

    def run(self, launch: Launch) -> None:
        """The launch also settles the workgroup's size and its dynamic LDS, and so the occupancy."""
        kernarg = pack_arguments(self.device, launch.kernel, launch.args)
        totals = self.device.launch(launch.kernel, launch.grid, launch.block, kernarg, launch.lds)
        self.function.occupancy = explain_occupancy(self.function, self.body.target, [prod(launch.block)], launch.lds)
        self.function.run = Run(totals.instructions, totals.cycles, len(launch.mismatches()), [])

    def add_executions(self, kernel: str) -> None:
        executions = self.device.executions(kernel)
        for inst, site in self.sites.items():
            line = self.lines[inst]
            line.executions = executions.get(site.address, 0)
            line.clocks = line.executions * timing.busy_clocks(site)
        if self.function.run:
            hottest = sorted(self.function.assembly, key=lambda line: -line.clocks)[:_HOT_LINES]
            self.function.run.hot = [line for line in hottest if line.clocks]


def _mix(insts: Iterable[Inst]) -> dict[str, int]:
    counts = Counter(map(_kind, insts))
    return {kind: counts[kind] for kind in KINDS if counts[kind]}


def _kind(inst: Inst) -> str:
    op = inst.op
    if op.flags & (ops.BRANCH | ops.CALL | ops.ENDS_BLOCK):
        return "branch"
    if op.name.startswith("s_wait"):
        return "wait"
    if op.flags & ops.TRANSCENDENTAL:
        return "transcendental"
    return "other" if op.unit == ops.CONTROL else _UNITS.get(op.unit, "memory")

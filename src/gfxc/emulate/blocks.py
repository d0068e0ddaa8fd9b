"""Decoding code, once, into runs of prepared steps."""

from __future__ import annotations

from collections import Counter

from gfxc.binary.decode import decode
from gfxc.emulate import access, control, cross_lane, matrix, relative, scalar, scalar_memory, vector
from gfxc.emulate.checks import checked_step
from gfxc.emulate.descriptor import Descriptor
from gfxc.emulate.faults import Fault, Unsupported
from gfxc.emulate.loader import CodeObject
from gfxc.emulate.site import Site, register_name
from gfxc.emulate.waves import Step, Waves
from gfxc.errors import Error
from gfxc.target.op import MATRIX, SALU, SMEM, VALU
from gfxc.target.registers import AGPR0, EXEC, EXEC_HI, FLAT_SCRATCH, VCC, VGPR0

HINTS = ("s_delay_alu", "s_clause")  # not counted as executed


class Block:
    """Instructions up to the first that may branch, wait at a barrier or change the mode."""

    def __init__(self, sites: list[Site], steps: list[tuple[Step, Site]], exit: control.Exit) -> None:
        self.sites = sites
        self.steps = [step for step, _ in steps]
        self.step_sites = [site for _, site in steps]
        self.exit = exit
        self.runs = 0  # by any wave
        self.counted = sum(site.name not in HINTS for site in sites)
        self.waits_at_barrier = sites[-1].name in control.BARRIER_WAITS
        self.sets_mode = sites[-1].name in control.MODE_WRITERS


def prepare_step(site: Site, checked: bool = False) -> Step | None:
    if relative.handles(site):
        return relative.prepare(site, lambda moved: prepare_step(moved, checked))
    return checked_step(site, _plain_step(site)) if checked else _plain_step(site)


def _plain_step(site: Site) -> Step | None:
    unit = site.inst.op.unit
    if control.handles(site):
        return control.prepare(site)
    if cross_lane.handles(site):
        return cross_lane.prepare(site)
    if unit == SALU:
        return scalar.prepare(site)
    if unit == VALU:
        return vector.prepare(site)
    if unit == SMEM:
        return scalar_memory.prepare(site)
    if unit == MATRIX:
        return matrix.prepare(site)
    return access.prepare(site)


class BlockBuilder:
    def __init__(self, code: CodeObject, descriptor: Descriptor, checked: bool) -> None:
        self.checked = checked
        self.code = code
        self.descriptor = descriptor
        self._blocks: dict[tuple[int, int], Block] = {}
        self._prepared: dict[tuple[int, int], tuple[Site, Step | None]] = {}  # blocks may overlap
        self._numbered_sgprs = 0
        self._special_sgprs = 0

    def block(self, address: int, mode: int, waves: Waves) -> Block:
        block = self._blocks.get((address, mode))
        if block is None:
            block = self._blocks[address, mode] = self._build(address, mode, waves)
        return block

    def executions(self) -> Counter[int]:
        """How often waves have run the instruction at each address."""
        counts: Counter[int] = Counter()
        for block in self._blocks.values():
            counts.update({site.address: block.runs for site in block.sites})
        return counts

    def _build(self, address: int, mode: int, waves: Waves) -> Block:
        sites: list[Site] = []
        steps: list[tuple[Step, Site]] = []
        while True:
            if (address, mode) not in self._prepared:
                site = self._decode(address, mode, waves)
                self._check_registers(site, waves)
                self._prepared[address, mode] = site, prepare_step(site, self.checked)
            site, step = self._prepared[address, mode]
            sites.append(site)
            if step:
                steps.append((step, site))
            if EXEC in site.writes or EXEC_HI in site.writes:
                steps.append((Waves.read_exec, site))
            if exit := control.block_exit(site):
                return Block(sites, steps, exit)
            address = site.next_address

    def _decode(self, address: int, mode: int, waves: Waves) -> Site:
        code = self.code
        for start, text in code.texts:
            if start <= address < start + len(text) and address % 4 == 0:
                try:
                    inst, size = decode(text, address - start, self.descriptor.target)
                except Error as error:
                    raise Unsupported(f"at {code.describe(address)}: {error.message}", code.file) from None
                return Site(inst, address, size, mode, code, self.descriptor)
        wave = waves.work_item(int(waves.numbers[0]), 0)
        raise Fault(f"{wave} goes on to {code.describe(address)}, where there is no code", code.file)

    def _check_registers(self, site: Site, waves: Waves) -> None:
        kernel = self.descriptor
        for register in sorted(site.reads | site.writes):
            if register >= AGPR0:
                fits, count = register - AGPR0 < kernel.agprs, f"{kernel.agprs} AGPRs"
            elif register >= VGPR0:
                fits, count = register - VGPR0 < kernel.vgprs, f"{kernel.vgprs} VGPRs"
            else:
                # VCC and FLAT_SCRATCH are taken from the top of the wave's SGPRs.
                if register < VCC:
                    self._numbered_sgprs = max(self._numbered_sgprs, register + 1)
                elif register in (VCC, FLAT_SCRATCH):
                    above = 2 if register == VCC else 4 if kernel.target.generation < 8 else 6
                    self._special_sgprs = max(self._special_sgprs, above)
                fits = self._numbered_sgprs + self._special_sgprs <= kernel.sgprs
                count = f"{kernel.sgprs} SGPRs, of which VCC and the like take {self._special_sgprs}"
            if not fits:
                wave = waves.work_item(int(waves.numbers[0]), 0)
                raise site.fault(f"{register_name(register)} is beyond the descriptor's {count}, in {wave}")

"""What each instruction asks of the modelled SIMD."""

from __future__ import annotations

from gfxc.emulate.descriptor import bits
from gfxc.emulate.site import Site
from gfxc.target import counters, timing
from gfxc.target.op import CONTROL, CROSS_LANE, DS, MATRIX, SALU, SMEM, TRANSCENDENTAL, VALU
from gfxc.target.registers import EXEC, VGPR0

# The units that waves take turns at
SCALAR, VECTOR, SLOW_VECTOR, MATRIX_CORE, LDS, MEMORY = range(6)
UNITS = 6
NO_UNIT = -1


class Cost:
    def __init__(self, site: Site) -> None:
        inst, op, target = site.inst, site.inst.op, site.target
        self.unit = NO_UNIT
        self.issue = timing.issue_interval(target)  # clocks until the wave's next instruction
        self.busy = self.issue  # until the unit's next
        self.latency = 0
        self.is_sized = False  # by an entry of the trace
        self.delays: list[tuple[int, int]] = []  # s_delay_alu: how many instructions on, and what to wait for
        self.drains_vector = op.name == "s_waitcnt_depctr" and not inst.imm & counters.VA_VDST
        self.waits = site.waits
        self.counters = [n for n in range(counters.COUNTERS) if site.events & counters.counter_events(target, n)]
        self.writes = tuple(site.writes) if op.unit in (SALU, VALU, MATRIX) else ()

        # From gfx11 a vector instruction whose VGPRs are not ready issues all the same, and stalls its unit.
        stalls = target.has("delay_alu") and op.unit in (VALU, MATRIX)
        reads = site.reads | {EXEC} if site.is_vector else site.reads
        self.reads = tuple(register for register in reads if not stalls or register < VGPR0)
        self.stalling_reads = tuple(register for register in reads if stalls and register >= VGPR0)

        if op.unit in (SALU, VALU, MATRIX):
            self._price_arithmetic(site)
        elif op.unit == CONTROL:
            self._price_control(site)
        elif op.unit == SMEM:
            self.unit, self.latency = SCALAR, timing.SCALAR_MEMORY_LATENCY
        elif op.unit == DS:
            self.unit, self.latency = LDS, timing.LDS_LATENCY
            self.busy = timing.lds_pass_clocks(target) * target.mask_dwords
            self.is_sized = bool(inst.src or inst.dst) and (not op.flags & CROSS_LANE or "_tr_" in op.name)
        else:
            self.unit, self.latency = MEMORY, timing.VECTOR_MEMORY_LATENCY
            self.is_sized = bool(inst.src)

    def _price_arithmetic(self, site: Site) -> None:
        op, target = site.inst.op, site.target
        self.busy = timing.busy_clocks(target, op, site.inst.imm)
        self.latency = timing.latency(target, op, site.inst.imm)
        if op.unit == SALU:
            self.unit = SCALAR
        elif timing.is_rdna(target):
            self.unit = SLOW_VECTOR if op.flags & TRANSCENDENTAL else VECTOR
        elif op.unit == MATRIX:
            self.unit = MATRIX_CORE
        else:
            self.unit, self.issue = VECTOR, self.busy

    def _price_control(self, site: Site) -> None:
        imm = site.inst.imm
        if site.name == "s_nop":
            self.issue *= bits(imm, 0, 4) + 1
        elif site.name == "s_sleep":
            self.issue += 64 * bits(imm, 0, 7)
        elif site.name == "s_clause":
            self.issue = 0
        elif site.name == "s_delay_alu":
            self.issue = 0
            skip, second = bits(imm, counters.DELAY_SKIP_SHIFT, 3), bits(imm, counters.DELAY_SECOND_SHIFT, 4)
            self.delays = [(0, bits(imm, 0, 4)), (skip, second)]

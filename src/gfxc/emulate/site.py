"""An instruction at its place in the code, with all that is known about it before it runs."""

from __future__ import annotations

from gfxc.binary.printer import inst_text
from gfxc.emulate.descriptor import Descriptor, bits
from gfxc.emulate.faults import Fault, Unsupported
from gfxc.emulate.loader import CodeObject
from gfxc.machine.inst import TO_LDS, Inst
from gfxc.target import counters
from gfxc.target.op import CONTROL, LOADS, READS_M0, READS_SCC, READS_VCC, SALU, SMEM, TIED, WRITES_EXEC, WRITES_SCC
from gfxc.target.processors import Target
from gfxc.target.registers import AGPR0, EXEC, FLAT_SCRATCH, INLINE_ZERO, M0, NONE, NULL, SCC, VCC, VGPR0

# The MODE register
DX10_CLAMP = 1 << 8
IEEE = 1 << 9
FP16_OVERFLOW = 1 << 23
GPR_INDEXING = 1 << 27

_WAITS = {
    "s_waitcnt_vmcnt": (counters.VM,), "s_waitcnt_expcnt": (counters.EXP,), "s_waitcnt_lgkmcnt": (counters.LGKM,),
    "s_waitcnt_vscnt": (counters.VS,), "s_wait_loadcnt": (counters.VM,), "s_wait_expcnt": (counters.EXP,),
    "s_wait_dscnt": (counters.LGKM,), "s_wait_storecnt": (counters.VS,), "s_wait_kmcnt": (counters.KM,),
    "s_wait_loadcnt_dscnt": (counters.LGKM, counters.VM), "s_wait_storecnt_dscnt": (counters.LGKM, counters.VS),
}  # fmt: skip
_SPECIAL_NAMES = {VCC: "vcc", VCC + 1: "vcc", SCC: "scc"}


def register_name(register: int) -> str:
    if register >= VGPR0:
        return f"a{register - AGPR0}" if register >= AGPR0 else f"v{register - VGPR0}"
    return f"s{register}" if register < VCC else _SPECIAL_NAMES.get(register, "a special register")


def is_register(operand: int) -> bool:
    return NONE < operand < INLINE_ZERO and operand != NULL or operand >= VGPR0 or operand - FLAT_SCRATCH in (0, 1)


class Site:
    def __init__(self, inst: Inst, address: int, size: int, mode: int, code: CodeObject, kernel: Descriptor) -> None:
        self.inst = inst
        self.name = inst.op.name
        self.address = address
        self.next_address = address + size
        self.mode = mode
        self.code = code
        self.descriptor = kernel
        self.target = kernel.target
        self.reads, self.writes = _registers(inst, self.target)
        self.is_vector = inst.op.unit not in (SALU, SMEM, CONTROL)
        self.loads_to_lds = "_lds_" in self.name or bool(inst.bits & TO_LDS)
        self.waits = _waits(inst, self.target)
        self.events = counters.op_events(self.target, inst.op, bool(inst.dst))

    def keeps_denormals(self, is_f32: bool, output: bool) -> bool:
        return bool(bits(self.mode, (4 if is_f32 else 6) + output, 1))

    def rounding(self, is_f32: bool) -> int:
        return bits(self.mode, 0 if is_f32 else 2, 2)

    def __str__(self) -> str:
        return f"`{inst_text(self.inst, self.target).strip()}` at {self.code.describe(self.address)}"

    def fault(self, message: str) -> Fault:
        return Fault(f"{self}: {message}", self.code.file)

    def unsupported(self, what: str = "this instruction") -> Unsupported:
        return Unsupported(f"{self}: the emulator does not model {what}", self.code.file)


def _registers(inst: Inst, target: Target) -> tuple[frozenset[int], frozenset[int]]:
    """Those that an instruction reads and writes. A vector instruction's use of EXEC is left out."""
    reads: set[int] = set()
    writes: set[int] = set()
    mask = target.mask_dwords
    merges = inst.op.flags & TIED and inst.op.flags & LOADS  # a d16 load fills its half when the data arrives
    for part in (inst, inst.dual) if inst.dual else (inst,):
        for index, operand in enumerate(part.src):
            if is_register(operand) and not (merges and index == len(part.src) - 1):
                reads.update(range(operand, operand + part.src_dwords(index, mask)))
        for index, operand in enumerate(part.dst):
            if is_register(operand):
                writes.update(range(operand, operand + part.dst_dwords(index, mask)))
    implicit = (
        (READS_SCC, reads, SCC, 1), (READS_M0, reads, M0, 1), (READS_VCC, reads, VCC, mask),
        (WRITES_SCC, writes, SCC, 1), (WRITES_EXEC, writes, EXEC, mask),
    )  # fmt: skip
    for flag, registers, first, count in implicit:
        if inst.op.flags & flag:
            registers.update(range(first, first + count))
    if inst.op.name.startswith("s_cbranch_exec"):
        reads.add(EXEC)
    return frozenset(reads), frozenset(writes)


def _waits(inst: Inst, target: Target) -> list[tuple[int, int]]:
    """The counters that an instruction waits on, each with the count that it lets stand."""
    name = inst.op.name
    if name == "s_wait_idle":
        return [(counter, 0) for counter in range(counters.COUNTERS)]
    if name == "s_waitcnt":
        counts = zip((counters.VM, counters.EXP, counters.LGKM), counters.unpack_waitcnt(target, inst.imm), strict=True)
        waits = list(counts)
    else:
        waits = [(counter, bits(inst.imm, 8 * index, 6)) for index, counter in enumerate(_WAITS.get(name, ()))]
    return [(counter, count) for counter, count in waits if count < counters.counter_limit(target, counter)]

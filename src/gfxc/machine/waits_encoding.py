"""Between counts and the instructions that wait for them. Counts are a list by counter, with NO_WAIT for none."""

from __future__ import annotations

from typing import Final

from gfxc.machine.inst import Inst
from gfxc.target import isa
from gfxc.target.counters import COUNTERS, EXP, KM, LGKM, VM, VS, pack_waitcnt, unpack_waitcnt, waitcnt_limits
from gfxc.target.processors import Target
from gfxc.target.registers import NULL

NO_WAIT: Final = 255

_COUNTER_OF: Final = {
    "s_wait_loadcnt": VM, "s_wait_expcnt": EXP, "s_wait_dscnt": LGKM, "s_wait_storecnt": VS, "s_wait_kmcnt": KM,
    "s_waitcnt_vmcnt": VM, "s_waitcnt_expcnt": EXP, "s_waitcnt_lgkmcnt": LGKM, "s_waitcnt_vscnt": VS,
}  # fmt: skip
_SPLIT_WAITS: Final = ["s_wait_loadcnt", "s_wait_expcnt", "s_wait_dscnt", "s_wait_storecnt", "s_wait_kmcnt"]
_PAIRED_WITH_LDS: Final = {"s_wait_loadcnt_dscnt": VM, "s_wait_storecnt_dscnt": VS}


def lower_count(counts: list[int], counter: int, count: int) -> None:
    if count < counts[counter]:
        counts[counter] = count


def read_wait(target: Target, inst: Inst, counts: list[int]) -> bool:
    """Lowers `counts` to what a wait asks for, and says whether `wait_insts` can stand in for it."""
    name = inst.op.name
    if name == "s_wait_idle" or (name == "s_waitcnt" and target.has("split_counters")):
        for counter in range(COUNTERS if inst.imm == 0 else 0):
            counts[counter] = 0
        return False
    if name == "s_waitcnt":
        vm, exp, lgkm = unpack_waitcnt(target, inst.imm)
        vm_limit, exp_limit, lgkm_limit = waitcnt_limits(target)
        lower_count(counts, VM, vm if vm < vm_limit else NO_WAIT)
        lower_count(counts, EXP, exp if exp < exp_limit else NO_WAIT)
        lower_count(counts, LGKM, lgkm if lgkm < lgkm_limit else NO_WAIT)
    elif name in _PAIRED_WITH_LDS:
        lower_count(counts, _PAIRED_WITH_LDS[name], inst.imm >> 8 & 63)
        lower_count(counts, LGKM, inst.imm & 63)
    elif name in _COUNTER_OF and not (inst.src and inst.src[0] != NULL) and inst.imm < 64:
        lower_count(counts, _COUNTER_OF[name], inst.imm)
    else:
        return False
    return True


def wait_insts(target: Target, counts: list[int]) -> list[Inst]:
    if target.has("split_counters"):
        return _split_waits(counts)
    insts = []
    if counts[VM] != NO_WAIT or counts[EXP] != NO_WAIT or counts[LGKM] != NO_WAIT:
        vm, exp, lgkm = waitcnt_limits(target)
        imm = pack_waitcnt(target, min(counts[VM], vm), min(counts[EXP], exp), min(counts[LGKM], lgkm))
        insts.append(Inst(isa.op("s_waitcnt"), [], [], imm))
    if counts[VS] != NO_WAIT and target.has("store_counter"):
        insts.append(Inst(isa.op("s_waitcnt_vscnt"), [], [NULL], counts[VS]))
    return insts


def _split_waits(counts: list[int]) -> list[Inst]:
    insts = []
    paired = -1 if counts[LGKM] == NO_WAIT else VM if counts[VM] != NO_WAIT else VS if counts[VS] != NO_WAIT else -1
    if paired >= 0:
        name = "s_wait_loadcnt_dscnt" if paired == VM else "s_wait_storecnt_dscnt"
        insts.append(Inst(isa.op(name), [], [], counts[paired] << 8 | counts[LGKM]))
    for counter in range(COUNTERS):
        if counts[counter] != NO_WAIT and counter != paired and (paired < 0 or counter != LGKM):
            insts.append(Inst(isa.op(_SPLIT_WAITS[counter]), [], [], counts[counter]))
    return insts

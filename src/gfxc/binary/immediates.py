"""The text of immediates that have fields or names: counters, hardware registers, messages and lane patterns."""

from __future__ import annotations

from typing import Final

from gfxc.target import counters, isa
from gfxc.target.processors import Target

WAIT_COUNTERS: Final = ["vmcnt", "expcnt", "lgkmcnt"]

# name, first bit, mask
DEPENDENCY_COUNTERS: Final = [
    ("depctr_hold_cnt", 7, 1), ("depctr_sa_sdst", 0, 1), ("depctr_va_vdst", 12, 15), ("depctr_va_sdst", 9, 7),
    ("depctr_va_ssrc", 8, 1), ("depctr_va_vcc", 1, 1), ("depctr_vm_vsrc", 2, 7),
]  # fmt: skip

_DEPENDENCIES: Final = (
    "NO_DEP VALU_DEP_1 VALU_DEP_2 VALU_DEP_3 VALU_DEP_4 TRANS32_DEP_1 TRANS32_DEP_2 TRANS32_DEP_3 FMA_ACCUM_CYCLE_1 "
    "SALU_CYCLE_1 SALU_CYCLE_2 SALU_CYCLE_3"
).split()
_SKIPS: Final = ["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"]
DELAY_FIELDS: Final = [("instid0", 0, 15, _DEPENDENCIES), ("instskip", 4, 7, _SKIPS), ("instid1", 7, 31, _DEPENDENCIES)]

INDEX_MODES: Final = ["SRC0", "SRC1", "SRC2", "DST"]

# name, number, and the first and last instruction set to have it. Of two names for one number, the first is printed.
_HARDWARE_REGISTERS: Final = [
    ("WAVE_MODE", 1, "12", "12"), ("WAVE_STATUS", 2, "12", "12"), ("WAVE_STATE_PRIV", 4, "12", "12"),
    ("WAVE_GPR_ALLOC", 5, "12", "12"), ("WAVE_LDS_ALLOC", 6, "12", "12"), ("WAVE_EXCP_FLAG_PRIV", 17, "12", "12"),
    ("WAVE_EXCP_FLAG_USER", 18, "12", "12"), ("WAVE_TRAP_CTRL", 19, "12", "12"),
    ("WAVE_SCRATCH_BASE_LO", 20, "12", "12"), ("WAVE_SCRATCH_BASE_HI", 21, "12", "12"),
    ("WAVE_HW_ID1", 23, "12", "12"), ("WAVE_HW_ID2", 24, "12", "12"), ("WAVE_SCHED_MODE", 26, "12", "12"),
    ("SHADER_CYCLES_LO", 29, "12", "12"), ("SHADER_CYCLES_HI", 30, "12", "12"), ("MODE", 1, "6", "12"),
    ("STATUS", 2, "6", "12"), ("TRAPSTS", 3, "6", "115"), ("HW_ID", 4, "6", "950"), ("GPR_ALLOC", 5, "6", "12"),
    ("LDS_ALLOC", 6, "6", "12"), ("IB_STS", 7, "6", "12"), ("SH_MEM_BASES", 15, "9", "115"),
    ("TBA_LO", 16, "9", "103"), ("TBA_HI", 17, "9", "103"), ("TMA_LO", 18, "9", "103"), ("TMA_HI", 19, "9", "103"),
    ("XCC_ID", 20, "94", "950"), ("FLAT_SCR_LO", 20, "10", "115"), ("FLAT_SCR_HI", 21, "10", "115"),
    ("XNACK_MASK", 22, "10", "1011"), ("HW_ID1", 23, "10", "12"), ("HW_ID2", 24, "10", "12"),
    ("POPS_PACKER", 25, "10", "103"), ("SHADER_CYCLES", 29, "103", "115"),
]  # fmt: skip
_MESSAGES: Final = [
    ("INTERRUPT", 1, "6", "12"), ("DEALLOC_VGPRS", 3, "11", "12"), ("SAVEWAVE", 4, "8", "103"),
    ("STALL_WAVE_GEN", 5, "9", "115"), ("HALT_WAVES", 6, "9", "115"), ("GET_DOORBELL", 10, "9", "103"),
    ("GET_DDID", 11, "10", "103"), ("RTN_GET_DOORBELL", 128, "11", "12"), ("RTN_GET_DDID", 129, "11", "12"),
    ("RTN_GET_TMA", 130, "11", "12"), ("RTN_GET_REALTIME", 131, "11", "12"), ("RTN_SAVE_WAVE", 132, "11", "12"),
    ("RTN_GET_TBA", 133, "11", "12"), ("RTN_GET_TBA_TO_PC", 134, "11", "12"), ("RTN_GET_SE_AID_ID", 135, "12", "12"),
]  # fmt: skip

QUAD_SWIZZLE: Final = 0x8000  # below this, five bits each to and, or and xor with the lane's number


def immediate_names(kind: str, target: Target) -> dict[str, int]:
    """The target's hardware registers ("hwreg") or messages ("sendmsg")."""
    prefix, table = ("HW_REG_", _HARDWARE_REGISTERS) if kind == "hwreg" else ("MSG_", _MESSAGES)
    number = isa.variant(target) >> 1
    return {prefix + row[0]: row[1] for row in table if isa.set_number(row[2]) <= number <= isa.set_number(row[3])}


def _name_of(value: int, kind: str, target: Target) -> str:
    for name, number in immediate_names(kind, target).items():
        if number == value:
            return name
    return ""


def small_number(value: int) -> str:
    return str(value) if value <= 64 else hex(value)


def immediate_text(kind: str, value: int, target: Target) -> str:
    """Of an immediate of 16 bits, by the table's name for its kind. What has no other spelling is a number."""
    if kind == "waitcnt":
        return _waitcnt_text(value, target)
    if kind == "delay":
        return _delay_text(value)
    if kind == "depctr":
        return _depctr_text(value, target)
    if kind == "hwreg":
        register = _name_of(value & 63, kind, target) or str(value & 63)
        return (
            f"hwreg({register})"
            if value >> 6 == 31 << 5
            else f"hwreg({register}, {value >> 6 & 31}, {(value >> 11) + 1})"
        )
    if kind == "sendmsg":
        name = _name_of(value, kind, target)
        return f"sendmsg({name})" if name else str(value)
    if kind == "gpr_idx" and value < 16:
        return f"gpr_idx({','.join([name for bit, name in enumerate(INDEX_MODES) if value >> bit & 1])})"
    if kind == "branch" or kind == "optional":
        return str(value)
    if kind == "number":
        return str(value - 0x10000) if value >= 0xFFF0 else small_number(value)
    return hex(value)


def _waitcnt_text(value: int, target: Target) -> str:
    vm, exp, lgkm = counters.unpack_waitcnt(target, value)
    if counters.pack_waitcnt(target, vm, exp, lgkm) != value:
        return hex(value)
    vm_limit, exp_limit, lgkm_limit = counters.waitcnt_limits(target)
    counts, limits = [vm, exp, lgkm], [vm_limit, exp_limit, lgkm_limit]
    return " ".join(
        [f"{name}({counts[i]})" for i, name in enumerate(WAIT_COUNTERS) if counts[i] != limits[i] or counts == limits]
    )


def _delay_text(value: int) -> str:
    parts = []
    for name, first, mask, values in DELAY_FIELDS:
        field = value >> first & mask
        if field >= len(values) or value >> 11:
            return hex(value)
        if field:
            parts.append(f"{name}({values[field]})")
    return " | ".join(parts) or "0"


def _depctr_text(value: int, target: Target) -> str:
    idle = counters.depctr_waiting_for(target, 0)
    if value & ~idle:
        return hex(value)
    waiting = idle & ~value or idle
    return " ".join(
        [f"{name}({value >> first & mask})" for name, first, mask in DEPENDENCY_COUNTERS if waiting >> first & mask]
    )


def swizzle_text(value: int) -> str:
    if value >> 8 == QUAD_SWIZZLE >> 8:
        return f"swizzle(QUAD_PERM,{value & 3},{value >> 2 & 3},{value >> 4 & 3},{value >> 6 & 3})"
    kept, forced, flipped = value & 31, value >> 5 & 31, value >> 10
    if value < QUAD_SWIZZLE and kept == 31 and forced == 0 and flipped:
        if flipped & (flipped - 1) == 0:
            return f"swizzle(SWAP,{flipped})"
        if flipped & (flipped + 1) == 0:
            return f"swizzle(REVERSE,{flipped + 1})"
    group = 32 - kept
    if flipped == 0 and group > 1 and group & (group - 1) == 0 and forced < group:
        return f"swizzle(BROADCAST,{group},{forced})"
    if value >= QUAD_SWIZZLE or kept & forced or flipped & ~kept:
        return str(value)
    letters = ["pi"[flipped >> bit & 1] if kept >> bit & 1 else str(forced >> bit & 1) for bit in range(4, -1, -1)]
    return f'swizzle(BITMASK_PERM,"{"".join(letters)}")'

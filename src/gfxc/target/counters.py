"""The counters of unfinished memory operations, and the fields of the instructions that wait on them."""

from __future__ import annotations

from typing import Final

from gfxc.target.op import BUFFER, CONTROL, DS, FLAT, GLOBAL, SALU, SCRATCH, SMEM, STORES, Op
from gfxc.target.processors import Target

# Counters
VM: Final = 0  # vmcnt; gfx12's loadcnt
EXP: Final = 1  # expcnt
LGKM: Final = 2  # lgkmcnt; gfx12's dscnt
VS: Final = 3  # vscnt, from gfx10; gfx12's storecnt
KM: Final = 4  # gfx12's kmcnt
COUNTERS: Final = 5

# Events: the kinds of unfinished work, as bits of a set.
VMEM_LOAD: Final = 1 << 0  # also an atomic that returns a value, and a load into LDS
VMEM_STORE: Final = 1 << 1  # also an atomic that returns nothing
SCRATCH_STORE: Final = 1 << 2
INVALIDATE: Final = 1 << 3  # gfx12's global_inv
LDS_ACCESS: Final = 1 << 4
GDS_ACCESS: Final = 1 << 5
SCALAR_ACCESS: Final = 1 << 6
MESSAGE: Final = 1 << 7
STORE_DATA: Final = 1 << 8  # a store has yet to read its data registers
GDS_DATA: Final = 1 << 9
# These four come on top of one of the above. `op_events` leaves them out, since no counter tells them apart.
LDS_DMA: Final = 1 << 10  # a load into LDS
FLAT_ACCESS: Final = 1 << 11
MUTABLE_SCALAR_LOAD: Final = 1 << 12  # of memory that may be stored to later
ASYNC_DMA: Final = 1 << 13  # a load into LDS that the program awaits by marks
ALL_EVENTS: Final = (1 << 14) - 1

# By generation from gfx6: the largest count of VM, EXP, LGKM, VS and KM; 0 where there is no such counter.
_LIMITS: Final = [
    [15, 7, 15, 0, 0],
    [15, 7, 15, 0, 0],
    [15, 7, 15, 0, 0],
    [63, 7, 15, 0, 0],
    [63, 7, 63, 63, 0],
    [63, 7, 63, 63, 0],
    [63, 7, 63, 63, 31],
]

# The cache operations that are counted.
_CACHE_EVENTS: Final = {
    "buffer_wbl2": VMEM_STORE,
    "global_wb": VMEM_STORE,
    "global_wbinv": VMEM_STORE,
    "global_inv": INVALIDATE,
}

# The fields of s_waitcnt_depctr (gfx12: s_wait_alu), as masks. A field of all ones does not wait.
SA_SDST: Final = 0x0001
VA_VCC: Final = 0x0002
VM_VSRC: Final = 0x001C
HOLD_CNT: Final = 0x0080
VA_SSRC: Final = 0x0100
VA_SDST: Final = 0x0E00
VA_VDST: Final = 0xF000

# s_delay_alu is `first | skip << DELAY_SKIP_SHIFT | second << DELAY_SECOND_SHIFT`. The first delay is the next
# instruction's; the second belongs to the instruction `skip` places after that one.
DELAY_SKIP_SHIFT: Final = 4
DELAY_SECOND_SHIFT: Final = 7
DELAY_MAX_SKIP: Final = 5
DELAY_VALU: Final = 0  # plus 1 to 4: wait for the VALU instruction that many back
DELAY_TRANS: Final = 4  # plus 1 to 3: likewise among transcendental ones
DELAY_FMA_ACCUMULATOR: Final = 8
DELAY_SALU: Final = 8  # plus 1 to 3 cycles


def counter_limit(target: Target, counter: int) -> int:
    """The count that means "do not wait"; 0 if the target has no such counter."""
    return _LIMITS[target.generation - 6][counter]


def counter_events(target: Target, counter: int) -> int:
    """The set of events that a counter counts."""
    stores = VMEM_STORE | SCRATCH_STORE
    scalar = SCALAR_ACCESS | MESSAGE
    if counter == VM:
        return VMEM_LOAD | INVALIDATE | (0 if target.has("store_counter") else stores)
    if counter == VS:
        return stores if target.has("store_counter") else 0
    if counter == LGKM:
        return LDS_ACCESS | GDS_ACCESS | (0 if target.has("split_counters") else scalar)
    if counter == KM:
        return scalar if target.has("split_counters") else 0
    return STORE_DATA | GDS_DATA


def op_events(target: Target, op: Op, returns: bool, gds: bool = False) -> int:
    """The events that one instruction starts. `returns` says that it has a destination."""
    unit = op.unit
    if unit == SMEM:
        return SCALAR_ACCESS
    if unit == DS:
        return GDS_ACCESS | GDS_DATA if gds else LDS_ACCESS
    if unit in (SALU, CONTROL):
        if op.name in ("s_get_barrier_state", "s_barrier_signal_isfirst"):
            return SCALAR_ACCESS
        return MESSAGE if op.name.startswith("s_sendmsg") else 0
    if unit not in (BUFFER, FLAT, GLOBAL, SCRATCH):
        return 0
    if not op.srcs:
        return _CACHE_EVENTS.get(op.name, 0)
    events = LDS_ACCESS if unit == FLAT else 0
    if not op.flags & STORES:
        return events | VMEM_LOAD
    if target.generation == 6:
        events |= STORE_DATA
    if returns:
        return events | VMEM_LOAD
    return events | (SCRATCH_STORE if unit in (SCRATCH, FLAT) else VMEM_STORE)


def in_order(events: int) -> bool:
    """Whether these events, pending on one counter, finish in the order of their issue.

    A pending flat access breaks the order of both of its counters before gfx10, which this cannot see.
    """
    if events & SCALAR_ACCESS:
        return False
    # Vector memory accesses that share a counter share a queue.
    events &= ~(VMEM_LOAD | VMEM_STORE | SCRATCH_STORE | INVALIDATE)
    return events & (events - 1) == 0


def waitcnt_limits(target: Target) -> tuple[int, int, int]:
    return counter_limit(target, VM), counter_limit(target, EXP), counter_limit(target, LGKM)


def pack_waitcnt(target: Target, vm: int, exp: int, lgkm: int) -> int:
    """The immediate of s_waitcnt, for counts within `waitcnt_limits`."""
    if target.generation >= 11:
        return vm << 10 | lgkm << 4 | exp
    return (vm >> 4) << 14 | lgkm << 8 | exp << 4 | vm & 15


def unpack_waitcnt(target: Target, imm: int) -> tuple[int, int, int]:
    if target.generation >= 11:
        return imm >> 10 & 63, imm & 7, imm >> 4 & 63
    vm_limit, _, lgkm_limit = waitcnt_limits(target)
    return ((imm >> 14) << 4 | imm & 15) & vm_limit, imm >> 4 & 7, imm >> 8 & lgkm_limit


def depctr_waiting_for(target: Target, fields: int) -> int:
    """The immediate of s_waitcnt_depctr that waits until these fields are zero."""
    has_hold_count = target.generation > 10 or (target.generation == 10 and not target.has("branch_3f_bug"))
    return (0xFF1F | (HOLD_CNT if has_hold_count else 0)) & ~fields

"""The cache bits, waits and cache operations that atomic, volatile and nontemporal accesses and fences need.

A step is an instruction without operands: (op, Inst.imm, Inst.bits). The waits are WAIT pseudo-instructions, which
`machine.waits` turns into real ones only where something of their kinds is pending.
"""

from __future__ import annotations

from typing import Final

from gfxc.ir.opcodes import (
    ACQ_REL,
    ACQUIRE,
    AGENT,
    CLUSTER,
    NOT_ATOMIC,
    ONE_ADDRESS_SPACE,
    RELEASE,
    SEQ_CST,
    SINGLETHREAD,
    SYSTEM,
    UNORDERED,
    WORKGROUP,
)
from gfxc.machine.inst import DLC, GLC, HINT_SHIFT, SC1, SCOPE_SHIFT, SLC
from gfxc.target import isa
from gfxc.target.counters import (
    GDS_ACCESS,
    INVALIDATE,
    LDS_ACCESS,
    LDS_DMA,
    MESSAGE,
    MUTABLE_SCALAR_LOAD,
    SCALAR_ACCESS,
    SCRATCH_STORE,
    VMEM_LOAD,
    VMEM_STORE,
)
from gfxc.target.op import PSEUDO, SIDE_EFFECTS, Op
from gfxc.target.processors import Target

Step = tuple[Op, int, int]

WAIT: Final = Op(4095, "p_wait", PSEUDO, SIDE_EFFECTS, [], [])  # imm: a set of target.counters' events
MARK: Final = Op(4092, "p_mark", PSEUDO, SIDE_EFFECTS, [], [])  # closes a group of ASYNC loads
WAIT_MARK: Final = Op(4091, "p_wait_mark", PSEUDO, SIDE_EFFECTS, [], [])  # imm: how many groups may stay unfinished

# In Inst.bits of a scalar load: nothing stores to this memory while the kernel runs, as with its arguments.
# Without it, stores and fences wait for the load, which they could otherwise overtake.
# Of an LDS access: no load into LDS that is still in flight writes this memory.
INVARIANT: Final = 1 << 24
# In Inst.bits of a flat access: its address is known to be a global one, so it need not be awaited as an LDS access.
GLOBAL_ONLY: Final = 1 << 25
# In Inst.bits of a load into LDS: accesses to LDS and a workgroup's fences leave it to WAIT_MARK.
ASYNC: Final = 1 << 26

# Kinds of access
PLAIN_LOAD: Final = 0  # atomic loads and stores too
PLAIN_STORE: Final = 1
RETURNING_ATOMIC: Final = 2
SILENT_ATOMIC: Final = 3  # its instruction has no destination

# Memories, as bits of a set
GLOBAL_MEMORY: Final = 1
LOCAL_MEMORY: Final = 2
PRIVATE_MEMORY: Final = 4
REGION_MEMORY: Final = 8
ALL_MEMORIES: Final = 15

_MEMORIES_OF_SPACE: Final = {
    0: GLOBAL_MEMORY | LOCAL_MEMORY | PRIVATE_MEMORY,
    2: REGION_MEMORY,
    3: LOCAL_MEMORY,
    5: PRIVATE_MEMORY,
}
_LOADS: Final = VMEM_LOAD | INVALIDATE
_STORES: Final = VMEM_STORE | SCRATCH_STORE


def plan_access(
    target: Target,
    kind: int,
    space: int,
    ordering: int,
    scope: int,
    volatile: bool = False,
    nontemporal: bool = False,
    last_use: bool = False,
) -> tuple[list[Step], int, list[Step]]:
    """The steps before a vector or LDS access to an IR address space, its cache bits, and the steps after it.

    For cmpxchg, `ordering` is `merged_ordering` of its two.
    """
    memories = _MEMORIES_OF_SPACE.get(space, GLOBAL_MEMORY)
    has_bits = memories & (GLOBAL_MEMORY | PRIVATE_MEMORY) != 0
    before: list[Step] = []
    after: list[Step] = []
    own_events = _LOADS if kind in (PLAIN_LOAD, RETURNING_ATOMIC) else _STORES
    if ordering == NOT_ATOMIC:
        if not has_bits or kind >= RETURNING_ATOMIC:
            return before, 0, after
        if volatile:
            after.append((WAIT, own_events, 0))
            if kind == PLAIN_STORE and target.has("scope_field"):
                before.append((WAIT, _LOADS | _STORES | SCALAR_ACCESS | MESSAGE, 0))
        return before, _hint_bits(target, kind, volatile, nontemporal, last_use), after
    if ordering == UNORDERED:
        return before, 0, after

    narrowest = SINGLETHREAD if memories == PRIVATE_MEMORY else WORKGROUP if memories == LOCAL_MEMORY else SYSTEM
    order = _Order(target, scope, AGENT if memories == REGION_MEMORY else narrowest, memories)
    if kind == PLAIN_LOAD:
        if ordering == SEQ_CST:
            order.wait(before, order.memories, _LOADS | _STORES | MUTABLE_SCALAR_LOAD, True)
    elif ordering >= RELEASE:
        order.release(before)
    if kind != PLAIN_STORE and ordering in (ACQUIRE, ACQ_REL, SEQ_CST):
        order.wait(after, memories, own_events, ordering >= RELEASE)
        order.invalidate(after)
    return before, order.access_bits(kind) if memories & GLOBAL_MEMORY else 0, after


def plan_fence(target: Target, ordering: int, scope: int, memories: int = ALL_MEMORIES) -> list[Step]:
    """The steps of a fence. `memories` is narrower for one with an "amdgpu-synchronize-as" annotation."""
    steps: list[Step] = []
    order = _Order(target, scope, SYSTEM, ALL_MEMORIES)
    order.memories = memories
    if ordering == ACQUIRE:
        order.wait(steps, memories, _LOADS | _STORES, False)
    else:
        order.release(steps)
    if ordering != RELEASE:
        order.invalidate(steps)
    return steps


def merged_ordering(success: int, failure: int) -> int:
    """The one ordering that gives both of a cmpxchg's."""
    return ACQ_REL if success == RELEASE and failure == ACQUIRE else max(success, failure)


def _hint_bits(target: Target, kind: int, volatile: bool, nontemporal: bool, last_use: bool) -> int:
    is_load = kind == PLAIN_LOAD
    if target.has("scope_field"):
        hint = 3 if last_use and is_load else 1 if nontemporal else 0
        return (3 << SCOPE_SHIFT if volatile else 0) | hint << HINT_SHIFT
    if target.has("scope_bits"):
        return GLC | SC1 if volatile else SLC if nontemporal else 0
    if target.generation < 10:
        return (GLC if is_load else 0) if volatile else GLC | SLC if nontemporal else 0
    no_allocate = DLC if target.generation == 11 else 0
    if volatile:
        return GLC | DLC if is_load else no_allocate
    return (SLC if is_load else GLC | SLC) | no_allocate if nontemporal else 0


class _Order:
    """Whom an atomic or a fence synchronises with, and over which memories. Scopes are numbered from the widest."""

    def __init__(self, target: Target, scope: int, widest: int, accessed: int) -> None:
        self.target = target
        self.across_memories = scope & ONE_ADDRESS_SPACE == 0
        self.memories = ALL_MEMORIES if self.across_memories else accessed
        scope = max(scope & ~ONE_ADDRESS_SPACE, widest)
        self.scope = AGENT if scope == CLUSTER else scope
        spread = target.tgsplit or not target.cu_mode
        self.spans_caches = self.scope <= AGENT or (self.scope == WORKGROUP and spread)

    def scope_bits(self) -> int:
        """The scope as gfx942 and gfx12 name it in an instruction."""
        if self.target.has("scope_field"):
            return (3 if self.scope == SYSTEM else 2 if self.scope == AGENT else int(self.spans_caches)) << SCOPE_SHIFT
        return GLC | SC1 if self.scope == SYSTEM else SC1 if self.scope == AGENT else GLC * (self.scope == WORKGROUP)

    def access_bits(self, kind: int) -> int:
        target = self.target
        if target.has("scope_field"):
            return self.scope_bits()
        if target.has("scope_bits"):
            if kind >= RETURNING_ATOMIC:
                return SC1 if self.scope == SYSTEM else 0
            return self.scope_bits()
        if kind != PLAIN_LOAD or not self.spans_caches:
            return 0
        return GLC | DLC if target.generation == 10 and self.scope <= AGENT else GLC

    def wait(self, steps: list[Step], memories: int, accesses: int, releases: bool) -> None:
        if self.scope > WORKGROUP:
            return
        events = 0
        if memories & (GLOBAL_MEMORY | PRIVATE_MEMORY):
            # Scalar loads pass through another cache, so even one compute unit does not keep them in order.
            events = accesses & MUTABLE_SCALAR_LOAD
            # RDNA's release waits even within a compute unit, so that another wave can pass it on to a wider scope.
            if self.spans_caches or (releases and self.target.generation >= 10):
                events = accesses
        if memories & LOCAL_MEMORY and not self.target.tgsplit:
            events |= (LDS_ACCESS if self.across_memories else 0) | (LDS_DMA if releases else 0)
        if memories & REGION_MEMORY and self.across_memories and (self.scope <= AGENT or self.target.tgsplit):
            events |= GDS_ACCESS
        if events:
            steps.append((WAIT, events, 0))

    def release(self, steps: list[Step]) -> None:
        target = self.target
        if self.memories & GLOBAL_MEMORY:
            if target.has("scope_field") and self.scope == SYSTEM:
                steps.append((isa.op("global_wb"), 0, self.scope_bits()))
            elif target.has("scope_bits") and self.scope <= AGENT:
                steps.append((isa.op("buffer_wbl2"), 0, self.scope_bits()))
            elif target.has("unified_agprs") and self.scope == SYSTEM:
                steps.append((isa.op("buffer_wbl2"), 0, 0))
        self.wait(steps, self.memories, _LOADS | _STORES | MUTABLE_SCALAR_LOAD, True)

    def invalidate(self, steps: list[Step]) -> None:
        target = self.target
        if not (self.memories & GLOBAL_MEMORY and self.spans_caches):
            return
        if target.has("scope_field"):
            steps.append((isa.op("global_inv"), 0, self.scope_bits()))
        elif target.has("scope_bits"):
            steps.append((isa.op("buffer_inv"), 0, self.scope_bits()))
        elif target.generation >= 10:
            # The outer cache first, or the inner one could refill from its stale lines.
            if self.scope <= AGENT:
                steps.append((isa.op("buffer_gl1_inv"), 0, 0))
            steps.append((isa.op("buffer_gl0_inv"), 0, 0))
        else:
            if target.has("unified_agprs") and self.scope == SYSTEM:
                steps.append((isa.op("buffer_invl2"), 0, 0))
            # Graphics drivers do not mark shared memory as volatile.
            whole = target.generation == 6 or "amdpal" in target.triple or "mesa3d" in target.triple
            steps.append((isa.op("buffer_wbinvl1" if whole else "buffer_wbinvl1_vol"), 0, 0))

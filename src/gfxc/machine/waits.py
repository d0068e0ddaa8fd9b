"""Waits for memory operations: as late and as weak as every path allows."""

from __future__ import annotations

from typing import Final

from gfxc.machine.convention import RETURN_ADDRESS
from gfxc.machine.footprint import VCC_BITS, Code, Finding, Footprint, Worklist, source_bits
from gfxc.machine.inst import GDS, TO_LDS, CodeBlock, Inst
from gfxc.machine.memory_model import ASYNC, GLOBAL_ONLY, INVARIANT, MARK, WAIT, WAIT_MARK
from gfxc.machine.waits_encoding import NO_WAIT, lower_count, read_wait, wait_insts
from gfxc.machine.waits_pending import KEY_SHIFT, UNORDERED, Pending, PendingSet
from gfxc.target import counters, hazards, isa
from gfxc.target import op as ops
from gfxc.target.counters import (
    ALL_EVENTS,
    ASYNC_DMA,
    COUNTERS,
    EXP,
    FLAT_ACCESS,
    INVALIDATE,
    LDS_ACCESS,
    LDS_DMA,
    LGKM,
    MUTABLE_SCALAR_LOAD,
    SCALAR_ACCESS,
    SCRATCH_STORE,
    VM,
    VMEM_LOAD,
    VMEM_STORE,
    VS,
)
from gfxc.target.registers import SCC, VCC

_STORES: Final = VMEM_STORE | SCRATCH_STORE
_VMEM: Final = VMEM_LOAD | INVALIDATE | _STORES
_EXTRAS: Final = LDS_DMA | ASYNC_DMA | FLAT_ACCESS | MUTABLE_SCALAR_LOAD
_MEMORY: Final = hazards.SMEM | hazards.VECTOR_MEMORY
_NOT_PLAIN: Final = _MEMORY | hazards.STAYS
_INVALIDATES: Final = ("buffer_wbinvl1", "buffer_gl")
_LOOP_LOOKAHEAD: Final = 400  # instructions


def insert_waits(code: Code, optimise: bool) -> list[Footprint]:
    """Returns the s_endpgm instructions that only stores to global memory can be holding up."""
    walker = _Walker(code, optimise)
    at_entry = [PendingSet() for _ in code.blocks]
    if not code.is_kernel:
        walker.enter_function(at_entry[0])
    outcomes = [_Outcome() for _ in code.blocks]
    worklist = Worklist(len(code.blocks))
    index = worklist.take()
    while index >= 0:
        block = code.blocks[index]
        outcomes[index] = walker.walk(block, at_entry[index])
        for successor in block.successors:
            if at_entry[successor.index].merge(walker.pending):
                worklist.add(successor.index)
        index = worklist.take()
    if code.findings is not None:
        code.findings.extend([finding for outcome in outcomes for finding in outcome.findings])
        return []
    code.lines = [outcome.lines for outcome in outcomes]
    return [line for outcome in outcomes for line in outcome.storing_ends]


class _Outcome:
    """Of the latest walk through a block."""

    def __init__(self) -> None:
        self.lines: list[Footprint] = []
        self.findings: list[Finding] = []
        self.storing_ends: list[Footprint] = []


class _Walker:
    def __init__(self, code: Code, optimise: bool) -> None:
        target = code.target
        self.code = code
        self.target = target
        self.optimise = optimise
        self.checking = code.findings is not None
        self.limits = [counters.counter_limit(target, counter) for counter in range(COUNTERS)]
        self.counted = [counters.counter_events(target, counter) for counter in range(COUNTERS)]
        self.loads_write_in_order = not target.has("split_counters")
        self.flat_is_unordered = target.generation < 10
        self.vccz_can_be_stale = target.generation < 10
        self.loads_spoil_vccz = target.has("vccz_bug")
        self.pending = PendingSet()
        self.outcome = _Outcome()
        self.counts = [NO_WAIT] * COUNTERS  # to wait for before the next instruction
        self.must_wait = False
        self.vccz_spoiler: Footprint | None = None
        self.vccz_is_known = False

    def enter_function(self, pending: PendingSet) -> None:
        """A caller leaves its loads for the callee to wait for, and nobody waits for stores at a call or a return."""
        self._assume_stores(pending)
        if self.checking:
            for counter in range(COUNTERS):
                if counter != VS and counter != EXP and self.limits[counter]:
                    entry = Pending(None, counter, self.counted[counter] & ~_STORES, UNORDERED)
                    entry.vectors = -1
                    pending.add(entry)

    def _assume_stores(self, pending: PendingSet) -> None:
        if self.limits[VS]:
            pending.add(Pending(None, VS, _STORES, _VMEM))

    def walk(self, block: CodeBlock, at_entry: PendingSet) -> _Outcome:
        self.pending = pending = PendingSet()
        pending.merge(at_entry)
        self.outcome = outcome = _Outcome()
        self.vccz_spoiler = None
        self.vccz_is_known = self.checking
        if block.index == 0 and not self.code.is_kernel and not self.checking:
            self._wait_for_caller()
        loop_is_ahead = self.optimise and _loop_after(block) is not None
        for line in self.code.lines[block.index]:
            kinds = line.kinds
            if kinds & _NOT_PLAIN:
                if kinds & hazards.CONTROL and self._absorb(line):
                    continue
                if loop_is_ahead and kinds & hazards.BRANCH:
                    self._wait_before_loop(block)
                self._order(line)
            if pending.entries:
                self._wait_for_registers(line)
            if self.must_wait:
                self._emit_wait()
            if self.vccz_can_be_stale and (line.scalar_writes & VCC_BITS or kinds & _NOT_PLAIN):
                self._follow_vccz(line)
            outcome.lines.append(line)
            if kinds & _NOT_PLAIN:
                self._issue(line)
        if loop_is_ahead:
            self._wait_before_loop(block)
        if self.must_wait:
            self._emit_wait()
        return outcome

    def _wait_for_caller(self) -> None:
        for counter in range(COUNTERS):
            if counter != VS and self.limits[counter]:
                self.counts[counter] = 0
        self.must_wait = True
        if self.target.has("split_counters"):
            self.outcome.lines += [self.code.control("s_wait_samplecnt"), self.code.control("s_wait_bvhcnt")]

    def _absorb(self, line: Footprint) -> bool:
        """Takes over a wait that is in the code already, if this is one."""
        inst = line.inst
        if inst.op.unit == ops.PSEUDO:
            if inst.op is WAIT:
                self._wait_for_events(inst.imm, line, "")
            elif inst.op is MARK:
                self.pending.mark()
            else:
                assert inst.op is WAIT_MARK
                self._wait_for([entry for entry in self.pending.entries if entry.is_older_than(inst.imm)], line, "")
            return True
        if not line.kinds & hazards.WAITCNT:
            return False
        counts = [NO_WAIT] * COUNTERS
        absorbed = read_wait(self.target, inst, counts)
        if self.code.awaited is not None and min(counts) != NO_WAIT:
            ended = [entry.source for entry in self.pending.entries if entry.younger >= counts[entry.counter]]
            self.code.awaited[inst] = [None if source is None else source.inst for source in ended]
        self.pending.retire(counts)
        if absorbed:
            for counter in range(COUNTERS):
                lower_count(self.counts, counter, counts[counter])
            self.must_wait = True
        return absorbed

    def _order(self, line: Footprint) -> None:
        """The waits that an instruction needs for other reasons than its registers."""
        inst = line.inst
        op = inst.op
        kinds = line.kinds
        if kinds & hazards.LEAVES and not op.flags & ops.CALL:
            events = ALL_EVENTS & ~(_STORES if self.limits[VS] else 0)
            if not self.checking:
                self._wait_for_events(events, line, "")
            elif inst.src[0] == RETURN_ADDRESS:  # a tail call leaves the wait to its callee
                loads = [entry for entry in self.pending.entries if entry.scalars or entry.vectors]
                problem = "the function returns before a load has finished"
                self._wait_for([entry for entry in loads if entry.counter != EXP], line, problem)
        elif op.flags & ops.READS_VCC and self.loads_spoil_vccz and not self.vccz_is_known:
            self._wait_for_events(SCALAR_ACCESS, line, "a scalar load can corrupt VCCZ")
        elif self.checking:
            if kinds & hazards.BARRIER and self.code.expects_fences:
                stores = [entry for entry in self.pending.entries if _stores_to_lds(entry)]
                self._wait_for(stores, line, "other waves can pass the barrier before a store to LDS has finished")
        elif kinds & hazards.CONTROL:
            if kinds & hazards.BARRIER and not self.target.has("back_off_barrier"):
                self._wait_for_events(ALL_EVENTS, line, "")
        elif not op.srcs and op.name.startswith(_INVALIDATES):
            self._wait_for_events(self.counted[VM], line, "")  # or a load could bring a stale line back
        elif kinds & hazards.INDEXED:
            self._wait_for_events(VMEM_LOAD | LDS_ACCESS | SCALAR_ACCESS | self.counted[EXP], line, "")
        elif self.pending.events & (MUTABLE_SCALAR_LOAD | LDS_DMA):
            if op.flags & ops.STORES and not kinds & hazards.LDS and op.unit != ops.SCRATCH:
                self._wait_for_events(MUTABLE_SCALAR_LOAD, line, "")
            reaches_lds = kinds & (hazards.LDS | hazards.FLAT) and op.flags & (ops.LOADS | ops.STORES)
            if reaches_lds and not inst.bits & (INVARIANT | GLOBAL_ONLY):
                self._wait_for_events(LDS_DMA, line, "")

    def _wait_for_events(self, events: int, line: Footprint, problem: str) -> None:
        if self.pending.events & events:
            self._wait_for([entry for entry in self.pending.entries if entry.events & events], line, problem)

    def _wait_for_registers(self, line: Footprint) -> None:
        pending = self.pending
        scalars = (line.scalar_reads | line.scalar_writes) & pending.scalars
        read = written = 0
        if pending.vectors:
            read = line.vector_reads & pending.vectors
            written = line.vector_writes & pending.vectors
        if not (scalars or read or written):
            return
        inst = line.inst
        queue = UNORDERED  # of the earlier loads that cannot overtake this one's write
        if line.kinds & hazards.VECTOR_MEMORY:
            if self.checking and inst.op.flags & ops.TIED:
                read &= ~written | source_bits(inst, 0)
            if line.kinds & hazards.LDS:
                queue = LDS_ACCESS if self.checking else UNORDERED
            elif self.loads_write_in_order and (self.checking or line.kinds & hazards.VMEM):
                queue = _VMEM
        awaited = []
        unexplained = read | written
        for entry in pending.entries:
            if (
                entry.scalars & scalars
                or (read and entry.counter != EXP and entry.vectors & read)
                or (written and (queue == UNORDERED or entry.queue != queue) and entry.vectors & written)
            ):
                awaited.append(entry)
                if not (scalars or pending.share_vectors):
                    unexplained &= ~entry.vectors
                    if not unexplained:
                        break
        if awaited:
            verb = "read" if read or line.scalar_reads & scalars else "overwritten"
            self._wait_for(awaited, line, f"a register is {verb} while a memory operation on it may be unfinished")

    def _wait_for(self, awaited: list[Pending], line: Footprint | None, problem: str) -> None:
        counts = [NO_WAIT] * COUNTERS
        culprit: Pending | None = None
        for entry in awaited:
            limit = self.limits[entry.counter]
            if self.checking and entry.younger >= limit:
                continue  # the counter cannot hold that many
            count = min(entry.younger, limit - 1) if self.checking or self._is_orderly(entry.counter) else 0
            if count < counts[entry.counter]:
                counts[entry.counter] = count
                lower_count(self.counts, entry.counter, count)
                culprit = entry
        if culprit is None:
            return
        self.pending.retire(counts)
        self.must_wait = True
        if self.checking and line is not None:
            source = culprit.source
            first = None if source is None else source.inst
            self.outcome.findings.append(Finding(first, line.inst, problem, wait_insts(self.target, counts)))

    def _is_orderly(self, counter: int) -> bool:
        """Counting within a queue would do even so. Like LLVM, we do not rely on that where queues share a counter."""
        events = self.pending.events
        if events & FLAT_ACCESS and self.flat_is_unordered:
            return False
        return counters.in_order(events & self.counted[counter])

    def _emit_wait(self) -> None:
        for inst in wait_insts(self.target, self.counts):
            self.outcome.lines.append(self.code.footprint(inst))
        self.counts = [NO_WAIT] * COUNTERS
        self.must_wait = False

    def _events(self, line: Footprint) -> int:
        inst = line.inst
        op = inst.op
        is_gds = inst.bits & GDS != 0 or op.flags & ops.ALWAYS_GDS != 0
        events = counters.op_events(self.target, op, len(inst.dst) > 0, is_gds)
        if op.unit == ops.FLAT:
            if inst.bits & GLOBAL_ONLY or (self.checking and not self.target.has("global")):
                return events & ~(LDS_ACCESS | SCRATCH_STORE) | (VMEM_STORE if events & SCRATCH_STORE else 0)
            return events | FLAT_ACCESS
        if op.unit == ops.SMEM:
            return events | (MUTABLE_SCALAR_LOAD if op.flags & ops.LOADS and not inst.bits & INVARIANT else 0)
        if events & VMEM_LOAD and (inst.bits & TO_LDS or op.flags & ops.READS_M0):
            return events | (ASYNC_DMA if inst.bits & ASYNC else LDS_DMA)
        return events

    def _issue(self, line: Footprint) -> None:
        inst = line.inst
        pending = self.pending
        if inst.op.flags & ops.CALL:
            pending.retire([0] * COUNTERS)
            self._assume_stores(pending)
            return
        if inst.op.flags & ops.ENDS_BLOCK:
            if pending.events & _STORES == VMEM_STORE and inst.op.name == "s_endpgm":
                self.outcome.storing_ends.append(line)
            return
        events = self._events(line)
        for counter in range(COUNTERS if events else 0):
            own = events & self.counted[counter]
            if own:
                pending.add(self._entry(line, counter, own, events & _EXTRAS))

    def _entry(self, line: Footprint, counter: int, events: int, extras: int) -> Pending:
        inst = line.inst
        unordered = events & SCALAR_ACCESS or (extras & FLAT_ACCESS and self.flat_is_unordered)
        entry = Pending(line, counter, events | extras, UNORDERED if unordered else _VMEM if events & _VMEM else events)
        if counter == EXP:
            last = len(inst.src) - 1
            if line.kinds & hazards.LDS:
                entry.vectors = line.vector_reads
                for operand in inst.src:
                    entry.key = entry.key << 10 | operand & 1023
                entry.key = -(entry.key << 12 | inst.op.id)
            else:
                entry.vectors = source_bits(inst, last)
                entry.key |= (inst.src[last] << 6 | inst.src_dwords(last, 2)) << KEY_SHIFT
        elif line.scalar_writes or line.vector_writes:
            entry.scalars = line.scalar_writes
            entry.vectors = line.vector_writes
            result = inst.dst[0] << 6 | inst.dst_dwords(0, 2) if inst.dst else SCC << 6
            entry.key |= result << KEY_SHIFT
        return entry

    def _follow_vccz(self, line: Footprint) -> None:
        """VCCZ follows only whole writes of VCC by an ALU. On gfx6 and gfx7, a scalar load in flight spoils it too."""
        if line.kinds & hazards.BRANCH:
            if line.inst.op.flags & ops.READS_VCC and not self.vccz_is_known:
                refresh = Inst(isa.op("s_mov_b64"), [VCC], [VCC])
                self.outcome.lines.append(self.code.footprint(refresh))
                spoiler = self.vccz_spoiler
                if self.checking and spoiler is not None:
                    self.outcome.findings.append(Finding(spoiler.inst, line.inst, "VCCZ may be stale", [refresh]))
                self.vccz_is_known = True
        elif line.scalar_writes & VCC_BITS or (line.kinds & hazards.SMEM and self.loads_spoil_vccz):
            is_whole = line.scalar_writes & VCC_BITS == VCC_BITS and not line.kinds & hazards.SMEM
            self.vccz_is_known = is_whole and not (self.loads_spoil_vccz and self.pending.events & SCALAR_ACCESS)
            self.vccz_spoiler = line

    def _wait_before_loop(self, block: CodeBlock) -> None:
        """Waits once, here, for what the loop would otherwise wait for on every round.

        A load that the loop needs only after starting its own is left to overlap with those.
        """
        header = _loop_after(block)
        if header is None or not (self.pending.scalars or self.pending.vectors):
            return
        end = max([predecessor.index for predecessor in header.predecessors])
        scalars = 0
        vectors = [0] * COUNTERS
        restarted = [False] * COUNTERS
        budget = _LOOP_LOOKAHEAD
        for index in range(header.index, end + 1):
            lines = self.code.lines[index][:budget]
            for line in lines:
                scalars |= line.scalar_reads | line.scalar_writes
                if self.pending.vectors:
                    touched = line.vector_reads | line.vector_writes
                    for counter in range(LGKM + 1):
                        if not restarted[counter]:
                            vectors[counter] |= touched
                    if line.kinds & hazards.VECTOR_MEMORY and line.vector_writes:
                        restarted[LGKM if line.kinds & hazards.LDS else VM] = True
            budget -= len(lines) + 1
            if budget <= 0:
                break
        awaited = [e for e in self.pending.entries if e.scalars & scalars or e.vectors & vectors[e.counter]]
        self._wait_for(awaited, None, "")


def _stores_to_lds(entry: Pending) -> bool:
    source = entry.source
    if source is None or not (source.kinds & hazards.LDS and entry.events & LDS_ACCESS):
        return False
    return source.inst.op.flags & ops.STORES != 0


def _loop_after(block: CodeBlock) -> CodeBlock | None:
    """The header of a loop that the block enters from outside."""
    for successor in block.successors:
        if successor.index > block.index and successor.predecessors[-1].index >= successor.index:
            return successor
    return None

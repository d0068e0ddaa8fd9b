"""Keeps apart the pairs of `target.hazards`, and the memory instructions that XNACK could replay wrongly."""

from __future__ import annotations

from typing import Final

from gfxc.machine.footprint import EXEC_BITS, Code, Finding, Footprint, scalar_bits, source_bits
from gfxc.machine.inst import CodeBlock, Inst
from gfxc.target import counters, hazards, isa
from gfxc.target import op as ops
from gfxc.target.hazards import NO_OPS, Rule
from gfxc.target.processors import ANY, ON
from gfxc.target.registers import INLINE_ZERO, NULL

_FILL_WINDOW: Final = 12  # how far ahead to look for an instruction to take the place of a no-op
_SEARCH_LIMIT: Final = 400  # instructions and blocks, after which a hazard is assumed
_CHECKED_RUN: Final = 5  # LLVM looks no further back in a run of memory instructions

# What a search has passed, as bits of a set
_PASSED_VIA: Final = 1
_PASSED_ONE: Final = 2
_PASSED_NEW: Final = 4
_PASSED_SOURCE: Final = 8  # and up, for each source: its latest write

_REPLAY: Final = Rule(0, 0, hazards.ANY, 1, "a page fault would replay a group that overwrites its own sources")
_MEMORY: Final = hazards.SMEM | hazards.VMEM | hazards.FLAT


def avoid_hazards(code: Code, optimise: bool) -> None:
    sweeper = _Sweeper(code)
    if not sweeper.rules and not sweeper.replayed:
        return
    fills = optimise and code.target.generation < 10 and not code.kinds & hazards.INDEXED
    for block in code.blocks:
        sweeper.sweep(block, fills, False)
    if sweeper.has_moved:
        # A move near the end of a loop may have brought something closer to its start.
        for block in code.blocks:
            if block.loop_depth or block.predecessors and block.predecessors[-1].index >= block.index:
                for later in code.blocks[block.index :]:
                    sweeper.sweep(later, False, True)
                break


class _Sweeper:
    def __init__(self, code: Code) -> None:
        target = code.target
        self.code = code
        self.target = target
        self.checking = code.findings is not None
        self.rules = [
            rule
            for rule in hazards.rules(target)
            if rule.first & code.kinds
            and rule.second & code.kinds
            and (not rule.via or rule.via & code.kinds)
            and not (rule.cautious and self.checking)
        ]
        self.replayed = _MEMORY & code.kinds if target.xnack == ANY or target.xnack == ON else 0
        if self.checking and target.generation >= 10:
            self.replayed &= hazards.SMEM
        self.no_op = isa.op("s_nop")
        self.has_moved = False
        self.block = code.blocks[0]
        self.done: list[Footprint] = []  # the block's new lines so far
        self.culprit: Footprint | None = None  # of the latest search that found one
        self.worst = _REPLAY
        self.recent = 0  # the kinds of at least the last LONGEST_REACH lines
        self.budget = 0
        self.visited: dict[int, int] = {}

    def sweep(self, block: CodeBlock, fills: bool, only_start: bool) -> None:
        lines = self.code.lines[block.index]
        self.block = block
        self.done = done = []
        ahead = lines[:] if fills else lines  # searches round a loop must still find the block whole
        stretch = -1  # anything can come before the block
        for index in range(len(ahead)):
            line = ahead[index]
            if index % hazards.LONGEST_REACH == 0:
                self.recent = stretch
                stretch = 0
            if only_start and index > hazards.LONGEST_REACH:
                done.append(line)
                continue
            missing = self._missing(line)
            if missing and fills and self._pull_filler(ahead, index):
                line = ahead[index]
                missing = 0
            while missing:
                self._cure(line, missing)
                missing = self._missing(line)
            done.append(line)
            stretch |= line.kinds
            self.recent |= line.kinds
        self.code.lines[block.index] = done

    def _pull_filler(self, lines: list[Footprint], index: int) -> bool:
        """Moves a later ALU instruction to `index`, if one is free to go there."""
        for later in range(index, min(len(lines), index + _FILL_WINDOW)):
            line = lines[later]
            if line.kinds & hazards.STAYS:
                break
            if later > index and line.kinds & (hazards.VALU | hazards.SALU):
                earlier = later - 1
                while earlier >= index and not line.conflicts(lines[earlier]):
                    earlier -= 1
                if earlier < index and not self._missing(line):
                    for place in range(later, index, -1):
                        lines[place] = lines[place - 1]
                    lines[index] = line
                    self.has_moved = True
                    return True
        return False

    def _missing(self, line: Footprint) -> int:
        """The largest shortfall in distance before a line; its rule becomes `worst`."""
        kinds = line.kinds
        most = 0
        culprit: Footprint | None = None
        if kinds & self.replayed and self._spoils_replay(line):
            most = 1
            culprit = self.culprit
            self.worst = _REPLAY
        for rule in self.rules:
            if rule.second & kinds and (rule.first & self.recent or rule.counts):
                self.budget = _SEARCH_LIMIT
                missing = self._search(rule, line, self.block, self.done, 0, 0)
                if self.budget != _SEARCH_LIMIT and self.visited:
                    self.visited = {}
                if missing > most:
                    most = missing
                    culprit = self.culprit
                    self.worst = rule
        self.culprit = culprit
        return most

    def _search(
        self, rule: Rule, second: Footprint, block: CodeBlock, lines: list[Footprint], distance: int, passed: int
    ) -> int:
        """The shortfall over all paths back from the end of `lines`. The budget bounds the depth of the recursion."""
        most = 0
        for index in range(len(lines) - 1, -1, -1):
            line = lines[index]
            kinds = line.kinds
            if kinds & rule.first and _bears_on(rule.relation, line, second):
                matches = passed & _PASSED_VIA != 0 or not rule.via
                if rule.relation == hazards.READS_OLD_AND_NEW:
                    sources = _written_sources(line, second.inst) * _PASSED_SOURCE
                    matches = matches and sources & ~passed != 0
                    if not passed & _PASSED_NEW:
                        distance = 1  # the older result must be among the three before this one
                    passed |= sources | _PASSED_NEW
                missing = self._distance(rule, line) - distance
                if matches and missing > most:
                    most = missing
                    self.culprit = line
            if kinds & rule.ended_by or (kinds & rule.ended_by_two and passed & _PASSED_ONE):
                return most
            if kinds & rule.ended_by_two:
                passed |= _PASSED_ONE
            if kinds & rule.via and (rule.relation != hazards.READS_OLD_AND_NEW or passed & _PASSED_NEW):
                passed |= _PASSED_VIA
            if not rule.counts:
                distance += (line.inst.imm & 15) + 1 if line.inst.op is self.no_op else 1
            elif kinds & rule.counts:
                distance += 1
            if distance + most >= rule.reach:
                return most
            self.budget -= 1
            if self.budget < 0:
                return self._give_up(most)
        culprit = self.culprit
        for predecessor in block.predecessors:
            key = predecessor.index << 8 | passed
            if distance < self.visited.get(key, rule.reach):
                self.visited[key] = distance
                self.budget -= 2
                if self.budget < 0:
                    return self._give_up(max(most, rule.reach - distance if not self.checking else 0))
                missing = self._search(rule, second, predecessor, self.code.lines[predecessor.index], distance, passed)
                if missing > most:
                    most = missing
                    culprit = self.culprit
        self.culprit = culprit
        return most

    def _give_up(self, most: int) -> int:
        return most if self.checking else max(most, 1)

    def _distance(self, rule: Rule, first: Footprint) -> int:
        if not rule.per_pass:
            return rule.distance
        return rule.distance + hazards.matrix_passes(self.target, first.inst.op, first.inst.imm)

    def _spoils_replay(self, line: Footprint) -> bool:
        """Whether a line may not join the run of memory instructions before it."""
        group = hazards.SMEM if line.kinds & hazards.SMEM else hazards.VMEM | hazards.FLAT
        scalar_reads = line.scalar_reads
        vector_reads = line.vector_reads
        scalar_writes = vector_writes = 0
        block = self.block.index
        lines = self.done
        index = len(lines)
        for _ in range(_CHECKED_RUN if self.checking else _SEARCH_LIMIT):
            if index == 0:
                if block == 0:
                    break
                block -= 1
                lines = self.code.lines[block]
                index = len(lines)
                continue
            index -= 1
            earlier = lines[index]
            if not earlier.kinds & group:
                break
            if earlier.scalar_writes or earlier.vector_writes:
                self.culprit = earlier
            elif not (scalar_writes or vector_writes):
                break  # a store in the run means that no load came before it
            scalar_reads |= earlier.scalar_reads
            scalar_writes |= earlier.scalar_writes
            vector_reads |= earlier.vector_reads
            vector_writes |= earlier.vector_writes
        if not (scalar_writes or vector_writes):
            return False
        if line.inst.op.flags & ops.STORES or not line.inst.dst:
            return not self.checking or line.inst.op.flags & ops.STORES != 0
        return bool(
            (scalar_writes | line.scalar_writes) & scalar_reads or (vector_writes | line.vector_writes) & vector_reads
        )

    def _cure(self, line: Footprint, missing: int) -> None:
        rule = self.worst
        cure = self._cure_insts(rule.cure, line.inst, missing)
        findings = self.code.findings
        culprit = self.culprit
        if findings is not None and culprit is not None:
            findings.append(Finding(culprit.inst, line.inst, rule.problem, cure))
        self.done.extend([self.code.footprint(inst) for inst in cure])

    def _cure_insts(self, cure: int, second: Inst, missing: int) -> list[Inst]:
        if cure == NO_OPS:
            longest = hazards.longest_no_op(self.target)
            return [Inst(self.no_op, [], [], min(left, longest) - 1) for left in range(missing, 0, -longest)]
        if cure == hazards.SCALAR_MOVE:
            return [Inst(isa.op("s_mov_b32"), [NULL], [INLINE_ZERO])]
        if cure == hazards.VECTOR_MOVE:
            return [Inst(isa.op("v_mov_b32"), [second.src[0]], [second.src[0]])]
        if cure == hazards.VECTOR_NO_OP:
            return [Inst(isa.op("v_nop"), [], [])]
        if cure == hazards.STORE_WAIT:
            return [Inst(isa.op("s_waitcnt_vscnt"), [], [NULL])]
        return [Inst(isa.op("s_waitcnt_depctr"), [], [], counters.depctr_waiting_for(self.target, cure))]


def _written_sources(first: Footprint, second: Inst) -> int:
    sources = 0
    for index in range(len(second.src)):
        if first.vector_writes & source_bits(second, index):
            sources |= 1 << index
    return sources


def _bears_on(relation: int, first: Footprint, second: Footprint) -> bool:
    if relation == hazards.ANY:
        return True
    if relation == hazards.READS_SCALAR:
        return first.scalar_writes & second.scalar_reads != 0
    if relation == hazards.WRITES_SCALAR_SOURCE:
        implied = EXEC_BITS if second.inst.op.flags & ops.WRITES_EXEC else 0
        return first.scalar_reads & second.scalar_writes & ~implied != 0
    if relation == hazards.READS_SELECTOR:
        return first.scalar_writes & scalar_bits(second.inst.src[1], 1) != 0
    if relation == hazards.SAME_HWREG:
        return (first.inst.imm ^ second.inst.imm) & 63 == 0
    if relation == hazards.WRITES_DATA:
        return source_bits(first.inst, len(first.inst.src) - 1) & second.vector_writes != 0
    result = first.vector_writes
    is_read = result & second.vector_reads != 0
    if relation == hazards.READS_VECTOR or relation == hazards.READS_OLD_AND_NEW:
        return is_read
    if relation == hazards.WRITES_VECTOR:
        return result & second.vector_writes != 0
    if relation == hazards.TOUCHES_VECTOR or (relation == hazards.BREAKS_CHAIN and first.inst.op is not second.inst.op):
        return is_read or result & second.vector_writes != 0
    if not is_read:
        return False
    last = len(second.inst.src) - 1
    if relation == hazards.READS_FACTOR or relation == hazards.BREAKS_CHAIN:
        return _written_sources(first, second.inst) & (1 << last) - 1 != 0
    addend = source_bits(second.inst, last)
    return result == addend if relation == hazards.READS_SAME_C else result != addend and result & addend != 0

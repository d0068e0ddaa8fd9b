"""The hazard of an SGPR that a VALU instruction has read, that is then overwritten, and read again.

On gfx12 any read leaves the SGPR's pair exposed for good. On gfx11 in wave64, a read as a lane mask does until the
next write.
"""

from __future__ import annotations

from typing import Final

from gfxc.machine.footprint import (
    EXEC_BITS,
    M0_BIT,
    SCC_BIT,
    VCC_BITS,
    Code,
    Finding,
    Footprint,
    Worklist,
    scalar_bits,
)
from gfxc.target import hazards
from gfxc.target import op as ops
from gfxc.target.counters import SA_SDST, VA_SDST, VA_VCC, depctr_waiting_for
from gfxc.target.processors import Target

_NEVER_EXPOSED: Final = EXEC_BITS | M0_BIT | SCC_BIT
_EVEN: Final = int("01" * 68, 2)
_ALL: Final = (_EVEN | _EVEN << 1) & ~_NEVER_EXPOSED


def has_sgpr_hazard(target: Target) -> bool:
    return target.generation >= 12 or (target.generation == 11 and target.wave_size == 64)


class _State:
    def __init__(self) -> None:
        self.exposed = 0
        self.by_salu = 0  # exposed registers with a write in flight
        self.by_valu = 0
        self.writers: dict[int, Footprint] = {}  # only to name in findings: by the registers written, the latest last

    def merge(self, other: _State) -> bool:
        if not (other.exposed & ~self.exposed or other.by_salu & ~self.by_salu or other.by_valu & ~self.by_valu):
            return False
        self.exposed |= other.exposed
        self.by_salu |= other.by_salu
        self.by_valu |= other.by_valu
        self.writers.update(other.writers)
        return True

    def writer(self, reads: int) -> Footprint:
        unfinished = reads & (self.by_salu | self.by_valu)
        return [line for written, line in self.writers.items() if written & unfinished][-1]

    def wait(self, fields: int) -> None:
        if fields & SA_SDST:
            self.by_salu = 0
        if fields & VA_VCC:
            self.by_valu &= ~VCC_BITS
        if fields & VA_SDST:
            self.by_valu &= VCC_BITS


def avoid_sgpr_hazards(code: Code) -> None:
    at_entry = [_State() for _ in code.blocks]
    if not code.is_kernel and code.target.generation >= 12:
        at_entry[0].exposed = _ALL
    results = code.lines[:]
    findings: list[list[Finding]] = [[] for _ in code.blocks]
    worklist = Worklist(len(code.blocks))
    index = worklist.take()
    while index >= 0:
        state = _State()
        state.merge(at_entry[index])
        findings[index] = []
        results[index] = _walk(code, code.lines[index], state, findings[index])
        for successor in code.blocks[index].successors:
            if at_entry[successor.index].merge(state):
                worklist.add(successor.index)
        index = worklist.take()
    code.lines = results
    if code.findings is not None:
        code.findings.extend([finding for found in findings for finding in found])


def _walk(code: Code, lines: list[Footprint], state: _State, findings: list[Finding]) -> list[Footprint]:
    any_read_exposes = code.target.generation >= 12
    done: list[Footprint] = []
    for line in lines:
        kinds = line.kinds
        if kinds & (hazards.SMEM | hazards.VECTOR_MEMORY) and any_read_exposes:
            if kinds & hazards.SMEM or line.inst.op.unit == ops.BUFFER:
                state.by_salu = state.by_valu = 0
        elif kinds & hazards.CONTROL and line.inst.op.name == "s_waitcnt_depctr":
            state.wait(_waited_fields(line.inst.imm))
        elif line.scalar_reads or line.scalar_writes:
            fields = _needed_fields(line, state, any_read_exposes) if state.by_salu or state.by_valu else 0
            if fields:
                _add_wait(code, done, fields)
                if code.findings is not None:
                    writer = state.writer(_reads(line))
                    problem = "an SGPR that a VALU instruction has read is overwritten and read again"
                    findings.append(Finding(writer.inst, line.inst, problem, [done[-1].inst]))
                state.wait(fields)
            _record(line, state, any_read_exposes)
            if code.findings is not None and line.scalar_writes & (state.by_salu | state.by_valu):
                state.writers.pop(line.scalar_writes, None)
                state.writers[line.scalar_writes] = line
        done.append(line)
    return done


def _waited_fields(imm: int) -> int:
    return (0 if imm & SA_SDST else SA_SDST) | (0 if imm & VA_VCC else VA_VCC) | (0 if imm & VA_SDST else VA_SDST)


def _reads(line: Footprint) -> int:
    if line.kinds & hazards.LEAVES:
        return _ALL
    return line.scalar_reads | VCC_BITS if line.scalar_reads & VCC_BITS else line.scalar_reads


def _needed_fields(line: Footprint, state: _State, any_read_exposes: bool) -> int:
    reads = _reads(line)
    if any_read_exposes and not line.kinds & (hazards.VECTOR_ALU | hazards.LEAVES):
        # A scalar instruction that reads an exposed register waits for the VALU's writes by itself.
        if reads & VCC_BITS and state.by_valu & VCC_BITS:
            state.by_valu &= ~VCC_BITS
            state.by_salu &= ~VCC_BITS
        if reads & state.exposed & ~VCC_BITS:
            state.by_valu &= VCC_BITS
    by_valu = reads & state.by_valu
    fields = SA_SDST if reads & state.by_salu else 0
    return fields | (VA_VCC if by_valu & VCC_BITS else 0) | (VA_SDST if by_valu & ~VCC_BITS else 0)


def _record(line: Footprint, state: _State, any_read_exposes: bool) -> None:
    inst = line.inst
    is_valu = line.kinds & hazards.VECTOR_ALU != 0
    if any_read_exposes:
        reads = line.scalar_reads & ~_NEVER_EXPOSED
        if inst.op.flags & ops.CALL:
            state.exposed = _ALL
        elif is_valu and reads & ~state.exposed:
            pairs = (reads | reads >> 1) & _EVEN
            state.exposed |= pairs | pairs << 1
    written = line.scalar_writes & state.exposed
    if not any_read_exposes:
        state.exposed &= ~written
        if is_valu and inst.src and inst.op.srcs[-1].type == ops.MASK:
            state.exposed |= scalar_bits(inst.src[-1], 2) & ~_NEVER_EXPOSED
    if not written or line.kinds & hazards.SMEM:
        return
    if any_read_exposes and written & VCC_BITS:
        state.by_salu &= ~VCC_BITS
        state.by_valu &= ~VCC_BITS
    if is_valu:
        state.by_valu |= written
    else:
        state.by_salu |= written


def _add_wait(code: Code, done: list[Footprint], fields: int) -> None:
    imm = depctr_waiting_for(code.target, fields)
    if done and done[-1].inst.op.name == "s_waitcnt_depctr":
        imm = done.pop().inst.imm & ~fields
    done.append(code.control("s_waitcnt_depctr", imm))

"""s_delay_alu: tells the hardware which ALU result an instruction needs, so that another wave can run meanwhile.

A missing or wrong one costs time, but never changes a result.
"""

from __future__ import annotations

from typing import Final

from gfxc.machine.footprint import EXEC_BITS, SCC_BIT, Code, Footprint
from gfxc.machine.inst import Inst
from gfxc.target import hazards
from gfxc.target.counters import (
    DELAY_MAX_SKIP,
    DELAY_SALU,
    DELAY_SECOND_SHIFT,
    DELAY_SKIP_SHIFT,
    DELAY_TRANS,
    DELAY_VALU,
)

# How many instructions later a result is ready, and how far back a delay can point.
_VALU_LATENCY: Final = 5
_TRANS_LATENCY: Final = 10
_VALU_REACH: Final = 4
_TRANS_REACH: Final = 3


class _Pipeline:
    """The latest results of one ALU. They come out in order."""

    def __init__(self, latency: int, reach: int) -> None:
        self.latency = latency
        self.reach = reach
        self.lines: list[Footprint] = []
        self.times: list[int] = []
        self.finished = 0  # how many of them are known to be

    def add(self, line: Footprint, time: int) -> None:
        self.lines.append(line)
        self.times.append(time)

    def drain(self) -> None:
        self.finished = len(self.lines)

    def wait(self, line: Footprint, time: int) -> int:
        """How many results back is the latest unfinished one that the line reads; 0 for none."""
        count = len(self.lines)
        for index in range(count - 1, max(self.finished, count - self.reach) - 1, -1):
            if time - self.times[index] >= self.latency:
                break
            earlier = self.lines[index]
            if earlier.scalar_writes & line.scalar_reads or earlier.vector_writes & line.vector_reads:
                self.finished = index + 1
                return count - index
        return 0


def add_delays(code: Code) -> None:
    valu = _Pipeline(_VALU_LATENCY, _VALU_REACH)
    trans = _Pipeline(_TRANS_LATENCY, _TRANS_REACH)
    time = 0
    for number, lines in enumerate(code.lines):
        done: list[Footprint] = []
        roomy: Inst | None = None  # the last delay, if its second field is free
        roomy_at = 0
        fresh_scalars = 0
        for line in lines:
            kinds = line.kinds
            time += 1
            first = second = 0
            if kinds & hazards.VECTOR_ALU:
                back = trans.wait(line, time)
                first = DELAY_TRANS + back if back else 0
                back = valu.wait(line, time)
                second = DELAY_VALU + back if back else 0
                if not (first and second) and fresh_scalars & (line.scalar_reads | EXEC_BITS):
                    first = first or second
                    second = DELAY_SALU + 1
                (trans if kinds & hazards.TRANS else valu).add(line, time)
            elif kinds & hazards.SALU:
                first = DELAY_SALU + 1 if fresh_scalars & line.scalar_reads & ~SCC_BIT else 0
            elif kinds & (hazards.DRAINS_VALU | hazards.LEAVES):
                valu.drain()
                trans.drain()
            fresh_scalars = line.scalar_writes if kinds & hazards.SALU else 0
            if first and second:
                done.append(code.control("s_delay_alu", first | second << DELAY_SECOND_SHIFT))
                roomy = None
            elif first or second:
                skip = len(done) - roomy_at
                if roomy is not None and skip <= DELAY_MAX_SKIP:
                    roomy.imm |= skip << DELAY_SKIP_SHIFT | (first | second) << DELAY_SECOND_SHIFT
                    roomy = None
                else:
                    done.append(code.control("s_delay_alu", first | second))
                    roomy = done[-1].inst
                    roomy_at = len(done)
            done.append(line)
        code.lines[number] = done

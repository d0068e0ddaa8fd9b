"""Marks runs of like memory instructions with s_clause, so that other waves' accesses do not come between them."""

from __future__ import annotations

from gfxc.machine.footprint import Code, Footprint
from gfxc.target import hazards
from gfxc.target.op import LOADS, STORES


def mark_clauses(code: Code) -> None:
    is_gfx10 = code.target.generation == 10
    longest = 63 if is_gfx10 else 32
    for number, lines in enumerate(code.lines):
        done: list[Footprint] = []
        start = 0
        while start < len(lines):
            end = start + 1
            kind = _clause_kind(lines[start], is_gfx10)
            if kind:
                while end < len(lines) and end - start < longest and _clause_kind(lines[end], is_gfx10) == kind:
                    end += 1
                if end - start > 1:
                    done.append(code.control("s_clause", end - start - 1))
            for index in range(start, end):
                done.append(lines[index])
            start = end
        code.lines[number] = done


def _clause_kind(line: Footprint, only_loads: bool) -> int:
    """Equal for instructions that can share a clause, and 0 for those that cannot be in one."""
    unit = line.kinds & (hazards.SMEM | hazards.VMEM | hazards.FLAT)
    if not unit:
        return 0
    access = line.inst.op.flags & (LOADS | STORES)
    if access == LOADS or (access == STORES and not only_loads):
        return unit | access
    return 0

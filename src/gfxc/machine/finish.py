"""The last passes over allocated code: they make it safe to run, and add the hints that make it faster."""

from __future__ import annotations

from typing import Final

from gfxc.machine.clauses import mark_clauses
from gfxc.machine.delays import add_delays
from gfxc.machine.dual_issue import pair_instructions
from gfxc.machine.footprint import Code, Finding, Footprint
from gfxc.machine.hazards import avoid_hazards
from gfxc.machine.hazards_sgpr import avoid_sgpr_hazards, has_sgpr_hazard
from gfxc.machine.hazards_shift import avoid_shift_bug
from gfxc.machine.inst import GOTPCREL32_LO, CodeBlock, Symbol
from gfxc.machine.memory_model import ASYNC, GLOBAL_ONLY, INVARIANT
from gfxc.machine.waits import insert_waits
from gfxc.machine.waits_merging import merge_waits
from gfxc.target import hazards
from gfxc.target.processors import Target

_RELEASE_VGPRS: Final = 3  # the message's number


def finish(blocks: list[CodeBlock], target: Target, is_kernel: bool, opt_level: int) -> None:
    """Rewrites the instructions of linked blocks. No block is added, and no register is newly used."""
    if not blocks:
        return
    optimise = opt_level > 0
    code = Code(blocks, target, is_kernel, True)
    if code.kinds & hazards.WIDE_SHIFT and hazards.has_shift_bug(target):
        avoid_shift_bug(code)
    if optimise and target.has("dual_issue") and target.wave_size == 32:
        pair_instructions(code)
    storing_ends = insert_waits(code, optimise)
    if optimise:
        merge_waits(code)
    if storing_ends and optimise and target.generation >= 11 and _vgprs_limit_occupancy(code):
        _release_vgprs(code, storing_ends)
    avoid_hazards(code, optimise)
    if has_sgpr_hazard(target):
        avoid_sgpr_hazards(code)
    if optimise and target.has("clauses"):
        mark_clauses(code)
    if optimise and target.has("delay_alu"):
        add_delays(code)
    for lines in code.lines:
        _settle(lines)
    code.store()


def find_faults(blocks: list[CodeBlock], target: Target, is_kernel: bool, fences: bool = False) -> list[Finding]:
    """The missing waits and the hazards on all paths of finished code, from any compiler. Changes nothing.

    With `fences`, also the waits that are missing because the program has no fence before a barrier.
    """
    findings: list[Finding] = []
    code = Code(blocks, target, is_kernel)
    code.findings = findings
    code.expects_fences = fences
    if blocks:
        insert_waits(code, False)
        avoid_hazards(code, False)
        if has_sgpr_hazard(target):
            avoid_sgpr_hazards(code)
    return findings


def _vgprs_limit_occupancy(code: Code) -> bool:
    target = code.target
    granules = -(-code.vector_registers().bit_length() // target.vgpr_granule)
    return code.kinds & hazards.LEAVES != 0 or granules * target.vgpr_granule * target.max_waves > target.vgpr_pool


def _release_vgprs(code: Code, ends: list[Footprint]) -> None:
    """Lets another wave start while this one's last stores drain. The message must not follow a store directly."""
    chosen = set(ends)
    for lines in code.lines:
        if lines and lines[-1] in chosen:
            lines[-1:] = [code.control("s_nop"), code.control("s_sendmsg", _RELEASE_VGPRS), lines[-1]]


def _settle(lines: list[Footprint]) -> None:
    """Clears the bits that were only for these passes, and corrects addresses that count from an s_getpc."""
    added = 0  # bytes, since the last s_getpc
    for line in lines:
        inst = line.inst
        inst.bits &= ~(INVARIANT | GLOBAL_ONLY | ASYNC)
        symbol = inst.symbol
        if line.kinds & hazards.GETPC:
            added = 0
        elif line.kinds & hazards.CONTROL:
            added += 4
        elif symbol is not None and symbol.kind >= GOTPCREL32_LO and added:
            inst.symbol = Symbol(symbol.name, symbol.kind, symbol.addend + added)

"""gfx90a's 64-bit shifts misread an amount in the last VGPR of a block of eight, if no block follows it."""

from __future__ import annotations

from gfxc.machine.footprint import Code, Footprint, vector_bits
from gfxc.machine.inst import Inst
from gfxc.target import hazards, isa
from gfxc.target.registers import AGPR0, VGPR0


def avoid_shift_bug(code: Code) -> None:
    used = code.vector_registers()
    for index, lines in enumerate(code.lines):
        done: list[Footprint] = []
        for line in lines:
            amount = line.inst.src[0] if line.kinds & hazards.WIDE_SHIFT else 0
            if amount >= VGPR0 and amount & 7 == 7 and (amount + 1 == AGPR0 or not used & vector_bits(amount + 1, 1)):
                done += [code.footprint(inst) for inst in _with_amount_moved(line)]
            else:
                done.append(line)
        code.lines[index] = done


def _with_amount_moved(line: Footprint) -> list[Inst]:
    """Swaps the amount, with its pair if that is an operand too, into low registers for the length of the shift."""
    shift = line.inst
    amount = shift.src[0]
    spare = VGPR0
    while vector_bits(spare, 2) & (line.vector_reads | line.vector_writes):
        spare += 2
    moves = [(amount, spare)]
    if amount - 1 == shift.src[1] or amount - 1 == shift.dst[0]:
        moves = [(amount - 1, spare), (amount, spare + 1)]
    renamed = dict(moves)
    shift.src = [renamed.get(operand, operand) for operand in shift.src]
    shift.dst = [renamed.get(operand, operand) for operand in shift.dst]
    return [*_swaps(moves), shift, *_swaps(moves)]


def _swaps(moves: list[tuple[int, int]]) -> list[Inst]:
    return [Inst(isa.op("v_swap_b32"), [one, other], [other, one]) for one, other in moves]

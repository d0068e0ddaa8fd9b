"""Stand-ins for instructions whose operands need more of the allocator than their row says.

A twin has the name and id of its instruction, and `untwin` turns one back once it has registers.
"""

from __future__ import annotations

from typing import Final

from gfxc.machine.inst import Inst
from gfxc.target import isa
from gfxc.target.op import B32, B64, CROSS_LANE, TAKES_VGPR, TIED, TUPLE, Op, Slot

_VGPR: Final = Slot(B32, 1, TAKES_VGPR)
_PAIR: Final = Slot(B64, 2, TAKES_VGPR)


class Twin(Op):
    def __init__(self, op: Op, flags: int, dsts: list[Slot], srcs: list[Slot]) -> None:
        super().__init__(op.id, op.name, op.unit, op.flags | flags, dsts, srcs)
        self.immediate = op.immediate
        self.encodings = op.encodings


def tied_twin(op: Op) -> Op:
    """A matrix instruction that accumulates in place."""
    addend = op.srcs[-1]
    return Twin(op, TIED, op.dsts, op.srcs[:-1] + [Slot(addend.type, addend.dwords, TAKES_VGPR)])


def sized_twin(op: Op, a_dwords: int, b_dwords: int) -> Op:
    """A matrix instruction whose formats decide the sizes of A and B."""
    factors = [Slot(TUPLE, a_dwords, TAKES_VGPR), Slot(TUPLE, b_dwords, TAKES_VGPR)]
    return Twin(op, 0, op.dsts, factors + op.srcs[2:])


def dpp_move(keeps_old: bool) -> Op:
    """With `keeps_old`, a second source is what the lanes get that are not written."""
    op = isa.op("v_mov_b32")
    return Twin(op, CROSS_LANE | (TIED if keeps_old else 0), op.dsts, [_VGPR] * (1 + keeps_old))


def swap_twin(op: Op) -> Op:
    """An instruction that changes two registers in place takes them as a pair."""
    return Twin(op, 0, [_PAIR], [_PAIR])


def untwin(inst: Inst) -> None:
    op = inst.op = isa.op(inst.op.name)
    if len(op.dsts) > len(inst.dst):
        first = inst.dst[0]
        inst.dst = [first, first + 1]
        inst.src = [first + 1, first]
    del inst.src[len(op.srcs) :]

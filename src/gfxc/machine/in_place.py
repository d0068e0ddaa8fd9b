"""Shorter forms for instructions whose result has been given the register of a source."""

from __future__ import annotations

from typing import Final

from gfxc.machine.inst import DWORD, UNUSED_PRESERVE, WORD_0, WORD_1, Sdwa
from gfxc.machine.ssa import MOVE, NO_TEMPS, VGPR, Node, Routine, Temp
from gfxc.machine.webs import Webs
from gfxc.target import isa

_HALVES: Final = {0x0100: WORD_0, 0x0302: WORD_1, 0x0504: WORD_0, 0x0706: WORD_1}  # by two bytes of a selector


def move_halves_in_place(routine: Routine, webs: Webs) -> None:
    """Where v_perm's selector takes an instruction of its own, SDWA may write just the half that changes."""
    if routine.target.has("vop3_literal") or not routine.target.has("sdwa"):
        return
    permute = isa.op("v_perm_b32")
    for block in routine.blocks:
        for node in block.nodes:
            if node.op is permute and node.args[2].node.kind == MOVE and node.args[2].node.block is block:
                _move_half(node, webs)


def _shares_register(webs: Webs, temp: Temp, result: Temp) -> bool:
    return temp.file == VGPR and webs.of_temp[temp.id].placed() == webs.of_temp[result.id].placed()


def _move_half(node: Node, webs: Webs) -> None:
    selector = node.args[2]
    bits = selector.node.args[0].value
    if bits & 0xFFFF not in _HALVES or bits >> 16 not in _HALVES or not selector.uses:
        return
    for half in range(2):
        stays, moves = bits >> 16 * half & 0xFFFF, bits >> 16 * (1 - half) & 0xFFFF
        kept, moved = node.args[0 if stays & 4 else 1], node.args[0 if moves & 4 else 1]
        if _HALVES[stays] == WORD_0 + half and moved.file == VGPR and _shares_register(webs, kept, node.defs[0]):
            node.op = isa.op("v_mov_b32")
            node.args = [moved, kept]
            node.sdwa = Sdwa(_HALVES[moves], DWORD, WORD_1 - half, UNUSED_PRESERVE)
            selector.uses -= 1
            if not selector.uses:
                selector.node.defs = NO_TEMPS
            return

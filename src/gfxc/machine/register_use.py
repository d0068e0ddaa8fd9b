"""Which registers allocated code touches."""

from __future__ import annotations

from gfxc.machine.inst import CodeBlock, Inst
from gfxc.target.op import DS
from gfxc.target.processors import Target
from gfxc.target.registers import AGPR0, REGISTER_END, VCC, VCC_HI, VGPR0


class RegisterUse:
    def __init__(self, blocks: list[CodeBlock], target: Target) -> None:
        self.mask_dwords = target.mask_dwords
        self.written = [False] * REGISTER_END
        self.sgprs = 0
        self.vgprs = 0
        self.agprs = 0
        self.uses_vcc = False
        self.uses_lds = False
        for block in blocks:
            self.add(block.insts)

    def add(self, insts: list[Inst]) -> None:
        for inst in insts:
            if inst.op.unit == DS:
                self.uses_lds = True
            for index, register in enumerate(inst.dst):
                self.note_written(register, register + inst.dst_dwords(index, self.mask_dwords))
            for index, register in enumerate(inst.src):
                if register >= VGPR0 or 0 <= register <= VCC_HI:
                    self._note(register, register + inst.src_dwords(index, self.mask_dwords))

    def note_written(self, register: int, end: int) -> None:
        self._note(register, end)
        for each in range(register, end):
            self.written[each] = True

    def _note(self, register: int, end: int) -> None:
        if register >= AGPR0:
            self.agprs = max(self.agprs, end - AGPR0)
        elif register >= VGPR0:
            self.vgprs = max(self.vgprs, end - VGPR0)
        elif register < VCC:
            self.sgprs = max(self.sgprs, end)
        elif register <= VCC_HI:
            self.uses_vcc = True

"""Builds IR that works on the lanes of a wave."""

from __future__ import annotations

from gfxc.ir.types import I1, Type, int_type
from gfxc.ir.upgrade import IntrinsicCalls
from gfxc.ir.values import Call, Module, Value, const_int
from gfxc.opt.builder import Expander
from gfxc.target.processors import Target


class WaveBuilder(Expander):
    def __init__(self, module: Module, target: Target) -> None:
        super().__init__()
        self.intrinsics = IntrinsicCalls(module)
        self.intrinsics.declared = {each.name: each for each in module.functions if each.intrinsic}
        self.mask_type = int_type(target.wave_size)

    def call(self, intrinsic: str, type: Type, args: list[Value]) -> Value:
        call = Call(type, args)
        call.position = self.position
        return self.intrinsics.place("llvm." + intrinsic, call, self.block.instructions)

    def active_lanes(self) -> Value:
        return self.call("amdgcn.ballot", self.mask_type, [const_int(I1, 1)])

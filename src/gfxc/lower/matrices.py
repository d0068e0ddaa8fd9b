"""What matrix instructions need beyond a row of forms.tbl."""

from __future__ import annotations

from typing import Final

from gfxc.ir.values import Call
from gfxc.lower.availability import require
from gfxc.lower.builder import Builder
from gfxc.lower.context import Context
from gfxc.machine.accumulators import sums_in_agprs
from gfxc.machine.operands import slot_constant
from gfxc.machine.ssa import CONSTANT, MACHINE, Node, Temp
from gfxc.machine.twins import sized_twin, tied_twin
from gfxc.target.op import TIED, TUPLE
from gfxc.target.registers import AGPR0, NONE

_FORMAT_DWORDS: Final = [8, 8, 6, 6, 4]  # fp8, bf8, fp6, bf6, fp4


def accumulate_in_place(b: Builder, node: Node, always: bool) -> None:
    """C must be the result's registers or none of them. They are, unless C is an inline constant."""
    op = node.op
    if sums_in_agprs(b.target):
        b.routine.named_registers.update(range(AGPR0, AGPR0 + op.dsts[0].dwords))
    elif op.flags & TIED or (not always and _has_inline_addend(b, node)):
        return
    node.op = tied_twin(op)


def _has_inline_addend(b: Builder, node: Node) -> bool:
    slot = node.op.srcs[-1]
    addend = node.args[-slot.dwords :]
    if addend[0].file != CONSTANT or addend.count(addend[0]) < slot.dwords:
        return False
    return addend[0] is b.zero or (slot.type == TUPLE and slot_constant(addend, 0, slot.dwords, slot, b.target) != NONE)


def scaled_product(cx: Context, call: Call) -> list[Temp]:
    """mfma.scale, whose scales of constant 0 stand for none."""
    b = cx.b
    args = call.args
    scales = [cx.dword(args[6]), cx.dword(args[8])]
    name = "v_" + call.intrinsic.removeprefix("amdgcn.").replace(".", "_")
    if scales.count(b.zero) == 2:
        scales = []
    op = require(cx, name if scales else name.replace("_scale", ""))
    factors: list[list[Temp]] = []
    for index in range(2):
        format = args[3 + index].imm
        if format >= len(_FORMAT_DWORDS):
            raise cx.refusal(f"{format} is not a format of llvm.{call.intrinsic}: those are 0 to 4")
        dwords = _FORMAT_DWORDS[format]
        if args[index].type.bits < 32 * dwords or args[index].type.scalar.bits != 32:
            raise cx.refusal(f"a matrix in format {format} takes {dwords} i32s, not {args[index].type}")
        factors.append(cx.get(args[index])[:dwords])
    sized = sized_twin(op, len(factors[0]), len(factors[1]))
    node = b.place(MACHINE, sized, factors[0] + factors[1] + scales + cx.get(args[2]), args[3].imm | args[4].imm << 7)
    if scales:
        node.op_sel = args[5].imm & 1 | (args[7].imm & 1) << 1
        node.op_sel_hi = args[5].imm >> 1 & 1 | args[7].imm & 2
    accumulate_in_place(b, node, False)
    return b.define_results(node)

"""Kernel arguments that the firmware puts in SGPRs: the leading ones that are marked inreg."""

from __future__ import annotations

from typing import Final

from gfxc.binary import program as flags
from gfxc.binary.descriptor import input_sgpr
from gfxc.binary.program import Kernel
from gfxc.ir.values import Argument
from gfxc.lower import layout
from gfxc.lower.bytes import bytes_of, gather_all
from gfxc.lower.context import Context
from gfxc.machine.accesses import access_op
from gfxc.machine.inst import CodeBlock, Inst, link_blocks
from gfxc.machine.ssa import Temp
from gfxc.target import isa
from gfxc.target.counters import pack_waitcnt, waitcnt_limits
from gfxc.target.op import SMEM
from gfxc.target.processors import Target
from gfxc.target.registers import NONE

_USER_SGPRS: Final = 16
_POINTERS: Final = ("amdgcn.dispatch.ptr", "amdgcn.queue.ptr", "amdgcn.dispatch.id")
_HEADER_DWORDS: Final = 64


def preloaded_count(cx: Context) -> int:
    """How many arguments fit beside the other inputs that the kernel may turn out to need."""
    if not cx.target.has("kernarg_preload") or not cx.target.is_hsa:
        return 0
    free = _USER_SGPRS - 2 - (6 if cx.target.has("scratch_descriptor") else 0)
    for name in _POINTERS:
        if cx.survey.has_calls or name in cx.survey.intrinsics:
            free -= 2
    for index, argument in enumerate(cx.function.arguments):
        is_plain = argument.attributes.has("inreg") and not argument.attributes.has("byref")
        end = cx.inputs.kernargs.offsets[index] + argument.type.store_size
        if not is_plain or argument.type.is_aggregate or end > 4 * free:
            return index
    return len(cx.function.arguments)


def preloaded_argument(cx: Context, argument: Argument) -> list[Temp]:
    offset = cx.inputs.kernargs.offsets[argument.imm]
    size = argument.type.store_size
    dwords = [cx.inputs.preloaded(index) for index in range(offset >> 2, (offset + size + 3) >> 2)]
    bits = gather_all(cx.b, bytes_of(dwords, offset & 3, size)) if offset & 3 else dwords
    return layout.from_bits(cx.b, bits, argument.type)


def add_header(blocks: list[CodeBlock], kernel: Kernel, target: Target) -> None:
    """Firmware that preloads starts 256 bytes into the kernel. For any other, those bytes load the arguments."""
    pointer = input_sgpr(kernel, target, flags.KERNARG_PTR)
    first = input_sgpr(kernel, target, flags.PRIVATE_SEGMENT_SIZE)
    loading, padding = CodeBlock(0), CodeBlock(0)
    done = 0
    while done < kernel.preloaded_kernargs:
        count = 8 if (first + done) & 3 == 0 else 2
        while done + count > kernel.preloaded_kernargs:
            count >>= 1
        loading.insts.append(Inst(access_op(SMEM, 4 * count, False), [first + done], [pointer, NONE], 4 * done))
        done += count
    padding.insts = [Inst(isa.op("s_nop"), [], []) for _ in range(_HEADER_DWORDS - 2 * len(loading.insts) - 2)]
    vm, exp, _ = waitcnt_limits(target)
    loading.insts.append(Inst(isa.op("s_waitcnt"), [], [], pack_waitcnt(target, vm, exp, 0)))
    loading.insts.append(Inst(isa.op("s_branch"), [], []))
    loading.insts[-1].target = blocks[0]
    blocks[:0] = [loading, padding]
    link_blocks(blocks)

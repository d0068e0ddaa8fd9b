"""Removes the jumps, skips and repeated scalar work that allocated code turns out not to need."""

from __future__ import annotations

from typing import Final

from gfxc.machine.inst import CodeBlock, Inst, link_blocks
from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target.processors import Target
from gfxc.target.registers import EXEC, INLINE_ZERO, VCC

_LONGEST_UNSKIPPED: Final = 6  # instructions that cost no more, with no lane active, than a taken branch
_OPPOSITES: Final = {
    "s_cbranch_scc0": "s_cbranch_scc1", "s_cbranch_scc1": "s_cbranch_scc0",
    "s_cbranch_vccz": "s_cbranch_vccnz", "s_cbranch_vccnz": "s_cbranch_vccz",
    "s_cbranch_execz": "s_cbranch_execnz", "s_cbranch_execnz": "s_cbranch_execz",
}  # fmt: skip


def tidy_blocks(blocks: list[CodeBlock], target: Target) -> list[CodeBlock]:
    """Each block but the last comes with a jump at its end. The result is linked."""
    blocks = _thread_jumps(blocks)
    for index in range(len(blocks) - 1, -1, -1):
        block = blocks[index]
        _drop_repeated_compares(block, target)
        if index + 1 < len(blocks):
            _fall_through(block, blocks[index + 1])
            _drop_short_skip(blocks, index)
            if block.insts and _sets_exec(block.insts[-1]) and blocks[index + 1].insts:
                if _sets_exec(blocks[index + 1].insts[0]):
                    block.insts.pop()
        _branch_on_vcc(block, target)
    link_blocks(blocks)
    return _join_runs(blocks)


def _thread_jumps(blocks: list[CodeBlock]) -> list[CodeBlock]:
    """Drop the blocks that only jump forward. The entry stays, since code will be put there."""
    ends = blocks.copy()
    for block in reversed(blocks[1:]):
        if len(block.insts) == 1:
            target = block.insts[0].target
            if target is not None and target.index > block.index:
                ends[block.index] = ends[target.index]
    kept = [block for block in blocks if ends[block.index] is block]
    for block in kept:
        for inst in block.insts[-2:]:
            if inst.target is not None:
                inst.target = ends[inst.target.index]
    for index, block in enumerate(kept):
        block.index = index
    return kept


def _fall_through(block: CodeBlock, following: CodeBlock) -> None:
    insts = block.insts
    jump = insts[-1]
    branch = insts[-2] if len(insts) > 1 and insts[-2].target is not None else None
    if branch is not None and branch.target is jump.target:
        del insts[-2]
    elif branch is not None and branch.target is following:
        branch.op = isa.op(_OPPOSITES[branch.op.name])
        branch.target = jump.target
        jump.target = following
    if jump.target is following:
        insts.pop()


def _drop_short_skip(blocks: list[CodeBlock], index: int) -> None:
    insts = blocks[index].insts
    target = insts[-1].target if insts else None
    if target is None or insts[-1].op.name != "s_cbranch_execz" or not 0 < target.index - index <= _LONGEST_UNSKIPPED:
        return
    count = 0
    for skipped in blocks[index + 1 : target.index]:
        count += len(skipped.insts)
        if count > _LONGEST_UNSKIPPED or not all([_is_harmless(inst) for inst in skipped.insts]):
            return
    insts.pop()


def _is_harmless(inst: Inst) -> bool:
    """With no lane active."""
    op = inst.op
    if op.flags & (ops.CROSS_LANE | ops.SIDE_EFFECTS | ops.LOADS | ops.CALL | ops.ENDS_BLOCK):
        return False
    if op.unit == ops.SALU:
        return not inst.dst or inst.dst[0] != EXEC or op.name.startswith("s_and_b")
    return op.unit == ops.VALU or (op.flags & ops.STORES != 0 and op.unit != ops.SMEM)


def _sets_exec(inst: Inst) -> bool:
    return len(inst.dst) == 1 and inst.dst[0] == EXEC and inst.op.name.startswith("s_mov")


def _branch_on_vcc(block: CodeBlock, target: Target) -> None:
    insts = block.insts
    for index in range(max(len(insts) - 3, 0), len(insts) - 1):
        test, branch = insts[index], insts[index + 1]
        if branch.target is None or test.op.name != ("s_cmp_lg_u32" if target.wave_size == 32 else "s_cmp_lg_u64"):
            continue
        if test.src == [VCC, INLINE_ZERO] and branch.op.flags & ops.READS_SCC:
            branch.op = isa.op("s_cbranch_vccnz" if branch.op.name == "s_cbranch_scc1" else "s_cbranch_vccz")
            del insts[index]
            return


def _drop_repeated_compares(block: CodeBlock, target: Target) -> None:
    holds: Inst | None = None  # the comparison whose result SCC has
    kept: list[Inst] = []
    for inst in block.insts:
        op = inst.op
        if op.flags & ops.WRITES_SCC:
            if holds is not None and op is holds.op and inst.src == holds.src and inst.literal == holds.literal:
                continue
            holds = None if inst.dst else inst
        elif holds is not None and (op.flags & ops.CALL or _overwrites(inst, holds, target)):
            holds = None
        kept.append(inst)
    block.insts = kept


def _overwrites(inst: Inst, reader: Inst, target: Target) -> bool:
    for index, register in enumerate(inst.dst):
        for source in reader.src:
            if register - 2 < source < register + inst.dst_dwords(index, target.mask_dwords):
                return True
    return False


def _join_runs(blocks: list[CodeBlock]) -> list[CodeBlock]:
    """A block that is only ever fallen into continues the one before."""
    kept = [blocks[0]]
    for block in blocks[1:]:
        last = kept[-1]
        is_open = not last.insts or (last.insts[-1].target is None and not last.insts[-1].op.flags & ops.ENDS_BLOCK)
        if is_open and len(block.predecessors) == 1:
            last.insts.extend(block.insts)
        else:
            kept.append(block)
    if len(kept) < len(blocks):
        link_blocks(kept)
    return kept

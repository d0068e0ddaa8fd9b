"""Functions to bytes: lays the blocks out and resolves the branches."""

from __future__ import annotations

from bisect import bisect_right
from typing import Final

from gfxc.binary.encode_inst import Encoder
from gfxc.binary.encode_inst import fits_short as fits_short
from gfxc.errors import Error
from gfxc.machine.inst import CodeBlock, Inst, Symbol, link_blocks
from gfxc.target import isa
from gfxc.target.op import ENDS_BLOCK
from gfxc.target.processors import Target
from gfxc.target.registers import NULL

_REACH: Final = 0x8000  # of a branch, in words
BAD_DISPLACEMENT: Final = 0x3F  # with branch_3f_bug
_STATION_SPACING: Final = 2400  # instructions, of five words at most: a hop spans two such stretches and their islands
_ADDRESS_SEQUENCE: Final = 6  # instructions after s_getpc whose addends may count on their distance from it


class EncodedFunction:
    def __init__(self, code: bytes, relocations: list[tuple[int, Symbol]]) -> None:
        self.code = code
        self.relocations = relocations  # by offset in `code`


def encode_inst(inst: Inst, target: Target) -> bytes:
    """One instruction's bytes. A branch's displacement is its `imm`."""
    encoder = Encoder(target)
    encoder.add(inst)
    return encoder.code()


def encode_function(blocks: list[CodeBlock], target: Target) -> EncodedFunction:
    """Changes the blocks where branches need padding or cannot reach. A second call changes nothing more."""
    has_islands = False
    while True:
        encoder = Encoder(target)
        branches = _encode_blocks(blocks, encoder)
        if any(not -_REACH <= branch.displacement < _REACH for branch in branches):
            if has_islands:
                raise Error("the function has too many branches over long distances")
            _add_islands(blocks, target)
            has_islands = True
        elif not (target.has("branch_3f_bug") and _pad_branches(branches)):
            break
    words = encoder.words
    for branch in branches:
        words[branch.word] = words[branch.word] & ~0xFFFF | branch.displacement & 0xFFFF
    return EncodedFunction(encoder.code(), encoder.relocations)


class _Branch:
    def __init__(self, inst: Inst, block: CodeBlock, destination: CodeBlock, word: int) -> None:
        self.inst = inst
        self.block = block
        self.destination = destination
        self.word = word
        self.displacement = 0


def _encode_blocks(blocks: list[CodeBlock], encoder: Encoder) -> list[_Branch]:
    starts: list[int] = []
    branches: list[_Branch] = []
    for block in blocks:
        block.index = len(starts)
        starts.append(len(encoder.words))
        for inst in block.insts:
            destination = inst.target
            if destination is not None:
                branches.append(_Branch(inst, block, destination, len(encoder.words)))
            encoder.add(inst)
    for branch in branches:
        index = branch.destination.index
        if index >= len(blocks) or blocks[index] is not branch.destination:
            raise Error(f"{branch.inst.op.name}: its target is not in the function")
        branch.displacement = starts[index] - branch.word - 1
    return branches


def _pad_branches(branches: list[_Branch]) -> bool:
    """Puts a no-op after each branch with the bad displacement, and says whether there was one.

    Going backwards, what lies after a branch is settled by the time it is reached, so one sweep does.
    """
    padded: list[int] = []  # the words of padded branches, negated so that they ascend
    for index in range(len(branches) - 1, -1, -1):
        branch = branches[index]
        if 0 <= branch.displacement <= BAD_DISPLACEMENT:
            added = len(padded) - bisect_right(padded, -(branch.word + 1 + branch.displacement))
            if branch.displacement + added == BAD_DISPLACEMENT:
                insts = branch.block.insts
                insts.insert(insts.index(branch.inst) + 1, Inst(isa.op("s_nop"), [], []))
                padded.append(-branch.word)
    return len(padded) > 0


def _jump(destination: CodeBlock) -> Inst:
    inst = Inst(isa.op("s_branch"), [], [])
    inst.target = destination
    return inst


def _add_islands(blocks: list[CodeBlock], target: Target) -> None:
    """Cuts the function into stretches, and routes each far branch through an s_branch between each two of them."""
    stretches = _cut_into_stretches(blocks)
    stretch_of: list[int] = []
    for number, stretch in enumerate(stretches):
        for block in stretch:
            block.index = len(stretch_of)
            stretch_of.append(number)
    stations: list[dict[int, CodeBlock]] = [{} for _ in stretches]  # after each stretch, by the final destination
    for number, stretch in enumerate(stretches):
        for block in stretch:
            for inst in block.insts:
                destination = inst.target
                if destination is not None:
                    _route(inst, destination, number, stretch_of[destination.index], stations)
    blocks.clear()
    for number, stretch in enumerate(stretches):
        blocks.extend(stretch)
        if stations[number]:
            last = stretch[-1].insts
            if number + 1 < len(stretches) and not (last and last[-1].op.flags & ENDS_BLOCK):
                blocks.append(_island(stretches[number + 1][0]))
                if target.has("branch_3f_bug"):  # gfx10.1 also has a hazard on a branch between LDS and memory accesses
                    blocks[-1].insts.insert(0, Inst(isa.op("s_waitcnt_vscnt"), [], [NULL]))
            blocks.extend(stations[number].values())
    link_blocks(blocks)


def _island(destination: CodeBlock) -> CodeBlock:
    block = CodeBlock(0)
    block.insts.append(_jump(destination))
    return block


def _route(branch: Inst, destination: CodeBlock, start: int, end: int, stations: list[dict[int, CodeBlock]]) -> None:
    for number in range(start, end - 1) if start < end else range(start - 1, end, -1):
        known = stations[number].get(destination.index)
        if known is not None:
            branch.target = known
            return
        island = stations[number][destination.index] = _island(destination)
        branch.target = island
        branch = island.insts[0]


def _cut_into_stretches(blocks: list[CodeBlock]) -> list[list[CodeBlock]]:
    stretches: list[list[CodeBlock]] = [[]]
    length = 0
    inseparable = 0  # instructions that must yet follow without a gap
    for block in blocks:
        insts = block.insts
        block.insts = []
        stretches[-1].append(block)
        for inst in insts:
            if length >= _STATION_SPACING and inseparable <= 0 and inst.symbol is None:
                depth = block.loop_depth
                block = CodeBlock(0)
                block.loop_depth = depth
                stretches.append([block])
                length = 0
            block.insts.append(inst)
            length += 1
            name = inst.op.name
            follows = (inst.imm & 63) + 1 if name == "s_clause" else _ADDRESS_SEQUENCE if name == "s_getpc_b64" else 0
            inseparable = max(inseparable - 1, follows)
    return stretches

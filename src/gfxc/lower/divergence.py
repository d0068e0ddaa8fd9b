"""Which values differ between the lanes of a wave, and where lanes wait for each other.

The wave runs the blocks in order. Lanes that branch further than others are *deferred*: they wait at their target
until the wave gets there. A branch stays a real jump while it is uniform and passes no block where lanes wait.
"""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.values import Block, Call, Function, InlineAsm, Loop, Value
from gfxc.lower.survey import Survey, has_scalar_outputs
from gfxc.opt.effects import is_pure

SCALAR: Final = 0
UNIFORM: Final = 1  # but made by the vector unit, so it stays in VGPRs
DIVERGENT: Final = 2

_MOST_ROUNDS: Final = 8  # over one loop, before all of its phis are taken as divergent

_ALWAYS_SCALAR: Final = frozenset(
    """amdgcn.readfirstlane amdgcn.readlane amdgcn.ballot amdgcn.icmp amdgcn.fcmp amdgcn.workgroup.id.x
    amdgcn.workgroup.id.y amdgcn.workgroup.id.z amdgcn.dispatch.ptr amdgcn.implicitarg.ptr amdgcn.queue.ptr
    amdgcn.kernarg.segment.ptr amdgcn.dispatch.id amdgcn.wavefrontsize amdgcn.groupstaticsize amdgcn.s.getpc
    amdgcn.s.getreg amdgcn.s.memtime amdgcn.s.memrealtime readcyclecounter readsteadycounter stacksave
    amdgcn.wave.id amdgcn.s.bitreplicate amdgcn.s.quadmask amdgcn.s.wqm amdgcn.s.sendmsg.rtn amdgcn.s.get.barrier.state
    amdgcn.s.barrier.signal.isfirst amdgcn.s.get.waveid.in.workgroup read_register read_volatile_register
    get.rounding get.fpenv get.fpmode returnaddress frameaddress stackaddress""".split()
)
_SCALAR_UNIT_HAS: Final = frozenset(
    """abs smin smax umin umax scmp ucmp ctpop ctlz cttz bitreverse bswap fshl fshr ptrmask fabs copysign uadd.sat
    usub.sat sadd.sat ssub.sat sadd.with.overflow uadd.with.overflow ssub.with.overflow usub.with.overflow
    smul.with.overflow umul.with.overflow amdgcn.is.shared amdgcn.is.private amdgcn.ubfe amdgcn.sbfe
    amdgcn.make.buffer.rsrc amdgcn.s.buffer.load amdgcn.addrspacecast.nonnull""".split()
)
_PER_LANE: Final = ("amdgcn.workitem.id", "amdgcn.mbcnt", "amdgcn.inverse.ballot")


class Divergence:
    def __init__(self, function: Function, survey: Survey) -> None:
        count = len(function.body)
        self.survey = survey
        self.levels = [SCALAR] * function.value_count
        self.escapes = [False] * function.value_count  # is used outside a loop that lanes leave at different times
        self.deferred = [False] * count
        self.masked = [False] * count  # its branch only changes which lanes wait where
        self.waiting: list[list[int]] = [[]] * count  # the later blocks where lanes may wait, in order
        self.divergent_loop = [False] * count  # by header
        if not function.is_kernel:
            for argument in function.arguments:
                self.levels[argument.id] = SCALAR if argument.attributes.has("inreg") else DIVERGENT
        rounds = [0] * count
        index = 0
        while index < count:
            block = function.body[index]
            self._visit(block)
            loop = block.loop
            index += 1
            if loop is not None and loop.latch is block and self._feed_back(loop, rounds):
                index = loop.header.index

    def has_left_loop(self, value: Value, user: Block) -> bool:
        home = value.block
        loop = None if home is None else home.loop
        while loop is not None and loop.latch.index < user.index:
            if self.divergent_loop[loop.header.index]:
                return True
            loop = loop.parent
        return False

    def level_at(self, value: Value, user: Block) -> int:
        if value.id < 0:
            return SCALAR
        if value.block is not user and self.has_left_loop(value, user):
            self.escapes[value.id] = True
            return DIVERGENT
        return self.levels[value.id]

    def _visit(self, block: Block) -> None:
        levels = self.levels
        for value in block.instructions:
            level = SCALAR
            if value.op == ir.PHI:
                level = DIVERGENT if self.deferred[block.index] else levels[value.id]
                for index, arg in enumerate(value.args):
                    level = max(level, self.level_at(arg, value.blocks[index]))
            else:
                for arg in value.args:
                    level = max(level, self.level_at(arg, block))
                if value.op >= ir.FADD:
                    level = self._adjusted(value, level)
            levels[value.id] = SCALAR if level == UNIFORM and value.type is types.I1 else level
        self._follow_branch(block)

    def _adjusted(self, value: Value, level: int) -> int:
        op = value.op
        if level <= UNIFORM and (value.type is types.I32 or value.type is types.I64) and _leaves_floats(value):
            return SCALAR  # what follows is likely to be work for the scalar unit
        if op <= ir.FREM or ir.FPTRUNC <= op <= ir.SITOFP:
            return max(level, UNIFORM)
        if op == ir.LOAD:
            space = value.args[0].type.space
            if level == DIVERGENT or space == types.PRIVATE or space == types.FLAT:
                return DIVERGENT
            return SCALAR if self.survey.suits_scalar_unit(value) else UNIFORM
        if op == ir.ATOMICRMW or op == ir.CMPXCHG:
            return DIVERGENT
        if op == ir.ALLOCA:
            return SCALAR
        if not isinstance(value, Call):
            return level
        callee = value.args[-1]
        if isinstance(callee, InlineAsm):
            return SCALAR if has_scalar_outputs(callee) else DIVERGENT
        name = value.intrinsic
        if name in _ALWAYS_SCALAR:
            return SCALAR
        if name in _SCALAR_UNIT_HAS:
            return level
        return max(level, UNIFORM) if is_pure(value) and not name.startswith(_PER_LANE) else DIVERGENT

    def _follow_branch(self, block: Block) -> None:
        waiting = self.waiting[block.index]
        if waiting and self.deferred[block.index]:
            self._flow(waiting)  # if no lane is here
        terminator = block.terminator
        targets = terminator.blocks
        if len(targets) == 2:
            first = min(targets[0].index, targets[1].index)
            if self.levels[terminator.id] == DIVERGENT or (waiting and waiting[0] <= first):
                self.masked[block.index] = True
        if self.masked[block.index]:
            for target in targets:
                self._note_exit(block, target, -1)
                if target.index > block.index:
                    self.deferred[target.index] = True
                    waiting = union(waiting, [target.index])
            self._flow(waiting)
            return
        for target in targets:
            if target.index <= block.index:
                continue
            if not waiting or target.index < waiting[0]:
                self.waiting[target.index] = union(self.waiting[target.index], waiting)
            else:
                self._note_exit(block, target, waiting[0])
                self.deferred[target.index] = True
                self._flow(union(waiting, [target.index]))

    def _flow(self, waiting: list[int]) -> None:
        self.waiting[waiting[0]] = union(self.waiting[waiting[0]], waiting[1:])

    def _note_exit(self, block: Block, target: Block, others_at: int) -> None:
        """Loops that the edge leaves are divergent if other lanes may stay in them."""
        loop = block.loop
        while loop is not None and loop.latch.index < target.index:
            if others_at <= loop.latch.index:
                self.divergent_loop[loop.header.index] = True
            loop = loop.parent

    def _feed_back(self, loop: Loop, rounds: list[int]) -> bool:
        """Whether the back edge tells the header anything new."""
        header, latch = loop.header, loop.latch
        waiting = self.waiting[latch.index]
        if self.masked[latch.index]:
            waiting = union(waiting, [target.index for target in latch.successors if target is not header])
        waiting = union(self.waiting[header.index], waiting)
        changed = len(waiting) != len(self.waiting[header.index])
        self.waiting[header.index] = waiting
        gives_up = rounds[header.index] > _MOST_ROUNDS
        for phi in header.instructions:
            if phi.op != ir.PHI:
                break
            level = DIVERGENT if gives_up else self.level_at(phi.args[1], latch)
            if level > self.levels[phi.id]:
                self.levels[phi.id] = level
                changed = True
        rounds[header.index] += changed
        return changed


def _leaves_floats(value: Value) -> bool:
    return value.op == ir.FPTOUI or value.op == ir.FPTOSI or (value.op == ir.BITCAST and value.args[0].type.is_float)


def union(first: list[int], second: list[int]) -> list[int]:
    """Of sorted lists, which are shared and so never changed."""
    if not second or first is second:
        return first
    return sorted(set(first + second)) if first else second

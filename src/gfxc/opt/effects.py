"""What an instruction may do besides giving its result, and removal of those that do nothing."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.values import Call, Function, Value

# Intrinsics whose result depends only on their arguments and on which work-item asks.
_PURE: Final = frozenset(
    """abs smin smax umin umax scmp ucmp ctpop ctlz cttz bswap bitreverse fshl fshr ptrmask sadd.sat uadd.sat ssub.sat
    usub.sat sadd.with.overflow uadd.with.overflow ssub.with.overflow usub.with.overflow smul.with.overflow
    umul.with.overflow fabs copysign canonicalize fma fmuladd minnum maxnum minimum maximum minimumnum maximumnum floor
    ceil trunc rint nearbyint round roundeven sqrt sin cos exp exp2 exp10 log log2 log10 pow powi ldexp frexp is.fpclass
    fptosi.sat fptoui.sat amdgcn.workitem.id.x amdgcn.workitem.id.y amdgcn.workitem.id.z amdgcn.workgroup.id.x
    amdgcn.workgroup.id.y amdgcn.workgroup.id.z amdgcn.dispatch.ptr amdgcn.implicitarg.ptr amdgcn.queue.ptr
    amdgcn.wavefrontsize amdgcn.is.shared amdgcn.is.private amdgcn.rcp amdgcn.rsq amdgcn.sqrt amdgcn.exp2 amdgcn.log
    amdgcn.sin amdgcn.cos amdgcn.fract amdgcn.frexp.exp amdgcn.frexp.mant amdgcn.class amdgcn.fmed3 amdgcn.ubfe
    amdgcn.sbfe amdgcn.perm amdgcn.alignbyte amdgcn.mul.i24 amdgcn.mul.u24 amdgcn.cvt.pkrtz""".split()
)
# These touch no memory, but depend on which lanes are active.
_CROSS_LANE: Final = (
    "amdgcn.mfma", "amdgcn.smfmac", "amdgcn.wmma", "amdgcn.readlane", "amdgcn.readfirstlane", "amdgcn.ballot",
    "amdgcn.permlane", "amdgcn.update.dpp", "amdgcn.mov.dpp", "amdgcn.ds.swizzle", "amdgcn.ds.bpermute", "amdgcn.mbcnt",
)  # fmt: skip


def is_pure(value: Value) -> bool:
    """Whether the instruction is a function of its operands. A division may still need its guard."""
    if ir.ADD <= value.op <= ir.GEP:
        return True
    return isinstance(value, Call) and value.intrinsic in _PURE


def is_plain(access: Value) -> bool:
    """Whether a load or store is neither volatile nor atomic."""
    return access.flags & ir.VOLATILE == 0 and access.ordering == ir.NOT_ATOMIC


def has_side_effects(value: Value) -> bool:
    if value.op == ir.LOAD:
        return not is_plain(value)
    return value.op > ir.LOAD and not is_pure(value)


def may_change_memory(value: Value) -> bool:
    """Whether the instruction writes memory, or may let this thread see what another wrote."""
    if value.op >= ir.BR or not has_side_effects(value):
        return False
    return not (isinstance(value, Call) and value.intrinsic.startswith(_CROSS_LANE))


def remove_dead_code(function: Function) -> None:
    function.number()
    needed = [False] * function.value_count
    work: list[Value] = []
    for block in function.body:
        for value in block.instructions:
            if has_side_effects(value):
                needed[value.id] = True
                work.append(value)
    while work:
        for arg in work.pop().args:
            if arg.op > ir.ARGUMENT and not needed[arg.id]:
                needed[arg.id] = True
                work.append(arg)
    for block in function.body:
        block.instructions = [value for value in block.instructions if needed[value.id]]


def count_uses(function: Function) -> list[int]:
    """By id, after numbering the function afresh."""
    function.number()
    uses = [0] * function.value_count
    for block in function.body:
        for value in block.instructions:
            for arg in value.args:
                if arg.op >= ir.ARGUMENT:
                    uses[arg.id] += 1
    return uses

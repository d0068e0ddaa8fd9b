"""Calls, and the intrinsics whose price depends on their arguments."""

from __future__ import annotations

from typing import Final

from gfxc.cost.llvm import shuffles
from gfxc.cost.llvm.arithmetic import EXPENSIVE, arithmetic_cost, compare_cost
from gfxc.cost.llvm.context import Context
from gfxc.cost.llvm.control import conditional_branch_cost, phi_cost
from gfxc.cost.llvm.intrinsics import intrinsic_cost, result_types
from gfxc.cost.llvm.lanes import extract_operands, insert_all, is_constant
from gfxc.cost.llvm.legal_types import is_power_of_two
from gfxc.cost.llvm.memory import masked_access_cost
from gfxc.cost.llvm.reductions import reduction_cost
from gfxc.ir import opcodes as ir
from gfxc.ir.types import VECTOR
from gfxc.ir.values import Call, Function, Value
from gfxc.opt.fold import signed

# Hints that leave no code, a source modifier, and values that arrive in registers.
_FREE: Final = frozenset(
    """allow.runtime.check allow.ubsan.check annotation assume sideeffect pseudoprobe arithmetic.fence
    dbg.assign dbg.declare dbg.value dbg.label invariant.start invariant.end launder.invariant.group
    strip.invariant.group is.constant lifetime.start lifetime.end experimental.noalias.scope.decl objectsize
    ptr.annotation var.annotation threadlocal.address experimental.widenable.condition ssa.copy fabs
    amdgcn.workitem.id.x amdgcn.workitem.id.y amdgcn.workitem.id.z
    amdgcn.workgroup.id.x amdgcn.workgroup.id.y amdgcn.workgroup.id.z
    amdgcn.lds.kernel.id amdgcn.dispatch.ptr amdgcn.dispatch.id amdgcn.implicitarg.ptr amdgcn.queue.ptr""".split()
)
# Library functions that LLVM expects to become an instruction.
_BUILT_IN_FLOAT: Final = "copysign fabs fmin fmax sin cos tan asin acos atan atan2 sinh cosh tanh sqrt exp10 pow exp2"
_BUILT_IN: Final = frozenset(
    [name + suffix for name in _BUILT_IN_FLOAT.split() for suffix in ("", "f", "l")]
    + "floor floorf ceil round ffs ffsl abs labs llabs".split()
)
_MASKED_DIVISIONS: Final = {
    "masked.udiv": ir.UDIV,
    "masked.sdiv": ir.SDIV,
    "masked.urem": ir.UREM,
    "masked.srem": ir.SREM,
}
_UNSIGNED_RANGE: Final = 1 << 32  # where LLVM's count of steps falls below zero, it wraps round
_MOST_MULTIPLIES_FOR_SIZE: Final = 5


def call_cost(context: Context, call: Call) -> int:
    *arguments, callee = call.args
    if call.intrinsic:
        return _intrinsic_call_cost(context, call, arguments)
    if not isinstance(callee, Function) or (
        len(call.args) != len(callee.value_type.fields) and not callee.value_type.vararg
    ):
        return len(arguments) + 1
    if callee.name in _BUILT_IN and callee.linkage not in ("internal", "private"):
        return 1
    return len(callee.value_type.fields)  # the call itself, and each declared parameter


def _intrinsic_call_cost(context: Context, call: Call, arguments: list[Value]) -> int:
    name, result = call.intrinsic, call.type
    if name in _FREE:
        return 0
    if name.startswith(("amdgcn.", "r600.")):
        return 1
    if name in ("ctlz", "cttz") and result.count == 1:
        return 1
    if name in ("memcpy", "experimental.memset.pattern"):
        return EXPENSIVE
    if name in ("fshl", "fshr"):
        return _funnel_shift_cost(context, call)
    if name.startswith("vector.reduce."):
        return reduction_cost(context, name.removeprefix("vector.reduce."), arguments[-1].type, call.flags)
    for rule in (_constant_power_cost, _masked_cost, _named_shuffle_cost):
        if (cost := rule(context, call)) is not None:
            return cost
    moves = None
    results = result_types(result)
    if results and all(type.kind == VECTOR and type.count > 1 for type in results):
        moves = sum(insert_all(context, type) for type in results) + extract_operands(context, arguments)
    return intrinsic_cost(context, name, result, [argument.type for argument in arguments], call.flags, moves)


def _funnel_shift_cost(context: Context, call: Call) -> int:
    high, low, amount, _ = call.args
    steps = [ir.SHL, ir.LSHR, ir.OR]
    zero_check = 0
    if amount.op not in (ir.CONST_INT, ir.CONST_ZERO, ir.CONST_AGGREGATE):
        steps += [ir.SUB, ir.AND if is_power_of_two(call.type.scalar.bits) else ir.UREM]
        if not _same_value(high, low):
            zero_check = 2 * compare_cost(context, call.type)
    return zero_check + sum(arithmetic_cost(context, step, call.type) for step in steps)


def _same_value(a: Value, b: Value) -> bool:
    return a is b or (a.op == b.op and a.op in (ir.CONST_INT, ir.CONST_ZERO, ir.UNDEF, ir.POISON) and a.imm == b.imm)


def _constant_power_cost(context: Context, call: Call) -> int | None:
    if call.intrinsic != "powi" or call.args[1].op != ir.CONST_INT:
        return None
    exponent = signed(call.args[1].imm, call.args[1].type.bits)
    multiplies = exponent.bit_length() + exponent.bit_count() - 2
    if context.for_size and multiplies > _MOST_MULTIPLIES_FOR_SIZE:
        return None
    multiplies %= _UNSIGNED_RANGE
    reciprocal = arithmetic_cost(context, ir.FDIV, call.type) if exponent < 0 else 0
    return multiplies * arithmetic_cost(context, ir.FMUL, call.type) + reciprocal


def _masked_cost(context: Context, call: Call) -> int | None:
    name = call.intrinsic
    if name in _MASKED_DIVISIONS:
        return arithmetic_cost(context, _MASKED_DIVISIONS[name], call.type) + compare_cost(context, call.type)
    if name in ("masked.load", "masked.gather", "masked.expandload"):
        op, vector, mask = ir.LOAD, call.type, call.args[-3]
    elif name in ("masked.store", "masked.scatter", "masked.compressstore"):
        op, vector, mask = ir.STORE, call.args[0].type, call.args[-2]
    else:
        return None
    guarded = name in ("masked.load", "masked.store") or not is_constant(mask)
    guard = conditional_branch_cost(context) + phi_cost(context) if guarded else 0
    return masked_access_cost(context, op, vector, guard)


def _named_shuffle_cost(context: Context, call: Call) -> int | None:
    name, result, arguments = call.intrinsic, call.type, call.args
    if name == "vector.reverse":
        return shuffles.reverse_cost(context, result)
    if name.startswith("vector.splice.") and arguments[2].op == ir.CONST_INT:
        start = arguments[2].imm if name.endswith("left") else -arguments[2].imm
        return shuffles.splice_cost(context, result, start) % _UNSIGNED_RANGE
    if name == "vector.extract":
        return shuffles.extract_subvector_cost(context, arguments[0].type, arguments[1].imm, result.count)
    if name == "vector.insert":
        return shuffles.insert_subvector_cost(context, result, arguments[2].imm, arguments[1].type.count)
    return None

"""From an instruction and its users to the rule that prices it."""

from __future__ import annotations

from gfxc.cost.kinds import CODE_SIZE, THROUGHPUT
from gfxc.cost.llvm.arithmetic import arithmetic_cost, compare_cost, fuses_into, select_cost
from gfxc.cost.llvm.calls import call_cost
from gfxc.cost.llvm.casts import cast_cost
from gfxc.cost.llvm.context import Context, Subtarget
from gfxc.cost.llvm.control import phi_cost, terminator_cost
from gfxc.cost.llvm.lanes import VARIABLE_INDEX_COST, extract_cost, insert_cost
from gfxc.cost.llvm.memory import access_cost, gep_cost
from gfxc.cost.llvm.shuffles import shuffle_cost
from gfxc.ir import opcodes as ir
from gfxc.ir.types import VECTOR, Type
from gfxc.ir.values import Call, Function, Value


def function_costs(function: Function, subtarget: Subtarget, kind: str) -> list[int]:
    """The cost of each instruction, in order."""
    function.number()
    context = Context(subtarget, function, kind)
    instructions = [value for block in function.body for value in block.instructions]
    uses: dict[Value, list[Value]] = {value: [] for value in instructions}
    for value in instructions:
        for operand in value.args:
            if operand in uses:
                uses[operand].append(value)
    return [_instruction_cost(context, value, uses[value]) for value in instructions]


def _instruction_cost(context: Context, value: Value, users: list[Value]) -> int:
    """`users` has an entry for each use."""
    op, args = value.op, value.args
    only_use = users[0] if len(users) == 1 else None
    if op == ir.FMUL and only_use is not None and fuses_into(context, value, only_use):
        return 0
    if ir.ADD <= op <= ir.FNEG:
        return arithmetic_cost(context, op, value.type, value)
    if ir.TRUNC <= op <= ir.ADDRSPACECAST:
        return cast_cost(context, op, value.type, args[0].type, value)
    if op == ir.ICMP or op == ir.FCMP:
        return compare_cost(context, args[0].type)
    if op == ir.SELECT:
        if args[0].type is value.type and (_all_lanes_are(args[2], 0) or _all_lanes_are(args[1], 1)):
            return arithmetic_cost(context, ir.AND, value.type)
        return select_cost(context, value.type, args[0].type)
    if op == ir.EXTRACTELEMENT or op == ir.INSERTELEMENT:
        index = args[-1]
        if index.op != ir.CONST_INT or index.imm >= 0xFFFFFFFF:
            return VARIABLE_INDEX_COST
        return (extract_cost if op == ir.EXTRACTELEMENT else insert_cost)(context, args[0].type, index.imm)
    if op == ir.SHUFFLEVECTOR:
        return shuffle_cost(context, value)
    if op == ir.GEP:
        return gep_cost(context, value, _accessed_type(users[0]) if len(set(users)) == 1 else None)
    if op == ir.LOAD:
        type = value.type
        if context.kind == CODE_SIZE and only_use is not None and only_use.op == ir.TRUNC and type.kind != VECTOR:
            type = only_use.type
        return access_cost(context, op, type, args[0].type.space)
    if op == ir.STORE:
        return access_cost(context, op, args[0].type, args[1].type.space)
    if isinstance(value, Call):
        return call_cost(context, value)
    if op == ir.PHI:
        return phi_cost(context)
    if op >= ir.BR:
        return terminator_cost(context, value)
    return 0 if _is_free(context, value) else 1


def _is_free(context: Context, value: Value) -> bool:
    if value.op == ir.ALLOCA:
        return value.args[0].op == ir.CONST_INT and value.block is not None and value.block.index == 0
    return value.op in (ir.FREEZE, ir.EXTRACTVALUE) or (value.op == ir.INSERTVALUE and context.kind == THROUGHPUT)


def _all_lanes_are(value: Value, bit: int) -> bool:
    if value.op == ir.CONST_ZERO:
        return bit == 0
    lanes = value.args if value.op == ir.CONST_AGGREGATE else [value]
    return all(lane.op == ir.CONST_INT and lane.imm == bit for lane in lanes)


def _accessed_type(user: Value) -> Type | None:
    if user.op == ir.LOAD or user.op == ir.ATOMICRMW:
        return user.type
    if user.op == ir.STORE:
        return user.args[0].type
    return user.args[2].type if user.op == ir.CMPXCHG else None

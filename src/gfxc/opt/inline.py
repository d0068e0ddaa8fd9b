"""Replacing calls with the bodies of their callees."""

from __future__ import annotations

from collections.abc import Callable

from gfxc.ir import opcodes as ir
from gfxc.ir.types import I32, I64, PRIVATE, VOID, pointer_type, same_type
from gfxc.ir.values import Argument, Block, Call, Function, Value, const_int
from gfxc.opt.builder import Expander
from gfxc.opt.clone import copy_blocks
from gfxc.opt.edit import make_jump, new_phi, remove, replace
from gfxc.opt.transfers import Transfer


def inline_calls(function: Function, choose: Callable[[Call], Function | None]) -> bool:
    """Inline the function that `choose` gives for a call, and say whether it gave any.

    Calls in the inlined code stay calls. The callee is only read, so threads may share it. Run `shape_cfg` afterwards.
    """
    inliner = _Inliner(choose)
    count = len(function.body)
    inliner.run(function)
    entry = function.body[0]
    entry.instructions = inliner.allocas + entry.instructions
    return len(function.body) != count


def signatures_agree(call: Call, callee: Function) -> bool:
    arguments = callee.arguments
    if callee.value_type.vararg or len(call.args) != len(arguments) + 1 or not same_type(call.type, callee.result_type):
        return False
    return all(same_type(call.args[index].type, arguments[index].type) for index in range(len(arguments)))


def can_inline(callee: Function) -> bool:
    """Not if it grows or looks at its own frame."""
    for block in callee.body:
        for value in block.instructions:
            if value.op == ir.ALLOCA and (block is not callee.body[0] or value.args[0].op != ir.CONST_INT):
                return False
            if isinstance(value, Call) and value.intrinsic in ("returnaddress", "frameaddress"):
                return False
    return True


class _Inliner(Expander):
    def __init__(self, choose: Callable[[Call], Function | None]) -> None:
        super().__init__()
        self.choose = choose
        self.allocas: list[Value] = []

    def expand(self, value: Value) -> None:
        if not isinstance(value, Call):
            return
        callee = self.choose(value)
        if callee is None:
            return
        self.count_added(callee.value_count)
        values: dict[Value, Value] = {}
        for index, argument in enumerate(callee.arguments):
            passed = value.args[index]
            values[argument] = self._copy_of(argument, passed) if argument.attributes.has("byval") else passed
        body = copy_blocks(callee.body, values)
        self.allocas.extend([inner for inner in body[0].instructions if inner.op == ir.ALLOCA])
        body[0].instructions = [inner for inner in body[0].instructions if inner.op != ir.ALLOCA]
        self.jump_to(body[0])
        self.blocks.extend(body)
        self.enter(Block(""))
        result = new_phi(value.type, [], [])
        for block in body:
            for inner in block.instructions:
                inner.flags &= ~(ir.TAIL | ir.MUSTTAIL)  # its arguments may now point into this frame
            terminator = block.terminator
            if terminator.op == ir.RET:
                result.args.extend(terminator.args)
                result.blocks.append(block)
                make_jump(terminator, self.block)
        if value.type.kind == VOID:
            remove(value)
        else:
            replace(value, self.add(result))

    def _copy_of(self, argument: Argument, passed: Value) -> Value:
        type = argument.attributes.type
        assert type is not None
        align = int(argument.attributes.get("align") or "1")
        copy = Value(ir.ALLOCA, pointer_type(PRIVATE), [const_int(I32, 1)])
        copy.item_type = type
        copy.align = max(align, type.align)
        copy.position = self.position
        self.allocas.append(copy)
        Transfer(self, copy, copy.align, passed, align).copy(const_int(I64, type.size))
        return copy if copy.type is argument.type else self.emit(ir.ADDRSPACECAST, argument.type, [copy])

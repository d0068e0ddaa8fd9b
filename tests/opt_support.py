"""What the optimiser's tests share: preparing IR text, and checking the contract of `prepare_module`."""

from gfxc.ir import opcodes as ir
from gfxc.ir.parser import parse_module
from gfxc.ir.types import PRIVATE
from gfxc.ir.values import Call
from gfxc.ir.verifier import verify_module
from gfxc.opt.hints import HINTS, QUERIES
from gfxc.opt.loops import contains
from gfxc.opt.masked import MASKED
from gfxc.opt.pipeline import prepare_module
from gfxc.opt.transfers import TRANSFERS
from gfxc.target.processors import Target

GONE = {*HINTS, *QUERIES, *MASKED, *TRANSFERS}


def prepared(text, cpu="gfx942", opt_level=2):
    module = parse_module(text, "test.ll")
    verify_module(module)
    prepare_module(module, Target(cpu), opt_level)
    for function in module.functions:
        if function.body:
            check_contract(function)
    verify_module(module)
    return module


def instructions(module, op=None):
    values = [value for function in module.functions for block in function.body for value in block.instructions]
    return [value for value in values if op is None or value.op == op]


def check_contract(function):
    count = len(function.arguments)
    for index, block in enumerate(function.body):
        assert block.index == index
        assert block.terminator.op == ir.BR or (block.terminator.op == ir.RET and block is function.body[-1])
        assert (block.dominator.index < index and block.predecessors) if index else not block.predecessors
        if block.terminator.args and block.terminator.op == ir.BR:
            assert block.terminator.args[0].op >= ir.ARGUMENT and block.successors[0] is not block.successors[1]
        _check_loop(block)
        for value in block.instructions:
            assert value.id == count and value.block is block and value.op > ir.ARGUMENT
            count += 1
            assert all(arg.op <= ir.ARGUMENT or arg.block is function.body[arg.block.index] for arg in value.args)
            assert value.op != ir.PHI or (value.blocks == block.predecessors and len(value.blocks) > 1)
            assert value.op != ir.ALLOCA or value.type.space == PRIVATE
            assert not (isinstance(value, Call) and value.intrinsic in GONE)
    assert function.value_count == count


def _check_loop(block):
    loop = block.loop
    if loop is not None and loop.header is block:
        assert block.predecessors == [loop.preheader, loop.latch]
        assert loop.preheader.successors == [block] and loop.latch.loop is loop
    else:
        assert all(source.index < block.index and block in source.successors for source in block.predecessors)
    while loop is not None:
        assert contains(loop, block)
        loop = loop.parent

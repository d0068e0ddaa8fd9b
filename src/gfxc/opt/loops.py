"""What loop passes share: a loop's blocks, its counter, and carrying values in variables while code is copied.

All of it needs the function as `shape_cfg` leaves it.
"""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import INT
from gfxc.ir.values import Block, Function, Loop, Value
from gfxc.opt.edit import incoming, phis, resolve
from gfxc.opt.fold import INVERSE, SWAPPED, fold_binary, fold_compare, signed
from gfxc.opt.variables import READ, Variables

_MOST_SIMULATED_TRIPS: Final = 64


def loops_of(function: Function) -> list[Loop]:
    """Outer before inner."""
    return [block.loop for block in function.body if block.loop is not None and block.loop.header is block]


def blocks_of(function: Function, loop: Loop) -> list[Block]:
    return function.body[loop.header.index : loop.latch.index + 1]


def contains(loop: Loop, block: Block | None) -> bool:
    return block is not None and loop.header.index <= block.index <= loop.latch.index


def exit_of(loop: Loop, block: Block) -> Block | None:
    for successor in block.successors:
        if not contains(loop, successor):
            return successor
    return None


def has_option(loop: Loop, name: str) -> bool:
    return loop_option(loop, name) >= 0


def loop_option(loop: Loop, name: str) -> int:
    """The argument of an entry in the loop's metadata: 0 if it has none, and -1 if there is no such entry."""
    options = loop.latch.terminator.attached("llvm.loop")
    for option in [] if options is None else options.items:
        if option is not None and option.items and option.items[0] is not None and option.items[0].text == name:
            argument = option.items[-1]
            return 0 if argument is None or argument.value is None else argument.value.imm
    return -1


def update_of(phi: Value, loop: Loop) -> Value | None:
    """The instruction that gives a header's phi its next value, if that is the phi combined with a constant."""
    update = incoming(phi, loop.latch)
    if phi.type.kind == INT and ir.ADD <= update.op <= ir.XOR:
        if resolve(update.args[0]) is phi and resolve(update.args[1]).op == ir.CONST_INT:
            return update
    return None


def trip_count(loop: Loop) -> int:
    """How often the body runs unless it is left early, if the latch tests a counter against a constant; else 0."""
    terminator = loop.latch.terminator
    test = resolve(terminator.args[0]) if terminator.args else terminator
    if test.op != ir.ICMP:
        return 0
    stays = test.imm if terminator.blocks[0] is loop.header else INVERSE[test.imm]
    tested, limit = resolve(test.args[0]), resolve(test.args[1])
    if tested.op == ir.CONST_INT:
        tested, limit, stays = limit, tested, SWAPPED[stays]
    phi = resolve(tested.args[0]) if ir.ADD <= tested.op <= ir.XOR else tested
    if limit.op != ir.CONST_INT or phi.op != ir.PHI or phi.block is not loop.header:
        return 0
    start, update = incoming(phi, loop.preheader), update_of(phi, loop)
    if start.op != ir.CONST_INT or update is None or (tested is not phi and tested is not update):
        return 0
    bits = phi.type.bits
    operand = resolve(update.args[1]).imm
    first = start.imm if tested is phi else _updated(update.op, start.imm, operand, bits)
    if update.op == ir.ADD and fold_compare(stays, first, limit.imm, bits):
        return _linear_trips(stays, first, signed(operand, bits), limit.imm, bits)
    for trips in range(1, _MOST_SIMULATED_TRIPS + 1):
        if not fold_compare(stays, first, limit.imm, bits):
            return trips
        first = _updated(update.op, first, operand, bits)
    return 0


def _updated(op: int, value: int, operand: int, bits: int) -> int:
    return (fold_binary(op, value, operand, bits) or 0) & ((1 << bits) - 1)


def _linear_trips(stays: int, first: int, step: int, limit: int, bits: int) -> int:
    """For a counter that passes its first test. It must not wrap on its way to the limit."""
    if step == 0 or stays == ir.EQ:
        return 0
    mask = (1 << bits) - 1
    steps = ((limit - first if step > 0 else first - limit) & mask) // abs(step)
    rises = stays in (ir.ULT, ir.ULE, ir.SLT, ir.SLE)
    if stays != ir.NE and rises != (step > 0):
        return 0
    for count in (steps, steps + 1):
        if not fold_compare(stays, (first + count * step) & mask, limit, bits):
            return count + 1
    return 0


def phis_to_variables(block: Block, variables: Variables) -> None:
    """Then edges into the block can be copied and moved freely."""
    for phi in phis(block):
        variable = variables.declare(phi.type)
        for index, source in enumerate(phi.blocks):
            source.instructions.insert(-1, variables.write(variable, phi.args[index]))
        phi.op = READ
        phi.imm = variable
        phi.args = []
        phi.blocks = []


def escapes_to_variables(function: Function, regions: list[int], variables: Variables) -> None:
    """Carry the values that are used outside their region in variables, so that a region can be copied.

    `regions` has a number for each block, which is 0 outside all of them. Copy no phi that takes such a value.
    """
    escaping: dict[Value, int] = {}
    pending: list[list[Value]] = [[] for _ in function.body]  # reads for the phis that follow a block
    for block in function.body:
        instructions: list[Value] = []
        for value in block.instructions:
            for index, arg in enumerate(value.args):
                user = value.blocks[index] if value.op == ir.PHI else block
                if arg.block is not None and regions[arg.block.index] not in (0, regions[user.index]):
                    if arg not in escaping:
                        escaping[arg] = variables.declare(arg.type)
                    value.args[index] = variables.read(escaping[arg])
                    (pending[user.index] if value.op == ir.PHI else instructions).append(value.args[index])
            instructions.append(value)
        block.instructions = instructions
    for block in function.body:
        last = block.instructions.pop()
        if regions[block.index]:
            writes = [variables.write(escaping[value], value) for value in block.instructions if value in escaping]
            block.instructions.extend(writes)
        block.instructions.extend(pending[block.index])
        block.instructions.append(last)

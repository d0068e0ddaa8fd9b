"""A few lines of instructions as blocks, for inline assembly."""

from __future__ import annotations

from typing import Final

from gfxc.binary.assemble_expressions import Expression, Symbols, shown_name
from gfxc.binary.assemble_inst import InstReader
from gfxc.binary.assemble_operands import read_operand
from gfxc.binary.assemble_tokens import Tokens
from gfxc.binary.decode import decode
from gfxc.errors import Error
from gfxc.machine.inst import CodeBlock, Inst, link_blocks
from gfxc.target.op import BRANCH, ENDS_BLOCK
from gfxc.target.processors import Target
from gfxc.target.registers import LITERAL

_ALIGNMENTS: Final = (".p2align", ".balign", ".align")


def parse_blocks(text: str, target: Target, file: str = "<inline asm>") -> list[CodeBlock]:
    """Control enters at the first block and leaves by falling out of the last, which may be empty.

    Labels are local to the text, and every branch names one. A literal may be a symbol with a suffix, as in
    `name@rel32@lo+4`. Words given by `.long` must be whole instructions, and alignment is passed over.
    """
    tokens = Tokens(text, file)
    symbols = Symbols(tokens, target)
    reader = InstReader(symbols)
    blocks = [CodeBlock(0)]
    labelled: dict[str, CodeBlock] = {}
    unknowns: list[tuple[Inst, Expression]] = []
    while tokens.next_statement():
        while label := symbols.read_label():
            if blocks[-1].insts or len(blocks) == 1:
                blocks.append(CodeBlock(len(blocks)))
            labelled[label] = blocks[-1]
        if tokens.peek() in _ALIGNMENTS:
            continue
        if tokens.peek() == ".long":
            blocks[-1].insts.extend(_decoded(symbols))
            continue
        if tokens.peek().startswith("."):
            raise tokens.error(f"the directive {tokens.peek()[:40]} is not supported in inline assembly")
        if not tokens.peek():
            continue
        offset = tokens.offset
        inst = reader.read()
        blocks[-1].insts.append(inst)
        if reader.unknown is not None:
            unknowns.append((inst, reader.unknown))
        elif inst.op.immediate == "branch":
            raise tokens.error("a branch in inline assembly must name a label", offset)
        if inst.op.flags & (BRANCH | ENDS_BLOCK):
            blocks.append(CodeBlock(len(blocks)))
    for inst, expression in unknowns:
        _resolve(inst, expression, symbols, labelled)
    link_blocks(blocks)
    return blocks


def _decoded(symbols: Symbols) -> list[Inst]:
    """The instructions of a run of `.long` lines, so that they are checked and waited for like any other."""
    tokens = symbols.tokens
    offset = tokens.offset
    code = b""
    end = tokens.end
    while tokens.accept(".long") or tokens.accept(","):
        code += (symbols.number(-(1 << 31), (1 << 32) - 1, "the value") & 0xFFFFFFFF).to_bytes(4, "little")
        if tokens.peek() != ",":
            tokens.expect_end()
            end = tokens.end
            tokens.next_statement()
    tokens.end = end
    insts: list[Inst] = []
    while code:
        inst, size = decode(code, 0, symbols.target)
        if inst.op.flags & (BRANCH | ENDS_BLOCK):
            raise tokens.error("a branch in inline assembly must name a label", offset)
        insts.append(inst)
        code = code[size:]
    return insts


def _resolve(inst: Inst, expression: Expression, symbols: Symbols, labelled: dict[str, CodeBlock]) -> None:
    name = expression.symbols()[0]
    if inst.op.immediate == "branch":
        if name not in labelled or len(expression.steps) > 1:
            raise symbols.tokens.error(f"there is no label '{shown_name(name)}' to branch to", expression.offset)
        inst.target = labelled[name]
        return
    if any(name in symbols.labels for name in expression.symbols()):
        raise symbols.tokens.error("only a branch can refer to a label in inline assembly", expression.offset)
    inst.symbol = symbols.relocation(symbols.evaluate(expression), 4, expression)
    if inst.dual is not None:
        inst.dual.symbol = inst.symbol


def named_registers(name: str, target: Target) -> list[int]:
    """Those of a name such as v[4:5] or vcc. Empty if it is not the name of a register."""
    tokens = Tokens(name.lower(), "")
    try:
        if not tokens.next_statement():
            return []
        operand = read_operand(Symbols(tokens, target))
    except Error:
        return []
    if operand.register == LITERAL or tokens.peek():
        return []
    return list(range(operand.register, operand.register + max(operand.dwords, 1)))

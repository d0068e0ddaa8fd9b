"""Machine code in SSA form as text, for people who work on the compiler."""

from __future__ import annotations

from typing import Final

from gfxc.machine.ssa import CONSTANT, GLUED, KIND_NAMES, NO_OP, PHYSICAL, UNDEFINED, Block, Node, Routine, Temp
from gfxc.target.registers import NONE

_FILES: Final = ("s", "v", "sslot", "vslot")


def temp_text(temp: Temp) -> str:
    if temp.file == CONSTANT:
        return str(temp.value) if temp.value < 256 else hex(temp.value)
    if temp.file == UNDEFINED:
        return "undef"
    if temp.file == PHYSICAL:
        return "off" if temp.value == NONE else f"${temp.value}"
    return f"%{_FILES[temp.file]}{temp.id}" + ("" if temp.value == NONE else f"@{temp.value}")


def _list_text(temps: list[Temp]) -> str:
    return ", ".join([temp_text(temp) for temp in temps])


def node_text(node: Node) -> str:
    results = node.defs or node.targets
    words = [_list_text(results) + " ="] if results else []
    words.append(KIND_NAMES[node.kind] if node.op is NO_OP and node.kind < len(KIND_NAMES) else node.op.name)
    words.append(_list_text(node.args))
    if node.symbol is not None:
        words.append(repr(node.symbol.name))
    fields = {"imm": node.imm, "bits": node.bits, "neg": node.neg, "abs": node.abs, "op_sel": node.op_sel}
    words.extend([f"{name}:{value:#x}" for name, value in fields.items() if value])
    return " ".join([word for word in words if word]) + (" glued" if node.flags & GLUED else "")


def _numbers(blocks: list[Block]) -> str:
    return " ".join([str(block.index) for block in blocks]) or "-"


def routine_text(routine: Routine) -> str:
    lines: list[str] = []
    for block in routine.blocks:
        edges = f"lanes from {_numbers(block.logical_predecessors)}, wave from {_numbers(block.linear_predecessors)}"
        lines.append(f"block {block.index}: ; {edges}")
        if block.phis:
            lines.append(f"  {_list_text(block.phis)} = phi")
        lines.extend(
            [
                "  " + node_text(node)
                for node in block.nodes + block.tail
                if node.args or node.op is not NO_OP or node.defs
            ]
        )
        if block.taken is not None:
            lines.append(f"  {block.branch} block {block.taken.index}")
        if block.next is not None:
            lines.append(f"  s_branch block {block.next.index}")
    return "\n".join(lines)

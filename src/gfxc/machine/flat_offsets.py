"""Where flat instructions have no offset field, they carry one until neighbours are merged. This adds it in."""

from __future__ import annotations

from gfxc.machine.ssa import (
    MACHINE,
    NO_OP,
    SCALAR_ADD,
    SGPR,
    VGPR,
    Block,
    Node,
    Routine,
    Temp,
    any_vector,
    operand_widths,
)
from gfxc.target import isa
from gfxc.target.op import FLAT


def add_flat_offsets(routine: Routine) -> None:
    if not routine.has_flat_offsets_to_add:
        return
    for block in routine.blocks:
        sums: dict[tuple[int, int, int], list[Temp]] = {}
        nodes: list[Node] = []
        for node in block.nodes:
            if node.op.unit == FLAT and node.imm:
                base = node.args[:2]
                key = (base[0].id, base[1].id, node.imm)
                if key not in sums:
                    sums[key] = _sum(routine, block, base, node.imm, nodes)
                for index in range(2):
                    base[index].uses -= 1
                    node.args[index] = sums[key][index]
                    node.args[index].uses += 1
                if node.access is not None:
                    node.access.offset = 0
                node.imm = 0
            nodes.append(node)
        block.nodes = nodes


def _sum(routine: Routine, block: Block, base: list[Temp], offset: int, nodes: list[Node]) -> list[Temp]:
    addend = [routine.constant(offset), routine.constant(0)]
    for temp in base:
        temp.uses += 1
    if not any_vector(base):
        nodes.append(Node(SCALAR_ADD, NO_OP, base + addend, 0, block))
        return routine.define(nodes[-1], SGPR, 2)
    mask_dwords = routine.target.mask_dwords
    carry: list[Temp] = []
    total: list[Temp] = []
    for index in range(2):
        node = Node(
            MACHINE, isa.op("v_addc_co_u32" if index else "v_add_co_u32"), [addend[index], base[index]], 0, block
        )
        node.widths = operand_widths(node.op, mask_dwords)
        for temp in carry:
            node.args.append(temp)
            temp.uses += 1
        carry = [routine.temp(SGPR, node) for _ in range(mask_dwords)]
        total.append(routine.temp(VGPR, node))
        node.defs = total[-1:] + carry
        nodes.append(node)
    return total

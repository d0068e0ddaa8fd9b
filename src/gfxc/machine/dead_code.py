"""Drops what no effect depends on, and counts the uses of what stays."""

from __future__ import annotations

from gfxc.machine.ssa import COPY, EDGE, KEEP, START, UNDEFINED, VGPR_SLOT, Node, Routine, Temp


def remove_dead_code(routine: Routine) -> None:
    work: list[Temp] = []
    for block in routine.blocks:
        block.nodes.extend(block.tail)
        block.tail = []
        for node in block.nodes:
            node.index = node.flags & KEEP
            if node.index:
                _use(node.args, work)
    while work:
        temp = work.pop()
        node = temp.node
        if node.kind == COPY:
            _use([node.args[node.defs.index(temp)]], work)
            node.index = 1
        elif not node.index:
            node.index = 1
            _use(node.args, work)
    for block in routine.blocks:
        if block.phis:
            block.phis = [phi for phi in block.phis if phi.uses]
        kept: list[Node] = []
        for node in block.nodes:
            if node.kind == EDGE:
                _trim_edge(node)
            elif node.kind == START:
                node.defs = [temp for temp in node.defs if temp.uses]
            elif not node.index:
                continue
            elif node.kind == COPY:
                node.args = [node.args[index] for index, temp in enumerate(node.defs) if temp.uses]
                node.defs = [temp for temp in node.defs if temp.uses]
            else:
                node.args = node.args.copy()  # lowering may share a list between nodes, and later passes change it
            kept.append(node)
        block.nodes = kept


def _use(temps: list[Temp], work: list[Temp]) -> None:
    for temp in temps:
        if temp.file <= VGPR_SLOT:
            if not temp.uses:
                work.append(temp)
            temp.uses += 1


def _trim_edge(edge: Node) -> None:
    if edge.args:
        wanted = [index for index, phi in enumerate(edge.targets) if phi.uses and edge.args[index].file != UNDEFINED]
        edge.args = [edge.args[index] for index in wanted]
        edge.targets = [edge.targets[index] for index in wanted]

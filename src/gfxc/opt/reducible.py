"""Giving every cycle of the control-flow graph a single way in."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir.types import I32, VOID_TYPE, Type
from gfxc.ir.values import Block, Function, Value, const_int, poison
from gfxc.opt.edit import jump, new_phi, phis, replace, retarget, sweep
from gfxc.opt.switches import lower_switches


def make_reducible(function: Function) -> None:
    """Send all edges into a cycle's several entries through one new header. The body must be tidy."""
    regions = [function.body.copy()]
    while regions:
        for cycle in _cycles(regions.pop()):
            members = set(cycle)
            entries = [block for block in cycle if any(source not in members for source in block.predecessors)]
            if len(entries) > 1:
                _dispatch(function, entries)
            outer = set(entries)
            regions.append([block for block in cycle if block not in outer])
    sweep(function)
    lower_switches(function)


def _cycles(region: list[Block]) -> list[list[Block]]:
    """The region's strongly connected components of several blocks, by Kosaraju's two walks."""
    unseen = set(region)
    finished: list[Block] = []
    for root in region:
        stack = [root] if root in unseen else []
        unseen.discard(root)
        while stack:
            for successor in stack[-1].successors:
                if successor in unseen:
                    unseen.remove(successor)
                    stack.append(successor)
                    break
            else:
                finished.append(stack.pop())
    unseen = set(region)
    cycles: list[list[Block]] = []
    for root in reversed(finished):
        if root in unseen:
            unseen.remove(root)
            component = [root]
            for block in component:
                for source in block.predecessors:
                    if source in unseen:
                        unseen.remove(source)
                        component.append(source)
            if len(component) > 1:
                cycles.append(component)
    return cycles


def _dispatch(function: Function, entries: list[Block]) -> None:
    """The header's first phi chooses the entry. Only one entry's phis are live at a time, so they share the rest."""
    header = Block("dispatch")
    edges: list[Block] = []
    choice = new_phi(I32, [], edges)
    header.instructions.append(choice)
    switch = Value(ir.SWITCH, VOID_TYPE, [choice])
    switch.blocks = entries.copy()
    shared: dict[Type, list[Value]] = {}
    total = sum([len(entry.predecessors) for entry in entries])
    for number, entry in enumerate(entries):
        places: dict[Block, int] = {}
        for source in entry.predecessors:
            edge = Block("")
            edge.instructions.append(jump(header))
            retarget(source, entry, edge)
            places[source] = len(edges)
            edges.append(edge)
            choice.args.append(const_int(I32, number))
        if number:
            switch.args.append(const_int(I32, number))
        taken: dict[Type, int] = {}
        for phi in phis(entry):
            carriers = shared.setdefault(phi.type, [])
            slot = taken.get(phi.type, 0)
            taken[phi.type] = slot + 1
            if slot == len(carriers):
                carriers.append(new_phi(phi.type, [poison(phi.type)] * total, edges))
                header.instructions.append(carriers[slot])
            for index, source in enumerate(phi.blocks):
                carriers[slot].args[places[source]] = phi.args[index]
            replace(phi, carriers[slot])
    header.instructions.append(switch)
    function.body.extend(edges)
    function.body.append(header)

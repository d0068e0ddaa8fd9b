"""The loops of machine code, from any compiler."""

from __future__ import annotations

from gfxc.machine.inst import CodeBlock


def find_loops(blocks: list[CodeBlock]) -> dict[CodeBlock, list[CodeBlock]]:
    """By header, in the code's order: the loop's blocks, from the header on. Layout need not keep them together."""
    entered, left, latches = _search(blocks)
    loops = {}
    for header in sorted(latches, key=lambda block: block.index):
        body = {header}
        pending = latches[header]
        while pending:
            block = pending.pop()
            if block not in body and entered[header] < entered.get(block, 0) < left[header]:
                body.add(block)
                pending += block.predecessors
        loops[header] = sorted(body, key=lambda block: (block.index < header.index, block.index))
    return loops


def _search(
    blocks: list[CodeBlock],
) -> tuple[dict[CodeBlock, int], dict[CodeBlock, int], dict[CodeBlock, list[CodeBlock]]]:
    """Depth first: when each block is entered and left, and the blocks that branch back to it."""
    entered = {block: 0 for block in blocks[:1]}
    left: dict[CodeBlock, int] = {}
    latches: dict[CodeBlock, list[CodeBlock]] = {}
    stack = [(block, iter(block.successors)) for block in entered]
    while stack:
        block, successors = stack[-1]
        successor = next(successors, None)
        if successor is None:
            left[stack.pop()[0]] = len(entered)
        elif successor not in entered:
            entered[successor] = len(entered)
            stack.append((successor, iter(successor.successors)))
        elif successor not in left:
            latches.setdefault(successor, []).append(block)
    return entered, left, latches

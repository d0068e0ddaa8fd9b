"""Which values are live at the borders of blocks, and how many at once inside them."""

from __future__ import annotations

from gfxc.machine.ssa import EDGE, VGPR, VGPR_SLOT, Block, Node, Routine, Temp


def compute_liveness(routine: Routine) -> None:
    """Walk up from each use to the definition, so that the cost is the size of the answer."""
    users: dict[int, list[Block]] = {}
    for block in routine.blocks:
        block.live_in = []
        block.live_out = []
        for node in block.nodes:
            for temp in node.args:
                if temp.file <= VGPR_SLOT and temp.node.block is not block:
                    blocks = users.get(temp.id)
                    if blocks is None:
                        users[temp.id] = [block]
                    elif blocks[-1] is not block:
                        blocks.append(block)
    for id, work in users.items():
        temp = routine.temps[id]
        home = temp.node.block
        while work:
            block = work.pop()
            if block.live_in and block.live_in[-1] is temp:
                continue
            block.live_in.append(temp)
            for predecessor in block.logical_predecessors if temp.file & VGPR else block.linear_predecessors:
                if not predecessor.live_out or predecessor.live_out[-1] is not temp:
                    predecessor.live_out.append(temp)
                    if predecessor is not home:
                        work.append(predecessor)


def count_in_file(temps: list[Temp], file: int) -> int:
    count = 0
    for temp in temps:
        if temp.file == file:
            count += 1
    return count


def phi_inputs(edge: Node, file: int) -> list[int]:
    """The places of the edge's args that need a register each. Phis of different blocks can share one."""
    places: list[int] = []
    destinations: dict[int, Block] = {}
    for place, phi in enumerate(edge.targets):
        temp = edge.args[place]
        if phi.file == file and (
            temp.file != file or destinations.setdefault(temp.id, phi.node.block) is phi.node.block
        ):
            places.append(place)
    return places


class PressureMeter:
    """Counts the live values of one register file along a block."""

    def __init__(self, routine: Routine, file: int) -> None:
        self.file = file
        self.routine = routine

    def profile(self, block: Block, nodes: list[Node]) -> list[int]:
        """The registers in use just after each of `nodes`, an order of the block's; then those at its entry."""
        self.routine.sweeps += 1
        run = self.routine.sweeps
        file = self.file
        count = 0
        for temp in block.live_out:
            if temp.file == file:
                temp.seen_in = run
                count += 1
        profile = [0] * (len(nodes) + 1)
        for index in range(len(nodes) - 1, -1, -1):
            node = nodes[index]
            after = count
            for temp in node.defs:
                if temp.file == file:
                    if temp.seen_in == run:
                        count -= 1
                    else:
                        after += 1
            if node.kind == EDGE:
                # A value that stays live can usually share the register of the phi that it feeds.
                for position in phi_inputs(node, file):
                    if node.args[position].file != file or node.args[position].seen_in != run:
                        after += 1
            profile[index] = after
            for temp in node.args:
                if temp.file == file and temp.seen_in != run:
                    temp.seen_in = run
                    count += 1
        profile[len(nodes)] = count
        return profile

    def peak(self, block: Block, nodes: list[Node]) -> int:
        return highest(self.profile(block, nodes))


def highest(numbers: list[int]) -> int:
    most = 0
    for number in numbers:
        if number > most:
            most = number
    return most

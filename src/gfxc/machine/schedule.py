"""Orders each block: first for few registers where that gains a wave, then for latency within the budget."""

from __future__ import annotations

from gfxc.machine.dependences import Stretch, build_units
from gfxc.machine.liveness import PressureMeter, highest
from gfxc.machine.schedule_latency import Latencies, LatencyOrder, Room
from gfxc.machine.schedule_pressure import EAGER, ORDERS, order_for_pressure
from gfxc.machine.ssa import BARRIER, SGPR, VGPR, Block, Node, Routine


class Scheduler:
    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.vgprs = PressureMeter(routine, VGPR)
        self.sgprs = PressureMeter(routine, SGPR)
        self.vector_profiles = [self.vgprs.profile(block, block.nodes) for block in routine.blocks]
        self.latencies = Latencies(routine.target)

    def reduce_pressure(self, goal: int) -> int:
        """Reorder the blocks that need more than `goal` VGPRs. Returns the routine's need."""
        peak = 0
        for block in self.routine.blocks:
            need = highest(self.vector_profiles[block.index])
            for order in range(ORDERS):
                if need <= goal:
                    break
                nodes = self._reorder(block, None, order)
                profile = self.vgprs.profile(block, nodes)
                if highest(profile) < need + (order == EAGER):
                    need = highest(profile)
                    block.nodes = nodes
                    self.vector_profiles[block.index] = profile
            peak = max(peak, need)
        return peak

    def hide_latency(self, vgprs: int, sgprs: int, vgpr_limit: int) -> None:
        """Far loads may take more than `vgprs`, but never more than `vgpr_limit`."""
        for block in self.routine.blocks:
            if len(block.nodes) > 4:
                room = Room(
                    self.vector_profiles[block.index], vgprs, self.sgprs.profile(block, block.nodes), sgprs, vgpr_limit
                )
                block.nodes = self._reorder(block, room, 0)

    def _reorder(self, block: Block, room: Room | None, pressure_order: int) -> list[Node]:
        nodes = block.nodes
        for temp in block.live_out:
            temp.remaining += 1
        for node in nodes:
            for temp in node.args:
                temp.remaining += 1
        order: list[Node] = []
        start = 0
        for position, node in enumerate(nodes):
            if node.flags & BARRIER:
                if position > start:
                    stretch = Stretch(nodes, build_units(nodes, start, position), order)
                    if room is None:
                        order_for_pressure(stretch, pressure_order)
                    else:
                        LatencyOrder(stretch, room, self.latencies).run()
                for temp in node.args:
                    temp.remaining -= 1
                order.append(node)
                start = position + 1
        for temp in block.live_out:
            temp.remaining -= 1
        return order

"""Live ranges, and the webs that join values which should share a register or be neighbours.

Node i of the function owns four positions: 4i and 4i+1, where copies put before it read and write, then
4i+2 and 4i+3, where it reads and writes itself. A range is a flat, sorted list of (start, end, value)
triples. Two ranges may overlap where they hold the same value.
"""

from __future__ import annotations

from typing import Final

from gfxc.machine.ssa import (
    APART,
    COPY,
    EDGE,
    MOVE,
    NO_TEMPS,
    SGPR,
    TUPLE,
    UNDEFINED,
    VGPR,
    VGPR_SLOT,
    Assembly,
    Block,
    Node,
    Routine,
    Temp,
    clobbers_early,
    first_result_dwords,
)
from gfxc.target import op as isa
from gfxc.target.isa import op as instruction
from gfxc.target.registers import NONE, VCC

_WIDEST_CHAIN: Final = 4  # overlapping tuples may slide along each other up to this width


class Web:
    """Neighbouring registers, with a range for each. Joined webs form a tree whose root has the ranges."""

    def __init__(self, file: int, ranges: list[list[int]]) -> None:
        self.file = file
        self.ranges = ranges
        self.parent: Web | None = None
        self.offset = 0  # in the parent
        self.align = 1  # the first register is `phase` more than a multiple of this
        self.phase = 0
        self.fixed = NONE
        self.hint = NONE
        self.partner: Web | None = None  # another web whose register would do well
        self.register = NONE
        self.start = 0

    def root(self) -> Web:
        """Also makes `offset` relative to the root."""
        parent = self.parent
        if parent is None:
            return self
        while parent.parent is not None:
            self.offset += parent.offset
            parent = parent.parent
        self.parent = parent
        return parent

    def placed(self) -> int:
        root = self.root()
        return NONE if root.register == NONE else root.register + self.offset


NO_WEB: Final = Web(SGPR, [])


class Webs:
    """The webs of a routine. Where two that should be one are not, `emit` makes a copy."""

    def __init__(self, routine: Routine, keep_clauses: bool) -> None:
        self.routine = routine
        self.of_temp = [NO_WEB] * len(routine.temps)
        self.of_phi: dict[int, Web] = {}  # what the edges write and the phi reads
        self.of_operand: dict[int, Web] = {}  # by `operand_key`, for tuples and tied sources that are put together
        self.all: list[Web] = []
        self.calls: list[Node] = []
        self.statements: list[Node] = []  # of inline assembly
        self.value = list(range(len(routine.temps)))
        self.joinable: list[list[Node]] = []  # by loop depth
        position = 0
        for block in routine.blocks:
            position = self._measure(block, position, keep_clauses)
        self._join_all()

    def release(self) -> None:
        for web in self.all:
            web.partner = None

    def _make(self, file: int, ranges: list[list[int]]) -> Web:
        web = Web(file, ranges)
        self.all.append(web)
        return web

    def _define(self, temp: Temp, start: int) -> Web:
        web = self._make(temp.file, [[start, start + 1, self.value[temp.id]]])
        web.fixed = temp.value
        self.of_temp[temp.id] = web
        return web

    def _extend(self, temps: list[Temp], end: int) -> None:
        for temp in temps:
            if temp.file <= VGPR_SLOT:
                segments = self.of_temp[temp.id].ranges[0]
                if segments[-2] < end:
                    segments[-2] = end

    def _phi_web(self, phi: Temp) -> Web:
        web = self.of_phi.get(phi.id)
        if web is None:
            web = self.of_phi[phi.id] = self._make(phi.file, [[]])
        return web

    def _measure(self, block: Block, start: int, keep_clauses: bool) -> int:
        """Add the block's segments. Its first four positions are for the copies out of the phis' webs."""
        end = start + 4 * len(block.nodes) + 4
        for temp in block.live_in:
            segments = self.of_temp[temp.id].ranges[0]
            if segments[-2] == start:
                segments[-2] = start + 1
            else:
                segments.extend([start, start + 1, segments[-1]])
        for phi in block.phis:
            self._phi_web(phi).ranges[0].extend([start, start + 1, phi.id])
            self._define(phi, start + 1)
        while len(self.joinable) <= block.loop_depth:
            self.joinable.append([])
        joinable = self.joinable[block.loop_depth]
        permute = instruction("v_perm_b32")
        position = start
        clause: list[Node] = []
        for node in block.nodes:
            position += 4
            node.index = position
            flags = node.op.flags
            read_end = position + 3
            if clobbers_early(node, self.routine.target):
                read_end += 1
            if isinstance(node, Assembly):
                self._read_operands(node, read_end)
            elif flags & isa.TIED and flags & isa.EARLY_CLOBBER:
                self._extend(node.args, position + 3)
                self._extend(node.args[: -len(node.defs)], read_end)
            else:
                self._extend(node.args, read_end)
            if keep_clauses:
                clause = self._hold_addresses(clause, node, position + 4)
            if node.kind == COPY:
                for index, temp in enumerate(node.defs):
                    if temp.file == node.args[index].file:
                        self.value[temp.id] = self.value[node.args[index].id]
            elif node.kind == EDGE:
                for index, phi in enumerate(node.targets):
                    self._phi_web(phi).ranges[0].extend([position + 3, end, self.value[node.args[index].id]])
            elif flags & isa.CALL:
                self.calls.append(node)
            for temp in node.defs:
                if temp.file <= VGPR_SLOT:
                    self._define(temp, position + 3)
            if len(node.defs) > 1 or node.widths or node.kind == COPY or node.targets or flags & isa.TIED:
                joinable.append(node)
            elif len(node.args) == 3 and node.args[2].file == VGPR and node.defs:
                # Accumulating in place allows the short encoding.
                self.of_temp[node.defs[0].id].partner = self.of_temp[node.args[2].id]
            elif node.op is permute and node.args[2].node.kind == MOVE:
                self._pair_with_unmoved(node)
            if node.defs and node.op.unit == isa.VALU and node.op.dsts[-1].type == isa.MASK:
                self.of_temp[node.defs[-self.routine.target.mask_dwords].id].hint = VCC
        self._extend(block.live_out, end)
        return end

    def _read_operands(self, node: Assembly, end: int) -> None:
        self.statements.append(node)
        first = 0
        for index, width in enumerate(node.widths):
            self._extend(node.args[first : first + width], node.index + 3 if node.ties[index] else end)
            first += width

    def _pair_with_unmoved(self, permute: Node) -> None:
        """For `move_halves_in_place`."""
        selector = permute.args[2].node.args[0].value
        kept = permute.args[0 if selector >> (16 if selector & 2 else 0) & 4 else 1]
        if kept.file == VGPR:
            self.of_temp[permute.defs[0].id].partner = self.of_temp[kept.id]
            self.of_temp[kept.id].partner = self.of_temp[permute.defs[0].id]

    def _hold_addresses(self, clause: list[Node], node: Node, end: int) -> list[Node]:
        """A run of loads may be replayed, so its addresses must outlive its results."""
        unit = node.op.unit
        if not node.op.flags & isa.LOADS or unit == isa.DS or node.op.flags & isa.STORES:
            return [] if clause else clause
        if clause and (clause[0].op.unit == isa.SMEM) != (unit == isa.SMEM) or len(clause) == 16:
            clause = []
        clause.append(node)
        if len(clause) > 1:
            for member in clause:
                self._extend(member.args, end)
        return clause

    def _join_all(self) -> None:
        mask_dwords = self.routine.target.mask_dwords
        for nodes in self.joinable:
            for node in nodes:
                if isinstance(node, Assembly):
                    for output in node.outputs:
                        self._join_result(output, 0, len(output))
                elif len(node.defs) > 1 and (
                    node.op.unit != isa.PSEUDO or node.symbol is not None or node.flags & TUPLE
                ):
                    split = first_result_dwords(node, mask_dwords)
                    self._join_result(node.defs, 0, split)
                    self._join_result(node.defs, split, len(node.defs))
        for block in self.routine.blocks:
            for phi in block.phis:
                _join(self.of_phi[phi.id], 0, self.of_temp[phi.id])
        # A copy costs the most in the deepest loop, and a tuple's before a phi's can be hoisted by nobody.
        for nodes in reversed(self.joinable):
            for node in nodes:
                if node.kind == EDGE:
                    for index, phi in enumerate(node.targets):
                        self._join_copy(self.of_phi[phi.id], node.args[index])
                elif node.kind == COPY:
                    for index, temp in enumerate(NO_TEMPS if node.flags & APART else node.defs):
                        self._join_copy(self.of_temp[temp.id], node.args[index])
                else:
                    self._join_sources(node)

    def _join_result(self, defs: list[Temp], first: int, end: int) -> None:
        if end - first < 2:
            return
        root = self.of_temp[defs[first].id]
        root.align = self._alignment(root.file, end - first)
        for index in range(first + 1, end):
            member = self.of_temp[defs[index].id]
            root.ranges.append(member.ranges[0])
            member.parent = root
            member.offset = index - first

    def _alignment(self, file: int, width: int) -> int:
        if width == 1:
            return 1
        if file == SGPR:
            return 2 if width == 2 else 4
        return 2 if file == VGPR and self.routine.target.has("aligned_vgprs") else 1

    def _join_copy(self, web: Web, source: Temp) -> None:
        if source.file != web.file:
            return
        other = self.of_temp[source.id]
        if not _join(web, 0, other):
            _suggest(web, other)
            _suggest(other, web)

    def _join_sources(self, node: Node) -> None:
        widths = node.source_widths()
        first = 0
        for index, width in enumerate(widths):
            tied = NO_TEMPS
            if isinstance(node, Assembly):
                tied = node.ties[index]
            elif (index == len(widths) - 1 and node.op.flags & isa.TIED) or (node.op.unit == isa.BUFFER and index == 3):
                tied = node.defs
            if width > 1 or tied:
                self._join_operand(node, first, width, tied)
            first += width

    def _join_operand(self, node: Node, first: int, width: int, tied: list[Temp]) -> None:
        """`tied` is the result that must have the same registers, if there is one."""
        args = node.args
        file = tied[0].file if tied else min(args[first].file, args[first + width - 1].file)
        if file > VGPR:
            return
        align = self._alignment(file, width)
        if not tied and self._lie_together(args, first, width, align):
            return
        start = node.index + 1
        end = start + 2 if tied or not clobbers_early(node, self.routine.target) else start + 3
        ranges = [
            [] if args[index].file == UNDEFINED else [start, end, self.value[args[index].id]]
            for index in range(first, first + width)
        ]
        web = self.of_operand[operand_key(node, first)] = self._make(file, ranges)
        web.align = align
        if tied:
            self._tie(web, self.of_temp[tied[0].id], tied, start + 2)
        for index in range(width):
            if args[first + index].file == file:
                _join(web, index, self.of_temp[args[first + index].id])

    def _tie(self, source: Web, result: Web, defs: list[Temp], written: int) -> None:
        """The result may have joined values that are live across the source; then it needs a web of its own."""
        if _join(source, 0, result):
            return
        for index, temp in enumerate(defs):
            source.ranges[index].extend([written, written + 1, self.value[temp.id]])
        source.partner = result

    def _lie_together(self, args: list[Temp], first: int, width: int, align: int) -> bool:
        if args[first].file > VGPR:
            return False
        head = self.of_temp[args[first].id]
        root = head.root()
        for index in range(1, width):
            temp = args[first + index]
            if temp.file != root.file:
                return False
            member = self.of_temp[temp.id]
            if root.fixed != NONE and member.fixed == head.fixed + index:
                continue
            if member.root() is not root or member.offset != head.offset + index:
                return False
        if root.fixed != NONE:
            return True
        return root.align >= align and (root.phase + head.offset) % align == 0


def operand_key(node: Node, first: int) -> int:
    return node.index << 8 | first


def _suggest(web: Web, other: Web) -> None:
    fixed = other.root().fixed
    if fixed == NONE:
        web.partner = other
    else:
        web.hint = fixed + other.offset


def _join(first: Web, index: int, second: Web) -> bool:
    """Put `second` `index` registers after `first`, if nothing stands in the way."""
    large = first.root()
    small = second.root()
    shift = first.offset + index - second.offset  # of small's first register, from large's
    if large is small:
        return shift == 0
    if large.fixed != NONE or small.fixed != NONE:
        return False
    if shift < 0:
        large, small, shift = small, large, -shift
    width = max(len(large.ranges), shift + len(small.ranges))
    if width > max(len(large.ranges), max(len(small.ranges), _WIDEST_CHAIN)):
        return False
    if (large.phase + shift - small.phase) % min(large.align, small.align):
        return False
    for position in range(shift, min(len(large.ranges), shift + len(small.ranges))):
        if _collide(large.ranges[position], small.ranges[position - shift]):
            return False
    for position, segments in enumerate(small.ranges):
        if position + shift < len(large.ranges):
            large.ranges[position + shift] = _union(large.ranges[position + shift], segments)
        else:
            large.ranges.append(segments)
    if small.align > large.align:
        large.align = small.align
        large.phase = (small.phase - shift) % small.align
    small.parent = large
    small.offset = shift
    return True


def _first_ending_after(segments: list[int], position: int) -> int:
    low = 0
    high = len(segments) // 3
    while low < high:
        middle = (low + high) >> 1
        if segments[3 * middle + 1] > position:
            high = middle
        else:
            low = middle + 1
    return 3 * low


def _collide(long: list[int], short: list[int]) -> bool:
    if len(long) < len(short):
        long, short = short, long
    for index in range(0, len(short), 3):
        at = _first_ending_after(long, short[index])
        while at < len(long) and long[at] < short[index + 1]:
            if long[at + 2] != short[index + 2]:
                return True
            at += 3
    return False


def _union(long: list[int], short: list[int]) -> list[int]:
    if len(long) < len(short):
        long, short = short, long
    for index in range(0, len(short), 3):
        start = short[index]
        end = short[index + 1]
        at = past = _first_ending_after(long, start)
        while past < len(long) and long[past] < end:
            start = min(start, long[past])
            end = max(end, long[past + 1])
            past += 3
        if at == len(long):
            long.extend([start, end, short[index + 2]])
        else:
            long[at:past] = [start, end, short[index + 2]]
    return long

"""Narrows loads to the dwords that are used, and joins accesses to neighbouring addresses."""

from __future__ import annotations

from typing import Final

from gfxc.machine.accesses import access_op, widest_access
from gfxc.machine.dependences import may_alias, same_address
from gfxc.machine.ssa import (
    ADD,
    BARRIER,
    COPY,
    FIELD_S,
    FIELD_U,
    NO_INTS,
    NO_OP,
    ORDERED,
    VGPR,
    Access,
    Block,
    Node,
    Routine,
    Temp,
    trailing_ones,
)
from gfxc.target import isa
from gfxc.target.op import DS, LOADS, SMEM, STORES

_MOST_GROUPS: Final = 16
_MOST_MEMBERS: Final = 64
_PAIR_REACH: Final = 255  # in elements, of each offset of ds_read2 and ds_write2
_MERGED: Final = -1  # in Node.index


class Member:
    def __init__(self, node: Node, access: Access) -> None:
        self.node = node
        self.access = access


class Group:
    """Loads that could all be done at the first, or stores that could all be done at the last."""

    def __init__(self, first: Member) -> None:
        self.members = [first]
        self.stores = first.node.op.flags & STORES != 0
        self.passed: list[Member] = []  # the stores since the first load

    def matches(self, other: Member) -> bool:
        first = self.members[0]
        if self.stores != (other.node.op.flags & STORES != 0) or first.node.bits != other.node.bits:
            return False
        return same_address(first.node, first.access, other.node, other.access)


def _clash(members: list[Member], other: Member) -> bool:
    for member in members:
        if may_alias(member.node, member.access, other.node, other.access):
            return True
    return len(members) == _MOST_MEMBERS


def _skip_inner_field(node: Node) -> None:
    """A narrow load that was merged has become a field, of which this node may take a field."""
    if node.kind == FIELD_U or node.kind == FIELD_S:
        inner = node.args[0].node
        if inner.kind == FIELD_U and (node.imm & 31) + (node.imm >> 16) <= inner.imm >> 16:
            node.args[0].uses -= 1
            node.args = inner.args.copy()
            node.args[0].uses += 1
            node.imm += inner.imm & 31


def merge_accesses(routine: Routine) -> None:
    for block in routine.blocks:
        Merger(routine, block).run()


class Merger:
    def __init__(self, routine: Routine, block: Block) -> None:
        self.routine = routine
        self.target = routine.target
        self.block = block
        self.groups: list[Group] = []
        self.before: dict[int, list[Node]] = {}  # new nodes, by the index of the one that they precede
        self.changed = False

    def run(self) -> None:
        nodes = self.block.nodes
        for index, node in enumerate(nodes):
            node.index = index
            access = node.access
            if node.flags & (BARRIER | ORDERED):
                while self.groups:
                    self._pack(self.groups.pop())
            elif access is not None:
                if len(node.defs) > 1 and not node.op.flags & STORES and access.address_dwords:
                    self._narrow(node, access)
                self._add(Member(node, access))
        if self.changed:
            kept: list[Node] = []
            for index, node in enumerate(nodes):
                if index in self.before:
                    kept.extend(self.before[index])
                if node.index != _MERGED:
                    _skip_inner_field(node)
                    kept.append(node)
            self.block.nodes = kept

    def _narrow(self, node: Node, access: Access) -> None:
        defs = node.defs
        first = 0
        end = len(defs)
        while not defs[first].uses:
            first += 1
        while not defs[end - 1].uses:
            end -= 1
        unit = node.op.unit
        if unit == SMEM and end - first > 1:
            first &= ~1
        for count in range(end - first, len(defs)):
            start = min(first, len(defs) - count)
            align = min(access.align, 4 * (start & -start)) if start else access.align
            if widest_access(self.target, unit, access.space, 4 * count, align) == 4 * count:
                if start == 0 or access.offset + 4 * start <= self.routine.highest_offsets[unit]:
                    node.op = access_op(unit, 4 * count, False)
                    node.defs = defs[start : start + count]
                    node.imm = access.offset = access.offset + 4 * start
                    access.size = 4 * count
                    access.align = align
                    return

    def _add(self, member: Member) -> None:
        flags = member.node.op.flags
        is_plain = flags & (LOADS | STORES) != LOADS | STORES and member.access.address_dwords > 0
        home: Group | None = None
        kept: list[Group] = []
        for group in self.groups:
            matches = is_plain and group.matches(member)
            if _clash(group.members, member) if group.stores else matches and _clash(group.passed, member):
                self._pack(group)
                continue
            if matches:
                home = group
            elif flags & STORES and not group.stores and len(group.passed) < _MOST_MEMBERS:
                group.passed.append(member)
            kept.append(group)
        if home is not None:
            home.members.append(member)
        elif is_plain:
            kept.append(Group(member))
            if len(kept) > _MOST_GROUPS:
                self._pack(kept.pop(0))
        self.groups = kept

    def _pack(self, group: Group) -> None:
        if len(group.members) < 2:
            return
        keys = sorted([member.access.offset << 24 | index for index, member in enumerate(group.members)])
        members = [group.members[key & 0xFFFFFF] for key in keys]
        packed: list[Member] = []
        first = 0
        while first < len(members):
            end, size = self._widest_run(members, first, group.stores)
            packed.append(self._join(members[first:end], size, group.stores) if end > first + 1 else members[first])
            first = end
        if packed[0].node.op.unit == DS:
            for size in (4, 8):
                self._pair([member for member in packed if member.access.size == size], size, group.stores)

    def _alignment(self, member: Member) -> int:
        if member.node.op.unit != DS:
            return member.access.align
        known = trailing_ones(member.node.args[0].zeros & ~member.access.offset & 15)
        return max(member.access.align, 1 << known)

    def _widest_run(self, members: list[Member], first: int, stores: bool) -> tuple[int, int]:
        """The end of the members that one instruction can serve, and its size."""
        head = members[first].access
        unit = members[first].node.op.unit
        align = self._alignment(members[first])
        size = widest_access(self.target, unit, head.space, 64, align)
        while size >= head.size and first + 1 < len(members):
            reached = covered = 0
            end = first
            while end < len(members):
                access = members[end].access
                start = access.offset - head.offset
                if start + access.size > size or start & (min(access.size, 8 if unit == SMEM else 4) - 1):
                    break
                if (start > reached and unit != SMEM) or (stores and access.size < 4):
                    break
                covered += max(start + access.size - max(start, reached), 0)
                reached = max(reached, start + access.size)
                end += 1
            is_readable = reached == size or head.offset + size <= head.readable_end
            if end > first + 1 and is_readable and 2 * covered > size:
                return end, size
            size = widest_access(self.target, unit, head.space, size - 1, align)
        return first + 1, head.size

    def _replace(self, members: list[Member], size: int, stores: bool) -> Member:
        """A copy of the first member that stands for all, with no data or results yet."""
        head = members[0]
        position = head.node.index
        access = Access(head.access.space, head.access.root, size, self._alignment(head))
        access.offset = head.access.offset
        access.address_dwords = head.access.address_dwords
        access.invariant = True
        for member in members:
            position = max(position, member.node.index) if stores else min(position, member.node.index)
            access.invariant = access.invariant and member.access.invariant
            if member.access.root != access.root:
                access.root = -1
            if member.node in self.before.get(member.node.index, []):
                self.before[member.node.index].remove(member.node)
            member.node.index = _MERGED
        address = head.node.args[: access.address_dwords]
        for temp in address:
            temp.uses -= len(members) - 1
        node = Node(head.node.kind, head.node.op, address, access.offset, self.block)
        node.flags = head.node.flags
        node.bits = head.node.bits
        node.position = head.node.position
        node.widths = head.node.widths[:-1] if stores else head.node.widths
        node.access = access
        node.index = position
        self.before.setdefault(position, []).append(node)
        self.changed = True
        return Member(node, access)

    def _join(self, members: list[Member], size: int, stores: bool) -> Member:
        positions = [member.node.index for member in members]
        joined = self._replace(members, size, stores)
        node = joined.node
        node.op = access_op(node.op.unit, size, stores)
        if stores:
            for member in members:
                node.args.extend(member.node.args[member.access.address_dwords :])
            node.widths.append(size >> 2)
            return joined
        dwords = self.routine.define(node, members[0].node.defs[0].file, (size + 3) >> 2)
        for index, member in enumerate(members):
            start = member.access.offset - joined.access.offset
            old = member.node
            if member.access.size >= 4 and not any([temp.uses for temp in dwords[start >> 2 :]]):
                for place, temp in enumerate(old.defs):
                    dwords[(start >> 2) + place] = temp
                    temp.node = node
                continue
            old.args = dwords[start >> 2 : (start + member.access.size + 3) >> 2]
            for temp in old.args:
                temp.uses += 1
            old.kind = COPY if member.access.size >= 4 else FIELD_U
            old.imm = 8 * (start & 3) | 8 * member.access.size << 16
            old.op = NO_OP
            old.access = None
            old.widths = NO_INTS
            old.bits = 0
            old.index = positions[index]
        return joined

    def _pair(self, members: list[Member], size: int, stores: bool) -> None:
        """LDS has instructions for two elements at any distance."""
        rebased: dict[int, Temp] = {}
        index = 0
        while index + 1 < len(members):
            low, high = members[index].access.offset, members[index + 1].access.offset
            base = 0
            step = size
            if high > _PAIR_REACH * size:
                if (low | high) % (64 * size) == 0 and high <= _PAIR_REACH * 64 * size:
                    step = 64 * size
                elif len(members) > 3 and not self.target.has("ds_offset_needs_sign"):
                    base = low - low % (256 * size)
            if (low | high) % size or low == high or high - base > _PAIR_REACH * step:
                index += 1
                continue
            if min(self._alignment(members[index]), self._alignment(members[index + 1])) < size:
                index += 1
                continue
            pair = members[index : index + 2]
            data = [member.node.args[1:] if stores else member.node.defs for member in pair]
            node = self._replace(pair, high - low + size, stores).node
            node.op = isa.op(f"ds_{'write' if stores else 'read'}2{'' if step == size else 'st64'}_b{8 * size}")
            node.imm = (low - base) // step | (high - base) // step << 8
            if base:
                self._rebase(node, base, rebased)
            if stores:
                node.args = node.args + data[0] + data[1]
                node.widths = [1, size >> 2, size >> 2]
            else:
                node.defs = data[0] + data[1]
                for temp in node.defs:
                    temp.node = node
            index += 2

    def _rebase(self, node: Node, base: int, rebased: dict[int, Temp]) -> None:
        address = node.args[0]
        moved = rebased.get(base)
        if moved is None:
            sum = Node(ADD, NO_OP, [address, self.routine.constant(base)], 0, self.block)
            sum.index = node.index
            moved = rebased[base] = self.routine.define(sum, VGPR, 1)[0]
            self.before[node.index].insert(0, sum)
        else:
            address.uses -= 1
            if moved.node.index > node.index:
                self.before[moved.node.index].remove(moved.node)
                self.before[node.index].insert(0, moved.node)
                moved.node.index = node.index
        moved.uses += 1
        node.args[0] = moved
        assert node.access is not None
        node.access.offset -= base

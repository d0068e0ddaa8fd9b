"""Gives each web its registers: the lowest that are free over all of its ranges."""

from __future__ import annotations

from typing import Final

from gfxc.machine.ssa import SGPR, VGPR
from gfxc.machine.webs import Web, Webs
from gfxc.target.registers import EXEC, NONE, VCC, VGPR0

# The orders in which webs can be placed. Neither always needs fewer registers.
WIDE_FIRST: Final = 0
IN_ORDER: Final = 1

_MOST_SEARCHED: Final = 256
_PROBES: Final = 32
_NEVER: Final = 1 << 40


class Timeline:
    """When one register is taken: sorted (start, end) pairs, and a cursor at the first that is not over."""

    def __init__(self) -> None:
        self.times: list[int] = []
        self.cursor = 0
        self.taken_until = 0  # from the cursor's time on

    def is_free(self, segments: list[int], now: int) -> bool:
        """`now` never decreases between two resets of the cursor, and no segment starts before it."""
        times = self.times
        at = self.cursor
        while at < len(times) and times[at + 1] <= now:
            at += 2
        self.cursor = at
        if at < len(times) and times[at] <= now:
            self.taken_until = times[at + 1]
        for index in range(0, len(segments), 3):
            if at < len(times) and times[at + 1] <= segments[index]:
                at = self._first_ending_after(segments[index], at)
            if at == len(times):
                return True
            if times[at] < segments[index + 1]:
                return False
        return True

    def _first_ending_after(self, position: int, at: int) -> int:
        times = self.times
        low = at >> 1
        high = len(times) >> 1
        while low < high:
            middle = (low + high) >> 1
            if times[2 * middle + 1] > position:
                high = middle
            else:
                low = middle + 1
        return 2 * low

    def take(self, start: int, end: int) -> None:
        times = self.times
        if not times or times[-1] <= start:
            times.append(start)
            times.append(end)
            return
        at = self._first_ending_after(start, 0)
        if times[at] < end:  # only fixed registers and clobbers meet
            times[at] = min(times[at], start)
            times[at + 1] = max(times[at + 1], end)
        else:
            times.insert(at, end)
            times.insert(at, start)


class Colouring:
    """One register file's assignment. `count` is one more than the highest register used, VCC apart."""

    def __init__(self, webs: Webs, file: int, limit: int, reserved: list[int]) -> None:
        self.file = file
        self.limit = limit
        self.timelines: list[Timeline] = []
        self.count = 0
        self.now = 0
        self.probe = 0
        self.roots: list[Web] = []
        self._collect(webs)
        for register in reserved:
            self._timeline(register).take(0, _NEVER)
        if file <= VGPR:
            base = VGPR0 if file == VGPR else 0
            for call in webs.calls + webs.statements:
                for register in call.clobbers:
                    if base <= register < base + VGPR0:
                        self._timeline(register - base).take(call.index + 3, call.index + 4)

    def _collect(self, webs: Webs) -> None:
        for web in webs.all:
            if web.file != self.file:
                continue
            root = web.root()
            if root is web:
                web.register = NONE
                web.start = _NEVER
                for segments in web.ranges:
                    if segments and segments[0] < web.start:
                        web.start = segments[0]
                self.roots.append(web)
            elif web.hint != NONE and (root.hint == NONE or root.hint == VCC):
                root.hint = max(web.hint - web.offset, NONE)
            elif web.partner is not None and root.partner is None and web.offset == 0:
                root.partner = web.partner

    def _timeline(self, register: int) -> Timeline:
        while len(self.timelines) <= register:
            self.timelines.append(Timeline())
        return self.timelines[register]

    def run(self, order: int) -> bool:
        keys: list[int] = []
        hinted: list[int] = []
        for index, web in enumerate(self.roots):
            if web.fixed != NONE:
                self._place(web, web.fixed)
            else:
                turn = 0 if order == IN_ORDER else max(3 - len(web.ranges), 0)
                keys.append((turn << 32 | web.start) << 26 | index)
                if web.hint != NONE and web.hint != VCC:
                    hinted.append(web.start << 26 | index)
        for key in sorted(hinted):
            web = self.roots[key & 0x3FFFFFF]
            self._seek(web)
            if self._hint_fits(web):
                self._place(web, web.hint)
        keys.sort()
        for key in keys:
            web = self.roots[key & 0x3FFFFFF]
            if web.register != NONE:
                continue
            self._seek(web)
            register = self._choose(web)
            if register == NONE:
                return False
            self._place(web, register)
        return True

    def taken(self) -> list[int]:
        registers = {web.register + index for web in self.roots for index in range(len(web.ranges))}
        return sorted(registers)

    def _seek(self, web: Web) -> None:
        if web.start < self.now:
            for timeline in self.timelines:
                timeline.cursor = timeline.taken_until = 0
        self.now = web.start

    def _hint_fits(self, web: Web) -> bool:
        hint = web.hint
        if hint + len(web.ranges) > self.limit and (self.file != SGPR or hint != VCC or len(web.ranges) > 2):
            return False
        return hint % web.align == web.phase and self._fits(web, hint)

    def _choose(self, web: Web) -> int:
        width = len(web.ranges)
        last = self.limit - width
        if web.hint == VCC and self._hint_fits(web):
            return VCC
        if web.partner is not None:
            hint = web.partner.placed()
            if 0 <= hint <= min(last, self.count - width) and hint % web.align == web.phase and self._fits(web, hint):
                return hint
        if self.file > VGPR and self.count > _MOST_SEARCHED:
            return self._next_slot(web)
        register = web.phase
        timelines = self.timelines
        start = web.ranges[0][0] if web.ranges[0] else _NEVER
        while register <= last:
            if (register >= len(timelines) or timelines[register].taken_until <= start) and self._fits(web, register):
                return register
            register += web.align
        return NONE

    def _next_slot(self, web: Web) -> int:
        """Among very many slots, each search tries only a few, and goes on from where the last one stopped."""
        for _ in range(_PROBES):
            self.probe = (self.probe + 1) % self.count
            if self._fits(web, self.probe):
                return self.probe
        return self.count

    def _fits(self, web: Web, register: int) -> bool:
        for segments in web.ranges:
            if register >= len(self.timelines):
                return True
            if not self.timelines[register].is_free(segments, web.start):
                return False
            register += 1
        return True

    def _place(self, web: Web, register: int) -> None:
        web.register = register
        for segments in web.ranges:
            timeline = self._timeline(register)
            for index in range(0, len(segments), 3):
                timeline.take(segments[index], segments[index + 1])
            register += 1
        if register > self.count and not (self.file == SGPR and VCC < register <= EXEC):
            self.count = register

"""Finding LDS that is read before the wait for a load into it."""

from __future__ import annotations

import numpy as np

from gfxc.emulate.faults import LaneFault
from gfxc.emulate.memory import Place
from gfxc.emulate.site import Site
from gfxc.emulate.waves import Waves
from gfxc.target import counters


def affects_transfers(site: Site) -> bool:
    return _is_counted(site) or any(counter == counters.VM for counter, _ in site.waits)


def _is_counted(site: Site) -> bool:
    return bool(site.events & counters.counter_events(site.target, counters.VM))


class Transfers:
    """A wave's vector memory accesses finish in order, so each has a number, and a wait finishes those up to one."""

    def __init__(self, waves: Waves) -> None:
        self._waves = waves
        self._issued, self._finished = np.zeros((2, waves.total), np.int32)
        self._sites: dict[Site, int] = {}
        # For each dword of LDS, the last load into it
        self._wave, self._number, self._site = np.zeros((3, len(waves.lds.segment.data) // 4 + 1), np.int32)

    def start(self, site: Site, places: list[Place]) -> None:
        waves = self._waves
        numbers = waves.active(waves.numbers[:, None])
        for _, offsets, which in places:
            self._wave[offsets // 4] = numbers[which]
            self._number[offsets // 4] = self._issued[numbers[which]] + 1
            self._site[offsets // 4] = self._sites.setdefault(site, len(self._sites))

    def after(self, site: Site) -> None:
        selection = self._waves.selection
        for counter, count in site.waits:
            if counter == counters.VM:
                self._finished[selection] = np.maximum(self._finished[selection], self._issued[selection] - count)
        self._issued[selection] += _is_counted(site)

    def check(self, places: list[Place], size: int) -> None:
        for segment, offsets, which in places:
            if segment is self._waves.lds.segment:
                dwords = (offsets[:, None] + np.arange(0, size, 4)) // 4
                early = self._number[dwords] > self._finished[self._wave[dwords]]
                if early.any():
                    row, column = np.argwhere(early)[0]
                    load = list(self._sites)[self._site[dwords[row, column]]]
                    message = f"LDS address {offsets[row] % self._waves.lds.size} is read before the wait for {load}"
                    raise LaneFault(message, int(np.arange(self._waves.active_count)[which][row]))

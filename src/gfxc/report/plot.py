"""The plot of live registers."""

from __future__ import annotations

from dataclasses import dataclass

from gfxc.report.model import Pressure

_COLUMNS = 600


def column_peaks(profile: list[int], columns: int) -> list[int]:
    """The highest point in each of at most so many equal stretches, so that no peak is lost."""
    columns = min(columns, len(profile))
    stretches = (range(len(profile) * each // columns, len(profile) * (each + 1) // columns) for each in range(columns))
    return [max(stretch, key=profile.__getitem__) for stretch in stretches]


@dataclass
class Plot:
    """For an SVG that is one unit wide for each column, and `top` high."""

    pressure: Pressure
    top: int
    heights: list[int]
    places: list[int]

    @property
    def outline(self) -> str:
        return f"M0 {self.top}" + "".join(f"V{self.top - height}h1" for height in self.heights) + f"V{self.top}z"


def plot(pressure: Pressure) -> Plot:
    """A limit that is far away stays out of the picture."""
    points = column_peaks(pressure.profile, _COLUMNS)
    top = max(pressure.peak, pressure.limit if pressure.limit <= 2 * pressure.peak else 1) * 9 // 8 + 1
    return Plot(pressure, top, [pressure.profile[at] for at in points], [pressure.profile_places[at] for at in points])

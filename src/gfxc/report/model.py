"""What a report says. The JSON has these fields, less the listings; docs/report.md describes them."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Place:
    """An instruction or an argument of the input. Lines count from 1, and 0 is unknown."""

    id: int
    name: str = ""
    text: str = ""
    function: str = ""
    file: str = ""
    line: int = 0
    source_file: str = ""
    source_line: int = 0

    @property
    def where(self) -> str:
        file, line = (self.source_file, self.source_line) if self.source_line else (self.file, self.line)
        return f"{file.rpartition('/')[2]}:{line}" if line else ""

    @property
    def label(self) -> str:
        return self.name or self.text


NOWHERE = Place(0, text="(the compiler's own)")


@dataclass
class Limit:
    resource: str
    used: int
    waves: int  # that it allows on a SIMD
    target: int | None  # the most of it that allows more waves than the kernel has


@dataclass
class Occupancy:
    waves: int
    most: int
    workgroup_size: int
    limited_by: list[str]
    limits: list[Limit]


@dataclass
class LiveValue:
    place: Place
    registers: int


@dataclass
class Pressure:
    """The registers of one file that the scheduled code wants, before any spilling."""

    file: str
    limit: int
    peak: int
    peak_at: Place
    live_at_peak: list[LiveValue]
    profile: list[int]
    profile_places: list[int]  # the id of each point's Place


@dataclass
class Spill:
    place: Place
    file: str
    registers: int
    reloads: int  # of a register each
    reloads_in_loops: int
    cause: str


@dataclass
class Branch:
    place: Place
    leaves_loop: bool
    cause: str
    origin: Place  # of the difference between lanes


@dataclass
class Atomic:
    place: Place
    cause: str


@dataclass
class Advice:
    change: str
    effect: str  # that recompiling showed


@dataclass
class Line:
    """A machine instruction."""

    offset: int  # in the function
    text: str
    place: Place
    paired_place: Place  # of a dual instruction's second half
    label: str = ""  # if it is branched to
    executions: int = 0  # by waves, in the launch
    clocks: int = 0  # for which those executions held its unit


@dataclass
class Wait:
    line: Line
    awaits: list[Line]
    awaits_caller: bool


@dataclass
class Loop:
    header: Line
    place: Place
    depth: int
    instructions: int
    mix: dict[str, int]
    cycles: int  # of an iteration, for one wave alone
    cycles_shared: int  # the SIMD's for an iteration of one wave, with all resident waves in the loop


@dataclass
class Run:
    instructions: int
    cycles: int
    wrong_buffers: int
    hot: list[Line]


@dataclass
class Function:
    name: str
    is_kernel: bool
    wave_size: int
    vgprs: int = 0  # with the AGPRs, where they share a pool
    agprs: int = 0
    sgprs: int = 0
    lds: int = 0
    scratch: int = 0
    vgpr_spills: int = 0
    sgpr_spills: int = 0
    spill_cause: str = ""
    makes_calls: bool = False
    occupancy: Occupancy | None = None
    instructions: int = 0
    mix: dict[str, int] = field(default_factory=dict)
    advice: list[Advice] = field(default_factory=list)
    pressure: list[Pressure] = field(default_factory=list)
    spills: list[Spill] = field(default_factory=list)
    atomic_loops: list[Atomic] = field(default_factory=list)
    divergent_branches: list[Branch] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    waits: list[Wait] = field(default_factory=list)
    run: Run | None = None
    assembly: list[Line] = field(default_factory=list)
    ir: list[Place] = field(default_factory=list)  # labels and the like have the id 0
    source: list[tuple[str, int, str]] = field(default_factory=list)  # file, line and text


LISTINGS = ("assembly", "ir", "source", "profile_places", "paired_place")


@dataclass
class Build:
    """One input, compiled for one processor."""

    file: str
    target: str
    is_ours: bool
    functions: dict[str, Function]

    @property
    def title(self) -> str:
        return f"{self.file.rpartition('/')[2]} for {self.target}"

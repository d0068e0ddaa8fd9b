"""A report in words and tables, for both the terminal and the page."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from gfxc.report.machine_code import KINDS
from gfxc.report.model import NOWHERE, Build, Function, Line, Occupancy, Place, Pressure, Wait
from gfxc.report.spill_causes import counted

_MOST_AWAITED = 3
_LONGEST_CELL = 200


@dataclass
class Row:
    cells: list[str | int]
    place: Place = NOWHERE
    line: Line | None = None


@dataclass
class Table:
    title: str
    note: str
    headers: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)

    @property
    def numeric_columns(self) -> list[int]:
        return [column for column, cell in enumerate(self.rows[0].cells) if isinstance(cell, int)]


@dataclass
class Note:
    wait: Wait | None
    loop: str = ""


def shown(cell: object) -> str:
    """Names come from the input, and may hold control characters or bytes that are not text."""
    text = f"{cell:,}" if isinstance(cell, int) else str(cell).expandtabs(4)
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def clipped(cell: object) -> str:
    text = shown(cell)
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 3] + "..."


def figures(function: Function) -> dict[str, int]:
    """The headline."""
    found = {"waves on a SIMD": function.occupancy.waves} if function.occupancy else {}
    found |= {"VGPRs": function.vgprs} | ({"AGPRs": function.agprs} if function.agprs else {})
    found |= {"SGPRs": function.sgprs, "bytes of LDS": function.lds, "bytes of scratch": function.scratch}
    found |= {"spills": function.vgpr_spills + function.sgpr_spills, "instructions": function.instructions}
    return found | ({"modelled cycles": function.run.cycles} if function.run else {})


def tables(function: Function) -> list[Table]:
    """Those that have something to say, the most pressing first."""
    found = [_occupancy(function.occupancy)] if function.occupancy else []
    found += [*map(_pressure, function.pressure), _spills(function), _loops(function), _hot(function)]
    found += [_atomics(function), _branches(function), _waits(function)]
    return [_without_empty_columns(table) for table in found if table.rows]


def _without_empty_columns(table: Table) -> Table:
    kept = [column for column in range(len(table.headers)) if any(row.cells[column] != "" for row in table.rows)]
    rows = [Row([row.cells[column] for column in kept], row.place, row.line) for row in table.rows]
    return Table(table.title, table.note, [table.headers[column] for column in kept], rows)


def _occupancy(occupancy: Occupancy) -> Table:
    note = f"{occupancy.waves} of {occupancy.most} waves on a SIMD, with workgroups of {occupancy.workgroup_size}"
    note += f"; limited by {' and '.join(occupancy.limited_by)}." if occupancy.limited_by else "."
    rows = []
    for limit in occupancy.limits:
        gain = "" if limit.target is None else f"{limit.used - limit.target:,} must go, to leave {limit.target:,}"
        rows.append(Row([limit.resource, limit.used, limit.waves, gain]))
    return Table("Occupancy", note, ["resource", "used", "waves allowed", "to gain a wave"], rows)


def _pressure(pressure: Pressure) -> Table:
    at = pressure.peak_at
    note = f"{pressure.peak} are live at once, of {pressure.limit} allowed"
    note += "." if at is NOWHERE else f", at {at.label}{f' ({at.where})' if at.where else ''}."
    rows = [Row([each.registers, each.place.where, each.place.text], each.place) for each in pressure.live_at_peak]
    return Table(f"{pressure.file}s at the peak", note, ["registers", "line", "value"], rows)


def _spills(function: Function) -> Table:
    rows = []
    for each in function.spills:
        counts: list[str | int] = [each.file, each.registers, each.reloads, each.reloads_in_loops]
        rows.append(Row([each.place.label, each.place.where, *counts, each.cause], each.place))
    note = f"It spills because {function.spill_cause}. Values may share a slot." if function.spill_cause else ""
    return Table("Spills", note, ["value", "line", "file", "size", "reloads", "in loops", "cause"], rows)


def _mix(mix: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in mix.items())


def _loops(function: Function) -> Table:
    rows = []
    for loop in function.loops:
        head = loop.header
        name = "· " * (loop.depth - 1) + (head.label or f"{head.offset:#x}")
        cells: list[str | int] = [name, loop.place.where, loop.instructions, loop.cycles, loop.cycles_shared]
        rows.append(Row([*cells, _mix(loop.mix)], loop.place, head))
    note = "Modelled cycles for one pass through every block: of a wave alone, and per wave on a full SIMD."
    return Table("Loops", note, ["loop", "line", "instructions", "alone", "shared", "mix"], rows)


def _hot(function: Function) -> Table:
    run = function.run
    if run is None:
        return Table("", "")
    note = f"The launch runs {run.instructions:,} instructions in {run.cycles:,} modelled cycles"
    note += f", and leaves {counted(run.wrong_buffers, 'buffer')} wrong." if run.wrong_buffers else "."
    rows = [_about(line, [line.executions, line.clocks, line.place.where]) for line in run.hot]
    return Table("Hot instructions", note, ["offset", "instruction", "executions", "clocks busy", "line"], rows)


def _about(line: Line, cells: Iterable[str | int]) -> Row:
    return Row([f"{line.offset:#x}", line.text, *cells], line.place, line)


def _atomics(function: Function) -> Table:
    rows = [Row([each.place.where, each.place.text, each.cause], each.place) for each in function.atomic_loops]
    return Table("Atomics that became compare-and-swap loops", "", ["line", "atomic", "cause"], rows)


def _branches(function: Function) -> Table:
    rows = []
    for each in function.divergent_branches:
        origin = " ".join(filter(None, (each.origin.name, each.origin.where)))
        cause = f"{each.cause} ({origin})" if origin else each.cause
        rows.append(Row([each.place.where, each.place.text, "loop exit" * each.leaves_loop, cause], each.place))
    note = "Lanes may go different ways, and the wave then runs both."
    return Table("Divergent branches", note, ["line", "branch", "kind", "depends on"], rows)


def _waits(function: Function) -> Table:
    rows = [_about(each.line, [awaited_text(each)]) for each in function.waits]
    return Table("Waits", "", ["offset", "wait", "for"], rows)


def awaited_text(wait: Wait) -> str:
    parts = []
    for line in wait.awaits[-_MOST_AWAITED:]:
        origin = " ".join(filter(None, (line.place.name, line.place.where)))
        parts.append(f"{line.text.split()[0]} at {line.offset:#x}" + (f" ({origin})" if origin else ""))
    parts += [f"{len(wait.awaits) - _MOST_AWAITED} more"] * (len(wait.awaits) > _MOST_AWAITED)
    parts += ["what a caller or a callee left unfinished"] * wait.awaits_caller
    return "; ".join(parts) or "nothing that is unfinished here"


def line_notes(function: Function) -> dict[int, Note]:
    """By offset: what the listing says beside an instruction."""
    notes = {wait.line.offset: Note(wait) for wait in function.waits}
    for loop in function.loops:
        text = f"; loop of {loop.instructions:,} instructions, {loop.cycles:,} cycles: {_mix(loop.mix)}"
        notes.setdefault(loop.header.offset, Note(None)).loop = text
    return notes


def comparison(build: Build, other: Build | None, name: str) -> list[Table]:
    """A table, if both have the function."""
    if other is None or name not in other.functions:
        return []
    ours, theirs = _compared(build.functions[name]), _compared(other.functions[name])
    rows = []
    for key in ours | theirs:
        old, new = ours.get(key, 0), theirs.get(key, 0)
        if old or new:
            rows.append(Row([key, old, new, f"{new - old:+,}" if new != old else ""]))
    return [Table("Compared", "", ["", build.title, other.title, "difference"], rows)]


def unmatched(build: Build, other: Build | None) -> list[Table]:
    """A table, if only one of the two has some function."""
    pairs = ((build, other), (other, build)) if other else ()
    rows = [Row([name, one.title]) for one, two in pairs for name in one.functions if name not in two.functions]
    return [Table("In only one of the two", "", ["function", "in"], rows)] if rows else []


def _compared(function: Function) -> dict[str, int]:
    found = {"lanes in a wave": function.wave_size} | figures(function)
    found |= {"instructions executed": function.run.instructions} if function.run else {}
    found |= {f"{kind} instructions": function.mix.get(kind, 0) for kind in KINDS}
    cycles = sum(loop.cycles for loop in function.loops if loop.depth == 1)
    return found | {"loops": len(function.loops), "cycles of a pass through each": cycles}

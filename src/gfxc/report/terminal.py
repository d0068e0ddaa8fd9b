"""A report as text. Every string goes in as Text, so that none is taken for markup."""

from __future__ import annotations

import io

import rich.table
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from gfxc.report.model import Build, Function, Pressure
from gfxc.report.plot import column_peaks
from gfxc.report.tables import Table, clipped, comparison, figures, shown, tables, unmatched

MOST_ROWS = 8
_PLAIN_WIDTH = 120  # where there is no terminal to ask
_BARS = " ▁▂▃▄▅▆▇█"
_ASCII_BARS = " .:-=+*%#"


def show(build: Build, other: Build | None, most_rows: int | None = MOST_ROWS) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = _PLAIN_WIDTH
    _print(console, build, other, most_rows)


def plain_text(build: Build, other: Build | None) -> str:
    text = io.StringIO()
    _print(Console(file=text, width=_PLAIN_WIDTH, color_system=None, force_jupyter=False), build, other, MOST_ROWS)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _print(console: Console, build: Build, other: Build | None, most_rows: int | None) -> None:
    console.print(_text(console, build.title + ("" if build.functions else ": no functions"), "bold"))
    for function in build.functions.values():
        _print_function(console, function, most_rows)
        for table in comparison(build, other, function.name):
            _print_table(console, table, None)
    for table in unmatched(build, other):
        _print_table(console, table, None)


def _print_function(console: Console, function: Function, most_rows: int | None) -> None:
    console.print()
    console.rule(
        _text(console, f"{'kernel' if function.is_kernel else 'function'} {function.name}", "bold"), align="left"
    )
    console.print(Text(", ".join(f"{count:,} {name}" for name, count in figures(function).items())))
    for pressure in function.pressure:
        console.print(_sparkline(console, pressure))
    for advice in function.advice:
        console.print(_text(console, f"Advice: {advice.change}. Compiled so, {advice.effect}.", "green"))
    for table in tables(function):
        _print_table(console, table, most_rows)


def _sparkline(console: Console, pressure: Pressure) -> Text:
    bars = _ASCII_BARS if console.options.ascii_only else _BARS
    heights = [pressure.profile[point] for point in column_peaks(pressure.profile, max(console.width - 24, 8))]
    line = Text(f"live {pressure.file}s ")
    for height in heights:
        line.append(bars[-(-height * 8 // max(pressure.peak, 1))], "red" if height > pressure.limit else "cyan")
    return line.append(f" peak {pressure.peak}")


def _print_table(console: Console, table: Table, most_rows: int | None) -> None:
    console.print()
    console.print(Text.assemble(_text(console, table.title, "bold cyan"), "  ", _text(console, table.note)))
    grid = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, header in enumerate(table.headers):
        grid.add_column(
            _text(console, header), justify="right" if column in table.numeric_columns else "left", overflow="fold"
        )
    rows = table.rows[:most_rows]
    for row in rows:
        grid.add_row(*(_text(console, clipped(cell)) for cell in row.cells))
    console.print(Padding.indent(grid, 2))
    if len(rows) < len(table.rows):
        console.print(Text(f"  and {len(table.rows) - len(rows):,} more (--all shows them)", "dim"))


def _text(console: Console, text: str, style: str = "") -> Text:
    return Text(shown(text).encode(console.encoding, "backslashreplace").decode(console.encoding), style)

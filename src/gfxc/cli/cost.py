"""`gfxc cost`: the price of each IR instruction, with totals for blocks and functions."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict

from gfxc.cli import common
from gfxc.cost.api import MODELS, Costs, cost
from gfxc.cost.kinds import KINDS, THROUGHPUT
from gfxc.ir.quoting import name_text

_COLUMN = 9


def main(argv: list[str]) -> int:
    parser = common.new_parser("gfxc cost", "Price each instruction of an LLVM IR module.")
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    common.add_target_options(parser)
    common.add_option(parser, "cost-kind", choices=KINDS, default=THROUGHPUT, help=f"default: {THROUGHPUT}")
    common.add_option(parser, "model", choices=MODELS, default="llvm", help="LLVM 23's rules (default), or gfxc's code")
    common.add_option(parser, "json", action="store_true", help="print JSON instead of a table")
    arguments = parser.parse_args(argv)
    if arguments.model == "llvm":  # the other compiles again and again
        common.stop_collecting()
    source, file = common.read_input(arguments.file)
    costs = cost(
        source, file=file, kind=arguments.cost_kind, model=arguments.model, **common.target_keywords(arguments)
    )
    text = json.dumps(asdict(costs), indent=1) if arguments.json else "\n".join(_table(costs))
    common.write_output("-", f"{text}\n".encode(errors="backslashreplace"))
    return 0


def _table(costs: Costs) -> Iterator[str]:
    def row(amounts: Mapping[str, int | str | None], text: str) -> str:
        cells = "".join(f" {'-' if amounts[model] is None else amounts[model]:>{_COLUMN}}" for model in costs.models)
        return f"{cells}  {text}".replace("\n", "\n" + " " * (len(cells) + 4))

    yield row({model: model for model in costs.models}, f"{costs.kind} on {costs.processor}")
    for function in costs.functions:
        yield ""
        yield row(function.totals, f"@{name_text(function.name)}")
        for block in function.blocks:
            yield row(block.totals, f"  {block.name}:")
            for instruction in block.instructions:
                note = f"  ; {instruction.note}" if instruction.note else ""
                yield row(instruction.costs, f"    {instruction.text}{note}")

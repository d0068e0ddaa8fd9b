"""`gfxc verify`: run each function in an IR interpreter and as machine code, and compare."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import asdict
from typing import Any

from gfxc.cli import common
from gfxc.cli.run import machine_code
from gfxc.verify.api import verify
from gfxc.verify.campaign import DIFFERENT, SAME, SKIPPED, Verdict


def main(argv: list[str]) -> int:
    parser = common.new_parser("gfxc verify", "Run each function as IR and as machine code, and compare the results.")
    parser.add_argument("file", metavar="FILE.ll", nargs="?", default="-", help="the module (default: standard input)")
    parser.add_argument("--code", metavar="CODE", help="judge this .hsaco, .o or .s instead of gfxc's own code")
    parser.add_argument("--launch", metavar="LAUNCH.json", help="run one kernel on this file's inputs")
    parser.add_argument("--function", metavar="NAME", action="append", help="compare only this one; may be repeated")
    parser.add_argument("--runs", type=int, metavar="N", help="sets of inputs for each function (default: 2 to 16)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="choose other inputs")
    parser.add_argument("--json", action="store_true", help="print the verdicts as JSON")
    common.add_compile_options(parser)
    arguments = parser.parse_args(argv)
    source, file = common.read_input(arguments.file)
    options: dict[str, Any] = common.compile_keywords(arguments)
    options |= {"file": file, "launch": arguments.launch}
    options |= {"functions": arguments.function, "runs": arguments.runs, "seed": arguments.seed}
    if arguments.code:
        content, code_file = common.read_input(arguments.code)
        options |= {"code": machine_code(content, code_file, arguments), "code_file": code_file}
    verdicts = verify(source, **options)
    print(json.dumps({"functions": [asdict(each) for each in verdicts]}) if arguments.json else _as_text(verdicts))
    return int(any(each.result == DIFFERENT for each in verdicts))


def _as_text(verdicts: list[Verdict]) -> str:
    lines = []
    for verdict in verdicts:
        if verdict.result != SAME:
            lines += [f"{verdict.name}: {verdict.result}: {verdict.reason}", *(f"    {x}" for x in verdict.inputs)]
    counts = Counter(verdict.result for verdict in verdicts)
    lines.append(", ".join(f"{counts[result]} {result}" for result in (SAME, DIFFERENT, SKIPPED)))
    return "\n".join(line if line.isprintable() else repr(line)[1:-1] for line in lines)

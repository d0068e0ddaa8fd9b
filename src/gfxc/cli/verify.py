"""`gfxc verify`: run each function in an IR interpreter and as machine code, and compare."""

from __future__ import annotations

import argparse
import json
from collections import Counter
from dataclasses import asdict
from typing import Any

from gfxc.cli import common
from gfxc.cli.run import machine_code
from gfxc.errors import Error
from gfxc.ir.printer import module_text
from gfxc.ir.source import read_module
from gfxc.verify.api import verify
from gfxc.verify.campaign import DIFFERENT, SAME, SKIPPED, Verdict
from gfxc.verify.peer import compile_with
from gfxc.verify.reduce import reduce


def main(argv: list[str]) -> int:
    parser = common.new_parser("gfxc verify", "Run each function as IR and as machine code, and compare the results.")
    parser.add_argument("file", metavar="FILE.ll", nargs="?", default="-", help="the module (default: standard input)")
    other = parser.add_mutually_exclusive_group()
    other.add_argument("--code", metavar="CODE", help="judge this .hsaco, .o or .s instead of gfxc's own code")
    other.add_argument("--compiler", metavar="COMMAND", help="judge the code that this makes from standard input")
    parser.add_argument("--launch", metavar="LAUNCH.json", help="run one kernel on this file's inputs")
    parser.add_argument("--function", metavar="NAME", action="append", help="compare only this one; may be repeated")
    parser.add_argument("--runs", type=int, metavar="N", help="sets of inputs for each function (default: 2 to 16)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="choose other inputs")
    parser.add_argument("--reduce", action="store_true", help="shrink the module while the first difference stays")
    parser.add_argument("--json", action="store_true", help="print the verdicts as JSON")
    common.add_compile_options(parser)
    arguments = parser.parse_args(argv)
    if arguments.reduce and arguments.code:
        parser.error("--reduce compiles each smaller module, so it needs --compiler in place of --code")
    source, file = common.read_input(arguments.file)
    verdicts = _verdicts(source, file, arguments.function, arguments)
    different = [each.name for each in verdicts if each.result == DIFFERENT]
    reduced = _reduced(source, file, different[0], arguments) if arguments.reduce and different else ""
    if arguments.json:
        extra = {"reduced": reduced} if reduced else {}
        print(json.dumps({"functions": [asdict(each) for each in verdicts], **extra}))
    else:
        print(*(("; " if reduced else "") + line for line in _as_lines(verdicts)), reduced, sep="\n", end="")
    return int(bool(different))


def _verdicts(source: bytes, file: str, names: list[str] | None, arguments: argparse.Namespace) -> list[Verdict]:
    options: dict[str, Any] = common.compile_keywords(arguments)
    if arguments.code:
        content, code_file = common.read_input(arguments.code)
        options |= {"code": machine_code(content, code_file, arguments), "code_file": code_file}
    elif arguments.compiler:
        options["code"] = machine_code(compile_with(arguments.compiler, source), "<compiled>.s", arguments)
    return verify(
        source, file=file, launch=arguments.launch, functions=names, runs=arguments.runs, seed=arguments.seed, **options
    )


def _reduced(source: bytes, file: str, name: str, arguments: argparse.Namespace) -> str:
    def differs(text: str) -> bool:
        try:
            return _verdicts(text.encode(), file, [name], arguments)[0].result == DIFFERENT
        except Error:
            return False

    return reduce(module_text(read_module(source, file, arguments.mtriple)), differs, [name])


def _as_lines(verdicts: list[Verdict]) -> list[str]:
    lines = []
    for verdict in verdicts:
        if verdict.result != SAME:
            lines += [f"{verdict.name}: {verdict.result}: {verdict.reason}", *(f"    {x}" for x in verdict.inputs)]
    counts = Counter(verdict.result for verdict in verdicts)
    lines.append(", ".join(f"{counts[result]} {result}" for result in (SAME, DIFFERENT, SKIPPED)))
    return [line if line.isprintable() else repr(line)[1:-1] for line in lines]

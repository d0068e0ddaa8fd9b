"""Has LLVM audit the waits and hazards of finished code: its own passes should find nothing to add.

    python tools/audit_waits.py FILE... [--mcpu CPU]... [--mattr F]

A FILE is a code object, or IR for gfxc to compile: for each --mcpu, else for those that its first line names.
What `gfxc check` finds is listed too.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from audit_mir import NotAudited, additions
from audit_random import random_function

import gfxc
from gfxc.check.functions import read_functions
from gfxc.check.report import report
from gfxc.machine.finish import finish
from gfxc.target.processors import Target


def audit(path: Path, cpu: str | None, mattr: str) -> list[str]:
    content = path.read_bytes()
    wave_size = 0
    try:
        if path.suffix == ".ll":
            code = gfxc.compile(content, mcpu=cpu, mattr=mattr, file=str(path))
            content, wave_size = code.obj, code.target.wave_size
        functions = read_functions(content, str(path), wave_size)
        found = [*additions(functions), *report(functions)]
    except (gfxc.Error, NotAudited) as error:
        return [f"not audited: {error}"]
    return [str(each) for each in found]


def audit_random(target: Target, seeds: range) -> list[str]:
    functions = [random_function(target, seed) for seed in seeds]
    for seed, function in zip(seeds, functions, strict=True):
        finish(function.blocks, target, True, 2 * (seed % 2))
    try:
        return [str(each) for each in additions(functions)]
    except NotAudited as error:
        return [f"not audited: {error}"]


def processors(path: Path, chosen: list[str]) -> list[str | None]:
    if path.suffix != ".ll":
        return [None]
    first = path.read_text().partition("\n")[0]
    return [*(chosen or first.removeprefix("; target:").split() * first.startswith("; target:"))] or [None]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--mcpu", action="append", default=[])
    parser.add_argument("--mattr", default="")
    parser.add_argument("--random", type=int, default=0, metavar="N", help="also N random functions for each --mcpu")
    arguments = parser.parse_args()
    cases: list[tuple[Path | None, str | None]] = [(None, cpu) for cpu in arguments.mcpu if arguments.random]
    cases += [(path, cpu) for path in arguments.files for cpu in processors(path, arguments.mcpu)]
    clean = 0
    for path, cpu in cases:
        if path is None:
            target = Target(str(cpu), 64 if "+wavefrontsize64" in arguments.mattr else 0)
            complaints = audit_random(target, range(arguments.random))
        else:
            complaints = audit(path, cpu, arguments.mattr)
        clean += not complaints
        for complaint in complaints:
            print(f"{path or 'random'} {cpu or ''}: {complaint}", flush=True)
    print(f"{clean}/{len(cases)} with nothing added")
    return 0 if clean == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())

"""`gfxc -j N FILE...`: compile each file by itself."""

from __future__ import annotations

import argparse
import os
import sys
from functools import partial

from gfxc.batch import Task, run_tasks
from gfxc.cli.compile import SUFFIXES, filetype_of, translate
from gfxc.errors import Error


def compile_each(arguments: argparse.Namespace, parser: argparse.ArgumentParser) -> int:
    if arguments.jobs < 0:
        parser.error("-j takes a number of processes, or 0 for one on each core")
    if not arguments.files or "-" in [*arguments.files, *arguments.link]:
        parser.error("-j needs files, and does not read standard input")
    if arguments.time_passes or arguments.print_after or arguments.print_after_all:
        parser.error("-time-passes and -print-after are for one compile, and do not go with -j")
    filetype = arguments.filetype or "asm"
    inputs = _inputs_by_output(arguments, SUFFIXES[filetype], parser)
    for library in arguments.link:  # so that a missing one is one error
        os.stat(library)
    if arguments.output:
        os.makedirs(arguments.output, exist_ok=True)
    settings = argparse.Namespace(**vars(arguments) | {"files": []})  # each task is sent a copy
    tasks = [
        Task(path, partial(translate, [path, *arguments.link], output, filetype, settings))
        for output, path in inputs.items()
    ]
    failures = 0
    for result in run_tasks(tasks, arguments.jobs):
        failures += isinstance(result, Error)
        sys.stderr.write(f"{result}\n" if isinstance(result, Error) else result)
    if failures and len(tasks) > 1:
        print(f"{failures} of {len(tasks)} files failed", file=sys.stderr)
    return 1 if failures else 0


def _inputs_by_output(arguments: argparse.Namespace, suffix: str, parser: argparse.ArgumentParser) -> dict[str, str]:
    folder = arguments.output
    if folder and not os.path.isdir(folder) and (folder == "-" or filetype_of(folder) or os.path.exists(folder)):
        parser.error(f"with -j, each file has its own output and -o names a folder, not {folder!r}")
    taken = {os.path.realpath(path): f"the input {path}" for path in [*arguments.files, *arguments.link]}
    inputs = {}
    for path in arguments.files:
        home, name = os.path.split(path)
        output = os.path.join(folder or home, os.path.splitext(name)[0] + suffix)
        place = os.path.realpath(output)
        if place in taken:
            parser.error(f"{output}, the output for {path}, would overwrite {taken[place]}")
        taken[place] = f"that for {path}"
        inputs[output] = path
    return inputs

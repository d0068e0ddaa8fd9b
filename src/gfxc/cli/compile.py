"""`gfxc FILE`: compile a module, or assemble."""

from __future__ import annotations

import argparse
import os
import sys
from typing import TYPE_CHECKING

import gfxc
from gfxc.cli import common
from gfxc.collector import collector_paused
from gfxc.errors import ErrorsIn
from gfxc.trace import PASSES, Trace

if TYPE_CHECKING:
    from gfxc.api import Code

SUFFIXES = {"asm": ".s", "obj": ".o", "hsaco": ".hsaco"}
_FILETYPES = {".s": "asm", ".asm": "asm", ".o": "obj", ".obj": "obj", ".hsaco": "hsaco", ".co": "hsaco"}


def main(argv: list[str], epilog: str | None = None) -> int:
    parser = common.new_parser("gfxc", "Compile LLVM IR for an AMD GPU.", epilog)
    parser.add_argument("files", nargs="*", metavar="FILE", help=".ll and .bc files to link, or one .s (default: -)")
    parser.add_argument("-o", dest="output", metavar="OUT", help="output file (default: -), or with -j a folder")
    parser.add_argument(
        "-j", "--jobs", type=int, metavar="N", help="do not link: compile each FILE, N at a time (0: on all cores)"
    )
    common.add_option(parser, "link", action="append", default=[], metavar="LIB", help="link LIB in, with -j to each")
    common.add_option(parser, "filetype", choices=("asm", "obj", "hsaco"), help="default: by OUT's suffix, or asm")
    common.add_compile_options(parser)
    common.add_check_option(parser)
    common.add_option(parser, "time-passes", action="store_true", help="show where the time goes")
    common.add_option(
        parser, "print-after", action="append", default=[], choices=PASSES, metavar="PASS", help=" ".join(PASSES)
    )
    common.add_option(parser, "print-after-all", action="store_true", help="show the code after each pass")
    common.add_version_option(parser)
    arguments, rest = parser.parse_known_args(argv)
    if rest:  # slower, and needed only for files after options
        arguments = parser.parse_intermixed_args(argv)
    paths = arguments.files or ["-"]
    if len(paths) > 1 and paths[0].isalpha() and not os.path.exists(paths[0]):
        parser.error(f"{paths[0]!r} is not a command or a file")
    linked = arguments.link or (arguments.jobs is None and len(paths) > 1)
    if linked and "asm" in map(filetype_of, paths + arguments.link):
        parser.error("an assembly file must be the only input: it cannot be linked")
    if arguments.jobs is not None:
        from gfxc.cli.many import compile_each

        return compile_each(arguments, parser)
    if not arguments.files and sys.stdin.isatty():
        parser.error("give a file to compile, or - for standard input")
    common.stop_collecting()
    output = "-" if arguments.output is None else arguments.output
    filetype = arguments.filetype or filetype_of(output) or "asm"
    sys.stderr.write(translate(paths + arguments.link, output, filetype, arguments))
    return 0


def translate(paths: list[str], output: str, filetype: str, arguments: argparse.Namespace) -> str:
    """Make one output from modules to link, or from one assembly file. Returns any warnings."""
    for path in paths:
        common.check_output(path, output)
    with collector_paused():
        (source, file), *others = map(common.read_input, paths)
        if filetype_of(paths[0]) == "asm":
            content, warnings = assembled(source, file, filetype, arguments), ""
        else:
            content, warnings = _compiled(source, file, others, filetype, arguments)
    common.write_output(output, content)
    return warnings


def _compiled(
    source: bytes, file: str, others: list[tuple[bytes, str]], filetype: str, arguments: argparse.Namespace
) -> tuple[bytes, str]:
    compile_ = gfxc.compile  # loaded before any timing starts
    trace = Trace(PASSES if arguments.print_after_all else arguments.print_after, sys.stderr)
    options = common.compile_keywords(arguments)
    code = compile_(source, file=file, link=others, check=arguments.check, observer=trace, **options)
    content = form_of(code, filetype)
    trace.after("write", None)
    if arguments.time_passes:
        print(trace.times(), file=sys.stderr)
    if code.program and any(kernel.spills for kernel in code.kernels.values()):
        from gfxc.report.spill_causes import spill_warnings

        return content, spill_warnings(code.program, file)
    return content, ""


def filetype_of(path: str) -> str | None:
    return _FILETYPES.get(os.path.splitext(path)[1].lower())


def form_of(code: Code, filetype: str) -> bytes:
    if filetype == "asm":
        return code.asm.encode("utf-8", "surrogateescape")
    return code.obj if filetype == "obj" else code.hsaco


def assembled(source: bytes, file: str, filetype: str, arguments: argparse.Namespace) -> bytes:
    """As assembly, the result is the disassembled object."""
    from gfxc.binary.assemble import assemble, source_target
    from gfxc.binary.elf import object_file
    from gfxc.binary.link import link
    from gfxc.ir.source import decode_text

    with ErrorsIn(file):
        text = decode_text(source, file)
        target = source_target(text, **common.target_keywords(arguments))
        layout = assemble(text, file, target)
        content = link(layout) if filetype == "hsaco" else object_file(layout)
    if filetype != "asm":
        return content
    from gfxc.binary.disassemble import disassemble

    return disassemble(content, file, target.wave_size).encode("utf-8", "surrogateescape")

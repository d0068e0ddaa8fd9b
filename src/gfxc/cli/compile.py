"""`gfxc FILE`: compile a module."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

import gfxc
from gfxc.cli import common
from gfxc.collector import collector_paused
from gfxc.errors import Error

if TYPE_CHECKING:
    from gfxc.api import Code

_FILETYPES = {".s": "asm", ".asm": "asm", ".o": "obj", ".obj": "obj", ".hsaco": "hsaco", ".co": "hsaco"}


def main(argv: list[str], epilog: str | None = None) -> int:
    parser = common.new_parser("gfxc", "Compile LLVM IR for an AMD GPU.", epilog)
    parser.add_argument("files", nargs="*", metavar="FILE", help="a module as text (default: standard input)")
    parser.add_argument("-o", dest="output", default="-", metavar="OUT", help="output file (default: standard output)")
    common.add_option(parser, "filetype", choices=("asm", "obj", "hsaco"), help="default: by OUT's suffix, or asm")
    common.add_compile_options(parser)
    common.add_check_option(parser)
    common.add_version_option(parser)
    arguments = parser.parse_args(argv)
    if len(arguments.files) > 1:
        parser.error(f"{arguments.files[0]!r} is not a command, and only one input can be compiled at a time")
    if not arguments.files and sys.stdin.isatty():
        parser.error("give a file to compile, or - for standard input")
    path = arguments.files[0] if arguments.files else "-"
    if _filetype_of(path) == "asm":
        raise Error("assembly input is not supported: assemble it with llvm-mc", path)
    common.check_output(path, arguments.output)
    with collector_paused():
        source, file = common.read_input(path)
        code = gfxc.compile(source, file=file, check=arguments.check, **common.compile_keywords(arguments))
        write_code(code, arguments.filetype or _filetype_of(arguments.output) or "asm", arguments.output)
    return 0


def _filetype_of(path: str) -> str | None:
    return _FILETYPES.get(os.path.splitext(path)[1].lower())


def write_code(code: Code, filetype: str, path: str) -> None:
    if filetype == "asm":
        common.write_output(path, code.asm.encode("utf-8", "surrogateescape"))
    elif path == "-" and sys.stdout.isatty():
        raise Error("binary output would garble the terminal: name a file with -o")
    else:
        common.write_output(path, code.obj if filetype == "obj" else code.hsaco)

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

if TYPE_CHECKING:
    from gfxc.api import Code

_FILETYPES = {".s": "asm", ".asm": "asm", ".o": "obj", ".obj": "obj", ".hsaco": "hsaco", ".co": "hsaco"}


def main(argv: list[str], epilog: str | None = None) -> int:
    parser = common.new_parser("gfxc", "Compile LLVM IR for an AMD GPU.", epilog)
    parser.add_argument("files", nargs="*", metavar="FILE", help="a .ll or .s file (default: IR on standard input)")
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
    filetype = arguments.filetype or _filetype_of(arguments.output) or "asm"
    common.check_output(path, arguments.output)
    with collector_paused():
        source, file = common.read_input(path)
        if _filetype_of(path) == "asm":
            content = assembled(source, file, filetype, arguments)
        else:
            code = gfxc.compile(source, file=file, check=arguments.check, **common.compile_keywords(arguments))
            content = form_of(code, filetype)
    common.write_output(arguments.output, content)
    return 0


def _filetype_of(path: str) -> str | None:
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

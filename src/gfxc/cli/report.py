"""`gfxc report`: registers, occupancy, spills, waits and loops, and their causes."""

from __future__ import annotations

import os
import sys

from gfxc.cli import common
from gfxc.cli.compile import assembled
from gfxc.report.api import report


def main(argv: list[str]) -> int:
    parser = common.new_parser("gfxc report", "Explain a kernel's registers, occupancy, spills, waits and loops.")
    parser.add_argument("files", nargs="*", metavar="FILE", help=".ll and .bc files to link, or one .hsaco, .o or .s")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument("--html", metavar="OUT", help="write the report as one page")
    parser.add_argument("--compare", metavar="OTHER", help="another processor, or a .hsaco, .o or .s")
    parser.add_argument("--launch", metavar="LAUNCH.json", help="run the kernel, to find its hot instructions")
    parser.add_argument("--kernel", metavar="NAME", help="report on this function alone")
    parser.add_argument("--all", action="store_true", help="print every row of long tables")
    parser.add_argument("--no-advice", action="store_true", help="save the compiles that test advice")
    parser.add_argument(
        "--source-dir", action="append", metavar="DIR", help="where source files are (default: FILE's folder)"
    )
    common.add_compile_options(parser)
    arguments = parser.parse_intermixed_args(argv)
    paths = arguments.files or ["-"]
    if not arguments.files and sys.stdin.isatty():
        parser.error("give a file to report on, or - for standard input")
    if arguments.json and arguments.html == "-":
        parser.error("--json and --html cannot both go to standard output")
    compare, compare_file = arguments.compare, ""
    compares_file = compare is not None and (os.path.isfile(compare) or "." in compare or os.sep in compare)
    for path in paths + [compare] * compares_file if arguments.html else ():
        common.check_output(path, arguments.html)

    def read(path: str) -> tuple[bytes, str]:
        content, file = common.read_input(path)
        return assembled(content, file, "obj", arguments) if file.lower().endswith((".s", ".asm")) else content, file

    (source, file), *others = map(read, paths)
    if others and source.startswith(b"\x7fELF"):
        parser.error("machine code must be the only input")
    if compares_file:
        compare, compare_file = read(compare)
    result = report(
        source,
        file=file,
        link=others,
        compare=compare,
        compare_file=compare_file,
        launch=arguments.launch,
        kernel=arguments.kernel,
        advice=not arguments.no_advice,
        source_dirs=arguments.source_dir or [os.path.dirname(path) or "." for path in paths if path != "-"],
        **common.compile_keywords(arguments),
    )
    if arguments.html:
        common.write_output(arguments.html, result.html().encode())
    if arguments.json:
        print(result.json())
    elif not arguments.html:
        from gfxc.report.terminal import MOST_ROWS, show

        show(result.build, result.other, None if arguments.all else MOST_ROWS)
    return 0

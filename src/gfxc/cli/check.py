"""`gfxc check`: find missing waits and hazards in finished code."""

from __future__ import annotations

from gfxc.check.functions import read_functions
from gfxc.check.report import faults
from gfxc.cli.common import new_parser, read_input


def main(argv: list[str]) -> int:
    parser = new_parser("gfxc check", "Find missing waits and hazards on all paths of GPU code, without running it.")
    parser.add_argument("code", nargs="?", default="-", metavar="CODE", help="a .hsaco, .o or .s file")
    parser.add_argument(
        "--wave-size", type=int, choices=(32, 64), default=0, help="of functions in a file without kernels"
    )
    arguments = parser.parse_args(argv)
    content, file = read_input(arguments.code)
    functions = read_functions(content, file, arguments.wave_size)
    found = [fault for function in functions for fault in faults(function)]
    for fault in found:
        print(f"{file}: {fault}")
    print(f"{_counted(len(found), 'fault')} in {_counted(len(functions), 'function')}")
    return 1 if found else 0


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"

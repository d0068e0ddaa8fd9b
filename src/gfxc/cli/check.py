"""`gfxc check`: find missing waits and hazards in finished code."""

from __future__ import annotations

from gfxc.check.functions import read_functions
from gfxc.check.report import report
from gfxc.cli import common
from gfxc.cli.run import machine_code


def main(argv: list[str]) -> int:
    parser = common.new_parser(
        "gfxc check", "Find missing waits, hazards, illegal operands and wrong descriptors, without running the code."
    )
    parser.add_argument("code", nargs="?", default="-", metavar="CODE", help="a .hsaco, .o, .s or .ll file")
    common.add_option(parser, "wave-size", type=int, choices=(32, 64), help="of functions in a file without kernels")
    common.add_compile_options(parser)
    arguments = parser.parse_args(argv)
    if arguments.wave_size:
        arguments.mattr.append(f"+wavefrontsize{arguments.wave_size}")
    content, file = common.read_input(arguments.code)
    wave_size = 64 if "+wavefrontsize64" in ",".join(arguments.mattr) else 0
    functions = read_functions(machine_code(content, file, arguments), file, wave_size)
    found = report(functions)
    for fault in found:
        print(f"{file}: {fault}")
    print(f"{_counted(len(found), 'fault')} in {_counted(len(functions), 'function')}")
    return 1 if found else 0


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"

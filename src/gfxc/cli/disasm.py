"""`gfxc disasm`: print a code object as assembly."""

from __future__ import annotations

from gfxc.binary.disassemble import disassemble
from gfxc.cli import common


def main(argv: list[str]) -> int:
    parser = common.new_parser("gfxc disasm", "Print a code object as assembly that makes the same code again.")
    parser.add_argument("file", nargs="?", default="-", metavar="CODE", help="a .hsaco or .o (default: standard input)")
    parser.add_argument("-o", dest="output", default="-", metavar="OUT", help="output file (default: standard output)")
    common.add_option(parser, "wave-size", type=int, choices=(32, 64), help="default: that of the file's kernels")
    arguments = parser.parse_args(argv)
    common.check_output(arguments.file, arguments.output)
    text = disassemble(*common.read_input(arguments.file), arguments.wave_size or 0)
    common.write_output(arguments.output, text.encode("utf-8", "surrogateescape"))
    return 0

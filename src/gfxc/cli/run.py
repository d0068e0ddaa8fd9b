"""`gfxc run`: run a kernel on the emulator and compare with the expected outputs."""

from __future__ import annotations

import argparse
import json
import math
import re
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

import gfxc
from gfxc.cli import common
from gfxc.emulate.api import pack_arguments
from gfxc.emulate.device import STEP_LIMIT, Device, Statistics
from gfxc.emulate.launch_file import Mismatch, read_launch
from gfxc.errors import Error

if TYPE_CHECKING:
    from gfxc.binary.program import Program

_DIRECTIVE = re.compile(rb"^[ \t]*\.(text|amdgcn_target)\s", re.MULTILINE)  # tells assembly from IR


def main(argv: list[str]) -> int:
    parser = common.new_parser("gfxc run", "Run a kernel on the CPU and compare with the expected outputs.")
    parser.add_argument("code", metavar="CODE", help="a .hsaco or .o, or a .s or .ll to compile first")
    parser.add_argument("launch", metavar="LAUNCH.json", help="the kernel, grid, arguments and expected outputs")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument(
        "--step-limit",
        type=int,
        default=STEP_LIMIT,
        metavar="N",
        help="instructions after which a wave counts as looping for ever (default: %(default)s)",
    )
    parser.add_argument(
        "--unchecked",
        dest="checked",
        action="store_false",
        help="do not look for undefined values, data races, barrier mismatches or early reads of loads into LDS",
    )
    common.add_compile_options(parser)
    arguments = parser.parse_args(argv)
    content, file = common.read_input(arguments.code)
    launch = read_launch(arguments.launch)
    device = _device(content, file, arguments)
    device.step_limit = arguments.step_limit
    kernarg = pack_arguments(device, launch.kernel, launch.args)
    statistics = device.launch(launch.kernel, launch.grid, launch.block, kernarg, launch.lds, checked=arguments.checked)
    mismatches = launch.mismatches()
    for mismatch in mismatches:
        print(Error(str(mismatch), arguments.launch), file=sys.stderr)
    report = _as_json if arguments.json else _as_text
    print(report(launch.kernel, statistics, len(launch.expected), mismatches))
    return 1 if mismatches else 0


def machine_code(content: bytes, file: str, arguments: argparse.Namespace) -> bytes:
    return _code_and_program(content, file, arguments)[0]


def _code_and_program(content: bytes, file: str, arguments: argparse.Namespace) -> tuple[bytes, Program | None]:
    if content.startswith(b"\x7fELF") or file.lower().endswith((".hsaco", ".co", ".o")):
        return content, None
    if file.lower().endswith((".s", ".asm")) or file == "<stdin>" and _DIRECTIVE.search(content):
        from gfxc.cli.compile import assembled

        return assembled(content, file, "obj", arguments), None
    code = gfxc.compile(content, file=file, **common.compile_keywords(arguments))
    return code.obj, code.program


def _device(content: bytes, file: str, arguments: argparse.Namespace) -> Device:
    def name_position(position: int) -> str:
        from gfxc.ir.source import load_module

        module, _ = load_module(content, file, **common.target_keywords(arguments))
        place = module.error(position, "")
        return f"{place.file}:{place.line}:{place.column}" if place.line else ""

    code, program = _code_and_program(content, file, arguments)
    device = Device(code, file)
    device.code.program, device.code.name_position = program, name_position
    return device


def _as_text(kernel: str, statistics: Statistics, compared: int, mismatches: list[Mismatch]) -> str:
    verdict = f"{compared - len(mismatches)} of {compared} buffers as expected" if compared else "nothing to compare"
    return f"{kernel}: {verdict}; {statistics.instructions} instructions, {statistics.cycles} modelled cycles"


def _as_json(kernel: str, statistics: Statistics, compared: int, mismatches: list[Mismatch]) -> str:
    # JSON has no NaN or infinity, so those are strings.
    wrong = [{key: v if math.isfinite(v) else str(v) for key, v in asdict(each).items()} for each in mismatches]
    return json.dumps({"kernel": kernel, **asdict(statistics), "compared": compared, "mismatches": wrong})

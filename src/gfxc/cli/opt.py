"""`gfxc-opt`: a stand-in for `opt -passes='print<cost-model>'`, with its flags and its output."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Sequence

from gfxc.cli import common
from gfxc.cost.kinds import KINDS, THROUGHPUT
from gfxc.cost.llvm.context import Subtarget
from gfxc.cost.llvm.instructions import function_costs
from gfxc.ir.print_values import Slots
from gfxc.ir.printer import FunctionPrinter, module_text
from gfxc.ir.source import read_module
from gfxc.ir.values import Function
from gfxc.target.resolve import resolve_target

_PIPELINES = ("print<cost-model>", "function(print<cost-model>)")
_LABELS = ("RThru", "CodeSize", "Lat", "SizeLat")  # of KINDS
_DENORMAL_MODES = ("ieee", "preserve-sign", "positive-zero", "dynamic")
_GENERIC_CPUS = ("generic", "generic-hsa")


def main(argv: Sequence[str] | None = None) -> int:
    return common.run_command(_print_costs, argv)


def _print_costs(argv: list[str]) -> int:
    common.stop_collecting()
    arguments = _parse(argv)
    common.check_output(arguments.file, arguments.output)
    module = read_module(*common.read_input(arguments.file), arguments.mtriple)
    kinds = KINDS if arguments.cost_kind == "all" else [arguments.cost_kind]
    lines: list[str] = []
    slots = Slots()
    for function in module.functions:
        if function.body:
            subtarget = _subtarget(function, arguments.mtriple or module.triple, arguments.mcpu, arguments.mattr)
            subtarget.always_contracts = arguments.fp_contract == "fast"
            subtarget.denormals = _denormal_attribute(arguments.denormal_fp_math, arguments.denormal_fp_math_f32)
            lines += _function_lines(function, subtarget, kinds, slots)
    sys.stderr.write("".join(f"{line}\n" for line in lines))
    if arguments.text and not arguments.disable_output:
        common.write_output(arguments.output, module_text(module).encode(errors="surrogateescape"))
    return 0


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = common.new_parser("gfxc-opt", "Print LLVM 23's cost of each instruction to standard error, as opt does.")
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    parser.add_argument("-passes", "--passes", "-p", choices=_PIPELINES, metavar="P", help=f"only {_PIPELINES[0]}")
    common.add_option(parser, "cost-kind", choices=(*KINDS, "all"), default=THROUGHPUT)
    common.add_target_options(parser)
    common.add_option(parser, "fp-contract", choices=("fast", "on", "off"), default="on")
    common.add_option(parser, "denormal-fp-math", choices=_DENORMAL_MODES, default="ieee", metavar="MODE")
    common.add_option(parser, "denormal-fp-math-f32", choices=_DENORMAL_MODES, metavar="MODE")
    common.add_option(parser, "disable-output", action="store_true", help="write no module, even with -S")
    parser.add_argument("-S", dest="text", action="store_true", help="write the module as text")
    common.add_option(parser, "o", dest="output", default="-", metavar="OUT", help="for -S (default: standard output)")
    common.add_version_option(parser)
    for older_spelling in ("cost-model", "analyze"):
        common.add_option(parser, older_spelling, action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args(argv)
    if arguments.output not in ("-", "/dev/null") and not (arguments.text or arguments.disable_output):
        parser.error("gfxc-opt writes no bitcode: add -S or -disable-output")
    return arguments


def _subtarget(function: Function, triple: str, mcpu: str | None, mattr: list[str]) -> Subtarget:
    """As in opt, a function's own processor wins over -mcpu, and -mattr wins over its features."""
    cpu = function.attributes.get("target-cpu") or mcpu
    target = resolve_target(cpu, triple, default_cpu="generic")
    names_processor = cpu not in _GENERIC_CPUS if cpu else triple.startswith("amdgpu")
    return Subtarget(target, ",".join([function.attributes.get("target-features"), *mattr]), not names_processor)


def _denormal_attribute(mode: str, float_mode: str | None) -> str:
    return f"{mode}, float: {float_mode or mode}".replace("-", "")


def _function_lines(function: Function, subtarget: Subtarget, kinds: Sequence[str], slots: Slots) -> Iterator[str]:
    yield f"Printing analysis 'Cost Model Analysis' for function '{function.name}':"
    columns = [function_costs(function, subtarget, kind) for kind in kinds]
    printer = FunctionPrinter(function, slots)
    instructions = (value for block in function.body for value in block.instructions)
    for value, *costs in zip(instructions, *columns, strict=True):
        text = printer.instruction(value)
        if len(costs) == 1:
            yield f"Cost Model: Found an estimated cost of {costs[0]} for instruction:   {text}"
        else:
            each = " ".join(f"{label}:{cost}" for label, cost in zip(_LABELS, costs, strict=True))
            yield f"Cost Model: Found costs of {costs[0] if len(set(costs)) == 1 else each} for:   {text}"

"""`gfxc-llc`: the compiler with llc's flags and defaults."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence

from gfxc.cli import common
from gfxc.cli.compile import SUFFIXES, form_of
from gfxc.collector import collector_paused
from gfxc.options import Options
from gfxc.trace import Trace

# Flags that steer LLVM's own passes or only permit a liberty, so that the code is right without them.
_IGNORED_SWITCHES = (
    "asm-verbose", "disable-verify", "enable-approx-func-fp-math", "enable-ipra", "enable-misched",
    "enable-no-infs-fp-math", "enable-no-nans-fp-math", "enable-no-signed-zeros-fp-math", "enable-no-trapping-fp-math",
    "enable-post-misched", "enable-unsafe-fp-math", "fast-isel", "global-isel", "new-reg-bank-select",
    "opaque-pointers",
)  # fmt: skip
_IGNORED_SETTINGS = ("global-isel-abort", "misched", "relocation-model")
# Flags that ask for something that the output will lack, though the code is right without it.
_UNMET_SWITCHES = ("data-sections", "function-sections", "show-mc-encoding")
_UNMET_SETTINGS = ("code-model", "frame-pointer")
_PIPELINE_CUTS = ("run-pass", "start-after", "start-before", "stop-after", "stop-before")
_OFF = ("0", "false")
_DENORMAL_MODES = ("ieee", "preserve-sign", "positive-zero", "dynamic")


def main(argv: Sequence[str] | None = None) -> int:
    return common.run_command(_compile, argv)


def _compile(argv: list[str]) -> int:
    common.stop_collecting()
    arguments = _parse(argv)
    common.drop_unknown_features(arguments)
    output = arguments.output or _default_output(arguments.file, arguments.filetype)
    common.check_output(arguments.file, output)
    options = Options(arguments.opt_level, arguments.ffast_math, arguments.check)
    options.fp_contract = arguments.fp_contract == "fast"
    options.default_denormals_f32 = arguments.denormal_fp_math_f32 or arguments.denormal_fp_math
    with collector_paused():
        from gfxc.api import compile_loaded
        from gfxc.ir.source import load_module

        options.observer = trace = Trace()
        module, target = load_module(
            *common.read_input(arguments.file),
            **common.target_keywords(arguments),
            default_cpu="generic",
            default_triple="amdgcn--" if arguments.march else "",
        )
        code = compile_loaded(module, target, options)
        if arguments.filetype != "null":
            common.write_output(output, form_of(code, arguments.filetype))
    trace.after("write", None)
    if arguments.time_passes:
        print(trace.times(), file=sys.stderr)
    return 0


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = common.new_parser("gfxc-llc", "Compile LLVM IR for an AMD GPU, with llc's flags and defaults.")
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    common.add_option(parser, "o", dest="output", metavar="OUT", help="default: FILE with another suffix")
    common.add_option(parser, "filetype", choices=("asm", "obj", "hsaco", "null"), default="asm")
    common.add_option(parser, "march", choices=("amdgcn",), help="make amdgcn-- the default triple")
    common.add_compile_options(parser)
    common.add_option(parser, "denormal-fp-math", choices=_DENORMAL_MODES, default="ieee", metavar="MODE")
    common.add_option(parser, "denormal-fp-math-f32", choices=_DENORMAL_MODES, metavar="MODE")
    common.add_check_option(parser)
    common.add_version_option(parser)
    common.add_option(parser, "time-passes", action="store_true", help="show where the time goes")
    for name in _IGNORED_SETTINGS + _UNMET_SETTINGS:
        common.add_option(parser, name, help=argparse.SUPPRESS)

    kept: list[str] = []
    for word in argv:
        name, _, setting = word.lstrip("-").partition("=") if word.startswith("-") else ("", "", "")
        if name in ("time-passes", "verify-machineinstrs"):
            kept += [] if setting.lower() in _OFF else [f"-{name}"]
        elif name in _PIPELINE_CUTS:
            parser.error(f"-{name} is not supported: gfxc has neither LLVM's passes nor its MIR")
        elif name in _UNMET_SWITCHES + _UNMET_SETTINGS:
            kept += [word] if name in _UNMET_SETTINGS else []
            if setting.lower() not in _OFF:
                print(f"warning: ignoring -{name}, which gfxc does not implement", file=sys.stderr)
        elif name.startswith("amdgpu-"):
            print(f"warning: ignoring -{name}, which steers a pass of LLVM's", file=sys.stderr)
        elif name not in _IGNORED_SWITCHES:
            kept.append(word)
    return parser.parse_args(kept)


def _default_output(path: str, filetype: str) -> str:
    if path == "-":
        return path
    stem, suffix = os.path.splitext(path)
    return (stem if suffix in (".ll", ".bc") else path) + SUFFIXES.get(filetype, ".s")

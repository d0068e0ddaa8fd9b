"""What the commands share: options, reading inputs, writing outputs and reporting errors."""

from __future__ import annotations

import argparse
import gc
import os
import stat
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, BinaryIO

import gfxc
from gfxc.errors import Error, as_error
from gfxc.ir.limits import MAX_INPUT_BYTES
from gfxc.target import resolve

_PIECE_BYTES = 1 << 20
_owns_process = False


def new_parser(prog: str, description: str, epilog: str | None = None) -> argparse.ArgumentParser:
    # Without a width, argparse imports shutil to ask the terminal for one, on every run.
    def formatter(prog: str) -> argparse.HelpFormatter:
        return argparse.RawDescriptionHelpFormatter(prog, max_help_position=36, width=100)

    return argparse.ArgumentParser(
        prog, description=description, epilog=epilog, formatter_class=formatter, allow_abbrev=False
    )


def add_option(parser: argparse.ArgumentParser, name: str, **settings: Any) -> None:
    """Add an option in llc's spelling, -name, and in the usual one."""
    parser.add_argument(f"-{name}", f"--{name}", **settings)


def _processor(name: str) -> str:
    if name == "help":
        from gfxc.cli import targets

        sys.exit(targets.main([]))
    return name


def add_target_options(parser: argparse.ArgumentParser) -> None:
    add_option(parser, "mcpu", type=_processor, metavar="CPU", help="processor or target id (default: the module's)")
    add_option(parser, "mtriple", metavar="T", help="target triple (default: the module's, or amdgcn-amd-amdhsa)")
    add_option(
        parser, "mattr", metavar="F", action="append", default=[], help="features, as in +wavefrontsize64,-xnack"
    )
    parser.add_argument(
        "--code-object-version",
        "-mcode-object-version",
        "-amdhsa-code-object-version",
        "--amdhsa-code-object-version",
        type=int,
        metavar="N",
        help="5 or 6 (default: the module's, or 6)",
    )


def add_compile_options(parser: argparse.ArgumentParser) -> None:
    add_target_options(parser)
    parser.add_argument("-O", dest="opt_level", type=int, choices=range(4), default=2, help="optimisation (default: 2)")
    add_option(parser, "ffast-math", action="store_true", help="set every fast-math flag and flush f32 denormals")
    add_option(parser, "fp-contract", choices=("fast", "on", "off"), help="fast: any product may fuse with a sum")


def add_check_option(parser: argparse.ArgumentParser) -> None:
    add_option(parser, "verify-machineinstrs", dest="check", action="store_true", help="audit the code after each pass")


def add_version_option(parser: argparse.ArgumentParser) -> None:
    build = "not compiled: plain Python" if resolve.__file__.endswith(".py") else "compiled with mypyc"
    add_option(parser, "version", action="version", version=f"gfxc {gfxc.__version__} ({build})")


def target_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options of `add_target_options`, for `load_module`."""
    return {
        "mcpu": arguments.mcpu,
        "mtriple": arguments.mtriple,
        "mattr": ",".join(arguments.mattr),
        "code_object_version": arguments.code_object_version,
    }


def compile_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options of `add_compile_options`, for `gfxc.compile`."""
    floats = {"fast_math": arguments.ffast_math, "fp_contract": arguments.fp_contract == "fast"}
    return target_keywords(arguments) | floats | {"opt_level": arguments.opt_level}


def drop_unknown_features(arguments: argparse.Namespace) -> None:
    """For the stand-ins: LLVM's tools go on after a feature that they do not know, with a warning."""
    features = [item for item in ",".join(arguments.mattr).split(",") if item]
    arguments.mattr = [item for item in features if resolve.is_known_feature(item.lstrip("+-"))]
    for item in features:
        if item not in arguments.mattr:
            print(f"warning: ignoring the feature '{item}', which gfxc cannot set", file=sys.stderr)


def read_input(path: str) -> tuple[bytes, str]:
    """A file's contents, or standard input's for "-", and the name for messages."""
    if path == "-":
        return _read_within_limit(sys.stdin.buffer, "<stdin>"), "<stdin>"
    with open(path, "rb") as file:
        return _read_within_limit(file, path), path


def _read_within_limit(file: BinaryIO, name: str) -> bytes:
    """In pieces, since Python reserves as much memory as a read asks for."""
    pieces = [file.read(_PIECE_BYTES)]
    while len(pieces[-1]) == _PIECE_BYTES:
        pieces.append(file.read(_PIECE_BYTES))
        if (len(pieces) - 1) * _PIECE_BYTES + len(pieces[-1]) > MAX_INPUT_BYTES:
            raise Error(f"an input has at most {MAX_INPUT_BYTES >> 20} MiB", name)
    return b"".join(pieces)


def check_output(input_path: str, path: str) -> None:
    if "-" not in (input_path, path) and os.path.isfile(path) and os.path.samefile(input_path, path):
        raise Error("the output would overwrite the input", path)


def write_output(path: str, content: bytes) -> None:
    """Write to standard output for "-". A regular file is replaced whole or not at all."""
    if path == "-":
        if content.startswith(b"\x7fELF") and sys.stdout.isatty():
            raise Error("binary output would garble the terminal: name a file with -o")
        sys.stdout.buffer.write(content)
        return
    try:
        mode = os.stat(path).st_mode if os.path.exists(path) else None
        if mode is None or stat.S_ISREG(mode):
            _replace(os.path.realpath(path), content, mode)
        else:
            with open(path, "wb") as file:
                file.write(content)
    except OSError as error:
        raise Error(error.strerror or str(error), path) from None


def _replace(path: str, content: bytes, mode: int | None) -> None:
    temporary = os.path.join(os.path.dirname(path), f".gfxc-{os.urandom(8).hex()}")
    file = open(temporary, "xb")
    try:
        with file:
            file.write(content)
        if mode is not None:
            os.chmod(temporary, stat.S_IMODE(mode))
        os.replace(temporary, path)
    except BaseException:
        os.unlink(temporary)
        raise


def stop_collecting() -> None:
    """For a command that goes once through its input, after which the process ends."""
    if _owns_process:
        gc.disable()


def run_command(command: Callable[[list[str]], int], argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Without `argv` the process is the command's, and ends with it."""
    global _owns_process
    _owns_process = argv is None
    status = _status_of(command, list(sys.argv[1:] if argv is None else argv))
    # Python's own exit would take every object apart. A profiler or a debugger needs it, though.
    if _owns_process and sys.getprofile() is None and sys.gettrace() is None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, AttributeError):  # it may be broken or absent
                stream.flush()
        os._exit(status)
    return status


def _status_of(command: Callable[[list[str]], int], argv: list[str]) -> int:
    """Whatever goes wrong is one message on standard error."""
    try:
        status = command(argv)
        sys.stdout.flush()
        return status
    except SystemExit as usage:
        return int(usage.code or 0)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        pass
    except Exception as fault:
        print(fault if isinstance(fault, Error) else as_error(fault), file=sys.stderr)
    return 1

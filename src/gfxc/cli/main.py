"""`gfxc`: compiles, unless its first argument names another command."""

from __future__ import annotations

from collections.abc import Sequence

from gfxc.cli.common import run_command

# Each is the `main` of the module with its name.
COMMANDS = {
    "run": "run a kernel on the emulator and compare with the expected outputs",
    "verify": "compare machine code with an interpreter of its IR",
    "check": "find missing waits and hazards in any compiler's code",
    "cost": "price each IR instruction",
    "report": "explain registers, occupancy, spills, waits and loops",
    "disasm": "disassemble a code object",
    "targets": "list the processors",
}


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(_dispatch, argv)


def _dispatch(argv: list[str]) -> int:
    status: int
    if argv and argv[0] in COMMANDS:
        status = __import__(f"gfxc.cli.{argv[0]}", fromlist=["main"]).main(argv[1:])
    else:
        from gfxc.cli import compile

        others = "".join(f"  gfxc {name:9}{job}\n" for name, job in COMMANDS.items())
        status = compile.main(argv, f"other commands, each with its own --help:\n{others}")
    return status

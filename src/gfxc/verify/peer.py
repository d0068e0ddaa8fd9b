"""Another compiler, run as a command."""

from __future__ import annotations

import shlex
import subprocess

from gfxc.errors import Error

_SECONDS = 600


def compile_with(command: str, source: bytes) -> bytes:
    """The command reads a module from standard input, and writes its code to standard output."""
    try:
        done = subprocess.run(shlex.split(command) or [""], input=source, capture_output=True, timeout=_SECONDS)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise Error(f"cannot run '{command}': {error}") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise Error(f"'{command}' fails: {said or f'exit status {done.returncode}'}")
    return done.stdout

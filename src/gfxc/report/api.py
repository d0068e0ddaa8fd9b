"""Reports from Python."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any

from gfxc.api import Code, compile, named_modules
from gfxc.errors import Error
from gfxc.options import Observer
from gfxc.report.advice import add_advice
from gfxc.report.builds import foreign_build, our_build
from gfxc.report.model import LISTINGS, Build
from gfxc.report.places import source_lines
from gfxc.report.recorder import Recorder

Path = str | os.PathLike[str]


class Report:
    """Prints as text, and shows as its page in a notebook."""

    def __init__(self, build: Build, other: Build | None = None) -> None:
        self.build = build
        self.other = other  # what it is compared with
        self.functions = build.functions

    def json(self) -> str:
        def fields(item: object) -> dict[str, Any]:
            return {key: value for key, value in vars(item).items() if key not in LISTINGS}

        return json.dumps(fields(self.build) | {"compared_with": self.other}, default=fields)

    def html(self) -> str:
        """A page that needs no other file."""
        from gfxc.report.page import page

        return page(self.build, self.other)

    def __repr__(self) -> str:
        from gfxc.report.terminal import plain_text

        return plain_text(self.build, self.other)

    def _repr_html_(self) -> str:
        from gfxc.report.page import framed

        return framed(self.html())


def report(
    source: str | bytes,
    *,
    compare: str | bytes | None = None,
    compare_file: str = "<other>",
    launch: Path | None = None,
    kernel: str | None = None,
    advice: bool = True,
    source_dirs: Sequence[Path] = (),
    file: str | os.PathLike[str] = "<input>",
    **options: Any,
) -> Report:
    """Explain the code for a module of IR, or a code object. `options` are those of `gfxc.compile`.

    `compare` is another processor, or the bytes of a code object whose name is `compare_file`. `launch` is the path of
    a launch file, to find hot instructions. `kernel` leaves out all other functions. `advice=False` saves the compiles
    that test advice. The page shows the source files that debug information names, if they are in `source_dirs`.
    """
    file = os.fspath(file)
    if isinstance(source_dirs, (str, os.PathLike)):
        raise TypeError("source_dirs must be a list of folders")
    launch_file = None if launch is None else os.fspath(launch)
    options["link"] = named_modules(options.get("link", ()))

    def build_of(content: str | bytes, name: str, advises: bool, **changed: Any) -> Build:
        def compile_(observer: Observer) -> Code:
            return compile(content, file=name, observer=observer, **options | changed)

        if _is_elf(content):
            assert isinstance(content, bytes)
            return _narrowed(foreign_build(content, name, launch_file), kernel)
        recorder = Recorder()
        code = compile_(recorder)
        build = _narrowed(our_build(code, recorder, launch_file), kernel)
        if advises:
            add_advice(build, code, recorder.module, compile_)
        for function in build.functions.values():
            function.source = source_lines(function.ir, source_dirs)
        return build

    if isinstance(compare, str) and _is_elf(source):
        raise Error("a code object cannot be compiled for another processor", file)
    if compare is not None and not isinstance(compare, str) and not _is_elf(compare):
        raise Error("not a code object", compare_file)
    build = build_of(source, file, advice)
    if isinstance(compare, str):
        return Report(build, build_of(source, file, False, mcpu=compare))
    return Report(build, None if compare is None else build_of(compare, compare_file, False))


def _is_elf(content: object) -> bool:
    return isinstance(content, bytes) and content.startswith(b"\x7fELF")


def _narrowed(build: Build, kernel: str | None) -> Build:
    if kernel is not None:
        if kernel not in build.functions:
            raise Error(
                f"there is no function '{kernel}'; the code has {', '.join(build.functions) or 'none'}", build.file
            )
        build.functions = {kernel: build.functions[kernel]}
    return build

"""Compiling from Python."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from os import PathLike, fspath
from typing import TypeVar

from gfxc.binary import elf
from gfxc.binary.program import Program
from gfxc.binary.resources import Resources, exceeded_limit
from gfxc.collector import collector_paused
from gfxc.errors import Error, ErrorsIn, as_error
from gfxc.ir.source import load_module
from gfxc.ir.values import Module
from gfxc.lower.data import symbol_name
from gfxc.lower.module import compile_module
from gfxc.options import Observer, Options
from gfxc.target.processors import Target

Form = TypeVar("Form", str, bytes)


class Code:
    """A compiled module. Each of its forms is made when first asked for."""

    def __init__(self, program: Program, file: str = "<input>") -> None:
        self.program: Program | None = program  # a pickle or a copy has none
        self.target = program.target
        self.file = file
        self._refusals: dict[str, Error] = {}

    @cached_property
    def hsaco(self) -> bytes:
        """A code object that the ROCm runtime can load."""
        return self._made("hsaco", elf.loadable)

    @cached_property
    def obj(self) -> bytes:
        """A relocatable object for a linker."""
        return self._made("obj", elf.relocatable)

    @cached_property
    def asm(self) -> str:
        """Assembly text, in the syntax of LLVM's assembler."""
        from gfxc.binary.listing import assembly_text

        return self._made("asm", assembly_text)

    @cached_property
    def kernels(self) -> dict[str, Resources]:
        """What each kernel takes from the processor, by name."""
        assert self.program is not None
        kernels = [each for each in self.program.functions if each.kernel is not None]
        return {each.name: Resources(each, self.program.target_of(each)) for each in kernels}

    def _made(self, form: str, make: Callable[[Program], Form]) -> Form:
        if self.program is None:
            raise as_error(self._refusals[form])
        with collector_paused(), ErrorsIn(self.file):
            return make(self.program)

    def __getstate__(self) -> dict[str, object]:
        """A pickle or a copy holds the finished forms instead of the program, which is far larger."""
        refusals: dict[str, Error] = {}
        state: dict[str, object] = vars(self) | {"program": None, "kernels": self.kernels, "_refusals": refusals}
        for form in ("hsaco", "obj", "asm"):
            try:
                state[form] = getattr(self, form)
            except Error as error:
                refusals[form] = as_error(error)
        return state

    def __repr__(self) -> str:
        return f"<gfxc.Code for {self.target.id}, kernels: {', '.join(self.kernels) or 'none'}>"

    def _repr_html_(self) -> str:
        from gfxc.report.page import kernel_table

        return kernel_table(self.target.id, self.kernels)


def compile(
    source: str | bytes,
    *,
    mcpu: str | None = None,
    mtriple: str | None = None,
    mattr: str | None = None,
    opt_level: int = 2,
    fast_math: bool = False,
    fp_contract: bool = False,
    code_object_version: int | None = None,
    link: Iterable[str | bytes | tuple[str | bytes, str]] = (),
    check: bool = False,
    file: str | PathLike[str] = "<input>",
    observer: Observer | None = None,
) -> Code:
    """Compile an LLVM IR module, as text or bitcode. Raises `gfxc.Error` if it cannot be compiled.

    The options are those of the `gfxc` command, and target options that are left out come from the module.
    `link` has further modules to take definitions from, each alone or paired with its name in errors.
    `check` audits the machine code after each pass, and `file` is the input's name in errors.
    `observer`, such as a `gfxc.trace.Trace`, is told of each pass.
    """
    check_source(source)
    file = fspath(file)
    others = named_modules(link)
    for name, setting in (("mcpu", mcpu), ("mtriple", mtriple), ("mattr", mattr)):
        if not isinstance(setting, str | None):
            raise Error(f"{name} must be a string, not {setting!r}")
    if opt_level not in (0, 1, 2, 3):
        raise Error(f"opt_level must be 0, 1, 2 or 3, not {opt_level!r}")
    with collector_paused():
        module, target = load_module(
            source, file, mcpu=mcpu, mtriple=mtriple, mattr=mattr, code_object_version=code_object_version, link=others
        )
        options = Options(int(opt_level), bool(fast_math), bool(check))
        options.fp_contract = bool(fp_contract)
        options.observer = observer or options.observer
        return compile_loaded(module, target, options)


def check_source(source: object) -> None:
    if not isinstance(source, (str, bytes)):
        raise TypeError(f"a module must be text or bitcode, as str or bytes, not {type(source).__name__}")


def named_modules(link: Iterable[str | bytes | tuple[str | bytes, str]]) -> list[tuple[str | bytes, str]]:
    if isinstance(link, (str, bytes)):
        raise TypeError("link must be a list of modules")
    modules = [each if isinstance(each, tuple) else (each, f"<link {number}>") for number, each in enumerate(link)]
    for source, _ in modules:
        check_source(source)
    return modules


def compile_loaded(module: Module, target: Target, options: Options) -> Code:
    """Compile what `load_module` gave. The module is used up."""
    with collector_paused(), ErrorsIn(module.file):
        program = compile_module(module, target, options)
        for function in program.functions:
            need = exceeded_limit(function, program.target_of(function))
            if need:
                position = next((each.position for each in module.functions if symbol_name(each) == function.name), 0)
                raise module.error(position, f"{function.name!r} needs {need}")
            # This may change the blocks; from here on, threads can share the program.
            function.encoded(program.target_of(function))
    options.observer.after("encode", program)
    return Code(program, module.file)

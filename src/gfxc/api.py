"""Compiling from Python."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from gfxc.binary import elf
from gfxc.binary.program import Program
from gfxc.binary.resources import Resources, exceeded_limit
from gfxc.collector import collector_paused
from gfxc.errors import Error, ErrorsIn
from gfxc.ir.source import load_module
from gfxc.ir.values import Module
from gfxc.lower.data import symbol_name
from gfxc.lower.module import compile_module
from gfxc.options import Observer, Options
from gfxc.target.processors import Target


class Code:
    """A compiled module. Each of its forms is made when first asked for."""

    def __init__(self, program: Program, file: str = "<input>") -> None:
        self.program = program
        self.target = program.target
        self.file = file

    @cached_property
    def hsaco(self) -> bytes:
        """A code object that the ROCm runtime can load."""
        with collector_paused(), ErrorsIn(self.file):
            return elf.loadable(self.program)

    @cached_property
    def obj(self) -> bytes:
        """A relocatable object for a linker."""
        with collector_paused(), ErrorsIn(self.file):
            return elf.relocatable(self.program)

    @cached_property
    def asm(self) -> str:
        """Assembly text, in the syntax of LLVM's assembler."""
        from gfxc.binary.listing import assembly_text

        with collector_paused(), ErrorsIn(self.file):
            return assembly_text(self.program)

    @cached_property
    def kernels(self) -> dict[str, Resources]:
        """What each kernel takes from the processor, by name."""
        kernels = [each for each in self.program.functions if each.kernel is not None]
        return {each.name: Resources(each, self.program.target_of(each)) for each in kernels}

    def __repr__(self) -> str:
        return f"<gfxc.Code for {self.target.id}, kernels: {', '.join(self.kernels) or 'none'}>"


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
    file: str = "<input>",
    observer: Observer | None = None,
) -> Code:
    """Compile an LLVM IR module, as text or bitcode. Raises `gfxc.Error` if it cannot be compiled.

    The options are those of the `gfxc` command, and target options that are left out come from the module.
    `link` has further modules to take definitions from, each alone or paired with its name in errors.
    `check` audits the machine code after each pass, and `file` is the input's name in errors.
    `observer`, such as a `gfxc.trace.Trace`, is told of each pass.
    """
    if isinstance(link, (str, bytes)):
        raise TypeError("link must be a list of modules")
    others = [each if isinstance(each, tuple) else (each, f"<link {number}>") for number, each in enumerate(link)]
    for content, _ in [(source, file), *others]:
        if not isinstance(content, (str, bytes)):
            raise TypeError(f"a module must be text or bitcode, as str or bytes, not {type(content).__name__}")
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

"""Comparing a module's code with its IR, from Python."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path

from gfxc.api import compile
from gfxc.emulate.launch_file import Launch, read_launch
from gfxc.emulate.loader import CodeObject
from gfxc.emulate.memory import GlobalMemory
from gfxc.errors import Error
from gfxc.ir.float_mode import allow_contraction
from gfxc.ir.source import load_module
from gfxc.target.processors import suggestion
from gfxc.verify.campaign import Campaign, Verdict
from gfxc.verify.subject import Subject


def verify(
    source: str | bytes,
    *,
    mcpu: str | None = None,
    mtriple: str | None = None,
    mattr: str | None = None,
    opt_level: int = 2,
    fast_math: bool = False,
    fp_contract: bool = False,
    code_object_version: int | None = None,
    check: bool = False,
    file: str | os.PathLike[str] = "<input>",
    code: bytes | None = None,
    code_file: str = "<code>",
    launch: Launch | str | Path | None = None,
    functions: Collection[str] | None = None,
    runs: int | None = None,
    seed: int = 0,
) -> list[Verdict]:
    """Run each function that the module defines in an interpreter and as machine code, and compare.

    The options up to `file` are those of `gfxc.compile`. `code` is a code object to judge instead of gfxc's own.
    With `launch`, only its kernel runs, on its inputs. `functions` names those to compare, `runs` says on how many
    sets of generated inputs, and `seed` chooses other ones.
    """
    file = os.fspath(file)
    if seed < 0 or runs is not None and runs < 1:
        raise Error("the seed cannot be negative, and there must be at least one run")
    made_for = None if code is None else CodeObject(code, code_file, GlobalMemory(), {}).target
    module, target = load_module(
        source,
        file,
        mcpu=mcpu,
        mtriple=mtriple or (made_for.triple if made_for else None),
        mattr=mattr,
        code_object_version=code_object_version,
        default_cpu=made_for.name if made_for else "",
    )
    if made_for and (made_for.name, made_for.is_hsa) != (target.name, target.is_hsa):
        raise Error(
            f"the code is for {made_for.name} and {made_for.triple}, not {target.name} and {target.triple}", code_file
        )
    if fp_contract:
        allow_contraction(module)
    if launch is not None and not isinstance(launch, Launch):
        launch = read_launch(launch)
    defined = {each.name: each for each in module.functions if each.body and (each.is_kernel or not launch)}
    wanted = [launch.kernel] if launch else functions
    for name in wanted or ():
        if name not in defined:
            raise Error(
                f"the module defines no {'kernel' if launch else 'function'} '{name}'{suggestion(name, [*defined])}",
                file,
            )
    if code is None:
        compiled = compile(
            source,
            mcpu=mcpu,
            mtriple=mtriple,
            mattr=mattr,
            opt_level=opt_level,
            fast_math=fast_math,
            fp_contract=fp_contract,
            code_object_version=code_object_version,
            check=check,
            file=file,
        )
        try:
            code, code_file = compiled.hsaco, file
        except Error:  # it has undefined symbols
            code, code_file = compiled.obj, file
    subject = Subject(module, target, code, code_file, fast_math, is_foreign=made_for is not None)
    chosen = [each for each in module.functions if each.body and (wanted is None or each.name in wanted)]
    return [Campaign(subject, function, seed).verdict(launch, runs) for function in chosen]

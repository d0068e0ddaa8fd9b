"""The `llvm` model beside LLVM 23. GFXC_WHOLE_SWEEPS=1 runs every case of the sweeps instead of a sample."""

import os
import random
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from cost import sweeps
from support import SHARED, llvm, needs_llvm, needs_shared

from gfxc.cli import opt

LIBRARY = Path(os.environ.get("LLVM23", "~/.cache/llvm23")).expanduser() / "lib/libLLVM-23.so"
needs_llvm_23 = pytest.mark.skipif(not LIBRARY.exists(), reason="needs LLVM 23's library")
CPUS = ["generic", "tahiti", "gfx803", "gfx900", "gfx90a", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1201"]
SAMPLE = 100


@needs_shared
@needs_llvm_23
@pytest.mark.parametrize("cpu", CPUS)
def test_sweeps(cpu, tmp_path, capsys):
    chance = random.Random(cpu)
    groups = [list(sweep()) for sweep in sweeps.SWEEPS]
    if not os.environ.get("GFXC_WHOLE_SWEEPS"):
        groups = [chance.sample(cases, SAMPLE) for cases in groups]
    cases = [case for cases in groups for case in cases]
    path = tmp_path / "sweep.ll"
    path.write_text(sweeps.module(cases, chance.choice(["", "denormal_fpenv(preservesign)"])))
    flags = ["-mtriple=amdgcn-unknown-amdhsa", f"-mcpu={cpu}", "-cost-kind=all", str(path)]

    expected = subprocess.run([sys.executable, SHARED / "tools/opt23", *flags], capture_output=True, text=True).stderr
    assert opt.main(flags) == 0
    ours, theirs = (re.findall(r"costs of (.*?) for: +(.*)", text) for text in (capsys.readouterr().err, expected))
    assert len(theirs) > len(cases)
    assert [(mine, want) for mine, want in zip(ours, theirs, strict=True) if mine[0] != want[0]][:5] == []


@needs_shared
@needs_llvm
@pytest.mark.parametrize("name", ["cost-exp10.ll", "cost-ldexp.ll"])
def test_run_lines_of_the_reference(name, capsys):
    path = SHARED / "reference" / name
    runs = re.findall(r"^; RUN: opt (.*)\| FileCheck (\S+)", path.read_text(), re.M)
    assert len(runs) == 8
    for command, prefixes in runs:
        assert opt.main([word for word in shlex.split(command) if word not in ("<", "%s", "2>&1")] + [str(path)]) == 0
        llvm("FileCheck", prefixes, path, stdin=capsys.readouterr().err)

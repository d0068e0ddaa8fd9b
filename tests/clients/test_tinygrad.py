"""tinygrad compiles with gfxc. It reads its settings on import, so each test has a process of its own."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, needs_llvm

CHECKOUT = os.environ.get("TINYGRAD", "")

needs_tinygrad = pytest.mark.skipif(
    not importlib.util.find_spec("tinygrad"), reason="needs tinygrad: pip install 'gfxc[tinygrad]'"
)
needs_mock_gpu = pytest.mark.skipif(
    not CHECKOUT or not Path(CHECKOUT, "test/mockgpu").is_dir(), reason="needs TINYGRAD, a git checkout of tinygrad"
)

# The NULL device runs nothing, so this runs each binary that tinygrad got back on gfxc's emulator.
IN_WORKERS = """
import numpy as np, gfxc
from tinygrad import Tensor
from tinygrad.engine import realize, worker
from tinygrad.runtime.support.elf import elf_loader

gfxc.plugins.tinygrad.install()
gfxc.api.compile = None  # in this process
Tensor.realize(*[Tensor.empty(64) * factor + 1 for factor in (2, 3)])
assert worker.worker_pool is not None
for program in realize.to_program_cache.values():
    binary, info = program.src[-1].arg, program.arg
    assert not elf_loader(binary)[2], "tinygrad applies no relocations of a shared object"
    out = np.zeros(64, np.float32)
    gfxc.run(binary, info.function_name, info.global_size, info.local_size, [out, np.arange(64, dtype=np.float32)])
    print(out[[0, -1]])
"""

REFUSED = """
import gfxc, pytest
from tinygrad import Device
from tinygrad.device import CompileError

gfxc.plugins.tinygrad.install()
with pytest.raises(CompileError, match="<tinygrad>:1:"):
    Device.default.compiler.compile("define nonsense")
compiler = Device.default.compiler
compiler.disassemble(compiler.compile("define amdgpu_kernel void @nothing() { ret void }"))
"""


@pytest.fixture
def python(tmp_path):
    def run(*arguments, **settings):
        no_llvm = tmp_path / "libLLVM.so"
        no_llvm.write_text("not a library")
        settings = {"LLVM_PATH": str(no_llvm), "CACHEDB": str(tmp_path / "cache.db"), "PARALLEL": "0", **settings}
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr[-4000:]
        return done.stdout

    return run


@needs_tinygrad
def test_example_compiles(python):
    assert "GfxcCompiler" in python(
        ROOT / "examples/tinygrad_mlp.py", DEV="NULL:AMDLLVM:gfx950", NULL_ALLOW_COPYOUT="1"
    )


@needs_tinygrad
def test_workers_compile_with_gfxc(python):
    lines = python("-c", IN_WORKERS, DEV="NULL:AMDLLVM:gfx1201", PARALLEL="1").splitlines()
    assert sorted(lines) == ["[  1. 127.]", "[  1. 190.]"]


@needs_tinygrad
def test_errors_and_disassembly(python):
    assert "s_endpgm" in python("-c", REFUSED, DEV="NULL:AMDLLVM:gfx1100")


@needs_mock_gpu
@needs_llvm
def test_example_on_the_mock_gpu(python):
    """DEV names no renderer here, so tinygrad would take HIP."""
    output = python(ROOT / "examples/tinygrad_mlp.py", DEV="MOCKKFD+AMD::gfx1100", PYTHONPATH=CHECKOUT, CC="clang-22")
    assert "GfxcCompiler" in output and "the result is right" in output

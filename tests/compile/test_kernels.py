"""Real kernels give their expected outputs. Each runs on one processor, and the processors take turns."""

import subprocess
import sys

import pytest
from support import ROOT, SHARED, llvm, needs_llvm, needs_shared

import gfxc
from gfxc.cli.main import main
from gfxc.emulate.launch_file import read_launch


def kernels(folder):
    files = sorted(path for path in (SHARED / "kernels" / folder).rglob("*.ll") if ".llvm22" not in path.name)
    for turn, path in enumerate(files):
        cpus = path.read_text().partition("\n")[0].split()[2:]
        cpu = cpus[turn % len(cpus)]
        yield pytest.param(path, cpu, id=f"{path.stem}-{cpu}")


@needs_shared
@needs_llvm
@pytest.mark.parametrize(("path", "cpu"), list(kernels("opencl")))
def test_kernel_runs_right_and_assembles_alike(path, cpu, tmp_path):
    code = gfxc.compile(path.read_text(), mcpu=cpu, check=True)
    launch = read_launch(path.with_name(path.name.partition(".")[0] + ".json"))
    gfxc.run(code, launch.kernel, launch.grid, launch.block, launch.args, lds=launch.lds, timed=False)
    assert launch.expected
    assert launch.mismatches() == []

    ours, theirs = tmp_path / "ours.o", tmp_path / "theirs.o"
    ours.write_bytes(code.obj)
    llvm("llvm-mc", "-triple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-filetype=obj", "-o", theirs, stdin=code.asm)
    assert llvm("llvm-readelf", "-x", ".text", ours) == llvm("llvm-readelf", "-x", ".text", theirs)


def test_the_readme_example(tmp_path, capsys):
    code = str(tmp_path / "saxpy.hsaco")
    assert main([str(ROOT / "examples/saxpy.ll"), "-mcpu=gfx942", "-o", code]) == 0
    assert main(["run", code, str(ROOT / "examples/saxpy.json")]) == 0
    assert "1 of 1 buffers as expected" in capsys.readouterr().out


@needs_llvm
@pytest.mark.parametrize("script", ["compile_time.py", "code_quality.py", "instruction_count.py"])
def test_the_benchmarks_run(script):
    done = subprocess.run([sys.executable, ROOT / "bench" / script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1].startswith("3 cases")

"""OpenCL and HIP from clang, with the device libraries and with debug information."""

import math
import re
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, llvm, needs_llvm

import gfxc

ROCM = next(Path("/usr/lib").glob("*/amdgcn/bitcode"), None)
LIBCLC = Path("/usr/lib/clc/amdgcn-amd-amdhsa.bc")

pytestmark = needs_llvm
needs_rocm = pytest.mark.skipif(ROCM is None, reason="needs Debian's rocm-device-libs")


def opencl(source, *flags):
    command = ["clang-22", "-x", "cl", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1030", "-nogpulib", "-emit-llvm"]
    return subprocess.run(
        [*command, *flags, "-", "-o", "-"], input=source.encode(), capture_output=True, check=True
    ).stdout


@needs_rocm
@pytest.mark.parametrize("flags", ["-O0 -g -S", "-O3 -c"])
def test_example(flags, capsys):
    runpy.run_path(str(ROOT / "examples/clang_kernels.py"))["main"](ROCM, flags.split())
    distances, octaves = capsys.readouterr().out.splitlines()
    assert distances.endswith(": 343 5570 16994 km")
    assert octaves.endswith(": 1 2 4 8 16 32 64 128 45")


@needs_rocm
@pytest.mark.parametrize("opt_level", [0, 2])
def test_the_libraries_settings_are_not_read_at_run_time(opt_level):
    code = gfxc.compile(
        opencl("kernel void k(global float *x) { x[get_global_id(0)] = exp(*x); }", "-O2", "-c"),
        opt_level=opt_level,
        link=[
            path.read_bytes()
            for pattern in (
                "opencl.bc",
                "oc?l.bc",
                "oclc_*_off.bc",
                "oclc_abi_version_500.bc",
                "oclc_isa_version_1030.bc",
            )
            for path in sorted(ROCM.glob(pattern))
        ],
    )
    assert "v_exp_f32" in code.asm and not re.search(r"__oclc\w*@", code.asm)


@pytest.mark.skipif(not LIBCLC.exists(), reason="needs Debian's libclc-22")
def test_libclc():
    source = "kernel void k(global float2 *x) { x += get_local_id(0); *x = atan2(*x, erf(*x)); }"
    x = np.linspace(-9, 9, 64, dtype=np.float32)
    expected = np.arctan2(x, np.vectorize(math.erf)(x))
    gfxc.run(gfxc.compile(opencl(source, "-O2", "-c"), link=[LIBCLC.read_bytes()]), "k", (1,), (32,), [x])
    np.testing.assert_allclose(x, expected, rtol=1e-5)


LINES = """#line 1 "lines.cl"
static float root(float x) { return __builtin_amdgcn_sqrtf(x); }
kernel void k(global float *x, global int *y) {
  int lane = __builtin_amdgcn_workitem_id_x();
  x[lane] = root(x[lane]);
  y[lane] ^= 77;
}
"""


@pytest.mark.parametrize("flags", ["-O0 -c", "-O1 -S", "-O2 -c"])
def test_assembly_names_the_source_lines(flags):
    code = gfxc.compile(opencl(LINES, "-g", *flags.split()))
    for mnemonic, line in ("v_sqrt_f32", 1), ("v_xor_b32", 5):
        assert re.findall(r"; lines\.cl:(\d+)", code.asm.partition(mnemonic)[0])[-1] == str(line)
    llvm("llvm-mc", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1030", stdin=code.asm)


def test_debug_information_changes_no_code():
    plain, described = (gfxc.compile(opencl(LINES, "-O2", "-c", *flags)) for flags in ([], ["-g"]))
    assert plain.hsaco == described.hsaco and "lines.cl" not in plain.asm


@pytest.mark.parametrize("form", ["-S", "-c"])
def test_errors_name_the_source_line(form):
    source = LINES.replace("y[lane] ^= 77", '__asm volatile("v_nothing")')
    with pytest.raises(gfxc.Error, match=r"v_nothing.*\(from lines\.cl:5:3\)"):
        gfxc.compile(opencl(source, "-g", "-O1", form))

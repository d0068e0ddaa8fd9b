import gc
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT

import gfxc

LDS = """@tile = addrspace(3) global [{} x i8] undef
define amdgpu_kernel void @k(i32 %index) {{
  %place = getelementptr i8, ptr addrspace(3) @tile, i32 %index
  store volatile i8 1, ptr addrspace(3) %place
  ret void
}}
"""


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()


def test_the_manuals_examples():
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S):
        exec(example, names)
    assert list(names["data"]) == list(range(0, 128, 2))


def test_resources():
    kernel = gfxc.compile(LDS.format(40000), mcpu="gfx900").kernels["k"]
    assert (kernel.lds, kernel.scratch, kernel.spills, kernel.occupancy) == (40000, 0, 0, 4)
    assert 0 < kernel.vgprs < 8


def test_too_much_lds():
    with pytest.raises(gfxc.Error, match="70000 bytes of LDS") as refusal:
        gfxc.compile(LDS.format(70000), mcpu="gfx900", file="big.ll")
    assert (refusal.value.file, refusal.value.line) == ("big.ll", 2)


def test_forms_are_made_on_demand():
    text = "@far = external addrspace(1) global i8\n@v = addrspace(1) global ptr addrspace(1) @far"
    code = gfxc.compile(text, mcpu="gfx900", file="a.ll")
    assert code.obj is code.obj and ".quad\tfar" in code.asm
    with pytest.raises(gfxc.Error, match="a.ll: error: undefined symbol 'far'"):
        _ = code.hsaco


def test_wrong_arguments():
    with pytest.raises(TypeError, match="text"):
        gfxc.compile(ROOT, mcpu="gfx900")
    with pytest.raises(gfxc.Error, match="opt_level"):
        gfxc.compile("", mcpu="gfx900", opt_level=4)


@pytest.mark.parametrize("enabled", [True, False])
def test_threads_agree_and_leave_the_collector_as_found(enabled):
    def work(number):
        try:
            return gfxc.compile(LDS.format(64 if number % 2 else "x"), mcpu="gfx1100").hsaco
        except gfxc.Error as error:
            return str(error)

    interval = sys.getswitchinterval()
    (gc.enable if enabled else gc.disable)()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(work, range(40))) == [work(0), work(1)] * 20
        assert gc.isenabled() == enabled
    finally:
        sys.setswitchinterval(interval)
        gc.enable()


def test_imports_stay_light():
    assert not {"typing", "gfxc.api", "gfxc.target"} & set(
        python("import sys; old = set(sys.modules); import gfxc; print(*set(sys.modules) - old)")
    )
    loaded = python(f"import sys, gfxc; gfxc.compile({LDS.format(4)!r}, mcpu='gfx942').hsaco; print(*sys.modules)")
    assert not {"numpy", "yaml", "elftools", "json", "dataclasses", "argparse"} & set(loaded)


def test_subpackages_do_not_hide_the_functions():
    program = "import gfxc.cost.api, gfxc.verify.api; print(callable(gfxc.cost), callable(gfxc.verify))"
    assert python(program) == ["True", "True"]

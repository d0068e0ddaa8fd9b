"""What a host that compiles all day relies on. bench/memory_growth.py is the long run."""

import subprocess
import sys

import pytest

KERNEL = """%row{0} = type {{ float, [{0} x i32] }}
@tile{0} = addrspace(3) global [{0} x float] undef
define amdgpu_kernel void @k{0}(ptr addrspace(1) %p, i32 %n) {{
entry:
  br label %loop{0}
loop{0}:
  %i = phi i32 [ 0, %entry ], [ %next, %loop{0} ]
  %place = getelementptr %row{0}, ptr addrspace(1) %p, i32 %i
  %x = load float, ptr addrspace(1) %place
  %y = call float @llvm.exp.f32(float %x)
  store volatile float %y, ptr addrspace(3) @tile{0}
  %next = add i32 %i, {0}
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop{0}, label %end
end:
  ret void
}}
declare float @llvm.exp.f32(float)
"""

GROWTH = f"""
import gc, sys, gfxc

def blocks_after(numbers):
    for number in numbers:
        text = {KERNEL!r}.format(number)
        code = gfxc.compile(text, mcpu="gfx1100")
        assert code.hsaco and code.obj and code.asm
        try:
            gfxc.compile(text.replace("ret void", "ret"), mcpu="gfx1100")
        except gfxc.Error:
            pass
    gc.collect()
    sys._clear_type_cache()
    return sys.getallocatedblocks()

before = blocks_after(range(1001, 1041, 2))
print(blocks_after(range(1041, 1241, 2)) - before)
"""

SETTINGS = f"""
import gc, sys
gc.set_threshold(123, 4, 5)
if sys.argv[1] == "off":
    gc.disable()

def settings():
    return gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), gc.get_debug(), list(gc.callbacks)

before = settings()
import gfxc
from gfxc.cli.main import main
text = {KERNEL!r}.format(1)
open("k.ll", "w").write(text)
for use in (
    lambda: gfxc.compile(text, mcpu="gfx942").asm,
    lambda: gfxc.cost(text, mcpu="gfx942"),
    lambda: gfxc.compile_many([text, "bad"], mcpu="gfx942", jobs=1),
    lambda: gfxc.compile_many([text, "bad"], mcpu="gfx942", jobs=2),
    lambda: main(["k.ll", "-mcpu=gfx942", "-o", "k.o"]) == 0,
):
    print(bool(use()) and settings() == before)
"""


def python(program, *argv, **settings):
    command = [sys.executable, "-c", program, *argv]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **settings).stdout


def test_a_hundred_compiles_leave_fewer_than_a_hundred_objects():
    assert int(python(GROWTH)) < 100


@pytest.mark.parametrize("collector", ["on", "off"])
def test_the_collectors_settings_stay_as_found(tmp_path, collector):
    assert python(SETTINGS, collector, cwd=tmp_path).split() == ["True"] * 5

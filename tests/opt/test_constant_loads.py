"""Loads from constant variables become the numbers that they would give."""

import numpy as np
import pytest

import gfxc

TABLE = """{i8, [2 x i32], [3 x i8], [4 x i32]}
  {i8 1, [2 x i32] [i32 20, i32 30], [3 x i8] c"abc", [4 x i32] zeroinitializer}"""


def load(offset, type="i32", kind="internal addrspace(4) constant", how="load"):
    """The number that is read, and whether the code reads it at run time."""
    code = gfxc.compile(
        f"""@table = {kind} {TABLE}
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
          %place = getelementptr i8, ptr addrspace(4) @table, i32 {offset}
          %number = {how} {type}, ptr addrspace(4) %place, align 1
          store {type} %number, ptr addrspace(1) %out
          ret void
        }}""",
        mcpu="gfx942",
    )
    out = np.zeros(1, np.uint32)
    gfxc.run(code, "k", (1,), (1,), [out])
    return out[0], "table@" in code.asm


@pytest.mark.parametrize(("offset", "type", "number"), [(0, "i8", 1), (8, "i32", 30), (13, "i8", 98), (20, "float", 0)])
def test_a_whole_number_is_folded(offset, type, number):
    assert load(offset, type) == (number, False)


@pytest.mark.parametrize(("offset", "type", "number"), [(5, "i32", 30 << 24), (4, "i16", 20), (12, "i16", 0x6261)])
def test_other_shapes_are_read(offset, type, number):
    assert load(offset, type) == (number, True)


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "weak hidden addrspace(4) constant"},
        {"kind": "hidden addrspace(4) global"},
        {"kind": "hidden addrspace(4) externally_initialized constant"},
        {"how": "load volatile"},
    ],
)
def test_what_may_change_is_read(options):
    assert load(4, **options) == (20, True)


@pytest.mark.parametrize("opt_level", [0, 2])
def test_a_branch_for_another_processor_is_dropped(opt_level):
    source = """@version = linkonce_odr addrspace(4) constant i32 9006
    define i32 @dot(i32 %a) {
      %loaded = load i32, ptr addrspace(4) @version
      %version = freeze i32 %loaded
      switch i32 %version, label %old [i32 11000, label %new]
    new:
      %sum = call i32 @llvm.amdgcn.sudot4(i1 true, i32 %a, i1 true, i32 %a, i32 0, i1 false)
      ret i32 %sum
    old:
      ret i32 1234
    }"""
    assert "0x4d2" in gfxc.compile(source, mcpu="gfx906", opt_level=opt_level).asm

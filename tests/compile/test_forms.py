"""Short forms that lowering and selection should find."""

import numpy as np
import pytest
from compile_support import assert_right, function, instructions, mnemonics

import gfxc

CASES = {
    "a rotation by addition": ("%a = shl i32 %x, 13; %b = lshr i32 %x, 19; %r = add i32 %a, %b", ["v_alignbit_b32"]),
    "the high half of a load": ("%v = load i32, ptr addrspace(1) %p; %r = ashr i32 %v, 16", ["global_load_i16"]),
    "a byte of a load": (
        "%v = load i32, ptr addrspace(1) %p; %w = lshr i32 %v, 8; %r = and i32 %w, 255",
        ["global_load_u8"],
    ),
    "a volatile load stays whole": (
        "%v = load volatile i32, ptr addrspace(1) %p; %r = lshr i32 %v, 16",
        ["global_load_b32", "v_lshrrev_b32"],
    ),
    "a select of the lesser": ("%c = icmp ugt i32 %x, 9; %r = select i1 %c, i32 9, i32 %x", ["v_min_u32"]),
    "a bit that was a boolean": ("%c = trunc i32 %x to i1; %r = zext i1 %c to i32", ["v_and_b32"]),
    "a sign in a select": (
        "%c = icmp eq i32 %x, 0; %n = fneg float %f; %m = select i1 %c, float %n, float 2.0; "
        "%r = bitcast float %m to i32",
        ["v_cmp_eq_u32", "v_cndmask_b32"],
    ),
    "a rectifier": (
        "%s = fadd float %f, 1.0; %c = fcmp olt float 0.0, %s; %m = select i1 %c, float %s, float 0.0; "
        "%r = bitcast float %m to i32",
        ["v_add_f32", "v_max_f32"],
    ),
    "a negation may be a signalling NaN": (
        "%s = fsub float -0.0, %f; %c = fcmp ogt float %s, 0.0; %m = select i1 %c, float %s, float 0.0; "
        "%r = bitcast float %m to i32",
        ["v_xor_b32", "v_cmp_lt_f32", "v_cndmask_b32"],
    ),
    "a minimum with zero keeps its sign": (
        "%s = fmul float %f, 2.0; %c = fcmp olt float %s, 0.0; %m = select i1 %c, float %s, float 0.0; "
        "%r = bitcast float %m to i32",
        ["v_mul_f32", "v_cmp_gt_f32", "v_cndmask_b32"],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_short_form(name):
    body, expected = CASES[name]
    text = function("i32", "i32 %x, float %f, ptr addrspace(1) %p", body)
    assert mnemonics(text, "gfx1100") == expected
    assert_right(text, "gfx1100", runs=4)


@pytest.mark.parametrize("operation", ["udiv", "urem"])
def test_a_narrow_dividend_needs_no_wide_division(operation):
    body = "%wide = zext i32 %x to i64; %small = lshr i64 %y, 31; %odd = or i64 %small, 1; "
    body += f"%r = {operation} i64 %wide, %odd"
    text = function("i64", "i32 %x, i64 %y", body)
    assert len(instructions(text, "gfx900")) < 30
    assert_right(text, "gfx900", runs=4)


@pytest.mark.parametrize("cpu", ["gfx803", "gfx1010"])
def test_neighbours_merge_where_flat_has_no_offset(cpu):
    lines = [f"%p{i} = getelementptr inbounds i32, ptr %p, i32 {i}; %v{i} = load i32, ptr %p{i}" for i in (2, 3, 4)]
    text = function("i32", "ptr %p", "; ".join([*lines, "%s = sub i32 %v2, %v3; %r = xor i32 %s, %v4"]))
    assert len([name for name in mnemonics(text, cpu) if "load" in name]) == (1 if cpu == "gfx803" else 3)
    assert_right(text, cpu)


def test_an_estimated_division_by_an_exact_root_still_minds_denormals():
    text = """
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr float, ptr addrspace(1) %p, i32 %id
  %x = load float, ptr addrspace(1) %place
  %root = call float @llvm.sqrt.f32(float %x)
  %r = fdiv afn contract float 1.0, %root
  store float %r, ptr addrspace(1) %place
  ret void
}"""
    assert "v_sqrt_f32" not in mnemonics(text, "gfx942")
    values = np.float32([1e-45, 1e-39, 0.99, 1, 3e38, np.inf])
    expected = 1 / np.sqrt(values.astype(np.float64))
    gfxc.run(gfxc.compile(text, mcpu="gfx942"), "k", (1,), (len(values),), [values])
    assert np.allclose(values, expected, rtol=3e-7, atol=0)

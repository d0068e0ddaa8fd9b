"""Odd types and address spaces through every kind of instruction, against the interpreter."""

import re

import pytest
from compile_support import GENERATIONS, assert_right, function, instructions

import gfxc

INTEGERS = ["i2", "i17", "i33", "i65", "i96", "i256", "<3 x i1>", "<5 x i8>", "<3 x i4>", "<3 x i33>", "<2 x i128>"]
OTHERS = ["fp128", "<3 x bfloat>", "<2 x ptr addrspace(1)>", "ptr addrspace(6)", "<{i8, i32}>", "[3 x [2 x half]]"]


def processor(type):
    return GENERATIONS[(INTEGERS + OTHERS).index(type) % len(GENERATIONS)]


@pytest.mark.parametrize("type", INTEGERS)
def test_arithmetic(type):
    operands = f"{type} %a, {type} %b, {type} %c"
    bodies = [f"%r = {op} {type} %a, %b" for op in ("add", "mul", "xor")]
    bodies += [f"%r = call {type} @llvm.{name}({type} %a, {type} %b)" for name in ("smax", "sadd.sat")]
    bodies += [f"%r = call {type} @llvm.{name}({operands})" for name in ("fshl", "fshr")]
    text = "".join(function(type, operands, body, f"f{index}") for index, body in enumerate(bodies))
    assert_right(text, processor(type))


@pytest.mark.parametrize("type", INTEGERS + OTHERS)
def test_moving_values(type):
    text = function(type, f"{type} %a, {type} %b, i1 %c", f"%r = select i1 %c, {type} %a, {type} %b")
    for space in (1, 3, 5):
        pointer = f"ptr addrspace({space})"
        body = f"%r = load {type}, {pointer} %p, align 1; store {type} %a, {pointer} %p"
        text += function(type, f"{pointer} %p, {type} %a", body, f"in{space}")
    text += f"""define amdgpu_kernel void @k(i8 %pad, {type} %a, ptr addrspace(1) %p) {{
    store {type} %a, ptr addrspace(1) %p
    ret void }}"""
    assert_right(text, processor(type))


@pytest.mark.parametrize("cpu", ["gfx900", "gfx1201"])
@pytest.mark.parametrize("space", [1, 3, 4, 5])
def test_casts_to_flat_and_back(space, cpu):
    pointer = f"ptr addrspace({space})"
    body = (
        f"%f = addrspacecast {pointer} %p to ptr; %q = addrspacecast ptr %f to {pointer}; %r = load i32, {pointer} %q"
    )
    assert_right(function("i32", f"{pointer} %p", body), cpu, opt_level=0)


def test_unknown_address_spaces_are_global_memory():
    def code(space):
        pointer = f"ptr addrspace({space})"
        body = f"%a = load i32, {pointer} %p; %r = atomicrmw add {pointer} %p, i32 %a seq_cst"
        return instructions(function("i32", f"{pointer} %p", body), "gfx1030")

    assert code(99) == code(1)


GDS = """@first = addrspace(2) global i64 poison
@second = addrspace(2) global i32 poison
define i32 @f(ptr addrspace(3) %p) {
  %a = atomicrmw add ptr addrspace(2) @second, i32 1 monotonic
  %r = load volatile i32, ptr addrspace(3) %p
  ret i32 %r
}"""


def test_gds_accesses_have_its_size_in_m0():
    lines = [line for line in instructions(GDS, "gfx803") if "m0" in line or line.startswith("ds_")]
    assert re.fullmatch(
        r"s_mov_b32 m0, -1;s_mov_b32 m0, 12;ds_add\S+ .* offset:8 gds;s_mov_b32 m0, -1;ds_read_b32 v\d+, v\d+",
        ";".join(lines),
    )
    with pytest.raises(gfxc.Error, match="gfx942 has no GDS"):
        gfxc.compile(GDS, mcpu="gfx942")

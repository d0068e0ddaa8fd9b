"""One atomic for a wave, where its lanes share the address and the operand."""

import numpy as np
import pytest
from compile_support import mnemonics

import gfxc

KERNEL = """
define amdgpu_kernel void @k(ptr addrspace(1) %cell, ptr addrspace(1) %seen, {type} %operand) {{
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %takes.part = icmp {test}
  br i1 %takes.part, label %change, label %done
change:
  %old = atomicrmw {operation} ptr addrspace(1) %cell, {type} %operand syncscope("agent") monotonic, {promise}
  %place = getelementptr {type}, ptr addrspace(1) %seen, i32 %id
  store {type} %old, ptr addrspace(1) %place
  br label %done
done:
  ret void
}}
!0 = !{{}}
"""
OPERATIONS = {"add": np.add, "sub": np.subtract, "xor": np.bitwise_xor, "or": np.bitwise_or, "max": np.maximum}


def kernel(operation, type="i32", test="ugt i32 %id, 4"):
    return KERNEL.format(operation=operation, type=type, test=test, promise="!amdgpu.no.fine.grained.memory !0")


@pytest.mark.parametrize(("cpu", "type", "dtype"), [("gfx900", "i32", np.int32), ("gfx1100", "i64", np.int64)])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_each_lane_sees_what_it_would_in_turn(operation, cpu, type, dtype):
    text = kernel(operation, type)
    assert "v_mbcnt_lo_u32_b32" in mnemonics(text, cpu)
    cell, seen = np.array([5], dtype), np.zeros(30, dtype)
    gfxc.run(gfxc.compile(text, mcpu=cpu, check=True), "k", (1,), (30,), [cell, seen, dtype(9)])
    expected = OPERATIONS[operation].accumulate(np.array([5] + [9] * 25, dtype))
    assert [*seen[5:], *cell] == [*expected]


def test_a_lane_that_the_program_chose_is_left_alone():
    assert "v_mbcnt_lo_u32_b32" not in mnemonics(kernel("add", test="eq i32 %id, 0"), "gfx900")

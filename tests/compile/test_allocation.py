"""Spilling, and the audit of the registers that values are given."""

import pytest
from compile_support import assert_right, function

import gfxc
from gfxc.machine.audit import audit_assignment
from gfxc.options import Observer


def crowded(count, load_from, attributes=""):
    """A kernel whose loop carries `count` values, each of which depends on its neighbour."""
    lines = [
        f"define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(4) %in, i32 %n) {attributes} {{",
        "entry:\n%id = call i32 @llvm.amdgcn.workitem.id.x()\n%rounds = and i32 %n, 3",
    ]
    for i in range(count):
        lines.append(f"%p{i} = getelementptr [{count} x i32], ptr addrspace(4) %in, i32 {load_from}, i32 {i}")
        lines.append(f"%x{i} = load i32, ptr addrspace(4) %p{i}")
    lines.append("br label %loop\nloop:\n%i = phi i32 [0, %entry], [%next, %loop]")
    lines += [f"%y{i} = phi i32 [%x{i}, %entry], [%z{i}, %loop]" for i in range(count)]
    lines += [f"%z{i} = sub i32 %y{i}, %y{(7 * i + 1) % count}" for i in range(count)]
    lines.append("%next = add i32 %i, 1\n%more = icmp ult i32 %i, %rounds")
    lines.append("br i1 %more, label %loop, label %done\ndone:")
    for i in range(count):
        lines.append(f"%q{i} = getelementptr [{count} x i32], ptr addrspace(1) %out, i32 %id, i32 {i}")
        lines.append(f"store i32 %z{i}, ptr addrspace(1) %q{i}")
    return "\n".join([*lines, "ret void\n}"])


@pytest.mark.parametrize("cpu", ["gfx803", "gfx942", "gfx1100"])
@pytest.mark.parametrize("load_from", ["%id", "0"], ids=["vector", "scalar"])
def test_more_values_than_registers(cpu, load_from):
    text = crowded(200, load_from)
    assert gfxc.compile(text, mcpu=cpu).kernels["k"].spills > 0
    assert_right(text, cpu, runs=1)


def test_a_small_workgroup_leaves_more_registers():
    kernel = gfxc.compile(crowded(150, "%id", '"amdgpu-flat-work-group-size"="1,64"'), mcpu="gfx900").kernels["k"]
    assert (kernel.spills, kernel.scratch) == (0, 0)


def test_spare_accumulators_come_before_scratch():
    kernel = gfxc.compile(crowded(256, "%id", '"amdgpu-flat-work-group-size"="1,64"'), mcpu="gfx942").kernels["k"]
    assert kernel.agprs > 0
    assert kernel.scratch == 0


def test_the_audit_notices_two_values_in_one_register():
    from gfxc.machine.allocate import Allocator, Budget
    from gfxc.machine.ssa import VGPR

    class Saboteur(Observer):
        def after(self, name, result, symbol=""):
            if name == "allocate":
                allocator = Allocator(result, Budget(1, 1), 0)
                assert allocator.spill() and allocator.colour()
                self.before = audit_assignment(result, allocator.assignment)
                for web in allocator.assignment.webs.all:
                    if web.file == VGPR and web.register > 4:
                        web.register = 4
                self.afterwards = audit_assignment(result, allocator.assignment)

    saboteur = Saboteur()
    gfxc.compile(crowded(9, "%id"), mcpu="gfx900", observer=saboteur)
    assert saboteur.before == ""
    assert "does not find" in saboteur.afterwards


def test_a_wide_product_keeps_off_its_gathered_addend_where_that_is_a_fault():
    body = "%a = zext i64 %x to i128; %b = zext i64 %y to i128; %p = mul i128 %a, %b; %r = mul i128 %p, %p"
    assert_right(function("i128", "i64 %x, i64 %y", body), "gfx1100", mattr="+wavefrontsize64")


@pytest.mark.parametrize(("late_read", "scratch"), [("%b", 1024), ("%a", 1824)])
def test_arrays_share_scratch_if_they_are_used_in_turn(late_read, scratch):
    def fill(array, count, before, after):
        return f"""
fill.{array}:
  %i.{array} = phi i32 [0, %{before}], [%next.{array}, %fill.{array}]
  %place.{array} = getelementptr i32, ptr addrspace(5) %{array}, i32 %i.{array}
  %item.{array} = mul i32 %i.{array}, {count}
  store i32 %item.{array}, ptr addrspace(5) %place.{array}
  %next.{array} = add i32 %i.{array}, 1
  %more.{array} = icmp ule i32 %next.{array}, %index
  br i1 %more.{array}, label %fill.{array}, label %{after}
{after}:"""

    text = f"""
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {{
entry:
  %a = alloca [200 x i32], addrspace(5)
  %b = alloca [256 x i32], addrspace(5)
  %index = and i32 %n, 7
  br label %fill.a{fill("a", 3, "entry", "between")}
  %p = getelementptr i32, ptr addrspace(5) %a, i32 %index
  %x = load volatile i32, ptr addrspace(5) %p
  br label %fill.b{fill("b", 5, "between", "done")}
  %q = getelementptr i32, ptr addrspace(5) %b, i32 %index
  %y = load i32, ptr addrspace(5) %q
  %z = load i32, ptr addrspace(5) {late_read}
  %sum = add i32 %x, %y
  %r = add i32 %sum, %z
  store i32 %r, ptr addrspace(1) %out
  ret void
}}"""
    assert gfxc.compile(text, mcpu="gfx1100").kernels["k"].scratch == scratch
    assert_right(text, "gfx1100")

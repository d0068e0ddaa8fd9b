"""What a report finds, on modules where the answer is known."""

import json
import subprocess

import pytest
from report_support import GUARDED, NESTED, atomic, crowded
from support import LLVM_VERSION, SHARED, llvm, needs_llvm, needs_shared

import gfxc
from gfxc.target import timing

SIZE_256 = '"amdgpu-flat-work-group-size"="1,256"'


def only(source, mcpu="gfx900", **options):
    (function,) = gfxc.report(source, mcpu=mcpu, **options).functions.values()
    return function


@pytest.mark.parametrize("mcpu", ["gfx600", "gfx803", "gfx908", "gfx942", "gfx1030", "gfx1200"])
def test_figures_and_listing_are_those_of_a_plain_compile(mcpu):
    code = gfxc.compile(crowded(20), mcpu=mcpu)
    result = gfxc.report(crowded(20), mcpu=mcpu, compare=code.hsaco, advice=False)
    ours, decoded, used = result.functions["crowded"], result.other.functions["crowded"], code.kernels["crowded"]
    for each in (ours, decoded):
        found = (each.vgprs, each.sgprs, each.scratch, each.vgpr_spills, each.occupancy.waves)
        assert found == (used.vgprs, used.sgprs, used.scratch, used.spills, used.occupancy)
    assert [(line.offset, line.text) for line in ours.assembly] == [(e.offset, e.text) for e in decoded.assembly]


def test_registers_limit_occupancy():
    occupancy = only(crowded(17, SIZE_256)).occupancy
    assert (occupancy.waves, occupancy.limited_by) == (3, ["VGPRs"])
    assert [limit.target for limit in occupancy.limits] == [64, None, None]


@pytest.mark.parametrize(("size", "waves"), [(20000, 3), (16384, 4), (16385, 3)])
def test_lds_limits_occupancy(size, waves):
    source = crowded(1, SIZE_256, "store volatile i8 0, ptr addrspace(3) @tile")
    occupancy = only(source + f"@tile = addrspace(3) global [{size} x i8] poison").occupancy
    assert (occupancy.waves, occupancy.limited_by) == (waves, ["LDS"])
    assert occupancy.limits[2].target == 65536 // (waves + 1)


def test_workgroup_size_limits_occupancy():
    occupancy = only(crowded(1, '"amdgpu-flat-work-group-size"="1024,1024"')).occupancy
    assert (occupancy.waves, occupancy.limited_by) == (8, ["workgroup size"])


def test_values_at_the_peak_have_names_and_lines():
    pressure = only(crowded(10), file="k.ll").pressure[0]
    live = {each.place.name: (each.registers, each.place.where) for each in pressure.live_at_peak}
    assert [live[f"%v{n}"] for n in range(10)] == [(4, f"k.ll:{5 + n}") for n in range(10)]
    assert (
        sum(each.registers for each in pressure.live_at_peak) == pressure.peak == max(pressure.profile) == 41
    )  # one is the offset


@pytest.mark.parametrize(
    ("vectors", "attributes", "cause", "advice"),
    [
        (20, "", "states no workgroup size below 1024, which leaves a wave 64 VGPRs", "at most 512 work-items"),
        (35, '"amdgpu-flat-work-group-size"="1,512"', "workgroups of 512 work-items leave a wave 128", "at most 256"),
        (20, SIZE_256 + ' "amdgpu-waves-per-eu"="8"', "asks for 8 waves on a SIMD, which leaves a wave 32", "Remove"),
    ],
)
def test_spills_have_a_cause_and_a_cure(vectors, attributes, cause, advice):
    function = only(crowded(vectors, attributes))
    assert cause in function.spill_cause
    assert sum(each.registers for each in function.spills) >= function.vgpr_spills > 0
    assert all(each.place.name.startswith("%v") and "are wanted" in each.cause for each in function.spills)
    assert advice in function.advice[0].change
    assert f"spills go from {function.vgpr_spills} to 0" in function.advice[0].effect


def test_no_advice_where_none_works():
    function = only(crowded(66, SIZE_256))
    assert function.spill_cause == "gfx900 can address only 256 VGPRs"
    assert function.advice == only(GUARDED).advice == []


def test_a_call_causes_spills():
    function = only(crowded(10, between="%result = call i32 @helper()"), advice=False)
    assert function.spills and all(each.cause.startswith("live across %result") for each in function.spills)


@needs_shared
def test_stating_the_workgroup_size_cures_tile_accumulators():
    source = (SHARED / "kernels/reported/tile_accumulators.ll").read_text()
    function = only(source, "gfx908")
    assert SIZE_256 in function.advice[0].change
    assert "%acc7" in [each.place.name for each in function.spills]
    assert gfxc.compile(source.replace(") #0 {", f") {SIZE_256} {{"), mcpu="gfx908").kernels[function.name].spills == 0


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx942", "gfx1100", "gfx1200"])
def test_waits_name_their_loads(mcpu):
    waits = only(GUARDED, mcpu).waits
    assert all(wait.awaits for wait in waits)
    assert waits[0].awaits[0].text.startswith("s_load")
    assert [line.place.name for line in waits[-1].awaits] == ["%x"]


def test_a_partial_wait_names_only_the_older_load():
    source = """define amdgpu_kernel void @k(ptr addrspace(1) %a, ptr addrspace(1) %b) {
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %p = getelementptr i32, ptr addrspace(1) %a, i32 %id
      %q = getelementptr i32, ptr addrspace(1) %b, i32 %id
      %first = load i32, ptr addrspace(1) %p
      %second = load i32, ptr addrspace(1) %q
      %slow = udiv i32 1000, %first
      %sum = xor i32 %slow, %second
      store i32 %sum, ptr addrspace(1) %p
      ret void
    }"""
    waits = {wait.line.text: [line.place.name for line in wait.awaits] for wait in only(source).waits}
    assert (waits["s_waitcnt vmcnt(1)"], waits["s_waitcnt vmcnt(0)"]) == (["%first"], ["%second"])


@pytest.mark.parametrize(
    ("mcpu", "operation", "operand", "cause", "marks"),
    [
        ("gfx942", "nand", "i32", "no such instruction", []),
        ("gfx908", "fadd", "float", "its result is used", []),
        ("gfx900", "max", "i32", "fine-grained or remote", ["no.remote.memory"]),
        ("gfx90a", "fadd", "float", "flushes denormals", ["no.fine.grained.memory", "ignore.denormal.mode"]),
    ],
)
def test_atomic_loops_have_a_cause(mcpu, operation, operand, cause, marks):
    function = only(atomic(operation, operand), mcpu)
    (loop,) = function.atomic_loops
    assert loop.place.name == "%old" and cause in loop.cause
    assert len(function.advice) == bool(marks)
    if marks:
        assert all(mark in function.advice[0].change for mark in marks)
        marked = atomic(operation, operand, "".join(f", !amdgpu.{mark} !0" for mark in marks))
        assert "cmpswap" not in gfxc.compile(marked, mcpu=mcpu).asm
        assert only(marked, mcpu).atomic_loops == []


def test_only_divergent_branches_are_listed():
    (branch,) = only(GUARDED).divergent_branches
    assert (branch.place.line, branch.origin.name, branch.cause) == (7, "%id", "the work-item's id")
    assert not branch.leaves_loop
    assert only(NESTED).divergent_branches == []
    exits = only(NESTED.replace("%j.next, %steps", "%j.next, %id")).divergent_branches
    assert [(each.leaves_loop, each.place.text) for each in exits] == [
        (True, "br i1 %again, label %inner, label %latch")
    ]


def test_loops_have_a_mix_and_cycles():
    outer, inner = only(NESTED).loops
    assert (outer.depth, inner.depth) == (1, 2)
    assert (inner.mix["transcendental"], inner.mix.get("memory"), outer.mix["memory"]) == (1, None, 2)
    assert inner.cycles == 16 + 4 * (inner.instructions - 1) + timing.TAKEN_BRANCH
    assert outer.cycles > timing.VECTOR_MEMORY_LATENCY > outer.cycles_shared >= inner.cycles_shared >= 16


def test_a_launch_counts_executions_and_adds_its_lds(tmp_path):
    args = [{"buffer": "float32", "count": 128}, {"scalar": "int32", "value": 3}, {"scalar": "int32", "value": 50}]
    launch = tmp_path / "launch.json"
    launch.write_text(json.dumps({"kernel": "nested", "grid": [2], "block": [128], "lds": 32768, "args": args}))
    function = only(NESTED, launch=launch)
    assert (function.run.hot[0].place.name, function.run.hot[0].executions) == ("%y", 4 * 3 * 50)
    assert sum(line.executions for line in function.assembly) == function.run.instructions
    assert (function.occupancy.waves, function.occupancy.limited_by) == (1, ["LDS"])


def test_inlined_code_leads_back_to_its_own_function_and_file():
    library = "define float @twice(float %x) alwaysinline {\n  %sum = fadd float %x, %x\n  ret float %sum\n}"
    source = GUARDED.replace("afn float @llvm.sqrt.f32", "float @twice") + "declare float @twice(float)"
    function = only(source, link=iter([(library, "lib.ll")]))
    (place,) = [line.place for line in function.assembly if line.text.startswith("v_add_f32")]
    assert (place.name, place.function, place.where) == ("%sum", "twice", "lib.ll:2")
    assert place in function.ir


@needs_llvm
def test_bitcode_is_linked_to_its_instructions():
    command = [f"opt-{LLVM_VERSION}", "-"]
    bitcode = subprocess.run(command, input=atomic("max", "i32").encode(), capture_output=True, check=True).stdout
    function = only(bitcode)
    assert [each.place.name for each in function.atomic_loops] == ["%old"]
    assert function.advice[0].effect == "compare-and-swap loops go from 1 to 0"


@needs_llvm
def test_llvms_code_is_compared(tmp_path):
    llvm("llc", "-mcpu=gfx900", "-filetype=obj", "-o", tmp_path / "llvm.o", stdin=NESTED)
    result = gfxc.report(NESTED, mcpu="gfx900", compare=(tmp_path / "llvm.o").read_bytes(), compare_file="llvm.o")
    theirs = result.other.functions["nested"]
    assert [loop.depth for loop in theirs.loops] == [1, 2]
    assert any(line.text.startswith("global_load") for wait in theirs.waits for line in wait.awaits)
    assert "llvm.o for gfx900" in str(result)

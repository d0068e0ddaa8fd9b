"""What the optimiser does to raw IR, and what it must leave alone."""

import pytest
from opt_support import instructions, prepared

from gfxc.ir import opcodes as ir

BARRIER = 'fence syncscope("workgroup") acq_rel'


def kernel(body, arguments="ptr noalias %out, ptr noalias %in, i32 %n"):
    return prepared(f"""define amdgpu_kernel void @k({arguments}) "amdgpu-flat-work-group-size"="1,64" {{
    entry:
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      {body}
      ret void
    }}""")


def loop(limit, body, options=""):
    return f"""br label %test
    test:
      %i = phi i32 [0, %entry], [%next, %body]
      %next = add nsw i32 %i, 1
      %more = icmp slt i32 %i, {limit}
      br i1 %more, label %body, label %done
    body:
      {body}
      br label %test{options}
    done:"""


FILL = "%place = getelementptr i32, ptr %out, i32 %i\n store i32 %lane, ptr %place"


@pytest.mark.parametrize(
    "between, arguments, loads",
    [
        ("store i32 1, ptr %out", "ptr noalias %out, ptr %in", 1),
        ("store i32 1, ptr %out", "ptr %out, ptr %in", 2),
        ("%p = getelementptr i8, ptr %in, i32 4\n store i32 1, ptr %p", "ptr %out, ptr %in", 1),
        ("%p = getelementptr i8, ptr %in, i32 3\n store i8 1, ptr %p", "ptr %out, ptr %in", 2),
        (BARRIER, "ptr noalias %out, ptr noalias %in", 2),
    ],
)
def test_a_load_is_reused_unless_memory_may_have_changed(between, arguments, loads):
    body = f"%a = load i32, ptr %in\n {between}\n %b = load i32, ptr %in\n %c = mul i32 %a, %b\n store i32 %c, ptr %out"
    assert len(instructions(kernel(body, arguments), ir.LOAD)) == loads


@pytest.mark.parametrize("between, stores", [("", 1), (BARRIER, 2), ("%seen = load volatile i32, ptr %out", 2)])
def test_an_overwritten_store_goes_unless_it_may_be_seen(between, stores):
    module = kernel(f"store i32 1, ptr %out\n {between}\n store i32 2, ptr %out")
    assert len(instructions(module, ir.STORE)) == stores


def test_a_short_loop_is_unrolled_and_its_addresses_differ_by_constants():
    module = kernel(loop(8, FILL))
    assert len(module.functions[0].body) == 1
    assert [step.args[1].imm for step in instructions(module, ir.GEP)] == list(range(4, 32, 4))


def test_a_long_loop_is_unrolled_by_a_factor_of_its_count():
    stores = len(instructions(kernel(loop(1000, FILL)), ir.STORE))
    assert 1 < stores < 1000 and 1000 % stores == 0


def test_metadata_can_forbid_unrolling():
    text = f"""define void @f(ptr %out, i32 %lane) {{
    entry:
      {loop(8, FILL, ", !llvm.loop !0")}
      ret void
    }}
    !0 = distinct !{{!0, !1}}
    !1 = !{{!"llvm.loop.unroll.disable"}}"""
    assert len(instructions(prepared(text), ir.STORE)) == 1


def test_a_loop_is_tested_at_its_bottom_and_an_invariant_load_precedes_it():
    module = kernel(loop("%n", "%x = load i32, ptr %in\n" + FILL.replace("%lane", "%x")))
    (load,), (store,) = instructions(module, ir.LOAD), instructions(module, ir.STORE)
    assert store.block.loop.header is store.block.loop.latch
    assert load.block is store.block.loop.preheader


def test_unrolling_frees_an_array_from_memory():
    fill = "%place = getelementptr i32, ptr %array, i32 %i\n store i32 %i, ptr %place"
    read = "%last = getelementptr i32, ptr %array, i32 39\n %x = load i32, ptr %last\n store i32 %x, ptr %out"
    module = kernel(f"%array = alloca [40 x i32]\n {loop(40, fill)}\n {read}")
    assert [store.args[0].imm for store in instructions(module, ir.STORE)] == [39]


@pytest.mark.parametrize("limit, blocks", [(64, 1), (63, 3)])
def test_the_workgroup_size_decides_comparisons(limit, blocks):
    guard = f"%inside = icmp slt i32 %lane, {limit}\n br i1 %inside, label %then, label %done\n then:"
    assert len(kernel(f"{guard}\n store i32 1, ptr %out\n br label %done\n done:").functions[0].body) == blocks


@pytest.mark.parametrize("between, sinks", [("", True), (BARRIER, False)])
def test_work_sinks_into_the_branch_that_needs_it_if_its_loads_can_follow(between, sinks):
    module = kernel(f"""%x = load i32, ptr %in
      {between}
      %y = mul i32 %x, %n
      %first = icmp eq i32 %lane, 0
      br i1 %first, label %then, label %done
    then:
      store i32 %y, ptr %out
      br label %done
    done:""")
    homes = {value.block.name for value in instructions(module) if value.op in (ir.LOAD, ir.MUL)}
    assert homes == {"then" if sinks else "entry"}


@pytest.mark.parametrize("flag, steps", [("nsw", 2), ("", 1)])
def test_an_index_is_split_by_uniformity_only_if_it_cannot_wrap(flag, steps):
    module = kernel(f"%i = add {flag} i32 %lane, %n\n {FILL}")
    assert len(instructions(module, ir.GEP)) == steps

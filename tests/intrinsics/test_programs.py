"""Small kernels whose results are known, for what takes more than one instruction."""

import numpy as np
import pytest
from emulate_support import assembled

import gfxc
from gfxc.target.processors import Target

CPUS = ["gfx803", "gfx942", "gfx1030", "gfx1201"]
IDS = np.arange(64, dtype=np.int32)
RESOURCE = "call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1"


def run(body, cpu, memory=None, functions="", width=1):
    """`body` makes %result, of `width` dwords, from %id, %memory and the scalar %five."""
    text = f"""{functions}
    define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %memory, i32 %five) {{
    entry:
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      {body}
      %mine = getelementptr [{width} x i32], ptr addrspace(1) %out, i32 %id
      store {"i32" if width == 1 else f"<{width} x float>"} %result, ptr addrspace(1) %mine
      ret void
    }}"""
    code = gfxc.compile(text, mcpu=cpu, check=True)
    out = np.zeros(64 * width, np.int32 if width == 1 else np.float32)
    gfxc.run(code, "k", (1,), (64,), [out, IDS.copy() if memory is None else memory, np.int32(5)], timed=False)
    return out, code.asm


def by_wave(values, cpu):
    return values.reshape(-1, Target(cpu).wave_size)


@pytest.mark.parametrize("cpu", CPUS)
def test_a_resource_and_a_scalar_offset_may_differ_between_lanes(cpu):
    memory = np.arange(100, 200, dtype=np.int32)
    body = f"""%row = urem i32 %id, 3
      %base = getelementptr [16 x i32], ptr addrspace(1) %memory, i32 %row
      %resource = {RESOURCE}(ptr addrspace(1) %base, i16 0, i64 256, i32 159744)
      %step = and i32 %id, 4
      %result = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %resource, i32 8, i32 %step, i32 0)"""
    assert (run(body, cpu, memory)[0] == 102 + IDS % 3 * 16 + (IDS & 4) // 4).all()


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("row", ["0", "%odd"])
def test_fat_pointers_load_store_and_add_within_their_range(cpu, row):
    memory = np.arange(200, dtype=np.int32)
    body = f"""%odd = and i32 %id, 1
      %base = getelementptr [100 x i32], ptr addrspace(1) %memory, i32 {row}
      %resource = {RESOURCE}(ptr addrspace(1) %base, i16 0, i64 160, i32 159744)
      %start = addrspacecast ptr addrspace(8) %resource to ptr addrspace(7)
      %own = getelementptr i32, ptr addrspace(7) %start, i32 %id
      %next = getelementptr i32, ptr addrspace(7) %own, i32 2
      %loaded = load i32, ptr addrspace(7) %next
      store i32 7, ptr addrspace(7) %next
      %old = atomicrmw add ptr addrspace(7) %next, i32 %id monotonic
      %result = add i32 %loaded, %old"""
    out, asm = run(body, cpu, memory)
    places = IDS + 2 + (100 * (IDS & 1) if row != "0" else 0)
    assert (out == np.where(IDS < 38, places + 7, 0)).all()
    expected = np.arange(200)
    expected[places[:38]] = 7 + IDS[:38]
    assert (memory == expected).all()
    assert ("v_readfirstlane" in asm) == (row != "0")


@pytest.mark.parametrize(("cpu", "format"), [("gfx600", 3), ("gfx900", 3), ("gfx1030", 14), ("gfx1201", 14)])
def test_a_typed_load_has_its_own_format(cpu, format):
    memory = np.arange(128, dtype=np.uint8)
    body = f"""%resource = {RESOURCE}(ptr addrspace(1) %memory, i16 0, i64 128, i32 159744)
      %offset = shl i32 %id, 1
      %result = call <4 x float> @llvm.amdgcn.raw.ptr.tbuffer.load.v4f32(
          ptr addrspace(8) %resource, i32 %offset, i32 0, i32 {format}, i32 0)"""
    out = run(body, cpu, memory, width=4)[0].reshape(64, 4)
    assert (out[:, :2] == (memory.reshape(64, 2) / 255).astype(np.float32)).all() and not out[:, 2:].any()


IN_A_BRANCH = """%rest = urem i32 %id, 3
      %kept = mul i32 %id, 7
      %on = icmp ne i32 %rest, 0
      br i1 %on, label %then, label %else
    then:
      {}
      br label %join
    else:
      %other = call i32 @llvm.amdgcn.mbcnt.lo(i32 0, i32 %kept)
      store volatile i32 0, ptr addrspace(1) %memory
      br label %join
    join:
      %result = phi i32 [%value, %then], [%other, %else]"""
IS_ON = IDS % 3 != 0


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(("name", "reduce"), [("add", np.add), ("min", np.minimum), ("xor", np.bitwise_xor)])
def test_wave_reductions_take_the_active_lanes(cpu, name, reduce):
    out = run(IN_A_BRANCH.format(f"%value = call i32 @llvm.amdgcn.wave.reduce.{name}.i32(i32 %id, i32 0)"), cpu)[0]
    for ids, found in zip(by_wave(IDS, cpu), by_wave(out, cpu), strict=True):
        assert (found == np.where(IS_ON[ids], reduce.reduce(ids[IS_ON[ids]]), 7 * ids)).all()


SCAN = """%x = call i32 @llvm.amdgcn.set.inactive.i32(i32 %id, i32 1000)
      %a = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 273, i32 15, i32 15, i1 0)
      %b = add i32 %x, %a
      %c = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %b, i32 274, i32 15, i32 15, i1 1)
      %d = add i32 %b, %c
      %value = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %d)"""


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("is_called", [False, True])
def test_whole_wave_code_sees_inactive_lanes_and_leaves_their_values(cpu, is_called):
    function = f"define i32 @scan(i32 %id) noinline {{\n{SCAN}\nret i32 %value\n}}" * is_called
    out = run(IN_A_BRANCH.format("%value = call i32 @scan(i32 %id)" if is_called else SCAN), cpu, None, function)[0]
    rows = np.where(IS_ON, IDS, 1000).reshape(4, 16)
    sums = np.array([np.convolve(row, [1] * 4)[:16] for row in rows]).ravel()
    assert (out == np.where(IS_ON, sums, 7 * IDS)).all()


@pytest.mark.parametrize("cpu", CPUS)
def test_a_move_between_lanes_joins_its_reader(cpu):
    body = """%moved = call i32 @llvm.amdgcn.update.dpp.i32(i32 poison, i32 %id, i32 177, i32 15, i32 15, i1 0)
      %scaled = mul i32 %id, 100
      %result = xor i32 %scaled, %moved"""
    out, asm = run(body, cpu)
    assert (out == IDS * 100 ^ IDS ^ 1).all() and "v_xor_b32_dpp" in asm


@pytest.mark.parametrize("cpu", CPUS)
def test_a_lane_number_need_only_agree_where_it_is_used(cpu):
    body = """%lane = and i32 %id, 1
      br label %loop
    loop:
      %count = phi i32 [0, %entry], [%next, %latch]
      %sum = phi i32 [0, %entry], [%result, %latch]
      %mine.now = icmp eq i32 %lane, %count
      br i1 %mine.now, label %read, label %latch
    read:
      %read.id = call i32 @llvm.amdgcn.readlane.i32(i32 %id, i32 %lane)
      br label %latch
    latch:
      %result = phi i32 [%sum, %loop], [%read.id, %read]
      %next = add i32 %count, 1
      %again = icmp ult i32 %next, %five
      br i1 %again, label %loop, label %done
    done:"""
    assert (run(body, cpu)[0] == IDS & (1 | -Target(cpu).wave_size)).all()


@pytest.mark.parametrize("cpu", ["gfx700", "gfx900", "gfx1100"])
def test_lds_works_after_writelane_has_used_m0(cpu):
    body = """%cell = getelementptr i32, ptr addrspace(3) @cells, i32 %id
      %value = mul i32 %five, 100
      %written = call i32 @llvm.amdgcn.writelane.i32(i32 %value, i32 %five, i32 %id)
      store volatile i32 %written, ptr addrspace(3) %cell
      %result = load volatile i32, ptr addrspace(3) %cell"""
    out = run(body, cpu, None, "@cells = addrspace(3) global [64 x i32] poison")[0]
    assert (out == np.where(IDS % Target(cpu).wave_size == 5, 500, IDS)).all()


@pytest.mark.parametrize("cpu", ["gfx908", "gfx90a", "gfx950"])
def test_a_loop_accumulates_matrices_in_place(cpu):
    product = "call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float 3.0, float %b, <16 x float>"
    body = f"""%b = uitofp i32 %five to float
      br label %loop
    loop:
      %count = phi i32 [0, %entry], [%next, %loop]
      %sum = phi <16 x float> [zeroinitializer, %entry], [%result, %loop]
      %half = {product} %sum, i32 0, i32 0, i32 0)
      %result = {product} %half, i32 0, i32 0, i32 0)
      %next = add i32 %count, 1
      %again = icmp ult i32 %next, %five
      br i1 %again, label %loop, label %done
    done:"""
    out, asm = run(body, cpu, width=16)
    assert (out == 5 * 2 * 2 * 15).all()
    loop = asm[asm.index("v_mfma") : asm.index("s_cbranch", asm.index("v_mfma"))]
    assert "v_mov" not in loop and loop.count("v_accvgpr") == (16 if cpu == "gfx908" else 0)


def test_a_scaled_product_takes_each_exponent_from_its_byte():
    ones = "<8 x i32> splat (i32 943208504)"  # 1.0 as fp8, four times
    body = f"""%result = call <4 x float> @llvm.amdgcn.mfma.scale.f32.16x16x128.f8f6f4.v8i32.v8i32(
        {ones}, {ones}, <4 x float> splat (float 1.0), i32 0, i32 0, i32 1, i32 32768, i32 2, i32 8519680)"""
    assert (run(body, "gfx950", width=4)[0] == 128 * 2 * 8 + 1).all()


@pytest.mark.parametrize("cpu", ["gfx90a", "gfx942"])
@pytest.mark.parametrize("preloads", [True, False])
def test_preloaded_arguments_arrive_with_either_firmware(cpu, preloads):
    text = """
    define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, i8 inreg %a, i16 inreg %b, i32 inreg %c, i32 %d) {
      %wide.a = zext i8 %a to i32
      %wide.b = zext i16 %b to i32
      %ab = add i32 %wide.a, %wide.b
      %cd = add i32 %c, %d
      %sum = add i32 %ab, %cd
      store i32 %sum, ptr addrspace(1) %out
      ret void
    }"""
    asm = gfxc.compile(text, mcpu=cpu).asm
    assert "kernarg_preload_length 4" in asm
    code = assembled(asm if preloads else asm.replace("kernarg_preload_length 4", "kernarg_preload_length 0"), cpu)
    out = np.zeros(1, np.int32)
    gfxc.run(code, "k", (1,), (1,), [out, np.uint8(1), np.uint16(20), np.int32(300), np.int32(4000)])
    assert out[0] == 4321


@pytest.mark.parametrize("cpu", ["gfx803", "gfx942", "gfx1100"])
def test_only_a_wave_that_reaches_a_trap_traps(cpu):
    body = """%bad = icmp eq i32 %id, {}
      br i1 %bad, label %trap, label %done
    trap:
      call void @llvm.trap()
      unreachable
    done:
      %result = add i32 %id, 0"""
    assert (run(body.format(99), cpu)[0] == IDS).all()
    with pytest.raises(gfxc.Error, match="the wave traps"):
        run(body.format(9), cpu)


@pytest.mark.parametrize("cpu", ["gfx600", "gfx1030", "gfx1100", "gfx1201"])
def test_the_cycle_counter_rises_and_exec_can_be_read(cpu):
    body = """%before = call i64 @llvm.readcyclecounter()
      %exec = call i32 @llvm.read_register.i32(metadata !0)
      call void @llvm.amdgcn.s.barrier()
      %after = call i64 @llvm.readcyclecounter()
      store volatile i64 %before, ptr addrspace(1) %memory
      %second = getelementptr i64, ptr addrspace(1) %memory, i32 1
      store volatile i64 %after, ptr addrspace(1) %second
      %result = add i32 %exec, 0"""
    times = np.zeros(2, np.int64)
    assert (run(body, cpu, times, '!0 = !{!"exec_lo"}')[0] == -1).all() and times[1] > times[0]

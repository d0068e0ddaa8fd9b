"""Waits for memory operations. In each case a plus marks what the passes must add."""

import re

import pytest
from waits_support import assert_adds, assert_needed, faults, finished

import gfxc

LOAD_1 = "global_load_dword v1, v[8:9], off"
LOAD_2 = "global_load_dword v2, v[8:9], off"
USE_1 = "v_mov_b32 v7, v1"
USE_2 = "v_mov_b32 v7, v2"
SCALAR_LOAD = "s_load_dword s4, s[0:1], 0x0"

NEEDED = {
    "loads finish in order": (
        "gfx900", f"{LOAD_1}; {LOAD_2}; +s_waitcnt vmcnt(1); {USE_1}; +s_waitcnt vmcnt(0); {USE_2}"),
    "one wait covers older loads": ("gfx900", f"{LOAD_1}; {LOAD_2}; +s_waitcnt vmcnt(0); {USE_2}; {USE_1}"),
    "an unrelated register": ("gfx900", f"{LOAD_1}; {USE_2}"),
    "part of a tuple": ("gfx900", f"global_load_dwordx4 v[0:3], v[8:9], off; +s_waitcnt vmcnt(0); {USE_2}"),
    "an overwrite": ("gfx900", f"{LOAD_1}; +s_waitcnt vmcnt(0); v_mov_b32 v1, 0"),
    "an overwrite by a like load": ("gfx900", f"{LOAD_1}; {LOAD_1}"),
    "which gfx12 does not order": ("gfx1200", f"{LOAD_1}; +s_wait_loadcnt 0; {LOAD_1}"),
    "an overwrite from LDS": ("gfx900", f"{LOAD_1}; +s_waitcnt vmcnt(0); ds_read_b32 v1, v0"),
    "the last VGPR": ("gfx900", "ds_read_b32 v255, v0; +s_waitcnt lgkmcnt(0); v_mov_b32 v0, v255"),
    "an AGPR": ("gfx90a", f"ds_read_b32 a1, v0; {USE_1}; +s_waitcnt lgkmcnt(0); v_accvgpr_read_b32 v0, a1"),
    "a high SGPR": ("gfx900", "s_load_dwordx8 s[92:99], s[0:1], 0x0; +s_waitcnt lgkmcnt(0); s_mov_b32 s0, s99"),
    "stores share the counter": (
        "gfx900 xnack-", f"{LOAD_1}; global_store_dword v[8:9], v0, off; +s_waitcnt vmcnt(1); {USE_1}"),
    "stores have their own": ("gfx1030", f"{LOAD_1}; global_store_dword v[8:9], v0, off; +s_waitcnt vmcnt(0); {USE_1}"),
    "scalar loads finish in any order": (
        "gfx900", f"{SCALAR_LOAD}; s_load_dword s5, s[0:1], 0x4; +s_waitcnt lgkmcnt(0); s_mov_b32 s0, s4"),
    "and spoil the count of LDS": (
        "gfx900", f"ds_read_b32 v1, v0; {SCALAR_LOAD}; ds_read_b32 v2, v0; +s_waitcnt lgkmcnt(0); {USE_1}"),
    "but not on gfx12": (
        "gfx1200", f"ds_read_b32 v1, v0; {SCALAR_LOAD}; ds_read_b32 v2, v0; +s_wait_dscnt 1; {USE_1};"
        "+s_wait_kmcnt 0; s_mov_b32 s0, s4"),
    "a flat load is on two counters": (
        "gfx900", f"flat_load_dword v1, v[8:9]; {LOAD_2}; +s_waitcnt vmcnt(0) lgkmcnt(0); {USE_1}"),
    "which gfx12 awaits together": ("gfx1200", f"flat_load_dword v1, v[8:9]; +s_wait_loadcnt_dscnt 0; {USE_1}"),
    "gfx6 reads a store's data late": (
        "gfx600", "buffer_store_dword v1, off, s[0:3], 0; +s_waitcnt expcnt(0); v_mov_b32 v1, 0"),
    "the path with the fewest loads": (
        "gfx900", f"{LOAD_1}; s_cbranch_scc0 end; {LOAD_2}; end: ; +s_waitcnt vmcnt(0); {USE_1}"),
    "a load on one path": ("gfx900", f"s_cbranch_scc0 end; {LOAD_1}; end: ; +s_waitcnt vmcnt(0); {USE_1}"),
    "a load from the last round": (
        "gfx900", f"top: ; +s_waitcnt vmcnt(1); {USE_1}; {LOAD_1}; {LOAD_2}; s_cbranch_scc0 top"),
    "half of VCC leaves VCCZ stale": (
        "gfx900", "s_mov_b32 vcc_lo, 0; +s_mov_b64 vcc, vcc; s_cbranch_vccz end; end: s_endpgm"),
    "a scalar load spoils VCCZ": (
        "gfx700", f"{SCALAR_LOAD}; s_mov_b64 vcc, 0; +s_waitcnt lgkmcnt(0); +s_mov_b64 vcc, vcc; s_cbranch_vccz end;"
        "end: s_endpgm"),
}  # fmt: skip


@pytest.mark.parametrize("name", NEEDED)
def test_needed(name):
    cpu, marked = NEEDED[name]
    assert_needed(marked, cpu)


def test_a_count_stays_within_the_counter():
    others = "; ".join(f"ds_read_b32 v{number}, v0" for number in range(10, 30))
    assert_adds(f"ds_read_b32 v1, v0; {others}; +s_waitcnt lgkmcnt(14); {USE_1}", "gfx900")


def test_a_wait_in_the_code_is_kept_and_joined():
    body = f"{LOAD_1}; ds_read_b32 v2, v0; s_waitcnt lgkmcnt(0); {USE_1}; {USE_2}"
    assert finished(body, "gfx900") == body.replace("lgkmcnt", "vmcnt(0) lgkmcnt")


def test_a_weak_wait_is_a_fault():
    (fault,) = faults(f"{LOAD_1}; {LOAD_2}; s_waitcnt vmcnt(1); {USE_2}", "gfx900")
    assert (fault.first.dst, fault.second.src) == ([258], [258])


def test_barriers_drain_the_counters_before_gfx90a():
    assert_adds(f"{LOAD_1}; +s_waitcnt vmcnt(0); s_barrier", "gfx900")
    assert_adds(f"{LOAD_1}; s_barrier", "gfx90a")


def test_a_missing_fence_is_not_the_compilers_fault():
    assert_needed("ds_write_b32 v0, v1; s_barrier", "gfx1100")


def test_a_store_does_not_overtake_a_scalar_load():
    assert_adds(f"{SCALAR_LOAD}; +s_waitcnt lgkmcnt(0); global_store_dword v[8:9], v0, off", "gfx900")


def test_lds_is_read_after_a_load_into_it():
    assert_adds("global_load_lds_dword v[8:9], off; +s_waitcnt vmcnt(0); ds_read_b32 v1, v0", "gfx942")


def test_a_function_waits_on_entry_and_before_it_returns():
    marked = f"+s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0); {USE_2}; {LOAD_1}; +s_waitcnt vmcnt(0); s_setpc_b64 s[30:31]"
    assert_needed(marked, "gfx900", is_kernel=False)


def test_a_callee_waits_for_its_caller():
    assert_needed(f"{LOAD_1}; s_swappc_b64 s[30:31], s[4:5]; {USE_1}", "gfx900")


def test_a_loop_does_not_wait_on_every_round():
    assert_adds(f"{LOAD_1}; +s_waitcnt vmcnt(0); top: {USE_1}; s_cbranch_scc0 top", "gfx900", opt_level=2)


def test_an_address_from_the_program_counter_allows_for_added_waits():
    body = "s_getpc_b64 s[0:1]; s_add_u32 s4, s0, f@rel32@lo+4"
    assert finished(f"s_load_dword s4, s[2:3], 0x0; {body}", "gfx900").endswith("f@rel32@lo+8")


ASYNC_LOOP = """
define amdgpu_kernel void @k(ptr addrspace(1) %from, ptr addrspace(3) %to, i32 %count) {{
entry:
  br label %loop
loop:
  %round = phi i32 [0, %entry], [%next, %loop]
  call void @llvm.amdgcn.global.load.async.lds(ptr addrspace(1) %from, ptr addrspace(3) %to, i32 4, i32 0, i32 0)
  call void @llvm.amdgcn.global.load.async.lds(ptr addrspace(1) %from, ptr addrspace(3) %to, i32 4, i32 4, i32 0)
  call void @llvm.amdgcn.asyncmark()
  call void @llvm.amdgcn.wait.asyncmark(i16 {marks})
  fence syncscope("workgroup") release
  %value = load volatile i32, ptr addrspace(3) %to
  %next = add i32 %round, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %end
end:
  ret void
}}
"""


@pytest.mark.parametrize("marks, count", [(0, 0), (1, 2), (3, 6), (100, 14)])
def test_asynchronous_loads_are_awaited_by_their_marks(marks, count):
    assembly = gfxc.compile(ASYNC_LOOP.format(marks=marks), mcpu="gfx950").asm
    assert re.findall(r"vmcnt\((\d+)\)", assembly) == [str(count)]

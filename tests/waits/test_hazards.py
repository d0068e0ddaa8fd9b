"""A case or more for each family of hazards. A plus marks the cure, which the checker must ask for too."""

import pytest
from waits_support import assert_adds, assert_needed, faults, finished

LANE = "v_readfirstlane_b32 s4, v0"
DPP = "v_mov_b32_dpp v2, v1 row_shl:1 row_mask:0xf bank_mask:0xf"
WIDE_STORE = "global_store_dwordx4 v[8:9], v[0:3], off"
MFMA = "v_mfma_f32_32x32x8f16 v[0:15], v[20:21], v[22:23], v[0:15]"
MFMA_908 = "v_mfma_f32_16x16x16f16 a[0:3], v[20:21], v[22:23], a[0:3]"
DOT = "v_dot2_f32_f16 v1, v2, v3, v1"
WMMA = "v_wmma_f32_16x16x16_f16"
WAIT = "+s_waitcnt_depctr"

CASES = {
    "SGPR to memory": ("gfx900", f"{LANE}; +s_nop 4; buffer_load_dword v1, off, s[0:3], s4"),
    "what is between counts": ("gfx900", f"{LANE}; s_nop 1; v_nop; +s_nop 1; buffer_load_dword v1, off, s[0:3], s4"),
    "RDNA interlocks": ("gfx1030", f"{LANE}; buffer_load_dword v1, off, s[0:3], s4"),
    "SGPR to scalar memory": ("gfx600", f"{LANE}; +s_nop 3; s_load_dword s0, s[4:5], 0x0"),
    "descriptor": ("gfx600", "s_mov_b32 s4, 0; +s_nop 3; s_buffer_load_dword s0, s[4:7], 0x0"),
    "lane selector": ("gfx803", f"{LANE}; +s_nop 3; v_readlane_b32 s0, v1, s4"),
    "v_div_fmas": ("gfx900", "v_cmp_eq_u32 vcc, 0, v0; +s_nop 3; v_div_fmas_f32 v0, v1, v2, v3"),
    "VCCZ as a source": ("gfx900", "v_cmp_eq_u32 vcc, 0, v0; +s_nop 4; v_mov_b32 v0, vccz"),
    "DPP source": ("gfx803", f"v_mov_b32 v1, 0; +s_nop 1; {DPP}"),
    "DPP after EXEC": ("gfx900", f"v_cmpx_eq_u32 vcc, 0, v0; +s_nop 4; {DPP}"),
    "store data": ("gfx900", f"{WIDE_STORE}; +s_nop 0; v_mov_b32 v3, 0"),
    "store data on gfx942": ("gfx942", f"{WIDE_STORE}; +s_nop 1; v_mov_b32 v3, 0"),
    "store with an SGPR offset": ("gfx900", "buffer_store_dwordx4 v[0:3], off, s[0:3], s4; v_mov_b32 v3, 0"),
    "hardware register": ("gfx900", "s_setreg_b32 hwreg(1), s0; +s_nop 1; s_getreg_b32 s0, hwreg(1)"),
    "another hardware register": ("gfx900", "s_setreg_b32 hwreg(1), s0; s_getreg_b32 s0, hwreg(3)"),
    "M0 to a message": ("gfx803", "s_mov_b32 m0, 0; +s_nop 0; s_sendmsg 1"),
    "M0 to an index": ("gfx900", "s_mov_b32 m0, 0; +s_nop 0; s_movrels_b32 s0, s1"),
    "M0 to a counter": ("gfx900", "s_mov_b32 m0, 0; ds_append v0"),
    "across a branch": ("gfx900", f"{LANE}; s_cbranch_scc0 end; s_nop 7; end: ; +s_nop 2; v_readlane_b32 s0, v1, s4"),
    "round a loop": ("gfx900", f"top: ; +s_nop 0; {DPP}; v_mov_b32 v1, 0; s_cbranch_scc0 top"),
    "replayed scalar loads": ("gfx900", "s_load_dword s4, s[0:1], 0x0; +s_nop 0; s_load_dword s0, s[2:3], 0x0"),
    "replayed vector loads": (
        "gfx942", "global_load_dword v4, v[0:1], off; +s_nop 0; global_load_dword v0, v[2:3], off"),
    "no replay without XNACK": ("gfx900 xnack-", "s_load_dword s4, s[0:1], 0x0; s_load_dword s0, s[2:3], 0x0"),
    # CDNA
    "transcendental": ("gfx942", "v_exp_f32 v1, v0; +s_nop 0; v_add_f32 v2, v1, v1"),
    "two transcendentals": ("gfx942", "v_exp_f32 v1, v0; v_log_f32 v2, v1"),
    "partial result": ("gfx942", "v_mov_b32_sdwa v1, v0 dst_sel:WORD_1; +s_nop 0; v_mov_b32 v2, v1"),
    "a preserved half is read": (
        "gfx942", "v_exp_f32 v1, v0; +s_nop 0; v_mov_b32_sdwa v1, v0 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE"),
    "SGPR to VALU": ("gfx942", "v_cmp_eq_u32 vcc, 0, v0; +s_nop 1; v_cndmask_b32 v0, v1, v2, vcc"),
    "VGPR to a lane read": ("gfx942", f"v_mov_b32 v0, 0; +s_nop 0; {LANE}"),
    "EXEC to a lane read": ("gfx942", f"v_cmpx_eq_u32 vcc, 0, v1; +s_nop 3; {LANE}"),
    "permlane source": ("gfx950", "v_mov_b32 v0, 0; +s_nop 1; v_permlane32_swap_b32 v0, v1"),
    "dot products": ("gfx90a", f"{DOT}; {DOT}; +s_nop 2; v_mov_b32 v0, v1"),
    "MFMA source": ("gfx90a", f"v_mov_b32 v20, 0; +s_nop 1; {MFMA}"),
    "MFMA chain": ("gfx942", f"{MFMA}; {MFMA}"),
    "MFMA result on gfx90a": ("gfx90a", f"{MFMA}; +s_nop 15; +s_nop 2; v_mov_b32 v30, v15"),
    "MFMA result on gfx942": ("gfx942", f"{MFMA}; +s_nop 10; v_mov_b32 v30, v15"),
    "MFMA result on gfx950": ("gfx950", f"{MFMA}; +s_nop 11; ds_write_b32 v30, v15"),
    "part of an MFMA result as C": (
        "gfx942", f"{MFMA}; +s_nop 8; v_mfma_f32_16x16x16f16 v[24:27], v[20:21], v[22:23], v[0:3]"),
    "MFMA's C overwritten": (
        "gfx942", "v_mfma_f32_16x16x16f16 v[0:3], v[20:21], v[22:23], v[4:7]; +s_nop 2; v_mov_b32 v4, 0"),
    "f64 MFMA": (
        "gfx90a", "v_mfma_f64_16x16x4f64 v[0:7], v[8:9], v[8:9], v[0:7]; +s_nop 10; v_mov_b32 v30, v0"),
    "gfx908's MFMA result": ("gfx908", f"{MFMA_908}; +s_nop 9; v_accvgpr_read_b32 v0, a0"),
    "gfx908's accumulator moves": (
        "gfx908", f"v_mov_b32 v0, 0; +s_nop 1; v_accvgpr_write_b32 a0, v0; +s_nop 0; {MFMA_908}"),
    # RDNA
    "a memory access's SGPR": ("gfx1010", f"buffer_load_dword v1, off, s[0:3], 0; {WAIT} 0xff03; s_mov_b32 s0, 0"),
    "with a VALU between": ("gfx1010", "buffer_load_dword v1, off, s[0:3], 0; v_mov_b32 v0, 0; s_mov_b32 s0, 0"),
    "a scalar load's SGPR": ("gfx1010", f"s_load_dword s0, s[4:5], 0x0; +s_mov_b32 null, 0; {LANE}"),
    "EXEC still being read": ("gfx1010", f"s_mov_b32 s0, exec_lo; {WAIT} 0xff1e; v_cmpx_eq_u32 0, v0"),
    "which a lane read does not end": ("gfx1010", f"s_mov_b32 s0, exec_lo; {LANE}; {WAIT} 0xff1e; v_cmpx_eq_u32 0, v0"),
    "LDS, branch, memory": (
        "gfx1010", f"ds_write_b32 v0, v1; s_branch next; next: ; +s_waitcnt_vscnt null, 0; {WIDE_STORE}"),
    "denormal mode": ("gfx1030", "global_atomic_fmax v[0:1], v2, off; +s_nop 2; s_denorm_mode 0"),
    "permlane after v_cmpx": (
        "gfx1100", "v_cmpx_eq_u32 0, v0; v_nop; +v_mov_b32 v2, v2; v_permlane16_b32 v1, v2, s0, s0"),
    "gfx11's transcendental": ("gfx1100", f"v_exp_f32 v1, v0; v_mov_b32 v3, 0; {WAIT} 0xf9f; v_mov_b32 v2, v1"),
    "which gfx11.5 mends": ("gfx1150", "v_exp_f32 v1, v0; v_mov_b32 v2, v1"),
    "partial forwarding": (
        "gfx1100 w64", f"v_mov_b32 v0, 0; s_mov_b64 exec, -1; v_mov_b32 v1, 0; {WAIT} 0xf9f; v_add_f32 v2, v0, v1"),
    "lane mask overwritten": (
        "gfx1100 w64", f"v_cndmask_b32 v0, v1, v2, s[0:1]; s_mov_b64 s[0:1], 0; {WAIT} 0xff9e; s_mov_b32 s2, s0"),
    "gfx12's SGPR, by the SALU": ("gfx1200", f"v_mov_b32 v0, s1; s_mov_b32 s0, 0; {WAIT} 0xff9e; v_mov_b32 v0, s0"),
    "gfx12's SGPR, by the VALU": ("gfx1200", f"v_mov_b32 v0, s4; {LANE}; {WAIT} 0xf19f; v_mov_b32 v0, s4"),
    "gfx12's SGPR, never exposed": ("gfx1200", "v_mov_b32 v0, s2; s_mov_b32 s0, 0; v_mov_b32 v0, s0"),
    "gfx12's high SGPR": ("gfx1200", f"v_mov_b32 v0, s104; s_mov_b32 s105, 0; {WAIT} 0xff9e; s_mov_b32 s0, s105"),
    "WMMA": (
        "gfx1100", f"{WMMA} v[0:7], v[8:15], v[8:15], v[0:7]; +v_nop; {WMMA} v[16:23], v[0:7], v[8:15], v[16:23]"),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_hazard(name):
    cpu, marked = CASES[name]
    assert_needed(marked, cpu)


def test_a_rule_that_other_compilers_do_not_keep_is_no_fault():
    assert_adds(f"{LANE}; +s_nop 4; buffer_load_dword v1, off, s[0:3], s4", "gfx700")
    assert not faults(f"{LANE}; buffer_load_dword v1, off, s[0:3], s4", "gfx700")


def test_later_work_takes_the_place_of_a_no_op():
    first, second, dependent, free = "v_exp_f32 v1, v0", "v_mov_b32 v2, v1", "v_mov_b32 v3, v2", "v_mov_b32 v4, v0"
    moved = finished(f"{first}; {second}; {dependent}; {free}", "gfx942", opt_level=2)
    assert moved == f"{first}; {free}; {second}; {dependent}"


def test_gfx90a_shifts_by_an_amount_in_the_last_register():
    swap = "v_swap_b32 v7, v2"
    assert finished("v_lshlrev_b64 v[0:1], v7, v[0:1]", "gfx90a") == f"{swap}; v_lshlrev_b64 v[0:1], v2, v[0:1]; {swap}"
    assert_adds("v_lshlrev_b64 v[0:1], v7, v[8:9]", "gfx90a")

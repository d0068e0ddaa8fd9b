"""What the cycle model punishes, and how it compares with llvm-mca."""

import re

import numpy as np
import pytest
from emulate_support import launch, lines
from support import llvm, needs_llvm

POINTER = "s_load_dwordx2 s[4:5], s[0:1], 0; s_waitcnt lgkmcnt(0); v_lshlrev_b32 v1, 2, v0;"
LOAD, WAIT = "global_load_dword v2, v1, s[4:5];", "s_waitcnt vmcnt(0);"
WORK = "v_add_f32 v3, v3, v3;"
WAVE32 = {"cpu": "gfx1100", "block": 32, "wavefront_size32": 1}


def cycles(body, **settings):
    return launch(body, np.zeros(4096, np.int32), **settings).cycles


def each_costs(text, **settings):
    return (cycles(text * 20, **settings) - cycles(text * 10, **settings)) / 10


@pytest.mark.parametrize(
    ("text", "settings", "clocks"),
    [
        (WORK, {}, 4),  # 64 lanes on a SIMD of 16
        ("v_rcp_f32 v3, v3;", {}, 16),  # quarter rate
        ("v_fma_f64 v[2:3], v[2:3], v[2:3], v[2:3];", {}, 64),  # Vega 10 has a sixteenth of the rate
        ("v_fma_f64 v[2:3], v[2:3], v[2:3], v[2:3];", {"cpu": "gfx942"}, 4),
        ("v_mfma_f32_32x32x8_f16 v[0:15], v[0:1], v[0:1], 0;", {"cpu": "gfx942"}, 32),
        ("v_add_f32 v3, v4, v4;", WAVE32, 1),
        (WORK, WAVE32, 5),
        ("v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[8:15], 0;", WAVE32, 32),
        ("s_nop 3;", {}, 16),
    ],
)
def test_published_rates(text, settings, clocks):
    assert each_costs(text, **settings) == clocks


def test_a_no_op_costs_on_every_generation():
    for settings in ({}, {"cpu": "gfx942"}, WAVE32):
        assert cycles((WORK + "s_nop 7;") * 10, **settings) > cycles(WORK * 10, **settings)


def test_exposed_load_latency():
    assert cycles(POINTER + LOAD + WAIT + WORK * 50) - cycles(POINTER + LOAD + WORK * 50 + WAIT) == 200


def test_other_waves_hide_latency_unless_registers_or_lds_keep_them_out():
    body = POINTER + (LOAD + WAIT + WORK * 10) * 4
    full = cycles(body, groups=40)
    assert cycles(body, groups=40, next_free_vgpr=128) > 3 * full
    assert cycles(body, groups=40, lds=16384) > 3 * full


def test_a_missing_delay_stalls_the_other_waves():
    hinted = cycles(("s_delay_alu instid0(VALU_DEP_1);" + WORK) * 50, groups=16, **WAVE32)
    assert cycles(WORK * 50, groups=16, **WAVE32) > 3 * hinted


def test_dual_issue_does_two_in_one():
    assert each_costs("v_dual_mov_b32 v2, v4 :: v_dual_mov_b32 v3, v5;", **WAVE32) == 1


def test_bank_conflicts():
    def strided(shift):
        return cycles(f"v_lshlrev_b32 v1, {shift}, v0;" + "ds_read_b32 v2, v1;" * 20 + "s_waitcnt 0", lds=8192)

    broadcast = cycles("v_mov_b32 v1, 0;" + "ds_read_b32 v2, v1;" * 20 + "s_waitcnt 0", lds=8192)
    assert broadcast == strided(2) < strided(3) < strided(7) / 10


def test_scattered_loads_take_more_lines():
    scattered = "v_lshlrev_b32 v1, 4, v1;"
    assert cycles(POINTER + scattered + LOAD * 20) > 5 * cycles(POINTER + LOAD * 20)


def test_scratch_traffic():
    spill = "scratch_store_dword off, v3, off; scratch_load_dword v3, off, off; s_waitcnt vmcnt(0);"
    settings = {"cpu": "gfx942", "private_segment_fixed_size": 4, "enable_private_segment": 1}
    assert each_costs(spill + WORK, **settings) > 320
    assert launch(spill, groups=3, **settings).scratch_accesses == 6


def test_a_launch_larger_than_the_sample_scales():
    assert cycles(WORK * 50, groups=1000) == pytest.approx(1000 * 50 * 4, rel=0.02)


BLOCKS = {
    "dependent": """v_add_f32 v2, v2, v2; v_mul_lo_u32 v2, v2, v2; v_rcp_f32 v2, v2; v_cvt_f32_i32 v2, v2
        v_lshlrev_b64 v[2:3], 1, v[2:3]; v_add_f64 v[2:3], v[2:3], v[2:3];""",
    "independent": "".join(f"v_fma_f32 v{n}, v0, v1, v0; v_xor_b32 v{n + 1}, v0, v1;" for n in range(2, 14, 2)),
    "two chains": "v_add_f32 v2, v2, v2; v_mul_f32 v3, v3, v3; v_max_f32 v2, v2, v0; v_and_b32 v3, v3, v0;",
    "scalar": "s_add_u32 s4, s4, s5; s_lshl_b32 s4, s4, 1; s_xor_b32 s4, s4, s5; s_mul_i32 s4, s4, s5;",
    "scalar and vector": "s_add_u32 s4, s4, s5; v_add_f32 v2, s4, v2; s_lshl_b32 s5, s5, 1; v_mul_f32 v2, s5, v2;",
}


@needs_llvm
@pytest.mark.parametrize("block", BLOCKS)
@pytest.mark.parametrize(("cpu", "clocks_per_unit"), [("gfx900", 4), ("gfx942", 4), ("gfx1030", 1), ("gfx1100", 1)])
def test_an_alu_block_takes_as_long_as_llvm_mca_says(block, cpu, clocks_per_unit):
    report = llvm("llvm-mca", "-mtriple=amdgcn", f"-mcpu={cpu}", "-iterations=100", stdin=lines(BLOCKS[block]))
    theirs = int(re.search(r"Total Cycles:\s+(\d+)", report)[1]) / 100 * clocks_per_unit
    settings = WAVE32 | {"cpu": cpu} if clocks_per_unit == 1 else {"cpu": cpu}
    assert each_costs(BLOCKS[block], **settings) == pytest.approx(theirs, rel=0.05)

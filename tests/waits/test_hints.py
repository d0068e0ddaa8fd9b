"""Clauses, delays and dual issue."""

import pytest
from waits_support import assert_adds, finished

STORE = "global_store_dword v[8:9], v0, off"


def loads(count):
    return "; ".join(f"global_load_dword v{10 + number}, v[8:9], off" for number in range(count))


HINTS = {
    "a clause": ("gfx1030", f"+s_clause 2; {loads(3)}"),
    "one load is none": ("gfx1030", loads(1)),
    "the longest clause": ("gfx1100", f"+s_clause 31; {loads(33)}"),
    "kinds do not mix": ("gfx1100", f"+s_clause 1; {loads(2)}; +s_clause 1; {STORE}; {STORE}"),
    "gfx10 has none of stores": ("gfx1030", f"{STORE}; {STORE}"),
    "a wait ends a clause": (
        "gfx1030", f"+s_clause 1; {loads(2)}; +s_waitcnt vmcnt(0); global_load_dword v0, v[10:11], off"),
    "a VALU result": (
        "gfx1100", "v_not_b32 v1, v0; v_not_b32 v2, v0; +s_delay_alu instid0(VALU_DEP_2); v_not_b32 v3, v1"),
    "one that is ready": ("gfx1100", "v_not_b32 v1, v0;" + "v_not_b32 v2, v0;" * 4 + "v_not_b32 v3, v1"),
    "two delays in one": (
        "gfx1100", "v_not_b32 v1, v0; +s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1);"
        "v_not_b32 v2, v1; v_not_b32 v3, v2"),
    "a transcendental": ("gfx1150", "v_exp_f32 v1, v0; +s_delay_alu instid0(TRANS32_DEP_1); v_not_b32 v3, v1"),
    "a scalar result": ("gfx1100", "s_mov_b32 s0, 0; +s_delay_alu instid0(SALU_CYCLE_1); v_not_b32 v3, s0"),
}  # fmt: skip


@pytest.mark.parametrize("name", HINTS)
def test_hint(name):
    cpu, marked = HINTS[name]
    assert_adds(marked, cpu, opt_level=2)


def test_registers_are_released_early_only_if_they_limit_occupancy():
    assert_adds(f"v_mov_b32 v200, 0; {STORE}; +s_nop 0; +s_sendmsg 3; s_endpgm", "gfx1100", opt_level=2)
    assert_adds(f"{STORE}; s_endpgm", "gfx1100", opt_level=2)
    assert_adds(f"scratch_store_b32 off, v200, s0; v_nop; {STORE}; s_endpgm", "gfx1100", opt_level=2)


PAIRED = {
    "v_add_f32 v0, v2, v3; v_mul_f32 v1, v4, v5": "v_dual_add_f32 v0, v2, v3 :: v_dual_mul_f32 v1, v5, v4",
    "v_add_f32 v0, v2, v3; v_mul_f32 v1, v6, v5": "v_dual_add_f32 v0, v2, v3 :: v_dual_mul_f32 v1, v5, v6",
    "v_and_b32 v0, v2, v3; v_mov_b32 v1, 0": "v_dual_mov_b32 v1, 0 :: v_dual_and_b32 v0, v2, v3",
    "v_mov_b32 v0, 0; s_mov_b32 s0, 0; v_mov_b32 v1, 0":
        "v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1, 0; s_mov_b32 s0, 0",
}  # fmt: skip


@pytest.mark.parametrize("body", PAIRED)
def test_paired(body):
    assert finished(body, "gfx1100", opt_level=2) == PAIRED[body]


UNPAIRED = {
    "both even": "v_mov_b32 v0, 0; v_mov_b32 v2, 0",
    "dependent": "v_mov_b32 v0, 0; v_mov_b32 v1, v0",
    "one bank": "v_mov_b32 v0, v4; v_mov_b32 v1, v8",
    "one parity, which can lose its interlock": "v_mov_b32 v0, v4; v_mov_b32 v1, v6",
    "two literals": "v_mov_b32 v0, 1000; v_mov_b32 v1, 2000",
    "a modifier": "v_add_f32 v0, -v2, v3; v_mov_b32 v1, 0",
    "two second halves": "v_and_b32 v0, v2, v3; v_and_b32 v1, v4, v5",
    "another EXEC": "v_mov_b32 v0, 0; s_mov_b32 exec_lo, -1; v_mov_b32 v1, 0",
    "tied to what is between": "v_mov_b32 v0, 0; v_not_b32 v3, v0; v_mov_b32 v1, v3",
}


@pytest.mark.parametrize("name", UNPAIRED)
def test_unpaired(name):
    assert "::" not in finished(UNPAIRED[name], "gfx1100", opt_level=2)


def test_wave64_has_no_pairs():
    assert "::" not in finished("v_mov_b32 v0, 0; v_mov_b32 v1, 0", "gfx1100 w64", opt_level=2)


def test_a_wide_store_with_a_scalar_offset_keeps_its_data():
    assert "s_nop" in finished("buffer_store_dwordx4 v[0:3], v4, s[0:3], s4 offen; v_mov_b32 v0, 0", "gfx942")

"""Loads, stores and atomics, barriers, and waves that take different paths."""

import numpy as np
import pytest
from emulate_support import assembled, execute, function, kernel_text, launch

from gfxc.emulate.device import Device

POINTER = "s_load_dwordx2 s[4:5], s[0:1], 0; s_waitcnt lgkmcnt(0); v_lshlrev_b32 v1, 2, v0;"
STORE = "; global_store_dword v1, v2, s[4:5]"


def test_narrow_loads_extend_or_merge():
    body = "ds_read_i8 v0, v2; ds_read_u16_d16_hi v1, v2 offset:1; s_waitcnt 0"
    assert execute(body, v1=7, v2=0, lds=b"\x80\x34\x12").vgprs[:2, 0].tolist() == [0xFFFFFF80, 0x12340007]
    assert execute(body, "gfx942", v1=7, v2=0, lds=b"\x80\x34\x12").vgprs[1, 0] == 0x12340000  # SRAM-ECC


def test_pairs_have_scaled_offsets():
    body = "ds_write2st64_b32 v0, v1, v2 offset1:1; ds_read2_b32 v[4:5], v0 offset0:64 offset1:1; s_waitcnt 0"
    found = execute(body, v0=0, v1=5, v2=6, lds=bytes(260))
    assert found.vgprs[4:6, 0].tolist() == [6, 0]
    assert found.lds[0] == 5


@pytest.mark.parametrize(
    ("atomic", "data", "found", "final"),
    [
        ("ds_add_rtn_u32 v0, v0, v1", [1, 2, 3, 4], [5, 6, 8, 11], 15),
        ("ds_max_rtn_i32 v0, v0, v1", [-1, 9, 7, 10], [5, 5, 9, 9], 10),
        ("ds_inc_rtn_u32 v0, v0, v1", [6, 6, 6, 6], [5, 6, 0, 1], 2),
        ("ds_cmpst_rtn_b32 v0, v0, v1, v31", [0, 5, 5, 1], [5, 5, 1, 1], 3),
    ],
)
def test_atomics_take_turns(atomic, data, found, final):
    result = execute(f"{atomic}; s_waitcnt 0", v0=0, v1=np.resize(data, 64), lds=b"\5\0\0\0", exec_mask=15)
    assert (result.vgprs[0, :4].tolist(), result.lds[0]) == (found, final)


def test_a_compare_and_swap_loop_counts_every_work_item():
    body = """v_mov_b32 v1, 0; v_mov_b32 v3, 0
    again: v_add_u32 v2, 1, v3; global_atomic_cmpswap v4, v1, v[2:3], s[4:5] glc; s_waitcnt vmcnt(0)
    v_cmpx_ne_u32 vcc, v4, v3; v_mov_b32 v3, v4; s_cbranch_execnz again"""
    total = np.zeros(1, np.int32)
    launch(POINTER + body, total, groups=2, block=70)
    assert total[0] == 140


def test_a_buffer_checks_each_dword_against_its_records():
    device = function("buffer_load_dwordx2 v[0:1], v2, s[4:7], 0 offen; s_waitcnt 0", "gfx900")
    address = device.map(np.array([1, 2, 3], np.uint32))
    found = execute("", device=device, v2=4 * np.arange(64), s4=address % 2**32, s5=address >> 32, s6=12, s7=0x20000)
    assert found.vgprs[:2, :4].tolist() == [[1, 2, 3, 0], [2, 3, 0, 0]]


def test_flat_pointers_reach_lds_and_scratch():
    body = """s_mov_b64 s[4:5], src_shared_base; s_mov_b64 s[6:7], src_private_base; v_mov_b32 v1, s5; v_mov_b32 v2, s7
    v_cmp_eq_u32 vcc, 1, v31; v_cndmask_b32 v1, v1, v2, vcc; flat_load_ubyte v0, v[0:1] offset:1; s_waitcnt 0"""
    private = np.tile(np.array([8, 9], np.uint8), (64, 1))
    assert execute(body, v0=0, lds=b"\6\7", private=private).vgprs[0, :3].tolist() == [7, 9, 7]


@pytest.mark.parametrize(
    ("cpu", "load"),
    [
        ("gfx900", "buffer_load_ubyte v0, off, s[0:3], s32 offset:2"),
        ("gfx942", "scratch_load_ubyte v0, off, s32 offset:2"),
    ],
)
def test_each_lane_has_its_own_stack(cpu, load):
    stack = np.arange(256, dtype=np.uint8).reshape(64, 4)
    assert np.array_equal(execute(f"{load}; s_waitcnt 0", cpu, stack=stack).vgprs[0], stack[:, 2])


def test_a_barrier_waits_for_the_slow_wave():
    body = """v_readfirstlane_b32 s6, v0
    slow: s_sub_u32 s6, s6, 1; s_cbranch_scc0 slow
    ds_write_b32 v1, v0; s_waitcnt 0; s_barrier; v_xor_b32 v2, 256, v1; ds_read_b32 v2, v2; s_waitcnt 0"""
    out = np.zeros(128, np.int32)
    launch(POINTER + body + STORE, out, block=128, lds=512)
    assert np.array_equal(out, np.arange(128) ^ 64)


@pytest.mark.parametrize("read", ["v_mov_b32 v2, v9", "v_mov_b32 v2, s20", "ds_read_b32 v2, v1; s_waitcnt 0"])
def test_what_was_never_written_is_junk(read):
    out = np.zeros(64, np.int32)
    launch(POINTER + read + STORE, out, lds=256, checked=False)
    assert out.all()


def test_dynamic_lds_can_be_given_and_read_back():
    text = kernel_text("v_mov_b32 v1, s2; ds_add_u32 v0, v1 offset:4", group_segment_fixed_size=4)
    contents = np.full((3, 4), 1, np.uint8)
    Device(assembled(text, "gfx900")).launch("k", (3,), (1,), b"", 4, lds_contents=contents)
    assert contents[:, 0].tolist() == [1, 2, 3]

"""Instructions that move values between lanes, and matrix instructions."""

import numpy as np
import pytest
from emulate_support import execute

OLD = 99

# The processor, an instruction that moves lane numbers from v31 to v0, and what some lanes get.
MOVES = [
    ("gfx900", "v_mov_b32_dpp v0, v31 row_shr:1", {0: OLD, 1: 0, 16: OLD, 17: 16}),
    ("gfx900", "v_mov_b32_dpp v0, v31 row_shl:2 bound_ctrl:1", {0: 2, 14: 0, 29: 31}),
    ("gfx900", "v_mov_b32_dpp v0, v31 row_ror:1", {0: 15, 17: 16}),
    ("gfx900", "v_mov_b32_dpp v0, v31 quad_perm:[1,0,3,3] bank_mask:0xd", {0: 1, 2: 3, 4: OLD, 9: 8}),
    ("gfx900", "v_mov_b32_dpp v0, v31 row_bcast:15 row_mask:0xa", {3: OLD, 16: 15, 32: OLD, 63: 47}),
    ("gfx900", "v_mov_b32_dpp v0, v31 row_bcast:31 row_mask:0xc", {31: OLD, 32: 31, 63: 31}),
    ("gfx900", "v_mov_b32_dpp v0, v31 wave_shr:1", {0: OLD, 32: 31}),
    ("gfx1030", "v_mov_b32_dpp v0, v31 row_xmask:5", {0: 5, 20: 17}),
    ("gfx1030", "v_mov_b32_dpp v0, v31 dpp8:[7,6,5,4,3,2,1,0]", {0: 7, 9: 14}),
    ("gfx1030", "s_mov_b32 s4, 0x76543210; v_permlanex16_b32 v0, v31, s4, 1", {2: 18, 8: 17, 9: 16, 19: 3}),
    ("gfx900", "ds_swizzle_b32 v0, v31 offset:swizzle(SWAP,16); s_waitcnt 0", {0: 16, 48: 32}),
    ("gfx900", "v_lshlrev_b32 v1, 2, v31; ds_bpermute_b32 v0, v1, v31 offset:4; s_waitcnt 0", {0: 1, 63: 0}),
    ("gfx900", "v_lshlrev_b32 v1, 2, v31; ds_permute_b32 v0, v1, v31 offset:4; s_waitcnt 0", {0: 63, 5: 4}),
    ("gfx900", "v_readlane_b32 s4, v31, 40; v_writelane_b32 v0, s4, 2", {1: OLD, 2: 40}),
    ("gfx900", "v_mbcnt_lo_u32_b32 v0, 5, 0; v_mbcnt_hi_u32_b32 v0, 1, v0", {0: 0, 1: 1, 3: 2, 32: 2, 33: 3}),
    ("gfx950", "v_permlane32_swap_b32 v0, v31", {0: OLD, 32: 0, 63: 31}),
]


@pytest.mark.parametrize(("cpu", "text", "expected"), MOVES)
def test_moves(cpu, text, expected):
    found = execute(text, cpu, v0=OLD).vgprs[0]
    assert {lane: found[lane] for lane in expected} == expected


def test_an_inactive_lane_is_no_source():
    found = execute("v_mov_b32_dpp v0, v31 row_shr:1; v_readfirstlane_b32 s4, v31", v0=OLD, exec_mask=0b11010)
    assert found.vgprs[0, :5].tolist() == [OLD, OLD, OLD, OLD, 3]
    assert found.sgprs[4] == 1


def registers(first, items):
    """From an array of lanes by items."""
    return {f"v{first + n}": row for n, row in enumerate(np.ascontiguousarray(items).view(np.uint32).T)}


def small_integers(*shape):
    return np.random.default_rng(sum(shape)).integers(-4, 5, shape)


def test_mfma():
    a, b = small_integers(2, 32, 8).astype(np.float16)  # b is transposed
    lane, item = np.indices((64, 4))
    inputs = registers(0, a[lane % 32, lane // 32 * 4 + item]) | registers(2, b[lane % 32, lane // 32 * 4 + item])
    found = execute("v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], 1.0", "gfx942", **inputs).agprs[:16]
    register, lane = np.indices((16, 64))
    expected = (a @ b.T + 1)[register // 4 * 8 + lane // 32 * 4 + register % 4, lane % 32]
    assert np.array_equal(found.view(np.float32), expected)


def test_wmma_with_one_signed_source():
    a, b = small_integers(2, 16, 16).astype(np.int8)
    inputs = registers(0, np.tile(a, (2, 1))) | registers(4, np.tile(b, (2, 1)))
    found = execute("v_wmma_i32_16x16x16_iu8 v[8:15], v[0:3], v[4:7], 0 neg_lo:[1,0,0]", "gfx1100", **inputs)
    assert np.array_equal(found.vgprs[8:16].view(np.int32).reshape(16, 16), a.astype(int) @ b.view(np.uint8).T)


def test_sparse_mfma_picks_rows_of_b():
    b = small_integers(64, 8).astype(np.float16)
    inputs = registers(0, np.ones((64, 4), np.float16)) | registers(2, b) | {f"v{n}": 0 for n in range(8, 12)}
    places = 0b11_10_11_00 << 8  # the second set: elements 0 and 3 of one four, and 2 and 3 of the next
    found = execute("v_smfmac_f32_16x16x32_f16 v[8:11], v[0:1], v[2:5], v6 abid:1", "gfx942", v6=places, **inputs)
    expected = b[:, [0, 3, 6, 7]].sum(axis=1).reshape(4, 16).sum(axis=0)
    assert np.array_equal(found.vgprs[8, :16].view(np.float32), expected)


def test_six_bit_floats_survive_a_round_trip():
    values = {f"v{n}": n / 4 - 4 for n in range(32)}
    body = """v_cvt_scalef32_2xpk16_fp6_f32 v[32:37], v[0:15], v[16:31], 1.0
    v_cvt_scalef32_pk32_f32_fp6 v[40:71], v[32:37], 2.0"""
    found = execute(body, "gfx950", **values).vgprs[40:72, 0].view(np.float32)
    assert found.reshape(16, 2).T.ravel().tolist() == [2 * value for value in values.values()]


def test_transposing_load():
    lds = np.arange(256, dtype=np.uint16).tobytes()
    found = execute("v_lshlrev_b32 v2, 3, v31; ds_read_b64_tr_b16 v[0:1], v2; s_waitcnt 0", "gfx950", lds=lds)
    assert found.vgprs[:2, 17].copy().view(np.uint16).tolist() == [65, 81, 97, 113]

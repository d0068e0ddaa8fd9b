"""Single instructions, against values worked out from AMD's manuals."""

import math
from fractions import Fraction

import numpy as np
import pytest
from emulate_support import bits, execute, function

from gfxc.emulate import floats
from gfxc.target.registers import EXEC, SCC, VCC

NAN, SIGNALLING, INF = 0x7FC00000, 0x7F800001, math.inf
FLUSHING = 0x3C0  # the mode with f32 denormals off
OLD = 0xAAAABBBB  # what the destination held

# The processor, an instruction whose sources are v1 and up, their values, and v0 afterwards.
VECTOR = [
    ("gfx900", "v_add_u32 v0, v1, v2 clamp", [0xFFFFFFF0, 32], 0xFFFFFFFF),
    ("gfx900", "v_sub_i32 v0, v1, v2 clamp", [-(2**31), 1], 0x80000000),
    ("gfx803", "v_sub_u32 v0, vcc, v1, v2 clamp", [1, 2], 0),
    ("gfx900", "v_mul_i32_i24 v0, v1, v2", [0x12FFFFFF, 5], -5),
    ("gfx900", "v_mul_hi_u32 v0, v1, v2", [-1, -1], 0xFFFFFFFE),
    ("gfx900", "v_mul_hi_i32 v0, v1, v2", [-1, 5], -1),
    ("gfx900", "v_bfe_i32 v0, v1, 4, 4", [0xF0], -1),
    ("gfx900", "v_bfe_u32 v0, v1, 4, 32", [0xF0], 0),
    ("gfx900", "v_lshlrev_b32 v0, 33, v1", [1], 2),
    ("gfx900", "v_ffbh_i32 v0, v1", [0xFFFF3333], 16),
    ("gfx900", "v_ffbl_b32 v0, v1", [0], -1),
    ("gfx900", "v_alignbit_b32 v0, v1, v2, 8", [0x11223344, 0x55667788], 0x44556677),
    ("gfx900", "v_perm_b32 v0, v1, v2, v3", [0x11223344, 0x55668788, 0x0D0C0804], 0xFF00FF44),
    ("gfx900", "v_sad_u8 v0, v1, v2, 1", [0x01020304, 0x04030201], 9),
    ("gfx950", "v_bitop3_b32 v0, v1, v2, v3 bitop3:0xca", [0xF0, 0xCC, 0xAA], 0xCA),
    # Sixteen bits
    ("gfx803", "v_add_u16 v0, v1, v2", [0x1FFFF, 2], 1),
    ("gfx900", "v_add_u16 v0, v1, v2", [0x1FFFF, 2], 1),
    ("gfx900", "v_mad_u16 v0, v1, v2, 1", [3, 2], 0xAAAA0007),
    ("gfx900", "v_mad_u16 v0, v1, v2, 1 op_sel:[1,0,0,1]", [0x30000, 2], 0x0007BBBB),
    ("gfx1030", "v_add_f16 v0, v1, 1.0", [0x3C00], 0xAAAA4000),
    ("gfx1100", "v_add_f16 v0.h, v1.h, v1.l", [0x40003C00], 0x4200BBBB),
    ("gfx900", "v_add_u32_sdwa v0, sext(v1), v2 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_2"
     " src1_sel:WORD_1", [0xFF0000, 0x50000], 0xAAAA04BB),
    ("gfx900", "v_mov_b32_sdwa v0, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:DWORD", [0x80], 0xFFFF8000),
    ("gfx900", "v_pk_add_f16 v0, v1, v2 op_sel:[1,0] op_sel_hi:[0,1] neg_hi:[0,1]",
     [0x44004000, 0x3C003C00], 0x3C004500),
    ("gfx900", "v_pk_add_i16 v0, v1, v1 clamp", [0x7000F000], 0x7FFFE000),
    ("gfx906", "v_fma_mix_f32 v0, v1, v2, -v1 op_sel:[1,0,0] op_sel_hi:[1,0,1]", [0x40003C00, 3.0], 5.0),
    ("gfx906", "v_fma_mixhi_f16 v0, v1, v1, 0", [2.0], 0x4400BBBB),
    ("gfx906", "v_dot4_i32_i8 v0, v1, v2, 1", [0xFF020304, 0x01010101], 9),
    ("gfx1100", "v_dot4_i32_iu8 v0, v1, v1, 0 neg_lo:[1,0,0]", [0xFF], -255),
    # Floats
    ("gfx900", "v_max_f32 v0, v1, v2", [NAN, 1.0], 1.0),
    ("gfx900", "v_max_f32 v0, v1, v2", [SIGNALLING, 1.0], SIGNALLING | NAN),
    ("gfx1201", "v_max_num_f32 v0, v1, v2", [SIGNALLING, 1.0], 1.0),
    ("gfx1201", "v_maximum_f32 v0, v1, v2", [1.0, NAN], NAN),
    ("gfx900", "v_min_f32 v0, v1, v2", [0.0, -0.0], -0.0),
    ("gfx900", "v_med3_f32 v0, v1, v2, v3", [NAN, 2.0, 1.0], 1.0),
    ("gfx900", "v_add_f32 v0, -|v1|, v2 clamp", [2.0, 1.0], 0.0),
    ("gfx900", "v_mul_legacy_f32 v0, v1, v2", [0.0, INF], 0.0),
    ("gfx900", "v_mad_f32 v0, v1, 1.0, 0", [1], 0),
    ("gfx900", "v_fma_f32 v0, v1, 1.0, 0", [1], 1),
    ("gfx900", "v_med3_f32 v0, v1, 0, v1", [0x80000000], 0),
    ("gfx1100", "s_max_u32 s4, 3, 3; s_cselect_b32 s4, 1, 2; v_mov_b32 v0, s4", [], 1),
    ("gfx900", "v_rcp_f32 v0, v1", [0x400000], INF),
    ("gfx900", "v_exp_f32 v0, v1", [-127.0], 0.0),
    ("gfx900", "v_sin_f32 v0, v1", [0.25], 1.0),
    ("gfx900", "v_fract_f32 v0, v1", [-1e-20], 0x3F7FFFFF),
    ("gfx900", "v_frexp_exp_i32_f32 v0, v1", [1], -148),
    ("gfx900", "v_ldexp_f32 v0, v1, v2", [1.0, 2**31 - 1], INF),
    ("gfx900", "v_cvt_i32_f32 v0, v1", [3e9], 2**31 - 1),
    ("gfx900", "v_cvt_u32_f32 v0, v1", [NAN], 0),
    ("gfx900", "v_cvt_pkrtz_f16_f32 v0, v1, v2", [1e9, -1.0009], 0xBC007BFF),
    ("gfx900", "v_cubesc_f32 v0, v1, v2, v3", [-3.0, 1.0, 2.0], 2.0),
    ("gfx1201", "v_mul_f32 v0, v1, v1 div:2", [3.0], 4.5),
    ("gfx900", "v_mul_f32 v0, v1, v1 div:2", [3.0], 9.0),  # ignored in IEEE mode
    ("gfx1100", "v_dual_mov_b32 v1, v2 :: v_dual_mov_b32 v0, v1", [5, 6], 5),
    # Small floats
    ("gfx942", "v_cvt_f32_fp8 v0, v1", [0x40], 1.0),
    ("gfx950", "v_cvt_f32_fp8 v0, v1", [0x40], 2.0),
    ("gfx1201", "v_cvt_f32_bf8 v0, v1 byte_sel:1", [0xBC00], -1.0),
    ("gfx950", "v_cvt_pk_fp8_f32 v0, v1, v2 op_sel:[0,0,1]", [1.0, -448.0], 0xFE38BBBB),
    ("gfx950", "v_cvt_scalef32_pk_fp4_f32 v0, v1, v2, 2.0", [3.0, -100.0], 0xAAAABBF3),
    ("gfx950", "v_cvt_scalef32_pk_f16_fp8 v0, v1, 4.0", [0xB838], 0xC4004400),
    ("gfx950", "v_cvt_sr_bf16_f32 v0, v1, v2", [0x3F808000, 0x80000000], 0xAAAA3F81),
    ("gfx950", "v_cvt_pk_bf16_f32 v0, v1, v2", [0x3F808000, 0x3F818000], 0x3F823F80),
]  # fmt: skip

# An instruction whose sources are s1 and up, their values, and s0 and SCC afterwards.
SCALAR = [
    ("s_add_u32 s0, s1, s2", [-1, 2], 1, 1),
    ("s_add_i32 s0, s1, s2", [-1, 2], 1, 0),
    ("s_add_i32 s0, s1, s2", [2**31 - 1, 1], 2**31, 1),
    ("s_cmp_eq_u32 0, 0; s_subb_u32 s0, s1, s2", [5, 5], -1, 1),
    ("s_bfe_i32 s0, s1, 0x40004", [0x80], -8, 1),
    ("s_bfe_u32 s0, s1, 0x200000", [-1], -1, 1),
    ("s_absdiff_i32 s0, s1, s2", [2**31, 1], 2**31 - 1, 1),
    ("s_lshl2_add_u32 s0, s1, s2", [2**30, 7], 7, 1),
    ("s_andn2_b32 s0, s1, s2", [3, 7], 0, 0),
    ("s_wqm_b32 s0, s1", [0x201], 0xF0F, 1),
    ("s_flbit_i32_b64 s0, s[2:3]", [0, 1, 0], 63, 0),
    ("s_movk_i32 s0, 0x8000; s_cmpk_gt_u32 s0, 0x8000", [], -32768, 1),
    ("s_mov_b32 m0, 1; s_movrels_b32 s0, s1", [4, 5], 5, 0),
]


@pytest.mark.parametrize(("cpu", "text", "sources", "expected"), VECTOR)
def test_vector(cpu, text, sources, expected):
    found = execute(text, cpu, v0=OLD, **{f"v{n + 1}": value for n, value in enumerate(sources)})
    assert hex(found.vgprs[0, 0]) == hex(bits(expected))


@pytest.mark.parametrize(("text", "sources", "expected", "scc"), SCALAR)
def test_scalar(text, sources, expected, scc):
    found = execute(text, **{f"s{n + 1}": value for n, value in enumerate(sources)})
    assert (found.sgprs[0], found.sgprs[SCC]) == (bits(expected), scc)


def test_inactive_lanes_keep_their_registers_and_clear_their_mask_bits():
    found = execute("v_add_co_u32 v0, vcc, -1, v1", v0=7, v1=1, exec_mask=0b101)
    assert found.vgprs[0, :4].tolist() == [0, 7, 0, 7]
    assert found.sgprs[VCC : VCC + 2].tolist() == [0b101, 0]


def test_compare_to_exec():
    assert execute("v_cmpx_gt_u32 vcc, 3, v31").sgprs[[VCC, EXEC, EXEC + 1]].tolist() == [7, 7, 0]


def test_classes():
    values = [SIGNALLING, NAN, 0xFF800000, 0xBF800000, 0x80000001, 0x80000000, 0, 1, 0x3F800000, 0x7F800000]
    for index in range(10):
        found = execute("v_cmp_class_f32 vcc, v0, v1", v0=np.resize(values, 64), v1=1 << index, exec_mask=1023)
        assert found.sgprs[VCC] == 1 << index


def test_the_mode_decides_denormals_and_rounding():
    assert execute("v_add_f32 v0, v1, v1", v1=1).vgprs[0, 0] == 2
    assert execute("v_add_f32 v0, v1, v1", v1=1, mode=FLUSHING).vgprs[0, 0] == 0
    assert execute("s_denorm_mode 15; v_add_f32 v0, v1, v1", "gfx1030", v1=1, mode=FLUSHING).vgprs[0, 0] == 2
    upward = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1; v_add_f32 v0, 1.0, v1"
    assert execute(upward, v1=1e-30).vgprs[0, 0] == 0x3F800001


def test_indexing_mode_moves_registers():
    body = "s_set_gpr_idx_on s4, gpr_idx(SRC0); v_mov_b32 v0, v1; s_set_gpr_idx_off; v_mov_b32 v4, v1"
    assert execute(body, s4=2, v1=10, v3=30).vgprs[[0, 4], 0].tolist() == [30, 10]


def any_floats(dtype, count, seed):
    values = np.frombuffer(np.random.default_rng(seed).bytes(count * np.dtype(dtype).itemsize), dtype)
    return np.where(np.isfinite(values), values, 1)


def nearest(exact, dtype):
    info = np.finfo(dtype)
    if not exact:
        return 0
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    exponent -= abs(exact) < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    rounded = round(exact / step) * step
    return float(rounded) if abs(rounded) <= Fraction(float(info.max)) else INF if exact > 0 else -INF


@pytest.mark.parametrize(("scale", "addend"), [(2.0**-12, 1 + 2.0**-23), (2.0**-75, (2**22 + 1) * 2.0**-149)])
def test_fma_finds_a_lone_near_tie(scale, addend):
    a, b, c = np.ones((3, 100), np.float32)
    a[7], b[7], c[7] = (1 + 2.0**-23) * scale, (1 - 2.0**-23) * scale, addend
    assert floats.fma(a, b, c).tolist() == [2] * 7 + [addend] + [2] * 92


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_fma_rounds_once(dtype):
    a, b, c = (any_floats(dtype, 1500, seed) for seed in range(3))
    epsilon = np.finfo(dtype).eps
    with np.errstate(all="ignore"):
        c[:500] = np.nan_to_num(-a[:500] * b[:500])  # all but the product's error cancels
        a[-1], b[-1], c[-1] = 1 + epsilon, (1 - epsilon) * epsilon / 2, 1 + epsilon  # just short of a tie
        found = floats.fma(a, b, c)
    exact = [
        Fraction(x) * Fraction(y) + Fraction(z) for x, y, z in zip(a.tolist(), b.tolist(), c.tolist(), strict=True)
    ]
    assert found.tolist() == [nearest(value, dtype) for value in exact]


DIVISION = """
    v_div_scale_{t} {d}, s[4:5], {y}, {y}, {x}; v_div_scale_{t} {n}, vcc, {x}, {y}, {x}; v_rcp_{t} {r}, {d}
    v_fma_{t} {e}, -{d}, {r}, 1.0; v_fma_{t} {r}, {e}, {r}, {r}; v_mul_{t} {q}, {n}, {r}
    v_fma_{t} {e}, -{d}, {q}, {n}; v_fma_{t} {q}, {e}, {r}, {q}; v_fma_{t} {e}, -{d}, {q}, {n}
    v_div_fmas_{t} {q}, {e}, {r}, {q}; v_div_fixup_{t} {x}, {q}, {y}, {x}
"""


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_division_sequence_is_correctly_rounded(dtype):
    info, dwords = np.finfo(dtype), np.dtype(dtype).itemsize // 4
    names = {name: f"v[{2 * n}:{2 * n + dwords - 1}]" for n, name in enumerate("xydnreq")}
    device = function(DIVISION.format(t=f"f{32 * dwords}", **names), "gfx900")
    edges = np.array([0, 1, -3, INF, info.max, info.tiny, info.smallest_subnormal, 7 * info.smallest_subnormal], dtype)
    cases = [(edges.repeat(8), np.tile(edges, 8))] + [
        (any_floats(dtype, 64, n), any_floats(dtype, 64, 99 + n)) for n in range(40)
    ]
    for x, y in cases:
        words = [values.view(np.uint32).reshape(64, dwords) for values in (x, y)]
        inputs = {f"v{2 * n + part}": words[n][:, part] for n in range(2) for part in range(dwords)}
        found = execute("", device=device, **inputs).vgprs[:dwords].T.copy().view(dtype)[:, 0]
        with np.errstate(all="ignore"):
            np.testing.assert_array_equal(found, x / y)


def test_trig_preop_gives_two_over_pi_in_pieces():
    found = execute("v_trig_preop_f64 v[0:1], 1.0, v31").vgprs[:2, :2].T.copy().view(np.float64)[:, 0]
    assert [value.hex() for value in found] == ["0x1.45f306dc9c882p-1", "0x1.4a7f09d5f47d4p-54"]

"""The peephole rules: trees of operations that one instruction does. The tests prove each with z3.

The left side has generic operations (`ssa.KIND_NAMES`) or instructions, and operands that commute match in either
order. A leaf is a number, or a name with perhaps a class: `u24` and `i24` fit those widths, `const` is any constant,
`ones` is 2**n - 1, and `above` is 2**n + 1. `~k` is the complement of the constant k. On the right, `log(k)` is the
place of k's highest bit, and `size(k)` one more. A condition orders two constants, signed or not.

The first rule that matches is taken, if the processor has its instruction. An inner operation must have no other
use, unless it is `not`.
"""

from typing import Final

RULES: Final = """
add(mul(x:u24, y:u24), z) = v_mad_u32_u24(x, y, z)
add(mul(x:i24, y:i24), z) = v_mad_i32_i24(x, y, z)
add(v_mul_u32_u24(x, y), z) = v_mad_u32_u24(x, y, z)
add(v_bcnt_u32_b32(x, 0), y) = v_bcnt_u32_b32(x, y)
add(sub(umax(x, y), umin(x, y)), z) = v_sad_u32(x, y, z)
add(shl(x, n), y) = v_lshl_add_u32(x, n, y)
add(add(x, y), z) = v_add3_u32(x, y, z)
add(xor(x, y), z) = v_xad_u32(x, y, z)
sub(umax(x, y), umin(x, y)) = v_sad_u32(x, y, 0)
shl(add(x, y), n) = v_add_lshl_u32(x, y, n)
mul(x:u24, y:u24) = v_mul_u32_u24(x, y)
mul(x:i24, y:i24) = v_mul_i32_i24(x, y)
mul(x, k:above) = v_lshl_add_u32(x, log(k), x)
mul_high_u(x:u24, y:u24) = v_mul_hi_u32_u24(x, y)
mul_high_s(x:i24, y:i24) = v_mul_hi_i32_i24(x, y)

and(lshr(x, n), add(shl(1, w), -1)) = v_bfe_u32(x, n, w)
and(lshr(x, n), k:ones) = v_bfe_u32(x, n, size(k))
and(x, add(shl(1, w), -1)) = v_bfe_u32(x, 0, w)
and(x, not(shl(-1, w))) = v_bfe_u32(x, 0, w)
and(not(m), x) = v_bfi_b32(m, 0, x)
or(and(m, x), and(not(m), y)) = v_bfi_b32(m, x, y)
or(and(x, k:const), and(y, ~k)) = v_bfi_b32(k, x, y)
or(and(x, y), and(z, or(x, y))) = v_bitop3_b32(x, y, z) 0xe8
or(not(m), x) = v_bfi_b32(m, x, -1)
or(shl(x, n), y) = v_lshl_or_b32(x, n, y)
or(and(x, y), z) = v_and_or_b32(x, y, z)
or(or(x, y), z) = v_or3_b32(x, y, z)
or(xor(x, y), z) = v_bitop3_b32(x, y, z) 0xbe
xor(and(m, xor(x, y)), y) = v_bfi_b32(m, x, y)
xor(and(m, x), and(not(m), y)) = v_bfi_b32(m, x, y)
xor(xor(x, y), -1) = v_xnor_b32(x, y)
xor(x, -1) = v_not_b32(x)
xor(xor(x, y), z) = v_xor3_b32(x, y, z)
xor(xor(x, y), z) = v_bitop3_b32(x, y, z) 0x96
xor(and(x, y), z) = v_bitop3_b32(x, y, z) 0x6a
and(and(x, y), z) = v_bitop3_b32(x, y, z) 0x80
and(or(x, y), z) = v_bitop3_b32(x, y, z) 0xa8
and(xor(x, y), z) = v_bitop3_b32(x, y, z) 0x28

smin(smax(x, low:const), high:const) = v_med3_i32(x, low, high) if low signed high
smax(smin(x, high:const), low:const) = v_med3_i32(x, low, high) if low signed high
umin(umax(x, low:const), high:const) = v_med3_u32(x, low, high) if low unsigned high
umax(umin(x, high:const), low:const) = v_med3_u32(x, low, high) if low unsigned high
smax(smin(x, y), smin(smax(x, y), z)) = v_med3_i32(x, y, z)
umax(umin(x, y), umin(umax(x, y), z)) = v_med3_u32(x, y, z)
smin(smin(x, y), z) = v_min3_i32(x, y, z)
smax(smax(x, y), z) = v_max3_i32(x, y, z)
umin(umin(x, y), z) = v_min3_u32(x, y, z)
umax(umax(x, y), z) = v_max3_u32(x, y, z)
smin(smax(x, y), z) = v_maxmin_i32(x, y, z)
smax(smin(x, y), z) = v_minmax_i32(x, y, z)
umin(umax(x, y), z) = v_maxmin_u32(x, y, z)
umax(umin(x, y), z) = v_minmax_u32(x, y, z)
v_min_i16(v_min_i16(x, y), z) = v_min3_i16(x, y, z)
v_max_i16(v_max_i16(x, y), z) = v_max3_i16(x, y, z)
v_min_u16(v_min_u16(x, y), z) = v_min3_u16(x, y, z)
v_max_u16(v_max_u16(x, y), z) = v_max3_u16(x, y, z)
v_min_f32(v_min_f32(x, y), z) = v_min3_f32(x, y, z)
v_max_f32(v_max_f32(x, y), z) = v_max3_f32(x, y, z)
v_min_f16(v_min_f16(x, y), z) = v_min3_f16(x, y, z)
v_max_f16(v_max_f16(x, y), z) = v_max3_f16(x, y, z)
v_pk_add_u16(v_pk_mul_lo_u16(x, y), z) = v_pk_mad_u16(x, y, z)

add(shl(x, 1), y) = s_lshl1_add_u32(x, y)
add(shl(x, 2), y) = s_lshl2_add_u32(x, y)
add(shl(x, 3), y) = s_lshl3_add_u32(x, y)
add(shl(x, 4), y) = s_lshl4_add_u32(x, y)
add(shl(1, n), -1) = s_bfm_b32(n, 0)
and(x, not(y)) = s_andn2_b32(x, y)
or(x, not(y)) = s_orn2_b32(x, y)
xor(and(x, y), -1) = s_nand_b32(x, y)
xor(or(x, y), -1) = s_nor_b32(x, y)
xor(xor(x, y), -1) = s_xnor_b32(x, y)
xor(x, -1) = s_not_b32(x)
"""

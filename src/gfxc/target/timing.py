"""How long instructions take, in shader clocks.

Latencies and ALU rates are those of LLVM's scheduling models (SISchedule.td), whose unit before gfx10 is four clocks.
Matrix rates and the widths of LDS and of the vector cache are from AMD's architecture papers.
"""

from __future__ import annotations

from typing import Final

from gfxc.target.hazards import matrix_passes
from gfxc.target.op import B64, F64, MATRIX, SALU, TRANSCENDENTAL, Op
from gfxc.target.processors import Target

VECTOR_MEMORY_LATENCY: Final = 320
SCALAR_MEMORY_LATENCY: Final = 20
LDS_LATENCY: Final = 20
TAKEN_BRANCH: Final = 32
LDS_BANKS: Final = 32  # of a dword each
LINE_BYTES: Final = 64

# Kinds of vector ALU work
_PLAIN: Final = 0
_WIDE: Final = 1  # 64-bit shifts and compares
_MULTIPLY: Final = 2  # of 32-bit integers
_CONVERT: Final = 3
_FMA: Final = 4
_TRANSCENDENTAL: Final = 5
_DOUBLE_ADD: Final = 6
_DOUBLE_CONVERT: Final = 7
_DOUBLE: Final = 8
_DOUBLE_TRANSCENDENTAL: Final = 9

# For each kind: the clocks for which it holds its unit. Before gfx10 that is also when its result is ready.
_GCN: Final = [4, 8, 16, 16, 4, 16, 32, 16, 64, 64]
_GCN_FAST_F64: Final = [4, 8, 16, 16, 4, 16, 8, 16, 16, 16]
_CDNA2: Final = [4, 4, 4, 16, 4, 16, 4, 4, 4, 16]
_SLOW_FMA: Final = 64
_GFX10: Final = [1, 2, 4, 1, 1, 4, 16, 16, 16, 16]
_GFX11: Final = [1, 2, 4, 1, 1, 4, 32, 32, 32, 32]
_GFX10_LATENCIES: Final = [5, 6, 8, 5, 5, 10, 22, 22, 22, 24]
_GFX11_LATENCIES: Final = [5, 6, 8, 5, 5, 10, 38, 38, 38, 40]
_GFX12_LATENCIES: Final = [5, 6, 8, 5, 5, 9, 38, 38, 38, 40]

_MULTIPLIES: Final = ("v_mul_lo_u32", "v_mul_lo_i32", "v_mul_hi_u32", "v_mul_hi_i32", "v_mad_u64_u32", "v_mad_i64_i32")
_FMAS: Final = ("v_fma_f32", "v_div_scale_f32", "v_div_fmas_f32")


def is_rdna(target: Target) -> bool:
    return target.generation >= 10


def issue_interval(target: Target) -> int:
    """The clocks between two instructions of one wave."""
    return 1 if is_rdna(target) else 4


def lds_pass_clocks(target: Target) -> int:
    """What a pass through the banks costs a SIMD, which shares them with the others of its compute unit."""
    return 2 if is_rdna(target) or target.has("large_lds") else 4


def vector_memory_clocks(target: Target, lines: int) -> int:
    """Likewise for the vector cache, which takes 16 addresses and 64 bytes a clock, or on RDNA twice as many."""
    return max(lines, target.wave_size // 16) * issue_interval(target)


def _kind(op: Op) -> int:
    name = op.name
    has_double = has_wide = False
    for slot in op.dsts + op.srcs:
        has_double = has_double or slot.type == F64
        has_wide = has_wide or slot.type == B64
    if op.flags & TRANSCENDENTAL:
        return _DOUBLE_TRANSCENDENTAL if has_double else _TRANSCENDENTAL
    if name.startswith("v_cvt"):
        return _DOUBLE_CONVERT if has_double else _CONVERT if len(op.srcs) == 1 else _PLAIN
    if has_double:
        return _DOUBLE if name.startswith(("v_mul", "v_fma", "v_div", "v_trig", "v_ldexp")) else _DOUBLE_ADD
    if name in _MULTIPLIES or "qsad" in name:
        return _MULTIPLY
    return _WIDE if has_wide else _FMA if name in _FMAS else _PLAIN


def _wmma_clocks(target: Target, op: Op) -> int:
    """A SIMD does 128 products of halves a clock on gfx11, and on gfx12 twice that, and more of smaller types."""
    name = op.name
    depth = int(name.split("16x16x")[1][:2]) // (2 if "swmmac" in name else 1)
    if target.generation == 11:
        return depth if "_iu4" in name else 2 * depth
    return max(8, depth // 4 if "_iu4" in name else depth // 2 if "8" in name else depth)


def busy_clocks(target: Target, op: Op, imm: int = 0) -> int:
    """How long a scalar, vector or matrix instruction keeps the next from its unit."""
    if op.unit == SALU:
        return issue_interval(target)
    if op.unit == MATRIX:
        return _wmma_clocks(target, op) if is_rdna(target) else 4 * matrix_passes(target, op, imm)
    kind = _kind(op)
    if is_rdna(target):
        return (_GFX10 if target.generation == 10 else _GFX11)[kind] * target.mask_dwords
    if kind == _FMA and not target.has("fast_fma"):
        return _SLOW_FMA
    return (_CDNA2 if target.has("unified_agprs") else _GCN_FAST_F64 if target.has("fast_f64") else _GCN)[kind]


def latency(target: Target, op: Op, imm: int = 0) -> int:
    """From the issue of such an instruction to that of one which uses its result."""
    busy = busy_clocks(target, op, imm)
    if not is_rdna(target):
        return busy
    if op.unit == SALU:
        return 4 if "_f32" in op.name or "_f16" in op.name else 2
    if op.unit == MATRIX:
        return busy + _GFX11_LATENCIES[_PLAIN] - 1
    generation = target.generation
    latencies = _GFX10_LATENCIES if generation == 10 else _GFX11_LATENCIES if generation == 11 else _GFX12_LATENCIES
    return latencies[_kind(op)] + (busy // 2 if target.wave_size == 64 else 0)

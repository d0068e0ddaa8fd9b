"""Triton kernels of many kinds. Each case launches one through `run`, and checks it against numpy."""

import ml_dtypes
import numpy as np
import triton
import triton.language as tl
from numpy.testing import assert_allclose, assert_array_equal
from triton.tools.tensor_descriptor import TensorDescriptor

from gfxc.plugins.triton import Tensor

BF16 = ml_dtypes.bfloat16


def noise(shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *np.atleast_1d(shape)]).standard_normal(shape).astype(dtype)


def whole(shape, low, high, dtype=np.int32, seed=0):
    return np.random.default_rng([seed, *np.atleast_1d(shape)]).integers(low, high, shape).astype(dtype)


@triton.jit
def matmul(A, B, C, K, b_row, b_column, M: tl.constexpr, N: tl.constexpr, TK: tl.constexpr):
    rows, columns, inner = tl.program_id(0) * M + tl.arange(0, M), tl.arange(0, N), tl.arange(0, TK)
    a = A + rows[:, None] * K + inner[None, :]
    b = B + inner[:, None] * b_row + columns[None, :] * b_column
    total = tl.zeros((M, N), tl.float64 if A.dtype.element_ty == tl.float64 else tl.float32)
    for _ in range(K // TK):
        total = tl.dot(tl.load(a), tl.load(b), total, out_dtype=total.dtype)
        a += TK
        b += TK * b_row
    tl.store(C + rows[:, None] * N + columns[None, :], total.to(C.dtype.element_ty))


def multiply(run, a, b, result, tolerance, step):
    c = np.zeros((64, b.shape[1]), result)
    launch = run(matmul, (2,), a, b, c, len(b), *Tensor(b).stride(), 32, b.shape[1], step, num_warps=2)
    assert_allclose(c.astype(float), a.astype(float) @ b.astype(float), tolerance, tolerance)
    return launch


def matmul_bf16(run):
    return multiply(run, noise((64, 128), BF16), noise((128, 32), BF16), BF16, 1e-2, 32)


def matmul_fp8(run):
    kind = ml_dtypes.float8_e4m3fnuz if run.keywords["mcpu"] == "gfx942" else ml_dtypes.float8_e4m3fn
    return multiply(run, noise((64, 128), kind), noise((32, 128), kind).T, np.float32, 1e-4, 64)


def matmul_f64(run):
    return multiply(run, noise((64, 48), float), noise((48, 16), float), float, 1e-12, 16)


@triton.jit
def scaled_matmul(A, ScaleA, B, ScaleB, C, N: tl.constexpr, K: tl.constexpr):
    rows = tl.arange(0, N)[:, None]
    a = tl.load(A + rows * (K // 2) + tl.arange(0, K // 2)[None, :])
    b = tl.load(B + tl.arange(0, K)[:, None] + tl.arange(0, N)[None, :] * K)
    scales = rows * (K // 32) + tl.arange(0, K // 32)[None, :]
    c = tl.dot_scaled(a, tl.load(ScaleA + scales), "e2m1", b, tl.load(ScaleB + scales), "e5m2")
    tl.store(C + rows * N + tl.arange(0, N)[None, :], c)


def dot_scaled(run):
    a, b = whole((32, 64), 0, 256, np.uint8), noise((32, 128), ml_dtypes.float8_e5m2)
    scales, c = whole((2, 32, 4), 124, 130, np.uint8), np.zeros((32, 32), np.float32)
    launch = run(scaled_matmul, (1,), a, scales[0], b, scales[1], c, 32, 128, num_warps=2)
    unpacked = np.stack([a & 15, a >> 4], -1).reshape(32, 128).view(ml_dtypes.float4_e2m1fn)
    factors = np.exp2(scales - 127.0).repeat(32, -1)
    assert_allclose(c, (unpacked.astype(float) * factors[0]) @ (b.astype(float) * factors[1]).T, 1e-4, 1e-3)
    return launch


@triton.jit
def quantise_rows(X, Narrow, Wide, Scale, Back, N: tl.constexpr):
    places = tl.program_id(0) * N + tl.arange(0, N)
    x = tl.load(X + places).to(tl.float32)
    scale = tl.exp2(tl.ceil(tl.log2(tl.max(tl.abs(x))))) / 128
    narrow = (x / scale).to(Narrow.dtype.element_ty)
    tl.store(Narrow + places, narrow)
    tl.store(Wide + places, x.to(Wide.dtype.element_ty))
    tl.store(Scale + tl.program_id(0), scale)
    tl.store(Back + places, (narrow.to(tl.float32) * scale).to(tl.bfloat16))


def quantise_fp8(run):
    x, scale, back = noise((3, 256), BF16), np.zeros((3, 1), np.float32), np.zeros((3, 256), BF16)
    narrow, wide = np.zeros(x.shape, ml_dtypes.float8_e4m3fn), np.zeros(x.shape, ml_dtypes.float8_e5m2)
    launch = run(quantise_rows, (3,), x, narrow, wide, scale, back, 256, num_warps=1)
    assert_array_equal(scale, np.exp2(np.ceil(np.log2(abs(x.astype(float)).max(1, keepdims=True)))) / 128)
    assert narrow.tobytes() == (x / scale).astype(narrow.dtype).tobytes()
    assert wide.tobytes() == x.astype(wide.dtype).tobytes()
    assert back.tobytes() == (narrow.astype(np.float32) * scale).astype(BF16).tobytes()
    return launch


@triton.jit
def _compose(a1, b1, a2, b2):
    return a1 * a2, b1 * a2 + b2


@triton.jit
def recurrence(Decay, X, Forward, Backward, N: tl.constexpr):
    places = tl.program_id(0) * N + tl.arange(0, N)
    pair = tl.load(Decay + places), tl.load(X + places)
    tl.store(Forward + places, tl.associative_scan(pair, 0, _compose)[1])
    tl.store(Backward + places, tl.cumsum(pair[1].to(tl.int64), 0, reverse=True))


def scans(run):
    decay, x = np.tanh(noise((2, 256), seed=1)), noise((2, 256)) * 100
    forward, backward = np.zeros_like(x), np.zeros(x.shape, np.int64)
    launch = run(recurrence, (2,), decay, x, forward, backward, 256, num_warps=2)
    state = 0
    assert_allclose(forward.T, [state := state * a + b for a, b in zip(decay.T, x.T, strict=True)], 1e-4, 1e-3)
    assert_array_equal(backward, x.astype(np.int64)[:, ::-1].cumsum(1)[:, ::-1])
    return launch


@triton.jit
def scatter(Index, X, Half, Brain, Low, Bits, Total, n, N: tl.constexpr):
    places = tl.program_id(0) * N + tl.arange(0, N)
    inside = places < n
    index, x = tl.load(Index + places, inside), tl.load(X + places, inside)
    tl.atomic_add(Half + index, x.to(tl.float16), inside, sem="relaxed")
    tl.atomic_add(Brain + index, x.to(tl.bfloat16), inside, sem="relaxed")
    tl.atomic_min(Low + index, x.to(tl.float32), inside)
    tl.atomic_xor(Bits + index, x.to(tl.int64) << 30, inside)
    tl.atomic_add(Total + index, x.to(tl.float64), inside, scope="sys")


def atomics(run):
    index, x = whole(150, 0, 20), whole(150, -8, 8, seed=1)  # sums that are exact in any order
    half, brain, low, bits, total = (np.zeros(20, kind) for kind in (np.float16, BF16, np.float32, np.int64, float))
    launch = run(scatter, (3,), index, x, half, brain, low, bits, total, 150, 64, num_warps=1)
    for sums in half, brain, total:
        assert_array_equal(sums.astype(float), np.bincount(index, x))
    assert_array_equal(low, [x[index == each].min(initial=0) for each in range(20)])
    assert_array_equal(bits, [np.bitwise_xor.reduce(x[index == each].astype(np.int64) << 30) for each in range(20)])
    return launch


@triton.jit
def locked_sum(X, Sum, Lock, N: tl.constexpr):
    x = tl.load(X + tl.program_id(0) * N + tl.arange(0, N))
    while tl.atomic_cas(Lock, 0, 1) == 1:
        pass
    tl.store(Sum + tl.arange(0, N), tl.load(Sum + tl.arange(0, N)) + x)
    tl.debug_barrier()
    tl.atomic_xchg(Lock, 0)


def spin_lock(run):
    x, total, lock = whole((3, 128), -999, 999), np.zeros(128, np.int32), np.zeros(1, np.int32)
    launch = run(locked_sum, (3,), x, total, lock, 128, num_warps=2)
    assert_array_equal(total, x.sum(0))
    assert lock == 0
    return launch


@triton.jit
def rank(X, Sorted, Top, Counts, Picked, N: tl.constexpr):
    x = tl.load(X + tl.arange(0, N))
    tl.store(Sorted + tl.arange(0, N), tl.sort(x))
    tl.store(Top + tl.arange(0, 4), tl.topk(x, 4))
    tl.store(Counts + tl.arange(0, 32), tl.histogram(x & 31, 32))
    tl.store(Picked + tl.arange(0, N), tl.gather(tl.flip(x, 0), x & (N - 1), 0))


def sort_and_gather(run):
    x = whole(64, -500, 500)
    ordered, top, counts, picked = (np.zeros(size, np.int32) for size in (64, 4, 32, 64))
    launch = run(rank, (1,), x, ordered, top, counts, picked, 64, num_warps=1)
    assert_array_equal(ordered, np.sort(x))
    assert_array_equal(top, np.sort(x)[:-5:-1])
    assert_array_equal(counts, np.bincount(x & 31, minlength=32))
    assert_array_equal(picked, x[::-1][x & 63])
    return launch


@triton.jit
def transpose(source, Out, rows, columns, N: tl.constexpr):
    row, column = tl.program_id(0) * N, tl.program_id(1) * N
    out = tl.make_tensor_descriptor(Out, [columns, rows], [rows, 1], [N, N])
    out.store([column, row], source.load([row, column]).T)


def descriptors(run):
    x, out = noise((24, 40), np.float16), np.zeros((40, 24), np.float16)
    launch = run(transpose, (2, 3), TensorDescriptor.from_tensor(Tensor(x), [16, 16]), out, 24, 40, 16, num_warps=2)
    assert_array_equal(out, x.T)
    return launch


@triton.jit(noinline=True)
def _collatz_step(n):
    return 3 * n + 1 if n % 2 else n // 2


@triton.jit
def collatz(Start, Steps, modulus):
    n = tl.load(Start + tl.program_id(0))
    if n <= 0:
        return
    steps, digest = 0, n
    while n != 1:
        n = _collatz_step(n)
        digest = (digest * 31 + n) % modulus
        steps += 1
    tl.store(Steps + tl.program_id(0), digest * 1000 + steps)


def loops_and_calls(run):
    starts, steps, modulus = np.array([6, -1, 1 << 40, 7]), np.zeros(4, np.int64), 10**12 + 39
    launch = run(collatz, (4,), starts, steps, modulus, num_warps=1)
    for n, result in zip(starts.tolist(), steps, strict=True):
        count, digest = 0, max(n, 0)
        while n > 1:
            n = 3 * n + 1 if n % 2 else n // 2
            count, digest = count + 1, (digest * 31 + n) % modulus
        assert result == digest * 1000 + count
    return launch


@triton.jit
def dequantise_and_multiply(Packed, Scale, X, Out, K: tl.constexpr, N: tl.constexpr):
    rows = tl.program_id(0) * N + tl.arange(0, N)
    packed = tl.load(Packed + rows[:, None] * (K // 2) + tl.arange(0, K // 2)[None, :])
    weights = tl.interleave(packed & 15, packed >> 4).to(tl.float16) - 8
    sums = tl.sum((weights * tl.load(X + tl.arange(0, K))[None, :]).to(tl.float32), 1)
    tl.store(Out + rows, sums * tl.load(Scale + rows))


def int4_weights(run):
    packed, scale, x, out = whole((16, 64), 0, 256, np.uint8), noise(16), noise(128, np.float16), noise(16, seed=1)
    launch = run(dequantise_and_multiply, (2,), packed, scale, x, out, 128, 8, num_warps=2)
    weights = np.stack([packed & 15, packed >> 4], -1).reshape(16, 128) - 8.0
    assert_allclose(out, weights @ x * scale, 1e-2, 5e-2)
    return launch


@triton.jit
def adam_step(state, Gradient, rates, n, N: tl.constexpr):
    places = tl.program_id(0) * N + tl.arange(0, N)
    inside = places < n
    gradient = tl.load(Gradient + places, inside).to(tl.float64)
    mean = rates[0] * tl.load(state[1] + places, inside) + (1 - rates[0]) * gradient
    square = rates[1] * tl.load(state[2] + places, inside) + (1 - rates[1]) * gradient * gradient
    weight = tl.load(state[0] + places, inside)
    tl.store(state[0] + places, weight - tl.sin(weight) * mean / (tl.sqrt(square) + tl.exp(-weight)), inside)
    tl.store(state[1] + places, mean, inside)
    tl.store(state[2] + places, square, inside)


def doubles_in_tuples(run):
    state, gradient = abs(noise((3, 101), float)), noise(101)
    weight, mean, square = state.copy()
    launch = run(adam_step, (2,), tuple(state), gradient, (0.875, 0.75), 101, 64, num_warps=1)
    mean, square = 0.875 * mean + 0.125 * gradient, 0.75 * square + 0.25 * gradient.astype(float) ** 2
    assert_allclose(state, [weight - np.sin(weight) * mean / (square**0.5 + np.exp(-weight)), mean, square], 1e-12)
    return launch


@triton.jit
def mix_bits(X, Out, N: tl.constexpr):
    x = tl.load(X + tl.arange(0, N))
    reversed_ = tl.inline_asm_elementwise("v_bfrev_b32 $0, $1", "=v,v", [x], tl.uint32, True, 1)
    tl.store(Out + tl.arange(0, N), tl.umulhi(reversed_, x) ^ tl.xor_sum(x, 0))


def inline_assembly(run):
    x, out = whole(128, 0, 1 << 32, np.uint32), np.zeros(128, np.uint32)
    launch = run(mix_bits, (1,), x, out, 128, num_warps=2)
    assert_array_equal(
        out, [int(f"{each:032b}"[::-1], 2) * each >> 32 for each in x.tolist()] ^ np.bitwise_xor.reduce(x)
    )
    return launch


CASES = [
    *(matmul_bf16, matmul_fp8, matmul_f64, dot_scaled, quantise_fp8, scans, atomics, spin_lock, sort_and_gather),
    *(descriptors, loops_and_calls, int4_weights, doubles_in_tuples, inline_assembly),
]
SLOW_WITHOUT_MATRIX_UNIT = [matmul_fp8, matmul_f64, dot_scaled]

"""Generic intrinsics that become plain instructions, against their definitions in Python."""

import numpy as np
import pytest
from language_support import computed, kernel

import gfxc

PAIRS = np.random.default_rng(1).integers(-(2**31), 2**31, (64, 2)) >> np.arange(64)[:, None] % 30 | 1


def clamp(number, low, high):
    return max(low, min(number, high))


def set_bits(mask):
    return [bit for bit in range(32) if mask >> bit & 1]


def carryless(a, b):
    return np.bitwise_xor.reduce([a << bit for bit in set_bits(b)])


WORD = 2**32
SCALARS = {
    "smul.fix": lambda a, b: a * b >> 9,
    "umul.fix": lambda a, b: a % WORD * (b % WORD) >> 9,
    "smul.fix.sat": lambda a, b: clamp(a * b >> 9, -(2**31), 2**31 - 1),
    "umul.fix.sat": lambda a, b: clamp(a % WORD * (b % WORD) >> 9, 0, WORD - 1),
    "sdiv.fix.sat": lambda a, b: clamp((a << 9) // b, -(2**31), 2**31 - 1),
    "udiv.fix.sat": lambda a, b: clamp((a % WORD << 9) // (b % WORD), 0, WORD - 1),
    "clmul": carryless,
    "pdep": lambda a, b: sum((a >> index & 1) << bit for index, bit in enumerate(set_bits(b))),
    "pext": lambda a, b: sum((a >> bit & 1) << index for index, bit in enumerate(set_bits(b))),
}


@pytest.mark.parametrize("name", SCALARS)
def test_scalars(name):
    table = ", ".join(f"[2 x i32] [i32 {a}, i32 {b}]" for a, b in PAIRS)
    body = f"""%p = getelementptr [2 x i32], ptr addrspace(4) @pairs, i32 %x
    %pair = load [2 x i32], ptr addrspace(4) %p
    %a = extractvalue [2 x i32] %pair, 0
    %b = extractvalue [2 x i32] %pair, 1
    %r = call i32 @llvm.{name}(i32 %a, i32 %b{", i32 9" * ("fix" in name)})"""
    text = f"@pairs = addrspace(4) constant [64 x [2 x i32]] [{table}]\n" + kernel(body)
    assert computed(text, "gfx1100") == [int(SCALARS[name](a, b)) % WORD for a, b in PAIRS.tolist()]


def vector(*items, type="i8"):
    return f"<{len(items)} x {type}> <{', '.join(f'{type} {item}' for item in items)}>"


A, B, MASK = vector(1, 2, 3, 4), vector(5, 6, 7, 8), vector(0, 1, 0, 1, type="i1")
VECTORS = {
    f"vector.reverse({A})": [4, 3, 2, 1],
    f"vector.extract({vector(*range(8))}, i64 4)": [4, 5, 6, 7],
    f"vector.insert({A}, {vector(9, 8)}, i64 2)": [1, 2, 9, 8],
    f"vector.interleave2({vector(1, 2)}, {vector(5, 6)})": [1, 5, 2, 6],
    f"vector.splice.left({A}, {B}, i32 1)": [2, 3, 4, 5],
    f"vector.splice.right({A}, {B}, i32 1)": [4, 5, 6, 7],
    f"vector.splice.left({A}, {B}, i32 %three)": [4, 5, 6, 7],
    f"vector.splice.right({A}, {B}, i32 %three)": [2, 3, 4, 5],
    f"vector.partial.reduce.add({A}, {vector(*range(8))})": [5, 8, 11, 14],
    f"matrix.transpose({A}, i32 2, i32 2)": [1, 3, 2, 4],
    f"matrix.multiply({A}, {B}, i32 2, i32 2, i32 2)": [23, 34, 31, 46],
    f"experimental.vector.compress({A}, {MASK}, {B})": [2, 4, 7, 8],
    f"masked.udiv({B}, {vector(1, 2, 1, 3)}, {MASK})": [5, 3, 7, 2],
    "stepvector()": [0, 1, 2, 3],
}


def packed(body):
    three = "%high = lshr i32 %x, 6\n%three = add i32 %high, 3\n"
    words = computed(kernel(f"{three}{body}\n%r = bitcast <4 x i8> %v to i32"), "gfx900")
    return list(words[63].to_bytes(4, "little"))


@pytest.mark.parametrize("call", VECTORS)
def test_vectors(call):
    assert packed(f"%v = call <4 x i8> @llvm.{call}") == VECTORS[call]


def test_deinterleaving():
    pair = "{<4 x i8>, <4 x i8>}"
    body = f"%p = call {pair} @llvm.vector.deinterleave2({vector(*range(8))})\n%v = extractvalue {pair} %p, 1"
    assert packed(body) == [1, 3, 5, 7]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("get.active.lane.mask(i32 %x, i32 65)", [1, 1, 0, 0]),
        (f"experimental.vector.match({A}, {vector(4, 1)}, {MASK})", [0, 0, 0, 1]),
    ],
)
def test_masks(call, expected):
    assert packed(f"%m = call <4 x i1> @llvm.{call}\n%v = zext <4 x i1> %m to <4 x i8>") == expected


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (f"experimental.cttz.elts({MASK}, i1 0)", 1),
        (f"experimental.vector.extract.last.active({vector(5, 6, 7, 8, type='i32')}, {MASK}, i32 0)", 8),
        ("experimental.get.vector.length(i32 %x, i32 4, i1 0)", 4),
        ("vscale()", 1),
        ("get.rounding()", 1),
    ],
)
def test_numbers(call, expected):
    assert computed(kernel(f"%r = call i32 @llvm.{call}"), "gfx1030")[63] == expected


def test_changing_the_rounding_mode_is_refused():
    with pytest.raises(gfxc.Error, match="set.rounding is not supported"):
        gfxc.compile(kernel("call void @llvm.set.rounding(i32 0)\n%r = add i32 0, 0"), mcpu="gfx900")

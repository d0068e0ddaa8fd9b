import random

import numpy as np
import pytest

from gfxc.ir.floats import convert
from gfxc.ir.parser import parse_module
from gfxc.ir.print_values import float_text
from gfxc.ir.types import BF16, F16, F32, F64, F128, type_text


def parsed(type, literal):
    return parse_module(f"@g = global {type_text(type)} {literal}", "in.ll").variables[0].initializer.imm


@pytest.mark.parametrize(
    ("type", "literal", "pattern"),
    [
        (F32, "-0.0", 0x80000000),
        (F32, "0.1", 0x3DCCCCCD),
        (F32, "0x3FB99999A0000000", 0x3DCCCCCD),
        (F32, "0x36A0000000000000", 1),
        (F32, "0x7FF4000000000000", 0x7FA00000),
        (F32, "1.0e99999999", 0x7F800000),
        (F32, "-0x1.8p+1", 0xC0400000),
        (F32, "f0x00000002", 2),
        (F16, "0xH7BFF", 0x7BFF),
        (F16, "65520.0", 0x7C00),
        (F16, "-qnan", 0xFE00),
        (F16, "+snan(0x1)", 0x7C01),
        (BF16, "+inf", 0x7F80),
        (F64, "4.940656e-324", 1),
        (F128, "0xL00000000000000023FFF000000000000", 0x3FFF << 112 | 2),
    ],
)
def test_literals(type, literal, pattern):
    assert parsed(type, literal) == pattern


@pytest.mark.parametrize("type", [F16, BF16, F32, F64, F128], ids=type_text)
def test_every_pattern_prints_as_text_that_reads_back(type):
    generator = random.Random(1)
    for _ in range(100):
        pattern = generator.getrandbits(type.bits)
        assert parsed(type, float_text(pattern, type)) == pattern


@pytest.mark.parametrize(("type", "floats", "bits"), [(F16, np.float16, np.uint16), (F32, np.float32, np.uint32)])
def test_narrowing_rounds_as_numpy_does(type, floats, bits):
    generator = np.random.default_rng(1)
    doubles = np.ldexp(generator.integers(-(1 << 26), 1 << 26, 3000).astype(float), generator.integers(-180, 110, 3000))
    with np.errstate(over="ignore"):
        expected = doubles.astype(floats).view(bits).tolist()
    assert [convert(pattern, F64, type) for pattern in doubles.view(np.uint64).tolist()] == expected

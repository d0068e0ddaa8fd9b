"""Results that must be exact, on inputs that generated ones seldom meet."""

import ml_dtypes
import numpy as np
import pytest
from support import llvm, needs_llvm

import gfxc

NAMES = {"float16": "half", "bfloat16": "bfloat", "float32": "float", "float64": "double", "int32": "i32"}
RANDOM = np.random.default_rng(0)


def kernel_text(body, result, arrays):
    """`body` makes %r from %a, %b and %c."""
    types = [NAMES[np.dtype(dtype).name] for dtype in (result, *(array.dtype for array in arrays))]
    parameters = ", ".join(f"ptr addrspace(1) %p{index}" for index in range(len(types)))
    lines = [f"define amdgpu_kernel void @k({parameters}) {{", "%i = call i32 @llvm.amdgcn.workitem.id.x()"]
    for index, type in enumerate(types):
        lines.append(f"%q{index} = getelementptr {type}, ptr addrspace(1) %p{index}, i32 %i")
        if index:
            lines.append(f"%{'abc'[index - 1]} = load {type}, ptr addrspace(1) %q{index}")
    return "\n".join([*lines, body, f"store {types[0]} %r, ptr addrspace(1) %q0", "ret void", "}"])


def computed(body, result, *arrays, cpu="gfx900", code=None):
    out = np.zeros(len(arrays[0]), result)
    code = code or gfxc.compile(kernel_text(body, result, arrays), mcpu=cpu)
    gfxc.run(code, "k", (1,), (len(out),), [out, *arrays], timed=False)
    return out


def assert_identical(found, wanted):
    assert [repr(float(each)) for each in found] == [repr(float(each)) for each in wanted]


@pytest.mark.parametrize(
    ("source", "result"),
    [("float32", "float16"), ("float64", "float16"), ("float64", "float32"), ("float32", "bfloat16")],
)
@pytest.mark.parametrize("mode", ["upward", "downward", "towardzero", "tonearestaway"])
@np.errstate(over="ignore")
def test_directed_truncation(source, result, mode):
    info = ml_dtypes.finfo(result)
    step = float(info.eps)
    tiny, most = float(info.smallest_subnormal), float(info.max)
    # Each input between its two neighbours, and whether it is halfway or beyond
    rows = [(1, 1, 1, 0), (1, 1 + step / 4, 1 + step, 0), (1, 1 + step / 2, 1 + step, 1), (0, 0, 0, 0)]
    rows += [(1 + step, 1 + 1.75 * step, 1 + 2 * step, 1), (0, tiny / 2, tiny, 1), (0, tiny / 8, tiny, 0)]
    rows += [(most, most * (1 + step / 8), np.inf, 0), (most, most * (1 + step / 3), np.inf, 1)]
    low, x, high, is_far = np.array([*rows, (np.inf,) * 4, (np.nan,) * 4]).T
    body = f'%r = call {NAMES[result]} @llvm.fptrunc.round({NAMES[source]} %a, metadata !"round.{mode}")'
    for sign, outwards in ((1, "upward"), (-1, "downward")):
        wanted = np.where(is_far, high, low) if mode == "tonearestaway" else high if mode == outwards else low
        assert_identical(computed(body, result, (sign * x).astype(source)), sign * wanted)


def test_a_bfloat_fma_rounds_once():
    # 17/16 squared is a tie, so the least addend decides.
    a, c = np.full(4, 17 / 16).astype("bfloat16"), np.array([2.0**-100, -(2.0**-100), 0, np.inf]).astype("bfloat16")
    found = computed("%r = call bfloat @llvm.fma(bfloat %a, bfloat %a, bfloat %b)", "bfloat16", a, c)
    assert_identical(found, [145 / 128, 144 / 128, 144 / 128, np.inf])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_exact_powers(dtype):
    x, y = np.array([[2, 10, -3, 9, 0.5, -0.0, -1], [10, 5, 3, 0.5, -20, -3, np.inf]], dtype)
    found = computed("%r = call T @llvm.pow(T %a, T %b)".replace("T", NAMES[dtype]), dtype, x, y)
    assert_identical(found, [1024, 1e5, -27, 3, 2**20, -np.inf, 1])


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("sincospi", [0.0, -0.0, 0.0, -1, -0.0, 0.0, np.nan], [1, 1, -1, 0.0, 1, 1, np.nan]),
        ("modf", [0.0, -0.0, 0.0, 0.5, -0.0, 0.0, 0.0], [0.0, -0.0, 1, 1, -2, 2.0**80, np.inf]),
    ],
)
def test_two_results(name, first, second):
    x = np.array([0.0, -0.0, 1, 1.5, -2, 2.0**80, np.inf], "float32")
    for member, wanted in enumerate((first, second)):
        body = f"%s = call {{float, float}} @llvm.{name}(float %a)\n%r = extractvalue {{float, float}} %s, {member}"
        assert_identical(computed(body, "float32", x), wanted)


def test_sincos_of_a_vector():
    x = np.linspace(-9, 9, 16)
    body = """%v = insertelement <2 x double> zeroinitializer, double %a, i32 1
        %s = call {<2 x double>, <2 x double>} @llvm.sincos(<2 x double> %v)
        %cos = extractvalue {<2 x double>, <2 x double>} %s, 1
        %r = extractelement <2 x double> %cos, i32 1"""
    np.testing.assert_allclose(computed(body, "float64", x), np.cos(x), rtol=1e-15)


def test_a_fast_remainder():
    a, b = np.array([[7.5, -7.5, 0.25], [2, 2, -3]], "float32")
    assert_identical(computed("%r = frem afn float %a, %b", "float32", a, b), [1.5, -1.5, 0.25])


def test_constrained_operations():
    modes = 'metadata !"round.dynamic", metadata !"fpexcept.strict"'
    body = f"""%sum = call float @llvm.experimental.constrained.fadd(float %a, float %b, {modes})
        %rest = call float @llvm.experimental.constrained.frem(float %sum, float 4.0, {modes})
        %root = call float @llvm.experimental.constrained.sqrt(float %rest, {modes})
        %less = call i1 @llvm.experimental.constrained.fcmps(float %a, float %b, metadata !"olt", {modes[26:]})
        %r = select i1 %less, float %root, float %sum"""
    a, b = RANDOM.uniform(0, 9, (2, 64)).astype("float32")
    assert_identical(computed(body, "float32", a, b), np.where(a < b, np.sqrt((a + b) % 4), a + b))


def test_small_quotients_next_to_whole_numbers():
    y = RANDOM.integers(1, 2000, 1024, "int32")
    x = ((1 << 21) - 1) // y * y - np.arange(1024, dtype="int32") % 2
    body = "%x = and i32 %a, 2097151\n%r = udiv i32 %x, %b"
    assert computed(body, "int32", x, y).tolist() == (x // y).tolist()


@needs_llvm
@pytest.mark.parametrize(
    ("cpu", "body"),
    [
        ("gfx701", "%r = call T @llvm.amdgcn.rsq.clamp(T %a)"),
        ("gfx900", "%r = call T @llvm.amdgcn.rsq.clamp(T %a)"),
        ("gfx900", "%r = call T @llvm.amdgcn.div.fixup(T %a, T %b, T %c)"),
        ("gfx1100", "%m = fcmp olt T %a, %b\n%r = call T @llvm.amdgcn.div.fmas(T %a, T %b, T %c, i1 %m)"),
        *[
            (
                "gfx942",
                f"""%s = call {{T, i1}} @llvm.amdgcn.div.scale(T %a, T %b, i1 {which})
                %v = extractvalue {{T, i1}} %s, 0\n%m = extractvalue {{T, i1}} %s, 1\n%n = fneg T %v
                %r = select i1 %m, T %n, T %v""",
            )
            for which in ("true", "false")
        ],
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_division_steps_match_llvm(cpu, body, dtype, tmp_path):
    arrays = [np.frombuffer(RANDOM.bytes(2048), dtype).copy() for _ in range(3)]
    arrays[0][:2] = 0.0, -0.0
    body = body.replace("T", NAMES[dtype])
    flags = ["-mtriple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-filetype=obj", "-o", tmp_path / "a.o"]
    llvm("llc", *flags, stdin=kernel_text(body, dtype, arrays))
    wanted = computed(body, dtype, *arrays, code=(tmp_path / "a.o").read_bytes())
    assert_identical(computed(body, dtype, *arrays, cpu=cpu), wanted)

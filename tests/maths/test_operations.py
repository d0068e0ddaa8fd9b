"""Each float operation against the IR interpreter, in several types and modes."""

import numpy as np
import pytest

import gfxc

CPUS = ["gfx600", "gfx803", "gfx900", "gfx950", "gfx1100", "gfx1201"]
FLUSHED = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'


def function(name, operation, type, attributes=""):
    """`operation` gives its result's type first. T is the type, and N<i32> has its shape."""
    shape = type.rpartition(" ")[0]
    for element in ("i1", "i8", "i16", "i32", "i64", "i128"):
        operation = operation.replace(f"N<{element}>", f"{shape} {element}>" if shape else element)
    result, _, body = operation.replace("T", type).partition(" = ")
    arguments = f"{type} %x, {type} %y, {type} %z, i32 %n"
    return f"define {result} @{name}({arguments}) {attributes} {{\n%r = {body}\nret {result} %r\n}}\n"


def assert_same(text, cpu, **options):
    verdicts = gfxc.verify(text + "!0 = !{float 2.5}\n", mcpu=cpu, runs=1, check=True, **options)
    assert [(each.name, each.reason) for each in verdicts if each.result != "same"] == [], cpu


def check(operation, types, attributes="", **options):
    """The processors take turns."""
    for index, type in enumerate(types):
        cpu = CPUS[(len(operation) + index) % len(CPUS)]
        assert_same(function(f'"{type}"', operation, type, attributes), cpu, **options)


def calls(names, operands):
    return [f"T = call T @llvm.{name}({operands})" for name in names.split()]


SHORT = [
    *calls("fabs canonicalize arithmetic.fence sqrt exp exp2 exp10 log log10 round roundeven floor", "T %x"),
    *calls("copysign minnum maxnum minimum maximum minimumnum maximumnum", "T %x, T %y"),
    *calls("fma fmuladd", "T %x, T %y, T %z"),
    "T = fdiv T %x, %y",
    "{T, N<i32>} = call {T, N<i32>} @llvm.frexp(T %x)",
    "N<i8> = call N<i8> @llvm.fptosi.sat(T %x)",
    "N<i64> = call N<i64> @llvm.fptoui.sat(T %x)",
    "N<i1> = call N<i1> @llvm.is.fpclass(T %x, i32 145)",
]
LONG = [*calls("sin tanh", "T %x"), *calls("pow", "T %x, T %y"), "T = frem T %x, %y"]


@pytest.mark.parametrize("operation", SHORT + LONG)
def test_vectors(operation):
    check(operation, ["<3 x half>", "<2 x bfloat>", "<2 x float>", "<1 x double>"])


@pytest.mark.parametrize("operation", [*calls("exp log sqrt cos tan", "T %x"), LONG[2], "T = fdiv T %x, %y"])
def test_fast_and_flushed(operation):
    check(operation, ["<3 x half>", "float"], fast_math=True)
    check(operation, ["float"], FLUSHED)


def test_a_flushed_remainder():
    check(LONG[3], ["float"], FLUSHED)


@pytest.mark.parametrize("exponent", ["%n", "0", "1", "-3", "13"])
def test_powi(exponent):
    check(f"T = call T @llvm.powi(T %x, i32 {exponent})", ["<2 x half>", "double"])


@pytest.mark.parametrize("bits", [64, 128])
def test_powi_reads_all_of_a_wide_exponent(bits):
    text = f"""define amdgpu_kernel void @k(ptr addrspace(1) %out, double %x, i64 %n) {{
      %wide = {"bitcast" if bits == 64 else "sext"} i64 %n to i{bits}
      %power = call double @llvm.powi(double %x, i{bits} %wide)
      store double %power, ptr addrspace(1) %out
      ret void
    }}"""
    assert_same(text, "gfx900")
    code, out = gfxc.compile(text, mcpu="gfx900"), np.zeros(1)
    for x, n, expected in [(-2, -3, -0.125), (-1, 2**40 + 1, -1), (2, 2**32, np.inf), (2, -(2**63), 0)]:
        gfxc.run(code, "k", (1,), (1,), [out, np.float64(x), np.int64(n)])
        assert out[0] == expected


@pytest.mark.parametrize("attributes", ["", FLUSHED, '"denormal-fp-math"="dynamic,dynamic"'])
@pytest.mark.parametrize("cpu", ["gfx600", "gfx1100"])
def test_division_forms(cpu, attributes):
    forms = ["T %x, %y, !fpmath !0", "T -1.0, %y, !fpmath !0", "arcp ninf T %x, %y", "afn T -1.0, %y", "T %x, -4.0"]
    forms += ["arcp T %x, 3.0", "T %x, 3.0", "T %x, 0x47E0000000000000"]
    assert_same(
        "".join(function(f"f{n}", "T = fdiv " + form, "float", attributes) for n, form in enumerate(forms)), cpu
    )


@pytest.mark.parametrize(
    "operation",
    [
        *calls("amdgcn.rcp amdgcn.rsq amdgcn.sqrt amdgcn.fract amdgcn.frexp.mant amdgcn.sin amdgcn.log", "T %x"),
        *calls("amdgcn.fmed3", "T %x, T %y, T %z"),
        "i16 = call i16 @llvm.amdgcn.frexp.exp(T %x)",
        "i1 = call i1 @llvm.amdgcn.class(T %x, i32 %n)",
        "T = call T @llvm.amdgcn.ldexp(T %x, i32 %n)",
        "i64 = call i64 @llvm.lround(T %x)",
        "T = fsub T -0.0, %x",
    ],
)
def test_scalars(operation):
    for cpu in ("gfx701", "gfx803"):
        assert_same(function("h", operation, "half") + function("f", operation, "float"), cpu)


@pytest.mark.parametrize("name", ["fmin", "fmaximum"])
def test_reductions(name):
    check(f"half = call half @llvm.vector.reduce.{name}(T %x)", ["<5 x half>"])
    check(f"double = call double @llvm.vector.reduce.{name}(T %x)", ["<3 x double>"])


@pytest.mark.parametrize("type", ["half", "bfloat", "float", "double"])
def test_integers_of_any_width(type):
    text = ""
    for integer in ("i7", "i40", "i64", "i129"):
        for name in ("sitofp", "uitofp"):
            text += f"define T @{name}_{integer}({integer} %x) {{\n%r = {name} {integer} %x to T\nret T %r\n}}\n"
        text += f"define {integer} @to_{integer}(T %x) {{\n%r = fptosi T %x to {integer}\nret {integer} %r\n}}\n"
        text += f"""define T @ldexp_{integer}(T %x, {integer} %n) {{
            %r = call T @llvm.ldexp(T %x, {integer} %n)\nret T %r\n}}\n"""
    assert_same(text.replace("T", type), CPUS[len(type) % 3])


@pytest.mark.parametrize("name", ["udiv", "sdiv", "urem", "srem"])
def test_integer_division(name):
    check(f"T = {name} T %x, %y", ["i8", "i21", "i22", "i65", "<2 x i128>"])
    for divisor in ("10", "-7", "4096", "36893488147419103233"):
        check(f"T = {name} T %x, {divisor}", ["i100"])


def test_a_clamp_is_a_median():
    text = """define float @f(float %x) {
        %low = call float @llvm.maxnum(float %x, float -2.0)
        %r = call float @llvm.minnum(float %low, float 4.0)
        ret float %r }"""
    assert "v_med3_f32" in gfxc.compile(text, mcpu="gfx900").asm
    assert_same(text + "\n" + text.replace("float", "double").replace("@f", "@d"), "gfx900")
    assert_same(text.replace("-2.0", "8.0"), "gfx900")


@pytest.mark.parametrize(
    ("operation", "type", "message"),
    [
        ("T = call T @llvm.amdgcn.rsq.legacy(T %x)", "float", "gfx900 does not have llvm.amdgcn.rsq.legacy; these do"),
        ("T = call T @llvm.amdgcn.sin(T %x)", "double", "no instruction does llvm.amdgcn.sin on double"),
        ("T = call T @llvm.tan(T %x)", "fp128", "fp128 is not supported"),
        ("T = call T @llvm.exp(T %x)", "fp128", "fp128 is not supported"),
        ('half = call half @llvm.fptrunc.round(T %x, metadata !"round.dynamic")', "float", "rounding mode"),
    ],
)
def test_refusals(operation, type, message):
    with pytest.raises(gfxc.Error, match=message) as caught:
        gfxc.compile(function("f", operation, type), mcpu="gfx900")
    assert caught.value.line == 2

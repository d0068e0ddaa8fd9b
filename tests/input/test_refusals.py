"""Input that is wrong gets one short line, with the place and the cause."""

import pytest
from large_inputs import called, computed, kernel, variable

import gfxc


def refusal(text, mcpu="gfx942"):
    """The line that is blamed, and the message."""
    with pytest.raises(gfxc.Error) as caught:
        gfxc.compile(text, mcpu=mcpu, file="in.ll")
    error = caught.value
    assert error.file == "in.ll" and error.line and error.column and error.message.isprintable()
    return text.split("\n")[error.line - 1], error.message


def with_attribute(key, value):
    return kernel("").replace("%n) {", f'%n) "{key}"="{value}" {{')


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (called("bswap", "i24"), "an even number of bytes"),
        (called("lround", "<2 x float>", result="i32"), "vectors of one length"),
        (called("frexp", "float", result="{float, <2 x i32>}"), "vectors of one length"),
        (called("ldexp", "<2 x float>", 1, ", i32 1"), "vectors of one length"),
        (called("scmp", "i32", 2, result="i1"), "at least 2 bits"),
        (called("ptrmask", "i64", 2), "needs a pointer"),
        (called("amdgcn.class", "<2 x float>", 1, ", i32 1", "i1"), "not defined for these vectors"),
        (called("experimental.constrained.fpext", "double", 1, ', metadata !""', "float"), "wider than"),
        (called("vector.extract", "<4 x i32>", 1, ", i64 0", "<2 x float>"), "one element type"),
        (called("vector.extract", "<4 x i32>", 1, ", i64 4", "<2 x i32>"), "with that many elements after it"),
        (called("vector.interleave2", "<1 x i32>", 2, result="<3 x i32>"), "a multiple of 2"),
        (called("smul.fix", "i8", 2, ", i32 8"), "a scale of at most 7"),
        (called("is.fpclass", "float", 1, ", i32 1024", "i1"), "a mask of 10 bits"),
        (called("ctlz", "i32", 1, ", i1 undef"), "argument 2 of 'llvm.ctlz' must be a constant"),
        (called("amdgcn.ds.swizzle", "i32", 2), "must be a constant"),
        (called("sqrt", "i32"), "must be a floating-point value"),
        (computed("float", "fdiv float %a, %b, !fpmath !{i32 -1}"), "one positive float"),
        (computed("float", "fdiv float %a, %b, !fpmath !{}"), "one positive float"),
        (computed("ptr", "load ptr, ptr %a, !noalias.addrspace !{i32 5}"), "pairs of integer constants"),
        (computed("i32", "add i32 %a, %c"), "used before its definition"),
    ],
    ids=lambda value: value[:30].strip(),
)
def test_an_ill_formed_instruction(text, cause):
    line, message = refusal(text)
    assert "%c = " in line and cause in message


@pytest.mark.parametrize(
    ("key", "value"),
    [("amdgpu-flat-work-group-size", each) for each in ("256", "1,x", "", "-1,64", "1,4294967296")]
    + [("amdgpu-waves-per-eu", each) for each in ("two", "1,2,3", "9" * 5000)]
    + [("amdgpu-32bit-address-high-bits", "high"), ("amdgpu-max-num-workgroups", "8"), ("denormal-fp-math", "flush")],
    ids=lambda value: value[:30],
)
def test_a_malformed_attribute(key, value):
    line, message = refusal(with_attribute(key, value))
    assert line.startswith("define") and message.startswith(f'"{key}" must be') and len(message) < 150


def test_attributes_may_have_spaces_and_hexadecimal():
    assembly = gfxc.compile(with_attribute("amdgpu-flat-work-group-size", "1, 0x80"), mcpu="gfx942").asm
    assert ".max_flat_workgroup_size: 128" in assembly


def test_another_architecture_is_the_cause_and_not_its_types():
    line, message = refusal('\ntarget triple = "x86_64-pc-linux-gnu"\n@g = global x86_fp80 undef')
    assert line.startswith("target triple") and "'x86_64' is not supported" in message


def test_an_unknown_processor_in_the_module():
    line, message = refusal(with_attribute("target-cpu", "gfx1110"), mcpu=None)
    assert line.startswith("define") and "did you mean 'gfx11" in message


def test_too_much_lds():
    line, message = refusal(variable("[70000 x i8]", "poison", 3))
    assert line.startswith("define") and message == "'k' needs 70000 bytes of LDS, and gfx942 has 65536"


def test_a_quoted_name_cannot_stretch_or_colour_the_message():
    _, message = refusal(kernel(f'  %x = add i32 %"\\1B[31m\\0A{"n" * 9999}", 1'))
    assert message.startswith("'%\\x1b[31m\\nnn") and message.endswith("is not defined") and len(message) < 700


@pytest.mark.parametrize("aliasee", ["declare void @f()", "define available_externally void @f() { ret void }"])
def test_an_alias_of_what_is_not_here(aliasee):
    line, message = refusal(f"{aliasee}\n@a = alias void (), ptr @f")
    assert line.startswith("@a") and "alias" in message

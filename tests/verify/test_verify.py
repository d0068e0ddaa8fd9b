"""The verifier is given code that was compiled from other IR, and must say whether that IR is allowed."""

import json

import pytest
from support import SHARED, needs_llvm, needs_shared

import gfxc
from gfxc.cli import main
from gfxc.verify.reduce import reduce

LLC = "llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942"
KERNEL = """define amdgpu_kernel void @f(ptr addrspace(1) %p, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %y = add i32 %x, %n
  store i32 %y, ptr addrspace(1) %at
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
"""


def function(type, body):
    return f"define {type} @f({type} %a, {type} %b) {{\n{body.replace('T', type)}\nret {type} %r\n}}\n"


def verdict(text, compiled_from=None, **options):
    code = gfxc.compile(compiled_from or text, mcpu="gfx942").obj
    return gfxc.verify(text, code=code, functions=["f"], **options)[0]


@pytest.mark.parametrize(
    ("type", "meant", "compiled", "result"),
    [
        ("i32", "%r = add T %a, %b", "%r = add T %b, %a", "same"),
        ("i32", "%r = add T %a, %b", "%r = sub T %a, %b", "different"),
        ("i64", "%r = lshr T %a, 63", "%r = ashr T %a, 63", "different"),
        ("<3 x i7>", "%r = and T %a, %b", "%r = or T %a, %b", "different"),
        # Only one value, which the function names, tells these apart.
        ("i32", "%c = icmp ult T %a, 77777\n%r = zext i1 %c to T",
                "%c = icmp ule T %a, 77777\n%r = zext i1 %c to T", "different"),
        # Poison and undef leave the result open, in one direction only.
        ("i32", "%s = shl nuw T %a, 1\n%r = lshr T %s, 1", "%r = add T %a, 0", "same"),
        ("i32", "%r = add T %a, 0", "%s = shl T %a, 1\n%r = lshr T %s, 1", "different"),
        ("i32", "%u = and T undef, 255\n%r = or T %a, %u", "%r = or T %a, 15", "same"),
        ("i32", "%u = and T undef, 255\n%r = or T %a, %u", "%r = or T %a, 256", "different"),
        # So do fast-math flags.
        ("float", "%r = fadd nsz T %a, 0.0", "%r = fadd T %a, -0.0", "same"),
        ("float", "%r = fadd T %a, 0.0", "%r = fadd T %a, -0.0", "different"),
        ("float", "%p = fmul contract T %a, %b\n%r = fadd contract T %p, %a",
                  "%r = call T @llvm.fma.f32(T %a, T %b, T %a)", "same"),
        ("float", "%p = fmul T %a, %b\n%r = fadd T %p, %a", "%r = call T @llvm.fma.f32(T %a, T %b, T %a)", "different"),
    ],
)  # fmt: skip
def test_functions(type, meant, compiled, result):
    assert verdict(function(type, meant), function(type, compiled)).result == result


def test_a_difference_names_the_store_and_the_inputs():
    found = verdict(KERNEL, KERNEL.replace("= add", "= sub"))
    assert found.result == "different"
    assert found.reason.startswith("at %p+0, stored at line 6 by work-item (0, 0, 0)")
    assert [line.split()[0] for line in found.inputs] == ["grid", "%p", "%n", "%p+0"]


def test_a_stray_store_is_a_difference():
    stray = KERNEL.replace(
        "  ret", "%q = getelementptr i8, ptr addrspace(1) %p, i32 999\nstore i8 1, ptr addrspace(1) %q\nret"
    )
    assert verdict(KERNEL, stray).result == "different"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("%r = add T poison, %a", "its outputs are undefined"),
        ("%r = udiv T %a, 0", "undefined behaviour"),
        ("br label %l\nl:\nbr label %l\nm:\n%r = add T %a, 1", "no run ends"),
        ("%r = call T @elsewhere() memory(none)", "@elsewhere, which is not defined"),
        ('%r = call T asm "v_mov_b32 $0, 1", "=v"()', "inline assembly"),
    ],
)
def test_what_cannot_be_compared_is_skipped(body, reason):
    found = verdict(function("i32", body) + "declare i32 @elsewhere()", function("i32", "%r = add T %a, 1"))
    assert found.result == "skipped" and reason in found.reason


@pytest.mark.parametrize(
    ("compiled", "result"),
    [("T %a, half 1.0", "same"), ("T %b, half 1.0", "different"), ("T %a, half 2.0", "different")],
)
def test_a_function_that_is_only_declared_has_a_stand_in(compiled, result):
    meant, other = (
        function("<2 x i16>", f"%r = call T @g({arguments})") + "declare <2 x i16> @g(<2 x i16>, half)"
        for arguments in ("T %a, half 1.0", compiled)
    )
    assert verdict(meant, other).result == result


def test_a_function_runs_within_the_workgroup_that_it_requires():
    text = function("i32", "%id = call T @llvm.amdgcn.workitem.id.x()\n%r = and T %id, 7")
    text = text.replace(") {", ") !reqd_work_group_size !0 {") + "!0 = !{i32 8, i32 8, i32 1}"
    assert verdict(text, text.replace("and i32 %id, 7", "add i32 %id, 0")).result == "same"


def test_padding_is_not_compared():
    text = "define void @f(ptr addrspace(1) %p, T %a) {\nstore T %a, ptr addrspace(1) %p\nret void\n}"
    assert verdict(text.replace("T", "{i1, i32, [2 x <3 x i8>]}")).result == "same"


def test_lanes_meet_again_after_an_irreducible_region():
    body = """entry: %odd = trunc T %a to i1
    br i1 %odd, label %left, label %right
    left: br label %right
    right: %again = phi i1 [true, %entry], [false, %left]
    br i1 %again, label %left, label %done
    done: %r = call T @llvm.amdgcn.readfirstlane.i32(T %b)"""
    assert verdict(function("i32", body)).result == "same"


def test_a_race_neither_is_nor_hides_a_difference():
    racing = KERNEL.replace("i32 %n)", "i32 %n, ptr addrspace(1) %q)").replace(
        "%y, ptr addrspace(1) %at", "%y, ptr addrspace(1) %q"
    )
    assert verdict(racing).result == "same"
    assert verdict(racing, racing.replace("= add", "= sub")).result == "different"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"functions": ["ff"]}, "no function 'ff'"),
        ({"runs": 0}, "at least one run"),
        ({"code": b"text"}, "not a valid code object"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(gfxc.Error, match=message):
        gfxc.verify(KERNEL, mcpu="gfx942", **options)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.ll").write_text(KERNEL)
    (tmp_path / "wrong.s").write_text(gfxc.compile(KERNEL.replace("= add", "= sub"), mcpu="gfx942").asm)


def test_command(files, capsys):
    assert main.main(["verify", "k.ll", "-mcpu=gfx1100"]) == 0
    assert capsys.readouterr().out == "1 same, 0 different, 0 skipped\n"
    assert main.main(["verify", "k.ll", "--code", "wrong.s", "--json"]) == 1
    assert [(each["name"], each["result"]) for each in json.loads(capsys.readouterr().out)["functions"]] == [
        ("f", "different")
    ]


@pytest.mark.parametrize(
    ("argv", "status", "message"),
    [
        (["--code", "wrong.s", "--reduce"], 2, "needs --compiler"),
        (["--compiler", "./missing"], 1, "cannot run './missing'"),
        (["--compiler", "false"], 1, "'false' fails: exit status 1"),
    ],
)
def test_command_refusals(files, capsys, argv, status, message):
    assert main.main(["verify", "k.ll", *argv]) == status
    assert message in capsys.readouterr().err


def test_reduction_keeps_only_what_the_fault_needs():
    text = KERNEL + function("i32", "%x = mul T %a, %b\n%y = xor T %x, %a\n%r = add T %y, %b").replace("@f", "@g")
    reduced = reduce(text, lambda smaller: "xor i32 %" in smaller)
    assert [line.split()[0] for line in reduced.strip().splitlines()] == ["define", "%y", "ret", "}"]


@needs_shared
@needs_llvm
def test_finds_and_reduces_llvm_22s_lost_sign(capsys):
    path = SHARED / "kernels/reported/scale_to_half.ll"
    assert main.main(["verify", str(path), "-mcpu=gfx942"]) == 0
    capsys.readouterr()
    assert main.main(["verify", str(path), "--compiler", LLC, "--reduce"]) == 1
    output = capsys.readouterr().out
    assert "half is 0 (0x0000), expected -0 (0x8000)" in output
    assert "fptrunc" in output and "workgroup.id" not in output
    assert [each.result for each in gfxc.verify(output, mcpu="gfx942")] == ["same"]

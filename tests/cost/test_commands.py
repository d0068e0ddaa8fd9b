import json

import pytest

import gfxc
from gfxc.cli import main, opt

MODULE = """
define i32 @scale(i32 %x, i1 %c) {
entry:
  %y = mul i32 %x, %x
  br i1 %c, label %more, label %done
more:
  %z = add i32 %y, 1
  br label %done
done:
  %r = phi i32 [ %y, %entry ], [ %z, %more ]
  ret i32 %r
}
declare void @elsewhere()
"""


@pytest.fixture
def write(tmp_path):
    def written(text):
        (tmp_path / "a.ll").write_text(text)
        return str(tmp_path / "a.ll")

    return written


def test_totals_add_up():
    costs = gfxc.cost(MODULE, mcpu="fiji")
    assert (costs.processor, [function.name for function in costs.functions]) == ("gfx803", ["scale"])
    blocks = {block.name: block.totals["llvm"] for block in costs["scale"].blocks}
    assert blocks == {"entry": 4 + 7, "more": 1 + 4, "done": 1 + 10}
    assert costs["scale"].totals == {"llvm": 27}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "speed", "mcpu": "gfx900"}, "cost kind"),
        ({"model": "x", "mcpu": "gfx900"}, "model"),
        ({}, "processor"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(gfxc.Error, match=message):
        gfxc.cost(MODULE, **options)


def test_table(write, capsys):
    assert main.main(["cost", write(MODULE), "-mcpu=gfx900", "-cost-kind=code-size"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:5] == ["llvm code-size on gfx900", "", "10 @scale", "7 entry:", "2 %y = mul i32 %x, %x"]


def test_json(write, capsys):
    assert main.main(["cost", write(MODULE), "--mcpu", "gfx900", "--json"]) == 0
    [function] = json.loads(capsys.readouterr().out)["functions"]
    assert function["blocks"][0]["instructions"][0] == {"text": "%y = mul i32 %x, %x", "costs": {"llvm": 4}, "note": ""}


def test_opt_prints_to_standard_error(write, capsys):
    assert opt.main([write(MODULE), "-passes=print<cost-model>", "-disable-output"]) == 0
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.splitlines()[:2] == [
        "Printing analysis 'Cost Model Analysis' for function 'scale':",
        "Cost Model: Found an estimated cost of 4 for instruction:   %y = mul i32 %x, %x",
    ]


def test_opt_prints_all_kinds(write, capsys):
    opt.main([write(MODULE), "-cost-kind=all"])
    lines = capsys.readouterr().err.splitlines()
    assert lines[1] == "Cost Model: Found costs of RThru:4 CodeSize:2 Lat:4 SizeLat:4 for:   %y = mul i32 %x, %x"
    assert lines[3] == "Cost Model: Found costs of 1 for:   %z = add i32 %y, 1"


@pytest.mark.parametrize(
    ("attributes", "flags", "expected"),
    [
        ("", [], 4),
        ("", ["-mcpu=gfx942"], 1),
        ("", ["-mattr=+half-rate-64-ops"], 2),
        ('"target-cpu"="gfx906"', ["-mcpu=gfx942"], 2),
        ('"target-features"="+full-rate-64-ops"', ["-mcpu=gfx900"], 1),
        ("", ["-fp-contract=fast"], 0),
    ],
)
def test_opt_takes_the_target_as_opt_does(write, capsys, attributes, flags, expected):
    body = "%p = fmul double %x, %x\n%s = fadd double %p, %x\nret void"
    opt.main([write(f"define void @f(double %x) {attributes} {{\n{body}\n}}"), *flags])
    assert f"cost of {expected} for instruction:   %p" in capsys.readouterr().err


def test_opt_takes_a_default_denormal_mode(write, capsys):
    path = write("define void @f(float %x) {\n%q = fdiv float 1.0, %x\nret void\n}")
    opt.main([path, "-denormal-fp-math-f32=preserve-sign"])
    assert "cost of 4 for instruction:   %q" in capsys.readouterr().err


def test_opt_refuses_other_work(write, capsys):
    assert opt.main([write(MODULE), "-passes=instcombine"]) == 2
    assert opt.main([write(MODULE), "-o", "a.bc"]) == 2
    assert opt.main([write("define void @f() {\n  nonsense\n}")]) == 1
    assert "a.ll:2:3: error" in capsys.readouterr().err

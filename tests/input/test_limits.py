"""docs/limits.md: input past a limit is refused, and input that is large in one way compiles."""

import large_inputs as large
import pytest
from large_inputs import binary, called, computed, kernel

import gfxc
from gfxc.cli.main import main
from gfxc.ir import limits

needs_plain_python = pytest.mark.skipif(not limits.__file__.endswith(".py"), reason="mypyc builds the limits in")


def with_expression(depth):
    return kernel(f"  store i8 0, ptr addrspace(1) {large.expression(depth)}", "@v = addrspace(1) global i8 0")


def size_of(text):
    return len(gfxc.compile(text, mcpu="gfx942").hsaco)


@pytest.mark.parametrize(
    ("make", "limit", "message"),
    [
        (lambda bits: binary("add", f"i{bits}"), limits.MAX_INT_BITS, "integers have 1 to"),
        (lambda count: binary("xor", f"<{count} x i8>"), limits.MAX_VECTOR_COUNT, "vectors have 1 to"),
        (large.nested_constant, limits.MAX_NESTING, "nest at most"),
        (with_expression, limits.MAX_NESTING, "nest at most"),
        (lambda count: kernel(f"  %a = freeze [{count} x i8] undef"), limits.MAX_VALUE_MEMBERS, "a value has at most"),
        (lambda depth: large.loop_nest(depth, "%n"), limits.MAX_LOOP_DEPTH, "loops nest at most"),
    ],
)
def test_at_a_limit_and_past_it(make, limit, message):
    assert size_of(make(limit))
    with pytest.raises(gfxc.Error, match=f"^<input>:\\d+:\\d+: error: .*{message}"):
        size_of(make(limit + 1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (large.branch_nest(limits.MAX_BRANCH_DEPTH + 2), "differ between lanes nest at most"),
        (large.stack(1 << 40), "more than a work-item can have"),
        (large.by_value(1 << 40), "more than a work-item can have"),
        (large.variable(f"[{1 << 41} x i8]", "zeroinitializer"), "1024 GiB each"),
        (large.variable(f"[{1 << 49} x i8]", "zeroinitializer"), "larger than the address space"),
        (large.variable("i8", f"1, align {1 << 32}"), "256 MiB in all"),
    ],
    ids=range(6),
)
def test_refusals(text, message):
    with pytest.raises(gfxc.Error, match=f"^<input>:\\d+:\\d+: error: .*{message}"):
        size_of(text)


@needs_plain_python
@pytest.mark.parametrize(
    ("limit", "text", "message"),
    [
        ("opt.builder.MAX_EXPANSION", called("pow", "<64 x double>", 2), "operations expand to more than"),
        ("lower.builder.MAX_FUNCTION_NODES", binary("mul", "i2048"), "machine instructions"),
    ],
    ids=range(2),
)
def test_growth_stops_at_its_limit(monkeypatch, limit, text, message):
    monkeypatch.setattr(f"gfxc.{limit}", 1000)
    with pytest.raises(gfxc.Error, match=f"^<input>:\\d+:\\d+: error: .*{message}"):
        size_of(text)


@pytest.mark.parametrize(
    "text",
    [
        *(large.transfer(name, 1 << 40) for name in ("memcpy", "memmove", "memset.inline", "memcpy.inline")),
        large.variable(f"[{1 << 36} x i8]", "zeroinitializer"),
        large.variable(f"[{1 << 48} x {{}}]", "zeroinitializer", 4),
        large.counted_loop(2_000_000_000),
        large.loop_nest(30, "2"),
        large.call_tree(30, 2, ""),
        large.call_tree(1100, 1, ""),
        large.metadata_chain(2000),
        large.chain(2000, "and i32 %v{0}, %v{0}"),
        computed("i2048", "udiv i2048 %a, 7"),
    ],
    ids=range(13),
)
def test_code_stays_small(text):
    assert size_of(text) < 50_000


@needs_plain_python
def test_inlining_that_doubles_at_each_level_stops(monkeypatch):
    monkeypatch.setattr("gfxc.opt.calls._MOST_FORCED_GROWTH", 2000)
    assert size_of(large.call_tree(60, 2, "alwaysinline")) < 200_000


def test_a_value_wider_than_the_registers_leaves_a_loop():
    text = kernel("""  br label %loop
loop:
  %i = phi i32 [0, %entry], [%j, %loop]
  %a = load volatile <160 x i32>, ptr addrspace(1) %p
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, %id
  br i1 %more, label %loop, label %end
end:
  %sum = call i32 @llvm.vector.reduce.add(<160 x i32> %a)
  store i32 %sum, ptr addrspace(1) %q""")
    assert gfxc.compile(text, mcpu="gfx942", check=True).kernels["k"].vgprs <= 128


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (".data\n.zero 2000000000", "k.s:2:1: error: the sections can hold at most 256 MiB"),
        (large.lines(20, lambda n: f'.section .d{n},"a"\n.p2align 24\n.byte 1'), "can hold at most 256 MiB"),
        (".amdgpu_metadata\n" + "[" * 99 + "\n.end_amdgpu_metadata", "nested too deeply"),
    ],
    ids=range(3),
)
def test_assembly(tmp_path, capsys, text, message):
    (tmp_path / "k.s").write_text(text)
    assert main([str(tmp_path / "k.s"), "-mcpu=gfx942"]) == 1
    assert message in capsys.readouterr().err


def test_a_file_that_is_too_large(tmp_path, capsys):
    with open(tmp_path / "k.ll", "wb") as file:
        file.truncate(limits.MAX_INPUT_BYTES + 1)
    assert main([file.name, "-mcpu=gfx942"]) == 1
    assert f"at most {limits.MAX_INPUT_BYTES >> 20} MiB" in capsys.readouterr().err

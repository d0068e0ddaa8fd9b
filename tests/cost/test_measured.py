import pytest

import gfxc
from gfxc.cost.measured import Measurer
from gfxc.cost.probe import Probe
from gfxc.ir.source import load_module

ARGUMENTS = "i32 %i, i32 %j, i1 %c, i1 %d, float %f, <17 x float> %v, <4 x half> %h, <8 x i8> %b, ptr addrspace(1) %p"


def rows(body, cpu="gfx900", kind="throughput", attributes=""):
    text = f"define void @f({ARGUMENTS}) {attributes} {{\n{body}\nret void\n}}\ndeclare void @g()"
    return gfxc.cost(text, mcpu=cpu, kind=kind, model="both")["f"].blocks[0].instructions


def price(body, *arguments, **options):
    return rows(body, *arguments, **options)[0].costs["measured"]


@pytest.mark.parametrize("cpu", ["tahiti", "gfx803", "gfx900", "gfx1030", "gfx1201"])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("add i32 %i, %j", 1),
        ("mul i32 %i, %j", 4),
        ("udiv i32 %i, 8", 1),
        ("bitcast float %f to i32", 0),
        ("icmp ult i32 %i, %j", 1),
        ("select i1 %c, i32 %i, i32 %j", 1),
        ("xor i1 %c, %d", 1),
        ("xor <8 x i8> %b, poison", 2),
        ("fmul <17 x float> %v, poison", 17),  # some of these arrive on the stack
        ("shufflevector <4 x half> %h, <4 x half> poison, <2 x i32> <i32 2, i32 3>", 0),
    ],
)
def test_only_the_instructions_own_code_counts(body, expected, cpu):
    assert price(body, cpu) == expected


def test_kinds():
    kinds = ("throughput", "code-size", "latency", "size-latency")
    assert [price("mul i32 %i, %j", "gfx1030", kind) for kind in kinds] == [4, 2, 8, 10]
    assert [price("load i32, ptr addrspace(1) %p", "gfx900", kind) for kind in kinds] == [1, 2, 80, 82]


def test_latency_follows_dependences():
    assert price("fmul <2 x float> poison, poison", "gfx1030", "latency") == 1 + 5
    assert price("udiv i32 %i, %j", "gfx1030", "latency") > 2 * price("udiv i32 %i, %j", "gfx1030")


def test_flags_and_modes_reach_the_compiler():
    flush = '"denormal-fp-math-f32"="preserve-sign"'
    assert price("fdiv afn float %f, poison") < price("fdiv float %f, poison")
    assert price("fdiv float %f, poison", attributes=flush) > price("fdiv float %f, poison")  # it switches modes


def test_a_switch_costs_more_with_more_cases():
    two = price("switch i32 %i, label %x [i32 1, label %y]\ny:\nbr label %x\nx:")
    three = price("switch i32 %i, label %x [i32 1, label %y i32 7, label %z]\ny:\nbr label %x\nz:\nbr label %x\nx:")
    assert 0 < two < three


def test_what_has_no_price():
    call, refused, ret = rows("call void @g()\nfadd fp128 0xL0, 0xL0")
    assert [row.costs["measured"] for row in (call, refused, ret)] == [None, None, None]
    assert [bool(row.note) for row in (call, refused, ret)] == [False, True, False]


def test_a_buffers_resource_and_scalar_offset_are_uniform():
    store = "call void @llvm.amdgcn.raw.buffer.store(<4 x float> %x, <4 x i32> %r, i32 %v, i32 %s, i32 0)"
    text = f"define void @f(<4 x float> %x, <4 x i32> %r, i32 %v, i32 %s) {{\n{store}\nret void\n}}"
    module, _ = load_module(text, mcpu="gfx900")
    function = module.functions[0]
    arguments = Probe(module, function, function.body[0].instructions[0]).function.arguments
    assert [argument.attributes.has("inreg") for argument in arguments] == [False, True, False, True]


def test_a_shape_is_measured_once():
    body = "%x = udiv i32 %i, 3\n%y = udiv i32 %x, 3\nudiv i32 %y, 4"
    module, target = load_module(f"define void @f(i32 %i) {{\n{body}\nret void\n}}", mcpu="gfx900")
    [function] = module.functions
    measurer = Measurer(module, target, "throughput")
    first, second, third, _ = [measurer.measure(function, value) for value in function.body[0].instructions]
    assert first is second
    assert third.cost < first.cost

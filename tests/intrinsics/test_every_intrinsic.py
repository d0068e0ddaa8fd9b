"""Each amdgcn intrinsic compiles or is refused with its cause, and does what llc's code does."""

import re
from itertools import cycle

import pytest
from intrinsic_samples import NAMES, SOURCES, options, peer_code, samples
from support import needs_llvm

import gfxc

OUT_OF_SCOPE = re.compile("is for graphics shaders|private to LLVM|is for gfx1250")
# All that is refused on every processor
NEVER = re.compile(
    r"add\.m|av\.|call\.|cluster|cooperative|cs\.|cvt\.(f16|.*e5m3|pk\..*f16|scale\.|sr\.pk|sr\..*8\.f16)|.*\.pk(8|16)\."
    r"|ds\.(...\.gs|atomic|bvh|load)|else|end\.cf|exp\b|.*monitor|(flat|global)\.prefetch|.*(to|from)\.lds\.b|if|init"
    r"|global\.load\.tr[46]|implicit\.buffer|interp|kill|lds\.[dp]|live|loop|permlane\.|pk\.|pops|ps\.|reloc|sat\.|tanh"
    r"|s\.(alloc|barrier\.(init|join|leave|signal\.var)|cluster|get\.named|setprio\.|wait\.(async|event|tensor)|wakeup)"
    r"|set\.inactive\.|softwqm|strict\.wqm|tensor|wqm|wmma\.(scale|.*x(4|64|128)\.|.*x32\.b?f16)"
    r"|swmmac\..*x(128|64\.b?f16)"
)


def refusal(sample):
    try:
        assert gfxc.compile(sample.text(), opt_level=0, **options(sample.target)).obj
    except gfxc.Error as error:
        assert f"@llvm.amdgcn.{sample.name}" in sample.text().splitlines()[error.line - 1], error
        return error.message
    return ""


def test_each_compiles_here_or_where_its_refusal_says():
    out_of_scope = []
    for name in NAMES:
        message = refusal(next(samples(name, "gfx950")))
        if others := re.search(r"gfx950 does not have .*; these do: (\w+)", message):
            assert "" in map(refusal, samples(name, others[1])), name
        elif message:
            assert OUT_OF_SCOPE.search(message), message
            out_of_scope.append(name)
    assert out_of_scope == [name for name in NAMES if NEVER.match(name)]


COMPARED = {
    "gfx600": "mul.i24 sad.u8 mbcnt.hi raw.buffer.atomic.cmpswap struct.buffer.load.format",
    "gfx803": "update.dpp writelane ds.append ds.bpermute struct.buffer.store.format s.buffer.load",
    "gfx908": "mfma.f32.16x16x16f16 sdot4 fdot2",
    "gfx942": "cvt.pk.f32.fp8 cvt.sr.bf8.f32 smfmac.f32.16x16x32.f16 icmp",
    "gfx950": "mfma.scale.f32.16x16x128.f8f6f4 cvt.scalef32.f16.fp8 permlane32.swap global.load.lds ds.read.tr16.b64",
    "gfx1100": "wmma.f16.16x16x16.f16.tied sudot4 qsad.pk.u16.u8 permlanex16 inverse.ballot",
    "gfx1201": "swmmac.i32.16x16x32.iu8 cvt.f32.bf8 raw.ptr.buffer.load wave.reduce.umax",
}


@needs_llvm
@pytest.mark.parametrize(("cpu", "name"), [(cpu, name) for cpu, names in COMPARED.items() for name in names.split()])
def test_results_equal_those_of_llcs_code(cpu, name):
    for sample, source in zip(cycle(samples(name, cpu)), SOURCES, strict=False):
        sample.source = source
        results = sample.run(gfxc.compile(sample.text(), check=True, **options(sample.target)))
        assert results == sample.run(peer_code(sample))


@pytest.mark.parametrize(
    ("cpu", "result", "call", "message"),
    [
        (
            "gfx900",
            "i32",
            "sdot4(i32 1, i32 2, i32 3, i1 0)",
            "gfx900 does not have llvm.amdgcn.sdot4; these do: gfx906",
        ),
        ("gfx900", "i32", "readfristlane(i32 1)", "did you mean 'llvm.amdgcn.readfirstlane'"),
        ("gfx1100", "i32", "mov.dpp.i32(i32 1, i32 322, i32 15, i32 15, i1 0)", "control 0x142; these do: gfx801 to"),
        ("gfx942", "float", "cvt.f32.fp8(i32 1, i32 4)", "no byte 4"),
        (
            "gfx1201",
            "<8 x half>",
            "wmma.f16.16x16x16.f16(<8 x half> poison, <8 x half> poison, <8 x half> poison, i1 1)",
            "cannot select that part",
        ),
        (
            "gfx1100",
            "<8 x float>",
            "wmma.f32.16x16x16.f16(<8 x half> poison, <8 x half> poison, <8 x float> poison)",
            "in wave32, argument 1 of llvm.amdgcn.wmma.f32.16x16x16.f16 must have 256 bits",
        ),
    ],
)
def test_refusals_name_the_line_and_the_way_out(cpu, result, call, message):
    with pytest.raises(gfxc.Error, match=message) as caught:
        gfxc.compile(f"define {result} @f() {{\n%r = call {result} @llvm.amdgcn.{call}\nret {result} %r\n}}", mcpu=cpu)
    assert caught.value.line == 2

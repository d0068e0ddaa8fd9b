import pytest
from support import llvm, needs_llvm

from gfxc import Error
from gfxc.ir.source import load_module
from gfxc.target import occupancy
from gfxc.target.processors import PROCESSORS, Target


def target_of(attributes="", head="", **options):
    return load_module(f"{head}\ndefine void @f() {attributes} {{\n ret void\n}}", **options)[1]


def test_options_win_over_the_module():
    attributes = '"target-cpu"="gfx1030" "target-features"="+wavefrontsize64,+dl-insts"'
    assert (target_of(attributes).name, target_of(attributes).wave_size) == ("gfx1030", 64)
    assert target_of(attributes, mattr="+wavefrontsize32").wave_size == 32
    assert target_of(attributes, mcpu="gfx1100").wave_size == 32


def test_target_ids_and_aliases():
    assert target_of(mcpu="gfx90a:xnack-:sramecc+").id == "gfx90a:sramecc+:xnack-"
    assert target_of(mcpu="fiji").name == "gfx803"


def test_triple_and_version_come_from_the_module():
    flags = '!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}'
    assert target_of(head=flags, mcpu="gfx900").code_object_version == 5
    assert target_of(head=flags, mcpu="gfx900", code_object_version=6).code_object_version == 6
    assert not target_of(head='target triple = "amdgcn--"', mcpu="gfx900").is_hsa
    assert target_of(mcpu="gfx900").is_hsa


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "names no processor"),
        ({"mcpu": "gfx9422"}, "did you mean 'gfx942'"),
        ({"mcpu": "gfx1250"}, "'gfx1250' is not supported"),
        ({"mcpu": "gfx90a:xnack"}, "bad target id"),
        ({"mcpu": "gfx1100:xnack+"}, "has no xnack"),
        ({"mcpu": "gfx90a:xnack+", "mattr": "-xnack"}, "both on and off"),
        ({"mcpu": "gfx900", "mattr": "+wavefrontsize32"}, "has no wavefrontsize32"),
        ({"mcpu": "gfx900", "mattr": "+xnak"}, "did you mean 'xnack'"),
        ({"mcpu": "gfx900", "mtriple": "x86_64-linux-gnu"}, "'x86_64' is not supported"),
        ({"mcpu": "gfx900", "mtriple": 'amdgcn-"-amdhsa'}, "bad target triple"),
        ({"mcpu": "gfx900", "code_object_version": 4}, "version 4 is not supported"),
        ({"mcpu": "gfx9-generic", "code_object_version": 5}, "needs code object version 6"),
    ],
)
def test_bad_targets_are_refused(options, message):
    with pytest.raises(Error, match=message):
        target_of(**options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_encodings(encoding):
    module, _ = load_module("; café\r\ndefine void @f() {\r\n ret void\r\n}".encode(encoding), mcpu="gfx900")
    assert [function.name for function in module.functions] == ["f"]


@needs_llvm
def test_bitcode_alone_and_as_a_library(tmp_path):
    library = 'define void @used() "target-features"="+wavefrontsize64" { ret void }\ndefine void @spare() { ret void }'
    llvm("opt", "-o", tmp_path / "library.bc", stdin=library)
    bitcode = (tmp_path / "library.bc").read_bytes()
    module, target = load_module(bitcode, mcpu="gfx1100")
    assert ([function.name for function in module.functions], target.wave_size) == (["used", "spare"], 64)
    kernel = "declare void @used()\ndefine amdgpu_kernel void @k() {\n call void @used()\n ret void\n}"
    module, target = load_module(kernel, mcpu="gfx1100", link=[(bitcode, "library.bc")])
    assert ({function.name for function in module.functions if function.body}, target.wave_size) == ({"k", "used"}, 32)


def test_register_budgets_allow_their_waves():
    for name in PROCESSORS:
        target = Target(name)
        for waves in range(1, target.max_waves + 1):
            assert occupancy.waves_for_vgprs(target, occupancy.max_vgprs(target, waves)) >= waves
            if not target.has("sgpr_init_bug"):
                sgprs = occupancy.total_sgprs(target, occupancy.max_sgprs(target, waves), True, target.has("flat"))
                assert occupancy.waves_for_sgprs(target, sgprs) >= waves

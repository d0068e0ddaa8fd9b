"""`gfxc check`."""

from random import Random

import pytest
from emulate_support import assembled, kernel_text
from support import ROOT, SHARED, llvm, needs_llvm, needs_shared

import gfxc
from gfxc.check.functions import read_functions
from gfxc.check.report import report
from gfxc.cli.main import main

EARLY_USE = "ds_read_b32 v1, v0; v_mov_b32 v2, v1"
CALL = "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, f@rel32@lo+4; s_addc_u32 s5, s5, f@rel32@hi+12"


def found(body, cpu="gfx900", callee="", **settings):
    text = kernel_text(body, cpu, **settings) + ".text\n.Lend:\n.size k, .Lend-k\n"
    if callee:
        text += f".type f,@function\nf:\n{callee.replace(';', chr(10))}\n.Lf:\n.size f, .Lf-f\n"
    return report(read_functions(assembled(text, cpu), "test.o"))


def test_a_finding_names_both_instructions_and_the_cure(tmp_path, capsys):
    path = tmp_path / "k.s"
    path.write_text(kernel_text(EARLY_USE))
    assert main(["check", str(path), "-mcpu=gfx900"]) == 1
    assert capsys.readouterr().out.splitlines() == [
        f"{path}: k+0x8: a register is read while a memory operation on it may be unfinished",
        "  first:  ds_read_b32 v1, v0  ; k+0x0",
        "  then:   v_mov_b32_e32 v2, v1  ; k+0x8",
        "  cure:   s_waitcnt lgkmcnt(0)",
        "1 fault in 1 function",
    ]


def test_sound_code_passes(tmp_path, capsys):
    path = tmp_path / "k.o"
    path.write_bytes(assembled(kernel_text(EARLY_USE.replace(";", "; s_waitcnt lgkmcnt(0);")), "gfx900"))
    assert main(["check", str(path)]) == 0
    assert capsys.readouterr().out == "0 faults in 1 function\n"


def test_each_fault_is_reported_once():
    assert len(found(f"{EARLY_USE}; v_mov_b32 v3, v1; {EARLY_USE}")) == 2


def test_the_writer_of_an_exposed_sgpr_is_named():
    (fault,) = found("v_add_f32 v0, s4, s6; s_mov_b32 s4, 1; s_mov_b32 s6, 2; v_mov_b32 v0, s4", "gfx1200")
    assert "first:  s_mov_b32 s4, 1" in fault


def test_a_barrier_does_not_wait_for_a_store_to_lds():
    assert "before a store to LDS has finished" in found("ds_write_b32 v0, v1; s_barrier", "gfx942")[0]
    assert not found("ds_read_b32 v0, v1; s_barrier", "gfx942")


def test_a_long_branch_is_followed():
    jump = "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, 0x19c; s_addc_u32 s5, s5, 0; s_setpc_b64 s[4:5]"
    (fault,) = found(f"ds_read_b32 v1, v0; {jump}; .fill 99, 4, 0xffffffff; v_mov_b32 v2, v1")
    assert "then:   v_mov_b32_e32 v2, v1" in fault


def test_only_a_return_must_wait_for_loads():
    start = "s_waitcnt 0; ds_read_b32 v1, v0"
    assert "returns before a load" in found("", callee=f"{start}; s_setpc_b64 s[30:31]")[0]
    assert not found("", callee=f"{start}; s_setpc_b64 s[4:5]")


@pytest.mark.parametrize(
    "cpu, body, words",
    [
        ("gfx900", "v_mov_b32 v16, 0", "gives 16 VGPRs"),
        ("gfx1100", "v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v17, 0", "declare 18"),
        ("gfx90a", "v_accvgpr_write_b32 a0, 0", "gives 0 AGPRs"),
        ("gfx900", "s_mov_b32 s40, 0", "gives 40 SGPRs"),
        ("gfx900", "s_mov_b32 s39, 0; s_mov_b64 vcc, 0", "of which 2 are reserved"),
        ("gfx1100", "scratch_store_b32 off, v0, s0", "enable the private segment"),
        ("gfx900", ".long 0xd1010000, 0x00000200", "constant bus limit"),
        ("gfx1100", "v_mad_u64_u32 v[0:1], null, v1, v2, 0", "overlaps a source"),
        ("gfx1100", "v_wmma_f32_16x16x16_f16 v[0:7], v[0:7], v[8:15], v[0:7]", "overlaps one of its factors"),
        ("gfx1010", ".long 0xbf82003f; .fill 63, 4, 0xbf800000", "63 dwords"),
        ("gfx90a", "v_lshlrev_b64 v[0:1], v15, v[0:1]", "shift amount"),
    ],
)
def test_wrong_counts_and_operands(cpu, body, words):
    (fault,) = found(body, cpu)
    assert words in fault and "cure:" in fault


def test_a_callee_counts_against_the_descriptor():
    callee = "s_waitcnt 0; v_mov_b32 v20, 0; s_setpc_b64 s[30:31]"
    (fault,) = found(f"{CALL}; s_swappc_b64 s[30:31], s[4:5]", callee=callee)
    assert "v20, 0  ; f+0x4" in fault and "declare 21" in fault
    assert not found("", callee=callee)


def test_metadata_must_agree_with_the_descriptor():
    text = gfxc.compile("define amdgpu_kernel void @k() { ret void }", mcpu="gfx900").asm
    text = text.replace(".amdhsa_group_segment_fixed_size 0", ".amdhsa_group_segment_fixed_size 64")
    (fault,) = report(read_functions(assembled(text, "gfx900"), "test.o"))
    assert "group segment fixed size is 64" in fault


@pytest.mark.parametrize("cpu", ["gfx803", "gfx942", "gfx1010", "gfx1201"])
def test_damaged_code_gives_findings_or_an_error(cpu):
    code = gfxc.compile((ROOT / "tests/objects/kernels.ll").read_text(), mcpu=cpu)
    text = max((function.encoded(code.target).code for function in code.program.functions), key=len)
    start = code.obj.index(text[:32])
    random = Random(cpu)
    noticed = 0
    for _ in range(40):
        damaged = bytearray(code.obj)
        damaged[start + random.randrange(len(text))] = random.randrange(256)
        try:
            noticed += bool(report(read_functions(bytes(damaged), "test.o")))
        except gfxc.Error:
            noticed += 1
    assert noticed


@needs_llvm
@needs_shared
@pytest.mark.parametrize("cpu", ["hawaii", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201"])
@pytest.mark.parametrize("kernel", ["scan", "noinline_roots"])
def test_no_alarm_on_llvms_code(kernel, cpu, tmp_path):
    path = tmp_path / "k.o"
    llvm("llc", f"-mcpu={cpu}", "-filetype=obj", SHARED / f"kernels/opencl/{kernel}.ll", "-o", path)
    assert report(read_functions(path.read_bytes(), path.name)) == []

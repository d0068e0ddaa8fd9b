"""Undefined values, races, barrier mismatches and early reads of LDS are found, and right code passes."""

import json

import numpy as np
import pytest
from emulate_support import launch
from support import llvm, needs_llvm

import gfxc
from gfxc.cli.main import main
from gfxc.emulate import dispatch
from gfxc.emulate.faults import Fault

START = "s_load_dwordx2 s[4:5], s[0:1], 0; s_waitcnt lgkmcnt(0); v_lshlrev_b32 v1, 2, v0; v_xor_b32 v3, 256, v1;"
STORE = "; s_waitcnt 0; global_store_dword v1, v2, s[4:5];"
FILL = "ds_write_b32 v1, v0; s_waitcnt 0;"  # each work-item's own dword; v3 points at one of the other wave
OTHERS = "ds_read_b32 v2, v3; s_waitcnt 0;"
ZERO = "v_mov_b32 v4, 0;"
FIRST_WAVE = "v_readfirstlane_b32 s6, v0; s_cmp_eq_u32 s6, 0; s_cbranch_scc0 on;"
LOW_LANES, ALL_LANES = "v_cmpx_gt_u32 vcc, 40, v0;", "; s_mov_b64 exec, -1;"
TO_LDS = "v_readfirstlane_b32 s6, v1; s_mov_b32 m0, s6; global_load_lds_dword v1, s[4:5];"
SCRATCH = {"cpu": "gfx942", "private_segment_fixed_size": 8, "enable_private_segment": 1}


def run(body, **settings):
    return launch(START + body, np.zeros(256, np.int32), **{"block": 128, "lds": 512} | settings)


WRONG = [
    ("v_add_u32 v2, v9, v0" + STORE, r"stored to argument 0 depends on uninitialised v9, read by `v_add_u32.*k\+0x18"),
    ("s_add_u32 s7, s20, 1; v_mov_b32 v2, s7" + STORE, "uninitialised s20, read by `s_add_u32"),
    (LOW_LANES + "v_mov_b32 v2, 1" + ALL_LANES + STORE, r"uninitialised v2.*work-item \(40, 0, 0\)"),
    ("v_mov_b32_sdwa v2, v0 dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE" + STORE, "uninitialised v2"),
    ("v_mov_b32_dpp v2, v0 row_shr:1" + STORE, r"uninitialised v2.*\(0, 0, 0\)"),
    ("v_max_f32 v2, 1.0, v9" + STORE, "uninitialised v9"),
    ("v_and_b32 v4, 4, v9; ds_write_b32 v4, v0", "the address depends on uninitialised v9"),
    ("s_cmp_eq_u32 s20, 0; s_cbranch_scc1 on; s_nop 0; on:", "the branch depends on uninitialised s20"),
    ("s_cbranch_scc1 on; s_nop 0; on:", "the branch depends on uninitialised scc"),
    ("v_cmp_eq_u32 vcc, 0, v9; s_and_saveexec_b64 s[6:7], vcc", "which lanes run depends on uninitialised v9"),
    ("s_set_gpr_idx_on 2, gpr_idx(SRC0); v_mov_b32 v2, v3; s_set_gpr_idx_off" + STORE, "uninitialised v5"),
    ("ds_read_b32 v2, v1" + STORE, "uninitialised LDS, read by `ds_read_b32"),
    ("ds_write_b16 v1, v0; ds_read_b32 v2, v1" + STORE, "uninitialised LDS"),
    ("ds_write_b32 v1, v9; ds_read_b32 v2, v1" + STORE, "uninitialised LDS"),
    ("ds_add_u32 v1, v0", "updates uninitialised LDS"),
    (FILL + OTHERS, r"ds_read.*race on LDS address 256: work-item \(0, 0, 0\).* reads.*\(64, 0, 0\).*`ds_write_b32"),
    (FILL + "s_barrier;" + OTHERS + FILL, "ds_read_b32.*data race on LDS"),
    (FILL + "ds_write_b32 v3, v0", "data race on LDS.* writes it here"),
    (FILL + "ds_write_b8 v3, v0 offset:0", "data race on LDS"),
    (FILL + "ds_add_u32 v3, v0", "ds_add_u32.*data race"),
    (ZERO + "global_store_dword v4, v0, s[4:5]", "data race on byte 0 of argument 0"),
    ("global_load_dword v2, v3, s[4:5]" + STORE, "global_load_dword.*data race on byte 256 of argument 0"),
    (FIRST_WAVE + "s_barrier; on:", r"s_barrier.*barrier mismatch.*\(0, 0, 0\).*\(64, 0, 0\).*ends after 0"),
]  # fmt: skip

RIGHT = [
    "v_add_u32 v5, v9, v9; v_mov_b32 v6, s20; ds_write_b32 v1, v5; ds_read_b32 v7, v1",
    "v_and_b32 v2, 0, v9" + STORE,
    "s_mov_b64 vcc, 0; v_cndmask_b32 v2, v0, v9, vcc" + STORE,
    "v_mov_b32_sdwa v2, v0 dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE; global_store_short v1, v2, s[4:5]",
    LOW_LANES + "v_mov_b32 v2, 1" + STORE,
    "v_writelane_b32 v9, s4, 3; v_readlane_b32 s6, v9, 3; v_mov_b32 v2, s6" + STORE,
    "s_andn2_b64 s[20:21], s[20:21], exec; s_or_b64 exec, exec, s[20:21]",
    "ds_write_b16 v1, v0; ds_read_b32 v2, v1; s_waitcnt 0; v_lshlrev_b32 v2, 16, v2" + STORE,
    "ds_wrxchg_rtn_b32 v5, v1, v0; ds_read_b32 v2, v1" + STORE,
    FILL + "s_barrier;" + OTHERS + "s_barrier;" + FILL + STORE,
    FILL + "v_xor_b32 v3, 4, v1;" + OTHERS + STORE,  # within a wave
    ZERO + "ds_write_b32 v4, v4; ds_read_b32 v2, v4" + STORE,  # one value from all
    ZERO + "ds_write_b32 v1, v4; ds_write_b32 v3, v4",
    "v_and_b32 v4, 252, v1; v_lshrrev_b32 v5, 6, v0; v_or_b32 v4, v4, v5; ds_write_b8 v4, v0",  # bytes of one dword
    ZERO + "global_load_dword v2, v4, s[4:5]; global_atomic_add v4, v0, s[4:5]",
    "v_mov_b32 v2, v0" + STORE + "global_atomic_add v5, v1, v0, s[4:5] offset:512 glc;"
    "global_load_dword v6, v3, s[4:5]",
    FIRST_WAVE + "s_barrier; s_endpgm; on: s_barrier",
]  # fmt: skip


@pytest.mark.parametrize(("body", "message"), WRONG)
def test_found(body, message):
    with pytest.raises(Fault, match=message):
        run(body)
    assert run(body, checked=False).instructions


@pytest.mark.parametrize("body", RIGHT)
def test_right_code_passes_and_counts_the_same(body):
    assert run(body) == run(body, checked=False)


def test_scratch():
    spill = "scratch_store_dword off, v0, off; scratch_load_dword v2, off, off"
    assert run(spill + STORE, **SCRATCH).scratch_accesses == 4
    assert run(spill + " offset:4", **SCRATCH).scratch_accesses == 4
    with pytest.raises(Fault, match="uninitialised scratch, read by `scratch_load_dword"):
        run(spill + " offset:4" + STORE, **SCRATCH)


@pytest.mark.parametrize("batch_lanes", [128, 65536])
def test_a_barrier_does_not_order_workgroups(batch_lanes, monkeypatch):
    monkeypatch.setattr(dispatch, "BATCH_LANES", batch_lanes)
    with pytest.raises(Fault, match=r"data race on byte 0 of argument 0(?=.*group \(0, 0, 0)(?=.*group \(1, 0, 0)"):
        run("s_cmp_eq_u32 s2, 0; s_cbranch_scc1 on; s_barrier; on: v_mov_b32 v2, s2" + STORE, groups=2)


@pytest.mark.parametrize(
    ("between", "is_safe"),
    [
        ("", False),
        ("s_waitcnt lgkmcnt(0); s_barrier;", False),
        ("s_waitcnt vmcnt(1);", False),
        ("s_waitcnt vmcnt(0);", True),
        ("global_load_dword v5, v1, s[4:5]; s_waitcnt vmcnt(1);", True),
    ],
)
def test_a_load_into_lds_needs_its_wait(between, is_safe):
    body = TO_LDS + between + "ds_read_b32 v2, v1" + STORE
    if is_safe:
        assert run(body, cpu="gfx942").instructions
    else:
        with pytest.raises(Fault, match="LDS address 0 is read before the wait for `global_load_lds_dword"):
            run(body, cpu="gfx942")


RACY = """define amdgpu_kernel void @k(ptr addrspace(1) %out) !dbg !3 {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  store i32 %id, ptr addrspace(1) %out, !dbg !4
  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "racy.cl", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "k", file: !1, unit: !0, type: !DISubroutineType(types: !{}), spFlags: 8)
!4 = !DILocation(line: 7, column: 5, scope: !3)
"""


def assert_names_the_line(code):
    with pytest.raises(Fault, match=r"global_store.*\(racy.cl:7:5\): data race"):
        gfxc.run(code, "k", (1,), (64,), [np.zeros(1, np.int32)])


def test_a_fault_names_the_source_line():
    assert_names_the_line(gfxc.compile(RACY, mcpu="gfx1100"))


@needs_llvm
def test_the_line_comes_from_dwarf_in_other_compilers_code(tmp_path):
    llvm("llc", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj", "-o", tmp_path / "k.o", stdin=RACY)
    llvm("ld.lld", "-shared", tmp_path / "k.o", "-o", tmp_path / "k.hsaco")
    assert_names_the_line((tmp_path / "k.hsaco").read_bytes())


def test_without_debug_information_the_command_names_the_line_of_ir(tmp_path, capsys):
    (tmp_path / "k.ll").write_text(RACY.partition("!llvm.dbg")[0].replace(" !dbg !3", "").replace(", !dbg !4", ""))
    description = {"kernel": "k", "grid": [1], "block": [64], "args": [{"buffer": "int32", "count": 1}]}
    (tmp_path / "k.json").write_text(json.dumps(description))
    command = ["run", str(tmp_path / "k.ll"), str(tmp_path / "k.json"), "-mcpu=gfx900"]
    assert main(command) == 1
    assert "k.ll:3:3): data race" in capsys.readouterr().err
    assert main([*command, "--unchecked"]) == 0

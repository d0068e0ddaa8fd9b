"""Code that is wrong on a GPU is stopped, with the instruction named."""

import numpy as np
import pytest
from emulate_support import assembled, function, kernel_text, launch

import gfxc
from gfxc.emulate.calls import Call
from gfxc.emulate.faults import Fault, Runaway, Unsupported

POINTER = "s_load_dwordx2 s[4:5], s[0:1], 0; s_waitcnt lgkmcnt(0); v_lshlrev_b32 v1, 2, v0;"
LOADS = POINTER + "global_load_dword v2, v1, s[4:5]; global_load_dword v3, v1, s[4:5]; s_waitcnt vmcnt(1);"

FAULTS = [
    (POINTER + "global_store_dword v1, v1, s[4:5] offset:4",
     r"global_store_dword.*k\+0x10.*byte 256 of argument 0.*\(63, 0, 0\)"),
    (POINTER + "ds_read_b32 v2, v1 offset:8", r"ds_read_b32.*LDS address 256.*\(62, 0, 0\)"),
    ("v_mov_b32 v16, 0", "v_mov_b32_e32 v16.*beyond the descriptor's 16 VGPRs"),
    ("s_mov_b32 s60, 0", "s60 is beyond"),
    ("s_load_dword s4, s[0:1], 0; s_mov_b32 s5, s4", "s_mov_b32.*s4 is used before the wait for `s_load_dword"),
    ("s_load_dword s4, s[0:1], 0; s_load_dword s5, s[0:1], 0; s_waitcnt lgkmcnt(1); s_mov_b32 s6, s4", "s4 is used"),
    (LOADS + "v_mov_b32 v4, v3", "v3 is used before the wait"),
    (LOADS + "v_mov_b32 v3, 0", "v3 is overwritten before the wait"),
    (LOADS + "s_branch on; s_nop 0; on: v_mov_b32 v4, v3", "v3 is used before the wait"),
    ("s_mov_b32 m0, 20; s_set_gpr_idx_on m0, gpr_idx(DST); v_mov_b32 v0, 0", "M0 moves the destination beyond"),
    ("s_trap 2", "s_trap.*traps"),
    ("s_setpc_b64 s[0:1]", "where there is no code"),
]  # fmt: skip


@pytest.mark.parametrize(("body", "message"), FAULTS)
def test_fault(body, message):
    with pytest.raises(Fault, match=message):
        launch(body, np.zeros(64, np.int32), lds=256)


def test_a_count_that_covers_the_load_is_enough():
    assert launch(LOADS + "v_mov_b32 v4, v2", np.zeros(64, np.int32)).instructions == 8


def test_lds_needs_its_limit_before_gfx9():
    with pytest.raises(Fault, match="limit in M0"):
        launch("ds_write_b8 v0, v0", cpu="gfx803", lds=64)
    assert launch("s_mov_b32 m0, -1; ds_write_b8 v0, v0", cpu="gfx803", lds=64).instructions == 3


def test_an_endless_loop_is_stopped():
    with pytest.raises(Runaway, match="after 500 instructions"):
        gfxc.run(assembled(kernel_text("on: s_branch on"), "gfx900"), "k", (1,), (1,), step_limit=500)


def test_what_is_not_modelled_is_not_skipped():
    with pytest.raises(Unsupported, match="global data share"):
        launch("ds_add_u32 v0, v0 gds")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("v_mov_b32 v40, 0", "does not preserve v40"),
        ("s_mov_b32 s32, 0", "does not preserve s32"),
        ("s_mov_b64 exec, 1", "does not preserve EXEC"),
        ("s_not_b64 exec, exec; v_mov_b32 v0, 0; s_not_b64 exec, exec", "inactive lanes of v0"),
        ("s_load_dword s16, s[4:5], 0", "returns without waiting"),
    ],
)
def test_a_function_must_keep_the_convention(body, message):
    with pytest.raises(Fault, match=message):
        function(body, "gfx900").call("f", Call(exec_mask=3))

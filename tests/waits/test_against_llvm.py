"""Samples of the sweeps in tools/, in which LLVM is the judge."""

import sys

import pytest
from emulate_support import assembled, kernel_text
from support import ROOT, SHARED, needs_llvm, needs_shared

sys.path.insert(0, str(ROOT / "tools"))
import audit_memory  # noqa: E402
import audit_waits  # noqa: E402

pytestmark = needs_llvm


@pytest.mark.parametrize("target", audit_memory.TARGETS)
def test_memory_model(target):
    results = audit_memory.compare(target, every=71)
    assert len(results) > 25 and all(theirs for _, _, theirs in results)
    assert [result for result in results if not audit_memory.is_as_strong(*result[1:])] == []


@needs_shared
@pytest.mark.parametrize("cpu", ["hawaii", "gfx942", "gfx1010", "gfx1201"])
def test_llvm_adds_nothing(cpu):
    assert audit_waits.audit(SHARED / "kernels/opencl/scan.ll", cpu, "") == []


def test_the_audit_notices_a_missing_wait(tmp_path):
    path = tmp_path / "k.o"
    path.write_bytes(assembled(kernel_text("ds_read_b32 v1, v0; v_mov_b32 v2, v1"), "gfx900"))
    by_llvm, by_gfxc = audit_waits.audit(path, None, "")
    assert "S_WAITCNT" in by_llvm and "s_waitcnt" in by_gfxc

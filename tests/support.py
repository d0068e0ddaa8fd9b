"""What tests share: the optional test material and LLVM's tools, with marks that skip where they are missing."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
LLVM_VERSION = 22

_TOOLS = ("llc", "opt", "llvm-mc", "llvm-readelf", "llvm-objdump", "FileCheck", "clang", "ld.lld")
_MISSING = [f"{tool}-{LLVM_VERSION}" for tool in _TOOLS if not shutil.which(f"{tool}-{LLVM_VERSION}")]

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the test material in ../shared")
needs_llvm = pytest.mark.skipif(bool(_MISSING), reason=f"needs LLVM {LLVM_VERSION}: no {', '.join(_MISSING)}")


def llvm(tool, *args, stdin=None):
    """The standard output of an LLVM tool, named as "llc" or "llc-22". The test fails if the tool does."""
    command = [f"{tool.removesuffix(f'-{LLVM_VERSION}')}-{LLVM_VERSION}", *map(str, args)]
    done = subprocess.run(command, input=stdin or "", capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, f"{' '.join(command)}\n{done.stderr[:4000]}"
    return done.stdout

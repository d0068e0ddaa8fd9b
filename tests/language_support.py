"""Running small kernels, and linking gfxc's objects with llc's."""

import numpy as np
from support import llvm

import gfxc

LANES = np.arange(64, dtype=np.uint32)


def kernel(body, name="k"):
    """Each lane has its number in %x, and stores %r."""
    return f"""define amdgpu_kernel void @{name}(ptr addrspace(1) %out) {{
entry:
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  {body}
  %place = getelementptr i32, ptr addrspace(1) %out, i32 %x
  store i32 %r, ptr addrspace(1) %place
  ret void
}}
"""


def results(code, name="k", lds=0):
    out = np.zeros(64, np.uint32)
    gfxc.run(code, name, (1,), (64,), [out], lds=lds, timed=False)
    return out.tolist()


def computed(text, cpu, lds=0, **options):
    return results(gfxc.compile(text, mcpu=cpu, check=True, **options), lds=lds)


def linked(folder, cpu, ours, theirs):
    """A code object of one module from gfxc and one from llc."""
    (folder / "ours.o").write_bytes(gfxc.compile(ours, mcpu=cpu, check=True).obj)
    llvm("llc", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-filetype=obj", "-o", folder / "theirs.o", stdin=theirs)
    llvm("ld.lld", "-shared", folder / "ours.o", folder / "theirs.o", "-o", folder / "both.hsaco")
    return (folder / "both.hsaco").read_bytes()

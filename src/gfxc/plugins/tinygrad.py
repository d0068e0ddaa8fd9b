"""gfxc in place of tinygrad's LLVM compiler for AMD GPUs."""

from __future__ import annotations

from typing import Any

from tinygrad.device import Compiled, CompileError, Compiler
from tinygrad.renderer.cstyle import HIPRenderer
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.support import compiler_llvm

from gfxc import api
from gfxc.errors import Error
from gfxc.plugins.identity import identity

_select_renderer = Compiled._select_renderer


class GfxcCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, arch: str) -> None:
        self.arch = arch
        super().__init__(f"compile_{identity()}_{arch.replace(':', '_')}")

    def compile(self, src: str) -> bytes:
        try:
            return api.compile(src, mcpu=self.arch, mattr="+cumode", file="<tinygrad>").hsaco
        except Error as error:
            raise CompileError(str(error)) from error

    def disassemble(self, lib: bytes) -> None:
        from gfxc.binary.disassemble import disassemble

        print(disassemble(lib, "<tinygrad>"))


def install() -> None:
    """From now on, gfxc compiles the kernels of AMD devices, unless DEV names a renderer other than LLVM."""
    compiler_llvm.AMDLLVMCompiler = GfxcCompiler  # a renderer looks this up when it is made
    AMDLLVMRenderer.__reduce__ = _pickle_renderer
    Compiled._select_renderer = _prefer_gfxc


def _prefer_gfxc(device: Any) -> Any:
    if device.renderers[0] is HIPRenderer:
        device.renderers = sorted(device.renderers, key=lambda each: each is not AMDLLVMRenderer)
    renderer = _select_renderer(device)
    if isinstance(renderer, AMDLLVMRenderer) and not isinstance(renderer.compiler, GfxcCompiler):
        renderer.compiler = GfxcCompiler(renderer.target.arch)  # it was made before install()
    return renderer


def _pickle_renderer(renderer: Any) -> tuple[Any, ...]:
    """A worker process runs none of the user's script. All that reaches it is the renderer, with each task."""
    return _renderer_in_worker, (type(renderer), renderer.target)


def _renderer_in_worker(kind: Any, target: Any) -> Any:
    install()
    return kind(target)

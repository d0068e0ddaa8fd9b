"""gfxc in place of LLVM's code generator, assembler and linker behind Triton, and launches on the emulator."""

from __future__ import annotations

from typing import Any

from triton import knobs

from gfxc import api
from gfxc.binary.assemble import assemble, source_target
from gfxc.binary.link import link
from gfxc.errors import Error
from gfxc.plugins.identity import identity
from gfxc.plugins.triton_emulator import Launch, Tensor, launch

__all__ = ["Launch", "Tensor", "install", "launch", "uninstall"]


def install() -> None:
    """From now on, gfxc compiles Triton's kernels for AMD GPUs. A stage hook that was set before still runs."""
    hook = knobs.runtime.add_stages_inspection_hook
    if not isinstance(hook, _Hook):
        knobs.runtime.add_stages_inspection_hook = _Hook(hook)


def uninstall() -> None:
    """Hand the work back to LLVM."""
    hook = knobs.runtime.add_stages_inspection_hook
    if isinstance(hook, _Hook):
        knobs.runtime.add_stages_inspection_hook = hook.earlier


class _Hook:
    def __init__(self, earlier: Any) -> None:
        self.earlier = earlier

    def __call__(
        self, backend: Any = None, stages: Any = None, options: Any = None, language: Any = None, capability: Any = None
    ) -> tuple[str, str] | None:
        if stages is None:  # asked for its part in the keys of the caches on disk and in memory
            key, digest = self.earlier() if self.earlier else ("", "")
            return key + identity(), digest + identity()
        if "amdgcn" in stages:
            last_stages = _Stages(options)
            stages.update(amdgcn=last_stages.amdgcn, hsaco=last_stages.hsaco)
        if self.earlier:
            self.earlier(backend, stages, options, language, capability)
        return None


class _Stages:
    """Of one kernel. Triton has put its other options, such as waves_per_eu, into the IR as attributes."""

    def __init__(self, options: Any) -> None:
        self.options = options
        self.code: api.Code | None = None

    def amdgcn(self, llir: str, metadata: dict[str, Any]) -> str:
        self.code = api.compile(
            llir,
            mcpu=self.options.arch,
            opt_level=0 if knobs.getenv_bool("DISABLE_LLVM_OPT", False) else 2,
            fp_contract=self.options.enable_fp_fusion,
            file="<llir>",
        )
        if len(self.code.kernels) != 1:
            raise Error(f"Triton needs one kernel in a module, not {len(self.code.kernels)}", "<llir>")
        (metadata["name"],) = self.code.kernels
        if knobs.amd.dump_amdgcn:
            print(f"// -----// AMDGCN Dump //----- //\n{self.code.asm}")
        return self.code.asm

    def hsaco(self, assembly: str, metadata: dict[str, Any]) -> bytes:
        if self.code is not None and assembly == self.code.asm:
            return self.code.hsaco
        # The user has overridden the stage before this one.
        return link(assemble(assembly, "<amdgcn>", source_target(assembly, self.options.arch)))

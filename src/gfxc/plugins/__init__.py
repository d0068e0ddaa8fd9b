"""gfxc as the back end of other compilers. Each plug-in imports its client, and is loaded when first used."""

from importlib import import_module
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    if name not in ("tinygrad", "triton"):
        raise AttributeError(f"module 'gfxc.plugins' has no attribute {name!r}")
    return import_module(f"gfxc.plugins.{name}")

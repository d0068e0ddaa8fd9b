"""A compiler back end for AMD GPUs. Start with `gfxc.compile`."""

from gfxc.errors import Error

__version__ = "0.1.0"

# Each of these is loaded when first used.
_HOMES = {
    "Code": "api",
    "compile": "api",
    "compile_many": "batch",
    "cost": "cost.api",
    "report": "report.api",
    "run": "emulate.api",
    "verify": "verify.api",
}
__all__ = ["Error", *_HOMES]

# Python binds a subpackage to its name here when it first loads it, and these two would hide the functions.
for _name in ("cost", "verify"):
    __import__(f"gfxc.{_name}")
    globals().pop(_name, None)

TYPE_CHECKING = False  # importing typing would take longer than all the rest of `import gfxc`
if TYPE_CHECKING:
    from typing import Any


def __getattr__(name: str) -> "Any":
    if name == "plugins":
        return __import__("gfxc.plugins", fromlist=["__name__"])
    if name not in _HOMES:
        raise AttributeError(f"module 'gfxc' has no attribute {name!r}")
    globals()[name] = getattr(__import__(f"gfxc.{_HOMES[name]}", fromlist=[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

"""What is known of each intrinsic."""

from gfxc.ir.types import Type
from gfxc.ir.values import Function


def declare(name: str, signature: Type) -> Function:
    function = Function("llvm." + name, signature)
    parts = name.split(".")
    while len(parts) > 1 and _is_suffix(parts[-1]):
        parts.pop()
    function.intrinsic = ".".join(parts)
    return function


def _is_suffix(part: str) -> bool:
    return part in ("bf16", "float", "half", "double") or (part[:1] in "vpif" and part[1:2].isdigit())

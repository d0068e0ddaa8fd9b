"""Which load or store a unit has for a size and an alignment."""

from __future__ import annotations

from typing import Final

from gfxc.ir import types
from gfxc.target import isa
from gfxc.target.op import BUFFER, DS, FLAT, GLOBAL, SCRATCH, SMEM, Op
from gfxc.target.processors import Target

_PREFIXES: Final = {SMEM: "s", BUFFER: "buffer", FLAT: "flat", GLOBAL: "global", SCRATCH: "scratch"}
_VECTOR_SIZES: Final = [16, 12, 8, 4, 2, 1]
_SCALAR_SIZES: Final = [64, 32, 16, 12, 8, 4]
_ops: Final[dict[int, Op]] = {}


def access_op(unit: int, size: int, stores: bool) -> Op:
    key = (size * 16 + unit) * 2 + stores
    return _ops.get(key) or _ops.setdefault(key, isa.op(_name(unit, size, stores)))


def _name(unit: int, size: int, stores: bool) -> str:
    if unit == DS:
        return f"ds_write_b{8 * size}" if stores else f"ds_read_{'u' if size < 4 else 'b'}{8 * size}"
    if size < 4:
        width = ("" if stores else "u") + ("byte" if size == 1 else "short")
    else:
        width = "dword" if size == 4 else f"dwordx{size // 4}"
    return f"{_PREFIXES[unit]}_{'store' if stores else 'load'}_{width}"


def widest_access(target: Target, unit: int, space: int, most: int, align: int) -> int:
    """The most bytes, up to `most`, that one instruction moves."""
    for size in _SCALAR_SIZES if unit == SMEM else _VECTOR_SIZES:
        if size <= most and _is_allowed(target, unit, space, size, align):
            if size < 12 or isa.has(target, access_op(unit, size, False)):
                return size
    return 0


def _is_allowed(target: Target, unit: int, space: int, size: int, align: int) -> bool:
    if unit == SMEM:
        return True
    if size > 4 and space == types.PRIVATE and unit == BUFFER:
        return False  # scratch interleaves the lanes dword by dword
    if align >= size:
        return True
    may_be_lds = unit == DS or space == types.FLAT
    if size > 4 and may_be_lds and target.has("misaligned_lds_bug") and not target.cu_mode:
        return False
    if align >= 4:
        return unit != DS  # where a pair of narrower accesses is faster
    if not target.is_hsa:
        return False  # only HSA promises the mode that allows it
    if space == types.REGION:
        return False
    return target.has("unaligned_lds") if may_be_lds or space == types.PRIVATE else target.has("flat")

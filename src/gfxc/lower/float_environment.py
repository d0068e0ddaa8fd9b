"""The intrinsics that read the rounding mode and the rest of the float environment, with LLVM's layout."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.values import Call
from gfxc.lower import layout, wide
from gfxc.lower.context import Context
from gfxc.lower.dwords import with_constant
from gfxc.lower.masks import compare, select_dword
from gfxc.machine.ssa import ADD, AND, LSHR, SHL, Temp

_MODE: Final = 1
_TRAP_STATUS: Final = 3
# Four bits for each pair of rounding modes, that of f32 lowest. Unequal pairs are numbered from 8, stored less 4.
_ROUNDINGS: Final = 0x0C96F385EB24DA71
_MODE_BITS: Final = 0x7F3FF  # rounding, denormals, clamping, IEEE mode and the enabled exceptions
_F16_OVERFLOW: Final = 1 << 23


def _read(cx: Context, register: int, width: int) -> Temp:
    return cx.b.effect("s_getreg_b32", [], register | width - 1 << 11).defs[0]


def read_environment(cx: Context, call: Call) -> list[Temp]:
    b = cx.b
    if call.intrinsic == "get.rounding":
        shift = with_constant(b, SHL, _read(cx, _MODE, 4), 2)
        entry = with_constant(b, AND, wide.shift(b, LSHR, b.constants(_ROUNDINGS, 2), shift)[0], 15)
        return [select_dword(b, compare(b, ir.ULT, entry, b.constant(4)), entry, with_constant(b, ADD, entry, 4))]
    if call.intrinsic == "get.fpenv":
        dwords = [_read(cx, _MODE, 23), _read(cx, _TRAP_STATUS, 5)]
    else:
        wanted = _MODE_BITS | (_F16_OVERFLOW if cx.target.has("packed16") else 0)
        dwords = [with_constant(b, AND, _read(cx, _MODE, 24), wanted)]
    return wide.resize(b, dwords, 32 * len(dwords), layout.dwords(call.type), False)

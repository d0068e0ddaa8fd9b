"""The intrinsics that read or write the wave's own registers and clocks."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.values import Call
from gfxc.lower.builder import Builder
from gfxc.lower.context import Context
from gfxc.lower.dwords import extend, limit
from gfxc.lower.masks import compare, select_dword
from gfxc.lower.scalar_state import first_lane, write_register
from gfxc.machine.ssa import BARRIER, NO_TEMPS, Temp
from gfxc.target.registers import EXEC, FLAT_SCRATCH, M0

_NAMED: Final = {
    "m0": (M0, 1), "exec": (EXEC, 2), "exec_lo": (EXEC, 1), "exec_hi": (EXEC + 1, 1),
    "flat_scratch": (FLAT_SCRATCH, 2), "flat_scratch_lo": (FLAT_SCRATCH, 1), "flat_scratch_hi": (FLAT_SCRATCH + 1, 1),
}  # fmt: skip
_SCRATCH_BASE: Final = 20  # hardware registers; its high half is next
_SHADER_CYCLES: Final = 29  # on gfx12 its high half is next
_GET_REALTIME: Final = 131  # a message


def _named(cx: Context, call: Call, bits: int) -> list[int]:
    node = call.args[0].attached("")
    item = node.items[0] if node is not None and node.items else None
    name = "" if item is None else item.text
    if name not in _NAMED:
        raise cx.refusal(f"'{name}' is not one of the registers that can be named: {', '.join(_NAMED)}")
    first, count = _NAMED[name]
    if name.startswith("flat") and not cx.target.has("flat"):
        raise cx.refusal(f"{cx.target.name} has no register {name}; gfx700 and later do")
    if bits != 32 * count:
        raise cx.refusal(f"the register {name} has {32 * count} bits, not {bits}")
    return list(range(first, first + count))


def _hardware_field(cx: Context, register: int) -> int:
    """From gfx10, FLAT_SCRATCH is no operand. 0 for a register that is."""
    if register < FLAT_SCRATCH or cx.target.generation < 10:
        return 0
    return _field(_SCRATCH_BASE + register - FLAT_SCRATCH, 0, 32)


def read_named(cx: Context, call: Call) -> list[Temp]:
    b = cx.b
    result: list[Temp] = []
    for register in _named(cx, call, call.type.bits):
        field = _hardware_field(cx, register)
        node = b.effect("s_getreg_b32", [], field) if field else b.effect("s_mov_b32", [b.routine.physical(register)])
        result.extend(node.defs)
    return result


def write_named(cx: Context, call: Call) -> list[Temp]:
    b = cx.b
    value = first_lane(b, cx.member(call.args[1]))
    for index, register in enumerate(_named(cx, call, call.args[1].type.bits)):
        field = _hardware_field(cx, register)
        if field:
            b.effect("s_setreg_b32", [value[index]], field)
        else:
            write_register(b, register, value[index], BARRIER)
    return NO_TEMPS


def _field(number: int, first: int, width: int) -> int:
    """As s_getreg and s_setreg name part of a hardware register."""
    return number | first << 6 | width - 1 << 11


def _read(b: Builder, number: int, first: int, width: int) -> Temp:
    return limit(b.effect("s_getreg_b32", [], _field(number, first, width)).defs[0], width)


def cycle_counter(cx: Context, call: Call) -> list[Temp]:
    b = cx.b
    if b.has("s_memtime"):
        return b.effect("s_memtime", []).defs
    if not cx.target.has("split_counters"):
        return [_read(b, _SHADER_CYCLES, 0, 20), b.zero]
    # If the high half changed meanwhile, the low half was 0 at some time between the reads.
    before, low, high = [_read(b, _SHADER_CYCLES + half, 0, 32) for half in (1, 0, 1)]
    return [select_dword(b, compare(b, ir.EQ, before, high), low, b.zero), high]


def steady_counter(cx: Context, call: Call) -> list[Temp]:
    """The IR defines it as 0 where there is none."""
    b = cx.b
    if b.has("s_memrealtime"):
        return b.effect("s_memrealtime", []).defs
    return b.effect("s_sendmsg_rtn_b64", [], _GET_REALTIME).defs if b.has("s_sendmsg_rtn_b64") else [b.zero, b.zero]


def program_counter(cx: Context, call: Call) -> list[Temp]:
    low, high = cx.b.pinned("s_getpc_b64", []).defs
    return [low, extend(cx.b, high, 16, True) if cx.target.has("ids_in_ttmp") else high]

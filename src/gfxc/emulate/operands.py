"""Reading sources and writing destinations, with the selections and modifiers that an instruction asks for.

A value is an array of waves by lanes, in its operand's type; bfloat16 is its bits. A pair, or a longer run of
registers, has one more axis in front. A source may be a view of the registers, so it lasts until the next write.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gfxc.emulate.floats import flush, signed, unsigned
from gfxc.emulate.memory import PRIVATE_APERTURE, SHARED_APERTURE, Array
from gfxc.emulate.site import Site
from gfxc.emulate.waves import Waves, join, to_lanes, to_mask
from gfxc.machine.inst import DWORD, UNUSED_PRESERVE, UNUSED_SEXT, WORD_0, Inst, Sdwa
from gfxc.target import isa
from gfxc.target import registers as reg
from gfxc.target.constants import constant_bits, is_inline
from gfxc.target.op import B32, B64, BF16, F16, F32, F64, MASK, MIXED, PACKED, PK_B16, PK_F16, PK_F32, TIED
from gfxc.target.registers import LITERAL, NONE, NULL, VGPR0

Reader = Callable[[Waves], Array]
Writer = Callable[[Waves, Array], None]

_FLOATS = {F16: np.float16, PK_F16: np.float16, F32: np.float32, PK_F32: np.float32, F64: np.float64}
_APERTURES = {
    reg.SHARED_BASE: SHARED_APERTURE << 32, reg.SHARED_LIMIT: SHARED_APERTURE << 32 | 0xFFFFFFFF,
    reg.PRIVATE_BASE: PRIVATE_APERTURE << 32, reg.PRIVATE_LIMIT: PRIVATE_APERTURE << 32 | 0xFFFFFFFF,
}  # fmt: skip
_KEEP_HIGH_HALF_ON_GFX9 = ("v_mac_f16", "v_madak_f16", "v_madmk_f16")  # beside those that take op_sel


def then(read: Reader, change: Callable[[Array], Any]) -> Reader:
    return lambda waves: change(read(waves))


def constant(value: int, dwords: int = 1) -> Reader:
    array = np.full((1, 1), value % 2 ** (32 * dwords), np.uint64 if dwords == 2 else np.uint32)
    return lambda waves: array


def register(number: int, dwords: int = 1) -> Reader:
    """One register as uint32, two as uint64, or a run of them."""
    if number in (NONE, NULL):
        return constant(0, dwords)
    if dwords > 2:
        return register_run(number, dwords)
    if number < VGPR0:
        if dwords == 2:
            return lambda waves: waves.pair(number)
        return lambda waves: waves.sgprs[number, waves.selection]
    row = number - VGPR0
    if dwords == 2:
        return lambda waves: join(waves.vgprs[row, waves.selection], waves.vgprs[row + 1, waves.selection])
    return lambda waves: waves.vgprs[row, waves.selection]


def register_run(number: int, dwords: int) -> Reader:
    if number < VGPR0:
        return lambda waves: waves.sgprs[number : number + dwords, waves.selection]
    return lambda waves: waves.vgprs[number - VGPR0 : number - VGPR0 + dwords, waves.selection]


def raw_source(site: Site, inst: Inst, index: int, slot_type: int | None = None) -> Reader:
    """A source's bits, before any modifier."""
    operand, dwords = inst.src[index], inst.src_dwords(index, site.target.mask_dwords)
    slot_type = inst.op.srcs[index].type if slot_type is None else slot_type
    if is_inline(operand):
        return constant(constant_bits(operand, slot_type), dwords)
    if operand == LITERAL:
        extends_sign = slot_type == B64 and inst.op.name.endswith("i64") and inst.literal >> 31
        return constant(inst.literal << 32 if slot_type == F64 else inst.literal - (extends_sign << 32), dwords)
    if operand in _APERTURES:
        return constant(_APERTURES[operand], dwords)
    dtype = np.uint64 if dwords == 2 else np.uint32
    if operand == reg.SCC:
        return then(register(operand), lambda value: value.astype(dtype))
    if operand in (reg.VCCZ, reg.EXECZ):
        mask = register(reg.VCC if operand == reg.VCCZ else reg.EXEC, site.target.mask_dwords)
        return then(mask, lambda value: (value == 0).astype(dtype))
    return register(operand, dwords)


def source(site: Site, inst: Inst, index: int, read: Reader | None = None) -> Reader:
    """`read` stands in for the register, where DPP has moved its lanes."""
    op = inst.op
    slot_type = op.srcs[index].type
    if op.flags & MIXED:
        slot_type = F16 if inst.op_sel_hi >> index & 1 else F32
    if slot_type == PK_F32 and inst.src[index] >= VGPR0 and not (inst.neg | inst.neg_hi) >> index & 1:
        return _float_pair(inst, index)
    read = read or raw_source(site, inst, index, slot_type)
    if slot_type == MASK:
        return then(read, to_lanes)
    is_tied = bool(op.flags & TIED) and index == len(op.srcs) - 1
    if inst.sdwa and index < 2:
        read = _selected(read, inst.sdwa.src1 if index else inst.sdwa.src0, bool(inst.sdwa.sext >> index & 1))
    if PK_B16 <= slot_type <= PK_F32:
        read = _pair(inst, index, read, slot_type)
    else:
        if slot_type <= BF16:
            high = inst.op_sel >> (3 if is_tied else index) & 1 or op.name == "s_cvt_hi_f32_f16"
            read = _half(read, 2, bool(high))
        elif index == 2 and inst.op_sel & 4 and op.name.startswith("v_align"):
            read = then(read, lambda count: count >> 16)
        if slot_type != B32 or not op.flags & PACKED:  # there neg says that a dot product's source is signed
            read = _with_sign(read, inst.abs >> index & 1, inst.neg >> index & 1)
    if slot_type in _FLOATS:
        dtype, bits = _FLOATS[slot_type], read
        read = lambda waves: bits(waves).view(dtype)  # noqa: E731
    if op.flags & MIXED and slot_type == F16:
        read = read if site.keeps_denormals(False, output=False) else then(read, flush)
        read = then(read, lambda value: value.astype(np.float32))
    return read


def _half(read: Reader, size: int, high: bool) -> Reader:
    dtype = np.dtype(f"u{size}")
    return then(read, (lambda value: (value >> 8 * size).astype(dtype)) if high else lambda value: value.astype(dtype))


def _with_sign(read: Reader, clears: int, flips: int) -> Reader:
    if clears:
        read = then(read, lambda value: value & (1 << 8 * value.itemsize - 1) - 1)
    return then(read, lambda value: value ^ 1 << 8 * value.itemsize - 1) if flips else read


def _halves(inst: Inst, index: int) -> tuple[int, int]:
    """Those of a source that make the low and the high half of the result."""
    return (inst.op_sel >> index & 1, inst.op_sel_hi >> index & 1) if inst.op.flags & PACKED else (0, 1)


def _float_pair(inst: Inst, index: int) -> Reader:
    """The common case of `_pair`, without a copy."""
    low, high = _halves(inst, index)
    read, order = (
        register_run(inst.src[index], 2),
        slice(low, low + 1) if low == high else slice(None, None, high - low),
    )
    return lambda waves: read(waves)[order].view(np.float32)


def _pair(inst: Inst, index: int, read: Reader, slot_type: int) -> Reader:
    size = 4 if slot_type == PK_F32 else 2
    selects, negates = _halves(inst, index), (0, inst.neg >> index & 1)
    clears = inst.abs >> index & 1
    if inst.op.flags & PACKED:
        negates = (inst.neg >> index & 1, inst.neg_hi >> index & 1)
    low = _with_sign(_half(read, size, bool(selects[0])), 0, negates[0])
    high = _with_sign(_half(read, size, bool(selects[1])), clears, negates[1])
    return lambda waves: np.array((low(waves), high(waves)))


def _sdwa_field(selection: int) -> tuple[int, int]:
    """Its first bit and width."""
    return (0, 32) if selection == DWORD else (8 * selection, 8) if selection < WORD_0 else (16 * (selection & 1), 16)


def _selected(read: Reader, selection: int, extends_sign: bool) -> Reader:
    first, width = _sdwa_field(selection)
    if extends_sign:
        return then(read, lambda value: unsigned(signed(value << 32 - first - width) >> 32 - width))
    return read if width == 32 else then(read, lambda value: value >> first & (1 << width) - 1)


def _bits(value: Array, dtype: Any) -> Array:
    if value.dtype == dtype:
        return value
    return value.view(dtype) if value.itemsize == np.dtype(dtype).itemsize else _resized(value, dtype)


def _resized(value: Array, dtype: Any) -> Array:
    return (unsigned(value) if value.dtype.kind == "f" else value).astype(dtype)


def register_writer(number: int, dwords: int = 1) -> Writer:
    """Takes any type, and drops an integer's upper bits. Of a VGPR it writes the active lanes."""
    if number == NULL:
        return lambda waves, value: None
    row, uint32 = number - VGPR0, np.dtype(np.uint32)

    def write_scalar(waves: Waves, value: Array) -> None:
        waves.sgprs[number, waves.selection] = _bits(value, uint32)

    def write_vector(waves: Waves, value: Array) -> None:
        waves.write_vgpr(row, _bits(value, uint32))

    if dwords == 1:
        return write_scalar if number < VGPR0 else write_vector
    parts = [register_writer(number + index) for index in range(dwords)]

    def write_run(waves: Waves, value: Array) -> None:
        if value.ndim == 2:
            halves = np.ascontiguousarray(_bits(value, np.uint64)).view(uint32)
            parts[0](waves, halves[:, ::2])
            parts[1](waves, halves[:, 1::2])
        else:
            for index, write in enumerate(parts):
                write(waves, value[index % len(value)])  # a pair of equal halves may have only one

    return write_run


def destination(site: Site, inst: Inst, index: int) -> Writer:
    number, slot_type = inst.dst[index], inst.op.dsts[index].type
    write = register_writer(number, inst.dst_dwords(index, site.target.mask_dwords))
    if slot_type == MASK:
        return lambda waves, lanes: write(waves, to_mask(lanes & waves.lanes))
    if slot_type == PK_F32:
        return write
    if inst.op.flags & MIXED and slot_type != F32:
        return half_writer(number, "mixhi" in inst.op.name)
    if inst.sdwa and inst.sdwa.dst != DWORD and slot_type <= F32:
        return _sdwa_writer(number, inst.sdwa, slot_type <= BF16)
    if PK_B16 <= slot_type < PK_F32:
        return lambda waves, pair: write(waves, _short(pair[0]) | _short(pair[1]) << 16)
    if slot_type > BF16:
        return write
    if number >= VGPR0 and not inst.sdwa and _keeps_other_half(site, inst):
        return half_writer(number, bool(inst.op_sel >> (0 if index else 3) & 1))
    return lambda waves, value: write(waves, _short(value))


def _short(value: Array) -> Array:
    return _bits(value, np.uint16).astype(np.uint32)


def _keeps_other_half(site: Site, inst: Inst) -> bool:
    target = site.target
    if target.generation != 9:
        return target.generation > 9
    return (
        isa.takes_op_sel(target, inst.op)
        and not isa.has_short_form(target, inst.op)
        or (inst.op.name in _KEEP_HIGH_HALF_ON_GFX9)
    )


def half_writer(number: int, high: bool) -> Writer:
    read, write = register(number), register_writer(number)
    kept, shift = (0xFFFF, 16) if high else (0xFFFF0000, 0)
    return lambda waves, value: write(waves, read(waves) & kept | _short(value) << shift)


def _sdwa_writer(number: int, sdwa: Sdwa, is_short: bool) -> Writer:
    read, write = register(number), register_writer(number)
    first, width = _sdwa_field(sdwa.dst)
    kept = 0xFFFFFFFF ^ (1 << width) - 1 << first

    def write_field(waves: Waves, value: Array) -> None:
        top = (_short(value) if is_short else _bits(value, np.uint32)) << 32 - width
        field = unsigned((signed(top) if sdwa.unused == UNUSED_SEXT else top) >> 32 - width - first)
        write(waves, read(waves) & kept | field if sdwa.unused == UNUSED_PRESERVE else field)

    return write_field

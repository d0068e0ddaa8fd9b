"""Matrix multiplication: MFMA, WMMA and their sparse forms. Products are summed in doubles and rounded once."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from gfxc.emulate import operands
from gfxc.emulate.descriptor import bits
from gfxc.emulate.floats import from_bf16, from_small, to_bf16, unsigned, wide
from gfxc.emulate.integer_ops import fields, run_fields
from gfxc.emulate.memory import Array
from gfxc.emulate.site import Site
from gfxc.emulate.small_floats import bit_width, small_format
from gfxc.emulate.waves import Step, Waves
from gfxc.machine.inst import CLAMP
from gfxc.target.constants import constant_bits, is_inline
from gfxc.target.op import SCALED
from gfxc.target.registers import VGPR0

_NAME = re.compile(r"v_([a-z]+)_(?:scale_)?(\w+?)_(\d+)x\d+x(\d+)(?:_\d+b(?=_))?_?(\w+?)(?:_gfx12)?(?:_w64)?")
_ANY_FORMATS = ("fp8", "bf8", "fp6", "bf6", "fp4")
_NUMPY_TYPES = {"f16": "f2", "f32": "f4", "xf32": "f4", "f64": "f8", "i8": "i1", "u8": "u1", "i32": "i4"}

# MFMA's blgp: the lane from which lane `n` takes B.
_LANE_PATTERNS = (
    lambda n: n, lambda n: n % 32, lambda n: n % 32 + 32, lambda n: (n + 16) % 64,
    lambda n: n % 16, lambda n: n % 16 + 16, lambda n: n % 16 + 32, lambda n: n % 16 + 48,
)  # fmt: skip


class Layout(NamedTuple):
    """Where a matrix's elements are: arrays of blocks by rows by columns. B is held transposed."""

    lanes: Array
    items: Array


def _elements(site: Site, registers: Array, kind: str) -> Array:
    """Waves by lanes by the items that a lane holds."""
    rows = np.ascontiguousarray(registers.transpose(1, 2, 0))
    if kind == "xf32":
        rows = rows & 0xFFFFE000
    if kind in _NUMPY_TYPES:
        return wide(rows.view(_NUMPY_TYPES[kind]))
    if kind == "bf16":
        return wide(from_bf16(rows.view(np.uint16)))
    codes = run_fields(registers, bit_width(kind)).transpose(1, 2, 0)
    if kind in ("i4", "u4"):
        return wide(codes ^ 8) - 8 if kind == "i4" else wide(codes)
    return wide(from_small(codes, small_format(site, kind)))


def _encoded(values: Array, kind: str, clamps: bool) -> Array:
    if kind == "i32":
        return (values.clip(-(2**31), 2**31 - 1) if clamps else values).astype(np.int64).astype(np.uint32)
    return to_bf16(values) if kind == "bf16" else unsigned(values.astype(_NUMPY_TYPES[kind]))


def _kinds(site: Site, text: str) -> list[str]:
    """The element types of A and B."""
    inst = site.inst
    if text == "f8f6f4":
        if max(bits(inst.imm, 0, 3), bits(inst.imm, 7, 3)) >= len(_ANY_FORMATS):
            raise site.unsupported("this format")
        return [_ANY_FORMATS[bits(inst.imm, first, 3)] for first in (0, 7)]
    if text.startswith("iu"):
        return [("i" if inst.neg >> index & 1 else "u") + text[2:] for index in range(2)]
    return (text.split("_") * 2)[:2]


def _mfma_source(site: Site, index: int, kind: str, size: int, depth: int, blocks: int) -> Layout:
    block, row, k = np.indices((blocks, size, depth))
    imm = site.inst.imm
    run = depth * size * blocks // 64  # consecutive elements in a lane
    if "f8f6f4" in site.name or "smfmac" in site.name:
        run //= 2 if run * bit_width(kind) == 256 else 1  # eight registers are two lots of four
        groups = 64 // size
        return Layout(row + size * (k // run % groups), k % run + run * (k // run // groups))
    if index == 0 and kind != "f64":
        block = block & -(1 << bits(imm, 0, 3)) | bits(imm, 3, 4) % (1 << bits(imm, 0, 3))
    lanes = row + size * (block % blocks + blocks * (k // run))
    return Layout(_LANE_PATTERNS[bits(imm, 7, 3)](lanes) if index and kind != "f64" else lanes, k % run)


def _mfma_result(kind: str, size: int, blocks: int) -> Layout:
    block, row, column = np.indices((blocks, size, size))
    if kind == "f64":
        return Layout(column + size * block + 16 * (row % 4), row // 4)
    quads = block * size // 4 + row // 4  # four rows go in consecutive registers; these fill the lanes, then repeat
    groups = 64 // size
    return Layout(column + size * (quads % groups), row % 4 + 4 * (quads // groups))


def _wmma_source(site: Site, index: int, kind: str, depth: int) -> Layout:
    """Only the order along K must agree between A and B, so it is taken as it lies in the lanes."""
    _, row, k = np.indices((1, 16, depth))
    held = 32 * site.inst.op.srcs[index].dwords // bit_width(kind)
    group = k // held
    if site.name == "v_swmmac_i32_16x16x32_iu4_w64" and index:  # A fills two groups of lanes here, and B four
        group = group // 2 + group % 2 * 2
    return Layout(row + 16 * group, k % held)


def _wmma_result(site: Site, kind: str) -> Layout:
    _, row, column = np.indices((1, 16, 16))
    groups = site.target.wave_size // 16
    if site.target.generation == 11:
        items = row // groups
        return Layout(column + 16 * (row % groups), 2 * items + bits(site.inst.op_sel, 2, 1) if "16" in kind else items)
    if groups == 2:
        return Layout(column + 16 * (row // 8), row % 8)
    return Layout(column + 16 * (row // 8) + 32 * (row // 4 % 2), row % 4)


def _reader(site: Site, index: int, kind: str, layout: Layout) -> operands.Reader:
    inst = site.inst
    dwords = inst.src_dwords(index, 2)
    if is_inline(inst.src[index]):
        value = int(constant_bits(inst.src[index], inst.op.srcs[index].type))
        value = value % 2**16 * 0x10001 if bit_width(kind) == 16 else value
        words = np.resize(np.array([value], f"u{max(bit_width(kind) // 8, 4)}").view(np.uint32), dwords)
        filled = np.broadcast_to(words[:, None, None], (dwords, 1, site.target.wave_size))
        registers: operands.Reader = lambda waves: filled  # noqa: E731
    else:
        registers = operands.register_run(inst.src[index], dwords)
    is_float, is_result = kind[0] not in "iu", index == len(inst.src) - 1
    low, high = (bits(mask, index, 1) * is_float for mask in (inst.neg, inst.neg_hi))
    if kind == "f64" and site.target.has("architected_scratch"):
        low = high = bits(inst.imm, 7 + index, 1)
    absolute = is_result and bits(inst.neg_hi, index, 1)
    signs = 1 - 2 * np.where(layout.items % 2 * (not is_result), high, low)

    def read(waves: Waves) -> Array:
        values = _elements(site, registers(waves), kind)[:, layout.lanes, layout.items]
        return (np.abs(values) if absolute else values) * signs if low or high else values

    return read


def _expanded(site: Site, read: operands.Reader, layout: Layout) -> operands.Reader:
    """A sparse A holds two of every four elements. The third source has their places, in one of several sets."""
    inst, held = site.inst, int(layout.items.max()) + 1
    chosen = inst.op_sel if "swmmac" in site.name else 0 if bits(inst.imm, 0, 2) else bits(inst.imm, 3, 2)
    first = chosen * held % 16
    read_places = operands.register(inst.src[2])
    quads = np.arange(layout.items.shape[2]) // 2 * 4

    def expand(waves: Waves) -> Array:
        values = read(waves)
        places = fields(read_places(waves), 2, 16).transpose(1, 2, 0)[:, layout.lanes, layout.items + first]
        dense = np.zeros((*values.shape[:3], 2 * values.shape[3]))
        np.put_along_axis(dense, quads + places, values, axis=3)
        return dense

    return expand


def _scaled(site: Site, read: operands.Reader, index: int, size: int, depth: int) -> operands.Reader:
    """Each 32 elements along K share an exponent, which is a byte in one lane."""
    inst = site.inst
    read_scales = operands.register(inst.src[2 + index])
    shift = 8 * (bits(inst.op_sel, index, 1) + 2 * bits(inst.op_sel_hi, index, 1))
    _, row, k = np.indices((1, size, depth))

    def scale(waves: Waves) -> Array:
        exponents = (read_scales(waves) >> shift & 255).astype(np.int64)[:, row + size * (k // 32)]
        scaled: Array = read(waves) * np.where(exponents == 255, np.nan, np.ldexp(1.0, exponents - 127))
        return scaled

    return scale


def prepare(site: Site) -> Step:
    inst = site.inst
    match = _NAME.fullmatch(site.name)
    if not match:
        raise site.unsupported()
    result_kind, size, depth, kinds = match[2], int(match[3]), int(match[4]), _kinds(site, match[5])
    dwords, first = inst.op.dsts[0].dwords, inst.dst[0] - VGPR0
    is_sparse = match[1].startswith("s")
    depths = (depth // 2 if is_sparse else depth, depth)
    if "mfma" in match[1]:
        blocks = dwords * 64 * 32 // (size * size * bit_width(result_kind))
        sources = [_mfma_source(site, index, kinds[index], size, depths[index], blocks) for index in range(2)]
        result = _mfma_result(result_kind, size, blocks)
    else:
        sources = [_wmma_source(site, index, kinds[index], depths[index]) for index in range(2)]
        result = _wmma_result(site, result_kind)
    a, b = (_reader(site, index, kinds[index], sources[index]) for index in range(2))
    a = _expanded(site, a, sources[0]) if is_sparse else a
    if inst.op.flags & SCALED:
        a, b = _scaled(site, a, 0, size, depth), _scaled(site, b, 1, size, depth)
    c = _reader(site, len(inst.src) - 1, result_kind, result)

    def step(waves: Waves) -> None:
        """EXEC is ignored."""
        values = _encoded(a(waves) @ b(waves).swapaxes(2, 3) + c(waves), result_kind, bool(inst.bits & CLAMP))
        rows = waves.vgprs[first : first + dwords, waves.selection].transpose(1, 2, 0).copy()
        rows.view(values.dtype)[:, result.lanes, result.items] = values
        waves.vgprs[first : first + dwords, waves.selection] = rows.transpose(2, 0, 1)

    return step

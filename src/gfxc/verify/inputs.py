"""Generated inputs: edge values, random bits, and small numbers that keep indices and loop counts in range."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from gfxc.ir import types
from gfxc.ir.types import Type
from gfxc.verify.planes import Array, Planes, assemble, leaves, ones, regroup, wrap
from gfxc.verify.spans import FORMATS, Format

# Styles, from the tamest.
TINY = 0  # integers below 4, so that many are equal; short fractions
SMALL = 1  # integers from 1 to 31; ordinary floats
NONZERO = 2  # as WILD, less the integers by which a division can fail
WILD = 3

# Generated pointers to global memory lead near here, and 32-bit ones into the last part of a space.
HEAP = 0x1000_0000_0000
_NEAR = 0x6000


@cache
def _integer_edges(width: int) -> Array:
    powers = [0, 1, 5, 6, 7, 8, 15, 16, 23, 24, 31, 32, 63, 64, width - 1, width // 2]
    edges = [sign * (1 << power) + step for power in powers if power < width for sign in (1, -1) for step in (-1, 0, 1)]
    return wrap(np.array(edges + [0, -1, 1 << width - 1, ones(width - 1), width, width - 1] * 4, object), width)


@cache
def _float_edges(format: Format) -> Array:
    numbers = [0, 0, 0, 0.5, 1, 1, 1.5, 2, 2.5, 4, 255, 65504, 65520, np.inf, np.inf, np.nan, np.nan]
    numbers += [2.0**power for power in (-126, -24, -14, 15, 16, 31, 32, 63, 64, format.precision - 1)]
    normal, one = 2 * format.quiet, int(format.encode(np.array(1.0)))
    patterns = [1, normal - 1, normal, format.infinity - 1, format.infinity + 1, one - 1, one + 1, one - normal - 1]
    with np.errstate(over="ignore"):
        edges = np.concatenate((format.encode(np.array(numbers)), np.array(patterns, np.uint64)))
    return np.concatenate((edges, edges | format.sign))


class Inputs:
    """`constants` are the bits of the function's own, near which its behaviour is likely to change."""

    def __init__(self, random: np.random.Generator, style: int, constants: dict[Type, list[int]]) -> None:
        self.random = random
        self.style = style
        self.constants = constants

    def junk(self, size: int) -> Array:
        return np.frombuffer(self.random.bytes(size), np.uint8)

    def value(self, type: Type, items: int) -> Planes:
        if type.kind == types.ARRAY and type.element.bits == 8 * type.element.size > 0:
            return regroup(
                self._elements(type.element.scalar, (items, type.count * type.element.count))[None],
                type.element.scalar.bits,
                8,
            )
        parts = [self._elements(leaf.scalar, (items, leaf.count))[None] for _, leaf in leaves(type)]
        return assemble(type, items, parts)[:1]

    def _elements(self, type: Type, shape: tuple[int, int]) -> Array:
        if type.kind == types.POINTER:
            start = HEAP if type.bits >= 64 else _NEAR
            return wrap(start + 256 * self.random.integers(0, 16, shape), type.bits)
        format, width = FORMATS.get(type.kind), type.bits
        if self.style == TINY:
            numbers = self.random.integers(0, 4, shape)
            return format.encode(self.random.integers(-4, 5, shape) / 2) if format else wrap(numbers, width)
        if format:
            tame = format.encode(self.random.normal(0, 4, shape))
        else:
            tame = wrap(
                self.random.integers(1, min(32, 1 << width), shape) if width > 1 else self._bits(1, shape), width
            )
        if self.style == SMALL:
            return tame
        choices = [
            tame,
            self._bits(width, shape),
            self._among(_float_edges(format) if format else _integer_edges(width), shape),
        ]
        if self.constants.get(type):
            near = self._among(self.constants[type], shape).astype(object) + self.random.integers(-1, 2, shape)
            choices.append(wrap(near, width))
        else:
            choices.append(choices[-1])
        bits = np.choose(self.random.integers(0, len(choices), shape), choices)
        if self.style == NONZERO and not format:
            return np.where((bits == 0) | (bits == ones(width)), tame, bits)
        return bits

    def _bits(self, width: int, shape: tuple[int, int]) -> Array:
        words = self.random.integers(0, 1 << 64, (*shape, (width + 63) // 64), np.uint64)
        return words[..., 0] & ones(width) if width <= 64 else regroup(words, 64, width)[..., 0]

    def _among(self, pool: Sequence[int], shape: tuple[int, int]) -> Array:
        return np.asarray(pool, getattr(pool, "dtype", object))[self.random.integers(0, len(pool), shape)]

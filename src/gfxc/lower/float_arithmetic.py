"""Float formulas spelt briefly: the operations of one type, on values that are lists of dwords."""

from __future__ import annotations

import struct
from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import F16, F32, F64, Type
from gfxc.lower import floats
from gfxc.lower.context import Context
from gfxc.lower.conversions import convert_float
from gfxc.lower.masks import select, select_dword
from gfxc.machine.ssa import Temp

INFINITY: Final = float("inf")

# v_cmp_class's bits, which are also llvm.is.fpclass's
PLUS_INFINITY: Final = 0x200
ZERO: Final = 0x060


class Arithmetic:
    """Values of the type `outer` are computed in `type`, which the processor has instructions for."""

    def __init__(self, cx: Context, outer: Type, in_float: bool = False) -> None:
        self.cx = cx
        self.b = cx.b
        self.outer = outer
        working = floats.working_type(cx, outer)  # refuses fp128
        self.type = F32 if in_float else working
        # Whether the f32 instructions that know no denormals can meet one that matters.
        self.minds_denormals = self.type is F32 and outer is not F16 and not cx.mode.flushes_f32

    def widen(self, x: list[Temp]) -> list[Temp]:
        return convert_float(self.b, x, self.outer, self.type)

    def narrow(self, x: list[Temp]) -> list[Temp]:
        return convert_float(self.b, x, self.type, self.outer)

    def narrow_exact(self, x: list[Temp]) -> list[Temp]:
        """Of a value that the outer type holds."""
        return floats.narrow_exact(self.b, x, self.type, self.outer)

    def number(self, value: float) -> list[Temp]:
        packed = struct.pack("<f" if self.type is F32 else "<d" if self.type is F64 else "<e", value)
        return [self.b.constant(int.from_bytes(packed[at : at + 4], "little")) for at in range(0, len(packed), 4)]

    def has(self, stem: str) -> bool:
        return self.b.has("v_" + stem + floats.suffix(self.type))

    def unary(self, stem: str, x: list[Temp]) -> list[Temp]:
        return floats.operation(self.cx, stem, self.type, [x])

    def binary(self, stem: str, x: list[Temp], y: list[Temp]) -> list[Temp]:
        return floats.operation(self.cx, stem, self.type, [x, y])

    def add(self, x: list[Temp], y: list[Temp]) -> list[Temp]:
        return self.binary("add", x, y)

    def subtract(self, x: list[Temp], y: list[Temp]) -> list[Temp]:
        return self.binary("sub", x, y)

    def multiply(self, x: list[Temp], y: list[Temp]) -> list[Temp]:
        return self.binary("mul", x, y)

    def times(self, x: list[Temp], factor: float) -> list[Temp]:
        return self.binary("mul", x, self.number(factor))

    def fma(self, x: list[Temp], y: list[Temp], z: list[Temp]) -> list[Temp]:
        return floats.operation(self.cx, "fma", self.type, [x, y, z])

    def mad(self, x: list[Temp], y: list[Temp], z: list[Temp]) -> list[Temp]:
        """At full rate: it may round the product, and flush denormals."""
        is_slow = self.type is F32 and not self.cx.target.has("fast_fma")
        return floats.operation(self.cx, "mad" if is_slow else "fma", self.type, [x, y, z])

    def scale(self, x: list[Temp], exponent: Temp) -> list[Temp]:
        return self.binary("ldexp", x, [exponent])

    def scale_if(self, mask: list[Temp], x: list[Temp], exponent: int) -> list[Temp]:
        return self.scale(x, select_dword(self.b, mask, self.b.constant(exponent), self.b.zero))

    def negate(self, x: list[Temp]) -> list[Temp]:
        return floats.negate(self.b, x, self.type)

    def absolute(self, x: list[Temp]) -> list[Temp]:
        return floats.absolute(self.b, x, self.type)

    def copy_sign(self, x: list[Temp], sign: list[Temp]) -> list[Temp]:
        return floats.copy_sign(self.b, x, sign, self.type)

    def compare(self, predicate: int, x: list[Temp], y: list[Temp]) -> list[Temp]:
        return floats.compare_floats(self.cx, predicate, x, y, self.type)

    def is_below(self, x: list[Temp], bound: float) -> list[Temp]:
        return self.compare(ir.F_OLT, x, self.number(bound))

    def has_class(self, x: list[Temp], classes: Temp) -> list[Temp]:
        return self.binary("cmp_class", x, [classes])

    def select(self, mask: list[Temp], if_set: list[Temp], if_clear: list[Temp]) -> list[Temp]:
        return select(self.b, mask, if_set, if_clear)

    def number_if(self, mask: list[Temp], value: float) -> list[Temp]:
        """Else zero."""
        return select(self.b, mask, self.number(value), self.number(0.0))

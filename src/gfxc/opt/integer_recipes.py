"""Operations on one integer that no instruction does: fixed point and bit gathering."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir.types import Type, int_type
from gfxc.ir.upgrade import IntrinsicCalls
from gfxc.ir.values import Call, Value, const_int
from gfxc.opt.builder import Expander
from gfxc.opt.edit import new_phi


class IntegerExpander(Expander):
    def __init__(self, intrinsics: IntrinsicCalls) -> None:
        super().__init__()
        self.intrinsics = intrinsics

    def intrinsic(self, name: str, type: Type, args: list[Value]) -> Value:
        call = Call(type, args)
        call.position = self.position
        return self.intrinsics.place("llvm." + name, call, self.block.instructions)

    def fixed_point(self, name: str, x: Value, y: Value, scale: int) -> Value:
        """smul.fix, udiv.fix.sat and their kin. Results are rounded down, as LLVM's are."""
        type = x.type
        is_signed = name[0] == "s"
        wide = int_type(2 * type.bits)
        x, y = [self.resize(each, wide, ir.SEXT if is_signed else ir.ZEXT) for each in (x, y)]
        if name[1:4] == "mul":
            result = self.with_constant(ir.ASHR if is_signed else ir.LSHR, self.binary(ir.MUL, x, y), scale)
        else:
            x = self.with_constant(ir.SHL, x, scale)
            result = self.binary(ir.SDIV if is_signed else ir.UDIV, x, y)
            if is_signed:
                is_inexact = self.compare(ir.NE, self.binary(ir.MUL, result, y), x)
                is_negative = self.compare(ir.SLT, self.binary(ir.XOR, x, y), const_int(wide, 0))
                result = self.binary(ir.SUB, result, self.resize(self.binary(ir.AND, is_inexact, is_negative), wide))
        if name.endswith(".sat"):
            highest = (1 << type.bits - is_signed) - 1
            result = self.intrinsic(name[0] + "min", wide, [result, const_int(wide, highest)])
            if is_signed:
                result = self.intrinsic("smax", wide, [result, const_int(wide, ~highest)])
        return self.resize(result, type)

    def over_set_bits(self, name: str, x: Value, mask: Value) -> Value:
        """clmul, pdep or pext: a round for each set bit of the second operand, lowest first."""
        type = x.type
        zero = const_int(type, 0)
        rest = self.begin_loop(mask)
        place, result = [self.add(new_phi(type, [start], rest.blocks.copy())) for start in (const_int(type, 1), zero)]
        lowest = self.binary(ir.AND, rest, self.binary(ir.SUB, zero, rest))
        if name == "clmul":
            term = self.binary(ir.MUL, x, lowest)
        else:
            source, destination = (place, lowest) if name == "pdep" else (lowest, place)
            term = self.select(self.compare(ir.NE, self.binary(ir.AND, x, source), zero), destination, zero)
        total = self.binary(ir.XOR, result, term)
        for phi, following in ((place, self.binary(ir.ADD, place, place)), (result, total)):
            phi.args.append(following)
            phi.blocks.append(self.block)
        remaining = self.binary(ir.XOR, rest, lowest)
        self.end_loop(rest, remaining, self.compare(ir.EQ, remaining, zero))
        return total

"""The generic intrinsics on floats that take an instruction or two: signs, multiply-adds, minima and maxima."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.floats import fraction_bits, infinity, to_float
from gfxc.ir.types import BF16, F16, F32, F64, Type
from gfxc.ir.values import Call
from gfxc.lower import float_powers, floats, vectors, wide
from gfxc.lower.context import Context
from gfxc.lower.conversions import convert_float
from gfxc.lower.dwords import bit_select, with_constant
from gfxc.lower.float_arithmetic import Arithmetic
from gfxc.lower.masks import both, compare, mask_to_bit
from gfxc.machine.ssa import AND, CONSTANT, FADD, FMUL, VGPR, Temp, same_temps

_PACKED: Final = {"fma": "fma", "fmuladd": "fma", "minnum": "min", "maxnum": "max"}
_PACKED_SIZES: Final = 0x7FFF7FFF
_PACKED_ONES: Final = 0x3C003C00


def sign(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    if call.intrinsic == "fabs":
        return floats.absolute(cx.b, args[0], call.type.scalar)
    return floats.copy_sign(cx.b, args[0], args[1], call.type.scalar)


def multiply_add(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    if call.intrinsic == "fmuladd":
        return floats.multiply_add(cx, call.type.scalar, args)
    return floats.operation(cx, "fma", call.type.scalar, args)


def fence(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    return cx.b.copy(args[0], VGPR)


def canonicalize(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    f = Arithmetic(cx, call.type.scalar)
    return f.narrow_exact(_canonical(f, f.widen(args[0])))


def _canonical(f: Arithmetic, x: list[Temp]) -> list[Temp]:
    """With a NaN made quiet, and a denormal flushed if the mode says so. Any arithmetic does both."""
    node = x[-1].node
    is_arithmetic = FADD <= node.kind <= FMUL or node.op.name.startswith(("v_fma_", "v_cvt_f"))
    if is_arithmetic and same_temps(node.defs, x) and node.op.name[5:9] == floats.suffix(f.type):
        return x
    known = wide.constant_value(x)
    size = known & (1 << f.type.bits - 1) - 1
    if known >= 0 and (size == 0 or 1 << fraction_bits(f.type) <= size <= infinity(f.type)):
        return x
    return f.times(x, 1.0)


def extreme(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    return extreme_of(cx, call.intrinsic, call.type.scalar, args[0], args[1], cx.flags(call))


def extreme_of(cx: Context, name: str, type: Type, x: list[Temp], y: list[Temp], flags: int) -> list[Temp]:
    """`name` is minnum, minimum, minimumnum or their like. v_min puts -0 below +0, and passes over a quiet NaN."""
    f = Arithmetic(cx, type)
    x, y = f.widen(x), f.widen(y)
    stem = name[:3]
    if not flags & ir.NNAN:
        if name.endswith("imum"):
            return f.narrow_exact(_passing_nan(f, name, x, y))
        if name.endswith("imumnum") and cx.mode.ieee and not cx.b.has("v_minimum_f32"):
            x, y = _canonical(f, x), _canonical(f, y)
    if stem == "min" and x[0].node.op.name == "v_max" + floats.suffix(f.type) and f.type is not F64 and f.has("med3"):
        low, high = x[0].node.args[1], y[0]
        if low.file == high.file == CONSTANT and _number(low, f.type) < _number(high, f.type):
            return f.narrow_exact(floats.operation(cx, "med3", f.type, [x[0].node.args, y]))
    return f.narrow_exact(f.binary(stem, x, y))


def _number(constant: Temp, type: Type) -> float:
    return to_float(constant.value & (1 << type.bits) - 1, type)


def _passing_nan(f: Arithmetic, name: str, x: list[Temp], y: list[Temp]) -> list[Temp]:
    if f.has(name):
        return f.binary(name, x, y)
    if f.type is F32 and f.has(name + "3"):
        return floats.operation(f.cx, name + "3", F32, [x, y, y])
    quiet_nan = f.b.constants(infinity(f.type) | 1 << fraction_bits(f.type) - 1, len(x))
    return f.select(f.compare(ir.F_ORD, x, y), f.binary(name[:3], x, y), quiet_nan)


def truncate_directed(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    """fptrunc.round: the nearest value, or its neighbour where that was on the wrong side."""
    b = cx.b
    node = call.args[1].attached("")
    mode = "" if node is None else node.text
    f = Arithmetic(cx, call.args[0].type.scalar)
    type = call.type.scalar
    if type.bits >= f.outer.bits:
        raise cx.refusal("llvm.fptrunc.round must give a narrower type")
    x = args[0]
    if mode == "round.towardzero" and type is F16 and f.type is F32:
        return b.instruction("v_cvt_pkrtz_f16_f32", x + x)
    nearest = convert_float(b, x, f.type, type)
    if mode == "round.tonearest":
        return nearest
    size, rounded = f.absolute(x), f.absolute(convert_float(b, nearest, type, f.type))
    grows, shrinks = f.compare(ir.F_OLT, rounded, size), f.compare(ir.F_OGT, rounded, size)
    if mode == "round.towardzero":
        grows = b.no_lanes
    elif mode == "round.tonearestaway":
        above = f.absolute(convert_float(b, wide.add(b, nearest, [b.one]), type, f.type))
        grows, shrinks = f.compare(ir.F_OEQ, f.subtract(size, rounded), f.subtract(above, size)), b.no_lanes
    elif mode == "round.upward" or mode == "round.downward":
        is_up = mode == "round.upward"
        grows = both(b, grows, compare(b, ir.SGE if is_up else ir.SLT, x[-1], b.zero))
        shrinks = both(b, shrinks, compare(b, ir.SLT if is_up else ir.SGE, x[-1], b.zero))
    else:
        raise cx.refusal(f"llvm.fptrunc.round does not take the rounding mode '{mode}'")
    return wide.subtract(b, wide.add(b, nearest, [mask_to_bit(b, grows)]), [mask_to_bit(b, shrinks)])


def on_whole_vector(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    """The result, where an instruction can serve two elements; else nothing."""
    b = cx.b
    name = call.intrinsic
    type = call.args[0].type
    if name in _PACKED and vectors.has_packed(cx, _PACKED[name], type):
        return vectors.packed_floats(cx, _PACKED[name], type, args, 0)
    if type.element is not F16 and type.element is not BF16:
        return []
    if name == "fabs":
        return [with_constant(b, AND, dword, _PACKED_SIZES) for dword in args[0]]
    if name == "copysign":
        return [bit_select(b, b.constant(_PACKED_SIZES), dword, args[1][at]) for at, dword in enumerate(args[0])]
    if name in float_powers.LOG2_OF_BASE and cx.flags(call) & ir.AFN and floats.working_type(cx, type.element) is F16:
        return float_powers.packed_exponential(cx, call, args[0])
    if not vectors.has_packed(cx, "mul", type):
        return []
    if name == "canonicalize":
        return vectors.packed_floats(cx, "mul", type, [args[0], [b.constant(_PACKED_ONES)] * len(args[0])], 0)
    if (name == "minimum" or name == "maximum") and b.has("v_pk_minimum_f16"):
        return vectors.packed_floats(cx, name, type, args, 0)
    return []

"""The parts of a float: its whole number, its fraction, its exponent and its class. All are exact."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.floats import fraction_bits, infinity
from gfxc.ir.types import BF16, F16, F32, F64, Type
from gfxc.ir.values import Call
from gfxc.lower import floats, layout, wide
from gfxc.lower.builder import Builder
from gfxc.lower.context import Context
from gfxc.lower.conversions import float_to_integer
from gfxc.lower.dwords import binary, with_constant
from gfxc.lower.float_arithmetic import INFINITY, Arithmetic
from gfxc.lower.masks import compare, known_mask, mask_to_bit, select, select_dword
from gfxc.machine.ssa import AND, ASHR, OR, SHL, SIGN, SMAX, SMIN, UMIN, XOR, Temp, same_temps

_STEMS: Final = {"floor": "floor", "ceil": "ceil", "trunc": "trunc"}  # the others round to even
_ROUNDING: Final = ("v_floor", "v_ceil", "v_trunc", "v_rndne")
_ALL_CLASSES: Final = 0x3FF


def round_to_whole(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    f = Arithmetic(cx, call.type.scalar)
    return f.narrow_exact(_whole(f, call.intrinsic, f.widen(args[0])))


def round_to_integer(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    """lround, lrint and their long forms."""
    f = Arithmetic(cx, call.args[0].type.scalar)
    whole = _whole(f, call.intrinsic.lstrip("l"), f.widen(args[0]))
    return float_to_integer(cx.b, whole, f.type, call.type.scalar.bits, True)


def _whole(f: Arithmetic, name: str, x: list[Temp]) -> list[Temp]:
    node = x[0].node
    if node.op.name[:-4] in _ROUNDING and node.op.name[-4:] == floats.suffix(f.type) and same_temps(node.defs, x):
        return x
    if name == "round":
        # A half itself would carry the number just below a half up to one.
        almost_half = f.number(0.5 - 2.0 ** (-2 - fraction_bits(f.type)))
        return _whole(f, "trunc", f.add(x, f.copy_sign(almost_half, x)))
    stem = _STEMS.get(name, "rndne")
    if f.type is not F64 or f.b.has("v_trunc_f64"):
        return f.unary(stem, x)
    size = f.absolute(x)
    shifter = f.number_if(f.is_below(size, 2.0**52), 2.0**52)  # a sum with it has no fraction
    whole = f.subtract(f.add(size, shifter), shifter)
    if stem == "trunc":
        whole = f.add(whole, f.number_if(f.compare(ir.F_OGT, whole, size), -1.0))
    elif stem != "rndne":
        whole = f.copy_sign(whole, x)
        is_past = f.compare(ir.F_OGT if stem == "floor" else ir.F_OLT, whole, x)
        whole = f.add(whole, f.number_if(is_past, -1.0 if stem == "floor" else 1.0))
    return f.copy_sign(whole, x)


def split_fraction(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    """modf."""
    f = Arithmetic(cx, call.args[0].type.scalar)
    x = f.widen(args[0])
    whole = _whole(f, "trunc", x)
    fraction = f.select(f.compare(ir.F_OEQ, x, whole), f.number(0.0), f.subtract(x, whole))
    return f.narrow_exact(f.copy_sign(fraction, x)) + f.narrow_exact(whole)


def scale(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    """ldexp."""
    f = Arithmetic(cx, call.type.scalar)
    exponent = _saturated(cx.b, args[1], call.args[1].type.scalar.bits, 16 if f.type is F16 else 32)
    return f.narrow(f.scale(f.widen(args[0]), exponent))


def _saturated(b: Builder, x: list[Temp], bits: int, kept: int) -> Temp:
    """An exponent in `kept` bits that scales as this one does. No half is 2^64 times another."""
    if bits == kept:
        return x[0]
    x = wide.extended(b, x, bits, True)
    result = x[0]
    if len(x) > 1:
        fits = wide.compare_integers(b, ir.EQ, x, wide.resize(b, x[:1], 32, len(x), True), 32 * len(x))
        result = select_dword(b, fits, result, with_constant(b, XOR, with_constant(b, ASHR, x[-1], 31), SIGN - 1))
    if kept == 16 and result.signs <= 16:
        result = binary(b, SMIN, binary(b, SMAX, result, b.constant(-64)), b.constant(64))
    return result


def split_exponent(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    """frexp."""
    f = Arithmetic(cx, call.args[0].type.scalar)
    x = f.widen(args[0])
    mantissa = f.unary("frexp_mant", x)
    exponent = exponent_of(f, x, call.type.fields[1].scalar)
    if cx.target.has("fract_bug") and cx.flags(call) & (ir.NNAN | ir.NINF) != ir.NNAN | ir.NINF:
        is_finite = f.is_below(f.absolute(x), INFINITY)
        mantissa = f.select(is_finite, mantissa, x)
        exponent = select(cx.b, is_finite, exponent, [cx.b.zero] * len(exponent))
    return f.narrow_exact(mantissa) + exponent


def exponent_of(f: Arithmetic, x: list[Temp], type: Type) -> list[Temp]:
    bits = 16 if f.type is F16 else 32
    exponent = f.unary(f"frexp_exp_i{bits}", x)
    return exponent if type.bits <= bits else wide.resize(f.b, exponent, bits, layout.dwords(type), True)


def classify(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    """is.fpclass and amdgcn.class."""
    b = cx.b
    type = call.args[0].type.scalar
    x, classes = args[0], args[1][0]
    known = wide.constant_value([classes])
    if known >= 0 and known & _ALL_CLASSES in (0, _ALL_CLASSES):
        return [mask_to_bit(b, known_mask(b, known & 1 != 0))]
    f = Arithmetic(cx, type)
    if f.type is not type:
        x = [_of_same_class(b, x[0], type)]
    return [mask_to_bit(b, f.has_class(x, classes))]


def _of_same_class(b: Builder, x: Temp, type: Type) -> Temp:
    """A float. A conversion would make a denormal normal and a NaN quiet."""
    if type is BF16:
        return with_constant(b, SHL, x, 16)
    exponent = with_constant(b, AND, x, infinity(F16))
    top = select_dword(b, compare(b, ir.EQ, exponent, b.constant(infinity(F16))), b.constant(infinity(F32)), b.zero)
    spread = with_constant(b, AND, with_constant(b, ASHR, with_constant(b, SHL, x, 16), 3), 0x8FFFFFFF)
    return binary(b, OR, spread, top)


def saturating_integer(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    """fptosi.sat and fptoui.sat. The conversions to a dword saturate, and give 0 for NaN."""
    b = cx.b
    type = call.args[0].type.scalar
    f = Arithmetic(cx, type, type.bits == 16)
    x = f.widen(args[0])
    bits = call.type.scalar.bits
    signed = call.intrinsic == "fptosi.sat"
    size_bits = bits - 1 if signed else bits
    result = float_to_integer(b, x, f.type, max(bits, 32), signed)
    if bits <= 32:
        if bits == 32:
            return result
        low = with_constant(b, SMAX, result[0], -1 << size_bits) if signed else result[0]
        return [with_constant(b, SMIN if signed else UMIN, low, (1 << size_bits) - 1)]
    count = len(result)
    bound = 2.0**size_bits if size_bits < (1024 if type is F64 else 128) else INFINITY
    if signed:
        result = select(b, f.compare(ir.F_OLE, x, f.number(-bound)), b.constants(-1 << size_bits, count), result)
    else:
        result = select(b, f.compare(ir.F_OGT, x, f.number(0.0)), result, [b.zero] * count)
    return select(b, f.compare(ir.F_OGE, x, f.number(bound)), b.constants((1 << size_bits) - 1, count), result)

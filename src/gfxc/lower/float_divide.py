"""Float division: correctly rounded, unless the flags or !fpmath allow less."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.floats import fraction_bits, infinity, round_ratio, split
from gfxc.ir.types import F16, F32, F64, Type
from gfxc.ir.values import Call, Value
from gfxc.lower import floats, wide
from gfxc.lower.builder import Builder
from gfxc.lower.context import Context
from gfxc.lower.conversions import convert_float
from gfxc.lower.dwords import binary
from gfxc.lower.float_powers import inverse_root
from gfxc.lower.masks import compare, mask_logic, select_dword
from gfxc.machine.ssa import CONSTANT, GLUED, KEEP, MASK_XOR, SGPR, SIGN, SUB, Temp, is_constant
from gfxc.target.registers import VCC

_ONE: Final = 0x3F800000
_HALF_ONE: Final = 0x3C00
_DOUBLE_ONE_HIGH: Final = 0x3FF00000
_TWO_96: Final = 0x6F800000
_TWO_MINUS_32: Final = 0x2F800000
_TWO_AND_A_HALF: Final = 0x40200000
_DENORMAL_MODE_F32: Final = 1 | 4 << 6 | 1 << 11  # hwreg(MODE, 4, 2)


def divide_floats(cx: Context, value: Value, x: list[Temp], y: list[Temp]) -> list[Temp]:
    b = cx.b
    type = value.type.scalar
    working = floats.working_type(cx, type)
    flags = cx.flags(value)
    inverse = _constant_inverse(b, y, type, flags)
    if inverse:
        return floats.operation(cx, "mul", type, [x, inverse], flags & ~ir.CONTRACT)
    is_rough = type is F32 and floats.allowed_error(value) >= _TWO_AND_A_HALF
    is_fast = flags & ir.AFN != 0 or (flags & ir.ARCP != 0 and type is F16)
    if type is F32 and cx.mode.flushes_f32 and not is_fast:  # as v_rcp does
        is_fast = is_rough and _is_unit(x[0], F32) or flags & ir.ARCP != 0 and (is_rough or flags & ir.NINF != 0)
    if working is F16 and not is_fast:
        return _divide_halves(b, x[0], y[0])
    x, y = convert_float(b, x, type, working), convert_float(b, y, type, working)
    if is_fast and type is F32 and flags & ir.CONTRACT and _is_exact_root(cx, value.args[1]):
        quotient = floats.operation(cx, "mul", type, [x, inverse_root(cx, cx.get(value.args[1].args[0]))])
    elif is_fast:
        quotient = _by_reciprocal(cx, working, x, y)
    elif is_rough and cx.mode.flushes_f32:
        quotient = divide_normals(cx, x[0], y[0])
    elif is_rough and (flags & ir.NINF or not cx.target.has("fract_bug")):
        quotient = _divide_mantissas(b, x[0], y[0])
    else:
        quotient = _correctly_rounded(cx, working, x, y)
    return convert_float(b, quotient, working, type)


def _is_exact_root(cx: Context, value: Value) -> bool:
    """One whose care would be lost on a division that only estimates."""
    if not isinstance(value, Call) or value.intrinsic != "sqrt" or value.type is not F32:
        return False
    return not cx.flags(value) & ir.AFN and cx.is_in_reach(value) and cx.is_in_reach(value.args[0])


def _is_unit(x: Temp, type: Type) -> bool:
    """Whether a float or a half is the constant 1 or -1."""
    return x.file == CONSTANT and x.value & ~floats.sign_bit(type) == (_ONE if type is F32 else _HALF_ONE)


def _constant_inverse(b: Builder, y: list[Temp], type: Type, flags: int) -> list[Temp]:
    """1 / y if y is a constant, both are normal, and it is exact or need not be; else nothing."""
    known = wide.constant_value(y) & (1 << type.bits) - 1  # a NaN if it is not a constant
    size = known & (1 << type.bits - 1) - 1
    least = 1 << fraction_bits(type)
    if not least <= size < infinity(type) or (size & least - 1 and not flags & (ir.ARCP | ir.AFN)):
        return []
    number, power = split(size, type)
    inverse = round_ratio(1 << max(-power, 0), number << max(power, 0), type)
    return b.constants(known - size + inverse, len(y)) if inverse >= least else []


def _by_reciprocal(cx: Context, type: Type, x: list[Temp], y: list[Temp]) -> list[Temp]:
    root = y[0].node
    if type is not F64 and root.op.name == "v_sqrt" + floats.suffix(type):
        inverse = floats.operation(cx, "rsq", type, [root.args])
    else:
        inverse = floats.operation(cx, "rcp", type, [y])
    if type is not F64:
        if _is_unit(x[0], type):
            return floats.negate(cx.b, inverse, type) if x[0].value & floats.sign_bit(type) else inverse
        return floats.operation(cx, "mul", type, [x, inverse], ir.CONTRACT if cx.options.fast_math else 0)
    # The double's estimate has only half its bits.
    negated = floats.negate(cx.b, y, type)
    for _ in range(2):
        error = floats.operation(cx, "fma", type, [negated, inverse, [cx.b.zero, cx.b.constant(_DOUBLE_ONE_HIGH)]])
        inverse = floats.operation(cx, "fma", type, [error, inverse, inverse])
    quotient = floats.operation(cx, "mul", type, [x, inverse])
    return floats.operation(
        cx, "fma", type, [floats.operation(cx, "fma", type, [negated, quotient, x]), inverse, quotient]
    )


def divide_normals(cx: Context, x: Temp, y: Temp) -> list[Temp]:
    """Within 2.5 ulps, with denormals flushed. A huge divisor is scaled so that its reciprocal is not."""
    b = cx.b
    is_huge = floats.compare_floats(cx, ir.F_OGT, floats.absolute(b, [y], F32), [b.constant(_TWO_96)], F32)
    scale = select_dword(b, is_huge, b.constant(_TWO_MINUS_32), b.constant(_ONE))
    inverse = b.value("v_rcp_f32", [b.value("v_mul_f32", [y, scale])])
    return b.instruction("v_mul_f32", [scale, b.value("v_mul_f32", [x, inverse])])


def _divide_mantissas(b: Builder, x: Temp, y: Temp) -> list[Temp]:
    """Within 2.5 ulps. v_rcp takes and gives no denormals, so the exponents are kept apart."""
    if is_constant(x, _ONE | SIGN):
        x, y = b.constant(_ONE), floats.negate(b, [y], F32)[0]
    inverse = b.value("v_rcp_f32", [b.value("v_frexp_mant_f32", [y])])
    exponent = b.zero
    if x is not b.constant(_ONE):
        inverse = b.value("v_mul_f32", [b.value("v_frexp_mant_f32", [x]), inverse])
        exponent = b.value("v_frexp_exp_i32_f32", [x])
    return b.instruction("v_ldexp_f32", [inverse, binary(b, SUB, exponent, b.value("v_frexp_exp_i32_f32", [y]))])


def _divide_halves(b: Builder, x: Temp, y: Temp) -> list[Temp]:
    """One step of refinement in float makes an exact quotient exact, and any other is far from a half's tie."""
    top, bottom = b.value("v_cvt_f32_f16", [x]), b.value("v_cvt_f32_f16", [y])
    inverse = b.value("v_rcp_f32", [bottom])
    quotient = b.value("v_mul_f32", [top, inverse])
    rest = b.value("v_fma_f32", floats.negate(b, [bottom], F32) + [quotient, top])
    return b.instruction(
        "v_div_fixup_f16", [b.value("v_cvt_f16_f32", [b.value("v_fma_f32", [rest, inverse, quotient])]), y, x]
    )


def _correctly_rounded(cx: Context, type: Type, x: list[Temp], y: list[Temp]) -> list[Temp]:
    b = cx.b
    size = len(x)
    suffix = floats.suffix(type)
    bottom = b.instruction("v_div_scale" + suffix, y + y + x)[:size]
    scaled = b.instruction("v_div_scale" + suffix, x + y + x)
    top, was_scaled = scaled[:size], scaled[size:]
    if type is F64 and cx.target.has("div_scale_flag_bug"):
        was_scaled = mask_logic(b, MASK_XOR, compare(b, ir.EQ, top[1], x[1]), compare(b, ir.EQ, bottom[1], y[1]))
    inverse = b.instruction("v_rcp" + suffix, bottom)
    negated = floats.negate(b, bottom, type)
    one = [b.constant(_ONE)] if type is F32 else [b.zero, b.constant(_DOUBLE_ONE_HIGH)]
    # The remainders may be denormal. Where the mode flushes them it is changed, and nothing else runs meanwhile.
    glue = GLUED if type is F32 and (cx.mode.denormals_f32 != 3 or cx.mode.is_dynamic) else 0
    saved = b.effect("s_getreg_b32", [], _DENORMAL_MODE_F32).defs if glue and cx.mode.is_dynamic else []
    if glue:
        _set_denormals(cx, 3, GLUED)
    for _ in range(size):
        error = b.pinned("v_fma" + suffix, negated + inverse + one, 0, glue).defs
        inverse = b.pinned("v_fma" + suffix, error + inverse + inverse, 0, glue).defs
    quotient = b.pinned("v_mul" + suffix, top + inverse, 0, glue).defs
    rest = b.pinned("v_fma" + suffix, negated + quotient + top, 0, glue).defs
    if type is F32:
        quotient = b.pinned("v_fma_f32", rest + inverse + quotient, 0, glue).defs
        rest = b.pinned("v_fma_f32", negated + quotient + top, 0, glue).defs
    if saved:
        b.pinned("s_setreg_b32", saved.copy(), _DENORMAL_MODE_F32, KEEP)
    elif glue:
        _set_denormals(cx, cx.mode.denormals_f32, 0)
    result = fused_and_scaled(b, type, rest + inverse + quotient, was_scaled)
    return b.instruction("v_div_fixup" + suffix, result + y + x)


def fused_and_scaled(b: Builder, type: Type, args: list[Temp], was_scaled: list[Temp]) -> list[Temp]:
    """v_div_fmas, which reads its mask from VCC."""
    return b.pinned("v_div_fmas" + floats.suffix(type), args + b.copy_to_registers(was_scaled, SGPR, VCC, GLUED)).defs


def _set_denormals(cx: Context, mode: int, glue: int) -> None:
    b = cx.b
    if b.has("s_denorm_mode") and not cx.mode.is_dynamic:
        b.pinned("s_denorm_mode", [], mode | cx.mode.denormals_f16_f64 << 2, KEEP | glue)
    else:
        b.pinned("s_setreg_imm32_b32", [b.constant(mode)], _DENORMAL_MODE_F32, KEEP | glue)

"""The amdgcn intrinsics that name one float instruction."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.floats import fraction_bits, infinity
from gfxc.ir.types import F32, F64, Type, type_text
from gfxc.ir.values import Call
from gfxc.lower import floats
from gfxc.lower.availability import require
from gfxc.lower.context import Context
from gfxc.lower.float_arithmetic import Arithmetic
from gfxc.lower.float_divide import divide_normals, fused_and_scaled
from gfxc.lower.float_parts import exponent_of
from gfxc.lower.masks import bit_to_mask, mask_to_bit
from gfxc.machine.ssa import Temp

# v_<stem> on operands and a result of one type, and the widest type that any processor has it for
SAME_TYPE: Final = {
    "amdgcn.rcp": ("rcp", 64), "amdgcn.rsq": ("rsq", 64), "amdgcn.sqrt": ("sqrt", 64), "amdgcn.fract": ("fract", 64),
    "amdgcn.frexp.mant": ("frexp_mant", 64), "amdgcn.div.fixup": ("div_fixup", 64), "amdgcn.fmed3": ("med3", 32),
    "amdgcn.sin": ("sin", 32), "amdgcn.cos": ("cos", 32), "amdgcn.exp2": ("exp", 32), "amdgcn.log": ("log", 32),
    "amdgcn.fmad.ftz": ("mad", 32),
}  # fmt: skip

# The instruction, whose operands are the call's
ONE_TYPE: Final = {
    "amdgcn.rcp.legacy": "v_rcp_legacy_f32", "amdgcn.rsq.legacy": "v_rsq_legacy_f32",
    "amdgcn.fmul.legacy": "v_mul_legacy_f32", "amdgcn.fma.legacy": "v_fma_legacy_f32",
    "amdgcn.log.clamp": "v_log_clamp_f32", "amdgcn.trig.preop": "v_trig_preop_f64",
    "amdgcn.cubeid": "v_cubeid_f32", "amdgcn.cubema": "v_cubema_f32",
    "amdgcn.cubesc": "v_cubesc_f32", "amdgcn.cubetc": "v_cubetc_f32",
    "amdgcn.cvt.pkrtz": "v_cvt_pkrtz_f16_f32",
    "amdgcn.cvt.pknorm.i16": "v_cvt_pknorm_i16_f32", "amdgcn.cvt.pknorm.u16": "v_cvt_pknorm_u16_f32",
    "amdgcn.cvt.pk.i16": "v_cvt_pk_i16_i32", "amdgcn.cvt.pk.u16": "v_cvt_pk_u16_u32",
}  # fmt: skip


def _check_type(cx: Context, call: Call, fits: bool) -> None:
    if not fits:
        raise cx.refusal(f"no instruction does llvm.{call.intrinsic} on {type_text(call.args[0].type)}")


def _wide_type(cx: Context, call: Call) -> Type:
    type = call.args[0].type.scalar
    _check_type(cx, call, type is F32 or type is F64)
    return type


def same_type(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    """A 16-bit type without the instruction goes through float."""
    stem, widest = SAME_TYPE[call.intrinsic]
    type = call.type.scalar
    _check_type(cx, call, type.bits <= widest)
    f = Arithmetic(cx, type)
    if type.bits == 16 and stem != "mad" and not f.has(stem):
        f = Arithmetic(cx, type, True)
    require(cx, "v_" + stem + floats.suffix(f.type))
    result = floats.operation(cx, stem, f.type, [f.widen(arg) for arg in args])
    if stem == "fract" and f.type is not type:
        below_one = 1 - 2.0 ** (-1 - fraction_bits(type))
        result = f.select(f.compare(ir.F_OGT, result, f.number(below_one)), f.number(below_one), result)
    return f.narrow(result)


def one_type(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    name = ONE_TYPE[call.intrinsic]
    type = call.args[0].type.scalar
    _check_type(cx, call, type.bits == (64 if name.endswith("f64") else 32))
    require(cx, name)
    return cx.b.instruction(name, [temp for arg in args for temp in arg])


def exponent(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    f = Arithmetic(cx, call.args[0].type.scalar)
    return exponent_of(f, f.widen(args[0]), call.type.scalar)


def finite_inverse_root(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    """rsq.clamp."""
    f = Arithmetic(cx, _wide_type(cx, call))
    if f.has("rsq_clamp"):
        return f.unary("rsq_clamp", args[0])
    root = f.unary("rsq", args[0])
    largest = cx.b.constants(infinity(f.type) - 1, len(root))
    return f.binary("max", f.binary("min", root, largest), f.negate(largest))


def division_step(cx: Context, call: Call, args: list[list[Temp]]) -> list[Temp]:
    """fdiv.fast, div.scale and div.fmas."""
    b = cx.b
    type = _wide_type(cx, call)
    if call.intrinsic == "amdgcn.fdiv.fast":
        return divide_normals(cx, args[0][0], args[1][0])
    if call.intrinsic == "amdgcn.div.fmas":
        return fused_and_scaled(b, type, args[0] + args[1] + args[2], bit_to_mask(b, args[3][0]))
    top, bottom = args[0], args[1]
    scaled = b.instruction("v_div_scale" + floats.suffix(type), (top if call.args[2].imm else bottom) + bottom + top)
    return scaled[: len(top)] + [mask_to_bit(b, scaled[len(top) :])]

"""Float arithmetic on one element. Types that the processor has no arithmetic for go through a wider one."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import BF16, F16, F32, F64, Type
from gfxc.ir.values import Value
from gfxc.lower import layout, wide
from gfxc.lower.builder import Builder
from gfxc.lower.context import Context
from gfxc.lower.conversions import convert_float, half_result
from gfxc.lower.dwords import binary, bit_select, with_constant
from gfxc.lower.masks import compare_node, known_mask, select
from gfxc.machine import ssa
from gfxc.machine.inst import DWORD, WORD_1, Sdwa
from gfxc.machine.ssa import (
    ADD,
    AND,
    ASHR,
    COMPARE_F16,
    COMPARE_F32,
    COMPARE_F64,
    LSHR,
    MACHINE,
    OR,
    VGPR,
    XOR,
    Temp,
    fits_unsigned,
    is_constant,
)
from gfxc.target import isa

_KINDS: Final = {"add": ssa.FADD, "sub": ssa.FSUB, "mul": ssa.FMUL, "min": ssa.FMIN, "max": ssa.FMAX}


def suffix(type: Type) -> str:
    return "_f32" if type is F32 else "_f64" if type is F64 else "_f16"


def working_type(cx: Context, type: Type) -> Type:
    """The type that the processor computes this one's values in."""
    if type.bits > 64:
        raise cx.refusal("arithmetic on fp128 is not supported")
    return F32 if type is BF16 or (type is F16 and not cx.target.has("alu16")) else type


def allowed_error(value: Value) -> int:
    """The bits of !fpmath's float, which order as the floats do; 0 without it."""
    node = value.attached("fpmath")
    limit = node.items[0] if node is not None and node.items else None
    return 0 if limit is None or limit.value is None else limit.value.imm


def narrow_exact(b: Builder, x: list[Temp], source: Type, result: Type) -> list[Temp]:
    """A conversion that has nothing to round."""
    return [with_constant(b, LSHR, x[0], 16)] if result is BF16 else convert_float(b, x, source, result)


def sign_bit(type: Type) -> int:
    """In the top dword."""
    return 0x8000 if type.bits == 16 else ssa.SIGN


def negate(b: Builder, x: list[Temp], type: Type) -> list[Temp]:
    return x[:-1] + [with_constant(b, XOR, x[-1], sign_bit(type))]


def absolute(b: Builder, x: list[Temp], type: Type) -> list[Temp]:
    return x[:-1] + [with_constant(b, AND, x[-1], sign_bit(type) - 1)]


def copy_sign(b: Builder, x: list[Temp], sign: list[Temp], type: Type) -> list[Temp]:
    return x[:-1] + [bit_select(b, b.constant(sign_bit(type) - 1), x[-1], sign[-1])]


def operation(cx: Context, stem: str, type: Type, args: list[list[Temp]], flags: int = 0) -> list[Temp]:
    """The instruction v_<stem> for a type, on operands of that type. `flags` are the IR's."""
    b = cx.b
    working = working_type(cx, type)
    if stem == "sub" and wide.constant_value(args[0]) == 1 << type.bits - 1:
        return negate(b, args[1], type)  # as negation was spelt before fneg
    if working is not type:
        if stem == "fma" and type is F16:
            working = F64  # float has too few bits to round a sum with an exact product twice
        wider = [convert_float(b, arg, type, working) for arg in args]
        if stem == "fma" and type is BF16:
            return convert_float(b, _fma_to_odd(cx, wider), working, type)
        return convert_float(b, operation(cx, stem, working, wider, flags), working, type)
    if stem == "sub" and type is F64:
        return operation(cx, "add", type, [args[0], negate(b, args[1], type)], flags)
    flat = args[0].copy()
    for index in range(1, len(args)):
        flat.extend(args[index])
    contracts = ssa.CONTRACT if flags & ir.CONTRACT else 0
    result = b.instruction("v_" + stem + suffix(type), flat, 0, 0, _KINDS.get(stem, MACHINE), contracts)
    return half_result(b, result) if type is F16 and result[0].file == VGPR else result


def _fma_to_odd(cx: Context, args: list[list[Temp]]) -> list[Temp]:
    """Of widened bfloats. An inexact sum gets its last bit set, so that it is never taken for a tie."""
    b = cx.b
    total = operation(cx, "fma", F32, args)
    error = operation(cx, "add", F32, [operation(cx, "fma", F32, args[:2] + [negate(b, total, F32)]), args[2]])
    truncated = binary(b, ADD, total[0], with_constant(b, ASHR, binary(b, XOR, error[0], total[0]), 31))
    return select(b, compare_floats(cx, ir.F_ONE, error, [b.zero], F32), [binary(b, OR, truncated, b.one)], total)


def packed_operation(b: Builder, stem: str, type: Type, args: list[Temp], flags: int) -> list[Temp]:
    """On two halves or two floats at once."""
    if stem == "sub":
        count = len(args) >> 1
        sign = ssa.SIGN if type is F32 else 0x80008000
        args = args[:count] + [with_constant(b, XOR, temp, sign) for temp in args[count:]]
        if args[0] is args[count - 1] and is_constant(args[0], sign):
            return args[count:]
        stem = "add"
    contracts = ssa.CONTRACT if flags & ir.CONTRACT else 0
    return b.instruction("v_pk_" + stem + suffix(type), args, 0, 0, _KINDS.get(stem, MACHINE), contracts)


def from_results(b: Builder, items: list[list[Temp]], type: Type) -> list[Temp]:
    """A vector of results. With no packed instructions, one with a single operand can write a high half itself."""
    if type is not F16 or not b.target.has("alu16_zeroes_high"):
        return layout.from_elements(b, items, type)
    vector: list[Temp] = []
    for start in range(0, len(items), 2):
        pair = items[start : start + 2]
        node = pair[-1][0].node
        is_unary = node.kind == MACHINE and len(node.args) == 1 and node.args[0].file == VGPR
        if len(pair) == 2 and is_unary and isa.has_sdwa(b.target, node.op) and fits_unsigned(pair[0][0], 16):
            high = b.pinned(node.op.name, node.args.copy())
            high.sdwa = Sdwa(DWORD, DWORD, WORD_1)
            high.defs[0].zeros = 0xFFFF
            vector.append(binary(b, OR, pair[0][0], high.defs[0]))
        else:
            vector.extend(layout.from_elements(b, pair, type))
    return vector


def multiply_add(cx: Context, type: Type, args: list[list[Temp]]) -> list[Temp]:
    """Fused or not, whichever is faster."""
    if type is BF16:  # rounding twice changes only what rounding the product would
        wider = [convert_float(cx.b, arg, type, F32) for arg in args]
        return convert_float(cx.b, operation(cx, "fma", F32, wider), F32, type)
    if type is F32 and not cx.target.has("fast_fma") and cx.mode.flushes_f32:
        return operation(cx, "mad", type, args)
    if working_type(cx, type) is type and (type is not F32 or cx.target.has("fast_fma")):
        return operation(cx, "fma", type, args)
    return operation(cx, "add", type, [operation(cx, "mul", type, args[:2]), args[2]])


def compare_floats(cx: Context, predicate: int, x: list[Temp], y: list[Temp], type: Type) -> list[Temp]:
    b = cx.b
    if predicate == ir.F_FALSE or predicate == ir.F_TRUE:
        return known_mask(b, predicate == ir.F_TRUE)
    working = working_type(cx, type)
    args = convert_float(b, x, type, working) + convert_float(b, y, type, working)
    return compare_node(
        b, predicate, COMPARE_F32 if working is F32 else COMPARE_F64 if type is F64 else COMPARE_F16, args
    )

"""Operation actions: whether LLVM has an instruction for an operation on a legal type, or its own sequence."""

from __future__ import annotations

from typing import Final

from gfxc.cost.llvm.context import Context
from gfxc.ir.types import BFLOAT, INT, POINTER, VECTOR, Type

LEGAL: Final = 0  # also by promotion to a wider type, which costs the same
CUSTOM: Final = 1
EXPAND: Final = 2

_INTS: Final = "i1 i16 i32 i64 "
_FLOATS: Final = "f16 bf16 f32 f64 "
# Operations on vectors are expanded, but for some that were left at the default on these few types.
_SHORT_I32: Final = "v2i32 v3i32 v4i32 v5i32 v7i32 "
_SHORT_F32: Final = "v2f32 v3f32 v4f32 v5f32 v7f32 "
_LONG_I16: Final = "v4i16 v8i16 v16i16 v32i16 "
_LONG_F16: Final = "v4f16 v8f16 v16f16 v32f16 "
_LONG_BF16: Final = "v4bf16 v8bf16 v16bf16 v32bf16 "

# operations, action, result types, the feature that it needs (with "!": must lack). The first row that applies
# counts, and an operation with none is expanded. fp128 is held in i64, whose float operations stay at the default.
_RULES: Final = (
    ("divide", LEGAL, "i1 i16", ""),
    ("divrem", CUSTOM, "i32 i64", ""),
    ("float-arithmetic", LEGAL, "bf16 i64", ""),
    ("compare select", LEGAL, _INTS + _FLOATS, ""),
    ("select", LEGAL, "v2i32 v2i16 v2f16 " + _SHORT_F32 + _LONG_I16 + _LONG_F16 + _LONG_BF16, ""),
    ("truncate extend", LEGAL, _INTS, ""),
    ("extend", LEGAL, "v3i32 v5i32 v7i32", ""),
    ("extend", LEGAL, "v2i32 v4i32", "!16-bit-insts"),
    ("fptrunc", LEGAL, "f32 f64", ""),
    ("fptrunc", CUSTOM, "f16", ""),
    ("fptrunc", CUSTOM, "bf16 v2bf16", "bf16-cvt-insts"),
    ("fptrunc", CUSTOM, "v2f16 v4f16 v8f16 v16f16", "cvt-pk-f16-f32-inst"),
    ("fpext", LEGAL, "i64 v3f32 v5f32 v7f32", ""),
    ("fpext", LEGAL, "v2f32", "!16-bit-insts"),
    ("fpext", CUSTOM, "f32 f64", ""),
    ("float-to-int", LEGAL, "i1", ""),
    ("float-to-int", LEGAL, "i32", "!16-bit-insts"),
    ("float-to-int addrspacecast", CUSTOM, "i16 i32 i64", ""),
    ("int-to-float", LEGAL, _FLOATS + _SHORT_F32, ""),
    ("int-to-float", CUSTOM, "i64", ""),
    ("fptosi.sat fptoui.sat", CUSTOM, _INTS, ""),
    ("fptosi.sat fptoui.sat", CUSTOM, "v2i16 " + _LONG_I16, "cvt-pk-i16-f32"),
    ("smin smax umin umax", LEGAL, "i16 i32", ""),
    ("smin smax umin umax", LEGAL, "v2i16", "vop3p"),
    ("smin smax umin umax", CUSTOM, _LONG_I16, "vop3p"),
    ("uadd.with.overflow usub.with.overflow", LEGAL, "i32 i64", ""),
    ("smul.with.overflow umul.with.overflow", CUSTOM, "i64", ""),
    ("ctpop bswap", LEGAL, _INTS, ""),
    ("bswap", LEGAL, "v2i16", ""),
    ("bswap", CUSTOM, "v4i16", ""),
    ("bitreverse", LEGAL, "i16 i32 i64", ""),
    ("ctlz cttz", LEGAL, "i1 i16", ""),
    ("ctlz cttz", CUSTOM, "i32 i64", ""),
    ("sqrt sin cos pow exp exp2 exp10 log log2 log10 ldexp minnum maxnum minimum maximum", LEGAL, "bf16", ""),
    ("floor ceil trunc rint nearbyint roundeven", LEGAL, "bf16", ""),
    ("sqrt sin cos pow", LEGAL, "i64", ""),
    ("sqrt pow exp2 log2 tan asin acos atan atan2 sinh cosh tanh", LEGAL, "f16", ""),
    ("sin cos exp exp10 log log10 ldexp", CUSTOM, "f16", ""),
    ("sin cos", CUSTOM, "v2f16 v2bf16 v4bf16 v8bf16 v16bf16 " + _LONG_F16, ""),
    ("exp", CUSTOM, "v2f16", "vop3p"),
    ("sqrt", CUSTOM, "f64", ""),
    ("sin cos", LEGAL, "f64", ""),
    ("pow ldexp", LEGAL, "f32 f64", ""),
    ("floor ceil trunc roundeven", LEGAL, "f16 f32", ""),
    ("floor", LEGAL, "f64", ""),
    ("ceil trunc roundeven", LEGAL, "f64", "ci-insts"),
    ("ceil trunc roundeven", CUSTOM, "f64", ""),
    ("rint nearbyint minnum maxnum", CUSTOM, "f16 f32 f64", ""),
    ("minnum maxnum", CUSTOM, "v2f16 v4f16", "vop3p"),
    ("minimum maximum", LEGAL, "f16 f32 f64 v2f16", "ieee-minimum-maximum-insts"),
    ("minimum maximum", LEGAL, "f32", "minimum3-maximum3-f32"),
    ("minimum maximum", LEGAL, "v2f16", "minimum3-maximum3-pkf16"),
    ("minimum maximum", CUSTOM, "f16", "minimum3-maximum3-pkf16"),
    ("minimum maximum", CUSTOM, _LONG_F16, "vop3p"),
    ("lrint llrint lround llround", LEGAL, _INTS, ""),
)


def _index_rules() -> dict[tuple[str, str], list[tuple[int, str]]]:
    rules: dict[tuple[str, str], list[tuple[int, str]]] = {}
    for operations, how, types, feature in _RULES:
        for operation in operations.split():
            for type in types.split():
                rules.setdefault((operation, type), []).append((how, feature))
    return rules


_RULES_BY_CASE: Final = _index_rules()


def _short_name(type: Type) -> str:
    element = type.scalar
    name = f"{'i' if element.kind == INT else 'bf' if element.kind == BFLOAT else 'f'}{element.bits}"
    return f"v{type.count}{name}" if type.kind == VECTOR else name


def action(context: Context, operation: str, legal: Type) -> int:
    if operation == "bitcast" and legal.kind != POINTER:
        return LEGAL
    for how, feature in _RULES_BY_CASE.get((operation, _short_name(legal)), ()):
        if not feature or context.has(feature.lstrip("!")) != feature.startswith("!"):
            return how
    return EXPAND

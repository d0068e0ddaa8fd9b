"""Which atomic instructions a processor has, and on which memory they can be trusted."""

from __future__ import annotations

from typing import Final

from gfxc.target import isa
from gfxc.target.op import BUFFER, CAN_DISCARD, CAN_RETURN, DS, FLAT, GLOBAL, Op
from gfxc.target.processors import Target

# By atomicrmw's name for the operation: the instruction outside LDS, and the one in LDS less its width.
_INTEGER: Final = {
    "xchg": ("swap", "wrxchg_b"), "cmpxchg": ("cmpswap", "cmpst_b"), "add": ("add", "add_u"), "sub": ("sub", "sub_u"),
    "and": ("and", "and_b"), "or": ("or", "or_b"), "xor": ("xor", "xor_b"), "max": ("smax", "max_i"),
    "min": ("smin", "min_i"), "umax": ("umax", "max_u"), "umin": ("umin", "min_u"), "uinc_wrap": ("inc", "inc_u"),
    "udec_wrap": ("dec", "dec_u"),
}  # fmt: skip
_OTHERS: Final = {
    "usub_cond i32": ("cond_sub_u32", "cond_sub_u32"), "usub_sat i32": ("csub", "sub_clamp_u32"),
    "fadd f32": ("add_f32", "add_f32"), "fadd f64": ("add_f64", "add_f64"),
    "fadd v2f16": ("pk_add_f16", "pk_add_f16"), "fadd v2bf16": ("pk_add_bf16", "pk_add_bf16"),
    "fmin f32": ("fmin", "min_f32"), "fmin f64": ("min_f64", "min_f64"),
    "fmax f32": ("fmax", "max_f32"), "fmax f64": ("max_f64", "max_f64"),
}  # fmt: skip
_PREFIXES: Final = {GLOBAL: "global_atomic_", FLAT: "flat_atomic_", BUFFER: "buffer_atomic_"}


def native_atomic(target: Target, unit: int, operation: str, type: str, returns: bool) -> Op | None:
    """The instruction of a unit (DS, GLOBAL, FLAT or BUFFER) for an operation on a type such as "i64" or "v2f16".

    Some instructions always give a result, and may be the answer even where `returns` is false.
    """
    names = _OTHERS.get(f"{operation} {type}")
    if operation in _INTEGER and (type == "i32" or type == "i64"):
        outside, inside = _INTEGER[operation]
        names = (outside + ("_x2" if type == "i64" else ""), inside + type[1:])
    if names is None:
        return None
    if unit == DS:
        stem, _, suffix = names[1].rpartition("_")
        found = isa.op(f"ds_{stem}_rtn_{suffix}" if returns or operation == "xchg" else "ds_" + names[1])
        return found if isa.has(target, found) else None
    found = isa.op(_PREFIXES[unit] + names[0])
    needed = CAN_RETURN if returns else CAN_RETURN | CAN_DISCARD
    return found if isa.encoding(target, found).abilities & needed else None


def reaches_remote_memory(target: Target) -> bool:
    """Whether atomics of agent scope work on fine-grained memory of the host or of another device."""
    return target.has("scope_bits") or target.has("scope_field")


def float_add_keeps_denormals(target: Target) -> bool:
    """Of the 32-bit one outside LDS."""
    return target.has("scope_bits") or target.generation >= 11

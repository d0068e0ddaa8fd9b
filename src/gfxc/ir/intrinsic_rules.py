"""What the language reference asks of an intrinsic's types and constants, beyond the patterns of its row."""

from __future__ import annotations

from typing import Final

from gfxc.ir.types import INT, POINTER, STRUCT, VECTOR, Type
from gfxc.ir.values import Call

_CONSTRAINED: Final = "experimental.constrained."
_ELEMENTWISE: Final = """lround llround lrint llrint fptosi.sat fptoui.sat fptrunc.round scmp ucmp frexp ldexp ptrmask
    fptosi fptoui sitofp uitofp fpext fptrunc masked.gather masked.scatter""".split()
_ON_SCALARS: Final = """memcpy memcpy.inline memmove memset memset.inline load.relative objectsize amdgcn.class
    experimental.cttz.elts experimental.get.vector.length amdgcn.frexp.exp amdgcn.div.scale
    get.dynamic.area.offset""".split()
_ON_ONE_ELEMENT_TYPE: Final = """vector.extract vector.insert vector.partial.reduce.add vector.partial.reduce.fadd
    experimental.vector.match matrix.multiply""".split()


def signature_fault(name: str, signature: Type) -> str:
    """What follows the intrinsic's name in a complaint, or "". The signature fits the intrinsic's row."""
    name = name.removeprefix(_CONSTRAINED)
    result = signature.fields[0]
    types = (result.fields if result.kind == STRUCT else [result]) + signature.fields[1:]
    types = [type for type in types if INT <= type.kind <= VECTOR]
    if name in _ELEMENTWISE and len({(type.kind == VECTOR, type.count) for type in types}) > 1:
        return "needs vectors of one length, or none"
    if name in _ON_SCALARS and any([type.kind == VECTOR for type in types[: 1 if "cttz" in name else 4]]):
        return "is not defined for these vectors"
    if name == "powi" and types[2].kind == VECTOR and types[2].count != result.count:
        return "needs a scalar exponent"
    if name in _ON_ONE_ELEMENT_TYPE:
        vectors = types[1:3] if "match" in name else types[: 2 if name == "vector.extract" else 3]
        if len({type.scalar for type in vectors}) > 1 or any([type.kind != VECTOR for type in vectors]):
            return "needs vectors of one element type"
    return _element_fault(name, result, types)


def _element_fault(name: str, result: Type, types: list[Type]) -> str:
    element = result.scalar
    if name == "bswap" and element.bits % 16:
        return "needs an even number of bytes"
    if (name == "scmp" or name == "ucmp") and element.bits < 2:
        return "needs a result of at least 2 bits"
    if name == "fpext" and element.bits <= types[1].scalar.bits:
        return "needs a result that is wider than its argument"
    if name.startswith("fptrunc") and element.bits >= types[1].scalar.bits:
        return "needs a result that is narrower than its argument"
    if name == "ptrmask" and element.kind != POINTER:
        return "needs a pointer"
    if name in ("stepvector", "vector.partial.reduce.add") and element.kind != INT:
        return "needs integers"
    if name == "experimental.vector.match" and types[1].scalar.kind != INT:
        return "needs integers"
    if name == "matrix.multiply" and element.kind == POINTER:
        return "needs numbers"
    if name == "get.active.lane.mask" and element.bits != 1:
        return "needs a result of i1"
    if name.startswith("vector.partial.") and types[2].count % result.count:
        return "needs an input whose length is a multiple of the result's"
    if name.startswith("vector.interleave") and result.count % int(name[-1]):
        return f"needs a result whose length is a multiple of {name[-1]}"
    if name.startswith("vector.deinterleave") and types[-1].count % int(name[-1]):
        return f"needs an input whose length is a multiple of {name[-1]}"
    return ""


def constant_fault(call: Call) -> str:
    """The same for the values of the arguments that must be constants."""
    name = call.intrinsic
    args = call.args
    last = args[-2].imm
    if name == "vector.extract" or name == "vector.insert":
        part = call.type if name == "vector.extract" else args[1].type
        if last % part.count or last + part.count > args[0].type.count:
            return f"needs an index that is a multiple of {part.count}, with that many elements after it"
    elif name.endswith((".fix", ".fix.sat")):
        most = call.type.scalar.bits - (1 if name.startswith("s") else 0)
        if last > most:
            return f"needs a scale of at most {most}"
    elif name == "matrix.transpose" and args[1].imm * last != call.type.count:
        return f"needs rows and columns that make {call.type.count} elements"
    elif name == "is.fpclass" and last >> 10:
        return "needs a mask of 10 bits"
    return ""

"""Instructions that move values about: selects, casts of bits, vectors and aggregates; and those that do nothing."""

from __future__ import annotations

import numpy as np

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.types import Type
from gfxc.ir.values import Attributes, Call, Value
from gfxc.verify import floats
from gfxc.verify.context import INSTRUCTIONS, INTRINSICS, Context, Undefined, defines, immediate, name_of
from gfxc.verify.planes import (
    BITS,
    POISON,
    Array,
    Planes,
    alike,
    choose,
    exact,
    from_bytes,
    is_loose,
    is_poison,
    join,
    loose_bits,
    ones,
    reinterpret,
    settle,
    shape_of,
    spoil,
    to_bytes,
    unknown,
)
from gfxc.verify.spans import format_of


@defines(ir.SELECT)
def _select(context: Context, value: Value, condition: Planes, a: Planes, b: Planes) -> Planes:
    holds = condition[BITS] != 0
    chosen = choose(holds, a, b)
    if len(condition) > 1:
        chosen = choose(is_loose(condition), floats.either(chosen, choose(holds, b, a), value.type), chosen)
        chosen = spoil(chosen, shape_of(value.type)[1], is_poison(condition))
    return floats.constrain(context, value, chosen)


@defines(ir.FREEZE)
def _freeze(context: Context, value: Value, a: Planes) -> Planes:
    if len(a) > 1:
        a = a.copy()
        a[POISON] = 0
    return a


@defines(ir.BITCAST)
def _bitcast(context: Context, value: Value, a: Planes) -> Planes:
    return reinterpret(a, value.args[0].type.scalar.bits, value.type)


def _indexed(result: Planes, vector: Type, index: Planes) -> Planes:
    result = spoil(result, vector.element.bits, is_loose(index), poison=False)
    return settle(
        spoil(result, vector.element.bits, (index[BITS] | loose_bits(index) >= vector.count) | is_poison(index))
    )


@defines(ir.EXTRACTELEMENT)
def _extract_element(context: Context, value: Value, vector: Planes, index: Planes) -> Planes:
    places = (index[:1] % vector.shape[2]).astype(np.int64)
    return _indexed(np.take_along_axis(vector, places, axis=2), value.args[0].type, index)


@defines(ir.INSERTELEMENT)
def _insert_element(context: Context, value: Value, vector: Planes, element: Planes, index: Planes) -> Planes:
    return _indexed(choose(index[BITS] == np.arange(value.type.count), element, vector), value.type, index)


@defines(ir.SHUFFLEVECTOR)
def _shuffle(context: Context, value: Value, a: Planes, b: Planes) -> Planes:
    mask = np.array(value.indices)
    return settle(spoil(join((a, b))[:, :, mask], value.type.element.bits, mask < 0))


def _member(type: Type, indices: list[int]) -> slice:
    offset = 0
    for index in indices:
        is_struct = type.kind == types.STRUCT
        offset += type.offsets[index] if is_struct else index * type.element.size
        type = type.fields[index if is_struct else 0]
    return slice(offset, offset + type.store_size)


@defines(ir.EXTRACTVALUE)
def _extract_value(context: Context, value: Value, aggregate: Planes) -> Planes:
    return from_bytes(aggregate[:, :, _member(value.args[0].type, value.indices)], value.type)


@defines(ir.INSERTVALUE)
def _insert_value(context: Context, value: Value, aggregate: Planes, member: Planes) -> Planes:
    result, data = alike(aggregate, to_bytes(member, value.args[1].type))
    result = result.copy()
    result[:, :, _member(value.type, value.indices)] = data
    return settle(result)


@defines("vector.extract")
def _extract_vector(context: Context, value: Value, vector: Planes, start: Planes) -> Planes:
    return settle(vector[:, :, immediate(start) : immediate(start) + value.type.count])


@defines("vector.insert")
def _insert_vector(context: Context, value: Value, vector: Planes, part: Planes, start: Planes) -> Planes:
    return join((vector[:, :, : immediate(start)], part, vector[:, :, immediate(start) + part.shape[2] :]))


@defines("vector.reverse")
def _reverse(context: Context, value: Value, vector: Planes) -> Planes:
    return vector[:, :, ::-1]


_REDUCTIONS: dict[str, int | str] = {
    "add": ir.ADD, "mul": ir.MUL, "and": ir.AND, "or": ir.OR, "xor": ir.XOR, "fadd": ir.FADD, "fmul": ir.FMUL,
    "smin": "smin", "smax": "smax", "umin": "umin", "umax": "umax", "fmin": "minnum", "fmax": "maxnum",
    "fminimum": "minimum", "fmaximum": "maximum",
}  # fmt: skip


@defines(*(f"vector.reduce.{name}" for name in _REDUCTIONS))
def _reduce(context: Context, value: Call, *operands: Planes) -> Planes:
    key, step = _REDUCTIONS[name_of(value).rpartition(".")[2]], Call(value.type, [value, value])
    step.flags = value.flags
    step.op, step.intrinsic = (key, "") if isinstance(key, int) else (ir.CALL, key)
    meaning = INSTRUCTIONS[key] if isinstance(key, int) else INTRINSICS[key]
    elements = join(operands)
    total = elements[:, :, :1]
    for index in range(1, elements.shape[2]):
        total = meaning(context, step, total, elements[:, :, index : index + 1])
    return total


def _outside_ranges(planes: Planes, width: int, bounds: list[int]) -> Array:
    inside: Array = np.False_
    for low, high in zip(bounds[::2], bounds[1::2], strict=False):
        inside = inside | (planes[BITS] - (low & ones(width)) & ones(width) < high - low & ones(width))
    return ~inside


_CLASSES = {
    "snan": 1, "qnan": 2, "nan": 3, "ninf": 4, "nnorm": 8, "nsub": 16, "nzero": 32, "pzero": 64, "psub": 128,
    "pnorm": 256, "pinf": 512, "inf": 516, "norm": 264, "sub": 144, "zero": 96, "all": 1023,
}  # fmt: skip


def promised(planes: Planes, type: Type, attributes: Attributes) -> Planes:
    """Poison where an argument or a result breaks its attributes."""
    width = type.scalar.bits
    if text := attributes.get("range"):
        planes = spoil(
            planes, width, _outside_ranges(planes, width, [int(n) for n in text.replace(",", " ").split()[-2:]])
        )
    if (text := attributes.get("nofpclass")) and type.scalar.is_float:
        classes = np.bitwise_or.reduce([_CLASSES.get(word) or int(word) for word in text.split()]).astype(np.uint64)
        found = floats.in_classes(planes, format_of(type), classes)
        planes = spoil(planes, width, (found[BITS] != 0) | is_loose(found))
    if (text := attributes.get("align")) and type.kind == types.POINTER:
        planes = spoil(planes, width, planes[BITS] % int(text) != 0)
    return planes


def within_metadata(planes: Planes, value: Value) -> Planes:
    node = value.attached("range")
    if node is None:
        return planes
    bounds = [item.value.imm for item in node.items if item is not None and item.value is not None]
    return spoil(planes, value.type.scalar.bits, _outside_ranges(planes, value.type.scalar.bits, bounds))


@defines(
    *("expect", "expect.with.probability", "launder.invariant.group", "strip.invariant.group", "ssa.copy"),
    *("annotation", "ptr.annotation", "amdgcn.wqm", "amdgcn.softwqm", "threadlocal.address"),
)
def _first_operand(context: Context, value: Value, a: Planes, *others: Planes) -> Planes:
    return a


@defines("assume")
def _assume(context: Context, value: Value, condition: Planes) -> None:
    if not context.decide(condition, "an assumption").all():
        raise Undefined("an assumption is false")


@defines("trap", "ubsantrap", "debugtrap", "amdgcn.unreachable")
def _trap(context: Context, value: Value, *operands: Planes) -> None:
    raise Undefined(f"the function reaches llvm.{name_of(value)}")


@defines("is.constant")
def _is_constant(context: Context, value: Value, a: Planes) -> Planes:
    context.doubt = context.doubt or "llvm.is.constant may answer either way"
    return exact(np.full((len(context.items), 1), value.args[0].op <= ir.CONST_BYTES), 1)


@defines(
    *(ir.FENCE, "donothing", "sideeffect", "prefetch", "experimental.noalias.scope.decl", "var.annotation"),
    *("invariant.start", "invariant.end", "stacksave", "stackrestore", "fake.use", "pseudoprobe"),
    *("returnaddress", "frameaddress", "objectsize", "readcyclecounter", "readsteadycounter"),
    *("amdgcn.s.waitcnt", "amdgcn.s.wait.", "amdgcn.s.sleep", "amdgcn.s.nop", "amdgcn.s.setprio", "amdgcn.sched."),
    *("amdgcn.iglp.opt", "amdgcn.s.incperflevel", "amdgcn.s.decperflevel", "amdgcn.s.dcache.", "amdgcn.wave.barrier"),
    *("amdgcn.buffer.wbinvl1", "amdgcn.buffer.wbinvl1.", "amdgcn.asyncmark", "amdgcn.wait.asyncmark"),
    *("amdgcn.s.barrier.signal", "amdgcn.s.prefetch.data", "amdgcn.s.getpc", "amdgcn.s.getreg", "amdgcn.dispatch.id"),
    *("amdgcn.s.memtime", "amdgcn.s.memrealtime", "amdgcn.groupstaticsize"),
)
def no_effect(context: Context, value: Value, *operands: Planes) -> Planes:
    """Any result is right."""
    return None if value.type.kind == types.VOID else unknown(value.type, len(context.items), poison=False)

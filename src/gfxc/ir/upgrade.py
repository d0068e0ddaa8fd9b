"""Declares intrinsics as they are called, and brings old ones and old attributes to today's form."""

from __future__ import annotations

from typing import Final, final

from gfxc.errors import Error
from gfxc.ir import build, types
from gfxc.ir import opcodes as ir
from gfxc.ir.intrinsics import declare
from gfxc.ir.types import BF16, F16, F32, I1, I16, I32, Type, same_type
from gfxc.ir.values import NO_ATTRIBUTES, Attributes, Call, Function, Metadata, Module, Value, const_int

_RENAMED: Final = {
    "amdgcn.alignbit": "fshr", "amdgcn.ldexp": "ldexp", "flt.rounds": "get.rounding",
    "invariant.group.barrier": "launder.invariant.group", "experimental.stepvector": "stepvector",
    "experimental.vector.reduce.v2": "vector.reduce", "experimental.vector.reduce": "vector.reduce",
    "experimental.vector.extract": "vector.extract", "experimental.vector.insert": "vector.insert",
    "experimental.vector.reverse": "vector.reverse",
    "experimental.vector.interleave2": "vector.interleave2",
    "experimental.vector.deinterleave2": "vector.deinterleave2",
}  # fmt: skip
_ATOMICS: Final = {
    "amdgcn.atomic.inc": ir.RMW_UINC_WRAP, "amdgcn.atomic.dec": ir.RMW_UDEC_WRAP,
    "amdgcn.ds.fadd": ir.RMW_FADD, "amdgcn.ds.fmin": ir.RMW_FMIN, "amdgcn.ds.fmax": ir.RMW_FMAX,
    "amdgcn.global.atomic.fadd": ir.RMW_FADD, "amdgcn.flat.atomic.fadd": ir.RMW_FADD,
    "amdgcn.global.atomic.fmin": ir.RMW_FMIN, "amdgcn.flat.atomic.fmin": ir.RMW_FMIN,
    "amdgcn.global.atomic.fmax": ir.RMW_FMAX, "amdgcn.flat.atomic.fmax": ir.RMW_FMAX,
    "amdgcn.atomic.cond.sub": ir.RMW_USUB_COND, "amdgcn.global.atomic.csub": ir.RMW_USUB_SAT,
}  # fmt: skip
_HALF_CONVERSIONS: Final = ("convert.to.fp16", "convert.from.fp16")
_OLD_BUFFERS: Final = ("amdgcn.buffer.load", "amdgcn.buffer.store", "amdgcn.buffer.atomic", "amdgcn.tbuffer.")
_ORDERINGS: Final = {2: ir.MONOTONIC, 4: ir.ACQUIRE, 5: ir.RELEASE, 6: ir.ACQ_REL}
# The number of arguments that a masked access had while its alignment was one, where that stood, and its pointer
_MASKED: Final = {
    "masked.load": (4, 1, 0), "masked.gather": (4, 1, 0), "masked.store": (4, 2, 1), "masked.scatter": (4, 2, 1),
}  # fmt: skip
_DENORMAL_MODES: Final = {
    "ieee": "ieee", "preservesign": "preserve-sign", "positivezero": "positive-zero", "dynamic": "dynamic",
}  # fmt: skip
_ACCESSES: Final = {"readnone": "none", "readonly": "read", "writeonly": "write"}
_LOCATIONS: Final = {
    "argmemonly": ["argmem"],
    "inaccessiblememonly": ["inaccessiblemem"],
    "inaccessiblemem_or_argmemonly": ["argmem", "inaccessiblemem"],
}


def upgrade_function_attributes(attributes: Attributes) -> None:
    values = attributes.values
    access = "readwrite"
    places: list[str] = []
    for key in list(values):
        if key in _ACCESSES:
            access = _ACCESSES[key] if access == "readwrite" else "none"
            del values[key]
        elif key in _LOCATIONS:
            places = _LOCATIONS[key]
            del values[key]
    if "denormal_fpenv" in values:
        _split_denormal_modes(values)
    if places and access != "none":
        values["memory"] = ", ".join([f"{place}: {access}" for place in places])
    elif access != "readwrite":
        values["memory"] = access


def _split_denormal_modes(values: dict[str, str]) -> None:
    """Beside LLVM 23's attribute, set the two that all other versions have."""
    for part in values["denormal_fpenv"].split(","):
        type, _, modes = part.rpartition(":")
        names = [_DENORMAL_MODES.get(mode.strip(), "") for mode in modes.split("|")]
        if "" in names or len(names) > 2 or type.strip() not in ("", "float"):
            raise Error(f"unknown denormal mode '{part.strip()}'")
        values["denormal-fp-math-f32" if type else "denormal-fp-math"] = f"{names[0]},{names[-1]}"


def is_debug_intrinsic(name: str) -> bool:
    return name.startswith("llvm.dbg.")


def _family(name: str, families: list[str]) -> str:
    """The first of some names that `name` is, but for suffixes."""
    for family in families:
        if name.startswith(family) and name[len(family) : len(family) + 1] in ("", "."):
            return family
    return ""


_OLD_NAMES: Final = [*_RENAMED, *_ATOMICS, *_HALF_CONVERSIONS]


@final
class IntrinsicCalls:
    """One module's intrinsics. The same name may be called with several signatures."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.current: dict[str, Function] = {}  # by the name as written, where calls need no upgrade
        self.declared: dict[str, Function] = {}  # by the name with its proper suffixes

    def place(self, written: str, call: Call, instructions: list[Value]) -> Value:
        """Append a call that lacks its callee, or what replaces it, and return the result."""
        callee = self.current.get(written)
        if callee is None or not _fits(call, callee.value_type):
            if is_debug_intrinsic(written) and call.type.kind == types.VOID:
                return call
            name = written[len("llvm.") :]
            old = _family(name, _OLD_NAMES)
            if old in _ATOMICS and ".num" not in name:
                return _atomic(_ATOMICS[old], call, instructions)
            if old in _HALF_CONVERSIONS:
                return _half_conversion(old == "convert.to.fp16", call, instructions)
            if old in _RENAMED and not name.startswith("experimental.vector.extract.last"):
                name = _RENAMED[old] + name[len(old) :]
            count = len(call.args)
            if name.startswith(_OLD_BUFFERS):
                name = _upgrade_buffer_access(name, call, instructions)
                count = -1  # each call needs its arguments rewritten
            _upgrade_arguments(name, call)
            if name.startswith("amdgcn.make.buffer.rsrc") and count == 4 and call.args[2].type is I32:
                call.args[2] = _emit(ir.ZEXT, types.I64, [call.args[2]], call, instructions)
            callee = declare(name, build.checked_function(call.type, [argument.type for argument in call.args], False))
            if self.declared.setdefault(callee.name, callee) is callee:
                self.module.functions.append(callee)
            callee = self.declared[callee.name]
            if count == len(call.args):
                self.current[written] = callee
        call.intrinsic = callee.intrinsic
        call.args.append(callee)
        instructions.append(call)
        return call


def _fits(call: Call, signature: Type) -> bool:
    fields = signature.fields
    if len(fields) != len(call.args) + 1 or not same_type(fields[0], call.type):
        return False
    for index in range(len(call.args)):
        if not same_type(fields[index + 1], call.args[index].type):
            return False
    return True


def _upgrade_arguments(name: str, call: Call) -> None:
    family = _family(name, ["ctlz", "cttz", "objectsize", "memcpy", "memmove", "memset", "lifetime", *_MASKED])
    count = len(call.args)
    if family == "objectsize" or family == "ctlz" or family == "cttz":
        while 0 < len(call.args) < (4 if family == "objectsize" else 2):
            call.args.append(const_int(I1, 0))
            if call.parameter_attributes is not None:
                call.parameter_attributes.append(NO_ATTRIBUTES)
    elif family == "lifetime" and count == 2:
        _remove_argument(call, 0)
    elif family.startswith("mem") and count == 5:
        _move_alignment(call, 3, [0] if family == "memset" else [0, 1])
    elif family in _MASKED and count == _MASKED[family][0]:
        _move_alignment(call, _MASKED[family][1], [_MASKED[family][2]])


def _upgrade_buffer_access(name: str, call: Call, instructions: list[Value]) -> str:
    """An access from before there were raw and struct ones. It had an index unless that was the constant 0."""
    operation = name.removeprefix("amdgcn.")
    is_typed = operation.startswith("t")
    index = 3 if ".cmpswap" in name else 1 if ".load" in name else 2
    count = 8 if is_typed else 3 if ".atomic." in name else 4  # from the index on
    args = call.args
    constants = [each.imm for each in args[index + (3 if is_typed else 2) :] if each.op == ir.CONST_INT]
    if len(args) != index + count or len(constants) != count - (3 if is_typed else 2):
        raise Error(f"llvm.{name} takes {index + count} arguments, of which those after the offsets are constants")
    policy = const_int(I32, (0 if ".atomic." in name else constants[-2] & 1) | (constants[-1] & 1) << 1)
    rest = [args[index + 1], const_int(I32, 0), policy]
    if is_typed:
        rest = [args[index + 1], args[index + 2], const_int(I32, constants[1] & 15 | (constants[2] & 7) << 4), policy]
        if constants[0]:
            rest[0] = _emit(ir.ADD, I32, [rest[0], const_int(I32, constants[0] & 0xFFFFFFFF)], call, instructions)
    is_raw = args[index].op == ir.CONST_INT and args[index].imm == 0
    call.args = args[: index if is_raw else index + 1] + rest
    call.parameter_attributes = None
    return f"amdgcn.{'raw' if is_raw else 'struct'}.{operation}"


def _remove_argument(call: Call, index: int) -> Value:
    if call.parameter_attributes is not None:
        call.parameter_attributes.pop(index)
    return call.args.pop(index)


def _move_alignment(call: Call, index: int, pointers: list[int]) -> None:
    align = _remove_argument(call, index)
    if align.op != ir.CONST_INT:
        raise Error("the alignment must be a constant")
    if align.imm == 0:
        return
    all_attributes = call.parameter_attributes or [NO_ATTRIBUTES] * len(call.args)
    for pointer in pointers:
        attributes = Attributes()
        attributes.values = all_attributes[pointer].values | {"align": str(build.checked_align(align.imm))}
        all_attributes[pointer] = attributes
    call.parameter_attributes = all_attributes


def _emit(op: int, type: Type, args: list[Value], call: Call, instructions: list[Value]) -> Value:
    value = Value(op, type, args)
    value.position = call.position
    location = call.attached("dbg")
    if location is not None:
        value.metadata = {"dbg": location}
    instructions.append(value)
    return value


def _half_conversion(narrows: bool, call: Call, instructions: list[Value]) -> Value:
    if len(call.args) != 1:
        raise Error("a conversion takes one argument")
    half = _emit(ir.FPTRUNC if narrows else ir.BITCAST, F16, call.args, call, instructions)
    return _emit(ir.BITCAST if narrows else ir.FPEXT, call.type, [half], call, instructions)


def _atomic(operation: int, call: Call, instructions: list[Value]) -> Value:
    args = call.args
    if len(args) < 2 or not same_type(args[1].type, call.type):
        raise Error("an atomic intrinsic takes a pointer and a value of its result's type")
    operand = args[1]
    if operand.type.kind == types.VECTOR and operand.type.element is I16:  # from before there was a bfloat
        operand = _emit(ir.BITCAST, types.with_element(operand.type, BF16), [operand], call, instructions)
    atomic = _emit(ir.ATOMICRMW, operand.type, [args[0], operand], call, instructions)
    atomic.imm = operation
    atomic.align = build.atomic_align(operand.type)
    atomic.scope = ir.AGENT
    atomic.ordering = ir.SEQ_CST
    if len(args) > 2 and args[2].op == ir.CONST_INT:
        atomic.ordering = _ORDERINGS.get(args[2].imm, ir.SEQ_CST)
    if len(args) > 4 and (args[4].op != ir.CONST_INT or args[4].imm):
        atomic.flags = ir.VOLATILE
    metadata = atomic.metadata or {}
    space = args[0].type.space
    if space == types.FLAT:
        metadata["noalias.addrspace"] = _range(types.PRIVATE, types.PRIVATE + 1)
    if space != types.LOCAL:
        metadata["amdgpu.no.fine.grained.memory"] = empty = Metadata()
        if operation == ir.RMW_FADD and operand.type is F32:
            metadata["amdgpu.ignore.denormal.mode"] = empty
    atomic.metadata = metadata or None
    return atomic if operand is args[1] else _emit(ir.BITCAST, call.type, [atomic], call, instructions)


def _range(low: int, high: int) -> Metadata:
    node = Metadata()
    node.items = []
    for bound in (low, high):
        item = Metadata()
        item.value = const_int(I32, bound)
        node.items.append(item)
    return node

"""The intrinsics that are one instruction, by the rows of forms.tbl."""

from __future__ import annotations

import os
from typing import Final

import gfxc.lower
from gfxc.binary.encode_checks import selectable_halves
from gfxc.binary.encoding_formats import formats_of
from gfxc.binary.syntax import op_sel_name, op_sel_of_number
from gfxc.ir.types import Type
from gfxc.ir.values import Call
from gfxc.lower import layout
from gfxc.lower.availability import first_available, unsupported
from gfxc.lower.builder import Builder
from gfxc.lower.context import Context
from gfxc.lower.matrices import accumulate_in_place
from gfxc.lower.scalar_state import first_lane, restore_m0, set_m0
from gfxc.machine.inst import CLAMP, DWORD, WORD_0, Sdwa
from gfxc.machine.ssa import BARRIER, CONSTANT, KEEP, MACHINE, MOVE, ORDERED, SEALED, Node, Temp
from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target.op import Op, Slot

_TABLE_PATH: Final = os.path.join(gfxc.lower.__path__[0], "forms.tbl")


class Form:
    def __init__(self, op: Op, roles: list[list[str]]) -> None:
        self.op = op
        self.roles = roles  # each split at its colons


_rows: Final[list[str]] = []
_forms: Final[dict[str, list[Form]]] = {}


def _forms_of(intrinsic: str) -> list[Form]:
    known = _forms.get(intrinsic)
    if known is not None:
        return known
    if not _rows:
        with open(_TABLE_PATH, "rb") as file:
            _rows[:] = [line for line in file.read().decode().split("\n") if line and not line.startswith("#")]
    name = intrinsic.removeprefix("amdgcn.")
    forms: list[Form] = []
    for row in _rows if name != intrinsic else []:
        start, star, end = row[: row.find(" ")].partition("*")
        if name.startswith(start) and name.endswith(end) if star else name == start:
            columns = row.split("|")
            roles = [role.split(":") for role in columns[2].split()] if len(columns) > 2 else []
            mnemonic = columns[1].strip().replace("*", name.replace(".", "_"))
            forms.extend([Form(op, roles) for op in isa.ops_called(mnemonic)])
    return _forms.setdefault(intrinsic, forms)


def _choose(cx: Context, call: Call) -> Form:
    """Among the instructions of one name, the result's size decides."""
    forms = _forms_of(call.intrinsic)
    if not forms:
        raise unsupported(cx, call.intrinsic)
    chosen: Form | None = None
    for form in forms:
        if isa.has(cx.target, form.op):
            if not form.op.dsts or _bits(form.op.dsts[0]) == call.type.bits:
                return form
            if chosen is None:
                chosen = form
    if chosen is None:
        first_available(cx, [form.op for form in forms])
    assert chosen is not None
    return chosen


def _bits(slot: Slot) -> int:
    return 16 if slot.type <= ops.BF16 else 32 * slot.dwords


def _check_size(cx: Context, call: Call, what: str, type: Type, dwords: int) -> None:
    if layout.dwords(type) != dwords or (type.scalar.bits < 8 and type.count > 1):
        target = cx.target
        place = f"on {target.name} in wave{target.wave_size}"
        raise cx.refusal(f"{place}, {what} of llvm.{call.intrinsic} must have {32 * dwords} bits, which {type} has not")


def lower_form(cx: Context, call: Call) -> list[Temp]:
    b = cx.b
    form = _choose(cx, call)
    op = form.op
    if op.dsts:
        _check_size(cx, call, "the result", call.type, op.dsts[0].dwords)
    node = Node(MACHINE, op, [], 0, b.block)
    node.position = b.position
    node.flags = SEALED if op.unit == ops.MATRIX or form.roles else 0
    if op.flags & ops.SIDE_EFFECTS:
        node.flags |= KEEP | ORDERED
    sources = [-1] * len(op.srcs)
    in_m0: Temp | None = None
    is_tied = False
    place = 0
    for role in form.roles or [[str(index)] for index in range(len(op.srcs))]:
        name = role[0]
        if name[0] == "+":
            is_tied = is_tied or name == "+tied"
            node.flags |= BARRIER if name == "+barrier" else 0
            node.neg |= int(name[-1]) if name.startswith("+neg=") else 0
            continue
        if name.isdigit():
            sources[int(name)] = place
        elif name == "m0":
            in_m0 = cx.dword(call.args[place])
        else:
            _set_field(cx, node, role, call.args[place].imm)
        place += 1
    _check_selection(cx, node)
    for index, place in enumerate(sources):
        arg = call.args[place]
        _check_size(cx, call, f"argument {place + 1}", arg.type, op.srcs[index].dwords)
        node.args.extend(_source(b, op, op.srcs[index], cx.member(arg)))
    if op.unit == ops.MATRIX:
        accumulate_in_place(b, node, is_tied)
    if in_m0 is not None:
        set_m0(b, in_m0)
    b.nodes.append(node)
    results = b.define_results(node)
    if in_m0 is not None:
        restore_m0(b)
    return results


def _set_field(cx: Context, node: Node, role: list[str], value: int) -> None:
    name = role[0]
    if name == "imm":
        node.imm |= (value & (1 << int(role[2])) - 1) << int(role[1])
    elif value > 3:
        raise cx.refusal(f"a dword has no byte {value}")
    elif name == "op_sel":
        node.op_sel |= value << int(role[1])
    elif name == "neg":
        node.neg |= value << int(role[1])
    elif name == "clamp":
        node.bits |= CLAMP if value else 0
    elif cx.target.has("sdwa"):  # even for part 0: gfx942's plain form is unreliable
        node.sdwa = Sdwa(value + (WORD_0 if node.op.dsts[0].dwords == 2 else 0), DWORD)
    else:
        modifier = op_sel_name(node.op, cx.target.generation)
        node.op_sel = value if modifier == "op_sel" else op_sel_of_number(node.op, modifier, value)


def _check_selection(cx: Context, node: Node) -> None:
    if node.op_sel:
        abilities = isa.encoding(cx.target, node.op).abilities
        if node.op_sel & ~selectable_halves(node.op, abilities, formats_of(cx.target)):
            raise cx.refusal(f"on {cx.target.name} this intrinsic cannot select that part of a register")


def _source(b: Builder, op: Op, slot: Slot, temps: list[Temp]) -> list[Temp]:
    if not slot.takes & ops.TAKES_VGPR:
        return first_lane(b, temps)
    # Processors differ in how they spread an inline constant over a dot product's or a conversion's halves.
    if temps[0].file == CONSTANT and temps[0].value and op.unit == ops.VALU and ops.PK_B16 <= slot.type <= ops.PK_BF16:
        return b.instruction("s_mov_b32", temps, 0, 0, MOVE)
    return temps

"""Folds into a vector instruction what its encoding does for free: signs, parts of registers, and products."""

from __future__ import annotations

from typing import Final

from gfxc.machine.inst import DWORD, WORD_0, WORD_1, Sdwa
from gfxc.machine.rewriter import Rewriter
from gfxc.machine.ssa import (
    ALIGN,
    AND,
    ANY_BYTE,
    ASHR,
    CONSTANT,
    CONTRACT,
    FIELD_S,
    FIELD_U,
    FMUL,
    FSUB,
    LSHR,
    PERMUTE,
    SEALED,
    SHL,
    SIGN,
    VGPR,
    XOR,
    Node,
    Temp,
    is_constant,
)
from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target.constants import inline_constant
from gfxc.target.op import Encoding
from gfxc.target.registers import NONE

_MOST_STEPS: Final = 6


def contract(r: Rewriter, node: Node) -> None:
    """A sum with a product, where both allow it, is a fused multiply-add."""
    if (
        not node.flags & CONTRACT
        or (node.op.name == "v_add_f32" or node.op.name == "v_sub_f32")
        and not r.target.has("fast_fma")
    ):
        return
    size = len(node.defs)
    name = node.op.name
    for side in range(2):
        term = node.args[side * size : (side + 1) * size]
        product = term[0].node
        negated = (
            term[-1].node.kind == XOR and size == 2 and name == "v_add_f64" and is_constant(term[-1].node.args[1], SIGN)
        )
        if (
            not r.only_use(term[0], FMUL)
            or not product.flags & CONTRACT
            or product.op.name != name[:-7] + "mul" + name[-4:]
        ):
            continue
        if term[0] is not product.defs[0] or (term[-1].node.args[0] if negated else term[-1]) is not product.defs[-1]:
            continue
        node.neg = (1 if side else 4) if node.kind == FSUB else 1 if negated else 0
        r.become(node, name[:-7] + "fma" + name[-4:], product.args + node.args[(1 - side) * size : (2 - side) * size])
        return


def fold_operands(r: Rewriter, node: Node) -> None:
    op = node.op
    if op.flags & ops.PACKED and not op.flags & ops.MIXED and not node.op_sel_hi:
        node.op_sel_hi = (1 << len(op.srcs)) - 1
    for temp in node.args:
        if AND <= temp.node.kind <= PERMUTE or op.flags & ops.PACKED or temp.node.op.name == "v_cvt_f32_f16":
            break
    else:
        return
    if node.dpp is not None or node.flags & SEALED or op.flags & (ops.CROSS_LANE | ops.MIXED | ops.DOT | ops.TIED):
        return
    encoding = isa.encoding(r.target, op)
    first = 0
    for index, width in enumerate(node.source_widths()):
        type = op.srcs[index].type
        if type == ops.PK_F32:
            _fold_pair(r, node, index, first)
        elif type == ops.PK_F16 or type == ops.PK_B16:
            if op.flags & ops.PACKED:
                _fold_halves(r, node, index, first, type == ops.PK_F16)
        elif type == ops.F32 or type == ops.F64 or type == ops.F16:
            if encoding.abilities & ops.HAS_NEG:
                _fold_sign(r, node, index, first + width - 1, 0x8000 if type == ops.F16 else SIGN)
        elif index < 2 and op.name == "v_cndmask_b32" and node.args[first].uses == 1:
            _fold_sign(r, node, index, first, SIGN)
        if type <= ops.B32 and type != ops.BF16:
            _fold_part(r, node, encoding, index, first)
        first += width
    if op.name == "v_fma_f32":
        _fold_conversions(r, node)


def _fold_sign(r: Rewriter, node: Node, index: int, place: int, sign: int) -> None:
    bit = 1 << index
    while True:
        source = node.args[place].node
        if (source.kind != XOR and source.kind != AND) or source.args[1].file != CONSTANT:
            return
        operand = source.args[1].value & 2 * sign - 1
        if source.kind == XOR and operand == sign:
            node.neg ^= bit & ~node.abs
        elif source.kind == AND and operand == sign - 1 and not isa.has_carry_out(node.op):
            node.abs |= bit
        else:
            return
        r.replace_arg(node, place, source.args[0])


def _fold_pair(r: Rewriter, node: Node, index: int, first: int) -> None:
    """Two floats: their signs, and one value for both."""
    bit = 1 << index
    for half in range(2):
        source = node.args[first + half].node
        if source.kind == XOR and is_constant(source.args[1], SIGN):
            r.replace_arg(node, first + half, source.args[0])
            if half:
                node.neg_hi ^= bit
            else:
                node.neg ^= bit
    low, high = node.args[first], node.args[first + 1]
    defs = low.node.defs
    is_odd = len(defs) > 1 and low.node.op.unit != ops.PSEUDO and defs.index(low) & 1 == 1
    if low is high:
        if low.file != CONSTANT:
            r.replace_arg(node, first if is_odd else first + 1, r.routine.undefined)
        node.op_sel |= bit if is_odd else 0
        node.op_sel_hi &= ~0 if is_odd else ~bit
    elif is_odd and defs[defs.index(low) - 1] is high:
        node.args[first], node.args[first + 1] = high, low
        node.op_sel |= bit
        node.op_sel_hi &= ~bit


def _fold_halves(r: Rewriter, node: Node, index: int, place: int, has_signs: bool) -> None:
    """Takes both halves from the earliest value that has them, with whatever order and signs."""
    low = trace_half(node.args[place], node.op_sel >> index & 1, has_signs)
    high = trace_half(node.args[place], node.op_sel_hi >> index & 1, has_signs)
    for first in reversed(low[1:]):
        for second in high:
            if first >> 2 == second >> 2:
                node.op_sel = node.op_sel & ~(1 << index) | (first & 1) << index
                node.op_sel_hi = node.op_sel_hi & ~(1 << index) | (second & 1) << index
                node.neg ^= (first >> 1 & 1) << index
                node.neg_hi ^= (second >> 1 & 1) << index
                r.replace_arg(node, place, r.routine.temps[first >> 2])
                return


def trace_half(temp: Temp, half: int, has_signs: bool) -> list[int]:
    """The places that a half came through: four times a value's id, plus 2 if negated, plus 1 for its high half."""
    places: list[int] = []
    negated = 0
    while len(places) < _MOST_STEPS and (temp.file != CONSTANT or not places):
        places.append(4 * temp.id + negated + half)
        node = temp.node
        if node.kind == XOR and node.args[1].file == CONSTANT:
            sign = node.args[1].value >> 16 * half & 0xFFFF
            if sign != 0 and (sign != 0x8000 or not has_signs):
                break
            negated ^= sign >> 14
            temp = node.args[0]
        elif (node.kind == SHL if half else node.kind == LSHR or node.kind == ASHR) and is_constant(node.args[1], 16):
            half = 1 - half
            temp = node.args[0]
        else:
            half = _half_source(node, half)
            if half == NONE:
                break
            temp = node.args[1 - (half >> 1)]
            half &= 1
    return places


def _half_source(node: Node, half: int) -> int:
    """Which half, counting through args[1] and on through args[0], a result's half is; or NONE."""
    if node.kind == ALIGN and is_constant(node.args[2], 16):
        return half + 1
    if node.kind == PERMUTE:
        selector = node.imm >> 16 * half & 0xFFFF
        if selector == ANY_BYTE * 0x101:
            selector = node.imm >> 16 * (1 - half) & 0xFFFF
        if selector & ~0x0606 == 0x0100 and selector >> 9 == (selector & 0xFF) >> 1:
            return (selector & 0xFF) >> 1
    return NONE


def part_of(temp: Temp) -> int:
    """The SDWA selection of args[0] that the value is, plus 8 if it is sign-extended; or NONE."""
    node = temp.node
    kind = node.kind
    if kind == FIELD_U or kind == FIELD_S:
        offset, width = node.imm & 31, node.imm >> 16
    elif (kind == LSHR or kind == ASHR) and node.args[1].file == CONSTANT:
        offset, width = node.args[1].value, 32 - node.args[1].value
    elif kind == AND and (is_constant(node.args[1], 0xFF) or is_constant(node.args[1], 0xFFFF)):
        offset, width = 0, 8 if node.args[1].value == 0xFF else 16
    else:
        return NONE
    if (width != 8 and width != 16) or offset % width or node.args[0].file != VGPR:
        return NONE
    return (offset >> 3 if width == 8 else WORD_0 + (offset >> 4)) + (8 if kind == FIELD_S or kind == ASHR else 0)


def _fold_part(r: Rewriter, node: Node, encoding: Encoding, index: int, place: int) -> None:
    temp = node.args[place]
    part = part_of(temp)
    if part == NONE:
        return
    type = node.op.srcs[index].type
    if type != ops.B32 and part & 7 >= WORD_0:
        part &= 7
        # gfx12's assembly has no spelling for the high halves of instructions that have a short form.
        has_halves = r.target.has("true16") and (encoding.format == ops.VOP3 or not r.target.has("split_counters"))
        if part == WORD_0 or has_halves or encoding.abilities & ops.HAS_OP_SEL:
            node.op_sel |= (part - WORD_0) << index
            r.replace_arg(node, place, temp.node.args[0])
            return
    if (
        encoding.abilities & ops.HAS_SDWA
        and (type != ops.F16 or part == WORD_1)
        and temp.uses <= 2
        and _allows_sdwa(r, node)
    ):
        sdwa = node.sdwa = node.sdwa or Sdwa(DWORD, DWORD)
        if index == 0:
            sdwa.src0 = part & 7
        else:
            sdwa.src1 = part & 7
        sdwa.sext |= part >> 3 << index
        r.replace_arg(node, place, temp.node.args[0])


def _allows_sdwa(r: Rewriter, node: Node) -> bool:
    """Where it needs no moves, and no mask has to be in VCC."""
    op = node.op
    takes_scalars = r.target.has("sdwa_scalar")
    if len(op.srcs) > 2 or len(op.dsts) > 1 or (op.flags & ops.COMPARE and not takes_scalars):
        return False
    for index, temp in enumerate(node.args):
        if temp.file != VGPR and not takes_scalars:
            return False
        if temp.file == CONSTANT and inline_constant(temp.value, op.srcs[index].type, r.target) == NONE:
            return False
    return True


def _fold_conversions(r: Rewriter, node: Node) -> None:
    """v_fma_mix takes halves as they are."""
    halves = 0
    for index, temp in enumerate(node.args):
        if temp.node.op.name == "v_cvt_f32_f16":
            halves |= 1 << index
        elif temp.file == CONSTANT and temp.value:
            return
    if not halves or not r.has("v_fma_mix_f32"):
        return
    r.rename(node, "v_fma_mix_f32")
    node.op_sel_hi = halves
    for index in range(3):
        if halves >> index & 1:
            r.replace_arg(node, index, node.args[index].node.args[0])
            _fold_sign(r, node, index, index, 0x8000)
            if part_of(node.args[index]) & 7 == WORD_1:
                node.op_sel |= 1 << index
                r.replace_arg(node, index, node.args[index].node.args[0])

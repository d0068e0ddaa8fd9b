"""Gives each generic node its instruction, joining it with the nodes that feed it where one instruction does both."""

from __future__ import annotations

from typing import Final

from gfxc.machine import select_masks
from gfxc.machine.dpp import fold_lane_move
from gfxc.machine.modifiers import contract, fold_operands
from gfxc.machine.rewriter import Rewriter
from gfxc.machine.ssa import (
    ADD,
    ALIGN,
    ALL_ONES,
    AND,
    ANY_BYTE,
    ASHR,
    CONSTANT,
    COPY,
    EDGE,
    FADD,
    FIELD_S,
    FIELD_U,
    FMAX,
    FMIN,
    FSUB,
    KEEP,
    LSHR,
    MACHINE,
    MASK_TEST,
    MUL,
    MUL_HIGH_S,
    MUL_HIGH_U,
    OR,
    PERMUTE,
    SCALAR_ADD,
    SELECT,
    SGPR,
    SHL,
    SMAX,
    SMIN,
    SUB,
    UMAX,
    UMIN,
    VGPR,
    XOR,
    ZERO_BYTE,
    Node,
    Routine,
    Temp,
    as_signed,
    bit_length,
    fits_unsigned,
    is_constant,
)
from gfxc.target import isa
from gfxc.target.op import STORES, VALU

# By kind, from ADD to ASHR.
_SCALAR: Final = """- s_add_i32 s_mul_i32 s_mul_hi_u32 s_mul_hi_i32 s_and_b32 s_or_b32 s_xor_b32 s_min_i32 s_max_i32
    s_min_u32 s_max_u32 s_sub_i32 s_lshl_b32 s_lshr_b32 s_ashr_i32""".split()
_VECTOR: Final = """- v_add_u32 v_mul_lo_u32 v_mul_hi_u32 v_mul_hi_i32 v_and_b32 v_or_b32 v_xor_b32 v_min_i32 v_max_i32
    v_min_u32 v_max_u32 v_sub_u32 v_lshlrev_b32 v_lshrrev_b32 v_ashrrev_i32""".split()

# outer(inner(a, b), c) is one instruction on a, b and c. The earlier of an outer kind's rules is tried first.
_THREE_OPERANDS: Final = {
    ADD: [(SHL, "v_lshl_add_u32"), (ADD, "v_add3_u32"), (XOR, "v_xad_u32")],
    OR: [(SHL, "v_lshl_or_b32"), (AND, "v_and_or_b32"), (OR, "v_or3_b32")],
    XOR: [(XOR, "v_xor3_b32")],
    SHL: [(ADD, "v_add_lshl_u32")],
    SMIN: [(SMIN, "v_min3_i32"), (SMAX, "v_maxmin_i32")],
    SMAX: [(SMAX, "v_max3_i32"), (SMIN, "v_minmax_i32")],
    UMIN: [(UMIN, "v_min3_u32"), (UMAX, "v_maxmin_u32")],
    UMAX: [(UMAX, "v_max3_u32"), (UMIN, "v_minmax_u32")],
}
_SIGNED_LOADS: Final = {"ubyte": "sbyte", "ushort": "sshort", "u8": "i8", "u16": "i16"}


def select_instructions(routine: Routine) -> None:
    r = Rewriter(routine)
    for block in reversed(routine.blocks):
        r.block = block
        kept: list[Node] = []
        for node in reversed(block.nodes):
            if _is_dead(node):
                for temp in node.args:
                    temp.uses -= 1
                continue
            _select(r, node)
            kept.append(node)
            while r.earlier:
                kept.append(r.earlier.pop())
        kept.reverse()
        block.nodes = kept


def _is_dead(node: Node) -> bool:
    for temp in node.defs:
        if temp.uses:
            return False
    return not node.flags & KEEP and node.kind != EDGE


def _select(r: Rewriter, node: Node) -> None:
    kind = node.kind
    if kind == MACHINE:
        if node.access is not None and node.op.flags & STORES:
            _store_high_half(r, node)
    elif kind <= ASHR:
        if node.defs[0].file == VGPR:
            _vector(r, node)
        else:
            _scalar(r, node)
    elif kind <= FIELD_S:
        _field(r, node)
    elif kind == ALIGN:
        _align(r, node)
    elif kind == PERMUTE:
        _permute(r, node)
    elif kind < SELECT:
        _scalar_chain(r, node)
    elif kind <= MASK_TEST:
        select_masks.select(r, node)
    elif kind == FADD or kind == FSUB:
        contract(r, node)
    elif kind == FMIN or kind == FMAX:
        _three_floats(r, node)
    if node.op.unit == VALU:
        fold_operands(r, node)
        if r.routine.moves_lanes:
            fold_lane_move(r, node)


def _inverted(r: Rewriter, temp: Temp) -> bool:
    return r.only_use(temp, XOR) and is_constant(temp.node.args[1], ALL_ONES)


def _scalar(r: Rewriter, node: Node) -> None:
    kind = node.kind
    x, y = node.args[0], node.args[1]
    if kind == XOR and is_constant(y, ALL_ONES):
        r.become(node, "s_not_b32", [x])
        return
    for _ in range(2):
        if (kind == AND or kind == OR) and _inverted(r, y):
            r.become(node, "s_andn2_b32" if kind == AND else "s_orn2_b32", [x, y.node.args[0]])
            return
        if kind == ADD and r.only_use(x, SHL) and r.has("s_lshl1_add_u32"):
            count = x.node.args[1]
            if count.file == CONSTANT and count.value <= 4:
                r.become(node, f"s_lshl{count.value}_add_u32", [x.node.args[0], y])
                return
        x, y = y, x
    r.rename(node, _SCALAR[kind])


def _narrow_product(x: Temp, y: Temp) -> str:
    """The end of the name of a full-rate multiplication that can take these, if one can."""
    if fits_unsigned(x, 24) and fits_unsigned(y, 24):
        return "u32_u24"
    return "i32_i24" if x.signs > 8 and y.signs > 8 else ""


def _vector(r: Rewriter, node: Node) -> None:
    kind = node.kind
    x, y = node.args[0], node.args[1]
    if _fused(r, node, x, y) or (kind <= UMAX and _fused(r, node, y, x)):
        return
    rules = _THREE_OPERANDS.get(kind)
    if rules is not None:
        for inner, name in rules:
            if x.file == VGPR and r.only_use(x, inner) and r.fuse(node, name, x.node.args + [y]):
                return
            if kind != SHL and y.file == VGPR and r.only_use(y, inner) and r.fuse(node, name, y.node.args + [x]):
                return
    if MUL <= kind <= MUL_HIGH_S:
        narrow = _narrow_product(x, y)
        if narrow and (kind == MUL or (narrow[0] == "u") == (kind == MUL_HIGH_U)):
            r.rename(node, ("v_mul_" if kind == MUL else "v_mul_hi_") + narrow)
            return
        if kind == MUL and y.file == CONSTANT and (y.value - 1) & (y.value - 2) == 0:
            if r.fuse(node, "v_lshl_add_u32", [x, r.routine.constant(bit_length(y.value) - 1), x]):
                return
    if (kind == ADD or kind == SUB) and not r.has("v_add_u32"):
        r.rename(node, "v_add_co_u32" if kind == ADD else "v_sub_co_u32")
        node.defs = node.defs + [r.routine.temp(SGPR, node) for _ in range(r.mask_dwords)]
    elif kind == XOR and is_constant(y, ALL_ONES):
        r.become(node, "v_not_b32", [x])
    else:
        if kind >= SHL:
            node.args.reverse()
        r.rename(node, _VECTOR[kind])


def _fused(r: Rewriter, node: Node, x: Temp, y: Temp) -> bool:
    """The patterns that look further than one node's kind."""
    kind = node.kind
    inner = x.node
    if x.file != VGPR or x.uses != 1 or inner.block is not r.block:
        return False
    if kind == ADD:
        if inner.kind == MUL or inner.op.name == "v_mul_u32_u24":
            narrow = _narrow_product(inner.args[0], inner.args[1]) if inner.kind == MUL else "u32_u24"
            return narrow != "" and r.fuse(node, "v_mad_" + narrow, inner.args + [y])
        if inner.op.name == "v_bcnt_u32_b32" and is_constant(inner.args[1], 0):
            return r.fuse(node, "v_bcnt_u32_b32", [inner.args[0], y])
    elif kind == AND and _inverted(r, x):
        return r.fuse(node, "v_bfi_b32", [inner.args[0], r.routine.constant(0), y])
    elif (kind == XOR or kind == OR) and inner.kind == AND:
        return _bit_select(r, node, inner.args[0], inner.args[1], y) or _bit_select(
            r, node, inner.args[1], inner.args[0], y
        )
    elif kind == XOR and inner.kind == XOR and is_constant(y, ALL_ONES):
        return r.fuse(node, "v_xnor_b32", inner.args.copy())
    elif SMIN <= kind <= UMAX and inner.kind == kind + (1 if (kind - SMIN) & 1 == 0 else -1):
        bound = inner.args[1]
        if y.file == CONSTANT and bound.file == CONSTANT:
            rising = as_signed(bound.value) <= as_signed(y.value) if kind <= SMAX else bound.value <= y.value
            if rising == (kind == SMIN or kind == UMIN):
                return r.fuse(node, "v_med3_i32" if kind <= SMAX else "v_med3_u32", inner.args + [y])
    return False


def _bit_select(r: Rewriter, node: Node, mask: Temp, masked: Temp, other: Temp) -> bool:
    """`node` joins `mask & masked` with `other`."""
    if node.kind == XOR and r.only_use(masked, XOR) and other in masked.node.args:
        return r.fuse(node, "v_bfi_b32", [mask, masked.node.args[1 - masked.node.args.index(other)], other])
    if not r.only_use(other, AND):
        return False
    for index in range(2):
        rest = other.node.args[index]
        is_inverse = rest.node.kind == XOR and rest.node.args[0] is mask and is_constant(rest.node.args[1], ALL_ONES)
        if is_inverse or (mask.file == CONSTANT and is_constant(rest, mask.value ^ ALL_ONES)):
            return r.fuse(node, "v_bfi_b32", [mask, masked, other.node.args[1 - index]])
    return False


def _field(r: Rewriter, node: Node) -> None:
    x = node.args[0]
    offset, width = node.imm & 31, node.imm >> 16
    signed = node.kind == FIELD_S
    constant = r.routine.constant
    if x.file == VGPR:
        load = x.node
        if signed and offset == 0 and x.uses == 1 and load.access is not None and 8 * load.access.size == width:
            stem, _, size = load.op.name.rpartition("_")
            if size in _SIGNED_LOADS:
                load.op = isa.op(f"{stem}_{_SIGNED_LOADS[size]}")
                x.zeros = 0
                node.kind = COPY
                return
        if not signed and offset + width == 32:
            r.become(node, "v_lshrrev_b32", [constant(offset), x])
        elif not signed and offset == 0:
            r.become(node, "v_and_b32", [constant((1 << width) - 1), x])
        else:
            r.become(node, "v_bfe_i32" if signed else "v_bfe_u32", [x, constant(offset), constant(width)])
    elif signed and offset == 0 and (width == 8 or width == 16):
        r.rename(node, f"s_sext_i32_i{width}")
    else:
        r.become(node, "s_bfe_i32" if signed else "s_bfe_u32", [x, constant(node.imm)])


def _align(r: Rewriter, node: Node) -> None:
    if node.defs[0].file == VGPR:
        r.rename(node, "v_alignbit_b32")
        return
    count = node.args[2]
    if count.file != CONSTANT:
        count = r.prepend("s_and_b32", [count, r.routine.constant(31)], SGPR, 1).defs[0]
    r.become(node, "s_lshr_b64", [node.args[1], node.args[0], count])
    node.defs = [node.defs[0], r.routine.temp(SGPR, node)]


def _permute(r: Rewriter, node: Node) -> None:
    selector = node.imm
    args = node.args
    low, high = args[0 if selector & 4 else 1], args[0 if selector >> 16 & 4 else 1]
    if node.defs[0].file == SGPR:
        r.become(
            node, f"s_pack_{'h' if selector & 2 else 'l'}{'h' if selector >> 16 & 2 else 'l'}_b32_b16", [low, high]
        )
        return
    if selector & ~0x04040404 == 0x01000100 and fits_unsigned(low, 16):
        if r.fuse(node, "v_lshl_or_b32", [high, r.routine.constant(16), low]):
            return
    for place in range(0, 32, 8):
        if selector >> place & 0xFF == ANY_BYTE:
            selector ^= (ANY_BYTE ^ ZERO_BYTE) << place
    r.become(node, "v_perm_b32", args + [r.routine.constant(selector)])


def _scalar_chain(r: Rewriter, node: Node) -> None:
    adds = node.kind == SCALAR_ADD
    defs = node.defs
    size = len(defs)
    args = node.args
    if size == 2 and r.has("s_add_nc_u64") and (args[2].file == CONSTANT) == (args[3].file == CONSTANT):
        r.rename(node, "s_add_nc_u64" if adds else "s_sub_nc_u64")
        return
    carrying = "s_addc_u32" if adds else "s_subb_u32"
    for index in range(size - 1):
        step = r.prepend(carrying if index else "s_add_u32" if adds else "s_sub_u32", args[index::size], SGPR, 0)
        step.defs = [defs[index]]
        defs[index].node = step
    r.become(node, carrying, args[size - 1 :: size])
    node.defs = [defs[-1]]


def _three_floats(r: Rewriter, node: Node) -> None:
    name = node.op.name
    if name[2:] not in ("min_f32", "max_f32", "min_f16", "max_f16"):
        return
    for index in range(2):
        inner = node.args[index]
        if r.only_use(inner, node.kind) and inner.node.op is node.op:
            if r.fuse(node, name[:5] + "3" + name[5:], inner.node.args + [node.args[1 - index]]):
                return


def _store_high_half(r: Rewriter, node: Node) -> None:
    data = node.args[-1]
    assert node.access is not None
    if node.access.size <= 2 and data.file == VGPR and r.target.has("packed16"):
        source = data.node
        if (source.kind == LSHR and is_constant(source.args[1], 16)) or (
            source.kind == FIELD_U and source.imm == 0x80010 and node.access.size == 1
        ):
            node.op = isa.op(node.op.name + "_d16_hi")
            r.replace_arg(node, len(node.args) - 1, source.args[0])

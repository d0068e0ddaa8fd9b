"""Gives each generic node its instruction, joining it with the nodes that feed it where one instruction does both."""

from __future__ import annotations

from typing import Final

from gfxc.ir.types import BUFFER_POINTER
from gfxc.machine import select_masks
from gfxc.machine.accesses import access_op
from gfxc.machine.dpp import fold_lane_move
from gfxc.machine.modifiers import contract, fold_operands
from gfxc.machine.pairs import pack_stored_floats, pack_work
from gfxc.machine.patterns import apply_rules
from gfxc.machine.rewriter import Rewriter
from gfxc.machine.ssa import (
    ADD,
    ALIGN,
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
    NO_OP,
    PERMUTE,
    SCALAR_ADD,
    SELECT,
    SGPR,
    SHL,
    SUB,
    VGPR,
    ZERO_BYTE,
    Node,
    Routine,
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

_LOW_HALVES: Final = (0x0100, 0x0504)  # as two bytes of a selector
_SIGNED_LOADS: Final = {"ubyte": "sbyte", "ushort": "sshort", "u8": "i8", "u16": "i16"}


def select_instructions(routine: Routine) -> None:
    r = Rewriter(routine)
    for block in reversed(routine.blocks):
        r.block = block
        kept: list[Node] = []
        r.unselected = block.nodes
        while r.unselected:
            node = r.unselected.pop()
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
            if node.access.size > 4 and r.has("v_pk_fma_f32"):
                pack_stored_floats(r, node)
        elif node.op.unit == VALU and len(node.args) == 2 and node.defs:
            apply_rules(r, node)
    elif kind <= ASHR:
        if not _narrows_load(r, node) and not apply_rules(r, node):
            _binary(r, node)
    elif kind <= FIELD_S:
        _field(r, node)
    elif kind == ALIGN:
        _align(r, node)
    elif kind == PERMUTE:
        if not _permute(r, node):
            return
        return  # its choice of halves is final
    elif kind < SELECT:
        _scalar_chain(r, node)
    elif kind <= MASK_TEST:
        select_masks.select(r, node)
    elif kind == FADD or kind == FSUB:
        contract(r, node)
    elif kind == FMIN or kind == FMAX:
        apply_rules(r, node)
    if node.op.unit == VALU:
        fold_operands(r, node)
        if r.routine.moves_lanes:
            fold_lane_move(r, node)


def _binary(r: Rewriter, node: Node) -> None:
    kind = node.kind
    if node.defs[0].file != VGPR:
        r.rename(node, _SCALAR[kind])
    elif (kind == ADD or kind == SUB) and not r.has("v_add_u32"):
        r.rename(node, "v_add_co_u32" if kind == ADD else "v_sub_co_u32")
        node.defs = node.defs + [r.routine.temp(SGPR, node) for _ in range(r.mask_dwords)]
    else:
        if kind >= SHL:
            node.args.reverse()
        r.rename(node, _VECTOR[kind])


def _narrows_load(r: Rewriter, node: Node) -> bool:
    if node.args[0].node.access is None or node.args[1].file != CONSTANT:
        return False
    constant = node.args[1].value
    if node.kind == AND and (constant == 0xFF or constant == 0xFFFF):
        return _load_only(r, node, 0, 8 if constant == 0xFF else 16, False)
    return node.kind >= LSHR and _load_only(r, node, constant, 32 - constant, node.kind == ASHR)


def _load_only(r: Rewriter, node: Node, offset: int, width: int, signed: bool) -> bool:
    """If the node's field is all that is wanted of a load, the load fetches that, and extends it."""
    loaded = node.args[0]
    load = loaded.node
    access = load.access
    if access is None or loaded.uses != 1 or loaded.file != VGPR or (width != 8 and width != 16) or offset % width:
        return False
    unit = load.op.unit
    if access.size > 4 or offset + width > 8 * access.size or load.op is not access_op(unit, access.size, False):
        return False
    if 8 * access.size > width and (load.flags & KEEP or access.space >= BUFFER_POINTER or not access.address_dwords):
        return False
    if offset and load.imm + (offset >> 3) > r.routine.highest_offsets[unit]:
        return False
    load.op = access_op(unit, width >> 3, False)
    if signed:
        stem, _, size = load.op.name.rpartition("_")
        load.op = isa.op(f"{stem}_{_SIGNED_LOADS[size]}")
    load.imm += offset >> 3
    access.offset += offset >> 3
    access.size = width >> 3
    loaded.zeros = 0
    r.become(node, "v_mov_b32", [loaded])
    node.kind = COPY
    node.op = NO_OP
    return True


def _field(r: Rewriter, node: Node) -> None:
    x = node.args[0]
    offset, width = node.imm & 31, node.imm >> 16
    signed = node.kind == FIELD_S
    constant = r.routine.constant
    if x.file == VGPR:
        if _load_only(r, node, offset, width, signed):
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


def _permute(r: Rewriter, node: Node) -> bool:
    """Says whether the operands are still to be folded."""
    selector = node.imm
    args = node.args
    low, high = args[0 if selector & 4 else 1], args[0 if selector >> 16 & 4 else 1]
    if node.defs[0].file == SGPR:
        r.become(
            node, f"s_pack_{'h' if selector & 2 else 'l'}{'h' if selector >> 16 & 2 else 'l'}_b32_b16", [low, high]
        )
        return True
    joins_low_halves = selector & 0xFFFF in _LOW_HALVES and selector >> 16 in _LOW_HALVES
    if joins_low_halves and pack_work(r, node, low, high):
        _select(r, node)
        return False
    if joins_low_halves and fits_unsigned(low, 16):
        if r.fuse(node, "v_lshl_or_b32", [high, r.routine.constant(16), low]):
            return True
    if selector == 0x01000100 or selector == 0x03020302:
        if not r.target.has("vop3_literal") and r.fuse(node, "v_pk_max_u16", [low, low]):
            node.op_sel = node.op_sel_hi = 3 if selector & 2 else 0
            return False
        selector |= 0x04040000  # the selector that two sources would have, so that it can be shared
    for place in range(0, 32, 8):
        if selector >> place & 0xFF == ANY_BYTE:
            selector ^= (ANY_BYTE ^ ZERO_BYTE) << place
    r.become(node, "v_perm_b32", args + [r.routine.constant(selector)])
    return True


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

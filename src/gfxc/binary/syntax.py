"""How assembly spells an instruction's operands. The printer and the assembler both read this."""

from __future__ import annotations

from typing import Final

from gfxc.machine import inst as mi
from gfxc.machine.inst import ADDR64, DLC, GDS, GLC, IDXEN, OFFEN, SC1, SLC, TO_LDS
from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target import registers as reg
from gfxc.target.op import Encoding, Op
from gfxc.target.processors import Target

# Places of operands. Below RESULT, a place is an index of Inst.src.
RESULT: Final = 8  # and the next, for Inst.dst
IMMEDIATE: Final = 10

SPECIAL_REGISTERS: Final = {
    reg.VCC: "vcc_lo", reg.VCC_HI: "vcc_hi", reg.M0: "m0", reg.NULL: "null", reg.EXEC: "exec_lo",
    reg.EXEC_HI: "exec_hi", reg.FLAT_SCRATCH: "flat_scratch_lo", reg.FLAT_SCRATCH + 1: "flat_scratch_hi",
    reg.XNACK_MASK: "xnack_mask_lo", reg.XNACK_MASK + 1: "xnack_mask_hi", reg.SHARED_BASE: "src_shared_base",
    reg.SHARED_LIMIT: "src_shared_limit", reg.PRIVATE_BASE: "src_private_base", reg.PRIVATE_LIMIT: "src_private_limit",
    reg.VCCZ: "src_vccz", reg.EXECZ: "src_execz", reg.SCC: "src_scc", reg.NONE: "off",
}  # fmt: skip
INLINE_FLOATS: Final = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"]
INV_2PI_DOUBLE: Final = "0.15915494309189532"

# By Symbol.kind
RELOCATION_SUFFIXES: Final = {
    mi.ABS32_LO: "@abs32@lo", mi.ABS32_HI: "@abs32@hi", mi.ABS64: "@abs64", mi.REL64: "@rel64", mi.ABS32: "",
    mi.GOTPCREL32_LO: "@gotpcrel32@lo", mi.GOTPCREL32_HI: "@gotpcrel32@hi", mi.REL32_LO: "@rel32@lo",
    mi.REL32_HI: "@rel32@hi",
}  # fmt: skip

OUTPUT_MODIFIERS: Final = ["", "mul:2", "mul:4", "div:2"]
SDWA_SELECTIONS: Final = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"]
SDWA_UNUSED: Final = ["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"]

ADDRESS_FLAGS: Final = [(IDXEN, "idxen"), (OFFEN, "offen"), (ADDR64, "addr64")]
_CACHE_FLAGS: Final = [(GLC, "glc"), (SLC, "slc"), (DLC, "dlc"), (SC1, "scc"), (TO_LDS, "lds"), (GDS, "gds")]
_SCOPE_FLAGS: Final = [(GLC, "sc0"), (SLC, "nt"), (SC1, "sc1"), (TO_LDS, "lds"), (GDS, "gds")]
FLAG_NAMES: Final = {"clamp", *[name for _, name in ADDRESS_FLAGS + _CACHE_FLAGS + _SCOPE_FLAGS]} - {"scc"}

SCOPES: Final = ["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"]
_LOAD_HINTS: Final = ["RT", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT", ""]
_STORE_HINTS: Final = ["RT", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"]
_ATOMIC_HINTS: Final = ["RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "", "CASCADE_NT", ""]

_BYTE_SELECTING: Final = ("v_cvt_f32_fp8", "v_cvt_f32_bf8", "v_cvt_sr_fp8_f32", "v_cvt_sr_bf8_f32")
_UNWRITTEN_IMMEDIATES: Final = ("", "bitop3", "pair", "swizzle")  # they are modifiers


def written_operands(op: Op, found: Encoding, generation: int, has_result: bool) -> list[int]:
    """The places of the operands between the commas, in their order."""
    unit = op.unit
    count = isa.encoded_sources(op)
    places = [RESULT] if has_result else []
    if found.format != ops.MEMORY:
        if op.flags & ops.COMPARE and op.flags & ops.WRITES_EXEC and generation >= 10:
            places = []
        elif isa.has_carry_out(op):
            places.append(RESULT + 1)
        if op.immediate == "hwreg":
            places.append(IMMEDIATE)
        places.extend([0, 1, 4, 2, 3] if op.flags & ops.SCALED else list(range(count)))
        if op.immediate != "hwreg" and op.immediate not in _UNWRITTEN_IMMEDIATES:
            places.append(IMMEDIATE)
        return places
    if unit == ops.SMEM or unit == ops.BUFFER:
        addresses = min(count, 2 if unit == ops.SMEM else 3)
        return ([addresses] if count > addresses else places) + list(range(addresses))
    if unit == ops.DS:
        order = [0, 2, 1] if found.mnemonic.startswith("ds_cmpstore") else [0, 1, 2]
    else:
        order = [0, 2, 1]
    return places + [index for index in order if index < count and op.srcs[index].takes]


def cache_flags(op: Op, target: Target) -> list[tuple[int, str]]:
    """The names of the bits of Inst.bits that follow a memory instruction's offset."""
    return _SCOPE_FLAGS if target.has("scope_bits") and op.unit != ops.SMEM else _CACHE_FLAGS


def hint_name(op: Op, hint: int, scope: int) -> str:
    """The value of gfx12's th; empty if it has no name."""
    if isa.is_atomic(op):
        kind, name = "ATOMIC", _ATOMIC_HINTS[hint]
    else:
        kind, name = ("STORE", _STORE_HINTS[hint]) if op.flags & ops.STORES else ("LOAD", _LOAD_HINTS[hint])
        if hint == 3 and scope == 3:
            name = "BYPASS"
    return f"TH_{kind}_{name}" if name else ""


def op_sel_bits(op: Op) -> list[int]:
    """Which bit of Inst.op_sel each entry of `op_sel:[...]` stands for."""
    if op.name.startswith("v_permlane"):
        return [0, 1]  # fetch inactive and bound control
    if op.flags & ops.SCALED:
        return [0, 1, 2]
    if op.flags & ops.PACKED:
        return list(range(isa.encoded_sources(op)))
    count = isa.encoded_sources(op)
    if op.flags & ops.COMPARE:
        return list(range(count))
    writes_a_byte = "_sr_fp8" in op.name or "_sr_bf8" in op.name or "_pk_fp4" in op.name
    return [*range(3 if writes_a_byte else count), 3]


def is_row_swap(op: Op) -> bool:
    """These spell the two bits of their op_sel as fi and bound_ctrl."""
    return len(op.dsts) == 2 and op.name.startswith("v_permlane")


def op_sel_name(op: Op, generation: int) -> str:
    """The modifier that stands for Inst.op_sel. All but op_sel itself take a number."""
    if op.name.startswith("v_swmmac"):
        return "index_key"
    return "byte_sel" if generation >= 12 and op.name in _BYTE_SELECTING else "op_sel"


def op_sel_of_number(op: Op, name: str, number: int) -> int:
    """Inst.op_sel, from the number that one of those other modifiers gives."""
    if name == "index_key":
        return number
    return number << 2 if op.flags & ops.TIED else number >> 1 | (number & 1) << 1


def reads_half(op: Op, index: int) -> bool:
    """The sources of 32 bits in the table that have 16 from gfx11."""
    return index == 2 if op.name.startswith("v_align") else op.name in ("v_cvt_pk_f32_fp8", "v_cvt_pk_f32_bf8")


def has_dst_sel(op: Op) -> bool:
    """Whether its SDWA form can write part of a register."""
    return not op.flags & ops.COMPARE and not op.name.endswith(("_f32_fp8", "_f32_bf8"))


def dual_mnemonic(op: Op, target: Target) -> str:
    return "v_dual_" + (isa.DUAL_HALVES[op.name][1] or isa.encoding(target, op).mnemonic[2:])


def matrix_last_modifier(op: Op, target: Target) -> str:
    """From gfx942, an MFMA on doubles has negations in place of blgp."""
    return "neg" if op.dsts[0].type == ops.F64 and target.has("scope_bits") else "blgp"

"""The instruction table, isa.tbl. A row is parsed when it is first asked for."""

from __future__ import annotations

import os
from typing import Final

import gfxc.target
from gfxc.target import op as ops
from gfxc.target.op import (
    ABSENT,
    COMMUTES,
    HAS_DPP,
    HAS_LONG,
    HAS_LONG_DPP,
    HAS_OP_SEL,
    HAS_SDWA,
    TAKES_AGPR,
    TAKES_INLINE,
    TAKES_LITERAL,
    TAKES_SGPR,
    TAKES_VGPR,
    VOP1,
    VOP3,
    VOP3P,
    VOPC,
    Encoding,
    Op,
    Slot,
)
from gfxc.target.processors import Target
from gfxc.target.registers import EXEC, VCC

# The processors that have the same instructions, under the table's name for them and in its order.
INSTRUCTION_SETS: Final = {
    "6": "gfx600 gfx601 gfx602",
    "7": "gfx700 gfx701 gfx702 gfx703 gfx704 gfx705",
    "8": "gfx803 gfx801 gfx802 gfx805 gfx810",
    "9": "gfx9-generic",
    "900": "gfx900 gfx902 gfx909 gfx90c",
    "904": "gfx904",
    "906": "gfx906",
    "908": "gfx908",
    "90a": "gfx90a",
    "94": "gfx9-4-generic",
    "942": "gfx942",
    "950": "gfx950",
    "10": "gfx1010 gfx1013 gfx10-1-generic",
    "1011": "gfx1011 gfx1012",
    "103": "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 gfx10-3-generic",
    "11": "gfx1100 gfx1101 gfx1102 gfx1103 gfx11-generic",
    "115": "gfx1150 gfx1151 gfx1152 gfx1153",
    "12": "gfx1200 gfx1201 gfx12-generic",
}
_SET_NUMBERS: Final = {name: number for number, name in enumerate(INSTRUCTION_SETS)}
_SET_OF: Final = {cpu: _SET_NUMBERS[name] for name, cpus in INSTRUCTION_SETS.items() for cpu in cpus.split()}

_UNITS: Final = {
    "salu": ops.SALU, "smem": ops.SMEM, "valu": ops.VALU, "matrix": ops.MATRIX, "ds": ops.DS, "buffer": ops.BUFFER,
    "flat": ops.FLAT, "global": ops.GLOBAL, "scratch": ops.SCRATCH, "control": ops.CONTROL,
}  # fmt: skip
_FLAGS: Final = {
    "reads_scc": ops.READS_SCC, "sets_scc": ops.WRITES_SCC, "reads_m0": ops.READS_M0, "sets_exec": ops.WRITES_EXEC,
    "reads_vcc": ops.READS_VCC, "commutes": COMMUTES, "tied": ops.TIED, "packed": ops.PACKED, "mixed": ops.MIXED,
    "transcendental": ops.TRANSCENDENTAL, "cross_lane": ops.CROSS_LANE, "loads": ops.LOADS, "stores": ops.STORES,
    "branch": ops.BRANCH, "ends_block": ops.ENDS_BLOCK, "call": ops.CALL, "effects": ops.SIDE_EFFECTS,
    "compare": ops.COMPARE, "dot": ops.DOT, "early_clobber": ops.EARLY_CLOBBER, "one_constant": ops.ONE_CONSTANT,
    "any_format": ops.ANY_FORMAT, "gds": ops.ALWAYS_GDS, "wave32": ops.WAVE32_ONLY, "wave64": ops.WAVE64_ONLY,
    "scaled": ops.SCALED,
}  # fmt: skip
_TYPES: Final = {
    "b16": (ops.B16, 1), "f16": (ops.F16, 1), "bf16": (ops.BF16, 1), "b32": (ops.B32, 1), "f32": (ops.F32, 1),
    "b64": (ops.B64, 2), "f64": (ops.F64, 2), "2b16": (ops.PK_B16, 1), "2f16": (ops.PK_F16, 1),
    "2bf16": (ops.PK_BF16, 1), "2f32": (ops.PK_F32, 2), "4f64": (ops.F64, 8), "mask": (ops.MASK, 0),
    "off": (ops.B32, 1), "": (ops.TUPLE, 0),
}  # fmt: skip
_FLOAT_TYPES: Final = [ops.F16, ops.BF16, ops.F32, ops.F64, ops.PK_F16, ops.PK_BF16, ops.PK_F32]
_CLASSES: Final = {
    "s": TAKES_SGPR,
    "v": TAKES_VGPR,
    "a": TAKES_AGPR,
    "x": TAKES_VGPR | TAKES_AGPR,
    "k": TAKES_LITERAL,
    "i": TAKES_SGPR | TAKES_INLINE,
    "c": TAKES_SGPR | TAKES_INLINE | TAKES_LITERAL,
    "w": TAKES_VGPR | TAKES_INLINE,
    "m": TAKES_VGPR | TAKES_AGPR | TAKES_INLINE,
    "n": TAKES_SGPR | TAKES_VGPR | TAKES_INLINE,
    "any": TAKES_SGPR | TAKES_VGPR | TAKES_INLINE | TAKES_LITERAL,
}
FORMATS: Final = ["-", "sop1", "sop2", "sopk", "sopc", "sopp", "vop1", "vop2", "vopc", "vop3", "vop3p", "mem"]
ABILITIES: Final = "lsdDcopnherq"  # from op.HAS_LONG, bit by bit

# VOPD: the opcode and mnemonic of each half. Only opcodes below 16 can come first.
DUAL_HALVES: Final = {
    "v_fmac_f32": (0, "fmac_f32"), "v_fmaak_f32": (1, "fmaak_f32"), "v_fmamk_f32": (2, "fmamk_f32"),
    "v_mul_f32": (3, "mul_f32"), "v_add_f32": (4, "add_f32"), "v_sub_f32": (5, "sub_f32"),
    "v_subrev_f32": (6, "subrev_f32"), "v_mul_legacy_f32": (7, "mul_dx9_zero_f32"), "v_mov_b32": (8, "mov_b32"),
    "v_cndmask_b32": (9, "cndmask_b32"), "v_max_f32": (10, ""), "v_min_f32": (11, ""),
    "v_dot2c_f32_f16": (12, "dot2acc_f32_f16"), "v_dot2c_f32_bf16": (13, "dot2acc_f32_bf16"),
    "v_add_u32": (16, "add_nc_u32"), "v_lshlrev_b32": (17, "lshlrev_b32"), "v_and_b32": (18, "and_b32"),
}  # fmt: skip

# Parts of names that trade places when the first two sources do.
_REVERSALS: Final = [
    ("_sub_", "_subrev_"), ("_subb_", "_subbrev_"), ("_lshl_", "_lshlrev_"), ("_lshr_", "_lshrrev_"),
    ("_ashr_", "_ashrrev_"), ("_lt_", "_gt_"), ("_le_", "_ge_"), ("_nlt_", "_ngt_"), ("_nle_", "_nge_"),
]  # fmt: skip

TABLE_PATH: Final = os.path.join(gfxc.target.__path__[0], "isa.tbl")


def _read_rows() -> list[str]:
    with open(TABLE_PATH, "rb") as file:
        return [line for line in file.read().decode().split("\n") if line and not line.startswith("#")]


_ROWS: Final = _read_rows()
_IDS: Final = {row[: row.find(" ")]: number for number, row in enumerate(_ROWS)}
OP_COUNT: Final = len(_ROWS)

_ops: Final[dict[str, Op]] = {}
_slots: Final[dict[str, Slot]] = {}


def op(name: str) -> Op:
    """The instruction of that name. There is only ever one object for it."""
    return _ops.get(name) or _ops.setdefault(name, _parse_row(_IDS[name]))


def all_ops() -> list[Op]:
    return [op(name) for name in _IDS]


def ops_called(mnemonic: str) -> list[Op]:
    """The instructions that have this name, in the table or on some instruction set."""
    rows = [row for row in _ROWS if mnemonic in row and mnemonic in row.replace(",", " ").split()]
    return [op(row[: row.find(" ")]) for row in rows] if "_" in mnemonic and mnemonic not in _FLAGS else []


def _parse_row(number: int) -> Op:
    name, operands, properties, encodings = _ROWS[number].split("|")
    words = properties.split()
    unit = _UNITS[words[0]]
    flags = 0
    for word in words[1:]:
        flags |= _FLAGS[word]
    if unit == ops.VALU and ("vop1" in encodings or "vop2" in encodings or "vopc" in encodings):
        flags |= ops.SHORT_FORM
    if unit == ops.VALU or unit == ops.MATRIX:
        dst_class, src_class = "v.", "any."
    elif unit == ops.SALU or unit == ops.SMEM or unit == ops.CONTROL:
        dst_class, src_class = "s.", "c."
    else:
        dst_class = src_class = "x."
    operands, _, immediate = operands.partition("#")
    dsts, srcs = operands.split("=")
    row = Op(number, name.rstrip(), unit, flags, _parse_slots(dsts, dst_class), _parse_slots(srcs, src_class))
    row.immediate = immediate.rstrip()
    row.encodings = [None] * (2 * len(INSTRUCTION_SETS))
    return row


def _parse_slots(text: str, default_class: str) -> list[Slot]:
    slots = []
    for word in text.split():
        spelling = word if "." in word else default_class + word
        slots.append(_slots.get(spelling) or _slots.setdefault(spelling, _parse_slot(spelling)))
    return slots


def _parse_slot(spelling: str) -> Slot:
    register_class, name = spelling.split(".")
    element, _, count = name.partition("x")
    slot_type, dwords = _TYPES[element]
    takes = 0 if name == "off" else TAKES_SGPR if name == "mask" else _CLASSES[register_class]
    return Slot(slot_type, int(count) if count else dwords, takes)


def set_number(name: str) -> int:
    """An instruction set's place in the table's order."""
    return _SET_NUMBERS[name]


def variant(target: Target) -> int:
    """A number that is the same for targets with the same instructions: an instruction set and a wave size."""
    return 2 * _SET_OF[target.name] + target.mask_dwords - 1


def is_atomic(op: Op) -> bool:
    """Whether one opcode serves with and without a result, which is so of atomics outside LDS."""
    return op.flags & ops.LOADS != 0 and op.flags & ops.STORES != 0 and op.unit != ops.DS


def encoding(target: Target, op: Op) -> Encoding:
    """The instruction as the target has it; its format is ABSENT if it does not."""
    return variant_encoding(variant(target), op)


def variant_encoding(variant: int, op: Op) -> Encoding:
    found = op.encodings[variant]
    if found is None:
        found = op.encodings[variant] = _parse_encoding(variant, op)
    return found


def _parse_encoding(variant: int, op: Op) -> Encoding:
    mnemonic = op.name
    current = ["", "-"]
    for entry in _ROWS[op.id].split("|")[3].split(","):
        words = entry.split()
        if _SET_NUMBERS[words[0]] > variant >> 1:
            break
        current = words
        if len(words) > 4:
            mnemonic = words[4]
    if current[1] == "-" or op.flags & (ops.WAVE32_ONLY if variant & 1 else ops.WAVE64_ONLY):
        return Encoding(ABSENT, 0, 0, op.name)
    abilities = 0
    for letter in current[3].strip("-") if len(current) > 3 else "":
        abilities |= 1 << ABILITIES.find(letter)
    return Encoding(FORMATS.index(current[1]), int(current[2]), abilities, mnemonic)


def has(target: Target, op: Op) -> bool:
    return encoding(target, op).format != ABSENT


def has_short_form(target: Target, op: Op) -> bool:
    """Whether it has a VOP1, VOP2 or VOPC encoding."""
    return VOP1 <= encoding(target, op).format <= VOPC


def has_long_form(target: Target, op: Op) -> bool:
    """Whether it has a VOP3 or VOP3P encoding."""
    found = encoding(target, op)
    return found.format == VOP3 or found.format == VOP3P or found.abilities & HAS_LONG != 0


def has_sdwa(target: Target, op: Op) -> bool:
    return encoding(target, op).abilities & HAS_SDWA != 0


def has_dpp(target: Target, op: Op) -> bool:
    return encoding(target, op).abilities & (HAS_DPP | HAS_LONG_DPP) != 0


def takes_op_sel(target: Target, op: Op) -> bool:
    return encoding(target, op).abilities & HAS_OP_SEL != 0


def reversed_op(original: Op) -> Op | None:
    """The instruction that does the same with the first two sources swapped. A target may lack it."""
    if original.flags & COMMUTES:
        return original
    name = original.name
    if name.startswith("s_cmpk"):
        return None
    for one, other in _REVERSALS:
        swapped = name.replace(one, other) if one in name else name.replace(other, one)
        if swapped != name and swapped in _IDS:
            return op(swapped)
    return None


def has_carry_out(op: Op) -> bool:
    """Whether a mask is its second destination. In VOP3 that takes the place of abs and op_sel."""
    return len(op.dsts) == 2 and op.dsts[1].type == ops.MASK


def encoded_sources(op: Op) -> int:
    """How many of an ALU instruction's sources are written out: all but a tied one and v_div_fmas's VCC."""
    count = len(op.srcs)
    return count - 1 if count and op.flags & (ops.TIED | ops.READS_VCC) else count


def negatable_sources(op: Op) -> int:
    """A bit for each source that takes neg, where the instruction has HAS_NEG."""
    floats = values = 0
    for index in range(encoded_sources(op)):
        slot_type = op.srcs[index].type
        if slot_type != ops.MASK:
            values |= 1 << index
        if slot_type in _FLOAT_TYPES:
            floats |= 1 << index
    return floats if floats and not op.flags & ops.PACKED else values


def implied_mask(op: Op, generation: int) -> int:
    """The register that a short form's mask goes to."""
    return EXEC if op.flags & ops.WRITES_EXEC and generation >= 10 else VCC

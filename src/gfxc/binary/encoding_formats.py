"""Where each generation puts the fields of an instruction. The encoder and the decoder both read this."""

from __future__ import annotations

from typing import Final

from gfxc.machine.inst import ADDR64, DLC, GDS, GLC, HINT_SHIFT, IDXEN, OFFEN, SC1, SCOPE_SHIFT, SLC, TO_LDS
from gfxc.target import isa
from gfxc.target import registers as reg
from gfxc.target.constants import is_inline
from gfxc.target.op import BUFFER, DS, FLAT, GLOBAL, SCRATCH, SMEM, VOP1, VOP2, Op
from gfxc.target.processors import Target

# The fixed bits of each ALU format
SOP2_BITS: Final = 0x80000000
SOPK_BITS: Final = 0xB0000000
SOP1_BITS: Final = 0xBE800000
SOPC_BITS: Final = 0xBF000000
SOPP_BITS: Final = 0xBF800000
VOPC_BITS: Final = 0x7C000000
VOP1_BITS: Final = 0x7E000000
VOPD_BITS: Final = 0xC8000000
SCALES_BITS: Final = 0xD3AC0000  # of the words before a scaled MFMA
USES_SCALES: Final = 1 << 3  # in its abid

# First sources that announce another dword
DPP8: Final = 233
DPP8_FETCHING_INACTIVE: Final = 234
SDWA: Final = 249
DPP16: Final = 250

HIGH_HALF: Final = 128  # in a short form's register field, from gfx11
NO_SCALAR_ADDRESS: Final = 0x7F  # on gfx9; on gfx10.3, no address of either kind

_FLAGS: Final = {
    "glc": GLC, "slc": SLC, "dlc": DLC, "sc1": SC1, "offen": OFFEN, "idxen": IDXEN, "addr64": ADDR64, "lds": TO_LDS,
    "gds": GDS, "scope0": 1 << SCOPE_SHIFT, "scope1": 2 << SCOPE_SHIFT, "th0": 1 << HINT_SHIFT,
    "th1": 2 << HINT_SHIFT, "th2": 4 << HINT_SHIFT,
}  # fmt: skip

# Memory formats, each from an instruction set on: the fixed bits of the first word, and each field's first bit.
# "opcode" and "offset" also give a width. A field holds "base" divided by the power of two in "scale".
_GFX12_POLICY: Final = " scope0=50 scope1=51 th0=52 th1=53 th2=54"
_SMEM: Final = " base=0 scale=1 dst=6 data=6 offset=32"
_DS: Final = " offset=0:16 address=32 data=40 data1=48 dst=56"
_BUFFER: Final = " offset=0:12 glc=14 address=32 data=40 dst=40 base=48 scale=2 soffset=56"
_GCN_BUFFER: Final = _BUFFER + " offen=12 idxen=13 lds=16"
_FLAT: Final = " opcode=18:7 address=32 data=40 dst=56"
_GFX9_FLAT: Final = _FLAT + " offset=0:13 segment=14 glc=16 slc=17 base=48"
_FORMATS: Final = {
    SMEM: [
        ("6", 0xC0000000, "opcode=22:5 base=9 scale=1 dst=15 offset=0:8"),
        ("8", 0xC0000000, "opcode=18:8 glc=16" + _SMEM + ":20"),
        ("9", 0xC0000000, "opcode=18:8 glc=16 soffset=57" + _SMEM + ":21"),
        ("10", 0xF4000000, "opcode=18:8 glc=16 dlc=14 soffset=57" + _SMEM + ":21"),
        ("11", 0xF4000000, "opcode=18:8 glc=14 dlc=13 soffset=57" + _SMEM + ":21"),
        ("12", 0xF4000000, "opcode=13:6 scope0=21 scope1=22 th0=23 th1=24 soffset=57" + _SMEM + ":24"),
    ],
    DS: [
        ("6", 0xD8000000, "opcode=18:8 gds=17" + _DS),
        ("8", 0xD8000000, "opcode=17:8 gds=16" + _DS),
        ("90a", 0xD8000000, "opcode=17:8 gds=16 acc=25" + _DS),
        ("10", 0xD8000000, "opcode=18:8 gds=17" + _DS),
        ("12", 0xD8000000, "opcode=18:8" + _DS),
    ],
    BUFFER: [
        ("6", 0xE0000000, "opcode=18:7 addr64=15 slc=54 tfe=55" + _GCN_BUFFER),
        ("8", 0xE0000000, "opcode=18:7 slc=17 tfe=55" + _GCN_BUFFER),
        ("90a", 0xE0000000, "opcode=18:7 slc=17 sc1=15 acc=55" + _GCN_BUFFER),
        ("10", 0xE0000000, "opcode=18:8 dlc=15 slc=54 tfe=55" + _GCN_BUFFER),
        ("11", 0xE0000000, "opcode=18:8 slc=12 dlc=13 tfe=53 offen=54 idxen=55" + _BUFFER),
        (
            "12",
            0xC4000000,
            "opcode=14:8 soffset=0 tfe=22 data=32 dst=32 base=41 one=55 offen=62 idxen=63 address=64 offset=72:23"
            + _GFX12_POLICY,
        ),
    ],
    FLAT: [
        ("6", 0xDC000000, "offset=0:0 glc=16 slc=17" + _FLAT),
        ("9", 0xDC000000, "lds=13" + _GFX9_FLAT),
        ("90a", 0xDC000000, "lds=13 sc1=25 acc=55" + _GFX9_FLAT),
        ("94", 0xDC000000, "has_address=13 sc1=25 acc=55" + _GFX9_FLAT),
        ("10", 0xDC000000, "offset=0:12 dlc=12 lds=13 segment=14 glc=16 slc=17 base=48" + _FLAT),
        ("11", 0xDC000000, "offset=0:13 dlc=13 glc=14 slc=15 segment=16 base=48 has_address=55" + _FLAT),
        (
            "12",
            0xEC000000,
            "opcode=14:8 base=0 segment=24 dst=32 has_address=49 data=55 address=64 offset=72:24" + _GFX12_POLICY,
        ),
    ],
}
SEGMENTS: Final = [FLAT, SCRATCH, GLOBAL]  # by the value of the segment field


class MemoryFormat:
    """The first bit of each field, counted through all of the words; -1 where there is no such field."""

    def __init__(self, fixed_bits: int, description: str) -> None:
        fields: dict[str, int] = {}
        widths: dict[str, int] = {}
        for word in description.split():
            name, place = word.split("=")
            first, _, width = place.partition(":")
            fields[name] = int(first)
            widths[name] = int(width or "1")
        self.fixed_bits = fixed_bits
        self.words = max(fields.values()) // 32 + 1
        self.opcode = fields["opcode"]
        self.opcode_width = widths["opcode"]
        self.offset = fields["offset"]
        self.offset_width = widths["offset"]
        self.dst = fields["dst"]
        self.address = fields.get("address", -1)
        self.has_address = fields.get("has_address", -1)
        self.base = fields.get("base", -1)
        self.base_scale = fields.get("scale", 0)
        self.soffset = fields.get("soffset", -1)
        self.data = fields.get("data", -1)
        self.data1 = fields.get("data1", -1)
        self.segment = fields.get("segment", -1)
        self.acc = fields.get("acc", -1)  # the data is in AGPRs
        self.tfe = fields.get("tfe", -1)  # not supported
        self.one = fields.get("one", -1)  # always set
        self.flags = [(bit, fields[name]) for name, bit in _FLAGS.items() if name in fields]  # of Inst.bits


class Formats:
    """The formats of one instruction set, at one wave size."""

    def __init__(self, target: Target) -> None:
        generation = target.generation
        self.variant = isa.variant(target)
        self.generation = generation
        self.mask_dwords = target.mask_dwords
        self.sgprs = target.sgprs
        self.true16 = target.has("true16")
        self.aligned_vgprs = target.has("aligned_vgprs")
        self.unified_agprs = target.has("unified_agprs")
        self.wide_loads_to_lds = target.has("large_lds")
        self.scope_bits = target.has("scope_bits")
        self.long_literal = target.has("vop3_literal")
        self.scalar_reads = 2 if target.has("two_constants") else 1
        self.scratch_without_address = self.variant >> 1 == isa.set_number("103")
        self.dpp_scalar = self.variant >> 1 >= isa.set_number("115")  # as the second source
        self.returning = 1 << HINT_SHIFT if generation >= 12 else GLC  # the flag of an atomic that has a result
        gcn3 = generation == 8 or generation == 9
        self.vop3_bits = 0xD0000000 if generation < 10 else 0xD4000000
        self.vop3_opcode = 17 if generation < 8 else 16
        self.vop3_clamp = 11 if generation < 8 else 15
        self.vop3p_bits = 0xD3800000 if gcn3 else 0xCC000000
        self.vop1_as_vop3 = 0x140 if gcn3 else 0x180
        self.smem = self._memory_format(SMEM)
        self.ds = self._memory_format(DS)
        self.buffer = self._memory_format(BUFFER)
        self.flat = self._memory_format(FLAT)
        self.scalar_codes = [_scalar_code(target, operand) for operand in range(reg.VGPR0)]  # -1: there is none

    def _memory_format(self, unit: int) -> MemoryFormat:
        _, fixed_bits, description = [row for row in _FORMATS[unit] if isa.set_number(row[0]) <= self.variant >> 1][-1]
        return MemoryFormat(fixed_bits, description)

    def code(self, operand: int) -> int:
        """An operand's nine bits. Where a field has eight, the instruction implies the register file."""
        return self.scalar_codes[operand] if operand < reg.VGPR0 else reg.VGPR0 | operand & 255

    def memory(self, unit: int) -> MemoryFormat:
        return self.smem if unit == SMEM else self.ds if unit == DS else self.buffer if unit == BUFFER else self.flat

    def long_opcode(self, format: int, opcode: int) -> int:
        """The VOP3 opcode of a vector instruction."""
        return opcode + (self.vop1_as_vop3 if format == VOP1 else 0x100 if format == VOP2 else 0)

    def offset_range(self, op: Op) -> tuple[int, int]:
        """The lowest and highest offset that a memory instruction's field can hold, in bytes."""
        unit = op.unit
        span = 1 << self.memory(unit).offset_width
        if unit == DS:
            return 0, 0 if op.name == "ds_nop" else span - 1
        if not op.srcs or span == 1:
            return 0, 0
        if unit == SMEM and self.generation < 8:
            return 0, 0xFFFFFFFC if self.generation == 7 else 4 * (span - 1)
        if unit == BUFFER or self.generation < 9:
            return 0, span - 1
        is_unsigned = op.srcs[0].dwords == 4 if unit == SMEM else unit == FLAT and self.generation < 12
        return 0 if is_unsigned else -(span >> 1), (span >> 1) - 1


def _scalar_code(target: Target, operand: int) -> int:
    generation = target.generation
    if operand < reg.VCC:
        return operand if operand < target.sgprs else -1
    if reg.TTMP0 <= operand < reg.M0:
        return operand if generation >= 9 else operand + 4 if operand < reg.TTMP0 + 12 else -1
    if operand == reg.M0 or operand == reg.NULL:
        return operand ^ 1 if generation >= 11 else operand if operand == reg.M0 or generation == 10 else -1
    if operand & ~1 == reg.FLAT_SCRATCH:
        return (operand & 1) + (104 if generation == 7 else 102) if 7 <= generation <= 9 else -1
    if operand & ~1 == reg.XNACK_MASK:
        return (operand & 1) + 104 if 8 <= generation <= 9 else -1
    if reg.SHARED_BASE <= operand <= reg.PRIVATE_LIMIT:
        return operand if target.has("aperture_registers") else -1
    if operand == reg.INLINE_INV_2PI:
        return operand if target.has("inv_2pi") else -1
    if operand == reg.VCCZ or operand == reg.EXECZ:
        return operand if generation < 11 else -1
    return operand if operand < reg.INLINE_ZERO or is_inline(operand) or operand in (reg.SCC, reg.LITERAL) else -1


_formats: Final[dict[int, Formats]] = {}


def formats_of(target: Target) -> Formats:
    variant = isa.variant(target)
    return _formats.get(variant) or _formats.setdefault(variant, Formats(target))

"""Processors and their features."""

from __future__ import annotations

from typing import Final

from gfxc.errors import Error

# What each generation has. Whether an instruction exists is the instruction table's to say.
_BEFORE_GFX9: Final = "lds_needs_m0 scratch_descriptor trig_needs_fract "
_GFX6: Final = _BEFORE_GFX9 + "addr64 ds_offset_needs_sign div_scale_flag_bug fract_bug vccz_bug "
_GFX7: Final = _BEFORE_GFX9 + "addr64 flat vccz_bug "
_GFX8: Final = _BEFORE_GFX9 + "flat alu16 alu16_zeroes_high inv_2pi sdwa dpp "
_GFX9_ON: Final = "flat global alu16 inv_2pi dpp packed16 aperture_registers unaligned_lds "
_GFX9: Final = _GFX9_ON + "sdwa sdwa_scalar xnack "
_GCN5: Final = _GFX9 + "scratch_descriptor "
_CDNA2_ON: Final = _GFX9 + "sramecc agprs unified_agprs aligned_vgprs packed_ids fast_fma fast_f64 back_off_barrier "
_CDNA3: Final = _CDNA2_ON + "architected_scratch scope_bits forwarding_hazards kernarg_preload "
_RDNA_ALU: Final = "wave32 vop3_literal two_constants fast_fma null_register cmpx_to_exec_only "
_RDNA: Final = _GFX9_ON + _RDNA_ALU + "store_counter clauses "
_GFX10: Final = _RDNA + "sdwa sdwa_scalar scratch_descriptor back_off_barrier "
_GFX101: Final = _GFX10 + "xnack flat_offset_bug branch_3f_bug misaligned_lds_bug "
_GFX11_ON: Final = _RDNA + "architected_scratch packed_ids true16 dual_issue delay_alu back_off_barrier "
_GFX11: Final = _GFX11_ON + "scratch_swizzle_bug dual_interlock_bug "
_GFX110: Final = _GFX11 + "mad64_overlap_bug trap_nop_bug "
_GFX12: Final = _GFX11_ON + "split_counters split_barriers ids_in_ttmp scope_field "

# name: generation, ELF machine number, VGPRs per lane and their granule (RDNA: in wave32), most waves, features
PROCESSORS: Final[dict[str, tuple[int, int, int, int, int, str]]] = {
    "gfx600": (6, 0x20, 256, 4, 10, _GFX6 + "fast_fma fast_f64"),
    "gfx601": (6, 0x21, 256, 4, 10, _GFX6),
    "gfx602": (6, 0x3A, 256, 4, 10, _GFX6),
    "gfx700": (7, 0x22, 256, 4, 10, _GFX7),
    "gfx701": (7, 0x23, 256, 4, 10, _GFX7 + "fast_fma fast_f64"),
    "gfx702": (7, 0x24, 256, 4, 10, _GFX7 + "fast_fma"),
    "gfx703": (7, 0x25, 256, 4, 10, _GFX7),
    "gfx704": (7, 0x26, 256, 4, 10, _GFX7),
    "gfx705": (7, 0x3B, 256, 4, 10, _GFX7),
    "gfx801": (8, 0x28, 256, 4, 10, _GFX8 + "xnack fast_fma fast_f64"),
    "gfx802": (8, 0x29, 256, 4, 10, _GFX8 + "sgpr_init_bug"),
    "gfx803": (8, 0x2A, 256, 4, 10, _GFX8),
    "gfx805": (8, 0x3C, 256, 4, 10, _GFX8 + "sgpr_init_bug"),
    "gfx810": (8, 0x2B, 256, 4, 10, _GFX8 + "xnack early_packed_d16"),
    "gfx900": (9, 0x2C, 256, 4, 10, _GCN5 + "fast_fma"),
    "gfx902": (9, 0x2D, 256, 4, 10, _GCN5 + "fast_fma"),
    "gfx904": (9, 0x2E, 256, 4, 10, _GCN5 + "fast_fma"),
    "gfx906": (9, 0x2F, 256, 4, 10, _GCN5 + "fast_fma fast_f64 sramecc"),
    "gfx908": (9, 0x30, 256, 4, 10, _GCN5 + "fast_fma fast_f64 sramecc agprs"),
    "gfx909": (9, 0x31, 256, 4, 10, _GCN5 + "fast_fma"),
    "gfx90a": (9, 0x3F, 512, 8, 8, _CDNA2_ON + "scratch_descriptor kernarg_preload"),
    "gfx90c": (9, 0x32, 256, 4, 10, _GCN5 + "fast_fma"),
    "gfx942": (9, 0x4C, 512, 8, 8, _CDNA3),
    "gfx950": (9, 0x4F, 512, 8, 8, _CDNA3 + "large_lds"),
    "gfx1010": (10, 0x33, 1024, 8, 20, _GFX101),
    "gfx1011": (10, 0x34, 1024, 8, 20, _GFX101),
    "gfx1012": (10, 0x35, 1024, 8, 20, _GFX101),
    "gfx1013": (10, 0x42, 1024, 8, 20, _GFX101),
    "gfx1030": (10, 0x36, 1024, 16, 16, _GFX10),
    "gfx1031": (10, 0x37, 1024, 16, 16, _GFX10),
    "gfx1032": (10, 0x38, 1024, 16, 16, _GFX10),
    "gfx1033": (10, 0x39, 1024, 16, 16, _GFX10),
    "gfx1034": (10, 0x3E, 1024, 16, 16, _GFX10),
    "gfx1035": (10, 0x3D, 1024, 16, 16, _GFX10),
    "gfx1036": (10, 0x45, 1024, 16, 16, _GFX10),
    "gfx1100": (11, 0x41, 1536, 24, 16, _GFX110 + "user_sgpr_init_bug"),
    "gfx1101": (11, 0x46, 1536, 24, 16, _GFX110),
    "gfx1102": (11, 0x47, 1024, 16, 16, _GFX110 + "user_sgpr_init_bug"),
    "gfx1103": (11, 0x44, 1024, 16, 16, _GFX110),
    "gfx1150": (11, 0x43, 1024, 16, 16, _GFX11),
    "gfx1151": (11, 0x4A, 1536, 24, 16, _GFX11),
    "gfx1152": (11, 0x55, 1024, 16, 16, _GFX11),
    "gfx1153": (11, 0x58, 1024, 16, 16, _GFX11),
    "gfx1200": (12, 0x48, 1536, 24, 16, _GFX12),
    "gfx1201": (12, 0x4E, 1536, 24, 16, _GFX12),
    "gfx9-generic": (9, 0x51, 256, 4, 10, _GCN5 + "fast_fma generic"),
    "gfx9-4-generic": (9, 0x5F, 512, 8, 8, _CDNA3 + "generic"),
    "gfx10-1-generic": (10, 0x52, 1024, 8, 20, _GFX101 + "generic"),
    "gfx10-3-generic": (10, 0x53, 1024, 16, 16, _GFX10 + "generic"),
    "gfx11-generic": (11, 0x54, 1024, 16, 16, _GFX110 + "user_sgpr_init_bug generic"),
    "gfx12-generic": (12, 0x59, 1536, 24, 16, _GFX12 + "generic"),
}

ALIASES: Final = {
    "tahiti": "gfx600", "pitcairn": "gfx601", "verde": "gfx601", "hainan": "gfx602", "oland": "gfx602",
    "kaveri": "gfx700", "hawaii": "gfx701", "kabini": "gfx703", "mullins": "gfx703", "bonaire": "gfx704",
    "carrizo": "gfx801", "iceland": "gfx802", "tonga": "gfx802", "fiji": "gfx803", "polaris10": "gfx803",
    "polaris11": "gfx803", "tongapro": "gfx805", "stoney": "gfx810",
}  # fmt: skip

# Settings of xnack and sramecc, numbered as in the ELF header.
UNSUPPORTED: Final = 0
ANY: Final = 1
OFF: Final = 2
ON: Final = 3


def suggestion(name: str, known: list[str]) -> str:
    """The end of a message about a misspelt name."""
    from difflib import get_close_matches

    nearest = get_close_matches(name[:64].lower(), known, 1)
    return f"; did you mean '{nearest[0]}'?" if nearest else ""


class Target:
    """A processor with the settings that code is made for. Not changed once made."""

    def __init__(self, name: str, wave_size: int = 0, triple: str = "amdgcn-amd-amdhsa") -> None:
        name = ALIASES.get(name, name)
        if name not in PROCESSORS:
            raise Error(f"unknown processor '{name}'{suggestion(name, [*PROCESSORS, *ALIASES])}")
        generation, elf_machine, vgpr_pool, vgpr_granule, max_waves, features = PROCESSORS[name]
        self.name = name
        self.generation = generation
        self.elf_machine = elf_machine
        self.features = set(features.split())
        self.triple = triple
        self.is_hsa = "amdhsa" in triple
        self.code_object_version = 6
        self.wave_size = wave_size or (32 if self.has("wave32") else 64)
        self.mask_dwords = self.wave_size // 32
        self.xnack = ANY if self.has("xnack") else UNSUPPORTED
        self.sramecc = ANY if self.has("sramecc") else UNSUPPORTED
        self.cu_mode = not self.has("wave32")  # RDNA spreads a workgroup over two compute units by default
        self.tgsplit = False
        self.mixes_wave_sizes = False  # each kernel has the one that it asks for
        halving = 2 if self.has("wave32") and self.wave_size == 64 else 1
        self.vgpr_pool = vgpr_pool // halving
        self.vgpr_granule = vgpr_granule // halving
        self.max_waves = max_waves
        self.sgprs = 104 if generation < 8 else 102 if generation < 10 else 106  # addressable
        self.lds_size = 32768 if generation == 6 else 163840 if self.has("large_lds") else 65536

    def __getnewargs__(self) -> tuple[str]:
        """Unpickling a class that mypyc has compiled calls __init__."""
        return (self.name,)

    def with_other_wave_size(self) -> Target:
        other = Target(self.name, 96 - self.wave_size, self.triple)
        other.features = self.features
        other.code_object_version = self.code_object_version
        other.xnack = self.xnack
        other.cu_mode = self.cu_mode
        return other

    def has(self, feature: str) -> bool:
        return feature in self.features

    @property
    def id(self) -> str:
        """The target id, such as gfx90a:sramecc+:xnack-."""
        text = self.name
        for feature, setting in (("sramecc", self.sramecc), ("xnack", self.xnack)):
            if setting == ON or setting == OFF:
                text += f":{feature}{'+' if setting == ON else '-'}"
        return text

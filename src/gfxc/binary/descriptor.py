"""The kernel descriptor: 64 bytes that tell the hardware how to start a kernel.

Its settings are a dictionary, keyed by the names of the `.amdhsa_` directives without that prefix.
"""

from __future__ import annotations

import struct
from typing import Final

from gfxc.binary import program as inputs
from gfxc.binary.program import Kernel, Usage
from gfxc.target.occupancy import divide_up, total_sgprs, total_vgprs
from gfxc.target.processors import Target

SIZE: Final = 64
ENTRY_OFFSET: Final = 16  # where the distance from the descriptor to the code lies
_WORDS: Final = struct.Struct("<16I")

# The descriptor's 32-bit words
_RSRC3: Final = 11
_RSRC1: Final = 12
_RSRC2: Final = 13
_PROPERTIES: Final = 14
_UNSTORED: Final = -1


class Field:
    """It exists from generation `first` to `last`, on processors that have `feature`, if one is named."""

    def __init__(
        self, name: str, word: int, shift: int, width: int, first: int = 6, last: int = 12, feature: str = ""
    ) -> None:
        self.name = name
        self.word = word
        self.shift = shift
        self.mask = (1 << width) - 1
        self.first = first
        self.last = last
        self.feature = feature

    def exists(self, target: Target) -> bool:
        return self.first <= target.generation <= self.last and (not self.feature or target.has(self.feature))


# In the order in which llc prints them. Register counts are stored in granules: see `_granules`.
FIELDS: Final = [
    Field("group_segment_fixed_size", 0, 0, 32),
    Field("private_segment_fixed_size", 1, 0, 32),
    Field("kernarg_size", 2, 0, 32),
    Field("user_sgpr_count", _RSRC2, 1, 5),
    Field("user_sgpr_private_segment_buffer", _PROPERTIES, 0, 1, feature="scratch_descriptor"),
    Field("user_sgpr_dispatch_ptr", _PROPERTIES, 1, 1),
    Field("user_sgpr_queue_ptr", _PROPERTIES, 2, 1),
    Field("user_sgpr_kernarg_segment_ptr", _PROPERTIES, 3, 1),
    Field("user_sgpr_dispatch_id", _PROPERTIES, 4, 1),
    Field("user_sgpr_flat_scratch_init", _PROPERTIES, 5, 1, feature="scratch_descriptor"),
    Field("user_sgpr_kernarg_preload_length", _PROPERTIES, 16, 7, feature="kernarg_preload"),
    Field("user_sgpr_kernarg_preload_offset", _PROPERTIES, 23, 9, feature="kernarg_preload"),
    Field("user_sgpr_private_segment_size", _PROPERTIES, 6, 1),
    Field("wavefront_size32", _PROPERTIES, 10, 1, first=10),
    Field("uses_dynamic_stack", _PROPERTIES, 11, 1),
    Field("system_sgpr_private_segment_wavefront_offset", _RSRC2, 0, 1, feature="scratch_descriptor"),
    Field("enable_private_segment", _RSRC2, 0, 1, feature="architected_scratch"),
    Field("system_sgpr_workgroup_id_x", _RSRC2, 7, 1),
    Field("system_sgpr_workgroup_id_y", _RSRC2, 8, 1),
    Field("system_sgpr_workgroup_id_z", _RSRC2, 9, 1),
    Field("system_sgpr_workgroup_info", _RSRC2, 10, 1),
    Field("system_vgpr_workitem_id", _RSRC2, 11, 2),
    Field("next_free_vgpr", _RSRC1, 0, 6),
    Field("next_free_sgpr", _RSRC1, 6, 4),
    Field("accum_offset", _RSRC3, 0, 6, feature="unified_agprs"),
    Field("reserve_vcc", _UNSTORED, 0, 1),
    Field("reserve_flat_scratch", _UNSTORED, 0, 1, first=7, feature="scratch_descriptor"),
    Field("float_round_mode_32", _RSRC1, 12, 2),
    Field("float_round_mode_16_64", _RSRC1, 14, 2),
    Field("float_denorm_mode_32", _RSRC1, 16, 2),
    Field("float_denorm_mode_16_64", _RSRC1, 18, 2),
    Field("dx10_clamp", _RSRC1, 21, 1, last=11),
    Field("ieee_mode", _RSRC1, 23, 1, last=11),
    Field("fp16_overflow", _RSRC1, 26, 1, first=9),
    Field("tg_split", _RSRC3, 16, 1, feature="unified_agprs"),
    Field("workgroup_processor_mode", _RSRC1, 29, 1, first=10),
    Field("memory_ordered", _RSRC1, 30, 1, first=10),
    Field("forward_progress", _RSRC1, 31, 1, first=10),
    Field("shared_vgpr_count", _RSRC3, 0, 4, first=10, last=11),
    Field("inst_pref_size", _RSRC3, 4, 6, first=11, last=11),
    Field("inst_pref_size", _RSRC3, 4, 8, first=12),
    Field("round_robin_scheduling", _RSRC1, 21, 1, first=12),
    Field("exception_fp_ieee_invalid_op", _RSRC2, 24, 1),
    Field("exception_fp_denorm_src", _RSRC2, 25, 1),
    Field("exception_fp_ieee_div_zero", _RSRC2, 26, 1),
    Field("exception_fp_ieee_overflow", _RSRC2, 27, 1),
    Field("exception_fp_ieee_underflow", _RSRC2, 28, 1),
    Field("exception_fp_ieee_inexact", _RSRC2, 29, 1),
    Field("exception_int_div_zero", _RSRC2, 30, 1),
]

# Each of Kernel.inputs in register order, with the setting that enables it and the SGPRs that it takes.
USER_INPUTS: Final = [
    (inputs.PRIVATE_SEGMENT_BUFFER, "user_sgpr_private_segment_buffer", 4),
    (inputs.DISPATCH_PTR, "user_sgpr_dispatch_ptr", 2),
    (inputs.QUEUE_PTR, "user_sgpr_queue_ptr", 2),
    (inputs.KERNARG_PTR, "user_sgpr_kernarg_segment_ptr", 2),
    (inputs.DISPATCH_ID, "user_sgpr_dispatch_id", 2),
    (inputs.FLAT_SCRATCH_INIT, "user_sgpr_flat_scratch_init", 2),
    (inputs.PRIVATE_SEGMENT_SIZE, "user_sgpr_private_segment_size", 1),
]
SYSTEM_INPUTS: Final = [
    (inputs.WORKGROUP_ID_X, "system_sgpr_workgroup_id_x", 1),
    (inputs.WORKGROUP_ID_Y, "system_sgpr_workgroup_id_y", 1),
    (inputs.WORKGROUP_ID_Z, "system_sgpr_workgroup_id_z", 1),
    (inputs.WORKGROUP_INFO, "system_sgpr_workgroup_info", 1),
]


def _sgprs_taken(enabled: int, table: list[tuple[int, str, int]]) -> int:
    count = 0
    for flag, _, size in table:
        if enabled & flag:
            count += size
    return count


def user_sgpr_count(kernel: Kernel, target: Target) -> int:
    count = _sgprs_taken(kernel.inputs, USER_INPUTS) + kernel.preloaded_kernargs
    if target.wave_size == 32 and target.has("user_sgpr_init_bug"):
        return max(count, 16 - _sgprs_taken(kernel.inputs, SYSTEM_INPUTS))
    return count


def input_sgpr(kernel: Kernel, target: Target, flag: int) -> int:
    """The first SGPR of one of `kernel.inputs`, once they are all known. With ids_in_ttmp, workgroup ids take none."""
    before = kernel.inputs & (flag - 1)
    if flag < inputs.WORKGROUP_ID_X:
        return _sgprs_taken(before, USER_INPUTS)
    if target.has("ids_in_ttmp"):
        return user_sgpr_count(kernel, target)
    return user_sgpr_count(kernel, target) + _sgprs_taken(before, SYSTEM_INPUTS)


def kernel_settings(kernel: Kernel, usage: Usage, target: Target, code_size: int) -> dict[str, int]:
    """Settings that are left out are 0, and those that the target lacks are ignored."""
    uses_scratch = int(kernel.inputs & inputs.SCRATCH_WAVE_OFFSET != 0 or usage.scratch > 0 or usage.dynamic_stack)
    settings = {
        "group_segment_fixed_size": kernel.lds,
        "private_segment_fixed_size": usage.scratch,
        "kernarg_size": kernel.kernarg_size,
        "user_sgpr_count": user_sgpr_count(kernel, target),
        "user_sgpr_kernarg_preload_length": kernel.preloaded_kernargs,
        "wavefront_size32": int(target.wave_size == 32),
        "uses_dynamic_stack": int(usage.dynamic_stack),
        "system_sgpr_private_segment_wavefront_offset": uses_scratch,
        "enable_private_segment": uses_scratch,
        "system_vgpr_workitem_id": max(kernel.workitem_ids - 1, 0),
        "next_free_vgpr": total_vgprs(target, max(usage.vgprs, 1), usage.agprs),
        "next_free_sgpr": usage.sgprs,
        "accum_offset": divide_up(max(usage.vgprs, 1), 4) * 4,
        "reserve_vcc": int(usage.uses_vcc),
        "reserve_flat_scratch": int(usage.uses_flat_scratch),
        "float_denorm_mode_32": kernel.denormals_f32,
        "float_denorm_mode_16_64": kernel.denormals_f16_f64,
        "dx10_clamp": int(kernel.dx10_clamp),
        "ieee_mode": int(kernel.ieee_mode),
        "tg_split": int(target.tgsplit),
        "workgroup_processor_mode": int(not target.cu_mode),
        "memory_ordered": 1,
        "forward_progress": 1,
        "inst_pref_size": min(divide_up(code_size, 128), 63 if target.generation < 12 else 255),
    }
    for flag, name, _ in USER_INPUTS + SYSTEM_INPUTS:
        if kernel.inputs & flag:
            settings[name] = 1
    return settings


def _vgpr_granule(target: Target, wave32: bool) -> int:
    return 8 if wave32 or target.has("unified_agprs") else 4


def _granules(count: int, granule: int) -> int:
    return divide_up(max(count, 1), granule) - 1


def _words(settings: dict[str, int], target: Target) -> list[int]:
    sgprs = total_sgprs(
        target, settings["next_free_sgpr"], settings["reserve_vcc"] != 0, settings["reserve_flat_scratch"] != 0
    )
    stored = settings.copy()
    stored["next_free_vgpr"] = _granules(settings["next_free_vgpr"], _vgpr_granule(target, target.wave_size == 32))
    stored["next_free_sgpr"] = _granules(sgprs, 8) if target.generation < 10 else 0
    stored["accum_offset"] = _granules(settings["accum_offset"], 4)
    words = [0] * 16
    for field in FIELDS:
        value = stored.get(field.name, 0)
        if value and field.word != _UNSTORED and field.exists(target):
            assert 0 <= value <= field.mask, field.name
            words[field.word] |= value << field.shift
    return words


def pack(settings: dict[str, int], target: Target) -> bytes:
    """The descriptor, with the distance to the code left for a relocation to fill in."""
    return _WORDS.pack(*_words(settings, target))


def unpack(descriptor: bytes, target: Target) -> dict[str, int]:
    """Every stored setting that the target has, and "kernel_code_entry_byte_offset".

    Register counts come back as declared: rounded up, and with `extra_sgprs` included before gfx10.
    """
    words: tuple[int, ...] = _WORDS.unpack(descriptor)
    settings = {
        field.name: words[field.word] >> field.shift & field.mask
        for field in FIELDS
        if field.word != _UNSTORED and field.exists(target)
    }
    granule = _vgpr_granule(target, settings.get("wavefront_size32", 0) != 0)
    settings["next_free_vgpr"] = (settings["next_free_vgpr"] + 1) * granule
    settings["next_free_sgpr"] = (settings["next_free_sgpr"] + 1) * 8 if target.generation < 10 else target.sgprs
    if "accum_offset" in settings:
        settings["accum_offset"] = (settings["accum_offset"] + 1) * 4
    settings["kernel_code_entry_byte_offset"] = struct.unpack_from("<q", descriptor, ENTRY_OFFSET)[0]
    return settings


def config_words(kernel: Kernel | None, usage: Usage, target: Target) -> list[int]:
    """What stands for the descriptor without HSA: a function's register and value pairs in .AMDGPU.config."""
    rsrc1 = rsrc2 = scratch_granules = 0
    if kernel is not None:
        words = _words(kernel_settings(kernel, usage, target, 0), target)
        lds_granule = 256 if target.generation == 6 else 1280 if target.has("large_lds") else 512
        rsrc1 = words[_RSRC1]
        rsrc2 = words[_RSRC2] | divide_up(kernel.lds, lds_granule) << 15
        scratch_granules = divide_up(usage.scratch * target.wave_size, 1024 if target.generation < 11 else 256)
    return [0xB848, rsrc1, 0xB84C, rsrc2, 0xB860, scratch_granules << 12, 4, usage.sgpr_spills, 8, usage.vgpr_spills]

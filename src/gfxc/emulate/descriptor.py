"""What a kernel asks of the hardware: its descriptor, or outside HSA its register settings."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field
from typing import Any

from gfxc.emulate.faults import Unsupported
from gfxc.emulate.loader import CodeObject
from gfxc.errors import Error
from gfxc.target.processors import Target

DYNAMIC_STACK = 16384  # bytes a lane for a kernel whose stack has no known bound
ALL_SGPRS = 128  # enough for the numbered registers and those that the hardware puts above them

# The user SGPRs in order: the bit of each in the descriptor's code properties is its index.
USER_SGPRS = ("scratch_resource", "packet", "queue", "kernarg", "dispatch_id", "flat_scratch", "scratch_size")
_WAVE32 = 1 << 10
_USES_DYNAMIC_STACK = 1 << 11

# The registers that .AMDGPU.config sets for a kernel.
_RSRC1 = 0xB848
_RSRC2 = 0xB84C
_TMPRING_SIZE = 0xB860
_SPILLED_VGPRS = 8  # the last entry of each function, kernel or not


@dataclass
class Descriptor:
    name: str
    target: Target
    entry: int
    vgprs: int
    agprs: int
    sgprs: int
    mode: int
    scratch: int = 0  # bytes a lane
    lds: int = 0
    rsrc2: int = 0
    user_sgprs: list[str] = field(default_factory=list)
    preload: range = range(0)  # dwords of the arguments
    kernarg_size: int = 0
    metadata: dict[str, Any] = field(default_factory=dict)

    @property
    def arguments(self) -> list[dict[str, Any]]:
        return list(self.metadata.get(".args", []))


def bits(value: int, low: int, count: int) -> int:
    return value >> low & ((1 << count) - 1)


def with_wave_size(target: Target, wave_size: int) -> Target:
    return Target(target.name, wave_size, target.triple)


def kernel_names(code: CodeObject) -> list[str]:
    if code.target.is_hsa:
        return [name.removesuffix(".kd") for name in code.symbols if name.endswith(".kd")]
    return list(_settings(code))


def read_descriptor(code: CodeObject, kernel: str) -> Descriptor:
    kernels = kernel_names(code)
    if kernel not in kernels:
        raise Error(f"there is no kernel '{kernel}'; the code has {', '.join(kernels) or 'none'}", code.file)
    if not code.target.is_hsa:
        return _from_settings(code, kernel)
    address = code.symbol(kernel + ".kd").address
    lds, scratch, kernarg_size, entry, rsrc3, rsrc1, rsrc2, properties, preload = struct.unpack(
        "<III4xq20xIIIHH4x", code.memory.view(address, 64).tobytes()
    )
    target = with_wave_size(code.target, 32 if properties & _WAVE32 and code.target.has("wave32") else 64)
    descriptor = _from_registers(kernel, target, address + entry, rsrc1, rsrc2, rsrc3)
    descriptor.lds = lds
    descriptor.scratch = scratch + (DYNAMIC_STACK if properties & _USES_DYNAMIC_STACK else 0)
    descriptor.kernarg_size = kernarg_size
    descriptor.metadata = code.metadata.get(kernel, {})
    descriptor.user_sgprs = [name for bit, name in enumerate(USER_SGPRS) if properties >> bit & 1]
    if bits(preload, 0, 7) and target.has("kernarg_preload"):
        descriptor.preload = range(preload >> 7, (preload >> 7) + bits(preload, 0, 7))
        descriptor.entry += 256  # past the code that loads the arguments where the firmware does not
    return descriptor


def _from_registers(name: str, target: Target, entry: int, rsrc1: int, rsrc2: int, rsrc3: int) -> Descriptor:
    granule = 8 if target.has("unified_agprs") or target.wave_size == 32 else 4
    vgprs = (bits(rsrc1, 0, 6) + 1) * granule
    agprs = vgprs if target.has("agprs") else 0
    if target.has("unified_agprs"):
        first_agpr = min((bits(rsrc3, 0, 6) + 1) * 4, vgprs)
        vgprs, agprs = first_agpr, vgprs - first_agpr
    sgprs = ALL_SGPRS if target.generation >= 10 else (bits(rsrc1, 6, 4) + 1) * 8
    mode = bits(rsrc1, 12, 8) | bits(rsrc1, 21, 1) << 8 | bits(rsrc1, 23, 1) << 9 | bits(rsrc1, 26, 1) << 23
    return Descriptor(name, target, entry, min(vgprs, 256), min(agprs, 256), sgprs, mode, rsrc2=rsrc2)


def _settings(code: CodeObject) -> dict[str, dict[int, int]]:
    """.AMDGPU.config has a list of (register, value) for each function, in the order of their code."""
    records: list[dict[int, int]] = [{}]
    for register, value in struct.iter_unpack("<II", code.config[: len(code.config) // 8 * 8]):
        records[-1][register] = value
        if register == _SPILLED_VGPRS:
            records.append({})
    names: dict[int, list[str]] = {}
    for name, symbol in code.symbols.items():
        if symbol.is_function and symbol.size:
            names.setdefault(symbol.address, []).append(name)
    pairs = zip(sorted(names), records, strict=False)
    return {name: record for address, record in pairs if _RSRC1 in record for name in names[address]}


def _from_settings(code: CodeObject, kernel: str) -> Descriptor:
    settings = _settings(code)[kernel]
    target, rsrc2 = code.target, settings.get(_RSRC2, 0)
    if target.has("unified_agprs"):
        raise Unsupported("outside HSA a code object does not say where its accumulator registers start", code.file)
    descriptor = _from_registers(kernel, target, code.symbol(kernel).address, settings[_RSRC1], rsrc2, 0)
    descriptor.lds = bits(rsrc2, 15, 9) * (256 if target.generation == 6 else 512)
    scratch_granule = 256 if target.generation >= 11 else 1024
    descriptor.scratch = (settings.get(_TMPRING_SIZE, 0) >> 12) * scratch_granule // target.wave_size
    # Only the number of user SGPRs is recorded, and the arguments' address is the only one that code may use.
    descriptor.user_sgprs = ["kernarg"] * (bits(rsrc2, 1, 5) // 2)
    return descriptor

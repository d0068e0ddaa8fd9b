"""What a function's attributes and metadata say about the size of its workgroups."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.values import Function, Metadata

MAX_WORKGROUP_SIZE: Final = 1024


def workgroup_limits(function: Function) -> tuple[int, int, int, int]:
    """The most work-items in x, y and z, and in all."""
    required = required_size(function)
    if required:
        return required[0], required[1], required[2], required[0] * required[1] * required[2]
    most = flat_size_range(function)[1]
    return most, most, most, most


def required_size(function: Function) -> list[int]:
    """Empty unless it is a size that a workgroup can have."""
    size = metadata_integers(function.attached("reqd_work_group_size"))
    return size if len(size) == 3 and 1 <= size[0] * size[1] * size[2] <= MAX_WORKGROUP_SIZE else []


def flat_size_range(function: Function) -> tuple[int, int]:
    """As in LLVM, a range that makes no sense counts as none."""
    stated = function.attributes.integers("amdgpu-flat-work-group-size")
    if len(stated) == 2 and 1 <= stated[0] <= stated[1] <= MAX_WORKGROUP_SIZE:
        return stated[0], stated[1]
    return 1, MAX_WORKGROUP_SIZE


def metadata_integers(node: Metadata | None) -> list[int]:
    numbers: list[int] = []
    if node is not None:
        for item in node.items:
            if item is None or item.value is None or item.value.op != ir.CONST_INT:
                return []
            numbers.append(item.value.imm & 0xFFFFFFFF)
    return numbers

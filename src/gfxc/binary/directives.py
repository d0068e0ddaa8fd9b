"""Assembly directives that start a section or hold its data."""

from __future__ import annotations

import struct
from typing import Final

from gfxc.binary import sections as s
from gfxc.binary.quoting import symbol_text
from gfxc.binary.sections import Section

_BYTES_PER_LINE: Final = 32
_MERGED: Final = (".rodata.cst4", ".rodata.cst8", ".rodata.cst16", ".rodata.cst32")


def section_line(section: Section) -> str:
    if section.name == ".text" or section.name == ".data":
        return "\t" + section.name
    if section.name in _MERGED:  # llvm-mc knows these, and takes no other flags for them
        return f'\t.section\t{section.name},"aM",@progbits,{section.name.removeprefix(".rodata.cst")}'
    flags = "a" * bool(section.flags & s.ALLOC) + "w" * bool(section.flags & s.WRITE)
    flags += "x" * bool(section.flags & s.EXECUTE)
    return f'\t.section\t{symbol_text(section.name)},"{flags}",@{s.TYPE_NAMES[section.type]}'


def data_lines(content: bytes, start: int, end: int) -> list[str]:
    """What lies beyond the content's end is zeros."""
    used = content[start:end].rstrip(b"\0")
    used += bytes(min(-len(used) % 4, end - start - len(used)))
    lines: list[str] = []
    for at in range(0, len(used), _BYTES_PER_LINE):
        row = used[at : at + _BYTES_PER_LINE]
        if len(row) % 4:
            lines.append("\t.byte\t" + ", ".join([f"{byte:#x}" for byte in row]))
        else:
            words: tuple[int, ...] = struct.unpack(f"<{len(row) // 4}I", row)
            lines.append("\t.long\t" + ", ".join([f"{word:#x}" for word in words]))
    if start + len(used) < end:
        lines.append(f"\t.zero\t{end - start - len(used)}")
    return lines

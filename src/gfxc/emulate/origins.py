"""Where in the user's source an instruction comes from. Only faults ask, so nothing is prepared."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from gfxc.binary.elf_reading import SIGNS_OF_DAMAGE
from gfxc.binary.encode import encode_inst
from gfxc.binary.program import Program


def compiled_origin(program: Program, name_position: Callable[[int], str], function: str, offset: int) -> str:
    """For gfxc's own code. `name_position` places IR that has no debug information."""
    for compiled in program.functions:
        if compiled.name == function:
            for inst in (inst for block in compiled.blocks for inst in block.insts):
                offset -= len(encode_inst(inst, program.target_of(compiled)))
                if offset < 0:
                    return program.origins.get(inst.position) or (name_position(inst.position) if inst.position else "")
    return ""


def dwarf_origin(elf: Any, address: int) -> str:
    """For a linked code object with a line table."""
    try:
        dwarf = elf.get_dwarf_info()
        for unit in dwarf.iter_CUs() if dwarf.has_debug_info else ():
            table = dwarf.line_program_for_CU(unit)
            rows = [entry.state for entry in table.get_entries() if entry.state] if table else []
            for row, following in zip(rows, rows[1:], strict=False):
                if row.line and not row.end_sequence and row.address <= address < following.address:
                    file = table["file_entry"][row.file - (table["version"] < 5)]
                    return f"{os.fsdecode(file.name)}:{row.line}:{row.column}"
    except SIGNS_OF_DAMAGE:
        pass  # the fault matters more
    return ""

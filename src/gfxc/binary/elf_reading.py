"""What every reader of a code object needs from pyelftools' view of it: the target and the metadata."""

from __future__ import annotations

import struct
import zlib
from typing import Any, Final

import msgpack
from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError

from gfxc.errors import Error
from gfxc.ir.limits import MAX_METADATA_DEPTH
from gfxc.target.processors import ANY, OFF, PROCESSORS, Target

RELATIVE64: Final = 13  # the relocation that adds the load address
SIGNS_OF_DAMAGE: Final = (
    ELFError, ConstructError, struct.error, ValueError, LookupError, OverflowError, TypeError, AttributeError,
    AssertionError, RecursionError, zlib.error,
)  # fmt: skip
_OSABI_HSA: Final = 64
_METADATA_NOTE: Final = 32


def read_target(elf: Any, file: str) -> Target:
    flags = elf["e_flags"]
    names = [name for name, row in PROCESSORS.items() if row[1] == flags & 0xFF]
    if elf["e_machine"] != "EM_AMDGPU" or not names:
        raise Error("not a code object for an AMD GPU that gfxc knows", file)
    is_hsa = elf.e_ident_raw[7] == _OSABI_HSA
    target = Target(names[0]) if is_hsa else Target(names[0], triple="amdgcn-unknown-unknown")
    if is_hsa:
        target.code_object_version = elf.e_ident_raw[8] + 2
    if is_hsa and target.code_object_version >= 4:
        target.xnack, target.sramecc = flags >> 8 & 3, flags >> 10 & 3
    else:
        target.xnack = OFF if target.xnack == ANY and not flags >> 8 & 1 else target.xnack
        target.sramecc = OFF if target.sramecc == ANY and not flags >> 9 & 1 else target.sramecc
    return target


def read_metadata(elf: Any) -> dict[str, Any]:
    """A linker keeps a note for each input; their kernels are joined."""
    metadata: dict[str, Any] = {}
    for section in elf.iter_sections("SHT_NOTE"):
        for note in section.iter_notes():
            if note["n_name"] == "AMDGPU" and note["n_type"] == _METADATA_NOTE:
                document = dict(msgpack.unpackb(note["n_descdata"]))
                _check_shape(document, 0)
                if metadata:
                    metadata["amdhsa.kernels"] += document["amdhsa.kernels"]
                else:
                    metadata = document
    return metadata


def _check_shape(node: object, depth: int) -> None:
    if depth > MAX_METADATA_DEPTH or isinstance(node, dict) and not all([isinstance(key, str) for key in node]):
        raise ValueError("the metadata is nested too deeply, or has a key that is not a string")
    if isinstance(node, (dict, list)):
        for item in list(node.values()) if isinstance(node, dict) else node:
            _check_shape(item, depth + 1)

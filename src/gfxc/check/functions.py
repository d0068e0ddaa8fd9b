"""The functions of a code object, decoded into linked blocks."""

from __future__ import annotations

import struct
from dataclasses import dataclass

from gfxc.binary.decode import decode
from gfxc.emulate.descriptor import Descriptor, kernel_names, read_descriptor, with_wave_size
from gfxc.emulate.faults import Unsupported
from gfxc.emulate.loader import CodeObject
from gfxc.emulate.memory import GlobalMemory
from gfxc.errors import Error
from gfxc.machine.inst import CodeBlock, Inst, link_blocks
from gfxc.target.op import BRANCH, ENDS_BLOCK
from gfxc.target.processors import OFF, Target

_FLAGS_OFFSET = 48  # in the ELF header


@dataclass
class Function:
    name: str
    target: Target
    is_kernel: bool
    descriptor: Descriptor | None
    blocks: list[CodeBlock]
    offsets: dict[Inst, int]  # from the function's start


def read_functions(content: bytes, file: str, wave_size: int = 0) -> list[Function]:
    """Functions that are not kernels are taken to have `wave_size`, or else that of the kernels."""
    code = CodeObject(content, file, GlobalMemory(), {})
    kernels = {name: _descriptor(code, name) for name in kernel_names(code)}
    wave_size = wave_size or next((each.target.wave_size for each in kernels.values() if each), 0)
    xnack = struct.unpack_from("<I", content, _FLAGS_OFFSET)[0] >> 8 & 3
    has_xnack = xnack != OFF if code.target.is_hsa else xnack & 1

    # A label without a size is a function only where nothing says more: hand-written code often gives no sizes.
    symbols = {name: symbol for name, symbol in code.symbols.items() if symbol.is_function}
    names = [name for name, symbol in symbols.items() if symbol.size or name in kernels]
    names = names or sorted(symbols, key=lambda name: symbols[name].address)[:1]
    if not names:
        raise Error("there is no function to check", file)
    functions = []
    for name in {symbols[name].address: name for name in sorted(names, key=kernels.__contains__)}.values():
        descriptor = kernels.get(name)
        target = with_wave_size(code.target, descriptor.target.wave_size if descriptor else wave_size)
        if target.xnack and not has_xnack:
            target.xnack = OFF
        address = symbols[name].address
        base, text = max((each for each in code.texts if each[0] <= address), default=(address, b""))
        try:
            blocks, offsets = decode_function(text, address - base, target)
        except Error as error:
            raise Error(f"{name}: {error.message}", file) from None
        ends_program = any(inst.op.name == "s_endpgm" for inst in offsets)
        returns = any(inst.op.name == "s_setpc_b64" for inst in offsets)
        is_kernel = name in kernels or (ends_program and not returns)
        functions.append(Function(name, target, is_kernel, descriptor, blocks, offsets))
    return functions


def _descriptor(code: CodeObject, kernel: str) -> Descriptor | None:
    try:
        return read_descriptor(code, kernel)
    except Unsupported:
        return None


def decode_function(text: bytes, entry: int, target: Target) -> tuple[list[CodeBlock], dict[Inst, int]]:
    """The code that can be reached from an offset, and each instruction's distance from there."""
    insts: dict[int, Inst] = {}
    destinations: dict[int, int] = {}
    starts = {entry}
    unexplored = [entry]
    while unexplored:
        offset = unexplored.pop()
        while offset not in insts and offset != len(text):
            inst, size = decode(text, offset, target)
            insts[offset] = inst
            if inst.op.flags & BRANCH:
                destinations[offset] = offset + size + 4 * ((inst.imm & 0xFFFF ^ 0x8000) - 0x8000)
                unexplored.append(destinations[offset])
                starts |= {destinations[offset], offset + size}
            if inst.op.flags & ENDS_BLOCK:
                break
            offset += size

    blocks = {start: CodeBlock(0) for start in sorted(starts) if start in insts or start in destinations.values()}
    block = CodeBlock(0)
    for offset in sorted(insts):
        block = blocks.get(offset, block)
        block.insts.append(insts[offset])
    for offset, destination in destinations.items():
        insts[offset].target = blocks[destination]
    ordered = list(blocks.values())
    if ordered and ordered[0] is not blocks.get(entry):
        raise Error("it branches to code before its start")
    link_blocks(ordered)
    return ordered, {inst: offset - entry for offset, inst in insts.items()}

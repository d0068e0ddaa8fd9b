"""The functions of a code object, decoded into linked blocks."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field

from gfxc.binary.decode import decode
from gfxc.emulate.descriptor import Descriptor, kernel_names, read_descriptor, with_wave_size
from gfxc.emulate.faults import Unsupported
from gfxc.emulate.loader import CodeObject
from gfxc.emulate.memory import GlobalMemory
from gfxc.errors import Error
from gfxc.machine.inst import CodeBlock, Inst, link_blocks
from gfxc.target.op import BRANCH, CALL, ENDS_BLOCK
from gfxc.target.processors import OFF, Target
from gfxc.target.registers import LITERAL

_FLAGS_OFFSET = 48  # in the ELF header


@dataclass(eq=False)
class Function:
    name: str
    target: Target
    is_kernel: bool
    descriptor: Descriptor | None
    blocks: list[CodeBlock]
    offsets: dict[Inst, int]  # from the function's start
    callees: list[Function] = field(default_factory=list)  # those whose addresses it computes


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
    named = {symbols[name].address: name for name in sorted(names, key=kernels.__contains__)}
    functions: dict[int, Function] = {}
    references: dict[int, list[int]] = {}
    for address, name in named.items():
        descriptor = kernels.get(name)
        target = with_wave_size(code.target, descriptor.target.wave_size if descriptor else wave_size)
        if target.xnack and not has_xnack:
            target.xnack = OFF
        base, text = max((each for each in code.texts if each[0] <= address), default=(address, b""))
        try:
            explorer = _Explorer(text, address - base, symbols[name].size, target)
            blocks = explorer.blocks()
        except Error as error:
            raise Error(f"{name}: {error.message}", file) from None
        offsets = {inst: base + offset - address for offset, inst in explorer.insts.items()}
        # Outside HSA every function has register settings, so they do not mark a kernel.
        is_kernel = (name in kernels and target.is_hsa) or not _looks_callable(list(offsets))
        functions[address] = Function(name, target, is_kernel, descriptor if is_kernel else None, blocks, offsets)
        references[address] = [base + offset for offset in explorer.references]
    for address, function in functions.items():
        referred = [functions[each] for each in references[address] if each in functions]
        function.callees = [each for each in referred if not each.is_kernel]
    return list(functions.values())


def _descriptor(code: CodeObject, kernel: str) -> Descriptor | None:
    try:
        return read_descriptor(code, kernel)
    except Unsupported:
        return None


def _looks_callable(insts: list[Inst]) -> bool:
    """Whether code starts by waiting for its caller's loads, or returns."""
    if insts and insts[0].op.name.startswith("s_wait"):
        return True
    return any(inst.op.name == "s_setpc_b64" and inst.target is None for inst in insts)


def _signed(value: int, bits: int) -> int:
    sign = 1 << bits - 1
    return (value & 2 * sign - 1 ^ sign) - sign


class _Explorer:
    """Decodes what can be reached from a function's start. Offsets are in the section."""

    def __init__(self, text: bytes, entry: int, size: int, target: Target) -> None:
        self.text = text
        self.target = target
        self.entry = entry
        self.end = min(entry + size, len(text)) if size else len(text)
        self.insts: dict[int, Inst] = {}
        self.references: list[int] = []
        self.destinations: dict[int, int] = {}  # of each branch
        self.starts = {entry}
        self.unexplored = [entry]

    def blocks(self) -> list[CodeBlock]:
        while self.unexplored:
            self._follow(self.unexplored.pop())
        if min(self.starts) < self.entry:
            raise Error("it branches to code before its start")
        reached = {*self.insts, *self.destinations.values()}
        blocks = {start: CodeBlock(0) for start in sorted(self.starts & reached)}
        block = CodeBlock(0)
        for offset in sorted(self.insts):
            block = blocks.get(offset, block)
            block.insts.append(self.insts[offset])
        for offset, destination in self.destinations.items():
            self.insts[offset].target = blocks[destination]
        ordered = list(blocks.values())
        link_blocks(ordered)
        return ordered

    def _follow(self, offset: int) -> None:
        counters: dict[int, int] = {}  # by register: what s_getpc gave it
        addresses: dict[int, int] = {}  # by register: that plus a literal
        while offset not in self.insts and offset != self.end:
            inst, size = decode(self.text, offset, self.target, checked=False)
            self.insts[offset] = inst
            op = inst.op
            end = offset + size
            if op.flags & BRANCH:
                self._branch(offset, end, end + 4 * _signed(inst.imm, 16))
            elif op.name == "s_getpc_b64":
                counters[inst.dst[0]] = end
            elif op.name == "s_add_u32" and inst.src[0] in counters and inst.src[1] == LITERAL:
                addresses[inst.dst[0]] = counters.pop(inst.src[0]) + _signed(inst.literal, 32)
                self.references.append(addresses[inst.dst[0]])
            elif op.name == "s_setpc_b64" and self.entry < addresses.get(inst.src[0], -1) < self.end:
                self._branch(offset, end, addresses[inst.src[0]])  # a long branch
            elif op.flags & CALL and not inst.src:
                self.references.append(end + 4 * _signed(inst.imm, 16))
            if op.flags & ENDS_BLOCK:
                break
            offset = end

    def _branch(self, offset: int, end: int, destination: int) -> None:
        self.destinations[offset] = destination
        self.unexplored.append(destination)
        self.starts |= {destination, end}

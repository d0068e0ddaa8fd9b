"""Reads the metadata of bitcode. Of debug information it keeps what the text reader keeps."""

from __future__ import annotations

from typing import Final, final

from gfxc.ir import opcodes as ir
from gfxc.ir.bitcode_values import ValueTable
from gfxc.ir.bitstream import END_OF_BLOCK, Bitstream, corrupt, text
from gfxc.ir.values import Metadata, Module, Value

_VALUE: Final = 2
_TUPLE: Final = 3
_NAME: Final = 4
_DISTINCT_TUPLE: Final = 5
_KIND: Final = 6
_LOCATION: Final = 7
_NAMED: Final = 10
_FILE: Final = 16
_STRINGS: Final = 35
_GLOBAL_ATTACHMENT: Final = 36
_INDEX_OFFSET: Final = 38
_INDEX: Final = 39
# A scope's kind, and the operand that holds its file
_SCOPES: Final = {21: ("DISubprogram", 4), 22: ("DILexicalBlock", 2), 23: ("DILexicalBlockFile", 2)}


@final
class MetadataTable:
    def __init__(self, module: Module, values: ValueTable) -> None:
        self.module = module
        self.values = values
        self.nodes: list[Metadata] = []
        self.kinds: dict[int, str] = {}
        self.ignored = Metadata()  # stands for every node of debug information that is not kept
        self.ignored.kind = "DINode"

    def read(self, stream: Bitstream) -> None:
        """Nodes refer to later ones, so they are all made before any is filled."""
        later: list[tuple[Metadata, int, list[int]]] = []
        name = ""
        while (code := stream.next_record()) != END_OF_BLOCK:
            operands = stream.operands
            if code == _STRINGS:
                self._strings(operands[0], operands[1], stream.blob)
            elif code == _KIND:
                self.kinds[operands[0]] = text(operands[1:])
            elif code == _NAME:
                name = text(operands)
            elif code == _NAMED:
                later.append((self.module.named_metadata.setdefault(name, Metadata()), code, operands))
            elif code == _GLOBAL_ATTACHMENT:
                later.append((self.ignored, code, operands))
            elif code in (_VALUE, _TUPLE, _DISTINCT_TUPLE, _LOCATION, _FILE) or code in _SCOPES:
                self.nodes.append(Metadata())
                later.append((self.nodes[-1], code, operands))
            elif code != _INDEX and code != _INDEX_OFFSET:
                self.nodes.append(self.ignored)
        for node, code, operands in later:
            self._fill(node, code, operands)

    def _strings(self, count: int, offset: int, blob: bytes) -> None:
        lengths = Bitstream(blob, 0, min(offset, len(blob)) * 8, 0, {})
        for _ in range(count):
            end = offset + lengths.vbr(6)
            node = Metadata()
            node.is_string = True
            node.text = blob[offset:end].decode("utf-8", "replace")
            self.nodes.append(node)
            offset = end

    def optional(self, number: int) -> Metadata | None:
        return self.nodes[number - 1] if number else None

    def _fill(self, node: Metadata, code: int, operands: list[int]) -> None:
        if code == _VALUE:
            # Only debug information names arguments and instructions, and the latter are not read yet.
            if operands[1] < len(self.values.entries) and self.values.get(operands[1]).op != ir.ARGUMENT:
                node.value = self.values.get(operands[1])
        elif code == _TUPLE or code == _DISTINCT_TUPLE:
            node.items = [self.optional(number) for number in operands]
            node.distinct = code == _DISTINCT_TUPLE
        elif code == _NAMED:
            node.items = [self.nodes[number] for number in operands]
        elif code == _GLOBAL_ATTACHMENT:
            self.attach(self.values.get(operands[0]), operands[1:])
        elif code == _LOCATION:
            fill_location(node, operands[1], operands[2], self.nodes[operands[3]])
        elif code == _FILE:
            node.kind = "DIFile"
            node.text = (self.optional(operands[1]) or node).text
        else:
            node.kind, file = _SCOPES[code]
            node.parent = self.optional(operands[file])

    def attach(self, value: Value, pairs: list[int]) -> None:
        if len(pairs) % 2:
            raise corrupt("an attachment lacks its node")
        attached = value.metadata or {}
        for index in range(0, len(pairs), 2):
            attached[self.kinds[pairs[index]]] = self.nodes[pairs[index + 1]]
        value.metadata = attached


def fill_location(node: Metadata, line: int, column: int, scope: Metadata | None) -> None:
    node.kind = "DILocation"
    node.line = line
    node.column = column
    node.parent = scope

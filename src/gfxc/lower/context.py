"""What the parts of selection share while they work on one function."""

from __future__ import annotations

from typing import Final

from gfxc.errors import Error
from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.float_mode import FloatMode
from gfxc.ir.types import I1, align_up
from gfxc.ir.values import Function, Global, Module, Value
from gfxc.lower import layout, wide
from gfxc.lower.builder import Builder
from gfxc.lower.data import needs_got, symbol_name
from gfxc.lower.divergence import SCALAR, Divergence
from gfxc.lower.inputs import Inputs
from gfxc.lower.masks import known_mask, mask_to_bit
from gfxc.lower.survey import Survey
from gfxc.machine.inst import GOTPCREL32_LO, REL32_LO, Symbol
from gfxc.machine.memory_model import INVARIANT
from gfxc.machine.ssa import NO_OP, NO_TEMPS, SGPR, SYMBOL, VGPR, Routine, Temp
from gfxc.options import Options

_DWORDS_PER_NODE: Final = 128  # a list of this many takes the memory of a node
_MOST_COPIED: Final = 32  # by one node, all of whose dwords must be in registers at once


class Pointer:
    """An address in parts that an instruction may add for free. It is summed only if something needs it whole."""

    def __init__(self, base: list[Temp], lane_offset: Temp | None, offset: int) -> None:
        self.base = base
        self.lane_offset = lane_offset  # unsigned; only beside a scalar base of two dwords
        self.offset = offset

    def without_offset(self, b: Builder) -> list[Temp]:
        return self.base if self.lane_offset is None else wide.add(b, self.base, [self.lane_offset, b.zero])

    def summed(self, b: Builder) -> list[Temp]:
        size = 2 if len(self.base) == 2 else 1  # a buffer pointer's offset is its first dword
        base = self.base
        if self.offset:
            base = wide.add(b, base[:size], b.constants(self.offset, size)) + base[size:]
        return Pointer(base, self.lane_offset, 0).without_offset(b)


class Context:
    def __init__(self, module: Module, survey: Survey, routine: Routine, options: Options) -> None:
        function = survey.function
        self.module = module
        self.function: Function = function
        self.target = routine.target
        self.options = options
        self.survey = survey
        self.divergence = Divergence(function, survey)
        self.mode = FloatMode(function, options)
        self.b = Builder(routine)
        self.inputs = Inputs(self.b, function)
        self.lds_addresses: dict[Value, int] = {}
        self.lds_size = 0
        self.gds_size = 0
        self.uses_flat = False
        self.return_address = NO_TEMPS
        self.symbol_numbers: dict[Value, int] = {}
        self.values = [NO_TEMPS] * function.value_count
        self.escaped: dict[int, list[Temp]] = {}
        self.pointers: list[Pointer | None] = [None] * function.value_count
        self.block = function.body[0]
        self.instruction: Value = function  # the one being lowered

    def refusal(self, message: str) -> Error:
        return self.module.error(self.instruction.position or self.function.position, message)

    def flags(self, value: Value) -> int:
        return value.flags | ir.FAST if self.options.fast_math else value.flags

    def get(self, value: Value) -> list[Temp]:
        """The dwords of an operand. The list is shared: do not change it."""
        if value.id < 0:
            return self._constant(value)
        if self._has_escaped(value):
            return layout.from_member(self.b, self.escaped[value.id], value.type)
        temps = self.values[value.id]
        if temps is NO_TEMPS:
            pointer = self.pointers[value.id]
            if pointer is not None:
                return pointer.summed(self.b)
        return temps

    def dword(self, value: Value) -> Temp:
        return self.get(value)[0]

    def member(self, value: Value) -> list[Temp]:
        """As `get`, but an i1 is the lowest bit of a dword."""
        return layout.as_member(self.b, self.get(value), value.type)

    def pointer(self, value: Value) -> Pointer:
        known = None if value.id < 0 or self._has_escaped(value) else self.pointers[value.id]
        return Pointer(self.get(value), None, 0) if known is None else known

    def _has_escaped(self, value: Value) -> bool:
        return self.divergence.escapes[value.id] and self.divergence.has_left_loop(value, self.block)

    def is_in_reach(self, value: Value) -> bool:
        """Whether `get` may be asked for a value that is no operand of the instruction."""
        return not self.divergence.has_left_loop(value, self.block)

    def define(self, value: Value, temps: list[Temp]) -> None:
        if self.divergence.levels[value.id] == SCALAR:
            if value.type is not I1:
                temps = self.b.scalars(temps)
            elif temps[0].file == SGPR:
                temps[0].agrees = True
        self.values[value.id] = temps
        if len(temps) >= _DWORDS_PER_NODE:
            self.b.count_made(len(temps) // _DWORDS_PER_NODE)
        self.keep_for_exits(value)

    def keep_for_exits(self, value: Value) -> None:
        """Each lane needs the value from the iteration in which it leaves, which only a VGPR can hold."""
        if self.divergence.escapes[value.id]:
            temps = self.get(value)
            temps = [mask_to_bit(self.b, temps)] if value.type is I1 else temps
            copies: list[Temp] = []
            for start in range(0, len(temps), _MOST_COPIED):
                copies.extend(self.b.copy(temps[start : start + _MOST_COPIED], VGPR))
            self.escaped[value.id] = copies

    def reserve_frame(self, size: int, align: int) -> int:
        routine = self.b.routine
        offset = align_up(routine.frame_size, align)
        routine.frame_size = offset + size
        return offset

    def _constant(self, value: Value) -> list[Temp]:
        b = self.b
        op = value.op
        type = value.type
        if type is I1:
            return known_mask(b, op == ir.CONST_INT and value.imm != 0)
        if op == ir.CONST_INT or op == ir.CONST_FLOAT:
            return [b.constant(value.imm)] if type.bits <= 32 else b.constants(value.imm, layout.dwords(type))
        if op == ir.CONST_ZERO or op == ir.UNDEF or op == ir.POISON:
            return [b.zero if op == ir.CONST_ZERO else b.undefined] * layout.dwords(type)
        if op == ir.CONST_BYTES:
            return [b.constant(ord(character)) for character in value.name]
        if op == ir.CONST_AGGREGATE:
            if type.kind == types.VECTOR:
                return layout.from_elements(b, [self.get(item) for item in value.args], type.element)
            return [temp for item in value.args for temp in self.member(item)]
        if isinstance(value, Global):
            return self._address_of(value)
        raise self.refusal("this operand has no value that an instruction could take")

    def _address_of(self, symbol: Global) -> list[Temp]:
        b = self.b
        if symbol in self.lds_addresses:
            return [b.constant(self.lds_addresses[symbol])]
        space = types.memory_space(symbol.type.space)
        if space != types.FLAT and space != types.GLOBAL and space != types.CONSTANT and space != types.CONSTANT_32BIT:
            raise self.refusal(f"@{symbol.name} is in address space {space}, where it cannot be given an address")
        node = b.pure(SYMBOL, NO_OP, [], self.symbol_numbers.setdefault(symbol, len(self.symbol_numbers)))
        if not node.defs:
            node.symbol = Symbol(symbol_name(symbol), GOTPCREL32_LO if needs_got(symbol) else REL32_LO, 0)
            b.routine.define(node, SGPR, 2)
        address = node.defs
        if needs_got(symbol):
            address = b.instruction("s_load_dwordx2", address + [b.routine.absent], 0, INVARIANT)
        return address[: layout.dwords(symbol.type)]

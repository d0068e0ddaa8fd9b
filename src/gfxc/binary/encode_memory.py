"""Memory instructions to 32-bit words."""

from __future__ import annotations

from gfxc.binary import encoding_formats as fmt
from gfxc.binary.encode_checks import (
    check_memory_flags,
    check_range,
)
from gfxc.binary.encoding_formats import Formats, MemoryFormat
from gfxc.errors import Error
from gfxc.machine.inst import ADDR64, GDS, IDXEN, LONG, OFFEN, Inst
from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target.op import Encoding
from gfxc.target.registers import AGPR0, EXEC_HI, INLINE_ZERO, LITERAL, NONE, NULL, VGPR0


class MemoryEncoder:
    def __init__(self, formats: Formats, words: list[int]) -> None:
        self.formats = formats
        self.words = words
        # The words of the instruction being put together
        self.low = 0
        self.middle = 0
        self.high = 0

    def _put(self, place: int, value: int) -> None:
        if place < 32:
            self.low |= value << place
        elif place < 64:
            self.middle |= value << (place - 32)
        else:
            self.high |= value << (place - 64)

    def add(self, inst: Inst, found: Encoding) -> None:
        op = inst.op
        unit = op.unit
        format = self.formats.memory(unit)
        self.low = format.fixed_bits | found.opcode << format.opcode
        self.middle = self.high = 0
        self._flags(inst, found, format)
        addresses = 1 if unit == ops.DS else 3 if unit == ops.BUFFER else 2
        self._data(inst, found, format, addresses)
        if unit == ops.SMEM:
            if inst.src:
                self._put(format.base, self._register(inst.src[0]) >> format.base_scale)
                if self.formats.generation < 8:
                    self._gfx6_scalar_offset(inst)
                    return
                self._scalar_offset(inst, format)
        elif unit == ops.BUFFER:
            if inst.src:
                self._buffer_address(inst, format)
        elif unit != ops.DS:
            self._flat_address(inst, format)
        if unit != ops.SMEM and inst.src and inst.src[0] != NONE:
            self._put(format.address, inst.src[0] & 255)
        if inst.imm:
            self._offset(inst, format)
        self.words.append(self.low)
        if format.words > 1:
            self.words.append(self.middle)
        if format.words > 2:
            self.words.append(self.high)

    def _register(self, operand: int) -> int:
        """The seven bits of a scalar register."""
        code = self.formats.code(operand)
        if code > 127:
            raise Error("needs a register that can hold an address")
        return code

    def _flags(self, inst: Inst, found: Encoding, format: MemoryFormat) -> None:
        op = inst.op
        bits = inst.bits & ~LONG | (GDS if op.flags & ops.ALWAYS_GDS else 0)
        if isa.is_atomic(op):
            if not found.abilities & (ops.CAN_RETURN if inst.dst else ops.CAN_DISCARD):
                raise Error("cannot return a value" if inst.dst else "must return a value")
            returning = self.formats.returning
            bits = bits | returning if inst.dst else bits & ~returning
            if inst.dst and format.dst == format.data and inst.dst[0] != inst.src[len(inst.src) - 1]:
                raise Error("returns its value in the data's registers")
        if bits:
            check_memory_flags(inst, bits, self.formats)
            for bit, place in format.flags:
                if bits & bit:
                    self._put(place, 1)
                    bits ^= bit
            if bits:
                raise Error("takes no such flag on this processor")

    def _data(self, inst: Inst, found: Encoding, format: MemoryFormat, first: int) -> None:
        count = isa.encoded_sources(inst.op) - first
        files = 0
        if inst.dst:
            files |= self._data_register(inst.dst[0], format.dst)
        if count == 2 and found.mnemonic.startswith("ds_cmpstore"):
            files |= self._data_register(inst.src[2], format.data) | self._data_register(inst.src[1], format.data1)
        elif count > 0:
            files |= self._data_register(inst.src[first], format.data)
            if count > 1:
                files |= self._data_register(inst.src[first + 1], format.data1)
        if files & ops.TAKES_AGPR:
            if format.acc < 0 or files != ops.TAKES_AGPR:
                raise Error("cannot take these AGPRs")
            self._put(format.acc, 1)

    def _data_register(self, operand: int, place: int) -> int:
        self._put(place, self._register(operand) if operand < VGPR0 else operand & 255)
        return ops.TAKES_AGPR if operand >= AGPR0 else ops.TAKES_VGPR

    def _offset(self, inst: Inst, format: MemoryFormat) -> None:
        lowest, highest = self.formats.offset_range(inst.op)
        check_range(inst.imm, lowest, highest, "the offset")
        self._put(format.offset, inst.imm & (1 << format.offset_width) - 1)

    def _gfx6_scalar_offset(self, inst: Inst) -> None:
        """One of a register, eight bits of dwords, and on gfx7 a literal number of them."""
        lowest, highest = self.formats.offset_range(inst.op)
        check_range(inst.imm, lowest, highest if inst.src[1] == NONE else 0, "the offset")
        if inst.imm & 3:
            raise Error("the offset must be a multiple of 4")
        if inst.src[1] != NONE:
            self.words.append(self.low | self._register(inst.src[1]))
        elif inst.imm < 1024:
            self.words.append(self.low | 1 << 8 | inst.imm >> 2)
        else:
            self.words.append(self.low | LITERAL)
            self.words.append(inst.imm >> 2)

    def _scalar_offset(self, inst: Inst, format: MemoryFormat) -> None:
        soffset = inst.src[1]
        if self.formats.generation >= 10:
            self._put(format.soffset, self._register(NULL if soffset == NONE else soffset))
        elif soffset == NONE:
            self.low |= 1 << 17
        elif inst.imm == 0 and not inst.bits & LONG:
            self._put(format.offset, self._register(soffset))
        elif format.soffset >= 0:
            self.low |= 1 << 17 | 1 << 14
            self._put(format.soffset, self._register(soffset))
        else:
            raise Error("takes a register or an immediate as its offset, not both")

    def _buffer_address(self, inst: Inst, format: MemoryFormat) -> None:
        if (inst.src[0] != NONE) != (inst.bits & (OFFEN | IDXEN | ADDR64) != 0):
            raise Error("takes an address in VGPRs exactly when it has offen, idxen or addr64")
        self._put(format.base, self._register(inst.src[1]) >> format.base_scale)
        soffset = inst.src[2]
        if format.one >= 0:
            self._put(format.one, 1)
            self._put(format.soffset, self._register(NULL if soffset == INLINE_ZERO else soffset))
        else:
            self._put(format.soffset, self.formats.code(soffset))

    def _flat_address(self, inst: Inst, format: MemoryFormat) -> None:
        unit = inst.op.unit
        formats = self.formats
        if unit != ops.FLAT:
            self._put(format.segment, 1 if unit == ops.SCRATCH else 2)
        saddr = inst.src[1] if inst.src else NONE
        if saddr != NONE:
            if NULL <= saddr <= EXEC_HI:
                raise Error("cannot take its address from null or EXEC")
            base = self._register(saddr)
        elif formats.generation >= 10:
            base = self.formats.code(NULL)
        else:
            base = 0 if unit == ops.FLAT else fmt.NO_SCALAR_ADDRESS
        if unit == ops.SCRATCH:
            has_address = inst.src[0] != NONE
            if format.has_address >= 0:
                self._put(format.has_address, int(has_address))
            elif has_address == (saddr != NONE):
                if has_address or not formats.scratch_without_address:
                    raise Error("takes its address in a VGPR or in an SGPR on this processor")
                base = fmt.NO_SCALAR_ADDRESS
        if base:
            self._put(format.base, base)

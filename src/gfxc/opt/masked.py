"""Masked loads and stores, gathers and scatters, an element at a time."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.types import I32, VECTOR, VOID
from gfxc.ir.values import Block, Call, Function, Module, Value, const_int
from gfxc.opt.builder import Expander, common_align
from gfxc.opt.edit import new_phi, remove, replace
from gfxc.opt.transfers import argument_align

MASKED: Final = (
    "masked.load", "masked.store", "masked.gather", "masked.scatter", "masked.expandload", "masked.compressstore",
)  # fmt: skip


def expand_masked(function: Function, module: Module) -> None:
    _Masked(module).run(function)


class _Masked(Expander):
    def __init__(self, module: Module) -> None:
        super().__init__()
        self.module = module

    def expand(self, value: Value) -> None:
        if not isinstance(value, Call) or value.intrinsic not in MASKED:
            return
        loads = value.type.kind != VOID
        place = 0 if loads else 1
        pointer = value.args[place]
        data = value.args[-2] if loads else value.args[0]
        mask = value.args[-3 if loads else -2]
        align = argument_align(value, place)
        type = data.type.element
        if type.bits % 8 and pointer.type.kind != VECTOR:
            raise self.module.error(value.position, f"a masked access needs elements of whole bytes, not {type}")
        packs = value.intrinsic == "masked.expandload" or value.intrinsic == "masked.compressstore"
        size = type.store_size
        for index in range(data.type.count):
            active = const_int(mask.type.element, 0) if mask.op == ir.CONST_ZERO else self.element(mask, index)
            if pointer.type.kind == VECTOR:
                data = self._access(loads, data, index, active, self.element(pointer, index), align)
            elif packs:
                data = self._access(loads, data, index, active, pointer, common_align(align, size))
                pointer = self.offset(pointer, self.select(active, const_int(I32, size), const_int(I32, 0)))
            else:
                address = self.offset(pointer, const_int(I32, index * size))
                address.flags = address.flags if address is pointer else 0  # inactive elements may be out of bounds
                data = self._access(loads, data, index, active, address, common_align(align, index * size))
        if loads:
            replace(value, data)
        else:
            remove(value)

    def _access(self, loads: bool, data: Value, index: int, active: Value, address: Value, align: int) -> Value:
        element = self.element(data, index)
        after = Block("")
        skipping = self.begin_if(active, after)
        if not loads:
            self.store(element, address, align)
            self.jump_to(after)
            self.enter(after)
            return data
        loaded = self.load(element.type, address, align)
        loading = self.jump_to(after)
        self.enter(after)
        return self.with_element(data, self.add(new_phi(element.type, [element, loaded], [skipping, loading])), index)

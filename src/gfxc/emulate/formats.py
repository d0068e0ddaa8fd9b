"""Buffer loads and stores that convert between registers and the format that the resource names."""

from __future__ import annotations

import numpy as np

from gfxc.emulate import operands
from gfxc.emulate.addressing import locator
from gfxc.emulate.descriptor import bits
from gfxc.emulate.memory import Array
from gfxc.emulate.site import Site
from gfxc.emulate.waves import Step, Waves
from gfxc.target.buffer_formats import FORMAT_SHIFT, SELECT_X, describe_format, format_mask


class _Format:
    def __init__(self, site: Site, words: Array) -> None:
        word = int(words.flat[0])
        widths, self.kind = describe_format(site.target, (word & format_mask(site.target)) >> FORMAT_SHIFT)
        if (words != word).any() or len(set(widths)) != 1:
            raise site.unsupported("a format that differs between waves, or whose components differ in size")
        letter = "f" if self.kind == "float" else "i" if self.kind[0] == "s" else "u"
        self.stored = np.dtype(f"{letter}{widths[0] // 8}")
        self.element = np.dtype(f"V{len(widths) * self.stored.itemsize}")
        self.held = np.dtype((letter if self.kind.endswith("int") else "f") + ("2" if "_d16" in site.name else "4"))
        self.scale = np.iinfo(self.stored).max if self.kind.endswith("norm") else 1
        self.selectors = [bits(word, 3 * index, 3) for index in range(4)]

    def unpack(self, elements: Array) -> Array:
        """Lanes by four components."""
        values = elements.view(self.stored).reshape(len(elements), -1)
        if self.scale > 1:
            values = np.maximum(values / self.scale, -1)
        choices = np.zeros((len(elements), 8), self.held)
        choices[:, 1] = 1
        choices[:, SELECT_X : SELECT_X + values.shape[1]] = values
        return choices[:, self.selectors]

    def pack(self, components: Array) -> Array:
        values = np.zeros((len(components), 8))
        for index in range(components.shape[1]):
            values[:, self.selectors[index]] = components[:, index]
        values = values[:, SELECT_X : SELECT_X + self.element.itemsize // self.stored.itemsize]
        if self.kind != "float":
            limits = np.iinfo(self.stored)
            lowest = -self.scale if self.kind == "snorm" else limits.min
            values = np.rint(np.nan_to_num(values) * self.scale).clip(lowest, limits.max)
        return np.ascontiguousarray(values.astype(self.stored)).view(self.element)[:, 0]


def prepare(site: Site) -> Step:
    inst = site.inst
    count = len(site.name.removesuffix("_gfx8").rpartition("_")[2])
    last_word = operands.register(inst.src[1] + 3)
    first, dwords = (inst.dst[0], inst.op.dsts[0].dwords) if inst.dst else (inst.src[3], inst.op.srcs[3].dwords)
    read, write = operands.register_run(first, dwords), operands.register_writer(first, dwords)
    spacing = 2 if site.name.endswith("_gfx8") else 1

    def step(waves: Waves) -> None:
        format = _Format(site, last_word(waves))
        places = locator(site, format.element.itemsize)(waves)[0]
        registers = np.ascontiguousarray(read(waves).transpose(1, 2, 0)).copy()
        components = registers.view(format.held)[:, :, : spacing * count : spacing]
        if inst.dst:
            components[waves.lanes] = format.unpack(waves.port.load(places, format.element))[:, :count]
            write(waves, registers.transpose(2, 0, 1))
        else:
            waves.port.store(places, format.pack(components[waves.lanes]))

    return step

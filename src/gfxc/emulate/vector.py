"""Vector ALU instructions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gfxc.emulate import operands
from gfxc.emulate.cross_lane import dpp_step
from gfxc.emulate.float_ops import Operation
from gfxc.emulate.operands import Reader, Writer
from gfxc.emulate.operations import operation
from gfxc.emulate.site import Site
from gfxc.emulate.waves import Step, Waves
from gfxc.machine.inst import Inst
from gfxc.target.op import MIXED, WRITES_EXEC
from gfxc.target.registers import EXEC


def prepare(site: Site) -> Step | None:
    inst = site.inst
    if not inst.op.dsts:
        return None
    if inst.dual:
        return _dual(site, inst, inst.dual)
    if inst.dpp:
        return dpp_step(site, inst.dpp, lambda first: _step(site, first))
    return _step(site, None)


def _step(site: Site, first: Reader | None) -> Step:
    inst = site.inst
    writers = [operands.destination(site, inst, index) for index in range(len(inst.dst))]
    step = alu_step(_computation(site, inst, first), writers)
    if not inst.op.flags & WRITES_EXEC or inst.dst[0] == EXEC:
        return step
    mask_dwords = site.target.mask_dwords
    read, write = operands.register(inst.dst[0], mask_dwords), operands.register_writer(EXEC, mask_dwords)

    def compare_to_exec(waves: Waves) -> None:
        step(waves)
        write(waves, read(waves))

    return compare_to_exec


def _dual(site: Site, first: Inst, second: Inst) -> Step:
    """Both halves read before either writes."""
    x, y = _computation(site, first, None), _computation(site, second, None)
    writers = [operands.destination(site, half, 0) for half in (first, second)]
    if first.dst[0] in second.src:
        return alu_step(lambda waves: (x(waves), y(waves).copy()), writers)
    return alu_step(lambda waves: (x(waves), y(waves)), writers)


def _computation(site: Site, inst: Inst, first: Reader | None) -> Callable[[Waves], Any]:
    op = inst.op
    name = op.name.removeprefix("v_").removeprefix("s_").removeprefix("pk_")
    if op.name == "v_pk_mov_b32":
        low, high = (operands.source(site, inst, index) for index in range(2))
        return lambda waves: np.stack(np.broadcast_arrays(low(waves)[0], high(waves)[0]))
    count = 3 if op.flags & MIXED else len(inst.src)
    readers = [operands.source(site, inst, index, None if index else first) for index in range(count)]
    if name.startswith("mbcnt"):
        lanes = np.arange(site.target.wave_size, dtype=np.uint64)[None]
        below = ((1 << lanes) - 1 >> (32 if "hi" in name else 0)).astype(np.uint32)
        return applied(lambda mask, start: np.bitwise_count(mask & below) + start, readers)
    return applied(operation(site, inst, name[:3] + "_f32" if op.flags & MIXED else name), readers)


def applied(function: Operation, readers: list[Reader]) -> Callable[[Waves], Any]:
    if len(readers) == 2:  # the commonest, so worth a faster call
        a, b = readers
        return lambda waves: function(a(waves), b(waves))
    return lambda waves: function(*[read(waves) for read in readers])


def alu_step(compute: Callable[[Waves], Any], writers: list[Writer]) -> Step:
    if len(writers) == 1:
        write = writers[0]
        return lambda waves: write(waves, compute(waves))
    write_first, write_second = writers

    def step(waves: Waves) -> None:
        first, second = compute(waves)
        write_first(waves, first)
        write_second(waves, second)

    return step

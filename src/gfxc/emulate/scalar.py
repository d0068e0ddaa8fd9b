"""Scalar ALU instructions."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from gfxc.emulate import operands
from gfxc.emulate.float_ops import Operation, each
from gfxc.emulate.floats import unsigned
from gfxc.emulate.integer_ops import (
    INTEGER_OPS,
    add_with_carry,
    bit_field,
    fields,
    leading_signs,
    leading_zeros,
    long,
    packed,
    shift_left,
    shift_right,
    subtract_with_borrow,
    trailing_zeros,
)
from gfxc.emulate.memory import Array
from gfxc.emulate.operations import is_signed, on_signed, operation
from gfxc.emulate.site import Site
from gfxc.emulate.vector import alu_step, applied
from gfxc.emulate.waves import Step, Waves
from gfxc.target.op import READS_SCC, WRITES_EXEC, WRITES_SCC
from gfxc.target.registers import EXEC, SCC


def _with_overflow(exact: Array) -> tuple[Array, Array]:
    result = exact.astype(np.int32)
    return result, result != exact


def _shift_and_add(count: int, a: Array, b: Array) -> tuple[Array, Array]:
    exact = (long(a) << count) + b
    return exact, exact >> 32 != 0


def _pack(low_shift: int, high_shift: int, a: Array, b: Array) -> Any:
    return a >> low_shift & 0xFFFF | b >> high_shift << 16


def _quads(value: Array) -> Any:
    return fields(value, 4, 2 * value.itemsize) != 0


# These give SCC themselves.
_WITH_SCC: dict[str, Operation] = {
    **each("add_u32 addc_u32", add_with_carry),
    **each("sub_u32 subb_u32", subtract_with_borrow),
    **each("add_i32 addk_i32", lambda a, b: _with_overflow(long(a) + b)),
    "sub_i32": lambda a, b: _with_overflow(long(a) - b),
    **{f"lshl{count}_add": partial(_shift_and_add, count) for count in range(1, 5)},
    **each("min_i32 min_u32", lambda a, b: (np.minimum(a, b), a < b)),
    **each("max_i32 max_u32", lambda a, b: (np.maximum(a, b), a >= b)),
}

# Where one of these, or an operation shared with the vector unit, sets SCC, it says that the result is not zero.
_SCALAR_OPS: dict[str, Operation] = {
    "movk": lambda k: k,
    "mulk": np.multiply,
    "cselect": lambda a, b, scc: np.where(scc, a, b),
    "cmov": lambda a, old, scc: np.where(scc, a, old),
    "cmovk": lambda old, k, scc: np.where(scc, k, old),
    "abs": np.abs,
    "absdiff": lambda a, b: np.abs(a - b),
    "sext_i32_i8": lambda a: a.astype(np.int8),
    "sext_i32_i16": lambda a: a.astype(np.int16),
    **{f"pack_{a}{b}_b32": partial(_pack, 16 * (a == "h"), 16 * (b == "h")) for a in "lh" for b in "lh"},
    "bfe": lambda a, field: bit_field(a, field, unsigned(field) >> 16 & 127),
    "bcnt0_i32": lambda a: np.bitwise_count(~a),
    "bcnt1_i32": np.bitwise_count,
    "ff0_i32": lambda a: trailing_zeros(~a),
    "ff1_i32": trailing_zeros,
    **each("flbit_i32_b32 flbit_i32_b64", leading_zeros),
    **each("flbit_i32 flbit_i32_i64", leading_signs),
    "bitset0": lambda bit, old: old & ~shift_left(np.ones_like(old), bit),
    "bitset1": lambda bit, old: old | shift_left(np.ones_like(old), bit),
    "bitcmp0": lambda a, bit: shift_right(a, bit) & 1 == 0,
    "bitcmp1": lambda a, bit: shift_right(a, bit) & 1 == 1,
    "bitreplicate_b64": lambda a: packed(fields(a, 1, 32) * 3, 2),
    "wqm": lambda a: packed(_quads(a) * 15, 4),
    "quadmask": lambda a: packed(_quads(a), 1),
}


def prepare(site: Site) -> Step:
    inst, op = site.inst, site.inst.op
    name = op.name.removeprefix("s_")
    stem = name.rpartition("_")[0]
    if op.flags & WRITES_EXEC:
        return _exec_step(site, *stem.split("_"))
    readers = [operands.source(site, inst, index) for index in range(len(inst.src))]
    if op.immediate:
        readers.append(operands.constant((inst.imm ^ 0x8000) - 0x8000 if is_signed(name) else inst.imm))
    if op.flags & READS_SCC:
        readers.append(operands.then(operands.register(SCC), lambda scc: scc != 0))

    with_scc = _WITH_SCC.get(name) or _WITH_SCC.get(stem)
    own = with_scc or _SCALAR_OPS.get(name) or _SCALAR_OPS.get(stem)
    function = operation(site, inst, name) if not own else on_signed(own) if is_signed(name) else own
    compute = applied(function, readers)
    writers = [operands.destination(site, inst, 0)] if inst.dst else []
    if op.flags & WRITES_SCC:
        writers.append(_write_scc)
    if len(writers) == 2 and not with_scc:
        return alu_step(lambda waves: (result := compute(waves), result != 0), writers)
    return alu_step(compute, writers)


def _write_scc(waves: Waves, condition: Array) -> None:
    waves.sgprs[SCC, waves.selection] = condition


def _exec_step(site: Site, logic: str, kind: str) -> Step:
    inst = site.inst
    dwords = inst.op.dsts[0].dwords
    combine, saves = INTEGER_OPS[logic], kind == "saveexec"
    read, read_exec = operands.source(site, inst, 0), operands.register(EXEC, dwords)
    write, write_exec = operands.destination(site, inst, 0), operands.register_writer(EXEC, dwords)

    def step(waves: Waves) -> None:
        old = read_exec(waves)
        new = combine(read(waves), old)
        write(waves, old if saves else new)
        write_exec(waves, new)
        _write_scc(waves, new != 0)

    return step

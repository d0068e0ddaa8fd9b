"""The `measured` model: an instruction costs what the compiler emits for it."""

from __future__ import annotations

from gfxc.binary.encode import encode_inst
from gfxc.cost.kinds import CODE_SIZE, LATENCY, THROUGHPUT
from gfxc.cost.probe import Probe
from gfxc.errors import Error
from gfxc.ir import opcodes as ir
from gfxc.ir.types import POINTER
from gfxc.ir.values import Call, Function, Module, Value
from gfxc.lower.module import compile_module
from gfxc.machine.inst import Inst
from gfxc.options import Options
from gfxc.target import op as ops
from gfxc.target import timing
from gfxc.target.processors import Target
from gfxc.target.registers import VCC, VGPR0

_ALU_UNITS = (ops.SALU, ops.VALU, ops.MATRIX)
_MOVES = ("v_mov_b32", "v_mov_b64", "s_mov_b32", "s_mov_b64")
_PADDING = ("s_wait", "s_nop", "s_delay_alu", "s_clause", "s_setpc", "s_endpgm", "s_code_end")


class Measurement:
    """A cost, or the reason why there is none."""

    def __init__(self, cost: int | None, note: str = "") -> None:
        self.cost = cost
        self.note = note


class Measurer:
    """Compiles each shape of instruction in a module once."""

    def __init__(self, module: Module, target: Target, kind: str) -> None:
        self._module = module
        self._target = target
        self._kind = kind
        self._known: dict[str, Measurement] = {}

    def measure(self, function: Function, value: Value) -> Measurement:
        if _depends_on_surroundings(value):
            return Measurement(None)
        probe = Probe(self._module, function, value)
        shape = probe.shape()
        if shape not in self._known:
            try:
                code = _own_code(probe, value, self._target)
                self._known[shape] = Measurement(price(code, self._target, self._kind))
            except Error as error:
                self._known[shape] = Measurement(None, error.message)
        return self._known[shape]


def _depends_on_surroundings(value: Value) -> bool:
    """Layout, register allocation and inlining decide these, not the lowering."""
    if isinstance(value, Call):
        return not value.intrinsic and value.args[-1].op != ir.INLINE_ASM
    return value.op in (ir.PHI, ir.ALLOCA, ir.RET, ir.UNREACHABLE) or (value.op == ir.BR and not value.args)


def _own_code(probe: Probe, value: Value, target: Target) -> list[Inst]:
    """The probe's code without what the calling convention and the probe itself add."""
    uses_buffers = isinstance(value, Call) and ".buffer." in value.intrinsic
    may_use_stack = uses_buffers or any(operand.type.scalar.kind == POINTER for operand in value.args)
    code: list[Inst] = []
    for block in compile_module(probe.module, target, Options()).functions[0].blocks:
        for pair in block.insts:
            halves = [pair] if pair.dual is None else [pair, pair.dual]
            pair.dual = None
            for inst in halves:
                is_frame_access = inst.op.unit in (ops.BUFFER, ops.SCRATCH) and not may_use_stack
                if not (is_frame_access or _is_copy(inst) or inst.op.name.startswith(_PADDING)):
                    code.append(inst)
    compares = [inst for inst in code if inst.op.flags & ops.COMPARE][: probe.compares]
    selects = [inst for inst in reversed(code) if inst.op.name == "v_cndmask_b32"][: probe.selects]
    return [inst for inst in code if inst not in compares and inst not in selects]


def _is_copy(inst: Inst) -> bool:
    """From one register to another in the same file, which an allocator with a free hand would avoid."""
    if inst.op.name not in _MOVES or inst.sdwa is not None or inst.dpp is not None:
        return False
    registers = (inst.dst[0], inst.src[0])
    return min(registers) >= VGPR0 or max(registers) < VCC


def price(code: list[Inst], target: Target, kind: str) -> int:
    """Size is in dwords, and time in the intervals at which a wave issues instructions."""
    interval = timing.issue_interval(target)
    if kind == THROUGHPUT:
        return -(-sum(_busy_clocks(inst, target) for inst in code) // interval)
    dwords = sum(len(encode_inst(inst, target)) for inst in code) // 4
    if kind == CODE_SIZE:
        return dwords
    latency = -(-_finish_clock(code, target) // interval)
    return latency if kind == LATENCY else dwords + latency


def _busy_clocks(inst: Inst, target: Target) -> int:
    if inst.op.unit in _ALU_UNITS:
        return timing.busy_clocks(target, inst.op, inst.imm)
    return timing.issue_interval(target)


def _result_clocks(inst: Inst, target: Target) -> int:
    unit = inst.op.unit
    if unit in _ALU_UNITS:
        return timing.latency(target, inst.op, inst.imm)
    if not inst.dst:
        return timing.issue_interval(target)
    if unit == ops.DS:
        return timing.LDS_LATENCY
    return timing.SCALAR_MEMORY_LATENCY if unit in (ops.SMEM, ops.CONTROL) else timing.VECTOR_MEMORY_LATENCY


def _finish_clock(code: list[Inst], target: Target) -> int:
    """When the last result is there, if one wave issues the code in order."""
    ready: dict[int, int] = {}
    clock = finish = 0
    for inst in code:
        for index, first in enumerate(inst.src):
            for register in range(first, first + inst.src_dwords(index, target.mask_dwords)):
                clock = max(clock, ready.get(register, 0))
        done = clock + _result_clocks(inst, target)
        for index, first in enumerate(inst.dst):
            ready.update(dict.fromkeys(range(first, first + inst.dst_dwords(index, target.mask_dwords)), done))
        finish = max(finish, done)
        clock += _busy_clocks(inst, target)
    return finish

"""Instructions for tests: a plain one for each row of the table, and random variations on it."""

import random

from gfxc.binary.encode import encode_inst
from gfxc.errors import Error
from gfxc.machine import inst as mi
from gfxc.machine.inst import Dpp, Inst, Sdwa
from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target import registers as reg
from gfxc.target.processors import Target

TARGETS = [Target(cpus.split()[0]) for cpus in isa.INSTRUCTION_SETS.values()]
TARGETS += [Target(cpu, 64) for cpu in ("gfx1030", "gfx1100", "gfx1200")]

SPECIAL = [
    reg.VCC, reg.VCC_HI, reg.M0, reg.NULL, reg.EXEC, reg.EXEC_HI, reg.TTMP0 + 4, reg.FLAT_SCRATCH, reg.SHARED_BASE,
    reg.PRIVATE_LIMIT, reg.SCC, reg.VCCZ,
]  # fmt: skip
INLINE = [128, 129, 192, 193, 208, *range(reg.INLINE_HALF, reg.INLINE_INV_2PI + 1)]
LITERALS = [0x1234, 0x12345678, 0xFFFFFF00, 0x80000000, 1, 0xFFFF, 0x3C00, 0x3F800000, 0x3FF00000, 0xFFFFFFFF]
FLAGS = [mi.GLC, mi.SLC, mi.DLC, mi.SC1, mi.GDS]
CONTROLS = [0xE4, 0x1B, 0x101, 0x11F, 0x123, 0x130, 0x13C, 0x140, 0x141, 0x142, 0x143, 0x151, 0x16F]


def target_id(target):
    return f"{target.name}-wave{target.wave_size}"


def plain(op, target):
    def operand(slot, place):
        if slot.type == ops.MASK:
            return isa.implied_mask(op, target.generation) if place == 0 else reg.VCC
        if slot.takes & ops.TAKES_VGPR:
            return reg.VGPR0 + 2 + 32 * place
        if slot.takes & ops.TAKES_AGPR:
            return reg.AGPR0 + 2 + 32 * place
        if slot.takes == ops.TAKES_SGPR | ops.TAKES_INLINE or (op.name == "v_writelane_b32" and place == 2):
            return reg.INLINE_ZERO + 1 if op.unit != ops.BUFFER else 3
        return 4 + 16 * place if slot.takes & ops.TAKES_SGPR else reg.LITERAL if slot.takes else reg.NONE

    inst = Inst(op, [operand(slot, 0) for slot in op.dsts], [operand(slot, i + 1) for i, slot in enumerate(op.srcs)])
    inst.literal = 0x1234
    abilities = isa.encoding(target, op).abilities
    if op.flags & (ops.PACKED | ops.MIXED) == ops.PACKED:
        inst.op_sel_hi = (1 << min(len(op.srcs), 3)) - 1
    if op.unit == ops.MATRIX and target.has("agprs"):
        inst.dst[0] += reg.AGPR0 - reg.VGPR0
        inst.src[-1] = inst.dst[0]
    if op.name.startswith("s_waitcnt_") and op.srcs:
        inst.src[0] = reg.NULL
    if op.unit in (ops.SMEM, ops.SCRATCH) and op.srcs:
        inst.src[1] = reg.NONE
    if op.unit == ops.BUFFER and op.srcs:
        inst.bits = mi.OFFEN
    if isa.is_atomic(op) and not abilities & ops.CAN_RETURN:
        inst.dst = []
    return tied(inst)


def tied(inst):
    op = inst.op
    if inst.dst and (op.flags & ops.TIED or (isa.is_atomic(op) and op.unit in (ops.SMEM, ops.BUFFER))):
        inst.src[-1] = inst.dst[0]
    if len(op.dsts) == 2 and op.dsts[1].type != ops.MASK:
        inst.dst[1] = inst.src[0]
    return inst


def any_operand(rng, slot):
    choices = [rng.choice(SPECIAL), rng.randrange(0, 104, rng.choice([1, 4, 4]))] * bool(slot.takes & ops.TAKES_SGPR)
    choices += [reg.VGPR0 + rng.randrange(0, 256, rng.choice([1, 2]))] * bool(slot.takes & ops.TAKES_VGPR)
    choices += [reg.AGPR0 + rng.randrange(0, 256, 2)] * bool(slot.takes & ops.TAKES_AGPR)
    choices += [rng.choice(INLINE)] * bool(slot.takes & ops.TAKES_INLINE)
    return rng.choice(choices + [reg.LITERAL] * bool(slot.takes & ops.TAKES_LITERAL) or [reg.NONE])


def vary_operand(inst, rng, target):
    op = inst.op
    places = [(inst.dst, op.dsts, i) for i in range(len(inst.dst))]
    places += [(inst.src, op.srcs, i) for i in range(len(inst.src))]
    if places:
        operands, slots, index = rng.choice(places)
        operand = any_operand(rng, slots[index])
        # Null, EXEC and the like make no sense as a pointer, a descriptor or the result of a load.
        if operand not in SPECIAL[2:] or slots[index].takes != ops.TAKES_SGPR or slots[index].type == ops.MASK:
            operands[index] = operand
        inst.literal = rng.choice(LITERALS)


def vary_immediate(inst, rng, target):
    if inst.op.immediate or inst.op.unit == ops.MATRIX:
        inst.imm = rng.getrandbits(rng.choice([3, 4, 8, 10, 16]))


def vary_modifier(inst, rng, target):
    field = rng.choice(
        ["neg", "abs", "op_sel", "omod", "clamp", "long"] + ["neg_hi", "op_sel_hi"] * bool(inst.op.flags & ops.PACKED)
    )
    if field in ("clamp", "long"):
        inst.bits |= mi.CLAMP if field == "clamp" else mi.LONG
    elif field == "op_sel_hi":
        inst.op_sel_hi = rng.getrandbits(len(inst.src)) & 7
    else:
        setattr(inst, field, getattr(inst, field) | 1 << rng.randrange(4 if field == "op_sel" else 3))


def vary_form(inst, rng, target):
    if target.has("sdwa") and rng.random() < 0.5:
        inst.sdwa = Sdwa(
            rng.randrange(7), rng.randrange(7), rng.randrange(7), rng.randrange(3), rng.choice([0, 0, 1, 2])
        )
        return
    inst.dpp = Dpp(rng.choice(CONTROLS), rng.randrange(16), rng.randrange(16), rng.random() < 0.5)
    if target.generation >= 10 and rng.random() < 0.3:
        inst.dpp = Dpp(rng.getrandbits(24))
        inst.dpp.is_dpp8 = True
    inst.dpp.fetch_inactive = target.generation >= 10 and rng.random() < 0.5


def vary_memory(inst, rng, target):
    op = inst.op
    change = rng.randrange(6)
    if change < 2:
        inst.imm = rng.choice([4, 255, 1020, 2047, 4095, 4096, 65535, 0xFFFFC, 0x7FFFFF, -4, -2048, -4096, -0x800000])
    elif change == 2:
        inst.bits |= rng.randrange(32) << mi.SCOPE_SHIFT if target.has("scope_field") else rng.choice(FLAGS)
    elif change == 3 and op.unit == ops.BUFFER and op.srcs:
        address = rng.choice([0, mi.IDXEN, mi.IDXEN | mi.OFFEN, mi.ADDR64])
        inst.bits = inst.bits & ~(mi.OFFEN | mi.IDXEN | mi.ADDR64) | address
        inst.src[0] = reg.VGPR0 + 6 if address else reg.NONE
    elif change == 3 and op.unit != ops.DS and op.srcs:
        inst.src[1] = rng.choice([reg.NONE, 6])
        inst.src[0] = rng.choice([inst.src[0], reg.NONE])
    elif change == 4 and inst.dst:
        inst.dst = []
        inst.bits |= 0 if isa.is_atomic(op) else mi.TO_LDS
    elif change == 5 and op.unit != ops.SMEM:
        inst.dst = [operand % 256 + reg.AGPR0 for operand in inst.dst]
        for index, slot in enumerate(op.srcs):
            if slot.takes & ops.TAKES_AGPR:
                inst.src[index] = inst.src[index] % 256 + reg.AGPR0


def varied(op, target, rng):
    """It may break the encoder's rules."""
    if op.unit in (ops.SALU, ops.CONTROL):
        changes = [vary_operand, vary_immediate]
    elif op.unit in (ops.VALU, ops.MATRIX):
        changes = [vary_operand, vary_operand, vary_modifier, vary_modifier, vary_form, vary_immediate]
    else:
        changes = [vary_operand, vary_memory, vary_memory, vary_memory]
    inst = plain(op, target)
    for _ in range(rng.randint(1, 3)):
        rng.choice(changes)(inst, rng, target)
    return tied(inst)


def dual(target, rng):
    halves = []
    for name in rng.choices(list(isa.DUAL_HALVES), k=2):
        half = plain(isa.op(name), target)
        half.dst[0] = reg.VGPR0 + rng.randrange(256)
        for index, slot in enumerate(half.op.srcs[:2]):
            if slot.takes & ops.TAKES_VGPR:
                half.src[index] = reg.VGPR0 + rng.randrange(256) if index else any_operand(rng, slot)
        halves.append(tied(half))
    halves[0].dual = halves[1]
    return halves[0]


def samples(target, variations):
    """Each row's plain instruction, and those of so many variations a row that can be encoded, with their bytes."""
    rng = random.Random(target_id(target))
    rows = [op for op in isa.all_ops() if isa.has(target, op)]
    found = [(inst, encode_inst(inst, target)) for inst in (plain(op, target) for op in rows)]
    attempts = [varied(op, target, rng) for op in rows for _ in range(variations)]
    attempts += [dual(target, rng) for _ in range(300 * variations * target.has("dual_issue"))]
    for inst in attempts:
        try:
            found.append((inst, encode_inst(inst, target)))
        except Error:
            continue
    return found

"""Random code that is dense in hazards: many kinds of instruction on a few registers, with branches and loops."""

from __future__ import annotations

from random import Random

from gfxc.binary.encode import encode_inst
from gfxc.check.functions import Function
from gfxc.errors import Error
from gfxc.machine.inst import DWORD, UNUSED_PAD, UNUSED_PRESERVE, WORD_1, CodeBlock, Dpp, Inst, Sdwa, link_blocks
from gfxc.machine.memory_model import GLOBAL_ONLY, INVARIANT
from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target.op import Op, Slot
from gfxc.target.processors import Target
from gfxc.target.registers import AGPR0, EXEC, INLINE_ZERO, M0, NONE, VCC, VGPR0

_NAMES = """
    s_mov_b32 s_mov_b64 s_add_u32 s_and_b64 s_and_saveexec_b64 s_and_saveexec_b32 s_getreg_b32 s_setreg_b32
    s_denorm_mode s_barrier s_load_dword s_load_dwordx2 s_buffer_load_dword s_memtime
    v_mov_b32 v_add_f32 v_mul_f32 v_fmac_f32 v_fma_f32 v_fma_f64 v_cndmask_b32 v_add_co_u32 v_addc_co_u32 v_cmp_lt_f32
    v_cmpx_lt_f32 v_div_fmas_f32 v_rcp_f32 v_exp_f32 v_rcp_f64 v_readlane_b32 v_readfirstlane_b32 v_writelane_b32
    v_permlane16_b32 v_permlane32_swap_b32 v_dot2_f32_f16 v_dot4c_i32_i8 v_lshlrev_b64 v_fma_mixhi_f16
    v_accvgpr_read_b32 v_accvgpr_write_b32 ds_read_b32 ds_read_b128 ds_write_b32 ds_add_rtn_u32 ds_bpermute_b32
    buffer_load_dword buffer_store_dword buffer_store_dwordx4 buffer_atomic_add buffer_wbinvl1 buffer_gl0_inv
    flat_load_dword flat_store_dwordx4 global_load_dword global_load_dwordx4 global_store_dword global_store_dwordx3
    global_atomic_add global_atomic_fmax
""".split()
_BRANCHES = ["s_cbranch_scc0", "s_cbranch_vccz", "s_cbranch_execz", "s_branch"]


def random_function(target: Target, seed: int) -> Function:
    random = Random(seed)
    plain = [op for op in map(isa.op, _NAMES) if isa.has(target, op)]
    matrix = [op for op in isa.all_ops() if op.unit == ops.MATRIX and isa.has(target, op)]
    choices = random.sample(plain, random.choice([4, 8, 24])) + random.sample(matrix, min(len(matrix), seed % 4))
    blocks = [CodeBlock(index) for index in range(random.randint(1, 6))]
    for block in blocks:
        for _ in range(random.randint(1, 12)):
            inst = _random_inst(random.choice(choices), target, random)
            block.insts += [inst] if inst else []
        if block is not blocks[-1] and random.random() < 0.7:
            branch = Inst(isa.op(random.choice(_BRANCHES)), [], [])
            is_jump = branch.op.flags & ops.ENDS_BLOCK
            branch.target = blocks[block.index + 1] if is_jump else random.choice(blocks[1:])
            block.insts.append(branch)
    blocks[-1].insts.append(Inst(isa.op("s_endpgm"), [], []))
    link_blocks(blocks)
    return Function(f"seed{seed}", target, True, None, blocks, {})


def _random_inst(op: Op, target: Target, random: Random) -> Inst | None:
    for _ in range(20):
        inst = Inst(op, [_operand(slot, target, random) for slot in op.dsts], [])
        inst.src = [_operand(slot, target, random) for slot in op.srcs]
        _fit(inst, target, random)
        try:
            encode_inst(inst, target)
        except Error:
            continue
        if op.unit == ops.SMEM:
            inst.bits |= INVARIANT
        if op.unit == ops.FLAT and not target.has("global"):
            inst.bits |= GLOBAL_ONLY
        return inst
    return None


def _operand(slot: Slot, target: Target, random: Random) -> int:
    dwords = slot.dwords or target.mask_dwords
    if not slot.takes:
        return NONE
    if slot.takes & ops.TAKES_AGPR and target.has("agprs") and random.random() < 0.5:
        return AGPR0 + random.randrange(0, 8, min(dwords, 2))
    if slot.takes & ops.TAKES_VGPR and (random.random() < 0.8 or not slot.takes & ops.TAKES_SGPR):
        return VGPR0 + random.randrange(0, 8, min(dwords, 2))
    if dwords <= 2 and random.random() < 0.35:
        return random.choice([VCC, VCC, EXEC, M0 if slot.dwords == 1 else VCC])
    return random.randrange(0, 8, min(dwords, 4))


def _fit(inst: Inst, target: Target, random: Random) -> None:
    """Keeps to what LLVM's verifier allows, and adds modifiers."""
    op = inst.op
    inst.op_sel_hi = 7 if op.flags & ops.PACKED else 0
    if op.unit not in (ops.VALU, ops.SALU) or op.flags & (ops.CROSS_LANE | ops.SIDE_EFFECTS) or len(op.dsts) > 1:
        inst.dst = [0 if operand in (EXEC, M0) else operand for operand in inst.dst]
    if op.unit != ops.SALU:
        inst.src = [0 if operand in (EXEC, M0) else operand for operand in inst.src]
    if op.flags & ops.COMPARE:
        inst.dst = [isa.implied_mask(op, target.generation) if op.flags & ops.WRITES_EXEC else random.choice([0, VCC])]
    if op.unit == ops.SMEM and inst.src:
        inst.src[1] = NONE
    elif op.unit == ops.BUFFER and inst.src:
        inst.src[0] = NONE
        inst.src[2] = random.choice([inst.src[2], INLINE_ZERO])
    elif op.unit == ops.GLOBAL and random.random() < 0.5:
        inst.src[1] = NONE
    elif op.unit == ops.MATRIX:
        file = AGPR0 if target.has("agprs") and random.random() < 0.6 else VGPR0
        inst.dst[0] = file + random.choice([0, 0, 2, 32])
        inst.src[-1] = random.choice([inst.dst[0], file + (32 if inst.dst[0] < file + 32 else 0)])
    elif op.immediate == "hwreg":
        inst.imm = random.choice([1, 1, 3])
    elif op.name == "v_accvgpr_write_b32":
        inst.src[0] = VGPR0 + inst.src[0] % 8
    elif op.name == "ds_bpermute_b32":  # llc crashes on one with AGPRs
        inst.dst, inst.src = [VGPR0 + inst.dst[0] % 8], [VGPR0 + operand % 8 for operand in inst.src]
    if op.flags & ops.TIED:
        inst.src[-len(inst.dst) :] = inst.dst[::-1]
    if op.flags & ops.READS_VCC:
        inst.src = [VGPR0 + operand % 8 for operand in inst.src[:-1]] + [VCC]
    if op.name in ("v_mov_b32", "v_add_f32") and random.random() < 0.5:
        if random.random() < 0.5:
            inst.dpp = Dpp(0x101)
        else:
            inst.sdwa = Sdwa(DWORD, DWORD, WORD_1, random.choice([UNUSED_PAD, UNUSED_PRESERVE]))

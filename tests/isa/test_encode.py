"""The encoder's choice of form, its refusals, and branches."""

import pytest
from support import llvm, needs_llvm

from gfxc.binary.assemble import assemble
from gfxc.binary.assemble_inline import parse_blocks
from gfxc.binary.decode import decode
from gfxc.binary.encode import encode_function, encode_inst, fits_short
from gfxc.binary.printer import function_lines, inst_text
from gfxc.errors import Error
from gfxc.machine.inst import LONG, REL32_LO, CodeBlock, Inst
from gfxc.target import isa
from gfxc.target.processors import Target
from gfxc.target.registers import AGPR0, LITERAL, NONE, VCC
from gfxc.target.registers import VGPR0 as V


def make(name, dst, src, **fields):
    inst = Inst(isa.op(name), dst, src)
    for field, value in fields.items():
        setattr(inst, field, value)
    return inst


@pytest.mark.parametrize(
    ("cpu", "inst", "text"),
    [
        ("gfx900", make("v_add_f32", [V], [0, V + 1]), "v_add_f32_e32 v0, s0, v1"),
        ("gfx900", make("v_add_f32", [V], [0, V + 1], bits=LONG), "v_add_f32_e64 v0, s0, v1"),
        ("gfx900", make("v_add_f32", [V], [V + 1, 0]), "v_add_f32_e64 v0, v1, s0"),
        ("gfx900", make("v_add_f32", [V], [V, V], neg=1), "v_add_f32_e64 v0, -v0, v0"),
        ("gfx900", make("v_cmp_lt_u32", [VCC], [V, V]), "v_cmp_lt_u32_e32 vcc, v0, v0"),
        ("gfx900", make("v_cmp_lt_u32", [2], [V, V]), "v_cmp_lt_u32_e64 s[2:3], v0, v0"),
        ("gfx1100", make("v_add_f16", [V], [V, V + 1], op_sel=10), "v_add_f16_e32 v0.h, v0.l, v1.h"),
        ("gfx1100", make("v_add_f16", [V + 128], [V, V]), "v_add_f16_e64 v128.l, v0.l, v0.l"),
    ],
)
def test_the_short_form_is_chosen_where_it_fits(cpu, inst, text):
    target = Target(cpu)
    assert inst_text(inst, target) == text
    assert len(encode_inst(inst, target)) == (4 if "_e32" in text else 8)
    assert fits_short(inst, target) == ("_e32" in text or inst.bits == LONG)


@pytest.mark.parametrize(
    ("cpu", "inst", "rule"),
    [
        ("gfx900", make("v_add_f32", [V], [0, 1]), "constant bus"),
        ("gfx900", make("v_cndmask_b32", [V], [0, V, VCC]), "constant bus"),
        ("gfx1030", make("v_fma_f32", [V], [0, 1, LITERAL]), "constant bus"),
        ("gfx1030", make("v_lshlrev_b64", [V], [0, 2]), "constant bus"),
        ("gfx1201", make("v_div_fmas_f32", [V], [V, VCC, 5, VCC]), "constant bus"),
        ("gfx900", make("v_fma_f32", [V], [V, V, LITERAL]), "no literal"),
        ("gfx900", make("s_mov_b64", [1], [2]), "misaligned"),
        ("gfx90a", make("v_add_f64", [V + 1], [V, V]), "even"),
        ("gfx900", make("s_mov_b32", [0], [V]), "VGPR"),
        ("gfx900", make("s_mov_b32", [102], [0]), "does not exist"),
        ("gfx900", make("v_add_f64", [V + 255], [V, V]), "out of range"),
        ("gfx900", make("v_mac_f32", [V], [V, V, V + 1]), "destination's register"),
        ("gfx900", make("v_fmac_f32", [V], [V, V, V]), "no such instruction"),
        ("gfx900", make("global_load_dword", [V], [V, NONE], imm=4096), "offset"),
        ("gfx900", make("v_and_b32", [V], [V, V], neg=1), "neg"),
        ("gfx900", make("ds_read_b32", [V], [V], neg=1), "modifiers"),
        ("gfx908", make("v_accvgpr_write_b32", [AGPR0], [0]), "scalar"),
        ("gfx908", make("global_load_dword", [AGPR0], [V, NONE]), "AGPR"),
    ],
)
def test_illegal_operands_are_refused(cpu, inst, rule):
    block = CodeBlock(0)
    block.insts.append(inst)
    with pytest.raises(Error, match=f"{inst.op.name}: .*{rule}"):
        encode_function([block], Target(cpu))


def test_a_symbol_becomes_a_relocation_of_its_literal():
    target = Target("gfx900")
    encoded = encode_function(parse_blocks("s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, f@rel32@lo+4", target), target)
    assert [(offset, s.name, s.kind, s.addend) for offset, s in encoded.relocations] == [(8, "f", REL32_LO, 4)]


def filler(count):
    return [make("v_mov_b32", [V], [LITERAL], literal=0x1000) for _ in range(count)]


def landing(code, offset, target):
    """The instruction that a branch ends up at, through any islands."""
    inst, _ = decode(code, offset, target)
    while True:
        offset += 4 + 4 * ((inst.imm ^ 0x8000) - 0x8000)
        inst, _ = decode(code, offset, target)
        if inst.op.name != "s_branch":
            return inst_text(inst, target)


def test_far_branches_reach_their_targets():
    target = Target("gfx900")
    blocks = parse_blocks(
        "top: s_nop 1\ns_cbranch_scc0 end\ns_nop 3\nend: s_nop 2\ns_cbranch_scc1 top\ns_endpgm", target
    )
    blocks[2].insts += filler(17000)
    code = encode_function(blocks, target).code
    assert landing(code, 4, target) == "s_nop 2"
    assert landing(code, len(code) - 8, target) == "s_nop 1"
    assert encode_function(blocks, target).code == code
    offset = moves = 0
    while offset < len(code):  # falling through skips the islands and nothing else
        inst, size = decode(code, offset, target)
        moves += inst.op.name == "v_mov_b32"
        offset += size + (4 * inst.imm if inst.op.name == "s_branch" else 0)
    assert moves == 17000


FAULTY = "s_cbranch_scc0 end\n" + "v_nop\n" * 63 + "end: s_endpgm\n"


@pytest.mark.parametrize(("cpu", "displacement"), [("gfx1010", 0x40), ("gfx1030", 0x3F)])
def test_the_faulty_displacement_is_avoided_on_gfx1010(cpu, displacement):
    target = Target(cpu)
    code = encode_function(parse_blocks(FAULTY, target), target).code
    assert decode(code, 0, target)[0].imm == displacement
    assert landing(code, 0, target) == "s_endpgm"
    assert assemble(FAULTY, "a.s", target).sections[".text"].chunks[0] == code


@needs_llvm
def test_llvm_mc_agrees_on_a_listing_with_padding(tmp_path):
    target = Target("gfx1010")
    blocks = parse_blocks(FAULTY, target)
    code = encode_function(blocks, target).code
    for text in (FAULTY, "\n".join(function_lines(blocks, target))):
        llvm("llvm-mc", "-triple=amdgcn", "-mcpu=gfx1010", "-filetype=obj", "-o", tmp_path / "a.o", stdin=text)
        assert code in (tmp_path / "a.o").read_bytes()


def test_what_llvm_cannot_spell_is_printed_as_words():
    target = Target("gfx1200")
    inst = make("v_add_f16", [V], [V, V + 1], op_sel=2)
    assert inst_text(inst, target).startswith(".long 0x64010300 ; v_add_f16")


def test_truncated_code_is_refused():
    with pytest.raises(Error, match="ends within the instruction"):
        decode(bytes.fromhex("ff02007e"), 0, Target("gfx900"))

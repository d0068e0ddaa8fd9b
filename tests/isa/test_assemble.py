"""The assembler and the disassembler on whole files, and inline assembly."""

import io
import random
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from support import SHARED, llvm, needs_llvm, needs_shared

from gfxc.binary.assemble import assemble, source_target
from gfxc.binary.assemble_inline import parse_blocks
from gfxc.binary.disassemble import disassemble
from gfxc.binary.elf import object_file
from gfxc.binary.link import link
from gfxc.binary.printer import function_lines
from gfxc.cli.main import main
from gfxc.errors import Error
from gfxc.target.processors import Target

PROGRAM = (Path(__file__).parent / "program.s").read_text()


def layout_of(text, mcpu=None):
    return assemble(text, "a.s", source_target(text, mcpu))


def view(content):
    """What matters in an ELF file: its flags, contents, relocations and symbols."""
    elf = ELFFile(io.BytesIO(content))
    found = {"flags": elf["e_flags"]}
    for section in elf.iter_sections():
        if section["sh_flags"] & 2 and section["sh_size"] and section["sh_type"] != "SHT_RELA":
            found[section.name] = section["sh_flags"] & 7, section["sh_addralign"], section.data().hex(" ", 4)
        elif section["sh_type"] == "SHT_RELA":
            symbol = elf.get_section(section["sh_link"]).get_symbol
            found[section.name] = sorted(
                (entry["r_offset"], entry["r_info_type"], symbol(entry["r_info_sym"]).name, entry["r_addend"])
                for entry in section.iter_relocations()
            )
        elif section["sh_type"] == "SHT_SYMTAB":
            found["symbols"] = {
                each.name: (each["st_value"], each["st_size"], dict(each["st_info"]), each["st_other"]["visibility"])
                for each in section.iter_symbols()
                if each.name and not each.name.startswith(".L") and each["st_shndx"] != "SHN_ABS"
            }
    return found


def llvm_object(text, tmp_path, *flags):
    llvm("llvm-mc", "-triple=amdgcn-amd-amdhsa", *flags, "-filetype=obj", "-o", tmp_path / "a.o", stdin=text)
    return (tmp_path / "a.o").read_bytes()


@needs_llvm
def test_the_object_is_llvm_mcs(tmp_path):
    theirs = llvm_object(PROGRAM, tmp_path, "-mcpu=gfx90a", "-mattr=-xnack")
    assert view(object_file(layout_of(PROGRAM))) == view(theirs)


@needs_llvm
@pytest.mark.parametrize("cpu", ["gfx700", "gfx802", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1200"])
def test_a_descriptor_has_llvm_mcs_defaults(cpu, tmp_path):
    text = ".globl k\nk: s_mov_b32 s0, outside@abs32@lo\n.rodata\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 9\n"
    text += ".amdhsa_next_free_sgpr 11\n" + ".amdhsa_accum_offset 8\n" * (cpu == "gfx942") + ".end_amdhsa_kernel\n"
    assert view(object_file(layout_of(text, cpu))) == view(llvm_object(text, tmp_path, f"-mcpu={cpu}"))


@needs_llvm
@needs_shared
@pytest.mark.parametrize("cpu", ["gfx701", "gfx803", "gfx942", "gfx1010", "gfx1100", "gfx1201"])
@pytest.mark.parametrize("kernel", ["bfs", "noinline_roots"])
def test_llcs_output_assembles_and_disassembles(kernel, cpu, tmp_path):
    text = llvm("llc", f"-mcpu={cpu}", SHARED / "kernels" / "opencl" / f"{kernel}.ll", "-o", "-")
    theirs = llvm_object(text, tmp_path, f"-mcpu={cpu}")
    ours = object_file(layout_of(text))
    for name in (".text", ".rodata", ".note", "symbols", "flags"):
        assert view(ours)[name] == view(theirs)[name]
    listing = disassemble(theirs, "a.o")
    assert ".long" not in listing[: listing.index(".rodata")]
    assert view(llvm_object(listing, tmp_path, f"-mcpu={cpu}"))[".text"] == view(theirs)[".text"]
    llvm("ld.lld", "-shared", tmp_path / "a.o", "-o", tmp_path / "a.hsaco")
    relinked = link(layout_of(disassemble((tmp_path / "a.hsaco").read_bytes(), "a.hsaco")))
    assert view(relinked)[".text"] == view(link(layout_of(text)))[".text"]


@pytest.mark.parametrize("write", [object_file, link])
def test_disassembly_assembles_to_the_same_file(write):
    content = write(layout_of(PROGRAM))
    listing = disassemble(content, "a.o")
    assert '"odd name"@gotpcrel32@lo+4' in listing and ".amdhsa_kernel kernel" in listing
    ours, again = view(content), view(write(layout_of(listing)))
    for name in ours.keys() - {".dynsym", ".dynstr", ".hash", ".gnu.hash"}:  # their order may differ
        assert again[name] == ours[name], name


def test_a_descriptor_with_unknown_bits_is_disassembled_as_data():
    layout = layout_of(PROGRAM)
    rodata = layout.sections[".rodata"]
    rodata.chunks = [rodata.chunks[0][:63] + b"\x80" + rodata.chunks[0][64:]]
    content = object_file(layout)
    listing = disassemble(content, "a.o")
    assert ".amdhsa_kernel" not in listing
    assert view(object_file(layout_of(listing))) == view(content)


def test_the_disasm_command(tmp_path, capfd):
    (tmp_path / "a.hsaco").write_bytes(link(layout_of(PROGRAM)))
    assert main(["disasm", str(tmp_path / "a.hsaco")]) == 0
    assert "v_fma_f64 v[2:3], -v[2:3], |v[4:5]|, 0.5 clamp" in capfd.readouterr().out
    (tmp_path / "text.o").write_text("not an object")
    assert main(["disasm", str(tmp_path / "text.o")]) == 1
    assert "text.o: error: not a valid code object" in capfd.readouterr().err


def test_wave64_is_read_from_the_descriptor():
    text = "k: v_cmp_eq_u32 vcc, v0, v1\n.rodata\n.amdhsa_kernel k\n.amdhsa_wavefront_size32 0\n"
    text += ".amdhsa_next_free_vgpr 2\n.amdhsa_next_free_sgpr 0\n.end_amdhsa_kernel\n"
    assert "v_cmp_eq_u32_e32 vcc, v0, v1" in disassemble(object_file(layout_of(text, "gfx1100")), "a.o")


def test_deep_expressions_and_long_chains_need_no_recursion():
    chain = "".join(f".set n{i}, n{i + 1} + 1\n" for i in range(3000))
    text = f".data\n.long {'(' * 3000}n0{')' * 3000}\n{chain}.set n3000, 0\n"
    assert layout_of(text, "gfx900").sections[".data"].chunks == [(3000).to_bytes(4, "little")]


KERNEL = ".amdhsa_kernel k\n.amdhsa_next_free_vgpr 1\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s_nop 0\n  v_frob v0", "2:3: error: unknown instruction 'v_frob'"),
        ("v_fmac_f32 v0, v1, v2", "1:1: error: gfx900 has no instruction v_fmac_f32"),
        ("v_add_f32 v0, s0, s1", "1:1: error: v_add_f32: reads too many scalar"),
        ("v_add_f32 v0, v1", "1:1: error: expected 3 operands, found 2"),
        ("v_add_f32 v0, v[1:2], v2", "1:15: error: expected 1 register"),
        ("v_add_f32_e32 v0, v1, s2", "1:1: error: the form _e32 cannot hold"),
        ("v_mov_b32 v256, 0", "1:11: error: there is no register v256"),
        ("v_mov_b32 v0, 0x100000000", "1:15: error: the constant does not fit"),
        ("v_fract_f64 v[0:1], 0.1", "1:21: error: a double's literal holds only"),
        ("s_add_u32 s0, 1000, 1001", "1:21: error: an instruction can have only one literal"),
        ("v_mov_b32 v0, v1 glc", "1:18: error: 'glc' is not a modifier"),
        ("global_atomic_add v0, v[0:1], v2, off", "1:1: error: expected 3 operands without the flag"),
        ("s_waitcnt vmcnt(64)", "1:17: error: vmcnt must be from 0 to 63"),
        ("s_branch nowhere", "1:10: error: there is no label 'nowhere'"),
        ("s_branch a\n.zero 200000\na:", "1:10: error: the branch cannot reach"),
        ("s_mov_b32 s0, v_0", "1:15: error: 'v_0' is not a number"),
        ("a:\na:", "2:1: error: the symbol 'a' is already defined"),
        (".set a, b\n.set b, a\n.long a", "error: '[ab]' is defined in terms of itself"),
        (".long 1 / 0", "1:7: error: division by zero"),
        (".long (1", "1:9: error: expected '\\)'"),
        (".byte 256", "1:7: error: 256 does not fit in 8 bits"),
        (".byte 1\ns_nop 0", "2:1: error: an instruction must start at a multiple of 4"),
        (".bss\n.long 1", "2:7: error: the section .bss can hold only zeros"),
        (".zero 1 << 40", "1:1: error: the sections can hold at most 256 MiB"),
        (".section .dynsym", "1:1: error: the section's name '.dynsym' is reserved"),
        (".macro m", "1:1: error: the directive .macro is not supported"),
        ("s_nop 0 /* open", "1:9: error: the comment does not end"),
        ('.amdgcn_target "amdgcn-amd-amdhsa--gfx906"', "1:1: error: the text is for"),
        (KERNEL, "1:16: error: there is no .end_amdhsa_kernel"),
        (KERNEL + ".end_amdhsa_kernel", "1:16: error: the kernel needs .amdhsa_next_free_sgpr"),
        (KERNEL + ".amdhsa_next_free_sgpr 200\n.end_amdhsa_kernel", "3:24: error: .* must be from 0 to 102"),
        (KERNEL + ".amdhsa_iee_mode 1", "3:1: error: .* did you mean '.amdhsa_ieee_mode'"),
        (".amdgpu_metadata\na: 1\nb: [}\n.end_amdgpu_metadata", "3:5: error: bad metadata"),
    ],
)
def test_errors_have_a_place_and_a_cause(text, message):
    with pytest.raises(Error, match=f"^a.s:.*{message}"):
        layout_of(text, "gfx900")


def test_damaged_text_is_assembled_or_refused():
    rng = random.Random(1)
    words = PROGRAM.split(" ")
    refused = 0
    for _ in range(200):
        damaged = words.copy()
        damaged[rng.randrange(len(words))] = rng.choice([*words[::7], "", "-1", "\n", '"', "1<<62", "é"])
        try:
            link(layout_of(" ".join(damaged), "gfx90a:xnack-"))
        except Error:
            refused += 1
    assert 50 < refused < 200


def test_damaged_objects_are_disassembled_or_refused():
    rng = random.Random(1)
    content = link(layout_of(PROGRAM))
    refused = 0
    for _ in range(60):
        damaged = bytearray(content)
        for _ in range(8):
            damaged[rng.randrange(len(content))] = rng.randrange(256)
        try:
            disassemble(bytes(damaged), "a.hsaco")
        except Error:
            refused += 1
    assert 0 < refused < 60


def test_inline_assembly_becomes_linked_blocks():
    target = Target("gfx1100")
    blocks = parse_blocks("1: s_sub_u32 s0, s0, 1\n s_cbranch_scc0 1b\n s_branch done\n v_nop\ndone:", target)
    assert [[successor.index for successor in block.successors] for block in blocks] == [[1], [1, 2], [4], [4], []]
    assert [line for line in function_lines(blocks, target) if line[0] != ";"] == [
        ".LBB0_1:", "\ts_sub_u32 s0, s0, 1", "\ts_cbranch_scc0 .LBB0_1", "\ts_branch .LBB0_4", "\tv_nop", ".LBB0_4:",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "message"),
    [("s_branch out", "no label 'out'"), ("s_branch 3", "must name a label"), (".byte 1", "not supported in inline")],
)
def test_inline_assembly_stays_within_itself(text, message):
    with pytest.raises(Error, match=message):
        parse_blocks(text, Target("gfx900"))

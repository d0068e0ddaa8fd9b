"""Our writers against LLVM's. Both hold llc's instructions, so that every other byte can be compared."""

import io
import re
from pathlib import Path

import msgpack
import pytest
from elftools.elf.elffile import ELFFile
from support import llvm, needs_llvm

from gfxc import Error
from gfxc.binary import descriptor, elf
from gfxc.binary.decode import decode
from gfxc.binary.listing import assembly_text
from gfxc.binary.program import CompiledFunction, Kernel, Program, Usage
from gfxc.binary.resources import Resources
from gfxc.cli.main import main
from gfxc.ir.source import load_module
from gfxc.lower.data import describe_symbol, lower_variables, symbol_name
from gfxc.lower.kernargs import describe_kernel, kernarg_layout
from gfxc.machine.inst import CodeBlock, Symbol
from gfxc.target.occupancy import extra_sgprs
from gfxc.target.processors import PROCESSORS

pytestmark = needs_llvm

HERE = Path(__file__).parent
HSA = "amdgcn-amd-amdhsa"
KERNELS = (HERE / "kernels.ll").read_text()
VARIABLES = (HERE / "variables.ll").read_text()


class Pair:
    """A module as llc compiled it, and as a Program with the same instructions and register counts."""

    def __init__(self, folder, text, cpu, version=6, mattr="", triple=HSA):
        self.folder = folder
        self.mc_flags = [f"-triple={triple}", f"-mcpu={cpu}", f"-mattr={mattr}"]
        flags = [f"-mtriple={triple}", *self.mc_flags[1:], f"-amdhsa-code-object-version={version}"]
        self.asm = llvm("llc", *flags, stdin=text)
        llvm("llc", *flags, "-filetype=obj", "-o", folder / "llc.o", stdin=text)
        self.obj = (folder / "llc.o").read_bytes()
        module, target = load_module(text, mcpu=cpu, mtriple=triple, mattr=mattr, code_object_version=version)
        self.program = Program(target)
        defined = [function for function in module.functions if function.body]
        pieces = self.asm.split("; -- Begin function")[1:]
        for function, piece in zip(defined, pieces, strict=True):
            self.program.functions.append(self._transplant(function, module, piece))
        lower_variables(module, self.program)

    def _transplant(self, function, module, asm):
        def figure(name):
            return int(re.search(rf"{name}(?:,|:|) (\d+)", asm)[1])

        target, usage, kernel = self.program.target, Usage(), None
        usage.vgprs, usage.agprs, usage.sgprs = figure("num_vgpr"), figure("num_agpr"), figure("numbered_sgpr")
        usage.uses_vcc, usage.uses_flat_scratch = bool(figure("uses_vcc")), bool(figure("uses_flat_scratch"))
        usage.scratch = figure("ScratchSize")
        if function.is_kernel:
            kernel = Kernel()
            for flag, name, _ in descriptor.USER_INPUTS + descriptor.SYSTEM_INPUTS:
                kernel.inputs |= flag * (f".amdhsa_{name} 1" in asm)
            kernel.workitem_ids = figure("TIDIG_COMP_CNT") + 1
            kernel.lds = figure("LDSByteSize")
            kernel.denormals_f32 = figure("FloatMode") >> 4 & 3
            usage.vgprs = figure("; NumVgprs")
            if not target.has("sgpr_init_bug"):
                usage.sgprs = figure("TotalNumSgprs") - extra_sgprs(target, usage.uses_vcc, usage.uses_flat_scratch)
            implicit = not function.attributes.has("amdgpu-no-implicitarg-ptr")
            layout = kernarg_layout(function, target)
            describe_kernel(kernel, function, module, layout, target, implicit, function.name == "hidden")
        compiled = CompiledFunction(symbol_name(function), [self._decode(symbol_name(function))], usage, kernel)
        describe_symbol(compiled, function)
        return compiled

    def _decode(self, name):
        file = ELFFile(io.BytesIO(self.obj))
        symbol = file.get_section_by_name(".symtab").get_symbol_by_name(name)[0]
        code = file.get_section(symbol["st_shndx"]).data()
        references = {offset: rest for section, offset, *rest in relocations(self.obj) if section.endswith(".text")}
        block, offset = CodeBlock(0), symbol["st_value"]
        while offset < symbol["st_value"] + symbol["st_size"]:
            inst, size = decode(code, offset, self.program.target)
            if size > 4 and offset + 4 in references:
                kind, referent, addend = references[offset + 4]
                addend = inst.literal if addend is None else addend
                if referent == ".rodata":  # the one private symbol, which follows the one descriptor
                    referent, addend = ".Ltext", addend - descriptor.SIZE * self.program.target.is_hsa
                inst.symbol = Symbol(referent, kind, addend)
            block.insts.append(inst)
            offset += size
        return block

    def linked(self, obj):
        (self.folder / "in.o").write_bytes(obj)
        llvm("ld.lld", "-shared", self.folder / "in.o", "-o", self.folder / "out.hsaco")
        return (self.folder / "out.hsaco").read_bytes()

    def assembled(self):
        llvm("llvm-mc", *self.mc_flags, "-filetype=obj", "-o", self.folder / "mc.o", stdin=assembly_text(self.program))
        return (self.folder / "mc.o").read_bytes()


def section_of(file, symbol):
    index = symbol["st_shndx"]
    return index if isinstance(index, str) else file.get_section(index).name


def relocations(content):
    file = ELFFile(io.BytesIO(content))
    for section in [*file.iter_sections("SHT_RELA"), *file.iter_sections("SHT_REL")]:
        for entry in section.iter_relocations():
            symbol = file.get_section(section["sh_link"]).get_symbol(entry["r_info_sym"])
            name = symbol.name or section_of(file, symbol)
            yield section.name, entry["r_offset"], entry["r_info_type"], name, entry.entry.get("r_addend")


def view(content):
    """All that a linker or a loader reads. Left out: comments, and the absolute symbols for llc's register counts."""
    file = ELFFile(io.BytesIO(content))
    header = file.header
    found = {"header": (dict(header["e_ident"]), header["e_type"], header["e_machine"], header["e_flags"])}
    found["segments"] = [dict(segment.header) for segment in file.iter_segments()]
    found |= {entry[:2]: entry[2:] for entry in relocations(content)}
    for section in file.iter_sections():
        name = section.name
        if section["sh_type"] in ("SHT_SYMTAB", "SHT_DYNSYM"):
            for symbol in section.iter_symbols():
                if symbol.name and symbol["st_shndx"] != "SHN_ABS":
                    kind = *symbol["st_info"].values(), symbol["st_other"]["visibility"]
                    found[name, symbol.name] = (*kind, section_of(file, symbol), symbol["st_value"], symbol["st_size"])
        if section["sh_size"] and (section["sh_flags"] & 2 or name in (".note", ".AMDGPU.config")):
            found[name] = [section[f"sh_{key}"] for key in ("type", "flags", "addr", "size", "addralign", "entsize")]
            if name not in (".dynsym", ".dynstr", ".hash", ".gnu.hash", ".rela.dyn"):  # the order of symbols is free
                found[name, "bytes"] = section.data()
    return found


def fields(content, target):
    """A file's `view`, and each field of its metadata and descriptors under a name of its own."""
    found = view(content)
    if target.is_hsa:
        for kernel in msgpack.Unpacker(io.BytesIO(found[".note", "bytes"][20:])).unpack()["amdhsa.kernels"]:
            start = found[".symtab", kernel[".symbol"]][-2] - found[".rodata"][2]
            settings = descriptor.unpack(found[".rodata", "bytes"][start : start + descriptor.SIZE], target)
            arguments = dict(enumerate(kernel.pop(".args", [])))
            found |= {(kernel[".name"], key): value for key, value in (kernel | settings | arguments).items()}
    return found


def assert_same(ours, theirs, target):
    ours, theirs = fields(ours, target), fields(theirs, target)
    differing = [key for key in ours | theirs if ours.get(key) != theirs.get(key)]
    if differing:
        pytest.fail("\n".join(f"{key}: {ours.get(key)!r:.300}, not {theirs.get(key)!r:.300}" for key in differing))


def assert_all_forms_agree(pair):
    program = pair.program
    obj, linked = elf.relocatable(program), pair.linked(pair.obj)
    assert_same(obj, pair.obj, program.target)
    assert_same(pair.assembled(), obj, program.target)
    assert_same(elf.loadable(program), linked, program.target)
    assert_same(pair.linked(obj), linked, program.target)


@pytest.mark.parametrize(
    ("cpu", "version", "mattr"),
    [
        ("gfx700", 5, ""),
        ("gfx802", 6, ""),
        ("gfx803", 6, ""),
        ("gfx900", 5, ""),
        ("gfx900", 6, "-xnack"),
        ("gfx908", 6, "+sramecc"),
        ("gfx90a", 6, "+tgsplit,+xnack"),
        ("gfx942", 5, ""),
        ("gfx950", 6, ""),
        ("gfx1010", 6, "+wavefrontsize64"),
        ("gfx1030", 5, "+cumode"),
        ("gfx1100", 5, ""),
        ("gfx1151", 6, "+wavefrontsize64"),
        ("gfx1201", 6, ""),
        ("gfx11-generic", 6, ""),
    ],
)
def test_kernels(tmp_path, cpu, version, mattr):
    pair = Pair(tmp_path, KERNELS, cpu, version, mattr)
    assert_all_forms_agree(pair)
    resources = [Resources(function, pair.program.target) for function in pair.program.functions]
    assert [str(each.occupancy) for each in resources] == re.findall(r"; Occupancy: (\d+)", pair.asm)


@pytest.mark.parametrize(("cpu", "version"), [("gfx900", 5), ("gfx1100", 6)])
def test_variables(tmp_path, cpu, version):
    assert_all_forms_agree(Pair(tmp_path, VARIABLES, cpu, version))


@pytest.mark.parametrize("text", [KERNELS, VARIABLES], ids=["kernels", "variables"])
def test_the_command_assembles_our_listing(tmp_path, text):
    program = Pair(tmp_path, text, "gfx942").program
    (tmp_path / "first.s").write_text(assembly_text(program))
    for source, output in (("first.s", "a.o"), ("first.s", "second.s"), ("second.s", "a.hsaco")):
        assert main([str(tmp_path / source), "-o", str(tmp_path / output)]) == 0
    assert_same((tmp_path / "a.o").read_bytes(), elf.relocatable(program), program.target)
    assert_same((tmp_path / "a.hsaco").read_bytes(), elf.loadable(program), program.target)


def test_every_processor_has_llvms_header_and_padding(tmp_path):
    text = 'define amdgpu_kernel void @k() "amdgpu-no-implicitarg-ptr" {\n ret void\n}'
    for cpu in PROCESSORS:
        if PROCESSORS[cpu][0] > 6:  # LLVM has no HSA for gfx6
            pair = Pair(tmp_path, text, cpu)
            assert_same(elf.relocatable(pair.program), pair.obj, pair.program.target)


@pytest.mark.parametrize("cpu", ["gfx600", "gfx900", "gfx1100"])
def test_without_hsa(tmp_path, cpu):
    pair = Pair(tmp_path, VARIABLES, cpu, triple="amdgcn--")
    obj = elf.relocatable(pair.program)
    assert_same(pair.assembled(), obj, pair.program.target)
    ours, theirs = view(obj), view(pair.obj)
    for side in (ours, theirs):
        del side[".AMDGPU.config", "bytes"]  # the kernel's inputs were not carried over
    assert ours == theirs


def renamed(folder, old, name):
    pair = Pair(folder, VARIABLES, "gfx900")
    functions = pair.program.functions
    spelt = "".join(f"\\{byte:02X}" for byte in name.encode())
    module, target = load_module(VARIABLES.replace(f"@{old}", f'@"{spelt}"'), mcpu="gfx900")
    pair.program = Program(target)
    pair.program.functions = functions
    lower_variables(module, pair.program)
    for each in functions + [inst.symbol for inst in functions[-1].blocks[0].insts if inst.symbol]:
        each.name = name if each.name == old else each.name
    return pair


ODD_NAMES = [
    "a b", "a;b", "a#b", "a: b", "x@rel32@lo", "1st", "12", "$a", "é世", "-", "true", "1e3", "~", "a\tb", "v0", "vcc",
    "abs", ".text.a", ".end_amdgpu_metadata", "/*", "'",
]  # fmt: skip


@pytest.mark.parametrize(
    ("old", "name"),
    [(old, name) for old in ("reader", "counter") for name in ODD_NAMES]
    + [("counter", 'a"b'), ("counter", "a\\"), ("helper", 'a\\"; s_trap 2')],
)
def test_odd_names_stay_text(tmp_path, old, name):
    pair = renamed(tmp_path, old, name)
    obj = elf.relocatable(pair.program)
    assert (".symtab", name) in view(obj)
    assert_same(pair.assembled(), obj, pair.program.target)


@pytest.mark.parametrize(
    ("old", "name"),
    [("reader", 'a"b'), ("reader", "a\\"), ("counter", ".Lx"), ("counter", ".data"), ("counter", ".amdgcn.x")],
)
def test_names_that_only_an_object_can_hold(tmp_path, old, name):
    program = renamed(tmp_path, old, name).program
    assert (".dynsym", name) in view(elf.loadable(program))
    with pytest.raises(Error, match="assembly text cannot"):
        assembly_text(program)

import io

import pytest
from elftools.elf.elffile import ELFFile

from gfxc import Error
from gfxc.binary import elf
from gfxc.binary.program import Program
from gfxc.ir.source import load_module
from gfxc.lower.data import constant_bytes, lower_variables, needs_got, symbol_name


def variables_of(text):
    return load_module(text, mcpu="gfx900")[0].variables


def program_of(text):
    module, target = load_module(text, "data.ll", mcpu="gfx900")
    program = Program(target)
    lower_variables(module, program)
    return program


@pytest.mark.parametrize(
    ("constant", "expected"),
    [
        ("i24 -2", "feffff00"),
        ("{i8, i16} {i8 1, i16 770}", "01000203"),
        ("<3 x i4> <i4 1, i4 2, i4 3>", "2103"),
        ("<2 x i24> <i24 1, i24 2>", "0100000200000000"),
        ("[2 x half] [half 1.0, half undef]", "003c0000"),
        ("ptr addrspace(5) addrspacecast (ptr null to ptr addrspace(5))", "ffffffff"),
        ("i32 ptrtoint (ptr getelementptr (i32, ptr null, i32 3) to i32)", "0c000000"),
    ],
)
def test_constant_bytes(constant, expected):
    assert constant_bytes(variables_of(f"@v = addrspace(1) global {constant}")[0].initializer).hex() == expected


def test_an_address_has_no_bytes():
    assert constant_bytes(variables_of("@v = addrspace(1) global ptr addrspace(1) @v")[0].initializer) is None


@pytest.mark.parametrize(
    ("head", "name", "through_got"),
    [
        ("@v =", "v", True),
        ("@v = dso_local", "v", True),
        ("@v = protected", "v", False),
        ("@v = private", ".Lv", False),
        ("@0 = internal", "__unnamed_1", False),
        ('@"\\01raw" = hidden', "raw", False),
    ],
)
def test_symbols(head, name, through_got):
    (variable,) = variables_of(f"{head} addrspace(1) global i32 0")
    assert (symbol_name(variable), needs_got(variable)) == (name, through_got)


def test_a_chain_of_aliases():
    step = "@a{} = alias i8, ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @a{}, i64 1)\n"
    chain = "".join(step.format(n, n - 1) for n in range(20, 0, -1))
    last = program_of(chain + "@a0 = addrspace(1) global [4000 x i8] zeroinitializer").aliases[0]
    assert (last.aliasee, last.offset) == ("a0", 20)


def test_zeros_and_lds_take_no_room():
    program = program_of("@v = addrspace(1) global [8000000000 x i8] undef\n@lds = addrspace(3) global i32 undef")
    content = elf.loadable(program)
    assert len(content) < 8192
    assert ELFFile(io.BytesIO(content)).get_section_by_name(".bss")["sh_size"] == 8_000_000_000


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("@v = addrspace(1) global ptr addrspace(3) @lds", "64-bit addresses"),
        ("@v = addrspace(1) global i32 ptrtoint (ptr addrspace(1) @v to i32)", "64-bit addresses"),
        ("@v = addrspace(4) constant [8000000000 x i8] zeroinitializer", "at most"),
        ("@v = addrspace(1) global i8 1, align 4294967296", "at most"),
        ('@"a\\0Ab" = addrspace(1) global i8 1', "line break"),
        ("@v = alias i8, ptr addrspace(1) @v", "alias"),
    ],
)
def test_refusals_have_their_line(line, message):
    with pytest.raises(Error, match=message) as refusal:
        program_of("@lds = addrspace(3) global i32 undef\n" + line)
    assert (refusal.value.file, refusal.value.line) == ("data.ll", 2)


def test_an_undefined_symbol_needs_a_linker():
    program = program_of("@far = external addrspace(1) global i8\n@v = addrspace(1) global ptr addrspace(1) @far")
    symbols = ELFFile(io.BytesIO(elf.relocatable(program))).get_section_by_name(".symtab")
    assert symbols.get_symbol_by_name("far")[0]["st_shndx"] == "SHN_UNDEF"
    with pytest.raises(Error, match="undefined symbol 'far'"):
        elf.loadable(program)


@pytest.mark.parametrize("count", [1, 9, 300])
def test_a_loader_finds_every_symbol_by_hash(count):
    names = [f"variable_{number}" for number in range(count)]
    text = "".join(f"@{name} = addrspace(1) global i32 1\n" for name in names)
    text += "@maybe = extern_weak addrspace(1) global i8\n@p = hidden addrspace(1) global ptr addrspace(1) @maybe"
    file = ELFFile(io.BytesIO(elf.loadable(program_of(text))))
    start = file.get_section_by_name(".data")["sh_addr"]
    for table in map(file.get_section_by_name, (".hash", ".gnu.hash")):
        assert [table.get_symbol(name)["st_value"] for name in names] == list(range(start, start + 4 * count, 4))
        assert table.get_symbol("p") is None

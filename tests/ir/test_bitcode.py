import random
from pathlib import Path

import pytest
from support import SHARED, llvm, needs_llvm, needs_shared

from gfxc.errors import Error
from gfxc.ir.bitcode import Bitcode, read_bitcode
from gfxc.ir.linker import link_modules
from gfxc.ir.parser import parse_module
from gfxc.ir.printer import module_text
from gfxc.ir.values import source_place
from gfxc.ir.verifier import verify_module

pytestmark = needs_llvm
HERE = Path(__file__).parent
DEBUG = (HERE / "debug.ll").read_text()
KEPT = "define amdgpu_kernel void @k() { call i32 @twice(i32 1) ret void }\n"


@pytest.fixture
def assemble(tmp_path):
    def bitcode_of(text):
        llvm("llvm-as", "-o", tmp_path / "in.bc", stdin=text)
        return (tmp_path / "in.bc").read_bytes()

    return bitcode_of


def printed(module):
    verify_module(module)
    module.data_layout = ""  # LLVM adds to it
    return module_text(module)


def test_bitcode_is_the_module_of_its_text(assemble):
    text = (HERE / "language.ll").read_text()
    assert printed(read_bitcode(assemble(text), "in.bc")) == printed(parse_module(text, "in.ll"))


@needs_shared
def test_a_sample_of_real_files(assemble, tmp_path):
    paths = sorted(SHARED.glob("llvm-suite/codegen/*.ll"))[::40] + sorted(SHARED.glob("kernels/opencl/*.ll"))[::8]
    assert len(paths) > 10
    for path in paths:
        module = read_bitcode(assemble(path.read_text()), "in.bc")
        assert printed(module) == printed(parse_module(llvm("llvm-dis", tmp_path / "in.bc", "-o", "-"), "in.ll")), path


def test_debug_information_gives_places(assemble):
    module = read_bitcode(assemble(DEBUG), "in.bc")
    places = [source_place(value) for value in module.functions[0].body[0].instructions]
    assert places == [("twice.c", 12, 5), ("twice.c", 12, 5), ("", 0, 0)]
    linked = link_modules([parse_module("", "empty.ll"), Bitcode(assemble(KEPT + DEBUG), "in.bc")])
    error = linked.error(linked.functions[1].body[0].instructions[0].position, "why")
    assert str(error) == "in.bc: error: in 'twice': why (from twice.c:12:5)"


def test_the_wrapper_is_removed(assemble):
    data = assemble("declare void @f()")
    header = b"".join(word.to_bytes(4, "little") for word in (0x0B17C0DE, 0, 20, len(data), 0))
    assert read_bitcode(header + data, "in.bc").functions[0].name == "f"


def test_linking_reads_only_the_bodies_that_it_needs(assemble):
    data = assemble(
        """define float @wanted(float %x) { %y = call float @llvm.fabs.f32(float %x) ret float %y }
        define void @refused(ptr %p) { indirectbr ptr %p, [] }"""
    )
    with pytest.raises(Error, match="lib.bc: error: in 'refused': the instruction with code 31 is not supported"):
        read_bitcode(data, "lib.bc")
    main = parse_module("@use = global ptr @wanted\ndeclare float @wanted(float)", "main.ll")
    linked = link_modules([main, Bitcode(data, "lib.bc")])
    verify_module(linked)
    assert [function.name for function in linked.functions] == ["wanted", "llvm.fabs.f32"]


def test_damaged_bitcode_is_read_or_refused(assemble):
    data = assemble((HERE / "language.ll").read_text())
    generator = random.Random(1)
    refused = 0
    for round in range(150):
        damaged = bytearray(data)
        damaged[generator.randrange(len(data))] ^= 1 << generator.randrange(8)
        try:
            printed(read_bitcode(bytes(damaged[: generator.randrange(len(data))] if round < 20 else damaged), "in.bc"))
        except Error as error:
            assert error.file == "in.bc"
            refused += 1
    assert 20 < refused < 150

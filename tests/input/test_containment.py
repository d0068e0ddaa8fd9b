"""What an input holds stays data, and a command that is stopped leaves no part of its output."""

import io
import os
import pickle

import msgpack
import numpy as np
import pytest
from elftools.elf.elffile import ELFFile
from mutations import LAUNCH, SAXPY

import gfxc
from gfxc.binary.assemble import assemble
from gfxc.binary.disassemble import disassemble
from gfxc.binary.elf import object_file
from gfxc.binary.elf_reading import read_metadata
from gfxc.cli.main import main


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_stopped_write_leaves_the_old_output(tmp_path, monkeypatch, capsys, fault):
    class HalfWritten(io.FileIO):
        def write(self, content):
            super().write(content[:100])
            raise fault

    output = tmp_path / "out.hsaco"
    output.write_text("old")
    monkeypatch.setattr("gfxc.cli.common.open", HalfWritten, raising=False)
    status = main([str(SAXPY), "-mcpu=gfx942", "-o", str(output)])
    expected = (1, f"{output}: error: No space left on device\n") if isinstance(fault, OSError) else (130, "")
    assert (status, capsys.readouterr().err) == expected
    assert (os.listdir(tmp_path), output.read_text()) == (["out.hsaco"], "old")


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("is_archive", [True, False])
def test_launch_data_is_not_unpickled(tmp_path, capsys, is_archive):
    objects = np.array([MakesAFolder(tmp_path / "unpickled")])
    with open(tmp_path / "saxpy.npz", "wb") as file:
        np.savez(file, in0=objects) if is_archive else pickle.dump(objects, file)
    (tmp_path / "k.json").write_text(LAUNCH.read_text())
    assert main(["run", str(SAXPY), str(tmp_path / "k.json"), "-mcpu=gfx942"]) == 1
    assert "not an .npz file of numeric arrays" in capsys.readouterr().err
    assert not (tmp_path / "unpickled").exists()


def metadata_of(content):
    return read_metadata(ELFFile(io.BytesIO(content)))


@pytest.mark.parametrize(
    "string",
    ["x\n\t.end_amdgpu_metadata\n\ts_trap 2", "a\n...\n---\nb: &c *c", "\"'\\", "\r\x85\u2028\u00a0\ufeff", "007"],
)
def test_strings_stay_text_in_metadata(string):
    quoted = "".join(f"\\{byte:02X}" for byte in string.encode())
    text = f"""define amdgpu_kernel void @k(i32 %"{quoted}") !kernel_arg_type !0 {{ ret void }}
        !llvm.printf.fmts = !{{!0}}
        !0 = !{{!"{quoted}"}}"""
    code = gfxc.compile(text, mcpu="gfx942")
    metadata = metadata_of(code.obj)
    assert metadata["amdhsa.printf"] == [string] == [metadata["amdhsa.kernels"][0][".args"][0][".type_name"]]
    for listing in (code.asm, disassemble(code.hsaco, "k.hsaco")):
        assert metadata_of(object_file(assemble(listing, "k.s", code.target))) == metadata


def test_a_symbol_of_a_code_object_stays_on_its_line():
    code = gfxc.compile("define void @a_s_trap_2() { ret void }", mcpu="gfx942")
    listing = disassemble(code.obj.replace(b"a_s_trap_2", b"a\ns_trap 2"), "k.o")
    assert "\ns_trap" not in listing
    assert b"a\ns_trap 2\0" in object_file(assemble(listing, "k.s", code.target))


def test_metadata_that_no_text_could_hold_is_refused():
    content = gfxc.compile(SAXPY.read_text(), mcpu="gfx942").obj
    with pytest.raises(gfxc.Error, match="a key that is not a string"):
        disassemble(content.replace(msgpack.packb(".args"), msgpack.packb(b"args")), "k.o")

"""`gfxc run`, `gfxc.run` and launch files."""

import io
import json
import struct

import numpy as np
import pytest
from emulate_support import assembled, kernel_text
from support import SHARED, llvm, needs_llvm, needs_shared

import gfxc
from gfxc.cli.main import main

ADD = kernel_text(
    """s_load_dwordx2 s[4:5], s[0:1], 0; s_load_dword s6, s[0:1], 8; v_lshlrev_b32 v0, 2, v0; s_waitcnt lgkmcnt(0)
    global_load_dword v1, v0, s[4:5]; s_waitcnt vmcnt(0); v_add_f32 v1, s6, v1; global_store_dword v0, v1, s[4:5]"""
)
BUFFER, SCALAR = {"buffer": "float32", "count": 4}, {"scalar": "float32", "value": 0.5}
LAUNCH = {"kernel": "k", "grid": [1], "block": [4], "data": "k.npz", "args": [BUFFER, SCALAR]}


@pytest.fixture
def run(tmp_path, capsys):
    def run(*options, launch=LAUNCH, expected=(1.5, 2.5, np.nan, 4.5), code="k.s"):
        (tmp_path / "k.s").write_text(ADD)
        (tmp_path / "k.json").write_text(launch if isinstance(launch, str) else json.dumps(launch))
        np.savez(tmp_path / "k.npz", in0=np.float32([1, 2, np.nan, 4]), out0=np.float32(expected))
        status = main(["run", str(tmp_path / code), str(tmp_path / "k.json"), "-mcpu=gfx900", *options])
        return status, *capsys.readouterr()

    return run


def test_a_right_kernel(run):
    status, out, _ = run("--json")
    report = json.loads(out)
    assert (status, report["instructions"], report["mismatches"]) == (0, 9, [])
    assert report["cycles"] > 320
    assert run()[1].startswith("k: 1 of 1 buffers as expected; 9 instructions")


def test_a_mismatch_shows_the_first_wrong_element(run):
    status, out, err = run("--json", expected=(1.5, np.nan, 0, 4.5))
    assert status == 1
    assert "argument 0, element 1 is 2.5, expected nan (2 of 4 elements differ)" in err
    assert json.loads(out)["mismatches"][0]["expected"] == "nan"


def test_a_launch_file_pasted_from_a_web_page(run):
    assert run(launch="\ufeff" + json.dumps(LAUNCH).replace(" ", "\u00a0"))[0] == 0


def test_assembly_on_standard_input(run, tmp_path, monkeypatch):
    run()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(ADD.encode())))
    assert main(["run", "-", str(tmp_path / "k.json"), "-mcpu=gfx900"]) == 0


def test_a_section_with_an_impossible_alignment():
    code = bytearray(assembled(ADD, "gfx900"))
    table, count = struct.unpack_from("<Q12xH", code, 40)
    for index in range(count):
        struct.pack_into("<Q", code, table + 64 * index + 48, 1 << 63)
    with pytest.raises(gfxc.Error, match="impossible address or alignment"):
        gfxc.run(code, "k", (1,), (1,))


def test_tolerances(run):
    close = (1.51, 2.5, np.nan, 4.5)
    assert [run(launch=LAUNCH | more, expected=close)[0] for more in ({}, {"atol": 0.02}, {"rtol": 0.01})] == [1, 0, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ('{"kernel":\n ]', "k.json:2:2: error: not JSON"),
        ("[]", "must be a JSON object"),
        ('{"kernel": "k"}', "lacks 'grid'"),
        ({"gird": [1]}, "did you mean 'grid'"),
        ({"grid": [0]}, "'grid' must be a list of one to three positive integers"),
        ({"grid": [2**40]}, "at most"),
        ({"block": [2048]}, "more than the 1024"),
        ({"kernel": "other"}, "there is no kernel 'other'; the code has k"),
        ({"lds": 1 << 20}, "do not fit"),
        ({"rtol": -1}, "'rtol' must be"),
        ({"data": "absent.npz"}, "cannot read the data"),
        ({"data": "k.s"}, "not an .npz file"),
        ({"args": [SCALAR]}, "'in0', which belongs to no buffer"),
        ({"args": [BUFFER | {"count": 5}]}, "argument 0: 'in0' in the data is 4 of float32, not 5 of float32"),
        ({"args": [BUFFER, {"buffer": "float", "count": 1}]}, "argument 1: unknown type 'float'"),
        ({"args": [BUFFER, {"scalar": "int8", "value": 200}]}, "does not fit int8"),
        ({"args": [BUFFER, {"scalar": "int8", "value": 1.5}]}, "must be an integer"),
        ({"args": [BUFFER, {"bytes": "xy"}]}, "hexadecimal"),
        ({"args": [BUFFER, 3]}, "argument 1: it must be an object"),
    ],
)
def test_bad_launch_files(run, change, message):
    status, out, err = run(launch=change if isinstance(change, str) else LAUNCH | change)
    assert (status, out) == (1, "")
    assert message in err


def test_a_damaged_code_object(run, tmp_path):
    (tmp_path / "k.o").write_bytes(assembled(ADD, "gfx900")[:300])
    assert "not a valid code object" in run(code="k.o")[2]


def test_python_changes_arrays_in_place():
    code, data = assembled(ADD, "gfx900"), np.arange(4, dtype=np.float32)
    assert gfxc.run(code, "k", (1,), (4,), [data, np.float32(2)]).instructions == 9
    assert data.tolist() == [2, 3, 4, 5]
    with pytest.raises(gfxc.Error, match="argument 1 must be a numpy array, a numpy scalar"):
        gfxc.run(code, "k", (1,), (4,), [data, 2.0])
    with pytest.raises(gfxc.Error, match="contiguous"):
        gfxc.run(code, "k", (1,), (2,), [data[::2], np.float32(2)])


def llvms_object(name, cpu, folder, triple="amdgcn-amd-amdhsa"):
    source, path = SHARED / "kernels" / f"{name}.ll", folder / "llvm.o"
    llvm("llc", f"-mtriple={triple}", f"-mcpu={cpu}", "-filetype=obj", source, "-o", path)
    return path


@needs_shared
@needs_llvm
@pytest.mark.parametrize(
    ("name", "cpu"),
    [
        ("opencl/scan", "hawaii"), ("opencl/noinline_roots", "gfx803"), ("opencl/bvh_trace", "gfx900"),
        ("opencl/saxpy.O0", "gfx90a"), ("opencl/reduce_stats", "gfx942"), ("opencl/fft512", "gfx1030"),
        ("opencl/half2_fir", "gfx1100"), ("opencl/histogram", "gfx1201"),
    ],
)  # fmt: skip
def test_llvms_code_gives_the_expected_outputs(name, cpu, tmp_path):
    launch = SHARED / "kernels" / f"{name.removesuffix('.O0')}.json"
    assert main(["run", str(llvms_object(name, cpu, tmp_path)), str(launch)]) == 0


@needs_shared
@needs_llvm
def test_arguments_are_checked_against_the_metadata(tmp_path):
    code, x = llvms_object("opencl/saxpy", "gfx900", tmp_path).read_bytes(), np.zeros(4, np.float32)
    with pytest.raises(gfxc.Error, match="takes 4 arguments, not 1"):
        gfxc.run(code, "saxpy", (1,), (1,), [x])
    with pytest.raises(gfxc.Error, match="argument 2 of 'saxpy' is a value of 4 bytes, but is given a value of 8"):
        gfxc.run(code, "saxpy", (1,), (1,), [x, x, np.float64(1), np.int32(4)])


@needs_llvm
def test_a_kernel_outside_hsa(tmp_path):
    source = (
        "define amdgpu_kernel void @k(i32 %n, ptr addrspace(1) %p) {\nstore i32 %n, ptr addrspace(1) %p\nret void\n}"
    )
    llvm("llc", "-mtriple=amdgcn--", "-mcpu=tahiti", "-filetype=obj", "-o", tmp_path / "k.o", stdin=source)
    out = np.zeros(1, np.int32)
    gfxc.run((tmp_path / "k.o").read_bytes(), "k", (1,), (1,), [np.int32(7), out])
    assert out[0] == 7

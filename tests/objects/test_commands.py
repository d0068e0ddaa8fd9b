import io
import os
import subprocess
import sys

import pytest
from elftools.elf.elffile import ELFFile

import gfxc
from gfxc.cli import llc, main
from gfxc.target.processors import PROCESSORS

KERNEL = "define amdgpu_kernel void @k(ptr addrspace(1) %p) {\n store i32 1, ptr addrspace(1) %p\n ret void\n}\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GFXC_TRACEBACK", raising=False)
    (tmp_path / "k.ll").write_text(KERNEL)
    return tmp_path


def process(*argv, module="main", **settings):
    program = f"import sys; from gfxc.cli.{module} import main; sys.exit(main())"
    settings.setdefault("stdout", subprocess.PIPE)
    return subprocess.run([sys.executable, "-c", program, *argv], stderr=subprocess.PIPE, text=True, **settings)


@pytest.mark.parametrize(
    ("argv", "form"),
    [
        (["-mcpu=gfx942", "-o", "out.hsaco"], "hsaco"),
        (["--mcpu", "gfx942", "-o", "out.o"], "obj"),
        (["-mcpu=gfx942", "-o", "out.s"], "asm"),
        (["-mcpu=gfx942", "-O2", "-filetype=hsaco", "-o", "out.o"], "hsaco"),
    ],
)
def test_output_types(folder, argv, form):
    assert main.main(["k.ll", *argv]) == 0
    expected = getattr(gfxc.compile(KERNEL, mcpu="gfx942"), form)
    assert (folder / argv[-1]).read_bytes() == (expected.encode() if form == "asm" else expected)
    assert sorted(os.listdir()) == ["k.ll", argv[-1]]


def test_several_inputs_are_linked(folder):
    (folder / "a.ll").write_text(
        "@far = external addrspace(1) global i8\n@v = addrspace(1) global ptr addrspace(1) @far"
    )
    (folder / "b.ll").write_text("@far = addrspace(1) global i8 1")
    assert main.main(["a.ll", "-mcpu=gfx900", "b.ll", "-o", "out.hsaco", "k.ll"]) == 0
    symbols = ELFFile(io.BytesIO((folder / "out.hsaco").read_bytes())).get_section_by_name(".symtab")
    assert {"far", "v", "k.kd"} <= {symbol.name for symbol in symbols.iter_symbols()}


def test_standard_input_to_standard_output():
    done = process("-mcpu=gfx1100", input=KERNEL)
    assert (done.returncode, done.stdout, done.stderr) == (0, gfxc.compile(KERNEL, mcpu="gfx1100").asm, "")


def test_bad_input_leaves_the_output_alone(folder, capsys):
    (folder / "k.ll").write_text(KERNEL.replace("store", "stor"))
    (folder / "out.o").write_text("old")
    assert main.main(["k.ll", "-mcpu=gfx942", "-o", "out.o"]) == 1
    assert capsys.readouterr().err.startswith("k.ll:2:2: error: ")
    assert (folder / "out.o").read_text() == "old"


@pytest.mark.parametrize(
    ("argv", "status", "message"),
    [
        (["k.ll"], 1, "names no processor"),
        (["none.ll", "-mcpu=gfx900"], 1, "none.ll: error: No such file"),
        ([".", "-mcpu=gfx900"], 1, ".: error: Is a directory"),
        (["k.ll", "-mcpu=gfx900", "-o", "none/out.o"], 1, "none/out.o: error: No such file"),
        (["k.ll", "-mcpu=gfx900", "-o", "./k.ll"], 1, "would overwrite the input"),
        (["k.bc", "-mcpu=gfx900"], 1, "k.bc"),
        (["k.ll", "-O4"], 2, "invalid choice"),
        (["k.ll", "-mcpi=gfx900"], 2, "unrecognized arguments"),
        (["verfy", "k.ll"], 2, "'verfy' is not a command"),
    ],
)
def test_refusals(folder, capsys, argv, status, message):
    (folder / "k.bc").write_bytes(b"BC\xc0\xde")
    assert main.main(argv) == status
    assert message in capsys.readouterr().err


def test_a_failed_write_leaves_nothing(folder):
    import resource

    def small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (folder / "out.o").write_text("old")
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = process("k.ll", "-mcpu=gfx900", "-o", "out.o", preexec_fn=small_files_only, env=environment)
    assert (done.returncode, done.stderr) == (1, "out.o: error: File too large\n")
    assert (sorted(os.listdir()), (folder / "out.o").read_text()) == (["k.ll", "out.o"], "old")


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = process("targets", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, "")


def test_an_internal_fault_is_one_line(monkeypatch, capsys):
    monkeypatch.setattr("gfxc.api.compile_module", lambda *_: [][0])
    assert main.main(["k.ll", "-mcpu=gfx900"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "a bug in gfxc" in line and "IndexError" in line
    monkeypatch.setenv("GFXC_TRACEBACK", "1")
    with pytest.raises(IndexError):
        main.main(["k.ll", "-mcpu=gfx900"])


def test_targets_and_version(capsys):
    assert main.main(["targets"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[1:]] == list(PROCESSORS)
    assert main.main(["--version"]) == 0
    is_plain = type(sys.modules["gfxc.target.resolve"].resolve_target) is type(process)
    shown = capsys.readouterr().out
    assert gfxc.__version__ in shown and ("not compiled" in shown) == is_plain


@pytest.mark.parametrize("command", main.COMMANDS)
def test_each_command_has_help(capsys, command):
    assert main.main([command, "--help"]) == 0
    assert f"gfxc {command}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("argv", "cpu", "triple"),
    [
        (["-march=amdgcn", "-verify-machineinstrs"], "gfx600", "amdgcn--"),
        (["-mtriple=amdgcn--", "-mcpu=fiji", "-O=3", "-global-isel=0", "-fp-contract=fast"], "gfx803", "amdgcn--"),
        (["-mtriple=amdgcn-amd-amdhsa", "--relocation-model", "pic", "-enable-unsafe-fp-math"], "gfx700", None),
    ],
)
def test_llc_defaults(folder, argv, cpu, triple):
    assert llc.main([*argv, "-filetype=obj", "k.ll"]) == 0
    ours, expected = (folder / "k.o").read_bytes(), gfxc.compile(KERNEL, mcpu=cpu, mtriple=triple).obj
    headers = [ELFFile(io.BytesIO(content)).header for content in (ours, expected)]
    assert len({(header["e_flags"], header["e_ident"]["EI_OSABI"]) for header in headers}) == 1


def test_llc_options_reach_the_compiler(monkeypatch):
    seen = []
    monkeypatch.setattr("gfxc.api.compile_loaded", lambda module, target, options: seen.append(options))
    flags = ["-verify-machineinstrs", "-O1", "-ffast-math", "-denormal-fp-math-f32=preserve-sign"]
    for argv in (flags, ["-verify-machineinstrs=0"]):
        assert llc.main([*argv, "-filetype=null", "k.ll"]) == 0
    settings = [(each.check, each.opt_level, each.fast_math, each.default_denormals_f32) for each in seen]
    assert settings == [(True, 1, True, "preserve-sign"), (False, 2, False, "ieee")]
    assert os.listdir() == ["k.ll"]


def test_llc_warns_and_goes_on():
    done = process("-mcpu=gfx900", "-mattr=+odd", "-amdgpu-scalarize-global-loads=false", module="llc", input=KERNEL)
    assert done.returncode == 0 and "s_endpgm" in done.stdout
    assert [line.split(":")[0] for line in done.stderr.splitlines()] == ["warning", "warning"]


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        ("-function-sections", 0, "warning: ignoring -function-sections"),
        ("--data-sections=true", 0, "warning: ignoring -data-sections"),
        ("-code-model small", 0, "warning: ignoring -code-model"),
        ("-frame-pointer=all", 0, "warning: ignoring -frame-pointer"),
        ("-time-passes", 0, "allocate"),
        ("-stop-after=finalize-isel", 2, "-stop-after is not supported"),
        ("-run-pass none", 2, "-run-pass is not supported"),
    ],
)
def test_llc_flags_without_a_counterpart(folder, capsys, flags, status, said):
    assert llc.main([*flags.split(), "k.ll", "-mcpu=gfx942"]) == status
    assert said in capsys.readouterr().err
    assert status or (folder / "k.s").read_text() == gfxc.compile(KERNEL, mcpu="gfx942").asm


@pytest.mark.parametrize("command", [main, llc])
def test_mcpu_help_lists_the_processors(capsys, command):
    assert command.main(["-mcpu=help"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[1:]] == list(PROCESSORS)

import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

import gfxc
from gfxc.cli.main import main

KERNEL = "define amdgpu_kernel void @{}(ptr addrspace(1) %p) {{\n store i32 1, ptr addrspace(1) %p\n ret void\n}}\n"
COMMAND = [sys.executable, "-c", "from gfxc.cli.main import main; main()", "-j2", "-mcpu=gfx942", "a.ll", "sub/b.ll"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("sub")
    for path in ("a.ll", "sub/b.ll", "sub/a.ll"):
        Path(path).write_text(KERNEL.format(Path(path).stem))


def alone(path, filetype):
    assert main([path, "-mcpu=gfx942", f"-filetype={filetype}", "-o", "alone"]) == 0
    return Path("alone").read_bytes()


@pytest.mark.parametrize(("jobs", "filetype", "suffix"), [(0, "asm", "s"), (1, "obj", "o"), (2, "hsaco", "hsaco")])
def test_the_same_bytes_as_one_by_one(jobs, filetype, suffix):
    Path("c.s").write_text("s_endpgm\n")
    assert main([f"-j{jobs}", "a.ll", "sub/b.ll", "-mcpu=gfx942", f"-filetype={filetype}", "-o", "x/y", "c.s"]) == 0
    for path in ("a.ll", "sub/b.ll", "c.s"):
        assert Path(f"x/y/{Path(path).stem}.{suffix}").read_bytes() == alone(path, filetype)


def test_bad_inputs_cost_only_their_own_outputs(capsys):
    Path("bad.ll").write_text("\nnonsense")
    Path("bad.s").write_text("old")
    assert main(["--jobs", "2", "bad.ll", "a.ll", "gone.ll", "sub/a.ll", "-mcpu=gfx942"]) == 1
    bad, gone, count = capsys.readouterr().err.splitlines()
    assert bad.startswith("bad.ll:2:1: error") and gone.startswith("gone.ll: error") and count == "2 of 4 files failed"
    assert Path("a.s").read_bytes() == Path("sub/a.s").read_bytes() == alone("a.ll", "asm")
    assert Path("bad.s").read_text() == "old"


def test_each_file_gets_the_library():
    caller = "declare void @f()\ndefine amdgpu_kernel void @k() {\n call void @f()\n ret void\n}\n"
    library = "define void @f() {\n ret void\n}\n"
    for path, text in (("p.ll", caller), ("q.ll", caller), ("lib.ll", library)):
        Path(path).write_text(text)
    assert main(["-j2", "p.ll", "q.ll", "--link", "lib.ll", "-mcpu=gfx942", "-filetype=hsaco"]) == 0
    assert main(["p.ll", "--link", "lib.ll", "-mcpu=gfx942", "-o", "one.hsaco"]) == 0
    made = {Path(f"{name}.hsaco").read_bytes() for name in ("p", "q", "one")}
    assert made == {gfxc.compile(caller, mcpu="gfx942", link=[library]).hsaco}


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ("a.ll sub/b.ll -o all.hsaco", "names a folder"),
        ("a.ll -o -", "names a folder"),
        ("a.ll sub/a.ll -o out", "would overwrite that for a.ll"),
        ("a.ll a.s", "would overwrite the input a.s"),
        ("a.s --link a.ll", "cannot be linked"),
        ("a.ll -", "standard input"),
        ("a.ll -time-passes", "for one compile"),
        ("a.ll -j -1", "number of processes"),
    ],
)
def test_wrong_usage(capsys, argv, message):
    assert main(["-j2", "-mcpu=gfx942", *argv.split()]) == 2
    assert message in capsys.readouterr().err
    assert sorted(os.listdir()) == ["a.ll", "sub"]


def test_no_bar_in_a_pipe():
    done = subprocess.run(COMMAND, capture_output=True, timeout=100)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_bar_on_a_terminal():
    screen, terminal = os.openpty()
    with subprocess.Popen(COMMAND, stderr=terminal, env=os.environ | {"TERM": "xterm", "COLUMNS": "80"}) as command:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how Linux tells of the end
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert command.returncode == 0 and b"Compiling" in shown and b"1/2" in shown and b"2/2" in shown


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_ctrl_c_ends_it_quietly():
    pipes = [f"{number}.ll" for number in range(20)]
    for path in pipes:
        os.mkfifo(path)
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    settings = {"stderr": subprocess.PIPE, "start_new_session": True, "preexec_fn": interruptible}
    with subprocess.Popen([*COMMAND[:-2], *pipes], **settings) as command:
        with open("1.ll", "w"), open("0.ll", "w"):  # this waits until both workers read
            os.killpg(command.pid, signal.SIGINT)
            assert (command.communicate(timeout=60)[1], command.returncode) == (b"", 130)

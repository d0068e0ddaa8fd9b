"""Files as people save them give every command what the clean file gives it."""

import shutil

import pytest
from mutations import LAUNCH, SAXPY

import gfxc
from gfxc.cli.main import main

COMMENT = "; café, 26 °C\n"
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian utf-16": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0").encode(),
    "latin-1": lambda text: text.encode("latin-1"),
    "no last line end": lambda text: text.rstrip().encode(),
    "trailing spaces": lambda text: text.replace("\n", " \n").encode(),
}
COMMANDS = [
    (".ll", ["{}"]),
    (".ll", ["cost", "{}"]),
    (".ll", ["report", "{}", "--no-advice"]),
    (".ll", ["verify", "{}", "--runs=1"]),
    (".ll", ["run", "{}", LAUNCH]),
    (".s", ["{}"]),
    (".s", ["check", "{}"]),
    (".s", ["run", "{}", LAUNCH]),
    (".s", ["verify", SAXPY, "--runs=1", "--code", "{}"]),
    (".json", ["run", SAXPY, "{}"]),
]


@pytest.mark.parametrize(("suffix", "command"), COMMANDS)
def test_the_output_is_that_of_the_clean_file(tmp_path, capsys, suffix, command):
    texts = {".ll": SAXPY.read_text(), ".s": gfxc.compile(SAXPY.read_text(), mcpu="gfx942").asm}
    text = COMMENT + texts[suffix] if suffix in texts else LAUNCH.read_text()
    path = tmp_path / f"Kopie (2) 世{suffix.upper()}"
    shutil.copy(LAUNCH.with_suffix(".npz"), tmp_path)

    def output(content):
        path.write_bytes(content)
        status = main([str(path if word == "{}" else word) for word in command] + ["-mcpu=gfx942"])
        return status, *capsys.readouterr()

    clean = output(text.encode())
    assert clean[0] == 0 and clean[1]
    assert [name for name, save in SAVED.items() if output(save(text)) != clean] == []


def test_strings_in_assembly_keep_their_bytes(tmp_path):
    (tmp_path / "k.s").write_text('.rodata ; 5" wide\r\n.ascii\u00a0"a\u00a0b\u200b"\r\n', "utf-8")
    assert main([str(tmp_path / "k.s"), "-mcpu=gfx942", "-o", str(tmp_path / "k.o")]) == 0
    assert "a\u00a0b\u200b".encode() in (tmp_path / "k.o").read_bytes()


def test_utf16_without_a_mark_is_named():
    with pytest.raises(gfxc.Error, match="UTF-16 needs a byte-order mark"):
        gfxc.compile(SAXPY.read_text().encode("utf-16-le"), mcpu="gfx942")

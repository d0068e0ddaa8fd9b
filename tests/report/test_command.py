"""The command, its three forms of output, the warning about spills, and notebooks."""

import json
import os
import pickle
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from report_support import GUARDED, NESTED, crowded

import gfxc
from gfxc.cli import llc
from gfxc.cli.main import main

NAME = '</script><img src=x>[bold]{{7*7}}"\x1b[2J'
ODD_NAMES = GUARDED.replace("@guarded", "@NAME").replace("%x", "%NAME").replace('"root.cl"', "NAME")
ODD_NAMES = ODD_NAMES.replace("NAME", '"' + NAME.replace('"', r"\22").replace("\x1b", r"\1B") + r'\FF"')


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "guarded.ll": GUARDED,
        "crowded.ll": crowded(20),
        "root.cl": "// one\ny = sqrt(x) < 1;\n",
    }.items():
        (tmp_path / name).write_text(text)


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.text = [], {}, ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(attributes)

    def handle_data(self, data):
        self.text += data


def test_text(capsys):
    assert main(["report", "crowded.ll", "-mcpu=gfx900"]) == 0
    short = capsys.readouterr().out
    assert all(part in short for part in ("kernel crowded", "limited by VGPRs", "Advice", "more (--all shows them)"))
    assert main(["report", "crowded.ll", "-mcpu=gfx900", "--all", "--no-advice"]) == 0
    full = capsys.readouterr().out
    assert "%v19 = load" in full and "--all" not in full and "Advice" not in full


def test_json_of_two_processors(capsys):
    assert main(["report", "guarded.ll", "-mcpu=gfx900", "--compare", "gfx1100", "--json"]) == 0
    document = json.loads(capsys.readouterr().out)
    builds = [document, document["compared_with"]]
    found = [(each["target"], each["functions"]["guarded"]["occupancy"]["waves"]) for each in builds]
    assert found == [("gfx900", 10), ("gfx1100", 16)]
    assert "assembly" not in document["functions"]["guarded"]


@pytest.mark.parametrize("code", ["code.s", "code.o", "code.hsaco"])
def test_machine_code_alone_and_compared(code, capsys):
    assert main(["guarded.ll", "-mcpu=gfx942", "-o", code]) == 0
    assert main(["report", code]) == 0
    assert "global_load_dword at" in capsys.readouterr().out
    assert main(["report", "crowded.ll", "-mcpu=gfx942", "--compare", code]) == 0
    assert "In only one of the two" in capsys.readouterr().out


def test_the_page_has_the_source_and_needs_nothing_else(tmp_path):
    assert main(["report", "guarded.ll", "-mcpu=gfx900", "--html", "page.html"]) == 0
    page = Parsed((tmp_path / "page.html").read_text("utf-8"))
    assert "y = sqrt(x) < 1;" in page.text
    assert not {"src", "href"} & set(page.attributes) and "url(" not in page.text


@pytest.mark.parametrize("name", ["../root.cl", "{folder}/root.cl", "link.cl"])
def test_source_outside_the_folders_is_not_read(name, tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/link.cl").symlink_to(tmp_path / "root.cl")
    source = GUARDED.replace("root.cl", name.format(folder=tmp_path))
    assert gfxc.report(source, mcpu="gfx900", source_dirs=["inner"]).functions["guarded"].source == []
    assert len(gfxc.report(source, mcpu="gfx900", source_dirs=[".", "inner"]).functions["guarded"].source) == 2


def test_names_stay_text():
    result = gfxc.report(ODD_NAMES, mcpu="gfx900", file=NAME, compare="gfx942")
    shown = NAME.replace("\x1b", r"\x1b")
    for html in (result.html(), gfxc.compile(ODD_NAMES, mcpu="gfx900")._repr_html_()):
        page = Parsed(html.encode().decode())
        assert "img" not in page.tags and page.tags.count("script") <= 1 and shown in page.text
    assert shown in str(result) and "\x1b" not in str(result)
    assert next(iter(json.loads(result.json())["functions"])).startswith(NAME)


def test_notebook_forms():
    result = gfxc.report(NESTED, mcpu="gfx900")
    frame = Parsed(result._repr_html_())
    assert frame.tags == ["iframe"] and frame.attributes["srcdoc"] == result.html()
    code = pickle.loads(pickle.dumps(gfxc.compile(NESTED, mcpu="gfx900")))
    assert f"<td>nested<td>{result.functions['nested'].vgprs}<" in code._repr_html_()


def test_a_module_without_functions():
    result = gfxc.report("", mcpu="gfx900")
    assert "no functions" in str(result) and "no functions" in result.html()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--kernel", "other"], "there is no function 'other'; the code has guarded"),
        (["--compare", "gfx9000"], "gfx9000"),
        (["--compare", "root.cl"], "root.cl: error: not a code object"),
        (["--compare", "missing.o"], "missing.o: error: No such file"),
        (["--launch", "root.cl"], "root.cl"),
        (["--html", "guarded.ll"], "would overwrite the input"),
    ],
)
def test_bad_input(arguments, message, capsys):
    assert main(["report", "guarded.ll", "-mcpu=gfx900", *arguments]) == 1
    out, err = capsys.readouterr()
    assert message in err and "bug" not in err and not out


def test_only_gfxc_warns_of_spills_and_in_one_line(capsys):
    assert main(["crowded.ll", "-mcpu=gfx900", "-o", "out.s"]) == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("crowded.ll: warning: 'crowded' spills ") and "states no workgroup size" in line
    assert main(["guarded.ll", "-mcpu=gfx900", "-o", "out.s"]) == 0
    assert llc.main(["crowded.ll", "-mcpu=gfx900", "-o", "out.s"]) == 0
    assert capsys.readouterr().err == ""


def python(script, **environment):
    command = [sys.executable, "-c", f"import sys, gfxc; from gfxc.cli.main import main; {script}"]
    return subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment).stdout


def test_a_compile_loads_only_what_it_needs():
    script = "main([{!r}, '-mcpu=gfx900', '-o', 'out.o']); print(*sys.modules)"
    assert "gfxc.report" not in python(script.format("guarded.ll"))
    assert not {"numpy", "rich", "jinja2"} & set(python(script.format("crowded.ll")).split())


def test_an_ascii_terminal_and_the_function_after_the_command():
    script = "main(['report', 'crowded.ll', '-mcpu=gfx900']); print(type(gfxc.report('', mcpu='gfx900')))"
    output = python(script, PYTHONIOENCODING="ascii")
    assert "live VGPRs" in output and output.endswith("Report'>\n")

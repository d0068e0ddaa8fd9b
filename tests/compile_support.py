"""Small helpers for tests of the back end."""

import re

import gfxc

GENERATIONS = ["gfx600", "gfx700", "gfx803", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201"]


def assert_right(text, cpu, runs=2, **options):
    """Every function does what the interpreter does, and passes the machine verifier."""
    verdicts = gfxc.verify(text, mcpu=cpu, check=True, runs=runs, **options)
    assert verdicts
    assert [(each.name, each.reason) for each in verdicts if each.result != "same"] == []


def instructions(text, cpu, **options):
    """The instructions of a module, without waits, hints and the return."""
    lines = re.findall(
        r"^\t((?:s|v|ds|buffer|flat|global|scratch)_.*)", gfxc.compile(text, mcpu=cpu, **options).asm, re.M
    )
    return [line for line in lines if not re.match(r"s_(wait|delay|clause|nop|setpc|endpgm|code_end)", line)]


def mnemonics(text, cpu, **options):
    return [re.sub(r"_e(32|64)$", "", line.split()[0]) for line in instructions(text, cpu, **options)]


def function(result, parameters, body, name="f"):
    """The body's lines are split at semicolons, and it returns %r."""
    return f"define {result} @{name}({parameters}) {{\n" + body.replace("; ", "\n") + f"\nret {result} %r\n}}\n"

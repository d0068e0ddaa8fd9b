"""Each file here once made gfxc crash or give wrong code. Its first line names the processors."""

from pathlib import Path

import pytest

import gfxc

CASES = [
    pytest.param(path, cpu, id=f"{path.stem}-{cpu}")
    for path in sorted(Path(__file__).parent.glob("*.ll"))
    for cpu in path.read_text().partition("\n")[0].removeprefix("; target:").split()
]


@pytest.mark.parametrize("opt_level", [0, 2])
@pytest.mark.parametrize(("path", "cpu"), CASES)
def test_code_does_what_the_ir_says(path, cpu, opt_level):
    verdicts = gfxc.verify(path.read_text(), mcpu=cpu, opt_level=opt_level, check=True, runs=6)
    assert {each.result for each in verdicts} == {"same"}, verdicts

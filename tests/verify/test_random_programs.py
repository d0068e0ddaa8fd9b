"""Random programs compile to code that does what the interpreter does. `tools/fuzz.py` runs more of them."""

import pytest

import gfxc
from gfxc.verify.fuzz.program import random_program

PROCESSORS = ["gfx600", "gfx803", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201"]


@pytest.mark.parametrize("seed", range(35))
def test_random_program(seed):
    cpu = PROCESSORS[seed % len(PROCESSORS)]
    text = random_program(seed, ["flat"] * (cpu == "gfx600"))
    verdicts = gfxc.verify(text, mcpu=cpu, opt_level=2 if seed % 5 else 0, check=True, runs=3)
    assert {each.result for each in verdicts} == {"same"}, verdicts


def test_a_seed_gives_one_program():
    assert random_program(5) == random_program(5) != random_program(6)

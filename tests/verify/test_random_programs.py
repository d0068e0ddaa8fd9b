"""Random programs compile to code that does what the interpreter does. `tools/fuzz.py` runs more of them."""

import pytest

import gfxc
from gfxc.verify.fuzz.program import random_program

TARGETS = [
    {"mcpu": "gfx600"},
    {"mcpu": "gfx803"},
    {"mcpu": "gfx900", "opt_level": 0},
    {"mcpu": "gfx942"},
    {"mcpu": "gfx1030"},
    {"mcpu": "gfx1100"},
    {"mcpu": "gfx1201"},
]


@pytest.mark.parametrize("seed", range(28))
def test_random_program(seed):
    verdicts = gfxc.verify(
        random_program(seed, ["lanes", "odd", "flat", "floats", "halves", "doubles"]),
        check=True,
        runs=3,
        **TARGETS[seed % len(TARGETS)],
    )
    assert {each.result for each in verdicts} == {"same"}, verdicts


def test_a_seed_gives_one_program():
    assert random_program(5) == random_program(5) != random_program(6)

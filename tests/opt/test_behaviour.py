"""Random programs give the same results before and after `prepare_module`, with no new poison."""

import numpy as np
import pytest
from opt_programs import random_module
from opt_support import prepared

from gfxc.ir.parser import parse_module
from gfxc.target.processors import Target
from gfxc.verify.context import Context, Geometry
from gfxc.verify.inputs import Inputs
from gfxc.verify.interpreter import Interpreter
from gfxc.verify.memory import Memory
from gfxc.verify.planes import exact, settle

ARGUMENTS = np.array([[0, 1], [0xFFFE_D02F, 123456789], [5, 1 << 31], [987654321, 3]], np.uint64)


def results(module, name):
    """One plane if they are exact."""
    (function,) = (each for each in module.functions if each.name == name)
    memory = Memory(Inputs(np.random.default_rng(0), 0, {}))
    context = Context(function, Target("gfx942"), Geometry((1, 1, 1), (len(ARGUMENTS), 1, 1), 64), memory)
    arguments = [exact(column[:, None], 32) for column in ARGUMENTS.T]
    return settle(Interpreter(context, {}, {}, False).run(arguments, 10**6)).tolist()


@pytest.mark.parametrize("seed", range(30))
def test_random_programs(seed):
    text = random_module([seed])
    expected = results(parse_module(text, "test.ll"), f"f{seed}")
    assert len(expected) == 1
    assert results(prepared(text, opt_level=2 if seed % 8 else 0), f"f{seed}") == expected

"""Errors against wider arithmetic, on a sample of what bench/accuracy.py measures."""

import runpy

import numpy as np
import pytest
from support import ROOT

import gfxc

accuracy = runpy.run_path(str(ROOT / "bench/accuracy.py"))
pytestmark = pytest.mark.skipif(not accuracy["HAS_WIDE"], reason="needs a longdouble that is wider than double")
CPUS = ["gfx600", "gfx803", "gfx942", "gfx1201"]


@pytest.mark.parametrize("name", accuracy["FUNCTIONS"])
def test_errors_are_within_limits_with_poor_estimates(name):
    for index, type in enumerate(accuracy["TYPES"]):
        cpu = CPUS[(index + len(name)) % len(CPUS)]
        code = gfxc.compile(accuracy["module_text"](name, type), mcpu=cpu)
        with accuracy["rough_estimates"]():
            error, operands = accuracy["worst_error"](code, name, type, 2048)
        assert error <= accuracy["limit"](name, type), (cpu, type, operands)


def test_the_measure_notices_each_kind_of_error():
    found = np.array([1 + 2.0**-22, -0.0, np.nan, np.nan, np.inf, 2.0**-148], np.float32)
    exact = np.array([1, 0, 1, np.nan, 1e39, 2.0**-149], np.longdouble)
    assert accuracy["ulps"](found, exact).tolist() == [2, np.inf, np.inf, 0, 0, 1]


def test_the_coefficients_are_those_that_the_script_derives():
    script = runpy.run_path(str(ROOT / "tools/derive_coefficients.py"))
    assert script["derived_text"]() == script["OUTPUT"].read_text()

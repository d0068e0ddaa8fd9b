"""Run a small network with gfxc as tinygrad's compiler. Needs gfxc[tinygrad].

On a GPU:          DEV=AMD python tinygrad_mlp.py
Only to compile:   DEV=NULL:AMDLLVM:gfx1100 NULL_ALLOW_COPYOUT=1 python tinygrad_mlp.py
"""

import numpy as np
from tinygrad import Device, Tensor

import gfxc.plugins.tinygrad

gfxc.plugins.tinygrad.install()

x, first, second = np.random.default_rng(0).standard_normal((3, 8, 8), np.float32)
out = ((Tensor(x) @ Tensor(first)).relu() @ Tensor(second)).numpy()

print("compiled by", type(Device.default.compiler).__name__)
if Device.DEFAULT != "NULL":
    np.testing.assert_allclose(out, np.maximum(x @ first, 0) @ second, rtol=1e-4, atol=1e-4)
    print("the result is right")

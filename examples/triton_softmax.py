"""Compile a Triton kernel with gfxc, and run its machine code on the emulator. Needs gfxc[triton] and no GPU."""

import numpy as np
import triton
import triton.language as tl

import gfxc.plugins.triton


@triton.jit
def softmax(X, Out, width, TILE: tl.constexpr):
    columns = tl.arange(0, TILE)
    places = tl.program_id(0) * width + columns
    x = tl.load(X + places, columns < width, -float("inf"))
    powers = tl.exp(x - tl.max(x))
    tl.store(Out + places, powers / tl.sum(powers), columns < width)


gfxc.plugins.triton.install()

x = np.random.default_rng(0).standard_normal((4, 200), np.float32)
out = np.empty_like(x)
launch = gfxc.plugins.triton.launch(softmax, (4,), x, out, 200, TILE=256, enable_fp_fusion=True, mcpu="gfx942")

np.testing.assert_allclose(out, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)
print(f"softmax is right: {launch.instructions} wave-instructions, {launch.cycles} modelled cycles")

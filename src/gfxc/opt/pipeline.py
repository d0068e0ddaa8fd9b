"""The passes from IR as it was read to IR as instruction selection takes it."""

from __future__ import annotations

from gfxc.ir.values import Module
from gfxc.opt.shape import shape_cfg
from gfxc.target.processors import Target


def prepare_module(module: Module, target: Target, opt_level: int) -> None:
    for function in module.functions:
        if function.body:
            shape_cfg(function)

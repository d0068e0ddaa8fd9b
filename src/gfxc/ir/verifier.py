"""Checks that a module is well formed."""

from gfxc.ir.values import Module


def verify_module(module: Module) -> None:
    for function in module.functions:
        for block in function.body:
            if function.body[0] in block.successors:
                raise module.error(block.terminator.position, "nothing may branch to the entry block")

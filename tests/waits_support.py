"""Lines of assembly, parted by semicolons, through the last passes and through the checker."""

from gfxc.binary.assemble_inline import parse_blocks
from gfxc.binary.printer import function_lines
from gfxc.machine.finish import find_faults, finish
from gfxc.target.processors import OFF, Target


def target_of(cpu):
    """A processor's name, then any of "w64" and "xnack-"."""
    name, *settings = cpu.split()
    target = Target(name, 64 if "w64" in settings else 0)
    if "xnack-" in settings:
        target.xnack = OFF
    return target


def parse(body, cpu):
    return parse_blocks(body.replace(";", "\n"), target_of(cpu))


def text(blocks, cpu):
    lines = function_lines(blocks, target_of(cpu), "L")
    return "; ".join(line.strip().replace("_e32", "") for line in lines if not line.startswith(";"))


def finished(body, cpu, opt_level=0, is_kernel=True):
    blocks = parse(body, cpu)
    finish(blocks, target_of(cpu), is_kernel, opt_level)
    return text(blocks, cpu)


def without_additions(marked):
    return ";".join(line for line in marked.split(";") if not line.strip().startswith("+"))


def assert_adds(marked, cpu, opt_level=0, is_kernel=True):
    """The lines that start with a plus are exactly those that the passes add to the others."""
    wanted = text(parse(marked.replace("+", ""), cpu), cpu)
    assert finished(without_additions(marked), cpu, opt_level, is_kernel) == wanted


def faults(body, cpu, is_kernel=True):
    return find_faults(parse(body, cpu), target_of(cpu), is_kernel)


def assert_needed(marked, cpu, is_kernel=True):
    """As `assert_adds`, and the checker objects to the code without those lines, but not with them."""
    assert_adds(marked, cpu, is_kernel=is_kernel)
    assert not faults(marked.replace("+", ""), cpu, is_kernel)
    assert bool(faults(without_additions(marked), cpu, is_kernel)) == ("+" in marked)

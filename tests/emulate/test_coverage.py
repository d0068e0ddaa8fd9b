"""Every row of the instruction table runs, with any modifiers, or is refused by name."""

import re

import numpy as np
import pytest
from emulate_support import function
from isa_samples import plain, target_id

from gfxc.emulate.blocks import prepare_step
from gfxc.emulate.calls import Call
from gfxc.emulate.dispatch import Dispatch
from gfxc.emulate.faults import LaneFault, Unsupported
from gfxc.emulate.site import Site
from gfxc.target import isa
from gfxc.target.op import MATRIX, VALU
from gfxc.target.processors import Target

TARGETS = [Target(name) for name in ("gfx600", "gfx803", "gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201")]
TARGETS.append(Target("gfx1201", 64))

# docs/emulator.md lists these.
NOT_MODELLED = re.compile(
    r"ds_gws|ds_ordered|global_atomic_ordered|global_load_tr_(b64|b128_w64)|s_scratch|s_rfe|s_setvskip|s_sethalt"
    r"|s_setkill|s_sendmsg(halt|_rtn)|s_[gs]etreg|s_get_barrier|s_barrier_|buffer_.*_format"
)


def refusals(target, insts):
    """Runs each on three waves, of which the last is partly active, with address 0 mapped."""
    device = function("", target.name, target.wave_size)
    device.map(np.zeros(4096, np.uint8), 0)
    descriptor = Call(wave_size=target.wave_size, stack_size=0).descriptor(target, "f", device.address_of("f"))
    with Dispatch(device.memory, descriptor, (1,), (2 * target.wave_size + 5,), b"", 1024) as dispatch:
        waves = next(dispatch.batches(timed=True))
        start = waves.sgprs.copy()
        start[:106] = 0
        for inst in insts:
            waves.sgprs[:], waves.vgprs[:] = start, 0
            waves.select(np.array([0, 2]))
            try:
                with np.errstate(all="ignore"):
                    if step := prepare_step(Site(inst, descriptor.entry, 4, descriptor.mode, device.code, descriptor)):
                        step(waves)
            except Unsupported:
                yield inst
            except LaneFault:
                assert inst.op.unit not in (VALU, MATRIX), inst.op


@pytest.mark.parametrize("target", TARGETS, ids=target_id)
def test_every_instruction_has_semantics(target):
    insts = [plain(op, target) for op in isa.all_ops() if isa.has(target, op)]
    assert [inst.op.name for inst in refusals(target, insts) if not NOT_MODELLED.match(inst.op.name)] == []

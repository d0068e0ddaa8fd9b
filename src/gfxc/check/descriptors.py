"""Whether a kernel's descriptor gives what its code uses, and that of the functions that it calls."""

from __future__ import annotations

from gfxc.check.faults import Fault, shown
from gfxc.check.functions import Function
from gfxc.emulate.descriptor import Descriptor
from gfxc.machine.inst import Inst
from gfxc.machine.register_use import RegisterUse
from gfxc.target.occupancy import extra_sgprs
from gfxc.target.op import READS_VCC, SCRATCH
from gfxc.target.processors import OFF, Target
from gfxc.target.registers import FLAT_SCRATCH

_SGPRS = "SGPRs"  # the numbered ones
_RESERVED = "reserved SGPRs"
_SCRATCH = "bytes of scratch"
_ENABLES_SCRATCH = 1  # in rsrc2


class Needs:
    """By resource: the most that one of a function's instructions needs, and the first such instruction."""

    def __init__(self, function: Function) -> None:
        self.most: dict[str, tuple[int, Inst]] = {}
        target = function.target
        use = RegisterUse([], target)
        bare = Target(target.name)
        bare.xnack = OFF  # LLVM leaves no room for the XNACK mask unless XNACK is certain
        for block in function.blocks:
            for inst in block.insts:
                use.add([inst] if inst.dual is None else [inst, inst.dual])
                uses_vcc = use.uses_vcc or inst.op.flags & READS_VCC != 0
                reserved = extra_sgprs(bare, uses_vcc, FLAT_SCRATCH in inst.dst)
                counts = {"VGPRs": use.vgprs, "AGPRs": use.agprs, _SGPRS: use.sgprs, _RESERVED: reserved}
                counts[_SCRATCH] = int(inst.op.unit == SCRATCH)
                for resource, count in counts.items():
                    if count > self.count(resource):
                        self.most[resource] = count, inst

    def count(self, resource: str) -> int:
        return self.most[resource][0] if resource in self.most else 0


def descriptor_faults(kernel: Function, needs: dict[Function, Needs]) -> list[Fault]:
    descriptor = kernel.descriptor
    if descriptor is None:
        return []
    reached = _with_callees(kernel)
    reserved = max(needs[function].count(_RESERVED) for function in reached)
    scratch = descriptor.scratch if descriptor.rsrc2 & _ENABLES_SCRATCH else 0
    faults = _disagreements(descriptor)
    for resource, given, extra in [
        ("VGPRs", descriptor.vgprs, 0),
        ("AGPRs", descriptor.agprs, 0),
        (_SGPRS, descriptor.sgprs, reserved),
        (_SCRATCH, scratch, 0),
    ]:
        needed, index = max((needs[function].count(resource), -index) for index, function in enumerate(reached))
        if needed and needed + extra > given:
            user = reached[-index]
            inst = needs[user].most[resource][1]
            problem = f"the descriptor gives {given} {resource}" + f", of which {extra} are reserved" * (extra > 0)
            cure = "enable the private segment and state its size" if resource == _SCRATCH else f"declare {needed}"
            faults.append(Fault(kernel.offsets.get(inst, 0), problem, [("but", shown(user, inst)), ("cure", cure)]))
    return faults


def _with_callees(kernel: Function) -> list[Function]:
    reached = [kernel]
    seen = {kernel}
    for function in reached:
        reached += [callee for callee in dict.fromkeys(function.callees) if callee not in seen]
        seen.update(function.callees)
    return reached


def _disagreements(descriptor: Descriptor) -> list[Fault]:
    """The runtime sizes a launch from the metadata, and the hardware starts it from the descriptor."""
    faults = []
    for key, value in ((".wavefront_size", descriptor.target.wave_size), (".group_segment_fixed_size", descriptor.lds)):
        stated = descriptor.metadata.get(key, value)
        if isinstance(stated, int) and stated != value:
            details = [("but", f"the metadata has {key}: {stated}"), ("cure", "make them equal")]
            faults.append(Fault(0, f"the descriptor's {key[1:].replace('_', ' ')} is {value}", details))
    return faults

"""Running lines of assembly on the emulator."""

import numpy as np

import gfxc
from gfxc.binary.assemble import assemble, source_target
from gfxc.binary.elf import object_file
from gfxc.emulate.calls import Call
from gfxc.emulate.device import Device
from gfxc.target.processors import Target


def assembled(text, cpu, wave_size=0):
    mattr = f"+wavefrontsize{wave_size}" if wave_size else None
    return object_file(assemble(text, "test.s", source_target(text, cpu, mattr=mattr)))


def lines(body):
    return body.replace(";", "\n")


def kernel_text(body, cpu="gfx900", **settings):
    """A kernel `k` with its arguments' address in s[0:1] and its workgroup's number in s2."""
    settings = {"next_free_vgpr": 16, "next_free_sgpr": 32, "user_sgpr_kernarg_segment_ptr": 1} | settings
    if Target(cpu).has("unified_agprs"):
        settings.setdefault("accum_offset", settings["next_free_vgpr"])
    directives = "".join(f".amdhsa_{name} {value}\n" for name, value in settings.items())
    code = f".text\n.globl k\n.p2align 8\n.type k,@function\nk:\n{lines(body)}\ns_endpgm\n"
    return f"{code}.rodata\n.p2align 6\n.amdhsa_kernel k\n{directives}.end_amdhsa_kernel\n"


def launch(body, *args, cpu="gfx900", groups=1, block=64, lds=0, checked=True, **settings):
    code = assembled(kernel_text(body, cpu, **settings), cpu)
    return gfxc.run(code, "k", (groups,), (block,), args, lds=lds, checked=checked)


def function(body, cpu, wave_size=0):
    """A device with the function `f`."""
    text = f".text\n.globl f\n.type f,@function\nf:\n{lines(body)}\ns_setpc_b64 s[30:31]\n"
    return Device(assembled(text, cpu, wave_size))


def bits(value):
    """A float stands for its bits as an f32."""
    array = np.asarray(value)
    return array.astype(np.float32).view(np.uint32) if array.dtype.kind == "f" else array.astype(np.uint32)


def execute(body, cpu="gfx900", device=None, **inputs):
    """Registers are given by name (v0=..., s1=...), and anything else goes to `Call`."""
    registers = {name: inputs.pop(name) for name in list(inputs) if name[1:].isdigit()}
    vgprs = {int(name[1:]): bits(value) for name, value in registers.items() if name[0] == "v"}
    sgprs = {int(name[1:]): int(bits(value)) for name, value in registers.items() if name[0] == "s"}
    call = Call(vgprs, sgprs, check_convention=False, stack_size=256, **inputs)
    return (device or function(body, cpu, call.wave_size)).call("f", call)

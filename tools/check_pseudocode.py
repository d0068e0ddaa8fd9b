"""Compares the emulator's ALU instructions and atomics with the pseudocode in AMD's manuals, on edge and random values.

MANUALS is a checkout of github.com/kuhar/amdgpu-isa-manuals. Opcodes that agree wherever they were compared go to
standard output, and differences to standard error.
"""

import argparse
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

import numpy as np
from emulate_support import function
from isa_samples import plain
from pseudocode import Machine, Unknown, Value, from_raw, read_manual

from gfxc.emulate import atomics
from gfxc.emulate.blocks import prepare_step
from gfxc.emulate.calls import Call
from gfxc.emulate.faults import Unsupported
from gfxc.emulate.memory import GlobalMemory
from gfxc.emulate.site import Site
from gfxc.emulate.waves import Waves
from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target.processors import Target
from gfxc.target.registers import EXEC, SCC, VGPR0

MANUALS = {"gfx1201": "rdna4", "gfx950": "cdna4", "gfx1150": "rdna3.5", "gfx942": "cdna3"}
SAMPLES = 160
FLOAT_BITS = {ops.F16: 16, ops.PK_F16: 16, ops.F32: 32, ops.PK_F32: 32, ops.F64: 64}
ELEMENT_BITS = FLOAT_BITS | {ops.B16: 16, ops.PK_B16: 16, ops.B64: 64}


def elements(random: np.random.Generator, bits: int, is_float: bool) -> np.ndarray:
    """A third each of edges, everyday values and any bits."""
    unsigned, top = np.dtype(f"u{bits // 8}"), 1 << bits - 1
    edges = np.array([0, 1, top - 1, top, top + 1, 2 * top - 1], unsigned)
    everyday = random.integers(-70, 70, SAMPLES).astype(unsigned)
    if is_float:
        floats = np.dtype(f"f{bits // 8}")
        edges = np.append(edges, np.array([1, -1, 0.5, 2.5, np.inf, -np.inf], floats).view(unsigned))
        everyday = random.normal(0, 9, SAMPLES).astype(floats).view(unsigned)
    choices = [random.choice(edges, SAMPLES), everyday, random.integers(0, 2 * top, SAMPLES, unsigned)]
    return np.choose(random.integers(0, 3, SAMPLES), choices)


def inputs(random: np.random.Generator, slot_type: int, dwords: int) -> np.ndarray:
    """Samples by dwords."""
    bits = min(ELEMENT_BITS.get(slot_type, 32), 32 * dwords)
    parts = [elements(random, bits, slot_type in FLOAT_BITS) for _ in range(32 * dwords // bits)]
    return np.stack(parts, axis=1).view(np.uint32)


def is_atomic(op: ops.Op) -> bool:
    return bool(op.flags & ops.LOADS and op.flags & ops.STORES) and "_lds_" not in op.name


def as_values(rows: np.ndarray) -> list[Value]:
    return [Value(int.from_bytes(row.tobytes(), "little"), "u", 8 * row.nbytes) for row in np.ascontiguousarray(rows)]


def agree(ours: int, theirs: int, mask: int, float_bits: int) -> bool:
    """Any NaN is as good as another."""
    if not float_bits:
        return not (ours ^ theirs) & mask
    for first in range(0, mask.bit_length(), float_bits):
        a, b = (from_raw(raw >> first, "f", float_bits) for raw in (ours, theirs))
        if mask >> first & 1 and a.raw != b.raw and not (np.isnan(a.number) and np.isnan(b.number)):
            return False
    return True


class Bench:
    def __init__(self, cpu: str, manual: dict[str, str]) -> None:
        self.target, self.manual = Target(cpu), manual
        self.code = function("", cpu).code
        self.descriptor = Call(stack_size=0).descriptor(self.target, "f", 0)
        self.waves = Waves(GlobalMemory(), self.descriptor, np.zeros((SAMPLES, 3), int), (1, 1, 1), 0)

    def registers(self, first: int, dwords: int) -> np.ndarray:
        """A view of each wave's first lane."""
        file, first = (self.waves.sgprs, first) if first < VGPR0 else (self.waves.vgprs, first - VGPR0)
        return file[first : first + dwords, :, 0].T

    def compare(self, op: ops.Op) -> str:
        """The first difference, if any."""
        site = Site(plain(op, self.target), 0, 4, self.descriptor.mode, self.code, self.descriptor)
        mnemonic = isa.encoding(self.target, op).mnemonic
        random = np.random.default_rng(zlib.crc32(op.name.encode()))
        before, after, float_bits = (self.atomic if is_atomic(op) else self.arithmetic)(site, random)
        for index in range(SAMPLES):
            given = {name: values[index] for name, values in before.items()}
            machine = Machine(self.manual, given | {"EXEC": Value(1, "u", 64), "IEEE_MODE": Value(1)})
            machine.run(mnemonic)
            if not machine.written.keys() & after.keys() and "cmov" not in mnemonic and "MEM" not in after:
                raise Unknown("where the result goes")
            for name, values in after.items():
                theirs = machine.variables.get(name, Value(0)).raw
                mask = machine.written.get(name, 0) & (1 << values[index].bits) - 1
                if not agree(values[index].raw, theirs, mask, float_bits if name in ("D0", "MEM") else 0):
                    shown = " ".join(f"{key}={value.raw:#x}" for key, value in given.items())
                    return f"{shown}: {name} is {values[index].raw:#x}, in the manual {theirs:#x}"
        return ""

    def arithmetic(self, site: Site, random: np.random.Generator) -> tuple[dict, dict, int]:
        inst, op, waves = site.inst, site.inst.op, self.waves
        waves.set_pointer(EXEC, 1)
        waves.sgprs[SCC, :, 0] = random.integers(0, 2, SAMPLES)
        destinations = list(zip(("D0", "VCC"), inst.dst, op.dsts, strict=False))
        sources = [
            ("VCC" if slot.type == ops.MASK else f"S{index}", number, slot)
            for index, (number, slot) in enumerate(zip(inst.src, op.srcs, strict=True))
        ]
        for _, number, slot in destinations + sources:
            self.registers(number, slot.dwords or 1)[:] = inputs(random, slot.type, slot.dwords or 1)

        def read(places: list) -> dict[str, list[Value]]:
            found = {name: as_values(self.registers(number, slot.dwords or 1)) for name, number, slot in places}
            return found | {"SCC": [Value(int(bit), "u", 1) for bit in waves.sgprs[SCC, :, 0]]}

        before = read(destinations + sources)
        prepare_step(site)(waves)
        return before, read(destinations), FLOAT_BITS.get(op.dsts[0].type, 0) if op.dsts else 0

    def atomic(self, site: Site, random: np.random.Generator) -> tuple[dict, dict, int]:
        """Only the new value. Addressing and what is returned are the same for all atomics."""
        name, dwords = site.name, 2 if site.name.endswith(("64", "_x2")) else 1
        slot_type = ops.PK_F16 if name.endswith("_f16") else (ops.B32, ops.B64)[dwords - 1]
        if re.search("_f32|_f64|_fm|_fcmp", name):
            slot_type = (ops.F32, ops.F64)[dwords - 1]
        count = 2 if re.search("cmp|mskor|wrap", name) else 1
        old, *data = (inputs(random, slot_type, dwords) for _ in range(1 + count))
        data[-1][::3] = old[::3]
        data[0][1::3] = old[1::3]
        new = atomics.update_for(site)(*(each.view(f"u{4 * dwords}")[:, 0] for each in (old, *data)))
        if "cmpstore" in isa.encoding(self.target, site.inst.op).mnemonic:
            data.reverse()  # the decoder puts them in ds_cmpst's order
        before = {"MEM": as_values(old), "DATA": as_values(np.hstack(data)), "DATA2": as_values(data[-1])}
        return before, {"MEM": as_values(new[:, None])}, FLOAT_BITS.get(slot_type, 0)


def candidates(target: Target) -> Iterator[ops.Op]:
    special = ops.CROSS_LANE | ops.WRITES_EXEC | ops.READS_M0 | ops.SIDE_EFFECTS | ops.CALL | ops.ENDS_BLOCK | ops.MIXED
    for op in isa.all_ops():
        has_operands = op.srcs and all(slot.takes & (ops.TAKES_SGPR | ops.TAKES_VGPR) for slot in op.srcs)
        is_plain = op.unit in (ops.SALU, ops.VALU) and has_operands and not op.flags & special and not op.immediate
        if isa.has(target, op) and (is_plain or is_atomic(op)):
            yield op


def simplified(listing: str) -> str:
    """Without addresses and exception flags, or the definition of a function that the interpreter has."""
    listing = re.sub(r"(?m)^addr = .*$|TRAPSTS\.\w+ = 1|ABSDIFF = lambda[^;]*;", "", listing)
    listing = re.sub(r"MEM\[(addr|ADDR)\]", "MEM", listing)
    return listing.replace("WAVE_MODE.IEEE", "IEEE_MODE")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manuals", metavar="MANUALS", type=Path)
    parser.add_argument("--cpus", default=",".join(MANUALS), help="(default: %(default)s)")
    parser.add_argument(
        "--names", default="", help="a pattern for the opcodes to compare; also says why one cannot be run"
    )
    arguments = parser.parse_args()
    same, different, lacking, compared = set(), set(), set(), set()
    np.seterr(all="ignore")
    for cpu in arguments.cpus.split(","):
        listings = read_manual(arguments.manuals / MANUALS[cpu] / "README.md")
        bench = Bench(cpu, {name: simplified(listing) for name, listing in listings.items()})
        for op in candidates(bench.target):
            key = op.name, bench.manual.get(isa.encoding(bench.target, op).mnemonic)
            if key in compared or not re.search(arguments.names, op.name):
                continue
            compared.add(key)
            try:
                if difference := bench.compare(op):
                    print(f"{cpu} {op.name}: {difference}", file=sys.stderr, flush=True)
                (different if difference else same).add(op.name)
            except (Unknown, Unsupported, ArithmeticError, LookupError, ValueError, TypeError) as error:
                lacking.add(op.name)
                if arguments.names:
                    print(f"{cpu} {op.name} cannot be run: {error}", file=sys.stderr)
    print(*sorted(same - different), sep="\n")
    counts = len(same - different), len(different), len(lacking - same - different)
    print("{} agree, {} differ, and {} have no pseudocode that can be run".format(*counts), file=sys.stderr)


if __name__ == "__main__":
    main()

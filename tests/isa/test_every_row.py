"""The encoder, decoder, printer and assembler, on every row of the table and every instruction set."""

import functools
import random
import re

import pytest
from isa_samples import TARGETS, samples, target_id
from support import llvm, needs_llvm

from gfxc.binary.assemble import assemble
from gfxc.binary.decode import decode
from gfxc.binary.encode import encode_inst
from gfxc.binary.printer import Printer
from gfxc.errors import Error
from gfxc.target import isa

every_target = pytest.mark.parametrize("target", TARGETS, ids=target_id)


@functools.cache
def lines_and_bytes(target):
    printer = Printer(target)
    return [(printer.text(inst), code) for inst, code in samples(target, variations=2)]


def first_difference(cases, code):
    """The first line whose bytes are not where they belong in `code`."""
    offset = 0
    for line, wanted in cases:
        if code[offset : offset + len(wanted)] != wanted:
            return line, wanted.hex(), code[offset : offset + len(wanted)].hex()
        offset += len(wanted)
    return None if offset == len(code) else "too many bytes"


def test_every_row_exists_somewhere():
    assert [op for op in isa.all_ops() if not any(isa.has(target, op) for target in TARGETS)] == []


@needs_llvm
@every_target
def test_llvm_mc_makes_the_same_bytes_from_the_text(target):
    cases = [case for case in lines_and_bytes(target) if not case[0].startswith(".long")]
    assert len(cases) > 0.97 * len(lines_and_bytes(target))
    flags = ["-triple=amdgcn", f"-mcpu={target.name}", f"-mattr=+wavefrontsize{target.wave_size}", "-show-encoding"]
    listing = llvm("llvm-mc", *flags, stdin="\n".join(line for line, _ in cases))
    code = bytes(int(byte, 16) for row in re.findall(r"encoding: \[(.*)\]", listing) for byte in row.split(","))
    assert first_difference(cases, code) is None


@every_target
def test_decoding_gives_the_same_text_and_bytes(target):
    printer = Printer(target)
    for line, code in lines_and_bytes(target):
        inst, size = decode(code, 0, target)
        assert (printer.text(inst), encode_inst(inst, target), size) == (line, code, len(code))


@every_target
def test_the_assembler_makes_the_same_bytes_from_the_text(target):
    cases = lines_and_bytes(target)
    layout = assemble("\n".join(line for line, _ in cases), "rows.s", target)
    assert first_difference(cases, layout.sections[".text"].chunks[0]) is None


@every_target
def test_damaged_code_is_decoded_or_refused(target):
    rng = random.Random(1)
    printer = Printer(target)
    decoded = 0
    for _, code in rng.sample(lines_and_bytes(target), 300):
        damaged = bytearray(code + rng.randbytes(8))
        for _ in range(2):
            damaged[rng.randrange(len(code))] ^= 1 << rng.randrange(8)
        try:
            inst, _ = decode(bytes(damaged), 0, target)
        except Error:
            continue
        decoded += 1
        text = printer.text(inst)
        assert assemble(text, "one.s", target).sections[".text"].chunks[0] == encode_inst(inst, target), text
    assert decoded > 50

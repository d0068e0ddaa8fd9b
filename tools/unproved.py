"""Lists the opcodes and modifiers that gfxc can emit but that no run of LLVM's code has proved in the emulator.

gfxc can emit what its sources name, and what it makes of the inputs. A form is proved once it has run, in an active
lane, in llc's code that gave a launch file's outputs or agreed with the IR interpreter. Of the opcodes that are left,
those that tools/check_pseudocode.py agrees on can be passed in with --also.
"""

import argparse
import json
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "bench"))

import peer

import gfxc
from gfxc.check.functions import read_functions
from gfxc.emulate import blocks
from gfxc.emulate.launch_file import read_launch
from gfxc.machine import inst as mi
from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target.dpp import QUAD_PERM_END, named_control

SOURCES = Path(__file__).resolve().parent.parent / "src/gfxc"
TYPES = "b16 f16 bf16 b32 f32 b64 f64 pk_b16 pk_f16 pk_bf16 pk_f32 mask tuple".split()
SELECTIONS = "byte0 byte1 byte2 byte3 word0 word1 dword".split()
ran: set[str] = set()


def forms(inst: mi.Inst, target) -> Iterator[str]:
    """The opcode, and each modifier with the type that it acts on: the emulator has one routine for each such pair."""
    op = inst.op
    yield op.name
    if inst.dual:
        yield from forms(inst.dual, target)
        yield "+dual"
    if op.unit != ops.VALU:
        flags = {"offen": mi.OFFEN, "idxen": mi.IDXEN, "addr64": mi.ADDR64, "lds": mi.TO_LDS, "gds": mi.GDS}
        yield from (f"+{name}" for name, bit in flags.items() if inst.bits & bit)
        return
    result = "mix" if op.flags & ops.MIXED else TYPES[op.dsts[0].type] if op.dsts else ""
    on_result = {"clamp": inst.bits & mi.CLAMP, "omod": inst.omod, "op_sel_dst": inst.op_sel & 8}
    yield from (f"+{name}:{result}" for name, is_set in on_result.items() if is_set)
    for index, slot in enumerate(op.srcs[:3]):
        for name in ("neg", "neg_hi", "abs", "op_sel", "op_sel_hi"):
            if getattr(inst, name) >> index & 1:
                yield f"+{name}:{'mix' if result == 'mix' else TYPES[slot.type]}"
    if sdwa := inst.sdwa:
        yield f"+sdwa_dst:{SELECTIONS[sdwa.dst]}:{('pad', 'sext', 'preserve')[sdwa.unused]}"
        for index, selection in enumerate((sdwa.src0, sdwa.src1)[: len(op.srcs)]):
            yield f"+sdwa_src:{SELECTIONS[selection]}" + ":sext" * (sdwa.sext >> index & 1)
    if dpp := inst.dpp:
        is_named = not dpp.is_dpp8 and dpp.control >= QUAD_PERM_END
        yield "+dpp:" + (named_control(dpp.control, target)[0] if is_named else "dpp8" if dpp.is_dpp8 else "quad_perm")


def forms_by_function(code: bytes) -> dict[str, set[str]]:
    functions = read_functions(code, "code")
    return {each.name: {form for inst in each.offsets for form in forms(inst, each.target)} for each in functions}


def named_in_sources() -> set[str]:
    paths = [path for folder in ("lower", "machine") for path in (SOURCES / folder).iterdir()]
    readers = re.compile("footprint|hazards|audit")  # these name instructions only to recognise them
    texts = [path.read_text() for path in paths if path.is_file() and not readers.match(path.name)]
    return set(re.findall(r"\w+", " ".join(texts))) & {op.name for op in isa.all_ops() if op.unit != ops.PSEUDO}


def record_what_runs() -> None:
    prepare = blocks.prepare_step

    def recording(site, *settings):
        step, found = prepare(site, *settings), set(forms(site.inst, site.target))

        def recorded(waves):
            if waves.active_count:
                ran.update(found)
            if step:
                step(waves)

        return recorded

    blocks.prepare_step = recording


def prove(case: peer.Case, proved: set[str]) -> None:
    code = peer.code_object(case)
    for name, found in forms_by_function(code).items():
        ran.clear()
        if found <= proved:
            continue
        if case.launch.exists():
            launch = read_launch(case.launch)
            if name != launch.kernel:
                continue
            gfxc.run(code, name, launch.grid, launch.block, launch.args, lds=launch.lds, timed=False)
            is_right = not launch.mismatches()
        else:
            is_right = gfxc.verify(case.peer_text, code=code, functions=[name])[0].result == "same"
        if is_right:
            proved |= ran


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--state", type=Path, help="a file that carries results from one run to the next")
    parser.add_argument("--also", type=Path, help="a file that names opcodes proved otherwise")
    arguments, sys.argv[1:] = parser.parse_known_args()
    state = json.loads(arguments.state.read_text()) if arguments.state and arguments.state.exists() else {}
    emitted, proved, done = (set(state.get(key, ())) for key in ("emitted", "proved", "done"))
    record_what_runs()
    for case in peer.read_cases(__doc__):
        if (title := f"{case.path.resolve()} {case.cpu}") in done:
            continue
        with suppress(gfxc.Error):
            code = gfxc.compile(case.path.read_text(), mcpu=case.cpu, mtriple=case.triple).obj
            emitted.update(*forms_by_function(code).values())
        with suppress(gfxc.Error, subprocess.CalledProcessError):
            prove(case, proved)
        done.add(title)
        if arguments.state:
            arguments.state.write_text(json.dumps({"emitted": [*emitted], "proved": [*proved], "done": [*done]}))
    emitted |= named_in_sources()
    left = emitted - proved - set(arguments.also.read_text().split() if arguments.also else ())
    print(textwrap.fill(" ".join(sorted(left)), 120))
    print(f"Of {len(emitted)} opcodes and modifiers, LLVM's code proves {len(emitted & proved)}; {len(left)} are left")


if __name__ == "__main__":
    main()

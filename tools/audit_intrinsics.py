"""Compares gfxc with llc on every amdgcn intrinsic: who compiles it, and what the two codes do on the emulator."""

import argparse
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from intrinsic_samples import NAMES, SOURCES, Sample, options, peer_code, samples

import gfxc

# llc 22 lacks the first, makes the second undefined, and uses instructions for the third that the emulator lacks.
# It is also wrong where cvt.scalef32.sr.pk.fp4 keeps old bytes, and on wave reductions of constants.
NOT_COMPARABLE = r".*async|cluster|.*tbuffer|s\.getpc"


def outcome(sample: Sample, code: bytes) -> tuple[bytes, bytes] | str:
    try:
        return sample.run(code)
    except gfxc.Error as error:
        return error.message


def difference(sample: Sample, doubts_refusals: bool) -> str:
    """Empty where they agree."""
    try:
        ours = gfxc.compile(sample.text(), check=True, **options(sample.target)).obj
    except gfxc.Error as error:
        if re.search("graphics|private to LLVM|gfx1250", error.message):
            return ""
        if "these do" not in error.message:
            return error.message
        return f"only llc compiles it: {error.message}" if doubts_refusals and peer_code(sample) else ""
    theirs = peer_code(sample)
    if theirs is None:
        return "only gfxc compiles it"
    results = outcome(sample, ours), outcome(sample, theirs)
    faults = [each for each in results if isinstance(each, str)]
    if faults:
        return "" if len(faults) == 2 and "not model" in faults[0] else f"{len(faults)} do not run: {faults[0]}"
    return "" if results[0] == results[1] else "the results differ"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cpus", metavar="CPU[:WAVE_SIZE],...")
    parser.add_argument("--names", default=f"(?!{NOT_COMPARABLE})", help="a pattern for those to compare")
    parser.add_argument("--source", choices=SOURCES, default=SOURCES[0], help="where the arguments come from")
    parser.add_argument("--refusals", action="store_true", help="also ask llc about what gfxc refuses, which is slow")
    arguments = parser.parse_args()
    pattern, source = arguments.names, arguments.source
    for cpu, _, wave_size in (each.partition(":") for each in arguments.cpus.split(",")):
        cases = [each for name in NAMES if re.match(pattern, name) for each in samples(name, cpu, int(wave_size or 0))]
        found = 0
        for sample in cases:
            sample.source = source
            if problem := difference(sample, arguments.refusals):
                print(f"{cpu} {sample.title}: {problem}", flush=True)
                found += 1
        print(f"{cpu}: {len(cases) - found} of {len(cases)} agree")


if __name__ == "__main__":
    main()

"""Compares gfxc with llc on every amdgcn intrinsic: who compiles it, and what the two codes do on the emulator.

usage: python tools/audit_intrinsics.py CPU[:WAVE_SIZE],... [NAME_PATTERN]
"""

import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from intrinsic_samples import NAMES, Sample, options, peer_code, samples

import gfxc

# llc 22 lacks the first, makes the second undefined, and uses instructions for the third that the emulator lacks.
NOT_COMPARABLE = r".*async|cluster|.*tbuffer|s\.getpc"


def outcome(sample: Sample, code: bytes) -> tuple[bytes, bytes] | str:
    try:
        return sample.run(code)
    except gfxc.Error as error:
        return error.message


def difference(sample: Sample) -> str:
    """Empty where they agree."""
    try:
        ours = gfxc.compile(sample.text(), check=True, **options(sample.target)).obj
    except gfxc.Error as error:
        is_out_of_scope = re.search("graphics|private to LLVM|gfx1250", error.message)
        return f"only llc compiles it: {error.message}" if not is_out_of_scope and peer_code(sample) else ""
    theirs = peer_code(sample)
    if theirs is None:
        return "only gfxc compiles it"
    results = outcome(sample, ours), outcome(sample, theirs)
    faults = [each for each in results if isinstance(each, str)]
    if faults:
        return "" if len(faults) == 2 and "not model" in faults[0] else f"{len(faults)} do not run: {faults[0]}"
    return "" if results[0] == results[1] else "the results differ"


def main() -> None:
    pattern = sys.argv[2] if len(sys.argv) > 2 else f"(?!{NOT_COMPARABLE})"
    for cpu, _, wave_size in (each.partition(":") for each in sys.argv[1].split(",")):
        cases = [each for name in NAMES if re.match(pattern, name) for each in samples(name, cpu, int(wave_size or 0))]
        found = 0
        for sample in cases:
            if problem := difference(sample):
                print(f"{cpu} {sample.title}: {problem}", flush=True)
                found += 1
        print(f"{cpu}: {len(cases) - found} of {len(cases)} agree")


if __name__ == "__main__":
    main()

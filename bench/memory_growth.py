"""Memory of one process that compiles 10,000 different modules, with the garbage collector left to itself.

The cases take turns, each time with new names and a new type, and one in ten is cut short so that it fails.
"""

import re
import resource
import sys
from contextlib import suppress

import peer

import gfxc

COMPILES = 10_000
REPORTS = 10


def variant(text: str, number: int) -> str:
    text = re.sub(r"(amdgpu_kernel void @\w+)", rf"\1_{number}", text)
    text += f"\n@extra_{number} = addrspace(1) global [{number + 1} x i8] zeroinitializer\n"
    return text[: len(text) // 2] if number % 10 == 9 else text


def main() -> None:
    cases = [(case, case.path.read_text()) for case in peer.read_cases(__doc__)]
    compiled = 0
    print(f"{'modules':>10}{'compiled':>10}{'peak MB':>10}{'blocks':>10}")
    for number in range(COMPILES):
        case, text = cases[number % len(cases)]
        with suppress(gfxc.Error):
            code = gfxc.compile(variant(text, number), mcpu=case.cpu, mtriple=case.triple)
            compiled += bool(code.hsaco and code.asm)
        if (number + 1) % (COMPILES // REPORTS) == 0:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"{number + 1:10}{compiled:10}{peak:10.1f}{sys.getallocatedblocks():10}", flush=True)


if __name__ == "__main__":
    main()

"""Processor time from IR text to a code object, in one process and one thread, beside libLLVM 22.

Each case is compiled once, after both compilers have warmed up on another kernel. Use the compiled package.
"""

import time
from collections.abc import Callable
from statistics import geometric_mean

import peer

import gfxc


def ours(case: peer.Case, text: str) -> bytes:
    return gfxc.compile(text, mcpu=case.cpu, mtriple=case.triple).hsaco


def milliseconds(compiler: Callable[[peer.Case, str], object], case: peer.Case, text: str) -> float:
    start = time.process_time()
    compiler(case, text)
    return 1000 * (time.process_time() - start)


def main() -> None:
    cases = peer.read_cases(__doc__)
    warm_up = (peer.EXAMPLES / "saxpy.ll").read_text()
    for case in {each.cpu: each for each in cases}.values():
        ours(case, warm_up)
        peer.compile_in_process(case, warm_up)
    rows = []
    print(f"{'':40}{'gfxc ms':>10}{'LLVM ms':>10}{'speed-up':>10}")
    for case in cases:
        theirs = milliseconds(peer.compile_in_process, case, case.peer_text)
        mine = milliseconds(ours, case, case.path.read_text())
        rows.append((mine, theirs))
        print(f"{case!s:40}{mine:10.1f}{theirs:10.1f}{theirs / mine:10.2f}")
    ratios = [theirs / mine for mine, theirs in rows]
    total = sum(row[1] for row in rows) / sum(row[0] for row in rows)
    print(f"{len(rows)} cases: geometric mean {geometric_mean(ratios):.2f}, total {total:.2f}, worst {min(ratios):.2f}")


if __name__ == "__main__":
    main()

"""Time of whole commands beside LLVM 22's, start-up included. Run it with the compiled package's Python.

Times are processor time (user and system), the least of three runs, so that a busy machine matters little.
"""

import resource
import subprocess
import sys
import sysconfig
import tempfile
from collections import defaultdict
from pathlib import Path

import peer

RUNS = 3
SCRIPTS = Path(sysconfig.get_path("scripts"))
Command = list[object]


def milliseconds(*commands: Command) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return 1000 * (usage.ru_utime + usage.ru_stime)

    times = []
    for _ in range(RUNS):
        start = used()
        for command in commands:
            subprocess.run(list(map(str, command)), capture_output=True, check=True)
        times.append(used() - start)
    return min(times)


def jobs(case: peer.Case, folder: Path) -> dict[str, tuple[Command, list[Command]]]:
    """For each job, our command and LLVM's. Both assemblers take what an earlier job wrote."""
    text, bitcode, assembly, obj, out = (folder / name for name in ("in.ll", "in.bc", "ours.s", "peer.o", "out"))
    target = [f"-mtriple={case.triple}", f"-mcpu={case.cpu}"]
    module = case.peer_text.encode()
    if case.is_raw:
        module = peer.tool("opt", *target, "-O2", "-S", stdin=peer.tool("opt", "-passes=sroa", stdin=module))
    text.write_bytes(module)
    bitcode.write_bytes(peer.tool("llvm-as", stdin=module))
    gfxc, llc = [SCRIPTS / "gfxc", *target], ["llc-22", "-O3", *target]
    to_object = ["-filetype=obj", "-o", obj]
    pricing = [*target, "-passes=print<cost-model>", "-disable-output", text]
    return {
        "text to code object": (
            [*gfxc, text, "-filetype=hsaco", "-o", out],
            [[*llc, text, *to_object], ["ld.lld-22", "-shared", obj, "-o", out]],
        ),
        "bitcode to object": ([*gfxc, bitcode, *to_object], [[*llc, bitcode, *to_object]]),
        "text to assembly": ([*gfxc, text, "-o", assembly], [[*llc, text, "-o", out]]),
        "assembling": (
            [*gfxc, assembly, *to_object],
            [["llvm-mc-22", f"-triple={case.triple}", f"-mcpu={case.cpu}", assembly, *to_object]],
        ),
        "gfxc-opt": ([SCRIPTS / "gfxc-opt", *pricing], [["opt-22", *pricing]]),
        "gfxc cost": ([SCRIPTS / "gfxc", "cost", *target, text], [["opt-22", *pricing]]),
    }


def main() -> None:
    cases = peer.read_cases(__doc__)
    rows = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            for job, (ours, theirs) in jobs(case, Path(folder)).items():
                rows[job].append((milliseconds(ours), milliseconds(*theirs)))
    print(f"{f'mean of {len(cases)} cases':24}{'gfxc ms':>10}{'LLVM ms':>10}{'speed-up':>10}{'worst':>10}")
    for job, pairs in rows.items():
        mine, theirs = (sum(column) / len(cases) for column in zip(*pairs, strict=True))
        print(f"{job:24}{mine:10.1f}{theirs:10.1f}{theirs / mine:10.2f}{min(b / a for a, b in pairs):10.2f}")
    start = milliseconds([sys.executable, "-c", "pass"])
    print(f"Python starts in {start:.1f} ms")
    for statement in ("import gfxc", "from gfxc import compile"):
        print(f"`{statement}` adds {milliseconds([sys.executable, '-c', statement]) - start:.1f} ms")


if __name__ == "__main__":
    main()

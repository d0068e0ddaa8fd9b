"""Instructions in the assembly of modules that need not link or run, beside those of llc -O3."""

import subprocess
from statistics import geometric_mean

import peer

import gfxc


def count(assembly: str) -> int:
    return sum(name not in peer.HINTS for name in peer.INSTRUCTION.findall(assembly))


def main() -> None:
    rows = []
    for case in peer.read_cases(__doc__):
        flags = ["-O3", f"-mtriple={case.triple}", f"-mcpu={case.cpu}"]
        try:
            ours = count(gfxc.compile(case.path.read_text(), mcpu=case.cpu, mtriple=case.triple).asm)
            theirs = count(peer.tool("llc", *flags, stdin=case.peer_text.encode()).decode())
        except (gfxc.Error, subprocess.CalledProcessError) as error:
            print(f"{case} is left out: {error}")
            continue
        if ours and theirs:
            rows.append((ours, theirs))
    mean = geometric_mean(ours / theirs for ours, theirs in rows)
    ours, theirs = map(sum, zip(*rows, strict=True))
    print(f"{len(rows)} cases: gfxc {ours}, llc {theirs}, geometric mean of the ratio {mean:.3f}")


if __name__ == "__main__":
    main()

"""Size, occupancy, executed instructions and modelled cycles of gfxc's code, as ratios to those of llc -O3.

A kernel runs on the emulator if it has a launch file, NAME.json. Both compilers' results must be right.
"""

import re
import tempfile
from statistics import geometric_mean

import peer

import gfxc
from gfxc.binary.disassemble import disassemble
from gfxc.emulate.launch_file import read_launch
from gfxc.target.occupancy import waves_for_vgprs
from gfxc.target.processors import Target

RATIOS = ("size", "executed", "cycles", "waves")


def figures(case: peer.Case, code: bytes) -> dict[str, int]:
    with tempfile.NamedTemporaryFile() as file:
        file.write(code)
        file.flush()
        notes = peer.tool("llvm-readelf", "--notes", file.name).decode()
    listing = disassemble(code, str(case), 0)  # llvm-objdump cannot read gfx6 and gfx7
    names = " ".join(name for name in re.findall(peer.INSTRUCTION, listing) if name not in peer.HINTS)
    vgprs, scratch = (
        max(map(int, re.findall(rf"\.{key}:\s+(\d+)", notes)), default=0)
        for key in ("vgpr_count", "private_segment_fixed_size")
    )
    size = len(re.sub(r"(s_endpgm|s_setpc_b64)( s_nop| s_code_end)+", r"\1", names).split())  # without padding
    row = {"size": size, "waves": waves_for_vgprs(Target(case.cpu), vgprs), "scratch": scratch}
    if case.launch.exists():
        launch = read_launch(case.launch)
        ran = gfxc.run(code, launch.kernel, launch.grid, launch.block, launch.args, lds=launch.lds)
        for mismatch in launch.mismatches():
            raise SystemExit(f"{case}: {mismatch}")
        row |= {"executed": ran.instructions, "cycles": ran.cycles, "accesses": ran.scratch_accesses}
    return row


def main() -> None:
    cases = [case for case in peer.read_cases(__doc__) if not case.path.name.endswith(".O0.ll")]
    ratios: dict[str, list[float]] = {key: [] for key in RATIOS}
    print(f"{'':40}", *(f"{key:>9}" for key in RATIOS), " scratch bytes (gfxc, llc)")
    accesses = [0, 0]
    for case in cases:
        ours = figures(case, gfxc.compile(case.path.read_text(), mcpu=case.cpu, mtriple=case.triple).hsaco)
        theirs = figures(case, peer.code_object(case))
        row = {key: ours[key] / theirs[key] for key in RATIOS if key in ours}
        for key, ratio in row.items():
            ratios[key].append(ratio)
        if theirs.get("accesses"):
            accesses = [accesses[0] + ours["accesses"], accesses[1] + theirs["accesses"]]
        cells = (f"{row[key]:9.2f}" if key in row else f"{'-':>9}" for key in RATIOS)
        print(f"{case!s:40}", *cells, f" {ours['scratch']}, {theirs['scratch']}")
    means = (f"{key} {geometric_mean(values):.3f}" for key, values in ratios.items() if values)
    print(f"scratch accesses where llc has any: gfxc {accesses[0]}, llc {accesses[1]}")
    print(f"{len(cases)} cases, geometric means:", ", ".join(means))


if __name__ == "__main__":
    main()

"""The emulator's speed, in CPU time, with its checks and the cycle model on.

Large launches of three kernels in one process, then a small launch as a whole command.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import gfxc
from gfxc.emulate.launch_file import read_launch

KERNELS = Path(__file__).resolve().parents[2] / "shared/kernels/opencl"
REPEATS = 3  # the fastest counts


def floats(count: int) -> np.ndarray:
    return np.random.default_rng(count).random(count, np.float32)


def large_launches() -> dict[str, tuple[tuple[int, ...], tuple[int, ...], list[object]]]:
    """Grid, block and arguments. Each has 1,024 waves of 64."""
    n, (rows, columns, depth) = 1 << 20, np.int32([1024, 2048, 64])
    matrices = [floats(rows * depth), floats(depth * columns), floats(rows * columns)]
    results = [np.zeros(512), np.zeros(256, np.int32), np.zeros(1, np.float32)]
    return {
        "saxpy": ((256,), (256,), [floats(n), floats(n), np.float32(2), np.int32(n)]),
        "sgemm": ((32, 16), (16, 8), [*matrices, rows, columns, depth, np.float32(1), np.float32(0.5)]),
        "reduce_stats": ((256,), (256,), [floats(n), *results, np.int32(n)]),
    }


def compiled(folder: Path, kernel: str, cpu: str) -> bytes:
    return gfxc.compile((folder / f"{kernel}.ll").read_text(), mcpu=cpu).hsaco


def rate(code: bytes, kernel: str, launch: tuple, checked: bool) -> float:
    start = time.process_time()
    instructions = gfxc.run(code, kernel, *launch, checked=checked).instructions
    return instructions / (time.process_time() - start)


def command_seconds(*arguments: object) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([Path(sys.executable).with_name("gfxc"), *map(str, arguments)], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=KERNELS, help="the OpenCL test kernels")
    parser.add_argument("--cpus", default="gfx942,gfx1100", help="(default: %(default)s)")
    arguments = parser.parse_args()
    for cpu in arguments.cpus.split(","):
        for kernel, launch in large_launches().items():
            code = compiled(arguments.folder, kernel, cpu)
            on, off = (max(rate(code, kernel, launch, checked) for _ in range(REPEATS)) for checked in (True, False))
            print(f"{cpu:8} {kernel:13} {on / 1e6:5.2f} million wave-instructions a second ({off / 1e6:.2f} unchecked)")
        small = arguments.folder / "saxpy.json"
        with tempfile.NamedTemporaryFile(suffix=".hsaco") as file:
            Path(file.name).write_bytes(compiled(arguments.folder, read_launch(small).kernel, cpu))
            seconds = min(command_seconds("run", file.name, small) for _ in range(REPEATS))
        print(f"{cpu:8} {'small saxpy':13} {seconds:5.2f} s as a whole command")


if __name__ == "__main__":
    main()

"""Compile OpenCL and HIP with clang and gfxc, and run both on the emulator.

    python clang_kernels.py /usr/lib/x86_64-linux-gnu/amdgcn/bitcode

The argument is the folder of the ROCm device libraries.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

import gfxc

CPU = "gfx90a"
LANGUAGES = {
    ".cl": ["-target", "amdgcn-amd-amdhsa", f"-mcpu={CPU}"],
    ".hip": ["--offload-device-only", f"--offload-arch={CPU}", "-nogpuinc"],
}
# The libraries read these settings, each from a small module of its own.
SETTINGS = [f"isa_version_{CPU[3:]}", "abi_version_500", "wavefrontsize64_on", "correctly_rounded_sqrt_on"]
SETTINGS += ["daz_opt_off", "finite_only_off", "unsafe_math_off"]


def build(name, libraries, flags):
    source = Path(__file__).with_name(name)
    command = ["clang-22", *LANGUAGES[source.suffix], "-nogpulib", "-mcode-object-version=5", "-emit-llvm", *flags]
    module = subprocess.run([*command, source, "-o", "-"], stdout=subprocess.PIPE, check=True).stdout
    names = ["opencl", "ocml", "ockl", *(f"oclc_{each}" for each in SETTINGS)]
    return gfxc.compile(module, link=[Path(libraries, f"{each}.bc").read_bytes() for each in names])


def main(libraries, flags=("-O2", "-g", "-c")):
    london = np.float32([51.51, -0.13])
    cities, distances = np.float32([[48.86, 2.35], [40.71, -74.01], [-33.87, 151.21]]), np.zeros(3, np.float32)
    code = build("distance.cl", libraries, flags)
    gfxc.run(code, "distance_to", (1,), (64,), [cities, distances, london.tobytes(), np.int32(3)])
    print("from London to Paris, New York and Sydney:", *distances.astype(int), "km")

    pitches, octaves = np.arange(300, dtype=np.float32) + 1.5, np.zeros(16, np.int32)
    code = build("histogram.hip", libraries, flags)
    gfxc.run(code, "octaves", (2,), (64,), [pitches, np.int32(300), np.float32(1), octaves])
    print("pitches in each octave:", *np.trim_zeros(octaves))


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)

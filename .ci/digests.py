"""Print a digest of the output for each sample module and processor, so that two builds can be compared."""

import hashlib
import sys
from pathlib import Path

import gfxc

ROOT = Path(__file__).resolve().parent.parent
PROCESSORS = ("gfx900", "gfx942", "gfx1100")

compiled = 0
for folder in (ROOT / "examples", ROOT / "tests", ROOT.parent / "shared" / "kernels"):
    for path in sorted(folder.rglob("*.ll")):
        for processor in PROCESSORS:
            try:
                code = gfxc.compile(path.read_bytes(), mcpu=processor)
                result = hashlib.sha256(code.obj + code.asm.encode(errors="surrogateescape") + code.hsaco).hexdigest()
                compiled += 1
            except gfxc.Error as error:
                result = str(error)
            print(path.relative_to(folder), processor, result)
if not compiled:
    sys.exit("no sample compiled")

"""What tells this gfxc from any other in a client's cache of compiled kernels."""

import hashlib
from functools import cache
from pathlib import Path

import gfxc


@cache
def identity() -> str:
    """The version alone would not do: an edited checkout keeps it. Sizes and times spare reading every file."""
    digest = hashlib.sha256()
    for path in sorted(Path(gfxc.__file__).parent.rglob("*")):
        if path.suffix in (".py", ".tbl", ".ll"):
            status = path.stat()
            digest.update(f"{path.name} {status.st_size} {status.st_mtime_ns}\n".encode())
    return f"gfxc_{gfxc.__version__.replace('.', '_')}_{digest.hexdigest()[:16]}"

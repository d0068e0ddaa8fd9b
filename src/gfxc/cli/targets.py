"""`gfxc targets`: list the processors."""

from __future__ import annotations

from gfxc.cli.common import new_parser
from gfxc.target.processors import ALIASES, PROCESSORS, Target

_ROW = "{:17}{:11}{:9}{:16}{}"


def main(argv: list[str]) -> int:
    new_parser("gfxc targets", "List the processors that -mcpu takes.").parse_args(argv)
    print(_ROW.format("processor", "wave size", "LDS", "target id", "also called"))
    for name in PROCESSORS:
        target = Target(name)
        waves = "32, 64" if target.has("wave32") else "64"
        settings = ", ".join(feature for feature in ("sramecc", "xnack") if target.has(feature))
        aliases = ", ".join(alias for alias, meant in ALIASES.items() if meant == name)
        print(_ROW.format(name, waves, f"{target.lds_size >> 10} KiB", settings, aliases).rstrip())
    return 0

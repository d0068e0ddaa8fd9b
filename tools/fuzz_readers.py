"""Give the commands damaged inputs, and keep the smallest case of each failure that is not a clean refusal.

python tools/fuzz_readers.py --seconds 60 --out failures [FILE.ll...]
"""

import argparse
import itertools
import resource
import signal
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from mutations import READERS, mutant, outcome, own_modules  # noqa: E402

PATIENCE = 5  # seconds of CPU time for one input
MEMORY = 2 << 30


class TooSlow(Exception):
    pass


def give_up(*_: object) -> None:
    raise TooSlow


def fuzz(reader: str, modules: list[str], arguments: argparse.Namespace) -> int:
    tally: Counter[str] = Counter()
    smallest: dict[str, tuple[int, str]] = {}
    end = time.process_time() + arguments.seconds
    for seed in itertools.takewhile(lambda _: time.process_time() < end, itertools.count(arguments.seed)):
        suffix, content, command = mutant(reader, seed, modules)
        path = arguments.out / f"{reader}-{seed}{suffix}"
        path.write_bytes(content)
        signal.setitimer(signal.ITIMER_PROF, PATIENCE)
        result = outcome(command, path)
        signal.setitimer(signal.ITIMER_PROF, 0)
        tally[result] += 1
        if result in ("accepted", "refused") or len(content) >= smallest.get(result, (sys.maxsize, ""))[0]:
            path.unlink()
        else:
            smallest[result] = len(content), " ".join(command).format(path)
    print(f"{reader}: {tally.total()} inputs, {tally['accepted']} accepted, {tally['refused']} refused", flush=True)
    for result, (_, line) in smallest.items():
        print(f"  {tally[result]} x {result}: gfxc {line}", flush=True)
    return len(smallest)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, help="modules to damage, besides those of the tests")
    parser.add_argument("--reader", action="append", choices=READERS, help="default: all")
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time for each reader")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, required=True, help="the folder for failing inputs")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    signal.signal(signal.SIGPROF, give_up)
    modules = own_modules() + [path.read_text() for path in arguments.files]
    return int(sum(fuzz(reader, modules, arguments) for reader in arguments.reader or READERS) > 0)


if __name__ == "__main__":
    sys.exit(main())

"""Compile random programs, compare the code with the interpreter, and keep a reduced case of each kind of failure.

python tools/fuzz.py 0 1000 --out failures
"""

import argparse
import re
import sys
import traceback
from collections import Counter
from pathlib import Path

import gfxc
from gfxc.target.processors import Target
from gfxc.verify.fuzz.program import FEATURES, random_program
from gfxc.verify.peer import compile_with
from gfxc.verify.reduce import reduce

PROCESSORS = "gfx600,gfx700,gfx803,gfx900,gfx90a,gfx942,gfx1010,gfx1030,gfx1100,gfx1201"


def program(seed: int, cpu: str, arguments: argparse.Namespace) -> str:
    has_flat = Target(cpu).has("flat")
    text = random_program(seed, arguments.without + ["flat"] * (not has_flat), arguments.including)
    opt = f"{arguments.opt} -mtriple=amdgcn-amd-amdhsa -mcpu={cpu} -O2 -S"
    return compile_with(opt, text.encode()).decode() if arguments.opt else text


def failure(text: str, cpu: str, arguments: argparse.Namespace, tally: Counter[str]) -> tuple[str, str]:
    """The kind of failure, which is the same for failures of one cause, and its message. Empty if all is well."""
    llc = f"{arguments.llc} -mtriple=amdgcn-amd-amdhsa -mcpu={cpu} -filetype=obj"
    try:
        code = compile_with(llc, text.encode()) if arguments.llc else None
        verdicts = gfxc.verify(
            text,
            mcpu=cpu,
            opt_level=arguments.opt_level,
            check=True,
            code=code,
            runs=arguments.runs,
        )
    except gfxc.Error as error:
        return _without_numbers(error.message), error.message
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        kind = f"{type(error).__name__} in {frame.name} of {Path(frame.filename).name}"
        return kind, f"{kind}, line {frame.lineno}: {error}"
    tally.update(verdict.result for verdict in verdicts)
    for verdict in verdicts:
        if verdict.result == "different":
            fault = re.sub(r"`.*?`|'.*?'| at \S+", "", verdict.reason)[:48]
            return _without_numbers(fault) if "faults" in fault else "wrong result", f"{verdict.name}: {verdict.reason}"
    return "", ""


def _without_numbers(message: str) -> str:
    return re.sub(r"\d+", "N", message)[:100]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, nargs="?", default=1)
    parser.add_argument("--mcpu", default=PROCESSORS, help="processors, which take the seeds in turn")
    parser.add_argument("-O", dest="opt_level", type=int, default=2)
    parser.add_argument("--opt", metavar="COMMAND", help="first run this opt's -O2 on each program")
    parser.add_argument("--runs", type=int, default=3, help="sets of inputs for each function")
    for option in ("--without", "--including"):
        parser.add_argument(option, nargs="+", default=[], choices=FEATURES, metavar="FEATURE", help=" ".join(FEATURES))
    parser.add_argument("--llc", metavar="COMMAND", help="judge this llc's code instead, to test the verifier")
    parser.add_argument("--out", type=Path, help="write reduced failures to this folder")
    parser.add_argument("--seconds", type=float, default=60, help="the time for reducing each")
    parser.add_argument("--print", action="store_true", help="only print the first seed's program")
    arguments = parser.parse_args()
    cpus, kinds, tally = arguments.mcpu.split(","), Counter[str](), Counter[str]()
    if arguments.print:
        print(program(arguments.first, cpus[arguments.first % len(cpus)], arguments), end="")
        return 0
    for seed in range(arguments.first, arguments.first + arguments.count):
        cpu = cpus[seed % len(cpus)]
        text = program(seed, cpu, arguments)
        kind, message = failure(text, cpu, arguments, tally)
        if not kind:
            continue
        kinds[kind] += 1
        if arguments.out and (kinds[kind] == 1 or kind == "wrong result"):

            def fails_alike(smaller: str, cpu: str = cpu, kind: str = kind) -> bool:
                return failure(smaller, cpu, arguments, Counter())[0] == kind

            text = reduce(text, fails_alike, seconds=arguments.seconds)
            message = failure(text, cpu, arguments, Counter())[1]
            arguments.out.mkdir(parents=True, exist_ok=True)
            (arguments.out / f"{seed}.ll").write_text(f"; target: {cpu}\n; {message.splitlines()[0]}\n{text}")
        print(f"seed {seed} {cpu}: {message}", flush=True)
    print(f"{arguments.count} programs, {kinds.total()} failed; functions: {dict(tally)}")
    for kind, count in kinds.most_common():
        print(f"{count:6} {kind}")
    return int(bool(kinds))


if __name__ == "__main__":
    sys.exit(main())

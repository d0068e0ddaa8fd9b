"""Compares gfxc with llc on atomics, fences, and volatile and nontemporal accesses, which no emulator can judge.

    python tools/audit_memory.py [--every N] [CPU[,FEATURE]...]

Each case stands between accesses to global memory and to LDS. Both compilers must give it the same instructions and
cache bits, and before each gfxc must have waited for every access that llc has. Only the assembly text is read.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from itertools import product

import gfxc

TARGETS = """
    gfx600 gfx700 gfx803 gfx900 gfx908 gfx90a gfx90a,+tgsplit gfx942 gfx942,+tgsplit gfx950 gfx1010 gfx1030
    gfx1030,+cumode gfx1100 gfx1100,+cumode gfx1150 gfx1200 gfx1200,+cumode
""".split()

_LEVELS = ["", "agent", "cluster", "workgroup", "wavefront", "singlethread"]
_SCOPES = [f'syncscope("{level}{tail}")'.replace('"-', '"') for level in _LEVELS for tail in ("", "-one-as")]
_POINTERS = {0: "ptr %flat", 1: "ptr addrspace(1) %global", 3: "ptr addrspace(3) %lds", 5: "ptr addrspace(5) %private"}
_ORDERINGS = ["monotonic", "acquire", "release", "acq_rel", "seq_cst"]
_OPERATIONS = {
    "i32": "xchg add sub and or xor nand max min umax umin uinc_wrap udec_wrap usub_cond usub_sat",
    "i64": "xchg add sub and max uinc_wrap",
    "float": "xchg fadd fsub fmin fmax",
    "double": "fadd fmin fmax",
    "<2 x half>": "fadd fmax",
    "<2 x bfloat>": "fadd",
}
_PROMISES = ["no.fine.grained.memory", "no.remote.memory", "ignore.denormal.mode"]
_METADATA = """
!0 = !{}
!1 = !{i32 1}
!2 = !{!"amdgpu-synchronize-as", !"global"}
!3 = !{!"amdgpu-synchronize-as", !"local"}
!4 = !{i32 5, i32 6}
"""

# These are atomic so that they stay in their places, and 64 bits wide so that they can be told from the case.
_FENCED = 'syncscope("singlethread") monotonic, align 8'
_BEFORE = f"""
  %old = load atomic i64, ptr addrspace(1) %source {_FENCED}
  store atomic i64 %wide, ptr addrspace(1) %sink {_FENCED}
  %shared = load atomic i64, ptr addrspace(3) %near {_FENCED}
"""
_AFTER = f"""
  store atomic i64 %wide, ptr addrspace(3) %near {_FENCED}
  store atomic i64 %old, ptr addrspace(1) %sink {_FENCED}
  store atomic i64 %shared, ptr addrspace(1) %source {_FENCED}
"""
_ACCESS = re.compile(r"(buffer|flat|global|scratch|ds)_")
_CACHE_BITS = re.compile(r"\b(glc|slc|dlc|scc|sc0|sc1|nt|th:\w+|scope:\w+)\b")
_DRAINED = re.compile(r"(vm|lgkm)cnt\(0\)|(load|store|ds)cnt(?=(?:_dscnt)? 0x0$)|(vs)cnt null, 0x0$")
_COUNTER = {"load": "vm", "store": "vs", "ds": "lgkm"}

Step = tuple[str, set[str]]  # an instruction with its cache bits, and what may be unfinished before it


def ordering_cases(pointers: list[str]) -> Iterator[str]:
    for scope, ordering in product(_SCOPES, _ORDERINGS[1:]):
        yield from (f"fence {scope} {ordering}{only}" for only in ("", ", !mmra !2", ", !mmra !3"))
    for pointer, scope in product(pointers, _SCOPES):
        for ordering in ("unordered", "monotonic", "acquire", "seq_cst"):
            yield f"%result = load atomic i32, {pointer} {scope} {ordering}, align 4"
            yield f"store atomic i32 %x, {pointer} {scope} {ordering.replace('acquire', 'release')}, align 4"
        for ordering in _ORDERINGS:
            yield from (f"{name} = atomicrmw add {pointer}, i32 %x {scope} {ordering}" for name in ("%result", "%idle"))
            for failure in ("monotonic", "acquire", "seq_cst"):
                swap = f"%pair = cmpxchg {pointer}, i32 %x, i32 %y {scope} {ordering} {failure}"
                yield swap + "\n  %result = extractvalue {i32, i1} %pair, 0" * (failure != "acquire")
    hints = ["", ", !nontemporal !1", ", !amdgpu.last.use !0", ", !nontemporal !1, !amdgpu.last.use !0"]
    for pointer, volatile, hint in product(pointers, ("", "volatile"), hints):
        for atomic, ordering in (("", ""), ("atomic", 'syncscope("workgroup") monotonic')):
            yield f"%result = load {atomic} {volatile} i32, {pointer} {ordering}, align 4{hint}"
            yield f"store {atomic} {volatile} i32 %x, {pointer} {ordering}, align 4{hint}"


def operation_cases(pointers: list[str]) -> Iterator[tuple[str, str]]:
    """Each with its type."""
    for pointer, scope, name, type in product(pointers, _SCOPES[:3:2], ("%result", "%idle"), _OPERATIONS):
        for operation in _OPERATIONS[type].split():
            choices = [["", f", !amdgpu.{promise} !0"] for promise in _PROMISES[: 3 if operation == "fadd" else 2]]
            for promises in product(*choices) if "%lds" not in pointer else [[]]:
                text = f"{name} = atomicrmw {operation} {pointer}, {type} %x {scope} monotonic{''.join(promises)}"
                yield text + ", !noalias.addrspace !4" * ("%flat" in pointer), type


def _function(number: int, body: str, type: str) -> str:
    pointers = [*_POINTERS.values(), "ptr addrspace(1) %source", "ptr addrspace(1) %sink", "ptr addrspace(3) %near"]
    head = f"define void @case{number}({', '.join(pointers)}, i64 %wide, {type} %x, {type} %y) {{"
    keep = f"store volatile {type} %result, ptr addrspace(3) %lds" * ("%result" in body)
    return f"{head}\n  {body}\n  {keep}\n  ret void\n}}\n"


def _listings(assembly: str) -> dict[int, list[str]]:
    parts = re.split(r"^case(\d+):", assembly, flags=re.MULTILINE)
    instruction = re.compile(r"^\t([a-z][^;\n]*?)\s*(?:;.*)?$", re.MULTILINE)
    return {int(number): instruction.findall(text) for number, text in zip(parts[1::2], parts[2::2], strict=True)}


def effect(listing: list[str], case: str, target: str) -> list[Step]:
    """The case's instructions and the access after them, each with the accesses that may be unfinished before it."""
    has_store_counter = target.startswith("gfx1")
    steps: list[Step] = []
    pending: list[tuple[str, str]] = []  # what, and on which counter
    before = ["load", "store", "lds"]
    for line in listing:
        name = line.split()[0]
        if name.startswith("s_wait"):
            drained = {_COUNTER.get(word, word) for words in _DRAINED.findall(line) for word in words}
            pending = [(what, counter) for what, counter in pending if counter not in drained]
        if not _ACCESS.match(name):
            continue
        is_probe = re.search("x2$|64$", name)
        bits = _CACHE_BITS.findall(line)
        returns = "load" in name or "atomic" in name and re.search("glc|sc0|RETURN", line)
        counters = ["lgkm"] if name.startswith("ds_") else ["vm" if returns or not has_store_counter else "vs"]
        if is_probe and before:
            pending.append((before.pop(0), counters[0]))
            continue
        # A workgroup that may be split has no LDS.
        unfinished = {f"{what}:{counter}" for what, counter in pending if counter != "lgkm" or "tgsplit" not in target}
        steps.append((" ".join([name, *bits]), unfinished))
        if is_probe:
            break
        if " v" in line or "wbl2" in name or name == "global_wb":
            pending += [(name, counter) for counter in counters + ["lgkm"] * ("%flat" in case)]
    return steps


def atomics_used(listing: list[str]) -> list[Step]:
    names = [line.split()[0] for line in listing if re.match(r"\w+_atomic|ds_(?!read|load|write_|store_)", line)]
    is_loop = any(re.search("cmpswap|cmpst", name) for name in names)
    return [("a loop", set())] if is_loop else [(name, set()) for name in sorted(names)]


def is_as_strong(ours: list[Step], theirs: list[Step]) -> bool:
    pairs = zip(ours, theirs, strict=False)
    return len(ours) == len(theirs) and all(mine[0] == other[0] and mine[1] <= other[1] for mine, other in pairs)


def _llc_listings(functions: dict[int, str], options: list[str]) -> dict[int, list[str]]:
    """Without the functions on which llc crashes."""
    command = ["llc-22", *options, "-amdgpu-atomic-optimizer-strategy=None", "-disable-symbolication"]
    done = subprocess.run(command, input="".join(functions.values()) + _METADATA, capture_output=True, text=True)
    if not done.returncode:
        return _listings(done.stdout)
    crash = re.search(r"on function '@case(\d+)'", done.stderr)
    if crash is None:
        raise RuntimeError(done.stderr)
    earlier = {number: text for number, text in functions.items() if number < int(crash[1])}
    later = {number: text for number, text in functions.items() if number > int(crash[1])}
    return _llc_listings(earlier, options) | _llc_listings(later, options)


def _both(bodies: list[tuple[str, str]], target: str) -> Iterator[tuple[int, list[str], list[str]]]:
    """For each body and type: its number, our listing and llc's."""
    cpu, _, features = target.partition(",")
    triple = "amdgcn--" if cpu == "gfx600" else "amdgcn-amd-amdhsa"
    functions = {number: _function(number, *body) for number, body in enumerate(bodies)}
    code = gfxc.compile("".join(functions.values()) + _METADATA, mcpu=cpu, mtriple=triple, mattr=features)
    ours = _listings(code.asm)
    theirs = _llc_listings(functions, [f"-mtriple={triple}", f"-mcpu={cpu}", f"-mattr={features}"])
    return ((number, ours[number], listing) for number, listing in theirs.items())


def compare(target: str, every: int = 1) -> list[tuple[str, list[Step], list[Step]]]:
    """Each case with our steps and llc's."""
    pointers = [pointer for space, pointer in _POINTERS.items() if space or target != "gfx600"]
    results = []
    cases = list(ordering_cases(pointers))[::every]
    for number, *listings in _both([(_BEFORE + case + _AFTER, "i32") for case in cases], target):
        case = cases[number]
        results.append((case, *(effect(listing, case, target) for listing in listings)))
    typed = list(operation_cases(pointers[:-1]))[::every]
    return results + [(typed[number][0], *map(atomics_used, listings)) for number, *listings in _both(typed, target)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", nargs="*", default=TARGETS, metavar="CPU")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take each Nth case")
    arguments = parser.parse_args()
    failed = False
    for target in arguments.targets:
        results = compare(target, arguments.every)
        equal = sum(ours == theirs for _, ours, theirs in results)
        wrong = [result for result in results if not is_as_strong(*result[1:])]
        for case, ours, theirs in wrong:
            print(f"{target}: {case}\n  ours: {ours}\n  llc:  {theirs}")
        stronger = len(results) - equal - len(wrong)
        print(f"{target}: {equal} equal, {stronger} that wait for more, {len(wrong)} different", flush=True)
        failed = failed or bool(wrong)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

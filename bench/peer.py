"""What the benchmarks share: their inputs, and LLVM 22 as the compiler to compare with."""

import argparse
import ctypes
import re
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
INSTRUCTION = re.compile(r"^\t((?:s|v|ds|t?buffer|flat|global|scratch)_\w+)", re.M)
HINTS = ("s_delay_alu", "s_clause")  # they only make code faster


@dataclass(frozen=True)
class Case:
    path: Path
    cpu: str

    def __str__(self) -> str:
        return f"{self.path.stem} {self.cpu}"

    @property
    def triple(self) -> str:
        return "amdgcn--" if self.cpu == "tahiti" else "amdgcn-amd-amdhsa"

    @property
    def launch(self) -> Path:
        return self.path.with_name(self.path.name.partition(".")[0] + ".json")

    @property
    def peer_text(self) -> str:
        """NAME.llvm22.ll is the same module in a spelling that LLVM 22 reads."""
        older = self.path.with_suffix(".llvm22.ll")
        return (older if older.exists() else self.path).read_text()

    @property
    def is_raw(self) -> bool:
        """tinygrad hands over unoptimised IR, and has LLVM optimise it first."""
        return "tinygrad" in self.path.parts


def read_cases(description: str) -> list[Case]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("paths", nargs="*", type=Path, default=[EXAMPLES], help=".ll files or folders of them")
    parser.add_argument("--cpus", help="as in gfx900,gfx942 (default: those after '; target:' on each first line)")
    arguments = parser.parse_args()
    files = [file for path in arguments.paths for file in ([path] if path.is_file() else sorted(path.rglob("*.ll")))]
    cases = []
    for file in files:
        first_line = file.read_text().partition("\n")[0]
        named = first_line.split()[2:] if first_line.startswith("; target:") else []
        wanted = arguments.cpus.split(",") if arguments.cpus else named
        if not file.name.endswith(".llvm22.ll"):
            cases += [Case(file, cpu) for cpu in wanted if cpu in named or not named]
    if not cases:
        parser.error("there is nothing to measure: name processors with --cpus")
    return cases


def tool(name: str, *arguments: object, stdin: bytes = b"") -> bytes:
    return subprocess.run([f"{name}-22", *map(str, arguments)], input=stdin, stdout=subprocess.PIPE, check=True).stdout


def code_object(case: Case) -> bytes:
    """By llc -O3 and ld.lld."""
    flags = [f"-mtriple={case.triple}", f"-mcpu={case.cpu}"]
    module = case.peer_text.encode()
    if case.is_raw:
        module = tool("opt", *flags, "-O2", stdin=tool("opt", "-passes=sroa", stdin=module))
    with tempfile.TemporaryDirectory() as folder:
        tool("llc", "-O3", *flags, "-filetype=obj", "-o", f"{folder}/a.o", stdin=module)
        tool("ld.lld", "-shared", f"{folder}/a.o", "-o", f"{folder}/a.hsaco")
        return Path(folder, "a.hsaco").read_bytes()


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL("libLLVM.so.22.1")
    for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"):
        library[f"LLVMInitializeAMDGPU{part}"]()
    return library


def _call(name: str, *arguments: object) -> ctypes.c_void_p:
    function = getattr(_library(), f"LLVM{name}")
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function(*arguments))


@cache
def _machine(triple: bytes, cpu: bytes) -> ctypes.c_void_p:
    target = ctypes.c_void_p()
    _call("GetTargetFromTriple", triple, ctypes.byref(target), ctypes.byref(ctypes.c_char_p()))
    return _call("CreateTargetMachine", target, triple, cpu, b"", 3, 2, 0)  # -O3, position independent


def compile_in_process(case: Case, text: str) -> None:
    """From text to an object in memory through libLLVM, as a JIT does it."""
    triple = case.triple.encode()
    machine, context = _machine(triple, case.cpu.encode()), _call("ContextCreate")
    source = b'target triple = "%s" ' % triple + text.encode()
    buffer = _call("CreateMemoryBufferWithMemoryRangeCopy", source, ctypes.c_size_t(len(source)), b"input")
    module, error, made = ctypes.c_void_p(), ctypes.c_char_p(), ctypes.c_void_p()
    if _library().LLVMParseIRInContext(context, buffer, ctypes.byref(module), ctypes.byref(error)):
        raise ValueError(error.value)
    _call("SetTarget", module, triple)
    _call("SetModuleDataLayout", module, _call("CreateTargetDataLayout", machine))
    if case.is_raw:
        _call("RunPasses", module, b"default<O2>", machine, _call("CreatePassBuilderOptions"))
    _call("TargetMachineEmitToMemoryBuffer", machine, module, 1, ctypes.byref(error), ctypes.byref(made))
    _call("ContextDispose", context)

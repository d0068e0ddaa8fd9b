"""Damages well-formed inputs, and runs the commands that read them."""

import contextlib
import io
import os
import random
import re
import traceback
from functools import cache
from pathlib import Path
from unittest.mock import patch

import intrinsic_samples

import gfxc
from gfxc.cli.main import main
from gfxc.ir import intrinsics
from gfxc.ir.source import read_module

ROOT = Path(__file__).resolve().parent.parent
SAXPY, LAUNCH = ROOT / "examples/saxpy.ll", ROOT / "examples/saxpy.json"
PROCESSORS = "gfx600 gfx700 gfx803 gfx900 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1100 gfx1201".split()
NUMBERS = [0, 1, -1, 2, 3, 5, 7, 8, 16, 33, 64, 255, 256, 1025, 65536, 2**31, 2**32 - 1, 2**32, 2**63, 2**64 - 1, 2**70]
TYPES = """i1 i7 i8 i16 i32 i48 i64 i128 f16 bf16 f32 f64 fp128 v1i32 v2i1 v3i8 v2i16 v3f16 v2bf16 v2f32 v5f32 v2f64
    v33i32 v2p1 v2p7 p0 p1 p2 p3 p4 p5 p6 p7 p8 p9 p10""".split()
SPELT = [*map(intrinsic_samples.spelt, TYPES), "{}", "{i8, double}", "[0 x i32]", "[3 x half]", "token"]
INTRINSICS = re.findall(r"^(\w\S*) ", intrinsic_samples.TABLE.read_text(), re.M)

# Words that can stand for each other, so that most mutants get past the parser.
KINDS = [
    "add sub mul udiv sdiv urem srem shl lshr ashr and or xor",
    "fadd fsub fmul fdiv frem",
    "trunc zext sext bitcast ptrtoint inttoptr addrspacecast fptrunc fpext sitofp uitofp fptosi fptoui",
    "unordered monotonic acquire release acq_rel seq_cst",
    "undef poison zeroinitializer null",
    "internal private weak common appending linkonce_odr available_externally extern_weak external",
    "amdgpu_kernel fastcc amdgpu_ps amdgpu_gfx spir_kernel",
    "noundef inreg signext zeroext noalias byval(i64) byref({}) sret(i8) returned nest",
]
STRING_ATTRIBUTES = """amdgpu-flat-work-group-size amdgpu-waves-per-eu amdgpu-max-num-workgroups amdgpu-gds-size
    amdgpu-32bit-address-high-bits amdgpu-ieee denormal-fp-math denormal-fp-math-f32 target-cpu
    target-features""".split()
SETTINGS = ["", "9" * 5000, *r"x 0 1, 64,1 1,1 9999,0 -1 0x10 1,2,3 \D9\A1 , + \FF".split()]
METADATA = """range fpmath noalias.addrspace mmra llvm.loop invariant.load nontemporal noalias alias.scope dbg align
    reqd_work_group_size work_group_size_hint vec_type_hint kernel_arg_name kernel_arg_type absolute_symbol""".split()
NAMED_METADATA = ["llvm.module.flags", "llvm.printf.fmts", "opencl.ocl.version", "llvm.dbg.cu"]
ITEMS = ["null", '!"\\FF"', "!9999", "!{}", "i32 1", "i32 -1", "i128 -1", "float 1.0", "ptr null", "i32 undef", "{} {}"]

_TOKEN = re.compile(r'ptr addrspace\(\d+\)|<\d+ x \w+>|"[^"\n]*"|-?[\w.]+|\s+|.')
_PLACED = re.compile(r"\.ll:\d+:\d+: error|undefined symbol|code object version")  # or about the whole module
_TYPE = re.compile(r"ptr.*|<\d.*|i\d+|half|bfloat|float|double")


def mutated_text(text, rng):
    """IR or assembly with one token or line changed, or with one type changed throughout."""
    tokens = _TOKEN.findall(text)
    places = [index for index, token in enumerate(tokens) if not token.isspace()]
    way = rng.randrange(8)
    if way == 0:
        lines = text.split("\n")
        place = rng.randrange(len(lines))
        lines[place : place + rng.randrange(2)] = rng.choices(lines, k=rng.randrange(2))
        return "\n".join(lines)
    if way < 3 and (types := [token for token in tokens if _TYPE.fullmatch(token)]):
        old, new = rng.choice(types), rng.choice(SPELT)
        return "".join(new if token == old else token for token in tokens)
    if way < 6 and (numbers := [index for index in places if re.search(r"\d$|\d\)$", tokens[index])]):
        place = rng.choice(numbers)
        tokens[place] = re.sub(r"\d+", str(rng.choice(NUMBERS)), tokens[place], count=1)
        return "".join(tokens)
    kind = rng.choice(KINDS).split()
    if way == 6 and (alike := [index for index in places if tokens[index] in kind]):
        tokens[rng.choice(alike)] = rng.choice(kind)
    else:
        tokens[rng.choice(places)] = rng.choice(["", tokens[rng.choice(places)], "\0", '"', "é", "[]", "{}"])
    return "".join(tokens)


def annotated(text, rng):
    """IR with an attribute or metadata of any shape."""
    node = f"\n!9999 = !{{{', '.join(rng.choices(ITEMS, k=rng.randrange(5)))}}}\n"
    attachment = f"!{rng.choice(METADATA)} !9999"
    pattern, addition = rng.choice(
        [
            (r"^define [^\n!]*\)", f' "{rng.choice(STRING_ATTRIBUTES)}"="{rng.choice(SETTINGS)}"'),
            (r"^define .*(?= \{$)", f" {attachment}"),
            (r"^(?: +%\S+ = | +fence| +br|@)[^;\n]*$", f", {attachment}"),
            (r"\Z", f"\n!{rng.choice(NAMED_METADATA)} = !{{!9999}}"),
        ]
    )
    end = rng.choice([match.end() for match in re.finditer(pattern, text, re.M)] or [len(text)])
    return text[:end] + addition + text[end:] + node


def mutated_bytes(content, rng):
    """Runs of one byte, such as padding, are seldom chosen."""
    place = rng.choice([index for index in range(5, len(content)) if content[index] != content[index - 4]])
    way = rng.randrange(20)
    if way == 0:
        return content[:place]
    size = rng.choice([1, 1, 2, 4, 8])
    number = (rng.choice(NUMBERS) % (1 << 8 * size)).to_bytes(size, "little")
    new = number if way < 8 else bytes([content[place] ^ 1 << rng.randrange(8)])
    place -= place % len(new)
    return content[:place] + new + content[place + len(new) :]


def intrinsic_call(rng):
    """A function that calls any intrinsic, with any types for its overloads and any constants."""
    row = intrinsics.find(rng.choice(INTRINSICS))
    chosen, types = [], []
    for pattern in row.results + row.parameters:
        family = {"any": "", "int": r"(v\d+)?i", "flo": r"(v\d+)?b?f", "ptr": r"(v\d+)?p"}.get(pattern[:3])
        if family is not None:
            chosen.append(rng.choice([type for type in TYPES if re.match(family, type)]))
        types.append(pattern if family is None else chosen[-1])
    types = [intrinsic_samples.spelt(_dependent(type, chosen)) for type in types]
    results, parameters = types[: len(row.results)], types[len(row.results) :]
    result = results[0] if len(results) == 1 else f"{{{', '.join(results)}}}"

    def argument(place, type):
        if type == "metadata":
            return rng.choice(["!{}", '!{!"exec"}', '!"round.dynamic"', '!"fpexcept.strict"', '!"oeq"', "i32 0"])
        constant = str(rng.choice(NUMBERS + [0] * 10)) if type[0] == "i" else "zeroinitializer"
        is_constant = rng.random() < (0.97 if place in row.immediates else 0.2)
        return constant if is_constant else rng.choice([f"%a{place}"] * 9 + ["poison"])

    head = [f"{type} {rng.choice(['', 'inreg'])} %a{n}" for n, type in enumerate(parameters) if type != "metadata"]
    call = f"call {result} @llvm.{row.name}({', '.join(f'{t} {argument(n, t)}' for n, t in enumerate(parameters))})"
    body = f"{call}\n  ret void" if result == "void" else f"%r = {call}\n  ret {result} %r"
    return f"define {result} @f({', '.join(head)}) {{\n  {body}\n}}\n"


def _dependent(pattern, chosen):
    if not pattern.startswith("$"):
        return pattern
    base = chosen[int(pattern[1])]
    shape, element = re.fullmatch(r"(v\d+|)(.*)", base).groups()
    return element if pattern.endswith("element") else shape + pattern[3:] if "*" in pattern else base


def own_modules():
    return [path.read_text() for path in [SAXPY, *sorted((ROOT / "tests").glob("*/*.ll"))]]


@cache
def _compiled(text, cpu):
    try:
        code = gfxc.compile(text, mcpu=cpu)
        return code.asm, code.obj, code.hsaco
    except gfxc.Error:
        return _compiled(SAXPY.read_text(), cpu)


@cache
def _bitcode(text):
    from gfxc.ir.printer import module_text
    from gfxc.verify.peer import compile_with

    try:
        return compile_with("llvm-as-22", module_text(read_module(text, "in.ll", None)).encode())
    except gfxc.Error:
        return compile_with("llvm-as-22", SAXPY.read_bytes())


READERS = ["text", "annotations", "intrinsics", "bitcode", "assembly", "elf"]


def mutant(reader, seed, modules):
    """A file's suffix and content, and a command line with {} for that file."""
    rng = random.Random(f"{reader} {seed}")
    text, cpu = rng.choice(modules), rng.choice(PROCESSORS)
    if reader in ("assembly", "elf"):
        commands = [["run", "{}", str(LAUNCH), "--step-limit=500"], ["verify", str(SAXPY), "--runs=1", "--code", "{}"]]
        command = rng.choice([*commands, *[["check", "{}"], ["disasm" if reader == "elf" else "-O2", "{}"]] * 2])
        assembly, *objects = _compiled(SAXPY.read_text() if command in commands else rng.choice(modules[:40]), cpu)
        if reader == "elf":
            return ".hsaco", mutated_bytes(rng.choice(objects), rng), command
        return ".s", mutated_text(assembly, rng).encode(), command
    command = ["{}", f"-mcpu={cpu}", rng.choice(["-O0", "-O2", "-O2"]), f"-filetype={rng.choice(['asm', 'hsaco'])}"]
    command = rng.choice([command] * 9 + [["cost", *command[:2]]])
    if reader == "bitcode":
        return ".bc", mutated_bytes(_bitcode(rng.choice(modules[:40])), rng), command
    if reader == "intrinsics":
        return ".ll", intrinsic_call(rng).encode(), command
    return ".ll", (annotated if reader == "annotations" else mutated_text)(text, rng).encode(), command


def outcome(command, path):
    """One of "accepted" and "refused", or else what went wrong and where."""
    errors = io.StringIO()
    with (
        patch.dict(os.environ, GFXC_TRACEBACK="1"),
        contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")),
        contextlib.redirect_stderr(errors),
    ):
        try:
            status = main([str(path) if word == "{}" else word for word in command])
        except Exception as error:
            frames = [each for each in traceback.extract_tb(error.__traceback__) if "gfxc/" in each.filename]
            places = " < ".join(f"{Path(each.filename).name}:{each.lineno}" for each in frames[:-3:-1])
            return f"{type(error).__name__} at {places}"
    message = errors.getvalue()
    if "a bug in gfxc" in message or "out of memory" in message or status > 1:
        return re.sub(r"\d+", "N", message.partition("error: ")[2].strip())
    if path.suffix == ".ll" and status and not _PLACED.search(message):
        return "no position: " + " ".join(re.sub(r"\d+", "N", message.partition("error: ")[2]).split()[:4])
    return "refused" if status else "accepted"

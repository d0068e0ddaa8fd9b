"""The worst error of each maths function on the emulator, and its length, beside llc's: see docs/accuracy.md.

usage: python bench/accuracy.py [--mcpu CPU] [--count N] [--rough] [--no-llc] [FUNCTION...]

Exits with 1 if an error is past its limit.
"""

import argparse
import re
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from unittest import mock

import ml_dtypes
import numpy as np

import gfxc
from gfxc.emulate.float_ops import FLOAT_OPS

WIDE = np.longdouble
HAS_WIDE = np.finfo(WIDE).nmant >= 63
TYPES = {"half": np.float16, "bfloat": ml_dtypes.bfloat16, "float": np.float32, "double": np.float64}
BLOCK = 256
ROUNDED = 0.501  # the reference is itself rounded


def _round_away(x):
    return np.where(abs(x - np.trunc(x)) >= 0.5, np.trunc(x) + np.copysign(1, x), np.trunc(x))


def _ordered(extreme, zero_sign):
    return lambda x, y: np.where((x == 0) & (y == 0), np.where(np.signbit(x) == zero_sign, x, y), extreme(x, y))


# name: the reference, OpenCL's limits in ulps for 16 bits and for more, and how far most inputs are from zero
FUNCTIONS = {
    "fdiv": (np.divide, ROUNDED, ROUNDED, 4), "sqrt": (np.sqrt, ROUNDED, ROUNDED, 4), "frem": (np.fmod, 0, 0, 100),
    "exp": (np.exp, 2, 3, 0), "exp2": (np.exp2, 2, 3, 0), "exp10": (lambda x: WIDE(10) ** x, 2, 3, 0),
    "log": (np.log, 2, 3, 3), "log2": (np.log2, 2, 3, 3), "log10": (np.log10, 2, 3, 3), "pow": (np.power, 4, 16, 3),
    "sin": (np.sin, 2, 4, 20), "cos": (np.cos, 2, 4, 20), "tan": (np.tan, 2, 5, 20),
    "asin": (np.arcsin, 2, 4, 1), "acos": (np.arccos, 2, 4, 1), "atan": (np.arctan, 2, 5, 3),
    "atan2": (np.arctan2, 2, 6, 3), "sinh": (np.sinh, 2, 4, 0), "cosh": (np.cosh, 2, 4, 0), "tanh": (np.tanh, 2, 5, 3),
    "ldexp": (np.ldexp, ROUNDED, ROUNDED, 4), "frexp": (lambda x: np.frexp(x)[0], 0, 0, 4),
    "floor": (np.floor, 0, 0, 9), "ceil": (np.ceil, 0, 0, 9), "trunc": (np.trunc, 0, 0, 9),
    "rint": (np.rint, 0, 0, 9), "round": (_round_away, 0, 0, 9),
    "minimum": (_ordered(np.minimum, True), 0, 0, 4), "maximumnum": (_ordered(np.fmax, False), 0, 0, 4),
}  # fmt: skip
BINARY = ("fdiv", "frem", "pow", "atan2", "ldexp", "minimum", "maximumnum")


def module_text(name, type):
    """The function `f`, and a kernel that does the same to arrays."""
    second = "i32" if name == "ldexp" else type
    operands = f"{type} %x, {second} %y" if name in BINARY else f"{type} %x"
    operation = f"call {type} @llvm.{name}({operands})"
    if name in ("fdiv", "frem"):
        operation = f"{name} {type} %x, %y"
    elif name == "frexp":
        operation = f"extractvalue {{{type}, i32}} %both, 0"
    body = f"%both = call {{{type}, i32}} @llvm.frexp({operands})\n" * (name == "frexp") + f"%r = {operation}"
    return f"""
        define {type} @f({operands}) {{
          {body}
          ret {type} %r
        }}
        define amdgpu_kernel void @k(ptr addrspace(1) %xs, ptr addrspace(1) %ys) {{
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          %group = call i32 @llvm.amdgcn.workgroup.id.x()
          %first = mul i32 %group, {BLOCK}
          %index = add i32 %first, %lane
          %at_x = getelementptr {type}, ptr addrspace(1) %xs, i32 %index
          %at_y = getelementptr {second}, ptr addrspace(1) %ys, i32 %index
          %x = load {type}, ptr addrspace(1) %at_x
          %y = load {second}, ptr addrspace(1) %at_y
          {body}
          store {type} %r, ptr addrspace(1) %at_x
          ret void
        }}"""


def _edges(info):
    sizes = [0, 0.5, 1, 1.5, 2, 3, 10, np.inf, np.nan, 1 + float(info.eps), 0.5 - float(info.eps) / 4]
    sizes += [1 / float(info.eps) + 1, float(info.max), float(info.smallest_normal), float(info.smallest_subnormal)]
    return np.array(sizes + [-size for size in sizes])


def _mixture(name, dtype, count, random):
    """A third each: any bits, a wide spread of sizes, and the range where the function is of most use."""
    info = ml_dtypes.finfo(dtype)
    reach = FUNCTIONS[name][3] or 1.1 * info.maxexp
    spread = random.choice([-1, 1], count) * np.exp2(random.uniform(-12, 35 if info.bits > 16 else 12, count))
    usual = random.uniform(0 if name.startswith(("log", "sqrt", "pow")) else -reach, reach, count)
    if name in ("sin", "cos", "tan"):  # where reduction loses most
        spread[::2] = np.rint(spread[::2]) * (np.pi / 2)
        spread[:2] = np.ldexp(6381956970095103.0, 797), np.ldexp(16367173.0, 72)
    any_bits = np.frombuffer(random.bytes(count * info.bits // 8), dtype)
    return np.choose(np.arange(count) * 3 // count, [spread.astype(dtype), usual.astype(dtype), any_bits])


def inputs(name, type, count):
    """With 2^16 or more, a 16-bit first operand takes every value."""
    dtype, random = TYPES[type], np.random.default_rng(0)
    info = ml_dtypes.finfo(dtype)
    is_whole = info.bits == 16 and count >= 1 << 16
    count = 1 << 16 if is_whole and name not in BINARY else count
    x = np.arange(count).astype(np.uint16).view(dtype) if is_whole else _mixture(name, dtype, count, random)
    y = random.permutation(_mixture(name, dtype, count, random))
    if name == "pow":  # results across the whole range, and whole exponents
        y[::2] = (random.uniform(-1.1, 1.1, count) * info.maxexp / np.log2(abs(x.astype(WIDE))))[::2].astype(float)
        y[::8] = np.rint(y[::8])
    edges = _edges(info).astype(dtype)
    x, y = np.append(x, edges.repeat(len(edges))), np.append(y, np.tile(edges, len(edges)))
    if name == "ldexp":
        y = random.integers(-2 * info.maxexp, 2 * info.maxexp, len(x), np.int32)
        y[::16] = random.integers(-(2**31), 2**31, len(y[::16]))
    return [np.resize(each, len(x) + -len(x) % BLOCK) for each in (x, y)]


def ulps(actual, exact):
    """Infinite for a wrong NaN or a wrong sign, even of zero. Infinity counts as the next power of two."""
    info = ml_dtypes.finfo(actual.dtype)
    top = np.ldexp(WIDE(1), info.maxexp)
    found, wanted = actual.astype(WIDE).clip(-top, top), exact.clip(-top, top)
    exponent = np.frexp(np.maximum(abs(wanted), WIDE(info.smallest_normal)))[1].clip(max=info.maxexp)
    errors = np.ldexp(abs(found - wanted), info.nmant + 1 - exponent)
    errors[(np.signbit(found) != np.signbit(wanted)) | (np.isinf(exact) & (found != wanted))] = np.inf
    return np.where(
        np.isnan(found) | np.isnan(wanted), np.where(np.isnan(found) == np.isnan(wanted), 0, np.inf), errors
    )


@np.errstate(all="ignore")
def worst_error(code, name, type, count):
    """The error, and the operands that have it."""
    x, y = inputs(name, type, count)
    results = x.copy()
    gfxc.run(code, "k", (len(x) // BLOCK,), (BLOCK,), [results, y], timed=False)
    operands = [x.astype(WIDE) * 1, y if name == "ldexp" else y.astype(WIDE) * 1][: 1 + (name in BINARY)]
    errors = ulps(results, FUNCTIONS[name][0](*operands))
    return float(errors.max()), [float(operand[errors.argmax()]) for operand in operands]


def limit(name, type):
    return FUNCTIONS[name][1 if type in ("half", "bfloat") else 2]


@contextmanager
def rough_estimates():
    """The emulator rounds the hardware's estimates correctly. This makes them about as poor as the manuals allow."""
    random = np.random.default_rng(0)

    def roughened(function):
        def estimate(a):
            exact = function(a.astype(np.float64))
            if a.itemsize == 8:
                return exact * (1 + random.uniform(-1, 1, a.shape) * 2.0**-23)
            nearest = exact.astype(a.dtype)
            other = np.nextafter(nearest, np.where(exact > nearest, np.inf, -np.inf).astype(a.dtype))
            return np.where((nearest != exact) & np.isfinite(nearest * other) & (a.itemsize == 4), other, nearest)

        return estimate

    names = "rcp rcp_iflag rsq sqrt exp log".split()
    with mock.patch.dict(FLOAT_OPS, {name: roughened(FLOAT_OPS[name]) for name in names}):
        yield


def length(assembly):
    """Of `f`, without its return and without waits and hints."""
    body = re.search(r"^f:.*?^\.Lfunc_end", assembly, re.M | re.S)[0]
    return len(re.findall(r"^\s+(?!s_wait|s_setpc|s_delay|s_nop)[sv]_", body, re.M))


def from_llc(text, cpu):
    """The assembly and the object, or nothing if llc fails or calls a library."""
    command = ["llc-22", "-O3", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-o", "-"]
    runs = [
        subprocess.run(command + form, input=text.encode(), capture_output=True) for form in ([], ["-filetype=obj"])
    ]
    return None if runs[0].returncode or b"s_swappc" in runs[0].stdout else (runs[0].stdout.decode(), runs[1].stdout)


def _cell(error, assembly):
    figure = "wrong" if error > 1e4 else f"{error:.0f}" if error == 0 or error > 99 else f"{error:.2f}"
    return f"{figure} / {length(assembly)}"


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("functions", nargs="*", default=list(FUNCTIONS))
    parser.add_argument("--mcpu", default="gfx900")
    parser.add_argument("--count", type=int, default=1 << 20)
    parser.add_argument("--rough", action="store_true")
    parser.add_argument("--no-llc", action="store_true")
    args = parser.parse_args()
    if not HAS_WIDE:
        sys.exit("numpy's longdouble is no wider than double here")
    failed = False
    columns = [column for type in TYPES for column in (type, "llc")[: 2 - args.no_llc]]
    print("| | Limit |", " | ".join(columns), "|\n|" + "---|" * (2 + len(columns)))
    with rough_estimates() if args.rough else nullcontext():
        for name in args.functions:
            cells = [name, ", ".join(dict.fromkeys(f"{round(each, 1):g}" for each in FUNCTIONS[name][1:3]))]
            for type in TYPES:
                text = module_text(name, type)
                code = gfxc.compile(text, mcpu=args.mcpu)
                error, operands = worst_error(code, name, type, args.count)
                if error > limit(name, type):
                    failed = True
                    print(f"{name} on {type} is {error} ulps out at {operands}", file=sys.stderr)
                cells.append(_cell(error, code.asm))
                if not args.no_llc:
                    peer = from_llc(text, args.mcpu)
                    cells.append(_cell(worst_error(peer[1], name, type, args.count)[0], peer[0]) if peer else "none")
            print("|", " | ".join(cells), "|", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()

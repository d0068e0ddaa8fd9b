"""Modules that cross operations with types, for comparing the `llvm` model with LLVM 23."""

import itertools
import random

INTS = ["i1", "i4", "i8", "i16", "i24", "i32", "i48", "i64", "i65", "i128"]
FLOATS = ["half", "bfloat", "float", "double", "fp128"]
SPACES = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 999]
POINTERS = [f"ptr addrspace({space})" for space in (0, 1, 3, 5, 7, 8)]
LENGTHS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 16, 17, 32, 33, 64]  # 0 is a scalar
BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "fp128": 128} | {name: int(name[1:]) for name in INTS}

UNARY_FLOAT = """sqrt sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10 fabs floor ceil trunc
    rint nearbyint round roundeven canonicalize arithmetic.fence"""
BINARY_FLOAT = "pow atan2 minnum maxnum minimum maximum minimumnum maximumnum copysign"
BINARY_INT = "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat clmul pdep pext"


def shaped(element, length):
    return f"<{length} x {element}>" if length else element


def shapes(elements):
    return [(shaped(element, length), element, length) for element in elements for length in LENGTHS]


# A case is the types of %a, %b and %c, and instructions that use them.
def arithmetic():
    for t, _, _ in shapes(INTS):
        for op in "add sub mul udiv sdiv urem srem shl lshr ashr and or xor".split():
            yield [t, t], f"{op} {t} %a, %b"
        yield [t], f"udiv {t} %a, %a\nurem {t} %a, poison\nsdiv {t} poison, poison"
    for t, element, length in shapes(FLOATS):
        for op in ["fadd", "fsub", "fmul", "fdiv", "fdiv afn", "frem"]:
            yield [t, t], f"{op} {t} %a, %b"
        yield [t], f"fneg {t} %a"
        if element != "fp128":
            yield [t], f"fdiv {t} {f'splat ({element} 1.0)' if length else '1.0'}, %a"
        for flag in ("", "contract"):
            yield [t, t], f"%m = fmul {flag} {t} %a, %b\nfsub {flag} {t} %m, %b"


def selects():
    for t, element, length in shapes(INTS + FLOATS + POINTERS):
        mask = shaped("i1", length)
        yield [t, t], f"{'fcmp olt' if element in FLOATS else 'icmp ult'} {t} %a, %b"
        yield [t, mask], f"select {mask} %b, {t} %a, {t} zeroinitializer"
        yield [t, t, "i1"], f"select i1 %c, {t} %a, {t} %b"


def casts():
    for length in LENGTHS:
        for a, b in itertools.permutations(INTS + FLOATS, 2):
            if a in INTS and b in INTS:
                ops = ["trunc"] if BITS[a] > BITS[b] else ["zext", "sext"]
            elif a in FLOATS and b in FLOATS:
                ops = ["fptrunc"] if BITS[a] > BITS[b] else ["fpext"] if BITS[a] < BITS[b] else []
            else:
                ops = ["sitofp", "uitofp"] if a in INTS else ["fptosi", "fptoui"]
            source, result = shaped(a, length), shaped(b, length)
            for op in ops:
                yield [source], f"{op} {source} %a to {result}"
                if op in ("zext", "sext", "trunc"):
                    yield ["ptr"], f"%l = load {source}, ptr %a\n{op} {source} %l to {result}"
        for pointer, integer in itertools.product(POINTERS, INTS):
            p, i = shaped(pointer, length), shaped(integer, length)
            yield [p, i], f"ptrtoint {p} %a to {i}\ninttoptr {i} %b to {p}"
        for a, b in itertools.permutations(SPACES, 2):
            source = shaped(f"ptr addrspace({a})", length)
            yield [source], f"addrspacecast {source} %a to {shaped(f'ptr addrspace({b})', length)}"
    for (s, a, m), (r, b, n) in itertools.product(shapes(INTS + FLOATS), repeat=2):
        if BITS[a] * max(m, 1) == BITS[b] * max(n, 1):
            yield [s], f"bitcast {s} %a to {r}"


def memory():
    for t in [t for t, _, _ in shapes(INTS + FLOATS + POINTERS)] + ["[4 x i8]", "{ i32, half }"]:
        for space in SPACES if "i8" in t else [1]:
            p = f"ptr addrspace({space})"
            yield [p, t], f"load {t}, {p} %a\nstore {t} %b, {p} %a"
    offsets = [
        sign * (2**power + step)
        for power in (2, 10, 11, 12, 16, 20, 23, 32, 34)
        for step in (-4, -1, 0)
        for sign in (1, -1)
    ]
    for space in SPACES:
        p = f"ptr addrspace({space})"
        for offset in offsets:
            yield [p], f"getelementptr i8, {p} %a, i64 {offset}"
            yield [p], f"%g = getelementptr i8, {p} %a, i64 {offset}\nload i32, {p} %g"
            yield [p, "i32"], f"getelementptr [1 x i8], {p} %a, i64 {offset}, i32 %b"
        for item in ("i8", "i16", "i32"):
            yield [p, "i32"], f"getelementptr {item}, {p} %a, i32 %b"
            yield [p, "i32"], f"getelementptr {{ i64, [4 x {item}] }}, {p} %a, i32 0, i32 1, i32 %b"
    for t, _, length in shapes(["i8", "half", "i32", "double", "i128"]):
        mask, pointers = shaped("i1", length), shaped("ptr", length)
        for guard in ("%b", "zeroinitializer") if length else ():
            for name, p in [("load", "ptr"), ("gather", pointers), ("expandload", "ptr")]:
                yield [p, mask, t], f"call {t} @llvm.masked.{name}({p} %a, {mask} {guard}, {t} %c)"
            for name, p in [("store", "ptr"), ("scatter", pointers), ("compressstore", "ptr")]:
                yield [p, mask, t], f"call void @llvm.masked.{name}({t} %c, {p} %a, {mask} {guard})"


def vectors():
    chance = random.Random(1)
    for t, element, length in shapes(["i1", "i4", "i8", "i16", "half", "i24", "float", "i64"]):
        for index in ("0", "1", "3", "%c") if length else ():
            yield (
                [t, element, "i32"],
                f"extractelement {t} %a, i32 {index}\ninsertelement {t} %a, {element} %b, i32 {index}",
            )
        for _ in range(120 if 0 < length <= 9 and BITS[element] <= 16 else 4 if length else 0):
            mask = _mask(chance, length)
            picks = ", ".join(f"i32 {pick if 0 <= pick < 2 * length else 'poison'}" for pick in mask)
            second = chance.choice(["%b", "%b", "poison"])
            yield [t, t], f"shufflevector {t} %a, {t} {second}, <{len(mask)} x i32> <{picks}>"


def _mask(chance, length):
    size = chance.choice([length, length, 2 * length, chance.randint(1, 2 * length)])
    start, stop = sorted([chance.randrange(size), chance.randint(1, size)])
    pattern = chance.choice(
        [
            lambda i: chance.randrange(2 * length),
            lambda i: chance.randrange(length),
            lambda i: i + start,
            lambda i: length - 1 - i,
            lambda i: start,
            lambda i: i // 2,
            lambda i: i + length * chance.randrange(2),
            lambda i: length + i - start if start <= i < stop else i,
            lambda i: (i & ~1) + (i & 1) * length + (start & 1),
        ]
    )
    holes = chance.choice([0, 0, 0.3])
    return [-1 if chance.random() < holes else pattern(i) for i in range(size)]


def _call(result, name, *types, flags="", tail=""):
    arguments = ", ".join(f"{t} %{letter}" for t, letter in zip(types, "abc", strict=False))
    return list(types), f"call {flags} {result} @llvm.{name}({arguments}{tail})"


def float_intrinsics():
    for t, _, length in shapes(FLOATS):
        for name in UNARY_FLOAT.split():
            yield _call(t, name, t)
        for name in "sqrt exp exp2 exp10 log log2 log10".split():
            yield _call(t, name, t, flags="afn")
        for name in BINARY_FLOAT.split():
            yield _call(t, name, t, t)
        for name in ("fma", "fmuladd"):
            yield _call(t, name, t, t, t)
        for name in ("sincos", "modf"):
            yield _call(f"{{ {t}, {t} }}", name, t)
        yield _call(f"{{ {t}, {shaped('i32', length)} }}", "frexp", t)
        yield _call(shaped("i1", length), "is.fpclass", t, tail=", i32 3")
        yield _call(t, "powi", t, "i32")
        for exponent in (0, 1, 5, -6):
            yield _call(t, "powi", t, tail=f", i32 {exponent}")
        for integer in (shaped(name, length) for name in ("i8", "i16", "i32", "i64")):
            yield _call(t, "ldexp", t, integer)
            for name in ("fptosi.sat", "fptoui.sat", "lrint", "llrint", "lround"):
                yield _call(integer, name, t)


def integer_intrinsics():
    for t, element, length in shapes(INTS):
        for name in BINARY_INT.split():
            yield _call(t, name, t, t)
        for name in ["ctpop", "bitreverse"] + ["bswap"] * (BITS[element] % 16 == 0):
            yield _call(t, name, t)
        for name in ("ctlz", "cttz", "abs"):
            yield _call(t, name, t, tail=", i1 false")
        for name in ("sadd", "uadd", "ssub", "usub", "smul", "umul"):
            yield _call(f"{{ {t}, {shaped('i1', length)} }}", f"{name}.with.overflow", t, t)
        for name in ("smul.fix", "umul.fix"):
            yield _call(t, name, t, t, tail=", i32 0")
        yield _call(shaped("i8", length), "scmp", t, t)
        yield _call(t, "fshl", t, t, t)
        yield _call(t, "fshr", t, t, tail=f", {t} zeroinitializer")
        yield [t, t], f"call {t} @llvm.fshr({t} %a, {t} %a, {t} %b)"


def reductions():
    for t, element, length in shapes(INTS + FLOATS):
        if not length:
            continue
        yield _call(t, "vector.reverse", t)
        for side in ("left", "right"):
            yield _call(t, f"vector.splice.{side}", t, t, tail=f", i32 {length // 3}")
        if element in INTS:
            yield _call(t, "masked.srem", t, t, shaped("i1", length))
        names = "add mul and or xor smin umax" if element in INTS else "fmin fmax fminimum fmaximum"
        for name in names.split():
            yield _call(element, f"vector.reduce.{name}", t)
        for name, flags in itertools.product(("fadd", "fmul"), ("", "reassoc")) if element in FLOATS else ():
            yield _call(element, f"vector.reduce.{name}", element, t, flags=flags)


SWEEPS = [arithmetic, selects, casts, memory, vectors, float_intrinsics, integer_intrinsics, reductions]


def module(cases, attributes=""):
    functions = []
    for number, (types, body) in enumerate(cases):
        parameters = ", ".join(f"{t} %{letter}" for t, letter in zip(types, "abc", strict=False))
        functions.append(f"define void @f{number}({parameters}) {attributes} {{\n{body}\nret void\n}}\n")
    return "".join(functions)

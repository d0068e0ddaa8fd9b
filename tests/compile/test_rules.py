"""Each peephole rule is proved with z3, and is tried on the emulator."""

import pytest
import z3
from compile_support import assert_right, mnemonics

from gfxc.machine import patterns
from gfxc.machine.patterns import Rule
from gfxc.machine.rules import RULES
from gfxc.machine.ssa import KIND_NAMES, NO_OP
from gfxc.target import isa
from gfxc.target.processors import Target

ALL = [Rule(line) for line in RULES.split("\n") if line]


def low(x, bits, signed=False):
    return (z3.SignExt if signed else z3.ZeroExt)(32 - bits, z3.Extract(bits - 1, 0, x))


def high_product(x, y, extend):
    return z3.Extract(63, 32, extend(32, x) * extend(32, y))


def smin(x, y):
    return z3.If(x < y, x, y)


def smax(x, y):
    return z3.If(x < y, y, x)


def umin(x, y):
    return z3.If(z3.ULT(x, y), x, y)


def umax(x, y):
    return z3.If(z3.ULT(x, y), y, x)


def median(most):
    def of(x, y, z):
        top = most(most(x, y), z)
        return z3.If(top == x, most(y, z), z3.If(top == y, most(x, z), most(x, y)))

    return of


def on_halves(function):
    return lambda *args: z3.Concat(*(function(*(z3.Extract(top, top - 15, x) for x in args)) for top in (31, 15)))


def meanings(rule):
    """From the pseudocode in AMD's manuals. A 16-bit result's upper half means nothing, so it is taken as zero."""
    table = {
        "add": lambda x, y: x + y,
        "sub": lambda x, y: x - y,
        "mul": lambda x, y: x * y,
        "mul_high_u": lambda x, y: high_product(x, y, z3.ZeroExt),
        "mul_high_s": lambda x, y: high_product(x, y, z3.SignExt),
        "and": lambda x, y: x & y,
        "or": lambda x, y: x | y,
        "xor": lambda x, y: x ^ y,
        "shl": lambda x, n: x << (n & 31),
        "lshr": lambda x, n: z3.LShR(x, n & 31),
        "smin": smin, "smax": smax, "umin": umin, "umax": umax,
        "mul_u32_u24": lambda x, y: low(x, 24) * low(y, 24),
        "mul_i32_i24": lambda x, y: low(x, 24, True) * low(y, 24, True),
        "mad_u32_u24": lambda x, y, z: low(x, 24) * low(y, 24) + z,
        "mad_i32_i24": lambda x, y, z: low(x, 24, True) * low(y, 24, True) + z,
        "mul_hi_u32_u24": lambda x, y: high_product(low(x, 24), low(y, 24), z3.ZeroExt),
        "mul_hi_i32_i24": lambda x, y: high_product(low(x, 24, True), low(y, 24, True), z3.SignExt),
        "bcnt_u32_b32": lambda x, y: z3.Function("ones", x.sort(), x.sort())(x) + y,
        "sad_u32": lambda x, y, z: z3.If(z3.UGT(x, y), x - y, y - x) + z,
        "lshl_add_u32": lambda x, n, y: (x << (n & 31)) + y,
        "add_lshl_u32": lambda x, y, n: (x + y) << (n & 31),
        "lshl_or_b32": lambda x, n, y: x << (n & 31) | y,
        "add3_u32": lambda x, y, z: x + y + z,
        "xad_u32": lambda x, y, z: (x ^ y) + z,
        "bfm_b32": lambda w, n: ((1 << (w & 31)) - 1) << (n & 31),
        "bfe_u32": lambda x, n, w: z3.LShR(x, n & 31) & (1 << (w & 31)) - 1,
        "bfi_b32": lambda m, x, y: m & x | ~m & y,
        "and_or_b32": lambda x, y, z: x & y | z,
        "or3_b32": lambda x, y, z: x | y | z,
        "xor3_b32": lambda x, y, z: x ^ y ^ z,
        "bitop3_b32": lambda x, y, z: sum(
            (x if row & 4 else ~x) & (y if row & 2 else ~y) & (z if row & 1 else ~z)
            for row in range(8) if rule.imm >> row & 1
        ),
        "not_b32": lambda x: ~x,
        "nand_b32": lambda x, y: ~(x & y),
        "nor_b32": lambda x, y: ~(x | y),
        "xnor_b32": lambda x, y: ~(x ^ y),
        "andn2_b32": lambda x, y: x & ~y,
        "orn2_b32": lambda x, y: x | ~y,
        "med3_i32": median(smax),
        "med3_u32": median(umax),
        "pk_add_u16": on_halves(lambda x, y: x + y),
        "pk_mul_lo_u16": on_halves(lambda x, y: x * y),
        "pk_mad_u16": on_halves(lambda x, y, z: x * y + z),
    }  # fmt: skip
    table |= {f"lshl{n}_add_u32": lambda x, y, n=n: (x << n) + y for n in range(1, 5)}
    for sign, least, most in (("i", smin, smax), ("u", umin, umax)):
        table[f"maxmin_{sign}32"] = lambda x, y, z, least=least, most=most: least(most(x, y), z)
        table[f"minmax_{sign}32"] = lambda x, y, z, least=least, most=most: most(least(x, y), z)
        for stem, choose in (("min", least), ("max", most)):
            table[f"{stem}_{sign}32"] = choose
            table[f"{stem}_{sign}16"] = lambda x, y, f=choose: z3.ZeroExt(
                16, f(*(z3.Extract(15, 0, v) for v in (x, y)))
            )
    for name in ("min_f32", "max_f32", "min_f16", "max_f16"):
        table[name] = z3.Function(name, *[z3.BitVecSort(32)] * 3)
    for name in [name for name in table if name[:4] in ("min_", "max_")]:
        table[name.replace("_", "3_")] = lambda x, y, z, f=table[name]: f(f(x, y), z)
    return table


def highest_bit(x):
    place = z3.BitVecVal(-1, 32)
    for bit in range(32):
        place = z3.If(z3.Extract(bit, bit, x) == 1, z3.BitVecVal(bit, 32), place)
    return place


def value(term, table, assumptions):
    if term.form == patterns.OPERATION:
        name = KIND_NAMES[term.value] if term.op is NO_OP else term.op.name[2:]
        return table[name](*(value(arg, table, assumptions) for arg in term.args))
    if term.form == patterns.NUMBER:
        return z3.BitVecVal(term.value, 32)
    x = z3.BitVec(f"x{term.value}", 32)
    if term.form in (patterns.U24, patterns.I24):
        assumptions.append((x, low(x, 24, term.form == patterns.I24)))
    elif term.form == patterns.ONES:
        assumptions.append((x, (1 << (x & 31)) - 1))
    elif term.form == patterns.ABOVE:
        assumptions.append((x, (2 << z3.URem(x, 31)) + 1))
    return {patterns.COMPLEMENT: ~x, patterns.LOG: highest_bit(x), patterns.SIZE: highest_bit(x) + 1}.get(term.form, x)


@pytest.mark.parametrize("rule", ALL, ids=lambda rule: rule.text)
def test_proof(rule):
    table, classes = meanings(rule), []
    claim = value(rule.pattern, table, classes) == value(rule.result, table, classes)
    if rule.ordered:
        first, second = (z3.BitVec(f"x{index}", 32) for index in rule.ordered)
        claim = z3.Implies(first <= second if rule.is_signed else z3.ULE(first, second), claim)
    claim = z3.substitute(claim, *classes)
    # A product with a constant is quickest to prove for each of the constant's values.
    cases = [claim]
    if "above" in rule.text:
        cases = [z3.substitute(claim, (classes[0][0], z3.BitVecVal(n, 32))) for n in range(31)]
    for case in cases:
        solver = z3.Solver()
        solver.add(z3.Not(z3.simplify(case, som=True)))
        assert solver.check() == z3.unsat


def body(term, lines, names):
    """The IR for a pattern of generic operations."""
    if term.form != patterns.OPERATION:
        name = names[term.value] if term.form != patterns.NUMBER else ""
        constants = {
            patterns.NUMBER: term.value,
            patterns.ONES: 2047,
            patterns.ABOVE: 513,
            patterns.COMPLEMENT: ~0xF0F00,
        }
        constants[patterns.CONST] = {"low": 3, "high": 60}.get(name, 0xF0F00)
        if term.form in (patterns.U24, patterns.I24):
            lines.append(f"%t{len(lines)} = {'lshr' if term.form == patterns.U24 else 'ashr'} i32 %{name}, 9")
            return f"%t{len(lines) - 1}"
        return str(constants.get(term.form, f"%{name}"))
    x, y = (body(arg, lines, names) for arg in term.args)
    name = KIND_NAMES[term.value]
    if name in ("shl", "lshr") and y.startswith("%"):
        lines.append(f"%t{len(lines)} = and i32 {y}, 31")
        y = f"%t{len(lines) - 1}"
    operation = f"call i32 @llvm.{name}(i32 {x}, i32 {y})" if name[1:] in ("min", "max") else f"{name} i32 {x}, {y}"
    lines.append(f"%t{len(lines)} = {operation}")
    return f"%t{len(lines) - 1}"


@pytest.mark.parametrize("rule", [r for r in ALL if "_" not in r.text.partition("=")[0]], ids=lambda rule: rule.text)
def test_it_is_taken_and_runs_right(rule):
    op = rule.result.op
    cpu = next(cpu for cpu in ("gfx1030", "gfx1100", "gfx950") if isa.has(Target(cpu), op))
    parameters = ", ".join(f"i32 {'inreg ' if op.name[0] == 's' else ''}%{name}" for name in rule.names)
    lines = []
    result = body(rule.pattern, lines, rule.names)
    text = f"define i32 @f({parameters}) {{\n" + "\n".join(lines) + f"\nret i32 {result}\n}}"
    assert op.name in mnemonics(text, cpu)
    assert_right(text, cpu, runs=1)

"""Write src/gfxc/opt/library/derived.ll: the constants and polynomials of the maths routines.

usage: python tools/derive_coefficients.py

Each polynomial interpolates at Chebyshev's points, with the fewest terms that keep its share of the routine's relative
error below a quarter of an ulp.
"""

import struct
from pathlib import Path

import mpmath
from mpmath import mp, mpf

OUTPUT = Path(__file__).resolve().parent.parent / "src/gfxc/opt/library/derived.ll"
# By flavour: the type that it computes in, that type's precision, and the precision that results need
FLAVOURS = {"half": ("float", 24, 14), "float": ("float", 24, 24), "double": ("double", 53, 53)}


def rounded(number, bits):
    with mp.workprec(bits):
        return +number


def literal(number, bits):
    """LLVM spells both types as the bits of a double."""
    return "0x" + struct.pack(">d", rounded(mpf(number), bits)).hex().upper()


def constants(bits):
    def parts(name, number, first_bits, suffixes):
        for index, suffix in enumerate(suffixes):
            part = rounded(number, bits if index else first_bits)
            yield name + suffix, part
            number -= part

    short = bits - (8 if bits == 24 else 12)  # so that a product with an exponent is exact
    numbers = {
        "ln2": mp.ln2, "ln10": mp.ln10, "log2_e": 1 / mp.ln2, "log2_10": mp.ln10 / mp.ln2, "log10_e": 1 / mp.ln10,
        "half_e": mp.e / 2, "sqrt_half": mp.sqrt(0.5), "pi": mp.pi, "two_over_pi": 2 / mp.pi,
        "near_limit": 2**17 if bits == 24 else 2**30,
    }  # fmt: skip
    numbers.update(parts("ln2", +mp.ln2, short, ("_high", "_low")))
    numbers.update(parts("log10_2", mp.log10(2), short, ("_high", "_low")))
    numbers.update(parts("two_thirds", mpf(2) / 3, bits, ("", "_low")))
    numbers.update(parts("half_pi", mp.pi / 2, bits, ("", "_low", "_lowest")))
    found = {name: literal(number, bits) for name, number in numbers.items()}
    return found | {"half_pi_as_double": literal(mp.pi / 2, 53), "remainder_step": bits - 4}


def odd(function, limit):
    """The series P in x + x z P(z), where z is x squared."""
    return lambda x: (function(x) - x) / x**3, limit, limit**3 / function(limit)


def series():
    """By name: the function, the largest x, and what multiplies an error. All but the first are in x squared."""
    angle = mpf("0.81")  # the count of quarter turns is estimated, so a little more than pi/4
    s = 3 - 2 * mp.sqrt(2)
    return {
        "exp": (lambda x: mp.hyp1f1(1, 3, x) / 2, mpf("0.347"), 0.17),
        "log": (lambda x: 2 * (mp.atanh(x) - x) / x**3, s, s**2 / 2),
        "long_log": (lambda x: 2 * (mp.atanh(x) - x - x**3 / 3) / x**5, s, 64 * s**4),  # pow magnifies its error
        "sin": odd(mp.sin, angle),
        "cos": (lambda x: (mp.cos(x) - 1 + x**2 / 2) / x**4, angle, angle**4 / mp.cos(angle)),
        "asin": odd(mp.asin, mpf("0.5")),
        "atan": odd(mp.atan, mpf(1)),
        "sinh": odd(mp.sinh, mpf(1)),
        "tanh": odd(mp.tanh, mpf("0.625")),
    }


def fitted(name, function, limit, weight, bits):
    """The coefficients, highest first."""
    interval = [-limit, limit] if name == "exp" else [mpf(10) ** -20, limit**2]
    in_variable = function if name == "exp" else lambda z: function(mp.sqrt(z))
    for terms in range(2, 30):
        coefficients, error = mpmath.chebyfit(in_variable, interval, terms, error=True, asc=False)
        if error * weight < mpf(2) ** -(bits + 1):
            return coefficients
    raise ValueError(f"no polynomial fits {name}")


def horner(name, type, literals):
    lines = [f"define {type} @{name}({type} %x) {{"]
    total = literals[0]
    for step, coefficient in enumerate(literals[1:]):
        lines.append(f"  %p{step} = call {type} @llvm.fmuladd({type} %x, {type} {total}, {type} {coefficient})")
        total = f"%p{step}"
    return "\n".join([*lines, f"  ret {type} {total}", "}"])


def derived_text():
    pieces = ["; Written by tools/derive_coefficients.py."]
    with mp.workdps(100):
        for flavour, (type, bits, needed) in FLAVOURS.items():
            if flavour == type:
                pieces.append("\n".join(f"${name}.{flavour} = {text}" for name, text in constants(bits).items()))
            for name, (function, limit, weight) in series().items():
                # The hardware has these for the narrower types.
                if name == "log" and flavour != "double" or name in ("exp", "long_log") and flavour == "half":
                    continue
                literals = [literal(each, bits) for each in fitted(name, function, limit, weight, needed)]
                pieces.append(horner(f"{name}_series.{flavour}", type, literals))
    return "\n\n".join(pieces) + "\n"


if __name__ == "__main__":
    OUTPUT.write_text(derived_text())

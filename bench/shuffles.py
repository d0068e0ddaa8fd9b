"""Instructions for every mask of a two-source shuffle of four elements, beside llc's; with --verify, their results."""

import argparse
import itertools

import peer

import gfxc

# The sources arrive in registers, or are loaded.
FORMS = {
    "registers": "({vector} %a, {vector} %b) {{",
    "loaded": "(ptr addrspace(1) %p, ptr addrspace(1) %q) {{\n"
    "%a = load {vector}, ptr addrspace(1) %p\n%b = load {vector}, ptr addrspace(1) %q",
}


def module(form: str, element: str, step: int) -> str:
    vector = f"<4 x {element}>"
    functions = []
    for mask in itertools.islice(itertools.product("01234567u", repeat=4), 0, None, step):
        indices = ", ".join("i32 poison" if index == "u" else f"i32 {index}" for index in mask)
        functions.append(
            f"define {vector} @shuffle_{''.join(mask)}{FORMS[form].format(vector=vector)}\n"
            f"%r = shufflevector {vector} %a, {vector} %b, <4 x i32> <{indices}>\nret {vector} %r\n}}\n"
        )
    return "".join(functions)


def count(assembly: str) -> int:
    return len(peer.INSTRUCTION.findall(assembly))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpus", default="gfx803,gfx900,gfx1100")
    parser.add_argument("--element", default="half", help="or i16, bfloat or i8")
    parser.add_argument("--step", type=int, default=1, help="take only every so many masks")
    parser.add_argument("--verify", action="store_true")
    arguments = parser.parse_args()
    for form, cpu in itertools.product(FORMS, arguments.cpus.split(",")):
        text = module(form, arguments.element, arguments.step)
        ours = count(gfxc.compile(text, mcpu=cpu).asm)
        theirs = count(peer.tool("llc", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", stdin=text.encode()).decode())
        line = f"{form:10}{cpu:8} gfxc {ours:6}  llc {theirs:6}  ratio {ours / theirs:.3f}"
        if arguments.verify:
            results = [verdict.result for verdict in gfxc.verify(text, mcpu=cpu, runs=1)]
            line += f"  {results.count('same')} of {len(results)} verify"
        print(line, flush=True)


if __name__ == "__main__":
    main()

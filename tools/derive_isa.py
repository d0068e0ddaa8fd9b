"""Fills in the encodings column of the instruction table by asking llvm-mc.

To add an instruction, write a row's first three columns and run this. It assembles a sample of each row on each
instruction set, under every mnemonic that the row names, and reads the opcode from the bytes. Most renamings are
found through the assembler's aliases; name any other in the last column, as in "11 sop1 0 - s_new_name".
"""

import re
import subprocess
import sys
from pathlib import Path

from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target.op import Op, Slot
from gfxc.target.processors import Target

LLVM_MC = sys.argv[1] if len(sys.argv) > 1 else "llvm-mc-22"
SUFFIX = re.compile(r"_e(32|64)$")
NOT_IN_HARDWARE = {("buffer_load_dwordx3", 6), ("buffer_store_dwordx3", 6)}  # though llvm-mc assembles them
IGNORED_MODIFIERS = {("v_pk_fmac_f16", "p")}  # llvm-mc takes them and encodes nothing
IMMEDIATES = {"hwreg": "hwreg(1)", "gpr_idx": "gpr_idx(SRC0)", "pair": "", "swizzle": "", "bitop3": "", "": ""}


def assemble(target: Target, lines: list[str]) -> list[tuple[str, int] | None]:
    """For each line, the mnemonic that llvm-mc prints and the bytes as a number; None if it is refused."""
    command = [LLVM_MC, "-triple=amdgcn", f"-mcpu={target.name}", f"-mattr=+wavefrontsize{target.wave_size}"]
    done = subprocess.run([*command, "-show-encoding"], input="\n".join(lines), text=True, capture_output=True)
    refused = {int(number) - 1 for number in re.findall(r"^<stdin>:(\d+):\d+: error", done.stderr, re.M)}
    accepted = (
        (mnemonic, int.from_bytes(bytes(int(byte, 16) for byte in code.split(",")), "little"))
        for mnemonic, code in re.findall(r"^\s*(\w+).*encoding: \[(.*)\]", done.stdout, re.M)
    )
    return [None if number in refused else next(accepted) for number in range(len(lines))]


def operand(target: Target, slot: Slot, place: int, halves: bool) -> str:
    if slot.type == ops.MASK:
        return "vcc" if target.wave_size == 64 else "vcc_lo"
    if slot.takes == ops.TAKES_LITERAL:
        return "0x1234"
    if slot.takes & ops.TAKES_INLINE and not slot.takes & ops.TAKES_VGPR:
        return "1"
    file = "v" if slot.takes & ops.TAKES_VGPR else "a" if slot.takes & ops.TAKES_AGPR else "s"
    first = place * (16 if file == "s" else 32)
    if slot.dwords > 1:
        return f"{file}[{first}:{first + slot.dwords - 1}]"
    return f"{file}{first}" + (".l" if halves and file == "v" and slot.type <= ops.BF16 else "")


def sample(target: Target, op: Op, halves: bool = False, returns: bool = True, negated: bool = False) -> str:
    """Operands that the instruction should accept."""
    dsts = [operand(target, slot, 0, halves) for i, slot in enumerate(op.dsts) if i == 0 or slot.type == ops.MASK]
    srcs = [operand(target, slot, i + 1, halves) for i, slot in enumerate(op.srcs) if slot.takes]
    if op.flags & ops.TIED or op.flags & ops.READS_VCC and srcs:
        srcs.pop()
    if op.name.startswith("s_waitcnt_") and srcs:
        srcs = ["null"]
    if negated and srcs:
        srcs[0] = f"-{srcs[0]}"
    if op.flags & ops.COMPARE and op.flags & ops.WRITES_EXEC and target.generation >= 10:
        dsts = []
    if op.unit == ops.MATRIX and target.has("agprs"):
        dsts = [dsts[0].replace("v", "a")]
        srcs[2] = srcs[2] if op.flags & ops.TIED else dsts[0]
        srcs[4:] = ["v200"] * bool(op.flags & ops.SCALED)
    if op.unit not in (ops.SALU, ops.CONTROL, ops.VALU, ops.MATRIX):
        return memory_sample(target, op, dsts, srcs, returns)
    immediate = IMMEDIATES.get(op.immediate, "0")
    return ", ".join(filter(None, [*dsts, immediate, *srcs] if op.immediate == "hwreg" else [*dsts, *srcs, immediate]))


def memory_sample(target: Target, op: Op, dsts: list[str], srcs: list[str], returns: bool) -> str:
    tail = " gds" if op.flags & ops.ALWAYS_GDS else ""
    if isa.is_atomic(op):
        if returns:
            tail = " th:TH_ATOMIC_RETURN" if target.generation >= 12 else " glc"
            tail = " sc0" if target.has("scope_bits") and op.unit != ops.SMEM else tail
        if not returns or op.unit in (ops.SMEM, ops.BUFFER):
            dsts = []
    if op.unit in (ops.GLOBAL, ops.SCRATCH):
        srcs = [src for src in srcs if src[0] != "s"] + ["off"] * bool(op.srcs)
    elif op.unit == ops.BUFFER and srcs:
        srcs = [*srcs[3:], "off", srcs[1], "s0"]
    elif op.unit == ops.SMEM:
        srcs = srcs[2:] + srcs[:2]
    return ", ".join(dsts + srcs) + tail


def read_opcode(target: Target, op: Op, code: int) -> tuple[str, int]:
    word = code >> (64 if op.flags & ops.SCALED else 0) & 0xFFFFFFFF
    generation = target.generation
    if op.unit in (ops.SALU, ops.CONTROL):
        if word >> 23 >= 0x17D:
            return [("sop1", word >> 8 & 255), ("sopc", word >> 16 & 127), ("sopp", word >> 16 & 127)][
                (word >> 23) - 0x17D
            ]
        return ("sopk", word >> 23 & 31) if word >> 28 == 0xB else ("sop2", word >> 23 & 127)
    if op.unit in (ops.VALU, ops.MATRIX):
        if word >> 25 <= 0x3F:
            short = {0x3F: ("vop1", word >> 9 & 255), 0x3E: ("vopc", word >> 17 & 255)}
            return short.get(word >> 25, ("vop2", word >> 25))
        if word >> 23 == 0x1A7 or word >> 24 == 0xCC:
            return "vop3p", word >> 16 & 127
        return "vop3", word >> 17 & 511 if generation < 8 else word >> 16 & 1023
    if op.unit == ops.SMEM:
        return "mem", word >> 22 & 31 if generation < 8 else word >> 18 & 255 if generation < 12 else word >> 13 & 63
    if op.unit == ops.DS:
        return "mem", word >> (17 if generation in (8, 9) else 18) & 255
    return "mem", word >> 14 & 255 if generation >= 12 else word >> 18 & (255 if generation >= 10 else 127)


def trials(target: Target, op: Op, mnemonic: str, short: bool) -> list[tuple[str, str]]:
    """Lines that each prove one ability, if they assemble."""
    if isa.is_atomic(op):
        return [("r", f"{mnemonic} {sample(target, op)}"), ("q", f"{mnemonic} {sample(target, op, returns=False)}")]
    if op.unit not in (ops.VALU, ops.MATRIX):
        return []
    if not op.srcs:
        return [("l", f"{mnemonic}_e64")]
    found = []
    has_halves = target.has("true16") and any(slot.type <= ops.BF16 for slot in op.dsts + op.srcs)
    for halves in (False, True) if has_halves else (False,):
        operands = sample(target, op, halves)
        long = f"{mnemonic}_e64 {operands}"
        found += [("c", f"{long} clamp"), ("o", f"{long} mul:2"), ("D", f"{mnemonic}_e64_dpp {operands} row_shl:1")]
        found += [("p", f"{long} op_sel:[{bits}]") for bits in ("1,0", "1,0,0", "0,0,1", "0,0,0,1")]
        found.append(("n", f"{mnemonic}_e64 {sample(target, op, halves, negated=True)}"))
        found += [("n", f"{long} neg_lo:[{bits}]") for bits in ("1,0", "1,0,0", "0,0,1")]
        if short:
            found += [("l", long), ("s", f"{mnemonic}_sdwa {operands}")]
            found += [("d", f"{mnemonic}_dpp {operands} {control}:1") for control in ("row_shl", "row_newbcast")]
        if halves and ".l" in operands:
            found += [
                ("h", long if op.flags & ops.COMPARE else f"{mnemonic} {operands}"),
                ("p", long.replace(".l", ".h")),
            ]
    return [trial for trial in found if (op.name, trial[0]) not in IGNORED_MODIFIERS]


def derive(target: Target, mnemonics: dict[Op, list[str]]) -> dict[Op, tuple[str, int, str, str]]:
    """The format, opcode, abilities and mnemonic of each instruction that the target has."""
    attempts = [
        (op, f"{mnemonic}{suffix} {operands}")
        for op, names in mnemonics.items()
        if (op.name, target.generation) not in NOT_IN_HARDWARE
        for suffix in (("_e32", "") if op.unit == ops.VALU else ("",))
        for mnemonic in names
        for operands in dict.fromkeys(
            [sample(target, op), sample(target, op, halves=target.has("true16"), returns=False)]
        )
    ]
    printed: dict[Op, tuple[str, int, str]] = {}
    taken = set()
    for (op, _), result in zip(attempts, assemble(target, [line for _, line in attempts]), strict=True):
        if result and op not in printed:
            format, opcode = read_opcode(target, op, result[1])
            if (op.unit, format, opcode) not in taken or op.flags & ops.SCALED:  # else it is an alias of an earlier row
                taken.add((op.unit, format, opcode))
                printed[op] = format, opcode, result[0]
    abilities = {op: set("e" if SUFFIX.search(mnemonic) else "") for op, (_, _, mnemonic) in printed.items()}
    proofs = [
        (op, letter, line)
        for op, (format, _, mnemonic) in printed.items()
        for letter, line in trials(target, op, SUFFIX.sub("", mnemonic), format in ("vop1", "vop2", "vopc"))
    ]
    for (op, letter, _), result in zip(proofs, assemble(target, [line for _, _, line in proofs]), strict=True):
        if result:
            abilities[op].add(letter)
    return {
        op: (format, opcode, "".join(sorted(abilities[op], key=isa.ABILITIES.find)), SUFFIX.sub("", mnemonic))
        for op, (format, opcode, mnemonic) in printed.items()
    }


def column(op: Op, by_set: dict[str, dict[Op, tuple[str, int, str, str]]]) -> str:
    entries = []
    previous, spelling = None, op.name
    for name, derived in by_set.items():
        current = derived.get(op)
        if current and current != previous:
            format, opcode, abilities, mnemonic = current
            tail = abilities if mnemonic == spelling else f"{abilities or '-'} {mnemonic}"
            entries.append(f"{name} {format} {opcode} {tail}".rstrip())
            spelling = mnemonic
        elif current != previous:
            entries.append(f"{name} -")
        previous = current
    if not entries:
        sys.exit(f"no processor has {op.name}")
    return ", ".join(entries)


def main() -> None:
    path = Path(isa.TABLE_PATH)
    lines = [[cell.strip() for cell in line.split("|")] if line[:1].isalpha() else line for line in path.open()]
    mnemonics = {isa.op(row[0]): [row[0], *re.findall(r"\w+_\w+", row[3])] for row in lines if not isinstance(row, str)}
    by_set = {}
    for name, processors in isa.INSTRUCTION_SETS.items():
        target = Target(processors.split()[0])
        by_set[name] = derive(target, {op: names for op, names in mnemonics.items() if not op.flags & ops.WAVE64_ONLY})
        if target.wave_size == 32:
            wave64 = {op: names for op, names in mnemonics.items() if op.flags & ops.WAVE64_ONLY}
            by_set[name] |= derive(Target(target.name, 64), wave64)
    path.write_text(
        "".join(
            row
            if isinstance(row, str)
            else f"{row[0]:24}| {row[1]:22}| {row[2]:20}| {column(isa.op(row[0]), by_set)}\n"
            for row in lines
        )
        .replace("| ", " | ")
        .replace("  | ", " | ")
    )


if __name__ == "__main__":
    main()

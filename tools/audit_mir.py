"""Finished code as LLVM's machine IR, and what LLVM's passes for waits and hazards add to it."""

from __future__ import annotations

import re
import subprocess
from copy import copy
from dataclasses import dataclass, field

from gfxc.binary.printer import inst_text
from gfxc.check.functions import Function
from gfxc.machine.inst import UNUSED_PRESERVE, Inst
from gfxc.target import isa
from gfxc.target import op as ops
from gfxc.target.constants import is_inline
from gfxc.target.processors import OFF, Target
from gfxc.target.registers import AGPR0

PASSES = "si-insert-waitcnts,post-RA-hazard-rec,amdgpu-wait-sgpr-hazards"

_GENERATION = re.compile(r"_(si|ci|vi|gfx\d\w*)$")
_FORM = re.compile(
    r"_(t16|fake16|e32|e64|sdwa|dpp8?|IMM|SGPR|SADDR|SVS|SV|ST|RTN(?!_[A-Z]\d)|OFFSET|OFFEN|IDXEN|BOTHEN|ADDR64|VBUFFER"
    r"|LDS(?!_[DUS]))(?=_|$)"
)
# Where LLVM's name is neither ours nor that of the encoding.
_PSEUDOS = {
    "v_addc_co_u32": "V_ADDC_U32", "v_subb_co_u32": "V_SUBB_U32", "v_subbrev_co_u32": "V_SUBBREV_U32",
    "s_swappc_b64": "SI_CALL", "s_setpc_b64": "S_SETPC_B64_return",
}  # fmt: skip
_IMPLIED = {ops.READS_SCC: "implicit $scc", ops.WRITES_SCC: "implicit-def $scc", ops.WRITES_EXEC: "implicit-def $exec"}
_MASK_WAIT = re.compile(r"S_WAITCNT_DEPCTR 6[1-5]\d\d\d")
_COUNTER_WAIT = re.compile(r"S_WAITCNT |S_WAIT_")
_CURE = re.compile(r"S_WAIT|S_NOP|V_NOP|\$sgpr_null = S_MOV_B32")


class NotAudited(Exception):
    """LLVM would not read the code."""


@dataclass
class _Spelling:
    """How an encoding is written as a pseudo-instruction. llc's complaints correct it."""

    names: list[str]  # the first is the current guess
    implicit: list[str] = field(default_factory=list)


@dataclass
class Addition:
    function: str
    before: str  # the instruction that it precedes
    ours: list[str]
    llvm: list[str]

    def __str__(self) -> str:
        return f"{self.function}: before {self.before}\n  ours: {self.ours}\n  LLVM: {self.llvm}"


_spellings: dict[str, _Spelling] = {}


def _run(tool: str, target: Target, options: list[str], text: str) -> subprocess.CompletedProcess[str]:
    features = [f"+wavefrontsize{target.wave_size}"] + ["-xnack"] * (target.xnack == OFF)
    features += ["+real-true16"] * target.has("true16")
    triple = "-triple" if tool == "llvm-mc" else "-mtriple"
    command = [f"{tool}-22", f"{triple}={target.triple}", f"-mcpu={target.name}", "-mattr=" + ",".join(features)]
    return subprocess.run(
        [*command, *options, "-disable-symbolication", "-o", "-"], input=text, capture_output=True, text=True
    )


def _acceptable_text(inst: Inst, target: Target) -> str:
    """LLVM's assembler takes inline constants in SDWA from gfx9, but its verifier does not. A VGPR stands in."""
    if inst.sdwa is not None and target.has("sdwa_scalar"):
        inst = copy(inst)
        inst.src = [AGPR0 - 1 if is_inline(operand) else operand for operand in inst.src]
    return inst_text(inst, target)


def _machine_forms(insts: list[Inst], target: Target) -> dict[Inst, tuple[str, list[str]]]:
    """Each instruction's opcode and operands, as llvm-mc names them."""
    done = _run("llvm-mc", target, ["-show-inst"], "".join(_acceptable_text(inst, target) + "\n" for inst in insts))
    if done.returncode:
        raise NotAudited(done.stderr[:400])
    forms = {}
    for inst, text in zip(insts, done.stdout.split("<MCInst #")[1:], strict=True):
        operands = []
        for kind, value in re.findall(r"<MCOperand (\w+):([^>]*)>", text):
            register = "$" + re.sub(r"_(ci|vi|gfx\w+|gfxpre11)(?=_|$)", "", value).lower()
            register = re.sub(r"ttmp([6-9])", lambda ttmp: f"sgpr{96 + int(ttmp[1])}", register)  # LLVM takes it for s0
            register += "64" * (register == "$sgpr_null" and target.wave_size == 64 and inst.op.unit == ops.VALU)
            operands.append(register if kind == "Reg" else value if kind == "Imm" else "0")
        forms[inst] = (text.split()[1].rstrip(">"), operands)
    return forms


def _guess(opcode: str, inst: Inst, target: Target) -> _Spelling:
    if inst.dual is not None:
        return _Spelling([opcode], ["implicit $exec", "implicit $mode"])
    op = inst.op
    bare = _GENERATION.sub("", opcode)
    form = "".join(match[0] for match in _FORM.finditer(bare))
    stems = [_PSEUDOS.get(op.name, op.name.upper()), _FORM.sub("", bare)]
    forms = [form, form + "_e64", "_pseudo" + form, form.replace("_e32", "").replace("_e64", "")]
    if op.flags & ops.WRITES_EXEC and target.generation >= 10:
        forms.insert(0, re.sub("_e32|_e64|_sdwa", r"_nosdst\g<0>", form, count=1))
    if op.unit == ops.DS and target.generation >= 9:
        forms.insert(0, form + "_gfx9")
    if op.unit not in (ops.VALU, ops.MATRIX) and max(inst.dst + inst.src, default=0) >= AGPR0:
        forms.insert(0, form + "_agpr")
    if op.unit == ops.VALU and target.generation >= 9 and re.search("(fma|mad|fixup)_[fiu]16$", op.name):
        forms[:0] = ["_gfx9_t16_e64"] * target.has("true16") + [f"_gfx9{form}", "_gfx9_e64"]
    if op.unit == ops.VALU and target.generation in (9, 10) and isa.takes_op_sel(target, op):
        forms.insert(0, "_opsel_e64")
    if op.unit == ops.MATRIX:
        plain = re.sub(r"_(\d+B|GFX12|W64)(?=_|$)", "", stems[0])
        joined = re.sub(r"(X\d+)_(?=F\d|BF16|I8|XF)", r"\1", plain)
        stems = [joined + "_1K"] * (plain != joined) + [joined, plain]
        forms = ["_vgprcd_e64"] * (inst.dst[0] < AGPR0) + ["_e64"]
        addresses, size = "twoaddr" if inst.dst == inst.src[-1:] else "threeaddr", f"w{target.wave_size}"
        if target.generation >= 11:
            forms = [f"_{size}_{addresses}" if target.generation == 12 else f"_{addresses}_{size}"]
        if op.flags & ops.ANY_FORMAT:
            sizes = [{8: "f8", 6: "f6", 4: "f4"}[inst.src_dwords(index, 2)] for index in (0, 1)]
            stems = [f"{plain}_{'_'.join(sizes)}"]
    names = [each + form for each in stems for form in forms] + [bare]
    implicit = [text for flag, text in _IMPLIED.items() if inst.op.flags & flag]
    if inst.op.unit not in (ops.SALU, ops.SMEM, ops.CONTROL) and inst.op.srcs:
        implicit += ["implicit $exec"] + ["implicit $mode"] * (inst.op.unit in (ops.VALU, ops.MATRIX))
    return _Spelling(list(dict.fromkeys(names)), implicit)


def _key(opcode: str, inst: Inst) -> str:
    return (
        f"{opcode} {max(inst.dst + inst.src, default=0) >= AGPR0} {inst.dst[:1] >= [AGPR0]} {inst.dst == inst.src[-1:]}"
    )


def _line(inst: Inst, opcode: str, operands: list[str], target: Target) -> str:
    key = _key(opcode, inst)
    spelling = _spellings.get(key) or _spellings.setdefault(key, _guess(opcode, inst, target))
    name = spelling.names[0]
    implies_mask = re.search("_nosdst|_e32|_dpp|_sdwa", name) and "_e64" not in name or "_nosdst" in name
    masks = sum(slot.type == ops.MASK for slot in inst.op.dsts)
    if "_sdwa" in name and inst.op.flags & ops.COMPARE and target.generation >= 9 and "_nosdst" not in name:
        implies_mask = False
    results = 2 if inst.dual else len(inst.dst) - (masks if implies_mask else 0)
    sources = [f"%bb.{inst.target.index}"] if inst.target else operands[results:] + ["0"] * (name == "SI_CALL")
    if inst.op.flags & ops.TIED and (inst.op.flags & ops.LOADS or name.startswith("S_BITSET")):
        sources[-1] = operands[0]  # the assembler leaves it out
    if name.startswith("BUFFER_ATOMIC") or (name.endswith("_dpp") and target.generation >= 10):
        del sources[-1]  # a field that only the encoding has
    if isa.encoding(target, inst.op).format == ops.SOPK and not re.search("CMPK.*U32|GETREG", name):
        sources[-1] = str((int(sources[-1]) & 0xFFFF ^ 0x8000) - 0x8000)
    text = f"{name} {', '.join(sources + spelling.implicit)}"
    if inst.sdwa is not None and inst.sdwa.unused == UNUSED_PRESERVE and not inst.op.flags & ops.COMPARE:
        text += f", implicit {operands[0]}(tied-def 0)"
    if inst.op.unit == ops.FLAT and not target.has("global"):
        # Code does not show that a flat access is a global one. Here most are, and their waits count on it.
        accesses = ["load"] * bool(inst.op.flags & ops.LOADS) + ["store"] * bool(inst.op.flags & ops.STORES)
        text += f" :: ({' '.join(accesses)} (s32), addrspace 1)"
    return f"{', '.join(operands[:results])} = {text}" if results else text


def _module(functions: list[Function], forms: dict[Inst, tuple[str, list[str]]]) -> list[tuple[str, Inst | None]]:
    lines: list[tuple[str, Inst | None]] = [("--- |", None)]
    for number, function in enumerate(functions):
        lines.append((f"  define {'amdgpu_kernel ' * function.is_kernel}void @f{number}() {{ ret void }}", None))
    for number, function in enumerate(functions):
        lines += [(text, None) for text in ("...", "---", f"name: f{number}", "noVRegs: true", "isSSA: false")]
        lines += [("machineFunctionInfo:", None), (f"  isEntryFunction: {str(function.is_kernel).lower()}", None)]
        lines.append(("body: |", None))
        for block in function.blocks:
            lines.append((f"  bb.{block.index}:", None))
            lines.append(("    successors: " + ", ".join(f"%bb.{each.index}" for each in block.successors), None))
            lines += [("    " + _line(inst, *forms[inst], function.target), inst) for inst in block.insts]
    return [*lines, ("...", None)]


def _correct(complaint: str, lines: list[tuple[str, Inst | None]], forms: dict[Inst, tuple[str, list[str]]]) -> None:
    found = re.search(r"<stdin>:(\d+):\d+: (?:error: )?(.*)", complaint)
    inst = lines[int(found[1]) - 1][1] if found else None
    if found and inst:
        spelling = _spellings[_key(forms[inst][0], inst)]
        missing = re.match(r"missing implicit register operand '(\S+) \$?(\w+)'", found[2])
        if missing and f"{missing[1]} ${missing[2]}" not in spelling.implicit:
            spelling.implicit.append(f"{missing[1]} ${missing[2]}")
            return
        if found[2].startswith("unknown machine instruction") and len(spelling.names) > 1:
            del spelling.names[0]
            return
    raise NotAudited("\n".join(re.findall(r"Bad machine code.*|- instruction.*", complaint)[:6]) or complaint[:500])


def _gaps(mir: str) -> list[list[tuple[str, list[str]]]]:
    """For each function, its instructions and block ends, each with the waits and no-ops before it."""
    functions = []
    for body in mir.split("\nbody:")[1:]:
        gaps: list[tuple[str, list[str]]] = []
        cures: list[str] = []
        for line in map(str.strip, body.partition("\n...")[0].splitlines()[1:]):
            if _CURE.match(line):
                cures.append(line)
            elif line and not line.startswith(("successors", "S_SENDMSG 3")):
                gaps.append((line.partition(", implicit")[0], cures))
                cures = []
        functions.append(gaps)
    return functions


def additions(functions: list[Function]) -> list[Addition]:
    """Where LLVM, given these functions of one target, would wait for more. Its verifier checks their operands too."""
    target = functions[0].target
    forms = _machine_forms([inst for each in functions for block in each.blocks for inst in block.insts], target)
    while True:
        lines = _module(functions, forms)
        text = "".join(line + "\n" for line, _ in lines)
        plain = _run("llc", target, ["-x=mir", "-run-pass=none"], text)
        if not plain.returncode:
            break
        _correct(plain.stderr, lines, forms)
    audited = _run("llc", target, ["-x=mir", f"-run-pass={PASSES}"], text)
    if audited.returncode:
        raise NotAudited(audited.stderr[:1500])
    found = []
    for function, before, after in zip(functions, _gaps(plain.stdout), _gaps(audited.stdout), strict=True):
        for place, ((line, ours), (other, theirs)) in enumerate(zip(before, after, strict=False)):
            if line != other:
                found.append(Addition(function.name, line, ours, [*theirs, other]))
                break
            if ours != theirs and not _is_needless(function, place, line, ours, theirs):
                found.append(Addition(function.name, line, ours, theirs))
    return found


def _is_needless(function: Function, place: int, line: str, ours: list[str], theirs: list[str]) -> bool:
    if place == 1 and not function.is_kernel:
        return bool(ours)  # LLVM writes a callee's first waits without looking for them
    if line.startswith("S_ENDPGM") and theirs[-1:] == ["S_NOP 0"]:
        ours, theirs = (
            [cure for cure in cures if cure != "S_NOP 0"] for cures in (ours, theirs)
        )  # before its own message to release the VGPRs
    needs_no_load = line.startswith(("bb.", "S_BRANCH", "S_CBRANCH")) and not (
        "VCC" in line and function.target.generation < 10
    )
    if needs_no_load and all(map(_COUNTER_WAIT.match, theirs)):
        return True  # LLVM waits ahead of a loop for speed
    if function.target.generation == 11 and function.target.wave_size == 64:
        # LLVM waits straight after each write of a lane mask, whatever follows. We wait before the next read.
        ours, theirs = ([cure for cure in cures if not _MASK_WAIT.match(cure)] for cures in (ours, theirs))
    return sorted(ours) == sorted(theirs)

"""A kernel for each amdgcn intrinsic, which calls it on values from memory and stores what comes of it."""

import re
import subprocess
from pathlib import Path

import numpy as np

import gfxc
from gfxc.ir import intrinsics
from gfxc.target.processors import Target

TABLE = Path(intrinsics.__file__).with_name("intrinsics.tbl")
NAMES = re.findall(r"^amdgcn\.(\S+)", TABLE.read_text(), re.M)
LANES, SLOT = 64, 128  # bytes for each lane's argument or result
SOURCES = ["lanes", "scalars", "constants"]  # of the arguments that are free to be any
ELEMENTS = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double"}
BY_WAVE_SIZE = {"mask": ["i32", "i64"], "eighth": ["v2i32", "i32"], "quarter": ["v8i16", "v4i16"]}

# By pattern of names: the types of the overloads in order, for each instance to try.
OVERLOADS = {
    r"ballot|inverse.ballot|s.quadmask|s.wqm": ["mask mask"],
    r"wave.reduce.f.*": ["f32"],
    r"trig.preop": ["f64"],
    r"icmp": ["mask i32", "mask i64", "mask i16"],
    r"fcmp": ["mask f32", "mask f64"],
    r"bitop3": ["i32", "i16"],
    r"[us]bfe|mul.[iu]24|s.sendmsg.rtn|wave.reduce.[^f].*": ["i32", "i64"],
    r"read.*lane|writelane|update.dpp|mov.dpp8|permlane(x?16|64)|set.inactive|(strict.)?wwm": ["i32", "f64", "i16"],
    r"make.buffer.rsrc": ["p8 p1"],
    r"addrspacecast.nonnull": ["p0 p3"],
    r"ds.append|ds.consume": ["p3"],
    r"load.*to.lds|s.prefetch.*": ["p1"],
    r"global.atomic.f.*": ["f32 p1 f32"],
    r"flat.atomic.f.*": ["f32 p0 f32"],
    r".*buffer.atomic.fadd": ["f32", "f64", "v2f16"],
    r".*buffer.atomic.fm..": ["f32", "f64"],
    r".*buffer.atomic.(?!.*u32).*": ["i32", "i64"],
    r".*(format|tbuffer.*)": ["f32", "v3f32", "v4f32", "f16", "v2f16", "v4f16"],
    r"s.buffer.load": ["i32", "v3i32", "v8f32"],
    r"(raw|struct).*buffer.(load|store)": ["i8", "f16", "i32", "v3i32", "v4f32", "v4f16"],
    r"ds.read.tr6.b96": ["v3i32"],
    r"ds.read.tr16.b64": ["v4f16"],
    r"ds.read.tr.*": ["v2i32"],
    r"global.load.tr.b64": ["eighth"],
    r"global.load.tr.b128": ["quarter"],
    r"mfma.scale.*": ["v8i32 v8i32"],
}

# By pattern of names: the constant arguments in order, for each instance to try. Others are all 0, then all 1.
CONSTANTS = {
    r"icmp": ["32", "36", "38"],
    r"fcmp": ["4", "14"],
    r"bitop3": ["0x96", "0xca"],
    r"(update|mov).dpp": ["0x111 15 15 1", "0x1b 5 14 0", "0x142 10 15 0", "0x153 15 15 0", "0x161 15 15 1"],
    r"mov.dpp8": ["0x53977"],
    r"ds.swizzle": ["0x41f", "0x801b"],
    r"ds.ordered.*": ["0 0 0 1 1 1", "0 0 0 0x1000001 1 0"],
    r"s.getreg": ["0x1901"],
    r"s.setreg": ["0x0c1"],
    r"s.sendmsg.rtn": ["131"],
    r"s.barrier.(signal.*|wait)": ["-1"],
    r".*lds": ["4 0 0", "2 8 3", "16 32 0"],
    r".*tbuffer.*": ["format 0"],
    r".*buffer.(load|store|atomic).*": ["0", "3"],
    r"mfma.scale.*": ["0 1 0 3", "2 4 1 2"],
    r"mfma.*": ["0 0 0", "1 1 2"],
    r"wmma.i32.*|swmmac.i32.*|sudot.": ["0 1 0", "1 0 1"],
    r"cvt.scalef32.f16.*": ["0 0", "1 1", "2 0"],
    r"cvt.(f32.*8|sr.*8.f32|scalef32.(f32.*|sr.*|pk.*fp4.*))": ["0", "1", "2", "3"],
}

# Arguments, by place, that all lanes must agree on.
UNIFORM = {
    r"readlane": [1], r"writelane": [0, 1], r"permlanex?16": [2, 3], r"inverse.ballot|s\.(?!buffer).*": [0, 1],
    r"ds.gws.*": [0, 1], r"[us]bfe": [1, 2], r"s.buffer.load": [1],
}  # fmt: skip


def lookup(table, name, default):
    return next((value for pattern, value in table.items() if re.fullmatch(pattern, name)), default)


def spelt(type):
    if match := re.fullmatch(r"v(\d+)(\w+)", type):
        return f"<{match[1]} x {spelt(match[2])}>"
    return f"ptr addrspace({type[1:]})" if type[0] == "p" else ELEMENTS.get(type, type)


def matrix_overloads(name, target):
    """The types of WMMA's operands follow from the shape, the generation and the wave size."""
    kind, result, shape, element = name.split(".")[:4]
    depth, share = int(shape.split("x")[-1]), target.wave_size // 16

    def vector(count, element):
        if element in ("f32", "i32", "f16", "bf16"):
            return f"v{count}{'i16' if element == 'bf16' else element}"
        dwords = count * int(element[-1]) // 32
        return f"v{dwords}i32" if dwords > 1 else "i32"

    if kind == "swmmac":
        index = "i32" if depth == 64 and share == 2 else "i16" if depth == 64 or share == 2 else "i8"
        factors = [vector(depth // 2 // share, element), vector(depth // share, element)]
        return " ".join([vector(16 // share, result), *factors, index])
    if target.generation == 11:
        return f"{vector(16 // share * (2 if '16' in result else 1), result)} {vector(depth, element)}"
    return f"{vector(16 // share, result)} {vector(depth // share, element)}"


class Sample:
    def __init__(self, name, overloads, constants, target):
        self.name, self.target = name, target
        self.source = "lanes"
        self.title = " ".join([name, *overloads, *constants])
        row = intrinsics.find(f"amdgcn.{name}")
        chosen = []

        def concrete(pattern):
            if pattern.startswith("$"):
                return chosen[int(pattern[1])]
            if pattern.startswith(("any", "int", "float", "ptr")):
                default = "v2f16" if "vector" in pattern else {"flo": "f32", "ptr": "p1"}.get(pattern[:3], "i32")
                type = overloads[len(chosen)] if len(chosen) < len(overloads) else default
                chosen.append(BY_WAVE_SIZE[type][target.mask_dwords - 1] if type in BY_WAVE_SIZE else type)
                return chosen[-1]
            return pattern

        self.results = [concrete(each) for each in row.results]
        self.parameters = [concrete(each) for each in row.parameters]
        self.constants = dict(zip(row.immediates, constants, strict=False))
        self.callee = ".".join(["@llvm.amdgcn", name, *chosen])

    def argument(self, place, type, lines):
        name, target = self.name, self.target
        if type == "metadata":
            return "!{}"
        if place in self.constants:
            if self.constants[place] == "format":  # four 8-bit unorms
                return str({10: 56, 11: 42, 12: 42}.get(target.generation, 10))
            return str(int(self.constants[place], 0))
        if type == "p8" or (type == "v4i32" and "buffer" in name):
            return "%resource" if type == "p8" else "%words"
        if type[0] == "p":
            is_uniform = type != "p1" and "read" not in name or name.startswith("make")
            base = {"p3": "@lds", "p2": "null", "p0": "%flat"}.get(type, "%memory")
            lines.append(
                f"%a{place} = getelementptr <4 x i32>, {spelt(type)} {base}, i32 {'1' if is_uniform else '%id'}"
            )
            return f"%a{place}"
        if "buffer" in name and type == "i32" and any(each in ("p8", "v4i32") for each in self.parameters[:place]):
            role = len([each for each in range(place, len(self.parameters)) if each not in self.constants])
            if name != "s.buffer.load":
                return ["%scalar", "%offset", "%id"][role - 1] if name.startswith("raw") or role != 2 else "4"
            return "%scalar"
        if self.source == "constants":
            scalar = re.sub(r"^v\d+", "", type)
            number = "1" if scalar == "i1" else f"{place + 1}.0" if scalar in ELEMENTS else str(40 * place + 3)
            return number if scalar == type else f"splat ({spelt(scalar)} {number})"
        lane = "0" if place in lookup(UNIFORM, name, []) or self.source == "scalars" else "%id"
        lines.append(
            f"%p{place} = getelementptr [{LANES} x [{SLOT} x i8]], ptr addrspace(1) %in, i32 {place}, i32 {lane}"
        )
        lines.append(f"%a{place} = load {spelt(type)}, ptr addrspace(1) %p{place}, align 16")
        if name.endswith("bfe") and place or name.endswith("lane") and place == 1:
            lines.append(f"%m{place} = and i32 %a{place}, 15")
            return f"%m{place}"
        return f"%a{place}"

    def text(self):
        lines = []
        arguments = [f"{spelt(type)} {self.argument(place, type, lines)}" for place, type in enumerate(self.parameters)]
        result = ", ".join(map(spelt, self.results))
        result = f"{{{result}}}" if len(self.results) > 1 else result
        lines.append(f"{'' if result == 'void' else '%result = '}call {result} {self.callee}({', '.join(arguments)})")
        if result != "void":
            lines.append(f"store {result} %result, ptr addrspace(1) %mine, align 16")
        elif self.name.endswith("lds"):
            lines += [
                "%copied = load <4 x i32>, ptr addrspace(3) %shared",
                "store <4 x i32> %copied, ptr addrspace(1) %mine",
            ]
        stride = 16 if self.name.startswith("struct") else 0
        last_word = {10: 0x31038FAC, 11: 0x3102AFAC, 12: 0x3102AFAC}.get(self.target.generation, 0x50FAC)
        records = 800 if not stride or self.target.generation == 8 else 50
        uses_lds = "p3" in self.parameters or self.name == "groupstaticsize"
        body = "\n  ".join(lines)
        return f"""
@lds = addrspace(3) global [128 x <4 x i32>] poison
declare {result} {self.callee}({", ".join(map(spelt, self.parameters))})

define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, ptr addrspace(1) %memory,
                             i32 %scalar) "amdgpu-flat-work-group-size"="{LANES},{LANES}" {{
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %offset = shl i32 %id, 4
  %mine = getelementptr [{SLOT} x i8], ptr addrspace(1) %out, i32 %id
  %flat = addrspacecast ptr addrspace(1) %memory to ptr
  %resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(
      ptr addrspace(1) %memory, i16 {stride}, i64 {records}, i32 {last_word})
  %bits = ptrtoint ptr addrspace(8) %resource to i128
  %words = bitcast i128 %bits to <4 x i32>
  %shared = getelementptr <4 x i32>, ptr addrspace(3) @lds, i32 %id
  {"store <4 x i32> <i32 1, i32 2, i32 3, i32 4>, ptr addrspace(3) %shared" * uses_lds}
  {"store i32 %id, ptr addrspace(3) %shared" * uses_lds}
  {"fence seq_cst" * uses_lds}
  {body}
  ret void
}}
"""

    def run(self, code):
        """The result's bytes for each lane, and the memory that the intrinsic could reach."""
        rng = np.random.default_rng(1)
        inputs = np.stack([values(rng, type, self.name) for type in self.parameters or ["i32"]])
        out, memory = np.zeros((LANES, SLOT), np.uint8), values(rng, "f16", self.name)
        gfxc.run(code, "k", (1,), (LANES,), [out, inputs, memory, np.int32(16)], timed=False)
        return out.tobytes(), memory.tobytes()


def values(rng, type, name):
    """Floats are small and whole, so that sums of them are exact. No byte of an integer is an 8-bit NaN."""
    element = re.sub(r"^v\d+", "", type)
    if element in ELEMENTS or (element == "i16" and "bf16" in name):
        numbers = rng.integers(-9, 10, LANES * SLOT).astype(
            f"f{4 if element in ('bf16', 'i16') else int(element[1:]) // 8}"
        )
        numbers = numbers.view(np.uint16)[1::2].copy() if element in ("bf16", "i16") else numbers
        return numbers.view(np.uint8)[: LANES * SLOT].reshape(LANES, SLOT).copy()
    data = rng.integers(0, 256, (LANES, SLOT), np.uint8)
    return data & 1 if type == "i1" else data & 0xBF | 1 if "8" in name else data


def samples(name, cpu, wave_size=0):
    target = Target(cpu, wave_size)
    is_wmma = re.fullmatch(r"wmma\.\w+\.16x16x16\..*|swmmac\.\w+\.16x16x32\..*|.*\.iu4", name)
    all_overloads = [matrix_overloads(name, target)] if is_wmma else lookup(OVERLOADS, name, [""])
    count = len(intrinsics.find(f"amdgcn.{name}").immediates)
    all_constants = lookup(CONSTANTS, name, ["0 " * count, "1 " * count] if count else [""])
    for index in range(max(len(all_overloads), len(all_constants))):
        overloads, constants = all_overloads[index % len(all_overloads)], all_constants[index % len(all_constants)]
        yield Sample(name, overloads.split(), constants.split() + ["0"] * (count - len(constants.split())), target)


def options(target):
    return {"mcpu": target.name, "mattr": f"+wavefrontsize{target.wave_size}" if target.has("wave32") else None}


def peer_code(sample):
    """llc's object, or None. It crashes or hangs on much that a processor lacks, and calls what it does not know."""
    settings = options(sample.target)
    command = ["llc-22", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={settings['mcpu']}", f"-mattr={settings['mattr'] or ''}"]
    command += ["-filetype=obj", "-disable-symbolication"]
    try:
        done = subprocess.run(command, input=sample.text().encode(), capture_output=True, timeout=5)
    except subprocess.TimeoutExpired:
        return None
    return done.stdout if done.returncode == 0 and sample.callee[1:].encode() not in done.stdout else None

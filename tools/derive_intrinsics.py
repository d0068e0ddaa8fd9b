"""Write the rows of src/gfxc/ir/intrinsics.tbl from LLVM 23's shared library.

usage: python tools/derive_intrinsics.py path/to/libLLVM-23.so
"""

import ctypes as c
import sys
from pathlib import Path

TABLE = Path(__file__).resolve().parent.parent / "src/gfxc/ir/intrinsics.tbl"
# Other machines' run-time support, and graphics
LEFT_OUT = tuple(
    """aarch64. adjust. alloc. allow. amdgcn.image. asan. call. callbr. clear_cache codeview. cond.loop coro. dbg. eh.
    experimental.deoptimize experimental.gc. experimental.guard experimental.patchpoint experimental.stackmap
    experimental.vp. gc hwasan. icall. init. instrprof. local loop objc. pcmarker preserve. protected. ptrauth. public.
    reloc. seh. set.loop. start.loop. stackguard stackprotector structured. swift. test. type. vp. xray.""".split()
)
CONCRETE = {0: "void", 1: "...", 3: "token", 4: "metadata", 5: "f16", 6: "bf16", 7: "f32", 8: "f64", 9: "f128"}
INTEGER, VECTOR, POINTER, STRUCT, OVERLOAD = 10, 11, 12, 13, 19
SAME, FRACTION, SAME_SHAPE, ELEMENT, POINTERS = 20, 23, 24, 25, 29
READ_BITS = 0x5555_5555


class Descriptor(c.Structure):
    _fields_ = [("kind", c.c_uint), ("info", c.c_uint), ("padding", c.c_uint)]


class SmallVector(c.Structure):
    _fields_ = [("data", c.c_void_p), ("size", c.c_uint), ("capacity", c.c_uint)]


class StringRef(c.Structure):
    _fields_ = [("data", c.c_void_p), ("size", c.c_size_t)]


class Library:
    def __init__(self, path: str) -> None:
        self.llvm = c.CDLL(path)
        self.context = self.pointer("ContextCreate")
        self.module = self.pointer("ModuleCreateWithNameInContext", b"", self.context)

    def pointer(self, name: str, *arguments: object) -> c.c_void_p:
        function = getattr(self.llvm, "LLVM" + name)
        function.restype = c.c_void_p
        return c.c_void_p(function(*arguments))

    def name(self, number: int) -> str:
        function = self.llvm["_ZN4llvm9Intrinsic11getBaseNameEj"]
        function.restype = StringRef
        name = function(number)
        return c.string_at(name.data, name.size).decode().removeprefix("llvm.")

    def descriptors(self, number: int) -> list[Descriptor]:
        room = (Descriptor * 256)()
        vector = SmallVector(c.addressof(room), 0, len(room))
        function = "_ZN4llvm9Intrinsic28getIntrinsicInfoTableEntriesEjRNS_15SmallVectorImplINS0_13IITDescriptorEEE"
        self.llvm[function](c.create_string_buffer(64), number, c.byref(vector))
        return list(room[: vector.size])

    def declaration(self, number: int, overloads: list[str]) -> c.c_void_p:
        """An instance to read attributes from."""
        samples = []
        for overload in overloads:
            if overload.startswith("ptr"):
                sample = self.pointer("PointerTypeInContext", self.context, 0)
            else:
                sample = self.pointer(
                    "FloatTypeInContext" if "float" in overload else "Int32TypeInContext", self.context
                )
            samples.append(self.pointer("VectorType", sample, 840) if "vector" in overload else sample)
        array = (c.c_void_p * len(samples))(*samples)
        return self.pointer("GetIntrinsicDeclaration", self.module, number, array, c.c_size_t(len(samples)))

    def attribute(self, function: c.c_void_p, index: int, name: str) -> int | None:
        kind = self.llvm.LLVMGetEnumAttributeKindForName(name.encode(), c.c_size_t(len(name)))
        found = self.pointer("GetEnumAttributeAtIndex", function, index, kind)
        return self.llvm.LLVMGetEnumAttributeValue(found) if found else None


def pattern(rest: list[Descriptor], overloads: list[str]) -> str:
    first = rest.pop(0)
    kind, info = first.kind, first.info
    if kind in CONCRETE:
        return CONCRETE[kind]
    if kind in (INTEGER, POINTER):
        return f"i{info}" if kind == INTEGER else f"p{info}"
    if kind == VECTOR:
        return f"v{info}{pattern(rest, overloads)}"
    if kind == STRUCT:
        return "{" + ",".join(pattern(rest, overloads) for _ in range(info)) + "}"
    if kind in (OVERLOAD, POINTERS):
        element = ("any", "int", "float", "ptr")[info >> 8 & 15]
        overloads.append("ptr-vector" if kind == POINTERS else element + ("", "-vector", "-scalar")[info >> 12])
        return overloads[-1]
    if kind == SAME_SHAPE:
        return f"${info}*{pattern(rest, overloads)}"
    return f"${info & 31}" + {SAME: "", ELEMENT: ".element", FRACTION: f"/{info >> 16}"}[kind]


def row(library: Library, number: int) -> str:
    rest = library.descriptors(number)
    overloads: list[str] = []
    patterns = []
    while rest:
        patterns.append(pattern(rest, overloads))
    function = library.declaration(number, overloads)
    for index in range(1, len(patterns)):
        if library.attribute(function, index, "immarg") is not None:
            patterns[index] += "!"
    memory = library.attribute(function, -1, "memory")
    traits = ""
    if memory is not None and library.attribute(function, -1, "willreturn") is not None:
        traits = "n" if memory == 0 else "r" if memory & ~READ_BITS == 0 else ""
    for letter, name in (("c", "convergent"), ("s", "speculatable")):
        if library.attribute(function, -1, name) is not None:
            traits += letter
    return " ".join([library.name(number), traits or "-", *patterns])


def main() -> None:
    library = Library(sys.argv[1])
    rows = []
    number = 1
    while not library.name(number).startswith("arm."):  # the target after amdgcn
        if not library.name(number).startswith(LEFT_OUT):
            rows.append(row(library, number))
        number += 1
    kept = TABLE.read_text().partition("# Derived\n")
    TABLE.write_text(kept[0] + kept[1] + "\n".join(sorted(rows)) + "\n")


if __name__ == "__main__":
    main()

"""The keywords of IR text, for the parser and the printer."""

from typing import Final

from gfxc.ir import opcodes as ir


def _numbered(names: list[str], first: int = 0) -> dict[str, int]:
    return {name: first + index for index, name in enumerate(names)}


# In the order of their numbers, from ADD
OPCODE_NAMES: Final = (
    "add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem fneg trunc zext sext fptrunc "
    "fpext fptoui fptosi uitofp sitofp ptrtoint inttoptr bitcast addrspacecast icmp fcmp select freeze extractelement "
    "insertelement shufflevector extractvalue insertvalue getelementptr phi alloca load store atomicrmw cmpxchg fence "
    "call va_arg br switch ret unreachable"
).split()
INT_PREDICATE_NAMES: Final = "eq ne ugt uge ult ule sgt sge slt sle".split()
FLOAT_PREDICATE_NAMES: Final = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true".split()
ORDERING_NAMES: Final = "not_atomic unordered monotonic acquire release acq_rel seq_cst".split()
RMW_NAMES: Final = (
    "xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin uinc_wrap udec_wrap usub_cond usub_sat "
    "fmaximum fminimum"
).split()
_SCOPE_NAMES: Final = ["", "agent", "cluster", "workgroup", "wavefront", "singlethread"]


def opcode_name(op: int) -> str:
    return OPCODE_NAMES[op - ir.ADD]


def mask_names(mask: int, names: dict[str, int]) -> list[str]:
    found: list[str] = []
    for name, bits in names.items():
        if mask & bits == bits:
            found.append(name)
            mask &= ~bits
    return found


def scope_name(scope: int) -> str:
    name = _SCOPE_NAMES[scope & ~ir.ONE_ADDRESS_SPACE]
    if scope & ir.ONE_ADDRESS_SPACE:
        return name + "-one-as" if name else "one-as"
    return name


OPCODES: Final = _numbered(OPCODE_NAMES, ir.ADD) | {"ptrtoaddr": ir.PTRTOINT}
INT_PREDICATES: Final = _numbered(INT_PREDICATE_NAMES)
FLOAT_PREDICATES: Final = _numbered(FLOAT_PREDICATE_NAMES)
ORDERINGS: Final = _numbered(ORDERING_NAMES[1:], ir.UNORDERED)
RMW_OPERATIONS: Final = _numbered(RMW_NAMES)
SCOPES: Final = {
    scope_name(scope | form): scope | form for scope in range(len(_SCOPE_NAMES)) for form in (0, ir.ONE_ADDRESS_SPACE)
}

# In the order that LLVM prints them
FLAGS: Final = {
    "fast": ir.FAST, "reassoc": ir.REASSOC, "nnan": ir.NNAN, "ninf": ir.NINF, "nsz": ir.NSZ, "arcp": ir.ARCP,
    "contract": ir.CONTRACT, "afn": ir.AFN, "inbounds": ir.INBOUNDS | ir.NUSW, "nusw": ir.NUSW, "nuw": ir.NUW,
    "nsw": ir.NSW, "exact": ir.EXACT, "disjoint": ir.DISJOINT, "nneg": ir.NNEG, "samesign": ir.SAMESIGN,
    "weak": ir.WEAK, "volatile": ir.VOLATILE,
}  # fmt: skip
FLOAT_CLASSES: Final = {
    "all": 0x3FF, "nan": 3, "snan": 1, "qnan": 2, "inf": 0x204, "ninf": 4, "pinf": 0x200, "zero": 0x60, "nzero": 0x20,
    "pzero": 0x40, "sub": 0x90, "nsub": 0x10, "psub": 0x80, "norm": 0x108, "nnorm": 8, "pnorm": 0x100,
}  # fmt: skip
TAIL_KINDS: Final = {"tail": ir.TAIL, "musttail": ir.MUSTTAIL, "notail": ir.NOTAIL}

CONVENTIONS: Final = {
    0: "", 8: "fastcc", 9: "coldcc", 14: "preserve_mostcc", 15: "preserve_allcc", 18: "tailcc", 75: "spir_func",
    76: "spir_kernel", 87: "amdgpu_vs", 88: "amdgpu_gs", 89: "amdgpu_ps", 90: "amdgpu_cs", 91: "amdgpu_kernel",
    93: "amdgpu_hs", 95: "amdgpu_ls", 96: "amdgpu_es", 100: "amdgpu_gfx", 104: "amdgpu_cs_chain",
    105: "amdgpu_cs_chain_preserve", 124: "amdgpu_gfx_whole_wave",
}  # fmt: skip


def convention_name(number: int) -> str:
    return CONVENTIONS.get(number, f"cc{number}")


# By their numbers in bitcode, from 1
ATTRIBUTE_NAMES: Final = (
    "align alwaysinline byval inlinehint inreg minsize naked nest noalias nobuiltin nocapture noduplicate "
    "noimplicitfloat noinline nonlazybind noredzone noreturn nounwind optsize readnone readonly returned "
    "returns_twice signext alignstack ssp sspreq sspstrong sret sanitize_address sanitize_thread sanitize_memory "
    "uwtable zeroext builtin cold optnone inalloca nonnull jumptable dereferenceable dereferenceable_or_null "
    "convergent safestack argmemonly swiftself swifterror norecurse inaccessiblememonly inaccessiblemem_or_argmemonly "
    "allocsize writeonly speculatable strictfp sanitize_hwaddress nocf_check optforfuzzing shadowcallstack "
    "speculative_load_hardening immarg willreturn nofree nosync sanitize_memtag preallocated nomerge "
    "null_pointer_is_valid noundef byref mustprogress nocallback hot noprofile vscale_range swiftasync "
    "nosanitize_coverage elementtype disable_sanitizer_instrumentation nosanitize_bounds allocalign allocptr "
    "allockind presplitcoroutine fn_ret_thunk_extern skipprofile memory nofpclass optdebug writable "
    "coro_only_destroy_when_complete dead_on_unwind range sanitize_numerical_stability initializes hybrid_patchable "
    "sanitize_realtime sanitize_realtime_blocking coro_elide_safe noext nodivergencesource sanitize_type captures "
    "dead_on_return sanitize_alloc_token nocreateundeforpoison denormal_fpenv nooutline flatten noipa"
).split()
ATTRIBUTES: Final = _numbered(ATTRIBUTE_NAMES, 1)
TYPE_ATTRIBUTES: Final = ("byval", "byref", "sret", "elementtype", "inalloca", "preallocated")

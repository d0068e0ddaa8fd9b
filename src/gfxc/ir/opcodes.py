"""The numbers in IR values: opcodes with their operands, flags, predicates and atomic operations."""

from typing import Final

# Constants. A constant expression is an instruction's opcode on a value with no block.
CONST_INT: Final = 0  # imm: the value, unsigned; also a null pointer, which is 0 in every space
CONST_FLOAT: Final = 1  # imm: the bit pattern
CONST_ZERO: Final = 2  # zeroinitializer of a vector, array or struct; token none
CONST_AGGREGATE: Final = 3  # args: the elements of a vector (a splat is written out), array or struct
CONST_BYTES: Final = 4  # a c"..." array; name holds the bytes as Latin-1
UNDEF: Final = 5
POISON: Final = 6
GLOBAL_VARIABLE: Final = 7  # a GlobalVariable
FUNCTION_ADDRESS: Final = 8  # a Function
ALIAS: Final = 9  # a GlobalVariable whose initializer is the aliasee
INLINE_ASM: Final = 10  # an InlineAsm
METADATA_VALUE: Final = 11  # metadata[""]: the node
ARGUMENT: Final = 12  # an Argument; imm: its index

# Instructions
ADD: Final = 13
SUB: Final = 14
MUL: Final = 15
UDIV: Final = 16
SDIV: Final = 17
UREM: Final = 18
SREM: Final = 19
SHL: Final = 20
LSHR: Final = 21
ASHR: Final = 22
AND: Final = 23
OR: Final = 24
XOR: Final = 25
FADD: Final = 26
FSUB: Final = 27
FMUL: Final = 28
FDIV: Final = 29
FREM: Final = 30
FNEG: Final = 31
TRUNC: Final = 32
ZEXT: Final = 33
SEXT: Final = 34
FPTRUNC: Final = 35
FPEXT: Final = 36
FPTOUI: Final = 37
FPTOSI: Final = 38
UITOFP: Final = 39
SITOFP: Final = 40
PTRTOINT: Final = 41  # also ptrtoaddr
INTTOPTR: Final = 42
BITCAST: Final = 43
ADDRSPACECAST: Final = 44
ICMP: Final = 45  # imm: the predicate
FCMP: Final = 46  # imm: the predicate
SELECT: Final = 47
FREEZE: Final = 48
EXTRACTELEMENT: Final = 49  # args: vector, index
INSERTELEMENT: Final = 50  # args: vector, element, index
SHUFFLEVECTOR: Final = 51  # args: the two vectors; indices: the mask, with -1 for poison
EXTRACTVALUE: Final = 52  # args: aggregate; indices
INSERTVALUE: Final = 53  # args: aggregate, member; indices
GEP: Final = 54  # args: base, then indices; item_type: the source element type
PHI: Final = 55  # args and blocks: the incoming values and their predecessors, pairwise
ALLOCA: Final = 56  # args: the count (i32 1 if none is written); item_type; align
LOAD: Final = 57  # args: pointer; align, ordering, scope
STORE: Final = 58  # args: value, pointer; align, ordering, scope
ATOMICRMW: Final = 59  # args: pointer, value; imm: the operation; align, ordering, scope
CMPXCHG: Final = 60  # args: pointer, expected, new; imm: the failure ordering; align, ordering, scope
FENCE: Final = 61  # ordering, scope
CALL: Final = 62  # a Call; args: the arguments, then the callee; item_type: the signature, if it is variadic
VA_ARG: Final = 63

# Terminators
BR: Final = 64  # blocks: the target; or args: the condition, and blocks: if true, if false
SWITCH: Final = 65  # args: the selector, then the case values; blocks: the default, then the cases' targets
RET: Final = 66  # args: the result, if any
UNREACHABLE: Final = 67

# Flags
NUW: Final = 1 << 0
NSW: Final = 1 << 1
EXACT: Final = 1 << 2
DISJOINT: Final = 1 << 3
NNEG: Final = 1 << 4
SAMESIGN: Final = 1 << 5
INBOUNDS: Final = 1 << 6  # implies NUSW, which is set with it
NUSW: Final = 1 << 7
VOLATILE: Final = 1 << 8
WEAK: Final = 1 << 9
TAIL: Final = 1 << 10
MUSTTAIL: Final = 1 << 11
NOTAIL: Final = 1 << 12
NNAN: Final = 1 << 13
NINF: Final = 1 << 14
NSZ: Final = 1 << 15
ARCP: Final = 1 << 16
CONTRACT: Final = 1 << 17
AFN: Final = 1 << 18
REASSOC: Final = 1 << 19
FAST: Final = NNAN | NINF | NSZ | ARCP | CONTRACT | AFN | REASSOC

# Integer predicates
EQ: Final = 0
NE: Final = 1
UGT: Final = 2
UGE: Final = 3
ULT: Final = 4
ULE: Final = 5
SGT: Final = 6
SGE: Final = 7
SLT: Final = 8
SLE: Final = 9

# Float predicates, numbered as in LLVM: the bits mean equal, greater, less and unordered.
F_FALSE: Final = 0
F_OEQ: Final = 1
F_OGT: Final = 2
F_OGE: Final = 3
F_OLT: Final = 4
F_OLE: Final = 5
F_ONE: Final = 6
F_ORD: Final = 7
F_UNO: Final = 8
F_UEQ: Final = 9
F_UGT: Final = 10
F_UGE: Final = 11
F_ULT: Final = 12
F_ULE: Final = 13
F_UNE: Final = 14
F_TRUE: Final = 15

# Orderings
NOT_ATOMIC: Final = 0
UNORDERED: Final = 1
MONOTONIC: Final = 2
ACQUIRE: Final = 3
RELEASE: Final = 4
ACQ_REL: Final = 5
SEQ_CST: Final = 6

# Scopes, from the widest
SYSTEM: Final = 0
AGENT: Final = 1
CLUSTER: Final = 2
WORKGROUP: Final = 3
WAVEFRONT: Final = 4
SINGLETHREAD: Final = 5
ONE_ADDRESS_SPACE: Final = 8  # added to a scope for its "one-as" form

# Operations of atomicrmw
RMW_XCHG: Final = 0
RMW_ADD: Final = 1
RMW_SUB: Final = 2
RMW_AND: Final = 3
RMW_NAND: Final = 4
RMW_OR: Final = 5
RMW_XOR: Final = 6
RMW_MAX: Final = 7
RMW_MIN: Final = 8
RMW_UMAX: Final = 9
RMW_UMIN: Final = 10
RMW_FADD: Final = 11
RMW_FSUB: Final = 12
RMW_FMAX: Final = 13
RMW_FMIN: Final = 14
RMW_UINC_WRAP: Final = 15
RMW_UDEC_WRAP: Final = 16
RMW_USUB_COND: Final = 17
RMW_USUB_SAT: Final = 18
RMW_FMAXIMUM: Final = 19
RMW_FMINIMUM: Final = 20

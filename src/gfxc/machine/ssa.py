"""Machine code in SSA form.

Every value is one dword. An instruction on a register tuple names the dwords one by one, and the allocator
makes them neighbours, so there is nothing to split or join and liveness is exact.

Blocks have two sets of edges. The logical ones are those that a lane follows, and VGPRs live along them.
The linear ones are those that the wave follows, and SGPRs live along them.
"""

from __future__ import annotations

from typing import Final

from gfxc.machine.inst import Dpp, Sdwa, Symbol
from gfxc.target import registers
from gfxc.target.op import B64, CALL, EARLY_CLOBBER, PSEUDO, TAKES_SGPR, Op, Slot
from gfxc.target.processors import Target

# Temp.file. The allocator places the first four; bit 0 tells per-lane from per-wave.
SGPR: Final = 0
VGPR: Final = 1
SGPR_SLOT: Final = 2
VGPR_SLOT: Final = 3
CONSTANT: Final = 4
UNDEFINED: Final = 5
PHYSICAL: Final = 6  # a scalar register that the allocator leaves alone, such as EXEC

ALL_ONES: Final = 0xFFFFFFFF
SIGN: Final = 0x80000000

# Node.kind. `select` gives the generic ones, from ADD to MASK_TEST, an instruction.
MACHINE: Final = 0
ADD: Final = 1
MUL: Final = 2
MUL_HIGH_U: Final = 3
MUL_HIGH_S: Final = 4
AND: Final = 5
OR: Final = 6
XOR: Final = 7
SMIN: Final = 8
SMAX: Final = 9
UMIN: Final = 10
UMAX: Final = 11  # the kinds from ADD to here commute
SUB: Final = 12
SHL: Final = 13
LSHR: Final = 14
ASHR: Final = 15
FIELD_U: Final = 16  # imm: offset | width << 16
FIELD_S: Final = 17
ALIGN: Final = 18  # high, low, shift
PERMUTE: Final = 19  # high, low; imm: v_perm's selector, in which ANY_BYTE may stand
SCALAR_ADD: Final = 20  # many dwords: those of x, then those of y
SCALAR_SUB: Final = 21
SELECT: Final = 22  # the true dwords, the false dwords, the mask
COMPARE: Final = 23  # imm: the IR's predicate | one of the COMPARE_ types
MASK_AND: Final = 24
MASK_OR: Final = 25
MASK_XOR: Final = 26
MASK_AND_NOT: Final = 27
MASK_NOT: Final = 28
MASK_TEST: Final = 29  # sets SCC if an active lane's bit is set
# These have their instruction; the kind is there for patterns.
FADD: Final = 30
FSUB: Final = 31
FMUL: Final = 32
FMIN: Final = 33
FMAX: Final = 34
MOVE: Final = 35  # of a constant, so it can be repeated rather than spilled
# Pseudo instructions
START: Final = 36  # defines what is in registers at entry
COPY: Final = 37  # all at once, from args to defs
PHI: Final = 38  # stands in Temp.node only
EDGE: Final = 39  # passes args to the phis `targets`
SYMBOL: Final = 40  # a symbol's address
KIND_NAMES: Final = """machine add mul mul_high_u mul_high_s and or xor smin smax umin umax sub shl lshr ashr field_u
    field_s align permute scalar_add scalar_sub select compare mask_and mask_or mask_xor mask_and_not mask_not mask_test
    fadd fsub fmul fmin fmax move start copy phi edge symbol""".split()

COMPARE_I32: Final = 0x00
COMPARE_I64: Final = 0x10
COMPARE_I16: Final = 0x20
COMPARE_F16: Final = 0x30
COMPARE_F32: Final = 0x40
COMPARE_F64: Final = 0x50

ZERO_BYTE: Final = 0x0C
ANY_BYTE: Final = 0x0E

# Node.flags
GLUED: Final = 1  # the next node follows directly: they pass SCC or a fixed register
KEEP: Final = 2  # has an effect besides its results
BARRIER: Final = 4  # nothing moves across it
ORDERED: Final = 8  # no memory access, and no other such node, moves across it
CONTRACT: Final = 16
TO_EXEC: Final = 32  # its result goes to EXEC, and it has no defs
SEALED: Final = 64  # its modifiers are spoken for, so nothing is folded into it
TUPLE: Final = 1 << 10  # a COPY whose results are neighbours
RELOAD: Final = 1 << 11  # a COPY from VGPR slots
APART: Final = 1 << 12  # a COPY whose result must not share its source's web

NO_OP: Final = Op(4094, "pseudo", PSEUDO, 0, [], [])
CALL_OP: Final = Op(4093, "call", PSEUDO, CALL, [], [Slot(B64, 2, TAKES_SGPR)])
NO_TEMPS: Final[list[Temp]] = []
NO_INTS: Final[list[int]] = []


class Temp:
    def __init__(self, id: int, file: int, value: int, node: Node) -> None:
        self.id = id
        self.file = file
        self.value = value  # a constant's bits; else the register that it must have, or NONE
        self.node = node
        self.zeros = 0  # the bits known to be zero
        self.signs = 1  # how many top bits are known to be equal
        self.agrees = False  # a mask with the same bit for every active lane
        self.uses = 0
        self.remaining = 0  # the scheduler's: uses that are not placed yet
        self.seen_in = 0  # the last of `Routine.sweeps` to find it live


class Access:
    """What a memory instruction touches."""

    def __init__(self, space: int, root: int, size: int, align: int) -> None:
        self.space = space
        self.root = root  # above 0: an object that no other root of 0 or more overlaps; -1: anything
        self.size = size
        self.align = align
        self.offset = 0  # from the address operands
        self.address_dwords = 0  # how many args those are; 0 for an access that must keep its size
        self.invariant = False  # nothing writes it while the kernel runs
        self.readable_end = -SIGN  # the offset up to which a wider load is safe


class Node:
    def __init__(self, kind: int, op: Op, args: list[Temp], imm: int, block: Block) -> None:
        self.kind = kind
        self.op = op
        self.args = args
        self.defs = NO_TEMPS
        self.widths = NO_INTS  # dwords in each source, if any has several; args past the last source are implicit
        self.imm = imm
        self.block = block
        self.flags = 0
        # As in Inst.
        self.bits = 0
        self.neg = 0
        self.abs = 0
        self.op_sel = 0
        self.op_sel_hi = 0
        self.neg_hi = 0
        self.position = 0
        self.sdwa: Sdwa | None = None
        self.dpp: Dpp | None = None
        self.symbol: Symbol | None = None
        self.access: Access | None = None
        self.targets = NO_TEMPS
        self.clobbers = NO_INTS  # of a call
        self.index = 0  # any pass's own

    def twin(self, block: Block) -> Node:
        """The same ALU instruction, with no results yet."""
        node = Node(self.kind, self.op, self.args.copy(), self.imm, block)
        node.widths, node.bits, node.sdwa, node.position = self.widths, self.bits, self.sdwa, self.position
        node.neg, node.abs, node.neg_hi = self.neg, self.abs, self.neg_hi
        node.op_sel, node.op_sel_hi = self.op_sel, self.op_sel_hi
        return node

    def source_widths(self) -> list[int]:
        return self.widths if self.widths else _SINGLES[min(len(self.args), len(self.op.srcs))]


class Assembly(Node):
    """A statement of inline assembly. It has an Op of its own, with a slot for each operand in registers."""

    def __init__(self, op: Op, number: int, block: Block) -> None:
        super().__init__(MACHINE, op, [], number, block)
        self.defs = []
        self.widths = []
        self.outputs: list[list[Temp]] = []  # `defs`, by operand
        self.ties: list[list[Temp]] = []  # by source: the output that shares its registers, or nothing


_SINGLES: Final = [[1] * count for count in range(8)]


class Block:
    """`nodes` ends with an EDGE for VGPR phis, the scalar code that changes EXEC, and an EDGE for SGPR phis."""

    def __init__(self, index: int) -> None:
        self.index = index
        self.phis: list[Temp] = []
        self.nodes: list[Node] = []
        self.tail: list[Node] = []  # the part from the first EDGE on, until `dead_code` joins it to `nodes`
        self.logical_predecessors: list[Block] = []
        self.linear_predecessors: list[Block] = []
        self.branch = ""  # the conditional branch to `taken`
        self.taken: Block | None = None
        self.next: Block | None = None
        self.scope_end = index  # its values are valid in the blocks from here to there
        self.loop_depth = 0
        self.preheader: Block | None = None  # of the innermost loop
        self.live_in: list[Temp] = []
        self.live_out: list[Temp] = []


NOWHERE: Final = Block(-1)
NO_NODE: Final = Node(MACHINE, NO_OP, NO_TEMPS, 0, NOWHERE)


class Routine:
    """A function or a kernel."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.blocks: list[Block] = []
        self.temps: list[Temp] = []  # by id
        self.constants: dict[int, Temp] = {}
        self.physicals: dict[int, Temp] = {}
        self.undefined = self.temp(UNDEFINED, NO_NODE)
        self.absent = self.physical(registers.NONE)
        self.exec = [self.physical(registers.EXEC + half) for half in range(target.mask_dwords)]
        self.frame_base = self.absent  # a kernel's frame starts at 0
        self.scratch_resource = [self.temp(PHYSICAL, NO_NODE, number) for number in range(4)]  # a kernel's may move
        self.frame_size = 0  # bytes per lane, without the spills
        self.highest_offsets = [0] * PSEUDO  # that each memory unit's field holds
        self.has_flat_offsets_to_add = False
        self.sweeps = 0
        self.is_kernel = False
        self.has_whole_wave_code = False  # so the active lanes change within blocks
        self.moves_lanes = False  # it has DPP moves
        self.moves_stack = False  # it calls, or has dynamic allocas
        self.named_registers: set[int] = set()  # by inline assembly

    def temp(self, file: int, node: Node, value: int = registers.NONE) -> Temp:
        made = Temp(len(self.temps), file, value, node)
        self.temps.append(made)
        return made

    def release(self) -> None:
        """Breaks all cycles, so that the code is freed without the collector."""
        for temp in self.temps:
            temp.node = NO_NODE
        for block in self.blocks:
            block.nodes = block.tail = []
            block.logical_predecessors = block.linear_predecessors = []
            block.taken = block.next = None

    def physical(self, register: int) -> Temp:
        known = self.physicals.get(register)
        if known is None:
            known = self.physicals[register] = self.temp(PHYSICAL, NO_NODE, register)
        return known

    def physical_pair(self, register: int) -> list[Temp]:
        return [self.physical(register), self.physical(register + 1)]

    def constant(self, bits: int) -> Temp:
        bits &= ALL_ONES
        known = self.constants.get(bits)
        if known is None:
            known = self.constants[bits] = self.temp(CONSTANT, NO_NODE, bits)
            known.zeros = bits ^ ALL_ONES
            known.signs = 32 - bit_length(known.zeros if bits & SIGN else bits)
            known.agrees = True
        return known

    def define(self, node: Node, file: int, count: int) -> list[Temp]:
        node.defs = [self.temp(file, node) for _ in range(count)]
        return node.defs


def bit_length(value: int) -> int:
    """int.bit_length for a dword, which mypyc would call through the interpreter."""
    length = 0
    step = 16
    while step:
        if value >> step:
            value >>= step
            length += step
        step >>= 1
    return length + value


def trailing_ones(value: int) -> int:
    return bit_length(value & ~(value + 1))


def as_signed(dword: int) -> int:
    return dword - ((dword & SIGN) << 1)


def shifted_left(dword: int, count: int) -> int:
    """Without the wide intermediate that would leave mypyc's fast integers."""
    return (dword & ALL_ONES >> count) << count


def fits_unsigned(temp: Temp, bits: int) -> bool:
    return (temp.zeros ^ ALL_ONES) >> bits == 0


def operand_widths(op: Op, mask_dwords: int) -> list[int]:
    """For Node.widths."""
    for slot in op.srcs:
        if (slot.dwords or mask_dwords) > 1:
            return [each.dwords or mask_dwords for each in op.srcs]
    return NO_INTS


def is_constant(temp: Temp, bits: int) -> bool:
    return temp.file == CONSTANT and temp.value == bits


def any_vector(temps: list[Temp]) -> bool:
    for temp in temps:
        if temp.file == VGPR:
            return True
    return False


def same_temps(first: list[Temp], second: list[Temp]) -> bool:
    if len(first) != len(second):
        return False
    for index in range(len(first)):
        if first[index] is not second[index]:
            return False
    return True


def clobbers_early(node: Node, target: Target) -> bool:
    """Whether its results must not share registers with its sources."""
    if node.op.flags & EARLY_CLOBBER:
        return True
    return len(node.defs) > 2 and node.op.name.startswith("v_mad_") and target.has("mad64_overlap_bug")


def first_result_dwords(node: Node, mask_dwords: int) -> int:
    """`defs` holds the first result's dwords, then those of the carry or flag, if there is one."""
    return len(node.defs) - mask_dwords if len(node.op.dsts) > 1 else len(node.defs)

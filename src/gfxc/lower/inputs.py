"""What is in registers when a kernel or a function starts, beside its arguments."""

from __future__ import annotations

from typing import Final

from gfxc.binary import program as flags
from gfxc.binary.descriptor import input_sgpr
from gfxc.binary.program import Kernel
from gfxc.ir.values import Function
from gfxc.ir.workgroup import metadata_integers, workgroup_limits
from gfxc.lower.builder import Builder
from gfxc.lower.dwords import binary, field, limit, with_constant
from gfxc.lower.kernargs import kernarg_layout
from gfxc.machine.ssa import BARRIER, COPY, KEEP, NO_OP, OR, SGPR, SHL, START, VGPR, Node, Temp
from gfxc.target.registers import NONE, TTMP0

# With the flags of Kernel.inputs, these make up what a function needs from its caller.
KERNEL_NUMBER: Final = 1 << 15  # by which functions from LLVM find LDS variables
IMPLICIT_ARGUMENTS: Final = 1 << 16
WORKITEM_ID_X: Final = 1 << 17  # then y and z
WORKITEM_IDS: Final = 7 * WORKITEM_ID_X

# Where a function finds each: the first SGPR, and how many.
PASSED_IN: Final = {
    flags.DISPATCH_PTR: (4, 2),
    flags.QUEUE_PTR: (6, 2),
    IMPLICIT_ARGUMENTS: (8, 2),
    flags.DISPATCH_ID: (10, 2),
    flags.WORKGROUP_ID_X: (12, 1),
    flags.WORKGROUP_ID_Y: (13, 1),
    flags.WORKGROUP_ID_Z: (14, 1),
    KERNEL_NUMBER: (15, 1),
}
PACKED_IDS_VGPR: Final = 31
_ID_BITS: Final = 10


class Inputs:
    def __init__(self, b: Builder, function: Function) -> None:
        self.b = b
        self.is_kernel = function.is_kernel
        self.limits = list(workgroup_limits(function))
        self.kernargs = kernarg_layout(function, b.target)
        self.kernel_number = metadata_integers(function.attached("llvm.amdgcn.lds.kernel.id"))
        self.needed = 0
        self.known: dict[int, list[Temp]] = {}
        self.fixed: dict[int, list[Temp]] = {}  # a kernel's, whose places depend on which others it uses
        self.preloads: dict[int, list[Temp]] = {}  # by dword of the kernel's arguments: as it comes, and its copy
        self.reads_y_or_z = True  # without them, the hardware leaves x alone in a packed register
        self.start = Node(START, NO_OP, [], 0, b.block)
        self.start.defs = []
        self.copy = Node(COPY, NO_OP, [], 0, b.block)
        self.copy.defs = []

    def open(self) -> None:
        """Begin the builder's block, which is the entry."""
        self.start.flags = KEEP | BARRIER
        self.copy.flags = BARRIER
        for node in (self.start, self.copy):
            node.block = self.b.block
            self.b.nodes.append(node)

    def register(self, file: int, number: int) -> Temp:
        """The value that a register has at entry. Ask only once for each."""
        routine = self.b.routine
        fixed = routine.temp(file, self.start, number)
        self.start.defs.append(fixed)
        self.copy.args.append(fixed)
        self.copy.defs.append(routine.temp(file, self.copy))
        return self.copy.defs[-1]

    def scalar(self, flag: int) -> list[Temp]:
        self.needed |= flag
        if flag == KERNEL_NUMBER and self.is_kernel:
            return [self.b.constant(self.kernel_number[0]) if self.kernel_number else self.b.undefined]
        if self.is_in_ttmp(flag):
            return [self._id_from_ttmp(flag)]
        if flag not in self.known:
            first, count = PASSED_IN.get(flag, (NONE, 2))
            self.known[flag] = [self.register(SGPR, first + index) for index in range(count)]
            self.fixed[flag] = self.start.defs[-count:]
        return self.known[flag]

    def is_in_ttmp(self, flag: int) -> bool:
        return flags.WORKGROUP_ID_X <= flag <= flags.WORKGROUP_ID_Z and self.b.target.has("ids_in_ttmp")

    def preloaded(self, dword: int) -> Temp:
        if dword not in self.preloads:
            copy = self.register(SGPR, NONE)
            self.preloads[dword] = [self.start.defs[-1], copy]
        return self.preloads[dword][1]

    def _id_from_ttmp(self, flag: int) -> Temp:
        register = TTMP0 + (9 if flag == flags.WORKGROUP_ID_X else 7)
        whole = self.b.routine.physical(register)
        if flag == flags.WORKGROUP_ID_X:
            return whole
        return field(self.b, whole, 0 if flag == flags.WORKGROUP_ID_Y else 16, 16, False)

    def _vector(self, number: int) -> Temp:
        key = WORKITEM_ID_X + number
        if key not in self.known:
            self.known[key] = [self.register(VGPR, number)]
        return self.known[key][0]

    def workitem_id(self, axis: int) -> Temp:
        bits = (self.limits[axis] - 1).bit_length()
        if bits == 0:
            return self.b.zero
        self.needed |= WORKITEM_ID_X << axis
        if self.is_kernel and not (self.b.target.has("packed_ids") and self.reads_y_or_z):
            return limit(self._vector(axis), bits)
        return field(self.b, self._vector(0 if self.is_kernel else PACKED_IDS_VGPR), _ID_BITS * axis, bits, False)

    def packed_ids(self, wanted: int) -> Temp:
        """As a callee takes them."""
        if not self.is_kernel or self.b.target.has("packed_ids"):
            self.needed |= wanted
            return self._vector(0 if self.is_kernel else PACKED_IDS_VGPR)
        packed = self.b.zero
        for axis in range(3):
            if wanted & WORKITEM_ID_X << axis:
                packed = binary(self.b, OR, packed, with_constant(self.b, SHL, self.workitem_id(axis), _ID_BITS * axis))
        return packed

    def place(self, kernel: Kernel, extra: int) -> None:
        """Enable the inputs that outlived dead code, and those in `extra`, and give them their registers."""
        kernel.inputs = extra | flags.WORKGROUP_ID_X
        if self.b.target.has("ids_in_ttmp"):
            kernel.inputs |= self.needed & (flags.WORKGROUP_ID_Y | flags.WORKGROUP_ID_Z)
        for flag, temps in self.fixed.items():
            if temps[0].uses or temps[-1].uses:
                kernel.inputs |= flag
        kernel.preloaded_kernargs = max([0] + [dword + 1 for dword, temps in self.preloads.items() if temps[0].uses])
        if kernel.preloaded_kernargs:
            kernel.inputs |= flags.KERNARG_PTR
        for dword, temps in self.preloads.items():
            temps[0].value = input_sgpr(kernel, self.b.target, flags.PRIVATE_SEGMENT_SIZE) + dword
        for flag, temps in self.fixed.items():
            for index, temp in enumerate(temps):
                temp.value = input_sgpr(kernel, self.b.target, flag) + index
        kernel.workitem_ids = max((self.needed // WORKITEM_ID_X).bit_length(), 1)

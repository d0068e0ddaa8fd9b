"""A compiled module, as the writers of assembly and ELF take it."""

from __future__ import annotations

from typing import Final

from gfxc.binary.encode import EncodedFunction, encode_function
from gfxc.machine.inst import CodeBlock, Symbol
from gfxc.target.processors import Target

# Kernel.inputs: what the hardware puts in SGPRs at entry, in this order.
PRIVATE_SEGMENT_BUFFER: Final = 1 << 0
DISPATCH_PTR: Final = 1 << 1
QUEUE_PTR: Final = 1 << 2
KERNARG_PTR: Final = 1 << 3
DISPATCH_ID: Final = 1 << 4
FLAT_SCRATCH_INIT: Final = 1 << 5
PRIVATE_SEGMENT_SIZE: Final = 1 << 6
WORKGROUP_ID_X: Final = 1 << 7
WORKGROUP_ID_Y: Final = 1 << 8
WORKGROUP_ID_Z: Final = 1 << 9
WORKGROUP_INFO: Final = 1 << 10
SCRATCH_WAVE_OFFSET: Final = 1 << 11  # with architected scratch: enables it, and takes no register


class Definition:
    def __init__(self, name: str) -> None:
        self.name = name
        self.linkage = "external"  # as in IR
        self.visibility = "default"
        self.section = ""
        self.align = 4


class Usage:
    """What a function needs, its callees included."""

    def __init__(self) -> None:
        self.vgprs = 0
        self.agprs = 0
        self.sgprs = 0  # numbered ones, without VCC and the like
        self.uses_vcc = False
        self.uses_flat_scratch = False
        self.scratch = 0  # bytes per lane
        self.dynamic_stack = False
        self.vgpr_spills = 0
        self.sgpr_spills = 0
        # What the allocator was bound by, to explain the spills.
        self.vgpr_limit = 0
        self.sgpr_limit = 0
        self.least_waves = 1
        self.makes_calls = False


class Kernel:
    """What the descriptor and the metadata say, beyond Usage."""

    def __init__(self) -> None:
        self.inputs = 0
        self.preloaded_kernargs = 0  # dwords
        self.workitem_ids = 1  # how many of x, y and z
        self.min_workgroup_size = 1
        self.max_workgroup_size = 1024
        self.lds = 0
        self.kernarg_size = 0
        self.kernarg_align = 4
        self.denormals_f32 = 3  # the descriptor's field: 0 flushes, 3 keeps
        self.denormals_f16_f64 = 3
        self.ieee_mode = True
        self.dx10_clamp = True
        self.metadata: dict[str, object] = {}  # the entries that come from the IR alone, such as ".args"


class CompiledFunction(Definition):
    def __init__(self, name: str, blocks: list[CodeBlock], usage: Usage, kernel: Kernel | None) -> None:
        super().__init__(name)
        self.blocks = blocks
        self.usage = usage
        self.kernel = kernel
        self._encoded: EncodedFunction | None = None

    def encoded(self, target: Target) -> EncodedFunction:
        """The blocks must not change after this."""
        if self._encoded is None:
            self._encoded = encode_function(self.blocks, target)
        return self._encoded


class Data(Definition):
    def __init__(self, name: str, size: int) -> None:
        super().__init__(name)
        self.size = size
        self.content: bytes | None = None  # None is all zeros
        self.read_only = False
        self.relocations: list[tuple[int, Symbol]] = []  # by offset


class Alias(Definition):
    def __init__(self, name: str, aliasee: str, offset: int) -> None:
        super().__init__(name)
        self.aliasee = aliasee
        self.offset = offset


class Program:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.functions: list[CompiledFunction] = []
        self.data: list[Data] = []
        self.aliases: list[Alias] = []
        self.declarations: list[Definition] = []  # symbols that are used but not defined here
        self.printf_formats: list[str] = []
        self.assembly = ""  # the module's own text
        self.origins: dict[int, str] = {}  # places in the user's source, by Inst.position
        self.targets: dict[CompiledFunction, Target] = {}  # they may differ in wave size

    def target_of(self, function: CompiledFunction) -> Target:
        return self.targets.get(function, self.target)

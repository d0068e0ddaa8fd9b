"""Where a kernel's arguments lie, and what its metadata says about them and about how to launch it."""

from __future__ import annotations

from typing import Final

from gfxc.binary.program import QUEUE_PTR, Kernel
from gfxc.ir import types
from gfxc.ir.types import Type, align_up
from gfxc.ir.values import Argument, Function, Module
from gfxc.ir.workgroup import MAX_WORKGROUP_SIZE, flat_size_range, metadata_integers, required_size
from gfxc.target.processors import Target

_MAX_SEGMENT_SIZE: Final = 1 << 30
_HEADER_SIZE: Final = 36  # without HSA, the grid's dimensions come before the arguments
_IMPLICIT_SIZE: Final = 256
_NO_LIMIT: Final = 0xFFFFFFFF

# The implicit arguments, by offset: size, kind and the attribute that leaves it out.
_HIDDEN: Final = [
    (0, 4, "hidden_block_count_x", ""),
    (4, 4, "hidden_block_count_y", ""),
    (8, 4, "hidden_block_count_z", ""),
    (12, 2, "hidden_group_size_x", ""),
    (14, 2, "hidden_group_size_y", ""),
    (16, 2, "hidden_group_size_z", ""),
    (18, 2, "hidden_remainder_x", ""),
    (20, 2, "hidden_remainder_y", ""),
    (22, 2, "hidden_remainder_z", ""),
    (40, 8, "hidden_global_offset_x", ""),
    (48, 8, "hidden_global_offset_y", ""),
    (56, 8, "hidden_global_offset_z", ""),
    (64, 2, "hidden_grid_dims", ""),
    (72, 8, "hidden_printf_buffer", ""),
    (80, 8, "hidden_hostcall_buffer", "amdgpu-no-hostcall-ptr"),
    (88, 8, "hidden_multigrid_sync_arg", "amdgpu-no-multigrid-sync-arg"),
    (96, 8, "hidden_heap_v1", "amdgpu-no-heap-ptr"),
    (104, 8, "hidden_default_queue", "amdgpu-no-default-queue"),
    (112, 8, "hidden_completion_action", "amdgpu-no-completion-action"),
    (120, 4, "hidden_dynamic_lds_size", ""),
    (192, 4, "hidden_private_base", ""),
    (196, 4, "hidden_shared_base", ""),
    (200, 8, "hidden_queue_ptr", ""),
]

_SPACE_NAMES: Final = ["generic", "global", "region", "local", "constant", "private"]
_OPAQUE_KINDS: Final = {"sampler_t": "sampler", "queue_t": "queue"}
_SCALAR_NAMES: Final = {"i8": "char", "i16": "short", "i32": "int", "i64": "long"}


class KernargLayout:
    """Offsets count from the start of the kernarg segment."""

    def __init__(self) -> None:
        self.offsets: list[int] = []  # of each argument; what a byref argument points to lies there itself
        self.explicit_size = 0  # where the last one ends
        self.implicit_offset = 0
        self.align = 4


def kernarg_layout(function: Function, target: Target) -> KernargLayout:
    layout = KernargLayout()
    start = 0 if target.is_hsa else _HEADER_SIZE
    end = 0
    for argument in function.arguments:
        type = _stored_type(argument)
        stated = argument.attributes.get("align") if argument.attributes.has("byref") else ""
        align = int(stated) if stated else type.align
        end = align_up(end, align)
        layout.offsets.append(start + end)
        layout.align = max(layout.align, align)
        end += type.size
    layout.explicit_size = start + end
    layout.implicit_offset = start + align_up(end, 8 if target.is_hsa else 4)
    return layout


def _stored_type(argument: Argument) -> Type:
    pointee = argument.attributes.type
    return pointee if pointee is not None and argument.attributes.has("byref") else argument.type


def describe_kernel(
    kernel: Kernel,
    function: Function,
    module: Module,
    layout: KernargLayout,
    target: Target,
    uses_implicit_args: bool,
    uses_dynamic_lds: bool,
) -> None:
    """Fill in what `kernel` takes from the IR alone. Its `inputs` should be known."""
    if layout.explicit_size > _MAX_SEGMENT_SIZE:
        raise module.error(function.position, f"a kernel's arguments can take at most {_MAX_SEGMENT_SIZE} bytes")
    if len(metadata_integers(function.attached("reqd_work_group_size"))) == 3 and not required_size(function):
        message = f"reqd_work_group_size must make 1 to {MAX_WORKGROUP_SIZE} work-items"
        raise module.error(function.position, message)
    kernel.min_workgroup_size, kernel.max_workgroup_size = flat_size_range(function)
    kernel.kernarg_size = align_up(layout.explicit_size, 4)
    kernel.kernarg_align = layout.align
    arguments = [_describe_argument(function, index, offset) for index, offset in enumerate(layout.offsets)]
    if uses_implicit_args:
        kernel.kernarg_size = layout.implicit_offset + _IMPLICIT_SIZE
        kernel.kernarg_align = max(layout.align, 8)
        unused = _unused_hidden(kernel, function, module, target, uses_dynamic_lds)
        for offset, size, kind, unless in _HIDDEN:
            if kind not in unused and not (unless and function.attributes.has(unless)):
                arguments.append({".offset": layout.implicit_offset + offset, ".size": size, ".value_kind": kind})
    kernel.metadata[".args"] = arguments
    _describe_launch(kernel.metadata, function)
    _describe_language(kernel.metadata, function, module)


def _unused_hidden(
    kernel: Kernel, function: Function, module: Module, target: Target, uses_dynamic_lds: bool
) -> list[str]:
    unused: list[str] = []
    if "llvm.printf.fmts" not in module.named_metadata:
        unused.append("hidden_printf_buffer")
    if not uses_dynamic_lds:
        unused.append("hidden_dynamic_lds_size")
    if target.has("aperture_registers"):
        unused += ["hidden_private_base", "hidden_shared_base"]
    if function.attributes.has("amdgpu-no-queue-ptr") and not kernel.inputs & QUEUE_PTR:
        unused.append("hidden_queue_ptr")
    return unused


def _opencl_text(function: Function, kind: str, index: int) -> str:
    node = function.attached(kind)
    item = node.items[index] if node is not None and index < len(node.items) else None
    return "" if item is None else item.text


def _describe_argument(function: Function, index: int, offset: int) -> dict[str, object]:
    """The entries are added in sorted order."""
    argument = function.arguments[index]
    attributes = argument.attributes
    type = _stored_type(argument)
    qualifiers = _opencl_text(function, "kernel_arg_type_qual", index)
    kind = _value_kind(type, qualifiers, _opencl_text(function, "kernel_arg_base_type", index))
    entry: dict[str, object] = {}
    access = _opencl_text(function, "kernel_arg_access_qual", index)
    if access in ("read_only", "write_only", "read_write"):
        entry[".access"] = access
    if argument.type.kind == types.POINTER and attributes.has("noalias"):
        if attributes.has("readonly") or attributes.has("readnone"):
            entry[".actual_access"] = "read_only"
        elif attributes.has("writeonly"):
            entry[".actual_access"] = "write_only"
    if kind in ("global_buffer", "dynamic_shared_pointer") and type.space < len(_SPACE_NAMES):
        entry[".address_space"] = _SPACE_NAMES[type.space]
    if qualifiers:
        for qualifier in sorted(qualifiers.split()):
            if qualifier in ("const", "pipe", "restrict", "volatile"):
                entry[".is_" + qualifier] = True
    name = _opencl_text(function, "kernel_arg_name", index) or ("" if argument.name.isdigit() else argument.name)
    if name:
        entry[".name"] = name
    entry[".offset"] = offset
    if type.kind == types.POINTER and type.space == types.LOCAL:
        entry[".pointee_align"] = int(attributes.get("align") or "1")
    entry[".size"] = type.size
    type_name = _opencl_text(function, "kernel_arg_type", index)
    if type_name:
        entry[".type_name"] = type_name
    entry[".value_kind"] = kind
    return entry


def _value_kind(type: Type, qualifiers: str, base_type: str) -> str:
    if "pipe" in qualifiers:
        return "pipe"
    if base_type.startswith(("image1d_", "image2d_", "image3d_")) and base_type.endswith("_t"):
        return "image"
    if base_type in _OPAQUE_KINDS:
        return _OPAQUE_KINDS[base_type]
    if type.kind != types.POINTER:
        return "by_value"
    return "dynamic_shared_pointer" if type.space == types.LOCAL else "global_buffer"


def _describe_launch(entries: dict[str, object], function: Function) -> None:
    attributes = function.attributes
    required = required_size(function)
    if required:
        entries[".reqd_workgroup_size"] = required
    hint = metadata_integers(function.attached("work_group_size_hint"))
    if len(hint) == 3:
        entries[".workgroup_size_hint"] = hint
    # From LLVM 23 on the attribute has no value.
    if attributes.has("uniform-work-group-size") and attributes.get("uniform-work-group-size") != "false":
        entries[".uniform_work_group_size"] = 1
    most = attributes.integers("amdgpu-max-num-workgroups")
    if len(most) == 3:
        for axis in range(3):
            if 0 < most[axis] < _NO_LIMIT:
                entries[".max_num_workgroups_" + "xyz"[axis]] = most[axis]
    if attributes.has("device-init"):
        entries[".kind"] = "init"
    elif attributes.has("device-fini"):
        entries[".kind"] = "fini"


def _describe_language(entries: dict[str, object], function: Function, module: Module) -> None:
    versions = module.named_metadata.get("opencl.ocl.version")
    version = metadata_integers(versions.items[0]) if versions is not None and versions.items else []
    if len(version) >= 2:
        entries[".language"] = "OpenCL C"
        entries[".language_version"] = version[:2]
    hint = function.attached("vec_type_hint")
    if hint is not None and len(hint.items) == 2:
        sample, signed = hint.items[0], hint.items[1]
        if sample is not None and sample.value is not None and signed is not None and signed.value is not None:
            entries[".vec_type_hint"] = _opencl_type_name(sample.value.type, signed.value.imm != 0)


def _opencl_type_name(type: Type, is_signed: bool) -> str:
    scalar = type.scalar
    name = types.type_text(scalar)
    if scalar.kind == types.INT:
        name = ("" if is_signed else "u") + _SCALAR_NAMES.get(name, name)
    elif name not in ("half", "float", "double"):
        name = "unknown"
    return f"{name}{type.count}" if type.kind == types.VECTOR else name

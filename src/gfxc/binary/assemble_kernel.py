"""Reads the blocks that describe kernels: `.amdhsa_kernel` and `.amdgpu_metadata`."""

from __future__ import annotations

import re
from typing import Any, Final

import yaml

from gfxc.binary import descriptor
from gfxc.binary.assemble_expressions import Expression, Symbols
from gfxc.binary.assemble_tokens import Tokens
from gfxc.errors import Error
from gfxc.ir.limits import MAX_METADATA_DEPTH
from gfxc.target.processors import ANY, ON, Target, suggestion

_PREFIX: Final = ".amdhsa_"
_REQUIRED: Final = ("next_free_vgpr", "next_free_sgpr", "accum_offset")
_ON_BY_DEFAULT: Final = (
    "system_sgpr_workgroup_id_x", "reserve_vcc", "reserve_flat_scratch", "dx10_clamp", "ieee_mode", "memory_ordered",
    "forward_progress",
)  # fmt: skip
_INTEGER: Final = re.compile(r"-?(0|[1-9][0-9]{0,19})|0x[0-9a-fA-F]{1,16}")


def _ranges(target: Target) -> dict[str, tuple[int, int]]:
    """The lowest and highest value of each setting that the target has."""
    ranges = {field.name: (0, field.mask) for field in descriptor.FIELDS if field.exists(target)}
    ranges["next_free_vgpr"] = 0, 512 if target.has("unified_agprs") else 256
    ranges["next_free_sgpr"] = 0, target.sgprs
    if "accum_offset" in ranges:
        ranges["accum_offset"] = 4, 256
    if target.generation >= 8:
        ranges["reserve_xnack_mask"] = 0, 1
    return ranges


class KernelBlock:
    """An `.amdhsa_kernel`, whose expressions may refer to what comes later in the text."""

    def __init__(self, symbols: Symbols, offset: int) -> None:
        tokens = symbols.tokens
        self.symbols = symbols
        self.offset = offset
        self.ranges = _ranges(symbols.target)
        self.expressions: dict[str, Expression] = {}
        while tokens.next_statement():
            if tokens.accept(".end_amdhsa_kernel"):
                return
            self._read_setting()
        raise tokens.error("there is no .end_amdhsa_kernel", offset)

    def _read_setting(self) -> None:
        tokens = self.symbols.tokens
        if not tokens.peek().startswith(_PREFIX):
            raise tokens.unexpected("an .amdhsa_ directive or .end_amdhsa_kernel")
        name = tokens.peek().removeprefix(_PREFIX)
        if name not in self.ranges:
            hint = suggestion(tokens.peek(), [_PREFIX + known for known in self.ranges])
            raise tokens.error(f"{self.symbols.target.name} has no setting {tokens.peek()}{hint}")
        if name in self.expressions:
            raise tokens.error(f"{tokens.peek()} is given twice")
        tokens.take()
        self.expressions[name] = self.symbols.read()
        tokens.expect_end()

    def packed(self) -> bytes:
        target, tokens = self.symbols.target, self.symbols.tokens
        for name in _REQUIRED:
            if name in self.ranges and name not in self.expressions:
                raise tokens.error(f"the kernel needs {_PREFIX}{name}", self.offset)
        of_target = {
            "wavefront_size32": int(target.wave_size == 32),
            "reserve_xnack_mask": int(target.xnack in (ANY, ON)),
        }
        settings = dict.fromkeys(_ON_BY_DEFAULT, 1) | of_target
        settings |= {"float_denorm_mode_16_64": 3, "accum_offset": 4, "tg_split": int(target.tgsplit)}
        settings["workgroup_processor_mode"] = int(not target.cu_mode)
        for name, expression in self.expressions.items():
            settings[name] = self.symbols.number_of(expression, *self.ranges[name], _PREFIX + name)
            if settings[name] != of_target.get(name, settings[name]):
                raise self._error(name, f"does not match the target, {target.id} in wave{target.wave_size}")
        if settings["accum_offset"] % 4 or settings["accum_offset"] > max(settings["next_free_vgpr"], 1) + 3:
            raise self._error("accum_offset", "must be a multiple of 4, within the kernel's VGPRs")
        needed = sum(size for _, name, size in descriptor.USER_INPUTS if settings.get(name))
        needed += settings.get("user_sgpr_kernarg_preload_length", 0)
        if not needed <= settings.setdefault("user_sgpr_count", needed) <= self.ranges["user_sgpr_count"][1]:
            raise self._error("user_sgpr_count", f"cannot hold the {needed} registers of the inputs")
        return descriptor.pack(settings, target)

    def _error(self, name: str, complaint: str) -> Error:
        offset = self.expressions[name].offset if name in self.expressions else self.offset
        return self.symbols.tokens.error(f"{_PREFIX}{name} {complaint}", offset)


def read_metadata(tokens: Tokens) -> dict[str, object]:
    """The YAML up to `.end_amdgpu_metadata`, with its keys sorted as LLVM has them."""
    start = tokens.end
    text = tokens.text_until(".end_amdgpu_metadata")
    stack: list[list[Any]] = [[]]  # the items so far of each open collection
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            _add_event(event, stack)
    except yaml.MarkedYAMLError as error:
        place = start + error.problem_mark.index if error.problem_mark else start
        raise tokens.error(f"bad metadata: {error.problem}", place) from None
    except (yaml.YAMLError, UnicodeError):
        raise tokens.error("bad metadata: it has a character that YAML does not allow", start) from None
    documents = stack[0]
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise tokens.error("the metadata must be one mapping", start)
    kernels = documents[0].get("amdhsa.kernels")
    if not isinstance(kernels, list) or not all(
        isinstance(k, dict) and {".name", ".symbol"} <= k.keys() for k in kernels
    ):
        raise tokens.error("the metadata needs amdhsa.kernels: a list, each with its .name and .symbol", start)
    return documents[0]


def _add_event(event: Any, stack: list[list[Any]]) -> None:
    def refuse(problem: str) -> None:
        raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)

    if isinstance(event, yaml.ScalarEvent):
        stack[-1].append(_scalar(event))
    elif isinstance(event, yaml.AliasEvent):
        refuse("aliases are not supported")
    elif isinstance(event, yaml.CollectionStartEvent):
        if len(stack) > MAX_METADATA_DEPTH:
            refuse("it is nested too deeply")
        stack.append([])
    elif isinstance(event, yaml.CollectionEndEvent):
        items: Any = stack.pop()
        if isinstance(event, yaml.MappingEndEvent):
            if not all(isinstance(key, str) for key in items[::2]):
                refuse("a key is not a string")
            items = dict(sorted(zip(items[::2], items[1::2], strict=True), key=lambda entry: entry[0]))
        stack[-1].append(items)


def _scalar(event: Any) -> object:
    text: str = event.value
    if event.style or event.tag == "!str":
        return text
    if _INTEGER.fullmatch(text) and -(1 << 63) <= int(text, 0) < 1 << 64:
        return int(text, 0)
    return text == "true" if text in ("true", "false") else text

"""From a user's input and target options to a verified module and its target. Every tool starts here."""

from __future__ import annotations

from gfxc.errors import Error
from gfxc.ir import opcodes as ir
from gfxc.ir.parser import parse_module
from gfxc.ir.values import Module
from gfxc.ir.verifier import verify_module
from gfxc.target.processors import Target
from gfxc.target.resolve import ModuleFacts, resolve_target


def load_module(
    source: str | bytes,
    file: str = "<input>",
    *,
    mcpu: str | None = None,
    mtriple: str | None = None,
    mattr: str | None = None,
    code_object_version: int | None = None,
    default_cpu: str = "",
) -> tuple[Module, Target]:
    module = read_module(source, file, mtriple)
    return module, resolve_target(mcpu, mtriple, mattr, module_facts(module), code_object_version, default_cpu)


def read_module(source: str | bytes, file: str, mtriple: str | None) -> Module:
    module = parse_module(source if isinstance(source, str) else decode_text(source, file), file, mtriple or "")
    verify_module(module)
    return module


def decode_text(source: bytes, file: str) -> str:
    try:
        return source.decode()
    except UnicodeDecodeError as error:
        line = source.count(b"\n", 0, error.start) + 1
        column = error.start - source.rfind(b"\n", 0, error.start)
        raise Error("the input is not UTF-8 text", file, line, column) from None


def module_facts(module: Module) -> ModuleFacts:
    facts = ModuleFacts()
    facts.triple = module.triple
    facts.code_object_version = _code_object_version(module)
    distinct: dict[tuple[str, str], bool] = {}
    for function in module.functions:
        if function.body:
            distinct[function.attributes.get("target-cpu"), function.attributes.get("target-features")] = True
    facts.functions = list(distinct)
    return facts


def _code_object_version(module: Module) -> int:
    flags = module.named_metadata.get("llvm.module.flags")
    if flags is not None:
        for flag in flags.items:
            if flag is None or len(flag.items) != 3:
                continue
            key, setting = flag.items[1], flag.items[2]
            if key is None or key.text not in ("amdhsa_code_object_version", "amdgpu_code_object_version"):
                continue
            if setting is not None and setting.value is not None and setting.value.op == ir.CONST_INT:
                return setting.value.imm // 100
    return 0

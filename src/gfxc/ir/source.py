"""From a user's input and target options to a verified module and its target. Every tool starts here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from gfxc.errors import Error
from gfxc.ir import opcodes as ir
from gfxc.ir.parser import parse_module
from gfxc.ir.values import Module
from gfxc.ir.verifier import verify_module
from gfxc.target.processors import Target
from gfxc.target.resolve import ModuleFacts, resolve_target

# Known here, so that text inputs need not import the bitcode reader.
_BITCODE_MAGICS: Final = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


def load_module(
    source: str | bytes,
    file: str = "<input>",
    *,
    mcpu: str | None = None,
    mtriple: str | None = None,
    mattr: str | None = None,
    code_object_version: int | None = None,
    link: Sequence[tuple[str | bytes, str]] = (),
    default_cpu: str = "",
    default_triple: str = "",
) -> tuple[Module, Target]:
    """The defaults count where neither the options nor the module say."""
    module = read_module(source, file, mtriple, link)
    module.triple = module.triple or default_triple
    try:
        return module, resolve_target(mcpu, mtriple, mattr, module_facts(module), code_object_version, default_cpu)
    except Error as error:
        for function in module.functions:
            cpu = function.attributes.get("target-cpu")
            if cpu and not mcpu and function.body and cpu in error.message:
                raise module.placed(error, function.position) from None
        raise Error(error.message, file) from None


def read_module(
    source: str | bytes, file: str, mtriple: str | None, link: Sequence[tuple[str | bytes, str]] = ()
) -> Module:
    """Each input is text or bitcode. `link` has further ones, with their names."""
    if link:
        from gfxc.ir.bitcode import Bitcode
        from gfxc.ir.linker import link_modules

        inputs: list[Module | Bitcode] = []
        for content, name in [(source, file), *link]:
            if isinstance(content, bytes) and content.startswith(_BITCODE_MAGICS):
                inputs.append(Bitcode(content, name))
            else:
                inputs.append(_parse(content, name, mtriple))
        module = link_modules(inputs)
    elif isinstance(source, bytes) and source.startswith(_BITCODE_MAGICS):
        from gfxc.ir.bitcode import read_bitcode

        module = read_bitcode(source, file)
    else:
        module = _parse(source, file, mtriple)
    module.triple = mtriple or module.triple
    verify_module(module)
    return module


def _parse(source: str | bytes, file: str, mtriple: str | None) -> Module:
    return parse_module(source if isinstance(source, str) else decode_text(source, file), file, mtriple or "")


def decode_text(source: bytes, file: str) -> str:
    """UTF-8, or UTF-16 with a byte-order mark. Bytes that are not UTF-8, as in an old comment, are kept as they are."""
    if source.startswith(b"\x7fELF"):
        raise Error("this is an ELF file, not text", file)
    if source.startswith((b"\xff\xfe", b"\xfe\xff")):
        return source.decode("utf-16", "replace")
    if b"\0" in source[:2]:
        raise Error("this is not UTF-8 text, and UTF-16 needs a byte-order mark", file)
    return source.removeprefix(b"\xef\xbb\xbf").decode("utf-8", "surrogateescape")


def module_facts(module: Module) -> ModuleFacts:
    facts = ModuleFacts()
    facts.triple = module.triple
    facts.code_object_version = _code_object_version(module)
    distinct: dict[tuple[str, str], bool] = {}
    for function in module.functions:
        # What is linked in becomes internal, and a library's functions ask for whatever features each needs.
        if function.body and not (module.parts and function.linkage == "internal"):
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

"""From what the user and the module say about the target to a Target."""

from __future__ import annotations

from typing import Final

from gfxc.errors import Error
from gfxc.target.processors import ALIASES, OFF, ON, Target, suggestion

DEFAULT_TRIPLE: Final = "amdgcn-amd-amdhsa"

# LLVM's features that choose what code is made for.
_SETTINGS: Final = ["wavefrontsize32", "wavefrontsize64", "xnack", "sramecc", "cumode", "tgsplit"]
# Those that only say how fast the processor is, with our names for them.
_SPEEDS: Final = {"fast-fmaf": "fast_fma", "half-rate-64-ops": "fast_f64"}
# Those that only steer LLVM's choice between equivalent instructions. They are accepted and have no effect.
_PREFERENCES: Final = [
    "enable-ds128", "enable-flat-scratch", "flat-for-global", "load-store-opt",
    "max-private-element-size-4", "max-private-element-size-8", "max-private-element-size-16",
    "promote-alloca", "real-true16", "si-scheduler", "unsafe-ds-offset-folding",
]  # fmt: skip

_UNSUPPORTED_PREFIXES: Final = ("gfx125", "gfx12-5", "gfx117", "gfx13", "gfx940", "gfx941")


class ModuleFacts:
    """What a module says about its target."""

    def __init__(self) -> None:
        self.triple = ""
        self.code_object_version = 0
        self.functions: list[tuple[str, str]] = []  # the distinct pairs of "target-cpu" and "target-features"


def resolve_target(
    mcpu: str | None = None,
    mtriple: str | None = None,
    mattr: str | None = None,
    facts: ModuleFacts | None = None,
    code_object_version: int | None = None,
    default_cpu: str = "",
) -> Target:
    """The arguments win over the module, and the module over `default_cpu`, which may be LLVM's "generic"."""
    facts = facts or ModuleFacts()
    triple, triple_cpu = read_triple(mtriple or facts.triple or DEFAULT_TRIPLE)
    is_named = bool(mcpu)
    if not mcpu:
        module_cpu = _module_processor(facts) or read_triple(facts.triple or DEFAULT_TRIPLE)[1]
        mcpu = (triple_cpu if mtriple else "") or module_cpu or default_cpu
        if not mcpu:
            raise Error("the input names no processor: give one, as in -mcpu=gfx942 (`gfxc targets` lists them)")
    parts = mcpu.split(":")
    name = ALIASES.get(parts[0], parts[0])
    if name.startswith(_UNSUPPORTED_PREFIXES):
        raise Error(f"the processor '{name}' is not supported (`gfxc targets` lists those that are)")

    asked = _read_mattr(mattr or "")
    for part in parts[1:]:
        if part not in ("xnack+", "xnack-", "sramecc+", "sramecc-"):
            raise Error(f"bad target id '{mcpu}': only :sramecc and :xnack, with + or -, can follow the processor")
        if asked.setdefault(part[:-1], part[-1] == "+") != (part[-1] == "+"):
            raise Error(f"{part[:-1]} is asked to be both on and off")
    stated = _module_features(facts, name)
    # A processor that the user names is a whole target id. Its code runs with xnack and sramecc on or off.
    features = _agreed(stated, ["cumode", "tgsplit"] + ([] if is_named else ["xnack", "sramecc"]))
    features.update(asked)

    if name == "generic" or name == "generic-hsa":
        name = "gfx700" if name == "generic-hsa" or "amdhsa" in triple else "gfx600"
        for speed in _SPEEDS:
            features.setdefault(speed, False)
    target = Target(name, _wave_size(asked), triple)
    sizes = {_wave_size(each) for each in stated} - {0}
    if sizes and target.has("wave32") and not _wave_size(asked):
        target = Target(name, min(sizes), triple)
        target.mixes_wave_sizes = len(sizes) > 1
    _apply_features(target, features, asked)
    target.code_object_version = _version(target, code_object_version or facts.code_object_version or 6)
    return target


def is_known_feature(name: str) -> bool:
    return name in _SETTINGS or name in _SPEEDS or name in _PREFERENCES


def read_triple(triple: str) -> tuple[str, str]:
    """The triple as llvm-mc spells it, and the processor that an architecture such as amdgpu9.42 names."""
    if triple == DEFAULT_TRIPLE:
        return triple, ""
    parts = triple.split("-")
    if parts[0] != "amdgcn" and not parts[0].startswith("amdgpu"):
        raise Error(f"the architecture '{parts[0]}' is not supported: gfxc makes code for amdgcn only")
    if len(parts) > 4 or not (triple.isascii() and triple.replace("-", "").replace(".", "").isalnum()):
        raise Error(f"bad target triple {triple!r}")
    major, _, minor = parts[0][6:].partition(".")
    if len(minor) == 2:
        cpu = f"gfx{major}{minor}"
    else:
        cpu = "" if not major else f"gfx{major}-{minor}-generic" if minor else f"gfx{major}-generic"
    if len(parts) == 2 and parts[1] != "amd":
        parts.insert(1, "")  # the vendor was left out
    parts += [""] * (3 - len(parts))
    return "-".join(["amdgcn", parts[1] or "unknown", parts[2] or "unknown", *parts[3:]]).rstrip("-"), cpu


def _module_processor(facts: ModuleFacts) -> str:
    names = sorted({ALIASES.get(cpu, cpu) for cpu, _ in facts.functions if cpu})
    if len(names) > 1:
        raise Error(f"functions name different processors ({', '.join(names)}): choose one with -mcpu")
    return names[0] if names else ""


def _read_mattr(mattr: str) -> dict[str, bool]:
    features: dict[str, bool] = {}
    for item in mattr.split(","):
        name = item.lstrip("+-")
        if is_known_feature(name):
            features[name] = item[0] != "-"
        elif item:
            raise Error(f"the feature '{name}' cannot be set{suggestion(name, [*_SETTINGS, *_SPEEDS, *_PREFERENCES])}")
    if features.get("wavefrontsize32") and features.get("wavefrontsize64"):
        raise Error("wavefrontsize32 and wavefrontsize64 exclude each other")
    return features


def _module_features(facts: ModuleFacts, processor: str) -> list[dict[str, bool]]:
    """The settings that each kind of function asks for. Those meant for another processor do not count."""
    return [_stated(text) for cpu, text in facts.functions if text and ALIASES.get(cpu, cpu) in ("", processor)]


def _stated(text: str) -> dict[str, bool]:
    return {item[1:]: item[0] == "+" for item in text.split(",") if item[1:] in _SETTINGS}


def _agreed(stated: list[dict[str, bool]], names: list[str]) -> dict[str, bool]:
    """Where functions disagree, the default suits them all."""
    features: dict[str, bool] = {}
    for name in names:
        choices = {each[name] for each in stated if name in each}
        if len(choices) == 1:
            features[name] = True in choices
    return features


def stated_wave_size(features: str) -> int:
    """That of a function's "target-features", or 0."""
    return _wave_size(_stated(features))


def _wave_size(features: dict[str, bool]) -> int:
    """0 leaves it to the processor."""
    if features.get("wavefrontsize32"):
        return 32
    return 64 if features.get("wavefrontsize64") or "wavefrontsize32" in features else 0


def _apply_features(target: Target, features: dict[str, bool], asked: dict[str, bool]) -> None:
    if target.wave_size == 32 and not target.has("wave32"):
        raise Error(f"{target.name} has no wavefrontsize32")
    for name, on in features.items():
        if name == "xnack" and target.has(name):
            target.xnack = ON if on else OFF
        elif name == "sramecc" and target.has(name):
            target.sramecc = ON if on else OFF
        elif name == "tgsplit" and target.has("unified_agprs"):
            target.tgsplit = on
        elif name == "cumode":
            target.cu_mode = on or not target.has("wave32")
        elif name in _SPEEDS:
            speed = {_SPEEDS[name]}
            target.features = target.features | speed if on else target.features - speed
        elif on and name in asked and name in ("xnack", "sramecc", "tgsplit"):
            raise Error(f"{target.name} has no {name}")


def _version(target: Target, version: int) -> int:
    if version != 5 and version != 6:
        raise Error(f"code object version {version} is not supported: only 5 and 6 are")
    if version < 6 and target.has("generic"):
        raise Error(f"{target.name} needs code object version 6")
    return version

"""Metadata as the YAML of an `.amdgpu_metadata` block."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from gfxc.errors import Error

if TYPE_CHECKING:
    from yaml import Event

_NOT_STRINGS: Final = ("y", "yes", "true", "on", "n", "no", "false", "off", "null", "inf", "infinity", "nan")


def metadata_yaml(document: dict[str, object]) -> str:
    import yaml  # slow, and only assembly text needs it

    events: list[Event] = [yaml.StreamStartEvent(), yaml.DocumentStartEvent(explicit=True)]
    _add_events(events, document)
    events += [yaml.DocumentEndEvent(explicit=True), yaml.StreamEndEvent()]
    dumper = yaml.CSafeDumper if yaml.__with_libyaml__ else yaml.SafeDumper
    text: str = yaml.emit(events, Dumper=dumper, width=1 << 30)
    return text


def _add_events(events: list[Event], node: object) -> None:
    import yaml

    if isinstance(node, dict):
        events.append(yaml.MappingStartEvent(None, None, True))
        for key, value in node.items():
            events.append(yaml.ScalarEvent(None, None, (True, True), key))
            _add_events(events, value)
        events.append(yaml.MappingEndEvent())
    elif isinstance(node, list):
        events.append(yaml.SequenceStartEvent(None, None, True))
        for item in node:
            _add_events(events, item)
        events.append(yaml.SequenceEndEvent())
    elif not isinstance(node, str):
        events.append(yaml.ScalarEvent(None, None, (True, True), str(node).lower()))
    elif _is_plain(node):
        events.append(yaml.ScalarEvent(None, None, (True, True), node))
    elif node.encode("utf-8", "ignore").decode() != node:
        raise Error(f"{node!r} is not UTF-8, so metadata in assembly text cannot hold it")
    else:
        # LLVM takes even a quoted "1" or "y" for a number or a boolean, and its lexer knows only double quotes.
        events.append(yaml.ScalarEvent(None, "!str", (False, False), node, style='"'))


def _is_plain(text: str) -> bool:
    if not (text.isascii() and text.replace(".", "_").replace("-", "_").isidentifier()) or text[0] in ".-":
        return False
    return text.lower() not in _NOT_STRINGS

"""Names and strings as IR text spells them."""

from typing import Final

_NAME_CHARS: Final = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._"


def quoted_bytes(content: bytes) -> str:
    escaped = [chr(byte) if 32 <= byte < 127 and byte != ord('"') else f"\\{byte:02X}" for byte in content]
    return '"' + "".join(["\\\\" if piece == "\\" else piece for piece in escaped]) + '"'


def quoted(text: str) -> str:
    return quoted_bytes(text.encode())


def name_text(name: str) -> str:
    return quoted(name) if name.strip(_NAME_CHARS) or name[:1].isdigit() else name

"""Launch files: a kernel's launch, its inputs and its expected outputs. docs/launch-files.md has the format."""

from __future__ import annotations

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from gfxc.emulate.api import Argument
from gfxc.emulate.floats import from_bf16, to_bf16
from gfxc.emulate.memory import Array
from gfxc.errors import Error
from gfxc.target.processors import suggestion

MAX_FILE_BYTES = 1 << 26
MAX_BUFFER_BYTES = 1 << 32
_TYPES = "int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 bfloat16 float32 float64".split()
_KEYS = ["kernel", "grid", "block", "args", "lds", "data", "rtol", "atol"]
_ARGUMENT_KEYS = {"buffer": ["buffer", "count"], "scalar": ["scalar", "value"], "bytes": ["bytes"]}


@dataclass(frozen=True)
class Mismatch:
    """The first wrong element of a buffer."""

    argument: int
    element: int
    found: int | float
    expected: int | float
    wrong: int
    count: int

    def __str__(self) -> str:
        return (
            f"argument {self.argument}, element {self.element} is {self.found}, expected {self.expected}"
            f" ({self.wrong} of {self.count} elements differ)"
        )


@dataclass
class Launch:
    kernel: str
    grid: list[int]
    block: list[int]
    lds: int
    args: list[Argument]  # a run changes the buffers in place
    types: dict[int, str]  # of the buffers, by argument
    expected: dict[int, Array]
    rtol: float
    atol: float

    def mismatches(self, args: Sequence[Argument] | None = None) -> list[Mismatch]:
        """Compare the buffers, or those of `args`, with what is expected of them."""
        found = []
        for index, expected in self.expected.items():
            actual = np.asarray((args or self.args)[index])
            if self.types[index] == "bfloat16":
                actual, expected = from_bf16(actual), from_bf16(expected)
            wrong = np.flatnonzero(~self._agrees(actual, expected))
            if len(wrong):
                first = int(wrong[0])
                found.append(
                    Mismatch(index, first, actual[first].item(), expected[first].item(), len(wrong), len(actual))
                )
        return found

    def _agrees(self, actual: Array, expected: Array) -> Any:
        if actual.dtype.kind != "f":
            return actual == expected
        with np.errstate(all="ignore"):
            return np.isclose(actual.astype(float), expected.astype(float), self.rtol, self.atol, equal_nan=True)


def read_launch(path: str | Path) -> Launch:
    try:
        return _launch(json.loads(_text(path)), Path(path).parent)
    except json.JSONDecodeError as error:
        raise Error(f"not JSON: {error.msg}", str(path), error.lineno, error.colno) from None
    except OSError as error:
        raise Error(error.strerror or str(error), str(path)) from None
    except (ValueError, RecursionError):
        raise Error("not a JSON text that gfxc can read", str(path)) from None
    except Error as error:
        raise Error(error.message, str(path)) from None


def _text(path: str | Path) -> str:
    with open(path, "rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise Error(f"a launch file holds at most {MAX_FILE_BYTES} bytes")
    if content.isascii():  # the usual case, which need not load the IR reader
        return content.decode()
    from gfxc.ir.scanner import clean_text
    from gfxc.ir.source import decode_text

    return clean_text(decode_text(content, str(path)))


def _check_keys(table: Any, known: list[str], required: list[str], what: str) -> None:
    if not isinstance(table, dict):
        raise Error(f"{what} must be a JSON object")
    for key in table:
        if key not in known:
            raise Error(f"{what} has the unknown key {key!r}{suggestion(key, known)}")
    for key in required:
        if key not in table:
            raise Error(f"{what} lacks '{key}'")


def _field(table: dict[str, Any], key: str, kind: type, described: str, default: Any = None) -> Any:
    value = table.get(key, default)
    is_number = type(value) in (int, float)
    if not (type(value) is kind or kind is float and is_number) or is_number and not 0 <= value < 2**64:
        raise Error(f"'{key}' must be {described}")
    return value


def _launch(document: Any, folder: Path) -> Launch:
    _check_keys(document, _KEYS, _KEYS[:3], "the launch")
    for key in ("grid", "block"):
        sizes = document[key]
        if not isinstance(sizes, list) or not 1 <= len(sizes) <= 3 or any(type(n) is not int or n < 1 for n in sizes):
            raise Error(f"'{key}' must be a list of one to three positive integers")
    rtol, atol = (_field(document, key, float, "a number that is not negative", 0) for key in ("rtol", "atol"))
    kernel, lds = _field(document, "kernel", str, "a name"), _field(document, "lds", int, "a number of bytes", 0)
    launch = Launch(kernel, document["grid"], document["block"], lds, [], {}, {}, rtol, atol)
    data = _read_data(folder / _field(document, "data", str, "a file's name")) if "data" in document else {}
    for index, entry in enumerate(_field(document, "args", list, "a list", [])):
        try:
            launch.args.append(_argument(entry, index, data, launch))
        except Error as error:
            raise Error(f"argument {index}: {error.message}") from None
    if data:
        raise Error(f"the data holds {next(iter(data))!r}, which belongs to no buffer argument")
    return launch


def _read_data(path: Path) -> dict[str, Array]:
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return {name: np.asarray(archive[name]) for name in archive.files}
    except OSError as error:
        raise Error(f"cannot read the data {path}: {error.strerror or error}") from None
    except MemoryError:
        raise Error(f"the data {path} does not fit in memory") from None
    except (ValueError, EOFError, BadZipFile, zlib.error, RuntimeError):
        raise Error(f"the data {path} is not an .npz file of numeric arrays") from None


def _argument(entry: Any, index: int, data: dict[str, Array], launch: Launch) -> Argument:
    kind = next((kind for kind in _ARGUMENT_KEYS if isinstance(entry, dict) and kind in entry), None)
    if not kind:
        raise Error("it must be an object with 'buffer', 'scalar' or 'bytes'")
    _check_keys(entry, _ARGUMENT_KEYS[kind], _ARGUMENT_KEYS[kind], "it")
    name = _field(entry, kind, str, "a string")
    if kind == "bytes":
        try:
            return bytes.fromhex(name)
        except ValueError:
            raise Error("'bytes' must be pairs of hexadecimal digits") from None
    if name not in _TYPES:
        raise Error(f"unknown type {name!r}{suggestion(name, _TYPES)}")
    if kind == "scalar":
        return _scalar(name, entry["value"])
    dtype, count = np.dtype(name.replace("bfloat", "uint")), _field(entry, "count", int, "a number of elements")
    if count * dtype.itemsize > MAX_BUFFER_BYTES:
        raise Error(f"a buffer holds at most {MAX_BUFFER_BYTES} bytes")
    before, after = (_stored(data, f"{prefix}{index}", dtype, count) for prefix in ("in", "out"))
    launch.types[index] = name
    if after is not None:
        launch.expected[index] = after
    return np.zeros(count, dtype) if before is None else before


def _stored(data: dict[str, Array], key: str, dtype: np.dtype[Any], count: int) -> Array | None:
    if key not in data:
        return None
    array = data.pop(key)
    if array.dtype != dtype or array.size != count:
        raise Error(f"'{key}' in the data is {array.size} of {array.dtype}, not {count} of {dtype}")
    return array.flatten()


def _scalar(name: str, value: Any) -> np.generic:
    is_float = "float" in name
    if type(value) is not int and not (is_float and type(value) is float):
        raise Error(f"'value' must be {'a number' if is_float else 'an integer'}")
    try:
        with np.errstate(over="raise"):
            array = to_bf16(np.array([value], np.float32)) if name == "bfloat16" else np.array([value], name)
    except (OverflowError, FloatingPointError):
        raise Error(f"the value does not fit {name}") from None
    scalar: np.generic = array[0]
    return scalar

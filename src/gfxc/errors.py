"""The one exception that gfxc raises for bad input."""

import os


class Error(Exception):
    """A refusal, with the place in the input that caused it. Line and column count from 1; 0 is unknown."""

    def __init__(self, message: str, file: str = "", line: int = 0, column: int = 0) -> None:
        super().__init__(message, file, line, column)
        self.message = message
        self.file = file
        self.line = line
        self.column = column

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        return f"{place}: error: {self.message}" if place else f"error: {self.message}"


def wants_traceback() -> bool:
    return os.environ.get("GFXC_TRACEBACK", "0") not in ("", "0")


def as_error(fault: Exception, file: str = "") -> Error:
    """What to tell the user of any exception. It has no traceback, which would keep the compiler's data alive."""
    if isinstance(fault, Error):
        return Error(fault.message, fault.file or file, fault.line, fault.column)
    if isinstance(fault, OSError):
        return Error(fault.strerror or str(fault), fault.filename or file)
    if isinstance(fault, MemoryError):
        return Error("out of memory", file)
    if wants_traceback():
        raise fault
    return Error(f"this is a bug in gfxc: {fault!r} (GFXC_TRACEBACK=1 shows where)", file)


class ErrorsIn:
    """A `with` block that gives the file's name to errors from code that does not know it."""

    def __init__(self, file: str) -> None:
        self.file = file

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if isinstance(error, Error) and not error.file:
            raise Error(error.message, self.file, error.line, error.column) from None

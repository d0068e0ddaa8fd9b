"""The one exception that gfxc raises for bad input."""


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


class ErrorsIn:
    """A `with` block that gives the file's name to errors from code that does not know it."""

    def __init__(self, file: str) -> None:
        self.file = file

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if isinstance(error, Error) and not error.file:
            raise Error(error.message, self.file, error.line, error.column) from None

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

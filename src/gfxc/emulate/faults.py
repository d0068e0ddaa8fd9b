"""How a run can fail."""

from gfxc.errors import Error


class Fault(Error):
    """The code did something that is wrong on a GPU."""


class Runaway(Fault):
    """A wave went past the limit on executed instructions."""


class Unsupported(Error):
    """The code may be right, but the emulator cannot run it."""


class LaneFault(Exception):
    """A fault on its way to the executor, which adds the instruction and the work-item.

    `position` counts the active lanes of the running waves in order, or for a scalar instruction the waves.
    """

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position

"""What can go wrong, in terms that a user can act on."""

from pathlib import Path


class OathError(Exception):
    """A failure that is no bug: its message is one line for the user."""


class InputError(OathError):
    """A file or an argument cannot be used. Commands exit with status 2."""

    def __init__(self, source: str | Path, cause: str) -> None:
        super().__init__(source, cause)
        self.source = str(source)
        self.cause = " ".join(cause.split())

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


class OutOfReach(OathError):
    """The arm cannot follow the hand."""

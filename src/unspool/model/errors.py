"""The errors that unspool raises on purpose. Only the CLI turns them into text and an exit code."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from unspool.model.mismatch import Mismatch

# The types, as a run names them, of the errors with which a replay stops its program.
REPLAY_ERRORS = ("ReplayMismatchError", "TapeEnded")


class UnspoolError(Exception):
    """Bad input or a missing resource: a lowercase phrase, and a hint that says what to do."""

    def __init__(self, message: str, *, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class RunNotFoundError(UnspoolError):
    """No run, or more than one, answers to a reference."""


class FormatError(UnspoolError):
    """A file is no run, or its format is newer than this release."""


class UnavailableError(UnspoolError):
    """A server or its cluster cannot answer now. `busy` says that it is up, but overloaded."""

    def __init__(self, message: str, retry_after_s: int = 0, *, busy: bool = False) -> None:
        super().__init__(message, hint="try again, and check the address if this lasts")
        self.retry_after_s, self.busy = retry_after_s, busy


class MissingExtraError(UnspoolError):
    """An optional dependency is not installed."""

    def __init__(self, purpose: str, extra: str) -> None:
        from unspool.model.installation import command_to_add

        super().__init__(f"{purpose} needs the `{extra}` extra", hint=command_to_add(extra))


class ReplayMismatchError(BaseException):
    """A replayed program made a call that the recording cannot answer, or left one unused.

    Not an `Exception`: clients retry those, and agents turn them into tool errors.
    """

    def __init__(self, cause: Mismatch | str = "") -> None:
        super().__init__(str(cause))
        self._mismatch = None if isinstance(cause, str) else cause


def mismatch_in(error: ReplayMismatchError) -> Mismatch | None:
    """None where it only says that the tape has ended."""
    return error._mismatch

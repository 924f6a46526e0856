"""Errors whose message is written for the user."""

from collections.abc import Iterator
from contextlib import contextmanager


class BemError(Exception):
    """A mistake that the user can mend. Commands print it as one line."""


class SourceError(BemError):
    """A video or camera cannot be opened, or broke off. The message holds no password."""


class UnreadableFrame(BemError):
    """A frame that cannot get an event. `reason` is a short code, `detail` a sentence."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class BrokenChain(Exception):
    """A look builds on a frame that the camera never applied: reset the gate and replay."""


def quoted(data: bytes) -> str:
    """Bytes for a message, with those that are not text escaped."""
    return f'"{repr(data)[2:-1]}"'


@contextmanager
def writing(place: object) -> Iterator[None]:
    """Names the file if a write fails, as on a full disk. The system's own error does not."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BemError(f"cannot write {place}: {error.strerror or error}") from error

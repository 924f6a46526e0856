"""Errors whose message is written for the user."""


class BemError(Exception):
    """A mistake that the user can mend. Commands print it as one line."""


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

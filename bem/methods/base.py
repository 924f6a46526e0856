"""What every method does, and the one that does nothing."""

from bem.core.boxes import Boxes
from bem.core.clock import Clock
from bem.core.results import Candidate, FrameResult, LastFrame, TrackEvent
from bem.detectors.interface import DetectorOutput
from bem.errors import BemError
from bem.gate import GateResult
from bem.methods.rules import Rules
from bem.tracking.visit import Visit
from bem_schemas import Command, Mark


class NeedsConfirmation(BemError):
    """A command would hide something that is protected."""


class Method:
    """The method `none`: boxes over their threshold pass as they are. The others extend it."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.clock = Clock()
        self.last_frame: LastFrame | None = None
        """The one before that which is being judged."""

    def judge(self, gated: GateResult, output: DetectorOutput | None, boxes: Boxes) -> FrameResult:
        """`boxes` are those of the whole view, best first; `output` is this frame's pass, if it had one."""
        return FrameResult(
            [candidate for candidate in Candidate.of(boxes) if self.rules.is_strong(candidate)]
        )

    @property
    def visits(self) -> list[Visit]:
        """Of the objects that have arrived and not left."""
        return []

    def vacate(self) -> list[TrackEvent]:
        """End all visits. Whoever is still there in the next frame arrives again."""
        return []

    def reset(self) -> None:
        """Forget the background."""

    def mark(self, command: Command) -> Mark:
        """Carry out `learn` or `protect`. Raises BemError, and is then as it was."""
        raise BemError("only the method `regional` can mark a place")

    def unmark(self, mark_id: str) -> None:
        """Raises BemError."""
        self.rules.marks.remove(mark_id)

    def reconsider(self) -> None:
        """Something other than the picture has changed, so no earlier answer holds."""

    def snapshot(self, everything: bool, busy: bool) -> dict[str, bytes]:
        return {}

    def restore(self, part: str, data: bytes) -> None:
        """Raises UnusableState, and is then as it was."""

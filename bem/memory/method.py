"""What every method does, and the one that does nothing."""

from bem.boxes import Boxes, Xyxy
from bem.clock import Clock
from bem.detectors.interface import Sight
from bem.errors import BemError
from bem.findings import Finding, Judgement
from bem.gate import Look
from bem.rules import Rules


class NeedsConfirmation(BemError):
    """A command would hide something that is protected."""


class Method:
    """The method `none`: boxes over their threshold pass as they are. The others extend it."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.clock = Clock()

    def judge(self, look: Look, sight: Sight | None, boxes: Boxes) -> Judgement:
        """`boxes` are those of the whole view, best first; `sight` is this frame's pass, if it had one."""
        return Judgement([finding for finding in Finding.of(boxes) if self.rules.is_strong(finding)])

    def reset(self) -> None:
        """Forget the background."""

    def learn(self, frame_box: Xyxy, confirmed: bool) -> None:
        raise BemError("only the regional method can learn a region")

    def snapshot(self, everything: bool) -> dict[str, bytes]:
        return {}

    def restore(self, part: str, data: bytes) -> None:
        """Raises UnusableState, and is then as it was."""

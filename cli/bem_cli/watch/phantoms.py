"""The places that a camera suppresses as background now."""

from dataclasses import dataclass

from bem_schemas import FrameEvent, Suppressed
from bem_schemas.base import Box

LINGER_MS = 3000
"""A place stays listed while someone passes in front of it."""
PICTURE_AGE_MS = 30_000
"""How often a place takes a new picture: seldom enough to be looked at."""
MAX_PHANTOMS = 100


@dataclass(slots=True)
class Phantom:
    number: int
    hidden_id: str | None
    label: str
    box: Box
    frame_id: str
    raw_score: float
    pictured_ms: int
    seen_ms: int

    def matches(self, other: Suppressed) -> bool:
        if self.hidden_id and other.hidden_id:
            return self.hidden_id == other.hidden_id
        return self.label == other.label and _holds(self.box, other.box) and _holds(other.box, self.box)


def _holds(box: Box, other: Box) -> bool:
    """Whether the other's centre lies in the box."""
    x, y = (other[0] + other[2]) / 2, (other[1] + other[3]) / 2
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]


class Phantoms:
    def __init__(self) -> None:
        self.listed: list[Phantom] = []
        self._made = 0

    def update(self, event: FrameEvent) -> None:
        for box in event.suppressed:
            if box.reason == "background":
                self._note(box, event.event_id, event.ts_ms)
        self.listed = [known for known in self.listed if abs(event.ts_ms - known.seen_ms) <= LINGER_MS]

    def remove(self, hidden_id: str) -> None:
        self.listed = [known for known in self.listed if known.hidden_id != hidden_id]

    def _note(self, box: Suppressed, frame_id: str, ts_ms: int) -> None:
        known = next((phantom for phantom in self.listed if phantom.matches(box)), None)
        if known is None:
            if len(self.listed) < MAX_PHANTOMS:
                self._made += 1
                self.listed.append(
                    Phantom(
                        self._made, box.hidden_id, box.label, box.box, frame_id, box.raw_score, ts_ms, ts_ms
                    )
                )
            return
        known.seen_ms, known.hidden_id = ts_ms, box.hidden_id or known.hidden_id
        if abs(ts_ms - known.pictured_ms) > PICTURE_AGE_MS:
            known.box, known.frame_id, known.raw_score = box.box, frame_id, box.raw_score
            known.pictured_ms = ts_ms

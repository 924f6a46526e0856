"""One object, followed over time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import hypot, sqrt

from bem.boxes import Xyxy, iou, shifted

SETTLES_S = 2.0
AT_REST = 0.6
"""A box that overlaps where it stopped by this much has not moved; less is beyond a detector's jitter."""
VELOCITY_S = 0.25
"""The time over which velocity is averaged."""
LONGEST_GLIDE_S = 1.0


@dataclass(slots=True)
class Track:
    """Boxes are in view pixels and times on the camera's clock."""

    id: int
    label: int
    box: Xyxy
    raw_score: float
    score: float
    """A running mean of its scores."""
    born_at: float
    seen_at: float
    strong_at: float
    origin: Xyxy
    rest: Xyxy
    rest_since: float
    velocity: tuple[float, float] = (0.0, 0.0)
    hits: int = 1
    strong_s: float = 0.0
    """For how long the detector alone would have reported it."""
    novel_s: float = 0.0
    """For how long it alone has differed from the background."""
    apart_s: float = 0.0
    """For how long it has been seen clear of others of its kind."""
    protected: bool = False
    """It was seen to enter or move, so the memory never learns it."""
    signature: bytes = b""
    """How its box looked when it was last seen at rest."""
    held_at: float = 0.0
    """When it was last seen, or its place last looked as it did then."""
    arrived: bool = False
    settled: bool = False
    zones: list[str] = field(default_factory=list)

    @staticmethod
    def born(track_id: int, label: int, box: Xyxy, score: float, now: float) -> "Track":
        return Track(track_id, label, box, score, score, now, now, now, box, box, now, held_at=now)

    @property
    def stationary(self) -> bool:
        return self.held_at - self.rest_since >= SETTLES_S

    @property
    def has_travelled(self) -> bool:
        """Whether both ends have moved the same way, which a box that only grew or was cut has not."""
        box, origin = self.box, self.origin
        for near, far in ((0, 2), (1, 3)):
            first, second = box[near] - origin[near], box[far] - origin[far]
            side = max(box[far] - box[near], origin[far] - origin[near])
            if first * second > 0 and min(abs(first), abs(second)) > 0.5 * side:
                return self.hits >= 3
        return False

    def expected(self, now: float) -> Xyxy:
        if self.stationary:
            return self.box
        elapsed = min(now - self.seen_at, LONGEST_GLIDE_S)
        return shifted(self.box, self.velocity[0] * elapsed, self.velocity[1] * elapsed)

    def reach(self, now: float) -> float:
        """How far from where it is expected its centre may turn up, in pixels."""
        size = sqrt((self.box[2] - self.box[0]) * (self.box[3] - self.box[1]))
        elapsed = now - self.seen_at
        if self.stationary:
            return 0.4 * size
        surprise = 8 * size if self.hits == 1 else 2 * size + 0.5 * hypot(*self.velocity)
        return min(0.3 * size + surprise * elapsed, 3 * size)

    def see(self, box: Xyxy, score: float, now: float) -> None:
        elapsed = max(now - self.seen_at, 1e-3)
        weight = max(elapsed / (elapsed + VELOCITY_S), 1 / self.hits)
        old = self.box
        step = (box[0] + box[2] - old[0] - old[2]) / 2, (box[1] + box[3] - old[1] - old[3]) / 2
        self.velocity = (
            self.velocity[0] + weight * (step[0] / elapsed - self.velocity[0]),
            self.velocity[1] + weight * (step[1] / elapsed - self.velocity[1]),
        )
        self.box, self.raw_score = box, score
        self.score += weight * (score - self.score)
        self.seen_at = self.held_at = now
        self.hits += 1
        if iou(box, self.rest) < AT_REST:
            self.rest, self.rest_since = box, now

    def remap(self, to: Callable[[Xyxy], Xyxy]) -> None:
        self.box, self.origin, self.rest = to(self.box), to(self.origin), to(self.rest)

"""One object, followed over time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import hypot, sqrt

from bem.boxes import Xyxy, iou
from bem.tracks.p import P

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
    size: tuple[float, float]
    native: bool = False
    velocity: Xyxy = (0.0, 0.0, 0.0, 0.0)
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
        return Track(
            track_id,
            label,
            box,
            score,
            score,
            now,
            now,
            now,
            box,
            box,
            now,
            (box[2] - box[0], box[3] - box[1]),
            held_at=now,
        )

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
        box, speed = self.box, self.velocity
        elapsed = 0.0 if self.stationary else min(now - self.seen_at, LONGEST_GLIDE_S)
        left, top = box[0] + speed[0] * elapsed, box[1] + speed[1] * elapsed
        return (
            left,
            top,
            max(box[2] + speed[2] * elapsed, left + 1),
            max(box[3] + speed[3] * elapsed, top + 1),
        )

    def reach(self, now: float) -> float:
        """How far from where it is expected its centre may turn up, in pixels."""
        size = sqrt((self.box[2] - self.box[0]) * (self.box[3] - self.box[1]))
        elapsed = now - self.seen_at
        if self.stationary:
            return 0.4 * size
        surprise = 8 * size if self.hits == 1 else 2 * size + 0.35 * hypot(*self.velocity)
        return min(0.3 * size + surprise * elapsed, 3 * size)

    def see(self, box: Xyxy, score: float, bounds: Xyxy, now: float) -> None:
        elapsed = max(now - self.seen_at, 1e-3)
        weight = max(elapsed / (elapsed + P["vel"]), 1 / self.hits)
        expected, old = self.expected(now), self.box
        edges, velocity, size = list(box), list(self.velocity), list(self.size)
        for near, far in ((0, 2), (1, 3)):
            side = box[far] - box[near]
            at_border = box[near] <= bounds[near] + 2 or box[far] >= bounds[far] - 2
            trust = max(elapsed / (elapsed + P["size_s"]), 1 / self.hits)
            size[near] += (1 if at_border else trust) * (side - size[near])
            if not at_border and side < P["shrink"] * size[near]:
                if abs(box[near] - expected[near]) < abs(box[far] - expected[far]):
                    edges[far] = box[near] + size[near]
                else:
                    edges[near] = box[far] - size[near]
            if not at_border and self.hits > 2:
                k = P["smooth"] / (elapsed + P["smooth"])
                for e in (near, far):
                    edges[e] += k * (expected[e] - edges[e])
            steps = edges[near] - old[near], edges[far] - old[far]
            mean = (steps[0] + steps[1]) / 2
            for edge, step in zip((near, far), steps, strict=True):
                own = step if at_border else mean + P["lam"] * (step - mean)
                velocity[edge] += weight * (own / elapsed - velocity[edge])
        self.box, self.velocity, self.size = tuple(edges), tuple(velocity), tuple(size)
        self.raw_score = score
        self.score += weight * (score - self.score)
        self.seen_at = self.held_at = now
        self.hits += 1
        if iou(self.box, self.rest) < AT_REST:
            self.rest, self.rest_since = self.box, now

    def remap(self, to: Callable[[Xyxy], Xyxy]) -> None:
        self.box, self.origin, self.rest = to(self.box), to(self.origin), to(self.rest)

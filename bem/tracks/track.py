"""One object, followed over time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import hypot, inf, sqrt

from bem.core.boxes import Xyxy, iou

ESTABLISHED_S = 0.3
SETTLES_S = 2.0
AT_REST = 0.6
"""A box that overlaps where it stopped by this much has not moved; less is beyond a detector's jitter."""
LONGEST_GLIDE_S = 1.0
FOLLOWED_S, NARROWEST_FOLLOWED = 0.5, 14
AT_BORDER = 2
AXES = (0, 2), (1, 3)
PACE_S, SIZE_S = 0.25, 0.6
"""The times over which velocity and size are averaged."""
GROWS_S, SHRINKS_S = 0.1, 2.0
"""Those for size in a crowd, where a box that shrinks is most likely being covered."""
STEADY_CENTRE_S, STEADY_SIDE_S = 0.15, (0.4, 0.1)
"""Width wavers with every stride, and height hardly at all."""
MOST_STEADYING, MOST_IN_A_CROWD = 0.04, 0.16
"""No edge is moved from where the detector put it by more than this share."""


@dataclass(slots=True)
class Track:
    """Boxes are in view pixels and times on the camera's clock."""

    id: int
    label: int
    box: Xyxy
    """Where it is now, as far as is known."""
    seen: Xyxy
    origin: Xyxy
    rest: Xyxy
    size: tuple[float, float]
    """Its usual width and height."""
    raw_score: float
    score: float
    """A running mean of its scores."""
    seen_at: float
    strong_at: float
    held_at: float
    """When it was last seen, or its place last looked as it did then."""
    rest_since: float
    velocity: tuple[float, float] = (0.0, 0.0)
    hits: int = 1
    strong_s: float = 0.0
    """For how long the detector alone would have reported it."""
    shown_s: float = 0.0
    """For how much of that time it was no duplicate."""
    novel_s: float = 0.0
    """For how long it alone has differed from the background."""
    apart_s: float = 0.0
    """For how long it has been seen clear of others of its kind."""
    hidden: bool = False
    """Others cover its place, so what moves there is not it."""
    native: bool = False
    """It began where the background was not yet known, so it may have been learned as part of it."""
    protected: bool = False
    """It was seen to enter or move, so the memory never learns it."""
    signature: bytes = b""
    """How its box looked when it was last seen at rest."""
    arrived: bool = False
    settled: Xyxy | None = None
    """Where it was last said to have settled."""
    zones: list[str] = field(default_factory=list)

    @staticmethod
    def born(track_id: int, label: int, box: Xyxy, score: float, now: float) -> "Track":
        size = box[2] - box[0], box[3] - box[1]
        return Track(track_id, label, box, box, box, box, size, score, score, now, now, now, now)

    @property
    def stationary(self) -> bool:
        return self.held_at - self.rest_since >= SETTLES_S

    @property
    def established(self) -> bool:
        """Whether it may take weak boxes and be carried."""
        return self.hits >= 2 and self.strong_s >= ESTABLISHED_S

    @property
    def has_travelled(self) -> bool:
        """Whether both ends have moved the same way, which a box that only grew or was cut has not."""
        box, origin = self.seen, self.origin
        for near, far in AXES:
            first, second = box[near] - origin[near], box[far] - origin[far]
            side = max(box[far] - box[near], origin[far] - origin[near])
            if first * second > 0 and min(abs(first), abs(second)) > 0.5 * side:
                return self.hits >= 3
        return False

    @property
    def in_view(self) -> bool:
        """False once it has slid over the border."""
        return self._narrowest > 2 * AT_BORDER

    @property
    def _narrowest(self) -> float:
        return min(self.box[2] - self.box[0], self.box[3] - self.box[1])

    def can_be_followed(self, now: float) -> bool:
        """Whether the pixels in its box are its own, and enough to tell how it moves."""
        return not self.hidden and now - self.seen_at <= FOLLOWED_S and self._narrowest >= NARROWEST_FOLLOWED

    def reach(self, now: float) -> float:
        """How far from its box its centre may turn up, in pixels."""
        size = sqrt(self.size[0] * self.size[1])
        if self.stationary:
            return 0.4 * size
        surprise = 8 * size if self.hits == 1 else 2 * size + 0.35 * hypot(*self.velocity)
        return min(0.3 * size + surprise * (now - self.seen_at), 3 * size)

    def leap_to(self, other: "Track", now: float) -> float:
        """Under one if, since it was last seen, its object could have become the other's."""
        height, (left, _, right, bottom) = self.size[1], self.seen
        if not 0.6 < other.size[1] / height < 1 / 0.6:
            return inf
        apart = hypot((left + right - other.seen[0] - other.seen[2]) / 2, bottom - other.seen[3])
        return apart / (height * (0.5 + 0.7 * (now - self.seen_at)))

    def glide(self, now: float, step_s: float) -> tuple[float, float]:
        """The move in this step if it keeps its pace."""
        seconds = min(step_s, max(LONGEST_GLIDE_S - (now - step_s - self.seen_at), 0))
        return self.velocity[0] * seconds, self.velocity[1] * seconds

    def move(self, by: tuple[float, float], bounds: Xyxy) -> None:
        """An edge at the border of the picture stays there: the object goes on beyond it."""
        edges = list(self.box)
        for near, far in AXES:
            if edges[near] > bounds[near] + AT_BORDER:
                edges[near] = min(max(edges[near] + by[near], bounds[near]), bounds[far] - 1)
            if edges[far] < bounds[far] - AT_BORDER:
                edges[far] = min(edges[far] + by[near], bounds[far])
            edges[far] = max(edges[far], edges[near] + 1)
        self.box = edges[0], edges[1], edges[2], edges[3]

    def see(self, box: Xyxy, score: float, crowded: bool, bounds: Xyxy, now: float) -> None:
        """Take in the detector's box, steadied. `crowded`: it touches another, which may hide part of it."""
        elapsed = max(now - self.seen_at, 1e-3)
        self.hits += 1
        edges, velocity, size = list(box), list(self.velocity), list(self.size)
        for near, far in AXES:
            side, centre = box[far] - box[near], (box[far] + box[near]) / 2
            free = [edge for edge in (near, far) if abs(box[edge] - bounds[edge]) > AT_BORDER]
            if len(free) < 2:
                size[near] = side
                step = sum(box[edge] - self.seen[edge] for edge in free)
            else:
                memory_s = (GROWS_S if side > size[near] else SHRINKS_S) if crowded else SIZE_S
                size[near] += self._weight(elapsed, memory_s) * (side - size[near])
                # The lower the score, the more the track's own estimate counts.
                most, doubt = side * (MOST_IN_A_CROWD if crowded else MOST_STEADYING), 1 - score
                side += _inertia(elapsed, doubt * STEADY_SIDE_S[near]) * (size[near] - side)
                expected = (self.box[near] + self.box[far]) / 2
                centre += _inertia(elapsed, doubt * STEADY_CENTRE_S) * (expected - centre)
                for edge, place in (near, centre - side / 2), (far, centre + side / 2):
                    edges[edge] = min(max(place, box[edge] - most), box[edge] + most)
                step = centre - (self.seen[near] + self.seen[far]) / 2
            velocity[near] += self._weight(elapsed, PACE_S) * (step / elapsed - velocity[near])
        self.box = self.seen = edges[0], edges[1], edges[2], edges[3]
        self.velocity, self.size = (velocity[0], velocity[1]), (size[0], size[1])
        self.score += self._weight(elapsed, PACE_S) * (score - self.score)
        self.raw_score, self.seen_at, self.held_at = score, now, now
        if iou(self.box, self.rest) < AT_REST:
            self.rest, self.rest_since = self.box, now

    def remap(self, to: Callable[[Xyxy], Xyxy]) -> None:
        self.box, self.seen, self.origin, self.rest = map(to, (self.box, self.seen, self.origin, self.rest))
        self.settled = self.settled and to(self.settled)
        self.size = self.box[2] - self.box[0], self.box[3] - self.box[1]

    def _weight(self, elapsed: float, memory_s: float) -> float:
        """Of the newest value in a running mean: a plain mean at first."""
        return max(1 - _inertia(elapsed, memory_s), 1 / (self.hits - 1))


def _inertia(elapsed: float, memory_s: float) -> float:
    return memory_s / (memory_s + elapsed)

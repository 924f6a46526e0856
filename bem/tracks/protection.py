"""Who must never be learned as background."""

from dataclasses import dataclass, field

from bem.core.boxes import Xyxy, iou, overlaps, stacked
from bem.core.results import Candidate
from bem.tracks.gaps import Surroundings
from bem.tracks.track import Track

MOST_GUARDS = 300
GUARD_S = 24 * 3600.0
NOVEL_S = 0.4
"""A track is protected once it alone has differed from the background for this long."""


@dataclass(slots=True)
class Guard:
    """Where someone protected was lost from sight without being seen to go."""

    box: Xyxy
    until: float


@dataclass(slots=True)
class Protection:
    """In these methods `living` are the protected tracks of classes that could be suppressed."""

    guards: list[Guard] = field(default_factory=list)
    of_all: bool = False
    """Someone protected is at rest and could now be anywhere, so every track counts as them."""

    def consider(
        self, track: Track, candidate: Candidate, alive: bool, scene: Surroundings, step_s: float
    ) -> None:
        """Protect a track that has just been seen, if it has earned it."""
        track.novel_s = track.novel_s + step_s if candidate.novel else 0.0
        guarded = alive and any(iou(guard.box, track.box) > 0.3 for guard in self.guards)
        if guarded or self.of_all or track.has_travelled or track.novel_s >= NOVEL_S:
            track.protected = True
            if track.native:
                scene.forget(track.origin)

    def guard(self, box: Xyxy, now: float) -> None:
        others = [guard for guard in self.guards if iou(guard.box, box) < 0.7]
        self.guards = [Guard(box, now + GUARD_S), *others][:MOST_GUARDS]

    def release(self, living: list[Track], scene: Surroundings, now: float) -> None:
        """A guard ends once its place is seen to be empty, or a track at rest has taken over from it."""
        resting = [track.box for track in living if track.stationary and track.held_at == now]
        self.guards = [
            guard
            for guard in self.guards
            if now < guard.until
            and not scene.is_empty(guard.box)
            and not any(iou(guard.box, box) > 0.5 for box in resting)
        ]

    def within(self, region: Xyxy, living: list[Track]) -> tuple[list[Track], list[Guard]]:
        def inside(box: Xyxy) -> bool:
            return bool(overlaps(stacked([box]), stacked([region]))[1][0, 0] > 0.3)

        return [track for track in living if inside(track.box)], [g for g in self.guards if inside(g.box)]

    def lift(self, region: Xyxy, living: list[Track]) -> None:
        tracks, guards = self.within(region, living)
        for track in tracks:
            track.protected, track.origin = False, track.seen
        self.guards = [guard for guard in self.guards if guard not in guards]

    def lose_bearings(self, living: list[Track]) -> None:
        """The view is a new one. Those who were walking will be seen to move again."""
        self.of_all |= bool(self.guards) or any(track.held_at - track.rest_since >= 0.5 for track in living)

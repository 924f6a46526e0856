"""Says when a camera's tracks and scenes are due to be stored."""

from typing import NamedTuple

from bem.background.scenes import KnownScene
from bem.core.boxes import Xyxy, iou, shifted
from bem.tracking.track import Track
from bem.tracking.tracker import Tracker

SAVE_TRACKS_S, SAVE_MOVING_TRACKS_S = 10.0, 1.0
SAVE_YOUNG_SCENES_S, SAVE_SCENES_S = 1.5, 120.0
FORESEEN_IOU = 0.6
"""Well over what a box needs to continue a track."""


class Course(NamedTuple):
    """What a camera that is restored would expect of a track."""

    standing: tuple[object, ...]
    box: Xyxy
    velocity: tuple[float, float]

    @staticmethod
    def of(track: Track) -> Course:
        moves, visit = not (track.phantom or track.stationary), track.visit
        # Any sighting may be the last, which decides whether a line was crossed and how long a stay was.
        stance = visit.stance if moves and visit and (visit.sides or visit.stays) else None
        standing = track.id, track.state, track.phantom, track.claims, stance
        return Course(standing, track.box, track.motion.velocity if moves else (0.0, 0.0))

    def foresees(self, later: Course, seconds: float) -> bool:
        expected = shifted(self.box, self.velocity[0] * seconds, self.velocity[1] * seconds)
        return self.standing == later.standing and iou(expected, later.box) >= FORESEEN_IOU


class Schedule:
    """Tracks are written at once only if those that are stored would mislead a camera that is restored."""

    def __init__(self) -> None:
        self._changed: set[str] = set()
        self._due_at = {"tracks": 0.0, "prototypes": 0.0}
        self._scenes_can_wait = True
        self._stored_at = 0.0
        self._stored: tuple[int, list[Course]] = 0, []
        """The next track's id, and the tracks."""

    def note_change(self, news: bool, moves: bool = False) -> None:
        """`news` are events, which must never be told again."""
        self._changed = set(self._due_at)
        if news or moves:
            due_at = 0.0 if news else self._stored_at + SAVE_MOVING_TRACKS_S
            self._due_at["tracks"] = min(self._due_at["tracks"], due_at)

    def hurry(self, scenes_can_wait: bool = False) -> None:
        self._changed, self._due_at = set(self._due_at), dict.fromkeys(self._due_at, 0.0)
        self._scenes_can_wait &= scenes_can_wait

    def take(
        self, now: float, scenes: list[KnownScene], tracker: Tracker, everything: bool, busy: bool
    ) -> set[str]:
        due = {part for part in self._changed if everything or now >= self._due_at[part]}
        if busy and self._scenes_can_wait and not everything:
            due.discard("prototypes")
        if "prototypes" in due:
            # A young scene changes fastest, and a crash must not begin its warm-up again.
            frames = scenes[0].history.frames if scenes else []
            wait_s = max((now - frames[0].at) / 2, SAVE_YOUNG_SCENES_S) if frames else 0
            self._due_at["prototypes"], self._scenes_can_wait = now + min(wait_s, SAVE_SCENES_S), True
        if due or ("tracks" in self._changed and not self._foresees(tracker, now)):
            due.add("tracks")
            self._due_at["tracks"], self._stored_at = now + SAVE_TRACKS_S, now
            self._stored = tracker.next_id, [Course.of(track) for track in tracker.tracks]
        self._changed -= due
        return due

    def _foresees(self, tracker: Tracker, now: float) -> bool:
        next_id, courses = self._stored
        return (next_id, len(courses)) == (tracker.next_id, len(tracker.tracks)) and all(
            course.foresees(Course.of(track), now - self._stored_at)
            for course, track in zip(courses, tracker.tracks, strict=True)
        )

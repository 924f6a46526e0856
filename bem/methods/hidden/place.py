"""A place where something is suppressed as background."""

from dataclasses import dataclass

from bem.background.background import Background
from bem.core.arrays import Array
from bem.core.boxes import Xyxy, inside
from bem.core.correlation import correlation
from bem.tracking.track import Track, patch_of


@dataclass(slots=True, eq=False)
class Place:
    """Times are on the camera's clock."""

    shares: Xyxy
    """Its box, in shares of the frame."""
    label: str
    living: bool
    preset: int
    score: float
    patch: Array
    """How it looked when it was last hidden."""
    track_id: int
    """The track that was last hidden there, or that has gone on from it."""
    since: float
    hidden_at: float
    intact_at: float
    """When it was last hidden, or in full view and as it was then."""
    hidden_s: float = 0.0
    """For how long it had a suppressed box."""
    hidden_id: str | None = None
    """None until it is announced."""
    crop: bytes = b""
    passed_at: float = float("-inf")
    """When someone from elsewhere was last in front of it, up to just after `intact_at`."""
    woken: bool = False
    """Since `intact_at`, a track has begun and arrived there, and nobody had come from elsewhere."""
    stirred_s: float = 0.0
    """For how long its track has been seen to change, since it last kept still."""
    weighed_at: float = 0.0
    walker_id: int | None = None
    """A track that began there and has walked away."""
    empty_since: float | None = None

    def box(self, background: Background) -> Xyxy:
        return background.view.from_shares(self.shares)

    def note_intact(self, now: float) -> None:
        """It is there as it was, so whatever seemed to stir or walk away was something else."""
        self.intact_at, self.woken, self.stirred_s = now, False, 0.0
        self.walker_id = self.empty_since = None

    def likeness(self, background: Background) -> float:
        return correlation(self.patch, patch_of(background.picture, self.box(background)))


def in_front(box: Xyxy, tracks: list[Track]) -> list[Track]:
    """Whoever covers a fifth of a box, and whatever has come to stand there."""
    real = (t for t in tracks if t.observation and not t.phantom and (t.living or t.newcomer))
    return [track for track in real if inside(box, track.last_box) > 0.2]

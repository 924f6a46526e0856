"""One object, followed over time."""

from dataclasses import dataclass
from enum import Enum, auto

import cv2
import numpy as np

from bem.core.arrays import Array, Picture
from bem.core.boxes import Xyxy, window
from bem.core.correlation import detail
from bem.core.results import Observation, Resemblance
from bem.core.view import FINE
from bem.tracking.motion import Motion
from bem.tracking.visit import Visit

PATCH = 24, 16
"""The rows and columns to which a box's contents are reduced."""


class TrackState(Enum):
    TENTATIVE = auto()
    CONFIRMED = auto()
    STATIONARY = auto()
    LOST = auto()
    """It has left as far as events go, and takes no more boxes. It only keeps its claim to a place."""
    REMOVED = auto()


@dataclass(slots=True, eq=False)
class Track:
    """Boxes are in the scene's coordinates, and times on the camera's clock."""

    id: int
    label: int
    living: bool
    preset: int | None
    motion: Motion
    first_box: Xyxy
    """Where the detector first saw it, or where its last visit ended."""
    last_box: Xyxy
    """Where the detector last saw it."""
    origin: Xyxy
    """Where it began, or last travelled to."""
    rest: Xyxy
    rest_since: float
    born_at: float
    seen_at: float
    strong_at: float
    """When its box was last over the threshold."""
    present_at: float
    """When it was last seen, or its place last looked as it did then."""
    weighed_at: float
    claim_since: float
    """What its place showed before this time is not it."""
    alive_s: float = 0.0
    """How long it would have to keep perfectly still to become background. A phantom's is negative."""
    newcomer: bool = False
    """It was seen to come, so its place is known without it."""
    state: TrackState = TrackState.TENTATIVE
    votes: float = 0.0
    """By how much the scores for its class outweigh those for others."""
    last_score: float = 0.0
    mean_score: float = 0.0
    """Over the detector's looks at it, in which a miss counts as zero."""
    looks: int = 0
    sightings: int = 0
    in_full_pass: bool = False
    """The detector has found it with the whole picture for context."""
    shown_s: float = 0.0
    """For how long it has been reported with a box over the threshold."""
    patch: Array | None = None
    """How it looked when it was last seen at rest."""
    arrived: bool = False
    visit: Visit | None = None
    """None until its arrival is told, and again while its camera is offline."""
    observation: Observation | None = None
    """Its box in the newest frame."""
    place: Resemblance | None = None
    """What its place shows, if it is alive and has no box."""

    @property
    def box(self) -> Xyxy:
        return self.motion.box

    @property
    def stationary(self) -> bool:
        return self.state is TrackState.STATIONARY

    @property
    def parked(self) -> bool:
        """Whether it is at rest, and the detector has had nothing new to say of it."""
        return self.stationary and not (self.observation and self.observation.fresh)

    @property
    def ended(self) -> bool:
        return self.state is TrackState.LOST or self.state is TrackState.REMOVED

    @property
    def phantom(self) -> bool:
        return self.alive_s < 0

    @property
    def claims(self) -> bool:
        """Whether what its place shows must not be taken for background."""
        return self.living and self.alive_s > 0

    @property
    def gone(self) -> bool:
        """Whether its place shows again what it showed before the track came."""
        return self.newcomer and self.place is not None and self.place.resembles

    def vote(self, label: int, score: float, most: float) -> None:
        """The lead is capped, so that another class can take over."""
        self.votes = min(self.votes + (score if label == self.label else -score), most)
        if self.votes < 0:
            self.label, self.votes = label, -self.votes

    def has_travelled(self) -> bool:
        """Whether both ends have moved the same way, which a box that only grew or was cut has not."""
        box, origin = self.last_box, self.origin
        for near, far in (0, 2), (1, 3):
            first, second = box[near] - origin[near], box[far] - origin[far]
            side = max(box[far] - box[near], origin[far] - origin[near])
            if first * second > 0 and min(abs(first), abs(second)) > side / 2:
                return True
        return False


def patch_of(picture: Picture, box: Xyxy, unit: int = FINE) -> Array:
    part = picture[window(box, unit)]
    if not part.size:
        return np.zeros(PATCH, np.int8)
    return detail(cv2.resize(part, PATCH[::-1], interpolation=cv2.INTER_AREA))

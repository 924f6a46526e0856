"""What becomes of a track while the detector does not see it."""

from typing import Protocol

import cv2
import numpy as np

from bem.core.arrays import Array, Picture
from bem.core.boxes import Xyxy, window
from bem.core.view import CELL
from bem.gate.result import THUMB
from bem.memory.pixels import correlation
from bem.tracks.track import Track

CARRIED_S, CARRIED_AT_REST_S = 0.3, 1.5
SOUGHT_S = 1.5
"""For this long a box near where a moving track should be continues it."""
OUT_OF_SIGHT_S = 3.5
"""For this long someone who vanished in mid-picture may turn up as a new track, and not arrive twice."""
UNACCOUNTED_S = 5.0
SIGNATURE = 12, 12
UNCHANGED = 0.85


class Surroundings(Protocol):
    """What tracks ask of the background."""

    picture: Picture
    upset: bool

    @property
    def foreground(self) -> Array: ...

    def is_empty(self, box: Xyxy) -> bool: ...

    def is_occupied(self, box: Xyxy) -> bool: ...

    def forget(self, box: Xyxy) -> None: ...


def signature(picture: Picture, box: Xyxy) -> Picture:
    """A tiny picture of a box's contents."""
    part = picture[window(box, THUMB)]
    return cv2.resize(part, SIGNATURE) if part.size else np.zeros(SIGNATURE, np.uint8)


def carries(track: Track, living: bool, scene: Surroundings, now: float) -> bool:
    """Whether a track that has no box is still to be reported. One whose place is unchanged is held."""
    if not (track.established or track.novel_s):
        return False
    box, missed_s = track.box, now - track.seen_at
    if track.stationary and track.signature:
        before = np.frombuffer(track.signature, np.uint8).reshape(SIGNATURE)
        unchanged = correlation(before, signature(scene.picture, box)) > UNCHANGED
        if unchanged and not ((living or track.protected) and scene.is_empty(box)):
            track.held_at = now
            return now - track.strong_at <= track.strong_s
    if track.stationary:
        return missed_s <= CARRIED_AT_REST_S and (track.protected if scene.upset else not scene.is_empty(box))
    cells = scene.foreground[window(box, CELL)]
    return missed_s <= CARRIED_S and track.in_view and int(np.count_nonzero(cells)) > cells.size / 2


def at_border(box: Xyxy, bounds: Xyxy) -> bool:
    return any(abs(edge - border) < CELL for edge, border in zip(box, bounds, strict=True))


def patience_s(track: Track, unaccounted: bool, bounds: Xyxy) -> float:
    """How long a track waits for its object. `unaccounted`: it may well be there still, unseen."""
    if unaccounted:
        return UNACCOUNTED_S
    return OUT_OF_SIGHT_S if track.arrived and not at_border(track.box, bounds) else SOUGHT_S

"""A camera's backgrounds, and how the newest picture compares with the one in use."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from bem.core.arrays import Array, Picture
from bem.core.boxes import Xyxy, grown, window
from bem.core.results import SceneChange
from bem.core.view import CELL
from bem.detectors.interface import Canvas
from bem.gate.result import THUMB
from bem.memory.background import SAME_GREY, Background, Lighting
from bem.memory.features import Features, cosine
from bem.memory.pixels import (
    NO_SHIFT,
    SAME_STRUCTURE,
    Shift,
    correlation,
    is_flat,
    moved,
    shift_between,
    structure,
)
from bem_schemas import objects

WARM_UP_S = 3.0
ALIKE = 0.8
"""A cell whose cosine with its prototype is over this shows the same thing."""
EMPTY = 0.85
SAME_PATTERN = 0.85
KNOWN_S = 1.5
"""The history that the cells under a box need, on average, before it can be suppressed."""
SURROUNDINGS = 2
OTHER_LIGHTINGS = 5
CHANGE_LASTS = {"moved": (1.0, 3), "lighting": (1.5, 4), "new_view": (3.0, 6)}
"""The seconds and frames for which each kind of change must hold. Anything shorter is a glitch."""
REPORTED_SHIFT = 4.0


@dataclass(slots=True)
class Resemblance:
    """How a box compares with the background."""

    similarity: float
    intact: float
    """The share of its cells that match closely."""
    history_s: float
    lit_as_before: bool
    """Whether its surroundings match, so that any difference is the box's own."""

    @property
    def known(self) -> bool:
        return self.history_s >= KNOWN_S


@dataclass(slots=True)
class Learned:
    """All of a scene that is stored."""

    background: Background
    others: list[Lighting] = field(default_factory=list)
    """The other lightings seen, latest first."""
    learned_s: float = 0.0
    usual: float = 1.0
    """The share of cells that match when nothing is wrong: less than one with water or noise."""


class Scene:
    """Boxes are in the background's coordinates: the view's, less `shift`."""

    def __init__(self, thumbnail: Picture, whole: Array, learned: Learned | None) -> None:
        self._features = Features(whole)
        self._thumbnail = self.picture = thumbnail
        self.shift: Shift = NO_SHIFT
        self.upset = self.has_forgotten = False
        self._suspected: tuple[str, Shift, float, int] | None = None
        self.learned = learned or Learned(Background.first_seen(thumbnail, self._features))
        self._use(self.learned.background)

    @property
    def ready(self) -> bool:
        return self.learned.learned_s >= WARM_UP_S

    @property
    def calm(self) -> bool:
        return not self.upset and self.shift == NO_SHIFT

    @property
    def similarity(self) -> float:
        return float(self._match.sum()) / self._match.size

    def see(self, thumbnail: Picture, features: Array, canvas: Canvas | None) -> None:
        if canvas is None:
            self._features = Features(features)
            self._compare()
        else:
            for cells in self._features.patch(features, canvas):
                self._match[cells] = cosine(
                    self._features.grid[cells], self.learned.background.prototypes[cells]
                )
        self._thumbnail = thumbnail

    def register(self, occupied: Array) -> None:
        """Line the picture up with the background, and tell whether most of it has changed."""
        self._alike = self._match > ALIKE
        self._witnesses = ~occupied & (
            self.learned.background.lighting.history_s >= min(self.learned.learned_s / 2, 1)
        )
        agreement = self._share(self._alike)
        self.shift = NO_SHIFT
        disturbed = agreement < 0.85 * self.learned.usual
        if disturbed:
            self.shift = shift_between(self._grey, self._thumbnail)
        self.picture = moved(self._thumbnail, (-self.shift[0], -self.shift[1]))
        if disturbed:
            same_grey = self.learned.background.lighting.same_cells(self.picture)
            if self.shift != NO_SHIFT:
                self._alike = same_grey
            # Features bear much change of light. Most of them still match after a drab scene goes infrared.
            if self.shift != NO_SHIFT or self._share(same_grey) < 0.25:
                agreement = self._share(same_grey)
        self.upset = agreement < 0.5 * self.learned.usual or is_flat(self._thumbnail)

    def resemblance(self, box: Xyxy) -> Resemblance:
        rows, columns = window(box, CELL)
        match = self._match[rows, columns]
        # Only the middle counts: a wavering box leaves the cells at its rim unprotected now and then.
        rim = min(match.shape) // 4
        history_s = self.learned.background.lighting.history_s[grown(rows, -rim), grown(columns, -rim)]
        if match.size == 0 or history_s.size == 0:
            return Resemblance(0, 0, 0, False)
        wider = self._alike[grown(rows, SURROUNDINGS), grown(columns, SURROUNDINGS)]
        alike_around = np.count_nonzero(wider) - np.count_nonzero(self._alike[rows, columns])
        lit_as_before = alike_around >= 0.6 * (wider.size - match.size)
        similarity = intact = 0.0
        if self.shift == NO_SHIFT:
            similarity = cv2.mean(match)[0]
            intact = np.count_nonzero(match > 0.9) / match.size
        if self.shift != NO_SHIFT or self.upset or not lit_as_before:
            # The features no longer match even round the box, so go by the pattern of light and dark.
            pixels = window(box, THUMB)
            similarity = max(similarity, correlation(self.picture[pixels], self._grey[pixels]))
        history = cv2.mean(np.minimum(history_s, 2))[0]
        return Resemblance(similarity, intact, history, bool(lit_as_before) and not self.upset)

    def shown_before(self, box: Xyxy) -> bool:
        """Whether a place has the pattern of light and dark that it had under the last lighting."""
        pixels, cells = window(box, THUMB), window(box, CELL)
        return any(
            correlation(self.picture[pixels], other.picture[pixels]) > SAME_PATTERN
            for other in self.learned.others[:1]
            if other.history_s[cells].size and np.median(other.history_s[cells]) >= KNOWN_S
        )

    @property
    def foreground(self) -> Array:
        return ~self._alike | (self.learned.background.lighting.history_s < KNOWN_S)

    def trimmed(self, box: Xyxy, picture: Picture) -> Xyxy:
        """A box less the sides in which `picture` shows the background, as when it slides behind a wall."""
        rows, columns = window(box, THUMB)
        part = picture[rows, columns]
        if part.size == 0 or not self.ready:
            return box
        differs = cv2.reduce(cv2.absdiff(part, self._grey[rows, columns]), 0, cv2.REDUCE_MAX) > 2 * SAME_GREY
        filled = (np.flatnonzero(differs) + columns.start) * THUMB
        if len(filled) < differs.size / 2:
            return box
        left, right = float(filled[0] - THUMB / 2), float(filled[-1] + 1.5 * THUMB)
        return max(box[0], left), box[1], min(box[2], right), box[3]

    def is_empty(self, box: Xyxy) -> bool:
        """Whether a place plainly shows the background."""
        seen = self.resemblance(box)
        return seen.known and seen.similarity > EMPTY

    def is_occupied(self, box: Xyxy) -> bool:
        """Whether a place plainly does not."""
        seen = self.resemblance(box)
        return seen.known and seen.similarity < ALIKE

    def learn(self, protected: Array, elapsed_s: float) -> None:
        if self.upset and self.learned.learned_s > 0:
            return
        steady = self.shift == NO_SHIFT
        if self.learned.background.learn(
            self.picture, self._features if steady else None, self._alike, ~protected, elapsed_s
        ):
            self._compare()
        self._grey = self.learned.background.lighting.grey()
        self.learned.learned_s += elapsed_s
        if steady:
            self.learned.usual += (
                (self._share(self._alike) - self.learned.usual) * elapsed_s / min(self.learned.learned_s, 30)
            )

    def start_over(self) -> None:
        self.shift, self.picture, self.upset, self._suspected = NO_SHIFT, self._thumbnail, False, None
        self.learned = Learned(Background.first_seen(self.picture, self._features))
        self._use(self.learned.background)

    def forget(self, box: Xyxy) -> None:
        """What was learned here, under any lighting, may be a person."""
        for lighting in (self.learned.background.lighting, *self.learned.others):
            lighting.history_s[window(box, CELL)] = 0
        self.has_forgotten |= self.ready

    def adopt(self, cells: Array) -> None:
        """Take these cells for background as they are now."""
        background = self.learned.background
        background.copy_in(cells, self.picture, self._features)
        background.lighting.history_s[cells] = np.maximum(background.lighting.history_s[cells], WARM_UP_S)
        self._use(background)

    def lasting_change(self, now: float) -> objects.SceneChange | None:
        """The kind of change that has now held long enough to act on, if any."""
        if is_flat(self._thumbnail) or not (self.upset or self.shift != NO_SHIFT):
            self._suspected = None
            return None
        kind: objects.SceneChange = "moved"
        if self.shift == NO_SHIFT:
            kind = "lighting" if structure(self._grey, self.picture) > SAME_STRUCTURE / 2 else "new_view"
        before = self._suspected
        # Shaking is a shift that never holds still.
        if before is None or before[0] != kind or np.abs(np.subtract(before[1], self.shift)).max() > 1.5:
            before = kind, self.shift, now, 0
        self._suspected = (*before[:3], before[3] + 1)
        seconds, frames = CHANGE_LASTS[kind]
        return kind if now - before[2] >= seconds and before[3] + 1 >= frames else None

    def follow(self) -> SceneChange | None:
        """Move every background to where the camera now points."""
        shift, lighting = self.shift, self.learned.background.lighting
        for each in (lighting, *self.learned.others):
            each.move(shift)
        self.shift, self.picture, self._suspected = NO_SHIFT, self._thumbnail, None
        if not self.upset:
            # A knock also turns the picture a little, so what does not line up is learned afresh.
            lighting.history_s *= lighting.same_cells(self.picture)
        self._use(Background.recalled(lighting, self.picture, self._features))
        return SceneChange("moved", shift) if max(map(abs, shift)) >= REPORTED_SHIFT else None

    def switch(self) -> None:
        """Change to the remembered lighting that fits, or start on a new one."""
        fits = [self._share(other.same_cells(self.picture)) for other in self.learned.others]
        known = self.learned.others.pop(int(np.argmax(fits))) if max(fits, default=0) > 0.6 else None
        if self.ready:
            self.learned.others = [self.learned.background.lighting, *self.learned.others][:OTHER_LIGHTINGS]
        self.learned.learned_s, self.upset, self._suspected = WARM_UP_S if known else 0.0, False, None
        if known:
            self._use(Background.recalled(known, self.picture, self._features))
        else:
            self._use(Background.first_seen(self.picture, self._features))

    def _use(self, background: Background) -> None:
        self.learned.background = background
        self._grey = background.lighting.grey()
        self._compare()
        self._alike = self._match > ALIKE
        self._witnesses = np.ones_like(self._alike)

    def _compare(self) -> None:
        self._match = cosine(self._features.grid, self.learned.background.prototypes)

    def _share(self, cells: Array) -> float:
        """Of the cells that are known and have nothing in them. With too few of those, all is as usual."""
        witnesses = np.count_nonzero(self._witnesses)
        if witnesses < 0.1 * cells.size:
            return self.learned.usual
        return float(np.count_nonzero(cells & self._witnesses) / witnesses)

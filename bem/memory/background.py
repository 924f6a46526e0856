"""What a camera's empty scene looks like under one lighting."""

from dataclasses import dataclass

import cv2
import numpy as np

from bem.core.arrays import Array, Picture
from bem.core.view import CELL
from bem.gate.change import differing_cells, leeway
from bem.memory.features import Features, normalise
from bem.memory.pixels import Shift, moved

SAME_GREY = 12
FOLLOW_S = 3.0
"""The time constant with which a cell follows slow changes of light."""
LONGEST_MEMORY_S = 600.0
"""A cell is replaced once it has differed for as long as it had agreed, up to this."""


@dataclass(slots=True)
class Lighting:
    """A thumbnail of the empty scene, and for how many seconds each cell has agreed with it."""

    picture: Array
    history_s: Array

    def grey(self) -> Picture:
        return cv2.convertScaleAbs(self.picture)

    def same_cells(self, thumbnail: Picture) -> Array:
        grey = self.grey()
        return ~differing_cells(thumbnail, grey, leeway(grey, 0.25), SAME_GREY)

    def move(self, shift: Shift) -> None:
        self.picture = moved(self.picture, shift)
        self.history_s = moved(self.history_s, shift, CELL)


class Background:
    """A lighting with a prototype for each cell."""

    def __init__(self, lighting: Lighting, prototypes: Array) -> None:
        self.lighting = lighting
        self.prototypes = prototypes

    @staticmethod
    def first_seen(thumbnail: Picture, features: Features) -> "Background":
        history_s = np.zeros(features.fresh.shape, np.float32)
        return Background(Lighting(thumbnail.astype(np.float32), history_s), features.grid.copy())

    @staticmethod
    def recalled(lighting: Lighting, thumbnail: Picture, features: Features) -> "Background":
        """Cells that look as remembered take their prototypes from this frame; the others have none yet."""
        background = Background(lighting, np.zeros_like(features.grid))
        background.copy_in(lighting.same_cells(thumbnail), thumbnail, features)
        return background

    def learn(
        self, thumbnail: Picture, features: Features | None, alike: Array, free: Array, elapsed_s: float
    ) -> bool:
        """Learn from the `free` cells. Returns whether a prototype changed.

        `alike` marks the cells whose features match. `features` is None while they are out of register.
        """
        lighting = self.lighting
        same = lighting.same_cells(thumbnail)
        agrees = alike | same
        history_s = lighting.history_s + np.where(agrees, elapsed_s, -elapsed_s).astype(np.float32) * free
        replaced = history_s < 0
        lighting.history_s = np.clip(history_s, 0, LONGEST_MEMORY_S)

        # A plain mean at first, then a moving one.
        rate = (agrees & free) * (elapsed_s / (np.minimum(lighting.history_s, FOLLOW_S) + elapsed_s))
        rate[replaced] = 1
        lighting.picture += cv2.resize(rate, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST) * (
            thumbnail - lighting.picture
        )
        if features is None:
            return False
        rate = np.maximum(rate * (features.fresh | replaced), (same & free & ~alike) * np.float32(0.5))
        features.fresh[:] = False
        if not rate.any():
            return False
        step = features.grid - self.prototypes
        step *= rate[..., None]
        self.prototypes += step
        normalise(self.prototypes)
        return True

    def copy_in(self, cells: Array, thumbnail: Picture, features: Features) -> None:
        self.prototypes[cells] = features.grid[cells]
        np.copyto(self.lighting.picture, thumbnail, where=cells.repeat(2, 0).repeat(2, 1))

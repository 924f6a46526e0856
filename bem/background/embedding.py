"""The Background Embedding Memory: a prototype of the detector's features for each cell of the view."""

import cv2
import numpy as np

from bem.core.arrays import Array
from bem.core.boxes import Xyxy, window
from bem.core.parameters import Parameters
from bem.core.view import CELL
from bem.detectors.interface import Canvas


class EmbeddingMemory:
    """Features and prototypes are unit vectors, centred on the mean of the last full pass."""

    def __init__(self, features: Array, now: float, parameters: Parameters) -> None:
        self._parameters = parameters
        self._see_all(features)
        self.restart(now)

    @property
    def similarity(self) -> float:
        return cv2.mean(self._cosines)[0]

    @property
    def agreement(self) -> float:
        """The share of cells that match their prototypes."""
        return np.count_nonzero(self._cosines > self._parameters.resembles) / self._cosines.size

    def restart(self, now: float) -> None:
        """Begin again from the newest features."""
        self._prototypes = self._features.copy()
        self._cosines = np.ones(self._features.shape[:2], np.float32)
        self._support_s = np.zeros_like(self._cosines)
        """For how much longer each cell has agreed with its prototype than not."""
        self._learned_at = np.full(self._cosines.shape, now)

    def see(self, features: Array, canvas: Canvas | None) -> None:
        if canvas is None:
            self._see_all(features)
            self._cosines = _dot(self._features, self._prototypes)
            return
        rows, columns = self._features.shape[:2]
        for tile in canvas.tiles:
            x, y, width, height, to_x, to_y = (value // CELL for value in tile)
            # The cells along a cut edge also saw the neighbouring tile, so they are left out.
            top, left, bottom, right = (
                y > 0,
                x > 0,
                height - (y + height < rows),
                width - (x + width < columns),
            )
            cells = np.s_[y + top : y + bottom, x + left : x + right]
            packed = features[to_y + top : to_y + bottom, to_x + left : to_x + right]
            self._features[cells] = _normalised(packed - self._centre)
            self._cosines[cells] = _dot(self._features[cells], self._prototypes[cells])
            self._seen[cells] = True

    def compare(self, box: Xyxy, before: float) -> tuple[float, bool]:
        """A box's mean cosine with the prototypes learned `before`, and whether they are well known."""
        cells = window(box, CELL)
        older = (self._learned_at[cells] < before).view(np.uint8)
        if not older.size or 2 * np.count_nonzero(older) < older.size:
            return 0.0, False
        support_s = cv2.mean(np.minimum(self._support_s[cells], 2 * self._parameters.known_s), older)[0]
        return cv2.mean(self._cosines[cells], older)[0], support_s >= self._parameters.known_s

    def is_calm_round(self, box: Xyxy) -> bool:
        """Someone who stirs changes their own box only. Light and passers-by also change what is round it."""
        inner, outer = (self._cosines[window(box, CELL, margin)] for margin in (CELL / 2, 2 * CELL))
        within, in_all = (np.count_nonzero(each < self._parameters.resembles) for each in (inner, outer))
        return bool(in_all - within <= self._parameters.calm * (outer.size - inner.size))

    def learn(self, spared: Array, now: float, elapsed_s: float) -> None:
        """A cell that agrees follows slow changes of light. One that has long differed is replaced."""
        parameters = self._parameters
        agrees = self._cosines > parameters.resembles
        support_s = self._support_s + np.where(agrees, elapsed_s, -elapsed_s).astype(np.float32) * ~spared
        replaced = support_s < 0
        self._support_s = support_s.clip(0, parameters.memory_s)
        self._learned_at[replaced] = now
        # A plain mean at first, then a moving one.
        rates = elapsed_s / (np.minimum(self._support_s, parameters.follow_s) + elapsed_s)
        rates *= (agrees & self._seen & ~spared) | replaced
        self._seen[:] = False
        if rates.any():
            step = self._features - self._prototypes
            step *= rates[..., None]
            step += self._prototypes
            self._prototypes = _normalised(step)
            self._cosines = _dot(self._features, self._prototypes)

    def adopt(self, box: Xyxy) -> None:
        """Take a place for background as it is now."""
        cells = window(box, CELL)
        self._prototypes[cells], self._cosines[cells] = self._features[cells], 1
        self._support_s[cells] = self._parameters.memory_s

    def _see_all(self, features: Array) -> None:
        flat = features.reshape(-1, features.shape[2])
        self._centre = np.full(len(flat), 1 / len(flat), np.float32) @ flat
        self._features = _normalised(features - self._centre)
        self._seen = np.ones(features.shape[:2], bool)
        """The cells that the detector has seen since the memory last learned."""


def _dot(first: Array, second: Array) -> Array:
    result: Array = np.einsum("ijk,ijk->ij", first, second)
    return result


def _normalised(grid: Array) -> Array:
    """Scales each cell's vector to length one, in place."""
    grid *= (1 / np.sqrt(_dot(grid, grid) + 1e-12))[..., None]
    return grid

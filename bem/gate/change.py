"""Finds the cells in which a camera's picture has changed."""

import math

import cv2
import numpy as np

from bem.core.arrays import Array, FrameImage, Picture
from bem.core.view import CELL, THUMB, View
from bem.detectors.interface import Tile
from bem.media.pictures import Size, decode, read_upright

CONTRAST_SHARE = 0.25
"""A change counts from this share of the picture's contrast, so that a dim scene is watched more closely."""
LEAST_STEP, MOST_STEP = 4, 12
NOISE_MARGIN = 8
"""Times the median difference between frames: over five deviations of Gaussian noise."""
EDGE_LEEWAY = 0.12
NEIGHBOURS = np.ones((3, 3), np.uint8)
COARSEST = 8.01
"""The most pixels of the frame to one in which change is sought: a fifth of the smallest person."""
RESTING_S = 20.0
"""How long something must lie still before the gate stops treating it as one object."""


def pitch_for(view: View) -> int:
    """View pixels to one of those in which small movers are sought."""
    return next((pitch for pitch in (THUMB, 2) if pitch <= COARSEST * view.scale), 1)


def thumbnail(image: FrameImage, view: View, pitch: int = THUMB) -> Picture:
    width, height = _scaled(view, pitch)
    spare_x, spare_y = view.size[0] // pitch - width, view.size[1] // pitch - height
    grey = decode(image, (width, height), grey=True)
    left, top = spare_x // 2, spare_y // 2
    return cv2.copyMakeBorder(grey, top, spare_y - top, left, spare_x - left, cv2.BORDER_REPLICATE)


def thumbnails(image: FrameImage, view: View, pitch: int) -> tuple[Picture, Picture]:
    """The usual one and one at `pitch`, from one decoding."""
    if pitch == THUMB:
        return (thumbnail(image, view),) * 2
    grey = read_upright(image, _scaled(view, pitch), grey=True, exact=False)
    return thumbnail(grey, view), thumbnail(grey, view, pitch)


def _scaled(view: View, pitch: int) -> Size:
    return max(round(view.scaled[0] / pitch), 1), max(round(view.scaled[1] / pitch), 1)


def differing(picture: Picture, reference: Picture, allowed: Picture, step: float) -> Picture:
    """A mask of the pixels that differ by `step` more than is `allowed` there."""
    excess = cv2.subtract(cv2.absdiff(picture, reference), allowed)
    return cv2.threshold(excess, step, 255, cv2.THRESH_BINARY)[1]


def leeway(picture: Picture, share: float = EDGE_LEEWAY) -> Picture:
    """How much each pixel may differ for nothing: at an edge, a tremor of the camera changes it a lot."""
    return cv2.convertScaleAbs(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, NEIGHBOURS), alpha=share)


def visible_step(picture: Picture, previous: Picture) -> float:
    """The smallest difference in grey that is neither noise nor too faint to matter."""
    contrast = float(cv2.meanStdDev(picture)[1][0, 0])
    differences = cv2.absdiff(picture, previous)[::4, ::4].ravel()
    noise = float(np.partition(differences, len(differences) // 2)[len(differences) // 2])
    # The cap keeps a jump in brightness, which also raises the median, from hiding itself.
    return max(min(max(CONTRAST_SHARE * contrast, LEAST_STEP), MOST_STEP), min(NOISE_MARGIN * noise, 20))


class Change:
    """Compares each pixel with when it was last looked at, so slow drift adds up until it is seen."""

    def __init__(self, picture: Picture, pitch: int = THUMB) -> None:
        self._pitch = pitch
        self.pixels = np.zeros_like(picture)
        """A mask of what `measure` and then `foreground` found."""
        self._looked_at = picture.copy()
        self._leeway = leeway(picture)
        self._previous = picture
        self._empty = picture.copy()
        self._still_s = np.zeros(picture.shape, np.float32)
        self._unsettled_s = 0.0
        self._settled = picture
        self._step = float(MOST_STEP)

    def measure(self, picture: Picture) -> Array:
        self._step = visible_step(picture, self._previous)
        self._previous = picture
        self.pixels = differing(picture, self._looked_at, self._leeway, self._step)
        return self._cells(self.pixels)

    def foreground(self, picture: Picture) -> Array:
        """The cells that differ from the empty scene: the rest of a figure of which only an arm moved."""
        pixels = differing(picture, self._empty, self._leeway, 2 * self._step)
        self.pixels |= pixels
        cells = self._cells(pixels)
        if np.count_nonzero(cells) > cells.size / 3:  # not objects, but another light or view
            self._empty = picture.copy()
        return cells

    def accept(self, picture: Picture, tiles: tuple[Tile, ...] | None, elapsed_s: float) -> None:
        """Note that the detector looks at `tiles`, or at everything."""
        self._unsettled_s += elapsed_s
        if self._unsettled_s >= 1:
            self._settle(picture)
        if tiles is None:
            self._looked_at = picture.copy()
        for tile in tiles or ():
            x, y, width, height = (value // self._pitch for value in tile[:4])
            part = np.s_[y : y + height, x : x + width]
            self._looked_at[part] = picture[part]
        self._leeway = leeway(self._looked_at)

    def _cells(self, pixels: Picture) -> Array:
        # OpenCV halves a picture many times faster than it averages by any other factor.
        for _ in range(round(math.log2(CELL / self._pitch))):
            pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return pixels > 0

    def _settle(self, picture: Picture) -> None:
        """The empty scene follows the light, and takes in whatever has long been still."""
        self._still_s += self._unsettled_s
        self._still_s *= cv2.absdiff(picture, self._settled) <= self._step
        near = cv2.absdiff(picture, self._empty) <= self._step
        np.copyto(self._empty, picture, where=near | (self._still_s > RESTING_S))
        self._settled, self._unsettled_s = picture, 0.0

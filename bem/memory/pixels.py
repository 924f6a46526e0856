"""Comparisons of thumbnails that hold when the light changes or the camera moves."""

from math import sqrt

import cv2
import numpy as np

from bem.core.arrays import Array, Picture
from bem.gate.result import THUMB

Shift = tuple[float, float]
"""x, y in view pixels."""
NO_SHIFT: Shift = (0.0, 0.0)
LEAST_SHIFT = 0.6
SAME_STRUCTURE = 0.5
FLAT = 3.0
"""A picture whose grey deviates by less than this shows nothing."""


def is_flat(picture: Picture) -> bool:
    return bool(cv2.meanStdDev(picture)[1][0, 0] < FLAT)


def correlation(first: Picture, second: Picture) -> float:
    """One for pictures that differ only in brightness and contrast; zero if either is blank."""
    if not first.size:
        return 0.0
    spread_a, spread_b = (cv2.meanStdDev(picture)[1].item() ** 2 for picture in (first, second))
    spread_apart = cv2.meanStdDev(cv2.subtract(first, second, dtype=cv2.CV_32F))[1].item() ** 2
    return float((spread_a + spread_b - spread_apart) / 2 / sqrt((spread_a + 0.25) * (spread_b + 0.25)))


def structure(first: Picture, second: Picture) -> float:
    """The correlation of the fine detail, which survives a change of lamps."""
    return correlation(_detail(first), _detail(second))


def _detail(picture: Picture) -> Array:
    grey = picture.astype(np.float32)
    result: Array = grey - cv2.blur(grey, (7, 7))
    return result


def moved(picture: Array, shift: Shift, unit: int = THUMB) -> Array:
    """A map with its contents moved by `shift`."""
    if shift == NO_SHIFT:
        return picture
    matrix = np.array([[1, 0, shift[0] / unit], [0, 1, shift[1] / unit]])
    return cv2.warpAffine(picture, matrix, picture.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def shift_between(before: Picture, after: Picture) -> Shift:
    """How far the whole picture has moved, or NO_SHIFT if moving it explains nothing."""
    old, new = _detail(before), _detail(after)
    (x, y), _ = cv2.phaseCorrelate(old, new)
    shift = x * THUMB, y * THUMB
    if max(map(abs, shift)) < LEAST_SHIFT:
        return NO_SHIFT
    # Interpolation blurs, which alone raises a correlation, so compare with a move the wrong way.
    right, wrong = (correlation(moved(old, (sign * shift[0], sign * shift[1])), new) for sign in (1, -1))
    return shift if right > max(wrong + 0.02, SAME_STRUCTURE) else NO_SHIFT

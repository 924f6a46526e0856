"""How far a camera has moved."""

import cv2
import numpy as np

from bem.core.arrays import Array, Picture
from bem.core.correlation import correlation, detail
from bem.core.view import THUMB

Shift = tuple[float, float]
"""x, y in view pixels."""
NO_SHIFT: Shift = (0.0, 0.0)


def moved(picture: Array, shift: Shift, unit: int) -> Array:
    """A picture with `unit` view pixels to its own, and its contents moved by `shift`."""
    if shift == NO_SHIFT:
        return picture
    matrix = np.array([[1, 0, shift[0] / unit], [0, 1, shift[1] / unit]])
    return cv2.warpAffine(picture, matrix, picture.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def register(reference: Picture, thumbnail: Picture) -> tuple[Shift, float]:
    """How far a thumbnail is shifted against a reference, and how their detail correlates once lined up."""
    # Clipped, so that one figure of high contrast cannot outvote the rest of the picture.
    old, new = (detail(each).clip(-4, 4).astype(np.float32) for each in (reference, thumbnail))
    (x, y), _ = cv2.phaseCorrelate(old, new)
    unshifted = correlation(old, new)
    if max(abs(x), abs(y)) * THUMB >= 1:
        # Interpolation blurs, which alone raises a correlation, so also compare with a move the wrong way.
        right, wrong = (correlation(moved(old, (sign * x, sign * y), 1), new) for sign in (1, -1))
        if right > max(wrong, unshifted, 0.5):
            return (x * THUMB, y * THUMB), right
    return NO_SHIFT, unshifted

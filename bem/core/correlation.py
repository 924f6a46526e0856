"""Comparisons of grey pictures that hold when the light changes."""

import cv2
import numpy as np

from bem.core.arrays import Array, Picture


def detail(grey: Picture) -> Array:
    """A picture less its local mean, as int8."""
    return cv2.subtract(grey, cv2.blur(grey, (7, 7)), dtype=cv2.CV_8S)


def correlation(first: Array, second: Array) -> float:
    """Of two pictures' detail: one if they differ only in contrast, and zero if either is blank."""
    a, b = first.astype(np.float32).ravel(), second.astype(np.float32).ravel()
    return float(a @ b / (np.sqrt((a @ a) * (b @ b)) + 1))

"""How far the contents of boxes have moved between two thumbnails."""

import cv2
import numpy as np

from bem.core.arrays import Array, Picture
from bem.core.view import THUMB

PROBES = np.array([(x, y) for x in (0.2, 0.5, 0.8) for y in (0.2, 0.45, 0.7)])
"""As shares of a box. They keep off its foot, where legs swing."""
STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.05


def flow(before: Picture, after: Picture, xyxy: Array, guesses: Array) -> Array:
    """For each box the median move of its probes, in view pixels. A probe that is lost takes the guess."""
    points = (xyxy[:, None, :2] + PROBES * (xyxy[:, None, 2:] - xyxy[:, None, :2])) / THUMB - 0.5
    guessed = points + guesses[:, None] / THUMB
    start, end = (each.reshape(-1, 2).astype(np.float32) for each in (points, guessed))
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        start,
        end,
        winSize=(9, 9),
        maxLevel=1,
        criteria=STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    moves: Array = np.where(found.reshape(-1, len(PROBES), 1), ends.reshape(points.shape), guessed) - points
    moves.sort(1)
    return moves[:, len(PROBES) // 2] * THUMB

"""Small pictures of places, from which an operator can tell a person from a poster."""

import cv2

from bem.core.arrays import Picture
from bem.core.boxes import Xyxy, window
from bem.core.view import View

LONGEST_SIDE, QUALITY = 160, 75
MARGIN = 0.2
"""Of a box's longer side. It shows the frame round a poster, and the stand under a mannequin."""


def crop_of(picture: Picture, unit: int, box: Xyxy, view: View) -> bytes:
    """A JPEG, from a picture of the view with `unit` view pixels to its own."""
    margin, bounds = MARGIN * max(box[2] - box[0], box[3] - box[1]), view.bounds
    left, top = (min(max(box[n] - margin, bounds[n]), bounds[n + 2] - unit) for n in (0, 1))
    part = picture[
        window((left, top, min(box[2] + margin, bounds[2]), min(box[3] + margin, bounds[3])), unit)
    ]
    scale = min(LONGEST_SIDE / max(part.shape), 1)
    size = max(round(part.shape[1] * scale), 1), max(round(part.shape[0] * scale), 1)
    small = cv2.resize(part, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()

"""Running a detector on one picture, and comparing what it saw."""

import numpy as np

from bem.core.view import fit
from bem.detectors.interface import InferenceRequest
from bem.media.pictures import measure


def request_for(image, floor=0.25, imgsz=640, **more):
    return InferenceRequest(image, fit(*measure(image, 10**8), imgsz, 32), floor, **more)


def seen(detector, image, floor=0.25, imgsz=640):
    """Rows of x1, y1, x2, y2 in the frame's pixels, score and class."""
    request = request_for(image, floor, imgsz)
    (output,) = detector.detect([request])
    assert output.features.shape == (*request.view.grid, 32)
    assert np.all(np.diff(output.scores) <= 0)
    return np.column_stack([request.view.to_frame(output.xyxy), output.scores, output.classes])


def assert_among(rows, others, pixels, score):
    """Each of `rows` is one of `others`, within the tolerances."""
    assert len(rows)
    close = np.abs(np.asarray(rows)[:, None] - np.asarray(others)) <= [pixels] * 4 + [score, 0]
    assert close.all(2).any(1).all(), f"{rows}\nare not all among\n{others}"


def assert_same(rows, others, pixels=0.1, score=1e-3):
    assert len(rows) == len(others)
    assert_among(rows, others, pixels, score)
    assert_among(others, rows, pixels, score)

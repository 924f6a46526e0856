"""Frame Moments Descriptors (Symeonidis, Mademlis, Nikolaidis and Pitas): where a box's edges lie."""

from typing import Literal

import cv2
import numpy as np

from bem.core.arrays import Array, Picture
from bem.core.boxes import window

Descriptor = Literal["fast", "scharr"]

FAST_CONTRAST = 20
PATCH = 16
PYRAMID = (1, 2)
"""At each level a box is cut into so many parts each way."""
DESCRIPTOR_DIMS = 9 * sum(parts**2 for parts in PYRAMID)


def describe(picture: Picture, xyxy: Array, descriptor: Descriptor) -> Array:
    """For each box and part: the edges' density, and their mean, deviation, skew and kurtosis both ways."""
    if not len(xyxy):
        return np.zeros((0, DESCRIPTOR_DIMS), np.float32)
    edges = _edge_map(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), descriptor)
    height, width = edges.shape
    boxes = np.minimum(xyxy, (width, height) * 2).tolist()
    patches = np.stack(
        [cv2.resize(edges[window(box, 1)], (PATCH, PATCH), interpolation=cv2.INTER_AREA) for box in boxes]
    )
    columns = []
    for parts in PYRAMID:
        cut = patches.reshape(len(boxes), parts, PATCH // parts, parts, PATCH // parts)
        across, down = cut.mean(2), cut.mean(4).swapaxes(2, 3)
        columns += [np.sqrt(across.mean(3)), *_moments(across), *_moments(down)]
    return np.stack([part for column in columns for part in column.reshape(len(boxes), -1).T], 1)


def _edge_map(grey: Picture, descriptor: Descriptor) -> Array:
    """From 0 to about 1."""
    if descriptor == "scharr":
        slopes = (cv2.Scharr(grey, cv2.CV_32F, dx, 1 - dx, scale=1 / (16 * 255)) for dx in (0, 1))
        return cv2.magnitude(*slopes)
    edges = np.zeros(grey.shape, np.float32)
    if corners := cv2.FastFeatureDetector.create(FAST_CONTRAST, nonmaxSuppression=False).detect(grey):
        x, y = np.asarray(cv2.KeyPoint.convert(corners), np.intp).T
        edges[y, x] = 1
    return edges


def _moments(profile: Array) -> list[Array]:
    """Along the last axis. A part without edges reads as an even spread."""
    shares = profile + 1e-4
    shares /= shares.sum(-1, keepdims=True)
    places = np.linspace(-1, 1, profile.shape[-1], dtype=np.float32)
    mean = (shares * places).sum(-1)
    offsets = places - mean[..., None]
    deviation = np.sqrt((shares * offsets * offsets).sum(-1) + 0.01)
    scaled = offsets / deviation[..., None]
    cubes = shares * scaled * scaled * scaled
    return [mean, deviation, cubes.sum(-1), np.log1p((cubes * scaled).sum(-1))]

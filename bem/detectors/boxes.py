"""From a YOLO's raw outputs to boxes, without torch. Only candidates that score are decoded."""

import math
from functools import lru_cache

import cv2
import numpy as np

from bem.core.arrays import Array

MAX_BOXES = 300
"""As in Ultralytics' `predict`."""
MAX_RAW_BOXES = 2000


@lru_cache(maxsize=256)
def anchors(size: tuple[int, int], strides: tuple[int, ...]) -> Array:
    """For each candidate: its centre twice over, then what turns its four distances into corners."""
    levels = []
    for stride in strides:
        y, x = np.mgrid[: size[1] // stride, : size[0] // stride].reshape(2, -1) + 0.5
        one = np.ones_like(x)
        levels.append(np.stack([x, y, x, y, -one, -one, one, one], 1) * stride)
    return np.concatenate(levels).astype(np.float32)


def candidates(best: Array, class_logits: Array, floor: float, needs_nms: bool) -> tuple[Array, Array, Array]:
    """The rows, scores and classes of those over `floor`. `best` is each row's top logit."""
    least = math.log(floor / (1 - floor)) if 0 < floor < 1 else math.copysign(math.inf, floor - 0.5)
    rows = (best > least).nonzero()[0]
    if needs_nms:
        classes = class_logits[rows].argmax(1)
    else:  # such a head may give one box several classes
        among, classes = (class_logits[rows] > least).nonzero()
        rows = rows[among]
    return rows, 1 / (1 + np.exp(-class_logits[rows, classes])), classes


def corners(side_logits: Array, anchors: Array) -> Array:
    xyxy: Array = anchors[:, :4] + anchors[:, 4:] * _distances(side_logits)
    return xyxy


def best_first(scores: Array, most: int = MAX_BOXES) -> Array:
    return np.argsort(-scores, kind="stable")[:most]


def _distances(logits: Array) -> Array:
    """Each side is the mean of a distribution over bins, or, from YOLO26 on, a plain number."""
    bins = logits.shape[1] // 4
    if bins == 1:
        return logits
    weights = np.exp(logits.reshape(-1, bins), dtype=np.float64)
    distances: Array = weights @ np.arange(bins) / weights.sum(1)
    return distances.reshape(-1, 4).astype(np.float32)


def greedy_nms(xyxy: Array, scores: Array, classes: Array, iou: float) -> Array:
    """The rows that are kept, best first."""
    if not len(scores):
        return np.empty(0, np.intp)
    xywh = xyxy.astype(np.float64)
    xywh[:, 2:] -= xywh[:, :2]
    kept = cv2.dnn.NMSBoxesBatched(xywh, scores, classes.astype(np.int32), 0, iou)  # type: ignore[arg-type]
    return np.asarray(kept, np.intp)[:MAX_BOXES]

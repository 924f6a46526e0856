"""Two boxes for each proposal, and Set-NMS (Chu, Zheng, Zhang and Sun, CVPR 2020)."""

import numpy as np
from scipy.special import expit

from bem.core.arrays import Array
from bem.core.boxes import Boxes, overlaps
from bem.detectors.boxes import best_first
from bem.nms.layers import Layout, Values, Weights, dense, relu, rescored, standardised
from bem.nms.proposals import FLOOR, Proposals, sides

WIDTH = 64
SET_IOU = 0.5
SECOND_BEHIND = 3
"""Two boxes that start level trade roles from proposal to proposal, and in between both report one person."""
STEP = 0.2
"""The head moves a side by this share of the proposal's size for each unit that it gives."""


def layout(inputs: int) -> Layout:
    return {"in": (inputs, WIDTH), "hidden": (WIDTH, WIDTH), "out": (WIDTH, 2 * 5)}


def inputs_of(proposals: Proposals) -> Array:
    return np.hstack([proposals.evidence, proposals.features])


def forward(weights: Weights, inputs: Values) -> tuple[Values, Values]:
    """Proposals x 2 logits, and proposals x 2 x 4 moves of the sides."""
    hidden = relu(dense(weights, "hidden", relu(dense(weights, "in", standardised(weights, inputs)))))
    out = dense(weights, "out", hidden).reshape(-1, 2, 5)
    change = out[..., 0]
    change[:, 1] -= SECOND_BEHIND
    return rescored(inputs[:, :1], change), out[..., 1:]


def units(xyxy: Array) -> Array:
    """For each proposal, 1 x 4: the pixels in a move of 1."""
    pixels: Array = np.tile(sides(xyxy), 2)[:, None] * STEP
    return pixels


def choose(weights: Weights, proposals: Proposals) -> Boxes:
    logits, moves = forward(weights, inputs_of(proposals))
    xyxy = proposals.boxes.xyxy[:, None] + moves * units(proposals.boxes.xyxy)
    sets = np.arange(len(logits)).repeat(2)
    boxes = Boxes(xyxy.reshape(-1, 4), expit(logits).ravel(), proposals.boxes.classes[sets])
    rows = best_first(boxes.scores)
    rows = rows[(boxes.scores[rows] > FLOOR) & (sides(boxes.xyxy[rows]) > 0).all(1)]
    return boxes[rows[set_nms(boxes.xyxy[rows], proposals.labels[sets[rows]], sets[rows], SET_IOU)]]


def set_nms(xyxy: Array, labels: Array, sets: Array, iou: float) -> Array:
    """Which boxes, given best first, are kept. As greedy NMS, but the two of one set spare each other."""
    beats = np.triu((overlaps(xyxy, xyxy)[0] > iou) & (labels[:, None] == labels) & (sets[:, None] != sets))
    kept = np.ones(len(xyxy), bool)
    for row in range(len(xyxy)):
        if kept[row]:
            kept[beats[row]] = False
    return kept

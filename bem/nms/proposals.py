"""The candidates of one picture that a learned NMS chooses among."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit, softmax

from bem.core.arrays import Array
from bem.core.boxes import Boxes, overlaps
from bem.detectors.boxes import greedy_nms
from bem.detectors.interface import DetectorOutput
from bem.nms.descriptors import Descriptor, describe

FLOOR = 0.01
"""Candidates are taken down to this score, whatever the threshold, since rescoring may raise them."""
SAME_BOX_IOU = 0.85
"""A YOLO gives each object some ten boxes that hardly differ. Only the best of those is a proposal."""
EVIDENCE_DIMS = 3


@dataclass(frozen=True, slots=True)
class Proposals:
    boxes: Boxes
    labels: Array
    """A number for each box. Classes that answer to one label, as car and truck may, share it."""
    evidence: Array
    """For each box: its logit, how many candidates agree with it, and its shape."""
    features: Array
    """For each box, where the detector's head thinks that each side may lie. Two people give two peaks."""
    moments: dict[Descriptor, Array]

    @property
    def logits(self) -> Array:
        return self.evidence[:, 0]


def label_numbers(names: Sequence[str], classes: Mapping[str, str]) -> Array:
    """For each of the model's classes, the number of its label in `classes`, or -1."""
    labels = sorted(set(classes.values()))
    return np.array([labels.index(classes[name]) if name in classes else -1 for name in names])


def propose(output: DetectorOutput, labels: Array, descriptors: Iterable[Descriptor]) -> Proposals:
    """`output` is raw, and `labels` come from `label_numbers`."""
    assert output.raw is not None
    every = Boxes(output.xyxy, output.scores, output.classes)
    has_size = (sides(every.xyxy) > 1).all(1)
    rows = np.flatnonzero((labels[every.classes] >= 0) & (every.scores > FLOOR) & has_size)
    candidates = every[rows]
    rows = rows[greedy_nms(candidates.xyxy, candidates.scores, labels[candidates.classes], SAME_BOX_IOU)]
    boxes = every[rows]

    agree = overlaps(boxes.xyxy, candidates.xyxy)[0] > SAME_BOX_IOU
    width, height = sides(boxes.xyxy).T
    evidence = logit(boxes.scores.clip(max=0.999)), np.log(agree.sum(1)), np.log(height / width)
    return Proposals(
        boxes,
        labels[boxes.classes],
        np.column_stack(evidence).astype(np.float32),
        _spreads(output.raw.side_logits[rows]),
        {name: describe(output.raw.picture, boxes.xyxy, name) for name in descriptors},
    )


def _spreads(side_logits: Array) -> Array:
    """From YOLO26 on, a side is a plain number and not a distribution over bins."""
    bins = side_logits.shape[1] // 4
    if bins == 1:
        return side_logits
    spreads: Array = np.sqrt(softmax(side_logits.reshape(-1, bins), 1), dtype=np.float32)
    return spreads.reshape(side_logits.shape)


def sides(xyxy: Array) -> Array:
    """Width and height."""
    result: Array = xyxy[..., 2:] - xyxy[..., :2]
    return result

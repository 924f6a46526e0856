"""What each network is trained on: the targets of each sample, and the loss of a batch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from bem.core.arrays import Array
from bem.core.boxes import overlaps
from bem.labels.matching import MATCH_IOU, Verdict
from bem.labels.truth import FrameLabels
from bem.nms import gossipnet, pairs
from bem.nms.layers import Weights
from bem.nms.learned import Recipe
from bem.nms.samples import Sample, Sampler

SOFTNESS = 0.05
"""A smooth weight rises from 0.12 at IoU 0.4 to 0.88 at 0.6."""


class Loss(Protocol):
    inputs: Array
    """Of the first layer, for every proposal."""

    def __call__(self, weights: Weights, batch: Sequence[int]) -> Tensor:
        """Summed over the proposals of the samples with these numbers."""
        ...


class MatchingLoss:
    """GossipNet's: a proposal is right if it is matched to a label when ranked by its new score."""

    def __init__(self, samples: Sequence[Sample], sampler: Sampler, recipe: Recipe) -> None:
        self._samples, self._sampler = samples, sampler
        self._graphs = [gossipnet.graph_of(sample.proposals, recipe.descriptor) for sample in samples]
        self.inputs = np.vstack([graph.nodes for graph in self._graphs])

    def __call__(self, weights: Weights, batch: Sequence[int]) -> Tensor:
        graphs = [self._graphs[number] for number in batch]
        starts = np.cumsum([0, *(len(graph.nodes) for graph in graphs[:-1])])
        graphs = [g._replace(neighbours=g.neighbours + at) for g, at in zip(graphs, starts, strict=True)]
        logits = gossipnet.forward(weights, gossipnet.Graph(*_joined(graphs)))
        verdicts = np.empty(len(logits), int)
        scores = np.split(logits.detach().numpy(), starts[1:])
        for number, start, own in zip(batch, starts, scores, strict=True):
            sample = self._samples[number]
            matched = self._sampler.match_boxes(replace(sample.proposals.boxes, scores=own), sample)
            verdicts[start + matched.rows] = matched.verdicts
        found, counts = (
            torch.tensor(v).float() for v in (verdicts == Verdict.FOUND, verdicts != Verdict.IGNORED)
        )
        return binary_cross_entropy_with_logits(logits, found, counts, reduction="sum")


class Targets(NamedTuple):
    """For each proposal, the two labels that it fits best. Background pads them."""

    inputs: Array
    presence: Array
    """How far each counts as an object: 0 is background."""
    moves: Array
    counts: Array
    """0 for background where an ignored label may be what the head sees."""


class EarthMoversLoss:
    """The pairs': the cheaper of the two ways to assign a proposal's two boxes to its two targets."""

    def __init__(self, samples: Sequence[Sample], sampler: Sampler, recipe: Recipe) -> None:
        self._targets = [targets_of(sample, sampler, recipe.smooth) for sample in samples]
        self.inputs = np.vstack([targets.inputs for targets in self._targets])

    def __call__(self, weights: Weights, batch: Sequence[int]) -> Tensor:
        inputs, *targets = _joined([self._targets[number] for number in batch])
        return earth_movers(*pairs.forward(weights, inputs), *targets).sum()


def earth_movers(logits: Tensor, moves: Tensor, presence: Tensor, wanted: Tensor, counts: Tensor) -> Tensor:
    """The loss of each proposal."""

    def cost(logits: Tensor, moves: Tensor) -> Tensor:
        score = binary_cross_entropy_with_logits(logits, presence, counts, reduction="none")
        fit = smooth_l1_loss(moves, wanted, reduction="none", beta=0.5).sum(2)
        return (score + presence * fit).sum(1)

    return torch.minimum(cost(logits, moves), cost(logits.flip(1), moves.flip(1)))


def presence_of(iou: Array, smooth: bool) -> Array:
    """Smooth is after Hosoya, Suganuma and Okatani: a box that moves a pixel is not taught the opposite."""
    return np.where(iou > 0, expit((iou - MATCH_IOU) / SOFTNESS), 0) if smooth else iou >= MATCH_IOU


def targets_of(sample: Sample, sampler: Sampler, smooth: bool) -> Targets:
    boxes, truth = sample.proposals.boxes, sample.truth
    rest = ~truth.scored
    ignored = FrameLabels(truth.xyxy[rest], truth.names[rest], truth.roles[rest], truth.ids[rest])
    # Proposals are best first, so the result keeps their order.
    matched = sampler.match_boxes(boxes, replace(sample, truth=ignored))
    labelled = np.pad(sample.view.from_frame(truth.xyxy), ((0, 2), (0, 0)))
    eligible = np.pad(truth.scored & (matched.boxes.classes[:, None] == truth.names), ((0, 0), (0, 2)))
    iou = overlaps(boxes.xyxy, labelled)[0] * eligible
    best = np.argsort(-iou, 1)[:, :2]
    presence = presence_of(np.take_along_axis(iou, best, 1), smooth)
    moves = (labelled[best] - boxes.xyxy[:, None]) / pairs.units(boxes.xyxy)
    counts = (presence >= 0.5) | (matched.verdicts != Verdict.IGNORED)[:, None]
    return Targets(
        pairs.inputs_of(sample.proposals), *(a.astype(np.float32) for a in (presence, moves, counts))
    )


def _joined(examples: Sequence[Sequence[Array]]) -> list[Tensor]:
    return [torch.from_numpy(np.concatenate(parts)) for parts in zip(*examples, strict=True)]
